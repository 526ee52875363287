#nullable enable
using System;

namespace Nearcast
{
    /// <summary>Moves the player at once, and squares that with what the server answers.</summary>
    /// <remarks>
    /// The player is where the server last had it, plus the steps that are on their way, plus a stretch that has been
    /// walked and not yet sent. The server drops the steps behind one that it refuses, so those are taken again from
    /// where the correction puts the player, as far as the walls now let them.
    /// </remarks>
    internal sealed class Predictor
    {
        /// <summary>Of the allowance, what is left unused.</summary>
        const double Reserve = 100_000;
        /// <summary>A little under the server's.</summary>
        const double RefillPerMs = 1020;
        const int MostPending = 256;
        /// <summary>A walk is sent once a tick, within these bounds.</summary>
        const double LeastPauseMs = 16, LongestPauseMs = 100;
        /// <summary>The most that one call walks.</summary>
        const double LongestFrameMs = 250;
        /// <summary>A call's way is walked pixel by pixel, or in this many parts.</summary>
        const double MostParts = 64;
        /// <summary>How long the figure takes to where a correction has put it.</summary>
        const double EaseMs = 100;

        readonly View view;
        readonly Action<Step, ushort> post;
        readonly int clearance;
        Pile<Sent> pending = new Pile<Sent>(MostPending), dropped = new Pile<Sent>(MostPending);
        ushort number;
        /// <summary>Null on a new connection.</summary>
        uint? reset;
        /// <summary>Where the pending steps end.</summary>
        Spot head;
        double x, y;
        /// <summary>What has been walked since the last step, by the map's measure.</summary>
        (Mode Mode, double Ms, double Px)? stretch;
        /// <summary>What has changed since the last step.</summary>
        (bool HasTurned, short? Z, double? Yaw) unsent;
        double spent, spentAt, sentAt = double.NegativeInfinity;
        /// <summary>When a step must have left, to reach the server in the tick that told the rules.</summary>
        double rulesAt;
        /// <summary>How far the figure was drawn from where it is, when, and for how long some of that remains.</summary>
        (double X, double Y, double Z, double Since, double Ms) ease;

        public Predictor(View view, Action<Step, ushort> post, int clearance) => (this.view, this.post, this.clearance) = (view, post, clearance);

        public Dir Dir { get; private set; } = Dir.None;

        public Point At => new Point(x, y, unsent.Z ?? head.Pose.Z, unsent.Yaw ?? head.Pose.Yaw);

        double PauseMs => Math.Clamp(view.Map?.TickMs ?? 0, LeastPauseMs, LongestPauseMs);

        public void Disconnect() => reset = null;

        public Point Drawn(double now)
        {
            double share = ease.Ms > 0 && now < ease.Since + ease.Ms ? Math.Min(1 - (now - ease.Since) / ease.Ms, 1) : 0;
            return At.Moved(ease.X * share, ease.Y * share, ease.Z * share);
        }

        void EaseFrom(in Point drawn, double now, double ms) => ease = (drawn.X - x, drawn.Y - y, drawn.Z - At.Z, now, ms);

        /// <summary>For a frame about the world. Until it came, the figure was drawn there.</summary>
        public void Follow(Entity me, Move? ownMove, in Point drawn, double now, double roundTrip)
        {
            Update update = view.Update;
            if (update.StepRules) rulesAt = now - roundTrip;
            Step? last = null;
            for (int at = 0; at < pending.Count && last == null; at++)
            {
                // An older server's only answer is the player's own move.
                if (view.Has(Wants.Prediction) ? pending[at].Number != update.Answered : ownMove == null || pending[at].Step.To != me.Pos) continue;
                last = pending[at].Step;
                pending.DropFirst(at + 1);
            }
            (Point before, Pos oldHead, bool isReset) = (At, head.Pos, reset != view.Reset);
            (reset, head) = (view.Reset, new Spot { Pos = me.Pos, Pose = me.Pose });
            if (!isReset) Foresee();
            bool goesOn = !isReset || StartAgain(last, now);
            (x, y) = (x + (head.Pos.X - oldHead.X), y + (head.Pos.Y - oldHead.Y));
            var rest = new Step(stretch?.Mode ?? Mode.Walk, At.Pos) { Z = unsent.Z };
            if (!goesOn || view.CheckGround(head.Pos, head.Pose.Z, rest, 0) != null) (x, y, stretch, unsent.Z) = (head.Pos.X, head.Pos.Y, null, null);
            if (pending.Count == 0 && stretch == null && !unsent.HasTurned) Dir = me.Dir;

            if (At.IsAt(before) && drawn.IsAt(Drawn(now))) return;
            if ((isReset && update.Enter) || ownMove?.Mode == Mode.Teleport)
            {
                ease = default;
            }
            else if (ownMove is Move move && move.Speed > 0 && last == null)
            {
                // The game has moved it.
                EaseFrom(drawn, now, Math.Min(1e3 * view.Length(drawn.X - x, drawn.Y - y) / move.Speed, Track.LongestGlideMs));
            }
            else
            {
                EaseFrom(drawn, now, EaseMs);
            }
        }

