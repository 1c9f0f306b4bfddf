//! The allocators that look at one block at a time. Between blocks, every value is in memory.
//!
//! They share the [`registers`] with their states, and the [`scans`] over an instruction's operands. Each is a
//! [`Policy`]: it says which register a value gets.

mod bottom_up;
mod fast;
mod registers;
mod scans;
mod top_down;
mod uses;

pub(crate) use bottom_up::BottomUp;
pub(crate) use fast::Fast;
use nova_ir::Block;
use nova_mips::mir::{InstId, VReg};
use nova_mips::{PReg, RegSet};
use registers::Registers;
pub(crate) use top_down::TopDown;

/// A value that needs a register.
#[derive(Clone, Copy)]
struct Request {
    value: VReg,
    inst: InstId,
    /// Of the value's bank, and never empty. Whatever is in the chosen one is evicted.
    allowed: RegSet,
    /// The register that the value is copied from.
    source: Option<PReg>,
}

/// A register, and the reason for it.
type Choice = (PReg, &'static str);

trait Policy {
    /// Why the value that was in a chosen register was the one to go.
    const EVICTION: &'static str;

    fn begin_block(&mut self, _registers: &Registers, _block: Block) {}

    fn choose(&self, registers: &Registers, request: Request) -> Choice;

    /// Where a value goes that cannot stay in its register, if not to memory. All the allowed registers are free.
    fn relocate(&self, registers: &Registers, request: Request) -> Option<Choice>;

    /// Whether a value may stay after an instruction in the register that the instruction had it in.
    fn may_stay(&self, _value: VReg, _register: PReg) -> bool {
        true
    }
}
