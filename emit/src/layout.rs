//! The order of the blocks, chosen so that few jumps run (Pettis and Hansen, 1990).
//!
//! Gives: the second successor of each branch is the next block. A jump to the next block is left in, and costs nothing.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use nova_ir::graph::reverse_postorder;
use nova_ir::{Block, table};
use nova_mips::mir::Function;
use nova_mips::{Effect, Opcode};

use crate::Options;

pub(crate) fn arrange(func: &mut Function, options: Options) -> Vec<Block> {
    let mut edges = EdgeFrequencies::new(func);
    skip_empty_blocks(func);
    let mut order = chain(func, &edges);
    if options.optimize && copy_short_targets(func, &order, &mut edges) {
        order = chain(func, &edges);
    }
    let mut complete = Vec::with_capacity(order.len() + 4);
    for (at, &block) in order.iter().enumerate() {
        complete.push(block);
        if func.terminator(block).effect() == Effect::Branch {
            complete.extend(fall_through(func, block, order.get(at + 1).copied(), edges.0[block]));
        }
    }
    complete
}

/// For each block that ends in a branch, how often each way is taken.
struct EdgeFrequencies(SecondaryMap<Block, [f32; 2]>);

impl EdgeFrequencies {
    /// Reads them off the blocks that split the edges, while those are still there.
    fn new(func: &Function) -> EdgeFrequencies {
        let mut edges = table(func.blocks.len());
        for (block, data) in &func.blocks {
            if let [taken, other] = data.successors[..] {
                edges[block] = [taken, other].map(|to| func[to].frequency.min(data.frequency));
            }
        }
        EdgeFrequencies(edges)
    }
}

/// Sends every edge past the blocks that only jump.
fn skip_empty_blocks(func: &mut Function) {
    let order = reverse_postorder(func);
    let mut destinations: SecondaryMap<Block, PackedOption<Block>> = table(func.blocks.len());
    // Backward, so that a chain is followed in one step. A cycle of empty blocks keeps its first.
    for &block in order[1..].iter().rev() {
        if func.insts[block].len() == 1 && func.terminator(block).opcode == Opcode::Jump {
            let next = func[block].successors[0];
            destinations[block] = destinations[next].expand().unwrap_or(next).into();
        }
    }
    for block in order {
        func.redirect(block, |next| destinations[next].expand().unwrap_or(next));
        let (branch, successors) = (func.terminator(block), &func[block].successors);
        if branch.effect() == Effect::Branch && successors[0] == successors[1] {
            *func.terminator_mut(block) = branch.beside(Opcode::Jump, &[], nova_mips::mir::Imm::None);
            func[block].successors.truncate(1);
        }
    }
}

/// Joins blocks into chains along the edges that save most by falling through, and orders those as their blocks were.
fn chain(func: &Function, edges: &EdgeFrequencies) -> Vec<Block> {
    let order = reverse_postorder(func);
    let mut links: SecondaryMap<Block, Links> = table(func.blocks.len());
    (1..).zip(&order).for_each(|(position, &block)| links[block].position = position);
    let mut savings = Vec::with_capacity(2 * order.len());
    for &from in &order {
        let (data, terminator) = (&func[from], func.terminator(from));
        match terminator.effect() {
            Effect::Jump if terminator.opcode == Opcode::Jump => {
                savings.push((data.frequency, from, data.successors[0]))
            }
            // A branch costs the same either way, unless neither successor follows it: then the colder needs a jump.
            Effect::Branch => savings.extend(data.successors.iter().map(|&to| {
                let preference = if links[to].position <= links[from].position { 0.5 } else { 0.98 };
                (edges.0[from][0].min(edges.0[from][1]) * preference, from, to)
            })),
            _ => {}
        }
    }
    savings.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.2.cmp(&b.2)));

    for (_, from, to) in savings {
        let (head, tail) = (links[from].far_end.expand().unwrap_or(from), links[to].far_end.expand().unwrap_or(to));
        if links[from].next.is_none() && !links[to].has_previous && head != to {
            (links[from].next, links[to].has_previous) = (to.into(), true);
            (links[head].far_end, links[tail].far_end) = (tail.into(), head.into());
        }
    }
    let mut chained = Vec::with_capacity(order.len());
    for (head, _) in links.iter().filter(|(_, links)| links.position != 0 && !links.has_previous) {
        chained.extend(std::iter::successors(Some(head), |&block| links[block].next.expand()));
    }
    chained
}

/// A block's place in its chain.
#[derive(Clone, Copy, Default)]
struct Links {
    /// In reverse postorder, from 1. An unreachable block has none.
    position: u32,
    next: PackedOption<Block>,
    has_previous: bool,
    /// For a block at either end, the block at the other end.
    far_end: PackedOption<Block>,
}

/// Replaces a jump by a copy of the block that it goes to, where that is short and ends in a transfer of its own.
fn copy_short_targets(func: &mut Function, order: &[Block], edges: &mut EdgeFrequencies) -> bool {
    let mut copied = false;
    for (at, &block) in order.iter().enumerate() {
        let (Opcode::Jump, &[target]) = (func.terminator(block).opcode, &func[block].successors[..]) else {
            continue;
        };
        let (frequency, data, terminator) = (func[block].frequency, &func[target], func.terminator(target));
        let longest = match terminator.effect() {
            Effect::Return if frequency > 0.2 => 4,
            Effect::Return => 2,
            Effect::Branch if frequency > 2.0 => 4,
            Effect::Jump if frequency > 2.0 && terminator.opcode == Opcode::Jump => 3,
            _ => 0,
        };
        if order.get(at + 1) != Some(&target) && target != block && func.insts[target].len() <= longest {
            let (insts, successors, share) =
                (func.insts[target].to_vec(), data.successors.clone(), (frequency / data.frequency).min(1.0));
            func.insts.pop(block);
            func.insts.extend(block, insts);
            func[block].successors = successors;
            edges.0[block] = edges.0[target].map(|edge| edge * share);
            copied = true;
        }
    }
    copied
}

/// Turns a branch so that it falls through to the next block, or gives a new block that jumps for its colder way.
fn fall_through(func: &mut Function, block: Block, next: Option<Block>, frequencies: [f32; 2]) -> Option<Block> {
    let follows = |way: usize| Some(func[block].successors[way]) == next;
    let way = (0..2).find(|&way| follows(way));
    if way.map_or(frequencies[0] < frequencies[1], |way| way == 0) {
        invert(func, block);
    }
    way.is_none().then(|| add_jump(func, block, frequencies[0].min(frequencies[1])))
}

pub(crate) fn invert(func: &mut Function, block: Block) {
    func[block].successors.swap(0, 1);
    let branch = func.terminator_mut(block);
    branch.opcode = branch.opcode.inverted();
}

/// Makes a branch fall through to a new block, which jumps on.
pub(crate) fn add_jump(func: &mut Function, block: Block, frequency: f32) -> Block {
    let branch = func.terminator(block).clone();
    let jump = func.add_jump_block(func[block].successors[1], frequency, &branch);
    func[block].successors[1] = jump;
    jump
}
