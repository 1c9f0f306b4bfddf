//! The stages in running order: [`input`], [`middle`] and [`back`], under the eye of a [`monitor`].

mod back;
mod input;
mod middle;
mod monitor;

use std::fmt::Display;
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
    pub fn guarded<T: Send>(
        &mut self,
        work: impl FnOnce(&mut Pipeline) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        let outcome = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().name("compiler".to_owned()).stack_size(nova_frontend::STACK_SIZE);
            thread.spawn_scoped(scope, || work(self)).map(|worker| worker.join())
        });
        self.monitor.stop();
        match outcome {
            Ok(Ok(result)) => result,
            Ok(Err(panic)) => {
                let message =
                    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
                Err(self.monitor.internal_error(message.unwrap_or("a panic")))
            }
            Err(error) => Err(self.refuse(format_args!("cannot start the compiler's thread: {error}"))),
        }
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
