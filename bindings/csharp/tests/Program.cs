// Runs the tests side by side, and the one that is timed alone. No test framework is a dependency.
using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Nearcast.Tests;

static class Program
{
    /// <summary>Far longer than anything takes, even on a loaded machine.</summary>
    static readonly TimeSpan Patience = TimeSpan.FromSeconds(60);

    public static string Binary, Schemas;

    static int Main(string[] args)
    {
        (Binary, Schemas) = (args[0], args[1]);
        Action[] together =
        [
            Vectors.FieldsAreInTheSchemasOrder, Vectors.FramesGiveTheViews, Vectors.NoDamageMakesTheViewThrow,
            Vectors.StepsAndSightAreJudgedAsByTheEngine, Vectors.ADamagedTerrainIsRefusedWithTheCause,
            Vectors.RidersAndProjectilesAreDrawnWhereTheirFramesHaveThem,
            Playing.EachTransportPlaysAndAWarmFrameAllocatesNothing, Playing.AWallInItsFaceCostsOneCorrection,
            Playing.HeightAndYawArePredictedAndSeen, Playing.ALostConnectionIsMadeAgain, Playing.RefusalsEndItWithTheCause,
        ];
        Task<bool>[] running = together.Select(test => Task.Factory.StartNew(() => Passes(test), TaskCreationOptions.LongRunning)).ToArray();
        int failures = running.Count(test => !test.Result) + (Passes(Siege.AFrameIsAppliedWithNoAllocation) ? 0 : 1);
        Console.WriteLine($"{together.Length + 1 - failures} passed, {failures} failed");
        return failures == 0 ? 0 : 1;
    }

    static bool Passes(Action test)
    {
        try
        {
            test();
            return true;
        }
        catch (Exception failure)
        {
            Console.WriteLine($"FAILED {test.Method.Name}: {failure}");
            return false;
        }
    }

    public static void Assert(bool holds, object detail = null, [CallerArgumentExpression(nameof(holds))] string what = "")
    {
        if (!holds) throw new Exception($"not so: {what} {detail}");
    }

    public static void Equal<T>(T found, T expected, object detail = null, [CallerArgumentExpression(nameof(found))] string what = "")
    {
        if (!EqualityComparer<T>.Default.Equals(found, expected)) throw new Exception($"{what} is {found}, not {expected} {detail}");
    }

    public static string Thrown<T>(Action work) where T : Exception
    {
        try
        {
            work();
        }
        catch (T expected)
        {
            return expected.Message;
        }
        throw new Exception($"no {typeof(T).Name} was thrown");
    }

    public static void Until(Func<bool> holds, [CallerArgumentExpression(nameof(holds))] string what = "")
    {
        for (var watch = Stopwatch.StartNew(); !holds(); Thread.Sleep(5))
        {
            if (watch.Elapsed > Patience) throw new TimeoutException($"gave up waiting for {what}");
        }
    }

    public static Process Start(params string[] args)
    {
        var start = new ProcessStartInfo(Binary, [.. args, "--log", "error"]) { RedirectStandardOutput = true };
        // The server takes settings from variables, and the user's own must not reach it.
        foreach (string name in start.Environment.Keys.Where(name => name.StartsWith("NEARCAST")).ToArray()) start.Environment.Remove(name);
        return Process.Start(start);
    }
}
