//! A problem as `regalloc2` takes it. Instructions and values keep their numbers, and blocks are numbered along the order.

use cranelift_entity::{EntityRef, SecondaryMap};
use nova_ir::Block;
use nova_ir::graph::Lists;
use nova_mips::mir::{Access, Constraint, InstId, VReg};
use nova_mips::{Bank, PReg, RegSet};
use regalloc2 as ra;
use regalloc2::{OperandConstraint, OperandKind, OperandPos, RegClass};

use crate::{Demands, Operand, Problem};

/// A block is cold if it runs less often than this for each run of the header of its loop, or of the entry.
const COLD: f32 = 0.1;

pub struct Input<'a> {
    problem: &'a Problem<'a>,
    operands: Lists<InstId, ra::Operand>,
    value_count: usize,
    /// These four are by the blocks' new numbers.
    successors: Lists<Block, ra::Block>,
    predecessors: Lists<Block, ra::Block>,
    params: Lists<Block, ra::VReg>,
    args: Lists<Block, ra::VReg>,
}

fn class(bank: Bank) -> RegClass {
    match bank {
        Bank::Int => RegClass::Int,
        Bank::Float => RegClass::Float,
    }
}

fn register(reg: PReg) -> ra::PReg {
    // It keeps the last number of a class for itself, which here is an odd float register and so is never named.
    ra::PReg::new(reg.index(), class(reg.bank()))
}

fn registers(set: RegSet) -> ra::PRegSet {
    set.iter().map(register).collect()
}

