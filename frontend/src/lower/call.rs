//! Lowers calls. A record is passed by its address, and returned through a hidden first argument.

use nova_ir::{self as ir, Param, Terminator, Value, Values};

use super::function::{Lowering, STACK_ALIGNMENT};
use crate::diagnostic::wrong_count;
use crate::tree::{Build, Definition, Expr, ExprKind, Global, value_type};
use crate::types::{Signature, Type};

pub fn parameter(ty: Type) -> Param {
    match ty.is_record() {
        true => Param::Memory { size: ty.size().unwrap_or(0), align: ty.alignment().min(STACK_ALIGNMENT) },
        false => Param::Scalar(value_type(ty)),
    }
}

/// The IR's signature for a function of type `declared` that is given `arguments`.
pub fn signature<'a>(declared: &Signature, arguments: impl Iterator<Item = Type<'a>>) -> ir::Signature {
    let hidden = declared.result.is_record().then_some(Param::Scalar(ir::Type::I32));
    ir::Signature {
        params: hidden.into_iter().chain(arguments.map(parameter)).collect(),
        results: Some(value_type(declared.result)).filter(|&ty| ty != ir::Type::Void).into_iter().collect(),
        variadic: declared.variadic,
    }
}

/// Whether a value can stand for one of another type, when a declaration turns out to be inexact.
fn converts(from: Type, to: Type) -> bool {
    let mixes = |a: Type, b: Type| a.is_pointer() && b.is_floating();
    parameter(from) == parameter(to) || from.is_scalar() && to.is_scalar() && !mixes(from, to) && !mixes(to, from)
}

impl<'a> Lowering<'a, '_, '_> {
    /// Lowers a call. A record that it returns goes to `destination`, or else to a temporary.
    pub fn call(&mut self, call: &'a Expr<'a>, destination: Option<Value>) -> Option<Value> {
        let ExprKind::Call { callee, signature: declared, arguments } = call.kind else {
            unreachable!("this is a call")
        };
        let function = callee.as_function().map(|function| self.program.resolve(function));
        if let Some(adapted) = function.and_then(|function| self.adapt(call, function)) {
            return if adapted.ty.is_record() { self.call(adapted, destination) } else { self.evaluate(adapted) };
        }
        let (outer, result) = (self.pos, declared.result);
        let target = self.value(callee);
        let hidden = result
            .is_record()
            .then(|| destination.unwrap_or_else(|| self.slot(result.size().unwrap_or(0), result.alignment(), None)));
        let values: Values = hidden.into_iter().chain(arguments.iter().map(|argument| self.value(argument))).collect();
        let (op, ty) =
            self.func.call(target, &values, signature(declared, arguments.iter().map(|argument| argument.ty)));
        self.locate(call.span);
        let value = self.emit(op, ty);
        if function.into_iter().chain(callee.as_function()).any(|function| function.attributes.get().noreturn) {
            self.terminate(Terminator::Unreachable);
        }
        self.pos = outer;
        hidden.or((ty != ir::Type::Void).then_some(value))
    }

    /// The call in terms of the function's real parameters, if it was checked against another declaration: one without a
    /// prototype, one in another file, or one of a library function by hand.
    fn adapt(&mut self, call: &'a Expr<'a>, function: &'a Global<'a>) -> Option<&'a Expr<'a>> {
        let ExprKind::Call { callee, signature: declared, arguments } = call.kind else { return None };
        let real = match function.definition.get() {
            Some((Definition::Function(body), _)) => body.signature,
            _ => function.ty.get().as_function().filter(|real| real.prototyped)?,
        };
        let wanted = real.parameters.len();
        let passed = if real.variadic { arguments.len().max(wanted) } else { wanted };
        let exact = |(argument, ty): (&&Expr<'a>, Type<'a>)| {
            argument.ty.is_compatible_unqualified(ty) || ty.is_record() && converts(argument.ty, ty)
        };
        let same_kind = std::ptr::eq(declared, real)
            || declared.variadic == real.variadic && declared.result.is_compatible(real.result);
        if same_kind && arguments.len() == passed && arguments.iter().zip(real.parameter_types()).all(exact) {
            return None;
        }
        let (build, reports) = (Build { arena: self.program.session.arena }, &mut self.program.session.reports);
        let result_fits = call.ty.is_void() && !real.result.is_record()
            || real.result.is_void() && call.ty.is_scalar()
            || converts(real.result, call.ty);
        let count = || wrong_count(format_args!("`{}`", function.name), wanted, real.variadic, arguments.len());
        if arguments.len() < wanted {
            reports.error(call.span, count()).note(function.place(), "it is declared here");
            return None;
        } else if !result_fits
            || !arguments.iter().zip(real.parameter_types()).all(|(argument, ty)| converts(argument.ty, ty))
        {
            let message = format_args!("this call does not fit `{}`, which is `{}`", function.name, function.ty.get());
            reports.error(call.span, message).note(function.place(), "it is declared here");
            return None;
        } else if arguments.len() > passed {
            reports.warning(call.span, count()).note(function.place(), "it is declared here");
        }
        let mut types = real.parameter_types();
        let converted = arguments[..passed]
            .iter()
            .map(|it| build.convert(it, types.next().unwrap_or(it.ty.promoted_as_argument())));
        let kind = ExprKind::Call {
            callee,
            signature: real,
            arguments: build.arena.alloc_slice_copy(&converted.collect::<Vec<_>>()),
        };
        let adapted = build.node(kind, real.result, call.span);
        Some(match real.result.is_void() && !call.ty.is_void() {
            _ if real.result.is_record() => adapted,
            true => build.after(&[&arguments[passed..], &[adapted]].concat(), build.integer(0, call.ty, call.span)),
            false => build.after(&arguments[passed..], build.convert(adapted, call.ty)),
        })
    }
}
