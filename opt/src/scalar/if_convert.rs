//! Replaces branches by computation: short arms become selections, and two bounds on one value become one test.

use nova_ir::BinaryOp::And;
use nova_ir::{Block, Condition, Edge, Function, Op, Terminator, Type, Value, Values};

use crate::analysis::cost;
use crate::analysis::flow::Flow;
use crate::cursor::{Build, Cursor};
use crate::pass::{Change, Context};

/// A branch or a jump, with the chance that its delay slot is wasted.
const TRANSFER: f32 = 1.5;
const LONGEST_ARM: usize = 6;

/// Joins `a <= x && x <= b`, and its negation.
pub fn join_range_tests(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    let joined = flow.cfg.order().iter().filter(|&&block| join_tests(func, &flow, block).is_some()).count();
    Change::Graph.only_if(joined > 0)
}

/// The value that a block's branch bounds by a constant, and the test that holds on one of its edges.
fn bound_on(func: &Function, block: Block, edge: usize) -> Option<(Condition, [Value; 2])> {
    let Terminator::Branch { condition, .. } = func[block].terminator else { return None };
    let Op::Compare(test, operands) = func[condition].op else { return None };
    func.as_int(operands[1]).filter(|_| test.is_signed())?;
    Some((if edge == 0 { test } else { test.negated()? }, operands))
}

fn join_tests(func: &mut Function, flow: &Flow, block: Block) -> Option<()> {
    let is_lower = |test| matches!(test, Condition::GtSigned | Condition::GeSigned);
    let (tests, edges) = [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().find_map(|(onward, inside)| {
        let (first, edges) = (bound_on(func, block, onward)?, func[block].terminator.edges());
        let next = edges[onward].block;
        let (second, further) = (bound_on(func, next, inside)?, func[next].terminator.edges());
        let is_only_test = flow.cfg.predecessors(next) == [block]
            && func[next].params.is_empty()
            && func[next].insts.iter().all(|inst| func[next].terminator.operands() == [*inst]);
        let applies = first.1[0] == second.1[0]
            && is_lower(first.0) != is_lower(second.0)
            && edges[1 - onward] == further[1 - inside];
        (applies && is_only_test)
            .then(|| (([first, second], next), [further[inside].clone(), further[1 - inside].clone()]))
    })?;
    let (tests, next) = tests;
    let moved = std::mem::take(&mut func[next]).insts;
    func[block].insts.extend(moved);
    let mut cursor = Cursor::at_end(func, block);
    let [first, second] = tests.map(|(test, [value, bound])| cursor.compare(test, value, bound));
    let both = cursor.binary(And, first, second);
    cursor.branch(both, edges, None);
    Some(())
}

/// Turns a branch into selections where running both arms is no dearer than choosing one.
pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    let mut entries: Vec<usize> = func.blocks.keys().map(|block| flow.cfg.predecessors(block).len()).collect();
    let mut changed = false;
    // Inner branches first, so that a converted one can be the arm of another.
    for &block in flow.cfg.order().iter().rev() {
        let Terminator::Branch { condition, ref edges, .. } = func[block].terminator else { continue };
        let Some((arms, onward)) = arms(func, edges, &entries) else { continue };
        let frequencies = flow.frequencies(func);
        let first_chance = frequencies.of_edge(block, 0) / frequencies.of(block);
        if !pays(func, condition, arms, &onward, first_chance) {
            continue;
        }
        for arm in arms.into_iter().flatten() {
            let moved = std::mem::take(&mut func[arm]).insts;
            func[block].insts.extend(moved);
        }
        let mut cursor = Cursor::at_end(func, block);
        let choose = |(&then, &otherwise): (&Value, &Value)| {
            if then == otherwise { then } else { cursor.select(condition, then, otherwise) }
        };
        let args: Values = onward[0].args.iter().zip(&onward[1].args).map(choose).collect();
        cursor.finish(Terminator::Jump(Edge { block: onward[0].block, args }));
        entries[onward[0].block.as_u32() as usize] -= 1;
        changed = true;
    }
    Change::Graph.only_if(changed)
}

/// The blocks on either side of a branch, if any, and the edges by which the two sides meet.
fn arms(func: &Function, edges: &[Edge; 2], entries: &[usize]) -> Option<([Option<Block>; 2], [Edge; 2])> {
    let through = |side: usize| {
        let (block, data) = (edges[side].block, &func[edges[side].block]);
        let Terminator::Jump(onward) = &data.terminator else { return None };
        let is_arm = entries[block.as_u32() as usize] == 1
            && data.params.is_empty()
            && data.insts.len() <= LONGEST_ARM
            && data.insts.iter().all(|&inst| cost::can_speculate(func, func[inst].op));
        is_arm.then_some((Some(block), onward))
    };
    let ways = |side: usize| [Some((None, &edges[side])), through(side)].into_iter().flatten();
    let mut pairs = ways(0).flat_map(|first| ways(1).map(move |second| (first, second)));
    let (first, second) = pairs.find(|(first, second)| first.1.block == second.1.block)?;
    Some(([first.0, second.0], [first.1.clone(), second.1.clone()]))
}

fn pays(func: &Function, condition: Value, arms: [Option<Block>; 2], onward: &[Edge; 2], first_chance: f32) -> bool {
    let chances = [first_chance, 1.0 - first_chance];
    let mut work = arms.map(|arm| arm.map_or(0.0, |arm| cost::of_insts(func, arm) as f32));
    let mut selecting = work[0] + work[1];
    for (&then, &otherwise) in onward[0].args.iter().zip(&onward[1].args).filter(|(then, otherwise)| then != otherwise)
    {
        let words = if func[then].ty == Type::I64 { 2.0 } else { 1.0 };
        let is_made = |side: usize, value: Value| arms[side].is_some_and(|arm| func[arm].insts.contains(&value));
        selecting += if func[then].ty.is_float() { 1.25 } else { words };
        let constants = [then, otherwise].map(|value| func[value].op.is_constant());
        for (side, value) in [then, otherwise].into_iter().enumerate().filter(|&(side, _)| constants[side]) {
            work[side] += words;
            selecting += if func.as_const(value) == Some(0) { 0.0 } else { 0.5 * words };
        }
        // Of two values that both exist already, one has to be moved.
        if constants == [false; 2] && !is_made(0, then) && !is_made(1, otherwise) {
            work[usize::from(work[0] == 0.0 && work[1] > 0.0)] += words;
        }
    }
    // A conditional move tests a register for zero, and nothing else.
    if let Op::Compare(test, [_, right]) = func[condition].op
        && cost::is_free_in_branch(func, test, right)
        && (test.is_signed() || func.as_const(right).is_none())
    {
        selecting += 1.0;
    }
    let jump = if work[0] > 0.0 && work[1] > 0.0 { TRANSFER * chances[0].min(chances[1]) } else { 0.0 };
    selecting <= TRANSFER + jump + chances[0] * work[0] + chances[1] * work[1]
}
