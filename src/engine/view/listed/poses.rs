//! Keeps poses exact in a list, whose entries have no room for one.
//!
//! An entry counts moves in two bits, so four moves on the spot look like none. One tick's move always
//! shows. So an entry is marked as doubtful when its move is held back, and when the last frame's scene
//! is more than one tick's changes away.

use crate::engine::cells::Scene;
use crate::engine::sight::Survey;
use crate::engine::view::crowd::Crowd;
use crate::engine::view::stage::Stage;
use crate::engine::view::viewer::List;

/// Call it before the comparison.
#[inline]
pub(super) fn doubt_unseen(stage: &Stage<'_>, last: Option<&Scene>, list: &mut List) {
    match last {
        Some(scene) => doubt_changed(stage, scene, list),
        None if stage.progress.is_late() => doubt_changed(stage, &stage.before.scene, list),
        None => {}
    }
}

#[cold]
fn doubt_changed(stage: &Stage<'_>, last: &Scene, list: &mut List) {
    let last = Survey { parts: last, ..stage.now };
    for held in list.told.iter_mut().chain(&mut list.pinned) {
        let both = last.find(held.entity()).zip(stage.now.find(held.entity()));
        if both.is_none_or(|(then, now)| then.pose() != now.pose()) {
            *held = held.doubted();
        }
    }
}

/// Call it after a comparison that has left something for later.
pub(super) fn doubt_delayed(crowd: &Crowd, list: &mut List) {
    for held in &mut list.told {
        *held = held.behind(crowd.entries[crowd.find(held.handle())].told);
    }
}
