//! Proves an allocation right by symbolic dataflow, sharing no analysis with the allocators.
//!
//! Each use makes a claim: this location holds this value. Claims are carried backward, through edits, copies and block
//! arguments, along every path, until each meets the definition that makes it true. Anything else that writes the
//! location refutes it. A claim is followed into a block once, so the work is that of liveness analysis.

use std::fmt;

use cranelift_entity::{EntityRef, SecondaryMap};
use nova_ir::graph::Lists;
use nova_ir::{Block, Module, Type, require};
use nova_mips::mir::{Access, Constraint, InstId, VReg};
use nova_mips::text::{display_inst, display_vreg};
use nova_mips::{PReg, RegSet};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::{Allocation, Edit, Location, Operand, Problem, Source};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CheckError {
    /// An operand's register, or an edit, breaks a rule of the contract by itself.
    Malformed { at: InstId, rule: String },
    /// A use would not read its value.
    WrongValue { at: InstId, expected: VReg, register: PReg, found: Found },
}

/// What a use would read in place of its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    /// Another value, made by or before this instruction.
    Value(VReg, InstId),
    Clobbered(InstId),
    /// The value, moved with another width before this instruction.
    Truncated(InstId),
    /// The value, but kept over this instruction in a register that may not be allocated.
    Outside(PReg, InstId),
    Nothing,
}

impl CheckError {
    /// Says what is wrong, with the instructions and values spelled as in machine IR.
    pub fn display<'a>(&'a self, problem: &'a Problem, module: &'a Module) -> impl fmt::Display {
        let inst = move |id| display_inst(module, problem.function(), problem.inst(id));
        let value = move |vreg| display_vreg(module, problem.function(), vreg);
        fmt::from_fn(move |f| match *self {
            CheckError::Malformed { at, ref rule } => write!(f, "at `{}`: {rule}", inst(at)),
            CheckError::WrongValue { at, expected, register, found } => {
                write!(f, "`{}` expects {} in {register}, but on some path it holds ", inst(at), value(expected))?;
                match found {
                    Found::Value(other, at) => write!(f, "{}, from `{}`", value(other), inst(at)),
                    Found::Clobbered(at) => write!(f, "what `{}` left when it clobbered the register", inst(at)),
                    Found::Truncated(at) => write!(f, "only part of it, after an edit before `{}`", inst(at)),
                    Found::Outside(reg, at) => {
                        write!(f, "it through {reg}, which may not be allocated, at `{}`", inst(at))
                    }
                    Found::Nothing => f.write_str("nothing: no value was put there"),
                }
            }
        })
    }
}

pub fn check(problem: &Problem, allocation: &Allocation) -> Result<(), CheckError> {
    check_form(problem, allocation)?;
    let mut checker = Checker {
        problem,
        allocation,
        edits: allocation.edits_by_inst(problem),
        originals: originals(problem),
        waiting: SecondaryMap::new(),
        seen: FxHashSet::default(),
        claims: FxHashMap::default(),
    };
    problem.order().iter().rev().try_for_each(|&block| checker.block(block, true))?;
    while problem.order().iter().any(|&block| !checker.waiting[block].is_empty()) {
        for &block in problem.order().iter().rev() {
            if !checker.waiting[block].is_empty() {
                checker.block(block, false)?;
            }
        }
    }
    Ok(())
}

/// The rules that need no dataflow.
fn check_form(problem: &Problem, allocation: &Allocation) -> Result<(), CheckError> {
    let entry = InstId::new(0);
    if allocation.registers.len() != problem.operand_count() {
        return Err(CheckError::Malformed {
            at: entry,
            rule: "the number of registers is not that of the operands".into(),
        });
    }
    for at in (0..problem.inst_count()).map(InstId::new) {
        check_operands(problem, allocation, at).map_err(|rule| CheckError::Malformed { at, rule })?;
    }
    for &(at, edit) in &allocation.edits {
        if at == entry || at.index() >= problem.inst_count() {
            return Err(CheckError::Malformed {
                at: entry,
                rule: "an edit is before the entry or after the end".into(),
            });
        }
        check_edit(problem, allocation, at, edit).map_err(|rule| CheckError::Malformed { at, rule })?;
    }
    Ok(())
}

