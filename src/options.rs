//! What a user can choose about a compilation.

use std::path::PathBuf;

use nova_ir::spelled_enum;
use nova_mips::code::START;
use nova_mips::mir;
use nova_regalloc::DEFAULT_ALLOCATOR;

use crate::{Allocator, CalleeSaved, Level, RegisterLimit, Target};

spelled_enum! {
    /// How the functions that only this program calls are called.
    pub enum Convention {
        O32 = "o32",
        /// Each takes its arguments where it likes and saves nothing; its callers avoid what it overwrites.
        Tailored = "tailored",
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    pub level: Level,
    /// An `.ir` or `.mir` file names its own.
    pub target: Target,
    pub allocator: &'static dyn Allocator,
    pub registers: RegisterLimit,
    /// By default tailored at `-O2`.
    pub convention: Option<Convention>,
    /// By default the allocator's better one, but at `-O0` the prologue, which is quicker to compile.
    pub callee_saved: Option<CalleeSaved>,
    /// For `spim`. The Linux targets always have them.
    pub delay_slots: bool,
    /// No start-up code or C library; public names are exported.
    pub library: bool,
    pub verify: bool,
    pub time_passes: bool,
    pub include_dirs: Vec<PathBuf>,
    /// Each is `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            level: Level::O2,
            target: Target::Spim,
            allocator: DEFAULT_ALLOCATOR,
            registers: RegisterLimit::ALL,
            convention: None,
            callee_saved: None,
            delay_slots: false,
            library: false,
            verify: false,
            time_passes: false,
            include_dirs: Vec::new(),
            defines: Vec::new(),
        }
    }
}

impl Options {
    /// Machine IR with nowhere to start, as in an exercise, is built as a library.
    pub(crate) fn fitted_to(self, module: &mir::Module) -> Options {
        let start = module.shared.find_in_library(START);
        Options { library: self.library || !module.functions.iter().any(|func| Some(func.symbol) == start), ..self }
    }

    pub(crate) fn callee_saved_strategy(&self) -> CalleeSaved {
        self.callee_saved.unwrap_or(if self.level == Level::O0 {
            CalleeSaved::Prologue
        } else {
            self.allocator.callee_saved()
        })
    }

    pub(crate) fn is_tailored(&self) -> bool {
        self.convention.map_or(self.level == Level::O2, |convention| convention == Convention::Tailored)
    }
}
