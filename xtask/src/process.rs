//! Running other programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};

pub const GCC: &str = "mipsel-linux-gnu-gcc";
/// The status with which `timeout` says that time ran out.
pub const TIMED_OUT: i32 = 124;

/// A command with these arguments first, which is stopped after so many seconds.
pub fn command(seconds: u32, program: impl AsRef<OsStr>, arguments: &str) -> Command {
    let mut command = Command::new("timeout");
    command.arg(seconds.to_string()).arg(program).args(arguments.split_whitespace()).stdin(Stdio::null());
    command
}

/// Runs a command that must succeed.
pub fn succeed(command: &mut Command) -> Result<Output> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    Ok(output)
}

/// Builds the release binary, and gives its path.
pub fn build_nova() -> Result<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    ensure!(
        Command::new(env!("CARGO")).args(["build", "--release"]).current_dir(&root).status()?.success(),
        "nova does not build"
    );
    Ok(std::env::var_os("CARGO_TARGET_DIR").map_or(root.join("target"), PathBuf::from).join("release/nova"))
}
