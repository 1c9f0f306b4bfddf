//! The two ways in which a function keeps its caller's registers and its return address.
//!
//! Needs: a function whose `preserved` is settled. Guarantees: frame lowering is told which registers it need not save,
//! and no allocator may put a parameter in `$ra`.

use nova_ir::{Block, Type, spelled_enum};
use nova_mips::mir::{Constraint, Function, Operand, VReg, VRegData};
use nova_mips::{Bank, Opcode, PReg, RegisterFile, classes};

spelled_enum! {
    pub enum CalleeSaved {
        /// Each is a value, defined by the entry and used by every return, so the allocator decides where it lives.
        Moves = "moves",
        /// The allocator takes the registers as free, and frame lowering saves each around the code that uses it.
        Prologue = "prologue",
    }
}

impl CalleeSaved {
    /// Makes a function ready for allocation under this strategy.
    pub fn apply(self, func: &mut Function, registers: &RegisterFile) {
        if self == CalleeSaved::Moves && func.exits().next().is_some() {
            save_as_values(func, registers);
        }
        // The call has just written `$ra`, so no argument can come in it.
        let entry = func.entry_inst_mut();
        let has = |constraint| entry.operands.iter().any(|op| op.constraint == constraint);
        if has(Constraint::Any) && !has(Constraint::Fixed(PReg::RA)) {
            entry.clobbers = classes::RA.members & registers.allocatable();
        }
    }
}

fn save_as_values(func: &mut Function, registers: &RegisterFile) {
    // With no floats nothing competes for their registers, and frame lowering saves any that a callee clobbers.
    let has_floats = func.vregs.values().any(|vreg| vreg.ty.is_float());
    let contested = if has_floats { registers.allocatable() } else { registers.of_bank(Bank::Int) };
    let saved = ((func.preserved | classes::RA.members) & contested) - func.saved_as_values;
    func.saved_as_values |= saved;
    let exits: Vec<Block> = func.exits().collect();
    for reg in saved.iter() {
        let value = value_on_entry(func, reg);
        for &block in &exits {
            let exit = func.terminator_mut(block);
            match (reg, exit.opcode) {
                // `jr` takes its address from any register.
                (PReg::RA, Opcode::Ret) => exit.operands[0] = Operand::read(value),
                _ => exit.operands.push(Operand::read(value).fixed(reg)),
            }
        }
    }
}

/// The parameter that arrives in the register, or else a new value.
fn value_on_entry(func: &mut Function, reg: PReg) -> VReg {
    let parameter = func.entry_inst().operands.iter().find(|op| op.constraint == Constraint::Fixed(reg));
    parameter.and_then(|op| op.vreg()).unwrap_or_else(|| {
        let ty = if reg.bank() == Bank::Int { Type::I32 } else { Type::F64 };
        let value = func.vregs.push(VRegData { ty, name: None.into(), saves: Some(reg) });
        func.entry_inst_mut().operands.push(Operand::write(value).fixed(reg));
        value
    })
}
