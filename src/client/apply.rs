//! Reads one frame into a view, in the protocol's order, and notes the first rule that it breaks.

use std::fmt::Display;
use std::time::Duration;

use super::update::{
    Close, Correction, Hazard, MapInfo, Message, Move, Projectile, ProjectileGone, Ride, Seen,
    Speeds, Update,
};
use super::view::{Held, View};
use super::violation::{Rule, Violation};
use crate::base::entity::{Face, Kind, Mode, Reason};
use crate::base::geom::{Dir, Pos, Rect, Tile};
use crate::base::limits;
use crate::base::pose::{Heights, Pose};
use crate::base::projectile::ProjectileEnd;
use crate::base::slot::{Readers, Slot};
use crate::base::step_rules::StepRules;
use crate::base::tile_class::{Crosses, TileClass};
use crate::base::wants::Wants;
use crate::wire::control::CloseCode;
use crate::wire::framing::verified;
use crate::wire::generated::frame as schema;

/// `Frame`, `Enter` and `Close`.
const FRAME_TABLES: usize = 3;

impl View {
    /// Applies one whole frame, size prefix included, and says what it changed.
    ///
    /// # Errors
    /// The first rule that the frame broke. Whatever made sense in it is applied all the same, so
    /// that no game message is lost, and [`View::update`] shows that.
    pub fn apply(&mut self, frame: &[u8]) -> Result<&Update, Violation> {
        match apply(self, frame) {
            None => Ok(&self.update),
            Some(violation) => {
                self.exact = false;
                self.update.violation = Some(violation.clone());
                Err(violation)
            }
        }
    }
}

fn apply(view: &mut View, bytes: &[u8]) -> Option<Violation> {
    let frame = match verified::<schema::Frame>(bytes, FRAME_TABLES) {
        Ok(frame) => frame,
        Err(error) => {
            view.update.restart(0);
            return Some(Violation::new(Rule::Malformed, view.tick, error));
        }
    };
    let tick = frame.tick();
    view.update.restart(tick);
    view.update.ping = frame.ping();
    view.update.pong = frame.pong();
    view.update.close = frame.close().map(|close| Close {
        code: CloseCode::from_code(close.code().0).unwrap_or(CloseCode::Other),
        text: close.text().unwrap_or_default().to_owned(),
    });
    if tick == 0 && !is_about_the_world(frame) {
        return None;
    }
    let payload = frame.payload().unwrap_or_default().bytes();
    let mut reader = Reader { view, tick, payload, bounds: Rect::default(), broken: None };
    reader.read(frame);
    reader.broken
}

fn is_about_the_world(frame: schema::Frame<'_>) -> bool {
    use schema::Frame as F;
    let vtable = frame._tab.vtable();
    // A field's slot follows its place in the schema, where the control fields stand together.
    let slots = (F::VT_MOVES..F::VT_PING).chain(F::VT_CLOSE + 2..vtable.num_bytes() as u16 & !1);
    slots.step_by(2).any(|slot| vtable.get(slot) != 0)
}

/// Whether tick `a` is after tick `b`. Tick numbers wrap.
fn is_after(a: u32, b: u32) -> bool {
    a.wrapping_sub(b).cast_signed() > 0
}

fn read_rules(told: &schema::StepRules) -> StepRules {
    let grants =
        [(told.charge_range(), told.charge_ms()), (told.teleport_range(), told.teleport_ms())];
    StepRules {
        crosses: Crosses::from_bits(told.crosses()),
        euclidean: told.euclidean(),
        cut_corners: told.cut_corners(),
        occupancy: told.occupancy(),
        solid_actors: told.solid_actors(),
        rooted: told.rooted(),
        carried: told.carried(),
        steers: told.steers().then(|| (told.dx(), told.dy())),
        grants: grants.map(|(range, ms)| (ms > 0).then_some((range, ms.into()))),
    }
}

/// Where a move ends.
#[derive(Clone, Copy)]
enum Target {
    /// The low ten bits of x, and above them those of y.
    Near(u32),
    Exact(Pos),
}

impl Target {
    fn resolve(self, from: Pos) -> Pos {
        // The shifts sign-extend a ten-bit difference to -512..511.
        let near = |low: u32, held: i32| {
            held.wrapping_add(low.cast_signed().wrapping_sub(held) << 22 >> 22)
        };
        match self {
            Target::Near(bits) => Pos::new(near(bits, from.x), near(bits >> 10, from.y)),
            Target::Exact(pos) => pos,
        }
    }
}

