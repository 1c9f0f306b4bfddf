//! What the grammar's actions call: allocation of nodes, and the record of which names are types.

use std::cell::RefCell;

use bumpalo::Bump;

use super::ast::*;
use crate::name::{Name, Scopes};
use crate::source::Span;
pub use crate::token::Kind;
use crate::token::Token;

pub struct Builder<'a, 't> {
    arena: &'a Bump,
    tokens: &'t [Token<'a>],
    /// Whether each name is a type.
    scopes: RefCell<Scopes<'a, bool>>,
}

/// A list that is being read, last item first. Unlike a `Vec` it is `Copy`, which keeps the parser's stack cheap.
#[derive(Clone, Copy)]
pub struct Pile<'a, T>(Option<&'a (Pile<'a, T>, T)>);

impl<T> Pile<'_, T> {
    pub const EMPTY: Self = Self(None);
}

/// A declaration whose `;` is yet to come.
#[derive(Clone, Copy)]
pub struct Partial<'a> {
    specifiers: Specifiers<'a>,
    declared: Pile<'a, Declared<'a>>,
}

impl<'a> Partial<'a> {
    pub fn new(specifiers: Specifiers<'a>) -> Self {
        Self { specifiers, declared: Pile::EMPTY }
    }
}

/// A token as the parser sees it, small enough to move about cheaply.
#[derive(Clone, Copy, Debug)]
pub struct Terminal {
    pub kind: Kind,
    pub index: u32,
}

impl Terminal {
    fn operator(self) -> Option<BinaryOp> {
        if let Kind::Operator(op) | Kind::Modify(op) | Kind::Step(op) = self.kind { Some(op) } else { None }
    }
}

/// Operands with binary operators between them, grouped as far as is known yet.
#[derive(Clone, Copy)]
pub struct Chain<'a> {
    /// What is left of the last operator that is still open, and that operator. Each binds tighter than the one before.
    open: Option<&'a (Chain<'a>, Terminal)>,
    last: &'a Expr<'a>,
}

impl<'a> Chain<'a> {
    pub fn new(first: &'a Expr<'a>) -> Self {
        Self { open: None, last: first }
    }
}

/// What can mark an end of an expression.
pub trait Located {
    fn span(self, tokens: &[Token]) -> Span;
}

impl Located for u32 {
    fn span(self, tokens: &[Token]) -> Span {
        tokens[self as usize].span
    }
}

impl Located for Span {
    fn span(self, _: &[Token]) -> Span {
        self
    }
}

impl Located for &Expr<'_> {
    fn span(self, _: &[Token]) -> Span {
        self.span
    }
}

impl<'a, 't> Builder<'a, 't> {
    pub fn new(arena: &'a Bump, tokens: &'t [Token<'a>]) -> Self {
        Self { arena, tokens, scopes: RefCell::default() }
    }

    pub fn span(&self, first: impl Located, last: impl Located) -> Span {
        first.span(self.tokens).to(last.span(self.tokens))
    }

    pub fn word(&self, terminal: Terminal) -> Word<'a> {
        let Token { name, span, .. } = self.tokens[terminal.index as usize];
        Word { name, span }
    }

