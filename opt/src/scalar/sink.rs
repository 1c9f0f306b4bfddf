//! Moves an instruction down to where it is needed, if that runs less often.
//!
//! A load moves only into the next block, and only past no store.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use nova_ir::graph::Frequencies;
use nova_ir::{Block, Function, Op, Value, table};

use crate::analysis::flow::Flow;
use crate::pass::{Change, Context};

/// How far up the dominator tree a place is looked for.
const LONGEST_CLIMB: usize = 32;
/// A block counts as rarer if it runs at most this share of the times.
const RARER: f32 = 0.99;

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    if flow.cfg.order().len() == 1 {
        return Change::Nothing;
    }
    let users = table(func.values.len());
    let mut sinker = Sinker { flow: &flow, frequencies: flow.frequencies(func), users };
    // What has moved into each block, last instruction first.
    let mut arrived: SecondaryMap<Block, Vec<Value>> = SecondaryMap::new();
    for &block in flow.cfg.order().iter().rev() {
        func[block].terminator.uses().for_each(|value| sinker.note_use(func, value, block));
        let (mut insts, mut is_memory_kept) = (std::mem::take(&mut func[block].insts), true);
        insts.reverse();
        insts.retain(|&inst| {
            is_memory_kept &= !func[inst].op.has_effect();
            let target = sinker.target(func, inst, block, is_memory_kept);
            func.operands(inst).iter().for_each(|&operand| sinker.note_use(func, operand, target.unwrap_or(block)));
            target.inspect(|&target| arrived[target].push(inst)).is_none()
        });
        insts.reverse();
        func[block].insts = insts;
    }
    for (block, arrived) in arrived.iter() {
        func[block].insts.splice(..0, arrived.iter().rev().copied());
    }
    Change::Instructions.only_if(!arrived.is_empty())
}

struct Sinker<'a> {
    flow: &'a Flow,
    frequencies: &'a Frequencies,
    /// For each value, a block that dominates the uses seen so far: the nearest, unless that is too far to find.
    users: SecondaryMap<Value, PackedOption<Block>>,
}

impl Sinker<'_> {
    fn dominators_of(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(block), |&block| self.flow.dominators.parent(block)).take(LONGEST_CLIMB)
    }

    fn note_use(&mut self, func: &Function, value: Value, block: Block) {
        if !func[value].op.is_constant() {
            let so_far = self.users[value].expand().unwrap_or(block);
            let common = self.dominators_of(so_far).find(|&above| self.flow.dominators.dominates(above, block));
            self.users[value] = common.unwrap_or(func.entry()).into();
        }
    }

    /// The rarest block between an instruction and its uses that is in no other loop, if it is rarer than `home`.
    fn target(&self, func: &Function, inst: Value, home: Block, is_memory_kept: bool) -> Option<Block> {
        let (op, loops) = (func[inst].op, self.flow.loops());
        let is_load = matches!(op, Op::Load(..)) && is_memory_kept;
        let lowest = self.users[inst].expand().filter(|&lowest| self.flow.dominators.dominates(home, lowest))?;
        let fits = |&block: &Block| {
            (op.is_pure() || (is_load && self.flow.cfg.predecessors(block) == [home]))
                && self.frequencies.of(block) <= RARER * self.frequencies.of(home)
                && loops.innermost(block).is_none_or(|this| loops.contains(this, home))
        };
        // Among equals the highest wins, which keeps the operands alive for least long.
        let rarer = |low: Block, high: Block| {
            if self.frequencies.of(low) < RARER * self.frequencies.of(high) { low } else { high }
        };
        self.dominators_of(lowest).take_while(|&block| block != home).filter(fits).reduce(rarer)
    }
}
