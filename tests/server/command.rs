//! `nearcast serve` as a process.

use std::process::{Command, Stdio};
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
fn sighup_ends_nothing_and_sigterm_and_ctrl_c_tell_the_clients_and_exit_0() {
    let secret = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&secret, format!("\u{feff}{GATEWAY_SECRET}\r\n\r\n")).unwrap();
    for signal in ["TERM", "INT"] {
        let flags = ["--gateway", "127.0.0.1:0", "--gateway-secret-file"];
        let mut server =
            Process::start(Command::new(NEARCAST).args(SERVE).args(flags).arg(secret.path()));
        let gateway = Process::start(&mut gateway_command(server.announced("gateways")));
        for mut process in [gateway, server] {
            let mut client = Client::connect(process.address, None).unwrap();
            process.signal("HUP");
            stroll(&mut client);
            process.signal(signal);
            assert_eq!(closed(&mut client).code, CloseCode::Shutdown);
            assert_eq!(process.child.wait().unwrap().code(), Some(0));
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_log_that_is_closed_full_or_never_read_stops_nothing() {
    use std::io::Write;
    let closed_pipe = std::io::pipe().unwrap().1;
    let full_disk = std::fs::File::create("/dev/full").unwrap();
    let (_reader, unread) = std::os::unix::net::UnixStream::pair().unwrap();
    unread.set_nonblocking(true).unwrap();
    while (&unread).write(b"x").is_ok() {}
    unread.set_nonblocking(false).unwrap();
    let unread = std::os::fd::OwnedFd::from(unread);
    for log in [Stdio::from(closed_pipe), full_disk.into(), unread.into()] {
        let mut server =
            Process::start(Command::new(NEARCAST).args(SERVE).arg("--log=debug").stderr(log));
        let mut client = Client::connect(server.address, None).unwrap();
        // The refusal is logged, on an I/O thread.
        assert!(Client::connect(server.address, Some("no token")).is_err());
        stroll(&mut client);
        server.signal("TERM");
        assert_eq!(closed(&mut client).code, CloseCode::Shutdown);
        assert_eq!(server.child.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn bots_fail_when_the_server_goes_away_under_them() {
    let mut stage = Stage::new(Way::Direct);
    let folder = tempfile::tempdir().unwrap();
    let map = folder.path().join("plain.map");
    let rows = format!("{}\n", ".".repeat(128)).repeat(128);
    std::fs::write(&map, format!("type octile\nheight 128\nwidth 128\nmap\n{rows}")).unwrap();
    let mut command = Command::new(NEARCAST);
    command.args(["bots", "--count=3", "--seconds=600", "--connect", &stage.address.to_string()]);
    let bots = command.arg("--map").arg(map).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    eventually(|| stage.server().stats().requests() > 20);
    stage.server = None;
    let output = bots.unwrap().wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("3 of 3 bots lost their connection"));
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn check_refuses_listeners_that_share_a_port_and_a_recording_that_is_a_folder() {
    let says = |flags: &[&str]| {
        let output = Command::new(NEARCAST).arg("check").args(flags).output().unwrap();
        (output.status.code() == Some(2)).then(|| String::from_utf8(output.stderr).unwrap())
    };
    let beside_clients = |flag, address| says(&["--listen", "127.0.0.1:7400", flag, address]);
    assert!(beside_clients("--websocket", "127.0.0.1:7400").unwrap().contains("in use for TCP"));
    assert!(beside_clients("--admin", "7400").unwrap().contains("admin listener"));
    assert_eq!(beside_clients("--admin", "[::]:7400").is_some(), cfg!(target_os = "linux"));
    assert_eq!(beside_clients("--websocket", "[::1]:7400"), None);
    assert!(says(&["--record", "."]).unwrap().contains("it is a folder"));
}

/// `serve` under a descriptor limit that it cannot raise.
#[cfg(unix)]
fn serve_within(descriptors: usize) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit -n {descriptors} && exec \"$0\" \"$@\""), NEARCAST]);
    command.args(SERVE).args(["--io-threads", "1"]);
    command
}

#[cfg(unix)]
#[test]
fn clients_leave_descriptors_for_the_other_listeners() {
    use std::io::{Read, Write};
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let mut command = serve_within(200);
    for listener in ["--gateway", "--admin", "--backend"] {
        command.args([listener, "127.0.0.1:0"]);
    }
    let secrets = ["NEARCAST_GATEWAY_SECRET", "NEARCAST_BACKEND_SECRET"];
    let mut server = Process::start(command.envs(secrets.map(|name| (name, GATEWAY_SECRET))));
    let gateways = server.announced("gateways");
    let line = server.lines.next().unwrap().unwrap();
    let admin = line.split('/').nth(2).unwrap().parse().unwrap();
    let backend = server.announced("backend");

    // Half of the limit is the clients', and a quarter of that is for those with no hello.
    let knock = || Client::over(socket(server.address), None).unwrap();
    let _silent = Vec::from_iter((0..300).map(|_| socket(server.address)));
    let _players = Vec::from_iter((0..75).map(|_| entered(knock())));
    assert_eq!(closed(&mut knock()).code, CloseCode::Full);

    for (address, answer) in [(admin, "200 OK"), (backend, "the batch cannot be read")] {
        let (mut stream, mut bytes) = (socket(address), Vec::new());
        stream.write_all(b"GET /metrics HTTP/1.0\r\nHost: localhost\r\n\r\n").unwrap();
        eventually(|| stream.read_to_end(&mut bytes).is_ok());
        assert!(String::from_utf8_lossy(&bytes).contains(answer));
    }
    // A client behind a gateway takes none of the server's descriptors.
    let gateway = Process::start(&mut gateway_command(gateways));
    stroll(&mut Client::connect(gateway.address, None).unwrap());
}

#[cfg(target_os = "linux")]
fn honest_bots_beside_mischief(count: usize, seconds: u64) {
    let descriptors = 2 * count + 200;
    let server = Process::start(&mut serve_within(descriptors));
    let bots = Bots::start(Options {
        settle: Duration::from_secs(60),
        ..Options::new(server.address, count)
    })
    .unwrap();
    let walk = |time| bots.walk_for(time, &AtomicBool::new(false), |_, _| {});
    walk(Duration::ZERO);
    let mischief = Mischief::start(server.address);
    walk(Duration::from_secs(seconds));

    let _hogs = Vec::from_iter((0..descriptors).map(|_| socket(server.address)));
    drop(entered(Client::over(socket(server.address), None).unwrap()));

    // Clients cannot use the descriptors up, so this stands in for a game that does.
    let before = server.limit_descriptors(0);
    let mut latecomer = Client::over(socket(server.address), None).unwrap();
    let frames = bots.counters().frames;
    eventually(|| bots.counters().frames > frames + 10 * count as u64);
    assert!(!read(&mut latecomer, |_, _| true), "the descriptors were not used up");
    // No connection comes after this to wake the listener.
    assert!(mischief.stop().iter().all(|&rounds| rounds > 0));
    server.limit_descriptors(before);
    drop(entered(latecomer));

    let report = bots.finish();
    assert_eq!(report.problems, [""; 0]);
    let counters = report.counters;
    assert_eq!((counters.connected, counters.dropped, counters.violations), (count as u64, 0, 0));
    assert!(report.sightings > 0);
}

#[cfg(target_os = "linux")]
#[test]
fn honest_bots_play_on_beside_mischief_and_exhausted_descriptors() {
    honest_bots_beside_mischief(50, 1);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs a release build"]
fn a_thousand_honest_bots_play_on_beside_mischief_and_exhausted_descriptors() {
    honest_bots_beside_mischief(1000, 12);
}
