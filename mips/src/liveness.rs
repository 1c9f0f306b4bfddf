//! Which register units are live in a function whose registers have been allocated.
//!
//! A reserved register is live everywhere, the constant one nowhere, and an unallocatable one like any other.

use std::collections::VecDeque;

use cranelift_entity::{EntityRef, SecondaryMap};
use nova_ir::graph::Cfg;
use nova_ir::{Block, table};

use crate::mir::{Function, Inst};
use crate::{Effect, RegSet};

pub struct Liveness {
    live_in: SecondaryMap<Block, RegSet>,
    reserved: RegSet,
    preserved: RegSet,
}

impl Liveness {
    pub fn new(func: &Function, cfg: &Cfg) -> Liveness {
        let blocks = func.blocks.len();
        let mut liveness =
            Liveness { live_in: table(blocks), reserved: func.reserved, preserved: func.preserved.units() };
        let (mut written, mut is_pending) = (table::<Block, RegSet>(blocks), vec![true; blocks]);
        // The blocks go backward as their instructions do, so that the processor can read ahead.
        for &block in cfg.order().iter().rev() {
            let (mut live, mut writes) = (RegSet::EMPTY, RegSet::EMPTY);
            for inst in func.insts[block].iter().rev() {
                let own = inst.writes();
                (writes, live) = (writes | own, (live - own) | liveness.needed_by(inst));
            }
            (written[block], liveness.live_in[block]) = (writes, live);
        }
        // A block comes up again only when a successor has gained a register, so this is linear however the cycles lie.
        let mut pending: VecDeque<Block> = cfg.order().iter().rev().copied().collect();
        while let Some(block) = pending.pop_front() {
            is_pending[block.index()] = false;
            let arriving = liveness.live_out(func, block) - written[block] - liveness.live_in[block];
            if !arriving.is_empty() {
                liveness.live_in[block] |= arriving;
                let idle = |from: &&Block| !std::mem::replace(&mut is_pending[from.index()], true);
                pending.extend(cfg.predecessors(block).iter().filter(idle));
            }
        }
        liveness
    }

    pub fn live_in(&self, block: Block) -> RegSet {
        self.live_in[block]
    }

    /// What is live after the terminator.
    pub fn live_out(&self, func: &Function, block: Block) -> RegSet {
        func[block].successors.iter().fold(self.reserved, |live, &next| live | self.live_in[next])
    }

    /// What is live before an instruction, given what is live after it.
    #[inline]
    pub fn before(&self, inst: &Inst, after: RegSet) -> RegSet {
        (after - inst.writes()) | self.needed_by(inst)
    }

    #[inline]
    fn needed_by(&self, inst: &Inst) -> RegSet {
        let handed_back = if inst.effect() == Effect::Return { self.preserved } else { RegSet::EMPTY };
        inst.reads() | handed_back | self.reserved
    }
}
