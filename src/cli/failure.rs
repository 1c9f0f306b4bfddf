//! The ways in which a command fails, with the message and the exit status of each.

use std::io;

use annotate_snippets::{Group, Level};

use super::output;

#[derive(Debug)]
pub enum Failure {
    /// An error in the input, for which a diagnostic has been printed.
    Diagnosed,
    /// Something else that the user can put right, such as a missing tool.
    Error(String),
    /// A wrong command line.
    Usage(String),
    /// A run that did not end by itself, with the status that a shell would give it.
    Stopped { message: String, status: u8 },
    /// Whoever read the output has gone, as `head` does.
    ClosedPipe,
    /// A bug in nova.
    Internal(String),
}

impl Failure {
    /// Prints the failure, and gives the exit status.
    pub fn report(self) -> u8 {
        let (text, status) = self.describe();
        output::report(&text);
        status
    }

    /// What to print, and the exit status.
    pub fn describe(self) -> (String, u8) {
        let (message, help, status) = match self {
            Failure::Diagnosed => return (String::new(), 1),
            Failure::ClosedPipe => return (String::new(), 141),
            Failure::Error(message) => (message, None, 1),
            Failure::Usage(message) => (message, Some("`nova help` lists the commands and their options"), 2),
            Failure::Stopped { message, status } => (message, None, status),
            Failure::Internal(message) => (message, Some(HOW_TO_REPORT), 101),
        };
        let help = help.map(|help| Level::HELP.message(help));
        (output::render(&[Group::with_title(Level::ERROR.primary_title(message)).elements(help)]), status)
    }

    /// A failure to write standard output.
    pub fn of_output(error: io::Error) -> Failure {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ => Failure::Error(format!("cannot write the output: {error}")),
        }
    }
}

const HOW_TO_REPORT: &str = concat!(
    "this is a bug in nova ",
    env!("CARGO_PKG_VERSION"),
    ", not in your program. Please open an issue in nova's repository, with this message, the command and the source \
     files. Another -O level or --regalloc may avoid it"
);

impl From<nova::Error> for Failure {
    fn from(error: nova::Error) -> Failure {
        match error {
            nova::Error::Input => Failure::Diagnosed,
            internal => Failure::Internal(internal.to_string()),
        }
    }
}
