//! About how many machine instructions a piece of SSA becomes. Each is taken to cost the same.

use nova_ir::{BinaryOp, Block, Condition, Function, Op, Terminator, Type, UnaryOp, Value};

/// A call and its return with their delay slots, and a share of the saves and moves around them.
pub const CALL: u32 = 6;

pub fn of_inst(func: &Function, inst: Value) -> u32 {
    let data = &func[inst];
    let words = if data.ty == Type::I64 { 2 } else { 1 };
    match data.op {
        Op::Alias(_) | Op::CallResult(..) | Op::Unary(UnaryOp::Truncate | UnaryOp::ExtendUnsigned, _) => 0,
        Op::Unary(UnaryOp::FromSigned | UnaryOp::ToSigned, _) => 2,
        Op::Unary(UnaryOp::FromUnsigned | UnaryOp::ToUnsigned, _) => 5,
        Op::Binary(op, [_, right], _) if op.is_division() => words * if func[right].op.is_constant() { 4 } else { 2 },
        Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, ..) => words,
        Op::Binary(..) => words * words,
        // Most comparisons feed a branch, which makes some of them itself.
        Op::Compare(_, [left, _]) if func[left].ty == Type::I64 => 4,
        Op::Compare(condition, [_, right]) => u32::from(!is_free_in_branch(func, condition, right)),
        Op::Copy(_, extent) => (2 * extent.size / extent.align.min(4)).min(16),
        Op::Fill(.., extent) => (extent.size / extent.align.min(4)).min(8),
        Op::Call(call) => 1 + func.calls[call].operands.len() as u32,
        Op::Syscall(_) => 5,
        _ => words,
    }
}

pub fn is_free_in_branch(func: &Function, condition: Condition, right: Value) -> bool {
    matches!(condition, Condition::Eq | Condition::Ne) || (condition.is_signed() && func.as_int(right) == Some(0))
}

pub fn of_insts(func: &Function, block: Block) -> u32 {
    func[block].insts.iter().map(|&inst| of_inst(func, inst)).sum()
}

pub fn of_block(func: &Function, block: Block) -> u32 {
    of_insts(func, block)
        + match &func[block].terminator {
            Terminator::Unreachable | Terminator::Jump(_) => 0,
            Terminator::Branch { .. } | Terminator::Return(_) | Terminator::Trap => 1,
            Terminator::Switch { edges, .. } | Terminator::Table { edges, .. } => 5 + edges.len() as u32 / 8,
        }
}

pub fn of_blocks(func: &Function, blocks: &[Block]) -> u32 {
    blocks.iter().map(|&block| of_block(func, block)).sum()
}

/// Whether an instruction may run where the program would not have run it. A division by a constant cannot fault.
pub fn can_speculate(func: &Function, op: Op) -> bool {
    op.is_speculable() || matches!(op, Op::Binary(_, [_, right], _) if func.as_int(right).is_some_and(|by| by > 0))
}
