//! Strength reduction: a value that is a linear function of a loop's counters gets a counter of its own.
//!
//! The machine has no indexed addressing, so `a[i]` becomes a pointer that steps. A counter that then serves only the
//! exit test is replaced there by one of the others.

use cranelift_entity::SecondaryMap;
use nova_ir::BinaryOp::{Add, Mul, Sub};
use nova_ir::{Condition, Function, Op, Overflow, Type, Value};
use rustc_hash::FxHashMap;

use super::Shape;
use super::induction::{Counter, ExitTest};
use super::linear::Linears;
use crate::analysis::flow::{Flow, Homes};
use crate::analysis::pressure::{Room, is_too_large};
use crate::cursor::{Build, Cursor};
use crate::pass::{Change, Context};
use crate::{Level, Options};

/// What stepping a counter costs on each trip of a loop that will probably be unrolled.
const UNROLLED_STEP: f32 = 0.5;
/// A new counter must save this much on each trip, or this much if it has no register.
const LEAST_SAVING: f32 = 0.2;
const WORTH_A_SPILL: f32 = 2.0;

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
        let exit = shape.exit_test(func, &flow, &homes, &counters);
        let linears = Linears::new(func, &flow, &shape, counters, &homes, &uses);
        let mut reducer = Reducer { flow: &flow, shape, homes: &mut homes, uses: &mut uses, exit, linears };
        let plan = reducer.plan(func, context.options);
        changed |= !plan.reduced.is_empty() || plan.tested.is_some();
        reducer.apply(func, &plan);
    }
    if changed {
        func.resolve_aliases();
    }
    Change::Instructions.only_if(changed)
}

/// The values of one family that something other than linear values needs.
struct Group {
    /// The first gets the counter.
    members: Vec<Value>,
    counters: u32,
    /// The instructions that a counter would save on each trip.
    saving: f32,
}

struct Plan {
    reduced: Vec<Group>,
    /// The value whose counter takes over the exit test.
    tested: Option<Value>,
}

struct Reducer<'a> {
    flow: &'a Flow,
    shape: Shape,
    homes: &'a mut Homes,
    uses: &'a mut SecondaryMap<Value, u32>,
    exit: Option<ExitTest>,
    linears: Linears,
}

