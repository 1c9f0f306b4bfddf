//! Estimated execution counts of blocks and edges, for one call of the function (Wu and Larus, 1994).

use cranelift_entity::SecondaryMap;

use super::{Cfg, Lists, Loop, Loops};
use crate::{Block, table};

/// How often a loop is taken to run when nothing else is known.
const USUAL_TRIPS: f32 = 10.0;
const MOST_TRIPS: f32 = 100.0;
/// A loop with more levels of loops inside it makes the usual trips. That keeps deep nests linear.
const TALLEST_LOOP: u32 = 12;
/// Keeps the estimates of deep nests and long chains finite and above zero.
const RANGE: (f32, f32) = (1e-12, 1e12);

#[derive(Clone, Debug)]
pub struct Frequencies {
    blocks: SecondaryMap<Block, f32>,
    chances: Lists<Block, f32>,
}

impl Frequencies {
    /// `weigh` is given a block and a weight for each of its edges, which makes leaving a loop unlikely. It may change
    /// them; only their ratios count.
    pub fn new(cfg: &Cfg, loops: &Loops, mut weigh: impl FnMut(Block, &mut [f32])) -> Frequencies {
        let mut exits: SecondaryMap<Loop, f32> = table(loops.iter().len());
        for &block in cfg.order() {
            if let Some(this) = loops.innermost(block) {
                exits[this] += cfg.successors(block).iter().filter(|&&to| loops.is_exit(block, to)).count() as f32;
            }
        }
        let mut chances = Lists::with_capacity(cfg.block_count(), 2 * cfg.block_count());
        for block in (0..cfg.block_count() as u32).map(Block::from_u32) {
            // Several exits share the chance of leaving, so that the loop still runs about as often.
            let leaving = loops.innermost(block).map_or(1.0, |this| 1.0 / (USUAL_TRIPS * exits[this].min(3.0) - 1.0));
            chances.push(cfg.successors(block).iter().map(|&to| if loops.is_exit(block, to) { leaving } else { 1.0 }));
            let weights = &mut chances[block];
            if weights.len() > 1 && cfg.is_reachable(block) {
                weigh(block, weights);
            }
            let total: f32 = weights.iter().sum();
            weights.iter_mut().for_each(|weight| *weight /= total);
        }

        let mut frequencies = Frequencies { blocks: table(cfg.block_count()), chances };
        let mut trips = SecondaryMap::with_default(1.0);
        trips.resize(if loops.iter().len() > 0 { cfg.block_count() } else { 0 });
        let mut heights: SecondaryMap<Loop, u32> = table(loops.iter().len());
        for this in loops.iter() {
            trips[loops.header(this)] = if heights[this] > TALLEST_LOOP {
                USUAL_TRIPS
            } else {
                1.0 / (1.0 - frequencies.propagate(loops.blocks(this), cfg, loops, &trips)).max(1.0 / MOST_TRIPS)
            };
            if let Some(parent) = loops.parent(this) {
                heights[parent] = heights[parent].max(heights[this] + 1);
            }
        }
        frequencies.propagate(loops.order(), cfg, loops, &trips);
        frequencies
    }

    /// Sends one unit through a region from its first block, and gives how much of it comes back there.
    fn propagate(&mut self, region: &[Block], cfg: &Cfg, loops: &Loops, trips: &SecondaryMap<Block, f32>) -> f32 {
        region.iter().for_each(|&block| self.blocks[block] = 0.0);
        self.blocks[region[0]] = 1.0;
        let mut returning = 0.0;
        for &block in region {
            let frequency = (self.blocks[block] * trips[block]).clamp(RANGE.0, RANGE.1);
            self.blocks[block] = frequency;
            for (&to, chance) in cfg.successors(block).iter().zip(&self.chances[block]) {
                if to == region[0] {
                    returning += frequency * chance;
                } else if !loops.is_back_edge(block, to) {
                    self.blocks[to] += frequency * chance;
                }
            }
        }
        returning
    }

    /// Zero for an unreachable block, and 1 for the entry.
    #[inline]
    pub fn of(&self, block: Block) -> f32 {
        self.blocks[block]
    }

    /// The frequency of a block's edge, by its index in the terminator.
    #[inline]
    pub fn of_edge(&self, block: Block, edge: usize) -> f32 {
        self.blocks[block] * self.chances[block][edge]
    }
}
