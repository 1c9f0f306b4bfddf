//! Which values are in registers where: what spilling hands to assignment.
//!
//! A value is in a register from its definition, a reload or a block's entry, for as long as its operands say `keeps`.
//! A use of a value that is in no register implies a reload.

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use nova_ir::Block;
use nova_mips::mir::VReg;

use super::next_use::{NEVER, NextUses};
use crate::Problem;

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
    pub exit: PackedOption<ExitId>,
}

#[derive(Clone, Default)]
pub(super) struct BlockResidence {
    pub entries: Range<u32>,
    pub exits: Range<u32>,
    /// Where the links of the edge into the block start, unless it is a join. An edge has one for each entry, in order.
    pub first_link_in: Option<u32>,
    /// The same for the block's jump, if that goes to a join.
    first_link_out: u32,
}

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
    /// With room for that many entries.
    pub fn new(problem: &Problem, entries: usize) -> Residence {
        let mut blocks = SecondaryMap::new();
        blocks.resize(problem.cfg.block_count());
        Residence {
            blocks,
            entries: PrimaryMap::with_capacity(entries),
            exits: PrimaryMap::with_capacity(entries + entries / 4),
            links: Vec::with_capacity(2 * entries),
            memory_links: Vec::new(),
            keeps: vec![false; problem.operand_count()],
            evictions: Vec::new(),
        }
    }

    pub fn entries(&self, block: Block) -> impl Iterator<Item = EntryId> + Clone + use<> {
        self.blocks[block].entries.clone().map(EntryId)
    }

    pub fn needed_entries(&self, block: Block) -> impl Iterator<Item = EntryId> + Clone {
        self.entries(block).filter(|&entry| self.entries[entry].is_needed)
    }

    pub fn exits(&self, block: Block) -> impl Iterator<Item = ExitId> + use<> {
        self.blocks[block].exits.clone().map(ExitId)
    }

    #[inline]
    pub fn links(&self, from: Block, to: Block) -> &[(Link, EntryId)] {
        let first = self.blocks[to].first_link_in.unwrap_or(self.blocks[from].first_link_out);
        &self.links[first as usize..][..self.blocks[to].entries.len()]
    }

    /// Matches the entries of each join with the exits of its predecessors, once all are known.
    pub fn link_joins(&mut self, problem: &Problem, next_uses: &NextUses) {
        #[derive(Clone, Copy, Default)]
        struct OnEdge {
            exit: PackedOption<ExitId>,
            argument: PackedOption<VReg>,
            stays_dirty: bool,
        }
        let mut values: SecondaryMap<VReg, OnEdge> = SecondaryMap::new();
        values.resize(problem.vreg_count());
        for &from in problem.order() {
            let Some(to) = problem.jump_target(from).filter(|&to| self.blocks[to].first_link_in.is_none()) else {
                continue;
            };
            self.blocks[from].first_link_out = self.links.len() as u32;
            self.exits(from).for_each(|exit| values[self.exits[exit].value].exit = exit.into());
            problem
                .params(to)
                .iter()
                .zip(problem.args(from))
                .for_each(|(&param, &arg)| values[param].argument = arg.into());
            for entry in self.entries(to) {
                let Entry { value, is_clean, .. } = self.entries[entry];
                values[value].stays_dirty = !is_clean;
                let value = values[value].argument.expand().unwrap_or(value);
                self.links.push((Link { from, to, value, exit: values[value].exit }, entry));
            }
            next_uses.at_entry(problem, to).for_each(|(value, distance)| {
                let (argument, stays_dirty) =
                    (values[value].argument.take(), std::mem::take(&mut values[value].stays_dirty));
                let is_dirty = || values[value].exit.expand().is_some_and(|exit| !self.exits[exit].is_clean);
                match argument {
                    _ if stays_dirty || distance == NEVER => {}
                    Some(arg) => self.memory_links.push((Link { from, to, value: arg, exit: values[arg].exit }, value)),
                    None => self.evictions.extend(is_dirty().then_some((value, from))),
                }
            });
            self.exits(from).for_each(|exit| values[self.exits[exit].value].exit = None.into());
        }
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

    #[inline]
    pub fn need_exit(&mut self, exit: ExitId) {
        self.exits[exit].is_needed = true;
        self.keep(self.exits[exit].last);
    }

    /// Carries need backward over the edges. A register that nothing will read is thus free from its last use on.
    pub fn mark_needed(&mut self, problem: &Problem) {
        let mut pending: Vec<(Block, u32)> = Vec::new();
        for &block in problem.order() {
            pending.extend(
                (0..)
                    .zip(self.entries(block))
                    .filter(|&(_, entry)| self.entries[entry].is_needed)
                    .map(|(rank, _)| (block, rank)),
            );
        }
        while let Some((to, rank)) = pending.pop() {
            for &from in problem.cfg.predecessors(to) {
                let Some(exit) = self.links(from, to)[rank as usize].0.exit.expand() else { continue };
                if let Touch::Entry(entry) = self.exits[exit].last
                    && !self.entries[entry].is_needed
                {
                    pending.push((from, entry.0 - self.blocks[from].entries.start));
                }
                self.need_exit(exit);
            }
        }
    }
}
