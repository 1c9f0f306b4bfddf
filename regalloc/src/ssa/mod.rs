//! The default allocator: spilling first, then assignment, with no interference graph.
//!
//! 1. [`grid`] finds where each value is live, and [`next_use`] how far it is from its next use.
//! 2. [`spill`] decides which values are in registers where, but not in which (Braun and Hack, 2009), and [`revise`]
//!    has it think again where keeping a value cost more than it saved.
//! 3. [`stores`] puts each store at the cheapest place between the definition and the evictions.
//! 4. [`wishes`] looks ahead to calls and fixed operands, and [`assign`] picks registers in dominance order (Braun,
//!    Mallon and Hack, 2010). It cannot fail, since no point has more values than registers.
//! 5. [`recolor`] removes the hottest copies that are left (Hack and Goos, 2008).
//! 6. [`edits`] writes the result down.
//!
//! Live ranges are split without rebuilding SSA: a value is held by one [`pieces::Piece`] after another.

mod assign;
mod constrained;
mod edits;
mod grid;
mod joins;
mod next_use;
mod pieces;
mod recolor;
mod regs;
mod residence;
mod revise;
mod spill;
mod stores;
mod wishes;

use crate::{Allocation, Allocator, CalleeSaved, Problem, Trace};

pub(crate) struct Ssa;

impl Allocator for Ssa {
    fn name(&self) -> &'static str {
        "ssa"
    }

    fn description(&self) -> &'static str {
        "spills by next use, then colours SSA in dominance order, guided by preferences (the default)"
    }

    fn callee_saved(&self) -> CalleeSaved {
        CalleeSaved::Moves
    }

    fn allocate(&self, problem: &Problem, trace: &mut Trace) -> Allocation {
        let grid = &grid::Grid::new(problem);
        let next_uses = next_use::NextUses::new(problem, grid);
        let mut residence = spill::run(problem, grid, &next_uses, &[], trace);
        let losses = revise::losses(problem, grid, &next_uses, &residence);
        if !losses.is_empty() {
            trace.events.clear();
            residence = spill::run(problem, grid, &next_uses, &losses, trace);
        }
        // The tables of a large function are large, so each makes room for the next.
        drop(next_uses);
        let memory = stores::place(problem, grid, &mut residence, trace);
        residence.mark_needed(problem, grid);
        let wishes = wishes::Wishes::new(problem, grid, &residence);
        let mut pieces = assign::run(problem, grid, &residence, &wishes, trace);
        drop(wishes);
        recolor::run(problem, grid, &mut pieces, trace);
        edits::write(problem, grid, &residence, &memory, &pieces)
    }
}
