//! Lets spill slots whose lives do not overlap share their place in the frame.
//!
//! Needs: an allocation that is right, so that every path to a read of a slot passes a write.
//!
//! A life is one stretch of the block order. It starts at the slot's first mention, since anything earlier can be reached
//! without a write. It ends at the last mention, or later where a back edge leads from there into the stretch.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use nova_ir::graph::Lists;
use nova_ir::table;
use nova_mips::mir::InstId;

use crate::{Allocation, Edit, Location, Problem, Source, SpillSlot};

/// Counted in edits along the block order. Both ends are included.
#[derive(Clone, Copy)]
struct Stretch {
    first: usize,
    last: usize,
}

struct Life {
    slot: SpillSlot,
    during: Stretch,
    size: u32,
}

/// Gives the number of each slot's place, and the size of each place.
pub(crate) fn share_slots(
    problem: &Problem,
    allocation: &Allocation,
    edits: &Lists<InstId, Edit>,
) -> (SecondaryMap<SpillSlot, u32>, Vec<u32>) {
    let (mut places, mut sizes) = (SecondaryMap::new(), Vec::new());
    if !edits.items().iter().any(|&edit| slot_of(edit).is_some()) {
        return (places, sizes);
    }
    let mut lives = mentions(problem, allocation, edits.items());
    extend_over_cycles(&mut lives, back_edges(problem, edits));
    places.resize(allocation.slot_count as usize);
    // The places for words and for doubles, by when they are free again.
    let mut taken: [BinaryHeap<Reverse<(usize, u32)>>; 2] = Default::default();
    for Life { slot, during, size } in lives {
        let taken = &mut taken[usize::from(size == 8)];
        let free = if taken.peek().is_some_and(|soonest| soonest.0.0 < during.first) { taken.pop() } else { None };
        places[slot] = free.map_or(sizes.len() as u32, |Reverse((_, place))| place);
        sizes.extend(free.is_none().then_some(size));
        taken.push(Reverse((during.last, places[slot])));
    }
    (places, sizes)
}

fn slot_of(edit: Edit) -> Option<SpillSlot> {
    match (edit.source(), edit.destination()) {
        (Source::At(Location::Slot(slot)), _) | (_, Location::Slot(slot)) => Some(slot),
        _ => None,
    }
}

/// From each slot's first mention to its last, in the order of the first.
fn mentions(problem: &Problem, allocation: &Allocation, edits: &[Edit]) -> Vec<Life> {
    let (mut lives, mut numbers) = (Vec::new(), table::<SpillSlot, Option<u32>>(allocation.slot_count as usize));
    for (at, &edit) in edits.iter().enumerate() {
        let Some(slot) = slot_of(edit) else { continue };
        let number = *numbers[slot].get_or_insert_with(|| {
            lives.push(Life { slot, during: Stretch { first: at, last: at }, size: 0 });
            lives.len() as u32 - 1
        });
        let life = &mut lives[number as usize];
        (life.during.last, life.size) = (at, life.size.max(edit.ty(problem).bytes()));
    }
    lives
}

/// The edits from the target of each back edge to just past its source, in the order of the targets.
fn back_edges(problem: &Problem, edits: &Lists<InstId, Edit>) -> Vec<Stretch> {
    let cycle = |&to| {
        let start = problem.first_inst(to);
        let end = problem.cfg.predecessors(to).iter().map(|&from| problem.terminator(from)).max()?;
        let (first, last) = (edits.range(start).start, edits.range(end).end);
        (end >= start).then_some(Stretch { first, last })
    };
    problem.order().iter().filter_map(cycle).collect()
}

fn extend_over_cycles(lives: &mut [Life], mut cycles: Vec<Stretch>) {
    // The cycles that start after the life at hand does, the latest first, and those that overlap as one.
    let mut later: Vec<Stretch> = Vec::new();
    for Life { during, .. } in lives.iter_mut().rev() {
        while let Some(mut cycle) = cycles.pop_if(|cycle| cycle.first > during.first) {
            while let Some(next) = later.pop_if(|next| next.first <= cycle.last) {
                cycle.last = cycle.last.max(next.last);
            }
            later.push(cycle);
        }
        if let Some(cycle) = later.get(later.partition_point(|cycle| cycle.first > during.last)) {
            during.last = during.last.max(cycle.last);
        }
    }
}
