using System.Diagnostics;
using System.Net;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using static Nearcast.Tests.Program;

namespace Nearcast.Tests;

/// <summary>A real server on loopback, whose map is one row of 12 tiles between two walls. Guests come to any.</summary>
sealed class Corridor : IDisposable
{
    public const int First = 32, Last = 13 * 32 - 1;

    readonly DirectoryInfo folder = Directory.CreateTempSubdirectory("nearcast-");
    readonly Process server;
    readonly string thumbprint;
    readonly List<Guest> guests = [];

    /// <param name="isSecure">Whether it speaks TLS.</param>
    /// <param name="keys">Further keys of its map.</param>
    public Corridor(bool isSecure = false, string keys = "")
    {
        Draw("@............@");
        string config = Write("game.toml", $"[world]\nchecksum_every = 1\n[[maps]]\nfile = \"corridor.map\"\n{keys}");
        string[] args = ["serve", "--config", config, "--listen", "127.0.0.1:0", "--websocket", "127.0.0.1:0"];
        if (isSecure)
        {
            using var key = ECDsa.Create(ECCurve.NamedCurves.nistP256);
            var (request, names) = (new CertificateRequest("CN=nearcast", key, HashAlgorithmName.SHA256), new SubjectAlternativeNameBuilder());
            names.AddIpAddress(IPAddress.Loopback);
            request.CertificateExtensions.Add(names.Build());
            using X509Certificate2 certificate = request.CreateSelfSigned(DateTimeOffset.Now.AddDays(-1), DateTimeOffset.Now.AddDays(30));
            thumbprint = certificate.Thumbprint;
            args = [.. args, "--tls-cert", Write("cert.pem", certificate.ExportCertificatePem()), "--tls-key", Write("key.pem", key.ExportPkcs8PrivateKeyPem())];
        }
        server = Start(args);
        string Next() => (server.StandardOutput.ReadLine() ?? throw new Exception("the server ended")).Split(' ', '/')[^1];
        Stream = $"{(isSecure ? "tls" : "tcp")}://{Next()}";
        WebSocket = $"{(isSecure ? "wss" : "ws")}://{Next()}/any/path";
    }

    public string Stream { get; }
    public string WebSocket { get; }

    public void Draw(string row) => Write("corridor.map", $"type octile\nheight 1\nwidth 14\nmap\n{row}\n");

    public void Signal(string name) => Process.Start("sh", ["-c", $"kill -{name} {server.Id}"]).WaitForExit();

    /// <summary>Waits until it has the terrain.</summary>
    public Guest Join(string address = null, Options options = null)
    {
        var guest = new Guest(new Uri(address ?? Stream), options, (_, certificate, _, _) => certificate.GetCertHashString() == thumbprint);
        guests.Add(guest);
        guest.Until(() => guest.View.ClassAt(new Pos(0, 0)) != null);
        return guest;
    }

    public void Dispose()
    {
        guests.ForEach(guest => guest.Client.Dispose());
        server.Kill();
        server.WaitForExit();
        folder.Delete(true);
    }

    string Write(string name, string text)
    {
        string path = Path.Combine(folder.FullName, name);
        File.WriteAllText(path, text);
        return path;
    }
}

/// <summary>A client, and its link, which the test can hold up or cut.</summary>
sealed class Guest : ITransport
{
    ITransport link;

    public Guest(Uri address, Options options, System.Net.Security.RemoteCertificateValidationCallback validate) => Client = new Client(
        () =>
        {
            (link, IsCut) = (new SocketTransport(address, validate), false);
            return this;
        },
        options);

    public Client Client { get; }
    public View View => Client.View;
    public bool IsHeld { get; set; }
    public bool IsCut { get; set; }
    public int Frames { get; private set; }
    public int Corrections { get; private set; }

    public int Read(Span<byte> into) => IsCut ? throw new IOException("cut") : IsHeld ? 0 : link.Read(into);

    public void Write(ReadOnlySpan<byte> bytes) => link.Write(bytes);

    public void Dispose() => link.Dispose();

    public void Listen()
    {
        for (; Client.Poll(); Frames++)
        {
            Equal(View.Update.Violation, null);
            Corrections += View.Update.Correction == null ? 0 : 1;
        }
    }

    public void Until(Func<bool> holds, [System.Runtime.CompilerServices.CallerArgumentExpression(nameof(holds))] string what = "") => Program.Until(
        () =>
        {
            Listen();
            return holds() || (Client.Status == Status.Closed ? throw new Exception($"closed before {what}: {Client.Close}") : false);
        },
        what);

    /// <summary>Runs against the wall at this end, until the server has it there.</summary>
    public void RunTo(int x, Action eachFrame = null) => Until(() =>
    {
        Client.Walk(Math.Sign(x - Client.Pos.X), 0, 0.005, Mode.Run);
        eachFrame?.Invoke();
        return View.Me.Pos.X == x;
    });
}
