//! Applies an allocation: operands get their registers, and edits become instructions that say why they are there.
//!
//! Needs: an allocation that [`check`](crate::check) would accept.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use nova_ir::{Block, Slot};
use nova_mips::mir::{Area, BlockData, Constraint, Function, Imm, Inst, InstId, Insts, Origin, Reg, SlotData, VReg};
use nova_mips::{Effect, Opcode, PReg, RegSet};
use smallvec::SmallVec;

use crate::frame_slots::share_slots;
use crate::{Allocation, Edit, Problem, SpillSlot};

/// The function on physical registers. Blocks keep their numbers.
pub fn rewrite(problem: &Problem, allocation: &Allocation) -> Function {
    let func = problem.function();
    let edits = allocation.edits_by_inst(problem);
    let mut slots = func.slots.clone();
    let (shared, sizes) = share_slots(problem, allocation, &edits);
    let first_spill_slot = slots.len() as u32;
    slots.extend(sizes.into_iter().map(|size| SlotData { size, align: size, name: None }));
    let mut rewriter = Rewriter { problem, shared, first_spill_slot, postponed: SecondaryMap::new() };

    let mut blocks: PrimaryMap<Block, BlockData> = func.blocks.keys().map(|_| BlockData::default()).collect();
    let mut insts = Insts::with_capacity(blocks.len(), problem.inst_count() + allocation.edits.len());
    for &block in problem.order() {
        for (id, inst) in problem.insts(block).zip(&func.insts[block]) {
            edits[id].iter().for_each(|&edit| _ = insts.push(block, rewriter.edit(edit, id)));
            rewriter.instruction(id, inst, allocation.registers_of(problem, id), &mut insts);
        }
        let BlockData { successors, frequency, .. } = &func[block];
        blocks[block] =
            BlockData { successors: SmallVec::from_slice(successors), frequency: *frequency, ..Default::default() };
    }
    // The entry's clobbers only keep the parameters out of those registers.
    insts[func.entry()][0].clobbers = RegSet::EMPTY;
    Function {
        blocks,
        insts,
        slots,
        vregs: PrimaryMap::new(),
        tables: func.tables.clone(),
        inlined_calls: func.inlined_calls.clone(),
        ..*func
    }
}

struct Rewriter<'a> {
    problem: &'a Problem<'a>,
    shared: SecondaryMap<SpillSlot, u32>,
    first_spill_slot: u32,
    /// The constants whose definition was dropped, and has not been made up for in its own block.
    postponed: SecondaryMap<VReg, bool>,
}

impl Rewriter<'_> {
    /// Adds nothing for a dropped definition, or a copy of a register to itself.
    #[inline]
    fn instruction(&mut self, id: InstId, original: &Inst, registers: &[Option<PReg>], insts: &mut Insts) {
        if let [None] = registers {
            return original.operands[0].vreg().into_iter().for_each(|value| self.postponed[value] = true);
        }
        let block = self.problem.block_of(id);
        let inst = insts
            .push(block, Inst { operands: SmallVec::from_slice(&original.operands), source: id.into(), ..*original });
        for (operand, reg) in inst.operands.iter_mut().filter(|op| op.vreg().is_some()).zip(registers) {
            (operand.reg, operand.constraint) = (reg.expect("only a constant can be dropped").into(), Constraint::Any);
        }
        if inst.effect() == Effect::Copy {
            if self.problem.as_copy(id).is_some() {
                inst.origin = Origin::Move;
            }
            if inst.preg(0) == inst.preg(1) {
                insts.pop(block);
            }
        }
    }

    fn edit(&mut self, edit: Edit, before: InstId) -> Inst {
        let (problem, ty) = (self.problem, edit.ty(self.problem));
        let func = problem.function();
        let base = Reg::from(if func.has_frame_pointer() { PReg::FP } else { PReg::SP });
        let address = |slot| Imm::Frame(Area::Slot(Slot::from_u32(self.first_spill_slot + self.shared[slot])), 0);
        let saved = edit.value().and_then(|value| problem.saved_register(value));
        let (inst, origin) = match edit {
            Edit::Move { from, to, .. } => {
                (Inst::new(Opcode::copy(ty), &[to.into(), from.into()], Imm::None), Origin::Move)
            }
            Edit::Spill { from, to, .. } | Edit::Stash { from, to } => (
                Inst::new(Opcode::store(ty), &[from.into(), base], address(to)),
                saved.map_or(Origin::Spill, |_| Origin::Save),
            ),
            Edit::Reload { from, to, .. } | Edit::Unstash { from, to } => (
                Inst::new(Opcode::load(ty), &[to.into(), base], address(from)),
                saved.map_or(Origin::Reload, |_| Origin::Restore),
            ),
            Edit::Remat { value, to } => {
                let definition = problem.inst(problem.def_inst(value).expect("a constant has an instruction"));
                // A definition that has only moved down its block costs nothing.
                let has_moved = problem.def_block(value) == Some(problem.block_of(before))
                    && std::mem::take(&mut self.postponed[value]);
                (
                    Inst::new(definition.opcode, &[to.into()], definition.imm),
                    if has_moved { Origin::Program } else { Origin::Remat },
                )
            }
        };
        // A spill belongs to the line that made the value, unless it opens a block.
        let follows = matches!(edit, Edit::Spill { .. }) && before != problem.first_inst(problem.block_of(before));
        let pos = problem.inst(if follows { InstId::from_u32(before.as_u32() - 1) } else { before }).pos;
        let name = edit.value().and_then(|value| func.vregs[value].name.expand()).into();
        Inst { origin, pos, name, source: before.into(), ..inst }
    }
}
