//! Where each value is live, as spans of the numbered instructions.

use cranelift_entity::SecondaryMap;
use nova_ir::graph::Lists;
use nova_mips::mir::{Access, InstId, VReg};

use super::Liveness;
use crate::Problem;

/// Instruction `i` reads its uses at point `2i` and writes its defs at `2i + 1`. The end is not included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

pub struct LiveRanges {
    /// In order, and at most one for each block.
    pub spans: Lists<VReg, Span>,
}

impl LiveRanges {
    /// Only the values that are `wanted` get any spans.
    pub fn new(problem: &Problem, liveness: &Liveness, wanted: impl Fn(VReg) -> bool) -> LiveRanges {
        let reading = |inst: InstId| 2 * inst.as_u32();
        // For the values that are live at the current point, where their span ends.
        let mut ends: SecondaryMap<VReg, Option<u32>> = SecondaryMap::new();
        let mut spans = Vec::new();
        for &block in problem.order().iter().rev() {
            let leaving = problem.cfg.successors(block).iter().flat_map(|&next| &liveness.live_in[next]);
            for &vreg in leaving.chain(problem.args(block)).filter(|&&vreg| wanted(vreg)) {
                ends[vreg] = Some(reading(problem.terminator(block)) + 2);
            }
            for inst in problem.insts(block).rev() {
                for operand in problem.operands(inst).iter().filter(|op| wanted(op.vreg)) {
                    let (at, end) = (reading(inst), &mut ends[operand.vreg]);
                    match operand.access {
                        Access::Use => *end = (*end).max(Some(at + 1)),
                        Access::LateUse => *end = (*end).max(Some(at + 2)),
                        Access::Def | Access::EarlyDef => {
                            let start = at + u32::from(operand.access == Access::Def);
                            spans.push((operand.vreg, Span { start, end: end.take().unwrap_or(at + 2) }));
                        }
                    }
                }
            }
            let start = reading(problem.first_inst(block));
            for &vreg in liveness.live_in[block].iter().chain(problem.params(block)) {
                spans.extend(ends[vreg].take().map(|end| (vreg, Span { start, end })));
            }
        }
        LiveRanges { spans: Lists::from_pairs(problem.vreg_count(), spans.iter().rev().copied()) }
    }
}
