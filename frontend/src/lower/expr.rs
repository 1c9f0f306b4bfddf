//! Lowers expressions, for their value, for their effect alone, or as a branch.

use nova_ir::{self as ir, Block, Condition, Op, Probability, Terminator, Value};

use super::function::Lowering;
use super::place::is_volatile;
use crate::tree::{Expr, ExprKind, Operation, value_type};

type Node<'a> = &'a Expr<'a>;

impl<'a> Lowering<'a, '_, '_> {
    /// The value of an expression that is not `void`.
    pub fn value(&mut self, expr: Node<'a>) -> Value {
        self.evaluate(expr).expect("the checker lets no `void` be used as a value")
    }

    pub fn evaluate(&mut self, expr: Node<'a>) -> Option<Value> {
        Some(match expr.kind {
            ExprKind::Number(bits) => self.func.constant(value_type(expr.ty), bits),
            ExprKind::Load(place) => self.read(place),
            ExprKind::Address(place) => self.address_of(place),
            ExprKind::Unary(op, operand) => {
                let operand = self.value(operand);
                self.unary(op, operand, value_type(expr.ty))
            }
            ExprKind::Binary(operation, left, right) => {
                let (left, right) = (self.value(left), self.value(right));
                self.binary(operation, left, right)
            }
            ExprKind::Conditional(test, then, otherwise) => return self.choose(test, [then, otherwise]),
            ExprKind::Sequence(first, second) => {
                self.evaluate(first);
                return self.evaluate(second);
            }
            ExprKind::Discard(operand) => return self.evaluate(operand).and(None),
            ExprKind::Assign(place, source) => self.assign(place, source),
            ExprKind::Modify { place, operand, result, yields_old } => self.modify(place, operand, result, yields_old),
            ExprKind::OldValue => self.modifying?.0,
            ExprKind::Operand => self.modifying?.1,
            ExprKind::Call(call) => return self.call(call, expr.span, None, |_| {}),
            ExprKind::Expect(operand, _) => self.value(operand),
            ExprKind::Syscall(operands) => self.syscall(operands),
            ExprKind::VarArgs => self.emit(Op::VarArgs, ir::Type::I32),
            ExprKind::Trap => return self.stop(true),
            ExprKind::Unreachable => return self.stop(false),
            ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::Dereference(_)
            | ExprKind::Member(..)
            | ExprKind::Element(..)
            | ExprKind::CompoundLiteral(..) => unreachable!("a place is read through `Load`"),
            ExprKind::Bytes(_) => unreachable!("only static data holds bytes"),
        })
    }

    fn stop(&mut self, traps: bool) -> Option<Value> {
        self.terminate(if traps { Terminator::Trap } else { Terminator::Unreachable });
        None
    }

    fn syscall(&mut self, operands: &[Node<'a>; 4]) -> Value {
        let operands = operands.map(|operand| self.value(operand));
        self.emit(Op::Syscall(operands), ir::Type::I32)
    }

    fn read(&mut self, expr: Node<'a>) -> Value {
        let place = self.place(expr);
        self.load(place, expr.ty)
    }

    fn address_of(&mut self, expr: Node<'a>) -> Value {
        let place = self.place(expr);
        self.address(place)
    }

    /// The order is GCC's, which programs come to rely on: the right side first, except that if it is just a call, the
    /// target is found between the arguments and the call itself.
    fn assign(&mut self, target: Node<'a>, source: Node<'a>) -> Value {
        let mut place = None;
        let value = match source.kind {
            ExprKind::Call(call) if target.ty.is_record() && is_private(target) => {
                let place = self.place(target);
                let address = self.address(place);
                return self.call(call, source.span, Some(address), |_| {}).unwrap_or(address);
            }
            ExprKind::Call(call) if call.signature.result.as_integer() == source.ty.as_integer() => self
                .call(call, source.span, None, |this| place = Some(this.place(target)))
                .expect("the value is not `void`"),
            _ => self.value(source),
        };
        let place = place.unwrap_or_else(|| self.place(target));
        self.store_from(place, target.ty, value, source)
    }

    fn modify(&mut self, target: Node<'a>, operand: Node<'a>, result: Node<'a>, yields_old: bool) -> Value {
        let (operand, place) = (self.value(operand), self.place(target));
        let old = self.load(place, target.ty);
        self.modifying = Some((old, operand));
        let result = self.value(result);
        let new = self.store(place, target.ty, result);
        if yields_old { old } else { new }
    }

    fn choose(&mut self, test: Node<'a>, arms: [Node<'a>; 2]) -> Option<Value> {
        let blocks = arms.map(|_| self.func.add_block());
        let (join, ty) = (self.func.add_block(), value_type(arms[0].ty));
        let result = (ty != ir::Type::Void).then(|| self.func.add_param(join, ty));
        self.branch(test, blocks, None);
        for (block, arm) in blocks.into_iter().zip(arms) {
            self.start(block);
            let value = self.evaluate(arm);
            self.jump(join, value);
        }
        self.start(join);
        result
    }

