//! Conditional compilation. A `#if` expression goes through the ordinary parser, and is evaluated in 64 bits.

use super::Preprocessor;
use crate::diagnostic::{Reported, Reports};
use crate::literal::{self, Number};
use crate::source::Span;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::token::{Kind, Token};
use crate::tree::Operation;
use crate::types::{Integer, Type};
use crate::{limits, syntax};

/// A `#if` whose `#endif` is yet to come.
pub struct Group {
    pub opened: Span,
    seen_else: bool,
}

impl<'a> Preprocessor<'a, '_> {
    pub(super) fn open_group(&mut self, word: Token<'a>, rest: &[Token<'a>]) -> Result<(), Reported> {
        let holds = match word.text() {
            "if" => self.condition(word, rest)?,
            test => {
                let name = self.macro_name(word, rest)?.name;
                self.macros.get(name).is_some() == (test == "ifdef")
            }
        };
        self.file().groups.push(Group { opened: word.span, seen_else: false });
        if holds { Ok(()) } else { self.skip(true) }
    }

    /// Handles the `#elif`, `#else` or `#endif` that ends a branch which was taken.
    pub(super) fn leave_branch(&mut self, word: Token<'a>) -> Result<(), Reported> {
        self.advance_group(word)?;
        if word.text() == "endif" { Ok(()) } else { self.skip(false) }
    }

    fn advance_group(&mut self, word: Token) -> Result<(), Reported> {
        let Some(group) = self.file().groups.pop() else {
            return self.session.reports.fail(word.span, format_args!("this `#{}` has no `#if`", word.name));
        };
        match word.text() {
            "endif" => {}
            text if group.seen_else => {
                return self.session.reports.fail(word.span, format_args!("`#{text}` cannot follow `#else`"));
            }
            text => self.file().groups.push(Group { seen_else: text == "else", ..group }),
        }
        Ok(())
    }

    /// Skips to the end of the innermost group or, if `seeking`, to its first branch that holds.
    fn skip(&mut self, seeking: bool) -> Result<(), Reported> {
        let tokens = self.file().tokens;
        let mut depth = 0;
        loop {
            let stops = |token: &Token| token.starts_line && matches!(token.kind, Kind::Hash | Kind::End);
            let file = self.file();
            file.next += tokens[file.next..].iter().take_while(|token| !stops(token)).count();
            if tokens[file.next].kind == Kind::End {
                return Ok(());
            }
            let Some((&word, rest)) = self.take_line().split_first() else { continue };
            match word.text() {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "endif" if depth > 0 => depth -= 1,
                text @ ("elif" | "else" | "endif") if depth == 0 => {
                    self.advance_group(word)?;
                    if text == "endif" || seeking && (text == "else" || self.condition(word, rest)?) {
                        return Ok(());
                    }
                }
                _ => {}
            }
        }
    }

    fn condition(&mut self, word: Token<'a>, rest: &[Token<'a>]) -> Result<bool, Reported> {
        let mut tokens = vec![Token { kind: Kind::Condition, ..word }];
        self.push_list(word, rest);
        loop {
            let token = self.next_expanded()?;
            tokens.push(match token.kind {
                Kind::End => break,
                Kind::Identifier => {
                    let value = token.text() == "defined" && self.defined_operand()?;
                    self.respell(token, Kind::Number, if value { "1" } else { "0" })
                }
                _ => token,
            });
        }
        let Some(expr) = syntax::parse_condition(self.session.arena, &tokens) else {
            let span = rest.iter().map(|token| token.span).reduce(Span::to).unwrap_or(word.span);
            return self
                .session
                .reports
                .fail(span, format_args!("expected an integer expression after `#{}`", word.name));
        };
        Ok(evaluate(&mut self.session.reports, expr, true, 0)?.bits != 0)
    }

    fn defined_operand(&mut self) -> Result<bool, Reported> {
        let first = self.next()?;
        let parenthesised = first.kind == Kind::OpenParen;
        let name = if parenthesised { self.next()? } else { first };
        if name.kind != Kind::Identifier || parenthesised && self.next()?.kind != Kind::CloseParen {
            return self.session.reports.fail(name.span, "expected `defined NAME` or `defined(NAME)`");
        }
        Ok(self.macros.get(name.name).is_some())
    }
}

#[derive(Clone, Copy)]
struct Value {
    bits: i64,
    unsigned: bool,
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Value { bits: truth.into(), unsigned: false }
    }
}

/// The value of `expr`. Where it is not `live`, only its signedness matters and it may divide by zero.
fn evaluate(reports: &mut Reports, expr: &Expr, live: bool, depth: usize) -> Result<Value, Reported> {
    if depth > limits::OPERATOR_CHAIN.most {
        return reports.fail(expr.span, limits::OPERATOR_CHAIN);
    }
    let mut operand = |expr, needed: bool| evaluate(reports, expr, live && needed, depth + 1);
    Ok(match expr.kind {
        ExprKind::Number(text) => match literal::number(reports, text, expr.span)? {
            Number::Integer { value, unsigned_suffix, .. } => {
                Value { bits: value as i64, unsigned: unsigned_suffix || (value as i64) < 0 }
            }
            _ => return reports.fail(expr.span, "`#if` works on integers only"),
        },
        ExprKind::Character(text) => {
            Value { bits: literal::character(reports, text, expr.span)?.into(), unsigned: false }
        }
        ExprKind::Parenthesised(inner) | ExprKind::Unary(UnaryOp::Plus, inner) => operand(inner, true)?,
        ExprKind::Unary(UnaryOp::Not, inner) => (operand(inner, true)?.bits == 0).into(),
        ExprKind::Unary(op @ (UnaryOp::Negate | UnaryOp::Complement), inner) => {
            let value = operand(inner, true)?;
            Value { bits: if op == UnaryOp::Negate { value.bits.wrapping_neg() } else { !value.bits }, ..value }
        }
        ExprKind::Conditional(test, then, otherwise) => {
            let holds = operand(test, true)?.bits != 0;
            let (then, otherwise) = (operand(then, holds)?, operand(otherwise, !holds)?);
            Value {
                bits: if holds { then.bits } else { otherwise.bits },
                unsigned: then.unsigned || otherwise.unsigned,
            }
        }
        ExprKind::Binary { op: op @ (BinaryOp::And | BinaryOp::Or), left, right, .. } => {
            let left = operand(left, true)?.bits != 0;
            let decided = left == (op == BinaryOp::Or);
            let right = operand(right, !decided)?.bits != 0;
            (if decided { left } else { right }).into()
        }
        ExprKind::Binary { op, at, left, right } => {
            let (left, right) = (operand(left, true)?, operand(right, true)?);
            match arithmetic(op, left, right) {
                Some(value) => value,
                None if live => return reports.fail(at, "division by zero in `#if`"),
                None => left,
            }
        }
        _ => return reports.fail(expr.span, "this cannot be part of a `#if` expression"),
    })
}

fn arithmetic(op: BinaryOp, left: Value, right: Value) -> Option<Value> {
    let unsigned = left.unsigned || right.unsigned && !op.is_shift();
    let ty = Type::integer(if unsigned { Integer::ULongLong } else { Integer::LongLong });
    let bits = Operation::new(op, ty).evaluate(nova_ir::Type::I64, left.bits as u64, right.bits as u64)? as i64;
    Some(Value { bits, unsigned: unsigned && !op.is_comparison() })
}
