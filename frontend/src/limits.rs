//! The limits on input, as `docs/language.md` states them. They keep every phase quick and its recursion bounded.

use std::fmt;

use nova_ir::verify::{MAX_ARGUMENT_SIZE, MAX_OBJECT_SIZE};

/// An upper bound and what it counts.
#[derive(Clone, Copy)]
pub struct Limit {
    pub most: usize,
    subject: &'static str,
    unit: &'static str,
}

pub const FILE_SIZE: Limit = Limit { most: 64 << 20, subject: "file size", unit: "bytes" };
pub const INCLUDE_DEPTH: Limit = Limit { most: 200, subject: "include depth", unit: "files" };
pub const INCLUDED_TOKENS: Limit = Limit { most: 5_000_000, subject: "included text", unit: "tokens" };
pub const MACRO_EXPANSION: Limit = Limit { most: 5_000_000, subject: "macro expansion", unit: "tokens" };
pub const MACRO_NESTING: Limit = Limit { most: 256, subject: "nesting of macro arguments", unit: "levels" };
pub const NESTING: Limit = Limit { most: 1_000, subject: "nesting", unit: "levels" };
pub const OPERATOR_CHAIN: Limit = Limit { most: 100_000, subject: "the length of an expression", unit: "operators" };
pub const TYPE_PARTS: Limit = Limit { most: 10_000, subject: "the complexity of a type", unit: "parts" };
pub const OBJECT_SIZE: Limit = Limit { most: MAX_OBJECT_SIZE as usize, subject: "object size", unit: "bytes" };
pub const ARGUMENT_SIZE: Limit =
    Limit { most: MAX_ARGUMENT_SIZE as usize, subject: "the size of an argument", unit: "bytes" };
pub const ALIGNMENT: Limit = Limit { most: 4096, subject: "alignment", unit: "bytes" };

/// Errors past this number are dropped, and so are warnings.
pub const REPORTS: usize = 50;
/// No more diagnostics are shown once their source lines add up to this, as they may in a file that is one long line.
pub const QUOTED_BYTES: usize = 1 << 20;
/// Each syntax error costs a few more parses of the file.
pub const SYNTAX_ERRORS: usize = 10;

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "past the limit on {}: at most {} {}", self.subject, self.most, self.unit)
    }
}
