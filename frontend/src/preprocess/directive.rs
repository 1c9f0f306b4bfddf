//! Reads a directive's line and runs it. An `Err` stops the preprocessor; a lesser error is reported and passed over.

use super::{Preprocessor, spell_plainly};
use crate::diagnostic::Reported;
use crate::source::Span;
use crate::token::{Kind, Token};

const DIRECTIVES: [&str; 13] = [
    "define", "undef", "include", "if", "ifdef", "ifndef", "elif", "else", "endif", "line", "error", "warning",
    "pragma",
];

impl<'a> Preprocessor<'a, '_> {
    /// Passes the line whose `#` is the file's next token, and gives the tokens after the `#`.
    pub(super) fn take_line(&mut self) -> &'a [Token<'a>] {
        let file = self.file();
        let start = file.next + 1;
        file.next = start + file.tokens[start..].iter().take_while(|token| !token.starts_line).count();
        &file.tokens[start..file.next]
    }

    pub(super) fn directive(&mut self) -> Result<(), Reported> {
        let line = self.take_line();
        let Some((&word, rest)) = line.split_first() else { return Ok(()) };
        if let Some(comment) = line.last().filter(|last| last.kind == Kind::Comment(false)) {
            return self.session.reports.fail(comment.span, "this comment is never closed");
        }
        match word.text() {
            "include" => return self.include(word, rest),
            "if" | "ifdef" | "ifndef" => return self.open_group(word, rest),
            "elif" | "else" | "endif" => return self.leave_branch(word),
            "line" => return self.set_line(word, rest),
            _ if word.kind == Kind::Number => return self.set_line(word, line),
            "define" => _ = self.define(word, rest),
            "undef" => _ = self.macro_name(word, rest).map(|name| self.macros.replace(name.name, None)),
            "pragma" => self.pragma(word.span, &spell_plainly(rest)),
            "error" => _ = self.session.reports.error(word.span, format_args!("#error {}", spell_plainly(rest))),
            "warning" => _ = self.session.reports.warning(word.span, format_args!("#warning {}", spell_plainly(rest))),
            other => {
                let message = format_args!("`#{other}` is not a preprocessor directive");
                return self.session.reports.fail_with_guess(word.span, message, other, DIRECTIVES);
            }
        }
        Ok(())
    }

    /// The name that must follow the directive `word`.
    pub(super) fn macro_name(&mut self, word: Token, rest: &[Token<'a>]) -> Result<Token<'a>, Reported> {
        match rest.first() {
            Some(&name) if name.kind == Kind::Identifier && name.text() != "defined" => Ok(name),
            other => {
                let span = other.map_or(word.span.after(), |other| other.span);
                self.session.reports.fail(span, format_args!("expected the name of a macro after `#{}`", word.name))
            }
        }
    }

    fn set_line(&mut self, word: Token<'a>, rest: &[Token<'a>]) -> Result<(), Reported> {
        let tokens = self.expand_list(word, rest)?;
        let Some(number) = tokens.first().and_then(|token| token.text().parse::<u32>().ok()) else {
            return self.session.reports.fail(word.span, "expected a line number after `#line`");
        };
        let next_line = self.session.sources.line(rest.last().unwrap_or(&word).span) + 1;
        let file = self.file();
        file.line_shift = i64::from(number) - i64::from(next_line);
        if let Some(name) = tokens.get(1).filter(|name| name.kind == Kind::String) {
            file.presumed_name = Some(name.name);
        }
        Ok(())
    }

    /// Runs a `#pragma` or a `_Pragma`. Those that nova does not know are hints, and are ignored.
    pub(super) fn pragma(&mut self, span: Span, text: &str) {
        let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        match (words.next(), words.next()) {
            (Some("once"), _) => {
                let id = self.file().id;
                self.included_once.insert(id);
            }
            (Some("push_macro"), Some(name)) => {
                let name = self.session.names.intern_copy(name);
                self.pushed_macros.entry(name).or_default().push(self.macros.get(name));
            }
            (Some("pop_macro"), Some(name)) => {
                let name = self.session.names.intern_copy(name);
                if let Some(definition) = self.pushed_macros.get_mut(&name).and_then(Vec::pop) {
                    self.macros.replace(name, definition);
                }
            }
            (Some(word @ ("pack" | "weak" | "scalar_storage_order" | "redefine_extname")), _) => {
                let message = format_args!("`#pragma {word}` is not supported");
                self.session.reports.error(span, message).help("remove it; layout and linkage always follow o32");
            }
            _ => {}
        }
    }
}
