//! Turns preprocessing tokens into the parser's: finds the keywords, reduces each `__attribute__` to what is honoured,
//! and reports what cannot be part of a program.
//!
//! Guarantees: on success, no stray, unterminated or refused token is left for the parser.

use crate::diagnostic::{Reported, Reports};
use crate::refusals;
use crate::session::Session;
use crate::source::Span;
use crate::syntax::ast::Flag;
use crate::token::{Kind, Token};

pub fn prepare<'a>(session: &mut Session<'a>, tokens: &mut Vec<Token<'a>>) -> Result<(), Reported> {
    let (mut outcome, mut has_extensions) = (Ok(()), false);
    // One bad character often comes with more, as curly quotes do, so each line is reported once.
    let mut faulty_line = None;
    for token in tokens.iter_mut() {
        if token.kind == Kind::Identifier {
            token.kind = token.name.keyword().unwrap_or(Kind::Identifier);
        }
        let checked = match token.kind {
            Kind::Extension | Kind::Attribute => {
                has_extensions = true;
                continue;
            }
            Kind::Refused => {
                refusals::keyword(token.text()).map_or(Ok(()), |it| it.report(&mut session.reports, token.span))
            }
            Kind::String | Kind::Character => literal(session, token),
            Kind::Stray | Kind::Unterminated | Kind::Comment(_) | Kind::Hash | Kind::Paste => {
                let line = Some((session.sources.id_at(token.span.start), session.sources.line(token.span)));
                if std::mem::replace(&mut faulty_line, line) == line { Err(Reported) } else { stray(session, token) }
            }
            _ => continue,
        };
        outcome = outcome.and(checked);
    }
    if has_extensions {
        *tokens = reduce_extensions(&mut session.reports, tokens)?;
    }
    outcome
}

fn reduce_extensions<'a>(reports: &mut Reports, mut tokens: &[Token<'a>]) -> Result<Vec<Token<'a>>, Reported> {
    let mut output = Vec::with_capacity(tokens.len());
    while let Some(&token) = tokens.split_off_first() {
        match token.kind {
            Kind::Extension => {}
            Kind::Attribute => tokens = attributes(reports, token, tokens, &mut output)?,
            _ => output.push(token),
        }
    }
    Ok(output)
}

/// The encoding that `token` holds invalid bytes in, if it does.
fn invalid_encoding(session: &Session, token: &Token) -> Option<&'static str> {
    let spelled = token.span.spelled.map_or(token.span.start, Into::into);
    token.text().contains(char::REPLACEMENT_CHARACTER).then(|| session.sources.file_at(spelled).invalid_in)?
}

const SAVE_AS_UTF8: &str = "save the file as UTF-8";

fn literal(session: &mut Session, token: &Token) -> Result<(), Reported> {
    if !token.text().trim_start_matches("u8").starts_with(['"', '\'']) {
        return refusals::WIDE.report(&mut session.reports, token.span);
    }
    let Some(encoding) = invalid_encoding(session, token) else { return Ok(()) };
    session.reports.fail_with_help(
        token.span,
        format_args!("this literal holds bytes that are not valid {encoding}"),
        SAVE_AS_UTF8,
    )
}

