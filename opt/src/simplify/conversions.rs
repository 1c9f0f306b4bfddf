//! Identities of the operations that have one operand.

use nova_ir::UnaryOp::{self, *};
use nova_ir::{BinaryOp, Op, Type, Value, Width, eval};

use super::Simplifier;
use crate::analysis::known::Known;
use crate::cursor::Build;

impl Simplifier<'_> {
    pub(super) fn fold_unary(&mut self, op: UnaryOp, value: Value, ty: Type) -> Option<Value> {
        match (op, self.op(value)) {
            (_, Op::Const(bits)) => {
                eval::unary(op, self.func[value].ty, ty, bits).map(|bits| self.func.constant(ty, bits))
            }
            (Sext8 | Sext16, _) => {
                let width = if op == Sext8 { Width::I8 } else { Width::I16 };
                if self.known(value).is_within(Known::of_width(width)) {
                    return Some(value);
                }
                let source = self.for_bits(value, (1 << (8 * width.bytes())) - 1);
                (source != value).then(|| self.unary(op, ty, source))
            }
            (ExtendSigned, _) if self.known(value).min >= 0 => Some(self.unary(ExtendUnsigned, ty, value)),
            (FromUnsigned, _) if self.known(value).min >= 0 => Some(self.unary(FromSigned, ty, value)),
            (Truncate, Op::Unary(ExtendSigned | ExtendUnsigned, source))
            | (FNeg, Op::Unary(FNeg, source))
            | (ByteSwap, Op::Unary(ByteSwap, source))
            | (Bitcast, Op::Unary(Bitcast, source))
            | (LowWord, Op::Binary(BinaryOp::JoinWords, [source, _], _))
            | (HighWord, Op::Binary(BinaryOp::JoinWords, [_, source], _)) => Some(source),
            (Truncate, Op::Binary(op, operands, _)) if self.has_one_use(value) && self.is_made_of_words(value, 3) => {
                let [left, right] = operands.map(|operand| match self.func[operand].ty {
                    Type::I64 => self.unary(Truncate, ty, operand),
                    _ => operand,
                });
                Some(self.binary(op, left, right))
            }
            (FAbs, Op::Unary(FNeg | FAbs, source)) => Some(self.unary(FAbs, ty, source)),
            (FConvert, _) if ty == Type::F32 => self.in_single_precision(value),
            _ => None,
        }
    }

    /// Whether the low word of an `I64` comes from `I32` values by a few operations that ignore high words.
    fn is_made_of_words(&self, value: Value, depth: u32) -> bool {
        use BinaryOp::{Add, And, Mul, Or, Shl, Sub, Xor};
        let is_word = |operand| depth > 0 && self.is_made_of_words(operand, depth - 1);
        match self.op(value) {
            Op::Const(_) | Op::Unary(ExtendSigned | ExtendUnsigned, _) => true,
            Op::Binary(Add | Sub | Mul | And | Or | Xor, operands, _) => operands.into_iter().all(is_word),
            Op::Binary(Shl, [source, amount], _) => matches!(self.number(amount), Some(0..32)) && is_word(source),
            _ => false,
        }
    }

    /// If an instruction only extends a narrow load that has no other use, makes the load extend in that way.
    pub(super) fn extend_on_loading(&mut self, op: Op) {
        let (value, width) = match op {
            Op::Unary(Sext8, value) => (value, Width::I8),
            Op::Unary(Sext16, value) => (value, Width::I16),
            Op::Binary(BinaryOp::And, [value, mask], _) if self.func.as_int(mask) == Some(0xff) => (value, Width::U8),
            Op::Binary(BinaryOp::And, [value, mask], _) if self.func.as_int(mask) == Some(0xffff) => {
                (value, Width::U16)
            }
            _ => return,
        };
        if self.has_one_use(value)
            && let Op::Load(_, access) = &mut self.func[value].op
            && access.width.bytes() == width.bytes()
        {
            access.width = width;
            self.facts.define(value, Known::of_width(width));
        }
    }

    /// One operation on widened floats, rounded back, is that operation on the floats.
    fn in_single_precision(&mut self, value: Value) -> Option<Value> {
        match self.op(value) {
            Op::Unary(FConvert, source) => Some(source),
            Op::Unary(op @ (FNeg | FAbs | FSqrt), source) => {
                let source = self.widened_from(source)?;
                Some(self.unary(op, Type::F32, source))
            }
            Op::Binary(op, [left, right], _) if op != BinaryOp::JoinWords => {
                let (left, right) = (self.widened_from(left)?, self.widened_from(right)?);
                Some(self.binary(op, left, right))
            }
            _ => None,
        }
    }

    /// The `F32` that has exactly the value of an `F64`.
    pub(super) fn widened_from(&mut self, value: Value) -> Option<Value> {
        match self.op(value) {
            _ if self.func[value].ty != Type::F64 => None,
            Op::Unary(FConvert, source) => Some(source),
            Op::Const(bits) => {
                let single = eval::float_bits(Type::F32, f64::from_bits(bits));
                (eval::float(Type::F32, single).to_bits() == bits).then(|| self.func.constant(Type::F32, single))
            }
            _ => None,
        }
    }
}
