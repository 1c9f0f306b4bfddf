//! Tokens of the `.ir` and `.mir` forms, with one token of look-ahead.

use std::ops::Range;

use logos::Logos;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ParseError {
    pub message: String,
    /// Byte offsets in the text.
    pub span: Range<usize>,
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f]+")]
#[logos(skip(r"[;#][^\n]*", allow_greedy = true))]
pub enum Token {
    #[regex(r"[A-Za-z_][A-Za-z0-9_.]*")]
    Word,
    #[regex(r"%[A-Za-z0-9_.]+")]
    Value,
    #[regex(r"\$[A-Za-z0-9_.]+")]
    Dollar,
    #[regex(r"@@?[A-Za-z_][A-Za-z0-9_.]*")]
    Symbol,
    #[regex(r"[-+]?(0x[0-9a-fA-F]+|[0-9]+)L?")]
    Integer,
    #[regex(r"-?[0-9]+(\.[0-9]+(e-?[0-9]+)?|e-?[0-9]+)f?")]
    Float,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    String,
    #[regex(r"[(){}\[\],:=!]|->|\.\.\.")]
    Punctuation,
    Invalid,
    End,
}

pub struct Scanner<'a> {
    lexer: logos::Lexer<'a, Token>,
    token: Token,
    previous: Range<usize>,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Scanner<'a> {
        let mut scanner = Scanner { lexer: Token::lexer(text), token: Token::End, previous: 0..0 };
        scanner.advance();
        scanner
    }

    /// The kind of the next token.
    pub fn peek(&self) -> Token {
        self.token
    }

    /// The text of the next token.
    #[inline]
    pub fn text(&self) -> &'a str {
        self.lexer.slice()
    }

    /// Where the next token is.
    pub fn span(&self) -> Range<usize> {
        self.lexer.span()
    }

    /// Whether no more tokens stand on the line of the last one.
    pub fn at_line_end(&self) -> bool {
        self.token == Token::End || self.lexer.source()[self.previous.end..self.span().start].contains('\n')
    }

    /// Takes the next token, and gives its text.
    pub fn advance(&mut self) -> &'a str {
        let text = self.text();
        self.previous = self.span();
        self.token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Invalid));
        text
    }

    /// Takes the next token if it is this word or punctuation.
    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.text() == text;
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, text: &str) -> Result<(), ParseError> {
        if self.eat(text) { Ok(()) } else { Err(self.expected_exactly(text)) }
    }

    #[cold]
    fn expected_exactly(&self, text: &str) -> ParseError {
        self.expected(&format!("`{text}`"))
    }

    /// Takes a token of this kind; `what` names it for the error.
    pub fn take(&mut self, token: Token, what: &str) -> Result<&'a str, ParseError> {
        if self.token == token { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    /// Takes a token that `lookup` knows.
    pub fn lookup<T>(&mut self, what: &str, lookup: impl FnOnce(&str) -> Option<T>) -> Result<T, ParseError> {
        let found = lookup(self.text()).ok_or_else(|| self.expected(what))?;
        self.advance();
        Ok(found)
    }

    pub fn integer<T: TryFrom<i128>>(&mut self) -> Result<T, ParseError> {
        let text = self.take(Token::Integer, "a number")?;
        let digits = text.trim_start_matches(['-', '+']).trim_end_matches('L');
        let magnitude = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| i128::from_str_radix(hex, 16));
        let number = magnitude.ok().map(|magnitude| if text.starts_with('-') { -magnitude } else { magnitude });
        number.and_then(|number| number.try_into().ok()).ok_or_else(|| self.error("this number is out of range"))
    }

    /// A number after its keyword, as in `size 4`.
    pub fn field<T: TryFrom<i128>>(&mut self, keyword: &str) -> Result<T, ParseError> {
        self.expect(keyword)?;
        self.integer()
    }

    /// A signed number such as `+4`, or else zero.
    pub fn offset(&mut self) -> Result<i32, ParseError> {
        if self.token == Token::Integer && self.text().starts_with(['+', '-']) { self.integer() } else { Ok(0) }
    }

    /// A string, with the escapes that [`slice::escape_ascii`] writes.
    pub fn string(&mut self) -> Result<Vec<u8>, ParseError> {
        let text = self.take(Token::String, "a string")?;
        let mut rest = text[1..text.len() - 1].bytes();
        let mut bytes = Vec::with_capacity(text.len());
        while let Some(byte) = rest.next() {
            bytes.push(if byte == b'\\' {
                unescape(&mut rest).ok_or_else(|| self.error("unknown escape"))?
            } else {
                byte
            });
        }
        Ok(bytes)
    }

    /// Items between commas, up to and including the closing bracket.
    pub fn list(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<(), ParseError>,
    ) -> Result<(), ParseError> {
        while !self.eat(close) {
            item(self)?;
            if self.text() != close && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(())
    }

    /// An error about the token just taken.
    pub fn error(&self, message: impl Into<String>) -> ParseError {
        ParseError { message: message.into(), span: self.previous.clone() }
    }

    /// An error about the next token.
    #[cold]
    pub fn expected(&self, what: &str) -> ParseError {
        let found = match self.token {
            Token::End => "the end of the file".to_owned(),
            _ => format!("`{}`", self.text().chars().take(40).collect::<String>().escape_debug()),
        };
        ParseError { message: format!("expected {what}, found {found}"), span: self.span() }
    }
}

fn unescape(rest: &mut impl Iterator<Item = u8>) -> Option<u8> {
    match rest.next()? {
        b'n' => Some(b'\n'),
        b'r' => Some(b'\r'),
        b't' => Some(b'\t'),
        b'x' => {
            let mut digit = || char::from(rest.next()?).to_digit(16);
            Some((digit()? * 16 + digit()?) as u8)
        }
        quoted @ (b'\\' | b'"' | b'\'') => Some(quoted),
        _ => None,
    }
}
