//! SSA construction for variables, after Braun et al., "Simple and Efficient Construction of Static Single Assignment
//! Form" (2013).
//!
//! Needs: each block is filled in one go. A read then sees the write before it in its block, or gets a placeholder.
//! Placeholders are resolved when the whole graph is known, so no block needs sealing. That is done one variable at a
//! time, in arrays indexed by block and without recursion, by a walk back from its reads to its writes. Dominance
//! spares most of that walk, so that many long live ranges do not take quadratic time.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use nova_ir::graph::{Cfg, Dominators};
use nova_ir::{Block, BlockData, Function, Name, Op, Pos, Type, Value};
use smallvec::SmallVec;

use super::ancestors::Ancestors;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Variable(u32);
entity_impl!(Variable);

struct History {
    ty: Type,
    name: Option<Name>,
    /// Its last value in each block that writes it.
    writes: SmallVec<[(Block, Value); 4]>,
    /// The placeholder for its first value in each block that reads that.
    reads: SmallVec<[(Block, Value); 4]>,
}

impl History {
    /// Moves each read up to the highest dominator that dominates no write. It sees the same value there, since the way
    /// from a block's last visit to one that it dominates stays among the blocks that it dominates.
    fn hoist_reads(&mut self, dominators: &Dominators, ancestors: &Ancestors) {
        self.writes.sort_by_key(|&(block, _)| ancestors.rank(block));
        let dominates_no_write = |top: Block| {
            let next = self.writes.partition_point(|&(block, _)| ancestors.rank(block) < ancestors.rank(top));
            self.writes.get(next).is_none_or(|&(block, _)| !dominators.dominates(top, block))
        };
        for (block, _) in &mut self.reads {
            *block = ancestors.highest(*block, dominates_no_write);
        }
    }
}

#[derive(Default)]
pub struct Variables(PrimaryMap<Variable, History>);

impl Variables {
    pub fn add(&mut self, ty: Type, name: Option<Name>) -> Variable {
        self.0.push(History { ty, name, writes: SmallVec::new(), reads: SmallVec::new() })
    }

    pub fn write(&mut self, func: &mut Function, variable: Variable, block: Block, value: Value) {
        let history = &mut self.0[variable];
        match history.writes.last_mut() {
            Some((last, held)) if *last == block => *held = value,
            _ => history.writes.push((block, value)),
        }
        if func[value].name.is_none() && !func[value].op.is_constant() {
            func[value].name = history.name.into();
        }
    }

    pub fn read(&mut self, func: &mut Function, variable: Variable, block: Block) -> Value {
        let history = &mut self.0[variable];
        if let Some(&(_, value)) =
            history.writes.last().into_iter().chain(history.reads.last()).find(|(last, _)| *last == block)
        {
            return value;
        }
        let placeholder = func.create(Op::Param, history.ty, Pos::default());
        func[placeholder].name = history.name.into();
        history.reads.push((block, placeholder));
        placeholder
    }

    /// Resolves every read, empties the blocks that cannot be reached, and gives the others.
    pub fn finish(mut self, func: &mut Function) -> EntitySet<Block> {
        let blocks = func.blocks.len();
        let (mut reachable, mut predecessors) = (EntitySet::with_capacity(blocks), Predecessors::with_capacity(blocks));
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(&cfg);
        let ancestors = Ancestors::new(&dominators, blocks);
        for &block in cfg.order() {
            reachable.insert(block);
            for (index, edge) in func[block].terminator.edges().iter().enumerate() {
                predecessors[edge.block].push((block, index as u32));
            }
        }
        for (_, data) in func.blocks.iter_mut().filter(|&(block, _)| !reachable.contains(block)) {
            *data = BlockData::default();
        }
        let mut resolver = Resolver {
            func,
            predecessors: &predecessors,
            on_entry: SecondaryMap::with_capacity(blocks),
            on_exit: SecondaryMap::with_capacity(blocks),
            live: Vec::with_capacity(blocks),
            stack: Vec::with_capacity(blocks),
        };
        for history in self.0.values_mut() {
            history.reads.retain(|&mut (block, _)| reachable.contains(block));
            let reaches_all = |written| {
                history.reads.iter().all(|&(block, _)| block != written && dominators.dominates(written, block))
            };
            match history.writes[..] {
                _ if history.reads.is_empty() => {}
                [(written, value)] if reaches_all(written) => {
                    history.reads.iter().for_each(|&(_, placeholder)| resolver.func[placeholder].op = Op::Alias(value));
                }
                _ => {
                    history.hoist_reads(&dominators, &ancestors);
                    resolver.resolve(history);
                }
            }
        }
        func.resolve_aliases();
        reachable
    }
}

