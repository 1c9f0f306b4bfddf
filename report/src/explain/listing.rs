//! Lists a function's instructions with the edits between them, and works out what is live along that listing.
//!
//! Needs: an allocation that the checker has passed. The trace is not trusted: what names no value is left out.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use nova_ir::graph::Lists;
use nova_ir::{Module, Symbol};
use nova_mips::mir::{Inst, InstId, Origin, VReg};
use nova_mips::text::{display_inst, display_vreg};
use nova_mips::{Bank, ImmKind, Opcode, PReg};
use nova_regalloc::shared::{LiveRanges, Liveness, Span};
use nova_regalloc::{Allocation, Edit, Event, Problem, Source, Trace};

use super::{Block, Decision, Function, LABEL, Operand, Row, Value, homes, reasons};

/// Up to this many values have a lane each. More share lanes.
pub(super) const OWN_LANES: usize = 20;

/// What can be said of a function before it is final code.
pub struct Draft {
    pub(super) symbol: Symbol,
    pub(super) function: Function,
    pub(super) insts: PrimaryMap<InstId, Listed>,
}

/// An instruction's edits are in the rows just above its own.
pub(super) struct Listed {
    pub row: usize,
    pub edits: usize,
    pub opcode: Opcode,
}

impl Listed {
    /// The row of the block's label, if this is its first instruction.
    pub fn label(&self) -> usize {
        self.row - self.edits - 1
    }
}

struct Lister<'a> {
    module: &'a Module,
    problem: &'a Problem<'a>,
    allocation: &'a Allocation,
}

impl Draft {
    pub fn new(module: &Module, problem: &Problem, allocation: &Allocation, trace: &Trace) -> Draft {
        let exists = |value: VReg| value.index() < problem.vreg_count();
        let events = trace.events.iter().filter(|event| exists(event.value));
        let lister = Lister { module, problem, allocation };
        let edits = allocation.edits_by_inst(problem);
        let mut draft = lister.list(&edits);

        draft.function.values = draft.values(&lister);
        for (value, home) in homes::find(problem, allocation, &edits, &draft.insts) {
            draft.function.values[value.index()].homes.push(home);
        }
        reasons::give(&mut draft, problem, &edits, events.clone());
        draft.measure_pressure(problem);
        assign_lanes(&mut draft.function.values);
        let decision = |event: &Event| Decision {
            action: event.action.name(),
            value: event.value.as_u32(),
            other: event.other.filter(|&other| exists(other)).map(VReg::as_u32),
            register: event.register.map(PReg::name),
            row: event.at.and_then(|at| draft.insts.get(at)).map(|listed| listed.row),
            reason: event.reason.clone(),
        };
        draft.function.decisions = events.map(decision).collect();
        let edges = trace.interferences.iter().filter(|&&(a, b)| exists(a) && exists(b));
        draft.function.interferences = edges.map(|&(a, b)| (a.as_u32(), b.as_u32())).collect();
        draft
    }

    /// The row that an instruction of final code came from, given the one that it is or was put in front of.
    pub(super) fn row_of(&self, source: InstId, inst: &Inst) -> usize {
        let Listed { row, edits, .. } = self.insts[source];
        let register = inst.operands.first().and_then(|operand| operand.preg()).map(PReg::name);
        let of_kind = || (row - edits..row).filter(|&edit| self.function.rows[edit].kind == inst.origin.name());
        let uses_register = |&edit: &usize| self.function.rows[edit].operands.iter().any(|it| it.register == register);
        match inst.origin {
            Origin::Program => row,
            _ => of_kind().find(uses_register).or_else(|| of_kind().next()).unwrap_or(row),
        }
    }

    fn values(&self, lister: &Lister) -> Vec<Value> {
        let problem = lister.problem;
        let ranges = LiveRanges::new(problem, &Liveness::new(problem), |_| true);
        let place = |value: VReg, span: &Span| {
            let (first, last) = (InstId::from_u32(span.start / 2), InstId::from_u32((span.end - 1) / 2));
            let start = match problem.def_inst(value) {
                Some(def) if def == first => 2 * self.insts[first].row + 1,
                _ => {
                    2 * self.insts[first].label()
                        + usize::from(problem.def_block(value) == Some(problem.block_of(first)))
                }
            };
            (start, 2 * self.insts[last].row + 2 - span.end as usize % 2)
        };
        let value = |value: VReg| {
            let mut live: Vec<_> = ranges.spans[value].iter().map(|span| place(value, span)).collect();
            live.dedup_by(|next, last| (last.1 == next.0).then(|| last.1 = next.1).is_some());
            Value { name: lister.name(value), live, homes: Vec::new(), lane: None }
        };
        (0..problem.vreg_count()).map(VReg::new).map(value).collect()
    }

    fn measure_pressure(&mut self, problem: &Problem) {
        let Function { rows, values, .. } = &mut self.function;
        for bank in Bank::ALL {
            let mut changes = vec![0; 2 * rows.len() + 1];
            let of_bank = values.iter().enumerate().filter(|&(index, _)| problem.bank(VReg::new(index)) == bank);
            for &(start, end) in of_bank.flat_map(|(_, value)| &value.live) {
                changes[start] += 1;
                changes[end] -= 1;
            }
            let mut live: i32 = 0;
            for (row, halves) in rows.iter_mut().zip(changes.chunks(2)) {
                row.pressure[bank as usize] = (live + halves[0] + halves[1].max(0)) as u32;
                live += halves[0] + halves[1];
            }
        }
    }
}

