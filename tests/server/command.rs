//! `nearcast serve` as a process.

use std::net::TcpStream;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use nearcast::__private::bots::{Bots, Options};
use nearcast::client::{Client, CloseCode};

use crate::mischief::Mischief;
use crate::process::{GATEWAY_SECRET, NEARCAST, Process, gateway_command};
use crate::stage::*;

const SERVE: [&str; 3] = ["serve", "--listen", "127.0.0.1:0"];

#[test]
fn a_wrong_flag_or_file_gives_one_message_and_status_2() {
    let cases = [
        (&["--listen", "0.0.0.0:0"][..], "--allow-public-guests"),
        (&["--listen", "7400"], "127.0.0.1:7400"),
        (&["--map", "no-such.map"], "no-such.map"),
        (&["--view", "everything"], "everything"),
        (&["--gateway", "127.0.0.1:0"], "NEARCAST_GATEWAY_SECRET"),
        (&["--tls-cert", "no.pem", "--tls-key", "no.key"], "cannot read no.pem"),
    ];
    for (flags, cause) in cases {
        let mut command = Command::new(NEARCAST);
        let output =
            command.args(SERVE).args(flags).env_remove("NEARCAST_GATEWAY_SECRET").output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && said.contains(cause), "{flags:?}: {said}");
        assert!(output.stdout.is_empty());
    }
}

#[cfg(unix)]
#[test]
fn sigterm_and_ctrl_c_tell_the_clients_and_exit_0() {
    let secret = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&secret, format!("\u{feff}{GATEWAY_SECRET}\r\n\r\n")).unwrap();
    for signal in ["TERM", "INT"] {
        let flags = ["--gateway", "127.0.0.1:0", "--gateway-secret-file"];
        let mut server =
            Process::start(Command::new(NEARCAST).args(SERVE).args(flags).arg(secret.path()));
        let gateway = Process::start(&mut gateway_command(server.announced("gateways")));
        for mut process in [gateway, server] {
            let mut client = Client::connect(process.address, None).unwrap();
            let kill = format!("kill -{signal} {}", process.child.id());
            assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
            assert_eq!(closed(&mut client).code, CloseCode::Shutdown);
            assert_eq!(process.child.wait().unwrap().code(), Some(0));
        }
    }
}

#[cfg(unix)]
fn honest_bots_beside_mischief(count: usize, seconds: u64) {
    const SPARE_DESCRIPTORS: usize = 100;
    let limit = format!("ulimit -n {} && exec \"$0\" \"$@\"", count + SPARE_DESCRIPTORS);
    let server = Process::start(
        Command::new("sh").args(["-c", &limit, NEARCAST]).args(SERVE).args(["--io-threads", "1"]),
    );
    let bots = Bots::start(Options {
        settle: Duration::from_secs(60),
        ..Options::new(server.address, count)
    })
    .unwrap();
    let walk = |time| bots.walk_for(time, &AtomicBool::new(false), |_, _| {});
    walk(Duration::ZERO);
    let mischief = Mischief::start(server.address);
    walk(Duration::from_secs(seconds));

    let hogs: Vec<_> =
        (0..3 * SPARE_DESCRIPTORS).map(|_| TcpStream::connect(server.address).unwrap()).collect();
    let mut latecomer = Client::over(socket(server.address), None).unwrap();
    let frames = bots.counters().frames;
    eventually(|| bots.counters().frames > frames + 10 * count as u64);
    assert!(!read(&mut latecomer, |_, _| true), "the descriptors were not used up");
    // No connection comes after this to wake the listener.
    assert!(mischief.stop().iter().all(|&rounds| rounds > 0));
    drop(hogs);
    drop(entered(latecomer));

    let report = bots.finish();
    assert_eq!(report.problems, [""; 0]);
    let counters = report.counters;
    assert_eq!((counters.connected, counters.dropped, counters.violations), (count as u64, 0, 0));
    assert!(report.sightings > 0);
}

#[cfg(unix)]
#[test]
fn honest_bots_play_on_beside_mischief_and_exhausted_descriptors() {
    honest_bots_beside_mischief(50, 1);
}

#[cfg(unix)]
#[test]
#[ignore = "needs a release build"]
fn a_thousand_honest_bots_play_on_beside_mischief_and_exhausted_descriptors() {
    honest_bots_beside_mischief(1000, 12);
}
