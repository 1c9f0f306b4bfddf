//! Counts what a Linux program executes, whoever compiled it, from QEMU's log.
//!
//! The log lists the instructions of each block once, and then a line for each time that the block runs.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub executed: u64,
    /// Word and double accesses through `$sp`, and moves between registers.
    pub traffic: u64,
    pub code_bytes: u64,
}

impl Counts {
    pub fn minus(self, base: Counts) -> Counts {
        Counts {
            executed: self.executed.saturating_sub(base.executed),
            traffic: self.traffic.saturating_sub(base.traffic),
            code_bytes: self.code_bytes.saturating_sub(base.code_bytes),
        }
    }
}

fn is_traffic(mnemonic: &str, operands: &str) -> bool {
    match mnemonic {
        "lw" | "sw" | "lwc1" | "swc1" | "ldc1" | "sdc1" => operands.ends_with("(sp)"),
        "move" | "mov.s" | "mov.d" | "mtc1" | "mthc1" | "mfc1" | "mfhc1" => !operands.contains("zero"),
        _ => false,
    }
}

/// Gives the counts, without the size, and what the program printed.
pub fn count(program: &Path, argument: Option<&str>, input: Stdio) -> Result<(Counts, Vec<u8>)> {
    let printed = program.with_extension("printed");
    let mut qemu = Command::new("qemu-mipsel");
    qemu.args(["-d", "in_asm,exec,nochain"])
        .arg(program)
        .args(argument)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    let mut child = qemu.stdin(input).stdout(fs::File::create(&printed)?).stderr(Stdio::piped()).spawn()?;
    let (mut total, mut listed) = (Counts::default(), None);
    let mut blocks: HashMap<String, Counts> = HashMap::new();
    for line in BufReader::new(child.stderr.take().context("no log")?).lines() {
        let line = line?;
        if line.starts_with("0x") {
            let mut words = line.split_whitespace().skip(1);
            let block: &mut Counts = listed.get_or_insert_default();
            block.executed += 1;
            block.traffic += u64::from(is_traffic(words.next().unwrap_or_default(), words.next().unwrap_or_default()));
        } else if line.starts_with("Trace") {
            // A block that has just been listed is the next to run, and its line is the same each time.
            blocks.extend(listed.take().map(|block| (line.clone(), block)));
            let block = blocks.get(&line).context("QEMU ran a block that it did not list")?;
            total.executed += block.executed;
            total.traffic += block.traffic;
        }
    }
    ensure!(child.wait()?.success(), "{} failed", program.display());
    Ok((total, fs::read(printed)?))
}
