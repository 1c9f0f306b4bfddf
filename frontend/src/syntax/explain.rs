//! The words for a syntax error, chosen from the tokens around the place where the parser stuck.

use super::Stuck;
use super::ast::BinaryOp;
use super::recover::{closing, unclosed};
use crate::diagnostic::{Reported, Reports};
use crate::refusals::{self, Refusal};
use crate::standard;
use crate::token::{Kind, Token};

/// Fails if the error is one that has a name: a feature that Nova refuses, or a well-known slip.
pub(super) fn known_mistake(reports: &mut Reports, tokens: &[Token], stuck: &Stuck) -> Result<(), Reported> {
    let site = Site { tokens, stuck, braces: unclosed(&tokens[..stuck.at], Kind::OpenBrace, Kind::CloseBrace) };
    site.undeclared_word(reports)?;
    if let Some(refusal) = site.refusal() {
        return refusal.report(reports, site.token().span);
    }
    site.unbalanced(reports)?;
    site.misplaced(reports)
}

/// The place where the parser stuck, and what is around it.
struct Site<'t, 'a> {
    tokens: &'t [Token<'a>],
    stuck: &'t Stuck<'a>,
    /// The indices of the braces that are open there, outermost first.
    braces: Vec<usize>,
}

impl<'a> Site<'_, 'a> {
    fn token(&self) -> Token<'a> {
        self.tokens[self.stuck.at]
    }

    fn kind(&self, offset: isize) -> Kind {
        self.stuck.at.checked_add_signed(offset).and_then(|at| self.tokens.get(at)).map_or(Kind::End, |it| it.kind)
    }

    /// The kinds of the token before, of the token itself and of the one after.
    fn kinds(&self) -> (Kind, Kind, Kind) {
        (self.kind(-1), self.kind(0), self.kind(1))
    }

    fn wants_type(&self) -> bool {
        self.stuck.expects("TYPE") && !self.stuck.expects("VALUE")
    }

    fn wants_operator(&self) -> bool {
        self.stuck.expects("OPERATOR")
    }

    /// Whether a function's body starts here, inside another.
    fn starts_inner_function(&self) -> bool {
        matches!(self.kinds(), (Kind::CloseParen, Kind::OpenBrace, _))
            && !self.braces.is_empty()
            && self.stuck.expects("=")
            && !self.wants_operator()
    }

    /// A name that stands where only a type or a keyword would make sense.
    fn undeclared_word(&self, reports: &mut Reports) -> Result<(), Reported> {
        use Kind::{CloseParen, Identifier, Number, OpenParen, Operator, Qualifier, String};
        let Site { tokens, stuck, .. } = *self;
        let back = |distance| tokens[stuck.at - distance];
        let undeclared = |token: Token| token.kind == Identifier && stuck.scopes.get(token.name).is_none();
        let follows_undeclared = || self.wants_operator() && !self.token().starts_line && undeclared(back(1));
        let meant_as_type = match self.kinds() {
            (_, Identifier, Identifier | Operator(BinaryOp::Mul) | Qualifier(_)) if self.wants_type() => back(0),
            (Identifier, Identifier, _) if follows_undeclared() => back(1),
            (Operator(BinaryOp::Mul), CloseParen, _) if self.kind(-3) == OpenParen && undeclared(back(2)) => back(2),
            (Identifier, Number | String, _) if follows_undeclared() => {
                let word = back(1);
                let message = format_args!("`{}` is not declared", word.name);
                return reports.fail_with_guess(word.span, message, word.text(), ["return", "case"]);
            }
            _ => return Ok(()),
        };
        unknown_type(reports, tokens, meant_as_type, stuck)
    }

    fn refusal(&self) -> Option<Refusal> {
        use Kind::*;
        let Site { tokens, stuck, .. } = *self;
        let wants_type = self.wants_type();
        Some(match self.kinds() {
            (OpenParen, Identifier, Comma | CloseParen) if wants_type && starts_body(tokens, stuck.at - 1) => {
                refusals::OLD_STYLE
            }
            (Storage(_) | Qualifier(_) | Flag(_), Identifier, _) if wants_type => refusals::IMPLICIT_INT,
            (Storage(_) | Qualifier(_), Operator(BinaryOp::Mul), _) => refusals::IMPLICIT_INT,
            (_, Identifier, OpenParen) if wants_type && starts_body(tokens, stuck.at + 1) => refusals::IMPLICIT_INT,
            (OpenParen, OpenBrace, _) if stuck.expects("NUMBER") => refusals::BLOCK_VALUE,
            (Question, Colon, _) => refusals::SHORT_CONDITION,
            (_, Ellipsis, _) if self.wants_operator() => refusals::RANGES,
            (Goto, Operator(BinaryOp::Mul), _) => refusals::COMPUTED_GOTO,
            (Assign | OpenBrace | Comma, Operator(BinaryOp::And), Identifier) => refusals::COMPUTED_GOTO,
            _ if self.starts_inner_function() && closing(tokens, self.braces[0], CloseBrace).is_some() => {
                refusals::NESTED_FUNCTION
            }
            _ => return None,
        })
    }

    /// A bracket without its partner.
    fn unbalanced(&self, reports: &mut Reports) -> Result<(), Reported> {
        use Kind::{CloseBrace, CloseParen, End, OpenParen, Semicolon};
        let Site { tokens, stuck, .. } = *self;
        let span = self.token().span;
        let (open, place) = match (self.kinds(), &self.braces[..]) {
            ((Semicolon | CloseBrace, CloseBrace, _), []) => return reports.fail(span, "this `}` has no `{`"),
            ((_, CloseParen, _), _) if unclosed(&tokens[..stuck.at], OpenParen, CloseParen).is_empty() => {
                return reports.fail(span, "this `)` has no `(`");
            }
            (_, &[outermost, ..]) if self.starts_inner_function() => (outermost, "before this function"),
            ((_, End, _), &[.., innermost]) if stuck.expects("}") => (innermost, "at the end of the file"),
            _ => return Ok(()),
        };
        reports.error(span, format_args!("missing `}}` {place}")).note(tokens[open].span, "this `{` is never closed");
        Err(Reported)
    }

    /// Something that would be right elsewhere.
    fn misplaced(&self, reports: &mut Reports) -> Result<(), Reported> {
        use Kind::*;
        let token = self.token();
        match self.kinds() {
            (OpenParen | Comma, Identifier, Comma | CloseParen) if self.wants_type() => {
                let message = format_args!("the parameter `{}` has no type", token.name);
                reports.fail_with_help(token.span, message, "each parameter needs its own, as in `(int a, int b)`")
            }
            (_, Else, _) if self.stuck.expects("if") => {
                let help =
                    "look for a `;` straight after `if (...)`, or for several statements that need `{ }` around them";
                reports.fail_with_help(token.span, "this `else` has no `if`", help)
            }
            (Semicolon | CloseBrace | End, Identifier | If | For | While | Return, _)
                if self.braces.is_empty() && (self.wants_type() || self.stuck.expects("BASIC")) =>
            {
                let help = "a declaration starts with a type; if this is a statement, look for a `}` too many above it";
                reports.fail_with_help(token.span, "only declarations can stand outside a function", help)
            }
            _ => Ok(()),
        }
    }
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