        /// <summary>
        /// The server has dropped the pending steps. Says whether they were worth taking again: not after a refusal
        /// that the view cannot explain, which would only come again.
        /// </summary>
        bool StartAgain(Step? last, double now)
        {
            (pending, dropped) = (dropped, pending);
            pending.Clear();
            Reason? reason = view.Update.Correction?.Reason;
            if (reason == Reason.TooFar) (spent, spentAt) = (View.Allowance, now);
            if (last is not Step step || view.Update.Enter || reason == Reason.TooFar) return false;
            if (reason != null ? view.Check(head.Pos, head.Pose.Z, step, 0) != reason : step.Mode != Mode.Teleport || step.To != head.Pos) return false;
            foreach (ref readonly Sent sent in dropped.Span)
            {
                if (Again(sent, mindsActors: true) is Step again) Send(again);
            }
            return true;
        }

        /// <summary>Moves the head to where the pending steps will take the player, by the walls as they are now.</summary>
        void Foresee()
        {
            bool isRefused = false;
            foreach (ref readonly Sent sent in pending.Span)
            {
                Step? taken = isRefused ? Again(sent, mindsActors: false) : Passes(sent.Step, mindsActors: false) ? sent.Step : (Step?)null;
                if (taken is Step step) Advance(step);
                else isRefused = true;
            }
        }

        bool Passes(in Step step, bool mindsActors) =>
            (mindsActors ? view.Check(head.Pos, head.Pose.Z, step, 0) : view.CheckGround(head.Pos, head.Pose.Z, step, 0)) == null;

        /// <summary>The same way from the head, or as much of it as goes along a wall.</summary>
        Step? Again(in Sent sent, bool mindsActors)
        {
            Step step = sent.Step;
            for (int choice = 0; choice < 3; choice++)
            {
                var way = new Pos(choice == 2 ? 0 : sent.Delta.X, choice == 1 ? 0 : sent.Delta.Y);
                step.To = head.Pos + way;
                if ((choice == 0 || way != default) && Passes(step, mindsActors)) return step;
            }
            return null;
        }

        void Advance(in Step step)
        {
            if (step.Mode != Mode.Turn) head.Pos = step.To;
            if (view.Map?.Heights == null) return;
            short z = (view.MayClimb ? step.Z : null) ?? head.Pose.Z;
            head.Pose = new Pose(z, step.Yaw is double yaw ? Pose.HundredthsOf(yaw) : head.Pose.Hundredths);
        }

        double SpentBy(double now) => Math.Max(spent - (now - spentAt) * RefillPerMs, 0);

        Reason? Check(Pos from, in Step step, double now)
        {
            Grant? grant = view.StepRules.GrantOf(step.Mode);
            bool hasLapsed = now - rulesAt >= grant?.Ms;
            // After a stall, all that are pending may reach the server at once.
            double burst = 0;
            foreach (ref readonly Sent sent in pending.Span)
            {
                burst += sent.Cost;
                hasLapsed |= grant != null && sent.Step.Mode == step.Mode;
            }
            if (hasLapsed) return Reason.NotGranted;
            return pending.Count >= MostPending ? Reason.TooFar : view.Check(from, head.Pose.Z, step, Math.Max(SpentBy(now), burst) + Reserve);
        }

        /// <summary>Returns its cost. The server has one allowance for distance and one for height; this one covers both.</summary>
        double Send(Step step)
        {
            if (step.Mode == Mode.Turn) step.To = head.Pos;
            number = (ushort)(number % ushort.MaxValue + 1);
            double cost = Math.Max(view.Cost(head.Pos, step.To, step.Mode), view.CostOfClimb(head.Pose.Z, step));
            pending.Add(new Sent { Step = step, Number = number, Delta = step.To - head.Pos, Cost = cost });
            Advance(step);
            post(step, number);
            return cost;
        }

        void Take(in Step step, double now) => (spent, spentAt, sentAt) = (SpentBy(now) + Send(step), now, now);

