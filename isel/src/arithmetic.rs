//! Integer arithmetic and logic, with immediates as operands.

use nova_ir::{BinaryOp, Op, UnaryOp, Value};
use nova_mips::mir::Imm;
use nova_mips::{Opcode, PReg};

use crate::selector::{Selector, fits_signed, fits_unsigned};

/// The position and size of the one run of ones that a mask has.
fn field_of(mask: i32) -> Option<(u8, u8)> {
    let (position, size) = (mask.trailing_zeros(), mask.count_ones());
    (mask != 0 && position + size + mask.leading_zeros() == 32).then_some((position as u8, size as u8))
}

impl Selector<'_> {
    pub fn unary(&mut self, inst: Value, op: UnaryOp, operand: Value) {
        let (opcode, spare_bits) = match op {
            UnaryOp::Clz => return self.define_from(inst, Opcode::Clz, [operand], Imm::None),
            UnaryOp::ByteSwap => {
                let operand = self.reg(operand);
                let within_halves = self.temporary(Opcode::Wsbh, &[operand], Imm::None);
                return self.define(inst, Opcode::Rotr, &[within_halves.into()], Imm::Int(16));
            }
            UnaryOp::Sext8 => (Opcode::Seb, 24),
            UnaryOp::Sext16 => (Opcode::Seh, 16),
            _ => return self.float_unary(inst, op, operand),
        };
        if self.has_release2() {
            return self.define_from(inst, opcode, [operand], Imm::None);
        }
        let operand = self.reg(operand);
        let raised = self.temporary(Opcode::Sll, &[operand], Imm::Int(spare_bits));
        self.define(inst, Opcode::Sra, &[raised.into()], Imm::Int(spare_bits));
    }

    pub fn binary(&mut self, inst: Value, op: BinaryOp, [mut left, mut right]: [Value; 2]) {
        if op.is_commutative() && self.func.as_const(left).is_some() {
            (left, right) = (right, left);
        }
        if self.combined(inst, op, left, right).is_some() {
            return;
        }
        match self.func.as_int(right).and_then(|number| with_immediate(op, number)) {
            Some((opcode, number)) => self.define_from(inst, opcode, [left], Imm::Int(number)),
            None => self.define_from(inst, with_registers(op), [left, right], Imm::None),
        }
    }

    /// The other operand and the number, if a value that can be folded in is this operation with a constant.
    fn with_constant(&self, value: Value, wanted: BinaryOp) -> Option<(Value, i32)> {
        match self.foldable(value)? {
            Op::Binary(op, [left, right], _) if op == wanted => Some((left, self.func.as_int(right)?)),
            _ => None,
        }
    }

    /// Selects one instruction for several operations, if there is one.
    fn combined(&mut self, inst: Value, op: BinaryOp, left: Value, right: Value) -> Option<()> {
        match (op, self.func.as_int(right)) {
            (BinaryOp::Xor, Some(-1)) => match self.foldable(left) {
                Some(Op::Binary(BinaryOp::Or, both, _)) if self.func.as_const(both[1]).is_none() => {
                    self.define_from(inst, Opcode::Nor, both, Imm::None);
                }
                _ => {
                    let left = self.reg(left);
                    self.define(inst, Opcode::Nor, &[left, PReg::ZERO.into()], Imm::None);
                }
            },
            (BinaryOp::Add | BinaryOp::Sub, None) => self.wide_sum(inst).or_else(|| self.sum_of_products(inst))?,
            _ if !self.has_release2() => return None,
            (BinaryOp::And, Some(mask)) => {
                let (_, size) = field_of(mask).filter(|&(position, _)| position == 0)?;
                let shifted = [BinaryOp::ShrUnsigned, BinaryOp::ShrSigned]
                    .into_iter()
                    .find_map(|op| self.with_constant(left, op));
                let shifted = shifted.filter(|&(_, by)| (0..=32 - i32::from(size)).contains(&by));
                let (source, position) = shifted.or((!fits_unsigned(mask)).then_some((left, 0)))?;
                self.define_from(inst, Opcode::Ext, [source], Imm::Field { position: position as u8, size });
            }
            (BinaryOp::ShrUnsigned, Some(down @ 1..32)) => {
                let (source, up) =
                    self.with_constant(left, BinaryOp::Shl).filter(|&(_, up)| (0..=down).contains(&up))?;
                let field = Imm::Field { position: (down - up) as u8, size: (32 - down) as u8 };
                self.define_from(inst, Opcode::Ext, [source], field);
            }
            (BinaryOp::Or, None) => self.insertion(inst, left, right).or_else(|| self.insertion(inst, right, left))?,
            _ => return None,
        }
        Some(())
    }

    /// Selects `ins` for `(word & ~mask) | ((bits << position) & mask)`, however the second half is written.
    fn insertion(&mut self, inst: Value, cleared: Value, placed: Value) -> Option<()> {
        let (word, kept) = self.with_constant(cleared, BinaryOp::And)?;
        let (position, size) = field_of(!kept)?;
        let shifted = |value| match position {
            0 => Some(value),
            _ => {
                self.with_constant(value, BinaryOp::Shl).filter(|&(_, by)| by == position.into()).map(|(bits, _)| bits)
            }
        };
        let masked =
            |value, mask| self.with_constant(value, BinaryOp::And).filter(|&(_, by)| by == mask).map(|(bits, _)| bits);
        let bits = masked(placed, !kept)
            .and_then(shifted)
            .or_else(|| masked(shifted(placed)?, (!kept as u32 >> position) as i32))
            .or_else(|| shifted(placed).filter(|_| position > 0 && position + size == 32))?;
        let inputs = [self.reg(bits), self.vreg(word).into()];
        self.define(inst, Opcode::Ins, &inputs, Imm::Field { position, size });
        Some(())
    }
}

fn with_immediate(op: BinaryOp, number: i32) -> Option<(Opcode, i32)> {
    Some(match op {
        BinaryOp::Add if fits_signed(number) => (Opcode::Addiu, number),
        BinaryOp::Sub if fits_signed(number.wrapping_neg()) => (Opcode::Addiu, -number),
        BinaryOp::Mul if number.count_ones() == 1 => (Opcode::Sll, number.trailing_zeros() as i32),
        BinaryOp::And if fits_unsigned(number) => (Opcode::Andi, number),
        BinaryOp::Or if fits_unsigned(number) => (Opcode::Ori, number),
        BinaryOp::Xor if fits_unsigned(number) => (Opcode::Xori, number),
        BinaryOp::Shl => (Opcode::Sll, number & 31),
        BinaryOp::ShrSigned => (Opcode::Sra, number & 31),
        BinaryOp::ShrUnsigned => (Opcode::Srl, number & 31),
        BinaryOp::RotateRight => (Opcode::Rotr, number & 31),
        _ => return None,
    })
}

fn with_registers(op: BinaryOp) -> Opcode {
    match op {
        BinaryOp::Add => Opcode::Addu,
        BinaryOp::Sub => Opcode::Subu,
        BinaryOp::Mul => Opcode::Mul,
        BinaryOp::And => Opcode::And,
        BinaryOp::Or => Opcode::Or,
        BinaryOp::Xor => Opcode::Xor,
        BinaryOp::Shl => Opcode::Sllv,
        BinaryOp::ShrSigned => Opcode::Srav,
        BinaryOp::ShrUnsigned => Opcode::Srlv,
        BinaryOp::RotateRight => Opcode::Rotrv,
        _ => unreachable!("{op} is no single integer instruction"),
    }
}