/// Gives each value the leftmost lane that is free from its first row to its last.
fn assign_lanes(values: &mut [Value]) {
    let mut extents: Vec<(usize, usize, &mut Value)> = values
        .iter_mut()
        .filter_map(|value| {
            let stretches = value.live.iter().copied().chain(value.homes.iter().map(|home| (home.start, home.end)));
            let (start, end) = stretches.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
            Some((start / 2, (end - 1) / 2, value))
        })
        .collect();
    extents.sort_by_key(|&(first, last, _)| (first, Reverse(last)));
    let shares = extents.len() > OWN_LANES;
    let (mut busy, mut free) = (BinaryHeap::<Reverse<(usize, usize)>>::new(), BinaryHeap::new());
    for (first, last, value) in extents {
        while shares && busy.peek().is_some_and(|&Reverse((until, _))| until < first) {
            free.extend(busy.pop().map(|Reverse((_, lane))| Reverse(lane)));
        }
        let lane = free.pop().map_or(busy.len(), |Reverse(lane)| lane);
        busy.push(Reverse((last, lane)));
        value.lane = Some(lane);
    }
}

impl Lister<'_> {
    fn list(&self, edits: &Lists<InstId, Edit>) -> Draft {
        let problem = self.problem;
        let mut places = SecondaryMap::new();
        problem.order().iter().enumerate().for_each(|(place, &block)| places[block] = place);
        let (mut blocks, mut rows, mut insts) = (Vec::new(), Vec::new(), PrimaryMap::new());
        for (place, &block) in problem.order().iter().enumerate() {
            let successors = problem.cfg.successors(block).iter().map(|&next| places[next]).collect();
            let (name, frequency) = (block.to_string(), problem.frequency(block));
            blocks.push(Block { name, row: rows.len(), successors, frequency, runs: None });
            rows.push(Row { block: place, ..self.label(block) });
            for inst in problem.insts(block) {
                let pos = problem.inst(inst).pos.line;
                rows.extend(edits[inst].iter().map(|&edit| Row { block: place, pos, ..self.edit(edit) }));
                insts.push(Listed { row: rows.len(), edits: edits[inst].len(), opcode: problem.inst(inst).opcode });
                rows.push(Row { block: place, pos, ..self.instruction(inst) });
            }
        }
        let available = Bank::ALL.map(|bank| problem.registers.order(bank).len());
        Draft {
            symbol: problem.function().symbol,
            function: Function { available, blocks, rows, ..Function::default() },
            insts,
        }
    }

    fn name(&self, value: VReg) -> String {
        display_vreg(self.module, self.problem.function(), value).to_string()
    }

    /// Block parameters or arguments.
    fn tuple(&self, values: &[VReg]) -> String {
        let names: Vec<String> = values.iter().map(|&value| self.name(value)).collect();
        if names.is_empty() { String::new() } else { format!("({})", names.join(", ")) }
    }

    fn label(&self, block: nova_ir::Block) -> Row {
        let params = self.problem.params(block);
        let operands = params.iter().map(|param| Operand { value: param.as_u32(), is_def: true, register: None });
        Row {
            kind: LABEL,
            text: format!("{block}{}:", self.tuple(params)),
            operands: operands.collect(),
            ..Row::default()
        }
    }

    fn instruction(&self, id: InstId) -> Row {
        let (problem, inst, block) = (self.problem, self.problem.inst(id), self.problem.block_of(id));
        let mut text = display_inst(self.module, problem.function(), inst).to_string();
        let assigned = problem.operands(id).iter().zip(self.allocation.registers_of(problem, id));
        let mut operands: Vec<Operand> = assigned
            .map(|(it, reg)| Operand {
                value: it.vreg.as_u32(),
                is_def: it.access.is_def(),
                register: reg.map(PReg::name),
            })
            .collect();
        let side = |is_def| {
            let wanted = operands.iter().filter(|operand| operand.is_def == is_def);
            wanted.map(|operand| operand.register.unwrap_or("dropped")).collect::<Vec<_>>().join(", ")
        };
        let places =
            [side(true), side(false)].into_iter().filter(|side| !side.is_empty()).collect::<Vec<_>>().join(" ← ");
        if inst.opcode.info().imm == ImmKind::Label {
            for next in &problem.function()[block].successors {
                text +=
                    &format!("{} {next}{}", if text.contains(' ') { "," } else { "" }, self.tuple(problem.args(block)));
            }
            operands.extend(problem.args(block).iter().map(|arg| Operand {
                value: arg.as_u32(),
                is_def: false,
                register: None,
            }));
        }
        Row { kind: Origin::Program.name(), text, places, operands, ..Row::default() }
    }

    fn edit(&self, edit: Edit) -> Row {
        let is_saved = edit.value().is_some_and(|value| self.problem.saved_register(value).is_some());
        let (origin, register) = match edit {
            Edit::Move { to, .. } => (Origin::Move, to),
            Edit::Remat { to, .. } => (Origin::Remat, to),
            Edit::Spill { from, .. } | Edit::Stash { from, .. } => {
                (if is_saved { Origin::Save } else { Origin::Spill }, from)
            }
            Edit::Reload { to, .. } | Edit::Unstash { to, .. } => {
                (if is_saved { Origin::Restore } else { Origin::Reload }, to)
            }
        };
        let operand = |value: VReg| Operand { value: value.as_u32(), is_def: false, register: Some(register.name()) };
        Row {
            kind: origin.name(),
            text: format!("{origin} {}", edit.value().map_or_else(|| register.to_string(), |value| self.name(value))),
            places: match edit.source() {
                Source::At(from) => format!("{} ← {from}", edit.destination()),
                Source::Remat => register.to_string(),
            },
            operands: edit.value().map(operand).into_iter().collect(),
            ..Row::default()
        }
    }
}
