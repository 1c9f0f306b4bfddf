//! Which values are live into each block.
//!
//! Each value is followed back from its uses, so the work is in proportion to the answer and not to the number of
//! values times the number of blocks.

use cranelift_entity::EntityRef;
use nova_ir::Block;
use nova_ir::graph::Lists;
use nova_mips::mir::VReg;

use super::DistantUses;
use crate::Problem;

pub struct Liveness {
    /// In the order of the values' numbers. A block's own parameters are not among them.
    pub live_in: Lists<Block, VReg>,
}

impl Liveness {
    /// An argument is used at the end of the block that passes it.
    pub fn new(problem: &Problem) -> Liveness {
        Liveness::of(problem, |_| true)
    }

    /// The same, for only the values that are `wanted`.
    pub fn of(problem: &Problem, wanted: impl Fn(VReg) -> bool) -> Liveness {
        let (cfg, uses) = (&problem.cfg, DistantUses::new(problem));
        // The last value that was found live into, or defined in, each block.
        let mut reached = vec![None; cfg.block_count()];
        let (mut pairs, mut pending) = (Vec::new(), Vec::new());
        for value in (0..problem.vreg_count()).map(VReg::new).filter(|&value| uses.exist(value) && wanted(value)) {
            problem.def_block(value).into_iter().for_each(|home| reached[home.index()] = Some(value));
            pending.extend(uses.of(value));
            while let Some(block) = pending.pop() {
                if reached[block.index()].replace(value) != Some(value) {
                    pairs.push((block, value));
                    cfg.predecessors(block).iter().for_each(|&from| pending.push(from));
                }
            }
        }
        Liveness { live_in: Lists::from_pairs(cfg.block_count(), pairs.iter().copied()) }
    }
}
