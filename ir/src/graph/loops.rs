//! Natural loops and their nesting. A cycle with several entries is not a loop here.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use super::{Cfg, Dominators};
use crate::{Block, table};

/// An inner loop has a smaller number than the loops around it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Debug)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: SecondaryMap<Block, PackedOption<Loop>>,
    order: Vec<Block>,
    position: SecondaryMap<Block, u32>,
}

#[derive(Clone, Copy, Debug)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    depth: u32,
    /// Counts the blocks of inner loops too.
    size: u32,
    has_children: bool,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let mut loops = Loops {
            loops: PrimaryMap::new(),
            innermost: table(cfg.block_count()),
            order: cfg.order().to_vec(),
            position: SecondaryMap::with_default(u32::MAX),
        };
        loops.discover(cfg, dominators);
        if !loops.loops.is_empty() {
            loops.arrange(cfg);
        }
        loops
    }

    /// Walks back from the latches of each header, inner headers first, stepping over the loops already found.
    fn discover(&mut self, cfg: &Cfg, dominators: &Dominators) {
        let mut outermost: SecondaryMap<Loop, PackedOption<Loop>> = SecondaryMap::new();
        let mut pending = Vec::new();
        for &header in cfg.order().iter().rev() {
            pending.extend(cfg.predecessors(header).iter().filter(|&&from| dominators.dominates(header, from)));
            if pending.is_empty() {
                continue;
            }
            let this = self.loops.push(LoopData { header, parent: None, depth: 1, size: 1, has_children: false });
            self.innermost[header] = this.into();
            while let Some(block) = pending.pop() {
                let Some(mut inner) = self.innermost[block].expand() else {
                    self.innermost[block] = this.into();
                    self.loops[this].size += 1;
                    pending.extend(cfg.predecessors(block));
                    continue;
                };
                while let Some(outer) = outermost[inner].expand() {
                    outermost[inner] = this.into();
                    inner = outer;
                }
                if inner != this {
                    outermost[inner] = this.into();
                    self.loops[inner].parent = Some(this);
                    self.loops[this].size += self.loops[inner].size;
                    self.loops[this].has_children = true;
                    pending.extend(cfg.predecessors(self.loops[inner].header));
                }
            }
        }
    }

    /// Gives each loop a run of [`Loops::order`] when its header comes up.
    fn arrange(&mut self, cfg: &Cfg) {
        let mut next_outside = 0;
        let mut next_inside: SecondaryMap<Loop, u32> = table(self.loops.len());
        self.position.resize(cfg.block_count());
        for &block in cfg.order() {
            let headed = self.headed_by(block);
            let around = headed.map_or(self.innermost(block), |this| self.parent(this));
            let next = around.map_or(&mut next_outside, |around| &mut next_inside[around]);
            let position = *next;
            *next += headed.map_or(1, |this| self.loops[this].size);
            if let Some(this) = headed {
                next_inside[this] = position + 1;
                self.loops[this].depth += around.map_or(0, |around| self.loops[around].depth);
            }
            self.order[position as usize] = block;
            self.position[block] = position;
        }
    }

    /// Inner loops come before the loops around them.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    /// A reverse postorder in which the blocks of each loop are together.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The loop's run of [`Loops::order`]: the header first, inner loops included.
    pub fn blocks(&self, this: Loop) -> &[Block] {
        &self.order[self.position[self.header(this)] as usize..][..self.loops[this].size as usize]
    }

    #[inline]
    pub fn contains(&self, this: Loop, block: Block) -> bool {
        let data = &self.loops[this];
        self.position[block].wrapping_sub(self.position[data.header]) < data.size
    }

    #[inline]
    pub fn header(&self, this: Loop) -> Block {
        self.loops[this].header
    }

    pub fn parent(&self, this: Loop) -> Option<Loop> {
        self.loops[this].parent
    }

    pub fn is_innermost(&self, this: Loop) -> bool {
        !self.loops[this].has_children
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block].expand()
    }

    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&this| self.header(this) == block)
    }

    /// The number of loops around a block.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |this| self.loops[this].depth)
    }

    /// Whether an edge leaves the innermost loop of its source.
    #[inline]
    pub fn is_exit(&self, from: Block, to: Block) -> bool {
        self.innermost(from).is_some_and(|this| !self.contains(this, to))
    }

    /// Whether an edge goes to the header of a loop from inside it.
    #[inline]
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.headed_by(to).is_some_and(|this| self.contains(this, from))
    }
}