    /// Goes to the first target if `test` is not zero. No 0 or 1 is made for `!`, `&&` and `||`.
    pub fn branch(&mut self, test: Node<'a>, [yes, no]: [Block; 2], hint: Option<Probability>) {
        let decided = |bits| if bits != 0 { yes } else { no };
        match test.kind {
            ExprKind::Binary(Operation::Compare(condition @ (Condition::Eq | Condition::Ne)), operand, zero)
                if zero.as_number() == Some(0) && decides_itself(operand) =>
            {
                match condition {
                    Condition::Ne => self.branch(operand, [yes, no], hint),
                    _ => self.branch(operand, [no, yes], hint.map(Probability::inverse)),
                }
            }
            ExprKind::Conditional(inner, then, otherwise) => {
                let arms = [then, otherwise];
                let blocks = arms.map(|arm| arm.as_number().map_or_else(|| self.func.add_block(), decided));
                // A likely `a && b` makes `a` likely, and an unlikely `a || b` makes `a` unlikely.
                let implied = |hint: &Probability| if hint.percent() > 50 { blocks[1] == no } else { blocks[0] == yes };
                self.branch(inner, blocks, hint.filter(implied));
                for (block, arm) in blocks.into_iter().zip(arms).filter(|(_, arm)| arm.as_number().is_none()) {
                    self.start(block);
                    self.locate(arm.span);
                    self.branch(arm, [yes, no], hint);
                }
            }
            ExprKind::Sequence(first, second) => {
                self.evaluate(first);
                self.branch(second, [yes, no], hint);
            }
            ExprKind::Expect(operand, likely) => {
                self.branch(operand, [yes, no], Some(if likely { Probability::LIKELY } else { Probability::UNLIKELY }));
            }
            _ => {
                let condition = self.value(test);
                self.branch_on(condition, [yes, no], hint);
            }
        }
    }

    fn branch_on(&mut self, condition: Value, targets: [Block; 2], hint: Option<Probability>) {
        match self.func.as_const(condition) {
            Some(bits) => self.jump(targets[usize::from(bits == 0)], None),
            None => self.terminate(Terminator::Branch { condition, edges: targets.map(Into::into), hint }),
        }
    }
}

/// Whether no callee can see the place, which can then be where one builds its result.
fn is_private(place: &Expr) -> bool {
    matches!(place.whole().kind, ExprKind::Local(local) if !local.address_taken.get() && !is_volatile(local.ty))
}

/// Whether branching on the 32-bit expression itself beats computing it and comparing with zero.
fn decides_itself(expr: &Expr) -> bool {
    value_type(expr.ty) == ir::Type::I32
        && matches!(
            expr.kind,
            ExprKind::Binary(Operation::Compare(_), ..)
                | ExprKind::Conditional(..)
                | ExprKind::Sequence(..)
                | ExprKind::Expect(..)
        )
}
