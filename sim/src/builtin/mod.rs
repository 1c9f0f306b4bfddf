//! The built-in simulator. It executes final code as structures, so it needs no assembler.
//!
//! Needs: a whole program, not a library.
//! Guarantees: no program can harm the host, and output is passed on before the program waits for input, within a few
//! milliseconds otherwise, and before [`run`] returns. On `spim` it takes the part of SPIM, and otherwise of Linux.

mod counts;
mod decode;
mod execute;
mod fault;
mod memory;
mod registers;
mod semantics;
mod system;

use std::io::{self, BufRead, Write};

use nova_ir::Endian;
use nova_mips::code::Program;

pub use counts::Counts;
use decode::Code;
use execute::{Machine, Pause};
pub use fault::{Cause, Fault, Frame, Transfer};
use system::System;

/// How many instructions run between flushes of the output.
const SLICE: u64 = 1 << 22;

/// What a program runs with.
pub struct Environment<'a> {
    /// The program's name, then its arguments.
    pub args: &'a [Vec<u8>],
    pub input: &'a mut dyn BufRead,
    /// Written in small pieces, so it should be buffered.
    pub output: &'a mut dyn Write,
    pub errors: &'a mut dyn Write,
    pub step_limit: Option<u64>,
}

#[derive(Debug)]
pub struct Run {
    pub ending: Ending,
    pub counts: Counts,
}

#[derive(Debug)]
pub enum Ending {
    Exit(u8),
    Fault(Fault),
    /// The output could not be written, as when its pipe was closed.
    OutputFailed(io::Error),
}

/// Why the machine stopped for good.
enum Stop {
    Exit(u8),
    Fault(Cause),
    OutputFailed(io::Error),
}

impl From<Cause> for Stop {
    fn from(cause: Cause) -> Stop {
        Stop::Fault(cause)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Stop {
        Stop::OutputFailed(error)
    }
}

pub fn run(program: &Program, environment: Environment) -> Run {
    let code = Code::decode(program);
    let mut machine = Machine::new(code.ops.clone(), memory::Memory::load(program, &code));
    let mut system = System::new(program.target, environment);
    let Err(stop) = run_until_stop(program, &mut machine, &mut system);
    let ending = match (stop, system.flush()) {
        (Stop::Fault(cause), _) => Ending::Fault(Fault::new(cause, program, &code, &machine)),
        (Stop::OutputFailed(error), _) | (Stop::Exit(_), Err(error)) => Ending::OutputFailed(error),
        (Stop::Exit(status), Ok(())) => Ending::Exit(status),
    };
    Run { ending, counts: Counts::new(&code, &machine.ops) }
}

fn run_until_stop(
    program: &Program,
    machine: &mut Machine,
    system: &mut System,
) -> Result<std::convert::Infallible, Stop> {
    let execute = match (program.delay_slots, program.target.endian()) {
        (false, _) => Machine::execute::<false, false>,
        (true, Endian::Little) => Machine::execute::<true, false>,
        (true, Endian::Big) => Machine::execute::<true, true>,
    };
    system.start(machine)?;
    let limit = system.step_limit().unwrap_or(u64::MAX);
    let mut steps_left = limit;
    while steps_left > 0 {
        let mut fuel = steps_left.min(SLICE);
        steps_left -= fuel;
        while execute(machine, &mut fuel)? == Pause::SystemCall {
            system.call(machine)?;
        }
        system.flush()?;
    }
    Err(Cause::StepLimit(limit).into())
}
