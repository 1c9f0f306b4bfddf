//! Finds the values that spilling kept in a register at a join or a loop header at a loss.
//!
//! Spilling is an optimist there: it takes any value that one predecessor has in a register, and has the others reload
//! it. Only afterwards is it known whether the value then reaches a use before it is evicted again.

use nova_ir::Block;
use nova_ir::graph::Loop;
use nova_mips::mir::VReg;
use rustc_hash::FxHashMap;

use super::grid::{Cell, Grid, Table, add_lanes, each_lane};
use super::next_use::{LOOP_EXIT, NextUses, backward_sweeps};
use super::residence::Residence;
use crate::Problem;

/// Keeps rounding errors from counting as a loss.
const MARGIN: f32 = 1.02;
/// How many loops around a reload are asked whether they would do better without the value.
const LOOPS_ASKED: usize = 6;

/// The values to keep out of registers, at the starts of their blocks, in a second round of spilling.
pub(super) fn losses(problem: &Problem, grid: &Grid, uses: &NextUses, residence: &Residence) -> Vec<Cell> {
    let Some(reloads_in_loop) = reloads_by_loop(problem, grid, residence) else { return Vec::new() };
    let review = Review { problem, grid, residence };
    let chances = review.chances_of_use();
    let (mut losses, mut traffic) = (Vec::new(), Table::default());
    for &block in grid.order.iter().filter(|&&block| problem.cfg.predecessors(block).len() > 1) {
        let (frequency, headed) = (problem.frequency(block), problem.loops.headed_by(block));
        let outside = grid.incoming(block).filter(|edge| !problem.loops.is_back_edge(edge.site, block));
        let entered: f32 = outside.map(|edge| edge.frequency).sum();
        review.count_traffic(block, &mut traffic);
        for strip in grid.strips(block) {
            for cell in strip.cells(residence.strips[strip].entry.all) {
                let (mut keeping, mut dropping) = (traffic[cell].reloads, frequency * chances[cell]);
                if !cell.is_in(grid.live_in(strip)) {
                    // A parameter in memory is stored by its predecessors; one in a register, here if it is evicted.
                    keeping += frequency * (1.0 - chances[cell]);
                    dropping += traffic[cell].stores;
                } else if let Some(this) = headed.filter(|_| uses.at_entry[cell] >= LOOP_EXIT) {
                    // The loop has no use for the value, so one reload after it stands against all those inside.
                    keeping = reloads_in_loop.get(&(this, grid.values[cell])).copied().unwrap_or(0.0);
                    dropping = entered;
                }
                if keeping > MARGIN * dropping {
                    losses.push(cell);
                }
            }
        }
    }
    losses
}

/// How often the edges within each loop load each value. None if no edge of the function loads anything.
fn reloads_by_loop(problem: &Problem, grid: &Grid, residence: &Residence) -> Option<FxHashMap<(Loop, VReg), f32>> {
    let mut reloads: Option<FxHashMap<_, f32>> = None;
    for edge in grid.edges.iter().filter(|edge| edge.is_jump) {
        let count = |source: Cell, _| {
            let reloads = reloads.get_or_insert_default();
            let around = std::iter::successors(problem.loops.innermost(edge.site), |&it| problem.loops.parent(it));
            for this in around.take(LOOPS_ASKED) {
                *reloads.entry((this, grid.values[source])).or_default() += edge.frequency;
            }
        };
        residence.for_each_reload(grid, edge, |entry| entry.all, count);
    }
    reloads
}

/// How often the edges into a block load a value for it, and how often they would have to store a parameter.
#[derive(Clone, Copy, Default)]
struct Traffic {
    reloads: f32,
    stores: f32,
}

struct Review<'a> {
    problem: &'a Problem<'a>,
    grid: &'a Grid,
    residence: &'a Residence,
}

impl Review<'_> {
    fn count_traffic(&self, block: Block, traffic: &mut Table<Traffic>) {
        traffic.reset(self.grid.row(block), Traffic::default());
        for edge in self.grid.incoming(block) {
            let frequency = edge.frequency;
            self.residence.for_each_reload(
                self.grid,
                edge,
                |entry| entry.all,
                |_, cell| traffic[cell].reloads += frequency,
            );
            for handover in self.grid.handovers(edge).iter().filter(|it| self.residence.is_dirty_at_exit(it.arg)) {
                traffic[handover.param].stores += frequency;
            }
        }
    }

    /// For each value that is in a register at a block's start, the chance that it is read there before it is evicted.
    fn chances_of_use(&self) -> Table<f32> {
        let (problem, grid, strips) = (self.problem, self.grid, &self.residence.strips);
        let mut chances = Table::new(grid.strip_count(), 0.0);
        // A value that no path round a loop evicts is sure to reach its use after it, so start from certainty.
        for (strip, state) in strips {
            add_lanes(&mut chances[strip], state.kept | state.untouched, &[1.0; _], |certain| certain);
        }
        let mut at_exit = Table::default();
        // A block that nothing passes through has its answer already.
        let is_passed = |&block: &Block| grid.strips(block).any(|strip| strips[strip].untouched != 0);
        for block in backward_sweeps(problem, grid).filter(is_passed) {
            let total: f32 = grid.outgoing(block).iter().map(|edge| edge.frequency).sum();
            at_exit.reset(grid.row(block), 0.0);
            for edge in grid.outgoing(block) {
                let share = edge.frequency / total;
                for passage in grid.passages(edge) {
                    let (here, there) = (&mut at_exit[passage.from], &chances[passage.to]);
                    add_lanes(here, passage.live, there, |chance| share * chance);
                }
                grid.handovers(edge)
                    .iter()
                    .for_each(|handover| at_exit[handover.arg] += share * chances[handover.param]);
            }
            for strip in grid.strips(block) {
                let row = &mut chances[strip];
                row.fill(0.0);
                each_lane(strips[strip].kept).for_each(|lane| row[lane] = 1.0);
                add_lanes(row, strips[strip].untouched, &at_exit[strip], |sum| if sum < 1.0 { sum } else { 1.0 });
            }
        }
        chances
    }
}
