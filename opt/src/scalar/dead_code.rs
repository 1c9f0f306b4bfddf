//! Removes the instructions and block parameters on which no effect and no terminator depends, and the
//! parameters that are only ever passed one value.

use cranelift_entity::EntityRef;
use nova_ir::graph::Lists;
use nova_ir::{Block, Function, Op, Value};

/// `order` holds the reachable blocks. Says whether anything went.
pub fn remove(func: &mut Function, order: &[Block]) -> bool {
    let (live, has_aliases) = mark(func, order);
    let is_live = |value: &Value| live[value.index()];
    let mut changed = false;
    let has_dead_params = order[1..].iter().any(|&block| !func[block].params.iter().all(is_live));
    for &block in order.iter().filter(|_| has_dead_params) {
        let mut terminator = std::mem::take(&mut func[block].terminator);
        for edge in terminator.edges_mut().iter_mut().filter(|edge| !edge.args.is_empty()) {
            let mut params = func[edge.block].params.iter();
            edge.args.retain(|_| params.next().is_some_and(is_live));
        }
        func[block].terminator = terminator;
    }
    for &block in order {
        let is_entry = block == func.entry();
        let data = &mut func[block];
        let before = data.insts.len() + data.params.len();
        data.insts.retain(is_live);
        data.params.retain(|param| is_entry || is_live(param));
        changed |= data.insts.len() + data.params.len() != before;
    }
    if has_aliases {
        func.resolve_aliases();
    }
    changed
}

/// Marks all that the live values need. It sweeps from the last value to the first, to read memory in order, and turns
/// back only for an operand that the sweep has already left behind.
fn spread_liveness(func: &Function, args: &Lists<Value, Value>, live: &mut [bool]) {
    let mut pending = Vec::new();
    for current in func.values.keys().rev() {
        let mut next = live[current.index()].then_some(current);
        while let Some(value) = next {
            for &operand in if matches!(func[value].op, Op::Param) { &args[value] } else { func.operands(value) } {
                if !std::mem::replace(&mut live[operand.index()], true) & (operand > current) {
                    pending.push(operand);
                }
            }
            next = pending.pop();
        }
    }
}

/// Which values stay, and whether a parameter has been replaced.
fn mark(func: &mut Function, order: &[Block]) -> (Vec<bool>, bool) {
    let mut passed = Vec::with_capacity(4 * order.len());
    let mut live = vec![false; func.values.len()];
    for &block in order {
        let data = &func[block];
        data.insts.iter().for_each(|&inst| live[inst.index()] |= func[inst].op.has_effect());
        data.terminator.operands().iter().for_each(|operand| live[operand.index()] = true);
        for edge in data.terminator.edges() {
            passed.extend(func[edge.block].params.iter().copied().zip(edge.args.iter().copied()));
        }
    }
    let args = Lists::from_pairs(func.values.len(), passed.iter().copied());
    spread_liveness(func, &args, &mut live);
    let mut has_aliases = false;
    // Inner loops first, since an outer one may pass its value through them.
    for &block in order[1..].iter().rev() {
        for index in 0..func[block].params.len() {
            let param = func[block].params[index];
            let mut others = args[param].iter().map(|&arg| func.resolve(arg)).filter(|&arg| arg != param);
            let only = others.next().filter(|&first| live[param.index()] && others.all(|arg| arg == first));
            if let Some(only) = only {
                func.replace(param, only);
                (live[param.index()], has_aliases) = (false, true);
            }
        }
    }
    (live, has_aliases)
}
