#nullable enable
using System;

namespace Nearcast
{
    /// <summary>The host's clock, and how late its frames come. Times are milliseconds.</summary>
    /// <remarks>
    /// Delay is only ever added on the way, so the quickest frame and the quickest probe of the last seconds say the
    /// most. Each is timed across both clocks: their sum is the least round trip, and half of that is taken to be
    /// each way.
    /// </remarks>
    internal sealed class Clock
    {
        /// <summary>A sample counts for one or two of these, so that drift and a change of route are followed.</summary>
        const double PeriodMs = 10_000;
        /// <summary>After each enter, so many probes go out in quick succession.</summary>
        const int FirstProbes = 10;
        const double FirstPauseMs = 100, ProbeEveryMs = 1000;
        /// <summary>What each frame that is in time leaves of the wait for late ones.</summary>
        const double Calming = 0.99;
        const double LongestWaitMs = 400;

        /// <summary>The last frame's, without wrapping.</summary>
        long tick;
        /// <summary>Each is the receiver's time less the sender's.</summary>
        Least down, up;
        /// <summary>Like <c>down</c>, for the latest of the recent frames.</summary>
        double late;
        double leastTrip, beganAt, turnedAt, probeAt;
        int probes;

        public double TickMs { get; private set; } = 1;
        public double? RoundTrip { get; private set; }

        /// <summary>When the last frame's moves should begin to be shown: once it would be here, however late.</summary>
        public double Due => tick * TickMs + late;

        /// <summary>For a frame about the world, which has just come.</summary>
        public void Follow(Update update, MapInfo map, double now)
        {
            tick = update.Enter ? update.Tick : tick + unchecked(update.Tick - (uint)tick);
            TickMs = Math.Max(map.TickMs, 1);
            double start = tick * TickMs, came = now - start;
            // No round trip takes less than no time, so then the ticks have jumped.
            if (update.Enter || came + up.Value < -TickMs / 2)
            {
                (down, up, late, probes) = (Least.None, Least.None, came, 0);
                beganAt = turnedAt = probeAt = now;
            }
            double? went = null;
            if (update.Echo is (uint probe, int earlyMicros))
            {
                double sent = Math.Floor(now) - unchecked((uint)(long)now - probe);
                if (sent >= Math.Floor(beganAt)) went = start - earlyMicros / 1e3 - sent;
            }
            // Both at once, or a change of lag would be known one way alone, and pass for one of the clock.
            if (now - turnedAt > PeriodMs && (went != null || double.IsInfinity(up.Value)))
            {
                down.Turn();
                up.Turn();
                turnedAt = now;
            }
            down.Add(came);
            if (went is double sample)
            {
                up.Add(sample);
                double trip = Math.Max(sample + came, 0);
                RoundTrip = RoundTrip + (trip - RoundTrip) / 4 ?? trip;
            }
            double least = down.Value;
            if (double.IsFinite(up.Value)) leastTrip = Math.Max(up.Value + least, 0);
            late = Math.Min(Math.Max(least + (late - least) * Calming, came), least + LongestWaitMs);
        }

        /// <summary>The number of a probe to send now, if one is due. It is the time.</summary>
        public uint? Probe(double now)
        {
            if (now < probeAt) return null;
            probes = Math.Min(probes + 1, FirstProbes);
            probeAt = now + (probes < FirstProbes ? FirstPauseMs : ProbeEveryMs);
            return Math.Max(unchecked((uint)(long)now), 1);
        }

        public double ServerTick(double now) => (now - down.Value + leastTrip / 2) / TickMs;

        /// <summary>How long ago the start of an earlier frame's tick was on the screen.</summary>
        public double ShownSince(uint earlier, double now) => now - Due + unchecked((uint)tick - earlier) * TickMs;

        /// <summary>A tick's end is on the screen once its moves have been shown.</summary>
        public double SeenTick(double now) => (now - late) / TickMs - 1;

        /// <summary>The least of this period's samples, and of the last one's.</summary>
        struct Least
        {
            double current, before;

            public static Least None => new Least { current = double.PositiveInfinity, before = double.PositiveInfinity };

            public double Value => Math.Min(current, before);

            public void Add(double sample) => current = Math.Min(current, sample);

            public void Turn() => (before, current) = (current, double.PositiveInfinity);
        }
    }
}
