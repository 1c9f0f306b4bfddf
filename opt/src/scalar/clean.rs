//! Clean-up: removes dead code, bypasses empty blocks, and joins a block to its only predecessor.
//!
//! The empty blocks that give a loop one entry and one latch stay.

use cranelift_entity::EntityRef;
use nova_ir::graph::reverse_postorder;
use nova_ir::{Block, Edge, Function, Op, Terminator, Value};

use super::dead_code;
use crate::pass::{Change, Context};

/// Dropping a branch kills its condition, which may empty another block. Longer chains wait for the next clean-up.
const MOST_ROUNDS: usize = 3;

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let mut change = Change::Nothing;
    for _ in 0..MOST_ROUNDS {
        let known = context.state.flow.as_ref().filter(|_| change < Change::Graph);
        let mut order = known.map_or_else(|| reverse_postorder(func), |flow| flow.cfg.order().to_vec());
        change = change.max(Change::Instructions.only_if(dead_code::remove(func, &order)));
        let bypassed = bypass_empty_blocks(func, &order);
        let mut dropped_branch = false;
        for &block in &order {
            dropped_branch |= drop_needless_branch(func, block);
        }
        if bypassed {
            order = reverse_postorder(func);
        }
        change = change.max(Change::Graph.only_if(merge_blocks(func, &order) || bypassed || dropped_branch));
        if !dropped_branch {
            break;
        }
    }
    change
}

fn drop_needless_branch(func: &mut Function, block: Block) -> bool {
    let needless = match func[block].terminator.edges() {
        [first, rest @ ..] if !rest.is_empty() && rest.iter().all(|edge| edge == first) => first.clone(),
        _ => return false,
    };
    func[block].terminator = Terminator::Jump(needless);
    true
}

#[derive(Clone, Copy, Default)]
struct Entries {
    position: u32,
    forward: u32,
    backward: u32,
}

fn count_entries(func: &Function, order: &[Block]) -> Vec<Entries> {
    let mut entries = vec![Entries::default(); func.blocks.len()];
    for (position, &block) in (1..).zip(order) {
        entries[block.index()].position = position;
        for edge in func[block].terminator.edges() {
            let target = &mut entries[edge.block.index()];
            *(if target.position == 0 { &mut target.forward } else { &mut target.backward }) += 1;
        }
    }
    entries
}

fn bypass_empty_blocks(func: &mut Function, order: &[Block]) -> bool {
    let entries = count_entries(func, order);
    let mut can_bypass = vec![false; func.blocks.len()];
    for &block in order {
        let (data, own) = (&func[block], entries[block.index()]);
        if let (Terminator::Jump(next), true, 0) = (&data.terminator, data.insts.is_empty(), own.backward) {
            let target = entries[next.block.index()];
            can_bypass[block.index()] = if target.position <= own.position {
                own.forward == 1
            } else {
                // A block that dominates its target may have parameters that are used there.
                target.backward == 0 && (data.params.is_empty() || target.forward > 1)
            };
        }
    }
    let mut changed = false;
    // Backwards, so that a chain of empty blocks is crossed in one step.
    for &block in order.iter().rev() {
        if !func[block].terminator.edges().iter().any(|edge| can_bypass[edge.block.index()]) {
            continue;
        }
        let mut terminator = std::mem::take(&mut func[block].terminator);
        let is_table = matches!(terminator, Terminator::Table { .. });
        for edge in terminator.edges_mut().iter_mut().filter(|edge| can_bypass[edge.block.index()]) {
            if let Some(onward) = continuation(func, edge).filter(|onward| !is_table || onward.args.is_empty()) {
                *edge = onward;
                changed = true;
            }
        }
        func[block].terminator = terminator;
    }
    changed
}

/// Where an edge leads if its target, which has no instructions, only jumps on.
fn continuation(func: &Function, edge: &Edge) -> Option<Edge> {
    let Terminator::Jump(next) = &func[edge.block].terminator else { return None };
    let params = &func[edge.block].params;
    // Looking in the same place first keeps long lists that are passed straight on linear.
    let passed = |(place, &arg): (usize, &Value)| match func[arg].op {
        Op::Param if params.get(place) == Some(&arg) => edge.args[place],
        Op::Param => params.iter().position(|&param| param == arg).map_or(arg, |index| edge.args[index]),
        _ => arg,
    };
    Some(Edge { block: next.block, args: next.args.iter().enumerate().map(passed).collect() })
}

fn merge_blocks(func: &mut Function, order: &[Block]) -> bool {
    let entries = count_entries(func, order);
    let (mut merged, mut aliased) = (false, false);
    for &block in order {
        while let Terminator::Jump(edge) = &func[block].terminator
            && matches!(entries[edge.block.index()], Entries { forward: 1, backward: 0, .. })
        {
            let edge = edge.clone();
            let mut next = std::mem::take(&mut func[edge.block]);
            for (&param, &arg) in next.params.iter().zip(&edge.args) {
                func.replace(param, arg);
                aliased = true;
            }
            let data = &mut func[block];
            data.insts.append(&mut next.insts);
            (data.terminator, data.end) = (next.terminator, next.end);
            merged = true;
        }
    }
    if aliased {
        func.resolve_aliases();
    }
    merged
}
