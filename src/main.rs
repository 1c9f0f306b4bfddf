//! The `nova` command.

mod cli;

/// A compilation makes many small allocations, and is over before the system allocator has warmed up.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    // Everything has been written and flushed. An ordinary exit would have the allocator give memory back bit by bit.
    signal_hook::low_level::exit(cli::main().into())
}