fn pose(pose: Option<&schema::Pose>) -> Pose {
    pose.map(|it| Pose::from_wire(it.z(), it.yaw())).unwrap_or_default()
}

struct Reader<'a> {
    view: &'a mut View,
    tick: u32,
    /// What is left of it.
    payload: &'a [u8],
    bounds: Rect,
    broken: Option<Violation>,
}

// A method that gives none has noted why. Its record is skipped, and the frame is read on.
impl<'a> Reader<'a> {
    fn read(&mut self, frame: schema::Frame<'_>) -> Option<()> {
        let (tick, last) = (self.tick, self.view.tick);
        if self.view.map.is_some() && !self.view.awaits_enter && !is_after(tick, last) {
            return self.refuse(Rule::TickOrder, format_args!("it follows tick {last}"));
        }
        if let Some(enter) = frame.enter() {
            self.enter(enter)?;
        }
        let Some(map) = self.view.map.as_ref().filter(|_| !self.view.awaits_enter) else {
            return self.refuse(Rule::NotEntered, "the first frame has no enter");
        };
        self.bounds = Rect::new(0, 0, map.size.0, map.size.1);
        self.view.tick = tick;
        let poses = frame.poses().unwrap_or_default();
        let appears = frame.appear().map_or(0, |it| it.len());
        let before_moves = appears + frame.long_moves().map_or(0, |it| it.len());
        let due = before_moves + frame.moves().map_or(0, |it| it.len());
        if poses.len() != if map.heights.is_some() { due } else { 0 } {
            self.refuse::<()>(Rule::Payload, "the poses do not match the appears and moves");
        }
        let pose_at = |index: usize| pose((index < poses.len()).then(|| poses.get(index)));

        for handle in frame.gone().unwrap_or_default() {
            self.gone(handle);
        }
        for (index, appear) in frame.appear().unwrap_or_default().iter().enumerate() {
            self.appear(appear, pose_at(index));
        }
        for (index, short) in (before_moves..).zip(frame.moves().unwrap_or_default()) {
            let (who, to) = (short.who(), short.to());
            let (mode, face, dir) =
                ((who >> 24 & 3) as u8, (who >> 26 & 3) as u8, (who >> 28) as u8);
            self.moved(
                who & 0xff_ffff,
                (Target::Near(to), pose_at(index)),
                [mode, face, dir],
                (to >> 20) as u16,
            );
        }
        for (index, long) in (appears..).zip(frame.long_moves().unwrap_or_default()) {
            let manner = [long.mode().0, long.heading() >> 4 & 3, long.heading() & 15];
            let target = Target::Exact(Pos::new(long.x(), long.y()));
            self.moved(long.handle(), (target, pose_at(index)), manner, long.speed());
        }
        self.notes(frame);
        self.slots(frame);
        self.own_affairs(frame);
        self.terrain(frame);
        for handle in frame.rides_ended().unwrap_or_default() {
            self.end_ride(handle);
        }
        for ride in frame.rides().unwrap_or_default() {
            self.ride(ride);
        }
        self.asides(frame);
        for gone in frame.projectiles_gone().unwrap_or_default() {
            self.projectile_gone(gone);
        }
        for projectile in frame.projectiles().unwrap_or_default() {
            self.projectile(projectile);
        }
        self.check(frame.checksum()?)
    }

    fn enter(&mut self, enter: schema::Enter<'_>) -> Option<()> {
        let map = MapInfo {
            name: enter.map().to_owned(),
            size: (enter.width(), enter.height()),
            tile: (enter.tile_width(), enter.tile_height()),
            block: (enter.block_width(), enter.block_height()),
            radius: (enter.radius_x(), enter.radius_y()),
            margin: enter.margin(),
            walls_hide: enter.walls_hide(),
            tick: Duration::from_millis(enter.tick_ms().into()),
            heights: enter.heights().map(|it| Heights {
                range: (it.min_z(), it.max_z()),
                rate: it.rate(),
                from_game: it.from_game(),
            }),
        };
        let is_empty = [map.size, map.tile, map.block].iter().any(|(x, y)| *x == 0 || *y == 0);
        let longest = map.size.0.max(map.size.1).max(map.tile.0).max(map.tile.1);
        if is_empty || longest > limits::MAP_SIDE {
            return self
                .refuse(Rule::Malformed, "enter gives an impossible map, tile or block size");
        }
        self.bounds = Rect::new(0, 0, map.size.0, map.size.1);
        let me = Seen {
            id: enter.id(),
            kind: Kind::Player,
            pos: self.on_map(Pos::new(enter.x(), enter.y()))?,
            dir: self.dir(enter.dir())?,
            state: enter.state().unwrap_or_default().bytes().into(),
            pose: pose(enter.pose()),
            slots: Vec::new(),
        };
        let handle = self.handle(enter.handle())?;
        let view = &mut *self.view;
        view.held.clear();
        view.handles.clear();
        view.hazards.clear();
        view.rides.clear();
        view.projectiles.clear();
        view.tiles.clear();
        view.wants = Wants::from_bits(enter.wants());
        view.terrains.enter(enter.terrain_hash());
        (view.step_rules, view.awaits_enter) = (StepRules::default(), false);
        let has_clock = view.wants.contains(Wants::CLOCK);
        view.tick_shift = if has_clock { self.tick.wrapping_sub(enter.host_tick()) } else { 0 };
        (view.map, view.me, view.exact, view.update.enter) = (Some(map), handle, true, true);
        self.hold(handle, me);
        Some(())
    }

