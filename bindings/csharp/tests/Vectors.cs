// The library against the files in `schemas`.
using System.Text.Json;
using System.Text.Json.Nodes;
using System.Text.RegularExpressions;
using static Nearcast.Tests.Program;

namespace Nearcast.Tests;

static class Vectors
{
    static string Read(string name) => File.ReadAllText(Path.Combine(Schemas, name));

    static IEnumerable<JsonNode> Cases(string name) => JsonNode.Parse(Read(name))["cases"].AsArray();

    static byte[] Unhex(JsonNode text) => Convert.FromHexString((string)text);

    static string Hex(ReadOnlySpan<byte> bytes) => Convert.ToHexString(bytes).ToLowerInvariant();

    static string Name(Enum value) => value == null ? null : JsonNamingPolicy.SnakeCaseLower.ConvertName(value.ToString());

    public static void FieldsAreInTheSchemasOrder()
    {
        string schemas = Regex.Replace(Read("frame.fbs") + Read("client.fbs"), "//.*", "");
        foreach (Type fields in new[] { typeof(FrameField), typeof(EnterField), typeof(CloseField), typeof(HelloField), typeof(StepField), typeof(MessageField), typeof(RefreshField) })
        {
            string table = Regex.Match(schemas, $@"table {fields.Name[..^5]} {{([^}}]*)}}").Groups[1].Value;
            Equal(string.Join(' ', Enum.GetValues(fields).Cast<Enum>().Select(Name)), string.Join(' ', Regex.Matches(table, @"(\w+):").Select(it => it.Groups[1].Value)));
        }
    }

    public static void FramesGiveTheViews()
    {
        foreach (JsonNode vector in Cases("vectors.json"))
        {
            var view = new View();
            foreach (JsonNode frame in vector["frames"].AsArray())
            {
                Update update = view.Apply(Unhex(frame["hex"]));
                Equal(Name(update.Violation?.Rule), (string)frame["refused"], vector["name"]);
                if (update.Violation != null) continue;
                Equal(Canonical(Describe(update, view)), Canonical(frame["update"]), vector["name"]);
                Equal(Canonical(Describe(view)), Canonical(frame["view"]), vector["name"]);
            }
        }
    }

    /// <summary>A whole client is given each case's frames, each at the start of its tick.</summary>
    public static void RidersAndProjectilesAreDrawnWhereTheirFramesHaveThem()
    {
        var (riders, projectiles) = (0, 0);
        foreach (JsonNode vector in Cases("vectors.json").Where(it => ((string)it["name"]).StartsWith("engine")))
        {
            JsonArray frames = vector["frames"].AsArray();
            var (link, now) = (new Tape(frames.SelectMany(frame => Unhex(frame["hex"])).ToArray()), 0.0);
            var client = new Client(() => link, null, () => now);
            foreach (JsonNode frame in frames)
            {
                now = 50 * (double)frame["update"]["tick"];
                link.Arrive();
                Assert(client.Poll());
                now += 49;
                Assert(!client.Poll());
                foreach (Entity rider in client.View.Entities)
                {
                    if (client.View.RideOf(rider) is not Ride ride) continue;
                    Equal(client.Position(rider).Pos - client.Position(client.View.Get(ride.Carrier)).Pos, ride.Offset);
                    riders++;
                }
                foreach (Projectile it in client.View.Projectiles)
                {
                    double ms = Math.Min(now - 50.0 * it.Tick - it.DelayMs, it.Ms ?? uint.MaxValue);
                    Equal(client.Flight(it)?.X, ms < 0 ? null : it.From.X + it.Velocity.X * (ms / 1e3));
                    projectiles++;
                }
            }
        }
        Assert(riders > 0 && projectiles > 0, (riders, projectiles));
    }

