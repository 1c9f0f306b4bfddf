//! The edges of the sweep: which are taken, what they prove, and what they pass.

use cranelift_entity::{EntitySet, SecondaryMap};
use nova_ir::{Block, Condition, Function, Op, Terminator, Type, Value, table};
use smallvec::SmallVec;

use super::Simplifier;
use super::induction::known_on_edge;
use crate::analysis::flow::{Flow, Homes};
use crate::analysis::known::Known;
use crate::pass::Change;

/// Parameters are compared with one another only in lists up to this long.
const MOST_PARAMS_COMPARED: usize = 12;

/// An edge, as its source and its index there.
pub type Way = (Block, u32);

pub struct Arrivals {
    /// For each block, the forward edges that can be taken.
    ways: SecondaryMap<Block, SmallVec<[Way; 2]>>,
    /// For each parameter, what those edges pass.
    passed: SecondaryMap<Value, Option<Known>>,
    entered: EntitySet<Block>,
    pub param_homes: Homes,
    dropped_params: bool,
}

impl Arrivals {
    pub fn new(func: &Function, flow: &Flow) -> Arrivals {
        let (mut param_homes, ways, passed): (Homes, _, _) =
            (table(func.values.len()), table(func.blocks.len()), table(func.values.len()));
        for &block in flow.cfg.order() {
            func[block].params.iter().for_each(|&param| param_homes[param] = block.into());
        }
        Arrivals {
            ways,
            passed,
            entered: EntitySet::with_capacity(func.blocks.len()),
            param_homes,
            dropped_params: false,
        }
    }

    pub fn ways(&self, block: Block) -> &[Way] {
        &self.ways[block]
    }
}

/// How a block can be entered besides by the forward edges that the sweep has seen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reentry {
    None,
    Loop,
    Irreducible,
}

