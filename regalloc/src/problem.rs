//! What an allocator is given: a function in SSA, seen without its opcodes, and the registers as data.
//!
//! Instructions are numbered along [`Problem::order`]. There are no critical edges: a block either ends in a plain
//! jump, which has no operands and may pass arguments, or each of its successors has no other predecessor and no
//! parameters. No terminator defines a value. A tied def and its use are both otherwise unconstrained.

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};
use nova_ir::graph::{Cfg, Dominators, Loops};
use nova_ir::{Block, Type};
use nova_mips::mir::{Access, Constraint, Function, Inst, InstId, VReg};
use nova_mips::{Bank, Effect, Opcode, PReg, RegSet, RegisterFile, RegisterLimit, Target};

/// An operand that needs a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub vreg: VReg,
    pub bank: Bank,
    pub access: Access,
    /// The index in `Tied` counts these operands.
    pub constraint: Constraint,
    /// Whether this is the use that a def is tied to.
    pub is_tied_use: bool,
}

impl Operand {
    #[inline]
    pub fn fixed(&self) -> Option<PReg> {
        if let Constraint::Fixed(reg) = self.constraint { Some(reg) } else { None }
    }

    /// A use that may be read from whichever register the value is in.
    #[inline]
    pub fn is_free_use(&self) -> bool {
        self.access.is_use() && self.constraint == Constraint::Any && !self.is_tied_use
    }

    /// A def in a register of the allocator's choice that must also be free while the uses are read.
    #[inline]
    pub fn is_spanning_def(&self) -> bool {
        matches!((self.access, self.constraint), (Access::EarlyDef, Constraint::Any) | (_, Constraint::Tied(_)))
    }
}

