//! Removes the instructions and block parameters on which no effect and no terminator depends.

use cranelift_entity::EntityRef;
use nova_ir::graph::Lists;
use nova_ir::{Block, Function, Op, Value};

/// `order` holds the reachable blocks. Says whether anything went.
pub fn remove(func: &mut Function, order: &[Block]) -> bool {
    let live = mark(func, order);
    let is_live = |value: &Value| live[value.index()];
    let mut changed = false;
    for &block in order {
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
    changed
}

fn mark(func: &Function, order: &[Block]) -> Vec<bool> {
    let mut passed = Vec::new();
    let mut pending: Vec<Value> = Vec::with_capacity(func.values.len());
    for &block in order {
        let data = &func[block];
        pending.extend(data.insts.iter().filter(|&&inst| func[inst].op.has_effect()));
        pending.extend_from_slice(data.terminator.operands());
        for edge in data.terminator.edges() {
            passed.extend(func[edge.block].params.iter().copied().zip(edge.args.iter().copied()));
        }
    }
    let args = Lists::from_pairs(func.values.len(), passed.iter().copied());
    let mut live = vec![false; func.values.len()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut live[value.index()], true) {
            let needed = if matches!(func[value].op, Op::Param) { &args[value] } else { func.operands(value) };
            pending.extend(needed.iter().filter(|operand| !live[operand.index()]));
        }
    }
    live
}
