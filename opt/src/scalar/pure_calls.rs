//! Reuses the result of a call that writes nothing, if an equal call dominates it and nothing that it reads has been
//! written since.
//!
//! After rotation this takes `strlen` out of a loop's test, since the guard has made the same call.

use nova_ir::{Block, Function, Op, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::alias::Aliases;
use crate::analysis::effects::Touch;
use crate::analysis::flow::Flow;
use crate::pass::{Change, Context};

/// How many blocks and instructions between two calls are examined.
const SEARCH_BUDGET: usize = 400;

/// An instruction, as its block and its index there.
type Point = (Block, usize);

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    if func.calls.len() < 2 {
        return Change::Nothing;
    }
    let flow = context.flow(func);
    let mut latest: FxHashMap<Values, Point> = FxHashMap::default();
    let (mut aliases, mut changed) = (None, false);
    for &block in flow.dominators.preorder() {
        for index in 0..func[block].insts.len() {
            let inst = func[block].insts[index];
            let Op::Call(call) = func[inst].op else { continue };
            if func.calls[call].signature.results.len() != 1 || !context.effects.of_call(func, call).writes_nothing() {
                continue;
            }
            let key: Values = func.calls[call].operands.iter().map(|&operand| func.resolve(operand)).collect();
            if let Some(&earlier) = latest.get(&key).filter(|earlier| flow.dominators.dominates(earlier.0, block))
                && let result = func[earlier.0].insts[earlier.1]
                && func[result].ty == func[inst].ty
                && let aliases = aliases.get_or_insert_with(|| Aliases::new(func, flow.cfg.order(), context.effects))
                && is_undisturbed(func, &flow, aliases, earlier, (block, index))
            {
                func.replace(inst, result);
                changed = true;
            } else {
                latest.insert(key, (block, index));
            }
        }
    }
    if changed {
        func.resolve_aliases();
    }
    Change::Instructions.only_if(changed)
}

/// Whether no path from one call to the next may write what they read.
fn is_undisturbed(func: &Function, flow: &Flow, aliases: &Aliases, first: Point, second: Point) -> bool {
    let call = func[first.0].insts[first.1];
    let disturbs = |&inst: &Value| match func[inst].op {
        Op::Call(other) => !aliases.effects.of_call(func, other).writes_nothing(),
        _ => aliases
            .touched_by(func, inst, Touch::Write)
            .is_some_and(|place| aliases.may_touch(func, call, Touch::Read, &place)),
    };
    let (mut pending, mut seen, mut work) = (vec![second], FxHashSet::default(), 0);
    while let Some((block, end)) = pending.pop() {
        let start = if block == first.0 { first.1 } else { 0 };
        work += end - start + flow.cfg.predecessors(block).len();
        if work > SEARCH_BUDGET || func[block].insts[start..end].iter().any(disturbs) {
            return false;
        }
        let earlier = flow.cfg.predecessors(block).iter().filter(|&&from| block != first.0 && seen.insert(from));
        pending.extend(earlier.map(|&from| (from, func[from].insts.len())));
    }
    true
}
