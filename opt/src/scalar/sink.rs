//! Moves an instruction down to where it is needed, if that runs less often.
//!
//! An addition of a constant may be copied into each of the branches that use it. A load moves only into the next
//! block, and only past no store.

use cranelift_entity::SecondaryMap;
use nova_ir::graph::Frequencies;
use nova_ir::{BinaryOp, Block, Function, Op, Terminator, Value};
use smallvec::SmallVec;

use crate::analysis::flow::Flow;
use crate::cursor::split_edge;
use crate::pass::{Change, Context};
use crate::variables::Variables;

/// How far up the dominator tree a common place is looked for.
const LONGEST_CLIMB: usize = 32;
const MOST_COPIES: usize = 32;
/// A block counts as rarer if it runs at most this share of the times.
const RARER: f32 = 0.95;

/// Gives a block of its own to each forward edge that alone needs a value computed before the branch.
pub fn open_edges(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    let (uses, homes, mut changed) = (flow.use_counts(func), flow.homes(func), false);
    for &block in flow.cfg.order() {
        for index in 0..func[block].terminator.edges().len() {
            let edges = func[block].terminator.edges();
            let is_lone = |&arg: &Value| uses[arg] == 1 && func[arg].op.is_pure() && homes[arg] == block.into();
            let leaves_loop = flow.loops().is_exit(block, edges[index].block);
            if edges.len() > 1 && leaves_loop && edges[index].args.iter().any(is_lone) {
                split_edge(func, block, index);
                changed = true;
            }
        }
    }
    Change::Graph.only_if(changed)
}

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    if flow.cfg.order().len() == 1 {
        return Change::Nothing;
    }
    let mut sinker = Sinker {
        flow: &flow,
        frequencies: flow.frequencies(func),
        users: SecondaryMap::with_capacity(func.values.len()),
        arrived: SecondaryMap::new(),
        variables: Variables::default(),
    };
    for &block in flow.cfg.order().iter().rev() {
        func[block].terminator.uses().for_each(|value| sinker.note_use(value, block));
        let mut insts = std::mem::take(&mut func[block].insts);
        let mut is_memory_kept = true;
        insts.reverse();
        insts.retain(|&inst| {
            is_memory_kept &= !func[inst].op.has_effect();
            sinker.stays(func, inst, block, is_memory_kept)
        });
        insts.reverse();
        func[block].insts = insts;
    }
    let mut changed = false;
    for (block, arrived) in sinker.arrived.iter().filter(|(_, arrived)| !arrived.is_empty()) {
        func[block].insts.splice(..0, arrived.iter().rev().copied());
        changed = true;
    }
    sinker.variables.repair(func, &flow);
    Change::Instructions.only_if(changed)
}

struct Sinker<'a> {
    flow: &'a Flow,
    frequencies: &'a Frequencies,
    /// The blocks that use each value, of those seen so far. One too many stands for any number.
    users: SecondaryMap<Value, SmallVec<[Block; 4]>>,
    /// What has moved into each block, last instruction first.
    arrived: SecondaryMap<Block, Vec<Value>>,
    variables: Variables,
}

impl Sinker<'_> {
    fn note_use(&mut self, value: Value, block: Block) {
        let users = &mut self.users[value];
        if users.len() <= MOST_COPIES && !users.contains(&block) {
            users.push(block);
        }
    }

    fn stays(&mut self, func: &mut Function, inst: Value, home: Block, is_memory_kept: bool) -> bool {
        let targets = self.targets(func, inst, home, is_memory_kept);
        for (index, &target) in targets.iter().enumerate() {
            let copy = if index == 0 { inst } else { func.values.push(func[inst]) };
            if index > 0 {
                self.variables.join(inst, copy);
            }
            self.arrived[target].push(copy);
        }
        for &operand in func.operands(inst).iter().filter(|&&operand| !func[operand].op.is_constant()) {
            targets.iter().chain(targets.is_empty().then_some(&home)).for_each(|&block| self.note_use(operand, block));
        }
        targets.is_empty()
    }

    /// Where an instruction goes. Nowhere means that it stays.
    fn targets(&self, func: &Function, inst: Value, home: Block, is_memory_kept: bool) -> SmallVec<[Block; 4]> {
        let (users, op) = (&self.users[inst], func[inst].op);
        let is_load = matches!(op, Op::Load(..)) && is_memory_kept;
        if !(op.is_pure() || is_load) || users.is_empty() || users.len() > MOST_COPIES || users.contains(&home) {
            return SmallVec::new();
        }
        let is_offset = matches!(op, Op::Binary(BinaryOp::Add, [_, by], _) if func.as_const(by).is_some());
        let is_next = |block: Block| self.flow.cfg.predecessors(block) == [home];
        if let Some(target) = self.rarest_above(users, home, |block| !is_load || is_next(block)) {
            return SmallVec::from_slice(&[target]);
        }
        let mut copies = SmallVec::new();
        if is_offset && !matches!(func[home].terminator, Terminator::Jump(_)) {
            for &user in users {
                let Some(next) = self.ancestors(user, home).find(|&block| is_next(block)) else {
                    return SmallVec::new();
                };
                copies.extend((!copies.contains(&next)).then_some(next));
            }
        }
        let total: f32 = copies.iter().map(|&block| self.frequencies.of(block)).sum();
        if total <= RARER * self.frequencies.of(home) { copies } else { SmallVec::new() }
    }

    /// A block and its dominators, short of `home`.
    fn ancestors(&self, block: Block, home: Block) -> impl Iterator<Item = Block> {
        let chain = std::iter::successors(Some(block), |&block| self.flow.dominators.parent(block));
        chain.take_while(move |&block| block != home).take(LONGEST_CLIMB)
    }

    /// The rarest block below `home` that dominates all the users and is in no other loop, if it is rarer than `home`.
    fn rarest_above(&self, users: &[Block], home: Block, is_allowed: impl Fn(Block) -> bool) -> Option<Block> {
        let loops = self.flow.loops();
        let fits = |&block: &Block| {
            users.iter().all(|&user| self.flow.dominators.dominates(block, user))
                && loops.innermost(block).is_none_or(|this| loops.contains(this, home))
                && is_allowed(block)
        };
        let places = self.ancestors(users[users.len() - 1], home).filter(fits);
        let mut limit = RARER * self.frequencies.of(home);
        let mut best = None;
        // Among equals the highest wins, which keeps the operands alive for least long.
        for block in places.filter(|&block| self.frequencies.of(block) <= RARER * self.frequencies.of(home)) {
            if self.frequencies.of(block) <= limit * 1.01 {
                (best, limit) = (Some(block), self.frequencies.of(block));
            }
        }
        best
    }
}
