//! The project's own tools. They drive the `nova` binary as a user would, beside GCC, LLVM and QEMU.

pub mod bench;
pub mod differential;
mod process;

pub use process::build_nova;
