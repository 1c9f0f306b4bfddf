//! Source files and positions in them.
//!
//! All files share one range of offsets, so a [`Span`] needs no file. The lexer sees text that is decoded, has `\n` for
//! every line ending and has its continued lines joined; [`File::line`] and [`File::excerpt`] undo the joining.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::num::NonZeroU32;
use std::ops::Range;
use std::path::PathBuf;

use bumpalo::Bump;
use nova_ir::LineStarts;

/// Where a piece of the program is written. For the output of a macro, that is the macro's outermost use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
    /// Where in a macro's definition it is spelled, if it comes from one.
    pub spelled: Option<NonZeroU32>,
}

impl Span {
    pub fn new(start: u32, end: u32) -> Self {
        Self { start, end, spelled: None }
    }

    /// The span that covers both.
    pub fn to(self, other: Span) -> Span {
        let spelled = other.spelled.and(self.spelled);
        Span { start: self.start.min(other.start), end: self.end.max(other.end), spelled }
    }

    /// The empty span just past this one.
    pub fn after(self) -> Span {
        Span { start: self.end, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(usize);

/// Where a file came from, which decides where its `#include "..."` looks first.
#[derive(Clone, PartialEq, Eq)]
pub enum Origin {
    Disk(PathBuf),
    Memory,
    /// A standard header, or the predefined macros.
    BuiltIn,
    /// The macros of `-D`.
    CommandLine,
}

pub struct File<'a> {
    pub name: String,
    pub origin: Origin,
    /// The text as its author sees it.
    pub written: &'a str,
    /// The text with continued lines joined, which spans count in.
    pub joined: &'a str,
    pub start: u32,
    /// The encoding that some of the bytes were not valid in, if any.
    pub invalid_in: Option<&'static str>,
    /// Matching offsets in `joined` and `written`, after each join.
    joins: Vec<(usize, usize)>,
    line_starts: OnceCell<LineStarts>,
}

/// One line of a file with a part marked.
pub struct Excerpt<'a> {
    pub number: u32,
    pub text: &'a str,
    pub marked: Range<usize>,
}

impl<'a> File<'a> {
    /// Whether its text is the compiler's, not the user's.
    pub fn is_built_in(&self) -> bool {
        matches!(self.origin, Origin::BuiltIn | Origin::CommandLine)
    }

    fn written_offset(&self, position: u32) -> usize {
        let offset = ((position - self.start) as usize).min(self.joined.len());
        let passed = &self.joins[..self.joins.partition_point(|&(joined, _)| joined <= offset)];
        passed.last().map_or(offset, |&(joined, written)| written + offset - joined)
    }

    pub fn line_starts(&self) -> &LineStarts {
        self.line_starts.get_or_init(|| LineStarts::of(self.written))
    }

    /// The line that holds `position`, counted from 1.
    pub fn line(&self, position: u32) -> u32 {
        let offset = self.written_offset(position);
        self.line_starts().partition_point(|&start| start <= offset) as u32
    }

    /// The line on which `span` starts.
    pub fn excerpt(&self, span: Span) -> Excerpt<'a> {
        let number = self.line(span.start);
        let line_start = self.line_starts()[number as usize - 1];
        let text = self.written[line_start..].lines().next().unwrap_or("");
        let column = |position| text.floor_char_boundary(self.written_offset(position) - line_start);
        Excerpt { number, text, marked: column(span.start)..column(span.end) }
    }
}

#[derive(Default)]
pub struct Sources<'a> {
    files: Vec<File<'a>>,
}

impl<'a> Sources<'a> {
    /// Adds a file of UTF-8, or of UTF-16 with a byte-order mark.
    pub fn add(&mut self, arena: &'a Bump, name: String, origin: Origin, bytes: &'a [u8]) -> FileId {
        let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
        let written = match text {
            text if text.contains('\r') => arena.alloc_str(&text.replace("\r\n", "\n").replace('\r', "\n")),
            Cow::Owned(text) => arena.alloc_str(&text),
            Cow::Borrowed(text) => text,
        };
        let (joined, joins) = join_lines(arena, written);
        let start = self.files.last().map_or(1, |last| last.start + last.joined.len() as u32 + 1);
        let invalid_in = malformed.then(|| encoding.name());
        self.files.push(File { name, origin, written, joined, start, invalid_in, joins, line_starts: OnceCell::new() });
        FileId(self.files.len() - 1)
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files
            .iter()
            .filter_map(|file| if let Origin::Disk(path) = &file.origin { Some(path.clone()) } else { None })
    }

    pub fn id_at(&self, position: u32) -> FileId {
        FileId(self.files.partition_point(|file| file.start <= position).saturating_sub(1))
    }

    pub fn file_at(&self, position: u32) -> &File<'a> {
        &self[self.id_at(position)]
    }

    pub fn is_built_in(&self, span: Span) -> bool {
        self.file_at(span.start).is_built_in()
    }

    pub fn line(&self, span: Span) -> u32 {
        self.file_at(span.start).line(span.start)
    }
}

impl<'a> std::ops::Index<FileId> for Sources<'a> {
    type Output = File<'a>;

    fn index(&self, id: FileId) -> &File<'a> {
        &self.files[id.0]
    }
}

/// Removes each backslash that ends a line, with the line break. As in GCC, blanks between the two do not matter.
fn join_lines<'a>(arena: &'a Bump, written: &'a str) -> (&'a str, Vec<(usize, usize)>) {
    let (mut joined, mut joins, mut copied) = (String::new(), Vec::new(), 0);
    for (at, _) in written.match_indices('\\') {
        if let Some(rest) = written[at + 1..].trim_start_matches([' ', '\t']).strip_prefix('\n') {
            joined.push_str(&written[copied..at]);
            copied = written.len() - rest.len();
            joins.push((joined.len(), copied));
        }
    }
    if joins.is_empty() {
        return (written, joins);
    }
    joined.push_str(&written[copied..]);
    (arena.alloc_str(&joined), joins)
}
