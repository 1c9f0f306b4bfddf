//! The words for a syntax error, chosen from the tokens around the place where the parser stuck.

use super::Stuck;
use super::ast::BinaryOp;
use super::recover::{closing, unclosed};
use crate::diagnostic::{Reported, Reports};
use crate::token::{Kind, Token};
use crate::{refusals, standard};

/// Fails if the error is one that has a name: a feature that Nova refuses, or a well-known slip.
pub(super) fn known_mistake(reports: &mut Reports, tokens: &[Token], stuck: &Stuck) -> Result<(), Reported> {
    let token = tokens[stuck.at];
    let kind =
        |offset| stuck.at.checked_add_signed(offset).and_then(|at| tokens.get(at)).map_or(Kind::End, |it| it.kind);
    let braces = unclosed(&tokens[..stuck.at], Kind::OpenBrace, Kind::CloseBrace);
    let wants_type = stuck.expects("TYPE") && !stuck.expects("VALUE");
    let (wants_operand, wants_operator) = (stuck.expects("NUMBER"), stuck.expects("OPERATOR"));
    let undeclared = |token: Token| token.kind == Kind::Identifier && stuck.scopes.get(token.name).is_none();
    let refusal = match (kind(-1), token.kind, kind(1)) {
        (_, Kind::Identifier, Kind::Identifier | Kind::Operator(BinaryOp::Mul) | Kind::Qualifier(_)) if wants_type => {
            return unknown_type(reports, tokens, token, stuck);
        }
        (Kind::Identifier, Kind::Identifier, _)
            if wants_operator && !token.starts_line && undeclared(tokens[stuck.at - 1]) =>
        {
            return unknown_type(reports, tokens, tokens[stuck.at - 1], stuck);
        }
        (Kind::Operator(BinaryOp::Mul), Kind::CloseParen, _)
            if kind(-3) == Kind::OpenParen && undeclared(tokens[stuck.at - 2]) =>
        {
            return unknown_type(reports, tokens, tokens[stuck.at - 2], stuck);
        }
        (Kind::OpenParen, Kind::Identifier, Kind::Comma | Kind::CloseParen)
            if wants_type && starts_body(tokens, stuck.at - 1) =>
        {
            refusals::OLD_STYLE
        }
        (Kind::OpenParen | Kind::Comma, Kind::Identifier, Kind::Comma | Kind::CloseParen) if wants_type => {
            let message = format_args!("the parameter `{}` has no type", token.name);
            return reports.fail_with_help(token.span, message, "each parameter needs its own, as in `(int a, int b)`");
        }
        (Kind::Storage(_) | Kind::Qualifier(_) | Kind::Flag(_), Kind::Identifier, _) if wants_type => {
            refusals::IMPLICIT_INT
        }
        (Kind::Storage(_) | Kind::Qualifier(_), Kind::Operator(BinaryOp::Mul), _) => refusals::IMPLICIT_INT,
        (_, Kind::Identifier, Kind::OpenParen) if wants_type && starts_body(tokens, stuck.at + 1) => {
            refusals::IMPLICIT_INT
        }
        (Kind::OpenParen, Kind::OpenBrace, _) if wants_operand => refusals::BLOCK_VALUE,
        (Kind::Question, Kind::Colon, _) => refusals::SHORT_CONDITION,
        (_, Kind::Ellipsis, _) if wants_operator => refusals::RANGES,
        (Kind::Goto, Kind::Operator(BinaryOp::Mul), _) => refusals::COMPUTED_GOTO,
        (Kind::Assign | Kind::OpenBrace | Kind::Comma, Kind::Operator(BinaryOp::And), Kind::Identifier) => {
            refusals::COMPUTED_GOTO
        }
        (Kind::CloseParen, Kind::OpenBrace, _) if !braces.is_empty() && stuck.expects("=") && !wants_operator => {
            if closing(tokens, braces[0], Kind::CloseBrace).is_none() {
                reports
                    .error(token.span, "missing `}` before this function")
                    .note(tokens[braces[0]].span, "this `{` is never closed");
                return Err(Reported);
            }
            refusals::NESTED_FUNCTION
        }
        (_, Kind::Else, _) if stuck.expects("if") => {
            let help =
                "look for a `;` straight after `if (...)`, or for several statements that need `{ }` around them";
            return reports.fail_with_help(token.span, "this `else` has no `if`", help);
        }
        (Kind::Semicolon | Kind::CloseBrace, Kind::CloseBrace, _) if braces.is_empty() => {
            return reports.fail(token.span, "this `}` has no `{`");
        }
        (_, Kind::CloseParen, _) if unclosed(&tokens[..stuck.at], Kind::OpenParen, Kind::CloseParen).is_empty() => {
            return reports.fail(token.span, "this `)` has no `(`");
        }
        (Kind::Identifier, Kind::Number | Kind::String, _)
            if wants_operator && !token.starts_line && undeclared(tokens[stuck.at - 1]) =>
        {
            let word = tokens[stuck.at - 1];
            return reports.fail_with_guess(
                word.span,
                format_args!("`{}` is not declared", word.name),
                word.text(),
                ["return", "case"],
            );
        }
        (_, Kind::End, _) if !braces.is_empty() && stuck.expects("}") => {
            let open = tokens[braces[braces.len() - 1]].span;
            reports.error(token.span, "missing `}` at the end of the file").note(open, "this `{` is never closed");
            return Err(Reported);
        }
        (
            Kind::Semicolon | Kind::CloseBrace | Kind::End,
            Kind::Identifier | Kind::If | Kind::For | Kind::While | Kind::Return,
            _,
        ) if braces.is_empty() && (wants_type || stuck.expects("BASIC")) => {
            let help = "a declaration starts with a type; if this is a statement, look for a `}` too many above it";
            return reports.fail_with_help(token.span, "only declarations can stand outside a function", help);
        }
        _ => return Ok(()),
    };
    refusal.report(reports, token.span)
}

