//! What the first release left in a folder, and in a cluster's etcd and store. Never write the files
//! under `version-1` again: they stand for the worlds that users have.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use nearcast::client::Client;
use serde_json::{Map as Object, Value, json};

use crate::peer::Peer;
use crate::rig::Rig;
use crate::schema::backend::*;
use crate::served::{Served, restored_text, serve, wait_for};
use crate::{SECRET, http};

/// Those that player 1 was given, by the server and by the cluster.
const TICKETS: [&str; 2] = [
    "r1.AQABAAAAAAAAAJBcjP_tYwYADxwpW4ab8_loXNcPLK2Mf1d3yF6b0vthiFEgH3MR9ss",
    "r1.AQABAAAAAAAAANOEBgDuYwYAo370BvbM0PBjnLQi-d7RBInQpR-cOCvZ8h2HomByut4",
];

fn copy(kept: &str, to: &Path) {
    let from = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/store/version-1").join(kept);
    fs::create_dir_all(to).unwrap();
    for file in fs::read_dir(from).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
}

/// Each line is one revision: the keys that it wrote, and with null those that it deleted. Terms and
/// epochs are revisions, so etcd must be new. The hosts' ports are 0, so that no gateway dials one.
fn fill(etcd: SocketAddr) {
    for line in include_str!("version-1/etcd.jsonl").lines() {
        let changes: Object<String, Value> = serde_json::from_str(line).unwrap();
        let ops = Vec::from_iter(changes.iter().map(|(key, record)| {
            let (key, value) = (STANDARD.encode(key), STANDARD.encode(record.to_string()));
            if record.is_null() {
                json!({ "request_delete_range": { "key": key } })
            } else {
                json!({ "request_put": { "key": key, "value": value } })
            }
        }));
        let body = json!({ "success": ops }).to_string();
        let head = format!("POST /v3/kv/txn HTTP/1.1\r\nHost: {etcd}\r\nConnection: close");
        let answer =
            http::send(etcd, &format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()));
        assert_eq!(answer.status, 200, "{}", answer.text());
    }
}

fn read_entities(game: &mut Peer) -> Vec<Settings<'static>> {
    let all = Some(game.out.create_vector(&[1_u64, 2, 3, 4]));
    let answer = ask!(game, 0, ReadEntities(ReadEntitiesArgs { ids: all }));
    Vec::from_iter(answer.settings().unwrap_or_default())
}

/// Both worlds have what `tests/save/version-1.save` lacks.
fn check_entities(game: &mut Peer, horses_map: &str) {
    wait_for(|| read_entities(game).len() == 4);
    let mut all = read_entities(game);
    all.sort_by_key(Settings::id);
    let [hero, horse, rider, guard] = all[..] else { panic!("{all:?}") };
    assert_eq!((hero.z(), hero.yaw(), hero.group(), hero.shares_sight()), (12, 87.5, 17, true));
    let slots = hero.slots().unwrap().iter();
    let slots = slots.map(|it| (it.readers().0, it.number(), it.state().unwrap().bytes()));
    assert_eq!(Vec::from_iter(slots), [(0, 0, &b"gold"[..]), (1, 3, &b"mana"[..])]);
    assert_eq!((horse.map(), horse.crosses(), horse.body()), (Some(horses_map), 9, 24));
    let ride = rider.ride().unwrap();
    assert_eq!((ride.carrier(), ride.dx(), ride.dy(), ride.steers()), (2, 4, -12, true));
    let task = guard.task().unwrap();
    assert_eq!((task.goal(), task.route().unwrap().len(), task.runs()), (Goal::Patrol, 2, true));
    assert_eq!((guard.watch_range(), guard.watch_kinds()), (200, 1));
}

fn check_map(game: &mut Peer) {
    let answer = ask!(game, "yard", ReadMap(ReadMapArgs { opening: true, projectiles: true }));
    let yard = answer.maps().unwrap().get(0);
    let options = yard.opening().unwrap();
    assert!(options.pose() && options.walls_hide() && options.occupancy_by_layer());
    assert_eq!((options.min_z(), options.max_z(), options.z_rate()), (Some(-8), Some(500), 600));
    assert_eq!(options.look_ahead(), Some(64));
    let fence = yard.doors().unwrap().iter().find(|it| (it.x(), it.y()) == (5, 10)).unwrap();
    assert_eq!(fence.tile_class().0, nearcast::TileClass::Fence as u8);
    let (gate, fire) = (yard.portals().unwrap().get(0), yard.hazards().unwrap().get(0));
    assert_eq!((gate.name(), gate.gated(), fire.layers()), (Some("crypt"), true, 1));
    let arrow = yard.projectiles().unwrap().get(0).given().unwrap();
    assert_eq!((arrow.range(), arrow.radius(), arrow.look()), (1200, 3, 7));
}

fn check_session(address: SocketAddr, ticket: &str) {
    let client = Client::connect(address, Some(ticket)).unwrap();
    assert_eq!(client.view().me().unwrap().id, 1);
}

/// Its last server crashed before it had saved.
pub fn a_folder_of_version_1_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    copy("server", folder.path());
    let mut command = serve(folder.path());
    command.env("NEARCAST_LOGIN_SECRET", SECRET).env("NEARCAST_LOGIN_GRACE", "1h");
    let server = Served::start(&mut command);
    check_session(server.clients, TICKETS[0]);

    let mut game = Peer::named(server.backend, "rules", &[], &[]);
    let welcome = game.read().welcome().unwrap();
    assert_eq!((restored_text(welcome), welcome.last_request()), ("loot", 40));
    assert!(welcome.tick() >= 1_048_680, "the reserved ticks come again");
    assert_eq!(game.event(EventKind::Expired, 9).name(), Some("cellar"));
    check_entities(&mut game, "yard");
    check_map(&mut game);
}

/// Its three hosts were killed after the horse and its rider had crossed, and before either side saved.
pub fn a_cluster_of_version_1_goes_on() {
    let mut rig = Rig::bare();
    fill(rig.etcd.address);
    copy("cluster", &rig.path("data/cluster-14f7a9132a902d6b"));
    rig.env.push(("NEARCAST_LOGIN_GRACE", "1h".into()));
    rig.start_host("a");
    wait_for(|| ["yard", "cellar"].iter().all(|map| rig.host_of(map).is_some()));
    rig.start_gateway();

    let mut game = Peer::link(rig.gateways[0].backend);
    check_entities(&mut game, "cellar");
    check_map(&mut game);
    check_session(rig.gateways[0].clients, TICKETS[1]);
}
