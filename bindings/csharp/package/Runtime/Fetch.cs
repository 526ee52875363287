#nullable enable
using System;

namespace Nearcast
{
    /// <summary>Decides which pieces of terrain to ask for: those round the player, nearest first.</summary>
    internal sealed class Fetch
    {
        /// <summary>In pieces, so at least 512 tiles each way.</summary>
        const int Reach = 8;
        const int AtOnce = 32;

        readonly Pile<uint> asked = new Pile<uint>(AtOnce);
        /// <summary>A piece round which nothing is missing.</summary>
        Pos? doneAt;

        /// <summary>The pieces to ask for after this frame.</summary>
        public ReadOnlySpan<uint> Follow(View view, MapInfo map, Entity me)
        {
            if (view.Update.Enter)
            {
                asked.Clear();
                doneAt = null;
            }
            while (asked.Count > 0 && view.Terrain.HasPiece(asked[asked.Count - 1])) asked.Pop();
            Pos tile = view.TileOf(me.Pos), own = new Pos(tile.X / Terrain.Side, tile.Y / Terrain.Side);
            if (!view.Has(Wants.Terrain) || asked.Count > 0 || doneAt == own) return default;
            for (int ring = 0; ring <= Reach; ring++)
            {
                for (int y = own.Y - ring; y <= own.Y + ring; y++)
                {
                    int stride = Math.Abs(y - own.Y) == ring ? 1 : 2 * ring;
                    for (int x = own.X - ring; x <= own.X + ring && asked.Count < AtOnce; x += stride)
                    {
                        uint number = Terrain.NumberOf(x, y);
                        if (map.HasTile(x * Terrain.Side, y * Terrain.Side) && !view.Terrain.HasPiece(number)) asked.Add(number);
                    }
                }
            }
            doneAt = asked.Count == 0 ? own : (Pos?)null;
            return asked.Span;
        }
    }
}
