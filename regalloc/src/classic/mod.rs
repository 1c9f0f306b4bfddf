//! The allocators of the textbooks, which work outside SSA, and what they share.
//!
//! A global one reads the function as a [`working_copy::WorkingCopy`], in which block parameters and fixed operands have
//! become copies, and answers with a [`placement::Placement`]: which value is in which register when. [`resolve`] turns
//! that into edits. The [`local`] ones look at one block at a time, and write their edits as they go.

mod chaitin_briggs;
mod interference;
mod linear_scan;
mod local;
mod placement;
mod priority;
mod resolve;
mod spill_cost;
mod webs;
mod working_copy;

pub(crate) use chaitin_briggs::ChaitinBriggs;
pub(crate) use linear_scan::LinearScan;
pub(crate) use local::{BottomUp, Fast, TopDown};
use nova_mips::RegSet;
pub(crate) use priority::Priority;

/// The registers that are in both sets if there are any, and else all of the first.
#[inline]
fn prefer(registers: RegSet, preferred: RegSet) -> RegSet {
    if registers.intersects(preferred) { registers & preferred } else { registers }
}

/// The registers that are in none of the sets.
fn without(registers: RegSet, sets: &[RegSet]) -> RegSet {
    let left = sets.iter().try_fold(registers, |left, &set| Some(left - set).filter(|left| !left.is_empty()));
    left.unwrap_or_default()
}

/// A cost or a gain, in a form that can be sorted.
#[derive(Clone, Copy, PartialEq)]
struct Weight(f32);

impl Eq for Weight {}

impl Ord for Weight {
    fn cmp(&self, other: &Weight) -> std::cmp::Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Weight {
    fn partial_cmp(&self, other: &Weight) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}