/// The edges into each block: the block that each leaves, and its index there.
type Predecessors = SecondaryMap<Block, SmallVec<[(Block, u32); 2]>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Value(Value),
    /// Whatever the variable holds on entry to a block. For that block itself, this means a parameter.
    EntryOf(Block),
}

struct Resolver<'f> {
    func: &'f mut Function,
    predecessors: &'f Predecessors,
    /// The rest describe the variable at hand, and are empty between variables.
    on_entry: SecondaryMap<Block, Option<Source>>,
    on_exit: SecondaryMap<Block, Option<Value>>,
    /// The blocks on whose entry it is live, predecessors first.
    live: Vec<Block>,
    stack: Vec<(Block, std::slice::Iter<'f, (Block, u32)>)>,
}

impl Resolver<'_> {
    fn resolve(&mut self, history: &History) {
        history.writes.iter().for_each(|&(block, value)| self.on_exit[block] = Some(value));
        self.find_live(history);
        let mut joins = self.live.clone();
        // Each round but the last removes a parameter. Predecessors come first, so only loops need further rounds.
        // A nest of them unravels from the inside, which is why every other round runs backwards.
        loop {
            let before = joins.len();
            joins.retain(|&block| !self.simplify(block, history.ty));
            if joins.len() == before {
                break;
            }
            joins.reverse();
        }
        for &block in &joins {
            let param = self.func.add_param(block, history.ty);
            self.func[param].name = history.name.into();
            self.on_entry[block] = Some(Source::Value(param));
        }
        for &(from, index) in joins.iter().flat_map(|&block| &self.predecessors[block]) {
            let argument = self.leaving(from).settled();
            self.func[from].terminator.edges_mut()[index as usize].args.push(argument);
        }
        for &(block, placeholder) in &history.reads {
            self.func[placeholder].op = Op::Alias(self.entering(block).settled());
        }
        self.live.drain(..).for_each(|block| self.on_entry[block] = None);
        history.writes.iter().for_each(|&(block, _)| self.on_exit[block] = None);
    }

    /// Gives a tentative parameter to each block on whose entry the variable is live.
    fn find_live(&mut self, history: &History) {
        let stack = &mut self.stack;
        for &(read, _) in &history.reads {
            let mut next = Some(read);
            loop {
                if let Some(block) = next.filter(|&block| self.on_entry[block].is_none()) {
                    self.on_entry[block] = Some(Source::EntryOf(block));
                    stack.push((block, self.predecessors[block].iter()));
                }
                let Some((block, edges)) = stack.last_mut() else { break };
                next = edges.map(|&(from, _)| from).find(|&from| self.on_exit[from].is_none());
                if next.is_none() {
                    self.live.push(*block);
                    stack.pop();
                }
            }
        }
    }

    /// Removes the block's parameter if only one value reaches it. A variable that was never written reads as zero.
    fn simplify(&mut self, block: Block, ty: Type) -> bool {
        let mut only = None;
        for &(from, _) in &self.predecessors[block] {
            let source = self.leaving(from);
            if source != Source::EntryOf(block) && only.replace(source).is_some_and(|other| other != source) {
                return false;
            }
        }
        self.on_entry[block] = Some(only.unwrap_or_else(|| Source::Value(self.func.constant(ty, 0))));
        true
    }

    fn leaving(&mut self, block: Block) -> Source {
        self.on_exit[block].map_or_else(|| self.entering(block), Source::Value)
    }

    /// Follows removed parameters to their end, and shortens the way for next time.
    fn entering(&mut self, block: Block) -> Source {
        let mut end = Source::EntryOf(block);
        while let Source::EntryOf(at) = end
            && let Some(next) = self.on_entry[at].filter(|&next| next != end)
        {
            end = next;
        }
        let mut link = Source::EntryOf(block);
        while let (Source::EntryOf(at), true) = (link, link != end) {
            link = self.on_entry[at].replace(end).unwrap_or(end);
        }
        end
    }
}

impl Source {
    fn settled(self) -> Value {
        match self {
            Source::Value(value) => value,
            Source::EntryOf(_) => unreachable!("every parameter has been removed or made by now"),
        }
    }
}
