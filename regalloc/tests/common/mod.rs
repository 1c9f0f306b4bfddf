//! Poses a problem from machine IR text.

use nova_mips::mir::{Function, Module};
use nova_mips::{RegisterFile, RegisterLimit, Target};
use nova_regalloc::{CalleeSaved, Problem};

/// One function, ready for an allocator.
pub struct Fixture {
    pub module: Module,
    registers: RegisterFile,
}

impl Fixture {
    #[track_caller]
    pub fn new(text: &str, registers: usize, strategy: CalleeSaved) -> Fixture {
        let mut module = nova_mips::text::parse_module(text)
            .unwrap_or_else(|error| panic!("{error} at {:?}", &text[error.span.clone()]));
        let func: &mut Function = &mut module.functions[0];
        let registers = RegisterFile::new(func.reserved, RegisterLimit::new(registers).unwrap());
        strategy.apply(func, &registers);
        Fixture { module, registers }
    }

    pub fn problem(&self) -> Problem<'_> {
        Problem::new(&self.module.functions[0], self.registers.clone(), Target::Spim).unwrap()
    }
}
