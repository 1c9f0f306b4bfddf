//! Checks the rules of machine IR before allocation, in the blocks that the entry reaches.
//!
//! 1. It is in SSA, and operands and block arguments have the types that their places ask for.
//! 2. A block ends in its only terminator. Unless that is a plain jump, each successor has no other predecessor and no
//!    parameters.
//! 3. A physical operand is not allocatable, but for the `$ra` of a `ret`. Only a reserved register is written.
//! 4. Fixed registers are allocatable ones of the right bank, and one instruction's demands on them do not clash.
//! 5. An immediate fits its field, and is of a form that the target's assembler has.
//! 6. HI, LO and the float flag are written before they are read, in the same block, with no call between.
//! 7. A function that leaves a parameter unconstrained has at most ten of each bank. A call of it leaves as many
//!    arguments unconstrained, and fixes the others only in registers that the function does.

use cranelift_entity::SecondaryMap;
use nova_ir::graph::{Cfg, Dominators};
use nova_ir::{Block, Symbol, require};

use super::{Access, Area, Constraint, Function, Imm, Inst, InstId, Module, Operand, Part, Place, Reg, VReg};
use crate::convention::MOST_TAILORED_ARGUMENTS;
use crate::{Bank, Effect, ImmKind, Opcode, PReg, RegKind, RegSet, Role, Target, classes};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct VerifyError {
    pub problem: String,
    /// The `source` of the instruction at fault.
    pub inst: Option<InstId>,
}

impl VerifyError {
    pub(super) fn at(inst: &Inst, problem: impl Into<String>) -> VerifyError {
        VerifyError { problem: problem.into(), inst: inst.source.expand() }
    }
}

type Check = Result<(), String>;

/// Checks what functions must agree on. Each has been checked alone.
pub fn module(module: &Module) -> Result<(), VerifyError> {
    let mut callees: SecondaryMap<Symbol, (Arguments, bool)> = SecondaryMap::new();
    for func in &module.functions {
        let (entry, params) = (func.entry_inst(), Arguments::of(func, func.entry_inst(), true));
        let count = |bank| entry.operands.iter().filter_map(|op| op.vreg()).filter(|&it| func.bank(it) == bank).count();
        if !params.free.is_empty() && Bank::ALL.into_iter().any(|bank| count(bank) > MOST_TAILORED_ARGUMENTS) {
            return Err(VerifyError::at(entry, "with more than ten parameters of a class, each needs a register"));
        }
        callees[func.symbol] = (params, func.tailored);
    }
    let uses_small_data = module
        .functions
        .iter()
        .flat_map(|func| func.insts.iter())
        .any(|inst| matches!(inst.imm, Imm::Address(Part::Near, ..)));
    for func in &module.functions {
        if uses_small_data && !func.reserved.contains(PReg::GP) {
            return Err(VerifyError::at(
                func.entry_inst(),
                "the program has small data, so every function must reserve `$gp`",
            ));
        }
        for inst in func.insts.iter() {
            let Some(Place::Symbol(symbol)) = inst.imm.place() else { continue };
            let is_data = module.shared.data[symbol].is_some();
            let verdict = if inst.opcode.info().imm == ImmKind::Callee {
                let agrees = Arguments::of(func, inst, false).suit(&callees[symbol].0);
                require(agrees, "the arguments with no register are not those that the callee takes; write `%x: $a0`")
                    .and(require(!is_data, "the callee is not a function"))
            } else {
                require(
                    is_data || !matches!(inst.imm, Imm::Address(Part::Near, ..)),
                    "only data of this file can be `near`",
                )
                .and(require(!callees[symbol].1, "a tailored function can only be called by name"))
            };
            verdict.map_err(|problem| VerifyError::at(inst, problem))?;
        }
    }
    Ok(())
}

/// Where a call passes its arguments, or a function takes them.
#[derive(Clone, Default)]
struct Arguments {
    free: Vec<Bank>,
    fixed: RegSet,
}

impl Arguments {
    fn of(func: &Function, inst: &Inst, are_defs: bool) -> Arguments {
        let operands = || inst.operands.iter().filter(|op| op.access.is_def() == are_defs);
        let free = operands().filter(|op| op.constraint == Constraint::Any).filter_map(|op| op.vreg());
        Arguments {
            free: free.map(|vreg| func.bank(vreg)).collect(),
            fixed: operands().filter_map(Operand::fixed_register).collect(),
        }
    }

    /// The callee may pick any register that it has not fixed, so the caller can fix no other.
    fn suit(&self, callee: &Arguments) -> bool {
        self.free == callee.free && (self.free.is_empty() || (self.fixed - callee.fixed).is_empty())
    }
}

