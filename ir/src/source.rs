//! Source positions, which travel with instructions all the way to final code.

use std::ops::Deref;

use cranelift_entity::packed_option::PackedOption;

use crate::{InlineSite, Symbol};

/// A line of any file in [`Sources`]. The default is no line, as in library code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Line(u32);

impl Line {
    pub fn is_known(self) -> bool {
        self.0 != 0
    }

    /// The line that many further down in the same file.
    pub fn plus(self, lines: u32) -> Line {
        Line(self.0 + lines)
    }
}

/// Where an instruction came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pos {
    pub line: Line,
    /// The innermost inlined call that it is part of.
    pub inlined: PackedOption<InlineSite>,
}

impl From<Line> for Pos {
    fn from(line: Line) -> Pos {
        Pos { line, inlined: None.into() }
    }
}

/// A call that inlining has replaced by the callee's body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InlinedCall {
    pub callee: Symbol,
    pub call: Pos,
}

/// The text of the files that a module was made from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<File>,
    lines: u32,
}

#[derive(Clone, Debug)]
struct File {
    name: String,
    text: String,
    first: Line,
    line_starts: LineStarts,
}

/// A line as people read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine<'a> {
    pub file: &'a str,
    /// Counted from 1.
    pub number: u32,
    /// Without the line ending.
    pub text: &'a str,
}

/// The offset of each line of a text, the empty one after a last `\n` included.
#[derive(Clone, Debug)]
pub struct LineStarts(Vec<usize>);

impl LineStarts {
    pub fn of(text: &str) -> LineStarts {
        LineStarts(std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }
}

impl Deref for LineStarts {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.0
    }
}

impl Sources {
    /// Adds a file whose lines end in `\n`, and gives its first line.
    pub fn add(&mut self, name: String, text: String, line_starts: LineStarts) -> Line {
        let first = Line(self.lines + 1);
        self.lines += line_starts.len() as u32;
        self.files.push(File { name, text, first, line_starts });
        first
    }

    pub fn get(&self, line: Line) -> Option<SourceLine<'_>> {
        let file = self.files[..self.files.partition_point(|file| file.first <= line)].last()?;
        let starts = &file.line_starts;
        let index = line.0 - file.first.0;
        let end = starts.get(index as usize + 1).map_or(file.text.len(), |next| next - 1);
        let text = file.text[*starts.get(index as usize)?..end].trim_end_matches('\r');
        Some(SourceLine { file: &file.name, number: index + 1, text })
    }
}
