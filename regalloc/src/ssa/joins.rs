//! The registers at the start of a block.
//!
//! A value keeps the register that it has in the predecessors. Where they disagree, or a loop would only have to move
//! it again, the options are ranked by the moves that each saves, and the edges make up the difference.

use nova_ir::Block;
use nova_mips::PReg;
use nova_mips::mir::VReg;
use smallvec::SmallVec;

use super::assign::{Assigner, Birth};
use super::grid::{Cell, Table};
use super::pieces::{Piece, PieceId};
use super::regs::Regs;
use crate::shared::points::Point;

/// About one for each register.
const USUAL_VOTES: usize = 32;

/// How often an entry's value arrives in one register.
#[derive(Clone, Copy)]
struct Vote {
    reg: PReg,
    arrivals: f32,
    /// The same entry's vote for another register.
    next: Option<u16>,
}

/// The votes at one join. There are no more than entries times registers.
#[derive(Default)]
pub(super) struct Ballot {
    first: Table<Option<u16>>,
    votes: Vec<Vote>,
    /// The registers that are worth something to each entry, with what they are worth.
    options: Vec<(f32, Cell, PReg)>,
}

impl Ballot {
    #[inline]
    fn vote(&mut self, entry: Cell, reg: PReg, arrivals: f32) {
        let fresh = self.votes.len() as u16;
        let mut index = *self.first[entry].get_or_insert(fresh);
        while let Some(vote) = self.votes.get_mut(usize::from(index)) {
            if vote.reg == reg {
                vote.arrivals += arrivals;
                return;
            }
            index = *vote.next.get_or_insert(fresh);
        }
        self.votes.push(Vote { reg, arrivals, next: None });
    }
}

