//! Linking: which definition each external name means, and which symbol each function and object gets.
//!
//! Guarantees: each symbol has a name of its own that assemblers take, and symbols are numbered in source order.

use std::fmt::Write;

use nova_ir::{self as ir, Symbol};
use rustc_hash::FxHashSet;

use super::{Program, call};
use crate::check::library_declaration;
use crate::source::{FileId, Span};
use crate::standard;
use crate::tree::{Global, Linkage, Unit};
use crate::types::Type;

fn is_exported(global: &Global) -> bool {
    global.linkage == Linkage::External && !(global.inline_only.get() && global.definition.get().is_some())
}

fn is_used(global: &Global) -> bool {
    global.first_use.get().is_some()
}

impl<'a> Program<'a, '_> {
    /// Resolves the external names, and asks for every external definition.
    pub(super) fn link(&mut self, units: &[Unit<'a>], first_file: FileId) {
        let definitions = || units.iter().flat_map(|unit| &unit.definitions).copied();
        for global in definitions().filter(|global| is_exported(global)) {
            if let Some(first) = self.exported.replace(global.name, Some(global)) {
                let help = "define it in one file, and declare it `extern` in the others; or make each `static`";
                let error = self
                    .session
                    .reports
                    .error(global.place(), format_args!("`{}` is defined in more than one file", global.name));
                error.note(first.place(), "another definition is here").help(help);
            }
        }
        let declarations = units.iter().flat_map(|unit| &unit.declarations);
        for &global in declarations.filter(|global| is_exported(global) && is_used(global)) {
            self.import(global);
        }
        // Symbols are made in source order, so that the assembly is in that order too.
        for global in definitions() {
            if is_exported(global) {
                self.reference(global);
            } else if is_used(global) {
                self.symbol(global);
            }
        }
        let main = self.exported.get(self.session.names.intern("main"));
        if !self.session.options.is_library
            && !main.is_some_and(|main| main.ty.get().is_function() && main.definition.get().is_some())
        {
            let start = self.session.sources[first_file].start;
            let help = "a program starts at `int main(void)`; to compile a part of one, use `--library`";
            self.session.reports.error(Span::new(start, start), "the program has no function `main`").help(help);
        }
    }

    /// Finds what a used declaration means, and checks that the two agree.
    fn import(&mut self, global: &'a Global<'a>) {
        let name = global.name;
        match self.exported.get(name).filter(|meant| meant.definition.get().is_some()) {
            Some(meant) if !agree(global.ty.get(), meant.ty.get()) => {
                let message = format_args!(
                    "`{name}` is declared as `{}` here, but defined as `{}`",
                    global.ty.get(),
                    meant.ty.get()
                );
                self.session.reports.error(global.span, message).note(meant.place(), "the definition is here");
            }
            Some(_) => {}
            None => {
                let by_hand =
                    !global.in_header.get() && global.ty.get().is_function() && !self.session.options.is_library;
                let in_library = if by_hand { library_declaration(self.session, name) } else { None };
                if let Some((_, header)) = in_library {
                    let message = format_args!("the library function `{name}` is declared by hand");
                    self.session
                        .reports
                        .warning(global.span, message)
                        .help(format_args!("instead, {}", standard::include(header)));
                }
                self.exported.replace(name, Some(in_library.map_or(global, |(declared, _)| declared)));
            }
        }
    }

    /// The definition or declaration that a use of `global` is bound to.
    pub(super) fn resolve(&self, global: &'a Global<'a>) -> &'a Global<'a> {
        self.exported.get(global.name).filter(|_| is_exported(global)).unwrap_or(global)
    }

    fn symbol(&mut self, global: &'a Global<'a>) -> Symbol {
        let (module, name) = (&mut self.module, global.name);
        *self.symbols.entry(global).or_insert_with(|| {
            let spelled = ascii(name.text());
            match global.linkage {
                _ if is_exported(global) => module.declare(&spelled, ir::Linkage::Public),
                Linkage::External | Linkage::Internal if self.exported.get(name).is_none() => {
                    module.declare_unique(&spelled, ir::Linkage::Internal)
                }
                _ => module.declare_unique(&format!("{spelled}.{}", module.symbols().len()), ir::Linkage::Internal),
            }
        })
    }

    /// The symbol for a use of `global`, whose definition is then lowered in its turn.
    pub(super) fn reference(&mut self, global: &'a Global<'a>) -> Symbol {
        let meant = self.resolve(global);
        meant.first_use.update(|first| first.or(global.first_use.get()));
        let symbol = self.symbol(meant);
        if self.is_reached.insert(symbol) {
            self.reached.push((meant, symbol));
        }
        symbol
    }

    /// Reports what live code uses and nobody defines.
    pub(super) fn report_undefined(&mut self) {
        let (options, library) = (self.session.options, self.session.library);
        let found_later =
            |global: &Global| is_exported(global) && (options.is_library || library.defines(global.name.text()));
        let mut missing = self
            .reached
            .iter()
            .filter(|(global, _)| global.definition.get().is_none() && !found_later(global))
            .peekable();
        if missing.peek().is_none() {
            return;
        }
        let live: FxHashSet<Symbol> =
            self.reached.iter().flat_map(|&(_, symbol)| self.module.references_of(symbol)).collect();
        for (global, _) in missing.filter(|(_, symbol)| live.contains(symbol)) {
            let message = format_args!("`{}` is declared, but never defined", global.name);
            let error = self.session.reports.error(global.first_use.get().unwrap_or(global.span), message);
            error.note(global.span, "it is declared here");
            if is_exported(global) {
                error.help("define it, or name the file that does on the command line");
            }
        }
    }
}

/// Whether a declaration in one file can stand for a definition in another, whose structs are its own.
fn agree(declared: Type, defined: Type) -> bool {
    match (declared.as_function(), defined.as_function(), declared.as_array(), defined.as_array()) {
        (Some(a), Some(b), ..) => {
            !a.prototyped || call::signature(a, a.parameter_types()) == call::signature(b, b.parameter_types())
        }
        (.., Some((a, _)), Some((b, _))) => agree(a, b),
        (None, None, None, None) => {
            !declared.is_complete()
                || call::parameter(declared) == call::parameter(defined) && declared.size() == defined.size()
        }
        _ => false,
    }
}

/// A name in the letters that assemblers take. The dots keep it apart from any name that was plain already.
fn ascii(name: &str) -> String {
    name.chars().fold(String::with_capacity(name.len()), |mut text, c| {
        if c.is_ascii_alphanumeric() || c == '_' {
            text.push(c);
        } else {
            write!(text, "u.{:x}.", u32::from(c)).expect("writing to a string cannot fail");
        }
        text
    })
}
