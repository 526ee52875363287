#nullable enable
using System;

namespace Nearcast
{
    /// <summary>One connection, which carries bytes in order. No call may block.</summary>
    public interface ITransport : IDisposable
    {
        /// <summary>Takes some of the bytes that have come, and returns how many: 0 if none has.</summary>
        /// <exception cref="System.IO.IOException">The connection has ended, and all its bytes were taken.</exception>
        int Read(Span<byte> into);

        /// <summary>Sends the bytes as soon as it can, even if it is still connecting. Only a read tells of a failure.</summary>
        void Write(ReadOnlySpan<byte> bytes);
    }
}
