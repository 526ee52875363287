//! What a frame says to its player alone: the map, corrections and the inbox.

use super::mail::Message;
use super::pen::Pen;
use super::stage::Stage;
use super::viewer::{Held, Limits, Viewer};
use crate::base::geom::Pos;
use crate::base::pose::{Heights, Pose};
use crate::base::wants::Wants;
use crate::engine::cells::{Parts, Seen};
use crate::sync::Place;
use crate::wire::Draft;
use crate::wire::generated::frame::{self as schema, EnterArgs};

/// The point that a player sees from. It hears messages to an area there too.
#[inline]
pub(super) fn eye_of(stage: &Stage<'_>, place: Place, viewer: &Viewer) -> Pos {
    let me = stage.now.parts.at(place);
    if viewer.has_eye { stage.now.eye(me).0 } else { me.motion.pos }
}

/// For a viewer that `has_news`. The inbox's messages go to `messages`.
pub(super) fn tell_news(
    stage: &Stage<'_>,
    (me, viewer): (Seen<'_>, &mut Viewer),
    pen: &mut Pen<'_>,
    messages: &mut Vec<Message>,
) {
    let enters = viewer.held == Held::Nothing;
    if enters {
        enter(stage, me, pen.draft);
        pen.slots(me, None);
        (viewer.has_entered, viewer.knows_map) = (true, true);
    }
    let draft = &mut *pen.draft;
    if let Some(reason) = viewer.correction.take() {
        draft.correction(me.motion, reason);
        if stage.tells_poses() {
            draft.additions().correction_pose(me.pose());
        }
    }
    if std::mem::take(&mut viewer.tell_reset) | enters {
        draft.reset(viewer.reset);
    }
    if std::mem::take(&mut viewer.tell_speeds) | enters {
        draft.speeds(viewer.speeds.walk, viewer.speeds.run);
    }
    if let Some(asides) = &mut viewer.asides {
        let Limits { paused, is_halved, .. } = viewer.limits;
        let budget = viewer.limits.whole_budget();
        // The view's part of this frame was made before the budget was halved.
        let is_sending = !paused && (is_halved || budget.is_none());
        asides.tell(stage, enters, draft);
        if is_sending {
            asides.tell_terrain(stage.facts.chart, budget, draft);
        }
        viewer.has_news = asides.has_terrain();
        viewer.limits.is_halved = viewer.has_news && budget.is_some();
    }
    viewer.is_limited = viewer.limits != Default::default();
    viewer.list.take_if(|_| !viewer.is_limited);
    messages.extend(inbox_of(viewer));
}

pub(super) fn inbox_of(viewer: &Viewer) -> impl Iterator<Item = Message> {
    viewer.inbox.texts.iter().map(|&(text, about)| Message { text, about, mail: Message::INBOX })
}

fn enter(stage: &Stage<'_>, me: Seen<'_>, draft: &mut Draft) {
    let (grid, profile) = (stage.now.grid, me.profile());
    let ((width, height), (block_width, block_height)) = (grid.size(), grid.block_size());
    let (tile_width, tile_height) = stage.picture.ground.terrain.tile_size();
    let wants = |one| stage.wants.contains(one);
    let needs_hash = wants(Wants::PREDICTION) || wants(Wants::TERRAIN);
    let heights = stage.facts.heights.filter(|_| stage.tells_poses());
    let heights = heights.map(|Heights { range: (min, max), rate, from_game }| {
        schema::Heights::new(min, max, rate, from_game)
    });
    let Pose { z, yaw } = me.pose();
    let pose = heights.map(|_| schema::Pose::new(z, yaw.hundredths()));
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
        tick_ms: stage.facts.tick_ms,
        id: profile.id,
        handle: profile.handle,
        x: me.motion.pos.x,
        y: me.motion.pos.y,
        dir: me.motion.dir_code(),
        wants: stage.wants.bits(),
        host_tick: if wants(Wants::CLOCK) { stage.picture.tick as u32 } else { 0 },
        terrain_hash: if needs_hash { stage.facts.chart.hash() } else { 0 },
        walls_hide: stage.now.walls.is_some(),
        pose: pose.as_ref(),
        heights: heights.as_ref(),
        ..EnterArgs::default()
    };
    draft.enter(stage.facts.name, me.bytes(), facts);
}
