// The words of the protocol. Lengths are pixels, x to the right and y down, and speeds are px/s.
#nullable enable
using System;

namespace Nearcast
{
    /// <summary>What an entity is. Players, NPCs and monsters are actors.</summary>
    public enum Kind : byte { Player, Npc, Monster, Item, Decoration }

    /// <summary>How an entity moves. A charge and a teleport need a grant from the game.</summary>
    public enum Mode : byte { Turn, Walk, Run, Charge, Teleport }

    /// <summary>How an entity holds itself while it moves.</summary>
    public enum Face : byte { Forward, Backward, Jump }

    /// <summary>One of eight directions, or none.</summary>
    public enum Dir : byte { Up, UpRight, Right, DownRight, Down, DownLeft, Left, UpLeft, None }

    /// <summary>Why a step is refused.</summary>
    public enum Reason : byte { Outside, NotGranted, TooFar, Blocked, Occupied }

    /// <summary>What a tile is. Walls, doors and thickets stop sight.</summary>
    public enum TileClass : byte { Ground, Wall, Door, Water, Fence, Pit, Lava, Thicket }

    /// <summary>Whose clients get a slot of an entity's state.</summary>
    public enum Readers : byte { Owner, Group, All }

    /// <summary>Why a projectile is gone. One that is <c>Unseen</c> has only left the view.</summary>
    public enum ProjectileEnd : byte { Range, Wall, Hit, Removed, Unseen }

    /// <summary>The additions to frames that a client may ask for.</summary>
    [Flags]
    public enum Wants : uint
    {
        None = 0, Slots = 1, Pose = 2, Rides = 4, Projectiles = 8,
        Prediction = 16, Terrain = 32, Clock = 64, Resume = 128,
    }

    /// <summary>Why a connection ended. <c>Lost</c> is for one that ended with no word from the server.</summary>
    public enum CloseCode : byte
    {
        Other, Malformed, TooLarge, Version, Login, Replaced, Slow, Flood, Timeout, Full, Despawned, Shutdown,
        Lost = 255,
    }

    /// <summary>A rule that every frame keeps.</summary>
    public enum Rule
    {
        Malformed, NotEntered, TickOrder, UnknownHandle, SecondAppear, DuplicateId, TwoMoves, Contradiction,
        Payload, OffMap, Checksum,
    }

    /// <summary>A pair of whole numbers: a position or a size in pixels, or a column and a row.</summary>
    public readonly struct Pos : IEquatable<Pos>
    {
        public readonly int X, Y;

        public Pos(int x, int y) => (X, Y) = (x, y);

        public static Pos operator +(Pos a, Pos b) => new Pos(a.X + b.X, a.Y + b.Y);
        public static Pos operator -(Pos a, Pos b) => new Pos(a.X - b.X, a.Y - b.Y);
        public static bool operator ==(Pos a, Pos b) => a.X == b.X && a.Y == b.Y;
        public static bool operator !=(Pos a, Pos b) => !(a == b);
        public bool Equals(Pos other) => this == other;
        public override bool Equals(object? other) => other is Pos pos && this == pos;
        public override int GetHashCode() => unchecked(X * 92821 + Y);
        public override string ToString() => $"({X}, {Y})";
    }

    /// <summary>A height, and where exactly an entity looks. Both are 0 on a map without poses.</summary>
    public readonly struct Pose
    {
        public readonly short Z;
        internal readonly ushort Hundredths;

        internal Pose(short z, ushort hundredths) => (Z, Hundredths) = (z, (ushort)(hundredths % 36000));

        /// <summary>Degrees clockwise from up: at least 0, and below 360.</summary>
        public double Yaw => Hundredths / 100.0;

        internal static ushort HundredthsOf(double degrees) =>
            double.IsFinite(degrees) ? (ushort)((Math.Round(degrees * 100) % 36000 + 36000) % 36000) : (ushort)0;
    }

    /// <summary>Where to draw an entity.</summary>
    public readonly struct Point
    {
        public readonly double X, Y, Z;
        /// <summary>Degrees clockwise from up.</summary>
        public readonly double Yaw;

        internal Point(double x, double y, double z, double yaw) => (X, Y, Z, Yaw) = (x, y, z, yaw);

        internal Point(Pos pos, Pose pose) : this(pos.X, pos.Y, pose.Z, pose.Yaw) { }

        /// <summary>The nearest whole pixel.</summary>
        public Pos Pos => new Pos((int)Math.Floor(X + 0.5), (int)Math.Floor(Y + 0.5));

        internal Point Moved(double dx, double dy, double dz = 0) => new Point(X + dx, Y + dy, Z + dz, Yaw);

        internal bool IsAt(in Point other) => X == other.X && Y == other.Y && Z == other.Z;

        /// <summary>It turns the shorter way round.</summary>
        internal Point Towards(in Point to, double share)
        {
            double turn = (to.Yaw - Yaw + 540) % 360 - 180;
            return new Point(
                X + (to.X - X) * share, Y + (to.Y - Y) * share, Z + (to.Z - Z) * share, (Yaw + turn * share + 360) % 360);
        }
    }

    /// <summary>A request to move.</summary>
    public struct Step
    {
        public Pos To;
        public Mode Mode;
        public Face Face;
        /// <summary>Where the player looks afterwards. With none it keeps its direction.</summary>
        public Dir Dir;
        /// <summary>What others are shown; 0 for the player's own speed in this mode.</summary>
        public ushort Speed;
        /// <summary>On a map with poses. What is null stays as it is.</summary>
        public short? Z;
        /// <inheritdoc cref="Z"/>
        public double? Yaw;

        public Step(Mode mode, Pos to) : this() => (Mode, To, Dir) = (mode, to, Dir.None);
    }

    /// <summary>Why a connection ended.</summary>
    public sealed class Close
    {
        internal Close(CloseCode code, string text) => (Code, Text) = (code, text);

        public CloseCode Code { get; }
        public string Text { get; }

        public override string ToString() => $"{Code}: {Text}";
    }

    /// <summary>A frame broke a rule, so the view may be wrong until the next enter.</summary>
    public sealed class Violation : Exception
    {
        internal Violation(Rule rule, string detail) : base($"a frame breaks the rule {rule}: {detail}") => Rule = rule;

        public Rule Rule { get; }
    }
}
