// The server's checks of steps and of sight, on what a view holds.
#nullable enable
using System;

namespace Nearcast
{
    public sealed partial class View
    {
        /// <summary>The most that a player can save up, in microseconds.</summary>
        internal const double Allowance = 1_200_000;
        const byte SeeThrough = 0b0111_1001;

        /// <summary>
        /// What a tile is now, by the terrain and the tiles that the game has set. Off the map it is a wall. Null
        /// while its piece of the terrain is not here.
        /// </summary>
        public TileClass? ClassAt(Pos tile)
        {
            if (Map == null) return null;
            if (!Map.HasTile(tile.X, tile.Y)) return TileClass.Wall;
            return tiles.TryGetValue(tile, out TileClass set) ? set : Terrain.ClassAt(tile);
        }

        /// <summary>Whether no tile that stops sight is between two pixels, or on either, as the server judges it.</summary>
        public bool LineOfSight(Pos from, Pos to) => IsClear(from, to, SeeThrough, true) && !Stops(SeeThrough, TileOf(from));

        /// <summary>
        /// Why the server would refuse a step from a place, at the player's height, or null. Earlier steps have spent
        /// so much of the 1,200 ms that a player can save up. A tile that is not known counts as a wall if the server
        /// sends terrain, and else as ground.
        /// </summary>
        public Reason? CheckStep(Pos from, in Step step, double spentMs = 0) =>
            Check(from, Me?.Pose.Z ?? 0, step, Math.Round(1000 * spentMs));

        internal Reason? Check(Pos from, short z, in Step step, double spent) =>
            CheckGround(from, z, step, spent) ?? (IsBarred(from, step) ? Reason.Occupied : (Reason?)null);

        /// <summary>All but other actors.</summary>
        internal Reason? CheckGround(Pos from, short z, in Step step, double spent)
        {
            Reason? flat = CheckFlat(from, step, spent);
            if (!MayClimb || step.Z is not short to || Map?.Heights is not Heights heights) return flat;
            if (to < Math.Min(heights.MinZ, z) || to > Math.Max(heights.MaxZ, z)) return Reason.Outside;
            if (to == z || flat == Reason.Outside || flat == Reason.NotGranted) return flat;
            bool isInRange = step.Mode >= Mode.Charge
                ? Math.Abs(to - z) <= rules.GrantOf(step.Mode)?.Range
                : heights.Rate == 0 || spent + CostOfClimb(z, step) <= Allowance;
            return isInRange && !rules.Rooted ? flat : Reason.TooFar;
        }

        internal bool MayClimb => Map?.Heights?.FromGame == false && !rules.Carried;

        Reason? CheckFlat(Pos start, in Step step, double spent)
        {
            Mode mode = step.Mode;
            bool stays = start == step.To && (mode == Mode.Walk || mode == Mode.Run);
            if (((rules.Carried || rules.Steers != null) && mode == Mode.Turn) || (rules.Carried && stays)) return null;
            (Pos from, Pos to) = (OfLead(start), OfLead(step.To));
            if (Map == null || !Map.Contains(step.To) || !Map.Contains(to)) return Reason.Outside;
            bool isInRange;
            if (mode >= Mode.Charge)
            {
                if (rules.GrantOf(mode) is not Grant grant) return Reason.NotGranted;
                isInRange = Distance(from, to) <= grant.Range;
            }
            else
            {
                bool isNear = Math.Abs((long)to.X - from.X) <= Map.Tile.X && Math.Abs((long)to.Y - from.Y) <= Map.Tile.Y;
                isInRange = from == to || spent + Cost(from, to, mode) <= Allowance || (SpeedOf(mode) > 0 && spent <= Allowance / 2 && isNear);
            }
            if (!isInRange || rules.Carried || (rules.Rooted && from != to)) return Reason.TooFar;
            bool isFree = mode == Mode.Teleport ? !Stops(rules.Crosses, TileOf(to)) : IsClear(from, to, rules.Crosses, rules.CutCorners);
            return isFree ? (Reason?)null : Reason.Blocked;
        }

        bool IsBarred(Pos start, in Step step)
        {
            (Pos from, Pos to) = (OfLead(start), OfLead(step.To));
            if (Map == null || !rules.Occupancy || step.Mode == Mode.Turn || TileOf(from) == TileOf(to)) return false;
            if (!rules.SolidActors || step.Mode == Mode.Teleport) return IsTaken(TileOf(to));
            for (var line = new Line(Map.Tile, from, to); line.Advance();)
            {
                if (IsTaken(line.At)) return true;
            }
            return false;
        }

