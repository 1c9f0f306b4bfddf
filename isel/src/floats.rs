//! Floating-point arithmetic, conversions, and moves between the banks.

use nova_ir::{BinaryOp, Op, Type, UnaryOp, Value};
use nova_mips::Opcode::{self, *};
use nova_mips::mir::{Imm, Reg, VReg};

use crate::selector::Selector;

pub(crate) fn by_precision(ty: Type, single: Opcode, double: Opcode) -> Opcode {
    if ty == Type::F32 { single } else { double }
}

impl Selector<'_> {
    pub fn float_unary(&mut self, inst: Value, op: UnaryOp, operand: Value) {
        let (from, to) = (self.func[operand].ty, self.func[inst].ty);
        let mut input = self.reg(operand);
        let opcode = match op {
            UnaryOp::FNeg => by_precision(to, NegS, NegD),
            UnaryOp::FAbs => by_precision(to, AbsS, AbsD),
            UnaryOp::FSqrt => by_precision(to, SqrtS, SqrtD),
            UnaryOp::FConvert => by_precision(to, CvtSD, CvtDS),
            UnaryOp::FromSigned => {
                input = self.temporary(Mtc1, &[input], Imm::None).into();
                by_precision(to, CvtSW, CvtDW)
            }
            UnaryOp::ToSigned => {
                input = self.temporary(by_precision(from, TruncWS, TruncWD), &[input], Imm::None).into();
                Mfc1
            }
            UnaryOp::Bitcast if to == Type::F32 => Mtc1,
            UnaryOp::Bitcast => Mfc1,
            UnaryOp::LowWord => Mflc1,
            UnaryOp::HighWord => Mfhc1,
            _ => unreachable!("{op} is not legal for selection"),
        };
        self.define(inst, opcode, &[input], Imm::None);
    }

    pub fn float_binary(&mut self, inst: Value, op: BinaryOp, [left, right]: [Value; 2]) {
        let ty = self.func[inst].ty;
        // Release 2 rounds the product before it adds, so these give the same bits as two instructions.
        let product = |value| match self.foldable(value) {
            Some(Op::Binary(BinaryOp::FMul, factors, _)) if self.has_release2() => Some(factors),
            _ => None,
        };
        let fused = match (op, product(left), product(right)) {
            (BinaryOp::FAdd, _, Some([a, b])) => Some((by_precision(ty, MaddS, MaddD), [left, a, b])),
            (BinaryOp::FAdd, Some([a, b]), _) => Some((by_precision(ty, MaddS, MaddD), [right, a, b])),
            (BinaryOp::FSub, Some([a, b]), _) => Some((by_precision(ty, MsubS, MsubD), [right, a, b])),
            _ => None,
        };
        if let Some((opcode, inputs)) = fused {
            return self.define_from(inst, opcode, inputs, Imm::None);
        }
        let opcode = match op {
            BinaryOp::FAdd => by_precision(ty, AddS, AddD),
            BinaryOp::FSub => by_precision(ty, SubS, SubD),
            BinaryOp::FMul => by_precision(ty, MulS, MulD),
            BinaryOp::FDiv => by_precision(ty, DivS, DivD),
            BinaryOp::JoinWords => {
                let words = [self.reg(left), self.reg(right)];
                return self.join_words(self.home(inst), words);
            }
            _ => unreachable!("{op} gives no float"),
        };
        self.define_from(inst, opcode, [left, right], Imm::None);
    }

    pub fn join_words(&mut self, double: VReg, [low, high]: [Reg; 2]) {
        let half = self.temporary(Mtlc1, &[low], Imm::None);
        self.emit_into(double, Mthc1, &[high, half.into()], Imm::None);
    }
}
