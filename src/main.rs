//! The `nova` command.

mod cli;

/// A compilation makes many small allocations, and is over before the system allocator has warmed up.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
