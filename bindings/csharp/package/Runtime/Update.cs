// What one frame changed.
#nullable enable
using System;

namespace Nearcast
{
    /// <summary>What one frame changed. The next frame overwrites it, so copy what you keep.</summary>
    public sealed class Update
    {
        internal readonly Pile<ulong> gone = new Pile<ulong>(64), appear = new Pile<ulong>(64), states = new Pile<ulong>(64);
        internal readonly Pile<ulong> hazards = new Pile<ulong>(8), hazardsGone = new Pile<ulong>(8);
        internal readonly Pile<ulong> rides = new Pile<ulong>(8), ridesEnded = new Pile<ulong>(8);
        internal readonly Pile<ulong> projectiles = new Pile<ulong>(16);
        internal readonly Pile<ProjectileGone> projectilesGone = new Pile<ProjectileGone>(16);
        internal readonly Pile<Move> moves = new Pile<Move>(256);
        internal readonly Pile<SlotChange> slots = new Pile<SlotChange>(8);
        internal readonly Pile<Message> messages = new Pile<Message>(8);
        internal readonly Pile<byte> messageBytes = new Pile<byte>(1024);
        internal readonly Pile<Pos> tiles = new Pile<Pos>(8), pieces = new Pile<Pos>(8);

        internal Update() { }

        /// <summary>0 in a frame that only pings, pongs or closes.</summary>
        public uint Tick { get; internal set; }
        /// <summary>The view was emptied and starts again.</summary>
        public bool Enter { get; internal set; }
        public ReadOnlySpan<ulong> Gone => gone.Span;
        public ReadOnlySpan<ulong> Appear => appear.Span;
        /// <summary>The player's own included.</summary>
        public ReadOnlySpan<Move> Moves => moves.Span;
        public Correction? Correction { get; internal set; }
        /// <summary>Whose state the game replaced.</summary>
        public ReadOnlySpan<ulong> States => states.Span;
        /// <summary>The slots that were filled, replaced or emptied.</summary>
        public ReadOnlySpan<SlotChange> Slots => slots.Span;
        /// <summary>The game's messages, in the order sent.</summary>
        public ReadOnlySpan<Message> Messages => messages.Span;
        /// <summary>The tiles that the game has set, by column and row.</summary>
        public ReadOnlySpan<Pos> Tiles => tiles.Span;
        /// <summary>The pieces of terrain that came whole, by column and row. Each has 64 × 64 tiles.</summary>
        public ReadOnlySpan<Pos> Pieces => pieces.Span;
        public ReadOnlySpan<ulong> Hazards => hazards.Span;
        public ReadOnlySpan<ulong> HazardsGone => hazardsGone.Span;
        /// <summary>The riders whose rides began, or came into view.</summary>
        public ReadOnlySpan<ulong> Rides => rides.Span;
        /// <summary>The riders whose rides ended, or left the view.</summary>
        public ReadOnlySpan<ulong> RidesEnded => ridesEnded.Span;
        public ReadOnlySpan<ulong> Projectiles => projectiles.Span;
        public ReadOnlySpan<ProjectileGone> ProjectilesGone => projectilesGone.Span;
        /// <summary>The number of the last step that was taken or refused.</summary>
        public ushort? Answered { get; internal set; }
        /// <summary>The frame carried the rules of the player's steps.</summary>
        public bool StepRules { get; internal set; }
        /// <summary>A probe's number, and how many microseconds before this tick's start it reached the host.</summary>
        public (uint Probe, int EarlyMicros)? Echo { get; internal set; }
        /// <summary>The frame carried a checksum of the view.</summary>
        public bool Checked { get; internal set; }
        public uint? Ping { get; internal set; }
        public uint? Pong { get; internal set; }
        public Close? Close { get; internal set; }
        /// <summary>The first rule that the frame broke.</summary>
        public Violation? Violation { get; internal set; }

        /// <summary>It was about the world, and in order.</summary>
        internal bool IsApplied { get; set; }

        internal void Restart()
        {
            Tick = 0;
            Enter = StepRules = Checked = IsApplied = false;
            (Correction, Answered, Echo, Ping, Pong, Close, Violation) = (null, null, null, null, null, null, null);
            gone.Clear();
            appear.Clear();
            moves.Clear();
            states.Clear();
            slots.Clear();
            messages.Clear();
            messageBytes.Clear();
            tiles.Clear();
            pieces.Clear();
            hazards.Clear();
            hazardsGone.Clear();
            rides.Clear();
            ridesEnded.Clear();
            projectiles.Clear();
            projectilesGone.Clear();
        }
    }

    /// <summary>An entity's net move in one tick.</summary>
    public struct Move
    {
        public Entity Entity;
        public Pos From, To;
        public Mode Mode;
        public Face Face;
        public Dir Dir;
        public ushort Speed;
    }

    /// <summary>Where the player really is after a refused step.</summary>
    public struct Correction
    {
        public Pos Pos;
        public Dir Dir;
        public Pose Pose;
        public Reason Reason;
    }

    /// <summary>One slot of one entity's state.</summary>
    public struct SlotChange
    {
        public ulong Id;
        public Readers Readers;
        public byte Number;
    }

    /// <summary>A projectile that is no longer in view.</summary>
    public struct ProjectileGone
    {
        public ulong Id;
        public ProjectileEnd Cause;
        /// <summary>Where it ended, unless it has only left the view.</summary>
        public Pos At;
    }

    /// <summary>Bytes from the game.</summary>
    public struct Message
    {
        /// <summary>The entity whose viewers it was sent to, if it was sent that way.</summary>
        public ulong? About;
        public ReadOnlyMemory<byte> Bytes;
    }
}
