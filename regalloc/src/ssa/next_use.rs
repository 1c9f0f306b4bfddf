//! How many instructions away each value's next use is.
//!
//! Where paths part, their distances combine by how likely each is: the reciprocals are averaged. Leaving a loop counts
//! as a long way, so that the values which a loop ignores give up their registers first.

use std::hint::select_unpredictable;

use nova_ir::Block;

use super::grid::{Edge, Grid, Table, add_lanes, each_lane};
use crate::Problem;

pub(super) const LOOP_EXIT: f32 = 4096.0;
/// For a value that is live, but whose use has not been seen.
pub(super) const FAR: f32 = 1e6;
/// For a dead value.
pub(super) const NEVER: f32 = f32::INFINITY;

/// All distances are counted from the start of a block.
pub(super) struct NextUses {
    /// A value that an instruction of the block defines is dead there.
    pub at_entry: Table<f32>,
    /// For each operand, the next use of its value: a later operand of the same instruction counts.
    pub after_operand: Vec<f32>,
}

impl NextUses {
    pub fn new(problem: &Problem, grid: &Grid) -> NextUses {
        let mut uses = NextUses {
            at_entry: Table::new(grid.strip_count(), FAR),
            after_operand: vec![NEVER; problem.operand_count()],
        };
        let mut next = Table::default();
        for block in backward_sweeps(problem, grid) {
            match grid.outgoing(block) {
                [] => next.reset(grid.row(block), NEVER),
                [edge] => uses.before_jump(problem, grid, edge, &mut next),
                edges => uses.before_branch(problem, grid, edges, &mut next),
            }
            uses.scan(problem, grid, block, &mut next);
            grid.strips(block).for_each(|strip| uses.at_entry[strip] = next[strip]);
        }
        uses
    }

    fn before_jump(&self, problem: &Problem, grid: &Grid, edge: &Edge, next: &mut Table<f32>) {
        let start = problem.insts(edge.from).len() as f32 + penalty(problem, edge);
        next.reset(grid.row(edge.from), NEVER);
        for passage in grid.passages(edge) {
            let (here, there) = (&mut next[passage.from], &self.at_entry[passage.to]);
            each_lane(passage.live).for_each(|lane| here[lane] = capped(start + there[lane]));
        }
        for handover in grid.handovers(edge) {
            next[handover.arg] = next[handover.arg].min(capped(start + self.at_entry[handover.param]));
        }
    }

    fn before_branch(&self, problem: &Problem, grid: &Grid, edges: &[Edge], next: &mut Table<f32>) {
        let block = edges[0].from;
        let total: f32 = edges.iter().map(|edge| edge.frequency).sum();
        next.reset(grid.row(block), 0.0);
        for edge in edges {
            // However unlikely the path is, what it needs is live.
            let chance = (edge.frequency / total).max(1e-12);
            let start = penalty(problem, edge) + if edge.is_jump { 2.0 } else { 1.0 };
            for passage in grid.passages(edge) {
                let (here, there) = (&mut next[passage.from], &self.at_entry[passage.to]);
                add_lanes(here, passage.live, there, |distance| chance / (start + distance));
            }
            for handover in grid.handovers(edge) {
                next[handover.arg] += chance / (start + capped(self.at_entry[handover.param]));
            }
        }
        let length = problem.insts(block).len() as f32;
        for strip in grid.strips(block) {
            for sum in &mut next[strip] {
                let distance = capped(length + sum.recip());
                *sum = if *sum == 0.0 { NEVER } else { distance };
            }
        }
    }

    fn scan(&mut self, problem: &Problem, grid: &Grid, block: Block, next: &mut Table<f32>) {
        let numbers = problem.block_operand_numbers(block);
        for (after, mention) in self.after_operand[numbers.clone()].iter_mut().zip(&grid.mentions[numbers]).rev() {
            // On the bits, since a choice between floats would become a branch.
            let bits = select_unpredictable(mention.is_def, NEVER.to_bits(), (mention.position as f32).to_bits());
            *after = std::mem::replace(&mut next[mention.cell], f32::from_bits(bits));
        }
    }
}

/// The blocks of loops from last to first, and then all blocks. The first sweep finds what holds at the loop headers,
/// for the second to carry round the back edges.
pub(super) fn backward_sweeps(problem: &Problem, grid: &Grid) -> impl Iterator<Item = Block> {
    let blocks = grid.order.iter().copied().rev();
    blocks.clone().filter(|&block| problem.loops.innermost(block).is_some()).chain(blocks)
}

fn penalty(problem: &Problem, edge: &Edge) -> f32 {
    if problem.loops.is_exit(edge.from, edge.to) { LOOP_EXIT } else { 0.0 }
}

#[inline]
fn capped(distance: f32) -> f32 {
    if distance < FAR { distance } else { FAR }
}
