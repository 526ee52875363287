#nullable enable
using System;
using System.IO;
using System.Security.Cryptography;
using System.Text;

namespace Nearcast
{
    /// <summary>
    /// The client's end of RFC 6455, as a stream of the bytes in binary messages. One thread may read while another
    /// writes. The runtime's own <c>ClientWebSocket</c> allocates for each message.
    /// </summary>
    internal sealed class WebSocketStream : Stream
    {
        const int Continuation = 0, Binary = 2, Closing = 8, Ping = 9, Pong = 10;
        const int HandshakeBytes = 16 << 10, ControlBytes = 125;

        readonly Stream inner;
        readonly RandomNumberGenerator random = RandomNumberGenerator.Create();
        readonly byte[] head = new byte[ControlBytes], mask = new byte[4];
        byte[] outgoing = new byte[1024];
        /// <summary>Of the message that is being read.</summary>
        ulong left;

        WebSocketStream(Stream inner) => this.inner = inner;

        public override bool CanRead => true;
        public override bool CanWrite => true;
        public override bool CanSeek => false;
        public override long Length => throw new NotSupportedException();
        public override long Position { get => throw new NotSupportedException(); set => throw new NotSupportedException(); }

        public static Stream Open(Stream inner, Uri address)
        {
            string key = Convert.ToBase64String(Guid.NewGuid().ToByteArray());
            byte[] request = Encoding.ASCII.GetBytes(
                $"GET {address.PathAndQuery} HTTP/1.1\r\nHost: {address.Authority}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                + $"Sec-WebSocket-Key: {key}\r\nSec-WebSocket-Version: 13\r\n\r\n");
            inner.Write(request, 0, request.Length);
            var answer = new StringBuilder();
            // Byte by byte, so that nothing after it is taken.
            for (uint last = 0; last != 0x0D0A0D0A;)
            {
                int next = inner.ReadByte();
                if (next < 0 || answer.Length > HandshakeBytes) throw new IOException("the server does not speak WebSocket");
                answer.Append((char)next);
                last = last << 8 | (uint)next;
            }
            using SHA1 sha = SHA1.Create();
            string proof = Convert.ToBase64String(sha.ComputeHash(Encoding.ASCII.GetBytes(key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11")));
            string text = answer.ToString();
            if (text.StartsWith("HTTP/1.1 101", StringComparison.Ordinal) && text.Contains(proof)) return new WebSocketStream(inner);
            throw new IOException($"the WebSocket was refused: {text.Substring(0, text.IndexOf('\r'))}");
        }

        public override int Read(byte[] buffer, int offset, int count)
        {
            while (left == 0)
            {
                Fill(2);
                (int type, bool isMasked, int length) = (head[0] & 0x7F, head[1] > 0x7F, head[1] & 0x7F);
                int more = length == 126 ? 2 : length == 127 ? 8 : 0;
                Fill(more);
                left = more == 0 ? (ulong)length : 0;
                for (int at = 0; at < more; at++) left = left << 8 | head[at];
                if (type == Closing) return 0;
                if (!isMasked && (type == Binary || type == Continuation)) continue;
                if (isMasked || more > 0 || (type != Ping && type != Pong)) throw new IOException("what came is no binary WebSocket message");
                Fill(length);
                left = 0;
                if (type == Ping) Send(Pong, head.AsSpan(0, length));
            }
            int read = inner.Read(buffer, offset, (int)Math.Min((ulong)count, left));
            left -= (ulong)read;
            return read;
        }

        public override void Write(byte[] buffer, int offset, int count)
        {
            for (int done = 0; done < count; done += ushort.MaxValue) Send(Binary, buffer.AsSpan(offset + done, Math.Min(count - done, ushort.MaxValue)));
        }

        public override void Flush() => inner.Flush();
        public override long Seek(long offset, SeekOrigin origin) => throw new NotSupportedException();
        public override void SetLength(long value) => throw new NotSupportedException();

        void Fill(int count)
        {
            for (int filled = 0, read; filled < count; filled += read)
            {
                if ((read = inner.Read(head, filled, count - filled)) == 0) throw new IOException("the connection ended");
            }
        }

        void Send(int type, ReadOnlySpan<byte> payload)
        {
            lock (mask)
            {
                int start = payload.Length > ControlBytes ? 8 : 6;
                if (outgoing.Length < start + payload.Length) outgoing = new byte[start + payload.Length];
                (outgoing[0], outgoing[1]) = ((byte)(0x80 | type), (byte)(0x80 | Math.Min(payload.Length, 126)));
                (outgoing[2], outgoing[3]) = ((byte)(payload.Length >> 8), (byte)(payload.Length & 0xFF));
                random.GetBytes(mask);
                mask.CopyTo(outgoing, start - 4);
                for (int at = 0; at < payload.Length; at++) outgoing[start + at] = (byte)(payload[at] ^ mask[at & 3]);
                inner.Write(outgoing, 0, start + payload.Length);
            }
        }
    }
}