impl Simplifier<'_> {
    /// Starts on a block, unless it cannot be reached.
    pub(super) fn enter(&mut self, block: Block) -> bool {
        let flow = self.flow;
        let retreating = flow.cfg.predecessors(block).iter().rev().take_while(|&&from| flow.retreats(from, block));
        let kind = |&from| if flow.dominators.dominates(block, from) { Reentry::Loop } else { Reentry::Irreducible };
        let reentry = retreating.map(kind).max().unwrap_or(Reentry::None);
        if let Some(parent) = flow.dominators.parent(block)
            && self.arrivals.ways[block].is_empty()
            && (reentry != Reentry::Irreducible || !self.arrivals.entered.contains(parent))
        {
            self.func[block].terminator = Terminator::Unreachable;
            self.change = Change::Graph;
            return false;
        }
        self.arrivals.entered.insert(block);
        self.block = block;
        self.facts.move_to(block, &flow.dominators);
        if let (&[way], false) = (self.arrivals.ways(block), reentry == Reentry::Irreducible) {
            self.assume_taken(way);
        }
        self.params(reentry);
        self.enter_memory(reentry);
        true
    }

    fn assume_taken(&mut self, (from, index): Way) {
        match &self.func[from].terminator {
            &Terminator::Branch { condition, .. } => self.facts.assume(self.func, self.block, condition, index == 0),
            Terminator::Switch { value, cases, .. } if self.func[*value].ty == Type::I32 => {
                if let Some(&case) = cases.get(index as usize) {
                    self.facts.learn(self.block, *value, Known::exactly(case as i32));
                }
            }
            _ => {}
        }
    }

    fn params(&mut self, reentry: Reentry) {
        for index in 0..self.func[self.block].params.len() {
            let param = self.func[self.block].params[index];
            let Some(passed) = self.arrivals.passed[param].filter(|_| reentry != Reentry::Irreducible) else {
                self.facts.define(param, Known::ANY);
                continue;
            };
            if let Some(value) = self.only_argument(index, reentry).or_else(|| self.twin(index, reentry)) {
                self.replace(param, value);
                if reentry == Reentry::None {
                    self.facts.learn(self.block, value, passed);
                }
                self.arrivals.dropped_params = true;
            } else if reentry == Reentry::Loop && self.func[param].ty == Type::I32 {
                self.facts.define(param, self.known_round_loop(index, passed));
            } else {
                self.facts.define(param, passed);
            }
        }
    }

    /// The arguments of a parameter of the current block, on the forward edges that can be taken.
    fn forward_arguments(&self, index: usize) -> impl Iterator<Item = Value> {
        let ways = self.arrivals.ways(self.block).iter();
        ways.map(move |&(from, edge)| self.func[from].terminator.edges()[edge as usize].args[index])
    }

    fn only_argument(&self, index: usize, reentry: Reentry) -> Option<Value> {
        let first = self.forward_arguments(index).next()?;
        let param = self.func[self.block].params[index];
        let stays = || {
            let mut edges = self.flow.edges_into(self.func, self.block);
            edges.all(|(from, edge)| {
                !self.flow.retreats(from, self.block) || [param, first].contains(&self.func.resolve(edge.args[index]))
            })
        };
        (self.forward_arguments(index).all(|arg| arg == first) && (reentry == Reentry::None || stays()))
            .then_some(first)
    }

    /// An earlier parameter that is always passed the same.
    fn twin(&self, index: usize, reentry: Reentry) -> Option<Value> {
        let params = &self.func[self.block].params;
        let is_twin = |&other: &usize| match reentry {
            Reentry::None => self.forward_arguments(index).eq(self.forward_arguments(other)),
            _ => self.flow.edges_into(self.func, self.block).all(|(_, edge)| edge.args[index] == edge.args[other]),
        };
        (0..index)
            .filter(|_| params.len() <= MOST_PARAMS_COMPARED)
            .find(is_twin)
            .map(|other| self.func.resolve(params[other]))
    }

    pub(super) fn leave(&mut self) {
        let block = self.block;
        let mut terminator = std::mem::take(&mut self.func[block].terminator);
        self.pos = self.func[block].end;
        terminator.uses_mut().for_each(|value| *value = self.func.resolve(*value));
        if let Some(taken) = self.only_edge(&mut terminator) {
            terminator = terminator.edges().get(taken).cloned().map_or(Terminator::Unreachable, Terminator::Jump);
            self.change = Change::Graph;
        }
        // A truth value that is known here may decide a branch further on.
        for arg in terminator.edges_mut().iter_mut().flat_map(|edge| &mut edge.args) {
            if matches!(self.op(*arg), Op::Compare(..)) {
                *arg = self.sharpened(*arg);
            }
        }
        for (index, edge) in terminator.edges().iter().enumerate() {
            if self.flow.retreats(block, edge.block) {
                continue;
            }
            self.arrivals.ways[edge.block].push((block, index as u32));
            for (&param, &arg) in self.func[edge.block].params.iter().zip(&edge.args) {
                let known = known_on_edge(self.func, &terminator, index, arg, |value| self.known(value));
                let passed = &mut self.arrivals.passed[param];
                *passed = Some(passed.map_or(known, |passed| passed.union(known)));
            }
        }
        self.func[block].terminator = terminator;
        self.leave_memory();
        self.func[block].insts.append(&mut self.kept);
    }

    /// The index of the edge that is always taken, which is out of range if none can be.
    fn only_edge(&mut self, terminator: &mut Terminator) -> Option<usize> {
        match terminator {
            Terminator::Branch { condition, edges, hint } => {
                // An ordering of floats has no opposite, so its negation is made by swapping the edges.
                if let Some(inner) = self.negation_of(*condition) {
                    *condition = inner;
                    edges.reverse();
                    *hint = hint.map(|hint| hint.inverse());
                    self.change = Change::Graph;
                }
                self.truth(*condition).map(|holds| usize::from(!holds))
            }
            Terminator::Switch { value, cases, .. } => {
                let value = self.sharpened(*value);
                let bits = self.func.as_const(value)?;
                Some(cases.iter().position(|&case| case == bits).unwrap_or(cases.len()))
            }
            Terminator::Table { index, .. } => self.known(*index).constant().map(|index| index as usize),
            _ => None,
        }
    }

    /// Whether a condition is certainly not zero, or certainly zero.
    pub(super) fn truth(&mut self, condition: Value) -> Option<bool> {
        match self.op(condition) {
            Op::SlotAddress(..) | Op::SymbolAddress(_, 0..) => Some(true),
            Op::Compare(test, [left, right]) if !test.is_float() => self.facts.decide(self.func, test, left, right),
            _ => {
                let zero = self.func.int(0);
                self.facts.decide(self.func, Condition::Ne, condition, zero)
            }
        }
    }

    pub(super) fn finish(self) -> Change {
        let func = self.func;
        if self.arrivals.dropped_params {
            let is_kept = |func: &Function, param: Value| matches!(func[param].op, Op::Param);
            for &block in self.flow.cfg.order() {
                let mut terminator = std::mem::take(&mut func[block].terminator);
                for edge in terminator.edges_mut() {
                    let mut params = func[edge.block].params.iter();
                    edge.args.retain(|_| params.next().is_some_and(|&param| is_kept(func, param)));
                }
                func[block].terminator = terminator;
            }
            for &block in self.flow.cfg.order() {
                func[block].params = func[block].params.iter().copied().filter(|&param| is_kept(func, param)).collect();
            }
        }
        self.change
    }
}
