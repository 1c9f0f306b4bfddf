//! Where each value is kept, worked out from the allocation alone.
//!
//! Needs: an allocation that the checker has passed.
//! A use needs its value in a register. That need is followed backward, through edits, copies and block arguments, to
//! whatever meets it. So a value is at home in a place only while it will still be read from there.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use nova_ir::Block;
use nova_ir::graph::Lists;
use nova_mips::mir::{InstId, VReg};
use nova_regalloc::{Allocation, Edit, Location, Problem, Source};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Home;
use super::listing::Listed;

/// Sorted.
type Needs = Vec<(Location, VReg)>;
/// A place nearly always holds one value; several are copies of each other.
type Held = SmallVec<[(VReg, usize); 2]>;

struct Walk<'a> {
    problem: &'a Problem<'a>,
    allocation: &'a Allocation,
    edits: &'a Lists<InstId, Edit>,
    insts: &'a PrimaryMap<InstId, Listed>,
    /// The values that each place must hold at the current position, and until when.
    open: FxHashMap<Location, Held>,
    found: Vec<(VReg, Home)>,
}

/// In the order of the values, with neighbouring stretches joined.
pub(super) fn find(
    problem: &Problem,
    allocation: &Allocation,
    edits: &Lists<InstId, Edit>,
    insts: &PrimaryMap<InstId, Listed>,
) -> Vec<(VReg, Home)> {
    let mut walk = Walk { problem, allocation, edits, insts, open: FxHashMap::default(), found: Vec::new() };
    let mut on_entry: SecondaryMap<Block, Needs> = SecondaryMap::new();
    let mut found: SecondaryMap<Block, Vec<(VReg, Home)>> = SecondaryMap::new();
    let mut is_current: SecondaryMap<Block, bool> = SecondaryMap::new();
    // Needs only grow, so this ends.
    while problem.order().iter().any(|&block| !is_current[block]) {
        for &block in problem.order().iter().rev() {
            if std::mem::replace(&mut is_current[block], true) {
                continue;
            }
            let needs = walk.block(block, &on_entry);
            found[block] = walk.found.split_off(0);
            if needs != on_entry[block] {
                problem.cfg.predecessors(block).iter().for_each(|&from| is_current[from] = false);
                on_entry[block] = needs;
            }
        }
    }
    let mut found: Vec<_> = found.values_mut().flat_map(std::mem::take).collect();
    found.sort_unstable_by_key(|(value, home)| (*value, home.register, home.start));
    found.dedup_by(|(value, next), (previous, last)| {
        let joins = value == previous && next.register == last.register && next.start <= last.end;
        joins.then(|| last.end = last.end.max(next.end)).is_some()
    });
    found
}

impl Walk<'_> {
    fn block(&mut self, block: Block, on_entry: &SecondaryMap<Block, Needs>) -> Needs {
        let problem = self.problem;
        let end = 2 * self.insts[problem.terminator(block)].row + 2;
        for &next in problem.cfg.successors(block) {
            let passed: FxHashMap<&VReg, &VReg> = problem.params(next).iter().zip(problem.args(block)).collect();
            for (place, value) in &on_entry[next] {
                self.need(*place, **passed.get(value).unwrap_or(&value), end);
            }
        }
        problem.insts(block).rev().for_each(|inst| self.instruction(inst));

        let label = 2 * self.insts[problem.first_inst(block)].label();
        let mut needs = Needs::new();
        for (place, values) in self.open.drain() {
            for (value, end) in values {
                let start = label + usize::from(problem.def_block(value) == Some(block));
                self.found.push((value, home(place, start, end)));
                needs.push((place, value));
            }
        }
        needs.sort_unstable();
        needs
    }

    fn instruction(&mut self, inst: InstId) {
        let middle = 2 * self.insts[inst].row + 1;
        let assigned = self.problem.operands(inst).iter().zip(self.allocation.registers_of(self.problem, inst));
        let operands = assigned.filter_map(|(operand, &reg)| Some((operand, Location::from(reg?))));
        for (operand, place) in operands.clone().filter(|(operand, _)| operand.access.is_def()) {
            self.found.push((operand.vreg, home(place, middle, middle + 1)));
            self.meet(place, middle);
        }
        // A copy's result may be found wherever its source was.
        if let Some((to, from)) = self.problem.as_copy(inst) {
            let holding = self.open.iter().filter(|(_, values)| values.iter().any(|&(value, _)| value == to));
            for place in holding.map(|(&place, _)| place).collect::<Vec<_>>() {
                for (value, _) in self.meet(place, middle) {
                    self.need(place, if value == to { from } else { value }, middle);
                }
            }
        }
        for (operand, place) in operands.filter(|(operand, _)| operand.access.is_use()) {
            self.need(place, operand.vreg, middle);
        }
        for (above, edit) in self.edits[inst].iter().rev().enumerate() {
            let middle = middle - 2 * (above + 1);
            for (value, _) in self.meet(edit.destination(), middle) {
                if let Source::At(from) = edit.source() {
                    self.need(from, value, middle);
                }
            }
        }
    }

    fn need(&mut self, place: Location, value: VReg, end: usize) {
        let values = self.open.entry(place).or_default();
        if values.iter().all(|&(other, _)| other != value) {
            values.push((value, end));
        }
    }

    /// The place is written here. Gives the values that were needed in it.
    fn meet(&mut self, place: Location, start: usize) -> Held {
        let values = self.open.remove(&place).unwrap_or_default();
        self.found.extend(values.iter().map(|&(value, end)| (value, home(place, start, end))));
        values
    }
}

fn home(place: Location, start: usize, end: usize) -> Home {
    let register = if let Location::Register(reg) = place { Some(reg.name()) } else { None };
    Home { register, start, end }
}
