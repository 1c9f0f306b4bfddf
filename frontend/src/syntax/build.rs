//! What the grammar's actions call: allocation of nodes, and the record of which names are types.

use std::cell::RefCell;

use bumpalo::Bump;

use super::ast::*;
use crate::name::{Name, Scopes};
use crate::source::Span;
use crate::token::{Kind, Token};

pub struct Builder<'a> {
    arena: &'a Bump,
    /// Whether each name is a type.
    scopes: RefCell<Scopes<'a, bool>>,
}

/// A declaration whose `;` is yet to come.
pub struct Partial<'a> {
    specifiers: Specifiers<'a>,
    declared: Vec<Declared<'a>>,
}

impl<'a> Partial<'a> {
    pub fn new(specifiers: Specifiers<'a>) -> Self {
        Self { specifiers, declared: Vec::new() }
    }

    pub fn with_value(mut self, value: Initializer<'a>) -> Self {
        self.declared.last_mut().expect("an initialiser follows a declarator").value = Some(value);
        self
    }
}

pub fn pushed<T>(mut list: Vec<T>, item: T) -> Vec<T> {
    list.push(item);
    list
}

impl From<Token<'_>> for Specifier<'_> {
    fn from(token: Token) -> Self {
        let kind = match token.kind {
            Kind::Basic(basic) => SpecifierKind::Basic(basic),
            Kind::Storage(storage) => SpecifierKind::Storage(storage),
            Kind::Qualifier(qualifier) => SpecifierKind::Qualifier(qualifier),
            Kind::Flag(flag) => SpecifierKind::Flag(flag),
            kind => unreachable!("{kind:?} is not a specifier"),
        };
        Specifier { kind, span: token.span }
    }
}

fn operator(token: Token) -> Option<BinaryOp> {
    use Kind::{Division, Equality, Modify, Operator, Relation, Shift, Step};
    match token.kind {
        Division(op) | Equality(op) | Modify(op) | Operator(op) | Relation(op) | Shift(op) | Step(op) => Some(op),
        _ => None,
    }
}

impl<'a> Builder<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        Self { arena, scopes: RefCell::default() }
    }

    pub fn into_scopes(self) -> Scopes<'a, bool> {
        self.scopes.into_inner()
    }

    pub fn alloc<T>(&self, node: T) -> &'a T {
        self.arena.alloc(node)
    }

    pub fn slice<T: Copy>(&self, nodes: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(nodes)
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
        mut partial: Partial<'a>,
        declarator: &'a Declarator<'a>,
        attributes: Specifiers<'a>,
    ) -> Partial<'a> {
        let typedef = |specifier: &Specifier| matches!(specifier.kind, SpecifierKind::Storage(Storage::Typedef));
        self.bind_declarator(declarator, partial.specifiers.iter().any(typedef));
        partial.declared.push(Declared { declarator, attributes, value: None });
        partial
    }

    pub fn finish(&self, partial: Partial<'a>) -> Declaration<'a> {
        Declaration::Names(partial.specifiers, self.slice(&partial.declared))
    }

    pub fn parameter(&self, specifiers: Specifiers<'a>, declarator: &'a Declarator<'a>) -> TypeName<'a> {
        self.bind_declarator(declarator, false);
        TypeName { specifiers, declarator }
    }

    pub fn close_parameters(&self, parameters: &[TypeName<'a>], variadic: bool, span: Span) -> &'a Declarator<'a> {
        self.close_scope();
        self.alloc(Declarator::Function {
            inner: &Declarator::Abstract,
            parameters: self.slice(parameters),
            variadic,
            span,
        })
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
        keyword: Token,
        attributes: Specifiers<'a>,
        tag: Option<Word<'a>>,
        members: Option<&'a [Declaration<'a>]>,
    ) -> SpecifierKind<'a> {
        let Kind::Record(kind) = keyword.kind else { unreachable!("a record starts with `struct` or `union`") };
        SpecifierKind::Record(self.alloc(Record { kind, attributes, tag, members }))
    }

    pub fn expr(&self, first: Span, kind: ExprKind<'a>, last: Span) -> &'a Expr<'a> {
        self.alloc(Expr { kind, span: first.to(last) })
    }

    pub fn unspecified_length(&self, star: Token) -> &'a Expr<'a> {
        self.expr(star.span, ExprKind::UnspecifiedLength, star.span)
    }

    /// A binary operation or an assignment.
    pub fn operation(&self, left: &'a Expr<'a>, token: Token, right: &'a Expr<'a>) -> &'a Expr<'a> {
        let kind = match (token.kind, operator(token)) {
            (Kind::Modify(_), op) | (_, op @ None) => {
                ExprKind::Assign { op, at: token.span, target: left, value: right }
            }
            (_, Some(op)) => ExprKind::Binary { op, at: token.span, left, right },
        };
        self.expr(left.span, kind, right.span)
    }

    pub fn step(&self, token: Token, target: &'a Expr<'a>, postfix: bool) -> &'a Expr<'a> {
        let op = operator(token).expect("`++` and `--` carry their operator");
        self.expr(token.span, ExprKind::Step { op, postfix, target }, target.span)
    }
}