        /// <summary>Sends what has been walked or turned.</summary>
        public void Flush(double now)
        {
            var step = new Step(Mode.Turn, At.Pos) { Dir = Dir, Z = unsent.Z, Yaw = unsent.Yaw };
            if (stretch is var (mode, ms, px) && step.To != head.Pos)
            {
                (step.Mode, step.Speed) = (mode, ms > 0 ? (ushort)Math.Min(Math.Round(1e3 * px / ms), ushort.MaxValue) : (ushort)0);
            }
            stretch = null;
            if (step.Mode == Mode.Turn && (unsent == default || pending.Count >= MostPending)) return;
            unsent = default;
            Take(step, now);
        }

        /// <summary>A whole step, along which the figure then glides.</summary>
        public Reason? Step(in Step step, double now)
        {
            Flush(now);
            if (Check(head.Pos, step, now) is Reason refusal) return refusal;
            Point drawn = Drawn(now);
            Take(step, now);
            if (step.Dir != Dir.None) Dir = step.Dir;
            if (step.Mode == Mode.Turn) return null;
            (x, y) = (head.Pos.X, head.Pos.Y);
            int most = view.SpeedOf(step.Mode), speed = step.Speed == 0 ? most : Math.Min(step.Speed, most);
            EaseFrom(drawn, now, speed == 0 ? 0 : 1e3 * view.Length(drawn.X - x, drawn.Y - y) / speed);
            return null;
        }

        public void Look(double yaw)
        {
            ushort hundredths = Pose.HundredthsOf(yaw);
            if (view.Map?.Heights != null) unsent.Yaw = hundredths == head.Pose.Hundredths ? (double?)null : hundredths / 100.0;
        }

        public Reason? Climb(short z, double now)
        {
            if (!view.MayClimb) return Reason.NotGranted;
            Reason? refusal = Check(head.Pos, new Step(Mode.Turn, head.Pos) { Z = z }, now);
            if (refusal == null) unsent.Z = z == head.Pose.Z ? (short?)null : z;
            return refusal;
        }

        /// <summary>Walks for a time, sliding along what is in the way.</summary>
        public void Walk(double wishX, double wishY, Mode mode, double elapsed, double now)
        {
            double length = Math.Sqrt(wishX * wishX + wishY * wishY), ms = Math.Min(elapsed, LongestFrameMs);
            bool isWalking = double.IsNormal(length) && ms >= 0 && (mode == Mode.Walk || mode == Mode.Run);
            if (stretch != null ? !isWalking || stretch?.Mode != mode : !isWalking && now - sentAt >= PauseMs) Flush(now);
            if (!isWalking) return;
            var dir = (Dir)((int)Math.Round(4 * Math.Atan2(wishX, -wishY) / Math.PI) & 7);
            (unsent.HasTurned, Dir) = (unsent.HasTurned || dir != Dir, dir);
            double way = Math.Min(length, 1) * view.SpeedOf(mode) * ms / 1e3, parts = Math.Clamp(Math.Ceiling(way), 1, MostParts);
            double dx = wishX / length * way / parts, dy = wishY / length * way / parts;
            for (int part = 0; part < parts; part++)
            {
                double px = Go(dx, dy, mode, now) ?? Go(dx, 0, mode, now) ?? Go(0, dy, mode, now) ?? 0;
                stretch = (mode, (stretch?.Ms ?? 0) + ms / parts, (stretch?.Px ?? 0) + px);
            }
            if (stretch?.Ms >= PauseMs - ms / 2) Flush(now);
        }

        /// <summary>Goes a little further, if a step that the server takes can bring it there. Returns how far.</summary>
        double? Go(double dx, double dy, Mode mode, double now)
        {
            if (dx == 0 && dy == 0) return null;
            Pos from = At.Pos;
            var step = new Step(mode, At.Moved(dx, dy).Pos);
            if (step.To != from)
            {
                if (IsNearAWall(step.To) && !IsNearAWall(from)) return null;
                if (Check(head.Pos, step, now) is Reason refusal)
                {
                    // A stretch that has gone round a corner takes two steps.
                    if (refusal < Reason.Blocked || from == head.Pos || Check(from, step, now) != null) return null;
                    Flush(now);
                }
            }
            (x, y) = (x + dx, y + dy);
            return view.Length(dx, dy);
        }

        bool IsNearAWall(Pos pos)
        {
            var reach = new Pos(clearance, clearance);
            (Pos first, Pos last) = (view.TileOf(view.OfLead(pos) - reach), view.TileOf(view.OfLead(pos) + reach));
            for (int row = first.Y; clearance > 0 && row <= last.Y; row++)
            {
                for (int column = first.X; column <= last.X; column++)
                {
                    if (view.Stops(view.StepRules.Crosses, new Pos(column, row))) return true;
                }
            }
            return false;
        }

        struct Spot
        {
            public Pos Pos;
            public Pose Pose;
        }

        struct Sent
        {
            public Step Step;
            public ushort Number;
            public Pos Delta;
            public double Cost;
        }
    }
}
