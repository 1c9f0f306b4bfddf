//! The built-in simulator counts exactly the instructions that QEMU executes.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use libtest_mimic::{Failed, Trial};

use crate::support::{Case, compare_lines, finish, text};

pub fn trials() -> Vec<Trial> {
    let cases = Case::all_in("tests/run").into_iter().filter(|case| case.setting("args").is_none());
    let targets = ["--target mipsel-linux-gnu", "--target mips-linux-gnu"];
    cases
        .flat_map(|case| targets.map(|flags| case.trial(&format!("counts {flags}"), |case| agree(case, flags))))
        .collect()
}

/// The built-in simulator's count, for a run that must give the right output.
pub fn executed(case: &Case, flags: &str) -> Result<usize, Failed> {
    let output = finish(case.nova("run", flags).arg("--stats"), case.setting("status").unwrap_or("0").parse()?)?;
    compare_lines(&output.stdout, &case.expected("out"), <[u8]>::eq)?;
    let statistics = text(&output.stderr);
    Ok(statistics.lines().find_map(|line| line.strip_prefix("executed")).ok_or("no statistics")?.trim().parse()?)
}

fn agree(case: &Case, flags: &str) -> Result<(), Failed> {
    let (ours, theirs) = (executed(case, flags)?, qemu_count(case, flags)?);
    if ours == theirs { Ok(()) } else { Err(format!("the simulator counts {ours}, and QEMU {theirs}").into()) }
}

/// QEMU is told to log each block that it runs, and to put one instruction in a block, under both its names for that.
fn qemu_count(case: &Case, flags: &str) -> Result<usize, Failed> {
    let mut nova = case.nova("run", flags);
    nova.args(["--sim", "qemu"]).envs([
        ("QEMU_LOG", "exec,nochain"),
        ("QEMU_SINGLESTEP", "1"),
        ("QEMU_ONE_INSN_PER_TB", "1"),
    ]);
    let mut child = nova.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let log = BufReader::new(child.stderr.take().ok_or("no log")?);
    let count = log.lines().map_while(Result::ok).filter(|line| line.contains("Trace 0: ")).count();
    child.wait()?;
    Ok(count)
}
