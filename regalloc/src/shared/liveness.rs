//! Which variables are live into each block, in SSA or not.
//!
//! Each variable is followed back from its uses, so the work is in proportion to the answer and not to the number of
//! variables times the number of blocks.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use nova_ir::Block;
use nova_ir::graph::{Cfg, Lists};
use nova_mips::mir::VReg;

use crate::Problem;

pub struct Liveness<V = VReg> {
    /// In the order of the variables' numbers. A block's own parameters are not among them.
    pub live_in: Lists<Block, V>,
}

impl Liveness {
    /// The liveness of a problem's values. An argument is used at the end of the block that passes it.
    pub fn new(problem: &Problem) -> Liveness {
        Liveness::of(problem, |_| true)
    }

    /// The same, for only the values that are `wanted`.
    pub fn of(problem: &Problem, wanted: impl Fn(VReg) -> bool) -> Liveness {
        let mut builder = LivenessBuilder::new(problem.vreg_count());
        for &block in problem.order() {
            problem.params(block).iter().for_each(|&param| builder.write(param, block));
            for operand in problem.block_operands(block).iter().filter(|op| wanted(op.vreg)) {
                if operand.access.is_def() {
                    builder.write(operand.vreg, block)
                } else {
                    builder.read(operand.vreg, block)
                }
            }
            problem.args(block).iter().filter(|&&arg| wanted(arg)).for_each(|&arg| builder.read(arg, block));
        }
        builder.finish(&problem.cfg)
    }
}

/// Takes the reads and writes of one block after another, each block's in the order in which they run.
pub struct LivenessBuilder<V: EntityRef> {
    variables: usize,
    /// The block that mentioned each variable last.
    mentioned_in: SecondaryMap<V, PackedOption<Block>>,
    exposed: Vec<(V, Block)>,
    definitions: Vec<(V, Block)>,
}

impl<V: EntityRef> LivenessBuilder<V> {
    pub fn new(variables: usize) -> Self {
        LivenessBuilder {
            variables,
            mentioned_in: SecondaryMap::with_capacity(variables),
            exposed: Vec::new(),
            definitions: Vec::new(),
        }
    }

    fn is_first_mention(&mut self, variable: V, block: Block) -> bool {
        std::mem::replace(&mut self.mentioned_in[variable], block.into()) != block.into()
    }

    pub fn read(&mut self, variable: V, block: Block) {
        if self.is_first_mention(variable, block) {
            self.exposed.push((variable, block));
        }
    }

    pub fn write(&mut self, variable: V, block: Block) {
        if self.is_first_mention(variable, block) {
            self.definitions.push((variable, block));
        }
    }

    pub fn finish(self, cfg: &Cfg) -> Liveness<V> {
        let exposed = Lists::from_pairs(self.variables, self.exposed.iter().copied());
        let definitions = Lists::from_pairs(self.variables, self.definitions.iter().copied());
        // The last variable that was found live into, or defined in, each block.
        let mut reached = vec![usize::MAX; cfg.block_count()];
        let (mut pairs, mut pending) = (Vec::new(), Vec::new());
        for variable in (0..self.variables).map(V::new).filter(|&variable| !exposed[variable].is_empty()) {
            definitions[variable].iter().for_each(|block| reached[block.index()] = variable.index());
            pending.extend_from_slice(&exposed[variable]);
            while let Some(block) = pending.pop() {
                if std::mem::replace(&mut reached[block.index()], variable.index()) != variable.index() {
                    pairs.push((block, variable));
                    pending.extend_from_slice(cfg.predecessors(block));
                }
            }
        }
        Liveness { live_in: Lists::from_pairs(cfg.block_count(), pairs.iter().copied()) }
    }
}
