//! Macro expansion.
//!
//! A use is replaced by pushing the macro's body onto `pending`, above a marker. Until the marker is read the macro is
//! `expanding`, and any mention of it is frozen for good. That is all that keeps recursive macros finite.

use std::num::NonZeroU32;

use super::macros::{Action, Form, Macro};
use super::{Preprocessor, spell};
use crate::diagnostic::Reported;
use crate::limits;
use crate::source::Span;
use crate::token::{self, Kind, Token};

struct Argument<'a> {
    raw: Vec<Token<'a>>,
    expanded: Option<Vec<Token<'a>>>,
}

impl<'a> Preprocessor<'a, '_> {
    pub(super) fn next_expanded(&mut self) -> Result<Token<'a>, Reported> {
        loop {
            let token = self.next()?;
            let Some(definition) = self.macros.get(token.name).filter(|_| !token.frozen) else { return Ok(token) };
            match definition.form {
                Form::Object => self.substitute(definition, token, &mut [])?,
                Form::Function { parameters, variadic } => {
                    let next = self.next()?;
                    if next.kind != Kind::OpenParen {
                        self.pending.push(next);
                        return Ok(token);
                    }
                    let (mut arguments, close) =
                        self.arguments(token, if variadic { parameters } else { usize::MAX })?;
                    let site = Token { span: token.span.to(close), ..token };
                    self.match_count(definition, site, &mut arguments, parameters, variadic)?;
                    self.substitute(definition, site, &mut arguments)?;
                }
                Form::Line => {
                    let line = i64::from(self.session.sources.line(token.span)) + self.file().line_shift;
                    return Ok(self.respell(token, Kind::Number, &line.to_string()));
                }
                Form::File => return Ok(self.file_name(token)),
                Form::Counter => {
                    self.counter += 1;
                    return Ok(self.respell(token, Kind::Number, &(self.counter - 1).to_string()));
                }
                Form::Pragma => {
                    let operand = [self.next()?, self.next()?, self.next()?];
                    if operand.map(|token| token.kind) != [Kind::OpenParen, Kind::String, Kind::CloseParen] {
                        return self.session.reports.fail(token.span, "`_Pragma` takes one string in parentheses");
                    }
                    self.pragma(token.span, operand[1].text());
                }
            }
        }
    }

    /// Makes `tokens` the next to be read, and then a [`Kind::End`] made from `site`.
    pub(super) fn push_list(&mut self, site: Token<'a>, tokens: &[Token<'a>]) {
        self.pending.push(Token { kind: Kind::End, frozen: true, ..site });
        self.pending.extend(tokens.iter().rev());
    }

    /// Expands `tokens` as if nothing followed them.
    pub(super) fn expand_list(&mut self, site: Token<'a>, tokens: &[Token<'a>]) -> Result<Vec<Token<'a>>, Reported> {
        if self.argument_depth == limits::MACRO_NESTING.most {
            return self.session.reports.fail(site.span, limits::MACRO_NESTING);
        }
        self.argument_depth += 1;
        self.push_list(site, tokens);
        let mut expanded = Vec::with_capacity(tokens.len());
        loop {
            match self.next_expanded()? {
                Token { kind: Kind::End, .. } => break,
                token => expanded.push(token),
            }
        }
        self.argument_depth -= 1;
        Ok(expanded)
    }

    /// Reads at most `most` arguments and their `)`; the last takes any further commas.
    fn arguments(&mut self, site: Token, most: usize) -> Result<(Vec<Argument<'a>>, Span), Reported> {
        let (mut arguments, mut raw, mut depth) = (Vec::new(), Vec::new(), 0);
        loop {
            let token = self.next()?;
            match token.kind {
                Kind::End => {
                    let message = format_args!("the arguments of the macro `{}` have no closing `)`", site.name);
                    return self.session.reports.fail(site.span, message);
                }
                Kind::CloseParen | Kind::Comma
                    if depth == 0 && (token.kind != Kind::Comma || arguments.len() + 1 < most) =>
                {
                    self.spend(raw.len(), site)?;
                    arguments.push(Argument { raw: std::mem::take(&mut raw), expanded: None });
                    if token.kind == Kind::CloseParen {
                        return Ok((arguments, token.span));
                    }
                    continue;
                }
                Kind::OpenParen => depth += 1,
                Kind::CloseParen => depth -= 1,
                _ => {}
            }
            raw.push(token);
        }
    }

    fn match_count(
        &mut self,
        definition: &Macro,
        site: Token,
        arguments: &mut Vec<Argument>,
        parameters: usize,
        variadic: bool,
    ) -> Result<(), Reported> {
        if parameters == 0 && arguments.len() == 1 && arguments[0].raw.is_empty() {
            arguments.clear();
        } else if variadic && arguments.len() + 1 == parameters {
            arguments.push(Argument { raw: Vec::new(), expanded: None });
        }
        if arguments.len() == parameters {
            return Ok(());
        }
        let subject = format_args!("the macro `{}`", site.name);
        let message =
            crate::diagnostic::wrong_count(subject, parameters - usize::from(variadic), variadic, arguments.len());
        let error = self.session.reports.error(site.span, message);
        if let Some(span) = definition.defined {
            error.note(span, "it is defined here");
        }
        Err(Reported)
    }

    fn spend(&mut self, tokens: usize, site: Token) -> Result<(), Reported> {
        self.expanded_tokens += tokens + 1;
        if self.expanded_tokens > limits::MACRO_EXPANSION.most {
            return self.session.reports.fail(site.span, limits::MACRO_EXPANSION);
        }
        Ok(())
    }

    fn substitute(
        &mut self,
        definition: &Macro<'a>,
        site: Token<'a>,
        arguments: &mut [Argument<'a>],
    ) -> Result<(), Reported> {
        let mut output: Vec<Token> = Vec::with_capacity(definition.body.len());
        // Whether the operand on the left of a `##` gave any token.
        let mut left_present = false;
        // Whether a space stood before something that gave no token. Only `#` can tell.
        let mut owed_space = false;
        for (index, part) in definition.body.iter().enumerate() {
            let start = output.len();
            let placed =
                Token { span: Span { spelled: NonZeroU32::new(part.token.span.start), ..site.span }, ..part.token };
            match part.action {
                Action::Copy => output.push(placed),
                Action::RawArgument(index) => output.extend(&arguments[index].raw),
                Action::Stringify(index) => output.push(self.stringify(placed, &arguments[index].raw)?),
                Action::ExpandedArgument(index) => match &mut arguments[index] {
                    Argument { expanded: Some(expanded), .. } => output.extend(&*expanded),
                    Argument { raw, expanded } => output.extend(&*expanded.insert(self.expand_list(site, raw)?)),
                },
            }
            self.spend((output.len() - start).saturating_sub(1), site)?;
            let present = output.len() > start;
            owed_space |= part.token.after_space && !part.pasted && index > 0;
            if present && !(part.pasted && left_present) {
                output[start].after_space = std::mem::take(&mut owed_space);
            }
            if part.pasted && left_present {
                // `, ## __VA_ARGS__` pastes nothing, but drops the comma if there are no such arguments.
                let optional_comma = output[start - 1].kind == Kind::Comma && part.token.text() == "__VA_ARGS__";
                if optional_comma && !present {
                    output.pop();
                    left_present = false;
                } else if present && !optional_comma {
                    let right = output.remove(start);
                    output[start - 1] = self.paste(output[start - 1], right, placed.span)?;
                }
            }
            left_present = present || part.pasted && left_present;
        }
        if let Some(first) = output.first_mut() {
            first.after_space = site.after_space;
        }
        definition.expanding.set(true);
        let after_space = owed_space || output.is_empty() && site.after_space;
        self.pending.push(Token { kind: Kind::EndOfMacro, after_space, ..site });
        self.pending.extend(output.iter().rev());
        Ok(())
    }

    fn stringify(&mut self, place: Token<'a>, tokens: &[Token]) -> Result<Token<'a>, Reported> {
        let text = spell(tokens, |text, token| match token.kind {
            Kind::String | Kind::Character | Kind::Unterminated => text.push_str(&escaped(token.text())),
            _ => text.push_str(token.text()),
        });
        self.spend(text.len() / 4, place)?;
        Ok(self.respell(place, Kind::String, &format!("\"{text}\"")))
    }

    fn paste(&mut self, left: Token<'a>, right: Token, span: Span) -> Result<Token<'a>, Reported> {
        self.spend((left.text().len() + right.text().len()) / 4, left)?;
        let text = self.session.arena.alloc_str(&[left.text(), right.text()].concat());
        match token::single(text) {
            Some(kind) => Ok(Token { kind, name: self.session.names.intern(text), span, frozen: false, ..left }),
            None => {
                let message = format_args!("pasting `{}` and `{}` does not give one token", left.name, right.name);
                self.session.reports.fail(span, message)
            }
        }
    }

    fn file_name(&mut self, token: Token<'a>) -> Token<'a> {
        let (id, presumed) = (self.file().id, self.file().presumed_name);
        let text = match presumed {
            Some(name) => name.text().to_owned(),
            None => format!("\"{}\"", escaped(&self.session.sources[id].name)),
        };
        self.respell(token, Kind::String, &text)
    }
}

/// `text` as it is written inside a string literal.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}
