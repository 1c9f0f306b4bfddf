//! Function definitions, and the state that lasts for one body.

use rustc_hash::FxHashMap;

use super::declaration::Entity;
use super::jump::{Goto, NamedLabel, Switch, Target, VariableArray};
use super::{Binding, Checked, Checker};
use crate::name::Name;
use crate::source::Span;
use crate::syntax::ast::{self, Declared, Storage};
use crate::tree::{Definition, Function, Global, Label, Local, Stmt};
use crate::types::{Kind, Signature, Type};

#[derive(Default)]
pub struct Body<'a> {
    pub function: Option<(&'a Global<'a>, &'a Signature<'a>)>,
    /// Whether this is `void main`, which is compiled as `int main`.
    pub void_main: bool,
    pub statements: Vec<Stmt<'a>>,
    pub labels: u32,
    pub named_labels: FxHashMap<Name<'a>, NamedLabel<'a>>,
    pub gotos: Vec<Goto<'a>>,
    pub break_to: Option<Target<'a>>,
    pub continue_to: Option<Target<'a>>,
    pub switch: Option<Switch<'a>>,
    /// The latest variable-length array that is in scope.
    pub arrays: Option<&'a VariableArray<'a>>,
}

impl Body<'_> {
    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }
}

impl<'a> Checker<'a, '_> {
    pub(super) fn function(&mut self, function: &'a ast::Function<'a>) -> Checked<()> {
        self.body = Body::default();
        let (global, signature, span) =
            self.function_head(function).inspect_err(|_| self.poison(function.declarator))?;
        self.body.function = Some((global, signature));
        self.body.statements.extend(signature.lengths.iter().copied().map(Stmt::Evaluate));
        self.scoped(|this| {
            for &parameter in signature.parameters {
                let Some(name) = parameter.name else {
                    this.warn(parameter.span, "this parameter has no name, which C allows only since C23");
                    continue;
                };
                this.scopes.bind(name, Binding::Local(parameter, parameter.ty));
            }
            this.statements(function.body);
        });
        self.resolve_gotos();
        let Body { statements, labels, .. } = std::mem::take(&mut self.body);
        let (arena, closing_brace) = (self.build.arena, function.closing_brace);
        let checked =
            arena.alloc(Function { signature, body: arena.alloc_slice_copy(&statements), labels, closing_brace });
        global.definition.set(Some((Definition::Function(checked), span)));
        Ok(())
    }

    fn function_head(&mut self, function: &'a ast::Function<'a>) -> Checked<(&'a Global<'a>, &'a Signature<'a>, Span)> {
        let base = self.base(function.specifiers, false)?;
        let entity = self.entity(base, &Declared { declarator: function.declarator, attributes: &[], value: None })?;
        let span = entity.word.span;
        let is_function = function.declarator.parameters().is_some() && entity.storage != Some(Storage::Typedef);
        let Some(signature) = entity.ty.as_function().filter(|_| is_function) else {
            let help = "a function needs `(...)` after its name, and an initialiser needs `=`";
            return self.fail_with_help(
                span,
                format_args!("`{}` is not a function, so it cannot have a body", entity.word.name),
                help,
            );
        };
        if !signature.result.is_void() {
            self.require_complete(signature.result, span, "the result")?;
        }
        signature
            .parameters
            .iter()
            .try_for_each(|parameter| self.require_complete(parameter.ty, parameter.span, "a parameter"))?;
        let global = self.declare_linked(entity)?;
        if global.ty.get().as_function().is_some_and(|declared| declared.parameters.len() != signature.parameters.len())
        {
            let message = format_args!("`{}` is defined without the parameters that it is declared with", global.name);
            return self.fail_with_note(span, message, global.span, "it is declared here");
        }
        self.start_definition(global, span)?;
        let is_main = global.name.text() == "main" && !self.session.options.is_library;
        Ok((global, if is_main { self.main_signature(entity, signature)? } else { signature }, span))
    }

    fn main_signature(&mut self, main: Entity<'a>, signature: &'a Signature<'a>) -> Checked<&'a Signature<'a>> {
        let span = main.word.span;
        let fits = |(index, parameter): (usize, &&Local)| match index {
            0 => parameter.ty.is_integer() && parameter.ty.size() == Some(4),
            _ => index < 3 && parameter.ty.is_pointer(),
        };
        let result_fits = matches!(signature.result.kind, Kind::Void)
            || signature.result.is_integer() && signature.result.size() <= Some(4);
        let is_plain = main.storage != Some(Storage::Static) && !main.attributes.inline && !signature.variadic;
        if !result_fits || !is_plain || !signature.parameters.iter().enumerate().all(fits) {
            return self.fail_with_help(
                span,
                "`main` cannot be declared like this",
                "write `int main(void)` or `int main(int argc, char **argv)`",
            );
        }
        if !signature.result.is_void() {
            return Ok(signature);
        }
        self.warn(span, "`main` should return `int`, not `void`")
            .help("write `int main`; as it is, the exit status is 0");
        self.body.void_main = true;
        Ok(self.build.arena.alloc(Signature { result: Type::INT, ..*signature }))
    }
}