/// The registers that an instruction takes for itself. A value that lives through it can be in neither set, unless it
/// is the very value that a fixed use reads there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Demands {
    /// While its uses are read: those of fixed uses and of fixed early defs.
    pub before: RegSet,
    /// While its defs are written: those of fixed defs and of fixed late uses, and the clobbers.
    pub after: RegSet,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{instruction}` needs more registers than the {available} that can be allocated")]
pub struct TooFewRegisters {
    pub instruction: &'static str,
    pub available: usize,
}

struct InstData<'a> {
    inst: &'a Inst,
    block: Block,
    operands: Range<u32>,
    /// An index into `demands`, where the first is empty and stands for a plain instruction.
    demands: u32,
    is_copy: bool,
}

/// Repeats what is asked of a block most often, since the function's own blocks lie far apart in memory.
#[derive(Clone, Default)]
struct BlockData {
    insts: Range<u32>,
    frequency: f32,
    jump_target: Option<Block>,
}

#[derive(Clone, Copy, Default)]
struct ValueData {
    block: PackedOption<Block>,
    inst: PackedOption<InstId>,
    /// Zero if the value cannot be rematerialised.
    remat_cost: u8,
}

pub struct Problem<'a> {
    pub registers: RegisterFile,
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    func: &'a Function,
    insts: PrimaryMap<InstId, InstData<'a>>,
    operands: Vec<Operand>,
    demands: Vec<Demands>,
    blocks: PrimaryMap<Block, BlockData>,
    values: PrimaryMap<VReg, ValueData>,
}

impl<'a> Problem<'a> {
    /// The function must keep the rules of [`nova_mips::mir::verify`].
    pub fn new(func: &'a Function, registers: RegisterFile, target: Target) -> Result<Problem<'a>, TooFewRegisters> {
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(&cfg);
        let length = func.insts.inst_count();
        let mut problem = Problem {
            registers,
            loops: Loops::new(&cfg, &dominators),
            cfg,
            dominators,
            func,
            insts: PrimaryMap::with_capacity(length),
            operands: Vec::with_capacity(2 * length + 16),
            demands: Vec::with_capacity(8 + length / 8),
            blocks: vec![BlockData::default(); func.blocks.len()].into(),
            values: vec![ValueData::default(); func.vregs.len()].into(),
        };
        problem.demands.push(Demands::default());
        for index in 0..problem.order().len() {
            let block = problem.order()[index];
            let (data, first) = (&func[block], problem.insts.len() as u32);
            data.params.iter().for_each(|&param| problem.values[param].block = block.into());
            func.insts[block].iter().try_for_each(|inst| problem.add(inst, block, target))?;
            problem.blocks[block] = BlockData {
                insts: first..problem.insts.len() as u32,
                frequency: data.frequency,
                jump_target: (func.terminator(block).opcode == Opcode::Jump).then(|| data.successors[0]),
            };
        }
        Ok(problem)
    }

    #[inline]
    fn add(&mut self, inst: &'a Inst, block: Block, target: Target) -> Result<(), TooFewRegisters> {
        let (id, mut is_plain) = (self.insts.next_key(), inst.clobbers.is_empty());
        for op in &inst.operands {
            let Some(vreg) = op.vreg() else { continue };
            let (access, constraint) = (op.access, op.constraint);
            is_plain &= constraint == Constraint::Any && matches!(access, Access::Use | Access::Def);
            self.operands.push(Operand { vreg, bank: self.func.bank(vreg), access, constraint, is_tied_use: false });
            if access.is_def() {
                let is_constant = inst.effect() == Effect::Constant && inst.operands.len() == 1 && is_plain;
                let remat_cost = if is_constant { inst.words(target) as u8 } else { 0 };
                self.values[vreg] = ValueData { block: block.into(), inst: id.into(), remat_cost };
            }
        }
        let operands = self.insts.last().map_or(0, |(_, last)| last.operands.end)..self.operands.len() as u32;
        self.insts.push(InstData {
            inst,
            block,
            operands,
            demands: if is_plain { 0 } else { self.demands.len() as u32 },
            is_copy: inst.effect() == Effect::Copy,
        });
        if !is_plain {
            self.add_constraints(id);
        }
        // The fewest registers that can be asked for are enough for a few operands that have nothing in their way.
        if is_plain && inst.operands.len() <= RegisterLimit::FEWEST {
            return Ok(());
        }
        Bank::ALL.into_iter().try_for_each(|bank| self.require_room(id, bank))
    }

    /// Works out an instruction's demands, and renumbers its ties to count only the operands that need a register.
    fn add_constraints(&mut self, id: InstId) {
        let (inst, numbers) = (self.inst(id), self.operand_numbers(id));
        let mut demands = Demands { before: RegSet::EMPTY, after: inst.clobbers.overlapping() };
        let operands = &mut self.operands[numbers];
        for index in 0..operands.len() {
            match operands[index].constraint {
                Constraint::Fixed(reg) => {
                    if operands[index].access != Access::Def {
                        demands.before.insert(reg);
                    }
                    if operands[index].access != Access::Use {
                        demands.after.insert(reg);
                    }
                }
                Constraint::Tied(used) => {
                    let used = inst.operands[..used.into()].iter().filter_map(|op| op.vreg()).count();
                    (operands[index].constraint, operands[used].is_tied_use) = (Constraint::Tied(used as u8), true);
                }
                Constraint::Any => {}
            }
        }
        self.demands.push(demands);
    }

    /// Whether the instruction can be allocated at all, with every other value in memory.
    fn require_room(&self, inst: InstId, bank: Bank) -> Result<(), TooFewRegisters> {
        let (all, Demands { before, after }) = (self.registers.of_bank(bank), self.demands(inst));
        let count = |wanted: fn(&Operand) -> bool| {
            self.operands(inst).iter().filter(|op| op.bank == bank && wanted(op)).count()
        };
        if count(|op| op.fixed().is_none()) == 0 {
            return Ok(());
        }
        let late = count(|op| op.is_free_use() && op.access == Access::LateUse);
        let spanning = count(Operand::is_spanning_def);
        let fits = late + spanning <= (all - before - after).len()
            && count(Operand::is_free_use) + spanning <= (all - before).len()
            && count(|op| op.access.is_def() && op.fixed().is_none()) + late <= (all - after).len();
        if fits {
            Ok(())
        } else {
            Err(TooFewRegisters { instruction: self.inst(inst).opcode.info().name, available: all.len() })
        }
    }

    /// The function itself, for printing. An allocator has no need of it.
    pub fn function(&self) -> &'a Function {
        self.func
    }

    /// The instruction itself, for printing.
    pub fn inst(&self, inst: InstId) -> &'a Inst {
        self.insts[inst].inst
    }

    /// The reachable blocks in reverse postorder, with each loop's blocks together. The entry is first.
    pub fn order(&self) -> &[Block] {
        self.loops.order()
    }

    /// How often a block is expected to run for each call of the function.
    #[inline]
    pub fn frequency(&self, block: Block) -> f32 {
        self.blocks[block].frequency
    }

    #[inline]
    pub fn params(&self, block: Block) -> &'a [VReg] {
        &self.func[block].params
    }

    /// What a block's jump passes to the parameters of its target.
    #[inline]
    pub fn args(&self, block: Block) -> &'a [VReg] {
        &self.func[block].args
    }

    /// The same arguments, each with the parameter that it becomes.
    #[inline]
    pub fn passed(&self, block: Block) -> impl Iterator<Item = (VReg, VReg)> + Clone + use<'a> {
        let params = self.func[block].successors.first().map_or(&[][..], |&target| self.params(target));
        self.args(block).iter().copied().zip(params.iter().copied())
    }

    /// Where the block goes, if it ends in a plain jump.
    #[inline]
    pub fn jump_target(&self, block: Block) -> Option<Block> {
        self.blocks[block].jump_target
    }

    /// The instruction before which the edits of an edge go: the jump, or else the first of the target.
    pub fn edge_point(&self, from: Block, to: Block) -> InstId {
        if self.jump_target(from).is_some() { self.terminator(from) } else { self.first_inst(to) }
    }

    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    #[inline]
    pub fn insts(&self, block: Block) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + Clone + use<> {
        self.blocks[block].insts.clone().map(InstId::from_u32)
    }

    #[inline]
    pub fn first_inst(&self, block: Block) -> InstId {
        InstId::from_u32(self.blocks[block].insts.start)
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> InstId {
        InstId::from_u32(self.blocks[block].insts.end - 1)
    }

    /// The instruction after one that is no terminator. Edits that follow an instruction go before this.
    #[inline]
    pub fn after(&self, inst: InstId) -> InstId {
        InstId::new(inst.index() + 1)
    }

    #[inline]
    pub fn block_of(&self, inst: InstId) -> Block {
        self.insts[inst].block
    }

    #[inline]
    pub fn operands(&self, inst: InstId) -> &[Operand] {
        &self.operands[self.operand_numbers(inst)]
    }

    /// The operand with this number.
    #[inline]
    pub fn operand(&self, number: usize) -> &Operand {
        &self.operands[number]
    }

    /// The operands with their numbers among those of the whole function, which index [`Allocation::registers`].
    ///
    /// [`Allocation::registers`]: crate::Allocation::registers
    #[inline]
    pub fn numbered_operands(&self, inst: InstId) -> impl DoubleEndedIterator<Item = (usize, &Operand)> + Clone {
        self.operand_numbers(inst).zip(self.operands(inst))
    }

    /// The operands of all the instructions of a block.
    #[inline]
    pub fn block_operands(&self, block: Block) -> &[Operand] {
        &self.operands[self.block_operand_numbers(block)]
    }

    #[inline]
    pub fn block_operand_numbers(&self, block: Block) -> Range<usize> {
        self.operand_numbers(self.first_inst(block)).start..self.operand_numbers(self.terminator(block)).end
    }

    /// The numbers of an instruction's operands.
    #[inline]
    pub fn operand_numbers(&self, inst: InstId) -> Range<usize> {
        let Range { start, end } = self.insts[inst].operands;
        start as usize..end as usize
    }

    /// The number of the use that an operand of the instruction is tied to, if it is a tied def.
    #[inline]
    pub fn tied_use(&self, inst: InstId, operand: &Operand) -> Option<usize> {
        let Constraint::Tied(used) = operand.constraint else { return None };
        Some(self.operand_numbers(inst).start + usize::from(used))
    }

    pub fn operand_count(&self) -> usize {
        self.operands.len()
    }

    /// Whether the instruction has only ordinary, unconstrained operands, and no clobbers.
    #[inline]
    pub fn is_plain(&self, inst: InstId) -> bool {
        self.insts[inst].demands == 0
    }

    #[inline]
    pub fn demands(&self, inst: InstId) -> Demands {
        self.demands[self.insts[inst].demands as usize]
    }

    /// Every register that overlaps what the instruction overwrites beside its defs.
    #[inline]
    pub fn clobbers(&self, inst: InstId) -> RegSet {
        self.inst(inst).clobbers.overlapping()
    }

    /// The destination and the source, if the instruction only copies one value to another.
    #[inline]
    pub fn as_copy(&self, inst: InstId) -> Option<(VReg, VReg)> {
        match self.operands(inst) {
            [to, from] if self.insts[inst].is_copy => Some((to.vreg, from.vreg)),
            _ => None,
        }
    }

    /// Some numbers below this may be unused.
    pub fn vreg_count(&self) -> usize {
        self.func.vregs.len()
    }

    #[inline]
    pub fn ty(&self, vreg: VReg) -> Type {
        self.func.vregs[vreg].ty
    }

    #[inline]
    pub fn bank(&self, vreg: VReg) -> Bank {
        self.func.bank(vreg)
    }

    /// The block that defines a value, unless the number is unused.
    #[inline]
    pub fn def_block(&self, vreg: VReg) -> Option<Block> {
        self.values[vreg].block.expand()
    }

    /// The instruction that defines a value, unless it is a block parameter.
    #[inline]
    pub fn def_inst(&self, vreg: VReg) -> Option<InstId> {
        self.values[vreg].inst.expand()
    }

    /// The number of instructions that make the value again from nothing, if that can be done.
    #[inline]
    pub fn remat_cost(&self, vreg: VReg) -> Option<u32> {
        Some(self.values[vreg].remat_cost.into()).filter(|&cost| cost != 0)
    }

    /// The register whose value on entry this is, if its only use is to be handed back there.
    #[inline]
    pub fn saved_register(&self, vreg: VReg) -> Option<PReg> {
        self.func.vregs[vreg].saves
    }
}
