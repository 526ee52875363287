//! Every player's view after each of its frames, from live clients or from a replay's output.

use std::collections::{BTreeMap, BTreeSet};

use nearcast::Slot;
use nearcast::client::View;
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
struct Picture {
    map: String,
    me: [i64; 2],
    others: BTreeMap<u64, Other>,
    tiles: BTreeMap<[i64; 2], bool>,
    /// Each one's rectangle, look and end.
    hazards: BTreeMap<u64, [i64; 6]>,
    /// Where each was when it was told, and its velocity.
    projectiles: BTreeMap<u64, [i64; 4]>,
    /// By id, the player's too: the height, and the yaw in hundredths of a degree.
    poses: BTreeMap<u64, [i64; 2]>,
    /// By id, readers and number.
    slots: BTreeMap<(u64, String, u64), Vec<u8>>,
}

#[derive(Clone, Debug, PartialEq)]
struct Other {
    kind: String,
    pos: [i64; 2],
    dir: Option<u64>,
    state: Vec<u8>,
}

/// What a frame said that leaves no trace in the view.
#[derive(Clone, Debug, Default, PartialEq)]
struct News {
    enter: bool,
    gone: BTreeSet<u64>,
    /// Mode, face and speed. A move beside an appear or enter is optional, and left out.
    moves: BTreeMap<u64, (String, String, u64)>,
    correction: Option<String>,
    /// Why and where projectiles ended.
    ends: BTreeMap<u64, (String, [i64; 2])>,
}

