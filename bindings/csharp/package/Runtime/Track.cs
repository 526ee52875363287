#nullable enable
using System;

namespace Nearcast
{
    /// <summary>Shows one entity's moves one after another, a little late, so that jitter does not show.</summary>
    /// <remarks>
    /// A move begins where the one before it ended and never in the past, so nothing jumps. No position is guessed,
    /// so nothing has to go back.
    /// </remarks>
    internal sealed class Track
    {
        /// <summary>No honest step is longer, since the server's allowance holds no more.</summary>
        public const double LongestGlideMs = 1200;
        /// <summary>One that is this far behind, beyond a tick, goes twice as fast.</summary>
        const double HurryMs = 200;
        /// <summary>With so many waiting, a further move takes the place of the last.</summary>
        const int MostLegs = 16;

        /// <summary>A ring.</summary>
        readonly Leg[] legs = new Leg[MostLegs];
        int first, count;
        Point from;
        /// <summary>Of its last move.</summary>
        double lastDue;

        public void Rest(in Point at) => (from, count, lastDue) = (at, 0, double.NegativeInfinity);

        public void Add(in Point to, double ms, Clock clock, double now)
        {
            for (; count > 0 && legs[first].End <= now; count--)
            {
                from = legs[first].To;
                first = (first + 1) % MostLegs;
            }
            // The same few legs are used again, so that they stay in the cache.
            if (count == 0) first = 0;
            count = Math.Min(count, MostLegs - 1);
            double due = clock.Due, start = Math.Max(count > 0 ? legs[(first + count - 1) % MostLegs].End : now, due);
            // A tick of slack evens out the jitter of the mover's own link.
            double behind = start - due - clock.TickMs;
            if (behind > 0) ms = Math.Min(ms, Math.Max(due - lastDue, 0) + clock.TickMs) * HurryMs / (HurryMs + behind);
            lastDue = due;
            legs[(first + count++) % MostLegs] = new Leg { Start = start, End = start + ms, To = to };
        }

        public Point At(double now)
        {
            Point at = from;
            for (int index = 0; index < count; index++)
            {
                ref Leg leg = ref legs[(first + index) % MostLegs];
                if (now < leg.Start) break;
                if (now < leg.End) return at.Towards(leg.To, (now - leg.Start) / (leg.End - leg.Start));
                at = leg.To;
            }
            return at;
        }

        struct Leg
        {
            public double Start, End;
            public Point To;
        }
    }
}
