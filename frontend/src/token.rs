//! The lexer: text to preprocessing tokens.
//!
//! It refuses nothing, because a skipped `#if` group may hold anything. What is not C becomes a token that
//! `syntax::prepare` reports if it survives preprocessing.

use bumpalo::Bump;
use logos::{Lexer, Logos};

use crate::name::{Name, Names};
use crate::refusals;
use crate::source::Span;
use crate::syntax::ast::{BasicType, BinaryOp, Flag, Qualifier, RecordKind, Storage};

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub name: Name<'a>,
    pub span: Span,
    pub starts_line: bool,
    pub after_space: bool,
    /// Met inside the expansion of the macro that it names, and so never to be expanded.
    pub frozen: bool,
}

impl<'a> Token<'a> {
    pub fn text(&self) -> &'a str {
        self.name.text()
    }
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(subpattern letter = r"[A-Za-z_$\u{c0}-\u{d6}\u{d8}-\u{f6}\u{f8}-\u{167f}\u{1681}-\u{1fff}\u{3040}-\u{d7ff}]")]
#[logos(subpattern open_char = r"[LuU]?'([^'\\\n]|\\[^\n])*")]
#[logos(subpattern open_string = r#"(L|u|U|u8)?"([^"\\\n]|\\[^\n])*"#)]
#[logos(skip r"[ \t\x0b\x0c\x1a]+")]
#[rustfmt::skip]
pub enum Kind {
    /// Or a comment that runs up to one.
    #[regex(r"\n[ \t\n]*")]
    #[regex(r"//[^\n]*", allow_greedy = true)]
    Newline,
    /// Whether the comment is closed.
    #[token("/*", block_comment)] Comment(bool),

    #[regex(r"(?&letter)((?&letter)|[0-9])*")] Identifier,
    #[regex(r"\.?[0-9]([0-9A-Za-z_.]|[eEpP][+-])*")] Number,
    #[regex(r"(?&open_char)'")] Character,
    #[regex(r#"(?&open_string)""#)] String,
    #[regex(r"(?&open_char)|(?&open_string)", priority = 1)] Unterminated,

    #[token("(")] OpenParen,
    #[token(")")] CloseParen,
    #[token("[")] #[token("<:")] OpenBracket,
    #[token("]")] #[token(":>")] CloseBracket,
    #[token("{")] #[token("<%")] OpenBrace,
    #[token("}")] #[token("%>")] CloseBrace,
    #[token("#")] #[token("%:")] Hash,
    #[token("##")] #[token("%:%:")] Paste,
    #[token(".")] Dot,
    #[token("->")] Arrow,
    #[token("...")] Ellipsis,
    #[token(",")] Comma,
    #[token(";")] Semicolon,
    #[token(":")] Colon,
    #[token("?")] Question,
    #[token("~")] Tilde,
    #[token("!")] Bang,
    #[token("=")] Assign,

    #[token("++", |_| BinaryOp::Add)] #[token("--", |_| BinaryOp::Sub)]
    Step(BinaryOp),

    #[token("*", |_| BinaryOp::Mul)] #[token("/", |_| BinaryOp::Div)] #[token("%", |_| BinaryOp::Rem)]
    #[token("+", |_| BinaryOp::Add)] #[token("-", |_| BinaryOp::Sub)]
    #[token("<<", |_| BinaryOp::Shl)] #[token(">>", |_| BinaryOp::Shr)]
    #[token("<", |_| BinaryOp::Lt)] #[token("<=", |_| BinaryOp::Le)]
    #[token(">", |_| BinaryOp::Gt)] #[token(">=", |_| BinaryOp::Ge)]
    #[token("==", |_| BinaryOp::Eq)] #[token("!=", |_| BinaryOp::Ne)]
    #[token("&", |_| BinaryOp::BitAnd)] #[token("^", |_| BinaryOp::BitXor)] #[token("|", |_| BinaryOp::BitOr)]
    #[token("&&", |_| BinaryOp::And)] #[token("||", |_| BinaryOp::Or)]
    Operator(BinaryOp),

    #[token("*=", |_| BinaryOp::Mul)] #[token("/=", |_| BinaryOp::Div)] #[token("%=", |_| BinaryOp::Rem)]
    #[token("+=", |_| BinaryOp::Add)] #[token("-=", |_| BinaryOp::Sub)]
    #[token("<<=", |_| BinaryOp::Shl)] #[token(">>=", |_| BinaryOp::Shr)]
    #[token("&=", |_| BinaryOp::BitAnd)] #[token("^=", |_| BinaryOp::BitXor)] #[token("|=", |_| BinaryOp::BitOr)]
    Modify(BinaryOp),

    /// A character that starts no token.
    Stray,
    /// The end of a file, or of a macro argument that is being expanded.
    End,
    /// Marks where the expansion of the macro that it names ends.
    EndOfMacro,

    // Keywords, which are identifiers until preprocessing is over.
    Basic(BasicType),
    Storage(Storage),
    Qualifier(Qualifier),
    Record(RecordKind),
    Flag(Flag),
    Alignas, Alignof, Break, Case, Continue, Default, Do, Else, Enum, For, Goto, If, Return, Sizeof,
    StaticAssert, Switch, While, Offsetof, VaArg, Attribute, Extension, Refused,

