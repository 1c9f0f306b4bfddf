//! Compile time and memory, from source to assembly, as whole processes.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};

use super::shapes::SHAPES;
use super::{geometric_mean, name_of, print_heading, programs_in};
use crate::process::{GCC, succeed};

/// The best wall time of several runs.
pub fn milliseconds(runs: usize, command: &mut Command) -> Result<f64> {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    (0..runs).try_fold(f64::INFINITY, |best, _| {
        let started = Instant::now();
        ensure!(command.status()?.success(), "{command:?} failed");
        Ok(best.min(1e3 * started.elapsed().as_secs_f64()))
    })
}

/// The largest resident set. A child's own figure would start from that of this process, so GNU `time` stands between.
fn peak_mebibytes(command: &Command) -> Result<f64> {
    let output = succeed(Command::new("time").arg("--format=%M").arg(command.get_program()).args(command.get_args()))?;
    Ok(String::from_utf8(output.stderr)?.lines().last().unwrap_or_default().parse::<f64>()? / 1024.0)
}

fn compilation(compiler: impl AsRef<OsStr>, arguments: &str, source: &Path, folder: &Path) -> Command {
    let mut command = Command::new(compiler);
    command.args(arguments.split_whitespace()).arg(source).arg("-o").arg(folder.join("timed.s"));
    command
}

fn build(nova: &Path, flags: &str, source: &Path, folder: &Path) -> Command {
    compilation(nova, &format!("build --target mipsel-linux-gnu {flags}"), source, folder)
}

pub fn speed(nova: &Path, folder: &Path) -> Result<()> {
    let (programs, scratch) = (programs_in(folder)?, tempfile::tempdir()?);
    print_heading(&["Milliseconds", "nova -O2", "gcc -O2", "nova -O0", "gcc -O0"]);
    let mut rows = Vec::new();
    for program in &programs {
        let ours = |level| milliseconds(9, &mut build(nova, level, program, scratch.path()));
        let theirs =
            |level| milliseconds(9, &mut compilation(GCC, &format!("-S {level} -x c"), program, scratch.path()));
        let row = rows.push_mut([ours("-O2")?, theirs("-O2")?, ours("-O0")?, theirs("-O0")?]);
        println!("| {} | {} |", name_of(program), row.map(|time| format!("{time:.1}")).join(" | "));
    }
    let means = [0, 1, 2, 3].map(|column| geometric_mean(rows.iter().map(|row| row[column])));
    println!("| geometric mean | {} |", means.map(|time| format!("{time:.1}")).join(" | "));
    println!("\nnova is {:.1} times as fast at -O2, and {:.1} times at -O0.", means[1] / means[0], means[3] / means[2]);
    Ok(())
}

/// Measures the shapes whose names contain `filter`.
pub fn growth(nova: &Path, filter: &str, flags: &str) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let source = scratch.path().join("shape.nova");
    let mut command = build(nova, flags, &source, scratch.path());
    print_heading(&["Shape", "Small, ms", "Ten times that, ms", "Growth", "Peak memory, MiB"]);
    for (name, shape) in SHAPES.iter().filter(|(name, _)| name.contains(filter)) {
        let mut time = |size| {
            fs::write(&source, shape(size))?;
            milliseconds(3, &mut command)
        };
        let (small, large) = (time(1000)?, time(10_000)?);
        println!("| {name} | {small:.1} | {large:.1} | {:.1} | {:.0} |", large / small, peak_mebibytes(&command)?);
    }
    Ok(())
}
