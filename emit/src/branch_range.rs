//! Turns a branch that may not reach its target into the opposite branch around a jump.
//!
//! Distances are measured as if every branch were relaxed and every delay slot empty, so one pass is enough.

use cranelift_entity::SecondaryMap;
use nova_ir::Block;
use nova_mips::mir::{Function, Inst};
use nova_mips::{Effect, Target};

use crate::layout::{add_jump, invert};

/// The most words that one instruction can come to.
const LONGEST: u32 = 4;

/// Whether the function is so short that a branch can go anywhere in it.
pub(crate) fn is_within_reach(func: &Function, order: &[Block], target: Target) -> bool {
    order.iter().map(|&block| func.insts[block].len() as u32).sum::<u32>() < target.branch_range() / LONGEST
}

pub(crate) fn relax(func: &mut Function, order: &mut Vec<Block>, target: Target) {
    if is_within_reach(func, order, target) {
        return;
    }
    let words = |inst: &Inst| {
        if inst.opcode.is_terminator() { LONGEST } else { inst.words(target) + u32::from(inst.opcode.has_delay_slot()) }
    };
    let mut spans: SecondaryMap<Block, (u32, u32)> = SecondaryMap::new();
    let mut end = 0;
    for &block in order.iter() {
        let start = end;
        end += func.insts[block].iter().map(words).sum::<u32>();
        spans[block] = (start, end);
    }
    for block in std::mem::take(order) {
        order.push(block);
        let is_branch = func.terminator(block).effect() == Effect::Branch;
        if is_branch && spans[func[block].successors[0]].0.abs_diff(spans[block].1) > target.branch_range() {
            invert(func, block);
            order.push(add_jump(func, block, func[block].frequency / 2.0));
        }
    }
}
