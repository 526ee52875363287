using System.Diagnostics;
using static Nearcast.Tests.Program;

namespace Nearcast.Tests;

/// <summary>One player's frames of the `siege` workload, played into a whole client, one in each of its ticks.</summary>
static class Siege
{
    const int Ticks = 72, WarmFrames = 16;

    public static void AFrameIsAppliedWithNoAllocation()
    {
        string file = Path.GetTempFileName();
        using Process bench = Start("bench", "--workload", "siege", "--ticks", $"{Ticks - 8}", "--frames", file);
        bench.WaitForExit();
        Equal(bench.ExitCode, 0);
        var link = new Tape(File.ReadAllBytes(file));
        File.Delete(file);

        (double now, int moves, long allocated, double[] times) = (0, 0, 0, new double[Ticks - WarmFrames]);
        var client = new Client(() => link, null, () => now);
        for (int frame = 0; frame < Ticks; frame++, now += 50)
        {
            link.Arrive();
            (long before, long start) = (GC.GetAllocatedBytesForCurrentThread(), Stopwatch.GetTimestamp());
            bool isApplied = client.Poll() && !client.Poll();
            double ms = Stopwatch.GetElapsedTime(start).TotalMilliseconds;
            Assert(isApplied && client.View.IsExact);
            if (frame < WarmFrames) continue;
            allocated += GC.GetAllocatedBytesForCurrentThread() - before;
            (times[frame - WarmFrames], moves) = (ms, moves + client.View.Update.Moves.Length);
        }
        Array.Sort(times);
        Console.WriteLine($"siege: {client.View.Entities.Length} in view, {moves / times.Length} moves a frame, "
            + $"{times[times.Length / 2]:F3} ms median and {times[^1]:F3} ms worst of {times.Length} frames, {allocated} bytes allocated");
        Equal((allocated, client.View.Entities.Length), (0, 1999));
    }
}
