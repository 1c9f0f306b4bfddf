//! Finds the values that spilling kept in a register at a join or a loop header at a loss.
//!
//! Spilling is an optimist there: it takes any value that one predecessor has in a register, and has the others reload
//! it. Only afterwards is it known whether the value then reaches a use before it is evicted again.

use cranelift_entity::PrimaryMap;
use nova_ir::graph::Loop;
use nova_mips::mir::VReg;
use rustc_hash::FxHashMap;

use super::next_use::LOOP_EXIT;
use super::residence::{EntryId, Exit, Residence, Touch};
use super::spill::Barred;
use crate::Problem;

/// Keeps rounding errors from counting as a loss.
const MARGIN: f32 = 1.02;
/// How many loops around a reload are asked whether they would do better without the value.
const LOOPS_ASKED: usize = 6;

/// The values to keep out of registers in a second round of spilling, if there are any.
pub(super) fn losses(problem: &Problem, residence: &Residence) -> Option<Barred> {
    if residence.links.iter().all(|(link, _)| link.exit.is_some()) {
        return None;
    }
    let mut barred = Barred::default();
    let (mut reloads, mut stores) = (zeros(residence), zeros(residence));
    let mut reloads_in_loop: FxHashMap<(Loop, VReg), f32> = FxHashMap::default();
    for &(link, entry) in &residence.links {
        let frequency = problem.frequency(link.from);
        match link.exit.expand() {
            Some(exit) if residence.exits[exit].is_clean => {}
            Some(_) => stores[entry] += frequency,
            None => {
                reloads[entry] += frequency;
                let around =
                    std::iter::successors(problem.loops.innermost(link.from), |&inner| problem.loops.parent(inner));
                around
                    .take(LOOPS_ASKED)
                    .for_each(|this| *reloads_in_loop.entry((this, link.value)).or_default() += frequency);
            }
        }
    }

    let chances = chances_of_use(problem, residence);
    for &block in problem.order().iter().filter(|&&block| problem.cfg.predecessors(block).len() > 1) {
        let frequency = problem.frequency(block);
        let outside = problem.cfg.predecessors(block).iter().filter(|&&from| !problem.loops.is_back_edge(from, block));
        let entered: f32 = outside.map(|&from| problem.frequency(from)).sum();
        for entry in residence.entries(block) {
            let value = residence.entries[entry].value;
            let (mut keeping, mut dropping) = (reloads[entry], frequency * chances[entry]);
            if problem.def_block(value) == Some(block) {
                // A parameter in memory is stored by its predecessors; one in a register, here if it is evicted.
                keeping += frequency * (1.0 - chances[entry]);
                dropping += stores[entry];
            } else if let Some(this) =
                problem.loops.headed_by(block).filter(|_| residence.entries[entry].distance >= LOOP_EXIT)
            {
                // The loop has no use for the value, so one reload after it stands against all those inside.
                (keeping, dropping) = (reloads_in_loop.get(&(this, value)).copied().unwrap_or(0.0), entered);
            }
            if keeping > MARGIN * dropping {
                barred.insert((block, value));
            }
        }
    }
    (!barred.is_empty()).then_some(barred)
}

fn zeros(residence: &Residence) -> PrimaryMap<EntryId, f32> {
    vec![0.0; residence.entries.len()].into()
}

/// For each entry, the chance that its register is read before the value is evicted.
fn chances_of_use(problem: &Problem, residence: &Residence) -> PrimaryMap<EntryId, f32> {
    let mut chances: PrimaryMap<EntryId, f32> =
        residence.entries.values().map(|entry| f32::from(u8::from(entry.keeps))).collect();
    let untouched = |exit: &Exit| if let Touch::Entry(entry) = exit.last { Some(entry) } else { None };
    // A value that no path round a loop evicts is sure to reach its use after it, so start from certainty.
    residence.exits.values().filter_map(untouched).for_each(|entry| chances[entry] = 1.0);
    let mut at_exit = Vec::new();
    let in_loops = problem.order().iter().rev().filter(|&&block| problem.loops.depth(block) > 0);
    for &block in in_loops.chain(problem.order().iter().rev()) {
        let (successors, exits) = (problem.cfg.successors(block), residence.blocks[block].exits.clone());
        let total: f32 = successors.iter().map(|&to| problem.frequency(to)).sum();
        at_exit.clear();
        at_exit.resize(exits.len(), 0.0);
        for &to in successors {
            let share = problem.frequency(to) / total;
            for &(link, next) in residence.links(block, to) {
                link.exit.map(|exit| at_exit[(exit.as_u32() - exits.start) as usize] += share * chances[next]);
            }
        }
        for (exit, chance) in residence.exits(block).zip(&at_exit) {
            untouched(&residence.exits[exit]).into_iter().for_each(|entry| chances[entry] = chance.min(1.0));
        }
    }
    chances
}
