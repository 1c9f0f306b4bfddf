//! What is known of a loop's parameter before the sweep has seen the loop's body.

use nova_ir::BinaryOp::{Add, And, DivSigned, Mul, Or, RemSigned, Shl, ShrSigned, ShrUnsigned, Xor};
use nova_ir::{Function, Op, Overflow, Terminator, Type, Value};
use smallvec::SmallVec;

use super::Simplifier;
use crate::analysis::guards::Guard;
use crate::analysis::known::Known;

/// How many values a proof that a parameter is never negative may look at.
const PROOF_BUDGET: u32 = 24;
/// A header with more predecessors than this is not examined.
const MOST_EDGES: usize = 6;

/// What is known of an argument on an edge, by the edge's index in its terminator.
pub fn known_on_edge(
    func: &Function,
    terminator: &Terminator,
    edge: usize,
    arg: Value,
    known: impl Fn(Value) -> Known,
) -> Known {
    Guard::of_edge(func, terminator, edge).map_or(known(arg), |guard| guard.sharpen(arg, known(arg), &known))
}

impl Simplifier<'_> {
    /// What holds of a parameter of the current block, a loop's header, given what holds on entering the loop.
    pub(super) fn known_round_loop(&self, index: usize, entering: Known) -> Known {
        let (func, header) = (&*self.func, self.block);
        if self.flow.cfg.predecessors(header).len() > MOST_EDGES {
            return Known::ANY;
        }
        let param = func[header].params[index];
        let (mut rises, mut falls, mut returning) = (true, true, entering);
        for (from, edge) in self.flow.edges_into(func, header).filter(|&(from, _)| self.flow.retreats(from, header)) {
            let (terminator, arg) = (&func[from].terminator, edge.args[index]);
            let side = usize::from(!std::ptr::eq(edge, &terminator.edges()[0]));
            let known = known_on_edge(func, terminator, side, arg, |value| self.known_ahead(value, 2));
            returning = returning.union(known);
            let step = match func[arg].op {
                Op::Binary(Add, [source, step], Overflow::NoSignedWrap) if source == param => self.known_ahead(step, 1),
                _ if arg == param => Known::exactly(0),
                _ => Known::ANY,
            };
            rises &= step.min >= 0;
            falls &= step.max <= 0;
        }
        let mut min = if rises { entering.min } else { returning.min };
        if min < 0 && entering.min >= 0 && self.is_never_negative(param) {
            min = 0;
        }
        let max = if falls { entering.max } else { returning.max };
        Known::between(min, max).intersection(returning)
    }

    /// What is known of a value that the sweep may not have reached.
    fn known_ahead(&self, value: Value, depth: u32) -> Known {
        let value = self.func.resolve(value);
        self.facts.reached(self.func, value).unwrap_or_else(|| match depth.checked_sub(1) {
            Some(depth) if self.func[value].ty == Type::I32 => {
                Known::of(self.op(value), |operand| self.known_ahead(operand, depth))
            }
            _ => Known::ANY,
        })
    }

    /// By induction: each parameter on the way is assumed not to be negative, and its arguments are checked.
    fn is_never_negative(&self, param: Value) -> bool {
        let mut seen: SmallVec<[Value; 32]> = SmallVec::new();
        let mut pending: SmallVec<[Value; 16]> = SmallVec::from_slice(&[param]);
        let mut budget = PROOF_BUDGET;
        while let Some(value) = pending.pop().map(|value| self.func.resolve(value)) {
            if seen.contains(&value) || (value != param && self.known_ahead(value, 2).min >= 0) {
                continue;
            }
            if budget == 0 || self.facts.reached(self.func, value).is_some() {
                return false;
            }
            budget -= 1;
            seen.push(value);
            match self.op(value) {
                Op::Binary(Add | Mul, operands, Overflow::NoSignedWrap)
                | Op::Binary(DivSigned | Or | Xor, operands, _) => pending.extend(operands),
                Op::Binary(Shl, [source, _], Overflow::NoSignedWrap)
                | Op::Binary(And | ShrSigned | ShrUnsigned | RemSigned, [source, _], _) => pending.push(source),
                Op::Select([_, then, otherwise]) => pending.extend([then, otherwise]),
                Op::Param if self.push_arguments(value, value == param, &mut pending) => {}
                _ => return false,
            }
        }
        true
    }

    fn push_arguments(&self, param: Value, only_returning: bool, pending: &mut SmallVec<[Value; 16]>) -> bool {
        let Some(home) = self.arrivals.param_homes[param].expand() else { return false };
        let Some(index) = self.func[home].params.iter().take(64).position(|&other| other == param) else {
            return false;
        };
        let is_small = (1..=MOST_EDGES).contains(&self.flow.cfg.predecessors(home).len());
        if is_small {
            let edges = self.flow.edges_into(self.func, home);
            let edges = edges.filter(|&(from, _)| !only_returning || self.flow.retreats(from, home));
            pending.extend(edges.map(|(_, edge)| edge.args[index]));
        }
        is_small
    }
}
