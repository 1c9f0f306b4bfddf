//! Where each value is kept, worked out from the allocation alone.
//!
//! Needs: an allocation that the checker has passed.
//! A use needs its value in a register. That need is followed backward, through edits, copies and block arguments, to
//! whatever meets it. So a value is at home in a place only while it will still be read from there.

use std::collections::BTreeSet;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use nova_ir::Block;
use nova_ir::graph::Lists;
use nova_mips::mir::{InstId, VReg};
use nova_regalloc::{Allocation, Edit, Location, Problem, Source};
use rustc_hash::FxHashMap;

use super::Home;
use super::listing::Listed;

type Needs = BTreeSet<(Location, VReg)>;

struct Walk<'a> {
    problem: &'a Problem<'a>,
    allocation: &'a Allocation,
    edits: &'a Lists<InstId, Edit>,
    insts: &'a PrimaryMap<InstId, Listed>,
    /// The values that each place must hold at the current position, and until when.
    open: FxHashMap<Location, Vec<(VReg, usize)>>,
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
    // Needs only grow, so this ends.
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        walk.found.clear();
        for &block in problem.order().iter().rev() {
            let needs = walk.block(block, &on_entry);
            has_changed |= needs != on_entry[block];
            on_entry[block] = needs;
        }
    }
    walk.found.sort_by_key(|(value, home)| (*value, home.register, home.start));
    walk.found.dedup_by(|(value, next), (previous, last)| {
        let joins = value == previous && next.register == last.register && next.start <= last.end;
        joins.then(|| last.end = last.end.max(next.end)).is_some()
    });
    walk.found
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
        for (place, values) in std::mem::take(&mut self.open) {
            for (value, end) in values {
                self.record(value, place, label + usize::from(problem.def_block(value) == Some(block)), end);
                needs.insert((place, value));
            }
        }
        needs
    }

    fn instruction(&mut self, inst: InstId) {
        let middle = 2 * self.insts[inst].row + 1;
        let assigned = self.problem.operands(inst).iter().zip(self.allocation.registers_of(self.problem, inst));
        let operands = assigned.filter_map(|(operand, &reg)| Some((operand, Location::from(reg?))));
        for (operand, place) in operands.clone().filter(|(operand, _)| operand.access.is_def()) {
            self.record(operand.vreg, place, middle, middle + 1);
            self.meet(place, middle);
        }
        // A copy's result may be found wherever its source was.
        if let Some((to, from)) = self.problem.as_copy(inst) {
            let holding = self.open.iter().filter(|(_, values)| values.iter().any(|&(value, _)| value == to));
            for place in holding.map(|(&place, _)| place).collect::<Vec<_>>() {
                for value in self.meet(place, middle) {
                    self.need(place, if value == to { from } else { value }, middle);
                }
            }
        }
        for (operand, place) in operands.filter(|(operand, _)| operand.access.is_use()) {
            self.need(place, operand.vreg, middle);
        }
        for (above, edit) in self.edits[inst].iter().rev().enumerate() {
            let middle = middle - 2 * (above + 1);
            for value in self.meet(edit.destination(), middle) {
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
    fn meet(&mut self, place: Location, start: usize) -> Vec<VReg> {
        let values = self.open.remove(&place).unwrap_or_default();
        values.iter().for_each(|&(value, end)| self.record(value, place, start, end));
        values.into_iter().map(|(value, _)| value).collect()
    }

    fn record(&mut self, value: VReg, place: Location, start: usize, end: usize) {
        let register = if let Location::Register(reg) = place { Some(reg.name()) } else { None };
        self.found.push((value, Home { register, start, end }));
    }
}
