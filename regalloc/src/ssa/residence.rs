//! Which values are in registers where: what spilling hands to assignment.
//!
//! A value is in a register from its definition, a reload or a block's entry, for as long as its operands say `keeps`.
//! A use of a value that is in no register implies a reload.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use nova_ir::Block;
use nova_mips::mir::VReg;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct EntryId(u32);
entity_impl!(EntryId);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ExitId(u32);
entity_impl!(ExitId);

/// A value that is in a register when a block starts.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub value: VReg,
    /// Whether memory has it too.
    pub is_clean: bool,
    pub distance: f32,
    /// Whether anything after the block's first stores reads that register.
    pub keeps: bool,
    /// Whether anything at all does. If not, the entry is ignored.
    pub is_needed: bool,
}

/// The last thing in a block that touched a value's register.
#[derive(Clone, Copy)]
pub(super) enum Touch {
    Entry(EntryId),
    Operand(u32),
}

/// A value that is in a register when a block ends.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub value: VReg,
    pub is_clean: bool,
    pub last: Touch,
    pub is_needed: bool,
}

/// How an edge provides one value that is live into its target.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub from: Block,
    pub to: Block,
    /// The value as the source block knows it: the argument, for a parameter.
    pub value: VReg,
    /// None if it comes from memory.
    pub exit: Option<ExitId>,
}

#[derive(Clone, Default)]
pub(super) struct BlockResidence {
    pub entries: Range<u32>,
    pub exits: Range<u32>,
    /// Of the edges that leave the block.
    pub links: Range<u32>,
    /// Where the links of one edge into the block start. There is one for each entry, in order.
    pub first_link_in: u32,
}

#[derive(Default)]
pub(super) struct Residence {
    pub blocks: SecondaryMap<Block, BlockResidence>,
    pub entries: PrimaryMap<EntryId, Entry>,
    pub exits: PrimaryMap<ExitId, Exit>,
    pub links: Vec<(Link, EntryId)>,
    /// The arguments of parameters that start in memory, each with its parameter.
    pub memory_links: Vec<(Link, VReg)>,
    /// For each operand, whether its value stays in a register after the instruction.
    pub keeps: Vec<bool>,
    /// The blocks in which a value loses its register while memory does not have it.
    pub evictions: Vec<(VReg, Block)>,
}

impl Residence {
    pub fn entries(&self, block: Block) -> impl Iterator<Item = EntryId> + Clone + use<> {
        self.blocks[block].entries.clone().map(EntryId)
    }

    pub fn needed_entries(&self, block: Block) -> impl Iterator<Item = EntryId> + Clone {
        self.entries(block).filter(|&entry| self.entries[entry].is_needed)
    }

    pub fn exits(&self, block: Block) -> impl Iterator<Item = ExitId> + use<> {
        self.blocks[block].exits.clone().map(ExitId)
    }

    pub fn links(&self, from: Block) -> &[(Link, EntryId)] {
        let Range { start, end } = self.blocks[from].links;
        &self.links[start as usize..end as usize]
    }

    /// For a block with one predecessor.
    pub fn links_into(&self, to: Block) -> &[(Link, EntryId)] {
        &self.links[self.blocks[to].first_link_in as usize..][..self.blocks[to].entries.len()]
    }

    pub fn needed_links(&self, from: Block) -> impl Iterator<Item = &(Link, EntryId)> {
        self.links(from).iter().filter(|(_, entry)| self.entries[*entry].is_needed)
    }

    pub fn entry_of(&self, block: Block, value: VReg) -> Option<EntryId> {
        self.entries(block).find(|&entry| self.entries[entry].value == value)
    }

    /// Notes that the register is read again after that touch.
    #[inline]
    pub fn keep(&mut self, touch: Touch) {
        match touch {
            Touch::Entry(entry) => (self.entries[entry].keeps, self.entries[entry].is_needed) = (true, true),
            Touch::Operand(number) => self.keeps[number as usize] = true,
        }
    }

    pub fn need_exit(&mut self, exit: ExitId) {
        self.exits[exit].is_needed = true;
        self.keep(self.exits[exit].last);
    }

    /// Carries need backward over the edges. A register that nothing will read is thus free from its last use on.
    pub fn mark_needed(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in (0..self.links.len()).rev() {
                let (link, entry) = self.links[index];
                if let Some(exit) =
                    link.exit.filter(|&exit| self.entries[entry].is_needed && !self.exits[exit].is_needed)
                {
                    self.need_exit(exit);
                    changed = true;
                }
            }
        }
    }
}