fn check_operands(problem: &Problem, allocation: &Allocation, at: InstId) -> Result<(), String> {
    let (operands, registers) = (problem.operands(at), allocation.registers_of(problem, at));
    let mut written = problem.inst(at).clobbers.units();
    let (mut read, mut read_late, mut written_early) = (RegSet::EMPTY, RegSet::EMPTY, RegSet::EMPTY);
    for (operand, &reg) in operands.iter().zip(registers) {
        let Some(reg) = reg else {
            require(
                operand.access.is_def() && problem.remat_cost(operand.vreg).is_some(),
                "an operand has no register",
            )?;
            continue;
        };
        match operand.constraint {
            Constraint::Fixed(wanted) => require(reg == wanted, "a fixed operand is in another register")?,
            Constraint::Tied(used) => require(registers[usize::from(used)] == Some(reg), "tied operands differ")?,
            Constraint::Any => {
                require(problem.registers.of_bank(operand.bank).contains(reg), "a register is not one to allocate")?;
            }
        }
        require(operand.access.is_use() || !written.intersects(reg.units()), "a register is written twice")?;
        match operand.access {
            Access::Use => read |= reg.units(),
            Access::LateUse => read_late |= reg.units(),
            Access::Def => written |= reg.units(),
            Access::EarlyDef => (written, written_early) = (written | reg.units(), written_early | reg.units()),
        }
    }
    require(!written_early.intersects(read), "an early def overwrites a use")?;
    require(!written.intersects(read_late), "a late use is overwritten")
}

fn check_edit(problem: &Problem, allocation: &Allocation, at: InstId, edit: Edit) -> Result<(), String> {
    let exists = |vreg: VReg| vreg.index() < problem.vreg_count();
    require(edit.value().is_none_or(exists), "an edit names no value of the function")?;
    let bank = nova_mips::Bank::of(edit.ty(problem));
    let is_valid = |location| match location {
        Location::Register(reg) => bank.registers().contains(reg),
        Location::Slot(slot) => slot.as_u32() < allocation.slot_count,
    };
    require(is_valid(edit.destination()), "an edit writes a register of the other bank, or a slot that is not there")?;
    if let Location::Register(reg) = edit.destination() {
        let is_fixed_use = |op: &Operand| op.access.is_use() && op.fixed() == Some(reg);
        let is_allowed = problem.registers.allocatable().contains(reg) || problem.operands(at).iter().any(is_fixed_use);
        require(is_allowed, "an edit writes a register that is not one to allocate")?;
    }
    match (edit.source(), edit.value()) {
        (Source::At(from), _) => {
            require(is_valid(from), "an edit reads a register of the other bank, or a slot that is not there")
        }
        (Source::Remat, value) => {
            require(value.and_then(|value| problem.remat_cost(value)).is_some(), "the value cannot be rematerialised")
        }
    }
}

/// For the result of a copy, the value that it is a copy of in the end. The two are equal wherever both are live.
fn originals(problem: &Problem) -> SecondaryMap<VReg, Option<VReg>> {
    let mut originals: SecondaryMap<VReg, Option<VReg>> = SecondaryMap::new();
    for (to, from) in (0..problem.inst_count()).filter_map(|inst| problem.as_copy(InstId::new(inst))) {
        originals[to] = originals[from].or(Some(from));
    }
    originals
}

#[derive(Clone, Copy)]
struct Claim {
    value: VReg,
    /// The width with which the slot is read, if the location is one.
    read_as: Type,
    /// The use that made the claim.
    user: (InstId, VReg, PReg),
}

impl Claim {
    fn refuted(self, found: Found) -> CheckError {
        let (at, expected, register) = self.user;
        CheckError::WrongValue { at, expected, register, found }
    }
}

type Claims = SmallVec<[Claim; 1]>;

struct Checker<'a> {
    problem: &'a Problem<'a>,
    allocation: &'a Allocation,
    edits: Lists<InstId, Edit>,
    originals: SecondaryMap<VReg, Option<VReg>>,
    /// The claims at the end of each block that have not been followed yet.
    waiting: SecondaryMap<Block, Vec<(Location, Claim)>>,
    seen: FxHashSet<(Block, Location, VReg, Type)>,
    /// The claims at the current point.
    claims: FxHashMap<Location, Claims>,
}

