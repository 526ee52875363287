#nullable enable
using System;
using System.Collections.Generic;
using System.Net.Security;
using System.Threading.Tasks;

namespace Nearcast
{
    /// <summary>A client's settings. By default it is a guest, and reconnects for up to a minute.</summary>
    public sealed class Options
    {
        /// <summary>What the game's login service gave the player.</summary>
        public string Token { get; set; } = "";

        /// <summary>
        /// Asks the game for a token in place of <see cref="Token"/>: at the start, and whenever the server no longer
        /// takes the player's ticket. It is called from <see cref="Client.Poll"/>.
        /// </summary>
        public Func<Task<string>>? FreshToken { get; set; }

        /// <summary>Further additions to ask for, such as poses and slots.</summary>
        public Wants Wants { get; set; }

        /// <summary>For how long after a loss it tries to connect again. With zero it never does.</summary>
        public TimeSpan ReconnectFor { get; set; } = TimeSpan.FromMinutes(1);

        /// <summary>How many pixels a walk keeps from walls, so that a figure is not drawn inside them.</summary>
        public ushort Clearance { get; set; }

        /// <summary>Terrains that the game has shipped or stored. The server is not asked for what they have.</summary>
        public List<Terrain> Terrains { get; } = new List<Terrain>();

        /// <summary>Decides whether to trust the server's certificate. By default the system does.</summary>
        public RemoteCertificateValidationCallback? ValidateCertificate { get; set; }
    }
}
