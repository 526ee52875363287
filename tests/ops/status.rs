//! `/statusz`, and the troubles that only it and the metrics show.

use crate::http::*;

#[test]
fn a_process_lists_the_parts_that_it_has() {
    let it = Watched::plain();
    let status = get(it.address, "/statusz").json();
    assert!(status["ok"] == true && status["parts"]["world"]["maps"] == 1, "{status}");
    assert_eq!(status["parts"].as_object().unwrap().len(), 1);
    assert_eq!(get_as(it.address, "rebound.example", "/statusz").status, 403);
}

#[cfg(feature = "tls")]
#[test]
fn an_expired_certificate_is_a_problem() {
    let (it, key) = (Watched::plain(), rcgen::KeyPair::generate().unwrap());
    let mut params = rcgen::CertificateParams::default();
    params.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let pem = params.self_signed(&key).unwrap().pem();
    let tls = nearcast::Tls::from_pem(pem, key.serialize_pem()).unwrap();
    let server = nearcast::Server::builder().listen(([127, 0, 0, 1], 0)).guests(it.map).tls(tls);
    let server = server.start(&it.world).unwrap();
    it.admin.watch(&server);
    let status = get(it.address, "/statusz").json();
    assert!(status["problems"][0].as_str().unwrap().contains("certificate expired"), "{status}");
    assert_eq!(status["parts"]["tls"]["expires"], 1_577_836_800);
}

#[cfg(unix)]
#[test]
fn a_file_size_limit_stops_the_recording_and_not_the_server_and_that_shows() {
    use crate::process::{NEARCAST, Process};
    let folder = tempfile::tempdir().unwrap();
    let mut command = std::process::Command::new("sh");
    command.args(["-c", "ulimit -f 1 && exec \"$0\" \"$@\"", NEARCAST, "serve", "--populate"]);
    command.args(["--listen=127.0.0.1:0", "--admin=0", "--record=night.jsonl"]);
    let mut server = Process::start(command.current_dir(&folder));
    let admin = server.live_map();
    let status = get_until(admin, "/statusz", |it| it.json()["ok"] == false).json();
    assert_eq!(status["parts"]["recording"]["state"], "stopped");
    assert!(status["problems"][0].as_str().unwrap().contains("too large"), "{status}");
    let metrics = get(admin, "/metrics");
    for line in ["nearcast_recording_stopped 1", "nearcast_problems{part=\"recording\"} 1"] {
        assert!(metrics.text().lines().any(|it| it == line), "{line}");
    }
    get_until(admin, "/healthz", |it| it.status == 200);
    nearcast::client::Client::connect(server.address, None).unwrap();
}
