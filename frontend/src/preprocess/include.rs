//! `#include`: finds a file beside the including one, in the `-I` folders, or among the built-in headers.

use std::path::{Component, Path, PathBuf};

use super::{Preprocessor, spell_plainly};
use crate::diagnostic::Reported;
use crate::source::{FileId, Origin, Span};
use crate::token::{Kind, Token};
use crate::{limits, refusals, standard};

impl<'a> Preprocessor<'a, '_> {
    pub(super) fn include(&mut self, word: Token<'a>, rest: &[Token<'a>]) -> Result<(), Reported> {
        let span = rest.iter().map(|token| token.span).reduce(Span::to).unwrap_or(word.span.after());
        let text = match rest.first().map(|first| first.kind) {
            Some(Kind::Identifier) => spell_plainly(&self.expand_list(word, rest)?),
            _ => spell_plainly(rest),
        };
        let between = |open, close| Some(text.strip_prefix(open)?.split_once(close)?.0);
        let id = match (between('"', '"'), between('<', '>')) {
            (Some(name), _) => self.find(name, true, span)?,
            (_, Some(name)) => self.find(name, false, span)?,
            _ => return self.session.reports.fail(span, "expected `<file>` or `\"file\"` after `#include`"),
        };
        if self.included_once.contains(&id) {
            return Ok(());
        }
        if self.files.len() > limits::INCLUDE_DEPTH.most {
            let help = "a header that includes itself needs `#pragma once` or an include guard";
            return self.session.reports.fail_with_help(span, limits::INCLUDE_DEPTH, help);
        }
        self.enter(id);
        // Finding a file costs about as much as reading this many tokens.
        const SEARCH: usize = 100;
        self.included_tokens += self.file().tokens.len() + SEARCH;
        if self.included_tokens > limits::INCLUDED_TOKENS.most {
            return self.session.reports.fail(span, limits::INCLUDED_TOKENS);
        }
        Ok(())
    }

    fn find(&mut self, name: &str, quoted: bool, span: Span) -> Result<FileId, Reported> {
        let current = self.file().id;
        let session = &mut *self.session;
        let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if session.options.confines_includes && !Path::new(name).components().all(descends) {
            return session.reports.fail(span, format_args!("`{name}` is outside the folders that may be read"));
        }
        let origin = &session.sources[current].origin;
        let beside = match origin {
            Origin::Disk(path) if quoted => path.parent(),
            Origin::Memory if quoted => Some(Path::new("")),
            _ => None,
        };
        // A built-in header means its own siblings, whatever the user's folders hold.
        let folders = if *origin == Origin::BuiltIn { &[] } else { &session.options.include_dirs[..] };
        let folders = beside.into_iter().chain(folders.iter().map(PathBuf::as_path));
        if let Some(path) = folders.map(|folder| folder.join(name)).find(|path| path.is_file()) {
            let message = |error| format!("cannot read `{}`: {error}", path.display());
            return session.open(&path).or_else(|error| session.reports.fail(span, message(error)));
        }
        if let Some(id) = session.built_in_header(name) {
            return Ok(id);
        }
        match refusals::header(name) {
            Some(refusal) => refusal.report(&mut session.reports, span),
            None => {
                let message = format_args!("cannot find the header `{name}`");
                session.reports.fail_with_guess(span, message, name, standard::HEADERS)
            }
        }
    }
}
