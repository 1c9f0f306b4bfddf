//! Lets spill slots whose lives do not overlap share their place in the frame.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use nova_ir::graph::Lists;
use nova_mips::mir::InstId;

use super::LivenessBuilder;
use crate::{Allocation, Edit, Location, Problem, Source, SpillSlot};

/// From the first point at which a slot is live to the last, in edits along the block order.
#[derive(Clone, Copy)]
struct Life {
    first: usize,
    last: usize,
    size: u32,
}

/// Gives the number of each slot's place, and the size of each place.
pub(crate) fn share_slots(
    problem: &Problem,
    allocation: &Allocation,
    edits: &Lists<InstId, Edit>,
) -> (SecondaryMap<SpillSlot, u32>, Vec<u32>) {
    let (mut places, mut sizes) = (SecondaryMap::new(), Vec::new());
    if allocation.slot_count == 0 {
        return (places, sizes);
    }
    let lives = lives(problem, allocation, edits);
    let mut by_start: Vec<(SpillSlot, Life)> =
        lives.iter().filter(|(_, life)| life.size != 0).map(|(slot, &life)| (slot, life)).collect();
    by_start.sort_by_key(|(_, life)| life.first);
    // The places for words and for doubles, by when they are free again.
    let mut taken: [BinaryHeap<Reverse<(usize, u32)>>; 2] = Default::default();
    for (slot, life) in by_start {
        let taken = &mut taken[usize::from(life.size == 8)];
        let free = if taken.peek().is_some_and(|soonest| soonest.0.0 < life.first) { taken.pop() } else { None };
        places[slot] = free.map_or(sizes.len() as u32, |Reverse((_, place))| place);
        sizes.extend(free.is_none().then_some(life.size));
        taken.push(Reverse((life.last, places[slot])));
    }
    (places, sizes)
}

fn lives(problem: &Problem, allocation: &Allocation, edits: &Lists<InstId, Edit>) -> SecondaryMap<SpillSlot, Life> {
    let mut lives = SecondaryMap::with_default(Life { first: usize::MAX, last: 0, size: 0 });
    let mut touch = |slot, at: usize, size: u32| {
        let life: &mut Life = &mut lives[slot];
        *life = Life { first: life.first.min(at), last: life.last.max(at), size: life.size.max(size) };
    };
    let mut builder = LivenessBuilder::new(allocation.slot_count as usize);
    let numbers = |block| edits.range(problem.first_inst(block)).start..edits.range(problem.terminator(block)).end;
    for &block in problem.order() {
        for at in numbers(block) {
            let edit = edits.items()[at];
            if let Source::At(Location::Slot(slot)) = edit.source() {
                builder.read(slot, block);
                touch(slot, at, edit.ty(problem).bytes());
            } else if let Location::Slot(slot) = edit.destination() {
                builder.write(slot, block);
                touch(slot, at, edit.ty(problem).bytes());
            }
        }
    }
    let liveness = builder.finish(&problem.cfg);
    for &block in problem.order() {
        for &slot in &liveness.live_in[block] {
            touch(slot, numbers(block).start, 0);
            problem.cfg.predecessors(block).iter().for_each(|&from| touch(slot, numbers(from).end, 0));
        }
    }
    lives
}
