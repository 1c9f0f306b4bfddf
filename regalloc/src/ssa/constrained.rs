//! Assignment at an instruction with fixed, tied, early or late operands, or with clobbers.
//!
//! Every value in question lets go of its register, and takes it back if it may: the needs with the fewest options go
//! first, so each is met. Whatever ends up elsewhere is one parallel move before the instruction.
//!
//! Needs: the room that [`super::spill`] has left for the instruction.

use nova_mips::mir::{Access, InstId, VReg};
use nova_mips::{Bank, PReg};
use smallvec::SmallVec;

use super::assign::{Assigner, Birth};
use super::grid::Cell;
use super::pieces::PieceId;
use super::regs::Regs;
use super::wishes::WishId;
use crate::shared::points::Point;

/// A value that the instruction uses, or whose register it takes.
#[derive(Clone, Copy)]
pub(super) struct Tenant {
    cell: Cell,
    value: VReg,
    bank: Bank,
    wish: WishId,
    /// Where it is before the edits, unless that is memory.
    old: Option<(PieceId, PReg)>,
    /// Its own piece during the instruction, apart from the copies that fixed and tied uses get.
    new: Option<PieceId>,
    is_kept: bool,
    has_free_use: bool,
    has_late_use: bool,
    /// The register in which a fixed use wants it, if it can live on there.
    lodging: Option<PReg>,
}

impl Tenant {
    /// Whether it needs a register that nothing overwrites.
    fn spans(&self) -> bool {
        self.is_kept || self.has_late_use
    }

    /// A free use needs a register of its own all the same.
    fn lodging(&self) -> Option<PReg> {
        self.lodging.filter(|_| !self.has_free_use)
    }
}

struct Shuffle {
    inst: InstId,
    tenants: Vec<Tenant>,
    /// The allocatable registers that are not spoken for while the uses are read.
    open: Regs,
    /// The registers that the instruction overwrites.
    doomed: Regs,
    /// The registers that tenants are in now, which others should leave to them.
    homes: Regs,
    /// The piece in each register while the uses are read.
    placed: SmallVec<[(PReg, PieceId); 16]>,
}

impl Shuffle {
    fn tenant(&self, value: VReg) -> usize {
        self.tenants.iter().position(|tenant| tenant.value == value).expect("every used value is a tenant")
    }

    fn lasting(&self) -> Regs {
        self.open - self.doomed
    }
}

