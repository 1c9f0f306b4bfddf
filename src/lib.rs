//! The nova compiler as a library.
//!
//! A [`Session`] takes files through the pipeline under one set of [`Options`]:
//!
//! ```text
//! source → SSA → optimised SSA → machine IR → allocated machine IR → final code → assembly
//! ```
//!
//! Any [`Allocator`], from this crate or another, can do the allocation, and a [`Comparison`] ranks several.

mod compare;
mod explain;
mod options;
mod pipeline;
mod session;

pub use compare::{CompareError, Comparison, Progress};
pub use explain::{ExplainError, Inquiry};
pub use nova_emit::assembly;
pub use nova_mips::code::Program;
pub use nova_mips::{RegisterLimit, Target};
pub use nova_opt::Level;
pub use nova_regalloc::{ALLOCATORS, Allocator, CalleeSaved};
pub use options::{Convention, Options};
pub use pipeline::{Allocated, Watcher};
pub use session::{Error, Session, Stage};
pub use {nova_ir as ir, nova_mips as mips, nova_regalloc as regalloc, nova_report as report};
