//! Reports a syntax error, and mends the tokens so that the rest of the file can be judged without echoes of it.
//!
//! A missing token is found by experiment: each candidate is put in, and the one that lets the parser get furthest wins.
//! Failing that, the body of the function at fault is dropped.

use std::cmp::Reverse;

use bumpalo::Bump;

use super::{Stuck, attempt, explain};
use crate::diagnostic::{Reported, Reports};
use crate::token::{Kind, Token};

const CANDIDATES: [(Kind, &str); 7] = [
    (Kind::Semicolon, ";"),
    (Kind::CloseParen, ")"),
    (Kind::CloseBracket, "]"),
    (Kind::Comma, ","),
    (Kind::Colon, ":"),
    (Kind::OpenParen, "("),
    (Kind::CloseBrace, "}"),
];

/// How many more tokens the parser must take for a guess to be believed.
const CONVINCING: usize = 3;

/// Tells whether the mending is so surely right that types can be checked afterwards.
pub(super) fn recover(reports: &mut Reports, tokens: &mut Vec<Token>, stuck: &Stuck) -> Result<bool, Reported> {
    if explain::known_mistake(reports, tokens, stuck).is_ok() {
        if let Some((at, kind, text)) = missing_token(tokens, stuck) {
            explain::missing(reports, tokens, at, text);
            insert(tokens, at, kind);
            return Ok(kind == Kind::Semicolon);
        }
        explain::unexpected(reports, tokens, stuck);
    }
    drop_function_body(tokens, stuck.at).map(|()| true).ok_or(Reported)
}

fn insert(tokens: &mut Vec<Token>, at: usize, kind: Kind) {
    tokens.insert(at, Token { kind, span: tokens[at - 1].span.after(), ..tokens[at - 1] });
}

/// Where a token is missing, and which.
fn missing_token(tokens: &[Token], stuck: &Stuck) -> Option<(usize, Kind, &'static str)> {
    let reach = |(at, kind, _)| {
        let mut mended = tokens.to_vec();
        insert(&mut mended, at, kind);
        attempt(&Bump::new(), &mended).map_or_else(|again| again.at - 1, |_| usize::MAX)
    };
    let (before, token) = (tokens[..stuck.at].last()?, tokens[stuck.at]);
    // A `;` at the end of a line is by far the likeliest, however well another guess does.
    let semicolon = |at| (at, Kind::Semicolon, ";");
    if token.starts_line && reach(semicolon(stuck.at)) > stuck.at + 1 {
        return Some(semicolon(stuck.at));
    }
    let plausible = |&(_, kind, _): &(usize, Kind, &str)| match kind {
        // In the middle of a line, `;` would mend too much: `return int;`, for one.
        Kind::Semicolon => {
            matches!(token.kind, Kind::CloseBrace | Kind::Return | Kind::If | Kind::Else | Kind::Break)
                || matches!(before.kind, Kind::Number | Kind::CloseParen | Kind::CloseBrace | Kind::Step(_))
        }
        Kind::OpenParen => matches!(before.kind, Kind::If | Kind::While | Kind::For | Kind::Switch),
        _ => true,
    };
    let here = CANDIDATES.into_iter().map(|(kind, text)| (stuck.at, kind, text)).filter(plausible);
    // The parser may read a little of the next line before it misses the `;`, as after `struct S { ... }`.
    let line_start = (stuck.at.saturating_sub(2).max(1)..stuck.at).rfind(|&at| tokens[at].starts_line);
    let guesses = here.chain(line_start.map(semicolon));
    let (reached, best) = guesses.map(|guess| (reach(guess), guess)).min_by_key(|&(reached, _)| Reverse(reached))?;
    (reached >= stuck.at + CONVINCING).then_some(best)
}

/// The index of the `close` that matches the bracket at `open`.
pub fn closing(tokens: &[Token], open: usize, close: Kind) -> Option<usize> {
    let mut depth = 0;
    (open..tokens.len()).find(|&at| {
        depth += i32::from(tokens[at].kind == tokens[open].kind) - i32::from(tokens[at].kind == close);
        depth == 0
    })
}

/// The indices of the brackets of one kind that are still open at the end of `tokens`, outermost first.
pub fn unclosed(tokens: &[Token], open: Kind, close: Kind) -> Vec<usize> {
    let mut stack = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        if token.kind == open {
            stack.push(at);
        } else if token.kind == close {
            stack.pop();
        }
    }
    stack
}

/// Turns the definition of the function around `at` into a declaration.
fn drop_function_body(tokens: &mut Vec<Token>, at: usize) -> Option<()> {
    let open = *unclosed(&tokens[..at], Kind::OpenBrace, Kind::CloseBrace).first()?;
    tokens[..open].last().filter(|before| before.kind == Kind::CloseParen)?;
    let close = closing(tokens, open, Kind::CloseBrace)?;
    tokens.drain(open..close);
    tokens[open].kind = Kind::Semicolon;
    Some(())
}
