//! Assignment at an instruction with fixed, tied, early or late operands, or with clobbers.
//!
//! Every value lets go of its register, and takes it back if it may: the needs with the fewest options go first, so each
//! is met. Whatever ends up elsewhere is one parallel move before the instruction.

use nova_mips::mir::{Access, Constraint, InstId, VReg};
use nova_mips::{PReg, RegSet};
use smallvec::SmallVec;

use super::assign::Assigner;
use super::pieces::{Birth, PieceId, Point};
use super::spill::lasting_fixed_use;
use super::wishes::WishId;

/// A value that is in a register before the instruction, or that the instruction uses.
#[derive(Clone, Copy)]
struct Tenant {
    value: VReg,
    wish: WishId,
    /// Where it is before the edits, unless that is memory.
    old: Option<(PieceId, PReg)>,
    /// Its own piece during the instruction, apart from the copies that fixed and tied uses get.
    new: Option<PieceId>,
    is_kept: bool,
    has_free_use: bool,
    has_late_use: bool,
}

impl Tenant {
    /// Whether it needs a register that nothing overwrites.
    fn spans(&self) -> bool {
        self.is_kept || self.has_late_use
    }
}

struct Shuffle {
    inst: InstId,
    tenants: SmallVec<[Tenant; 32]>,
    /// The allocatable registers that are not spoken for while the uses are read.
    open: RegSet,
    /// The registers that the instruction overwrites.
    doomed: RegSet,
    /// The registers that tenants are in now, which others should leave to them.
    homes: RegSet,
    /// The piece in each register while the uses are read.
    placed: SmallVec<[(PReg, PieceId); 32]>,
}

impl Shuffle {
    fn tenant(&self, value: VReg) -> usize {
        self.tenants.iter().position(|tenant| tenant.value == value).expect("every used value is a tenant")
    }

    fn lasting(&self) -> RegSet {
        self.open - self.doomed
    }
}

