//! The interference graph: two nodes of a bank are neighbours if they are ever live at once.

use cranelift_entity::{SecondaryMap, entity_impl};
use nova_mips::mir::VReg;
use nova_mips::{Bank, RegSet};
use rustc_hash::FxHashMap;

use super::webs::Web;
use super::working_copy::WorkingCopy;
use crate::Trace;
use crate::shared::points::Interval;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(u32);
entity_impl!(Node, "node");

impl Node {
    /// The first nodes are the webs.
    pub fn of(web: Web) -> Node {
        Node(web.as_u32())
    }
}

pub struct InterferenceGraph {
    pub neighbours: SecondaryMap<Node, Vec<Node>>,
    /// The edges to the precoloured nodes, of which there is one for each allocatable register.
    pub precoloured: SecondaryMap<Node, RegSet>,
    /// The words of the triangular bit matrix that are not zero.
    edges: FxHashMap<(Node, u32), u64>,
}

impl InterferenceGraph {
    /// `lives` says when each node holds which value.
    pub fn new(copy: &WorkingCopy, lives: Vec<(Interval, Node, VReg)>) -> InterferenceGraph {
        InterferenceGraph::up_to_degree(copy, lives, usize::MAX)
    }

    /// Sweeps along the function. It leaves out the edges between nodes that have `enough` neighbours already, so a
    /// degree is exact only below that, and the size is in proportion to the nodes.
    pub fn up_to_degree(
        copy: &WorkingCopy,
        mut lives: Vec<(Interval, Node, VReg)>,
        enough: usize,
    ) -> InterferenceGraph {
        let mut graph = InterferenceGraph {
            neighbours: SecondaryMap::new(),
            precoloured: SecondaryMap::new(),
            edges: <_>::default(),
        };
        let mut live: [Vec<(Interval, Node)>; Bank::ALL.len()] = Default::default();
        lives.sort_unstable();
        for (interval, node, value) in lives {
            let bank = copy.problem.bank(value);
            let live = &mut live[bank as usize];
            live.retain(|(other, _)| other.end > interval.start);
            for &(_, other) in live.iter() {
                if graph.neighbours[node].len() < enough || graph.neighbours[other].len() < enough {
                    graph.add_edge(node, other);
                }
            }
            live.push((interval, node));
            graph.precoloured[node] |= copy.forbidden(value, interval) & copy.problem.registers.of_bank(bank);
        }
        graph
    }

    /// Says whether the edge is new.
    #[inline]
    pub fn add_edge(&mut self, one: Node, other: Node) -> bool {
        let (key, bit) = matrix_position(one, other);
        let word = self.edges.entry(key).or_default();
        let is_new = *word & bit == 0;
        *word |= bit;
        if is_new {
            self.neighbours[one].push(other);
            self.neighbours[other].push(one);
        }
        is_new
    }

    #[inline]
    pub fn interfere(&self, one: Node, other: Node) -> bool {
        let (key, bit) = matrix_position(one, other);
        self.edges.get(&key).is_some_and(|word| word & bit != 0)
    }

    pub fn degree(&self, node: Node) -> usize {
        self.neighbours[node].len() + self.precoloured[node].len()
    }

    /// Shows the graph to whoever listens, with each node as one of its values.
    pub fn record(&self, trace: &mut Trace, value_of: impl Fn(Node) -> VReg) {
        if trace.is_recording() {
            let pairs = self.neighbours.iter().flat_map(|(one, others)| others.iter().map(move |&other| (one, other)));
            let edges = pairs.filter(|(one, other)| one < other).map(|(one, other)| (value_of(one), value_of(other)));
            trace.interferences = edges.collect();
            trace.interferences.sort_unstable();
        }
    }
}

/// The row and the word of an edge, and its bit there.
#[inline]
fn matrix_position(one: Node, other: Node) -> ((Node, u32), u64) {
    let (row, Node(column)) = (one.max(other), one.min(other));
    ((row, column / u64::BITS), 1 << (column % u64::BITS))
}

impl WorkingCopy<'_> {
    /// The lives of a web's values, each with the web's node.
    pub fn lives_of(&self, web: Web) -> impl Iterator<Item = (Interval, Node, VReg)> {
        let lives = move |&value: &VReg| self.intervals[value].iter().map(move |&it| (it, Node::of(web), value));
        self.webs.members[web].iter().flat_map(lives)
    }
}
