//! A host inside a game, and an etcd that asks who is there.

use std::fs;
use std::process::Command;

use nearcast::{
    Cluster, Event, Host, Kind, Map, MapOptions, Pos, Pose, Server, Spawn, TokenKey, World,
};
use rcgen::{CertificateParams, DistinguishedName, Issuer, KeyPair};

use crate::SECRET;
use crate::rig::{Etcd, Rig, until};

struct Game {
    host: Host,
    server: Server,
    world: World,
}

impl Game {
    fn start(rig: &Rig, name: &str) -> Game {
        let mut world = World::builder().real_time().unwrap();
        let host = Host::builder(Cluster::new(&rig.etcd.url).unwrap(), name, rig.path("data"));
        let mut host = host.start(&mut world).unwrap();
        let server = Server::builder().gateway(([127, 0, 0, 1], 0), SECRET).host(&host);
        let server = server.logins(TokenKey::new(SECRET).unwrap()).start(&world).unwrap();
        host.join(&server, None).unwrap();
        Game { host, server, world }
    }

    #[track_caller]
    fn hears(&mut self, is_it: impl Fn(&Event) -> bool) {
        until("the event comes", || self.world.tick().unwrap().into_iter().find(&is_it));
    }
}

pub fn a_game_in_rust_is_told_what_came_and_went() {
    let rig = Rig::bare();
    let came = |map: &'static str| move |event: &Event| matches!(event, Event::MapCame { name, rolled_back_to: None, .. } if &**name == map);
    let mut one = Game::start(&rig, "one");
    for name in ["town", "cave"] {
        one.host
            .open_map(&Map::new(name, 1024, 1024).unwrap(), MapOptions::new().pose(true))
            .unwrap();
        one.hears(came(name));
    }
    assert!(one.world.open_map(&Map::demo(), MapOptions::new()).is_err());
    let mut two = Game::start(&rig, "two");
    rig.operate(&["move", "cave", "two"]);
    one.hears(|it| matches!(it, Event::MapWent { name, .. } if &**name == "cave"));
    two.hears(came("cave"));

    let town = one.world.map("town").unwrap();
    let npc = one.world.spawn(Spawn::new(7, Kind::Npc, town, Pos::new(64, 64))).unwrap();
    let (to, pose) = (Pos::new(96, 96), Pose::new(-12, 33.5));
    one.host.change_map_posed(&mut one.world, npc, "cave", to, pose).unwrap();
    two.hears(|it| matches!(it, Event::Crossed { entity, from, .. } if entity.id() == 7 && &**from == "town"));
    assert_eq!(one.world.entity(7), None);
    let crossed = two.world.read_entity(two.world.entity(7).unwrap()).unwrap();
    assert_eq!((crossed.pos, crossed.pose), (to, pose));

    two.host.shutdown(&mut two.world, |_, _| {}).unwrap();
    one.hears(came("cave"));
    assert!(one.world.entity(7).is_some() && one.server.is_running());
}

pub fn tls_and_a_login_reach_etcd() {
    let key = KeyPair::generate().unwrap();
    let mut authority = CertificateParams::new([]).unwrap();
    authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let (own_key, mut own) =
        (KeyPair::generate().unwrap(), CertificateParams::new(["127.0.0.1".to_owned()]).unwrap());
    // With logins on, etcd's JSON gateway refuses a client whose certificate has a common name.
    own.distinguished_name = DistinguishedName::new();
    own.distinguished_name.push(rcgen::DnType::OrganizationName, "tests");
    let ca = authority.self_signed(&key).unwrap().pem();
    let cert = own.signed_by(&own_key, &Issuer::new(authority, key)).unwrap().pem();
    let mut rig = Rig::around(|folder| {
        let file = |flag: &str, name: &str, pem: &str| {
            fs::write(folder.join(name), pem).unwrap();
            format!("--{flag}={}", folder.join(name).display())
        };
        let (ca, cert) = (file("trusted-ca-file", "ca", &ca), file("cert-file", "cert", &cert));
        Etcd::new(
            folder,
            "https",
            &[
                ca,
                cert,
                file("key-file", "key", &own_key.serialize_pem()),
                "--client-cert-auth".into(),
            ],
        )
    });
    let [ca, cert, key] = ["ca", "cert", "key"].map(|it| rig.path(it).display().to_string());
    for words in ["user add root:sesame", "user grant-role root root", "auth enable"] {
        let mut command = Command::new("etcdctl");
        command.args([
            "--endpoints",
            &rig.etcd.url,
            "--cacert",
            &ca,
            "--cert",
            &cert,
            "--key",
            &key,
        ]);
        let output = command.args(words.split(' ')).env("ETCDCTL_API", "3").output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    rig.env.extend([("NEARCAST_ETCD_CERT", cert), ("NEARCAST_ETCD_KEY", key)]);
    rig.env.extend([
        ("NEARCAST_ETCD_USER", "root".into()),
        ("NEARCAST_ETCD_PASSWORD", "wrong".into()),
    ]);
    let complaint = |rig: &Rig| String::from_utf8(rig.attempt(&["status"]).stderr).unwrap();
    assert!(complaint(&rig).contains("certificate"), "{}", complaint(&rig));
    rig.env.push(("NEARCAST_ETCD_CA", ca));
    assert!(complaint(&rig).contains("password"), "{}", complaint(&rig));
    rig.env.push(("NEARCAST_ETCD_PASSWORD", "sesame".into()));
    let mut rig = rig.filled();

    // It forgets its tokens.
    rig.etcd.start();
    until("a map moves again", || rig.attempt(&["move", "m0", "b"]).status.success().then_some(()));
    let mut game = rig.game();
    game.make(1, "m0", Kind::Player);
    game.finds(&[(1, "m0")]);
}
