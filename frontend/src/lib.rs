//! The front end: Nova source files to one module of SSA.
//!
//! ```text
//! bytes → source → token → preprocess → syntax → check → tree → lower → nova_ir::Module
//! ```
//!
//! All trees live in one arena for the length of [`compile`]. Nothing is lowered unless every file is free of errors.

mod check;
mod diagnostic;
mod limits;
mod literal;
mod lower;
mod name;
mod preprocess;
mod refusals;
mod session;
mod source;
mod standard;
mod syntax;
mod token;
mod tree;
mod types;

use std::path::PathBuf;

use nova_ir::{Endian, Module};

pub use self::diagnostic::{Diagnostic, Severity};
use self::session::Session;
use self::source::{FileId, Origin};

/// The stack that [`compile`] may need for input at its limits. Ordinary programs use very little of it.
pub const STACK_SIZE: usize = 256 << 20;

/// A source file.
pub enum Input {
    Path(PathBuf),
    Memory { name: String, bytes: Vec<u8> },
}

pub struct Options {
    /// The name of the target, which the module records.
    pub target: String,
    pub endian: Endian,
    pub include_dirs: Vec<PathBuf>,
    /// Whether `#include` may not leave the folders that it searches, by `..` or by an absolute path.
    pub confines_includes: bool,
    /// Each is `NAME` or `NAME=VALUE`, as after `-D`.
    pub definitions: Vec<String>,
    /// Whether the files are only a part of a program, which needs no `main` and may leave names undefined.
    pub is_library: bool,
}

/// What the front end needs to know about the run-time library.
pub trait Library {
    /// The text of a built-in header, such as `stdio.h`.
    ///
    /// A line is skipped if the program never spells the name that it declares. So each comment, directive and
    /// declaration takes one line, and a declaration has one name: before its first `(`, or else before its `;`.
    fn header(&self, name: &str) -> Option<&str>;

    /// The name of the header that declares a function.
    fn header_declaring(&self, function: &str) -> Option<&str>;

    /// Whether the library defines a function or a variable.
    fn defines(&self, symbol: &str) -> bool;
}

pub struct Output {
    /// The program, unless there was an error. What it takes from the library is a public symbol with no definition.
    pub module: Option<Module>,
    pub diagnostics: Vec<Diagnostic>,
    /// The source files and headers that were read from disk.
    pub files_read: Vec<PathBuf>,
}

/// Compiles and links `inputs`.
pub fn compile(inputs: &[Input], options: &Options, library: &dyn Library) -> Output {
    let arena = bumpalo::Bump::with_capacity(1 << 18);
    let mut session = Session::new(&arena, options, library);
    let files: Vec<FileId> = inputs.iter().filter_map(|input| open(&mut session, input)).collect();
    let units: Vec<_> = files.iter().filter_map(|&file| check::check(&mut session, file).ok()).collect();
    let is_sound = |session: &Session| session.reports.error_count() == 0;
    let module = files.first().filter(|_| is_sound(&session)).map(|&first| lower::lower(&mut session, &units, first));
    Output {
        module: module.filter(|_| is_sound(&session)),
        diagnostics: session.reports.finish(&session.sources),
        files_read: session.sources.paths().collect(),
    }
}

fn open<'a>(session: &mut Session<'a>, input: &'a Input) -> Option<FileId> {
    match input {
        Input::Memory { name, bytes } => Some(session.add_file(name.clone(), Origin::Memory, bytes)),
        Input::Path(path) => {
            let opened = session.open(path);
            opened
                .map_err(|error| {
                    session.reports.general_error(format_args!("cannot read `{}`: {error}", path.display()))
                })
                .ok()
        }
    }
}
