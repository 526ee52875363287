#nullable enable
using System;
using System.Collections.Generic;

namespace Nearcast
{
    /// <summary>
    /// One player's picture of the world. Frames go in, and it checks each against every rule that a client
    /// can. No socket or clock is inside.
    /// </summary>
    public sealed partial class View
    {
        readonly Dictionary<uint, Entity> byHandle = new Dictionary<uint, Entity>();
        readonly Dictionary<ulong, Entity> byId = new Dictionary<ulong, Entity>();
        /// <summary>The player is the first.</summary>
        readonly Pile<Entity> entities = new Pile<Entity>();
        readonly Pile<Entity> spares = new Pile<Entity>();
        readonly Pile<Hazard> hazards = new Pile<Hazard>(8);
        /// <summary>By the rider's handle.</summary>
        readonly Dictionary<uint, Ride> rides = new Dictionary<uint, Ride>();
        readonly Pile<Projectile> projectiles = new Pile<Projectile>();
        /// <summary>By id: where each is among them.</summary>
        readonly Dictionary<ulong, int> projectileIndexes = new Dictionary<ulong, int>();
        readonly Dictionary<Pos, TileClass> tiles = new Dictionary<Pos, TileClass>();
        readonly Terrains terrains = new Terrains();
        StepRules rules;

        /// <summary>What the last frame changed.</summary>
        public Update Update { get; } = new Update();
        /// <summary>Null before the first enter.</summary>
        public MapInfo? Map { get; private set; }
        /// <summary>The player, as the server last told it. Null before the first enter.</summary>
        public Entity? Me => entities.Count > 0 ? entities[0] : null;
        /// <summary>Everyone in view but the player, in no order.</summary>
        public ReadOnlySpan<Entity> Entities => entities.Span.Slice(Math.Min(entities.Count, 1));
        public ReadOnlySpan<Hazard> Hazards => hazards.Span;
        public ReadOnlySpan<Projectile> Projectiles => projectiles.Span;
        /// <summary>Every tile that the game has set, by column and row.</summary>
        public IReadOnlyDictionary<Pos, TileClass> Tiles => tiles;
        /// <summary>What is known of this map's terrain.</summary>
        public Terrain Terrain => terrains.Current;
        /// <summary>The tick of the last frame about the world.</summary>
        public uint Tick { get; private set; }
        /// <summary>The number that steps must carry.</summary>
        public uint Reset { get; private set; }
        public ushort WalkSpeed { get; private set; }
        public ushort RunSpeed { get; private set; }
        public ref readonly StepRules StepRules => ref rules;
        /// <summary>The additions that were asked for and that the server knows.</summary>
        public Wants Wants { get; private set; }
        /// <summary>The token that gets this player back after a lost connection.</summary>
        public string? Ticket { get; internal set; }
        /// <summary>Whether every frame from the last enter on kept the rules.</summary>
        public bool IsExact { get; private set; }

        /// <summary>What a gateway has added to the host's ticks.</summary>
        internal uint TickShift { get; private set; }
        /// <summary>Its connection is a new one, whose ticks need not follow those before.</summary>
        internal bool AwaitsEnter { get; set; } = true;

        /// <summary>The entity with this id, which may be the player.</summary>
        public Entity? Get(ulong id) => byId.TryGetValue(id, out Entity? entity) ? entity : null;

        /// <summary>How an entity rides, if its carrier is in view too.</summary>
        public Ride? RideOf(Entity entity) => rides.Count > 0 && rides.TryGetValue(entity.handle, out Ride ride) ? ride : (Ride?)null;

        /// <summary>Keeps a terrain that the game has shipped or stored, for whenever a map has its hash.</summary>
        public void AddTerrain(Terrain terrain) => terrains.Add(terrain);

        internal bool Has(Wants wants) => (Wants & wants) != 0;
    }
}
