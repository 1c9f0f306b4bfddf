//! Runs one tool to its end, passing its output on as it comes and watching it for words of failure.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use super::Error;

/// How much more is passed on once a tool has reported a failure, since it may then repeat itself for ever.
const LONGEST_REPORT: u64 = 1000;
const POLLING_INTERVAL: Duration = Duration::from_millis(2);

pub struct Tool<'a> {
    pub command: Command,
    /// The Debian package that provides it.
    pub package: &'a str,
    /// The start of the last line that the tool prints before the program's own output.
    pub banner_end: Option<&'static str>,
    /// Words on standard error that mean that the run failed.
    pub failures: &'static [&'static str],
}

impl<'a> Tool<'a> {
    pub fn new(command: Command, package: &'a str) -> Tool<'a> {
        Tool { command, package, banner_end: None, failures: &[] }
    }

    /// Gives the exit status.
    pub fn run(mut self, folder: &Path, interrupted: &AtomicBool) -> Result<u8, Error> {
        let tool = self.command.get_program().to_string_lossy().into_owned();
        let piped_if = |wanted: bool| if wanted { Stdio::piped() } else { Stdio::inherit() };
        self.command.stdout(piped_if(self.banner_end.is_some())).stderr(piped_if(!self.failures.is_empty()));
        let mut child = self.command.current_dir(folder).spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Error::Missing { tool: tool.clone(), package: self.package.to_owned() },
            _ => io::Error::new(error.kind(), format!("cannot start `{tool}`: {error}")).into(),
        })?;
        let (output, errors) = (child.stdout.take().zip(self.banner_end), child.stderr.take());
        let (mut started, mut failed) = (Ok(true), Ok(false));
        let status = thread::scope(|scope| {
            if let Some((output, banner_end)) = output {
                scope.spawn(|| started = pass_output(output, banner_end));
            }
            if let Some(errors) = errors {
                scope.spawn(|| failed = pass_errors(errors, self.failures));
            }
            wait(&mut child, interrupted)
        })?;
        if failed? | !started? {
            return Err(Error::Failed(tool));
        }
        status.code().map(|code| code as u8).ok_or_else(|| stopped(tool, status))
    }
}

fn wait(child: &mut Child, interrupted: &AtomicBool) -> Result<ExitStatus, Error> {
    loop {
        let status = child.try_wait()?;
        if interrupted.load(Ordering::Relaxed) {
            child.kill()?;
            child.wait()?;
            return Err(Error::Interrupted);
        }
        match status {
            Some(status) => return Ok(status),
            None => thread::sleep(POLLING_INTERVAL),
        }
    }
}

#[cfg(unix)]
fn stopped(tool: String, status: ExitStatus) -> Error {
    Error::Signal { tool, signal: std::os::unix::process::ExitStatusExt::signal(&status).unwrap_or_default() as u8 }
}

#[cfg(not(unix))]
fn stopped(tool: String, _: ExitStatus) -> Error {
    Error::Failed(tool)
}

/// Passes on what follows the banner. False if the banner never ended, so that the program never started.
fn pass_output(output: impl Read, banner_end: &str) -> io::Result<bool> {
    let mut output = BufReader::new(output);
    let is_last =
        |line: &io::Result<Vec<u8>>| line.as_ref().map_or(true, |line| line.starts_with(banner_end.as_bytes()));
    if (&mut output).split(b'\n').find(is_last).transpose()?.is_none() {
        return Ok(false);
    }
    // A prompt has no newline, so each piece is flushed.
    let mut stdout = io::stdout();
    while let piece @ [_, ..] = output.fill_buf()? {
        stdout.write_all(piece)?;
        stdout.flush()?;
        let length = piece.len();
        output.consume(length);
    }
    Ok(true)
}

/// True if any of `failures` went by. Closing the pipe then ends a tool that is still complaining.
fn pass_errors(mut errors: impl Read, failures: &[&str]) -> io::Result<bool> {
    let longest = failures.iter().map(|words| words.len()).max().unwrap_or_default();
    let (mut piece, mut recent) = ([0; 4096], Vec::new());
    while let length @ 1.. = errors.read(&mut piece)? {
        io::stderr().write_all(&piece[..length])?;
        recent.extend_from_slice(&piece[..length]);
        let text = String::from_utf8_lossy(&recent);
        if failures.iter().any(|words| text.contains(words)) {
            io::copy(&mut errors.take(LONGEST_REPORT), &mut io::stderr())?;
            return Ok(true);
        }
        recent.drain(..recent.len().saturating_sub(longest));
    }
    Ok(false)
}