        bool IsTaken(Pos tile)
        {
            foreach (Entity other in Entities)
            {
                if (other.Kind > Kind.Monster || TileOf(other.Pos) != tile || RideOf(other) != null) continue;
                if (rules.Steers == null || other.Pos != OfLead(entities[0].Pos)) return true;
            }
            return false;
        }

        /// <summary>Where the entity that the player's steps move is, when the player is at this place.</summary>
        internal Pos OfLead(Pos pos) => pos - (rules.Steers ?? default);

        internal double Distance(Pos from, Pos to) => Length((double)to.X - from.X, (double)to.Y - from.Y);

        /// <summary>By the map's measure.</summary>
        internal double Length(double dx, double dy) =>
            rules.Euclidean ? Math.Sqrt(dx * dx + dy * dy) : Math.Max(Math.Abs(dx), Math.Abs(dy));

        internal int SpeedOf(Mode mode) => mode switch
        {
            Mode.Walk => WalkSpeed,
            Mode.Run => RunSpeed,
            Mode.Charge => Math.Min(2 * RunSpeed, ushort.MaxValue),
            _ => 0,
        };

        /// <summary>Of the allowance.</summary>
        internal double Cost(Pos from, Pos to, Mode mode) =>
            mode >= Mode.Charge || from == to ? 0 : Math.Min(Math.Floor(Distance(from, to) * 1e6 / SpeedOf(mode)), uint.MaxValue);

        internal double CostOfClimb(short from, in Step step) =>
            MayClimb && step.Mode < Mode.Charge && step.Z is short to && Map?.Heights?.Rate is ushort rate && rate > 0
                ? Math.Floor(Math.Abs(to - from) * 1e6 / rate)
                : 0;

        internal Pos TileOf(Pos pos)
        {
            static int Index(int at, int side) => at >= 0 ? at / side : (at + 1) / side - 1;
            return Map == null ? pos : new Pos(Index(pos.X, Map.Tile.X), Index(pos.Y, Map.Tile.Y));
        }

        internal bool Stops(byte crosses, Pos tile) => ClassAt(tile) is TileClass known ? (crosses >> (int)known & 1) == 0 : Has(Wants.Terrain);

        bool IsClear(Pos from, Pos to, byte crosses, bool cutCorners)
        {
            if (Map == null || !Map.Contains(from) || !Map.Contains(to)) return false;
            var line = new Line(Map.Tile, from, to);
            for (Pos left = line.At; line.Advance(); left = line.At)
            {
                Pos tile = line.At;
                if (Stops(crosses, tile)) return false;
                if (left.X == tile.X || left.Y == tile.Y) continue;
                (bool one, bool other) = (Stops(crosses, new Pos(left.X, tile.Y)), Stops(crosses, new Pos(tile.X, left.Y)));
                if (cutCorners ? one && other : one || other) return false;
            }
            return true;
        }

        /// <summary>The tiles that a line between two pixel centres on the map touches.</summary>
        struct Line
        {
            readonly Pos end, step;
            readonly long perColumn, perRow, leadAtCorner;
            /// <summary>Below zero the line next crosses into another column, above into another row; at zero both.</summary>
            long lead;

            public Line(Pos tile, Pos from, Pos to)
            {
                static long ToEdge(int pixel, long side, long delta) => delta > 0 ? 2 * (side - pixel % side) - 1 : 2 * (pixel % side) + 1;
                long dx = to.X - from.X, dy = to.Y - from.Y;
                At = new Pos(from.X / tile.X, from.Y / tile.Y);
                end = new Pos(to.X / tile.X, to.Y / tile.Y);
                step = new Pos(Math.Sign(dx), Math.Sign(dy));
                (perColumn, perRow) = (2L * tile.X * Math.Abs(dy), 2L * tile.Y * Math.Abs(dx));
                long shift = step.Y * Math.Abs(dx) - step.X * Math.Abs(dy);
                leadAtCorner = Math.Abs(shift) < Math.Min(perColumn, perRow) ? shift : 0;
                lead = ToEdge(from.X, tile.X, dx) * Math.Abs(dy) - ToEdge(from.Y, tile.Y, dy) * Math.Abs(dx);
            }

            public Pos At { get; private set; }

            public bool Advance()
            {
                if (At == end) return false;
                long side = lead == leadAtCorner && At.X != end.X && At.Y != end.Y ? 0 : lead;
                At += new Pos(side <= 0 ? step.X : 0, side >= 0 ? step.Y : 0);
                lead += (side <= 0 ? perColumn : 0) - (side >= 0 ? perRow : 0);
                return true;
            }
        }
    }
}
