//! About how many registers a loop leaves free. Values that only pass through it do not count: they can wait in memory.

use nova_ir::graph::Loop;
use nova_ir::{BinaryOp, Block, Function, Op, Type, Value};
use rustc_hash::FxHashSet;

use super::flow::Flow;
use crate::Options;

/// A loop with more instructions, or more levels of loops inside it, is not examined. That keeps deep nests linear.
const LARGEST_LOOP: usize = 1200;
const TALLEST_LOOP: u32 = 6;
/// The registers of each class that a call preserves.
const PRESERVED: [i32; 2] = [9, 6];

/// Free integer and float registers. Negative where values will be spilled.
#[derive(Clone, Copy, Debug)]
pub struct Room([i32; 2]);

fn class_and_count(ty: Type) -> (usize, i32) {
    (usize::from(ty.is_float()), if ty == Type::I64 { 2 } else { i32::from(ty != Type::Void) })
}

pub fn is_too_large(func: &Function, flow: &Flow, this: Loop) -> bool {
    let (loops, mut size) = (flow.loops(), 0);
    let deepest = loops.depth(loops.header(this)) + TALLEST_LOOP;
    loops.blocks(this).iter().any(|&block| {
        size += 1 + func[block].insts.len();
        size > LARGEST_LOOP || loops.depth(block) > deepest
    })
}

impl Room {
    /// Takes each value to live from its definition to its last use in the order of the loop's blocks.
    pub fn of_loop(func: &Function, flow: &Flow, this: Loop, options: &Options) -> Room {
        if is_too_large(func, flow, this) {
            return Room([0; 2]);
        }
        let (loops, frequencies) = (flow.loops(), flow.frequencies(func));
        let defined = |block: Block| func[block].params.iter().chain(&func[block].insts).copied();
        let size = loops.blocks(this).iter().map(|&block| func[block].params.len() + func[block].insts.len()).sum();
        let mut inside = FxHashSet::with_capacity_and_hasher(size, Default::default());
        inside.extend(loops.blocks(this).iter().copied().flat_map(defined));
        let mut live = FxHashSet::with_capacity_and_hasher(inside.len(), Default::default());
        let (mut invariant, mut local, mut peak, mut at_calls) = ([0; 2], [0; 2], [0; 2], None);
        for &block in loops.blocks(this).iter().rev() {
            let is_hot = frequencies.of(block) * 4.0 >= frequencies.of(loops.header(this));
            let mut note_use = |local: &mut [i32; 2], live: &mut FxHashSet<Value>, value: Value| {
                let (class, count) = class_and_count(func[value].ty);
                if inside.contains(&value) {
                    local[class] += if live.insert(value) { count } else { 0 };
                } else if is_hot && live.insert(value) {
                    invariant[class] += count;
                }
            };
            let is_variable = |value: &Value| !func[*value].op.is_constant();
            func[block].terminator.uses().filter(is_variable).for_each(|value| note_use(&mut local, &mut live, value));
            for value in defined(block).rev() {
                let (class, count) = class_and_count(func[value].ty);
                local[class] -= if live.remove(&value) { count } else { 0 };
                if is_hot && matches!(func[value].op, Op::Call(_)) {
                    at_calls = Some(at_calls.map_or(local, |most| pairwise(i32::max, most, local)));
                }
                for &operand in func.operands(value) {
                    if is_variable(&operand) || needs_register(func, func[value].op, operand) {
                        note_use(&mut local, &mut live, operand);
                    }
                }
                peak = pairwise(i32::max, peak, local);
            }
        }
        let less =
            |have: [i32; 2], local| pairwise(|have, need| have - need, have, pairwise(|a, b| a + b, local, invariant));
        let room = less([options.int_registers as i32, options.float_registers as i32], peak);
        Room(at_calls.map_or(room, |local| pairwise(i32::min, room, less(PRESERVED, local))))
    }

    pub fn fits(self, ty: Type) -> bool {
        let (class, count) = class_and_count(ty);
        self.0[class] >= count
    }

    pub fn take(&mut self, ty: Type) {
        let (class, count) = class_and_count(ty);
        self.0[class] -= count;
    }

    pub fn give(&mut self, ty: Type) {
        let (class, count) = class_and_count(ty);
        self.0[class] += count;
    }
}

fn pairwise(combine: impl Fn(i32, i32) -> i32, one: [i32; 2], other: [i32; 2]) -> [i32; 2] {
    [combine(one[0], other[0]), combine(one[1], other[1])]
}

/// Whether a constant cannot be part of the instruction that uses it.
fn needs_register(func: &Function, user: Op, constant: Value) -> bool {
    match (user, func.as_int(constant)) {
        (Op::Call(_), _) => false,
        (Op::Binary(op, ..), Some(_)) if op == BinaryOp::Mul || op.is_division() => true,
        (_, Some(number)) => !(-0x8000..=0xffff).contains(&number),
        (_, None) => func[constant].ty.is_float(),
    }
}
