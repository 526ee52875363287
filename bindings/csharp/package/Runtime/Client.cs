#nullable enable
using System;
using System.IO;
using System.Threading.Tasks;

namespace Nearcast
{
    /// <summary>How far a client's connection is. While it reconnects, the view stands still.</summary>
    public enum Status { Connecting, Playing, Reconnecting, Closed }

    /// <summary>
    /// A client for a game's screen. Its own figure moves at once and is checked as the server will check it, the
    /// others glide, and a lost connection is made again. No call blocks. Use it from one thread.
    /// </summary>
    public sealed class Client : IDisposable
    {
        const Wants Usual = Wants.Prediction | Wants.Terrain | Wants.Clock | Wants.Rides;
        /// <summary>The longest frame: a view of a million entities fits.</summary>
        const int FrameBytes = 64 << 20;
        const int ReadBytes = 16 << 10;
        const double LoginWaitMs = 10_000;
        /// <summary>A whole view is the dearest thing that a client can ask for.</summary>
        const double RefreshPauseMs = 1000;
        /// <summary>After the first without a frame it pings, and after the second more the connection counts as lost.</summary>
        const double QuietMs = 2000, SilentMs = 8000;
        const double FirstPauseMs = 100, LongestPauseMs = 5000;

        readonly Func<ITransport> open;
        readonly Options options;
        readonly Func<double> readClock;
        readonly Scene scene;
        readonly Fetch fetch = new Fetch();
        readonly Requests requests = new Requests();
        readonly Pile<byte> inbox = new Pile<byte>(4 * ReadBytes);
        readonly Random random = new Random();
        ITransport? transport;
        Task<string>? token;
        /// <summary>Of the inbox.</summary>
        int taken;
        int failures;
        /// <summary>The moment that positions are given for: the last call that changed anything.</summary>
        double now;
        double attemptAt, lostAt, heardAt, refreshAt;
        double? pingedAt;

        /// <summary>Connects, from the first <see cref="Poll"/> on.</summary>
        /// <param name="address"><c>tcp://HOST:PORT</c>, <c>tls://HOST:PORT</c>, or a <c>ws://</c> or <c>wss://</c> address.</param>
        /// <param name="options">Null for the defaults.</param>
        public Client(string address, Options? options = null) : this(Dialler(SocketTransport.Parse(address), options), options) { }

        /// <summary>Likewise over transports of your own. It opens another for each attempt.</summary>
        public Client(Func<ITransport> open, Options? options = null) : this(open, options, Stopwatch()) { }

        internal Client(Func<ITransport> open, Options? options, Func<double> readClock)
        {
            (this.open, this.options, this.readClock) = (open, options ?? new Options(), readClock);
            this.options.Terrains.ForEach(View.AddTerrain);
            void Post(Step step, ushort number) => Request(requests.Step(step, View.Reset, number));
            scene = new Scene(View, new Predictor(View, Post, this.options.Clearance));
        }

        /// <summary>What the server has told it. Its <see cref="Nearcast.View.Update"/> is the last frame's.</summary>
        public View View { get; } = new View();

        public Status Status { get; private set; }

        /// <summary>Why the last connection ended, if one has.</summary>
        public Close? Close { get; private set; }

        /// <summary>Where the player will be once the server has had all its steps.</summary>
        public Pos Pos => scene.Predictor.At.Pos;

        /// <summary>Where it will look then.</summary>
        public Dir Dir => scene.Predictor.Dir;

        /// <summary>The tick that the map's host is in at this moment, and how far through it.</summary>
        public double ServerTick => scene.Clock.ServerTick(readClock());

        /// <summary>The tick at which <see cref="Position"/> shows the others.</summary>
        public double SeenTick => scene.Clock.SeenTick(now);

        /// <summary>In ms, to the map's host and back, without the wait for a tick. Null until that has answered.</summary>
        public double? RoundTrip => scene.Clock.RoundTrip;