    public static void NoDamageMakesTheViewThrow()
    {
        var (random, refusals) = (new Random(1), 0);
        foreach (JsonNode vector in Cases("vectors.json").Where(it => it["frames"].AsArray()[^1]["refused"] == null))
        {
            byte[][] frames = vector["frames"].AsArray().Select(frame => Unhex(frame["hex"])).ToArray();
            for (int round = 0; round < 300; round++)
            {
                var (view, bad) = (new View(), random.Next(frames.Length));
                byte[] damaged = [.. frames[bad]];
                damaged[random.Next(damaged.Length)] = new byte[] { 0, 0x7f, 0x80, 0xff }[round % 4];
                for (int at = 0; at < frames.Length; at++) view.Apply(at == bad ? damaged : frames[at]);
                refusals += view.IsExact ? 0 : 1;
            }
        }
        Assert(refusals > 500, refusals);
    }

    public static void StepsAndSightAreJudgedAsByTheEngine()
    {
        static Pos At(JsonNode row, int at) => new((int)row[at], (int)row[at + 1]);
        foreach (JsonNode vector in Cases("steps.json"))
        {
            var view = new View();
            view.AddTerrain(Terrain.FromBytes(Unhex(vector["terrain"])));
            Equal(view.Apply(Unhex(vector["frame"])).Violation, null);
            Equal(Hex(view.Terrain.ToBytes()), (string)vector["terrain"]);
            foreach (JsonArray row in vector["steps"].AsArray())
            {
                var step = new Step(Enum.Parse<Mode>((string)row[4], true), At(row, 2)) { Z = (short?)row.ElementAtOrDefault(7) };
                Equal(Name(view.CheckStep(At(row, 0), step, (double)row[5] / 1000)), (string)row[6], (vector["name"], row.ToJsonString()));
            }
            foreach (JsonNode row in vector["sights"].AsArray()) Equal(view.LineOfSight(At(row, 0), At(row, 2)), (bool)row[4], row.ToJsonString());
        }
    }

    public static void ADamagedTerrainIsRefusedWithTheCause()
    {
        byte[] good = Unhex(Cases("steps.json").First()["terrain"]);
        static string Refusal(byte[] bytes) => Thrown<FormatException>(() => Terrain.FromBytes(bytes));
        Assert(Refusal(good[1..]).Contains("does not start as one"));
        Assert(Refusal(good[..^1]).Contains("cut short"));
        Assert(Refusal([.. good[..22], 0x0f, .. good[23..]]).Contains("damaged"));
    }

    /// <summary>With sorted keys, and without those that are null, false or an empty list.</summary>
    static string Canonical(object value) => Canonical(JsonSerializer.SerializeToElement(value));

    static string Canonical(JsonElement value) => value.ValueKind switch
    {
        JsonValueKind.Object => "{" + string.Join(',', value.EnumerateObject().OrderBy(it => it.Name)
            .Select(it => (it.Name, Text: Canonical(it.Value))).Where(it => it.Text is not ("null" or "false" or "[]"))) + "}",
        JsonValueKind.Array => "[" + string.Join(',', value.EnumerateArray().Select(it => Canonical(it))) + "]",
        JsonValueKind.Number => value.GetDouble().ToString(),
        _ => value.GetRawText(),
    };

    static int[] Pair(Pos pos) => [pos.X, pos.Y];

    static int? Code(Dir dir) => dir == Dir.None ? null : (int)dir;

    static IEnumerable<string> Ids(ReadOnlySpan<ulong> ids) => ids.ToArray().Order().Select(id => id.ToString());

    static object Describe(Pose pose, View view) => view.Map.Heights == null ? null : new { z = pose.Z, yaw = pose.Yaw };

    static object Tiles(IEnumerable<Pos> tiles, View view) =>
        tiles.OrderBy(it => (it.X, it.Y)).Select(it => new { x = it.X, y = it.Y, blocked = view.Tiles[it] != TileClass.Ground });

    static object Describe(Entity it, View view) => new
    {
        id = it.Id.ToString(), kind = Name(it.Kind), x = it.Pos.X, y = it.Pos.Y, dir = Code(it.Dir), state = Hex(it.State), pose = Describe(it.Pose, view),
        slots = from readers in Enum.GetValues<Readers>()
                from number in Enumerable.Range(0, 8)
                where !it.Slot(readers, number).IsEmpty
                select new { readers = Name(readers), number, bytes = Hex(it.Slot(readers, number)) },
    };

