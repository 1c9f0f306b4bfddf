//! Shrink-wrapping: the smallest region around some blocks that a path enters once and leaves once.
//!
//! A block is inside if it comes after a needy block and before one. So a cycle is inside or outside as a whole, and
//! code on the edges into and out of the region runs at most once for each call. A block that never returns stays
//! inside, since nothing has to be undone there.
//!
//! Each register has a region of its own, and they are all found at once. The frame's is that of `$sp`.

use cranelift_entity::SecondaryMap;
use nova_ir::graph::Cfg;
use nova_ir::{Block, table};
use nova_mips::mir::{Function, Inst};
use nova_mips::{PReg, RegSet};

/// For each block, the registers in whose region it is.
pub(super) type Regions = SecondaryMap<Block, RegSet>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Crossing {
    Entering,
    Leaving,
}

pub(super) struct Wrapper<'a> {
    cfg: &'a Cfg,
    registers: RegSet,
    /// All the registers for a block from which a return can be reached, and none for the others.
    returning: Regions,
}

impl<'a> Wrapper<'a> {
    pub fn new(func: &Function, cfg: &'a Cfg, registers: RegSet) -> Wrapper<'a> {
        let returns = |block: Block| func.returns(block);
        let returning = spread(cfg, |block| if returns(block) { registers } else { RegSet::EMPTY }, Cfg::predecessors);
        Wrapper { cfg, registers, returning }
    }

    pub fn everywhere(&self) -> Regions {
        Regions::with_default(self.registers)
    }

    /// Around the blocks that need each register. Where the need is `lasting`, all that follows has it too.
    pub fn around(&self, needs: impl Fn(Block) -> RegSet, lasting: impl Fn(Block) -> RegSet) -> Regions {
        let mut needy = spread(self.cfg, lasting, Cfg::successors);
        self.cfg.order().iter().for_each(|&block| needy[block] |= needs(block));
        self.between(|block| needy[block], |block| needy[block])
    }

    /// Around the blocks that need each register, for something that matters only if the function returns.
    pub fn keeping_for_return(&self, needs: impl Fn(Block) -> RegSet) -> Regions {
        self.between(|block| needs(block) & self.returning[block], &needs)
    }

    fn between(&self, opens: impl Fn(Block) -> RegSet, closes: impl Fn(Block) -> RegSet) -> Regions {
        let (mut inside, before) =
            (spread(self.cfg, opens, Cfg::successors), spread(self.cfg, closes, Cfg::predecessors));
        self.cfg.order().iter().for_each(|&block| inside[block] -= self.returning[block] - before[block]);
        inside
    }

    /// Puts each register's code on the ways into its region and out of it, outside whatever earlier calls put there.
    pub fn surround<'c>(&self, func: &mut Function, inside: &Regions, code: impl Fn(PReg, Crossing) -> &'c [Inst]) {
        let mut insert = |block: Block, at_start: bool, crossing: RegSet, entered: RegSet| {
            if crossing.is_empty() {
                return;
            }
            let code_of = |reg| code(reg, if entered.contains(reg) { Crossing::Entering } else { Crossing::Leaving });
            let at = if at_start { usize::from(block == func.entry()) } else { func.body(block).len() };
            let Inst { pos, source, .. } = func.insts[block][if at_start { 0 } else { at }];
            let mut pieces: Vec<&[Inst]> = crossing.iter().map(code_of).collect();
            if at_start {
                pieces.reverse();
            }
            let placed = pieces.into_iter().flatten().map(|inst| (at, Inst { pos, source, ..inst.clone() }));
            func.insts.insert_all(block, placed.collect());
        };
        for &block in self.cfg.order() {
            let (here, predecessors) = (inside[block], self.cfg.predecessors(block));
            let crossing = |from: Block| (inside[from] - here) | (here - inside[from]);
            let on_every_way = predecessors.iter().map(|&from| crossing(from)).reduce(|all, next| all & next);
            let on_every_way = on_every_way.unwrap_or(here);
            insert(block, true, on_every_way, here);
            predecessors.iter().for_each(|&from| insert(from, false, crossing(from) - on_every_way, here));
            if self.cfg.successors(block).is_empty() {
                insert(block, false, here & self.returning[block], RegSet::EMPTY);
            }
        }
    }
}

/// Each block's own registers, and those of all the blocks that lead to it.
fn spread(cfg: &Cfg, own: impl Fn(Block) -> RegSet, next: impl Fn(&Cfg, Block) -> &[Block]) -> Regions {
    let (mut reached, mut pending): (Regions, _) = (table(cfg.block_count()), Vec::new());
    for &seed in cfg.order() {
        // A block is revisited only for a register that it lacked, so the walk ends.
        let registers = own(seed) - reached[seed];
        pending.extend((!registers.is_empty()).then_some(seed));
        reached[seed] |= registers;
        while let Some(block) = pending.pop() {
            for &to in next(cfg, block) {
                if !(registers - reached[to]).is_empty() {
                    reached[to] |= registers;
                    pending.push(to);
                }
            }
        }
    }
    reached
}
