//! Loops over lists of numbers, in the widest vector instructions that the processor has.
#![allow(unsafe_code)]

/// Runs `work`, compiled for AVX2 if that is there. What it calls must be inlined to gain from it.
#[inline(always)]
pub(crate) fn widest<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has AVX2, as was just checked.
        return unsafe { with_avx2(work) };
    }
    work()
}

/// How many are at least 0 and below `limit`.
#[inline]
pub(crate) fn count_below(values: &[i32], limit: i32) -> usize {
    widest(|| values.iter().map(|&it| u32::from((it as u32) < limit as u32)).sum::<u32>()) as usize
}

/// -1 if there are none.
#[inline]
pub(crate) fn highest(values: &[i32]) -> i32 {
    widest(|| values.iter().copied().fold(-1, i32::max))
}

/// The lowest, and how many are below `limit`.
#[inline]
pub(crate) fn lowest_and_count(values: &[i32], limit: i32) -> (i32, usize) {
    let add = |(low, count): (i32, u32), &it: &i32| (low.min(it), count + u32::from(it < limit));
    let (lowest, count) = widest(|| values.iter().fold((i32::MAX, 0), add));
    (lowest, count as usize)
}

/// The indexes of the first and the last that equal `wanted`, which one does.
#[inline]
pub(crate) fn first_and_last(values: &[i32], wanted: i32) -> (usize, usize) {
    let (first, last) = widest(|| {
        (0u32..).zip(values).fold((u32::MAX, 0), |(first, last), (index, &it)| {
            let mask = u32::from(it == wanted).wrapping_neg();
            (first.min(index | !mask), last.max(index & mask))
        })
    });
    (first as usize, last as usize)
}
