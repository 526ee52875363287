//! How much memory this process uses, on systems that tell, and giving back what it does not.
#![allow(unsafe_code)]

use std::time::{Duration, Instant};

const TRIM_EVERY: Duration = Duration::from_secs(3);

/// Gives the system the free memory that glibc would keep from a server's busiest moment for ever.
pub(super) struct Trimmer(Instant);

impl Trimmer {
    pub(super) fn new() -> Trimmer {
        // Left alone, glibc raises these after a burst, and no trim reaches what they then keep.
        // SAFETY: it takes plain numbers, and sets them under the allocator's own lock.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        unsafe {
            libc::mallopt(libc::M_MMAP_THRESHOLD, 4 << 20);
            libc::mallopt(libc::M_TRIM_THRESHOLD, 8 << 20);
        }
        Trimmer(Instant::now())
    }

    pub(super) fn trim_if_due(&mut self) {
        if self.0.elapsed() >= TRIM_EVERY {
            // SAFETY: it touches only free memory, and locks each arena that it works on.
            #[cfg(all(target_os = "linux", target_env = "gnu"))]
            unsafe {
                libc::malloc_trim(0)
            };
            self.0 = Instant::now();
        }
    }
}

/// The process's memory, where the system tells it as Linux does: `VmRSS` now, `VmHWM` at most.
pub(super) fn memory_mb(key: &str) -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

/// What is allocated and not yet freed, up to 4 GiB. Unlike resident memory, it leaves out the free
/// space that the allocator keeps from each thread's busiest moment.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(super) fn heap_mb() -> Option<f64> {
    // SAFETY: it takes no argument, and locks what it reads. `mallinfo2` would need glibc 2.33.
    let heap = unsafe { libc::mallinfo() };
    let bytes = (heap.uordblks as u32).wrapping_add(heap.hblkhd as u32);
    // Another allocator, such as a sanitizer's, leaves these at zero.
    (bytes > 0).then(|| f64::from(bytes) / f64::from(1 << 20))
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(super) fn heap_mb() -> Option<f64> {
    None
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn the_heap_counts_what_is_allocated_though_it_is_not_resident() {
    let untouched = std::hint::black_box(Vec::<u8>::with_capacity(1 << 30));
    assert!(heap_mb().unwrap() >= 1024.0 && memory_mb("VmRSS").unwrap() < 1024.0);
    drop(untouched);
}
