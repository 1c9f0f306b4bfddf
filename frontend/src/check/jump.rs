//! `goto`, `break`, `continue` and `switch`, and the variable-length arrays that they must free or may not skip.
//!
//! Guarantees: no jump enters the scope of such an array, and one that leaves it frees the array.

use rustc_hash::FxHashMap;

use super::{Checked, Checker};
use crate::name::Name;
use crate::source::Span;
use crate::syntax::ast::{self, Word};
use crate::tree::{Label, Local, Stmt};
use crate::types::Type;

pub struct VariableArray<'a> {
    array: &'a Local<'a>,
    /// Holds the top of the stack from before the array was allocated.
    mark: &'a Local<'a>,
    outer: Arrays<'a>,
}

/// The variable-length arrays in scope at some point, latest first.
type Arrays<'a> = Option<&'a VariableArray<'a>>;

#[derive(Clone, Copy)]
pub struct Target<'a> {
    label: Label,
    arrays: Arrays<'a>,
}

#[derive(Clone, Copy)]
pub struct NamedLabel<'a> {
    target: Target<'a>,
    span: Span,
}

/// A `goto` that is completed when all labels are known.
pub struct Goto<'a> {
    word: Word<'a>,
    arrays: Arrays<'a>,
    statement: usize,
}

pub struct Switch<'a> {
    ty: Type<'a>,
    arrays: Arrays<'a>,
    cases: Vec<(u64, Label)>,
    default: Option<Label>,
    /// Where each value has its label; `None` stands for `default`.
    seen: FxHashMap<Option<u64>, Span>,
}

/// The mark to go back to when passing `from` one point `to` another; or the array whose scope that would enter.
fn freed<'a>(mut from: Arrays<'a>, to: Arrays<'a>) -> Result<Option<&'a Local<'a>>, &'a Local<'a>> {
    let mut mark = None;
    loop {
        match (from, to) {
            (Some(left), Some(kept)) if std::ptr::eq(left, kept) => return Ok(mark),
            (Some(left), _) => (mark, from) = (Some(left.mark), left.outer),
            (None, Some(entered)) => return Err(entered.array),
            (None, None) => return Ok(mark),
        }
    }
}

