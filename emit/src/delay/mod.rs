//! Fills the slot after each branch, jump and call.
//!
//! The best filler comes from before, since it is useful on every path. Failing that, it is the first instruction of the
//! likelier successor, if running it on the other path does no harm or a branch-likely can skip it there.

mod reorder;

use cranelift_entity::SecondaryMap;
use nova_ir::graph::Cfg;
use nova_ir::{Block, table};
use nova_mips::liveness::Liveness;
use nova_mips::mir::{Function, Imm, Inst, Origin};
use nova_mips::{Effect, Opcode, Target};
use reorder::{can_swap, find_filler, fits_slot, is_harmless, is_traffic};

use crate::Options;

/// How far into a successor to look for an instruction that can go first.
const WINDOW: usize = 6;

/// What follows a block's terminator, and where that goes.
#[derive(Clone, Default)]
pub(crate) struct Ending {
    pub slot: Slot,
    /// Whether the terminator goes to the second instruction of its target.
    pub skips_first: bool,
    pub is_likely: bool,
}

#[derive(Clone, Default)]
pub(crate) enum Slot {
    #[default]
    Empty,
    Filled(Inst),
    /// The first instruction of the next block serves.
    Shared,
}

pub(crate) type Endings = SecondaryMap<Block, Ending>;

pub(crate) fn nop(after: &Inst) -> Inst {
    after.beside(Opcode::Nop, &[], Imm::None).with_origin(Origin::Nop)
}

/// The slots of calls are filled in place, and those of terminators given back.
pub(crate) fn fill(func: &mut Function, order: &[Block], Options { target, optimize, .. }: Options) -> Endings {
    let cfg = Cfg::new(func);
    let liveness = optimize.then(|| Liveness::new(func, &cfg));
    let is_within_reach = crate::branch_range::is_within_reach(func, order, target);
    let mut filler = Filler {
        func,
        liveness,
        target,
        is_within_reach,
        endings: table(cfg.block_count()),
        is_first_fixed: table(cfg.block_count()),
        cfg,
    };
    let mut unfilled = Vec::new();
    for (at, &block) in order.iter().enumerate() {
        let ending = filler.func.terminator(block).opcode;
        let falls_through = ending == Opcode::Jump && order.get(at + 1) == filler.func[block].successors.first();
        if !filler.fill_from_before(block, ending.has_delay_slot() && !falls_through) {
            unfilled.push(block);
        }
    }
    unfilled.sort_by(|&a, &b| filler.func[b].frequency.total_cmp(&filler.func[a].frequency));
    unfilled.into_iter().for_each(|block| filler.fill_from_after(block));
    filler.endings
}

struct Filler<'a> {
    func: &'a mut Function,
    cfg: Cfg,
    /// Without it nothing is known to be harmless.
    liveness: Option<Liveness>,
    target: Target,
    /// Whether a branch can go anywhere in the function.
    is_within_reach: bool,
    endings: Endings,
    /// Whether some slot relies on which instruction the block starts with.
    is_first_fixed: SecondaryMap<Block, bool>,
}

/// A way to fill a branch's slot from a successor.
struct Offer {
    way: usize,
    /// The index of the instruction in that successor.
    index: usize,
    is_likely: bool,
    gain: f32,
}

