//! Comparisons: fused into branches and conditional moves, and made into 0 or 1 only when that is asked for.

use nova_ir::{Condition, Op, Type, UnaryOp, Value, eval};
use nova_mips::Opcode::{self, *};
use nova_mips::PReg;
use nova_mips::mir::{Imm, Reg, VReg};

use crate::floats::by_precision;
use crate::selector::{Selector, fits_signed, fits_unsigned};

const ZERO: Reg = Reg::Physical(PReg::ZERO);

/// An integer comparison as one instruction, whose result is not zero when the comparison gives `holds_if_set`.
struct Test {
    opcode: Opcode,
    left: Value,
    right: Right,
    holds_if_set: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Right {
    Immediate(i32),
    Value(Value),
}

/// Where a condition can be read.
enum Flag {
    Register(Reg),
    /// In the float condition flag, which has just been written.
    Float,
}

impl Selector<'_> {
    /// Puts a constant on the right.
    fn oriented(&self, condition: Condition, [left, right]: [Value; 2]) -> (Condition, [Value; 2]) {
        if self.func.as_const(left).is_some() {
            (condition.swapped(), [right, left])
        } else {
            (condition, [left, right])
        }
    }

    fn test(&self, condition: Condition, operands: [Value; 2]) -> Test {
        use Condition::*;
        let (condition, [left, right]) = self.oriented(condition, operands);
        let number = self.func.as_int(right);
        if let Eq | Ne = condition {
            let (opcode, right) = match number {
                Some(number) if fits_unsigned(number) => (Xori, Right::Immediate(number)),
                Some(number) if fits_signed(number.wrapping_neg()) => (Addiu, Right::Immediate(-number)),
                _ => (Xor, Right::Value(right)),
            };
            return Test { opcode, left, right, holds_if_set: condition == Ne };
        }
        let (with_register, with_immediate) = if condition.is_signed() { (Slt, Slti) } else { (Sltu, Sltiu) };
        let is_below = matches!(condition, LtSigned | LtUnsigned | LeSigned | LeUnsigned);
        let splits_above = matches!(condition, LeSigned | LeUnsigned | GtSigned | GtUnsigned);
        let bound = match number {
            Some(-1) if splits_above && !condition.is_signed() => None,
            Some(number) => number.checked_add(splits_above.into()).filter(|&bound| fits_signed(bound)),
            None => None,
        };
        match bound {
            Some(bound) => {
                Test { opcode: with_immediate, left, right: Right::Immediate(bound), holds_if_set: is_below }
            }
            None if splits_above => {
                Test { opcode: with_register, left: right, right: Right::Value(left), holds_if_set: !is_below }
            }
            None => Test { opcode: with_register, left, right: Right::Value(right), holds_if_set: is_below },
        }
    }

    /// The register of a comparison's test. Unless that is one of its operands, it is set where the comparison stands.
    fn test_register(&mut self, compare: Value, test: &Test) -> Reg {
        if (test.opcode, test.right) == (Xori, Right::Immediate(0)) {
            return self.reg(test.left);
        }
        let is_the_result = test.holds_if_set && matches!(test.opcode, Slt | Slti | Sltu | Sltiu);
        let home = self.home(compare);
        (*self.tests.entry(compare).or_insert_with(|| if is_the_result { home } else { self.out.add_vreg(Type::I32) }))
            .into()
    }

    pub fn compare(&mut self, inst: Value, condition: Condition, operands: [Value; 2]) {
        let is_needed = self.facts[inst].is_needed;
        if condition.is_float() {
            if is_needed {
                let holds_if_set = self.float_test(condition, operands);
                let one = self.integer(1).into();
                self.define(inst, if holds_if_set { Movf } else { Movt }, &[ZERO, one], Imm::None);
            }
            return;
        }
        let test = self.test(condition, operands);
        let tested = is_needed.then(|| self.test_register(inst, &test));
        if let Some(&result) = self.tests.get(&inst) {
            self.emit_test(result, &test);
        }
        match (tested, condition) {
            (Some(tested), Condition::Eq) => self.define(inst, Sltiu, &[tested], Imm::Int(1)),
            (Some(tested), Condition::Ne) => self.define(inst, Sltu, &[ZERO, tested], Imm::None),
            (Some(tested), _) if !test.holds_if_set => self.define(inst, Xori, &[tested], Imm::Int(1)),
            _ => {}
        }
    }

    fn emit_test(&mut self, result: VReg, test: &Test) {
        let left = self.reg(test.left);
        match test.right {
            Right::Immediate(number) => self.emit_into(result, test.opcode, &[left], Imm::Int(number)),
            Right::Value(right) => {
                let right = self.reg(right);
                self.emit_into(result, test.opcode, &[left, right], Imm::None);
            }
        }
    }