impl Assigner<'_> {
    pub fn constrained(&mut self, inst: InstId) {
        let mut shuffle = self.vacate(inst);
        self.place_spanning_values(&mut shuffle);
        let spanning_defs = self.place_spanning_defs(&mut shuffle);
        self.place_uses(&mut shuffle);
        self.note_occupied(Point::reading(inst), shuffle.placed.iter().map(|&(reg, _)| reg).collect());
        self.place_defs(&shuffle, &spanning_defs);
    }

    fn vacate(&mut self, inst: InstId) -> Shuffle {
        let (problem, homes) = (self.problem, self.taken);
        let tenant = |value, wish, old| Tenant {
            value,
            wish,
            old,
            new: None,
            is_kept: true,
            has_free_use: false,
            has_late_use: false,
        };
        let mut tenants = SmallVec::<[Tenant; 32]>::new();
        for reg in homes.iter() {
            let value = self.holder[reg.index()].unwrap();
            let piece = self.release(value, Point::arriving(inst));
            tenants.push(tenant(value, self.values[value].wish, piece.map(|piece| (piece, reg))));
        }
        for (number, op) in problem.numbered_operands(inst).filter(|(_, op)| op.access.is_use()) {
            let at = tenants.iter().position(|tenant| tenant.value == op.vreg).unwrap_or(tenants.len());
            if at == tenants.len() {
                tenants.push(tenant(op.vreg, WishId::default(), None));
            }
            tenants[at].wish = self.wishes.of_operand[number];
            tenants[at].is_kept = self.is_kept(inst, op.vreg);
            tenants[at].has_free_use |= op.is_free_use();
            tenants[at].has_late_use |= op.is_free_use() && op.access == Access::LateUse;
        }
        let demands = problem.demands(inst);
        let open = problem.registers.allocatable() - demands.before;
        Shuffle { inst, tenants, open, doomed: demands.after, homes, placed: SmallVec::new() }
    }

    /// The piece that has a tenant's value in a register: its old one if it was there, and else a new one.
    fn put(&mut self, shuffle: &mut Shuffle, tenant: usize, reg: PReg) -> PieceId {
        if let Some(&(_, piece)) = shuffle.placed.iter().find(|&&(other, _)| other == reg) {
            return piece;
        }
        let (Tenant { value, old, .. }, reading) = (shuffle.tenants[tenant], Point::reading(shuffle.inst));
        let piece = match old {
            Some((piece, old)) if old == reg => piece,
            Some((piece, _)) if self.problem.remat_cost(value) != Some(1) => {
                self.add_piece(value, reg, reading, Birth::Copied(piece))
            }
            _ => self.add_piece(value, reg, reading, Birth::Fetched),
        };
        self.pieces.all[piece].end = reading;
        shuffle.open.remove(reg);
        shuffle.placed.push((reg, piece));
        piece
    }

    /// Picks from a set, sparing the registers that other tenants could stay in.
    fn pick(&mut self, shuffle: &Shuffle, value: VReg, wish: WishId, from: RegSet) -> PReg {
        let vacant = (from - shuffle.homes) & self.problem.bank(value).registers();
        self.choose(value, wish, if vacant.is_empty() { from } else { vacant })
    }

    fn place_spanning_values(&mut self, shuffle: &mut Shuffle) {
        let (problem, inst) = (self.problem, shuffle.inst);
        let lodging = |tenant: &Tenant| lasting_fixed_use(problem, inst, tenant.value).filter(|_| !tenant.has_free_use);
        // A value that a fixed use leaves in a lasting register may also stay where it is, if there is room for both.
        let mut spare = nova_mips::Bank::ALL.map(|bank| (shuffle.lasting() & bank.registers()).len());
        let others = shuffle
            .tenants
            .iter()
            .filter(|tenant| (tenant.spans() || tenant.has_free_use) && lodging(tenant).is_none())
            .map(|tenant| tenant.value);
        let defs =
            problem.operands(inst).iter().filter(|op| op.access.is_def() && op.fixed().is_none()).map(|op| op.vreg);
        for value in others.chain(defs) {
            spare[problem.bank(value) as usize] = spare[problem.bank(value) as usize].saturating_sub(1);
        }
        for at in 0..shuffle.tenants.len() {
            let tenant = shuffle.tenants[at];
            let home = tenant.old.map(|(_, reg)| reg).filter(|&reg| shuffle.lasting().contains(reg));
            let spare = &mut spare[problem.bank(tenant.value) as usize];
            let reg = match (home, tenant.spans().then(|| lodging(&tenant))) {
                (_, None) => None,
                (home, Some(None)) => home,
                (Some(home), Some(Some(_))) if *spare > 0 => {
                    *spare -= 1;
                    Some(home)
                }
                (_, Some(lodging)) => lodging,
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
            let piece = if let Constraint::Tied(used) = op.constraint {
                let at = shuffle.tenant(problem.operands(inst)[usize::from(used)].vreg);
                let home = shuffle.tenants[at].old.map(|(_, reg)| reg).filter(|&reg| shuffle.lasting().contains(reg));
                let reg = home.unwrap_or_else(|| self.pick(shuffle, op.vreg, wish, shuffle.lasting()));
                let piece = self.put(shuffle, at, reg);
                self.read(problem.operand_numbers(inst).start + usize::from(used), piece);
                // The value's other uses can read it there too.
                shuffle.tenants[at].new.get_or_insert(piece);
                piece
            } else {
                let reg = op.fixed().unwrap_or_else(|| self.pick(shuffle, op.vreg, wish, shuffle.lasting()));
                let piece = self.add_piece(op.vreg, reg, Point::reading(inst), Birth::Given);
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
        let operands = problem.numbered_operands(inst);
        for tenant in shuffle.tenants.iter().filter(|tenant| tenant.is_kept) {
            self.hold(tenant.value, tenant.new.expect("a value that is kept has a place"), tenant.wish);
        }
        let mut busy = RegSet::EMPTY;
        for (number, _) in operands.clone().filter(|(_, op)| op.access == Access::LateUse) {
            let piece = &mut self.pieces.all[self.pieces.of_operand[number].unwrap()];
            piece.end = Point::writing(inst);
            busy.insert(piece.reg);
        }
        busy |= spanning.iter().map(|&(_, piece)| self.pieces.all[piece].reg).collect();
        for (number, op) in operands.filter(|(_, op)| op.access.is_def()) {
            let piece = spanning.iter().find(|&&(other, _)| other == number).map(|&(_, piece)| piece);
            let free = self.free() - shuffle.doomed - busy;
            let is_dropped = !self.residence.keeps[number] && problem.remat_cost(op.vreg).is_some();
            if !is_dropped {
                let piece = piece.unwrap_or_else(|| {
                    let reg = op.fixed().unwrap_or_else(|| self.choose_for_def(inst, number, op, free));
                    self.add_piece(op.vreg, reg, Point::writing(inst), Birth::Given)
                });
                self.pieces.all[piece].is_pinned |= op.fixed().is_some();
                self.define(inst, number, op, piece);
            }
        }
        self.finish_defs(inst, busy);
    }
}
