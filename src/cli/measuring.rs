//! What `compare` and `explain` share: both run a program only to count its instructions.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use clap::{Args, ValueHint};
use nova::Comparison;

use super::output;

#[derive(Args)]
pub struct Measuring {
    /// Write a page that works offline; `-` is standard output
    #[arg(long, value_name = "OUT", value_hint = ValueHint::FilePath)]
    pub html: Option<PathBuf>,

    /// Stop a run after N instructions
    #[arg(long, value_name = "N", default_value_t = Comparison::default().step_limit)]
    pub step_limit: u64,

    /// For a file with no `main`: run nothing, and count each instruction once
    #[arg(long)]
    pub library: bool,
}

/// Standard input. The program's own prompts are not shown, so this says when it waits for the keyboard.
#[derive(Default)]
pub struct ProgramInput {
    has_asked: bool,
}

impl Read for ProgramInput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !std::mem::replace(&mut self.has_asked, true) && io::stdin().is_terminal() {
            output::note("the program reads its input: type all of it, then Ctrl-D");
        }
        io::stdin().read(buffer)
    }
}
