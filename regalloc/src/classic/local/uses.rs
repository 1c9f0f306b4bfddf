//! What a local allocator knows of the future: the uses in the current block, and whether there are any beyond it.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use nova_ir::{Block, table};
use nova_mips::PReg;
use nova_mips::mir::{InstId, VReg};

use crate::Problem;

#[derive(Clone, Copy, Default)]
pub struct ValueUses {
    /// In the whole function, up to 255.
    pub count: u8,
    /// Whether a block other than its own uses it.
    pub escapes: bool,
    /// In the current block. The arguments of a jump are used by it.
    pub next: PackedOption<InstId>,
    pub last: PackedOption<InstId>,
}

pub struct Uses<'a> {
    problem: &'a Problem<'a>,
    pub of: SecondaryMap<VReg, ValueUses>,
    /// For each operand, its value's next use after the instruction.
    after_operand: Vec<PackedOption<InstId>>,
}

impl<'a> Uses<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Uses<'a> {
        let mut of = table::<VReg, ValueUses>(problem.vreg_count());
        for &block in problem.order() {
            let used = problem.block_operands(block).iter().filter(|op| op.access.is_use()).map(|op| op.vreg);
            used.chain(problem.args(block).iter().copied()).for_each(|value| {
                let uses = &mut of[value];
                uses.count = uses.count.saturating_add(1);
                uses.escapes |= problem.def_block(value) != Some(block);
            });
        }
        Uses { problem, of, after_operand: vec![None.into(); problem.operand_count()] }
    }

    /// One pass backward. Needs the previous block to have been stepped through to its end.
    pub fn begin_block(&mut self, block: Block) {
        let problem = self.problem;
        problem.args(block).iter().for_each(|&arg| self.note(arg, problem.terminator(block)));
        for inst in problem.insts(block).rev() {
            for (number, op) in problem.numbered_operands(inst) {
                self.after_operand[number] = self.of[op.vreg].next;
            }
            problem.operands(inst).iter().filter(|op| op.access.is_use()).for_each(|op| self.note(op.vreg, inst));
        }
    }

    #[inline]
    fn note(&mut self, value: VReg, inst: InstId) {
        let uses = &mut self.of[value];
        if std::mem::replace(&mut uses.next, inst.into()).is_none() {
            uses.last = inst.into();
        }
    }

    /// Moves past an operand.
    #[inline]
    pub fn step(&mut self, number: usize, value: VReg) {
        self.of[value].next = self.after_operand[number];
    }

    #[inline]
    pub fn is_last(&self, number: usize) -> bool {
        self.after_operand[number].is_none()
    }

    /// The fixed register in which a value's next use wants it.
    #[inline]
    pub fn wanted_in(&self, value: VReg) -> Option<PReg> {
        let next = self.of[value].next.expand().filter(|&next| !self.problem.is_plain(next))?;
        self.problem.operands(next).iter().filter(|op| op.vreg == value).find_map(|op| op.fixed())
    }
}
