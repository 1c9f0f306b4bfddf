//! Keeps a 64-bit counter in one word where the loop's test proves that it fits, so that the other passes can count.
//!
//! Needs: loops that still test at the top.

use nova_ir::BinaryOp::Add;
use nova_ir::{Block, Function, Op, Overflow, Type, UnaryOp, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Shape;
use crate::analysis::flow::Flow;
use crate::analysis::known::Known;
use crate::pass::{Change, Context};

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    let mut extensions = FxHashSet::default();
    // Outer loops first, since their counters may start or bound the inner ones.
    for shape in Shape::all(func, &flow).iter().rev() {
        if let Some((index, step)) = counter_that_fits(func, &flow, shape) {
            extensions.insert(narrow(func, shape, index, step));
        }
    }
    if extensions.is_empty() {
        return Change::Nothing;
    }
    flow.cfg.order().iter().for_each(|&block| extend_locally(func, block, &extensions));
    Change::Instructions
}

/// The counter's place among the header's parameters, and its step.
fn counter_that_fits(func: &Function, flow: &Flow, shape: &Shape) -> Option<(usize, i32)> {
    let (test, [left, right]) = shape.entry_test(func, flow)?;
    let as_word = |value| Known::of_extension(func, value, |word| Known::at_a_glance(func, word));
    [(test, left, right), (test.swapped(), right, left)].into_iter().find_map(|(test, counter, bound)| {
        let in_body = Known::ANY.given(test, as_word(bound)?);
        let index = func[shape.header].params.iter().position(|&param| param == counter)?;
        as_word(func[shape.preheader].terminator.edges()[0].args[index])?;
        let next = func[shape.latch].terminator.edges()[shape.back].args[index];
        let Op::Binary(Add, [source, step], _) = func[next].op else { return None };
        let step = as_word(step)?.constant()?;
        let farthest = if step > 0 { in_body.max } else { in_body.min };
        (source == counter && farthest.checked_add(step).is_some()).then_some((index, step))
    })
}

/// Gives the old counter, which is now the extension of the new one, and in no block.
fn narrow(func: &mut Function, shape: &Shape, index: usize, step: i32) -> Value {
    let wide = func[shape.header].params[index];
    let word = func.values.push(func[wide]);
    func[word].ty = Type::I32;
    func[shape.header].params[index] = word;
    func[wide].op = Op::Unary(UnaryOp::ExtendSigned, word);
    let (start, step) = (func[shape.preheader].terminator.edges()[0].args[index], func.int(step));
    let mut pass = |from: Block, edge: usize, op: Op| {
        let arg = func.append(from, op, Type::I32, func[from].end);
        func[from].terminator.edges_mut()[edge].args[index] = arg;
    };
    pass(shape.preheader, 0, Op::Unary(UnaryOp::Truncate, start));
    pass(shape.latch, shape.back, Op::Binary(Add, [word, step], Overflow::NoSignedWrap));
    wide
}

/// Gives a block its own copy of each extension that it uses. One in the header would become a wide parameter again
/// when the loop is rotated.
fn extend_locally(func: &mut Function, block: Block, extensions: &FxHashSet<Value>) {
    let mut data = std::mem::take(&mut func[block]);
    let (mut copies, mut insts) = (FxHashMap::default(), Vec::new());
    let mut local = |func: &mut Function, value: Value| match extensions.contains(&value) {
        true => *copies.entry(value).or_insert_with(|| *insts.push_mut(func.values.push(func[value]))),
        false => value,
    };
    for &inst in &data.insts {
        for index in 0..func.operands(inst).len() {
            func.operands_mut(inst)[index] = local(func, func.operands(inst)[index]);
        }
    }
    data.terminator.uses_mut().for_each(|value| *value = local(func, *value));
    data.insts.splice(..0, insts);
    func[block] = data;
}
