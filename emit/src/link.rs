//! Puts the routines in order behind an entry stub, and makes a program of them and their data.

use nova_ir::{Linkage, Module, Symbol};
use nova_mips::code::{Program, Routine, START};
use nova_mips::convention::HOME_BYTES;
use nova_mips::mir::{Imm, Inst, Origin, Part, Place};
use nova_mips::{Opcode, PReg};

use crate::{Options, data};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("`{0}` is used, but not defined")]
    Undefined(String),
    #[error("there is no start-up function `@@{START}`, so this can only be built with `--library`")]
    NoStart,
    #[error("the static data is larger than 2 GiB")]
    DataTooLarge,
    #[error("the data that is addressed as `near` does not fit in 64 KiB")]
    SmallDataTooLarge,
    #[error("a library cannot address data as `near`, since `$gp` is not its own")]
    SmallDataInLibrary,
    #[error(
        "`{0}` is the name of a MIPS instruction, so SPIM and MARS cannot share it between files; rename it, or make it `static`"
    )]
    ReservedName(String),
    #[error("SPIM and MARS cannot initialise a pointer to `{0}` plus {1} bytes; assign it in a function instead")]
    Unspellable(String, i32),
}

pub fn link(module: Module, mut routines: Vec<Routine>, options: Options) -> Result<Program, LinkError> {
    let is_librarys =
        |routine: &Routine| routine.symbol.is_some_and(|symbol| module.linkage(symbol) == Linkage::Library);
    let first_line = |routine: &Routine| {
        routine
            .insts
            .iter()
            .find(|inst| inst.pos.line.is_known() && inst.pos.inlined.is_none())
            .map(|inst| inst.pos.line)
    };
    routines.sort_by_cached_key(|routine| (is_librarys(routine), first_line(routine), routine.symbol));
    if !options.library {
        let start =
            module.find_in_library(START).filter(|&start| routines.iter().any(|routine| routine.symbol == Some(start)));
        let uses_small_data = routines
            .iter()
            .flat_map(|routine| &routine.insts)
            .any(|inst| matches!(inst.imm, Imm::Address(Part::Near, ..)));
        routines.insert(0, entry_stub(start.ok_or(LinkError::NoStart)?, uses_small_data, options));
    }
    let data = data::lay_out(&module, &routines, options)?;
    let program = Program {
        target: options.target,
        delay_slots: options.delay_slots,
        is_library: options.library,
        module,
        routines,
        data,
    };
    crate::assembly::check_spellable(&program)?;
    Ok(program)
}

/// Makes the stack and `$gp` what the convention expects, and passes on what the system says about the arguments.
fn entry_stub(start: Symbol, uses_small_data: bool, options: Options) -> Routine {
    use PReg as R;
    let call = Inst::new(Opcode::TailCall, &[], Imm::symbol(start));
    let mut insts = Vec::new();
    let mut add = |opcode, regs: &[PReg], imm| insts.push(call.beside(opcode, regs, imm).with_origin(Origin::Frame));
    if options.target.is_linux() {
        if uses_small_data {
            add(Opcode::Lui, &[R::GP], Imm::Address(Part::High, Place::GlobalPointer, 0));
            add(Opcode::Addiu, &[R::GP, R::GP], Imm::Address(Part::Low, Place::GlobalPointer, 0));
        }
        add(Opcode::Lw, &[R::A0, R::SP], Imm::Int(0));
        add(Opcode::Addiu, &[R::A1, R::SP], Imm::Int(4));
    } else {
        // SPIM calls `main` and MARS starts there, which `$ra` gives away. Neither aligns the stack.
        add(Opcode::Move, &[R::A2, R::RA], Imm::None);
        add(Opcode::Srl, &[R::SP, R::SP], Imm::Int(3));
        add(Opcode::Sll, &[R::SP, R::SP], Imm::Int(3));
    }
    add(Opcode::Addiu, &[R::SP, R::SP], Imm::Int(-(HOME_BYTES as i32)));
    insts.insert(insts.len() - usize::from(options.delay_slots), call);
    Routine { insts, ..Routine::default() }
}
