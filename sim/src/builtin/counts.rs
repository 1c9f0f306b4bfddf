//! How often each instruction ran.

use nova_ir::Block;
use nova_mips::code::Program;
use nova_mips::mir::Origin;

use super::decode::{Code, Op};

/// Routines are given by their index in the program that ran.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counts {
    by_routine: Vec<Vec<u64>>,
}

impl Counts {
    pub(super) fn new(code: &Code, ops: &[Op]) -> Counts {
        let counts = |range: &[usize]| ops[range[0]..range[1]].iter().map(|op| op.count).collect();
        Counts { by_routine: code.starts.windows(2).map(counts).collect() }
    }

    /// One count for each of a routine's instructions.
    pub fn of_routine(&self, routine: usize) -> &[u64] {
        &self.by_routine[routine]
    }

    /// How often the instruction at a block's label ran, if the block is still there.
    pub fn of_block(&self, program: &Program, routine: usize, block: Block) -> Option<u64> {
        self.by_routine[routine].get(program.routines[routine].labels[block]? as usize).copied()
    }

    /// The machine instructions executed in all, a macro counting as its expansion.
    pub fn executed(&self, program: &Program) -> u64 {
        Origin::ALL.iter().map(|&origin| self.executed_for(program, origin)).sum()
    }

    pub fn executed_for(&self, program: &Program, origin: Origin) -> u64 {
        (0..self.by_routine.len()).map(|routine| self.executed_in(program, routine, origin)).sum()
    }

    pub fn executed_in(&self, program: &Program, routine: usize, origin: Origin) -> u64 {
        let counted = program.routines[routine].insts.iter().zip(&self.by_routine[routine]);
        let wanted = counted.filter(|(inst, _)| inst.origin == origin);
        wanted.map(|(inst, count)| count * u64::from(inst.words(program.target))).sum()
    }
}
