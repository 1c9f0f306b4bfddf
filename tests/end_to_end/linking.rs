//! What `--library` gives links with GCC's code and glibc, and on `spim` with hand-written assembly.

use std::fs;

use libtest_mimic::{Failed, Trial};

use crate::support::{Case, compare_lines, finish, limited, text};

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for case in Case::all_in("tests/link") {
        let test = if case.path.with_extension("s").exists() { with_assembly } else { with_gcc };
        let ways = ["-O0", "-O1 --callee-saved prologue", "-O2", "-O2 --regs 4"];
        trials.extend(ways.map(|flags| case.trial(&format!("links {flags}"), move |case| test(case, flags))));
    }
    trials
}

fn with_gcc(case: &Case, flags: &str) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let (assembly, program) = (folder.path().join("part.s"), folder.path().join("program"));
    finish(case.nova("build", flags).args(["--library", "--target", "mipsel-linux-gnu", "-o"]).arg(&assembly), 0)?;
    let mut gcc = limited("mipsel-linux-gnu-gcc");
    let linked = finish(
        gcc.args(["-O2", "-static"]).arg(case.path.with_extension("c")).arg(&assembly).arg("-o").arg(&program),
        0,
    )?;
    if !linked.stderr.is_empty() {
        return Err(text(&linked.stderr).into());
    }
    compare_lines(&finish(limited("qemu-mipsel").arg(&program), 0)?.stdout, &case.expected("out"), <[u8]>::eq)
}

fn with_assembly(case: &Case, flags: &str) -> Result<(), Failed> {
    let file = tempfile::NamedTempFile::new()?;
    let ours = finish(case.nova("build", flags).args(["--library", "-o", "-"]), 0)?.stdout;
    fs::write(&file, [case.expected("s"), ours].concat())?;
    let run = finish(limited("spim").arg("-file").arg(file.path()), 0)?;
    let printed = text(&run.stdout);
    let (_, printed) =
        printed.split_once("exceptions.s\n").filter(|_| run.stderr.is_empty()).ok_or(text(&run.stderr))?;
    compare_lines(printed.as_bytes(), &case.expected("out"), <[u8]>::eq)
}
