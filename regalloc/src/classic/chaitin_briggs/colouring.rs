//! One attempt to colour the graph with K registers: simplify, coalesce, freeze or pick a spill candidate until no node
//! is left, and then select colours in the opposite order.
//!
//! A node is significant if it has K or more neighbours, the precoloured ones included. Any other is sure of a colour.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use nova_mips::mir::VReg;
use nova_mips::{PReg, RegSet};

use crate::classic::interference::{InterferenceGraph, Node};
use crate::classic::{Weight, prefer};
use crate::shared::points::Interval;
use crate::{Action, Event, Problem, Trace};

#[derive(Clone, Copy)]
pub struct Range {
    pub value: VReg,
    cost: f32,
    /// Zero for a whole range. For a tiny one, which cannot be spilled, the number of points that it covers: one that
    /// needs the same register before and after its instruction has the least choice.
    urgency: usize,
}

impl Range {
    pub fn whole(value: VReg, cost: f32) -> Range {
        Range { value, cost, urgency: 0 }
    }

    pub fn tiny(value: VReg, visit: Interval) -> Range {
        Range { value, cost: f32::INFINITY, urgency: visit.indices().len() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum End {
    Node(Node),
    /// A precoloured node.
    Register(PReg),
}

pub struct Move {
    pub node: Node,
    pub other: End,
    pub frequency: f32,
}

#[derive(Clone, Copy, PartialEq)]
enum MoveState {
    /// To be tried.
    Waiting,
    /// Not safe to coalesce yet.
    Blocked,
    /// Coalesced, constrained or frozen.
    Settled,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum NodeState {
    InGraph,
    #[default]
    Removed,
    Merged(End),
}

#[derive(Clone, Default)]
struct NodeData {
    state: NodeState,
    degree: usize,
    k: usize,
    cost: f32,
    /// Its moves, and those of the nodes that were merged into it.
    moves: Vec<usize>,
    unsettled_moves: usize,
    /// Those that were blocked since it last lost a significant neighbour.
    blocked_moves: Vec<usize>,
}

/// Gives each node's colour. One that has none must be spilled.
pub fn colour(
    problem: &Problem,
    graph: InterferenceGraph,
    ranges: &PrimaryMap<Node, Option<Range>>,
    moves: Vec<Move>,
    trace: &mut Trace,
) -> SecondaryMap<Node, Option<PReg>> {
    let mut colouring = Colouring {
        problem,
        graph,
        ranges,
        trace,
        nodes: SecondaryMap::with_capacity(ranges.len()),
        move_states: vec![MoveState::Waiting; moves.len()],
        to_coalesce: (0..moves.len()).map(Reverse).collect(),
        moves,
        to_simplify: Vec::new(),
        to_freeze: Vec::new(),
        to_spill: BinaryHeap::new(),
        stack: Vec::new(),
    };
    colouring.make_worklists();
    // The lists may hold nodes that no longer belong there, so each step checks.
    loop {
        if let Some(node) = colouring.to_simplify.pop() {
            colouring.simplify(node);
        } else if let Some(Reverse(index)) = colouring.to_coalesce.pop() {
            colouring.coalesce(index);
        } else if let Some(node) = colouring.to_freeze.pop() {
            colouring.freeze(node);
        } else if let Some(Reverse((rank, node))) = colouring.to_spill.pop() {
            colouring.push_optimistically(node, rank);
        } else {
            return colouring.select();
        }
    }
}

/// The spill candidate with the lowest goes first.
type Rank = (usize, Weight);

struct Colouring<'a> {
    problem: &'a Problem<'a>,
    graph: InterferenceGraph,
    ranges: &'a PrimaryMap<Node, Option<Range>>,
    trace: &'a mut Trace,
    nodes: SecondaryMap<Node, NodeData>,
    moves: Vec<Move>,
    move_states: Vec<MoveState>,
    to_simplify: Vec<Node>,
    to_coalesce: BinaryHeap<Reverse<usize>>,
    to_freeze: Vec<Node>,
    to_spill: BinaryHeap<Reverse<(Rank, Node)>>,
    stack: Vec<Node>,
}

impl Colouring<'_> {
    fn range(&self, node: Node) -> Range {
        self.ranges[node].expect("a spilled range is not in the graph")
    }

    fn is_in_graph(&self, node: Node) -> bool {
        self.nodes[node].state == NodeState::InGraph
    }

    fn is_significant(&self, node: Node) -> bool {
        self.nodes[node].degree >= self.nodes[node].k
    }

    fn neighbours(&self, node: Node) -> impl Iterator<Item = Node> {
        self.graph.neighbours[node].iter().copied().filter(|&other| self.is_in_graph(other))
    }

    /// What an end has been merged into.
    fn alias(&self, mut end: End) -> End {
        while let End::Node(node) = end
            && let NodeState::Merged(into) = self.nodes[node].state
        {
            end = into;
        }
        end
    }

    fn ends(&self, index: usize) -> [End; 2] {
        [End::Node(self.moves[index].node), self.moves[index].other].map(|end| self.alias(end))
    }

    fn make_worklists(&mut self) {
        for (index, it) in self.moves.iter().enumerate() {
            for node in nodes_of([End::Node(it.node), it.other]) {
                self.nodes[node].moves.push(index);
                self.nodes[node].unsettled_moves += 1;
            }
        }
        for (node, range) in self.ranges.iter().filter_map(|(node, &range)| Some((node, range?))) {
            let data = &mut self.nodes[node];
            data.k = self.problem.registers.order(self.problem.bank(range.value)).len();
            (data.state, data.degree, data.cost) = (NodeState::InGraph, self.graph.degree(node), range.cost);
            self.enlist(node);
        }
    }

    fn enlist(&mut self, node: Node) {
        if self.is_significant(node) {
            self.to_spill.push(Reverse((self.rank(node), node)));
        } else if self.nodes[node].unsettled_moves > 0 {
            self.to_freeze.push(node);
        } else {
            self.to_simplify.push(node);
        }
    }

    /// Chaitin's measure: cost over degree.
    fn rank(&self, node: Node) -> Rank {
        (self.range(node).urgency, Weight(self.nodes[node].cost / self.nodes[node].degree as f32))
    }

    fn simplify(&mut self, node: Node) {
        if self.is_in_graph(node) && !self.is_significant(node) && self.nodes[node].unsettled_moves == 0 {
            let (value, NodeData { degree, k, .. }) = (self.range(node).value, &self.nodes[node]);
            self.trace.record(|| {
                Event::new(Action::Simplify, value, format!("it has {degree} neighbours left, for {k} registers"))
            });
            self.remove(node);
        }
    }

    fn remove(&mut self, node: Node) {
        self.nodes[node].state = NodeState::Removed;
        self.stack.push(node);
        for index in 0..self.graph.neighbours[node].len() {
            let neighbour = self.graph.neighbours[node][index];
            if self.is_in_graph(neighbour) {
                self.lose_neighbour(neighbour);
            }
        }
    }

    fn lose_neighbour(&mut self, node: Node) {
        self.nodes[node].degree -= 1;
        if self.nodes[node].degree + 1 == self.nodes[node].k {
            self.unblock_moves(node);
            for index in 0..self.graph.neighbours[node].len() {
                self.unblock_moves(self.graph.neighbours[node][index]);
            }
            self.enlist(node);
        }
    }

    fn unblock_moves(&mut self, node: Node) {
        while let Some(index) = self.nodes[node].blocked_moves.pop() {
            if self.move_states[index] == MoveState::Blocked {
                self.move_states[index] = MoveState::Waiting;
                self.to_coalesce.push(Reverse(index));
            }
        }
    }

    fn settle(&mut self, index: usize) {
        if std::mem::replace(&mut self.move_states[index], MoveState::Settled) != MoveState::Settled {
            for node in nodes_of(self.ends(index)) {
                self.nodes[node].unsettled_moves -= 1;
                if self.nodes[node].unsettled_moves == 0 {
                    self.to_simplify.push(node);
                }
            }
        }
    }

    fn coalesce(&mut self, index: usize) {
        if self.move_states[index] != MoveState::Waiting {
            return;
        }
        let (node, into) = match self.ends(index) {
            [End::Node(a), End::Node(b)] if a == b || self.graph.interfere(a, b) => return self.settle(index),
            [End::Node(a), End::Node(b)] if self.nodes[a].degree <= self.nodes[b].degree => (a, End::Node(b)),
            [End::Node(a), End::Node(b)] => (b, End::Node(a)),
            [End::Node(node), End::Register(reg)] | [End::Register(reg), End::Node(node)]
                if !self.graph.precoloured[node].contains(reg) =>
            {
                (node, End::Register(reg))
            }
            _ => return self.settle(index),
        };
        let reason = match into {
            _ if self.passes_george(node, into) => "each of its significant neighbours is one of the other's already",
            End::Node(into) if self.passes_briggs(node, into) => {
                "together they have fewer significant neighbours than there are registers"
            }
            _ => {
                self.move_states[index] = MoveState::Blocked;
                return nodes_of([End::Node(node), into]).for_each(|end| self.nodes[end].blocked_moves.push(index));
            }
        };
        let (value, ranges) = (self.range(node).value, self.ranges);
        self.trace.record(|| match (Event::new(Action::Coalesce, value, reason), into) {
            (event, End::Register(reg)) => event.in_register(reg),
            (event, End::Node(into)) => Event { other: ranges[into].map(|range| range.value), ..event },
        });
        self.settle(index);
        self.merge(node, into);
    }

    fn passes_george(&self, node: Node, into: End) -> bool {
        let mut significant = self.neighbours(node).filter(|&other| self.is_significant(other));
        match into {
            End::Register(reg) => significant.all(|other| self.graph.precoloured[other].contains(reg)),
            End::Node(into) => {
                (self.graph.precoloured[node] - self.graph.precoloured[into]).is_empty()
                    && significant.all(|other| self.graph.interfere(other, into))
            }
        }
    }

    fn passes_briggs(&self, node: Node, into: Node) -> bool {
        let all = self.neighbours(into).chain(self.neighbours(node).filter(|&it| !self.graph.interfere(it, into)));
        let room = self.nodes[into].k - (self.graph.precoloured[node] | self.graph.precoloured[into]).len();
        all.filter(|&other| self.is_significant(other)).take(room).count() < room
    }

    fn merge(&mut self, node: Node, into: End) {
        self.unblock_moves(node);
        let data =
            std::mem::replace(&mut self.nodes[node], NodeData { state: NodeState::Merged(into), ..<_>::default() });
        // The neighbours that are on the stack keep their edge to this node, and see its colour through the alias.
        for other in std::mem::take(&mut self.graph.neighbours[node]) {
            if !self.is_in_graph(other) {
                continue;
            }
            let is_new = match into {
                End::Node(into) => self.graph.add_edge(other, into),
                End::Register(reg) => !self.graph.precoloured[other].contains(reg),
            };
            match into {
                _ if !is_new => self.lose_neighbour(other),
                End::Node(into) => self.nodes[into].degree += 1,
                End::Register(reg) => self.graph.precoloured[other].insert(reg),
            }
        }
        if let End::Node(into) = into {
            let added = self.graph.precoloured[node] - self.graph.precoloured[into];
            self.graph.precoloured[into] |= added;
            let merged = &mut self.nodes[into];
            merged.degree += added.len();
            merged.unsettled_moves += data.unsettled_moves;
            merged.moves.extend(data.moves);
            // Spilling a range that was too short to spill does free a register, once it is part of a longer one.
            merged.cost = [merged.cost, data.cost]
                .into_iter()
                .filter(|cost| cost.is_finite())
                .reduce(|a, b| a + b)
                .unwrap_or(f32::INFINITY);
            self.enlist(into);
        }
    }

    fn freeze(&mut self, node: Node) {
        if self.is_in_graph(node) && !self.is_significant(node) && self.nodes[node].unsettled_moves > 0 {
            let value = self.range(node).value;
            self.trace
                .record(|| Event::new(Action::Freeze, value, "nothing else can be simplified or safely coalesced"));
            self.freeze_moves(node);
        }
    }

    fn freeze_moves(&mut self, node: Node) {
        (0..self.nodes[node].moves.len()).for_each(|at| self.settle(self.nodes[node].moves[at]));
    }

    /// Briggs's optimism: the cheapest significant node goes on the stack like any other, since its neighbours may yet
    /// share colours.
    fn push_optimistically(&mut self, node: Node, listed: Rank) {
        if !self.is_in_graph(node) {
            return;
        }
        if self.rank(node) > listed {
            return self.enlist(node);
        }
        let (value, NodeData { degree, cost, .. }) = (self.range(node).value, &self.nodes[node]);
        self.trace.record(|| {
            let reason = format!(
                "every node left may fail to get a register, and this is the cheapest to spill: {cost:.1} for {degree} \
                 neighbours"
            );
            Event::new(Action::Simplify, value, reason)
        });
        self.freeze_moves(node);
        self.remove(node);
    }

    fn select(mut self) -> SecondaryMap<Node, Option<PReg>> {
        let mut colours = SecondaryMap::with_capacity(self.ranges.len());
        while let Some(node) = self.stack.pop() {
            let value = self.range(node).value;
            let neighbours = self.graph.neighbours[node].iter();
            let taken: RegSet = neighbours.filter_map(|&other| self.colour_of(End::Node(other), &colours)).collect();
            let free = self.problem.registers.of_bank(self.problem.bank(value)) - self.graph.precoloured[node] - taken;
            let choice = self.bias(node, free, &colours);
            colours[node] = choice.map(|(reg, _)| reg);
            self.trace.record(|| match choice {
                Some((reg, reason)) => Event::new(Action::Assign, value, reason).in_register(reg),
                None => Event::new(Action::Spill, value, "its neighbours have taken every register"),
            });
        }
        for node in self.ranges.keys() {
            colours[node] = self.colour_of(End::Node(node), &colours);
        }
        colours
    }

    fn colour_of(&self, end: End, colours: &SecondaryMap<Node, Option<PReg>>) -> Option<PReg> {
        match self.alias(end) {
            End::Node(node) => colours[node],
            End::Register(reg) => Some(reg),
        }
    }

    /// Biased colouring: a copy that could not be coalesced still goes if both ends happen to get one colour.
    fn bias(
        &self,
        node: Node,
        free: RegSet,
        colours: &SecondaryMap<Node, Option<PReg>>,
    ) -> Option<(PReg, &'static str)> {
        let mut moves = self.nodes[node].moves.clone();
        moves.sort_unstable();
        let mut best = free;
        for end in moves.into_iter().flat_map(|index| self.ends(index)).filter(|&end| end != End::Node(node)) {
            match (self.colour_of(end, colours), end) {
                (Some(reg), _) if free.contains(reg) => {
                    return Some((reg, "the other end of a copy has that register"));
                }
                (None, End::Node(later)) => best = prefer(best, free - self.graph.precoloured[later]),
                _ => {}
            }
        }
        let first = self.problem.registers.first_of(self.problem.bank(self.range(node).value), best)?;
        Some((first, "no neighbour has that register"))
    }
}

fn nodes_of(ends: [End; 2]) -> impl Iterator<Item = Node> {
    ends.into_iter().filter_map(|end| if let End::Node(node) = end { Some(node) } else { None })
}
