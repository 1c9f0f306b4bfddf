//! Strength reduction: a value that is a linear function of a loop's counters gets a counter of its own.
//!
//! The machine has no indexed addressing, so `a[i]` becomes a pointer that steps. A counter that then serves only the
//! exit test is replaced there by one of the others.

use cranelift_entity::SecondaryMap;
use nova_ir::BinaryOp::{Add, Mul, Shl, Sub};
use nova_ir::{Block, Condition, Function, Op, Overflow, Type, Value};
use rustc_hash::FxHashMap;

use super::Shape;
use super::induction::{Counter, ExitTest};
use crate::analysis::flow::{Flow, Homes};
use crate::analysis::pressure::{Room, is_too_large};
use crate::cursor::{Build, Cursor};
use crate::pass::{Change, Context};
use crate::{Level, Options};

/// What stepping a counter costs on each trip of a loop that will probably be unrolled.
const UNROLLED_STEP: f32 = 0.5;
const DEEPEST: u8 = 8;

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    if !flow.has_loops() {
        return Change::Nothing;
    }
    let (mut homes, mut uses, mut changed) = (flow.homes(func), flow.use_counts(func), false);
    for shape in Shape::all(func, &flow) {
        let mut counters = shape.counters(func, &flow, &homes);
        counters.truncate(u32::BITS as usize);
        if counters.is_empty() || is_too_large(func, &flow, shape.id) {
            continue;
        }
        let exit = shape.exit_test(func, &flow, &homes, &counters).filter(|exit| exit.test == Condition::Ne);
        let blocks = shape.own_blocks(&flow);
        let mut reducer = Reducer {
            flow: &flow,
            shape,
            homes: &mut homes,
            uses: &mut uses,
            counters,
            exit,
            linear: FxHashMap::default(),
            order: Vec::new(),
        };
        reducer.classify(func, &blocks);
        let plan = reducer.plan(func, context.options);
        changed |= !plan.reduced.is_empty() || plan.tested.is_some();
        reducer.apply(func, &plan);
    }
    if changed {
        func.resolve_aliases();
    }
    Change::Instructions.only_if(changed)
}

#[derive(Clone, Copy)]
struct Linear {
    /// The counters that it depends on, a bit for each.
    counters: u32,
    /// What it grows by on each trip, if that is a constant.
    step: Option<i32>,
    depth: u8,
    /// The instructions that it takes on each trip, with its share of those of its operands.
    cost: f32,
    /// Its uses by other linear values.
    linear_uses: u32,
}

struct Plan {
    /// The values that get counters.
    reduced: Vec<Value>,
    /// The value whose counter takes over the exit test.
    tested: Option<Value>,
}

struct Reducer<'a> {
    flow: &'a Flow,
    shape: Shape,
    homes: &'a mut Homes,
    uses: &'a mut SecondaryMap<Value, u32>,
    counters: Vec<Counter>,
    exit: Option<ExitTest>,
    linear: FxHashMap<Value, Linear>,
    /// The linear instructions, operands first.
    order: Vec<Value>,
}

