//! Reads only those lines of a built-in header that the program has a use for, so that the rest cost next to nothing.
//!
//! Needs: headers in the form that [`crate::Library::header`] describes.
//! Guarantees: a line is left out only if the name that it declares has not been spelled anywhere yet. A later file, or
//! `##`, may still spell it; [`Omitted::is_missed`] then says so, and the unit must be read again with whole headers.

use bumpalo::Bump;

use crate::name::Names;
use crate::source::File;
use crate::token::{self, Token};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Macro,
    Type,
    /// A function or a variable.
    Value,
}

/// The names that the lines which were left out declare.
#[derive(Default)]
pub struct Omitted<'a>(Vec<(Sort, &'a str)>);

impl<'a> Omitted<'a> {
    /// The tokens of the lines that matter. They are taken last first, since a line may need names from those above it.
    pub(super) fn abridge(&mut self, arena: &'a Bump, file: &File<'a>, names: &mut Names<'a>) -> &'a [Token<'a>] {
        // Several headers declare this one, so the next header's use of it would look like a miss.
        names.intern("size_t");
        let mut end = file.joined.len();
        let mut tokens = vec![token::end(file.start + end as u32, names)];
        for &start in nova_ir::LineStarts::of(file.joined).iter().rev() {
            let line = &file.joined[start..end];
            match declared(line) {
                Some(entry @ (_, name)) if !names.contains(name) => self.0.push(entry),
                _ if line.is_empty() => {}
                _ => {
                    let first = tokens.len();
                    token::lex_into(&mut tokens, line, file.start + start as u32, names);
                    tokens[first..].reverse();
                }
            }
            end = start.saturating_sub(1);
        }
        tokens.reverse();
        arena.alloc_slice_copy(&tokens)
    }

    pub(super) fn is_missed(&self, names: &Names) -> bool {
        self.0.iter().any(|(_, name)| names.contains(name))
    }

    /// What a misspelt name may still have meant.
    pub fn names(&self, wanted: Sort) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |&&(sort, _)| sort == wanted).map(|&(_, name)| name)
    }
}

/// The name that `line` declares, if that is all that it does.
fn declared(line: &str) -> Option<(Sort, &str)> {
    if let Some(rest) = line.strip_prefix("#define ") {
        let length = rest.bytes().position(|byte| matches!(byte, b' ' | b'(')).unwrap_or(rest.len());
        return Some((Sort::Macro, &rest[..length]));
    }
    let line = line.strip_suffix(';')?;
    let head = &line[..line.bytes().position(|byte| byte == b'(').unwrap_or(line.len())];
    let start = head.bytes().rposition(|byte| matches!(byte, b' ' | b'*'))? + 1;
    Some((if line.starts_with("typedef") { Sort::Type } else { Sort::Value }, &head[start..]))
}