        /// <summary>
        /// Applies the next frame that has arrived, and says whether there was one. Call it until it gives false, in
        /// each of the game's frames.
        /// </summary>
        public bool Poll()
        {
            now = readClock();
            try
            {
                if (Status != Status.Playing) Connect();
                if (transport == null) return false;
                if (Receive(transport)) return true;
                KeepInTouch();
            }
            catch (IOException failure)
            {
                End(new Close(CloseCode.Lost, failure.Message));
            }
            return false;
        }

        /// <summary>
        /// Walks or runs for so many seconds, sliding along walls. The wish has a length of 1 or more for full speed.
        /// Call it in each of the game's frames, with (0, 0) to stand.
        /// </summary>
        public void Walk(double x, double y, double seconds, Mode mode = Mode.Walk)
        {
            now = readClock();
            if (Status == Status.Playing) scene.Predictor.Walk(x, y, mode, 1e3 * seconds, now);
        }

        /// <summary>On a map with poses: turns to so many degrees clockwise from up. <see cref="Walk"/> sends it.</summary>
        public void Look(double yaw) => scene.Predictor.Look(yaw);

        /// <summary>On a map with poses: goes to this height, unless the server would refuse. <see cref="Walk"/> sends it.</summary>
        public Reason? Climb(short z) => Status == Status.Playing ? scene.Predictor.Climb(z, readClock()) : Reason.TooFar;

        /// <summary>
        /// Takes one whole step from <see cref="Pos"/>, such as to the next tile, or a dash. If the server would refuse
        /// it, it is not sent, and the reason is returned. Without a connection, every step is too far.
        /// </summary>
        public Reason? Step(in Step step)
        {
            if (step.Mode > Mode.Teleport || step.Face > Face.Jump || step.Dir > Dir.None) throw new ArgumentException("unknown mode, face or direction", nameof(step));
            now = readClock();
            return Status == Status.Playing ? scene.Predictor.Step(step, now) : Reason.TooFar;
        }

        /// <summary>
        /// Sends up to 16 KiB to the game, after all that has been walked, and says which tick the player is looking
        /// at. Without a connection it returns false.
        /// </summary>
        public bool Send(ReadOnlySpan<byte> bytes)
        {
            if (bytes.Length > Requests.MessageBytes) throw new ArgumentException($"a message has at most {Requests.MessageBytes} bytes", nameof(bytes));
            if (Status != Status.Playing) return false;
            scene.Predictor.Flush(now);
            Request(requests.Message(bytes, unchecked((uint)(long)Math.Round(SeenTick) - View.TickShift)));
            return true;
        }

        /// <summary>Where to draw an entity of the view, the player too, as of the last <see cref="Poll"/> or <see cref="Walk"/>.</summary>
        public Point Position(Entity entity) => scene.Position(entity, now);

        /// <summary>Likewise a projectile, turned the way that it flies. Null until it is launched on the screen.</summary>
        public Point? Flight(in Projectile projectile) => scene.Flight(projectile, now);

        /// <summary>Leaves the world.</summary>
        public void Dispose()
        {
            if (View.Has(Wants.Resume)) Request(requests.Refresh(RefreshField.Farewell, 1));
            HangUp();
            Status = Status.Closed;
        }

        static Func<ITransport> Dialler(Uri address, Options? options) => () => new SocketTransport(address, options?.ValidateCertificate);

        static Func<double> Stopwatch()
        {
            var watch = System.Diagnostics.Stopwatch.StartNew();
            return () => watch.Elapsed.TotalMilliseconds;
        }

        void Request(ReadOnlySpan<byte> request)
        {
            if (Status == Status.Playing) transport?.Write(request);
        }

        void Connect()
        {
            if (Status == Status.Closed || now < attemptAt) return;
            if (token == null)
            {
                attemptAt = now;
                token = (View.Ticket == null ? AskForToken() : null) ?? Task.FromResult(View.Ticket ?? options.Token);
            }
            if (transport != null || !token.IsCompleted)
            {
                if (now - attemptAt > LoginWaitMs) End(new Close(CloseCode.Timeout, "no answer to the login"));
                return;
            }
            if (token.Status != TaskStatus.RanToCompletion) throw new IOException($"the game gave no token: {token.Exception?.InnerException?.Message}");
            transport = open();
            transport.Write(requests.Hello(token.Result, Usual | options.Wants | (options.ReconnectFor > TimeSpan.Zero ? Wants.Resume : 0)));
        }