impl Reducer<'_> {
    fn classify(&mut self, func: &Function, blocks: &[Block]) {
        for (index, counter) in self.counters.iter().enumerate() {
            let step = func.as_int(counter.step);
            self.linear
                .insert(counter.param, Linear { counters: 1 << index, step, depth: 0, cost: 0.0, linear_uses: 0 });
        }
        let frequencies = self.flow.frequencies(func);
        for &block in blocks {
            let share = (frequencies.of(block) / frequencies.of(self.shape.header)).min(1.0);
            for &inst in &func[block].insts {
                let Some(mut linear) = self.combine(func, inst).filter(|linear| linear.depth <= DEEPEST) else {
                    continue;
                };
                linear.cost = if self.is_step(inst) { 0.0 } else { share };
                for operand in func.operands(inst) {
                    if let Some(inner) = self.linear.get_mut(operand) {
                        inner.linear_uses += 1;
                        linear.cost += inner.cost / self.uses[*operand].max(1) as f32;
                    }
                }
                self.linear.insert(inst, linear);
                self.order.push(inst);
            }
        }
    }

    fn is_step(&self, inst: Value) -> bool {
        self.counters.iter().any(|counter| counter.next == inst)
    }

    fn combine(&self, func: &Function, inst: Value) -> Option<Linear> {
        let Op::Binary(op @ (Add | Sub | Mul | Shl), operands, _) = func[inst].op else { return None };
        let fixed = Linear { counters: 0, step: Some(0), depth: 0, cost: 0.0, linear_uses: 0 };
        let of = |value| {
            let is_fixed =
                self.shape.is_invariant(self.flow, self.homes, value) && !matches!(func[value].op, Op::Alias(_));
            self.linear.get(&value).copied().or(is_fixed.then_some(fixed))
        };
        let (left, right) = (of(operands[0])?, of(operands[1])?);
        let step = match op {
            Add => left.step.zip(right.step).map(|(left, right)| left.wrapping_add(right)),
            Sub => left.step.zip(right.step).map(|(left, right)| left.wrapping_sub(right)),
            Mul if left.counters != 0 && right.counters != 0 => return None,
            Mul => left.step.zip(func.as_int(operands[1])).map(|(step, by)| step.wrapping_mul(by)),
            _ if right.counters != 0 => return None,
            _ => left.step.zip(func.as_int(operands[1])).map(|(step, by)| step.wrapping_shl(by as u32)),
        };
        let counters = left.counters | right.counters;
        (counters != 0 && func[inst].ty == Type::I32).then_some(Linear {
            counters,
            step,
            depth: left.depth.max(right.depth) + 1,
            ..fixed
        })
    }

    /// Whether something other than linear values, the counters' own steps and the exit test uses a value.
    fn is_needed(&self, value: Value) -> bool {
        let by_test = self.exit.is_some_and(|exit| exit.tested == value && self.uses[exit.comparison] == 1);
        self.uses[value] > self.linear[&value].linear_uses + u32::from(self.is_step(value)) + u32::from(by_test)
    }

    fn plan(&self, func: &Function, options: &Options) -> Plan {
        let loops = self.flow.loops();
        let may_unroll = options.level == Level::O2 && self.exit.is_some() && loops.is_innermost(self.shape.id);
        let saving = |value: &Value| {
            let linear = self.linear[value];
            linear.cost - if may_unroll && linear.step.is_some() { UNROLLED_STEP } else { 1.0 }
        };
        let mut roots: Vec<Value> =
            self.order.iter().copied().filter(|&v| self.is_needed(v) && !self.is_step(v)).collect();
        roots.sort_by(|one, other| saving(other).total_cmp(&saving(one)));
        let mut plan = Plan { reduced: Vec::new(), tested: None };
        let mut room =
            if roots.is_empty() { None } else { Some(Room::of_loop(func, self.flow, self.shape.id, options)) };
        // The counters that nothing would need if all that depends on them were reduced.
        let dispensable = (0..self.counters.len()).filter(|&index| {
            let Counter { param, next, .. } = self.counters[index];
            let is_tested = self.exit.is_some_and(|exit| exit.counter.param == param);
            let dependents = || roots.iter().filter(|root| self.linear[root].counters >> index & 1 != 0);
            !self.is_needed(param)
                && self.linear.contains_key(&next)
                && !self.is_needed(next)
                && dependents().map(|root| saving(root).min(0.0)).sum::<f32>() > -0.75
                && (!is_tested || self.substitute(func, &roots).is_some())
        });
        let dispensable = dispensable.fold(0u32, |mask, index| mask | 1 << index);
        let mut kept = !dispensable;
        if let Some(room) = &mut room {
            (0..dispensable.count_ones()).for_each(|_| room.give(Type::I32));
            for root in roots {
                let linear = self.linear[&root];
                let is_offset = matches!(func[root].op, Op::Binary(Add, [_, by], _) if func.as_int(by).is_some())
                    && linear.depth == 1;
                let pays = (saving(&root) > 0.2 && !is_offset) || linear.counters & dispensable != 0;
                let frees = self.frees_register(func, root) && linear.step.is_some();
                if pays && (frees || room.fits(Type::I32)) {
                    if !frees {
                        room.take(Type::I32);
                    }
                    plan.reduced.push(root);
                } else {
                    kept |= linear.counters;
                }
            }
        }
        let tested = self.exit.and_then(|exit| self.counters.iter().position(|c| c.param == exit.counter.param));
        if tested.is_some_and(|index| kept >> index & 1 == 0) {
            plan.tested = self.substitute(func, &plan.reduced);
        }
        plan
    }

    /// Whether the value adds an invariant that nothing else in the loop is likely to need.
    fn frees_register(&self, func: &Function, value: Value) -> bool {
        let is_base = |operand: &Value| !func[*operand].op.is_constant() && !self.linear.contains_key(operand);
        func.operands(value).iter().any(is_base)
    }

    /// One of these values, or another counter, that reaches its last value on the last trip and no sooner.
    fn substitute(&self, func: &Function, reduced: &[Value]) -> Option<Value> {
        let exit = self.exit?;
        let others = self.counters.iter().map(|counter| counter.param).filter(|&param| param != exit.counter.param);
        let others = others.filter(|&param| self.is_needed(param));
        reduced.iter().copied().chain(others).find(|value| {
            let Some(step) = self.linear[value].step.filter(|&step| step != 0) else { return false };
            let cannot_lap = match exit.trips(func) {
                Some(trips) => u64::from(trips) * u64::from(step.unsigned_abs()) < 1 << 32,
                None => step % 2 != 0 || self.spans_an_object(func, *value),
            };
            step.checked_rem(exit.step) == Some(0) && cannot_lap
        })
    }

    /// Whether the loop makes all its trips and follows the pointer on each, which cannot then go right round memory.
    fn spans_an_object(&self, func: &Function, pointer: Value) -> bool {
        let mut is_followed = false;
        for &block in self.flow.loops().blocks(self.shape.id) {
            for &inst in &func[block].insts {
                match func[inst].op {
                    Op::Call(_) | Op::Syscall(_) => return false,
                    Op::Load(at, _) | Op::Store([at, _], _) if at == pointer => {
                        is_followed |= self.flow.dominators.dominates(block, self.shape.latch);
                    }
                    _ => {}
                }
            }
        }
        is_followed && self.flow.exits(self.shape.id).count() == 1
    }

    fn apply(&mut self, func: &mut Function, plan: &Plan) {
        let Shape { preheader, header, latch, back, .. } = self.shape;
        let known_insts = func[preheader].insts.len();
        let mut cursor = Cursor::at_end(func, preheader);
        let mut starts = self.counters.iter().map(|counter| (counter.param, counter.start)).collect();
        let mut made: Vec<(Value, Counter)> = Vec::new();
        for &value in &plan.reduced {
            let (start, step) = (self.first(&mut cursor, value, &mut starts), self.step(&mut cursor, value));
            let param = cursor.func.add_param(header, Type::I32);
            let next = cursor.func.append(latch, Op::binary(Add, param, step), Type::I32, cursor.func[latch].end);
            cursor.func[preheader].terminator.edges_mut()[0].args.push(start);
            cursor.func[latch].terminator.edges_mut()[back].args.push(next);
            (self.homes[param], self.homes[next]) = (header.into(), latch.into());
            self.uses[start] += 1;
            self.uses[step] += 1;
            made.push((value, Counter { param, start, step, next, overflow: Overflow::Wraps }));
        }
        if let (Some(exit), Some(value)) = (self.exit, plan.tested) {
            let old = self.counters.iter().map(|&counter| (counter.param, counter));
            let (_, counter) = made.iter().copied().chain(old).find(|&(of, _)| of == value).expect("it has a counter");
            let ratio = cursor.func.as_int(counter.step).expect("its step is constant").wrapping_div(exit.step);
            let distance = cursor.binary(Sub, exit.bound, exit.counter.start);
            let distance = cursor.binary(Add, distance, exit.step.wrapping_sub(exit.lead));
            let distance = cursor.binary(Mul, distance, ratio);
            let end = cursor.binary(Add, counter.start, distance);
            self.uses[end] += 1;
            self.shape.repeat_until(cursor.func, latch, [counter.next, end]);
        }
        for (value, counter) in made {
            // What only this value needed is dead now, and must not look needed to the loops around.
            self.release(func, value);
            func.replace(value, counter.param);
        }
        for &inst in &func[preheader].insts[known_insts..] {
            self.homes[inst] = preheader.into();
            func.operands(inst).iter().for_each(|&operand| self.uses[operand] += 1);
        }
    }

    fn release(&mut self, func: &Function, value: Value) {
        for &operand in func.operands(value) {
            self.uses[operand] = self.uses[operand].saturating_sub(1);
            if self.uses[operand] == 0 && self.linear.contains_key(&operand) {
                self.release(func, operand);
            }
        }
    }

    /// What a value is on the first trip.
    fn first(&self, cursor: &mut Cursor, value: Value, starts: &mut FxHashMap<Value, Value>) -> Value {
        if let Some(&start) = starts.get(&value) {
            return start;
        }
        let (Op::Binary(op, [left, right], _), true) = (cursor.func[value].op, self.linear.contains_key(&value)) else {
            return value;
        };
        let (left, right) = (self.first(cursor, left, starts), self.first(cursor, right, starts));
        let start = match (op, cursor.func.as_int(left), cursor.func.as_int(right)) {
            (Mul | Shl, Some(0), _) | (Add | Sub, _, Some(0)) => left,
            (Mul, _, Some(0)) | (Add, Some(0), _) => right,
            _ => cursor.binary(op, left, right),
        };
        starts.insert(value, start);
        start
    }

    /// What a value grows by on each trip.
    fn step(&self, cursor: &mut Cursor, value: Value) -> Value {
        match (self.linear.get(&value).map_or(Some(0), |linear| linear.step), cursor.func[value].op) {
            (Some(step), _) => cursor.func.int(step),
            (None, Op::Binary(op, operands, _)) => {
                let [left, right] =
                    operands.map(|operand| match self.linear.contains_key(&operand) || matches!(op, Add | Sub) {
                        true => self.step(cursor, operand),
                        false => operand,
                    });
                cursor.binary(op, left, right)
            }
            (None, _) => self.counters.iter().find(|counter| counter.param == value).expect("it is a counter").step,
        }
    }
}