#[derive(Default)]
pub struct Film {
    shots: BTreeMap<u64, BTreeMap<u64, (Picture, News)>>,
    /// The ticks in which a deadline was missed.
    late: BTreeSet<u64>,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

fn numbers<const N: usize>(values: [&Value; N]) -> [i64; N] {
    values.map(|value| value.as_i64().unwrap())
}

fn hundredths(degrees: f64) -> i64 {
    (degrees * 100.0).round() as i64
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

fn bytes(value: &Value) -> Vec<u8> {
    let raw = || list(value).iter().map(|byte| number(byte) as u8).collect();
    value.as_str().map_or_else(raw, Vec::from)
}

impl Picture {
    fn of(view: &View) -> Picture {
        let point = |x: i32, y: i32| [x, y].map(i64::from);
        let others = view.entities().map(|seen| {
            let (kind, pos) = (seen.kind.name().into(), point(seen.pos.x, seen.pos.y));
            let dir = seen.dir.map(|dir| dir as u64);
            (seen.id, Other { kind, pos, dir, state: seen.state.to_vec() })
        });
        let hazards = view.hazards().map(|it| {
            let (x, y, width, height) = (it.rect.x, it.rect.y, it.rect.width, it.rect.height);
            (
                it.id,
                [x.into(), y.into(), width.into(), height.into(), it.look.into(), it.ends.into()],
            )
        });
        let all = || view.entities().chain(view.me());
        let poses = all().map(|it| (it.id, [it.pose.z().into(), hundredths(it.pose.yaw().into())]));
        let slots = all().flat_map(|it| {
            let key = |slot: &Slot| (it.id, slot.readers.name().into(), slot.number.into());
            Vec::from_iter(it.slots.iter().map(|(slot, bytes)| (key(slot), bytes.to_vec())))
        });
        let me = view.me().unwrap().pos;
        Picture {
            map: view.map().unwrap().name.clone(),
            me: point(me.x, me.y),
            others: others.collect(),
            tiles: view.tiles().map(|(tile, blocked)| (point(tile.x, tile.y), blocked)).collect(),
            hazards: hazards.collect(),
            projectiles: (view.projectiles())
                .map(|it| {
                    (it.id, [it.from.x, it.from.y, it.velocity.0, it.velocity.1].map(i64::from))
                })
                .collect(),
            poses: poses.collect(),
            slots: slots.collect(),
        }
    }

    fn follow_additions(&mut self, line: &Value, gone: &BTreeSet<u64>) {
        self.poses.retain(|id, _| !gone.contains(id));
        self.slots.retain(|key, _| !gone.contains(&key.0));
        let me = number(&line["to"]);
        let own = [&line["enter"], &line["correction"]].into_iter().filter(|it| it.is_object());
        for it in own.chain(list(&line["appear"])).chain(list(&line["moves"])) {
            let pose = [it["z"].as_i64().unwrap_or(0), it["yaw"].as_f64().map_or(0, hundredths)];
            self.poses.insert(it["id"].as_u64().unwrap_or(me), pose);
        }
        self.slots.extend(line.get("private").map(|it| ((me, "owner".into(), 0), bytes(it))));
        for it in list(&line["slots"]) {
            let key = (number(&it["id"]), text(&it["only"]), number(&it["slot"]));
            self.slots.insert(key, bytes(&it["bytes"]));
        }
        self.slots.retain(|_, bytes| !bytes.is_empty());
    }

    fn follow(&mut self, line: &Value) -> News {
        let (at, id) = (|it: &Value| numbers([&it["x"], &it["y"]]), |it: &Value| number(&it["id"]));
        let mut news = News { enter: line["enter"].is_object(), ..News::default() };
        if news.enter {
            let (map, me) = (text(&line["enter"]["map"]), at(&line["enter"]));
            *self = Picture { map, me, ..Picture::default() };
        }
        news.gone = list(&line["gone"]).iter().map(number).collect();
        self.others.retain(|id, _| !news.gone.contains(id));
        self.follow_additions(line, &news.gone);
        for it in list(&line["appear"]) {
            let (kind, dir, state) = (text(&it["kind"]), it["dir"].as_u64(), bytes(&it["state"]));
            self.others.insert(id(it), Other { kind, pos: at(it), dir, state });
        }
        for it in list(&line["moves"]) {
            match self.others.get_mut(&id(it)) {
                Some(other) => (other.pos, other.dir) = (at(it), it["dir"].as_u64()),
                None => self.me = at(it),
            }
            if !news.enter && list(&line["appear"]).iter().all(|new| id(new) != id(it)) {
                let gait = (text(&it["mode"]), text(&it["face"]), number(&it["speed"]));
                news.moves.insert(id(it), gait);
            }
        }
        news.correction =
            line["correction"]["reason"].as_str().filter(|_| !news.enter).map(Into::into);
        for it in list(&line["states"]) {
            self.others.entry(id(it)).and_modify(|other| other.state = bytes(&it["bytes"]));
        }
        for it in list(&line["tiles"]) {
            self.tiles.insert(numbers([&it["tile"][0], &it["tile"][1]]), it["blocked"] == true);
        }
        for it in list(&line["projectiles_gone"]) {
            self.projectiles.remove(&id(it));
            news.ends.extend(it["cause"].as_str().map(|cause| (id(it), (cause.into(), at(it)))));
        }
        for it in list(&line["projectiles"]) {
            self.projectiles.insert(id(it), numbers([&it["x"], &it["y"], &it["vx"], &it["vy"]]));
        }
        self.hazards.retain(|&id, _| !list(&line["hazards_gone"]).contains(&id.into()));
        for it in list(&line["hazards"]) {
            let [x, y, width, height] = [0, 1, 2, 3].map(|index| &it["rect"][index]);
            self.hazards.insert(id(it), numbers([x, y, width, height, &it["look"], &it["ends"]]));
        }
        news
    }
}

impl Film {
    /// Adds the frame that `view` has just taken.
    pub fn shoot(&mut self, view: &View) {
        let update = view.update();
        let moves =
            update.moves.iter().filter(|it| !update.enter && !update.appear.contains(&it.id));
        let news = News {
            enter: update.enter,
            gone: update.gone.iter().copied().collect(),
            ends: (update.projectiles_gone.iter())
                .filter_map(|it| {
                    it.end.map(|(cause, pos)| {
                        (it.id, (cause.name().into(), [pos.x.into(), pos.y.into()]))
                    })
                })
                .collect(),
            moves: moves
                .map(|it| (it.id, (it.mode.name().into(), it.face.name().into(), it.speed.into())))
                .collect(),
            correction: update
                .correction
                .filter(|_| !update.enter)
                .map(|it| it.reason.name().into()),
        };
        if update.tick > 0 {
            let shots = self.shots.entry(view.me().unwrap().id).or_default();
            shots.insert(update.tick.into(), (Picture::of(view), news));
        }
    }

    pub fn of_replay(output: &str) -> Film {
        let mut film = Film::default();
        for line in output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            assert!(line["error"].is_null(), "the replay refused an op: {line}");
            let tick = number(&line["tick"]);
            film.late.extend(tick + 1 - line["late"].as_u64().unwrap_or(0)..=tick);
            if let Some(player) = line["to"].as_u64() {
                let shots = film.shots.entry(player).or_default();
                let mut picture = shots.values().last().map(|it| it.0.clone()).unwrap_or_default();
                let news = picture.follow(&line);
                shots.insert(tick, (picture, news));
            }
        }
        film
    }

    /// Compares each player from its first frame to its last, and up to the tick `last`, wherever no
    /// deadline was missed. Returns the ticks compared for each player.
    pub fn assert_matches(&self, replayed: &Film, last: u64) -> Vec<usize> {
        let on_time = |tick: &u64| !replayed.late.contains(tick);
        let compare = |(player, live): (&u64, &BTreeMap<u64, (Picture, News)>)| {
            let span = *live.keys().next().unwrap()..=last.min(*live.keys().last().unwrap());
            let ticks: Vec<u64> = span.filter(on_time).collect();
            for &tick in &ticks {
                let [held, again] = [live, &replayed.shots[player]].map(|shots| {
                    let news = shots.get(&tick).filter(|_| on_time(&(tick - 1)));
                    let picture = &shots.range(..=tick).last().unwrap().1.0;
                    (picture, news.map(|it| it.1.clone()).unwrap_or_default())
                });
                assert_eq!(held, again, "player {player} in tick {tick}: live, then replayed");
            }
            ticks.len()
        };
        self.shots.iter().map(compare).collect()
    }
}