impl Filler<'_> {
    /// Says whether the terminator's slot is settled.
    fn fill_from_before(&mut self, block: Block, has_slot: bool) -> bool {
        let movable_from = self.fill_call_slots(block);
        if !has_slot {
            return true;
        }
        let movable = &self.func.body(block)[movable_from..];
        let Some((index, filler)) = find_filler(movable, self.func.terminator(block), self.target) else {
            return false;
        };
        self.func.insts.remove(block, movable_from + index);
        self.endings[block].slot = Slot::Filled(filler);
        true
    }

    /// Gives where the block goes on after its last call. Nothing moves over a call, or out of its slot.
    fn fill_call_slots(&mut self, block: Block) -> usize {
        let (insts, mut movable_from, mut nops) = (&mut self.func.insts[block], 0, Vec::new());
        for at in 0..insts.len() - 1 {
            if insts[at].opcode.has_delay_slot() {
                match find_filler(&insts[movable_from..at], &insts[at], self.target) {
                    Some((index, filler)) => {
                        insts[movable_from + index..=at].rotate_left(1);
                        insts[at] = filler;
                    }
                    None => nops.push((at + 1, nop(&insts[at]))),
                }
            } else if insts[at].effect() != Effect::Call {
                continue;
            }
            movable_from = at + 1;
        }
        movable_from += nops.len();
        self.func.insts.insert_all(block, nops);
        movable_from
    }

    fn fill_from_after(&mut self, block: Block) {
        let (data, terminator) = (&self.func[block], self.func.terminator(block));
        let offer = match (terminator.opcode, terminator.effect()) {
            (Opcode::Jump, _) => self.first_that(data.successors[0], |_| true).map(|index| Offer {
                way: 0,
                index,
                is_likely: false,
                gain: 1.0,
            }),
            (_, Effect::Branch) => self.best_offer(block),
            _ => None,
        };
        let Some(Offer { way, index, is_likely, .. }) = offer else { return };
        let source = data.successors[way];
        self.is_first_fixed[source] = true;
        if let Some(lone) = self.lone_instruction(source).filter(|_| way == 0) {
            // The successor is one instruction and a jump, and this slot and branch can do for both.
            self.endings[block] = Ending { slot: Slot::Filled(lone.clone()), skips_first: false, is_likely };
            self.func[block].successors[0] = self.func[source].successors[0];
            return;
        }
        self.func.insts[source][..=index].rotate_right(1);
        let slot = if way == 0 { Slot::Filled(self.func.insts[source][0].clone()) } else { Slot::Shared };
        self.endings[block] = Ending { slot, skips_first: way == 0, is_likely };
    }

    /// The instruction in the slot of a block that has nothing else but its jump.
    fn lone_instruction(&self, block: Block) -> Option<&Inst> {
        let ending = &self.endings[block];
        match (&self.func.insts[block], &ending.slot) {
            ([Inst { opcode: Opcode::Jump, .. }], Slot::Filled(inst))
                if self.is_within_reach && !ending.skips_first =>
            {
                Some(inst)
            }
            _ => None,
        }
    }

    fn best_offer(&self, block: Block) -> Option<Offer> {
        let successors = &self.func[block].successors;
        let own = self.func[block].frequency;
        let mut frequencies = [0, 1].map(|way| self.func[successors[way]].frequency.min(own));
        // A block with other predecessors says nothing about this edge, but its sibling may.
        if let Some(known) = (0..2).find(|&way| self.cfg.predecessors(successors[way]).len() == 1) {
            frequencies[1 - known] = own - frequencies[known];
        }
        let offer = |way: usize, is_likely: bool| {
            let (gain, waste) = (frequencies[way], frequencies[1 - way]);
            let live = self.liveness.as_ref().map(|liveness| liveness.live_in(successors[1 - way]));
            let may_run = |inst: &Inst| is_likely || live.is_some_and(|live| is_harmless(inst, live));
            let suits = |inst: &Inst| may_run(inst) && (gain > 1.5 * waste || !is_traffic(inst));
            let lone =
                self.lone_instruction(successors[way]).filter(|lone| way == 0 && suits(lone)).map(|_| (0, 2.0 * gain));
            let (index, gain) = lone.or_else(|| Some((self.first_that(successors[way], suits)?, gain)))?;
            Some(Offer { way, index, is_likely, gain })
        };
        let offers = [offer(0, false), offer(1, false), self.target.is_linux().then(|| offer(0, true)).flatten()];
        offers.into_iter().flatten().reduce(|best, next| if next.gain > best.gain { next } else { best })
    }

    /// The index of an instruction that suits, and that is the block's first or can be made so.
    fn first_that(&self, block: Block, suits: impl Fn(&Inst) -> bool) -> Option<usize> {
        let body = self.func.body(block);
        let window = body
            .iter()
            .take(if self.is_first_fixed[block] { 1 } else { WINDOW })
            .take_while(|inst| inst.effect() != Effect::Call);
        let can_go_first = |index: usize, inst| body[..index].iter().all(|earlier| can_swap(earlier, inst));
        window
            .enumerate()
            .position(|(index, inst)| fits_slot(inst, self.target) && suits(inst) && can_go_first(index, inst))
    }
}
