//! Statements, which become a flat list with labels and branches. Loops are tested at the top.

use super::convert::Purpose;
use super::{Checked, Checker, Node};
use crate::source::Span;
use crate::syntax::ast::{self, BinaryOp, Declaration, SpecifierKind, StmtKind, Storage};
use crate::tree::{ExprKind, Label, Stmt};

impl<'a> Checker<'a, '_> {
    pub(super) fn statements(&mut self, statements: &'a [ast::Stmt<'a>]) {
        for (index, &statement) in statements.iter().enumerate() {
            let is_label = matches!(statement.kind, StmtKind::Label(_) | StmtKind::Case(_) | StmtKind::Default);
            if is_label && statements.get(index + 1).is_none_or(|next| matches!(next.kind, StmtKind::Declaration(_))) {
                self.warn(statement.span, "before C23, a label must be followed by a statement")
                    .help("put `;` after the `:`");
            }
            self.statement(statement);
        }
    }

    pub(super) fn statement(&mut self, statement: ast::Stmt<'a>) {
        _ = self.nested(statement.span, |this| this.try_statement(statement));
    }

    fn try_statement(&mut self, ast::Stmt { kind, span }: ast::Stmt<'a>) -> Checked<()> {
        match *kind {
            StmtKind::Empty => {}
            StmtKind::Declaration(declaration) => self.declaration(declaration)?,
            StmtKind::Expr(expr) => self.evaluate(expr)?,
            StmtKind::Block(statements) => self.block(span, |this| this.statements(statements)),
            StmtKind::If(..) => self.if_chain(ast::Stmt { kind, span }),
            StmtKind::While(test, body) => self.top_tested_loop(Some(test), None, body, span),
            StmtKind::For { start, test, step, body } => self.block(span, |this| {
                this.for_start(start);
                this.top_tested_loop(test, step, body, span);
            }),
            StmtKind::DoWhile(body, test) => {
                let [top, next, exit] = self.labels();
                self.place(top);
                self.loop_body(body, exit, next);
                self.place(next);
                self.branch(test, [top, exit]);
                self.place(exit);
            }
            StmtKind::Switch(value, body) => self.switch(value, body),
            StmtKind::Case(value) => self.case(Some(value), span)?,
            StmtKind::Default => self.case(None, span)?,
            StmtKind::Label(name) => self.named_label(name, span)?,
            StmtKind::Goto(word) => self.goto(word),
            StmtKind::Break => self.leave(self.body.break_to, span, "`break` is not inside a loop or a `switch`")?,
            StmtKind::Continue => self.leave(self.body.continue_to, span, "`continue` is not inside a loop")?,
            StmtKind::Return(value) => self.return_statement(value, span)?,
        }
        Ok(())
    }

    pub(super) fn labels<const N: usize>(&mut self) -> [Label; N] {
        std::array::from_fn(|_| self.body.new_label())
    }

    pub(super) fn place(&mut self, label: Label) {
        self.body.statements.push(Stmt::Label(label));
    }

    fn jump(&mut self, target: Label, span: Span) {
        self.body.statements.push(Stmt::Goto { target, free: None, span });
    }

    fn evaluate(&mut self, expr: &'a ast::Expr<'a>) -> Checked<()> {
        let value = self.value(expr)?;
        match expr.kind {
            ast::ExprKind::Binary { op: BinaryOp::Eq, at, .. } => {
                self.warn(at, "the result of this comparison is not used").help("to assign, write `=`");
            }
            ast::ExprKind::Name(name) if value.as_function().is_some() => {
                self.warn(expr.span, format_args!("this does not call `{name}`"))
                    .help(format_args!("write `{name}()`"));
            }
            _ => {}
        }
        self.body.statements.push(Stmt::Evaluate(value));
        Ok(())
    }

    /// A scalar that decides something, as a 32-bit value.
    pub(super) fn condition(&mut self, expr: &'a ast::Expr<'a>) -> Checked<Node<'a>> {
        if let ast::ExprKind::Assign { op: None, at, .. } = expr.kind {
            self.warn(at, "this condition assigns with `=`")
                .help("to compare, write `==`; to assign, add another pair of parentheses");
        }
        let value = self.value(expr)?;
        if !value.ty.is_scalar() {
            return self.fail(expr.span, format_args!("a condition must be a number or a pointer, not `{}`", value.ty));
        }
        Ok(self.build.test(value))
    }

    fn branch(&mut self, test: &'a ast::Expr<'a>, targets: [Label; 2]) {
        if let Ok(test) = self.condition(test) {
            self.body.statements.push(Stmt::Branch(test, targets));
        }
    }

    /// An `if` and all its `else if` arms, which count as one level of nesting.
    fn if_chain(&mut self, first: ast::Stmt<'a>) {
        let [end] = self.labels();
        let mut rest = Some(first);
        while let Some(ast::Stmt { kind: &StmtKind::If(test, then, otherwise), span }) = rest {
            if otherwise.is_none() && matches!(then.kind, StmtKind::Empty) && follows_closely(test.span, then.span) {
                self.warn(then.span, "this `;` is all that the `if` controls").help("remove it");
            }
            let taken = self.body.new_label();
            let skipped = if otherwise.is_some() { self.body.new_label() } else { end };
            self.branch(test, [taken, skipped]);
            self.place(taken);
            self.statement(then);
            if otherwise.is_some() {
                self.jump(end, span);
                self.place(skipped);
            }
            rest = otherwise;
        }
        if let Some(last) = rest {
            self.statement(last);
        }
        self.place(end);
    }

    fn for_start(&mut self, start: ast::Stmt<'a>) {
        if let StmtKind::Declaration(Declaration::Names(specifiers, declared)) = *start.kind {
            let lasting = |it: &ast::Specifier| {
                matches!(it.kind, SpecifierKind::Storage(Storage::Static | Storage::Extern | Storage::Typedef))
            };
            if specifiers.iter().any(lasting) || declared.iter().any(|it| it.declarator.parameters().is_some()) {
                self.session.reports.error(start.span, "a `for` loop can declare only automatic variables");
            }
        }
        self.statement(start);
    }

    fn top_tested_loop(
        &mut self,
        test: Option<&'a ast::Expr<'a>>,
        step: Option<&'a ast::Expr<'a>>,
        body: ast::Stmt<'a>,
        span: Span,
    ) {
        let [top, inside, exit] = self.labels();
        let next = if step.is_some() { self.body.new_label() } else { top };
        self.place(top);
        if let Some(test) = test {
            self.branch(test, [inside, exit]);
            self.place(inside);
        }
        // The step is checked where it is written, and placed after the body.
        let step = step.and_then(|step| self.evaluate(step).ok()).and_then(|()| self.body.statements.pop());
        self.loop_body(body, exit, next);
        if let Some(step) = step {
            self.place(next);
            self.body.statements.push(step);
        }
        self.jump(top, span);
        self.place(exit);
    }

    fn loop_body(&mut self, body: ast::Stmt<'a>, exit: Label, next: Label) {
        let (exit, next) = (self.target(exit), self.target(next));
        let outer = (self.body.break_to.replace(exit), self.body.continue_to.replace(next));
        self.statement(body);
        (self.body.break_to, self.body.continue_to) = outer;
    }

    fn return_statement(&mut self, value: Option<&'a ast::Expr<'a>>, span: Span) -> Checked<()> {
        let (function, signature) = self.body.function.expect("a statement is inside a function");
        let (name, result) = (function.name, signature.result);
        let value = match value.map(|value| self.value(value)).transpose()? {
            Some(value) if result.is_void() || self.body.void_main && value.ty.is_void() => {
                if !value.ty.is_void() {
                    self.warn(value.span, format_args!("`{name}` returns `void`, so this value is lost"));
                }
                self.body.statements.push(Stmt::Evaluate(value));
                None
            }
            Some(value) => {
                if let ExprKind::Address(place) = value.kind
                    && let (ExprKind::Local(local), true) = (place.whole().kind, result.is_pointer())
                {
                    let message =
                        format_args!("this points into a variable that no longer exists once `{name}` returns");
                    self.warn(value.span, message).note(local.span, "the variable is declared here");
                }
                Some(self.assigned(value, result, Purpose::Result(name))?)
            }
            None => {
                if !result.is_void() && !self.body.void_main {
                    self.warn(span, format_args!("`{name}` returns `{result}`, but this `return` has no value"));
                }
                None
            }
        };
        self.body.statements.push(Stmt::Return(value, span));
        Ok(())
    }
}

/// Whether only a `)` lies between two spans; more than that is likely a macro that expands to nothing.
fn follows_closely(first: Span, second: Span) -> bool {
    (first.end..=first.end + 3).contains(&second.start)
}
