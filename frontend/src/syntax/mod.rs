//! The parser: preprocessed tokens to a syntax tree.
//!
//! After a syntax error the tokens are mended and parsed afresh, so a tree may come back along with errors, and the
//! grammar needs no error rules.
//!
//! Needs: preprocessed tokens.
//! Guarantees: every error is reported. A tree comes back only if checking it would not report echoes of those errors.

pub mod ast;
mod build;
mod explain;
mod prepare;
mod recover;

use std::cell::Cell;

use bumpalo::Bump;
use lalrpop_util::{ParseError, lalrpop_mod};

use self::ast::{Expr, Item, Start};
use self::build::{Builder, Terminal};
use crate::diagnostic::Reported;
use crate::limits;
use crate::name::Scopes;
use crate::preprocess::{Omitted, Sort};
use crate::session::Session;
use crate::token::{Kind, Token};

lalrpop_mod!(grammar, "/syntax/grammar.rs");

/// Parses a translation unit, whose last token is [`Kind::End`].
pub fn parse<'a>(
    session: &mut Session<'a>,
    mut tokens: Vec<Token<'a>>,
    omitted: &Omitted<'a>,
) -> Result<&'a [Item<'a>], Reported> {
    prepare::prepare(session, &mut tokens)?;
    let mut is_trusted = true;
    for _ in 0..limits::SYNTAX_ERRORS {
        match attempt(session.arena, &tokens) {
            Ok(Start::Unit(items)) => return if is_trusted { Ok(items) } else { Err(Reported) },
            Ok(Start::Condition(_)) => unreachable!("only `parse_condition` makes the token that starts a condition"),
            Err(mut stuck) => {
                omitted.names(Sort::Type).for_each(|name| stuck.scopes.bind(session.names.intern(name), true));
                is_trusted &= recover::recover(&mut session.reports, &mut tokens, &stuck)?;
            }
        }
    }
    Err(Reported)
}

/// Parses the expression of a `#if`, whose first token is [`Kind::Condition`].
pub fn parse_condition<'a>(arena: &'a Bump, tokens: &[Token<'a>]) -> Option<&'a Expr<'a>> {
    match attempt(arena, tokens) {
        Ok(Start::Condition(expr)) => Some(expr),
        _ => None,
    }
}

/// Where the parser could not go on.
struct Stuck<'a> {
    /// The index of the token that it could not take.
    at: usize,
    /// The terminals that it could have taken, as the grammar spells them.
    expected: Vec<String>,
    /// Whether each name in scope there is a type.
    scopes: Box<Scopes<'a, bool>>,
}

impl Stuck<'_> {
    fn expects(&self, terminal: &str) -> bool {
        self.expected.iter().any(|expected| expected.trim_matches('"') == terminal)
    }
}

fn attempt<'a>(arena: &'a Bump, tokens: &[Token<'a>]) -> Result<Start<'a>, Stuck<'a>> {
    let builder = Builder::new(arena, tokens);
    let (at, mut next, mut name) = (Cell::new(0), 0, None);
    let feed = std::iter::from_fn(|| {
        if let Some(name) = name.take() {
            return Some(if builder.is_type(name) { Kind::IsType } else { Kind::IsValue });
        }
        at.set(next);
        let token = tokens.get(next as usize).filter(|token| token.kind != Kind::End)?;
        next += 1;
        name = (token.kind == Kind::Identifier).then_some(token.name);
        Some(token.kind)
    });
    let terminals = feed.map(|kind| (at.get(), Terminal { kind, index: at.get() }, at.get()));
    let result = grammar::StartParser::new().parse(&builder, terminals);
    result.map_err(|error| {
        let expected = match error {
            ParseError::UnrecognizedToken { expected, .. } | ParseError::UnrecognizedEof { expected, .. } => expected,
            _ => Vec::new(),
        };
        Stuck { at: at.get() as usize, expected, scopes: Box::new(builder.into_scopes()) }
    })
}
