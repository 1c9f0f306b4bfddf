//! The stages in running order: [`input`], [`middle`] and [`back`], under the eye of a [`monitor`].

mod back;
mod input;
mod middle;
mod monitor;

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

pub use back::{Allocated, Watcher};
pub(crate) use input::Input;
use monitor::Monitor;
use nova_frontend::Diagnostic;
use nova_mips::mir;

use crate::{Error, Options};

pub(crate) struct Pipeline {
    options: Options,
    pub diagnostics: Vec<Diagnostic>,
    pub files_read: Vec<PathBuf>,
    pub monitor: Monitor,
}

impl Pipeline {
    pub fn new(options: Options) -> Pipeline {
        Pipeline { monitor: Monitor::new(&options), options, diagnostics: Vec::new(), files_read: Vec::new() }
    }

    /// Works on a stack that is large enough for input at the limits, and turns a panic into an error.
    pub fn guarded<T>(&mut self, work: impl FnOnce(&mut Pipeline) -> Result<T, Error>) -> Result<T, Error> {
        let outcome = stacker::grow(nova_frontend::STACK_SIZE, || catch_unwind(AssertUnwindSafe(|| work(self))));
        outcome.unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(self.monitor.blame(message.unwrap_or("a panic")))
        })
    }

    /// Reports an error in the input that has no place in it.
    pub fn refuse(&mut self, message: impl Display) -> Error {
        self.diagnostics.push(Diagnostic::error(message));
        Error::Input
    }

    pub fn machine_ir(&mut self, files: &[PathBuf]) -> Result<mir::Module, Error> {
        match self.read(files)? {
            Input::Ssa(mut module) => {
                let roots = self.optimize(&mut module)?;
                self.select(module, roots)
            }
            Input::Machine(module) => self.complete(module),
        }
    }
}