impl Checker<'_> {
    fn original(&self, value: VReg) -> VReg {
        self.originals[value].unwrap_or(value)
    }

    fn claim(&mut self, location: Location, claim: Claim) {
        let claims = self.claims.entry(location).or_default();
        if !claims.iter().any(|other| (other.value, other.read_as) == (claim.value, claim.read_as)) {
            claims.push(claim);
        }
    }

    fn take(&mut self, location: Location) -> Claims {
        self.claims.remove(&location).unwrap_or_default()
    }

    /// Follows the waiting claims, and on the first visit those of the block's own uses, to the block's start.
    fn block(&mut self, block: Block, with_uses: bool) -> Result<(), CheckError> {
        let problem = self.problem;
        for (location, claim) in std::mem::take(&mut self.waiting[block]) {
            self.claim(location, claim);
        }
        for inst in problem.insts(block).rev() {
            self.instruction(inst, with_uses)?;
            for index in (0..self.edits[inst].len()).rev() {
                self.edit(self.edits[inst][index], inst)?;
            }
        }
        let params: FxHashMap<VReg, usize> = problem.params(block).iter().copied().zip(0..).collect();
        for (location, claims) in std::mem::take(&mut self.claims) {
            for claim in claims {
                if problem.cfg.predecessors(block).is_empty() {
                    return Err(claim.refuted(Found::Nothing));
                }
                for &from in problem.cfg.predecessors(block) {
                    let value =
                        params.get(&claim.value).map_or(claim.value, |&index| self.original(problem.args(from)[index]));
                    if self.seen.insert((from, location, value, claim.read_as)) {
                        self.waiting[from].push((location, Claim { value, ..claim }));
                    }
                }
            }
        }
        Ok(())
    }

    fn instruction(&mut self, inst: InstId, with_uses: bool) -> Result<(), CheckError> {
        let (problem, allocation) = (self.problem, self.allocation);
        let operands =
            problem.numbered_operands(inst).filter_map(|(number, op)| Some((op, allocation.registers[number]?)));
        for (op, reg) in operands.clone().filter(|(op, _)| op.access.is_def()) {
            let value = self.original(op.vreg);
            if let Some(claim) = self.take(reg.into()).into_iter().find(|claim| claim.value != value) {
                return Err(claim.refuted(Found::Value(op.vreg, inst)));
            }
        }
        // What is left lives through the instruction.
        for reg in problem.clobbers(inst).iter() {
            self.take(reg.into()).first().map_or(Ok(()), |claim| Err(claim.refuted(Found::Clobbered(inst))))?;
        }
        let is_bank_register = |reg: &PReg| reg.bank().registers().contains(*reg);
        let all: RegSet = RegSet::span(PReg::ZERO, PReg::F31);
        for reg in (all - problem.registers.allocatable()).iter().filter(is_bank_register) {
            self.take(reg.into()).first().map_or(Ok(()), |claim| Err(claim.refuted(Found::Outside(reg, inst))))?;
        }
        for (op, reg) in operands.filter(|(op, _)| with_uses && op.access.is_use()) {
            self.claim(
                reg.into(),
                Claim { value: self.original(op.vreg), read_as: Type::Void, user: (inst, op.vreg, reg) },
            );
        }
        Ok(())
    }

    fn edit(&mut self, edit: Edit, at: InstId) -> Result<(), CheckError> {
        let ty = edit.ty(self.problem);
        for claim in self.take(edit.destination()) {
            let is_whole =
                ty.bytes() >= self.problem.ty(claim.value).bytes() && [Type::Void, ty].contains(&claim.read_as);
            match (edit.source(), edit.value()) {
                (Source::Remat, Some(value)) if value != claim.value => {
                    return Err(claim.refuted(Found::Value(value, at)));
                }
                (Source::Remat, _) => {}
                _ if !is_whole => return Err(claim.refuted(Found::Truncated(at))),
                (Source::At(from @ Location::Slot(_)), _) => self.claim(from, Claim { read_as: ty, ..claim }),
                (Source::At(from), _) => self.claim(from, Claim { read_as: Type::Void, ..claim }),
            }
        }
        Ok(())
    }
}
