//! The comparisons that hold at a point because of the nearest branches that dominate it.

use nova_ir::{Block, Condition, Function, Op, Terminator, Type, Value};

use super::flow::Flow;
use super::known::Known;

/// `left test right` holds, of two `I32`.
#[derive(Clone, Copy)]
pub struct Guard {
    pub test: Condition,
    pub left: Value,
    /// `None` is zero.
    pub right: Option<Value>,
}

impl Guard {
    /// What taking an edge of a terminator proves.
    pub fn of_edge(func: &Function, terminator: &Terminator, index: usize) -> Option<Guard> {
        let Terminator::Branch { condition, .. } = *terminator else { return None };
        let (test, left, right) = match func[condition].op {
            Op::Compare(test, [left, right]) if func[left].ty == Type::I32 => (test, left, Some(right)),
            _ => (Condition::Ne, condition, None),
        };
        Some(Guard { test: if index == 0 { test } else { test.negated()? }, left, right })
    }

    /// A range cannot say this.
    pub fn proves_nonzero(self, func: &Function, value: Value) -> bool {
        self.test == Condition::Ne && self.left == value && self.right.is_none_or(|right| func.as_int(right) == Some(0))
    }

    /// Sharpens what is known of a value, given a way to know the value that it is compared with.
    pub fn sharpen(self, value: Value, before: Known, known: impl Fn(Value) -> Known) -> Known {
        if value == self.left {
            before.given(self.test, self.right.map_or(Known::exactly(0), known))
        } else if Some(value) == self.right {
            before.given(self.test.swapped(), known(self.left))
        } else {
            before
        }
    }
}

/// The guards on the way to a block, nearest first, from at most `reach` of its dominators.
pub fn guards_of(func: &Function, flow: &Flow, block: Block, reach: usize) -> impl Iterator<Item = Guard> {
    std::iter::successors(Some(block), |&block| flow.dominators.parent(block)).take(reach).filter_map(|block| {
        let &[from] = flow.cfg.predecessors(block) else { return None };
        let terminator = &func[from].terminator;
        Guard::of_edge(func, terminator, terminator.edges().iter().take(2).position(|edge| edge.block == block)?)
    })
}

pub fn known_under(func: &Function, guards: &[Guard], value: Value) -> Known {
    let glance = |value| Known::at_a_glance(func, value);
    guards.iter().fold(glance(value), |known, guard| guard.sharpen(value, known, glance))
}
