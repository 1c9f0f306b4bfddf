//! Test programs, and running commands on them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use libtest_mimic::{Failed, Trial};

#[derive(Clone)]
pub struct Case {
    pub path: PathBuf,
    source: String,
}

impl Case {
    /// The programs in a folder of the repository.
    pub fn all_in(folder: &str) -> Vec<Case> {
        let paths = Path::new(folder).read_dir().expect("the folder should exist").map(|entry| entry.unwrap().path());
        let mut paths: Vec<PathBuf> = paths.filter(|path| path.extension().is_some_and(|it| it == "nova")).collect();
        assert!(!paths.is_empty(), "{folder} has no programs");
        paths.sort();
        let read = |path: PathBuf| Case { source: String::from_utf8_lossy(&fs::read(&path).unwrap()).into(), path };
        paths.into_iter().map(read).collect()
    }

    pub fn trial(&self, variant: &str, test: impl FnOnce(&Case) -> Result<(), Failed> + Send + 'static) -> Trial {
        let case = self.clone();
        Trial::test(format!("{} {variant}", self.path.display()), move || test(&case))
    }

    /// What follows `// KEY: ` on a line of the program.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.source.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(": "))
    }

    /// `FILE:LINE:` for the line that holds a marker.
    pub fn place_of(&self, marker: &str) -> Result<String, Failed> {
        let line = self.source.lines().position(|line| line.contains(marker)).ok_or(format!("no `{marker}`"))?;
        Ok(format!("{}:{}:", self.path.display(), line + 1))
    }

    /// The file beside the program with another extension, or nothing.
    pub fn expected(&self, extension: &str) -> Vec<u8> {
        fs::read(self.path.with_extension(extension)).unwrap_or_default()
    }

    pub fn input(&self) -> Stdio {
        File::open(self.path.with_extension("in")).map_or(Stdio::null(), Stdio::from)
    }

    /// A `nova` command on the program, with its input.
    pub fn nova(&self, command: &str, flags: &str) -> Command {
        self.nova_on(&self.path, command, flags)
    }

    /// The same on a file that was made from the program.
    pub fn nova_on(&self, file: &Path, command: &str, flags: &str) -> Command {
        let mut nova = limited(env!("CARGO_BIN_EXE_nova"));
        nova.args([command, "--verify"]).arg(file).args(flags.split_whitespace()).stdin(self.input());
        nova.env("NO_COLOR", "1");
        nova
    }
}

/// A command that cannot hang the tests.
pub fn limited(program: &str) -> Command {
    let mut command = Command::new("timeout");
    command.args(["300", program]);
    command
}

/// Runs a command that must end with `status`.
pub fn finish(command: &mut Command, status: i32) -> Result<Output, Failed> {
    let output = command.output()?;
    if output.status.code() == Some(status) {
        return Ok(output);
    }
    Err(format!("{command:?}: wanted status {status}, got {}\n{}", output.status, text(&output.stderr)).into())
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Fails at the first line that does not agree with the expected one.
pub fn compare_lines(actual: &[u8], expected: &[u8], agree: impl Fn(&[u8], &[u8]) -> bool) -> Result<(), Failed> {
    let lines = |bytes| <[u8]>::split_inclusive(bytes, |&byte| byte == b'\n').chain([&b""[..]]);
    match lines(actual).zip(lines(expected)).enumerate().find(|(_, (actual, expected))| !agree(actual, expected)) {
        None => Ok(()),
        Some((index, (actual, expected))) => {
            Err(format!("line {}\n   got: {}\nwanted: {}", index + 1, actual.escape_ascii(), expected.escape_ascii())
                .into())
        }
    }
}