    fn hold(&mut self, handle: u32, seen: Seen) {
        self.view.handles.insert(seen.id, handle);
        self.view.held.insert(handle, Held { seen, told_in: self.tick, moved: false });
    }

    fn gone(&mut self, handle: u32) -> Option<()> {
        if handle == self.view.me {
            return self.refuse(Rule::UnknownHandle, "gone names the player itself");
        }
        let Some(held) = self.view.held.remove(&handle) else {
            return self.unknown("gone", handle);
        };
        self.view.handles.remove(&held.seen.id);
        self.view.update.gone.push(held.seen.id);
        Some(())
    }

    fn appear(&mut self, appear: &schema::Appear, pose: Pose) -> Option<()> {
        let state = self.take(appear.length().into())?;
        let (id, handle) = (appear.id(), self.handle(appear.handle())?);
        if self.view.held.contains_key(&handle) {
            return self
                .refuse(Rule::SecondAppear, format_args!("handle {handle} is held already"));
        }
        if self.view.handles.contains_key(&id) {
            return self.refuse(Rule::DuplicateId, format_args!("id {id} is held already"));
        }
        let seen = Seen {
            id,
            kind: self.known("kind", appear.kind().0, Kind::from_code)?,
            pos: self.on_map(Pos::new(appear.x(), appear.y()))?,
            dir: self.dir(appear.dir())?,
            state: state.into(),
            pose,
            slots: Vec::new(),
        };
        self.hold(handle, seen);
        self.view.update.appear.push(id);
        Some(())
    }

    #[inline]
    fn moved(
        &mut self,
        handle: u32,
        (target, pose): (Target, Pose),
        manner: [u8; 3],
        speed: u16,
    ) -> Option<()> {
        let mode = self.known("mode", manner[0], Mode::from_code)?;
        let face = self.known("face", manner[1], Face::from_code)?;
        let dir = self.dir(manner[2])?;
        let Some(held) = self.view.held.get_mut(&handle) else {
            return self.unknown("move", handle);
        };
        let (id, from) = (held.seen.id, held.seen.pos);
        let to = target.resolve(from);
        if held.told_in == self.tick && held.moved {
            return self.refuse(Rule::TwoMoves, format_args!("id {id} moves twice"));
        }
        if held.told_in == self.tick && to != from {
            let detail = format_args!("id {id} appears at {from:?} and moves to {to:?}");
            return self.refuse(Rule::Contradiction, detail);
        }
        if !self.bounds.contains(to) {
            return self.refuse(Rule::OffMap, format_args!("id {id} moves to {to:?}"));
        }
        (held.told_in, held.moved) = (self.tick, true);
        (held.seen.pos, held.seen.dir) = (to, dir.or(held.seen.dir));
        held.seen.pose = pose;
        let sequence = self.tick;
        self.view.update.moves.push(Move { id, from, to, pose, mode, face, dir, speed, sequence });
        Some(())
    }

    fn notes(&mut self, frame: schema::Frame<'_>) -> Option<()> {
        for note in frame.states().unwrap_or_default() {
            let bytes = self.take(note.length())?;
            if let Some(held) = self.view.held.get_mut(&note.handle()) {
                held.seen.state = bytes.into();
                self.view.update.states.push(held.seen.id);
            } else {
                self.unknown("state", note.handle());
            }
        }
        for note in frame.messages().unwrap_or_default() {
            let bytes = self.take(note.length())?.into();
            let about = self.view.held.get(&note.handle()).map(|held| held.seen.id);
            if about.is_none() && note.handle() != 0 {
                self.unknown("message", note.handle());
            }
            self.view.update.messages.push(Message { about, bytes });
        }
        match self.payload.len() {
            0 => Some(()),
            left => self.refuse(Rule::Payload, format_args!("{left} bytes belong to nothing")),
        }
    }

