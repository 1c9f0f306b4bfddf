//! The registers at the start of a block.
//!
//! A value keeps the register that it has in the predecessors. Where they disagree, or a loop would only have to move
//! it again, the options are ranked by the moves that each saves, and the edges make up the difference.

use nova_ir::Block;
use nova_mips::{PReg, RegSet};
use smallvec::SmallVec;

use super::assign::Assigner;
use super::pieces::{Birth, Point};
use super::residence::EntryId;

/// How often an entry's value arrives in one register.
type Votes = Vec<(PReg, f32)>;

impl Assigner<'_> {
    pub fn enter(&mut self, block: Block) {
        let (problem, residence) = (self.problem, self.residence);
        if residence.blocks[block].first_link_in.is_some() {
            for &(link, entry) in residence.links(problem.cfg.predecessors(block)[0], block) {
                if residence.entries[entry].is_needed {
                    self.settle(block, entry, self.pieces.all[self.pieces.of_exit[link.exit.unwrap()].unwrap()].reg);
                }
            }
            return;
        }
        let mut options = self.options(block);
        let (regs, mut entries): (RegSet, _) = (options.iter().map(|option| option.2).collect(), options.windows(2));
        if regs.len() < options.len() || entries.any(|pair| pair[0].1 == pair[1].1) {
            options.sort_by(|a, b| b.0.total_cmp(&a.0));
        }
        for (_, entry, reg) in options {
            if self.pieces.of_entry[entry].is_none() && self.free().contains(reg) {
                self.settle(block, entry, reg);
            }
        }
        for entry in residence.needed_entries(block) {
            let value = residence.entries[entry].value;
            if self.pieces.of_entry[entry].is_none() {
                let reg = self.choose(value, self.wishes.of_entry[entry], self.free());
                self.settle(block, entry, reg);
            }
            self.values[value].expected_in = Some(self.pieces.all[self.pieces.of_entry[entry].unwrap()].reg);
        }
    }

    /// The registers that are worth something to each entry, with what they are worth.
    fn options(&self, block: Block) -> Vec<(f32, EntryId, PReg)> {
        let (problem, residence) = (self.problem, self.residence);
        let edges =
            problem.cfg.predecessors(block).iter().map(|&from| (residence.links(from, block), problem.frequency(from)));
        let edges: SmallVec<[_; 4]> = edges.collect();
        let (mut options, mut votes) = (Vec::with_capacity(32), Votes::new());
        for (rank, entry) in
            residence.entries(block).enumerate().filter(|&(_, entry)| residence.entries[entry].is_needed)
        {
            votes.clear();
            for &(links, frequency) in &edges {
                if let Some(piece) = links[rank].0.exit.expand().and_then(|exit| self.pieces.of_exit[exit].expand()) {
                    vote(&mut votes, self.pieces.all[piece].reg, frequency);
                }
            }
            let wish = &self.wishes[self.wishes.of_entry[entry]];
            wish.want.into_iter().for_each(|reg| vote(&mut votes, reg, 0.0));
            // A saved register that is not in its place would have to be moved there in the end.
            let home = problem.saved_register(residence.entries[entry].value).filter(|&reg| reg != PReg::RA);
            options.extend(home.map(|reg| (f32::INFINITY, entry, reg)));
            // A move that is put off is no dearer than one that is made now, and may never be reached.
            let worths = votes.iter().map(|&(reg, arrivals)| (1.01 * arrivals + wish.worth(reg), entry, reg));
            options.extend(worths.filter(|&(worth, ..)| worth > 0.0));
        }
        options
    }

    #[inline]
    fn settle(&mut self, block: Block, entry: EntryId, reg: PReg) {
        let value = self.residence.entries[entry].value;
        let piece = self.add_piece(value, reg, Point::arriving(self.problem.first_inst(block)), Birth::Given);
        self.pieces.of_entry[entry] = piece.into();
        self.hold(value, piece, self.wishes.of_entry[entry]);
    }
}

fn vote(votes: &mut Votes, reg: PReg, weight: f32) {
    match votes.iter_mut().find(|(other, _)| *other == reg) {
        Some((_, total)) => *total += weight,
        None => votes.push((reg, weight)),
    }
}
