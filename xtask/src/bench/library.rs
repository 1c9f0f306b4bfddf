//! What the run-time library executes beside glibc, on the workloads of `bench/library/workloads.nova`.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;
use tempfile::TempDir;

use super::compiler::Compiler;
use super::counting::count;
use super::{geometric_mean, print_heading};

const WORKLOADS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../bench/library/workloads.nova");
/// The workload that measures starting and stopping, which is subtracted from the others.
const IDLE: &str = "nothing";

/// One compiler's build of the workloads, with the numbers that they read.
struct Build(TempDir);

impl Build {
    fn new(compiler: Compiler) -> Result<Build> {
        let folder = tempfile::tempdir()?;
        compiler.build(Path::new(WORKLOADS), folder.path())?;
        let numbers: String = (1000..20_000_000).step_by(7919).map(|number| format!("{number}\n")).collect();
        fs::write(folder.path().join("input"), numbers)?;
        Ok(Build(folder))
    }

    /// The instructions executed, and the output. Without a workload, that is the name of each.
    fn run(&self, workload: Option<&str>) -> Result<(u64, Vec<u8>)> {
        let input = File::open(self.0.path().join("input"))?;
        let (counts, printed) = count(&self.0.path().join("program"), workload, input.into())?;
        Ok((counts.executed, printed))
    }
}

/// Measures the workloads whose names contain `filter`.
pub fn library(nova: &Path, filter: &str) -> Result<()> {
    let (ours, glibc) = (Build::new(Compiler::Nova(nova, ""))?, Build::new(Compiler::Gcc("-O2 -w -mno-extern-sdata"))?);
    let both = |workload| anyhow::Ok((ours.run(Some(workload))?.0, glibc.run(Some(workload))?.0));
    let (names, idle) = (String::from_utf8(ours.run(None)?.1)?, both(IDLE)?);
    print_heading(&["Workload", "nova", "glibc", "nova / glibc"]);
    let mut ratios = Vec::new();
    for name in names.lines().filter(|&name| name != IDLE && name.contains(filter)) {
        let (ours, theirs) = both(name).map(|(ours, theirs)| (ours - idle.0, theirs - idle.1))?;
        println!("| {name} | {ours} | {theirs} | {:.2} |", ratios.push_mut(ours as f64 / theirs as f64));
    }
    println!("| geometric mean | | | {:.2} |", geometric_mean(ratios.into_iter()));
    Ok(())
}