    fn slots(&mut self, frame: schema::Frame<'_>) -> Option<()> {
        let mut payload = frame.slot_payload().unwrap_or_default().bytes();
        for note in frame.slots().unwrap_or_default() {
            let Some(bytes) = payload.split_off(..usize::from(note.length())) else {
                return self.refuse(Rule::Payload, "the slots add up to more than their payload");
            };
            let readers = self.known("readers", note.readers().0, Readers::from_code)?;
            let number =
                self.known("slot", note.number(), |it| (it < limits::SLOTS).then_some(it))?;
            if let Some(held) = self.view.held.get_mut(&note.handle()) {
                held.seen.fill(Slot::new(readers, number), bytes);
                self.view.update.slots.push((held.seen.id, Slot::new(readers, number)));
            } else {
                self.unknown("slot", note.handle());
            }
        }
        match payload.len() {
            0 => Some(()),
            left => self.refuse(Rule::Payload, format_args!("{left} bytes belong to no slot")),
        }
    }

    fn own_affairs(&mut self, frame: schema::Frame<'_>) -> Option<()> {
        if let Some(speeds) = frame.speeds() {
            self.view.speeds = Speeds { walk: speeds.walk(), run: speeds.run() };
        }
        self.view.reset = frame.reset().unwrap_or(self.view.reset);
        if self.view.update.enter && (frame.speeds().is_none() || frame.reset().is_none()) {
            return self.refuse(Rule::Malformed, "enter comes without speeds or a reset number");
        }
        let correction = frame.correction()?;
        if frame.reset().is_none() {
            return self.refuse(Rule::Malformed, "a correction comes without a reset number");
        }
        let correction = Correction {
            pos: self.on_map(Pos::new(correction.x(), correction.y()))?,
            dir: self.dir(correction.dir())?,
            pose: pose(frame.correction_pose()),
            reason: self.known("reason", correction.reason().0, Reason::from_code)?,
        };
        let me = &mut self.view.held.get_mut(&self.view.me)?.seen;
        (me.pos, me.dir, me.pose) = (correction.pos, correction.dir, correction.pose);
        self.view.update.correction = Some(correction);
        Some(())
    }

    fn asides(&mut self, frame: schema::Frame<'_>) -> Option<()> {
        let View { update, step_rules, ticket, terrains, map, .. } = &mut *self.view;
        update.answered = Some(frame.answered()).filter(|&number| number != 0);
        update.echo = frame.echo().map(|echo| (echo.probe(), echo.early_us()));
        if let Some(told) = frame.step_rules() {
            (*step_rules, update.step_rules) = (read_rules(told), true);
        }
        if let Some(text) = frame.ticket().filter(|text| !text.is_empty()) {
            ticket.0 = Some(String::from_utf8_lossy(text.bytes()).into_owned());
        }
        let broken = terrains.take(frame.terrain()?.bytes(), map.as_ref()?, &mut update.pieces);
        let (rule, detail) = broken.err()?;
        self.refuse(rule, detail)
    }

    fn terrain(&mut self, frame: schema::Frame<'_>) {
        for change in frame.tiles().unwrap_or_default() {
            let class =
                TileClass::of(change.blocked(), TileClass::from_code(change.tile_class().0));
            self.tile(Tile::new(change.x(), change.y()), class);
        }
        let (tick, View { hazards, update, .. }) = (self.tick, &mut *self.view);
        // One that ended may be gone already, so an unknown id breaks no rule.
        let told_gone = frame.hazards_gone().unwrap_or_default().iter();
        update.hazards_gone.extend(told_gone.filter(|id| hazards.remove(id).is_some()));
        let ended = hazards.extract_if(|_, hazard| !is_after(hazard.ends, tick));
        update.hazards_gone.extend(ended.map(|(id, _)| id));
        for hazard in frame.hazards().unwrap_or_default() {
            let rect = Rect::new(hazard.x(), hazard.y(), hazard.width(), hazard.height());
            let id = hazard.id();
            hazards.insert(id, Hazard { id, look: hazard.look(), rect, ends: hazard.ends() });
            update.hazards.push(id);
        }
    }

