//! Which register units are live in a function whose registers have been allocated.
//!
//! A reserved register is live everywhere, the constant one nowhere, and an unallocatable one like any other.

use cranelift_entity::SecondaryMap;
use nova_ir::Block;
use nova_ir::graph::Cfg;

use crate::mir::{Function, Inst};
use crate::{Effect, RegSet};

pub struct Liveness {
    live_in: SecondaryMap<Block, RegSet>,
    reserved: RegSet,
    preserved: RegSet,
}

impl Liveness {
    pub fn new(func: &Function, cfg: &Cfg) -> Liveness {
        let mut liveness =
            Liveness { live_in: SecondaryMap::new(), reserved: func.reserved, preserved: func.preserved.units() };
        let mut written: SecondaryMap<Block, RegSet> = SecondaryMap::with_capacity(func.blocks.len());
        for &block in cfg.order() {
            let mut live = RegSet::EMPTY;
            for inst in func[block].insts.iter().rev() {
                written[block] |= inst.writes();
                live = liveness.before(inst, live);
            }
            liveness.live_in[block] = live;
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in cfg.order().iter().rev() {
                let arriving = liveness.live_out(func, block) - written[block] - liveness.live_in[block];
                liveness.live_in[block] |= arriving;
                changed |= !arriving.is_empty();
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
        let handed_back = if inst.effect() == Effect::Return { self.preserved } else { RegSet::EMPTY };
        (after - inst.writes()) | inst.reads() | handed_back | self.reserved
    }
}
