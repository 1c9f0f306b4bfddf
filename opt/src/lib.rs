//! The optimiser and the legaliser: SSA in, SSA out.
//!
//! [`optimize`] rewrites a linked module, and [`legalize`] brings functions into the form that instruction selection
//! accepts. `pipeline.rs` lists the passes in running order, and `docs/optimiser.md` explains them.

mod analysis;
mod cursor;
mod legal;
mod loops;
mod pass;
mod pipeline;
mod program;
mod runner;
mod scalar;
mod simplify;
mod variables;

use nova_ir::{Function, Module, Symbol, spelled_enum};
pub use pipeline::{legalize, optimize, prepare_library};

spelled_enum! {
    /// How hard to try.
    pub enum Level {
        /// Only what the machine needs.
        O0 = "0",
        /// Each source function keeps its body and its signature.
        O1 = "1",
        O2 = "2",
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    pub level: Level,
    /// What outside code can call or touch. Everything else may be changed or dropped.
    pub roots: Vec<Symbol>,
    /// How many registers of each class the allocator will have.
    pub int_registers: u32,
    pub float_registers: u32,
    /// Whether the machine has the instructions of MIPS32 Release 2.
    pub release2: bool,
}

/// Timing, dumps and verification hang off this, so that no pass repeats them. `()` observes nothing.
pub trait Observer: Sync {
    /// Calls `work` once: a pass over the function of that name, or over the whole module.
    fn run_pass(&self, pass: &'static str, function: Option<&str>, work: &mut dyn FnMut());

    /// While passes work on functions, those functions are not in `module`.
    fn after_pass(&self, pass: &'static str, module: &Module, function: Option<(Symbol, &Function)>);
}

impl Observer for () {
    fn run_pass(&self, _: &'static str, _: Option<&str>, work: &mut dyn FnMut()) {
        work();
    }

    fn after_pass(&self, _: &'static str, _: &Module, _: Option<(Symbol, &Function)>) {}
}