impl Assigner<'_> {
    #[inline(never)]
    pub fn constrained(&mut self, inst: InstId) {
        let (demands, homes) = (self.problem.demands(inst), self.taken);
        let mut tenants = std::mem::take(&mut self.tenants);
        self.vacate(inst, &mut tenants);
        let (open, doomed) = (self.free() - demands.before.into(), demands.after.into());
        let mut shuffle = Shuffle { inst, tenants, open, doomed, homes, placed: SmallVec::new() };
        self.place_spanning_values(&mut shuffle);
        let spanning_defs = self.place_spanning_defs(&mut shuffle);
        self.place_uses(&mut shuffle);
        let occupied = shuffle.placed.iter().fold(self.taken, |occupied, &(reg, _)| occupied | reg.into());
        self.note_occupied(Point::reading(inst), occupied);
        self.place_defs(&shuffle, &spanning_defs);
        shuffle.tenants.clear();
        self.tenants = shuffle.tenants;
    }

    /// Takes the registers of the values that the instruction uses or displaces. The others stay where they are.
    fn vacate(&mut self, inst: InstId, tenants: &mut Vec<Tenant>) {
        let (problem, grid, demands) = (self.problem, self.grid, self.problem.demands(inst));
        let uses = problem.numbered_operands(inst).filter(|(_, op)| op.access.is_use());
        let mut leaving = self.taken - (self.allocatable - (demands.before | demands.after).into());
        for (number, _) in uses.clone() {
            leaving |= self.pieces.register(self.pieces.of_exit[grid.cell(number)]).into();
        }
        let tenant = |cell, bank, wish, old| Tenant {
            cell,
            value: grid.values[cell],
            bank,
            wish,
            old,
            new: None,
            is_kept: true,
            has_free_use: false,
            has_late_use: false,
            lodging: None,
        };
        for reg in leaving.widen().iter() {
            let (cell, wish) = self.holders[reg.index()];
            let piece = self.release(cell, Point::arriving(inst));
            tenants.push(tenant(cell, reg.bank(), wish, piece.map(|piece| (piece, reg))));
        }
        let lasting = self.allocatable - demands.after.into();
        for (number, op) in uses {
            let at = tenants.iter().position(|tenant| tenant.value == op.vreg).unwrap_or(tenants.len());
            if at == tenants.len() {
                tenants.push(tenant(grid.cell(number), op.bank, WishId::NONE, None));
            }
            let tenant = &mut tenants[at];
            tenant.wish = self.wishes.of_operand[number];
            tenant.is_kept = self.residence.operands[number].keeps;
            tenant.has_free_use |= op.is_free_use();
            tenant.has_late_use |= op.is_free_use() && op.access == Access::LateUse;
            tenant.lodging = tenant.lodging.or(op.fixed().filter(|&reg| lasting.contains(reg)));
        }
    }

    /// The piece that has a tenant's value in a register: its old one if it was there, and else a new one.
    fn put(&mut self, shuffle: &mut Shuffle, tenant: usize, reg: PReg) -> PieceId {
        if let Some(&(_, piece)) = shuffle.placed.iter().find(|&&(other, _)| other == reg) {
            return piece;
        }
        let (Tenant { cell, value, old, .. }, reading) = (shuffle.tenants[tenant], Point::reading(shuffle.inst));
        let piece = match old {
            Some((piece, old)) if old == reg => piece,
            Some((piece, _)) if self.problem.remat_cost(value) != Some(1) => {
                self.add_piece(cell, reg, reading, Birth::Copied(piece))
            }
            _ => self.add_piece(cell, reg, reading, Birth::Fetched),
        };
        self.pieces.all[piece].end = reading;
        shuffle.open.remove(reg);
        shuffle.placed.push((reg, piece));
        piece
    }

    /// Picks from a set, sparing the registers that other tenants could stay in.
    fn pick(&mut self, shuffle: &Shuffle, value: VReg, wish: WishId, from: Regs) -> PReg {
        let bank = self.problem.bank(value);
        let vacant = (from - shuffle.homes) & bank.registers().into();
        self.choose(value, bank, wish, if vacant.is_empty() { from } else { vacant })
    }

    /// How many lasting registers of each bank are left once all that must have one has.
    fn spare_registers(&self, shuffle: &Shuffle) -> [usize; 2] {
        let mut spare = Bank::ALL.map(|bank| (shuffle.lasting().widen() & bank.registers()).len());
        let others = shuffle.tenants.iter().filter(|it| (it.spans() || it.has_free_use) && it.lodging().is_none());
        let defs = self.problem.operands(shuffle.inst).iter().filter(|op| op.access.is_def() && op.fixed().is_none());
        for bank in others.map(|tenant| tenant.bank).chain(defs.map(|op| op.bank)) {
            spare[bank as usize] = spare[bank as usize].saturating_sub(1);
        }
        spare
    }

    fn place_spanning_values(&mut self, shuffle: &mut Shuffle) {
        // A value that a fixed use leaves in a lasting register may also stay where it is, if there is room for both.
        let has_lodgers = shuffle.tenants.iter().any(|tenant| tenant.spans() && tenant.lodging().is_some());
        let mut spare = if has_lodgers { self.spare_registers(shuffle) } else { [0; 2] };
        for at in 0..shuffle.tenants.len() {
            let tenant = shuffle.tenants[at];
            let home = tenant.old.map(|(_, reg)| reg).filter(|&reg| shuffle.lasting().contains(reg));
            let spare = &mut spare[tenant.bank as usize];
            let reg = match (home, tenant.lodging()) {
                _ if !tenant.spans() => continue,
                (home, None) => home,
                (Some(home), Some(_)) if *spare > 0 => {
                    *spare -= 1;
                    Some(home)
                }
                (_, lodging) => lodging,
            };
            shuffle.tenants[at].new = reg.map(|reg| self.put(shuffle, at, reg));
        }
        for at in 0..shuffle.tenants.len() {
            let tenant = shuffle.tenants[at];
            if tenant.spans() && tenant.new.is_none() {
                let reg = self.pick(shuffle, tenant.value, tenant.wish, shuffle.lasting());
                shuffle.tenants[at].new = Some(self.put(shuffle, at, reg));
            }
        }
    }

    /// Gives the pieces of the early and the tied defs, by the numbers of their operands.
    fn place_spanning_defs(&mut self, shuffle: &mut Shuffle) -> SmallVec<[(usize, PieceId); 2]> {
        let (problem, inst) = (self.problem, shuffle.inst);
        let mut pieces = SmallVec::new();
        for (number, op) in
            problem.numbered_operands(inst).filter(|(_, op)| op.access == Access::EarlyDef || op.is_spanning_def())
        {
            let wish = self.wishes.of_operand[number];
            let piece = if let Some(used) = problem.tied_use(inst, op) {
                let at = shuffle.tenant(problem.operand(used).vreg);
                let home = shuffle.tenants[at].old.map(|(_, reg)| reg).filter(|&reg| shuffle.lasting().contains(reg));
                let reg = home.unwrap_or_else(|| self.pick(shuffle, op.vreg, wish, shuffle.lasting()));
                let piece = self.put(shuffle, at, reg);
                self.read(used, piece);
                // The value's other uses can read it there too.
                shuffle.tenants[at].new.get_or_insert(piece);
                piece
            } else {
                let reg = op.fixed().unwrap_or_else(|| self.pick(shuffle, op.vreg, wish, shuffle.lasting()));
                let piece = self.add_piece(self.grid.cell(number), reg, Point::reading(inst), Birth::Given);
                shuffle.open.remove(reg);
                shuffle.placed.push((reg, piece));
                piece
            };
            pieces.push((number, piece));
        }
        pieces
    }

    fn place_uses(&mut self, shuffle: &mut Shuffle) {
        for stays in [true, false] {
            for at in 0..shuffle.tenants.len() {
                let tenant = shuffle.tenants[at];
                let home = tenant.old.map(|(_, reg)| reg).filter(|&reg| shuffle.open.contains(reg));
                if tenant.has_free_use && tenant.new.is_none() && home.is_some() == stays {
                    let reg = home.unwrap_or_else(|| self.pick(shuffle, tenant.value, tenant.wish, shuffle.open));
                    shuffle.tenants[at].new = Some(self.put(shuffle, at, reg));
                }
            }
        }
        for (number, op) in
            self.problem.numbered_operands(shuffle.inst).filter(|(_, op)| op.access.is_use() && !op.is_tied_use)
        {
            let at = shuffle.tenant(op.vreg);
            let piece = op
                .fixed()
                .map(|reg| self.put(shuffle, at, reg))
                .or(shuffle.tenants[at].new)
                .expect("the use has a place");
            self.pieces.all[piece].is_pinned |= op.fixed().is_some();
            self.read(number, piece);
        }
    }

    fn place_defs(&mut self, shuffle: &Shuffle, spanning: &[(usize, PieceId)]) {
        let (problem, inst) = (self.problem, shuffle.inst);
        let (operands, states, writing) =
            (problem.numbered_operands(inst), &self.residence.operands, Point::writing(inst));
        let mut busy = Regs::EMPTY;
        for (number, _) in operands.clone().filter(|(_, op)| op.access == Access::LateUse) {
            let piece = &mut self.pieces.all[self.pieces.of_operand[number].unwrap()];
            piece.end = writing;
            busy.insert(piece.reg);
        }
        for tenant in shuffle.tenants.iter().filter(|tenant| tenant.is_kept) {
            self.hold(tenant.cell, tenant.new.expect("a value that is kept has a place"), tenant.wish);
        }
        spanning.iter().for_each(|&(_, piece)| busy.insert(self.pieces.all[piece].reg));
        for (number, op) in operands.clone().filter(|(_, op)| op.access.is_def()) {
            let piece = spanning.iter().find(|&&(other, _)| other == number).map(|&(_, piece)| piece);
            let free = self.free() - shuffle.doomed - busy;
            if states[number].keeps || problem.remat_cost(op.vreg).is_none() {
                let piece = piece.unwrap_or_else(|| match op.fixed() {
                    Some(reg) => self.add_piece(self.grid.cell(number), reg, writing, Birth::Given),
                    None => {
                        let source = problem.as_copy(inst).map(|_| self.pieces.of_operand[number + 1].unwrap());
                        self.add_result(number, writing, source, free)
                    }
                });
                self.pieces.all[piece].is_pinned |= op.fixed().is_some();
                self.define(number, piece);
            }
        }
        self.note_occupied(writing, self.taken | busy | shuffle.doomed);
        for (number, _) in operands.filter(|&(number, op)| op.access.is_def() && !states[number].keeps) {
            self.release(self.grid.cell(number), writing);
        }
    }
}
