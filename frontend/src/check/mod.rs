//! The type checker: a syntax tree to a typed tree, with every error and most warnings.
//!
//! An error abandons the statement or declarator that it is in, and checking goes on with the next. A name whose
//! declaration failed is poisoned, so that its uses fail in silence. Recursion is bounded by `limits`, which bounds that
//! of lowering too.
//!
//! Needs: a stack of [`crate::STACK_SIZE`].
//! Guarantees: if no error has been reported, the unit is a tree as [`crate::tree`] describes it.

mod builtin;
mod call;
mod convert;
mod declaration;
mod declarator;
mod expr;
mod format;
mod function;
mod initializer;
mod jump;
mod operator;
mod parts;
mod specifier;
mod statement;
mod tag;
mod undeclared;

use rustc_hash::FxHashMap;

use self::function::Body;
use self::tag::Tag;
use crate::diagnostic::{Report, Reported};
use crate::name::{Name, NameMap, Scopes};
use crate::preprocess::Omitted;
use crate::session::Session;
use crate::source::{FileId, Span};
use crate::syntax::ast::{self, Item};
use crate::tree::{Build, Expr, Global, Local, Unit};
use crate::types::Type;
use crate::{limits, preprocess, syntax};

type Checked<T> = Result<T, Reported>;
type Node<'a> = &'a Expr<'a>;

/// Takes one source file through the preprocessor, the parser and the checker.
pub fn check<'a>(session: &mut Session<'a>, file: FileId) -> Checked<Unit<'a>> {
    let (tokens, omitted) = preprocess::preprocess(session, file)?;
    let items = syntax::parse(session, tokens, &omitted)?;
    let mut checker = Checker {
        build: Build { arena: session.arena },
        session,
        omitted,
        functions: functions_in(items),
        scopes: Scopes::default(),
        tags: Scopes::default(),
        used_early: NameMap::default(),
        linked: NameMap::default(),
        strings: FxHashMap::default(),
        unit: Unit::default(),
        body: Body::default(),
        lengths: Vec::new(),
        in_static_initializer: false,
        nesting: 0,
        chain: 0,
    };
    for item in items {
        _ = match *item {
            Item::Declaration(declaration) => checker.declaration(declaration),
            Item::Function(function) => checker.function(function),
        };
    }
    checker.complete_tentative_definitions();
    Ok(checker.unit)
}

fn functions_in<'a>(items: &[Item<'a>]) -> NameMap<(&'a ast::Function<'a>, Span)> {
    let mut functions = NameMap::default();
    for item in items.iter().rev() {
        if let Item::Function(function) = *item
            && let Some(word) = function.declarator.name()
        {
            functions.replace(word.name, Some((function, word.span)));
        }
    }
    functions
}

/// The library's own declaration of a function, and the header that has it.
pub fn library_declaration<'a>(session: &mut Session<'a>, name: Name<'a>) -> Option<(&'a Global<'a>, &'a str)> {
    let header = session.library.header_declaring(name.text())?;
    if !session.checked_headers.contains_key(header) {
        let file = session.built_in_header(header)?;
        let declarations = check(session, file).ok()?.declarations;
        session.checked_headers.insert(header, declarations);
    }
    let declared =
        session.checked_headers[header].iter().find(|global| global.name == name && global.ty.get().is_function())?;
    Some((declared, header))
}

#[derive(Clone, Copy)]
enum Binding<'a> {
    /// The type is apart from the variable's own, which an initialiser may have left incomplete.
    Local(&'a Local<'a>, Type<'a>),
    Global(&'a Global<'a>),
    Typedef(Type<'a>, Span),
    Enumerator(Node<'a>),
    Poisoned,
}

impl Binding<'_> {
    fn span(self) -> Option<Span> {
        match self {
            Self::Local(local, _) => Some(local.span),
            Self::Global(global) => Some(global.place()),
            Self::Typedef(_, span) | Self::Enumerator(&Expr { span, .. }) => Some(span),
            Self::Poisoned => None,
        }
    }
}

struct Checker<'a, 's> {
    session: &'s mut Session<'a>,
    build: Build<'a>,
    omitted: Omitted<'a>,
    /// The first definition of each function, however far down it is.
    functions: NameMap<(&'a ast::Function<'a>, Span)>,
    scopes: Scopes<'a, Binding<'a>>,
    tags: Scopes<'a, Tag<'a>>,
    /// The functions that are used above their first declaration.
    used_early: NameMap<&'a Global<'a>>,
    /// The names with linkage, whether or not they are in scope.
    linked: NameMap<&'a Global<'a>>,
    strings: FxHashMap<&'a [u8], &'a Global<'a>>,
    unit: Unit<'a>,
    body: Body<'a>,
    /// Assignments to the lengths of variable-length arrays, which whoever read their type has yet to place.
    lengths: Vec<Node<'a>>,
    in_static_initializer: bool,
    nesting: usize,
    chain: usize,
}

impl<'a> Checker<'a, '_> {
    fn fail<T>(&mut self, span: Span, message: impl std::fmt::Display) -> Checked<T> {
        self.session.reports.fail(span, message)
    }

    fn fail_with_help<T>(
        &mut self,
        span: Span,
        message: impl std::fmt::Display,
        help: impl std::fmt::Display,
    ) -> Checked<T> {
        self.session.reports.fail_with_help(span, message, help)
    }

    fn fail_with_note<T>(
        &mut self,
        span: Span,
        message: impl std::fmt::Display,
        at: Span,
        note: impl std::fmt::Display,
    ) -> Checked<T> {
        self.session.reports.error(span, message).note(at, note);
        Err(Reported)
    }

    fn warn(&mut self, span: Span, message: impl std::fmt::Display) -> &mut Report {
        self.session.reports.warning(span, message)
    }

    /// Runs `work` one level of nesting down.
    fn nested<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        if self.nesting == limits::NESTING.most {
            return self.fail(span, limits::NESTING);
        }
        self.nesting += 1;
        let result = work(self);
        self.nesting -= 1;
        result
    }

    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.open();
        self.tags.open();
        let result = work(self);
        self.tags.close();
        self.scopes.close();
        result
    }

    /// Binds a name that has no linkage, and so may be declared only once in its scope.
    fn bind_new(&mut self, name: Name<'a>, span: Span, binding: Binding<'a>) -> Checked<()> {
        if let Some(earlier) = self.scopes.get_here(name).and_then(Binding::span)
            && !self.session.sources.is_built_in(earlier)
        {
            return self.redeclared(name, span, earlier);
        }
        self.scopes.bind(name, binding);
        Ok(())
    }

    fn redeclared<T>(&mut self, name: Name, span: Span, earlier: Span) -> Checked<T> {
        self.fail_with_note(
            span,
            format_args!("`{name}` is already declared in this scope"),
            earlier,
            "the earlier declaration is here",
        )
    }
}
