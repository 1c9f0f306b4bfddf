//! Shares work on many functions among the cores, when there is enough of it to pay for the threads.
//!
//! Guarantees: the results are in the order of the items, whatever the number of threads.

use std::sync::LazyLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The instructions, beside those of the largest item, from which waking the threads is quicker than going on alone.
const WORTH_SHARING: usize = 2000;
const STACK_SIZE: usize = 64 << 20;

/// None where the system grants no more threads. `RAYON_NUM_THREADS` sets their number.
static THREADS: LazyLock<Option<ThreadPool>> =
    LazyLock::new(|| ThreadPoolBuilder::new().stack_size(STACK_SIZE).build().ok());

/// Does `work` on each item. `size` gives about how many instructions an item has.
pub fn map<T: Send, R: Send>(items: Vec<T>, size: impl Fn(&T) -> usize, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let (total, largest) = items.iter().map(size).fold((0, 0), |(total, most), size| (total + size, size.max(most)));
    if total - largest >= WORTH_SHARING
        && let Some(threads) = &*THREADS
    {
        return threads.install(|| items.into_par_iter().map(&work).collect());
    }
    items.into_iter().map(work).collect()
}