    static object Describe(View view) => view.Map is not MapInfo map ? null : new
    {
        map = new
        {
            name = map.Name, size = Pair(map.Size), tile = Pair(map.Tile), block = Pair(map.Block), radius = Pair(map.Radius), margin = map.Margin, tick_ms = map.TickMs,
            heights = map.Heights is Heights heights ? new { range = new[] { heights.MinZ, heights.MaxZ }, rate = heights.Rate, from_game = heights.FromGame } : null,
        },
        me = Describe(view.Me, view),
        reset = view.Reset,
        speeds = new { walk = view.WalkSpeed, run = view.RunSpeed },
        entities = view.Entities.ToArray().OrderBy(it => it.Id).Select(it => Describe(it, view)),
        hazards = view.Hazards.ToArray().OrderBy(it => it.Id).Select(it => new
        {
            id = it.Id.ToString(), look = it.Look, x = it.Corner.X, y = it.Corner.Y, width = it.Size.X, height = it.Size.Y, ends = it.Ends,
        }),
        tiles = Tiles(view.Tiles.Keys, view),
        rides = view.Entities.ToArray().Append(view.Me).Select(view.RideOf).OfType<Ride>().OrderBy(it => it.Rider).Select(it => new
        {
            rider = it.Rider.ToString(), carrier = it.Carrier.ToString(), offset = Pair(it.Offset), steers = it.Steers,
        }),
        projectiles = view.Projectiles.ToArray().OrderBy(it => it.Id).Select(it => new
        {
            id = it.Id.ToString(), look = it.Look, x = it.From.X, y = it.From.Y, velocity = Pair(it.Velocity), tick = it.Tick, delay_ms = it.DelayMs, ms = it.Ms,
        }),
        ticket = view.Ticket,
        terrain_hash = view.Terrain.Hash == 0 ? null : view.Terrain.Hash.ToString(),
    };

    static object Describe(Update update, View view) => new
    {
        tick = update.Tick,
        enter = update.Enter,
        gone = Ids(update.Gone),
        appear = Ids(update.Appear),
        moves = update.Moves.ToArray().OrderBy(it => it.Entity.Id).Select(it => new
        {
            id = it.Entity.Id.ToString(), from = Pair(it.From), to = Pair(it.To), mode = Name(it.Mode), face = Name(it.Face), dir = Code(it.Dir),
            speed = it.Speed, pose = Describe(it.Entity.Pose, view),
        }),
        correction = update.Correction is Correction told
            ? new { x = told.Pos.X, y = told.Pos.Y, dir = Code(told.Dir), reason = Name(told.Reason), pose = Describe(told.Pose, view) }
            : null,
        states = Ids(update.States),
        slots = update.Slots.ToArray().OrderBy(it => (it.Id, it.Readers, it.Number)).Select(it => new { id = it.Id.ToString(), readers = Name(it.Readers), number = it.Number }),
        messages = update.Messages.ToArray().Select(it => new { about = it.About?.ToString(), bytes = Hex(it.Bytes.Span) }),
        tiles = Tiles(update.Tiles.ToArray(), view),
        hazards = Ids(update.Hazards),
        hazards_gone = Ids(update.HazardsGone),
        rides = Ids(update.Rides),
        rides_ended = Ids(update.RidesEnded),
        projectiles = Ids(update.Projectiles),
        projectiles_gone = update.ProjectilesGone.ToArray().OrderBy(it => it.Id).Select(it => new
        {
            id = it.Id.ToString(), end = it.Cause == ProjectileEnd.Unseen ? null : new { cause = Name(it.Cause), x = it.At.X, y = it.At.Y },
        }),
        answered = update.Answered,
        step_rules = update.StepRules,
        pieces = update.Pieces.ToArray().Select(Pair),
        echo = update.Echo is (uint probe, int early) ? new long[] { probe, early } : null,
        @checked = update.Checked,
        ping = update.Ping,
        pong = update.Pong,
        close = update.Close is Close close ? new { code = Name(close.Code), text = close.Text } : null,
    };
}
