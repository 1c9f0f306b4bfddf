//! Lowering: the checked source files to one linked module of SSA.
//!
//! Needs: a program in which the checker found no error. Only what an external definition reaches is lowered.
//! Guarantees: the module passes `nova_ir::verify`, and a direct call has the signature of the function that it calls.

mod ancestors;
mod call;
mod data;
mod expr;
mod function;
mod link;
mod place;
mod ssa;

use std::num::NonZeroU16;

use nova_ir::{self as ir, Line, Module, Symbol};
use rustc_hash::FxHashMap;

use crate::name::{Name, NameMap};
use crate::session::Session;
use crate::source::{FileId, Span};
use crate::tree::{Definition, Global, Unit};
use crate::types::Record;

pub fn lower<'a>(session: &mut Session<'a>, units: &[Unit<'a>], first_file: FileId) -> Module {
    let mut program = Program {
        module: Module::new(&session.options.target, session.options.endian),
        session,
        exported: NameMap::default(),
        symbols: FxHashMap::default(),
        reached: Vec::new(),
        is_reached: cranelift_entity::EntitySet::new(),
        first_lines: FxHashMap::default(),
        variable_names: NameMap::default(),
        records: FxHashMap::default(),
    };
    program.link(units, first_file);
    let mut next = 0;
    while let Some(&(global, symbol)) = program.reached.get(next) {
        next += 1;
        match global.definition.get() {
            Some((Definition::Function(body), _)) => {
                program.module.functions[symbol] = Some(Box::new(function::lower(&mut program, global, body)));
            }
            Some((definition, _)) => program.module.data[symbol] = Some(program.data(global, definition)),
            None => {}
        }
    }
    program.report_undefined();
    program.module
}

struct Program<'a, 's> {
    session: &'s mut Session<'a>,
    module: Module,
    /// What each external name means: the program's definition, or else the library's declaration.
    exported: NameMap<&'a Global<'a>>,
    symbols: FxHashMap<*const Global<'a>, Symbol>,
    /// Everything that is wanted in the module, in the order of lowering.
    reached: Vec<(&'a Global<'a>, Symbol)>,
    is_reached: cranelift_entity::EntitySet<Symbol>,
    first_lines: FxHashMap<FileId, Line>,
    variable_names: NameMap<ir::Name>,
    records: FxHashMap<*const Record<'a>, usize>,
}

impl<'a> Program<'a, '_> {
    fn position(&mut self, span: Span) -> ir::Pos {
        let id = self.session.sources.id_at(span.start);
        let file = &self.session.sources[id];
        if file.is_built_in() {
            return ir::Pos::default();
        }
        let first = self.first_lines.entry(id).or_insert_with(|| {
            self.module.sources.add(file.name.clone(), file.written.to_owned(), file.line_starts().clone())
        });
        first.plus(file.line(span.start) - 1).into()
    }

    fn variable_name(&mut self, name: Name) -> ir::Name {
        let known = self.variable_names.get(name).unwrap_or_else(|| self.module.names.push(name.text().to_owned()));
        self.variable_names.replace(name, Some(known));
        known
    }

    /// The alias tag of a member, while there are numbers to go round.
    fn member_tag(&mut self, record: &'a Record<'a>, index: usize) -> Option<ir::Member> {
        let next = self.records.len() + 1;
        let record = NonZeroU16::new((*self.records.entry(record).or_insert(next)).try_into().ok()?)?;
        Some(ir::Member { record, index: index.try_into().ok()? })
    }
}
