//! Spreads the reading of a large store over the processors.

use rayon::prelude::*;

/// Fewer items than this are not worth starting threads for, least of all in a hook.
const LEAST_ITEMS: usize = 32;

/// `work` for each item, in order.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
    if items.len() < LEAST_ITEMS {
        items.iter().map(work).collect()
    } else {
        items.par_iter().map(work).collect()
    }
}
