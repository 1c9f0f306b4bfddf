//! Declarations: typedefs, automatic variables, and the functions and objects that have linkage or static storage.

use super::specifier::Base;
use super::{Binding, Checked, Checker};
use crate::diagnostic::Reported;
use crate::refusals;
use crate::source::Span;
use crate::syntax::ast::{Assertion, Declaration, Declarator, Declared, Initializer, SpecifierKind, Storage, Word};
use crate::tree::{Attributes, Definition, Global, Linkage, Local, Stmt};
use crate::types::{Length, Qualifiers, Type};

/// What one declarator, with its specifiers, says.
#[derive(Clone, Copy)]
pub struct Entity<'a> {
    pub word: Word<'a>,
    pub ty: Type<'a>,
    pub storage: Option<Storage>,
    pub attributes: Attributes,
}

impl<'a> Checker<'a, '_> {
    pub(super) fn declaration(&mut self, declaration: Declaration<'a>) -> Checked<()> {
        let (specifiers, list) = match declaration {
            Declaration::Assertion(assertion) => return self.assertion(assertion),
            Declaration::Empty(_) => return Ok(()),
            Declaration::Names(specifiers, list) => (specifiers, list),
        };
        let base = self.base(specifiers, list.is_empty());
        if let (Ok(base), []) = (&base, list)
            && !specifiers.iter().any(|it| matches!(it.kind, SpecifierKind::Record(_) | SpecifierKind::Enum(_)))
        {
            self.warn(base.span, "this declares nothing");
        }
        for declared in list {
            if base.as_ref().ok().and_then(|&base| self.declared(base, declared).ok()).is_none() {
                self.poison(declared.declarator);
            }
        }
        Ok(())
    }

    pub(super) fn poison(&mut self, declarator: &'a Declarator<'a>) {
        if let Some(word) = declarator.name().filter(|word| self.scopes.get_here(word.name).is_none()) {
            self.scopes.bind(word.name, Binding::Poisoned);
        }
    }

    pub(super) fn assertion(&mut self, assertion: &'a Assertion<'a>) -> Checked<()> {
        if self.integer_constant(assertion.condition, "a static assertion")? != 0 {
            return Ok(());
        }
        let text = self.string_bytes(assertion.message)?;
        let separator = if text.is_empty() { "" } else { ": " };
        self.fail(
            assertion.condition.span,
            format_args!("static assertion failed{separator}{}", String::from_utf8_lossy(&text)),
        )
    }

    /// Applies a declarator, and evaluates the lengths of its arrays.
    pub(super) fn entity(&mut self, base: Base<'a>, declared: &Declared<'a>) -> Checked<Entity<'a>> {
        let word = declared.declarator.name().expect("the grammar gives a declaration a name");
        let (ty, lengths) = self.with_lengths(|this| this.derive(base.ty, declared.declarator))?;
        self.body.statements.extend(lengths.into_iter().map(Stmt::Evaluate));
        let mut attributes = self.attributes(base.attributes, declared.attributes)?;
        for layer in declared.declarator.layers() {
            if let Declarator::Pointer { modifiers, .. } = layer {
                attributes = self.attributes(attributes, modifiers)?;
            }
        }
        Ok(Entity { word, ty, storage: base.storage, attributes })
    }

    fn declared(&mut self, base: Base<'a>, declared: &Declared<'a>) -> Checked<()> {
        let entity = self.entity(base, declared)?;
        let (Word { name, span }, at_file_scope) = (entity.word, self.scopes.at_file_scope());
        let only_declares = match entity.storage {
            Some(Storage::Typedef) => Some("a `typedef`"),
            _ if entity.ty.is_function() => Some("a function"),
            Some(Storage::Extern) if !at_file_scope => Some("an `extern` variable inside a function"),
            _ => None,
        };
        if let (Some(what), Some(value)) = (only_declares, declared.value) {
            return self.fail(value.span(), format_args!("{what} cannot have an initialiser"));
        }
        match entity.storage {
            Some(Storage::Typedef) => self.typedef(entity),
            _ if entity.ty.is_function() => self.declare_linked(entity).map(drop),
            Some(Storage::Extern) if declared.value.is_none() => self.declare_linked(entity).map(drop),
            _ if at_file_scope => {
                let global = self.declare_linked(entity)?;
                self.define_static(global, span, declared.value)
            }
            Some(Storage::Static) => {
                let global = &*self.build.arena.alloc(Global::new(name, span, Linkage::None, entity.ty));
                global.attributes.set(entity.attributes);
                self.bind_new(name, span, Binding::Global(global))?;
                self.define_static(global, span, declared.value)
            }
            _ => self.automatic(entity, declared.value),
        }
    }

    fn typedef(&mut self, Entity { word, ty, attributes, .. }: Entity<'a>) -> Checked<()> {
        if matches!(self.scopes.get_here(word.name), Some(Binding::Typedef(earlier, _)) if earlier.is_compatible(ty)) {
            return Ok(());
        }
        if let Some(record) = ty.as_record().filter(|record| record.typedef_name.get().is_none()) {
            record.typedef_name.set(Some(word.name));
        }
        if (1..ty.aligned_to(0).alignment()).contains(&attributes.alignment) {
            return refusals::UNDERALIGNED.report(&mut self.session.reports, word.span);
        }
        let ty = if attributes.alignment > 0 { ty.aligned_to(attributes.alignment) } else { ty };
        let ty = ty.qualified(Qualifiers { may_alias: attributes.may_alias, ..Qualifiers::NONE });
        self.bind_new(word.name, word.span, Binding::Typedef(ty, word.span))
    }

    fn automatic(&mut self, entity: Entity<'a>, initializer: Option<Initializer<'a>>) -> Checked<()> {
        let Entity { word: Word { name, span }, ty, .. } = entity;
        if initializer.is_none() || !ty.is_array() {
            self.require_complete(ty, span, format_args!("`{name}`"))?;
        }
        let local = Local {
            alignment: ty.alignment().max(entity.attributes.alignment),
            is_register: entity.storage == Some(Storage::Register),
            ..Local::new(Some(name), span, ty)
        };
        let local = &*self.build.arena.alloc(local);
        self.bind_new(name, span, Binding::Local(local, ty))?;
        match initializer {
            None if ty.has_variable_size() => self.allocate(local),
            None => self.body.statements.push(Stmt::Declare(local, None)),
            Some(initializer) => {
                let (ty, parts) = self.automatic_initializer(ty, initializer).inspect_err(|_| {
                    if !ty.is_complete() {
                        self.scopes.bind(name, Binding::Poisoned);
                    }
                })?;
                if ty.is_array() {
                    local.size.set(ty.size().unwrap_or(0));
                    self.scopes.bind(name, Binding::Local(local, ty));
                } else if ty.is_arithmetic() && ty.qualifiers.constant && !ty.qualifiers.volatile {
                    local.known_value.set(parts.first().and_then(|part| part.value.as_number()));
                }
                self.body.statements.push(Stmt::Declare(local, Some(parts)));
            }
        }
        Ok(())
    }

    fn linkage(&mut self, entity: Entity<'a>, earlier: Option<&Global>) -> Checked<Linkage> {
        let Word { name, span } = entity.word;
        let linkage = match entity.storage {
            Some(Storage::Static) if self.scopes.at_file_scope() => Linkage::Internal,
            Some(Storage::Static) => return self.fail(span, "a function declared inside another cannot be `static`"),
            None if !entity.ty.is_function() => Linkage::External,
            None | Some(Storage::Extern) => earlier.map_or(Linkage::External, |earlier| earlier.linkage),
            Some(_) => {
                return self.fail(
                    span,
                    format_args!("`{name}` cannot be `auto` or `register`, as it is not a local variable"),
                );
            }
        };
        Ok(linkage)
    }

    /// Declares a function or a variable that has linkage, and joins it with the earlier declarations of its name.
    pub(super) fn declare_linked(&mut self, entity: Entity<'a>) -> Checked<&'a Global<'a>> {
        let Entity { word: Word { name, span }, ty, .. } = entity;
        if ty.is_variably_modified() {
            return self
                .fail(span, format_args!("`{name}` has linkage, so its type cannot hold a variable-length array"));
        }
        let earlier = self.linked.get(name);
        let linkage = self.linkage(entity, earlier)?;
        let global = match earlier {
            Some(earlier) if earlier.linkage == linkage && earlier.ty.get().is_compatible(ty) => {
                earlier.ty.set(earlier.ty.get().composite(ty, self.build.arena));
                earlier
            }
            // The program's own use of a name wins over that of a built-in header.
            Some(earlier) if !earlier.in_header.get() || earlier.first_use.get().is_some() => {
                let note = "the earlier declaration is here";
                let message = match (earlier.linkage, linkage) {
                    (a, b) if a == b => {
                        format!("`{name}` is declared as `{ty}` here, but as `{}` before", earlier.ty.get())
                    }
                    _ => format!("`{name}` is `static` in one declaration but not in another"),
                };
                return self.fail_with_note(span, message, earlier.span, note);
            }
            _ => {
                let global = &*self.build.arena.alloc(Global::new(name, span, linkage, ty));
                self.linked.replace(name, Some(global));
                self.unit.declarations.push(global);
                global
            }
        };
        self.merge_attributes(global, entity);
        if !matches!(self.scopes.get_here(name), Some(Binding::Global(bound)) if std::ptr::eq(bound, global)) {
            self.bind_new(name, span, Binding::Global(global))?;
        }
        Ok(global)
    }

    fn merge_attributes(&mut self, global: &Global, entity: Entity) {
        let (old, new) = (global.attributes.get(), entity.attributes);
        global.attributes.set(Attributes {
            inline: old.inline || new.inline,
            noinline: old.noinline || new.noinline,
            noreturn: old.noreturn || new.noreturn,
            may_alias: false,
            alignment: old.alignment.max(new.alignment),
        });
        if self.scopes.at_file_scope() && (!new.inline || entity.storage == Some(Storage::Extern)) {
            global.inline_only.set(false);
        }
        if self.session.sources.is_built_in(entity.word.span) {
            global.in_header.set(true);
        }
    }

    /// Fails if `global` has a body or an initialiser already.
    pub(super) fn start_definition(&mut self, global: &'a Global<'a>, span: Span) -> Checked<()> {
        match global.definition.get() {
            None => self.unit.definitions.push(global),
            Some((Definition::Tentative, _)) => {}
            Some((_, earlier)) => {
                return self.fail_with_note(
                    span,
                    format_args!("`{}` is defined twice", global.name),
                    earlier,
                    "the first definition is here",
                );
            }
        }
        global.definition.set(Some((Definition::Tentative, span)));
        Ok(())
    }

    fn define_static(
        &mut self,
        global: &'a Global<'a>,
        span: Span,
        initializer: Option<Initializer<'a>>,
    ) -> Checked<()> {
        let (name, ty) = (global.name, global.ty.get());
        if ty.has_variable_size() {
            return self.fail(span, format_args!("`{name}` is `static`, so its length must be a constant"));
        }
        let completed_later = if initializer.is_some() { ty.is_array() } else { global.linkage != Linkage::None };
        if !completed_later {
            self.require_complete(ty, span, format_args!("`{name}`"))?;
        }
        if initializer.is_some() || global.definition.get().is_none() {
            self.start_definition(global, span)?;
        }
        let Some(initializer) = initializer else { return Ok(()) };
        let Ok((ty, parts)) = self.static_initializer(ty, initializer) else {
            global.definition.set(Some((Definition::Data(&[]), span)));
            self.scopes.bind(name, Binding::Poisoned);
            return Err(Reported);
        };
        global.ty.set(ty);
        global.definition.set(Some((Definition::Data(parts), span)));
        Ok(())
    }

    /// Settles the variables that never got an initialiser, whose types could be completed until the end of the file.
    pub(super) fn complete_tentative_definitions(&mut self) {
        for global in self.unit.definitions.clone() {
            let (name, ty) = (global.name, global.ty.get());
            let Some((Definition::Tentative, span)) = global.definition.get().filter(|_| !ty.is_function()) else {
                continue;
            };
            if let Some((element, Length::Unknown)) = ty.as_array() {
                self.warn(span, format_args!("the array `{name}` has no length, so it gets one element"));
                global.ty.set(self.array_of(element, Length::Fixed(1), span).unwrap_or(ty));
            } else {
                _ = self.require_complete(ty, span, format_args!("`{name}`"));
            }
        }
    }
}