pub fn function(func: &Function, target: Target) -> Result<(), VerifyError> {
    let cfg = Cfg::new(func);
    let mut verifier = Verifier { func, target, dominators: Dominators::new(&cfg), defined_in: SecondaryMap::new() };
    for &block in cfg.order() {
        let (data, insts) = (&func[block], &func.insts[block]);
        let fault = |inst| move |problem: String| VerifyError::at(inst, problem);
        data.params.iter().try_for_each(|&param| verifier.define(param, block)).map_err(fault(&insts[0]))?;
        let mut written = RegSet::EMPTY;
        for (index, inst) in insts.iter().enumerate() {
            let is_placed = inst.opcode.is_terminator() == (index + 1 == insts.len())
                && (inst.opcode == Opcode::Entry) == (block == func.entry() && index == 0);
            require(is_placed, "an entry or a terminator is out of place")
                .and(verifier.instruction(inst, block))
                .map_err(fault(inst))?;
            let needed = inst.opcode.info().implicit_uses - classes::RA.members;
            require(
                (needed - written).is_empty(),
                "this reads HI, LO or the float flag, which nothing in the block has just written",
            )
            .map_err(fault(inst))?;
            written = match inst.opcode {
                Opcode::Mul => written - inst.opcode.info().implicit_defs,
                _ if inst.effect() == Effect::Call => RegSet::EMPTY,
                _ => written | inst.opcode.info().implicit_defs,
            };
        }
        verifier.edges(block, &cfg).map_err(fault(func.terminator(block)))?;
    }
    Ok(())
}

struct Verifier<'a> {
    func: &'a Function,
    target: Target,
    dominators: Dominators,
    defined_in: SecondaryMap<VReg, Option<Block>>,
}

