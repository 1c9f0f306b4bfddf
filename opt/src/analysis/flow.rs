//! The control-flow analyses of one function, kept until a pass changes its graph.

use std::sync::OnceLock;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use nova_ir::graph::{Cfg, Dominators, Frequencies, Loop, Loops};
use nova_ir::{Block, Edge, Function, Value, estimate_frequencies, table};

pub struct Flow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    loops: OnceLock<Loops>,
    frequencies: OnceLock<Frequencies>,
}

/// The block that defines each value. A constant has none.
pub type Homes = SecondaryMap<Value, PackedOption<Block>>;

impl Flow {
    pub fn new(func: &Function) -> Flow {
        let cfg = Cfg::new(func);
        Flow { dominators: Dominators::new(&cfg), cfg, loops: OnceLock::new(), frequencies: OnceLock::new() }
    }

    pub fn loops(&self) -> &Loops {
        self.loops.get_or_init(|| Loops::new(&self.cfg, &self.dominators))
    }

    pub fn has_loops(&self) -> bool {
        self.loops().iter().len() > 0
    }

    pub fn frequencies(&self, func: &Function) -> &Frequencies {
        self.frequencies.get_or_init(|| estimate_frequencies(func, &self.cfg, self.loops()))
    }

    /// Whether an edge goes against the reverse postorder, as some edge of every cycle does.
    pub fn retreats(&self, from: Block, to: Block) -> bool {
        self.cfg.position(from) >= self.cfg.position(to)
    }

    /// The edges into a block, each with its source.
    pub fn edges_into<'a>(&'a self, func: &'a Function, block: Block) -> impl Iterator<Item = (Block, &'a Edge)> {
        self.cfg.predecessors(block).chunk_by(|one, other| one == other).flat_map(move |same| {
            let edges = func[same[0]].terminator.edges().iter();
            edges.filter(move |edge| edge.block == block).map(|edge| (same[0], edge))
        })
    }

    /// The edges out of a loop, each as its source and its index there.
    pub fn exits(&self, this: Loop) -> impl Iterator<Item = (Block, usize)> {
        let loops = self.loops();
        loops.blocks(this).iter().flat_map(move |&block| {
            let successors = self.cfg.successors(block).iter().enumerate();
            successors.filter(move |&(_, &to)| !loops.contains(this, to)).map(move |(index, _)| (block, index))
        })
    }

    pub fn homes(&self, func: &Function) -> Homes {
        let mut homes = table(func.values.len());
        for &block in self.cfg.order() {
            func[block].params.iter().chain(&func[block].insts).for_each(|&value| homes[value] = block.into());
        }
        homes
    }

    /// How many times each value is used.
    pub fn use_counts(&self, func: &Function) -> SecondaryMap<Value, u32> {
        let mut counts = table(func.values.len());
        self.cfg.order().iter().for_each(|&block| func.uses_in(block).for_each(|value| counts[value] += 1));
        counts
    }
}
