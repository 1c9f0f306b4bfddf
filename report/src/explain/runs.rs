//! How often each block of machine IR ran, from the counts of final code.
//!
//! Layout copies some blocks and drops others, so a label's count will not do. An instruction that is still there ran
//! as often as all its copies together, and what flows into a block must flow out.

use cranelift_entity::SecondaryMap;
use nova_mips::Effect;
use nova_mips::code::{Program, Routine};
use nova_mips::mir::{InstId, Origin};

use super::{Block, Draft};

#[derive(Clone, Default)]
struct Witness {
    runs: Option<u64>,
    /// A delay slot may run when its instruction's block does not.
    is_unsure: bool,
}

pub(super) fn count_blocks(draft: &mut Draft, program: &Program, routine: &Routine, counts: &[u64]) {
    let mut witnesses: SecondaryMap<InstId, Witness> = SecondaryMap::new();
    for (at, inst) in routine.insts.iter().enumerate().filter(|(_, inst)| inst.origin == Origin::Program) {
        let Some(source) = inst.source.expand() else { continue };
        let opcode = draft.insts[source].opcode;
        // A branch may have been turned round, and a jump kept on some paths only.
        let is_same = match opcode.info().effect {
            Effect::Branch => inst.effect() == Effect::Branch,
            effect => effect != Effect::Jump && inst.opcode == opcode,
        };
        if is_same {
            *witnesses[source].runs.get_or_insert(0) += counts[at];
            witnesses[source].is_unsure |=
                program.delay_slots && at > 0 && routine.insts[at - 1].opcode.has_delay_slot();
        }
    }
    let function = &mut draft.function;
    for (inst, witness) in witnesses.iter().filter(|(_, witness)| !witness.is_unsure) {
        let block = &mut function.blocks[function.rows[draft.insts[inst].row].block];
        block.runs = block.runs.into_iter().chain(witness.runs).min();
    }
    balance(&mut function.blocks);
}

/// With no critical edges, a fork ran as often as its successors together, and a join as its predecessors.
fn balance(blocks: &mut [Block]) {
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (from, block) in blocks.iter().enumerate() {
        block.successors.iter().for_each(|&to| predecessors[to].push(from));
    }
    let forks = blocks.iter().map(|block| &block.successors).enumerate().filter(|(_, parts)| parts.len() > 1);
    let only_jump = |parts: &[usize]| !parts.is_empty() && parts.iter().all(|&from| blocks[from].successors.len() == 1);
    let joins = predecessors.iter().enumerate().filter(|(_, parts)| only_jump(parts));
    let mut sums: Vec<(usize, Vec<usize>)> = forks.chain(joins).map(|(whole, parts)| (whole, parts.clone())).collect();
    sums.sort_unstable();
    loop {
        let unsolved = sums.len();
        sums.retain(|(whole, parts)| !solve(blocks, *whole, parts));
        if sums.len() == unsolved {
            return;
        }
        sums.reverse();
    }
}

/// Fills in what is unknown of one sum, if that can be done yet.
fn solve(blocks: &mut [Block], whole: usize, parts: &[usize]) -> bool {
    let known: u64 = parts.iter().filter_map(|&part| blocks[part].runs).sum();
    let unknown: Vec<usize> = parts.iter().copied().filter(|&part| blocks[part].runs.is_none()).collect();
    match (blocks[whole].runs, unknown.len()) {
        (None, 0) => blocks[whole].runs = Some(known),
        (Some(total), count) if count <= 1 || total == known => {
            unknown.into_iter().for_each(|part| blocks[part].runs = Some(total.saturating_sub(known)));
        }
        _ => return false,
    }
    true
}
