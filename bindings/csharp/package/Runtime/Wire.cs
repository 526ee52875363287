// The few FlatBuffers tables of the protocol, read and written directly. The enums have the fields of
// `schemas/frame.fbs` and `schemas/client.fbs` in their order, which a test holds them to.
#nullable enable
using System;
using System.Buffers.Binary;
using System.Text;

namespace Nearcast
{
    internal enum FrameField
    {
        Tick, Moves, Gone, Appear, LongMoves, Payload, States, Messages, Checksum, Reset, Correction, Speeds, Enter,
        Tiles, Hazards, HazardsGone, Ping, Pong, Close, RidesEnded, Rides, Answered, StepRules, Echo, Terrain, Ticket,
        Poses, CorrectionPose, Slots, SlotPayload, ProjectilesGone, Projectiles,
    }

    internal enum EnterField
    {
        Map, Width, Height, TileWidth, TileHeight, BlockWidth, BlockHeight, RadiusX, RadiusY, Margin, TickMs, Id,
        Handle, X, Y, Dir, State, Wants, HostTick, TerrainHash, Pose, Heights, WallsHide,
    }

    internal enum CloseField { Code, Text }

    internal enum HelloField { Version, Token, Wants }

    internal enum StepField { Mode, Face, Dir, Speed, X, Y, Reset, Number, Z, Yaw }

    internal enum MessageField { Bytes, SeenTick }

    internal enum RefreshField { Probe, Pieces, Farewell }

    internal static class Bytes
    {
        public static ushort U16(this ReadOnlySpan<byte> bytes, int at) => BinaryPrimitives.ReadUInt16LittleEndian(bytes.Slice(at));
        public static uint U32(this ReadOnlySpan<byte> bytes, int at) => BinaryPrimitives.ReadUInt32LittleEndian(bytes.Slice(at));
        public static int I32(this ReadOnlySpan<byte> bytes, int at) => BinaryPrimitives.ReadInt32LittleEndian(bytes.Slice(at));
        public static ulong U64(this ReadOnlySpan<byte> bytes, int at) => BinaryPrimitives.ReadUInt64LittleEndian(bytes.Slice(at));
        public static Pos PosAt(this ReadOnlySpan<byte> bytes, int at) => new Pos(bytes.I32(at), bytes.I32(at + 4));

        /// <summary>Zero past the end.</summary>
        public static Pose PoseAt(this ReadOnlySpan<byte> bytes, int at) =>
            at < bytes.Length ? new Pose((short)bytes.U16(at), bytes.U16(at + 2)) : default;
    }

    /// <summary>One table of a frame. Whatever points outside the frame throws a <see cref="Violation"/>.</summary>
    internal readonly ref struct Table
    {
        readonly ReadOnlySpan<byte> frame, offsets;
        readonly long start;

        Table(ReadOnlySpan<byte> frame, long start)
        {
            this.frame = frame;
            this.start = start;
            long vtable = start - Within(frame, start, 4).I32(0);
            offsets = Within(frame, vtable + 4, Within(frame, vtable, 2).U16(0) - 4);
        }

        public int FieldCount => offsets.Length / 2;

        public static Table Root(ReadOnlySpan<byte> frame)
        {
            if (Within(frame, 0, 4).U32(0) != frame.Length - 4) throw new Violation(Rule.Malformed, "the size prefix is wrong");
            return new Table(frame, 4L + Within(frame, 4, 4).U32(0));
        }

        static ReadOnlySpan<byte> Within(ReadOnlySpan<byte> frame, long at, long length) =>
            at >= 0 && length >= 0 && at + length <= frame.Length
                ? frame.Slice((int)at, (int)length)
                : throw new Violation(Rule.Malformed, "an offset or length points outside the frame");

        public bool Has(int field) => field < FieldCount && offsets.U16(2 * field) != 0;

        /// <summary>A number or a struct. Empty if it is absent.</summary>
        public ReadOnlySpan<byte> Inline(int field, int size) =>
            Has(field) ? Within(frame, start + offsets.U16(2 * field), size) : default;

        public uint? Word(int field) => Has(field) ? Inline(field, 4).U32(0) : (uint?)null;

        public ulong Long(int field) => Has(field) ? Inline(field, 8).U64(0) : 0;

        public byte Byte(int field, byte otherwise) => Has(field) ? Inline(field, 1)[0] : otherwise;

        long Target(int field) => start + offsets.U16(2 * field) + Inline(field, 4).U32(0);

        /// <summary>Its items, back to back.</summary>
        public ReadOnlySpan<byte> Vector(int field, int itemSize) =>
            Has(field) ? Within(frame, Target(field) + 4, (long)Within(frame, Target(field), 4).U32(0) * itemSize) : default;

        public string Text(int field) => Encoding.UTF8.GetString(Vector(field, 1));

        public Table Child(int field) => new Table(frame, Target(field));
    }