    /// Writes the float condition flag, and says whether the condition holds when that is set.
    fn float_test(&mut self, condition: Condition, mut operands: [Value; 2]) -> bool {
        let ty = self.func[operands[0]].ty;
        if let Condition::FGt | Condition::FGe = condition {
            operands.reverse();
        }
        let is_number = |value: Value| match self.func[value].op {
            Op::Const(bits) => !eval::float(ty, bits).is_nan(),
            op => matches!(op, Op::Unary(UnaryOp::FromSigned, _)),
        };
        let numbers = u8::from(is_number(operands[0])) | u8::from(is_number(operands[1])) << 1;
        let safety = if numbers == 0 { Imm::None } else { Imm::Safe(numbers) };
        let (opcode, imm) = match condition {
            Condition::FEq | Condition::FNe => (by_precision(ty, CEqS, CEqD), Imm::None),
            Condition::FLt | Condition::FGt => (by_precision(ty, CLtS, CLtD), safety),
            _ => (by_precision(ty, CLeS, CLeD), safety),
        };
        let operands = operands.map(|operand| self.reg(operand));
        self.emit(opcode, &operands, imm);
        condition != Condition::FNe
    }

    /// Where to read a condition, and whether it holds when that is set.
    fn flag(&mut self, value: Value) -> (Flag, bool) {
        match self.func[value].op {
            Op::Compare(condition, operands) if !condition.is_float() => {
                let test = self.test(condition, operands);
                (Flag::Register(self.test_register(value, &test)), test.holds_if_set)
            }
            Op::Compare(condition, operands) if self.facts[value].block == self.block.into() => {
                (Flag::Float, self.float_test(condition, operands))
            }
            _ => (Flag::Register(self.reg(value)), true),
        }
    }

    /// Emits the branch that is taken if the value is not zero.
    pub fn branch(&mut self, value: Value) {
        if let Op::Compare(condition, operands) = self.func[value].op {
            let (condition, [left, right]) = self.oriented(condition, operands);
            let (opcode, operands): (Opcode, &[Value]) = match (condition, self.func.as_int(right)) {
                (Condition::Eq, _) => (Beq, &[left, right]),
                (Condition::Ne, _) => (Bne, &[left, right]),
                (Condition::LtSigned, Some(0)) | (Condition::LeSigned, Some(-1)) => (Bltz, &[left]),
                (Condition::LeSigned, Some(0)) | (Condition::LtSigned, Some(1)) => (Blez, &[left]),
                (Condition::GtSigned, Some(0)) | (Condition::GeSigned, Some(1)) => (Bgtz, &[left]),
                (Condition::GeSigned, Some(0)) | (Condition::GtSigned, Some(-1)) => (Bgez, &[left]),
                _ => return self.branch_on_flag(value),
            };
            let regs: smallvec::SmallVec<[Reg; 2]> = operands.iter().map(|&operand| self.reg(operand)).collect();
            self.emit(opcode, &regs, Imm::None);
        } else {
            self.branch_on_flag(value);
        }
    }

    fn branch_on_flag(&mut self, value: Value) {
        match self.flag(value) {
            (Flag::Register(reg), holds_if_set) => {
                self.emit(if holds_if_set { Bne } else { Beq }, &[reg, ZERO], Imm::None)
            }
            (Flag::Float, holds_if_set) => self.emit(if holds_if_set { Bc1t } else { Bc1f }, &[], Imm::None),
        };
    }

    pub fn conditional_move(&mut self, inst: Value, [condition, if_true, if_false]: [Value; 3]) {
        // The result takes the register of the kept value, which is free if that value dies here.
        let cost_of_keeping = |value: Value| match self.func[value].op {
            Op::Const(0) if self.func[value].ty == Type::I32 => 4,
            op if op.is_constant() => 2,
            _ if self.foldable(value).is_some() => 0,
            Op::Param | Op::Select(_) if self.is_in_current_loop(value) => 1,
            _ => 3,
        };
        let keeps_true = cost_of_keeping(if_true) < cost_of_keeping(if_false);
        let (moved, kept) = if keeps_true { (if_false, if_true) } else { (if_true, if_false) };
        let (moved, kept) = (self.reg(moved), self.vreg(kept).into());
        let (flag, holds_if_set) = self.flag(condition);
        let ty = self.func[inst].ty;
        let pick = |if_set, if_clear| Opcode::by_type(ty, if holds_if_set != keeps_true { if_set } else { if_clear });
        match flag {
            Flag::Register(reg) => {
                self.define(inst, pick([Movn, MovnS, MovnD], [Movz, MovzS, MovzD]), &[moved, reg, kept], Imm::None);
            }
            Flag::Float => {
                self.define(inst, pick([Movt, MovtS, MovtD], [Movf, MovfS, MovfD]), &[moved, kept], Imm::None)
            }
        }
    }
}
