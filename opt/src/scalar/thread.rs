//! Jump threading: an edge into a small block whose branch it decides goes to a copy of the block without the branch.
//!
//! Loop headers and latches are left alone, so a loop keeps its one entry and its one test.

use nova_ir::{Block, Condition, Function, Op, Terminator, Type, Value};
use smallvec::SmallVec;

use crate::analysis::cost;
use crate::analysis::flow::Flow;
use crate::analysis::guards::{Guard, guards_of, known_under};
use crate::analysis::known::Known;
use crate::pass::{Change, Context};
use crate::variables::Variables;

const LARGEST_BLOCK: u32 = 6;
const DOMINATORS_SEARCHED: usize = 4;

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    let is_candidate = |block: Block| {
        let sources = flow.cfg.predecessors(block);
        matches!(func[block].terminator, Terminator::Branch { .. } | Terminator::Switch { .. })
            && sources.len() > 1
            && !flow.retreats(sources[sources.len() - 1], block)
            && !flow.cfg.successors(block).iter().any(|&next| flow.retreats(block, next))
            && func[block].insts.len() <= 2 * LARGEST_BLOCK as usize
            && cost::of_insts(func, block) <= LARGEST_BLOCK
    };
    let mut candidates = vec![false; func.blocks.len()];
    flow.cfg.order().iter().for_each(|&block| candidates[block.as_u32() as usize] = is_candidate(block));
    // Each is the block, the edge that it takes, and the source and index of the edge into it.
    let mut decided = Vec::new();
    for &from in flow.cfg.order() {
        for (index, edge) in func[from].terminator.edges().iter().enumerate() {
            if candidates[edge.block.as_u32() as usize] {
                decided.extend(
                    outcome(func, &flow, from, index).map(|taken| (flow.cfg.position(edge.block), taken, from, index)),
                );
            }
        }
    }
    if decided.is_empty() {
        return Change::Nothing;
    }
    // Later blocks first, so that a copy inherits the edges that have been threaded already.
    decided.sort_unstable();
    let mut variables = Variables::default();
    for group in decided.chunk_by(|one, other| (one.0, one.1) == (other.0, other.1)).rev() {
        let (block, taken) = (flow.cfg.order()[group[0].0 as usize], group[0].1);
        let onward = Terminator::Jump(func[block].terminator.edges()[taken].clone());
        let whole = std::mem::replace(&mut func[block].terminator, onward);
        let copy = variables.duplicate(func, block);
        func[block].terminator = whole;
        group.iter().for_each(|&(.., from, index)| func[from].terminator.edges_mut()[index].block = copy);
    }
    variables.repair(func, &Flow::new(func));
    Change::Graph
}

/// The index of the edge by which the target of an edge will be left.
fn outcome(func: &Function, flow: &Flow, from: Block, index: usize) -> Option<usize> {
    let edge = &func[from].terminator.edges()[index];
    let own = Guard::of_edge(func, &func[from].terminator, index);
    let guards: SmallVec<[Guard; 8]> =
        own.into_iter().chain(guards_of(func, flow, from, DOMINATORS_SEARCHED)).collect();
    let path = Path { func, block: edge.block, args: &edge.args, guards: &guards };
    match &func[edge.block].terminator {
        Terminator::Branch { condition, .. } => path
            .known(*condition, 3)
            .decide(Condition::Eq, Known::exactly(0))
            .or(path.is_null(*condition))
            .map(usize::from),
        Terminator::Switch { value, cases, .. } => {
            let bits = u64::from(path.known(*value, 3).constant()? as u32);
            Some(cases.iter().position(|&case| case == bits).unwrap_or(cases.len()))
        }
        _ => None,
    }
}

/// A block as entered by one edge.
struct Path<'a> {
    func: &'a Function,
    block: Block,
    args: &'a [Value],
    guards: &'a [Guard],
}

impl Path<'_> {
    fn passed(&self, value: Value) -> Value {
        self.func[self.block].params.iter().position(|&param| param == value).map_or(value, |index| self.args[index])
    }

    fn known(&self, value: Value, depth: u32) -> Known {
        let func = self.func;
        if func[value].ty != Type::I32 {
            return Known::ANY;
        }
        if !func[self.block].insts.contains(&value) {
            return known_under(func, self.guards, self.passed(value));
        }
        match (func[value].op, depth.checked_sub(1)) {
            (Op::Compare(test, [left, right]), Some(depth)) if func[left].ty == Type::I32 => {
                let by_range = self.known(left, depth).decide(test, self.known(right, depth));
                let holds = by_range.or_else(|| self.repeats_guard(test, self.passed(left), self.passed(right)));
                holds.map_or(Known::between(0, 1), |holds| Known::exactly(holds.into()))
            }
            (op, Some(depth)) => Known::of(op, |operand| self.known(operand, depth)),
            (_, None) => Known::ANY,
        }
    }

    fn repeats_guard(&self, test: Condition, left: Value, right: Value) -> Option<bool> {
        if self.func.as_int(right) == Some(0) && matches!(test, Condition::Eq | Condition::Ne) {
            return self.is_null(left).map(|is_null| is_null == (test == Condition::Eq));
        }
        let proved = self.guards.iter().find_map(|guard| match (guard.left, guard.right?) {
            operands if operands == (left, right) => Some(guard.test),
            operands if operands == (right, left) => Some(guard.test.swapped()),
            _ => None,
        })?;
        if proved == test { Some(true) } else { (proved.negated() == Some(test)).then_some(false) }
    }

    fn is_null(&self, value: Value) -> Option<bool> {
        let (func, value) = (self.func, self.passed(value));
        let is_address = |value: Value| matches!(func[value].op, Op::SlotAddress(..) | Op::SymbolAddress(..));
        (is_address(value) || self.guards.iter().any(|guard| guard.proves_nonzero(func, value))).then_some(false)
    }
}
