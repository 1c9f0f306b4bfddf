//! Instruction selection: legal SSA to machine IR on virtual registers.
//!
//! Needs: no `i64`, switch, copy or fill; no rotation without Release 2.
//! Gives: machine IR in SSA, with no critical edges, that no allocator's choices have touched yet.
//!
//! Blocks are selected backward, so that an instruction is only emitted if a later one asked for its register rather
//! than folding it in. Constants are then placed where they run least often.

mod accumulate;
mod arithmetic;
mod blocks;
mod calls;
mod conditions;
mod constants;
mod floats;
mod frame;
mod memory;
mod plan;
mod selector;
mod shared;
mod updates;
mod wide_sums;

use nova_mips::{RegisterLimit, Target};
pub use plan::Plan;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub target: Target,
    pub registers: RegisterLimit,
    /// Whether to spend time on hoisting constants and shortening live ranges.
    pub optimize: bool,
    /// Whether internal functions may leave o32.
    pub tailored: bool,
    /// Whether the busiest data is reached from `$gp`.
    pub small_data: bool,
    /// Whether other code is linked with this, and so owns `$gp`.
    pub library: bool,
}
