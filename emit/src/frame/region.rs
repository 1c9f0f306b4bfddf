//! Shrink-wrapping: the smallest region around some blocks that a path enters once and leaves once.
//!
//! A block is inside if it comes after a needy block and before one. So a cycle is inside or outside as a whole, and
//! code on the edges into and out of the region runs at most once for each call. A block that never returns stays
//! inside, since nothing has to be undone there.

use cranelift_entity::EntitySet;
use nova_ir::Block;
use nova_ir::graph::Cfg;
use nova_mips::Effect;
use nova_mips::mir::{Function, Inst};

pub(super) type Region = EntitySet<Block>;

pub(super) struct Wrapper<'a> {
    cfg: &'a Cfg,
    /// The blocks from which a return can be reached.
    returning: Region,
}

impl<'a> Wrapper<'a> {
    pub fn new(func: &Function, cfg: &'a Cfg) -> Wrapper<'a> {
        let returns = |block: Block| func[block].terminator().effect() == Effect::Return;
        Wrapper { cfg, returning: closure(cfg, returns, Cfg::predecessors) }
    }

    pub fn everywhere(&self) -> Region {
        closure(self.cfg, |_| true, Cfg::successors)
    }

    /// Around the needy blocks. Those that are `lasting` make all that follows them needy.
    pub fn around(&self, needy: impl Fn(Block) -> bool, lasting: impl Fn(Block) -> bool) -> Region {
        let lasting = closure(self.cfg, lasting, Cfg::successors);
        let needy = closure(self.cfg, |block| lasting.contains(block) || needy(block), |_, _| &[]);
        self.between(|block| needy.contains(block), |block| needy.contains(block))
    }

    /// Around the needy blocks, for something that matters only if the function returns.
    pub fn keeping_for_return(&self, needy: impl Fn(Block) -> bool) -> Region {
        self.between(|block| needy(block) && self.returning.contains(block), &needy)
    }

    fn between(&self, opens: impl Fn(Block) -> bool, closes: impl Fn(Block) -> bool) -> Region {
        let after = closure(self.cfg, opens, Cfg::successors);
        let before = closure(self.cfg, closes, Cfg::predecessors);
        let mut region = Region::new();
        region.extend(after.iter().filter(|&block| before.contains(block) || !self.returning.contains(block)));
        region
    }

    /// Puts code on the ways into a region and out of it, outside whatever earlier calls put there.
    pub fn surround(&self, func: &mut Function, region: &Region, entering: &[Inst], leaving: &[Inst]) {
        let mut insert = |block: Block, at_start: bool, code: &[Inst]| {
            let is_entry = block == func.entry();
            let insts = &mut func[block].insts;
            let at = if at_start { usize::from(is_entry) } else { insts.len() - 1 };
            let beside = &insts[if at_start { 0 } else { at }];
            let (pos, source) = (beside.pos, beside.source);
            insts.splice(at..at, code.iter().map(|inst| Inst { pos, source, ..inst.clone() }));
        };
        for &block in self.cfg.order() {
            let is_inside = region.contains(block);
            let code = if is_inside { entering } else { leaving };
            let predecessors = self.cfg.predecessors(block);
            let crossing = predecessors.iter().copied().filter(|&from| region.contains(from) != is_inside);
            if predecessors.is_empty() {
                insert(block, true, if is_inside { code } else { &[] });
            } else if crossing.clone().count() == predecessors.len() {
                insert(block, true, code);
            } else {
                crossing.for_each(|from| insert(from, false, code));
            }
            if is_inside && self.cfg.successors(block).is_empty() && self.returning.contains(block) {
                insert(block, false, leaving);
            }
        }
    }
}

/// The seeds, and all that they lead to.
fn closure(cfg: &Cfg, is_seed: impl Fn(Block) -> bool, next: fn(&Cfg, Block) -> &[Block]) -> Region {
    let mut reached = Region::with_capacity(cfg.block_count());
    let mut pending: Vec<Block> = cfg.order().iter().copied().filter(|&block| is_seed(block)).collect();
    while let Some(block) = pending.pop() {
        if reached.insert(block) {
            pending.extend_from_slice(next(cfg, block));
        }
    }
    reached
}
