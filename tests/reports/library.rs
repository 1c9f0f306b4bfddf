//! An allocator from another crate.

use std::io;

use nova::regalloc::{Allocation, Problem, Trace};
use nova::{Allocator, Comparison};

use crate::Folder;

/// Puts all that it may in one register.
struct Crowding;

impl Allocator for Crowding {
    fn name(&self) -> &'static str {
        "crowding"
    }

    fn description(&self) -> &'static str {
        "wrong"
    }

    fn allocate(&self, problem: &Problem, _: &mut Trace) -> Allocation {
        let insts = problem.order().iter().flat_map(|&block| problem.insts(block));
        let operands = insts.flat_map(|inst| problem.operands(inst));
        let registers = operands.map(|op| op.fixed().or(Some(problem.registers.order(op.bank)[0]))).collect();
        Allocation { registers, ..Allocation::new(problem) }
    }
}

#[test]
fn a_wrong_one_is_told_the_instruction_the_value_and_what_was_there() {
    let text = "fn @f() {\n%one = li 1\n%two = li 2\n%sum = addu %one, %two\nsw %sum, 0($gp)\nret\n}";
    let folder = Folder::new();
    let comparison = Comparison { allocators: vec![&Crowding], ..Comparison::default() };
    let message = comparison.run(&[folder.write("f.mir", text)], io::empty(), |_| {}).unwrap_err().to_string();
    for words in ["`crowding` is wrong", "= addu %one", "expects %one", "holds %two"] {
        assert!(message.contains(words), "{message}");
    }
}
