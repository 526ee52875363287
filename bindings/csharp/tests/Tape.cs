using System.Buffers.Binary;

namespace Nearcast.Tests;

/// <summary>Recorded frames, which arrive one at a time when the test says so.</summary>
sealed class Tape(byte[] frames) : ITransport
{
    int read, arrived;

    public void Arrive() => arrived += 4 + BinaryPrimitives.ReadInt32LittleEndian(frames.AsSpan(arrived));

    public int Read(Span<byte> into)
    {
        int count = Math.Min(into.Length, arrived - read);
        frames.AsSpan(read, count).CopyTo(into);
        read += count;
        return count;
    }

    public void Write(ReadOnlySpan<byte> bytes) { }

    public void Dispose() { }
}