    /// <summary>Writes requests, each size-prefixed. What it gives is good until the next.</summary>
    internal sealed class Requests
    {
        public const int MessageBytes = 16 * 1024;
        const uint Version = 1;
        /// <summary>Where the body's vtable is, after the root table.</summary>
        const int Vtable = 28;

        readonly Pile<byte> bytes = new Pile<byte>(256);
        int body;

        enum Body { Hello = 1, Step, Message, Refresh, Ping, Pong }

        public ReadOnlySpan<byte> Hello(string token, Wants wants)
        {
            Begin(Body.Hello, 3);
            Set((int)HelloField.Version, Version);
            Set((int)HelloField.Wants, (uint)wants);
            return End((int)HelloField.Token, Encoding.UTF8.GetBytes(token), 1);
        }

        public ReadOnlySpan<byte> Step(in Step step, uint reset, ushort number)
        {
            Begin(Body.Step, 10);
            Set((int)StepField.Mode, (uint)step.Mode);
            Set((int)StepField.Face, (uint)step.Face);
            Set((int)StepField.Dir, (uint)step.Dir);
            Set((int)StepField.Speed, step.Speed);
            Set((int)StepField.X, (uint)step.To.X);
            Set((int)StepField.Y, (uint)step.To.Y);
            Set((int)StepField.Reset, reset);
            Set((int)StepField.Number, number);
            if (step.Z is short z) Set((int)StepField.Z, (ushort)z);
            if (step.Yaw is double yaw) Set((int)StepField.Yaw, Pose.HundredthsOf(yaw));
            return End();
        }

        public ReadOnlySpan<byte> Message(ReadOnlySpan<byte> payload, uint seenTick)
        {
            Begin(Body.Message, 2);
            Set((int)MessageField.SeenTick, seenTick);
            return End((int)MessageField.Bytes, payload, 1);
        }

        /// <summary>With a value other than 0, it asks for that and not for a view.</summary>
        public ReadOnlySpan<byte> Refresh(RefreshField field = RefreshField.Probe, uint value = 0)
        {
            Begin(Body.Refresh, 3);
            Set((int)field, value);
            return End();
        }

        public ReadOnlySpan<byte> Pieces(ReadOnlySpan<uint> pieces)
        {
            Span<byte> numbers = stackalloc byte[4 * pieces.Length];
            for (int at = 0; at < pieces.Length; at++) BinaryPrimitives.WriteUInt32LittleEndian(numbers.Slice(4 * at), pieces[at]);
            Begin(Body.Refresh, 3);
            End((int)RefreshField.Pieces, numbers, 4);
            return bytes.Span;
        }

        public ReadOnlySpan<byte> Ping(uint nonce, bool isAnswer)
        {
            Begin(isAnswer ? Body.Pong : Body.Ping, 1);
            Set(0, nonce);
            return End();
        }

        /// <summary>Every field of the body has 4 bytes, whatever its type.</summary>
        void Begin(Body type, int fields)
        {
            body = Vtable + 4 + (2 * fields + 3) / 4 * 4;
            bytes.Clear();
            bytes.Extend(body + 4 + 4 * fields).Clear();
            Put(4, 12);
            Put(8, 8 | 12 << 16);
            Put(12, 8 | 4 << 16);
            Put(16, 8);
            Put(20, (uint)(body - 20));
            Put(24, (uint)type);
            Put(Vtable, (uint)(4 + 2 * fields | (4 + 4 * fields) << 16));
            Put(body, (uint)(body - Vtable));
        }

        void Put(int at, uint value) => BinaryPrimitives.WriteUInt32LittleEndian(bytes.Span.Slice(at), value);

        void Set(int field, uint value)
        {
            bytes[Vtable + 4 + 2 * field] = (byte)(4 + 4 * field);
            Put(body + 4 + 4 * field, value);
        }

        ReadOnlySpan<byte> End(int field, ReadOnlySpan<byte> items, int itemSize)
        {
            int at = bytes.Count;
            Set(field, (uint)(at - (body + 4 + 4 * field)));
            // With a zero after it, as a string needs.
            Span<byte> vector = bytes.Extend(4 + (items.Length + 4) / 4 * 4);
            vector.Clear();
            items.CopyTo(vector.Slice(4));
            Put(at, (uint)(items.Length / itemSize));
            return End();
        }

        ReadOnlySpan<byte> End()
        {
            Put(0, (uint)(bytes.Count - 4));
            return bytes.Span;
        }
    }
}