impl<'a> Checker<'a, '_> {
    pub(super) fn target(&self, label: Label) -> Target<'a> {
        Target { label, arrays: self.body.arrays }
    }

    pub(super) fn allocate(&mut self, array: &'a Local<'a>) {
        let arena = self.build.arena;
        let mark = arena.alloc(Local::new(None, array.span, Type::CHAR_POINTER));
        self.body.statements.push(Stmt::Allocate { array, size: self.build.size_of(array.ty, array.span), mark });
        self.body.arrays = Some(arena.alloc(VariableArray { array, mark, outer: self.body.arrays }));
    }

    /// Runs `work` in a scope of its own, and frees the arrays that it allocates.
    pub(super) fn block(&mut self, span: Span, work: impl FnOnce(&mut Self)) {
        let outer = self.body.arrays;
        self.scoped(work);
        if let Ok(free @ Some(_)) = freed(std::mem::replace(&mut self.body.arrays, outer), outer) {
            let target = self.body.new_label();
            self.body.statements.extend([Stmt::Goto { target, free, span }, Stmt::Label(target)]);
        }
    }

    fn passage(&mut self, from: Arrays<'a>, to: Arrays<'a>, span: Span) -> Checked<Option<&'a Local<'a>>> {
        let message = "this jumps into the scope of a variable-length array";
        freed(from, to).or_else(|array| self.fail_with_note(span, message, array.span, "the array is declared here"))
    }

    /// `break` or `continue`.
    pub(super) fn leave(&mut self, target: Option<Target<'a>>, span: Span, misplaced: &str) -> Checked<()> {
        let Some(target) = target else { return self.fail(span, misplaced) };
        let free = self.passage(self.body.arrays, target.arrays, span)?;
        self.body.statements.push(Stmt::Goto { target: target.label, free, span });
        Ok(())
    }

    /// A label for the current point, shared with one that is there already.
    fn label_here(&mut self) -> Label {
        if let Some(&Stmt::Label(label)) = self.body.statements.last() {
            return label;
        }
        let label = self.body.new_label();
        self.place(label);
        label
    }

    pub(super) fn named_label(&mut self, name: Name<'a>, span: Span) -> Checked<()> {
        let label = self.label_here();
        match self.body.named_labels.insert(name, NamedLabel { target: self.target(label), span }) {
            Some(earlier) => self.fail_with_note(
                span,
                format_args!("the label `{name}` is defined twice"),
                earlier.span,
                "the first one is here",
            ),
            None => Ok(()),
        }
    }

    pub(super) fn goto(&mut self, word: Word<'a>) {
        self.body.gotos.push(Goto { word, arrays: self.body.arrays, statement: self.body.statements.len() });
        self.body.statements.push(Stmt::Return(None, word.span));
    }

    pub(super) fn resolve_gotos(&mut self) {
        for Goto { word: Word { name, span }, arrays, statement } in std::mem::take(&mut self.body.gotos) {
            let Some(&NamedLabel { target, .. }) = self.body.named_labels.get(&name) else {
                let known = self.body.named_labels.keys().map(|known| known.text());
                let message = format_args!("this function has no label `{name}`");
                _ = self.session.reports.fail_with_guess::<()>(span, message, name.text(), known);
                continue;
            };
            if let Ok(free) = self.passage(arrays, target.arrays, span) {
                self.body.statements[statement] = Stmt::Goto { target: target.label, free, span };
            }
        }
    }

    pub(super) fn switch(&mut self, value: &'a ast::Expr<'a>, body: ast::Stmt<'a>) {
        let value = self.value(value).and_then(|value| match value.ty.is_integer() {
            true => Ok(self.build.convert(value, value.ty.promoted())),
            false => self.fail(value.span, format_args!("`switch` needs an integer, not `{}`", value.ty)),
        });
        let (exit, statement) = (self.body.new_label(), self.body.statements.len());
        // This holds the place of the dispatch until the cases are known.
        self.body.statements.push(Stmt::Return(None, body.span));
        let ty = value.as_ref().map_or(Type::INT, |value| value.ty);
        let switch =
            Switch { ty, arrays: self.body.arrays, cases: Vec::new(), default: None, seen: FxHashMap::default() };
        let break_to = self.target(exit);
        let outer = (self.body.switch.replace(switch), self.body.break_to.replace(break_to));
        self.statement(body);
        self.body.break_to = outer.1;
        if let (Ok(value), Some(switch)) = (value, std::mem::replace(&mut self.body.switch, outer.0)) {
            let cases = self.build.arena.alloc_slice_copy(&switch.cases);
            self.body.statements[statement] = Stmt::Switch { value, cases, default: switch.default.unwrap_or(exit) };
        }
        self.place(exit);
    }

    /// `case`, or without a value `default`.
    pub(super) fn case(&mut self, value: Option<&'a ast::Expr<'a>>, span: Span) -> Checked<()> {
        let keyword = if value.is_some() { "case" } else { "default" };
        let Some(&Switch { ty, arrays, .. }) = self.body.switch.as_ref() else {
            return self.fail(span, format_args!("`{keyword}` is not inside a `switch`"));
        };
        self.passage(arrays, self.body.arrays, span)?;
        let span = value.map_or(span, |value| value.span);
        let number = value.map(|value| self.integer_constant(value, "the value of a `case`")).transpose()?;
        let bits = number.and_then(|number| self.build.integer(number, ty, span).as_number());
        let label = self.label_here();
        let switch = self.body.switch.as_mut().expect("it was there above");
        if let Some(earlier) = switch.seen.insert(bits, span) {
            let written = number.map_or(keyword.to_owned(), |number| format!("{keyword} {number}"));
            return self.fail_with_note(
                span,
                format_args!("this `switch` already has `{written}`"),
                earlier,
                "the first one is here",
            );
        }
        match bits {
            Some(bits) => switch.cases.push((bits, label)),
            None => switch.default = Some(label),
        }
        Ok(())
    }
}