    // Made for the parser: the `aligned` attribute, the mark that opens a `#if` expression, and the token that
    // follows each identifier to say whether it names a type.
    Aligned, Condition, IsType, IsValue,
}

fn block_comment(lexer: &mut Lexer<Kind>) -> bool {
    let close = lexer.remainder().find("*/");
    lexer.bump(close.map_or(lexer.remainder().len(), |at| at + 2));
    close.is_some()
}

/// The keywords, with the other spellings that GCC's users write.
pub fn keyword(text: &str) -> Option<Kind> {
    Some(match text {
        "void" => Kind::Basic(BasicType::Void),
        "_Bool" => Kind::Basic(BasicType::Bool),
        "char" => Kind::Basic(BasicType::Char),
        "short" => Kind::Basic(BasicType::Short),
        "int" => Kind::Basic(BasicType::Int),
        "long" => Kind::Basic(BasicType::Long),
        "float" => Kind::Basic(BasicType::Float),
        "double" => Kind::Basic(BasicType::Double),
        "signed" | "__signed__" => Kind::Basic(BasicType::Signed),
        "unsigned" => Kind::Basic(BasicType::Unsigned),
        "__builtin_va_list" => Kind::Basic(BasicType::VaList),
        "typedef" => Kind::Storage(Storage::Typedef),
        "extern" => Kind::Storage(Storage::Extern),
        "static" => Kind::Storage(Storage::Static),
        "auto" => Kind::Storage(Storage::Auto),
        "register" => Kind::Storage(Storage::Register),
        "const" | "__const" | "__const__" => Kind::Qualifier(Qualifier::Const),
        "volatile" | "__volatile" | "__volatile__" => Kind::Qualifier(Qualifier::Volatile),
        "restrict" | "__restrict" | "__restrict__" => Kind::Qualifier(Qualifier::Restrict),
        "struct" => Kind::Record(RecordKind::Struct),
        "union" => Kind::Record(RecordKind::Union),
        "_Alignas" => Kind::Alignas,
        "_Alignof" | "__alignof" | "__alignof__" => Kind::Alignof,
        "break" => Kind::Break,
        "case" => Kind::Case,
        "continue" => Kind::Continue,
        "default" => Kind::Default,
        "do" => Kind::Do,
        "else" => Kind::Else,
        "enum" => Kind::Enum,
        "for" => Kind::For,
        "goto" => Kind::Goto,
        "if" => Kind::If,
        "inline" | "__inline" | "__inline__" => Kind::Flag(Flag::Inline),
        "_Noreturn" => Kind::Flag(Flag::Noreturn),
        "return" => Kind::Return,
        "sizeof" => Kind::Sizeof,
        "_Static_assert" => Kind::StaticAssert,
        "switch" => Kind::Switch,
        "while" => Kind::While,
        "__builtin_offsetof" => Kind::Offsetof,
        "__builtin_va_arg" => Kind::VaArg,
        "__attribute__" | "__attribute" => Kind::Attribute,
        "__extension__" => Kind::Extension,
        _ => return refusals::keyword(text).map(|_| Kind::Refused),
    })
}

/// The tokens of `text`, which starts at position `base`. The last is always [`Kind::End`].
pub fn lex<'a>(arena: &'a Bump, text: &'a str, base: u32, names: &mut Names<'a>) -> &'a [Token<'a>] {
    let mut tokens = Vec::with_capacity(text.len() / 2 + 1);
    lex_into(&mut tokens, text, base, names);
    tokens.push(end(tokens.last().map_or(base, |last| last.span.end), names));
    arena.alloc_slice_copy(&tokens)
}

/// Appends the tokens of some whole lines.
pub fn lex_into<'a>(tokens: &mut Vec<Token<'a>>, text: &'a str, base: u32, names: &mut Names<'a>) {
    let (mut lexer, mut starts_line, mut last_end) = (Kind::lexer(text), true, 0);
    while let Some(kind) = lexer.next() {
        match kind.unwrap_or(Kind::Stray) {
            Kind::Comment(true) => {}
            Kind::Newline => starts_line = true,
            kind => {
                let (range, name) = (lexer.span(), names.intern(lexer.slice()));
                let span = Span::new(base + range.start as u32, base + range.end as u32);
                tokens.push(Token {
                    kind,
                    name,
                    span,
                    starts_line,
                    after_space: range.start != last_end,
                    frozen: false,
                });
                (starts_line, last_end) = (false, range.end);
            }
        }
    }
}

/// What `text` is, if it is exactly one token.
pub fn single(text: &str) -> Option<Kind> {
    let (kind, range) = Kind::lexer(text).spanned().next()?;
    Some(kind.unwrap_or(Kind::Stray)).filter(|&kind| range == (0..text.len()) && kind != Kind::Newline)
}

/// The token that ends a file.
pub fn end<'a>(position: u32, names: &mut Names<'a>) -> Token<'a> {
    let span = Span::new(position, position);
    Token { kind: Kind::End, name: names.intern(""), span, starts_line: true, after_space: true, frozen: false }
}
