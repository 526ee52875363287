#nullable enable
using System;

namespace Nearcast
{
    /// <summary>Where everyone is drawn: the player by prediction, and the others by their tracks.</summary>
    internal sealed class Scene
    {
        const int LongestChain = 16;

        readonly View view;
        /// <summary>As of the last frame, another decides where the player goes.</summary>
        bool isCarried;

        public Scene(View view, Predictor predictor) => (this.view, Predictor) = (view, predictor);

        public Clock Clock { get; } = new Clock();
        public Predictor Predictor { get; }

        /// <summary>For a frame about the world, which has just come.</summary>
        public void Follow(MapInfo map, Entity me, double now)
        {
            Point drawn = isCarried ? Position(me, now) : Predictor.Drawn(now);
            Clock.Follow(view.Update, map, now);
            Move? own = null;
            foreach (ref readonly Move move in view.Update.Moves)
            {
                double way = view.Distance(move.From, move.To);
                double ms = move.Mode == Mode.Teleport ? 0 : way == 0 || move.Speed == 0 ? Clock.TickMs : 1e3 * way / move.Speed;
                move.Entity.track.Add(new Point(move.To, move.Entity.Pose), Math.Min(ms, Track.LongestGlideMs), Clock, now);
                if (move.Entity == me) own = move;
            }
            Predictor.Follow(me, own, drawn, now, Clock.RoundTrip ?? 0);
            // Its own last steps are still being played back, and have been shown already.
            if (view.StepRules.Carried && !isCarried) me.track.Rest(new Point(me.Pos, me.Pose));
            isCarried = view.StepRules.Carried;
        }

        /// <summary>A group is drawn as one, so that a mount keeps up with the player who steers it.</summary>
        public Point Position(Entity entity, double now)
        {
            Entity me = view.Me ?? entity;
            var (lead, seat) = SeatOf(entity);
            var (ownLead, ownSeat) = SeatOf(me);
            bool isPredicted = lead == ownLead && !isCarried;
            Point at = isPredicted ? Predictor.Drawn(now).Moved(seat.X - ownSeat.X, seat.Y - ownSeat.Y) : lead.track.At(now).Moved(seat.X, seat.Y);
            if (entity == lead && entity != me) return at;
            return new Point(at.X, at.Y, at.Z, entity == me ? Predictor.Drawn(now).Yaw : entity.track.At(now).Yaw);
        }

        public Point? Flight(in Projectile projectile, double now)
        {
            double seconds = Math.Min(Clock.ShownSince(projectile.Tick, now) - projectile.DelayMs, projectile.Ms ?? uint.MaxValue) / 1e3;
            (Pos from, Pos velocity) = (projectile.From, projectile.Velocity);
            double yaw = (180 * Math.Atan2(velocity.X, -velocity.Y) / Math.PI + 360) % 360;
            return seconds < 0 ? (Point?)null : new Point(from.X + velocity.X * seconds, from.Y + velocity.Y * seconds, 0, yaw);
        }

        /// <summary>The entity at the bottom of what this one rides, and the way from there to this one.</summary>
        (Entity, Pos) SeatOf(Entity entity)
        {
            Pos seat = default;
            for (int height = 0; height < LongestChain && view.RideOf(entity) is Ride ride && view.Get(ride.Carrier) is Entity carrier; height++)
            {
                (entity, seat) = (carrier, seat + ride.Offset);
            }
            return (entity, seat);
        }
    }
}