impl Reducer<'_> {
    /// Whether something other than linear values, the counters' own steps and the exit test uses a value.
    fn is_needed(&self, value: Value) -> bool {
        let by_test = self.exit.is_some_and(|exit| exit.tested == value && self.uses[exit.comparison] == 1);
        let excused = u32::from(self.linears.is_step(value)) + u32::from(by_test);
        self.linears.values.get(&value).is_none_or(|linear| self.uses[value] > linear.linear_uses + excused)
    }

    /// The best first.
    fn groups(&self, options: &Options) -> Vec<Group> {
        let is_counted = self.exit.is_some_and(|exit| exit.test == Condition::Ne);
        let may_unroll = options.level == Level::O2 && is_counted && self.flow.loops().is_innermost(self.shape.id);
        let values = &self.linears.values;
        let mut needed = self.linears.order.clone();
        needed.retain(|&value| self.is_needed(value) && !self.linears.is_step(value));
        needed.sort_by_key(|value| values[value].family);
        let group = |members: &[Value]| {
            let first = values[&members[0]];
            let step = if may_unroll && first.step.is_some() { UNROLLED_STEP } else { 1.0 };
            let is_counter = |counter: &Counter| values[&counter.param].family == first.family;
            let cost = match self.linears.counters.iter().any(is_counter) {
                true => step,
                false => members.iter().map(|member| values[member].cost).sum(),
            };
            Group { members: members.to_vec(), counters: first.counters, saving: cost - step }
        };
        let mut groups: Vec<Group> =
            needed.chunk_by(|one, other| values[one].family == values[other].family).map(group).collect();
        groups.sort_by(|one, other| other.saving.total_cmp(&one.saving));
        groups
    }

    fn plan(&self, func: &Function, options: &Options) -> Plan {
        let groups = self.groups(options);
        let tested = self.exit.map(|exit| self.linears.values[&exit.counter.param].counters);
        // The counters that nothing would need if all that depends on them were reduced.
        let mut dispensable = 0;
        for (index, counter) in self.linears.counters.iter().enumerate() {
            let loss: f32 =
                groups.iter().filter(|group| group.counters >> index & 1 != 0).map(|group| group.saving.min(0.0)).sum();
            let is_free = tested != Some(1 << index) || self.substitute(func, &groups).is_some();
            if !self.is_needed(counter.param) && !self.is_needed(counter.next) && loss > -0.75 && is_free {
                dispensable |= 1 << index;
            }
        }
        let (mut reduced, mut kept, mut room) = (Vec::new(), !dispensable, None);
        let mut freed = u32::count_ones(dispensable);
        for group in groups {
            let pays = group.saving > LEAST_SAVING || group.counters & dispensable != 0;
            let room = room.get_or_insert_with(|| Room::of_loop(func, self.flow, self.shape.id, options));
            if !pays {
                kept |= group.counters;
            } else if self.replaces_base(func, group.members[0]) {
                reduced.push(group);
            } else if freed > 0 {
                freed -= 1;
                reduced.push(group);
            } else if room.fits(Type::I32) || group.saving > WORTH_A_SPILL {
                room.take(Type::I32);
                reduced.push(group);
            } else {
                kept |= group.counters;
            }
        }
        let tested = tested.filter(|counter| kept & counter == 0).and_then(|_| self.substitute(func, &reduced));
        Plan { reduced, tested }
    }

    /// Whether the value adds an invariant whose register its counter can probably have.
    fn replaces_base(&self, func: &Function, value: Value) -> bool {
        let is_base = |operand: &Value| !func[*operand].op.is_constant() && !self.linears.values.contains_key(operand);
        func.operands(value).iter().any(is_base)
    }

    /// The first of one of these groups, or another counter, on which the exit test gives the same answers.
    fn substitute(&self, func: &Function, groups: &[Group]) -> Option<Value> {
        let exit = self.exit?;
        let others = self.linears.counters.iter().map(|counter| counter.param);
        let others = others.filter(|&param| param != exit.counter.param && self.is_needed(param));
        groups.iter().map(|group| group.members[0]).chain(others).find(|&value| match (exit.test, exit.step(func)) {
            (Condition::Ne, Some(old)) => self.linears.values[&value].step.is_some_and(|step| {
                // It must reach its last value on the last trip and no sooner.
                let cannot_lap = match exit.trips(func) {
                    Some(trips) => u64::from(trips) * u64::from(step.unsigned_abs()) < 1 << 32,
                    None => step % 2 != 0 || self.spans_an_object(func, value),
                };
                step != 0 && step.checked_rem(old) == Some(0) && cannot_lap
            }),
            // An index into bytes: addresses are below 2^31, so one more step cannot wrap where the index does not.
            (Condition::LtSigned | Condition::LeSigned, _) => {
                let is_indexed = matches!(func[value].op, Op::Binary(Add, [index, base] | [base, index], _)
                    if index == exit.counter.param && !self.linears.values.contains_key(&base));
                is_indexed
                    && exit.tested == exit.counter.next
                    && exit.counter.overflow == Overflow::NoSignedWrap
                    && self.shape.starts_in_range(func, self.flow, &exit)
                    && self.spans_an_object(func, value)
            }
            _ => false,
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
        let (mut cursor, mut firsts) = (Cursor::at_end(func, preheader), FxHashMap::default());
        let mut made: Vec<(Value, Counter)> = Vec::new();
        for value in plan.reduced.iter().map(|group| group.members[0]) {
            let (start, step) =
                (self.linears.first(&mut cursor, value, &mut firsts), self.linears.step(&mut cursor, value));
            let param = cursor.func.add_param(header, Type::I32);
            let next = cursor.func.append(latch, Op::binary(Add, param, step), Type::I32, cursor.func[latch].end);
            cursor.func[preheader].terminator.edges_mut()[0].args.push(start);
            cursor.func[latch].terminator.edges_mut()[back].args.push(next);
            (self.homes[param], self.homes[next]) = (header.into(), latch.into());
            self.uses[start] += 1;
            self.uses[step] += 1;
            made.push((value, Counter { param, start, step, falls: false, next, overflow: Overflow::Wraps }));
        }
        if let (Some(exit), Some(value)) = (self.exit, plan.tested) {
            let old = self.linears.counters.iter().map(|&counter| (counter.param, counter));
            let (_, counter) = made.iter().copied().chain(old).find(|&(of, _)| of == value).expect("it has a counter");
            self.replace_test(&mut cursor, &exit, &counter);
        }
        for (group, (first, counter)) in plan.reduced.iter().zip(made) {
            for &member in &group.members {
                // What only this value needed is dead now, and must not look needed to the loops around.
                self.release(func, member);
                match self.linears.values[&member].offset.wrapping_sub(self.linears.values[&first].offset) {
                    0 => func.replace(member, counter.param),
                    distance => func[member].op = Op::binary(Add, counter.param, func.int(distance)),
                }
            }
        }
        for &inst in &func[preheader].insts[known_insts..] {
            self.homes[inst] = preheader.into();
            func.operands(inst).iter().for_each(|&operand| self.uses[operand] += 1);
        }
    }

    fn replace_test(&mut self, cursor: &mut Cursor, exit: &ExitTest, counter: &Counter) {
        let mut distance = cursor.binary(Sub, exit.bound, exit.counter.start);
        let test = match (exit.test, exit.step(cursor.func), cursor.func.as_int(counter.step)) {
            (Condition::Ne, Some(old), Some(new)) => {
                distance = cursor.binary(Add, distance, old.wrapping_sub(exit.lead));
                distance = cursor.binary(Mul, distance, new.wrapping_div(old));
                Condition::Ne
            }
            (Condition::LtSigned, ..) => Condition::LtUnsigned,
            _ => Condition::LeUnsigned,
        };
        let end = cursor.binary(Add, counter.start, distance);
        self.uses[end] += 1;
        self.shape.repeat_while(cursor.func, self.shape.latch, test, [counter.next, end]);
    }

    fn release(&mut self, func: &Function, value: Value) {
        for &operand in func.operands(value) {
            self.uses[operand] = self.uses[operand].saturating_sub(1);
            if self.uses[operand] == 0 && self.linears.values.contains_key(&operand) {
                self.release(func, operand);
            }
        }
    }
}
