//! Which IR operation each of C's binary operators is, at each type.

use nova_ir::{self as ir, Condition, Overflow, eval};

use crate::syntax::ast::BinaryOp;
use crate::types::{Kind, Type};

/// The IR type that holds a value. For a record that is its address.
pub fn value_type(ty: Type) -> ir::Type {
    match ty.kind {
        Kind::Void => ir::Type::Void,
        Kind::Float => ir::Type::F32,
        Kind::Double | Kind::LongDouble => ir::Type::F64,
        Kind::Integer(integer) if integer.size() == 8 => ir::Type::I64,
        _ => ir::Type::I32,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Arithmetic(ir::BinaryOp, Overflow),
    Compare(Condition),
}

impl Operation {
    /// `op` on operands of type `ty`.
    pub fn new(op: BinaryOp, ty: Type) -> Self {
        use {Condition::*, ir::BinaryOp::*};
        let column = if ty.is_floating() { 2 } else { usize::from(!ty.is_signed()) };
        let compare = |row: [Condition; 3]| Self::Compare(row[column]);
        let exact = |row: &[ir::BinaryOp]| Self::Arithmetic(row[column], Overflow::Wraps);
        let may_overflow = |row: [ir::BinaryOp; 3]| {
            Self::Arithmetic(row[column], if ty.is_signed() { Overflow::NoSignedWrap } else { Overflow::Wraps })
        };
        // The columns are signed, unsigned and floating.
        match op {
            BinaryOp::Add => may_overflow([Add, Add, FAdd]),
            BinaryOp::Sub => may_overflow([Sub, Sub, FSub]),
            BinaryOp::Mul => may_overflow([Mul, Mul, FMul]),
            BinaryOp::Div => exact(&[DivSigned, DivUnsigned, FDiv]),
            BinaryOp::Rem => exact(&[RemSigned, RemUnsigned]),
            BinaryOp::Shl => exact(&[Shl, Shl]),
            BinaryOp::Shr => exact(&[ShrSigned, ShrUnsigned]),
            BinaryOp::BitAnd => exact(&[And, And]),
            BinaryOp::BitXor => exact(&[Xor, Xor]),
            BinaryOp::BitOr => exact(&[Or, Or]),
            BinaryOp::Lt => compare([LtSigned, LtUnsigned, FLt]),
            BinaryOp::Le => compare([LeSigned, LeUnsigned, FLe]),
            BinaryOp::Gt => compare([GtSigned, GtUnsigned, FGt]),
            BinaryOp::Ge => compare([GeSigned, GeUnsigned, FGe]),
            BinaryOp::Eq => compare([Eq, Eq, FEq]),
            BinaryOp::Ne => compare([Ne, Ne, FNe]),
            BinaryOp::And | BinaryOp::Or => unreachable!("`&&` and `||` are control flow"),
        }
    }

    pub fn wrapping(op: ir::BinaryOp) -> Self {
        Self::Arithmetic(op, Overflow::Wraps)
    }

    /// The result on constants, unless it is a division by zero. `ty` is that of the left operand.
    pub fn evaluate(self, ty: ir::Type, left: u64, right: u64) -> Option<u64> {
        match self {
            Self::Arithmetic(op, _) => eval::binary(op, ty, left, right),
            Self::Compare(condition) => Some(eval::compare(condition, ty, left, right).into()),
        }
    }
}
