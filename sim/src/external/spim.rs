//! SPIM 8 and 9.

use std::path::Path;
use std::process::Command;

use nova_mips::code::Program;

use super::process::Tool;
use super::{ASSEMBLY, Error, Job};

const DEFAULT_TEXT: u32 = 64 << 10;
const DEFAULT_DATA: u32 = 128 << 10;
const DEFAULT_DATA_AND_HEAP: u32 = 1 << 20;
const DEFAULT_STACK: u32 = 256 << 10;
/// Room for SPIM's own start-up code.
const START_UP_TEXT: u32 = 64;

/// As much as the built-in simulator has. The stack grows by doubling, so its limit needs a step to spare.
const RUN_HEAP: u32 = 1 << 30;
const RUN_STACK: u32 = 16 << 20;

/// SPIM's own handler would carry on after a fault.
pub const FAULT_HANDLER: &str = "\n.ktext 0x80000180\nli $a0, 1\nli $v0, 17\nsyscall\n";

const FAILURES: &[&str] = &[
    "spim: (parser)",
    "Exception occurred at PC=0x",
    "Can't expand data segment by",
    "Can't expand stack segment by",
    "realloc failed in expand_",
    "Out of memory at request for",
    "Attempt to execute non-instruction at 0x",
    "Instruction references undefined symbol at 0x",
    "Invalid address (0x",
    "Memory address out of bounds",
    "Unknown system call: ",
    "Unknown instruction type: ",
    "Cannot read exception handler: ",
];

/// The flags without which SPIM cannot hold a program. Most need none.
pub fn size_flags(program: &Program) -> Vec<String> {
    let data = program.data.size();
    let frame = program.routines.iter().map(|routine| routine.frame_bytes).max().unwrap_or_default();
    let needs = [
        ("-stext", program.code_bytes() + START_UP_TEXT, DEFAULT_TEXT),
        ("-sdata", data, DEFAULT_DATA),
        ("-ldata", data.saturating_mul(2), DEFAULT_DATA_AND_HEAP),
        ("-lstack", frame.saturating_mul(2), DEFAULT_STACK),
    ];
    let exceeded = needs.into_iter().filter(|&(_, needed, default)| needed > default);
    exceeded.flat_map(|(flag, needed, _)| [flag.to_owned(), round_up(needed).to_string()]).collect()
}

/// SPIM reads a size as a C `int`.
fn round_up(bytes: u32) -> u32 {
    bytes.min(1 << 30).next_power_of_two().max(bytes).min(i32::MAX as u32)
}

pub fn run(job: &Job, folder: &Path) -> Result<u8, Error> {
    let mut spim = std::env::var_os("SPIM").unwrap_or_else(|| "spim".into());
    if Path::new(&spim).components().count() > 1 {
        spim = std::path::absolute(spim)?.into();
    }
    let mut command = Command::new(spim);
    command.args(size_flags(job.program));
    command.args(["-ldata", &round_up(RUN_HEAP + job.program.data.size()).to_string()]);
    command.args(["-lstack", &RUN_STACK.to_string()]);
    command.args(job.program.delay_slots.then_some("-delayed_branches"));
    command.args(["-file", ASSEMBLY]).args(job.args);
    Tool { command, package: "spim", banner_end: Some("Loaded:"), failures: FAILURES }.run(folder, job.interrupted)
}