    fn tile(&mut self, tile: Tile, class: TileClass) -> Option<()> {
        let MapInfo { size, tile: side, .. } = self.view.map.as_ref()?;
        let grid = Rect::new(0, 0, size.0.div_ceil(side.0), size.1.div_ceil(side.1));
        if !grid.contains(Pos::new(tile.x, tile.y)) {
            return self.refuse(Rule::OffMap, format_args!("{tile:?} changes"));
        }
        self.view.tiles.insert(tile, class);
        self.view.update.tiles.push((tile, class != TileClass::Ground));
        Some(())
    }

    fn end_ride(&mut self, handle: u32) -> Option<()> {
        let Some(ride) = self.view.rides.remove(&handle) else {
            return self.unknown("ride's end", handle);
        };
        self.view.update.rides_ended.push(ride.rider);
        Some(())
    }

    fn ride(&mut self, ride: &schema::Ride) -> Option<()> {
        let mut id_of = |handle| match self.view.held.get(&handle) {
            Some(held) => Some(held.seen.id),
            None => self.refuse(Rule::UnknownHandle, format_args!("a ride names handle {handle}")),
        };
        let (rider, carrier) = (id_of(ride.rider())?, id_of(ride.carrier())?);
        let (offset, steers) = ((ride.dx(), ride.dy()), ride.steers());
        self.view.rides.insert(ride.rider(), Ride { rider, carrier, offset, steers });
        self.view.update.rides.push(rider);
        Some(())
    }

    fn projectile_gone(&mut self, gone: &schema::ProjectileGone) -> Option<()> {
        let id = gone.id();
        if self.view.projectiles.remove(&id).is_none() {
            return self.refuse(Rule::UnknownHandle, format_args!("projectile {id} is not held"));
        }
        let end = match ProjectileEnd::from_code(gone.cause().0) {
            Some(cause) => Some((cause, self.on_map(Pos::new(gone.x(), gone.y()))?)),
            None => None,
        };
        self.view.update.projectiles_gone.push(ProjectileGone { id, end });
        Some(())
    }

    fn projectile(&mut self, told: &schema::Projectile) -> Option<()> {
        let (id, millis) = (told.id(), |ms: u32| Duration::from_millis(ms.into()));
        if self.view.projectiles.contains_key(&id) {
            return self
                .refuse(Rule::SecondAppear, format_args!("projectile {id} is held already"));
        }
        let projectile = Projectile {
            id,
            look: told.look(),
            from: self.on_map(Pos::new(told.x(), told.y()))?,
            velocity: (told.vx().into(), told.vy().into()),
            tick: self.tick,
            delay: millis(told.delay_ms()),
            lasts: (told.ms() > 0).then(|| millis(told.ms())),
        };
        self.view.projectiles.insert(id, projectile);
        self.view.update.projectiles.push(id);
        Some(())
    }

    fn check(&mut self, expected: u32) -> Option<()> {
        self.view.update.checked = true;
        let found = self.view.checksum();
        if found != expected {
            let detail =
                format_args!("the view adds up to {found:#x}, the server's to {expected:#x}");
            return self.refuse(Rule::Checksum, detail);
        }
        Some(())
    }

    fn take(&mut self, length: u32) -> Option<&'a [u8]> {
        let bytes = self.payload.split_off(..length as usize);
        bytes.or_else(|| self.refuse(Rule::Payload, "the lengths add up to more than the payload"))
    }

    fn handle(&mut self, handle: u32) -> Option<u32> {
        if (1..=limits::ENTITIES).contains(&(handle as usize)) {
            return Some(handle);
        }
        self.refuse(Rule::Malformed, format_args!("{handle} is no handle"))
    }

    fn on_map(&mut self, pos: Pos) -> Option<Pos> {
        if self.bounds.contains(pos) {
            return Some(pos);
        }
        self.refuse(Rule::OffMap, format_args!("{pos:?} is given"))
    }

    #[inline]
    fn dir(&mut self, code: u8) -> Option<Option<Dir>> {
        self.known("direction", code, |code| (code <= Dir::NONE).then(|| Dir::from_index(code)))
    }

    #[inline]
    fn known<T>(&mut self, what: &str, code: u8, decode: impl Fn(u8) -> Option<T>) -> Option<T> {
        decode(code).or_else(|| self.refuse(Rule::Malformed, format_args!("unknown {what} {code}")))
    }

    fn unknown(&mut self, what: &str, handle: u32) -> Option<()> {
        self.refuse(Rule::UnknownHandle, format_args!("a {what} names handle {handle}"))
    }

    #[cold]
    fn refuse<T>(&mut self, rule: Rule, detail: impl Display) -> Option<T> {
        self.broken.get_or_insert_with(|| Violation::new(rule, self.tick, detail));
        None
    }
}
