//! The instructions of a function's blocks, kept in one vector.
//!
//! A pass over a long function then reads memory in a straight line, which the processor fetches ahead. With a vector
//! for each block it would wait at the start of each, and take two or three times as long.

use std::ops::{Index, IndexMut, Range};

use cranelift_entity::SecondaryMap;
use nova_ir::{Block, table};

use super::{Imm, Inst};
use crate::Opcode;

/// Blocks lie in the order in which they were filled. One that outgrows its room moves to the end.
#[derive(Clone, Debug, Default)]
pub struct Insts {
    pool: Vec<Inst>,
    runs: SecondaryMap<Block, Run>,
}

/// Where a block's instructions are. What lies from `end` to `limit` is its room to grow, and means nothing.
#[derive(Clone, Copy, Debug, Default)]
struct Run {
    start: u32,
    end: u32,
    limit: u32,
}

impl Run {
    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The room grows with the block, so that filling several by turns stays linear.
    fn move_to_end(&mut self, pool: &mut Vec<Inst>) {
        let (start, length) = (pool.len() as u32, self.end - self.start);
        for at in self.range() {
            let inst = take(&mut pool[at]);
            pool.push(inst);
        }
        *self = Run { start, end: start + length, limit: start + length + length / 8 };
        pool.resize_with(self.limit as usize, spare);
    }
}

impl Insts {
    /// Leaves room for blocks to move. Few different sizes are asked for, since each takes pages of its own.
    pub fn with_capacity(blocks: usize, insts: usize) -> Insts {
        Insts { pool: Vec::with_capacity((insts + insts / 4 + 4).next_power_of_two()), runs: table(blocks) }
    }

    pub fn inst_count(&self) -> usize {
        self.runs.values().map(|run| run.range().len()).sum()
    }

    /// Block by block, in the order of their numbers.
    pub fn iter(&self) -> impl Iterator<Item = &Inst> {
        self.runs.values().flat_map(|run| &self.pool[run.range()])
    }

    /// In the same order.
    pub fn for_each_mut(&mut self, mut change: impl FnMut(&mut Inst)) {
        self.runs.values().for_each(|run| self.pool[run.range()].iter_mut().for_each(&mut change));
    }

    // Inlining lets the instruction be built where it goes.
    #[inline(always)]
    pub fn push(&mut self, block: Block, inst: Inst) -> &mut Inst {
        let run = &mut self.runs[block];
        if run.end == run.limit && run.end as usize != self.pool.len() {
            run.move_to_end(&mut self.pool);
        }
        let at = run.end as usize;
        run.end += 1;
        if let Some(place) = self.pool.get_mut(at) {
            *place = inst;
        } else {
            run.limit = run.end;
            self.pool.push(inst);
        }
        &mut self.pool[at]
    }

    #[inline]
    pub fn extend(&mut self, block: Block, insts: impl IntoIterator<Item = Inst>) {
        for inst in insts {
            self.push(block, inst);
        }
    }

    pub fn insert(&mut self, block: Block, at: usize, inst: Inst) {
        self.push(block, inst);
        self[block][at..].rotate_right(1);
    }

    /// Puts each instruction in front of the one that now has its index. The indices must not fall.
    #[inline]
    pub fn insert_all(&mut self, block: Block, mut additions: Vec<(usize, Inst)>) {
        let mut end = self[block].len();
        self.extend(block, additions.iter().map(|_| spare()));
        while let Some((at, inst)) = additions.pop() {
            let (insts, earlier) = (&mut self[block], additions.len());
            (at..end).rev().for_each(|from| insts[from + earlier + 1] = take(&mut insts[from]));
            (insts[at + earlier], end) = (inst, at);
        }
    }

    #[inline]
    pub fn pop(&mut self, block: Block) -> Option<Inst> {
        let last = self[block].last_mut().map(take)?;
        self.runs[block].end -= 1;
        Some(last)
    }

    pub fn remove(&mut self, block: Block, at: usize) {
        self[block][at..].rotate_left(1);
        self.runs[block].end -= 1;
    }

    pub fn clear(&mut self, block: Block) {
        let run = &mut self.runs[block];
        run.end = run.start;
    }

    /// Empties a block, which keeps its room.
    #[inline]
    pub fn drain(&mut self, block: Block) -> impl DoubleEndedIterator<Item = Inst> + ExactSizeIterator {
        let range = self.runs[block].range();
        self.clear(block);
        self.pool[range].iter_mut().map(take)
    }

    #[inline]
    pub fn retain(&mut self, block: Block, mut keep: impl FnMut(&mut Inst) -> bool) {
        let (insts, mut kept) = (&mut self[block], 0);
        for at in 0..insts.len() {
            if keep(&mut insts[at]) {
                if kept < at {
                    insts[kept] = take(&mut insts[at]);
                }
                kept += 1;
            }
        }
        let run = &mut self.runs[block];
        run.end = run.start + kept as u32;
    }
}

fn spare() -> Inst {
    Inst::new(Opcode::Nop, &[], Imm::None)
}

/// Moves an instruction out of a place that is not read again.
#[inline]
fn take(inst: &mut Inst) -> Inst {
    Inst { operands: std::mem::take(&mut inst.operands), ..*inst }
}

impl Index<Block> for Insts {
    type Output = [Inst];

    #[inline]
    fn index(&self, block: Block) -> &[Inst] {
        &self.pool[self.runs[block].range()]
    }
}

impl IndexMut<Block> for Insts {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut [Inst] {
        let run = self.runs[block];
        &mut self.pool[run.range()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_block_behaves_as_a_vector_of_its_own() {
        let (mut rng, mut code) = (fastrand::Rng::with_seed(1), Insts::default());
        let mut model: [Vec<Inst>; 4] = Default::default();
        let is_even = |inst: &Inst| matches!(inst.imm, Imm::Int(number) if number % 2 == 0);
        for step in 0..5000 {
            let index = rng.usize(..model.len());
            let (block, insts) = (Block::from_u32(index as u32), &mut model[index]);
            let (inst, at) =
                (Inst::new(Opcode::Li, &[crate::PReg::V0.into()], Imm::Int(step)), rng.usize(..=insts.len()));
            match rng.u8(..40) {
                0 => assert!(code.drain(block).eq(insts.drain(..))),
                1 => {
                    code.retain(block, |inst| is_even(inst));
                    insts.retain(is_even);
                }
                2..8 => assert_eq!(code.pop(block), insts.pop()),
                8..14 if at < insts.len() => {
                    code.remove(block, at);
                    insts.remove(at);
                }
                14 => {
                    let indices = [at / 2, at, at];
                    code.insert_all(block, indices.map(|at| (at, inst.clone())).into());
                    indices.into_iter().rev().for_each(|at| insts.insert(at, inst.clone()));
                }
                15..24 => {
                    code.insert(block, at, inst.clone());
                    insts.insert(at, inst);
                }
                _ => assert_eq!(code.push(block, inst.clone()), insts.push_mut(inst)),
            }
            assert!(code.iter().eq(model.iter().flatten()));
        }
    }
}
