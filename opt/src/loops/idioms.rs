//! Hands a long run of a loop that fills or copies bytes to the library, which moves words.
//!
//! The loop stays for short runs, and for the last trip of a long one, so nothing after it changes.

use nova_ir::BinaryOp::{Add, Mul, Sub};
use nova_ir::{Access, Condition, Function, Op, Probability, Signature, Terminator, Type, Value, Values};

use super::Shape;
use super::induction::{Counter, ExitTest};
use crate::analysis::alias::Aliases;
use crate::cursor::{Build, Cursor, edge};
use crate::pass::{Change, EditingContext};

/// From this many bytes on, the call takes fewer instructions than the loop.
const FEWEST_BYTES: i32 = 24;
/// The library's code is not linked for a loop that starts less often than this.
const FEWEST_STARTS: f32 = 4.0;

/// A pointer, as its first value and an offset.
type Start = (Value, i32);

enum Work {
    Fill(Start, Value),
    Copy(Start, Start),
}

pub fn run(func: &mut Function, context: &mut EditingContext) -> Change {
    let flow = context.flow(func);
    let mut shapes = Shape::all(func, &flow);
    let stores_byte = |&inst: &Value| matches!(func[inst].op, Op::Store(_, access) if access.width.bytes() == 1);
    shapes.retain(|shape| {
        shape.header == shape.latch
            && func[shape.header].insts.len() <= 8
            && func[shape.header].insts.iter().any(stores_byte)
            && context.heat * flow.frequencies(func).of(shape.preheader) >= FEWEST_STARTS
    });
    if shapes.is_empty() {
        return Change::Nothing;
    }
    let (homes, aliases, mut changed) =
        (flow.homes(func), Aliases::new(func, flow.cfg.order(), context.effects), false);
    for shape in shapes {
        let counters = shape.counters(func, &flow, &homes);
        if let Some(exit) = shape.exit_test(func, &flow, &homes, &counters)
            && exit.test == Condition::Ne
            && matches!(exit.step(func), Some(1 | -1))
            && exit.trips(func).is_none_or(|trips| trips > FEWEST_BYTES as u32)
            && counters.len() == func[shape.header].params.len()
            && let Some(work) =
                recognize(func, &shape, &counters, &aliases, |value| shape.is_invariant(&flow, &homes, value))
        {
            skip_ahead(func, context, &shape, &counters, &exit, work);
            changed = true;
        }
    }
    Change::Graph.only_if(changed)
}

fn recognize(
    func: &Function,
    shape: &Shape,
    counters: &[Counter],
    aliases: &Aliases,
    is_fixed: impl Fn(Value) -> bool,
) -> Option<Work> {
    let start = |address: Value, access: Access| {
        let counter =
            counters.iter().find(|counter| counter.param == address && func.as_int(counter.step) == Some(1))?;
        (access.width.bytes() == 1 && !access.volatile).then_some((counter.start, access.offset))
    };
    let effects: Values =
        func[shape.header].insts.iter().copied().filter(|&inst| !func[inst].op.is_speculable()).collect();
    let Op::Store([to, value], stored) = func[*effects.last()?].op else { return None };
    match func[value].op {
        _ if effects.len() == 1 && is_fixed(value) => Some(Work::Fill(start(to, stored)?, value)),
        Op::Load(from, loaded) if effects.len() == 2 && effects[0] == value => {
            let [target, source] = [to, from].map(|address| aliases.span(func, address, 0).blurred());
            (!target.may_overlap(&source)).then_some(Work::Copy(start(to, stored)?, start(from, loaded)?))
        }
        _ => None,
    }
}

fn skip_ahead(
    func: &mut Function,
    context: &mut EditingContext,
    shape: &Shape,
    counters: &[Counter],
    exit: &ExitTest,
    work: Work,
) {
    let [long, preheader] = [(); 2].map(|()| func.add_block());
    let params: Values = counters.iter().map(|_| func.add_param(preheader, Type::I32)).collect();
    let mut cursor = Cursor::at_end(func, shape.preheader);
    let first = cursor.binary(Add, exit.counter.start, exit.lead);
    let distance = cursor.binary(Sub, exit.bound, first);
    let count = cursor.binary(Mul, distance, exit.counter.step);
    let is_long = cursor.compare(Condition::GeUnsigned, count, FEWEST_BYTES);
    let starts: Values = counters.iter().map(|counter| counter.start).collect();
    cursor.branch(is_long, [long.into(), edge(preheader, &starts)], Some(Probability::from_percent(50)));
    cursor.block = long;
    let mut address = |(start, offset): Start| cursor.binary(Add, start, offset);
    let (name, args) = match work {
        Work::Fill(to, byte) => ("memset", [address(to), byte, count]),
        Work::Copy(to, from) => ("memcpy", [address(to), address(from), count]),
    };
    cursor.call_library(context.module, name, &args, Signature::new(&[Type::I32; 3], &[Type::I32]));
    let advance = |counter: &Counter| {
        let travelled = cursor.binary(Mul, count, counter.step);
        cursor.binary(Add, counter.start, travelled)
    };
    let advanced: Values = counters.iter().map(advance).collect();
    cursor.finish(Terminator::Jump(edge(preheader, &advanced)));
    cursor.block = preheader;
    cursor.finish(Terminator::Jump(edge(shape.header, &params)));
    if let Terminator::Branch { hint, .. } = &mut func[shape.latch].terminator {
        *hint = Some(Probability::from_percent(50));
    }
}
