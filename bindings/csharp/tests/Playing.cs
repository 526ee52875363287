// The client against a real server.
using static Nearcast.Tests.Program;

namespace Nearcast.Tests;

static class Playing
{
    public static void EachTransportPlaysAndAWarmFrameAllocatesNothing()
    {
        foreach (bool isSecure in new[] { false, true })
        {
            using var corridor = new Corridor(isSecure);
            (Guest one, Guest other) = (corridor.Join(corridor.Stream), corridor.Join(corridor.WebSocket));
            Race(one, other);
            Race(other, one);
            ulong id = other.View.Me.Id;
            other.Client.Dispose();
            one.Until(() => one.View.Get(id) == null);
        }
    }

    static void Race(Guest runner, Guest watcher)
    {
        (Client client, Entity me) = (runner.Client, runner.View.Me);
        watcher.Until(() => watcher.View.Get(me.Id) != null);
        Entity seen = watcher.View.Get(me.Id);
        int start = me.Pos.X;
        client.Walk(-1, 0, 0.025);
        Equal((client.Position(me).X, me.Pos.X), (start - 4.0, start));
        runner.RunTo(Corridor.First, watcher.Listen);
        watcher.Until(() => watcher.Client.Position(seen).X == Corridor.First);
        Equal(client.Step(new Step(Mode.Walk, client.Pos - new Pos(1, 0))), Reason.Blocked);
        Assert(client.Send(new byte[16 * 1024]));

        (double drawn, int frames, long allocated) = (Corridor.First, runner.Frames, GC.GetAllocatedBytesForCurrentThread());
        for (int frame = 0; frame < 6000 && drawn < Corridor.First + 100; frame++)
        {
            runner.Listen();
            client.Walk(1, 0, 0.01);
            if (frame % 8 == 0) client.Send("fire"u8);
            watcher.Listen();
            double before = drawn;
            Assert((drawn = watcher.Client.Position(seen).X) >= before);
            Thread.Sleep(10);
        }
        Equal(GC.GetAllocatedBytesForCurrentThread() - allocated, 0);
        Assert(drawn >= Corridor.First + 100 && runner.Frames > frames && runner.Corrections == 0);
        Assert(client.RoundTrip != null && client.SeenTick < client.ServerTick && client.ServerTick > runner.View.Tick - 0.5);
        client.Walk(0, 0, 0);
        runner.Until(() => me.Pos == client.Pos);
    }

    public static void AWallInItsFaceCostsOneCorrection()
    {
        using var corridor = new Corridor();
        Guest guest = corridor.Join();
        Client client = guest.Client;
        guest.RunTo(Corridor.First);
        // For the allowance to fill, and a whole pixel to start from.
        double rested = client.ServerTick + 25;
        guest.Until(() => client.ServerTick > rested);
        Equal(client.Step(new Step(Mode.Walk, client.Pos)), null);
        guest.IsHeld = true;
        corridor.Draw("@..@.........@");
        corridor.Signal("HUP");
        Guest other = corridor.Join();
        other.Until(() => other.View.ClassAt(new Pos(3, 0)) == TileClass.Wall);
        for (int frame = 0; frame < 30; frame++) client.Walk(1, 0, 0.025);
        Equal(client.Pos.X, 152);
        guest.IsHeld = false;
        guest.Until(() => guest.Corrections > 0);
        Equal((client.Pos.X, guest.View.Me.Pos.X), (88, 88));
        guest.RunTo(95);
        Equal(guest.Corrections, 1);
    }

    public static void HeightAndYawArePredictedAndSeen()
    {
        using var corridor = new Corridor(keys: "pose = true\nz_range = [0, 200]\nz_rate = 100\n");
        (Guest guest, Guest watcher) = (corridor.Join(options: new Options { Wants = Wants.Pose }), corridor.Join(options: new Options { Wants = Wants.Pose }));
        (Client client, Entity me) = (guest.Client, guest.View.Me);
        watcher.Until(() => watcher.View.Get(me.Id) != null);
        Equal((client.Climb(201), client.Climb(200), client.Climb(40)), ((Reason?)Reason.Outside, (Reason?)Reason.TooFar, (Reason?)null));
        client.Look(-10.25);
        Equal((client.Position(me).Z, client.Position(me).Yaw, me.Pose.Z), (40.0, 349.75, (short)0));
        watcher.Until(() =>
        {
            guest.Listen();
            client.Walk(0, 0, 0.005);
            Point at = watcher.Client.Position(watcher.View.Get(me.Id));
            Assert(at.Yaw == 0 || at.Yaw >= 349.75, "it turns the shorter way");
            return (at.Z, at.Yaw) == (40, 349.75);
        });
        guest.Until(() => me.Pose.Z == 40);
        Equal((client.Position(me).Z, guest.Corrections), (40.0, 0));
    }

    public static void ALostConnectionIsMadeAgain()
    {
        using var corridor = new Corridor();
        int asked = 0;
        var options = new Options { ReconnectFor = TimeSpan.FromSeconds(3), FreshToken = () => Task.FromResult(new string(' ', asked++)) };
        Guest guest = corridor.Join(options: options);
        ulong id = guest.View.Me.Id;
        guest.Until(() => guest.View.Ticket != null);
        guest.IsCut = true;
        guest.Listen();
        Assert(guest.Client.Status == Status.Reconnecting && !guest.Client.Send("lost"u8));
        guest.Until(() => guest.Client.Status == Status.Playing);
        guest.RunTo(Corridor.Last);
        Equal((guest.View.Me.Id, asked), (id, 1));

        // The second token is no good either.
        guest.View.Ticket = "r1.outdated";
        guest.IsCut = true;
        guest.Until(() => guest.Client.Status == Status.Closed);
        Equal((guest.Client.Close.Code, asked), (CloseCode.Login, 2));
    }

    public static void RefusalsEndItWithTheCause()
    {
        using var corridor = new Corridor(isSecure: true);
        Assert(Thrown<ArgumentException>(() => new Client("127.0.0.1:7400")).Contains("tcp://HOST:PORT"));
        using var doubter = new Client(corridor.Stream);
        Until(() => !doubter.Poll() && doubter.Status == Status.Closed);
        Assert(doubter.Close.Code == CloseCode.Lost && doubter.Close.Text.Contains("certificate"), doubter.Close);

        Guest guest = corridor.Join(corridor.WebSocket, new Options { ReconnectFor = TimeSpan.Zero });
        corridor.Signal("TERM");
        guest.Until(() => guest.Client.Status == Status.Closed);
        Equal(guest.Client.Close.Code, CloseCode.Shutdown);
    }
}
