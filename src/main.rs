//! The `nova` command.

mod cli;
mod heap;

fn main() {
    heap::keep_freed_memory();
    // Everything has been written and flushed. An ordinary exit would have the allocator give memory back bit by bit.
    signal_hook::low_level::exit(cli::main().into())
}
