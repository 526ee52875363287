#nullable enable
using System;
using System.IO;
using System.Net.Security;
using System.Net.Sockets;
using System.Threading;

namespace Nearcast
{
    /// <summary>TCP, TLS or WebSocket. One thread connects and then reads, and another writes.</summary>
    internal sealed class SocketTransport : ITransport
    {
        /// <summary>With this much unread, the socket is left unread too, and the server slows down.</summary>
        const int UnreadBytes = 1 << 20;
        /// <summary>Minutes of steps. Past it the connection counts as lost.</summary>
        const int UnsentBytes = 1 << 20;
        const int ChunkBytes = 16 << 10;
        /// <summary>How long the last requests may take to be written.</summary>
        const int LingerMs = 1000;

        readonly object gate = new object();
        readonly Pile<byte> unread = new Pile<byte>(4 * ChunkBytes), unsent = new Pile<byte>(2 * ChunkBytes);
        TcpClient? socket;
        bool isConnected;
        /// <summary>Why it has ended.</summary>
        string? end;

        public SocketTransport(Uri address, RemoteCertificateValidationCallback? validate) =>
            Start("nearcast reader", () => Receive(Connect(address, validate)));

        public static Uri Parse(string address) =>
            Uri.TryCreate(address, UriKind.Absolute, out Uri? uri) && (uri.Scheme == "ws" || uri.Scheme == "wss"
                || ((uri.Scheme == "tcp" || uri.Scheme == "tls") && uri.Port > 0))
                ? uri
                : throw new ArgumentException($"give tcp://HOST:PORT, tls://HOST:PORT, or a ws:// or wss:// address, not {address}", nameof(address));

        public int Read(Span<byte> into)
        {
            lock (gate)
            {
                if (unread.Count == 0) return end == null ? 0 : throw new IOException(end);
                if (unread.Count >= UnreadBytes) Monitor.PulseAll(gate);
                int count = Math.Min(unread.Count, into.Length);
                unread.Span.Slice(0, count).CopyTo(into);
                unread.DropFirst(count);
                return count;
            }
        }

        public void Write(ReadOnlySpan<byte> bytes)
        {
            lock (gate)
            {
                if (unsent.Count + bytes.Length > UnsentBytes) end ??= "the server takes no more requests";
                if (end == null) unsent.Add(bytes);
                Monitor.PulseAll(gate);
            }
        }

        public void Dispose()
        {
            lock (gate)
            {
                end ??= "the connection was closed";
                Monitor.PulseAll(gate);
                // Otherwise the writer closes it, after the last requests.
                if (!isConnected) socket?.Close();
            }
        }

        void Start(string name, Action work)
        {
            void Run()
            {
                try
                {
                    work();
                }
                catch (Exception failure)
                {
                    // Whatever it is, the game hears of it by a read: an exception on this thread would end the process.
                    lock (gate) end ??= failure.Message;
                    Dispose();
                }
            }
            new Thread(Run) { Name = name, IsBackground = true }.Start();
        }

        Stream Connect(Uri address, RemoteCertificateValidationCallback? validate)
        {
            var client = new TcpClient();
            lock (gate) socket = end == null ? client : throw new IOException(end);
            client.Connect(address.DnsSafeHost, address.Port);
            (client.NoDelay, client.SendTimeout) = (true, 30 * LingerMs);
            Stream stream = client.GetStream();
            if (address.Scheme == "tls" || address.Scheme == "wss")
            {
                var secure = new SslStream(stream, false, validate);
                secure.AuthenticateAsClient(address.DnsSafeHost);
                stream = secure;
            }
            if (address.Scheme == "ws" || address.Scheme == "wss") stream = WebSocketStream.Open(stream, address);
            lock (gate) isConnected = true;
            Start("nearcast writer", () => Send(stream, client));
            return stream;
        }

        void Receive(Stream stream)
        {
            var chunk = new byte[ChunkBytes];
            for (int count; (count = stream.Read(chunk, 0, chunk.Length)) > 0;)
            {
                lock (gate)
                {
                    while (end == null && unread.Count >= UnreadBytes) Monitor.Wait(gate);
                    if (end == null) unread.Add(chunk.AsSpan(0, count));
                }
            }
            throw new IOException("the connection ended");
        }

        void Send(Stream stream, TcpClient client)
        {
            var chunk = new byte[ChunkBytes];
            try
            {
                for (int count; (count = TakeUnsent(chunk)) > 0;) stream.Write(chunk, 0, count);
                client.Client.Shutdown(SocketShutdown.Send);
            }
            catch (IOException)
            {
                // The server's reason may still be on its way, so this is left to the reader.
            }
            finally
            {
                Thread.Sleep(LingerMs);
                client.Close();
            }
        }

        /// <summary>Waits for bytes. None once it has ended.</summary>
        int TakeUnsent(Span<byte> into)
        {
            lock (gate)
            {
                while (end == null && unsent.Count == 0) Monitor.Wait(gate);
                int count = Math.Min(unsent.Count, into.Length);
                unsent.Span.Slice(0, count).CopyTo(into);
                unsent.DropFirst(count);
                return count;
            }
        }
    }
}
