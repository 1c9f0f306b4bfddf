//! `#define`: checks a macro and compiles its body to a list of parts, so that expansion has nothing left to look up.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::Preprocessor;
use crate::diagnostic::Reported;
use crate::name::Name;
use crate::source::Span;
use crate::token::{Kind, Token};

pub struct Macro<'a> {
    pub form: Form,
    pub body: &'a [Part<'a>],
    /// The name in the definition, unless the compiler made it.
    pub defined: Option<Span>,
    /// Whether its expansion is being rescanned, during which it is not expanded again.
    pub expanding: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Object,
    /// `parameters` counts `__VA_ARGS__` too.
    Function {
        parameters: usize,
        variadic: bool,
    },
    Line,
    File,
    Counter,
    Pragma,
}

#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub token: Token<'a>,
    pub action: Action,
    /// Whether `##` joins it to the part before.
    pub pasted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Copy,
    ExpandedArgument(usize),
    RawArgument(usize),
    Stringify(usize),
}

type Parameters<'a> = FxHashMap<Name<'a>, usize>;

impl<'a> Preprocessor<'a, '_> {
    pub(super) fn define_computed_macros(&mut self) {
        let forms = [
            ("__LINE__", Form::Line),
            ("__FILE__", Form::File),
            ("__COUNTER__", Form::Counter),
            ("_Pragma", Form::Pragma),
        ];
        for (name, form) in forms {
            let definition =
                self.session.arena.alloc(Macro { form, body: &[], defined: None, expanding: Cell::new(false) });
            self.macros.replace(self.session.names.intern(name), Some(definition));
        }
    }

    pub(super) fn define(&mut self, word: Token, rest: &[Token<'a>]) -> Result<(), Reported> {
        let name = self.macro_name(word, rest)?;
        let mut parameters = Parameters::default();
        let (form, body) = match &rest[1..] {
            [open, after @ ..] if open.kind == Kind::OpenParen && !open.after_space => {
                self.parameters(*open, after, &mut parameters)?
            }
            body => (Form::Object, body),
        };
        let parts = self.parts(body, form, &parameters)?;
        let body = self.session.arena.alloc_slice_copy(&parts);
        let new = self.session.arena.alloc(Macro { form, body, defined: Some(name.span), expanding: Cell::new(false) });
        self.session.reports.record_macro(name.name, name.span.to(rest[rest.len() - 1].span));
        if let Some(old) = self.macros.replace(name.name, Some(new))
            && !old.same_as(new)
            && !self.session.sources.is_built_in(name.span)
        {
            let warning =
                self.session.reports.warning(name.span, format_args!("the macro `{}` is redefined", name.name));
            if let Some(span) = old.defined {
                warning.note(span, "its earlier definition is here");
            }
        }
        Ok(())
    }

    /// Reads the parameters after `open`, and gives the tokens after them.
    fn parameters<'t>(
        &mut self,
        open: Token,
        tokens: &'t [Token<'a>],
        parameters: &mut Parameters<'a>,
    ) -> Result<(Form, &'t [Token<'a>]), Reported> {
        let reports = &mut self.session.reports;
        let Some(close) = tokens.iter().position(|token| token.kind == Kind::CloseParen) else {
            return reports.fail(open.span, "this list of macro parameters has no `)`");
        };
        let mut variadic = false;
        for parameter in tokens[..close].split(|token| token.kind == Kind::Comma).filter(|_| close > 0) {
            let name = match parameter {
                [name] if !variadic && name.kind == Kind::Identifier => name.name,
                [dots] if !variadic && dots.kind == Kind::Ellipsis => {
                    variadic = true;
                    self.session.names.intern("__VA_ARGS__")
                }
                [name, dots] if dots.kind == Kind::Ellipsis => {
                    return crate::refusals::NAMED_VARIADIC.report(reports, name.span.to(dots.span));
                }
                _ => {
                    return reports
                        .fail(parameter.first().unwrap_or(&tokens[close]).span, "expected a macro parameter");
                }
            };
            if parameters.insert(name, parameters.len()).is_some() {
                return reports.fail(parameter[0].span, format_args!("the macro already has a parameter `{name}`"));
            }
        }
        Ok((Form::Function { parameters: parameters.len(), variadic }, &tokens[close + 1..]))
    }

    fn parts(
        &mut self,
        body: &[Token<'a>],
        form: Form,
        parameters: &Parameters<'a>,
    ) -> Result<Vec<Part<'a>>, Reported> {
        let reports = &mut self.session.reports;
        if let Some(paste) = body.first().into_iter().chain(body.last()).find(|token| token.kind == Kind::Paste) {
            return reports.fail(paste.span, "`##` needs a token on each side");
        }
        let (mut parts, mut pasted) = (Vec::with_capacity(body.len()), false);
        let mut tokens = body.iter().peekable();
        while let Some(&token) = tokens.next() {
            let before_paste = tokens.peek().is_some_and(|next| next.kind == Kind::Paste);
            let action = match parameters.get(&token.name) {
                Some(&index) if pasted || before_paste => Action::RawArgument(index),
                Some(&index) => Action::ExpandedArgument(index),
                None if token.kind == Kind::Paste => {
                    pasted = true;
                    continue;
                }
                None if token.kind == Kind::Hash && form != Form::Object => {
                    match tokens.next().and_then(|next| parameters.get(&next.name)) {
                        Some(&index) => Action::Stringify(index),
                        None => return reports.fail(token.span, "`#` must be followed by a parameter of the macro"),
                    }
                }
                None => Action::Copy,
            };
            parts.push(Part { token, action, pasted: std::mem::take(&mut pasted) });
        }
        Ok(parts)
    }
}

impl<'a> Macro<'a> {
    fn same_as(&self, other: &Macro<'a>) -> bool {
        let key = |part: &Part<'a>| (part.token.name, part.action, part.pasted);
        self.form == other.form && self.body.iter().map(key).eq(other.body.iter().map(key))
    }
}
