//! Which values are in registers where: what spilling hands to assignment.
//!
//! A value is in a register from its definition, a reload or a block's entry, for as long as its operands say `keeps`.

use cranelift_entity::{EntityRef, PrimaryMap};
use nova_ir::Block;
use nova_mips::mir::VReg;

use super::grid::{Cell, Edge, Grid, Handover, Lanes, Passage, Strip, each_lane};
use super::next_use::{NEVER, NextUses};
use crate::Problem;

/// The values of a strip that are in registers at one end of its block.
#[derive(Clone, Copy, Default)]
pub(super) struct Held {
    pub all: Lanes,
    /// Memory does not have these. It says nothing of the values that are not held.
    pub dirty: Lanes,
    /// The registers that something will read. The others are free from their last use on.
    pub needed: Lanes,
}

#[derive(Clone, Copy, Default)]
pub(super) struct StripResidence {
    pub entry: Held,
    pub exit: Held,
    /// Of the needed entries, those that more than a store at the block's start reads.
    pub kept: Lanes,
    /// What stays in a register through the block without being used.
    pub untouched: Lanes,
    /// What is not to be in a register at the block's start.
    pub barred: Lanes,
}

#[derive(Clone, Copy, Default)]
pub(super) struct OperandResidence {
    /// Whether its register is read again. Of the operands that one instruction has for a value, the last decides.
    pub keeps: bool,
    /// Whether it is a use that finds its value in no register.
    pub is_fetched: bool,
}

pub(super) struct Residence {
    pub strips: PrimaryMap<Strip, StripResidence>,
    pub operands: Vec<OperandResidence>,
    /// The last operand in its block of each value that is still in a register at the block's end.
    pub last_operands: Vec<u32>,
    /// The arguments of parameters that start in memory, each with the block that passes it.
    pub memory_handovers: Vec<(Block, Handover)>,
    /// The blocks in which a value loses its register while memory does not have it.
    pub evictions: Vec<(VReg, Block)>,
}

impl Residence {
    pub fn new(problem: &Problem, grid: &Grid) -> Residence {
        Residence {
            strips: vec![StripResidence::default(); grid.strip_count()].into(),
            operands: vec![OperandResidence::default(); problem.operand_count()],
            last_operands: Vec::with_capacity(4 * grid.edges.len()),
            memory_handovers: Vec::new(),
            evictions: Vec::new(),
        }
    }

    #[inline]
    pub fn is_held_at_entry(&self, cell: Cell) -> bool {
        cell.is_in(self.strips[cell.strip()].entry.all)
    }

    #[inline]
    pub fn is_held_at_exit(&self, cell: Cell) -> bool {
        cell.is_in(self.strips[cell.strip()].exit.all)
    }

    #[inline]
    pub fn is_dirty_at_exit(&self, cell: Cell) -> bool {
        let exit = self.strips[cell.strip()].exit;
        cell.is_in(exit.all & exit.dirty)
    }

    /// The values that cross an edge from a register to a register that is needed.
    #[inline]
    fn carried(&self, passage: &Passage) -> Lanes {
        passage.live & self.strips[passage.from].exit.all & self.strips[passage.to].entry.needed
    }

    /// The same for an argument.
    #[inline]
    fn is_carried(&self, handover: &Handover) -> bool {
        handover.param.is_in(self.strips[handover.param.strip()].entry.needed) && self.is_held_at_exit(handover.arg)
    }

    /// Shows the cells, at an edge's source and at its target, of each value that is carried over it.
    #[inline]
    pub fn for_each_carried(&self, grid: &Grid, edge: &Edge, mut visit: impl FnMut(Cell, Cell)) {
        for passage in grid.passages(edge) {
            each_lane(self.carried(passage)).for_each(|lane| visit(passage.from.cell(lane), passage.to.cell(lane)));
        }
        grid.handovers(edge).iter().filter(|it| self.is_carried(it)).for_each(|it| visit(it.arg, it.param));
    }

    /// The same for those of the `wanted` entries of the target that the source has in no register.
    #[inline]
    pub fn for_each_reload(
        &self,
        grid: &Grid,
        edge: &Edge,
        wanted: fn(Held) -> Lanes,
        mut visit: impl FnMut(Cell, Cell),
    ) {
        for passage in grid.passages(edge) {
            let missing = wanted(self.strips[passage.to].entry) & !self.strips[passage.from].exit.all;
            each_lane(passage.live & missing).for_each(|lane| visit(passage.from.cell(lane), passage.to.cell(lane)));
        }
        for &Handover { arg, param } in grid.handovers(edge) {
            if param.is_in(wanted(self.strips[param.strip()].entry)) && !self.is_held_at_exit(arg) {
                visit(arg, param);
            }
        }
    }

    /// Finds what the edges leave to memory, once both ends of each are known.
    pub fn reconcile_edges(&mut self, grid: &Grid, next_uses: &NextUses) {
        for edge in grid.edges.iter().filter(|edge| edge.is_jump) {
            for passage in grid.passages(edge) {
                let (exit, entry) = (self.strips[passage.from].exit, self.strips[passage.to].entry);
                for cell in passage.from.cells(passage.live & exit.all & exit.dirty & !(entry.all & entry.dirty)) {
                    self.evictions.push((grid.values[cell], edge.site));
                }
            }
            for &handover in grid.handovers(edge) {
                if !self.is_held_at_entry(handover.param) && next_uses.at_entry[handover.param] != NEVER {
                    self.memory_handovers.push((edge.site, handover));
                }
            }
        }
    }

    /// Notes that registers are read after their block's end. Tells whether that makes more entries needed.
    #[inline]
    pub fn need_exits(&mut self, strip: Strip, lanes: Lanes) -> bool {
        let state = &mut self.strips[strip];
        let (through, before) = (lanes & state.untouched, state.entry.needed);
        state.exit.needed |= lanes;
        state.kept |= through;
        state.entry.needed |= through;
        state.entry.needed != before
    }

    /// Carries need backward over the edges. A block comes up again only if it has gained an entry, of which it has no
    /// more than there are registers.
    pub fn mark_needed(&mut self, problem: &Problem, grid: &Grid) {
        let mut pending = grid.order.clone();
        let mut is_pending = vec![true; problem.cfg.block_count()];
        while let Some(block) = pending.pop() {
            is_pending[block.index()] = false;
            for edge in grid.incoming(block) {
                let mut has_gained = false;
                for passage in grid.passages(edge) {
                    has_gained |= self.need_exits(passage.from, self.carried(passage));
                }
                for handover in grid.handovers(edge) {
                    has_gained |=
                        self.is_carried(handover) && self.need_exits(handover.arg.strip(), handover.arg.bit());
                }
                if has_gained && !std::mem::replace(&mut is_pending[edge.from.index()], true) {
                    pending.push(edge.from);
                }
            }
        }
        for &number in &self.last_operands {
            let cell = grid.cell(number as usize);
            self.operands[number as usize].keeps = cell.is_in(self.strips[cell.strip()].exit.needed);
        }
    }
}
