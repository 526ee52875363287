//! What a frame says beside the view: the map, corrections, the ground, messages and the checksum.

use super::compose::{Composer, Me, Stage};
use super::mail::{Listener, Mailbag};
use super::viewer::{Held, Told, Viewer};
use crate::engine::cells::{Parts, Seen, Window};
use crate::wire::checksum_term;
use crate::wire::generated::frame::EnterArgs;

impl Composer {
    pub(super) fn enter(&mut self, stage: &Stage<'_>, me: Seen<'_>) {
        let (grid, profile) = (stage.now.grid, me.profile());
        let ((width, height), (block_width, block_height)) = (grid.size(), grid.block_size());
        let (tile_width, tile_height) = stage.ground.terrain.tile_size();
        let facts = EnterArgs {
            width,
            height,
            tile_width,
            tile_height,
            block_width,
            block_height,
            radius_x: grid.radius.0 as u32,
            radius_y: grid.radius.1 as u32,
            margin: grid.margin as u32,
            tick_ms: stage.tick_ms,
            id: profile.id,
            handle: profile.handle,
            x: me.motion.pos.x,
            y: me.motion.pos.y,
            dir: me.motion.dir_code(),
            ..EnterArgs::default()
        };
        self.draft.enter(stage.name, profile.state(), facts);
    }

    pub(super) fn tell_own(&mut self, me: &Me<'_>, viewer: &mut Viewer) {
        if let Some(reason) = viewer.correction.take() {
            self.draft.correction(me.seen.motion, reason);
        }
        if std::mem::take(&mut viewer.tell_reset) {
            self.draft.reset(me.reset);
        }
        if std::mem::take(&mut viewer.tell_speeds) {
            self.draft.speeds(me.speeds.walk, me.speeds.run);
        }
    }

    pub(super) fn tell_ground(&mut self, stage: &Stage<'_>, me: Seen<'_>, viewer: &mut Viewer) {
        let ground = stage.ground;
        let last_door = viewer.rest.as_ref().map_or(0, |rest| rest.last_door);
        if last_door < ground.last_door() {
            ground.doors_since(last_door).for_each(|door| self.draft.tile(door.tile, door.blocked));
            viewer.rest().last_door = ground.last_door();
        }
        let is_far_sighted = viewer.held == Held::Listed;
        let hazards = if is_far_sighted { &self.hazards } else { &self.row_hazards };
        if hazards.is_empty() && viewer.rest.as_ref().is_none_or(|rest| rest.hazards.is_empty()) {
            return;
        }
        let window = stage.now.eye(me).1.window;
        let seen = hazards.iter().filter(|(blocks, _)| blocks.overlaps(window));
        let seen = seen.filter_map(|&(_, id)| ground.hazard(id));
        let held = &mut viewer.rest().hazards;
        if !seen.clone().map(|hazard| hazard.id.0).eq(held.iter().copied()) {
            for hazard in seen.clone().filter(|it| held.binary_search(&it.id.0).is_err()) {
                self.draft.hazard(hazard.id.0, hazard.given.look, hazard.area, hazard.ends);
            }
            let mut still = seen.clone().map(|hazard| hazard.id.0).peekable();
            for &id in held.iter() {
                while still.next_if(|&other| other < id).is_some() {}
                if still.peek() != Some(&id) {
                    self.draft.hazard_gone(id);
                }
            }
            held.clear();
            held.extend(seen.map(|hazard| hazard.id.0));
        }
    }

    pub(super) fn tell_mail(&mut self, stage: &Stage<'_>, me: Seen<'_>, viewer: &mut Viewer) {
        let heard = viewer.rest.as_mut().and_then(|rest| rest.heard.take());
        let window = match viewer.held {
            Held::Window { block, sees } => Some((stage.now.grid.window(block), sees)),
            _ => None,
        };
        let inbox = viewer.rest.as_ref().map_or(&[][..], |rest| &rest.inbox);
        let listener = Listener { own: Told::of(me), window, told: &viewer.told, inbox };
        let serials = stage.before.sources.iter().map(|source| &source.serial);
        match heard.map(|at| &self.heard[at as usize..][..stage.now.parts.count()]) {
            // It comes from a shard that was ahead of this one or behind it.
            Some(heard) if !serials.eq(heard) => {
                let mut mail = Mailbag::default();
                mail.collect(stage, |strip| heard[strip]);
                mail.begin_row(self.row, stage.now.grid.radius, &mut Vec::new());
                mail.deliver(&listener, &mut self.draft);
            }
            _ => self.mail.deliver(&listener, &mut self.draft),
        }
        if let Some(rest) = &mut viewer.rest {
            rest.inbox.clear();
        }
    }

    /// A window's checksum comes from the scene's state, and so checks the diffs that led to it.
    pub(super) fn window_sum(&mut self, stage: &Stage<'_>, window: Window, sees: u32) -> u32 {
        if let Some((_, _, sum)) = self.last_sum.filter(|it| (it.0, it.1) == (window, sees)) {
            return sum;
        }
        let mut sum = 0u32;
        stage.now.parts.for_each_in(stage.now.grid, window, |seen| {
            if seen.profile().layers & sees != 0 {
                sum = sum.wrapping_add(checksum_term(seen.profile().handle, seen.motion.pos));
            }
        });
        self.last_sum = Some((window, sees, sum));
        sum
    }

    pub(super) fn view_sum(&mut self, stage: &Stage<'_>, me: Seen<'_>, viewer: &Viewer) -> u32 {
        let (window_sum, has_me) = match viewer.held {
            Held::Window { block, sees } => {
                let sum = self.window_sum(stage, stage.now.grid.window(block), sees);
                (sum, me.profile().layers & sees != 0)
            }
            _ => (0, false),
        };
        let own = Some(Told::of(me)).filter(|_| !has_me);
        let term = |it: &Told| checksum_term(it.handle, it.pos);
        let others = match viewer.held {
            Held::Window { .. } => {
                self.extras.iter().map(|it| term(&it.1)).fold(0, u32::wrapping_add)
            }
            // Only the list says what a client holds while something is kept back from it.
            _ if viewer.owes || viewer.limits().paused => {
                viewer.told.iter().map(term).fold(0, u32::wrapping_add)
            }
            _ => self.lister.crowd.wanted().map(term).fold(0, u32::wrapping_add),
        };
        window_sum.wrapping_add(others).wrapping_add(own.as_ref().map_or(0, term))
    }
}
