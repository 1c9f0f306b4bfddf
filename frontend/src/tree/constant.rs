//! The values that can initialise static storage: numbers, and addresses that the linker knows.

use nova_ir::BinaryOp::{Add, Sub};
use nova_ir::Condition::{Eq, Ne};

use super::{Expr, ExprKind, Global, Operation, value_type};

/// `bits` alone, or added to the address of `base`.
#[derive(Clone, Copy)]
pub struct Constant<'a> {
    pub base: Option<&'a Global<'a>>,
    pub bits: u64,
}

impl Constant<'_> {
    fn plus(self, bytes: u64) -> Self {
        Self { bits: u64::from(self.bits.wrapping_add(bytes) as u32), ..self }
    }
}

impl<'a> Expr<'a> {
    pub fn constant(&self) -> Option<Constant<'a>> {
        match self.kind {
            ExprKind::Number(bits) => Some(Constant { base: None, bits }),
            ExprKind::Address(place) => place.constant_address(),
            ExprKind::Binary(operation, left, right) => {
                let (a, b) = (left.constant()?, right.constant()?);
                let base = match (a.base, operation, b.base) {
                    // No object is at the null address.
                    (Some(_), Operation::Compare(test @ (Eq | Ne)), None) if b.bits == 0 => {
                        return Some(Constant { base: None, bits: (test == Ne).into() });
                    }
                    (None, _, None) => None,
                    (base, Operation::Arithmetic(Add | Sub, _), None) | (None, Operation::Arithmetic(Add, _), base) => {
                        base
                    }
                    (Some(a), Operation::Arithmetic(Sub, _) | Operation::Compare(_), Some(b)) if std::ptr::eq(a, b) => {
                        None
                    }
                    _ => return None,
                };
                Some(Constant { base, bits: operation.evaluate(value_type(left.ty), a.bits, b.bits)? })
            }
            _ => None,
        }
    }

    pub(super) fn constant_address(&self) -> Option<Constant<'a>> {
        match self.kind {
            ExprKind::Global(global) => Some(Constant { base: Some(global), bits: 0 }),
            ExprKind::Dereference(pointer) => pointer.constant(),
            ExprKind::Member(base, ..) => Some(base.constant_address()?.plus(self.field()?.offset.into())),
            ExprKind::Element(base, offset) => Some(base.constant_address()?.plus(offset.as_number()?)),
            _ => None,
        }
    }
}