impl Assigner<'_> {
    #[inline]
    pub fn enter(&mut self, block: Block, start: Point) {
        let (grid, residence) = (self.grid, self.residence);
        let Some(edge) = grid.only_way_in(block) else { return self.join(block, start) };
        residence.for_each_carried(
            grid,
            edge,
            #[inline(always)]
            |source, entry| {
                let source = self.pieces.of_exit[source].unwrap();
                let piece = self.settle(entry, self.pieces.all[source].reg, start);
                self.pieces.add_affinity([source, piece], edge.frequency, Some(edge.id));
            },
        );
    }

    /// Gives the edges into joins their affinities, once the pieces on both sides are known.
    pub fn tie_joins(&mut self) {
        let (grid, pieces) = (self.grid, &mut self.pieces);
        for edge in grid.edges.iter().filter(|edge| edge.is_jump && grid.only_way_in(edge.to).is_none()) {
            self.residence.for_each_carried(
                grid,
                edge,
                #[inline(always)]
                |source, entry| {
                    let pair = [pieces.of_exit[source].unwrap(), pieces.of_entry[entry].unwrap()];
                    pieces.add_affinity(pair, edge.frequency, Some(edge.id));
                },
            );
        }
    }

    #[inline(never)]
    fn join(&mut self, block: Block, start: Point) {
        let (grid, residence) = (self.grid, self.residence);
        let needed: u32 = grid.strips(block).map(|strip| residence.strips[strip].entry.needed.count_ones()).sum();
        let complete = self.pieces.all.len() + needed as usize;
        self.count_votes(block);
        let contested = self.list_options(block);
        self.take_options(contested, start);
        if self.pieces.all.len() < complete {
            self.choose_for_the_rest(block, start);
        }
    }

    /// Gives each entry the best of its options that is still free. Only those in `contested` registers need ranking.
    fn take_options(&mut self, contested: Regs, start: Point) {
        let mut options = std::mem::take(&mut self.ballot.options);
        options.retain(|&(_, entry, reg)| {
            if !contested.contains(reg) {
                self.settle_at_join(entry, reg, start);
            }
            contested.contains(reg)
        });
        options.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| self.seniority(a.1).cmp(&self.seniority(b.1))));
        for (_, entry, reg) in options.drain(..) {
            if self.pieces.of_entry[entry].is_none() && self.free().contains(reg) {
                self.settle_at_join(entry, reg, start);
            }
        }
        self.ballot.options = options;
    }

    /// On a tie the older value wins, and a parameter is the youngest.
    fn seniority(&self, entry: Cell) -> (bool, VReg) {
        (!entry.is_in(self.grid.live_in(entry.strip())), self.grid.values[entry])
    }

    fn choose_for_the_rest(&mut self, block: Block, start: Point) {
        let (grid, residence) = (self.grid, self.residence);
        let entries = grid.strips(block).flat_map(|strip| strip.cells(residence.strips[strip].entry.needed));
        let mut homeless: SmallVec<[Cell; 16]> =
            entries.filter(|&entry| self.pieces.of_entry[entry].is_none()).collect();
        homeless.sort_unstable_by_key(|&entry| self.seniority(entry));
        for entry in homeless {
            let reg =
                self.choose(grid.values[entry], grid.bank(entry.strip()), self.wishes.of_entry[entry], self.free());
            self.settle_at_join(entry, reg, start);
        }
    }

    /// A predecessor that has not been visited yet has no pieces, and so no vote.
    fn count_votes(&mut self, block: Block) {
        let (grid, pieces, ballot) = (self.grid, &self.pieces, &mut self.ballot);
        ballot.first.reset(grid.row(block), None);
        ballot.votes.clear();
        ballot.votes.reserve(USUAL_VOTES);
        for edge in grid.incoming(block) {
            self.residence.for_each_carried(grid, edge, |source, entry| {
                if let Some(reg) = pieces.register(pieces.of_exit[source]) {
                    ballot.vote(entry, reg, edge.frequency);
                }
            });
        }
    }

    /// Gives the registers that are an option for several entries, or one of several options for an entry.
    fn list_options(&mut self, block: Block) -> Regs {
        let (grid, ballot) = (self.grid, &mut self.ballot);
        let (mut claimed, mut contested) = (Regs::EMPTY, Regs::EMPTY);
        ballot.options.reserve(USUAL_VOTES);
        for strip in grid.strips(block) {
            for entry in strip.cells(self.residence.strips[strip].entry.needed) {
                let (wish, earlier, mut own) =
                    (&self.wishes[self.wishes.of_entry[entry]], ballot.options.len(), Regs::EMPTY);
                wish.want.into_iter().for_each(|reg| ballot.vote(entry, reg, 0.0));
                // A saved register that is not in its place would have to be moved there in the end.
                let home = self.problem.saved_register(grid.values[entry]).filter(|&reg| reg != PReg::RA);
                let mut offer = |worth, reg| {
                    own.insert(reg);
                    ballot.options.push((worth, entry, reg));
                };
                home.into_iter().for_each(|reg| offer(f32::INFINITY, reg));
                let mut next = ballot.first[entry];
                while let Some(vote) = next.map(|index| ballot.votes[usize::from(index)]) {
                    // A move that is put off is no dearer than one that is made now, and may never be reached.
                    let worth = 1.01 * vote.arrivals + wish.worth(vote.reg);
                    if worth > 0.0 && home != Some(vote.reg) {
                        offer(worth, vote.reg);
                    }
                    next = vote.next;
                }
                contested |= if ballot.options.len() > earlier + 1 { own } else { own & claimed };
                claimed |= own;
            }
        }
        contested
    }

    #[inline(always)]
    fn settle(&mut self, entry: Cell, reg: PReg, start: Point) -> PieceId {
        let piece = self.pieces.all.push(Piece::new(entry, reg, start, self.block_end));
        self.pieces.of_entry[entry] = piece.into();
        self.occupy(entry, piece, reg, self.wishes.of_entry[entry]);
        piece
    }

    #[inline(always)]
    fn settle_at_join(&mut self, entry: Cell, reg: PReg, start: Point) {
        let (piece, value) = (self.settle(entry, reg, start), self.grid.values[entry]);
        self.outlooks[value].expected_in = Some(reg);
        if self.trace.is_recording() && entry == self.grid.home(value) {
            self.explain(piece, Birth::Given);
        }
    }
}
