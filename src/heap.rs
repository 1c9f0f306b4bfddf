//! The command's memory allocator.

use libmimalloc_sys::{mi_option_set_default, mi_option_t};

/// A compilation makes many small allocations, and is over before the system allocator has warmed up.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `mi_option_purge_delay` in `mimalloc.h`, which the crate does not name.
const PURGE_DELAY: mi_option_t = 15;

/// Has freed memory go back to the system after a second. By default it goes after 10 ms, just before the next pass
/// asks for it again. Call this before any thread is started.
pub fn keep_freed_memory() {
    // SAFETY: the function only stores a number, and no other thread can be reading it.
    #[expect(unsafe_code)]
    unsafe {
        mi_option_set_default(PURGE_DELAY, 1000)
    }
}
