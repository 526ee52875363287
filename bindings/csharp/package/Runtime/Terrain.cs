// A map's tiles as a client has them: from the server piece by piece, or from a file.
#nullable enable
using System;
using System.Buffers.Binary;
using System.Collections.Generic;

namespace Nearcast
{
    /// <summary>What is known of a map's tiles, as they are before the game sets any.</summary>
    public sealed class Terrain
    {
        /// <summary>A piece's side in tiles.</summary>
        internal const int Side = 64;
        /// <summary>Before a piece's runs: its column, its row, and how many bytes they take.</summary>
        const int HeadBytes = 6, FileHeadBytes = 16;
        /// <summary>"NCT1".</summary>
        const uint FileMagic = 0x3154434E;
        /// <summary>The kind of run whose tiles are as those in the row above. Lower kinds are classes.</summary>
        const int AsAbove = 8;

        /// <summary>By column + 65,536 × row. An empty one is all ground.</summary>
        readonly Dictionary<uint, byte[]> pieces = new Dictionary<uint, byte[]>();
        /// <summary>The same, as they came.</summary>
        readonly Pile<byte> packed = new Pile<byte>();

        internal Terrain(ulong hash, bool isWhole = false) => (Hash, IsWhole) = (hash, isWhole);

        /// <summary>Names its tiles and sizes. It is 0 where the server has not said.</summary>
        public ulong Hash { get; }

        /// <summary>A piece that it lacks is all ground.</summary>
        internal bool IsWhole { get; }

        /// <summary>Reads what <c>nearcast map export</c> or <see cref="ToBytes"/> wrote.</summary>
        /// <exception cref="FormatException">The bytes are no terrain.</exception>
        public static Terrain FromBytes(ReadOnlySpan<byte> bytes)
        {
            static FormatException Bad(string why) => new FormatException($"cannot read the terrain: {why}");
            if (bytes.Length < FileHeadBytes || bytes.U32(0) != FileMagic) throw Bad("it does not start as one");
            var terrain = new Terrain(bytes.U64(8), (bytes[4] & 1) != 0);
            bytes = bytes.Slice(FileHeadBytes);
            for (int length; !bytes.IsEmpty; bytes = bytes.Slice(length))
            {
                length = FirstLength(bytes) ?? throw Bad("it is cut short");
                if (!terrain.Insert(bytes.Slice(0, length))) throw Bad("a piece is damaged");
            }
            return terrain;
        }

        /// <summary>All that is known of it, for the game to store.</summary>
        public byte[] ToBytes()
        {
            var bytes = new byte[FileHeadBytes + packed.Count];
            BinaryPrimitives.WriteUInt32LittleEndian(bytes, FileMagic);
            bytes[4] = IsWhole ? (byte)1 : (byte)0;
            BinaryPrimitives.WriteUInt64LittleEndian(bytes.AsSpan(8), Hash);
            packed.Span.CopyTo(bytes.AsSpan(FileHeadBytes));
            return bytes;
        }

        internal static uint NumberOf(int column, int row) => (uint)(column | row << 16);

        /// <summary>The bytes that the first piece takes, if it is all there.</summary>
        internal static int? FirstLength(ReadOnlySpan<byte> bytes) =>
            bytes.Length >= HeadBytes && bytes.Length >= HeadBytes + bytes.U16(4) ? HeadBytes + bytes.U16(4) : (int?)null;

        internal bool HasPiece(uint number) => IsWhole || pieces.ContainsKey(number);

        /// <summary>For a tile of the map.</summary>
        internal TileClass? ClassAt(Pos tile)
        {
            if (!pieces.TryGetValue(NumberOf(tile.X / Side, tile.Y / Side), out byte[]? tiles)) return IsWhole ? TileClass.Ground : (TileClass?)null;
            return tiles.Length == 0 ? TileClass.Ground : (TileClass)tiles[tile.Y % Side * Side + tile.X % Side];
        }

        /// <summary>False if its runs are bad.</summary>
        internal bool Insert(ReadOnlySpan<byte> piece)
        {
            byte[] tiles = piece.Length == HeadBytes ? Array.Empty<byte>() : new byte[Side * Side];
            int filled = 0, run = 0, shift = 0;
            foreach (byte digit in piece.Slice(HeadBytes))
            {
                (run, shift) = (run | (digit & 0x7F) << shift, shift + 7);
                if (digit >= 0x80 && shift < 21) continue;
                int kind = run & 15, end = filled + 1 + (run >> 4);
                if (digit >= 0x80 || end > tiles.Length || kind > AsAbove || (kind == AsAbove && filled < Side)) return false;
                for (; filled < end; filled++) tiles[filled] = kind == AsAbove ? tiles[filled - Side] : (byte)kind;
                run = shift = 0;
            }
            if (shift > 0 || filled < tiles.Length) return false;
            if (pieces.TryAdd(piece.U32(0), tiles)) packed.Add(piece);
            return true;
        }
    }

    /// <summary>This map's terrain, and those of others.</summary>
    internal sealed class Terrains
    {
        /// <summary>The terrains of other maps that are kept, besides whole ones.</summary>
        const int Kept = 16;

        /// <summary>The one that was used last comes last.</summary>
        readonly List<Terrain> others = new List<Terrain>();
        /// <summary>The start of a piece whose rest a later frame brings.</summary>
        readonly Pile<byte> begun = new Pile<byte>();

        public Terrain Current { get; private set; } = new Terrain(0);

        public void Add(Terrain terrain)
        {
            others.RemoveAll(other => other.Hash == terrain.Hash);
            if (terrain.Hash == Current.Hash) Current = terrain;
            else others.Add(terrain);
        }

        public void Enter(ulong hash)
        {
            begun.Clear();
            if (hash == Current.Hash) return;
            others.Add(Current);
            Current = others.Find(other => other.Hash == hash) ?? new Terrain(hash);
            others.Remove(Current);
            List<Terrain> fetched = others.FindAll(other => !other.IsWhole);
            if (fetched.Count > Kept) others.Remove(fetched[0]);
        }

        /// <summary>Takes a frame's bytes, and lists the pieces that they complete.</summary>
        public Violation? Take(ReadOnlySpan<byte> bytes, MapInfo map, Pile<Pos> came)
        {
            if (bytes.IsEmpty) return null;
            begun.Add(bytes);
            ReadOnlySpan<byte> rest = begun.Span;
            for (; Terrain.FirstLength(rest) is int length; rest = rest.Slice(length))
            {
                var piece = new Pos(rest.U16(0), rest.U16(2));
                bool isOnMap = map.HasTile(piece.X * Terrain.Side, piece.Y * Terrain.Side);
                if (!isOnMap || !Current.Insert(rest.Slice(0, length)))
                {
                    begun.Clear();
                    return new Violation(isOnMap ? Rule.Malformed : Rule.OffMap, $"the piece of terrain at {piece} cannot be");
                }
                came.Add(piece);
            }
            begun.DropFirst(begun.Count - rest.Length);
            return null;
        }
    }
}
