//! Expressions that name, select or measure something. Operators are in `operator`, and calls in `call`.

use super::{Binding, Checked, Checker, Node};
use crate::diagnostic::Reported;
use crate::limits;
use crate::literal::{self, Number};
use crate::name::Name;
use crate::source::Span;
use crate::syntax::ast::{self, BinaryOp, Designator, ExprKind as Syntax, Initializer, Measure, TypeName, Word};
use crate::tree::{Definition, ExprKind, Global, Linkage, Local};
use crate::types::{Length, Record, Type};

impl<'a> Checker<'a, '_> {
    /// An expression as it stands: a place stays a place.
    pub(super) fn expr(&mut self, expr: &'a ast::Expr<'a>) -> Checked<Node<'a>> {
        if self.chain == limits::OPERATOR_CHAIN.most {
            return self.fail(expr.span, limits::OPERATOR_CHAIN);
        }
        self.chain += 1;
        let span = expr.span;
        // What people write in long runs is length, not nesting. It takes the short way, to keep the stack shallow.
        let result = match expr.kind {
            Syntax::Name(name) => self.name(name, span),
            Syntax::Binary { op, at, left, right } => self.binary(op, at, left, right),
            Syntax::Assign { op, at, target, value } => self.assignment(op, at, target, value),
            Syntax::Conditional(test, then, otherwise) => self.conditional(test, then, otherwise, span),
            Syntax::Comma(first, second) => self.comma(first, second, span),
            _ => self.nested(span, |this| this.operand(expr)),
        };
        self.chain -= 1;
        result
    }

    #[inline(never)]
    fn operand(&mut self, expr: &'a ast::Expr<'a>) -> Checked<Node<'a>> {
        let (build, span) = (self.build, expr.span);
        match expr.kind {
            Syntax::Number(text) => Ok(match literal::number(&mut self.session.reports, text, span)? {
                Number::Integer { value, ty, .. } => build.integer(value.into(), Type::integer(ty), span),
                Number::Float(value) => build.float(value.into(), Type::FLOAT, span),
                Number::Double(value) => build.float(value, Type::DOUBLE, span),
                Number::LongDouble(value) => build.float(value, Type::LONG_DOUBLE, span),
            }),
            Syntax::Character(text) => {
                Ok(build.integer(literal::character(&mut self.session.reports, text, span)?.into(), Type::INT, span))
            }
            Syntax::Strings(words) => self.string_bytes(words).and_then(|bytes| self.string(&bytes, span)),
            Syntax::Parenthesised(inner) => self.expr(inner).map(|inner| build.node(inner.kind, inner.ty, span)),
            Syntax::Unary(op, operand) => self.unary(op, operand, span),
            Syntax::Step { op, postfix, target } => self.step(op, postfix, target, span),
            Syntax::Call(callee, arguments) => self.call(callee, arguments, span),
            Syntax::Index(base, index) => {
                let base = self.expr(base)?;
                self.index(base, index, span)
            }
            Syntax::Member { base, arrow, member } => self.member_access(base, arrow, *member, span),
            Syntax::Cast(name, operand) => self.cast(name, operand, span),
            Syntax::CompoundLiteral(name, list) => self.compound_literal(name, list, span),
            Syntax::MeasureExpr(measure, operand) => self.measure_expr(measure, operand, span),
            Syntax::MeasureType(measure, name) => {
                let (ty, lengths) = self.type_name(name)?;
                self.measure(measure, ty, &lengths, span)
            }
            Syntax::Offsetof(name, path) => self.offsetof(*name, path, span),
            Syntax::VaArg(list, name) => self.va_arg(list, name, span),
            Syntax::UnspecifiedLength => self.fail(span, "`[*]` is allowed only in a parameter"),
            Syntax::Name(_)
            | Syntax::Binary { .. }
            | Syntax::Assign { .. }
            | Syntax::Conditional(..)
            | Syntax::Comma(..) => self.expr(expr),
        }
    }

    /// The value of an expression.
    pub(super) fn value(&mut self, expr: &'a ast::Expr<'a>) -> Checked<Node<'a>> {
        let checked = self.expr(expr)?;
        self.read(checked)
    }

    /// The value of `expr`, which `subject` needs while compiling.
    pub(super) fn integer_constant(&mut self, expr: &'a ast::Expr<'a>, subject: &str) -> Checked<i128> {
        let value = self.value(expr)?;
        value
            .as_integer()
            .map_or_else(|| self.fail(expr.span, format_args!("{subject} must be an integer constant")), Ok)
    }

    #[inline(never)]
    fn name(&mut self, name: Name<'a>, span: Span) -> Checked<Node<'a>> {
        match (self.scopes.get(name), self.body.function) {
            (Some(Binding::Local(local, ty)), _) => Ok(self.build.node(ExprKind::Local(local), ty, span)),
            (Some(Binding::Global(global)), _) => Ok(self.global(global, span)),
            (Some(Binding::Enumerator(constant)), _) => Ok(self.build.node(constant.kind, constant.ty, span)),
            (Some(Binding::Typedef(..)), _) => self.fail(span, format_args!("`{name}` is a type, not a value")),
            (Some(Binding::Poisoned), _) => Err(Reported),
            (None, Some((function, _)))
                if matches!(name.text(), "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") =>
            {
                self.string(function.name.text().as_bytes(), span)
            }
            (None, _) => {
                let global = self.undeclared(name, span).inspect_err(|_| self.scopes.bind(name, Binding::Poisoned))?;
                Ok(self.global(global, span))
            }
        }
    }

    pub(super) fn global(&self, global: &'a Global<'a>, span: Span) -> Node<'a> {
        global.first_use.update(|first| first.or(Some(span)));
        self.build.node(ExprKind::Global(global), global.ty.get(), span)
    }

    pub(super) fn string_bytes(&mut self, words: &[Word]) -> Checked<Vec<u8>> {
        let mut bytes = Vec::new();
        words
            .iter()
            .try_for_each(|word| literal::unescape(&mut self.session.reports, word.name, word.span, &mut bytes))?;
        Ok(bytes)
    }

    /// An object with static storage and no name in the source.
    pub(super) fn anonymous(
        &mut self,
        stem: &'a str,
        ty: Type<'a>,
        definition: Definition<'a>,
        span: Span,
    ) -> &'a Global<'a> {
        let global = self.build.arena.alloc(Global::new(self.session.names.intern(stem), span, Linkage::Anonymous, ty));
        global.definition.set(Some((definition, span)));
        global
    }

    fn string(&mut self, bytes: &[u8], span: Span) -> Checked<Node<'a>> {
        if let Some(global) = self.strings.get(bytes) {
            return Ok(self.global(global, span));
        }
        let bytes = &*self.build.arena.alloc_slice_copy(bytes);
        let ty = self.array_of(Type::CHAR, Length::Fixed(bytes.len() as u32 + 1), span)?;
        let global = self.anonymous("string", ty, Definition::String(bytes), span);
        self.strings.insert(bytes, global);
        Ok(self.global(global, span))
    }

    fn compound_literal(&mut self, name: TypeName<'a>, list: &'a ast::List<'a>, span: Span) -> Checked<Node<'a>> {
        let (ty, lengths) = self.type_name(name)?;
        if !ty.is_array() {
            self.require_complete(ty, span, "a compound literal")?;
        }
        if self.body.function.is_none() || self.in_static_initializer {
            let (ty, parts) = self.static_initializer(ty, Initializer::List(list))?;
            let global = self.anonymous("literal", ty, Definition::Data(parts), span);
            return Ok(self.global(global, span));
        }
        let (ty, parts) = self.automatic_initializer(ty, Initializer::List(list))?;
        let build = self.build;
        let local = build.arena.alloc(Local::new(None, span, ty));
        let literal = build.node(ExprKind::CompoundLiteral(local, parts), ty, span);
        if lengths.is_empty() {
            return Ok(literal);
        }
        let address = self.address_of(literal, build.pointer_to(ty), span)?;
        Ok(build.node(ExprKind::Dereference(build.after(&lengths, address)), ty, span))
    }

    fn index(&mut self, base: Node<'a>, index: &'a ast::Expr<'a>, span: Span) -> Checked<Node<'a>> {
        let index = self.value(index)?;
        if let (Some((element, length)), true) = (base.ty.as_array(), index.ty.is_integer()) {
            // One past the end may have its address taken, and a last member may be meant to run on.
            if let (Length::Fixed(length), Some(at), None) = (length, index.as_integer(), base.field())
                && !(0..=length.into()).contains(&at)
            {
                self.warn(index.span, format_args!("index {at} is outside this array of {length}"));
            }
            return Ok(self.build.node(ExprKind::Element(base, self.build.scaled(index, element)), element, span));
        }
        let base = self.read(base)?;
        match (base.ty.is_pointer(), index.ty.is_pointer()) {
            (false, false) => {
                self.fail(base.span, format_args!("only an array or a pointer can be indexed, not `{}`", base.ty))
            }
            _ if !base.ty.is_integer() && !index.ty.is_integer() => {
                self.fail(index.span, format_args!("an index must be an integer, not `{}`", index.ty))
            }
            _ => {
                let address = self.apply(BinaryOp::Add, span, base, index)?;
                self.dereference(address, span)
            }
        }
    }

    fn member_access(
        &mut self,
        base: &'a ast::Expr<'a>,
        arrow: bool,
        member: Word<'a>,
        span: Span,
    ) -> Checked<Node<'a>> {
        let mut base = self.expr(base)?;
        if arrow && base.ty.is_record() {
            let message = format_args!("`->` needs a pointer, but this is `{}`", base.ty);
            return self.fail_with_help(base.span, message, format_args!("write `.{}`", member.name));
        } else if !arrow && base.ty.pointee().is_some_and(Type::is_record) {
            let message = format_args!("`.` needs a struct or union, but this is a pointer, `{}`", base.ty);
            return self.fail_with_help(base.span, message, format_args!("write `->{}`", member.name));
        } else if arrow {
            let pointer = self.read(base)?;
            base = if pointer.ty.is_pointer() { self.dereference(pointer, pointer.span)? } else { pointer };
        }
        self.select(base, member, span)
    }

    fn select(&mut self, mut base: Node<'a>, member: Word<'a>, span: Span) -> Checked<Node<'a>> {
        loop {
            let (record, index) = self.find_member(base.ty, member)?;
            let field = &record.fields()[index];
            base = self.build.node(ExprKind::Member(base, record, index), field.ty.qualified(base.ty.qualifiers), span);
            if field.name.is_some() {
                return Ok(base);
            }
        }
    }

    /// The field of `ty` that is `member`, or the anonymous one that holds it.
    pub(super) fn find_member(
        &mut self,
        ty: Type<'a>,
        Word { name, span }: Word<'a>,
    ) -> Checked<(&'a Record<'a>, usize)> {
        let Some(record) = ty.as_record() else {
            return self.fail(span, format_args!("`{ty}` is not a struct or union, so it has no member `{name}`"));
        };
        match record.position(name) {
            Some(index) => Ok((record, index)),
            None if record.is_faulty.get() => Err(Reported),
            None if !ty.is_complete() => {
                self.fail(span, format_args!("`{record}` is not defined here, so its members are unknown"))
            }
            None if self.session.reports.is_full() => self.fail(span, "there is no such member"),
            None => {
                let members: Vec<&str> = record.members().iter().map(|(name, _)| name.text()).collect();
                let help = match crate::name::closest(name.text(), members.iter().copied()) {
                    Some(guess) => format!("did you mean `{guess}`?"),
                    None => format!("its members are `{}`", members.join("`, `")),
                };
                self.fail_with_help(span, format_args!("`{record}` has no member `{name}`"), help)
            }
        }
    }

    fn offsetof(&mut self, name: TypeName<'a>, path: &'a [Designator<'a>], span: Span) -> Checked<Node<'a>> {
        let (ty, build) = (self.type_name(name)?.0, self.build);
        let mut place = build.node(ExprKind::Dereference(build.integer(0, build.pointer_to(ty), span)), ty, span);
        for &step in path {
            place = match step {
                Designator::Member(member) => self.select(place, member, span)?,
                Designator::Index(index) if place.ty.is_array() => self.index(place, index, span)?,
                Designator::Index(index) => {
                    return self.fail(index.span, format_args!("`{}` is not an array", place.ty));
                }
            };
        }
        self.address_of(place, Type::UNSIGNED, span)
    }

    fn measure_expr(&mut self, measure: Measure, operand: &'a ast::Expr<'a>, span: Span) -> Checked<Node<'a>> {
        let operand = self.expr(operand)?;
        let declared = match operand.kind {
            ExprKind::Local(local) => local.alignment,
            ExprKind::Global(global) => global.attributes.get().alignment,
            _ if operand.bits().is_some() => {
                return self.fail(operand.span, "a bit-field has no size or alignment of its own");
            }
            _ => 0,
        };
        let ty = operand.ty.aligned_to(declared.max(operand.ty.alignment()));
        // Only an operand of variable size is evaluated.
        let address = self.build.address(operand, Type::CHAR_POINTER, span);
        self.measure(measure, ty, &[address], span)
    }

    fn measure(&mut self, measure: Measure, ty: Type<'a>, effects: &[Node<'a>], span: Span) -> Checked<Node<'a>> {
        if ty.is_void() || ty.is_function() {
            self.warn(span, format_args!("`{ty}` has no size in standard C; as for GCC, it counts as 1"));
        } else {
            self.require_complete(ty, span, "what is measured")?;
        }
        Ok(match measure {
            Measure::Alignment => self.build.integer(ty.alignment().into(), Type::UNSIGNED, span),
            Measure::Size if ty.has_variable_size() => self.build.after(effects, self.build.size_of(ty, span)),
            Measure::Size => self.build.size_of(ty, span),
        })
    }
}
