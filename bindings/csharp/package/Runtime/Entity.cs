// What a view holds.
#nullable enable
using System;

namespace Nearcast
{
    /// <summary>
    /// An entity as the client knows it. The view changes it in place, and uses it again for another once it
    /// is gone or the view starts afresh: keep its <see cref="Id"/>, and not this.
    /// </summary>
    public sealed class Entity
    {
        internal const int SlotsEach = 8;

        internal readonly Pile<byte> state = new Pile<byte>();
        internal readonly Track track = new Track();
        internal uint handle;
        /// <summary>Among the view's entities.</summary>
        internal int index;
        /// <summary>The tick of the last frame that gave its position, and whether a move gave it.</summary>
        internal uint toldIn;
        internal bool moved;
        Pile<byte>?[]? slots;

        internal Entity() { }

        /// <summary>The game's id for it.</summary>
        public ulong Id { get; internal set; }
        public Kind Kind { get; internal set; }
        /// <summary>Where the server last had it.</summary>
        public Pos Pos { get; internal set; }
        public Dir Dir { get; internal set; }
        public Pose Pose { get; internal set; }

        /// <summary>The game's own bytes about it.</summary>
        public ReadOnlySpan<byte> State => state.Span;

        /// <summary>One of the 8 slots of these readers. Empty also if it is not for this client.</summary>
        public ReadOnlySpan<byte> Slot(Readers readers, int number)
        {
            if (readers > Readers.All || (uint)number >= SlotsEach) throw new ArgumentOutOfRangeException(nameof(number), "no such slot");
            return slots?[(int)readers * SlotsEach + number] is Pile<byte> slot ? slot.Span : default;
        }

        internal void Fill(Readers readers, int number, ReadOnlySpan<byte> bytes)
        {
            slots ??= new Pile<byte>?[3 * SlotsEach];
            Pile<byte> slot = slots[(int)readers * SlotsEach + number] ??= new Pile<byte>();
            slot.Clear();
            slot.Add(bytes);
        }

        internal void Restate(ReadOnlySpan<byte> bytes)
        {
            state.Clear();
            state.Add(bytes);
        }

        internal void EmptySlots()
        {
            foreach (Pile<byte>? slot in slots.AsSpan()) slot?.Clear();
        }
    }

    /// <summary>The map that the player is on.</summary>
    public sealed class MapInfo
    {
        internal MapInfo(string name) => Name = name;

        public string Name { get; }
        public Pos Size { get; internal set; }
        public Pos Tile { get; internal set; }
        public Pos Block { get; internal set; }
        /// <summary>How many blocks the view reaches from the player's own.</summary>
        public Pos Radius { get; internal set; }
        /// <summary>How far an entity may be outside its block and keep it.</summary>
        public int Margin { get; internal set; }
        public uint TickMs { get; internal set; }
        /// <summary>Whether the player is not told of those whom walls hide from it.</summary>
        public bool WallsHide { get; internal set; }
        /// <summary>Null unless the map has poses.</summary>
        public Heights? Heights { get; internal set; }

        public bool Contains(Pos pos) => (uint)pos.X < (uint)Size.X && (uint)pos.Y < (uint)Size.Y;

        internal bool HasTile(long x, long y) => x >= 0 && y >= 0 && x * Tile.X < Size.X && y * Tile.Y < Size.Y;
    }

    /// <summary>What a map lets a step do to the player's height.</summary>
    public struct Heights
    {
        public short MinZ, MaxZ;
        /// <summary>The fastest climb or fall; 0 for no limit.</summary>
        public ushort Rate;
        /// <summary>Only the game sets heights.</summary>
        public bool FromGame;
    }

    /// <summary>Tiles that hurt for a while.</summary>
    public struct Hazard
    {
        public ulong Id;
        /// <summary>The game's own number for what it looks like.</summary>
        public uint Look;
        public Pos Corner, Size;
        /// <summary>The first tick in which it is no longer live.</summary>
        public uint Ends;
    }

    /// <summary>One entity on another. Both are in the view.</summary>
    public struct Ride
    {
        public ulong Rider, Carrier;
        /// <summary>From the carrier to the rider.</summary>
        public Pos Offset;
        /// <summary>The rider's steps move the carrier.</summary>
        public bool Steers;
    }

    /// <summary>It flies in a straight line until it is gone.</summary>
    public struct Projectile
    {
        public ulong Id;
        /// <summary>The game's own number for what it looks like.</summary>
        public uint Look;
        /// <summary>Where it is when the delay has passed, from the start of its tick.</summary>
        public Pos From;
        public Pos Velocity;
        public uint Tick, DelayMs;
        /// <summary>How long it takes for its range, if it was launched where it is first told to be.</summary>
        public uint? Ms;
    }

    /// <summary>Leave for one charge or teleport.</summary>
    public struct Grant
    {
        public uint Range;
        /// <summary>How long it lasts, from the frame that told it.</summary>
        public uint Ms;
    }

    /// <summary>How the player's steps are checked. While it steers, these are the rules of the carrier that they move.</summary>
    public struct StepRules
    {
        /// <summary>Bit n is set if it may enter tiles whose class is n.</summary>
        public byte Crosses;
        public bool Euclidean, CutCorners, Rooted;
        /// <summary>Another actor's tile is closed to it, and with solid actors to the line of its step too.</summary>
        public bool Occupancy, SolidActors;
        /// <summary>It rides without the steering, and so can only turn.</summary>
        public bool Carried;
        /// <summary>If it steers: from that carrier to itself.</summary>
        public Pos? Steers;
        public Grant? Charge, Teleport;

        internal Grant? GrantOf(Mode mode) => mode == Mode.Charge ? Charge : mode == Mode.Teleport ? Teleport : null;
    }
}
