//! Lowers calls. A record is passed by its address, and returned through a hidden first argument.

use nova_ir::{self as ir, Param, Terminator, Value, Values};

use super::function::{Lowering, STACK_ALIGNMENT};
use crate::diagnostic::wrong_count;
use crate::source::Span;
use crate::tree::{Build, Call, Definition, ExprKind, Global, value_type};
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
    /// Lowers `call`, which is the kind of `expr`. A record that it returns goes to `destination`, or else to a
    /// temporary. `meanwhile` runs after the arguments have been evaluated.
    pub fn call(
        &mut self,
        call: Call<'a>,
        span: Span,
        destination: Option<Value>,
        meanwhile: impl FnOnce(&mut Self),
    ) -> Option<Value> {
        let declared = call.callee.as_function();
        let function = declared.map(|function| self.program.resolve(function));
        let Call { callee, signature: real, arguments } =
            function.and_then(|function| self.adapt(call, function, span)).unwrap_or(call);
        let (outer, result) = (self.pos, real.result);
        let target = self.value(callee);
        let temporary = |this: &mut Self| this.slot(result.size().unwrap_or(0), result.alignment(), None);
        let hidden = result.is_record().then(|| destination.unwrap_or_else(|| temporary(self)));
        let mut values: Values =
            hidden.into_iter().chain(arguments.iter().map(|argument| self.value(argument))).collect();
        let passed = if real.prototyped && !real.variadic { real.parameters.len() } else { arguments.len() };
        values.truncate(hidden.iter().len() + passed);
        meanwhile(self);
        let (op, ty) =
            self.func.call(target, &values, signature(real, arguments[..passed].iter().map(|argument| argument.ty)));
        self.locate(span);
        let value = self.emit(op, ty);
        if function.into_iter().chain(declared).any(|function| function.attributes.get().noreturn) {
            self.terminate(Terminator::Unreachable);
        }
        self.pos = outer;
        hidden.or_else(|| self.expected_result(value, result, call.signature.result, span))
    }

    /// The result of a call, as the type that the caller's declaration promised.
    fn expected_result(&mut self, value: Value, real: Type<'a>, expected: Type<'a>, span: Span) -> Option<Value> {
        match (real.is_void(), expected.is_void()) {
            (_, true) => None,
            (true, false) => Some(self.func.constant(value_type(expected), 0)),
            _ if real.is_compatible(expected) => Some(value),
            _ => {
                let build = Build { arena: self.program.session.arena };
                self.modifying = Some((value, value));
                self.evaluate(build.convert(build.node(ExprKind::Operand, real, span), expected))
            }
        }
    }

    /// The call in terms of the function's real parameters, if it was checked against another declaration: one without a
    /// prototype, one in another file, or one of a library function by hand.
    fn adapt(&mut self, call: Call<'a>, function: &'a Global<'a>, span: Span) -> Option<Call<'a>> {
        let real = match function.definition.get() {
            Some((Definition::Function(body), _)) => Signature { prototyped: true, ..*body.signature },
            _ => *function.ty.get().as_function().filter(|real| real.prototyped)?,
        };
        let (build, reports) = (Build { arena: self.program.session.arena }, &mut self.program.session.reports);
        let (wanted, given, expected) = (real.parameters.len(), call.arguments.len(), call.signature.result);
        let count = || wrong_count(format_args!("`{}`", function.name), wanted, real.variadic, given);
        let ignorable = |ty: Type| !ty.is_record();
        let result_fits = converts(real.result, expected)
            || (expected.is_void() || real.result.is_void()) && ignorable(expected) && ignorable(real.result);
        if given < wanted {
            reports.error(span, count()).note(function.place(), "it is declared here");
            return None;
        } else if !result_fits
            || !call.arguments.iter().zip(real.parameter_types()).all(|(argument, ty)| converts(argument.ty, ty))
        {
            let message = format_args!("this call does not fit `{}`, which is `{}`", function.name, function.ty.get());
            reports.error(span, message).note(function.place(), "it is declared here");
            return None;
        } else if given > wanted && !real.variadic {
            reports.warning(span, count()).note(function.place(), "it is declared here");
        }
        let mut types = real.parameter_types();
        let converted =
            call.arguments.iter().map(|it| build.convert(it, types.next().unwrap_or(it.ty.promoted_as_argument())));
        let arguments = build.arena.alloc_slice_fill_iter(converted);
        Some(Call { callee: call.callee, signature: build.arena.alloc(real), arguments })
    }
}