/// Whether the parentheses at `open` are followed by a function's body, or by K&R declarations and then the body.
fn starts_body(tokens: &[Token], open: usize) -> bool {
    let next = closing(tokens, open, Kind::CloseParen).map(|close| tokens[close + 1].kind);
    use Kind::{Basic, Identifier, OpenBrace, Qualifier, Record, Storage};
    matches!(next, Some(OpenBrace | Basic(_) | Record(_) | Storage(_) | Qualifier(_) | Identifier))
}

fn unknown_type(reports: &mut Reports, tokens: &[Token], token: Token, stuck: &Stuck) -> Result<(), Reported> {
    if let Some(refusal) = refusals::undeclared(token.text()) {
        return refusal.report(reports, token.span);
    }
    let message = format_args!("`{}` is not the name of a type", token.name);
    let tagged = tokens
        .windows(2)
        .find(|pair| matches!(pair[0].kind, Kind::Record(_) | Kind::Enum) && pair[1].name == token.name);
    if let Some(help) =
        tagged.map(|pair| format!("write `{} {}`", pair[0].name, token.name)).or_else(|| standard::advice(token.text()))
    {
        return reports.fail_with_help(token.span, message, help);
    }
    const KEYWORDS: [&str; 14] = [
        "int", "char", "void", "float", "double", "long", "short", "unsigned", "struct", "const", "static", "typedef",
        "return", "else",
    ];
    let typedefs = stuck.scopes.names().filter(|&name| stuck.scopes.get(name) == Some(true)).map(|name| name.text());
    reports.fail_with_guess(token.span, message, token.text(), typedefs.chain(KEYWORDS))
}

/// Reports that `text` is missing before the token at `at`.
pub fn missing(reports: &mut Reports, tokens: &[Token], at: usize, text: &str) {
    let (before, span) = (&tokens[..at], tokens[at - 1].span.after());
    let opener = |open, close| unclosed(before, open, close).pop();
    let (place, opener) = match text {
        ";" if opener(Kind::OpenParen, Kind::CloseParen).is_some() => ("between the parts of this `for`", None),
        ";" if ends_declaration(before) => ("after this declaration", None),
        ";" => ("after this statement", None),
        ")" => ("here", opener(Kind::OpenParen, Kind::CloseParen)),
        "]" => ("here", opener(Kind::OpenBracket, Kind::CloseBracket)),
        "}" => ("here", opener(Kind::OpenBrace, Kind::CloseBrace)),
        _ => ("here", None),
    };
    let error = reports.error(span, format_args!("missing `{text}` {place}"));
    if let Some(opener) = opener {
        error.note(tokens[opener].span, format_args!("it should close this `{}`", tokens[opener].name));
    }
}

fn ends_declaration(tokens: &[Token]) -> bool {
    let boundary = |token: &Token| matches!(token.kind, Kind::Semicolon | Kind::OpenBrace | Kind::CloseBrace);
    let statement = tokens.rsplit(boundary).next().unwrap_or_default();
    use Kind::{Basic, Enum, Identifier, Qualifier, Record, Storage};
    let mut kinds = statement.iter().map(|token| token.kind);
    matches!(
        (kinds.next(), kinds.next()),
        (None | Some(Basic(_) | Record(_) | Enum | Storage(_) | Qualifier(_)), _)
            | (Some(Identifier), Some(Identifier))
    )
}

pub(super) fn unexpected(reports: &mut Reports, tokens: &[Token], stuck: &Stuck) {
    const WANTED: [(&str, &str); 13] = [
        ("if", "a statement"),
        ("NUMBER", "an expression"),
        ("VALUE", "an expression"),
        ("while", "`while`"),
        ("TYPE", "a type"),
        ("_Static_assert", "a declaration"),
        (")", "`)`"),
        ("]", "`]`"),
        ("NAME", "a name"),
        (";", "`;`"),
        ("}", "`}`"),
        (":", "`:`"),
        ("(", "`(`"),
    ];
    let token = tokens[stuck.at];
    let found = match token.kind {
        Kind::End => "the end of the file".to_owned(),
        Kind::Identifier if stuck.scopes.get(token.name) == Some(true) => format!("the type `{}`", token.name),
        _ if token.name.keyword().is_some() => format!("the keyword `{}`", token.name),
        _ => format!("`{}`", token.name),
    };
    match WANTED.iter().find(|(terminal, _)| stuck.expects(terminal)) {
        Some((_, wanted)) => reports.error(token.span, format_args!("expected {wanted}, but found {found}")),
        None => reports.error(token.span, format_args!("did not expect {found} here")),
    };
}
