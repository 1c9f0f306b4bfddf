//! The workhorse: one sweep down the dominator tree that folds, numbers values, follows branches and forwards memory.
//!
//! Each instruction is simplified after its operands, knowing the ranges that dominating branches have proved. Edges
//! that cannot be taken are never followed, so constants flow through joins. What becomes dead is left to `clean`.

mod addresses;
mod arithmetic;
mod bitwise;
mod blocks;
mod calls;
mod comparisons;
mod conversions;
mod division;
mod facts;
mod induction;
mod memory;

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use nova_ir::{BinaryOp, Block, Function, Module, Op, Overflow, Pos, Type, Value, table};
use rustc_hash::FxBuildHasher;

use self::blocks::Arrivals;
use self::facts::Facts;
use self::memory::Memory;
use crate::analysis::flow::Flow;
use crate::analysis::known::Known;
use crate::cursor::Build;
use crate::pass::{Change, Context};

/// Keeps what later passes can use: overflow flags, divisions by constants and ordered comparisons.
pub fn run(func: &mut Function, context: &mut Context) -> Change {
    simplify(func, context, Goal::Canonical)
}

/// Picks the forms that are cheapest on the machine.
pub fn run_last(func: &mut Function, context: &mut Context) -> Change {
    simplify(func, context, Goal::Cheapest)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Canonical,
    Cheapest,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    /// Never fewer than there are.
    all: u32,
    /// Those that are neither an address nor the base of a constant offset.
    as_value: u32,
}

struct Simplifier<'a> {
    func: &'a mut Function,
    module: &'a Module,
    flow: &'a Flow,
    goal: Goal,
    has_rotate: bool,
    block: Block,
    pos: Pos,
    /// The instructions of the current block so far.
    kept: Vec<Value>,
    /// The latest value of each pure operation, and its block. Only the small index of this map is written at random.
    numbers: IndexMap<(Op, Type), (Value, Block), FxBuildHasher>,
    uses: SecondaryMap<Value, Uses>,
    facts: Facts,
    arrivals: Arrivals,
    memory: Memory<'a>,
    change: Change,
}

fn simplify(func: &mut Function, context: &mut Context, goal: Goal) -> Change {
    let flow = context.flow(func);
    let mut simplifier = Simplifier {
        module: context.module,
        flow: &flow,
        goal,
        has_rotate: context.options.release2,
        block: func.entry(),
        pos: func.pos,
        kept: Vec::with_capacity(64),
        numbers: IndexMap::with_capacity_and_hasher(func.values.len() / 4 * 3, FxBuildHasher),
        uses: count_uses(func, &flow),
        facts: Facts::new(func),
        arrivals: Arrivals::new(func, &flow),
        memory: Memory::new(func, &flow, context.effects),
        change: Change::Nothing,
        func,
    };
    for &block in flow.dominators.preorder() {
        if simplifier.enter(block) {
            simplifier.instructions();
            simplifier.leave();
        }
    }
    simplifier.finish()
}

/// How long a table of values should start, so that the sweep's new ones seldom make it grow.
fn room_for_values(func: &Function) -> usize {
    func.values.len() + func.values.len() / 8 + 16
}

fn count_uses(func: &Function, flow: &Flow) -> SecondaryMap<Value, Uses> {
    let mut uses: SecondaryMap<Value, Uses> = table(room_for_values(func));
    let mut count = |value: Value, is_address: bool| {
        uses[value].all += 1;
        uses[value].as_value += u32::from(!is_address);
    };
    for &block in flow.cfg.order() {
        for &inst in &func[block].insts {
            let starts_with_address = match func[inst].op {
                Op::Binary(BinaryOp::Add, [_, right], _) => func.as_const(right).is_some(),
                op => matches!(op, Op::Load(..) | Op::Store(..)),
            };
            for (index, &operand) in func.operands(inst).iter().enumerate() {
                count(operand, index == 0 && starts_with_address);
            }
        }
        func[block].terminator.uses().for_each(|value| count(value, false));
    }
    uses
}

