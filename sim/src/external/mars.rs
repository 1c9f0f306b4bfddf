//! MARS 4.5, from its command line.

use std::path::{self, Path};
use std::process::Command;
use std::{env, fs};

use super::process::Tool;
use super::{ASSEMBLY, Error, Job};

const FAILURES: &[&str] = &[
    "Processing terminated due to errors.",
    "Exception in thread \"",
    "Error: Invalid or corrupt jarfile",
    "Error: Could not find or load main class",
    "no main manifest attribute",
];

pub fn run(job: &Job, folder: &Path) -> Result<u8, Error> {
    let jar = env::var_os("MARS_JAR").filter(|jar| Path::new(jar).is_file()).ok_or(Error::NoMarsJar)?;
    // Settings saved by the MARS window must not change the run, and Java announces a folder that it has to make.
    fs::create_dir_all(folder.join(".java/.userPrefs"))?;
    let mut command = Command::new("java");
    command.args(["-Djava.awt.headless=true", "-Djava.util.prefs.userRoot=.", "-jar"]).arg(path::absolute(jar)?);
    // No copyright notice, and messages to standard error.
    command.args(["nc", "me"]).args(job.program.delay_slots.then_some("db")).arg(ASSEMBLY);
    if !job.args.is_empty() {
        command.arg("pa").args(job.args);
    }
    match (Tool { failures: FAILURES, ..Tool::new(command, "default-jre") }).run(folder, job.interrupted) {
        Err(Error::Failed(_)) => Err(Error::Failed("MARS".to_owned())),
        outcome => outcome,
    }
}
