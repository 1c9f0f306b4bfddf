//! The time of each command and each kind of input and output, on a small program and on a large one.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::timing::milliseconds;
use super::{print_heading, shapes};
use crate::process::{command, succeed};

const SMALL: &str = "bench/more/document_tree.nova";
const LARGE_FUNCTIONS: usize = 100;

/// They run in order in one folder, so the later ones read what `--emit` wrote.
const COMMANDS: &[&str] = &[
    "check p.nova",
    "build p.nova -O0",
    "build p.nova",
    "build p.nova --verify",
    "build p.nova --emit ir -o p.ir",
    "build p.nova --emit mir -o p.mir",
    "build p.nova --emit alloc -o p.alloc",
    "build p.ir",
    "build p.mir",
    "run p.nova",
    "run p.nova --stats",
    "run p.nova --sim qemu",
    "run p.nova --sim spim",
    "run p.nova --sim mars",
    "compare p.nova",
    "compare p.nova --html p.html",
    "explain p.nova",
    "explain p.nova --html p.html",
];

pub fn interfaces(nova: &Path) -> Result<()> {
    let nova = nova.canonicalize()?;
    let mut programs = Vec::new();
    for source in [fs::read_to_string(SMALL)?, shapes::many_functions(LARGE_FUNCTIONS)] {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("p.nova"), &source)?;
        programs.push((folder, format!("{} lines, ms", source.lines().count())));
    }
    print_heading(&["nova", &programs[0].1, &programs[1].1]);
    for arguments in COMMANDS {
        if arguments.ends_with("mars") && std::env::var_os("MARS_JAR").is_none() {
            eprintln!("MARS is left out: it needs MARS_JAR");
            continue;
        }
        let time = |index: usize| {
            let folder = &programs[index].0;
            // The first run has a time limit, and shows why it fails if it does.
            succeed(command(300, &nova, arguments).current_dir(folder))?;
            milliseconds(3, Command::new(&nova).args(arguments.split_whitespace()).current_dir(folder))
        };
        println!("| `{arguments}` | {:.1} | {:.1} |", time(0)?, time(1)?);
    }
    Ok(())
}