    pub fn specifier(&self, terminal: Terminal) -> Specifier<'a> {
        let kind = match terminal.kind {
            Kind::Basic(basic) => SpecifierKind::Basic(basic),
            Kind::Storage(storage) => SpecifierKind::Storage(storage),
            Kind::Qualifier(qualifier) => SpecifierKind::Qualifier(qualifier),
            Kind::Flag(flag) => SpecifierKind::Flag(flag),
            kind => unreachable!("{kind:?} is not a specifier"),
        };
        Specifier { kind, span: self.word(terminal).span }
    }

    pub fn into_scopes(self) -> Scopes<'a, bool> {
        self.scopes.into_inner()
    }

    pub fn alloc<T>(&self, node: T) -> &'a T {
        self.arena.alloc(node)
    }

    pub fn push<T>(&self, pile: Pile<'a, T>, item: T) -> Pile<'a, T> {
        Pile(Some(self.alloc((pile, item))))
    }

    #[inline]
    pub fn slice<T: Copy>(&self, pile: Pile<'a, T>) -> &'a [T] {
        match pile.0 {
            None => &[],
            Some((Pile(None), only)) => std::slice::from_ref(only),
            Some(last) => {
                let links = || std::iter::successors(Some(last), |(earlier, _)| earlier.0);
                let items = self.arena.alloc_slice_fill_copy(links().count(), last.1);
                items.iter_mut().rev().zip(links()).for_each(|(place, &(_, item))| *place = item);
                items
            }
        }
    }

    pub fn is_type(&self, name: Name) -> bool {
        self.scopes.borrow().get(name) == Some(true)
    }

    pub fn bind(&self, word: Word<'a>, is_type: bool) {
        self.scopes.borrow_mut().bind(word.name, is_type);
    }

    fn bind_declarator(&self, declarator: &'a Declarator<'a>, is_type: bool) {
        if let Some(word) = declarator.name() {
            self.bind(word, is_type);
        }
    }

    pub fn open_scope(&self) {
        self.scopes.borrow_mut().open();
    }

    pub fn close_scope(&self) {
        self.scopes.borrow_mut().close();
    }

    pub fn closing_scope<T>(&self, node: T) -> T {
        self.close_scope();
        node
    }

    /// Declares a function and opens the scope of its body, in which its parameters are visible again.
    pub fn open_function(&self, specifiers: Specifiers<'a>, declarator: &'a Declarator<'a>) -> TypeName<'a> {
        self.bind_declarator(declarator, false);
        self.open_scope();
        for parameter in declarator.parameters().unwrap_or_default() {
            self.bind_declarator(parameter.declarator, false);
        }
        TypeName { specifiers, declarator }
    }

    pub fn declare(
        &self,
        partial: Partial<'a>,
        declarator: &'a Declarator<'a>,
        attributes: Specifiers<'a>,
    ) -> Partial<'a> {
        let typedef = |specifier: &Specifier| matches!(specifier.kind, SpecifierKind::Storage(Storage::Typedef));
        self.bind_declarator(declarator, partial.specifiers.iter().any(typedef));
        Partial { declared: self.push(partial.declared, Declared { declarator, attributes, value: None }), ..partial }
    }

    pub fn initialize(&self, partial: Partial<'a>, value: Initializer<'a>) -> Partial<'a> {
        let &(earlier, last) = partial.declared.0.expect("an initialiser follows a declarator");
        Partial { declared: self.push(earlier, Declared { value: Some(value), ..last }), ..partial }
    }

    pub fn finish(&self, partial: Partial<'a>) -> Declaration<'a> {
        Declaration::Names(partial.specifiers, self.slice(partial.declared))
    }

    pub fn parameter(&self, specifiers: Specifiers<'a>, declarator: &'a Declarator<'a>) -> TypeName<'a> {
        self.bind_declarator(declarator, false);
        TypeName { specifiers, declarator }
    }

    pub fn close_parameters(&self, parameters: &'a [TypeName<'a>], variadic: bool, span: Span) -> &'a Declarator<'a> {
        self.close_scope();
        self.alloc(Declarator::Function { inner: &Declarator::Abstract, parameters, variadic, span })
    }

    /// `suffix`, applied to `inner`.
    pub fn suffixed(&self, inner: &'a Declarator<'a>, suffix: &Declarator<'a>) -> &'a Declarator<'a> {
        self.alloc(match *suffix {
            Declarator::Array { length, qualifiers, span, .. } => Declarator::Array { inner, length, qualifiers, span },
            Declarator::Function { parameters, variadic, span, .. } => {
                Declarator::Function { inner, parameters, variadic, span }
            }
            _ => unreachable!("a suffix is `[]` or `()`"),
        })
    }

    pub fn record(
        &self,
        keyword: Terminal,
        attributes: Specifiers<'a>,
        tag: Option<Word<'a>>,
        members: Option<&'a [Declaration<'a>]>,
    ) -> SpecifierKind<'a> {
        let Kind::Record(kind) = keyword.kind else { unreachable!("a record starts with `struct` or `union`") };
        SpecifierKind::Record(self.alloc(Record { kind, attributes, tag, members }))
    }

    pub fn expr(&self, first: impl Located, kind: ExprKind<'a>, last: impl Located) -> &'a Expr<'a> {
        self.alloc(Expr { kind, span: self.span(first, last) })
    }

    /// An expression of one token.
    pub fn leaf(&self, terminal: Terminal, kind: impl FnOnce(Name<'a>) -> ExprKind<'a>) -> &'a Expr<'a> {
        let Word { name, span } = self.word(terminal);
        self.alloc(Expr { kind: kind(name), span })
    }

    /// A binary operation or an assignment.
    pub fn operation(&self, left: &'a Expr<'a>, terminal: Terminal, right: &'a Expr<'a>) -> &'a Expr<'a> {
        let at = self.word(terminal).span;
        let kind = match terminal.kind {
            Kind::Operator(op) => ExprKind::Binary { op, at, left, right },
            _ => ExprKind::Assign { op: terminal.operator(), at, target: left, value: right },
        };
        self.expr(left, kind, right)
    }

    /// Applies the open operators that bind at least as tightly as `next`: all of them, if none comes next.
    fn group(&self, mut chain: Chain<'a>, next: Option<BinaryOp>) -> Chain<'a> {
        while let Some(&(left, operator)) = chain.open
            && operator.operator().map(BinaryOp::precedence) >= next.map(BinaryOp::precedence)
        {
            chain = Chain { open: left.open, last: self.operation(left.last, operator, chain.last) };
        }
        chain
    }

    pub fn extend_chain(&self, chain: Chain<'a>, operator: Terminal, last: &'a Expr<'a>) -> Chain<'a> {
        Chain { open: Some(self.alloc((self.group(chain, operator.operator()), operator))), last }
    }

    pub fn end_chain(&self, chain: Chain<'a>) -> &'a Expr<'a> {
        self.group(chain, None).last
    }

    pub fn step(&self, terminal: Terminal, target: &'a Expr<'a>, postfix: bool) -> &'a Expr<'a> {
        let op = terminal.operator().expect("`++` and `--` carry their operator");
        self.expr(terminal.index, ExprKind::Step { op, postfix, target }, target)
    }
}
