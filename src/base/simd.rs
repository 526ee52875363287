//! Loops over lists of numbers, in the widest vector instructions that the processor has.
#![allow(unsafe_code)]

/// Runs `work`, compiled for AVX2 if that is there. It gains only if it is inlined, with all that it calls.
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
    widest(
        #[inline(always)]
        || values.iter().map(|&it| u32::from((it as u32) < limit as u32)).sum::<u32>(),
    ) as usize
}

/// -1 if there are none.
#[inline]
pub(crate) fn highest(values: &[i32]) -> i32 {
    widest(
        #[inline(always)]
        || values.iter().copied().fold(-1, i32::max),
    )
}

/// The lowest, and how many are below `limit`.
#[inline]
pub(crate) fn lowest_and_count(values: &[i32], limit: i32) -> (i32, usize) {
    let add = |(low, count): (i32, u32), &it: &i32| (low.min(it), count + u32::from(it < limit));
    let (lowest, count) = widest(
        #[inline(always)]
        || values.iter().fold((i32::MAX, 0), add),
    );
    (lowest, count as usize)
}

/// The index of the first that equals `wanted`.
#[inline]
pub(crate) fn position(values: &[i32], wanted: i32) -> Option<usize> {
    let has_it = |chunk: &[i32; 16]| chunk.iter().fold(false, |found, &it| found | (it == wanted));
    let start = 16
        * widest(
            #[inline(always)]
            || values.as_chunks().0.iter().take_while(|it| !has_it(it)).count(),
        );
    Some(start + values[start..].iter().position(|&it| it == wanted)?)
}