        /// <summary>What the game's function throws at once is a failed attempt too, so that the pauses hold.</summary>
        Task<string>? AskForToken()
        {
            try
            {
                return options.FreshToken?.Invoke();
            }
            catch (Exception failure)
            {
                return Task.FromException<string>(failure);
            }
        }

        bool Receive(ITransport from)
        {
            while (true)
            {
                ReadOnlySpan<byte> unread = inbox.Span.Slice(taken);
                long length = unread.Length < 4 ? 4 : 4L + unread.U32(0);
                if (length > FrameBytes)
                {
                    End(new Close(CloseCode.Malformed, $"not a nearcast server, or a view that needs a cap: a frame has {length} bytes"));
                    return false;
                }
                if (length <= unread.Length)
                {
                    taken += (int)length;
                    return Apply(unread.Slice(0, (int)length));
                }
                if (taken > 0) inbox.DropFirst(taken);
                taken = 0;
                int count = from.Read(inbox.Extend(ReadBytes));
                inbox.DropLast(ReadBytes - count);
                if (count == 0) return false;
            }
        }

        bool Apply(ReadOnlySpan<byte> frame)
        {
            Update update = View.Apply(frame);
            bool isStranger = View.AwaitsEnter && update.Violation != null;
            if ((update.Close ?? (isStranger ? new Close(CloseCode.Malformed, update.Violation!.Message) : null)) is Close close)
            {
                End(close);
                return false;
            }
            (heardAt, pingedAt) = (now, null);
            if (update.Ping is uint nonce) transport?.Write(requests.Ping(nonce, isAnswer: true));
            if (update.Enter) (Status, failures) = (Status.Playing, 0);
            if (update.IsApplied && View.Map is MapInfo map && View.Me is Entity me)
            {
                scene.Follow(map, me, now);
                ReadOnlySpan<uint> pieces = fetch.Follow(View, map, me);
                if (!pieces.IsEmpty) Request(requests.Pieces(pieces));
            }
            return true;
        }

        void KeepInTouch()
        {
            if (Status != Status.Playing) return;
            if (View.Has(Wants.Clock) && scene.Clock.Probe(now) is uint probe) Request(requests.Refresh(RefreshField.Probe, probe));
            if (!View.IsExact && now >= refreshAt)
            {
                refreshAt = now + RefreshPauseMs;
                Request(requests.Refresh());
            }
            // A gateway answers a ping even while its server is away.
            if (pingedAt == null && now - heardAt > QuietMs)
            {
                pingedAt = now;
                Request(requests.Ping(0, isAnswer: false));
            }
            if (now - pingedAt > SilentMs) End(new Close(CloseCode.Timeout, "the server does not answer"));
        }

        void HangUp()
        {
            transport?.Dispose();
            (transport, token, taken, View.AwaitsEnter) = (null, null, 0, true);
            inbox.Clear();
            scene.Predictor.Disconnect();
        }

        void End(Close close)
        {
            HangUp();
            bool isTicketRefused = close.Code == CloseCode.Login && View.Ticket != null;
            bool mayPass = isTicketRefused || close.Code is CloseCode.Lost or CloseCode.Other or CloseCode.Slow or CloseCode.Timeout
                or CloseCode.Full or CloseCode.Shutdown;
            if (isTicketRefused) View.Ticket = null;
            if (Status == Status.Playing) lostAt = now;
            bool triesAgain = Status != Status.Connecting && mayPass && now - lostAt < options.ReconnectFor.TotalMilliseconds;
            (Close, Status) = (close, triesAgain ? Status.Reconnecting : Status.Closed);
            // The pauses double, and are spread so that a server's clients do not all come back at once.
            attemptAt = now + Math.Min(FirstPauseMs * Math.Pow(2, failures++), LongestPauseMs) * (0.5 + random.NextDouble() / 2);
        }
    }
}
