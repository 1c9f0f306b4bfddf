//! Lowers each `Switch` to a tree of comparisons whose leaves are single ranges and bounds-checked tables.
//!
//! A table whose entries only pick a constant is a table of those constants.

use nova_ir::BinaryOp::{Add, Sub};
use nova_ir::{Condition, Edge, Function, Module, Probability, Terminator, Type, UnaryOp, Value};
use rustc_hash::FxHashMap;

use super::lookup;
use crate::Level;
use crate::analysis::known::Known;
use crate::cursor::{Build, Cursor};
use crate::pass::{Change, EditingContext};

/// A table costs about as much as the average search among this many ranges.
const FEWEST_RANGES_IN_TABLE: usize = 5;
const MOST_ENTRIES_PER_RANGE: i128 = 10;
/// Up to this many clusters are tested one after another.
const LONGEST_CHAIN: usize = 4;
/// A big table is stretched over all that its index can be, up to this many entries, and needs no bounds check.
const MOST_ENTRIES_UNCHECKED: i128 = 256;
const FEWEST_RANGES_UNCHECKED: usize = 12;

/// Consecutive cases, as signed numbers, that take the same edge.
struct Range {
    first: i64,
    last: i64,
    edge: Edge,
}

pub fn run(func: &mut Function, context: &mut EditingContext) -> Change {
    let mut changed = false;
    for block in func.blocks.keys() {
        if !matches!(func[block].terminator, Terminator::Switch { .. }) {
            continue;
        }
        let Terminator::Switch { value, cases, mut edges } = std::mem::take(&mut func[block].terminator) else {
            continue;
        };
        changed = true;
        let default = edges.pop().expect("a switch has a default");
        let ty = func[value].ty;
        let ranges = ranges(cases.iter().map(|&case| ty.signed(case)).zip(edges), &default);
        let known = (ty == Type::I32 && context.options.level == Level::O2).then(|| Known::at_a_glance(func, value));
        let module = (context.options.level > Level::O0).then_some(&mut *context.module);
        Lowering { cursor: Cursor::at_end(func, block), value, default, known, module }.tree(&clusters(&ranges));
    }
    Change::Graph.only_if(changed)
}

fn ranges(cases: impl Iterator<Item = (i64, Edge)>, default: &Edge) -> Vec<Range> {
    let cases = cases.filter(|(_, edge)| edge != default);
    let mut ranges: Vec<Range> = cases.map(|(case, edge)| Range { first: case, last: case, edge }).collect();
    ranges.sort_unstable_by_key(|range| range.first);
    ranges.dedup_by(|next, range| {
        let joins = range.last + 1 == next.first && range.edge == next.edge;
        if joins {
            range.last = next.last;
        }
        joins
    });
    ranges
}

fn span(first: i64, last: i64) -> i128 {
    i128::from(last) - i128::from(first) + 1
}

/// Cuts the ranges into dense runs, which become tables, and single ranges.
fn clusters(mut ranges: &[Range]) -> Vec<&[Range]> {
    /// How many ranges beyond a gap may still make up for it.
    const PATIENCE: usize = 32;
    let mut clusters = Vec::new();
    while let Some(start) = ranges.first() {
        let mut dense = 1;
        for (index, range) in ranges.iter().enumerate() {
            if span(start.first, range.last) <= MOST_ENTRIES_PER_RANGE * (index as i128 + 1) {
                dense = index + 1;
            } else if index > dense + PATIENCE {
                break;
            }
        }
        let (cluster, rest) = ranges.split_at(if dense < FEWEST_RANGES_IN_TABLE { 1 } else { dense });
        clusters.push(cluster);
        ranges = rest;
    }
    clusters
}

struct Lowering<'a> {
    cursor: Cursor<'a>,
    value: Value,
    default: Edge,
    known: Option<Known>,
    /// Where tables of constants go, if they are wanted.
    module: Option<&'a mut Module>,
}