impl Simplifier<'_> {
    fn instructions(&mut self) {
        let mut insts = std::mem::take(&mut self.func[self.block].insts);
        for &inst in &insts {
            self.pos = self.func[inst].pos;
            self.func.resolve_operands(inst);
            let (op, ty) = (self.func[inst].op, self.func[inst].ty);
            if !op.is_pure() {
                self.effect(inst);
                continue;
            }
            self.extend_on_loading(op);
            let value = self.pure(op, ty, Some(inst));
            if value != inst {
                self.replace(inst, value);
            }
        }
        insts.clear();
        self.func[self.block].insts = insts;
    }

    fn replace(&mut self, old: Value, new: Value) {
        self.func.replace(old, new);
        let Uses { all, as_value } = self.uses[old];
        self.uses[new].all = self.uses[new].all.saturating_add(all);
        self.uses[new].as_value = self.uses[new].as_value.saturating_add(as_value);
        self.change = self.change.max(Change::Instructions);
    }

    /// The value of a pure operation. If it needs an instruction of its own, that is `original` or a new one.
    fn pure(&mut self, mut op: Op, ty: Type, original: Option<Value>) -> Value {
        op.operands_mut().iter_mut().for_each(|operand| self.sharpen(operand));
        self.order_operands(&mut op);
        if let Some(value) = self.fold(op, ty) {
            return value;
        }
        // Until the end, a value that may not overflow never stands in for one that may, so no flag is taken back.
        if let (Op::Binary(.., overflow), Goal::Cheapest) = (&mut op, self.goal) {
            *overflow = Overflow::Wraps;
        }
        let known = if ty == Type::I32 { self.facts.of_operation(self.func, op) } else { Known::ANY };
        if let Some(number) = known.constant() {
            return self.func.int(number);
        }
        if let Some(&(value, home)) = self.numbers.get(&(op, ty))
            && self.flow.dominators.dominates(home, self.block)
        {
            self.facts.learn(self.block, value, known);
            return self.sharpened(value);
        }
        let inst = original.unwrap_or_else(|| self.create(op, ty));
        // An operand may have been replaced by one whose origin is better known.
        let is_new = self.change != Change::Nothing || original.is_none();
        self.func[inst].op = op;
        self.numbers.insert((op, ty), (inst, self.block));
        self.facts.define(inst, known);
        if is_new {
            self.memory.aliases.origins.compute(self.func, inst);
        }
        self.kept.push(inst);
        inst
    }

    fn create(&mut self, op: Op, ty: Type) -> Value {
        op.operands().iter().for_each(|&operand| self.uses[operand].all += 1);
        self.func.create(op, ty, self.pos)
    }

    /// Numbers go to the right, then addresses, then the newer value.
    fn order_operands(&self, op: &mut Op) {
        let rank = |value: Value| (self.func.as_const(value).is_some(), self.func[value].op.is_constant(), value);
        match op {
            Op::Binary(op, operands, _) if op.is_commutative() && rank(operands[0]) > rank(operands[1]) => {
                operands.reverse();
            }
            Op::Compare(condition, operands) if rank(operands[0]) > rank(operands[1]) => {
                operands.reverse();
                *condition = condition.swapped();
            }
            _ => {}
        }
    }

    fn fold(&mut self, op: Op, ty: Type) -> Option<Value> {
        match op {
            Op::Unary(op, value) => self.fold_unary(op, value, ty),
            Op::Binary(op, [left, right], overflow) => self.fold_binary(op, left, right, overflow, ty),
            Op::Compare(condition, [left, right]) => self.fold_compare(condition, left, right),
            Op::Select([condition, then, otherwise]) => self.fold_select(condition, then, otherwise),
            _ => None,
        }
    }

    fn known(&self, value: Value) -> Known {
        self.facts.known(self.func, value)
    }

    /// Replaces a value by the constant that it is known to be here, and otherwise writes nothing.
    fn sharpen(&mut self, value: &mut Value) {
        if let Some(number) = self.facts.constant(*value) {
            *value = self.func.int(number);
        }
    }

    /// The constant that a value is known to be here, or else the value.
    fn sharpened(&mut self, mut value: Value) -> Value {
        self.sharpen(&mut value);
        value
    }

    fn op(&self, value: Value) -> Op {
        self.func[value].op
    }

    /// An integer constant, as a signed number.
    fn number(&self, value: Value) -> Option<i64> {
        Some(self.func[value].ty.signed(self.func.as_const(value)?))
    }

    fn constant_like(&mut self, value: Value, number: i64) -> Value {
        self.func.constant(self.func[value].ty, number as u64)
    }

    /// The operands of a value that is the given operation.
    fn operands_of(&self, op: BinaryOp, value: Value) -> Option<[Value; 2]> {
        match self.op(value) {
            Op::Binary(found, operands, _) if found == op => Some(operands),
            _ => None,
        }
    }

    /// The left operand and the number on the right, of a value that is the given operation.
    fn with_number(&self, op: BinaryOp, value: Value) -> Option<(Value, i64)> {
        let [left, right] = self.operands_of(op, value)?;
        Some((left, self.number(right)?))
    }

    fn has_one_use(&self, value: Value) -> bool {
        self.uses[value].all <= 1
    }
}

impl Build for Simplifier<'_> {
    fn func(&mut self) -> &mut Function {
        self.func
    }

    /// Takes only pure operations.
    fn emit(&mut self, op: Op, ty: Type) -> Value {
        self.pure(op, ty, None)
    }
}