fn stray(session: &mut Session, token: &Token) -> Result<(), Reported> {
    let (span, text, encoding) = (token.span, token.text(), invalid_encoding(session, token));
    let reports = &mut session.reports;
    match (token.kind, encoding) {
        (Kind::Comment(_), _) => reports.fail(Span { end: span.start + 2, ..span }, "this comment is never closed"),
        (Kind::Unterminated, _) if text.trim_start_matches(char::is_alphanumeric).starts_with('"') => {
            reports.fail_with_help(span, "this string has no closing `\"`", "a string ends on the line where it starts")
        }
        (Kind::Unterminated, _) => reports.fail(span, "this character constant has no closing `'`"),
        (Kind::Hash | Kind::Paste, _) => {
            reports.fail_with_help(span, format_args!("stray `{text}`"), "a directive starts its line")
        }
        (_, Some(encoding)) => {
            reports.fail_with_help(span, format_args!("these bytes are not valid {encoding}"), SAVE_AS_UTF8)
        }
        (_, None) => {
            let c = text.chars().next().unwrap_or_default();
            let code = u32::from(c);
            match lookalike(c) {
                Some((name, help)) => {
                    reports.fail_with_help(span, format_args!("{name} (U+{code:04X}) is not part of C"), help)
                }
                None if c.is_control() => {
                    reports.fail(span, format_args!("the control character U+{code:04X} is not part of C"))
                }
                None => reports.fail(span, format_args!("the character `{c}` (U+{code:04X}) is not part of C")),
            }
        }
    }
}

/// The characters that word processors, web pages and other keyboards put into programs.
fn lookalike(c: char) -> Option<(&'static str, &'static str)> {
    Some(match c {
        '“' | '”' | '„' => ("a curly double quote", "replace each with a straight `\"`"),
        '‘' | '’' | '‚' => ("a curly single quote", "replace each with a straight `'`"),
        '\u{a0}' | '\u{202f}' => ("a no-break space", "replace it with an ordinary space"),
        '\u{2000}'..='\u{200a}' | '\u{3000}' => ("a typographic space", "replace it with an ordinary space"),
        '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' | '\u{ad}' => ("an invisible character", "delete it"),
        '\u{2010}'..='\u{2015}' | '−' => ("a typographic dash", "replace it with `-`"),
        '×' => ("a multiplication sign", "replace it with `*`"),
        '…' => ("an ellipsis character", "replace it with three dots"),
        '\u{ff01}'..='\u{ff5e}' => ("a full-width character", "replace it with its ASCII form"),
        '\0' => ("a null character", "if the file is UTF-16, save it with a byte-order mark, or as UTF-8"),
        _ => return None,
    })
}

/// If `tokens` starts with a parenthesised group, its inside and what follows it.
fn group<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<(&'t [Token<'a>], &'t [Token<'a>])> {
    tokens.first().filter(|open| open.kind == Kind::OpenParen)?;
    let close = super::recover::closing(tokens, 0, Kind::CloseParen)?;
    Some((&tokens[1..close], &tokens[close + 1..]))
}

/// Reads the `((...))` after `keyword`, and gives the tokens after it.
fn attributes<'t, 'a>(
    reports: &mut Reports,
    keyword: Token,
    tokens: &'t [Token<'a>],
    output: &mut Vec<Token<'a>>,
) -> Result<&'t [Token<'a>], Reported> {
    let Some(((mut list, []), rest)) = group(tokens).and_then(|(inside, rest)| Some((group(inside)?, rest))) else {
        return reports.fail(keyword.span, "expected `((...))` after `__attribute__`");
    };
    while let [word, after @ ..] = list {
        let (arguments, after) = group(after).unwrap_or((&[], after));
        list = after;
        let token = |kind| Token { kind, ..*word };
        match word.text().trim_matches('_') {
            "noinline" | "noipa" => output.push(token(Kind::Flag(Flag::Noinline))),
            "noreturn" | "Noreturn" => output.push(token(Kind::Flag(Flag::Noreturn))),
            "may_alias" => output.push(token(Kind::Flag(Flag::MayAlias))),
            "aligned" => {
                output.extend([token(Kind::Aligned), token(Kind::OpenParen)]);
                output.extend(arguments);
                output.push(token(Kind::CloseParen));
            }
            name if refusals::attribute_changes_meaning(name) => {
                let message = format_args!("Nova does not support the attribute `{name}`");
                reports
                    .error(word.span, message)
                    .help("it would change what the program means; do the same in plain C");
            }
            _ => {}
        }
    }
    Ok(rest)
}
