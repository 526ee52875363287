//! The snapshot cell, on the real `crossbeam-epoch`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use nearcast::probe::{self, Cell};

use super::plain::Plain;
use super::{explore, spawn};

struct Snapshot {
    serial: Plain,
    /// Stands for its memory: 1 until that is freed.
    allocation: Arc<Plain>,
    frees: Arc<AtomicUsize>,
}

impl Snapshot {
    fn new(serial: u64, frees: &Arc<AtomicUsize>) -> Snapshot {
        let allocation = Arc::new(Plain::new(1));
        Snapshot { serial: Plain::new(serial), allocation, frees: Arc::clone(frees) }
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.allocation.write(0);
            self.frees.fetch_add(1, Relaxed);
        }
    }
}

/// A cell whose first snapshot may be followed only before it is freed.
fn watched_cell(frees: &Arc<AtomicUsize>) -> Arc<Cell<Snapshot>> {
    let first = Snapshot::new(1, frees);
    let allocation = Arc::clone(&first.allocation);
    let (cell, address) = Cell::new(first);
    probe::on_follow(move |followed| {
        assert!(followed != address || allocation.read() == 1, "a freed snapshot is read");
    });
    Arc::new(cell)
}

#[test]
fn a_snapshot_is_read_whole_and_freed_only_when_no_reader_can_reach_it() {
    static WAS_FREED_MEANWHILE: AtomicBool = AtomicBool::new(false);
    explore(Some(2), || {
        let frees = Arc::new(AtomicUsize::new(0));
        probe::with_real_epoch(|| {
            let cell = watched_cell(&frees);
            let shared = Arc::clone(&cell);
            let reader = spawn(move || shared.load().serial.read());
            cell.publish(Snapshot::new(2, &frees));
            probe::reclaim();
            WAS_FREED_MEANWHILE.fetch_or(frees.load(Relaxed) > 0, Relaxed);
            assert!(matches!(reader.join().unwrap(), 1 | 2));
        });
        assert_eq!(frees.load(Relaxed), 2);
    });
    assert!(WAS_FREED_MEANWHILE.load(Relaxed), "no schedule reclaimed while the reader ran");
}

/// The real epoch's fences would hide a weak publish, and nothing promises that they stay.
#[test]
fn a_publish_needs_no_help_from_the_epoch_to_be_seen_whole() {
    explore(None, || {
        probe::with_no_reclamation(|| {
            let cell = Arc::new(Cell::new(Plain::new(1)).0);
            let shared = Arc::clone(&cell);
            let reader = spawn(move || [shared.load().read(), shared.load().read()]);
            cell.publish(Plain::new(2));
            assert!(matches!(reader.join().unwrap(), [1, 1] | [1, 2] | [2, 2]));
        });
    });
}

#[test]
fn of_two_scenes_offered_at_once_the_newer_stays() {
    explore(None, || {
        let frees = Arc::new(AtomicUsize::new(0));
        probe::with_no_reclamation(|| {
            let cell = watched_cell(&frees);
            let offer = |serial| {
                let (cell, frees) = (Arc::clone(&cell), Arc::clone(&frees));
                spawn(move || {
                    cell.publish_newer(Snapshot::new(serial, &frees), |it| it.serial.read())
                })
            };
            let [_, newer] = [offer(2), offer(3)].map(|thread| thread.join().unwrap());
            assert!(newer);
            assert_eq!(cell.load().serial.read(), 3);
        });
        assert_eq!(frees.load(Relaxed), 3);
    });
}
