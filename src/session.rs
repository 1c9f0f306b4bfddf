//! One or more runs of the pipeline, and what they had to say.

use std::path::PathBuf;
use std::time::Duration;

use nova_ir::spelled_enum;
use nova_mips::mir;

use crate::pipeline::{Input, Pipeline, Watcher};
use crate::{Options, Program, assembly};

spelled_enum! {
    /// Where to stop and print.
    pub enum Stage {
        /// Optimised SSA.
        Ir = "ir",
        /// Machine IR on virtual registers.
        Mir = "mir",
        /// Machine IR just after allocation.
        Alloc = "alloc",
        Asm = "asm",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// [`Session::diagnostics`] says what is wrong.
    #[error("the input has errors")]
    Input,
    /// A pass failed or broke a rule. With an allocator from another crate, the fault may be its own.
    #[error("internal error in the pass `{pass}`{}: {message}", .function.iter().map(|name| format!(", in the function `{name}`")).collect::<String>())]
    Internal { pass: &'static str, function: Option<String>, message: String },
}

impl Error {
    pub(crate) fn internal(pass: &'static str, function: &str, message: impl ToString) -> Error {
        Error::Internal { pass, function: Some(function.to_owned()), message: message.to_string() }
    }
}

pub struct Session {
    pipeline: Pipeline,
}

impl Session {
    pub fn new(options: Options) -> Session {
        Session { pipeline: Pipeline::new(options) }
    }

    /// Only looks for errors.
    pub fn check(&mut self, files: &[PathBuf]) -> Result<(), Error> {
        self.pipeline.guarded(|pipeline| pipeline.read(files).map(drop))
    }

    /// Compiles source files, or one `.ir` or `.mir` file, to final code.
    pub fn build(&mut self, files: &[PathBuf]) -> Result<Program, Error> {
        self.pipeline.guarded(|pipeline| {
            let module = pipeline.machine_ir(files)?;
            pipeline.generate(module, None)
        })
    }

    /// The first half of [`Session::build`]: what every allocator starts from.
    pub fn machine_ir(&mut self, files: &[PathBuf]) -> Result<mir::Module, Error> {
        self.pipeline.guarded(|pipeline| pipeline.machine_ir(files))
    }

    /// The second half of [`Session::build`], on one thread, showing each function's allocation to a watcher.
    pub fn generate(&mut self, module: mir::Module, watcher: &mut dyn Watcher) -> Result<Program, Error> {
        self.pipeline.guarded(|pipeline| pipeline.generate(module, Some(watcher)))
    }

    /// The text of a stage.
    pub fn emit(&mut self, files: &[PathBuf], stage: Stage) -> Result<String, Error> {
        self.pipeline.guarded(|pipeline| match stage {
            Stage::Ir => match pipeline.read(files)? {
                Input::Ssa(mut module) => pipeline.optimize(&mut module).map(|_| nova_ir::text::print_module(&module)),
                Input::Machine(_) => Err(pipeline.refuse("machine IR cannot be turned back into SSA")),
            },
            Stage::Mir => Ok(nova_mips::text::print_module(&pipeline.machine_ir(files)?)),
            Stage::Alloc => {
                let module = pipeline.machine_ir(files)?;
                Ok(nova_mips::text::print_module(&pipeline.allocated(module)?))
            }
            Stage::Asm => {
                let module = pipeline.machine_ir(files)?;
                Ok(assembly(&pipeline.generate(module, None)?))
            }
        })
    }

    /// The errors and warnings so far, as text for a terminal.
    pub fn diagnostics(&self, colour: bool) -> String {
        self.pipeline.diagnostics.iter().map(|diagnostic| diagnostic.render(colour)).collect()
    }

    /// The inputs, and the headers that were read from disk.
    pub fn files_read(&self) -> &[PathBuf] {
        &self.pipeline.files_read
    }

    /// The time in each pass, in the order in which they first ran, if [`Options::time_passes`] is set.
    /// The times of all threads are added up.
    pub fn timings(&self) -> Vec<(&'static str, Duration)> {
        self.pipeline.monitor.timings()
    }
}
