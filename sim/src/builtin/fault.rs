//! What stopped a program, and where in the source.

use std::fmt;

use nova_ir::{Line, Symbol};
use nova_mips::code::{Program, START};

use super::decode::Code;
use super::execute::Machine;
use super::memory::STACK_SIZE;

/// An address below this is a null pointer plus an offset.
const NULL_PAGE: u32 = 0x1_0000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub cause: Cause,
    /// Innermost first, with inlined calls. A function that ended in a tail call has left no trace.
    pub stack: Vec<Frame>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    pub function: Symbol,
    pub line: Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// An address that is outside memory or misaligned.
    Access {
        address: u32,
        size: u32,
        transfer: Transfer,
    },
    StackOverflow,
    WildJump(u32),
    DivisionByZero,
    Trap,
    UnknownSystemCall(u32),
    StepLimit(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Read,
    Write,
}

impl Fault {
    pub(super) fn new(cause: Cause, program: &Program, code: &Code, machine: &Machine) -> Fault {
        let mut stack = Vec::new();
        for index in machine.active_operations(program.delay_slots) {
            let (routine, offset) = code.locate(index);
            let routine = &program.routines[routine];
            let mut pos = routine.insts[offset].pos;
            while let Some(site) = pos.inlined.expand() {
                let inlined = routine.inlined_calls[site];
                stack.push(Frame { function: inlined.callee, line: pos.line });
                pos = inlined.call;
            }
            stack.extend(routine.symbol.map(|function| Frame { function, line: pos.line }));
        }
        stack.retain(|frame| Some(frame.function) != program.module.find_in_library(START));
        Fault { cause, stack }
    }
}

impl Cause {
    /// What a shell reports for the signal that Linux would send, or for a timeout.
    pub fn exit_status(self) -> u8 {
        match self {
            Cause::Access { .. } if self.is_misaligned() => 135,
            Cause::Access { .. } | Cause::StackOverflow | Cause::WildJump(_) => 139,
            Cause::DivisionByZero => 136,
            Cause::Trap | Cause::UnknownSystemCall(_) => 133,
            Cause::StepLimit(_) => 124,
        }
    }

    fn is_misaligned(self) -> bool {
        matches!(self, Cause::Access { address, size: size @ (2 | 4 | 8), .. } if address >= NULL_PAGE && address % size != 0)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Cause::Access { address, size, transfer } => {
                let kind = match address {
                    ..NULL_PAGE => "null pointer",
                    _ if self.is_misaligned() => "misaligned access",
                    _ => "wild pointer",
                };
                let verb = if transfer == Transfer::Read { "reading" } else { "writing" };
                write!(f, "{kind}: {verb} {size} byte{} at address {address:#010x}", if size == 1 { "" } else { "s" })
            }
            Cause::StackOverflow => write!(f, "stack overflow: the calls need more than {} MiB", STACK_SIZE >> 20),
            Cause::WildJump(0) => write!(f, "null pointer: jumping to address 0"),
            Cause::WildJump(address) => {
                write!(f, "wild pointer: jumping to address {address:#010x}, which is not code")
            }
            Cause::DivisionByZero => write!(f, "division by zero"),
            Cause::Trap => write!(f, "trap: the program reached a point that no correct program does"),
            Cause::UnknownSystemCall(number) => write!(f, "unknown system call {number}"),
            Cause::StepLimit(limit) => write!(f, "the program was still running after {limit} instructions"),
        }
    }
}