impl Lowering<'_> {
    fn constant(&mut self, number: i64) -> Value {
        self.cursor.func.constant(self.cursor.func[self.value].ty, number as u64)
    }

    fn tree(&mut self, clusters: &[&[Range]]) {
        if clusters.len() <= LONGEST_CHAIN {
            return self.chain(clusters);
        }
        let (below, above) = clusters.split_at(clusters.len() / 2);
        let pivot = self.constant(above[0][0].first);
        let is_below = self.cursor.compare(Condition::LtSigned, self.value, pivot);
        let blocks = [(); 2].map(|()| self.cursor.func.add_block());
        self.cursor.branch(is_below, blocks.map(Edge::from), Some(Probability::from_percent(50)));
        for (block, half) in blocks.into_iter().zip([below, above]) {
            self.cursor.block = block;
            self.tree(half);
        }
    }

    fn chain(&mut self, clusters: &[&[Range]]) {
        let mut remaining: usize = clusters.iter().map(|cluster| cluster.len()).sum();
        for &cluster in clusters {
            let next = self.cursor.func.add_block();
            // The default is taken to be half as likely as a case.
            let hint = Some(Probability::from_percent((200 * cluster.len() / (2 * remaining + 1)) as u32));
            remaining -= cluster.len();
            if let [range] = cluster {
                let (_, inside) = self.range_test(range.first, range.last);
                self.cursor.branch(inside, [range.edge.clone(), next.into()], hint);
            } else {
                let (first, last) = self.table_bounds(cluster, clusters.len() == 1);
                let (index, inside) = self.range_test(first, last);
                let table = self.cursor.func.add_block();
                self.cursor.branch(inside, [table.into(), next.into()], hint);
                self.cursor.block = table;
                self.table(cluster, first, last, index);
            }
            self.cursor.block = next;
        }
        self.cursor.finish(Terminator::Jump(self.default.clone()));
    }

    /// The value's distance from `first`, and whether the value is in the range.
    fn range_test(&mut self, first: i64, last: i64) -> (Value, Value) {
        if first == last {
            let case = self.constant(first);
            return (self.value, self.cursor.compare(Condition::Eq, self.value, case));
        }
        let (start, count) = (self.constant(first), self.constant(span(first, last) as i64));
        let index = match self.cursor.func.as_int(start) {
            Some(0) => self.value,
            Some(start) => self.cursor.binary(Add, self.value, start.wrapping_neg()),
            None => self.cursor.binary(Sub, self.value, start),
        };
        (index, self.cursor.compare(Condition::LtUnsigned, index, count))
    }

    /// Only a cluster that is `alone` among those that can still match may cover more than its own cases.
    fn table_bounds(&self, cluster: &[Range], alone: bool) -> (i64, i64) {
        let (first, last) = (cluster[0].first, cluster[cluster.len() - 1].last);
        if !alone {
            return (first, last);
        }
        if let Some(known) = self.known {
            let (least, most) = (first.min(known.min.into()), last.max(known.max.into()));
            let limit = if cluster.len() < FEWEST_RANGES_UNCHECKED { 16 } else { MOST_ENTRIES_UNCHECKED };
            if span(least, most) <= limit {
                return (least, most);
            }
        }
        // Starting at zero saves a subtraction.
        (if (0..=16).contains(&first) { 0 } else { first }, last)
    }

    fn table(&mut self, cluster: &[Range], first: i64, last: i64, mut index: Value) {
        if self.cursor.func[index].ty == Type::I64 {
            index = self.cursor.unary(UnaryOp::Truncate, Type::I32, index);
        }
        let mut entries = vec![&self.default; span(first, last) as usize];
        for range in cluster {
            entries[(range.first - first) as usize..=(range.last - first) as usize].fill(&range.edge);
        }
        if self
            .module
            .as_mut()
            .and_then(|module| lookup::replace_table(&mut self.cursor, module, index, &entries))
            .is_some()
        {
            return;
        }
        // Entries that pass the same arguments share one block that passes them.
        let mut landings = FxHashMap::default();
        let landing = |edge: &Edge| {
            if edge.args.is_empty() {
                return edge.clone();
            }
            Edge::from(*landings.entry(edge.clone()).or_insert_with(|| {
                let block = self.cursor.func.add_block();
                Cursor { func: self.cursor.func, block, pos: self.cursor.pos }.finish(Terminator::Jump(edge.clone()));
                block
            }))
        };
        let edges = entries.into_iter().map(landing).collect();
        self.cursor.finish(Terminator::Table { index, edges });
    }
}
