//! Moves the constant part of an address into the access, so that neighbouring accesses share a base.

use nova_ir::BinaryOp::{Add, Mul, Shl, Sub};
use nova_ir::{Access, Op, Overflow, Type, Value};

use super::Simplifier;
use crate::cursor::Build;
use crate::pass::Change;

/// An offset up to this size fits an instruction, with room for a place in the frame.
const LARGEST_OFFSET: u32 = 30_000;
const DEEPEST: u32 = 4;

impl Simplifier<'_> {
    pub(super) fn fold_address(&mut self, address: &mut Value, access: &mut Access) {
        let (mut base, mut offset) = (*address, access.offset);
        if let Some((source, number)) = self.with_number(Add, base) {
            (base, offset) = (source, offset.wrapping_add(number as i32));
        }
        // An address that is needed whole anyway is not computed a second time.
        if self.op(base).is_constant() || self.uses[base].as_value == 0 {
            let inner = self.constant_in(base, DEEPEST);
            let total = offset.wrapping_add(inner);
            if inner != 0 && (total.unsigned_abs() <= LARGEST_OFFSET || self.op(base).is_constant()) {
                (base, offset) = (self.without_constant(base, DEEPEST), total);
            }
        }
        if base != *address && (offset.unsigned_abs() <= LARGEST_OFFSET || self.op(base).is_constant()) {
            self.uses[base].all += 1;
            (*address, access.offset) = (base, offset);
            self.change = self.change.max(Change::Instructions);
        }
    }

    fn constant_in(&self, value: Value, depth: u32) -> i32 {
        let inner = |value| if depth == 0 { 0 } else { self.constant_in(value, depth - 1) };
        match self.op(value) {
            Op::Const(bits) => bits as i32,
            Op::SymbolAddress(_, offset) | Op::SlotAddress(_, offset) => offset,
            Op::Binary(Add, [left, right], _) => inner(left).wrapping_add(inner(right)),
            Op::Binary(Sub, [left, right], _) if !self.op(left).is_constant() => inner(left).wrapping_sub(inner(right)),
            Op::Binary(Mul, [left, by], _) => self.func.as_int(by).map_or(0, |by| inner(left).wrapping_mul(by)),
            Op::Binary(Shl, [left, by], _) => self.func.as_int(by).map_or(0, |by| inner(left).wrapping_shl(by as u32)),
            _ => 0,
        }
    }

    /// The value less [`constant_in`](Self::constant_in) it.
    fn without_constant(&mut self, value: Value, depth: u32) -> Value {
        if self.constant_in(value, depth) == 0 {
            return value;
        }
        match self.op(value) {
            Op::SymbolAddress(symbol, _) => self.func.symbol_address(symbol, 0),
            Op::SlotAddress(slot, _) => self.func.slot_address(slot, 0),
            Op::Binary(op, [left, right], overflow) => {
                let left = self.without_constant(left, depth - 1);
                let right = if matches!(op, Add | Sub) { self.without_constant(right, depth - 1) } else { right };
                // An index that is scaled without overflow is far from it, since no object fills half of memory.
                let overflow = if op == Shl { overflow } else { Overflow::Wraps };
                self.emit(Op::Binary(op, [left, right], overflow), Type::I32)
            }
            _ => self.func.int(0),
        }
    }
}