/// It prefers the registers that need no saving.
pub fn machine(problem: &Problem) -> ra::MachineEnv {
    let saved = problem.function().preserved.with(PReg::RA);
    let by_class =
        |set: RegSet| [set & Bank::Int.registers(), set & Bank::Float.registers(), RegSet::EMPTY].map(registers);
    ra::MachineEnv {
        preferred_regs_by_class: by_class(problem.registers.allocatable() - saved),
        non_preferred_regs_by_class: by_class(problem.registers.allocatable() & saved),
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

/// Whether `regalloc2` may have an operand anywhere, and an edit of ours takes it to or from its register. That is for
/// what it cannot be asked: a register that is not allocatable, a fixed late use, which it loses if the value is wanted in
/// another register too, and a tie beside fixed registers or clobbers, since a tie makes it read every other use late.
fn is_detoured(problem: &Problem, inst: InstId, operand: &Operand) -> bool {
    match operand.fixed() {
        Some(reg) => !problem.registers.allocatable().contains(reg) || operand.access == Access::LateUse,
        None => operand.is_tied_use && problem.demands(inst) != Demands::default(),
    }
}

/// The operands of an instruction. If one needs the same register throughout, and fixed registers or clobbers leave few
/// of those, `regalloc2` may give the last to another operand and then fail. So there the others get fixed registers, which
/// spare the lasting ones as far as they can.
fn steered_operands(problem: &Problem, inst: InstId) -> impl Iterator<Item = Operand> {
    let (operands, demands) = (problem.operands(inst), problem.demands(inst));
    let spans = |op: &Operand| op.is_spanning_def() || (op.is_free_use() && op.access == Access::LateUse);
    let is_tight = demands != Demands::default() && operands.iter().any(spans);
    let mut taken = demands;
    operands.iter().map(move |&op| {
        if !is_tight || op.constraint != Constraint::Any || op.is_tied_use || spans(&op) {
            return op;
        }
        let taken = if op.access.is_use() { &mut taken.before } else { &mut taken.after };
        let free = problem.registers.of_bank(op.bank) - *taken;
        let reg = (free & (demands.before | demands.after)).first().or(free.first()).expect("the problem has room");
        taken.insert(reg);
        Operand { constraint: Constraint::Fixed(reg), ..op }
    })
}

fn value(problem: &Problem, vreg: VReg) -> ra::VReg {
    ra::VReg::new(vreg.index(), class(problem.bank(vreg)))
}

fn operand(problem: &Problem, inst: InstId, op: &Operand) -> ra::Operand {
    let (kind, usual) =
        if op.access.is_def() { (OperandKind::Def, OperandPos::Late) } else { (OperandKind::Use, OperandPos::Early) };
    let position =
        if matches!(op.access, Access::Use | Access::EarlyDef) { OperandPos::Early } else { OperandPos::Late };
    let (constraint, position) = match op.constraint {
        _ if is_detoured(problem, inst, op) => (OperandConstraint::Any, usual),
        Constraint::Any => (OperandConstraint::Reg, position),
        Constraint::Fixed(reg) => (OperandConstraint::FixedReg(register(reg)), position),
        Constraint::Tied(used) if is_detoured(problem, inst, &problem.operands(inst)[usize::from(used)]) => {
            (OperandConstraint::Reg, OperandPos::Early)
        }
        Constraint::Tied(used) => (OperandConstraint::Reuse(used.into()), position),
    };
    ra::Operand::new(value(problem, op.vreg), constraint, kind, position)
}

impl<'a> Input<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Input<'a> {
        let mut numbers = SecondaryMap::new();
        problem.order().iter().enumerate().for_each(|(number, &block)| numbers[block] = number);
        let number = |&block: &Block| ra::Block::new(numbers[block]);
        let (operands, successors, predecessors, params, args) = Default::default();
        let mut input =
            Input { problem, value_count: problem.vreg_count(), operands, successors, predecessors, params, args };
        for &block in problem.order() {
            input.successors.push(problem.cfg.successors(block).iter().map(number));
            input.predecessors.push(problem.cfg.predecessors(block).iter().map(number));
            input.params.push(problem.params(block).iter().map(|&param| value(problem, param)));
            input.args.push(problem.args(block).iter().map(|&arg| value(problem, arg)));
            problem.insts(block).for_each(|inst| input.add_operands(inst));
        }
        input
    }

    /// After the instruction's own come early defs of new values, which keep the registers of fixed late uses empty.
    fn add_operands(&mut self, inst: InstId) {
        let (problem, operands) = (self.problem, self.problem.operands(inst));
        let late: RegSet =
            operands.iter().filter(|op| op.access == Access::LateUse).filter_map(Operand::fixed).collect();
        let placeholders = (late & problem.registers.allocatable()).iter().map(|reg| {
            self.value_count += 1;
            ra::Operand::reg_fixed_def_at_start(ra::VReg::new(self.value_count - 1, class(reg.bank())), register(reg))
        });
        self.operands.push(steered_operands(problem, inst).map(|op| operand(problem, inst, &op)).chain(placeholders));
    }

    /// The successors of the block that an instruction ends, if it ends one.
    fn successors_of(&self, inst: ra::Inst) -> Option<&[Block]> {
        let block = self.problem.block_of(InstId::new(inst.index()));
        (self.problem.terminator(block).index() == inst.index()).then(|| self.problem.cfg.successors(block))
    }
}

impl ra::Function for Input<'_> {
    fn num_insts(&self) -> usize {
        self.problem.inst_count()
    }

    fn num_blocks(&self) -> usize {
        self.problem.order().len()
    }

    fn entry_block(&self) -> ra::Block {
        ra::Block::new(0)
    }

    fn block_insns(&self, block: ra::Block) -> ra::InstRange {
        let block = self.problem.order()[block.index()];
        let (first, last) = (self.problem.first_inst(block), self.problem.terminator(block));
        ra::InstRange::new(ra::Inst::new(first.index()), ra::Inst::new(last.index() + 1))
    }

    fn block_succs(&self, block: ra::Block) -> &[ra::Block] {
        &self.successors[Block::new(block.index())]
    }

    fn block_preds(&self, block: ra::Block) -> &[ra::Block] {
        &self.predecessors[Block::new(block.index())]
    }

    fn block_params(&self, block: ra::Block) -> &[ra::VReg] {
        &self.params[Block::new(block.index())]
    }

    fn is_ret(&self, inst: ra::Inst) -> bool {
        self.successors_of(inst).is_some_and(<[Block]>::is_empty)
    }

    fn is_branch(&self, inst: ra::Inst) -> bool {
        self.successors_of(inst).is_some_and(|successors| !successors.is_empty())
    }

    fn branch_blockparams(&self, block: ra::Block, _: ra::Inst, _: usize) -> &[ra::VReg] {
        &self.args[Block::new(block.index())]
    }

    fn inst_operands(&self, inst: ra::Inst) -> &[ra::Operand] {
        &self.operands[InstId::new(inst.index())]
    }

    fn inst_clobbers(&self, inst: ra::Inst) -> ra::PRegSet {
        registers(self.problem.clobbers(InstId::new(inst.index())) & self.problem.registers.allocatable())
    }

    fn num_vregs(&self) -> usize {
        self.value_count
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }

    fn is_block_cold(&self, block: ra::Block) -> bool {
        let (problem, block) = (self.problem, self.problem.order()[block.index()]);
        let head = problem.loops.innermost(block).map_or(problem.order()[0], |this| problem.loops.header(this));
        problem.frequency(block) < COLD * problem.frequency(head)
    }
}