impl Verifier<'_> {
    fn define(&mut self, vreg: VReg, block: Block) -> Check {
        require(self.defined_in[vreg].replace(block).is_none(), "a value is defined twice")
    }

    fn available(&self, vreg: VReg, block: Block) -> Check {
        let is_defined = self.defined_in[vreg].is_some_and(|home| self.dominators.dominates(home, block));
        require(is_defined, "this reads a value that some path has not assigned")
    }

    fn edges(&self, block: Block, cfg: &Cfg) -> Check {
        let (func, data, ending) = (self.func, &self.func[block], self.func.terminator(block).opcode);
        let types = |values: &[VReg]| values.iter().map(|&value| func.vregs[value].ty).collect::<Vec<_>>();
        data.args.iter().try_for_each(|&arg| self.available(arg, block))?;
        require(data.frequency > 0.0 && data.frequency.is_finite(), "the block has no frequency")?;
        require(block != func.entry() || data.params.is_empty(), "the entry block has parameters")?;
        require(ending != Opcode::JumpTable || !data.successors.is_empty(), "the table is empty")?;
        data.successors.iter().try_for_each(|&to| {
            require(
                types(&data.args) == types(&func[to].params),
                "the arguments are not those that the target block takes",
            )?;
            require(ending == Opcode::Jump || cfg.predecessors(to).len() == 1, "an edge is critical")
        })
    }

    fn instruction(&mut self, inst: &Inst, block: Block) -> Check {
        let info = inst.opcode.info();
        require(
            self.target.has_release2() || !inst.opcode.needs_release2(),
            "SPIM and MARS do not have this instruction",
        )?;
        require(
            inst.operands.len() == info.roles.len() || inst.opcode.is_variadic(),
            "the number of operands is wrong",
        )?;
        let values =
            |defs: bool| inst.operands.iter().filter(move |op| op.access.is_def() == defs).filter_map(|op| op.vreg());
        values(false).try_for_each(|vreg| self.available(vreg, block))?;
        values(true).try_for_each(|vreg| self.define(vreg, block))?;
        inst.operands
            .iter()
            .enumerate()
            .try_for_each(|(index, operand)| self.operand(inst, operand, info.roles.get(index).copied()))?;
        let is_safe_to_clobber = |reg: PReg| reg.kind(self.func.reserved) != RegKind::Reserved || reg == PReg::AT;
        require(inst.clobbers.iter().all(is_safe_to_clobber), "a reserved register is clobbered")?;
        require(
            inst.clobbers.is_empty() || !inst.opcode.is_terminator() || inst.opcode == Opcode::TailCall,
            "a terminator has clobbers",
        )?;
        require(
            !info.implicit_defs.contains(PReg::RA) || inst.clobbers.contains(PReg::RA),
            "a call must clobber `$ra`",
        )?;
        fixed_registers(inst).and(self.immediate(inst))
    }

    fn physical_operand(&self, reg: PReg, operand: &Operand, role: Option<Role>) -> Check {
        let class = if operand.access.is_def() { classes::GPR32NONZERO } else { classes::GPR32 };
        let is_plain_word = matches!(role, Some(Role::Def(ty) | Role::Use(ty)) if Bank::of(ty) == Bank::Int)
            && operand.constraint == Constraint::Any;
        require(
            reg.kind(self.func.reserved) != RegKind::Allocatable,
            "an allocatable register is named; write `%x: $a0` to ask for one",
        )?;
        require(self.target.is_linux() || reg != PReg::AT, "`$at` belongs to the assembler")?;
        require(
            is_plain_word && class.members.contains(reg),
            &format!("{reg} cannot stand here; this needs a value or a {} register", class.name),
        )
    }

    fn operand(&self, inst: &Inst, operand: &Operand, role: Option<Role>) -> Check {
        let vreg = match operand.reg {
            Reg::Virtual(vreg) => vreg,
            Reg::Physical(PReg::RA) if inst.opcode == Opcode::Ret && role.is_some() => return Ok(()),
            Reg::Physical(reg) => return self.physical_operand(reg, operand, role),
        };
        let ty = self.func.vregs[vreg].ty;
        if let Some(role) = role.filter(|role| role.ty() != ty) {
            return Err(format!("an operand is an {ty}, but should be an {}", role.ty()));
        }
        match operand.constraint {
            Constraint::Any => {
                let is_free = role.is_some()
                    || inst.opcode == Opcode::Entry
                    || (inst.opcode.info().imm == ImmKind::Callee && operand.access == Access::Use);
                require(is_free, "this operand needs a register, as in `%x: $v0`")
            }
            Constraint::Fixed(reg) => {
                let is_allocatable = Bank::of(ty).registers().contains(reg) && !self.func.reserved.contains(reg);
                let is_kept = |reg: PReg| RegSet::CALLEE_SAVED.contains(reg) || reg == PReg::RA;
                let is_boundary = matches!(inst.effect(), Effect::Entry | Effect::Return);
                require(is_allocatable, "the fixed register cannot hold this value").and(require(
                    !(is_boundary && is_kept(reg)),
                    "a parameter or a result cannot be in a callee-saved register",
                ))
            }
            Constraint::Tied(used) => {
                let is_partner = |other: &Operand| {
                    (other.access, other.constraint) == (Access::Use, Constraint::Any)
                        && other.vreg().is_some_and(|other| self.func.bank(other) == Bank::of(ty))
                };
                let is_alone = inst.operands.iter().filter(|op| op.constraint == operand.constraint).count() == 1;
                let is_sound = operand.access == Access::Def
                    && is_alone
                    && role.is_some()
                    && inst.operands.get(usize::from(used)).is_some_and(is_partner);
                require(is_sound, "a def can only be tied to an unconstrained use of its bank")
            }
        }
    }

    fn immediate(&self, inst: &Inst) -> Check {
        let (kind, is_linux) = (inst.opcode.info().imm, self.target.is_linux());
        let adds = kind == ImmKind::Offset || inst.opcode == Opcode::Addiu;
        let fits = match (kind, inst.imm) {
            (ImmKind::None | ImmKind::Label | ImmKind::Safety, Imm::None)
            | (ImmKind::Safety, Imm::Safe(_))
            | (ImmKind::Word, Imm::Int(_)) => true,
            (ImmKind::Signed | ImmKind::Offset, Imm::Int(number)) => i16::try_from(number).is_ok(),
            (ImmKind::Unsigned, Imm::Int(number)) => u16::try_from(number).is_ok(),
            (ImmKind::Shift, Imm::Int(number)) => (0..32).contains(&number),
            (ImmKind::Field, Imm::Field { position, size }) => size > 0 && u32::from(position) + u32::from(size) <= 32,
            (ImmKind::Callee, Imm::Address(Part::Whole, Place::Symbol(_), 0))
            | (ImmKind::Table, Imm::Address(Part::Whole, Place::Table(_), 0)) => true,
            (ImmKind::Address, Imm::Frame(area, _)) => {
                area == Area::Incoming || (inst.opcode == Opcode::La && matches!(area, Area::Slot(_)))
            }
            (_, Imm::Frame(..)) => adds,
            (_, Imm::Address(Part::Near, ..)) => adds || kind == ImmKind::Address,
            (_, Imm::Address(Part::High, ..)) => is_linux && inst.opcode == Opcode::Lui,
            (_, Imm::Address(Part::Low, ..)) => is_linux && adds,
            (_, Imm::Address(Part::Whole, ..)) if is_linux => inst.opcode == Opcode::La,
            (ImmKind::Address | ImmKind::Offset, Imm::Address(Part::Whole, _, offset)) => offset >= 0,
            _ => false,
        };
        require(fits, "the immediate does not fit this instruction on this target")
    }
}

/// Whether an instruction's fixed registers can all be had at once.
fn fixed_registers(inst: &Inst) -> Check {
    let fixed = || inst.operands.iter().filter_map(|op| Some((op, op.fixed_register()?)));
    let clash = |a: &Operand, b: &Operand| {
        !matches!((a.access, b.access), (Access::Use, Access::Def) | (Access::Def, Access::Use))
    };
    let is_clobbered =
        |(op, reg): (&Operand, PReg)| op.access != Access::Use && inst.clobbers.overlapping().contains(reg);
    let clashes =
        fixed().enumerate().any(|(index, (a, reg))| fixed().take(index).any(|(b, other)| reg == other && clash(a, b)));
    require(!clashes && !fixed().any(is_clobbered), "two operands, or an operand and a clobber, want the same register")
}
