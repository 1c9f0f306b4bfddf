//! How a block ends.

use std::slice;

use smallvec::SmallVec;

use crate::{Block, Value};

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// A way to another block, with an argument for each of its parameters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub block: Block,
    pub args: Values,
}

impl From<Block> for Edge {
    fn from(block: Block) -> Edge {
        Edge { block, args: Values::new() }
    }
}

/// The chance that a branch takes its first edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Probability {
    percent: u8,
}

impl Probability {
    pub const LIKELY: Probability = Probability { percent: 95 };
    pub const UNLIKELY: Probability = Probability { percent: 5 };

    /// Never quite certain, so that no reachable block has frequency zero.
    pub fn from_percent(percent: u32) -> Probability {
        Probability { percent: percent.clamp(1, 99) as u8 }
    }

    pub fn percent(self) -> u32 {
        self.percent.into()
    }

    pub fn inverse(self) -> Probability {
        Probability { percent: 100 - self.percent }
    }
}

/// Several edges of one terminator may lead to the same block.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the `I32` condition is not zero.
    Branch {
        condition: Value,
        edges: [Edge; 2],
        /// Overrides the heuristics of [`estimate_frequencies`](crate::estimate_frequencies).
        hint: Option<Probability>,
    },
    /// Takes the edge of the case that has the integer's bits. There is one more edge, the default, at the end.
    Switch {
        value: Value,
        cases: Vec<u64>,
        edges: Vec<Edge>,
    },
    /// Takes the edge at the index, which is known to be in range.
    Table {
        index: Value,
        edges: Vec<Edge>,
    },
    Return(Values),
    /// Stops the program with a fault.
    Trap,
    /// Never reached, as after a call that does not return.
    #[default]
    Unreachable,
}

impl Terminator {
    #[inline]
    pub fn edges(&self) -> &[Edge] {
        match self {
            Terminator::Jump(edge) => slice::from_ref(edge),
            Terminator::Branch { edges, .. } => edges,
            Terminator::Switch { edges, .. } | Terminator::Table { edges, .. } => edges,
            Terminator::Return(_) | Terminator::Trap | Terminator::Unreachable => &[],
        }
    }

    #[inline]
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        self.parts_mut().1
    }

    /// The values that the terminator itself reads, without the arguments of its edges.
    #[inline]
    pub fn operands(&self) -> &[Value] {
        match self {
            Terminator::Branch { condition: value, .. }
            | Terminator::Switch { value, .. }
            | Terminator::Table { index: value, .. } => slice::from_ref(value),
            Terminator::Return(values) => values,
            Terminator::Jump(_) | Terminator::Trap | Terminator::Unreachable => &[],
        }
    }

    /// The operands and the arguments of the edges.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (operands, edges) = self.parts_mut();
        operands.iter_mut().chain(edges.iter_mut().flat_map(|edge| &mut edge.args))
    }

    #[inline]
    fn parts_mut(&mut self) -> (&mut [Value], &mut [Edge]) {
        match self {
            Terminator::Jump(edge) => (&mut [], slice::from_mut(edge)),
            Terminator::Branch { condition, edges, .. } => (slice::from_mut(condition), edges),
            Terminator::Switch { value, edges, .. } | Terminator::Table { index: value, edges } => {
                (slice::from_mut(value), edges)
            }
            Terminator::Return(values) => (values, &mut []),
            Terminator::Trap | Terminator::Unreachable => (&mut [], &mut []),
        }
    }
}
