//! Register allocation: one contract, the allocators behind it, and one checker and one rewriter for them all.
//!
//! An [`Allocator`] is given a [`Problem`], which it cannot change, and answers with an [`Allocation`]. [`check`] proves
//! the answer right, and [`rewrite()`] applies it. Before that, [`Conventions`] settles what each call passes where and
//! what it clobbers, and [`CalleeSaved`] how the function keeps its caller's registers.

mod allocation;
mod callee_saved;
mod checker;
mod classic;
mod conventions;
mod cranelift;
mod frame_slots;
mod problem;
mod rewrite;
pub mod shared;
mod spill_all;
mod ssa;
mod trace;

pub use allocation::{Allocation, Edit, Location, Source, SpillSlot};
pub use callee_saved::CalleeSaved;
pub use checker::{CheckError, Found, check};
pub use conventions::{CallGroup, Conventions, call_waves};
pub use problem::{Demands, Operand, Problem, TooFewRegisters};
pub use rewrite::rewrite;
pub use trace::{Action, Event, Trace};

pub trait Allocator: Sync {
    /// What `--regalloc` calls it.
    fn name(&self) -> &'static str;

    /// What it is, in one line.
    fn description(&self) -> &'static str;

    /// The strategy that it does better with.
    fn callee_saved(&self) -> CalleeSaved {
        CalleeSaved::Prologue
    }

    /// Every [`Problem`] has an allocation, so this cannot fail.
    fn allocate(&self, problem: &Problem, trace: &mut Trace) -> Allocation;
}

impl std::fmt::Debug for dyn Allocator {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

pub const DEFAULT_ALLOCATOR: &dyn Allocator = &ssa::Ssa;

/// The built-in allocators, the default first.
pub const ALLOCATORS: &[&dyn Allocator] = &[
    DEFAULT_ALLOCATOR,
    &spill_all::SpillAll,
    &classic::TopDown,
    &classic::BottomUp,
    &classic::Fast,
    &classic::LinearScan,
    &classic::Priority,
    &classic::ChaitinBriggs,
    &cranelift::Regalloc2,
];
