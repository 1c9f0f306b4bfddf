//! Follows what memory holds, to drop loads of known values and stores that change nothing or are overwritten.
//!
//! Each block inherits a short list of places with their values. Where paths disagree on a value, a block parameter
//! is made only when a load asks for it.

use cranelift_entity::SecondaryMap;
use nova_ir::{Access, Block, Datum, Function, Op, ScalarClass, Type, UnaryOp, Value, Width, table};
use smallvec::SmallVec;

use super::blocks::Reentry;
use super::{Goal, Simplifier};
use crate::analysis::alias::{Aliases, Base, Place};
use crate::analysis::effects::{Effects, Touch};
use crate::analysis::flow::Flow;
use crate::analysis::known::Known;
use crate::analysis::loop_memory::LoopMemory;
use crate::analysis::origins::Origin;
use crate::cursor::Build;
use crate::pass::Change;

const MOST_ENTRIES: usize = 32;
/// Different values are merged over at most this many edges, through at most this many joins.
const MOST_WAYS_MERGED: usize = 6;
const DEEPEST_MERGE: u8 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    /// For a narrow place, only the low bits count.
    Value(Value),
    /// An index into `Memory::merges`.
    Merge(u32),
}

#[derive(Clone, Copy)]
struct Entry {
    place: Place,
    held: Held,
    ty: Type,
    /// The store of the current block that put it there, while nothing may have read it.
    unread_store: Option<Value>,
}

struct Merge {
    block: Block,
    /// One for each way into the block.
    sources: SmallVec<[Held; 2]>,
    depth: u8,
    param: Option<Value>,
}

pub struct Memory<'a> {
    pub aliases: Aliases<'a>,
    loop_writes: Option<LoopMemory>,
    entries: Vec<Entry>,
    at_end: SecondaryMap<Block, Vec<Entry>>,
    merges: Vec<Merge>,
    overwritten: SmallVec<[Value; 8]>,
}

impl<'a> Memory<'a> {
    pub fn new(func: &Function, flow: &Flow, effects: &'a Effects) -> Self {
        Memory {
            aliases: Aliases::new(func, flow.cfg.order(), effects),
            loop_writes: None,
            entries: Vec::new(),
            at_end: table(func.blocks.len()),
            merges: Vec::new(),
            overwritten: SmallVec::new(),
        }
    }

    fn remember(&mut self, entry: Entry) {
        if self.entries.len() == MOST_ENTRIES {
            self.entries.remove(0);
        }
        self.entries.push(entry);
    }

    /// What the place holds on every way into a block.
    fn merge(&mut self, block: Block, ways: &[(Block, u32)], entry: &Entry) -> Option<Entry> {
        let (mut sources, tag) = (SmallVec::<[Held; 2]>::new(), entry.place.tag);
        for &(from, _) in ways {
            let found = self.at_end[from].iter().find(|other| {
                other.place.is_same(&entry.place)
                    && other.ty == entry.ty
                    && [tag.class, ScalarClass::Any].contains(&other.place.tag.class)
            })?;
            sources.push(found.held);
        }
        let entry = *entry;
        if sources.iter().all(|&source| source == entry.held) {
            return Some(entry);
        }
        let depth_of =
            |source: &Held| if let Held::Merge(index) = *source { self.merges[index as usize].depth } else { 0 };
        let depth = 1 + sources.iter().map(depth_of).max()?;
        (ways.len() <= MOST_WAYS_MERGED && depth <= DEEPEST_MERGE).then(|| {
            self.merges.push(Merge { block, sources, depth, param: None });
            Entry { held: Held::Merge(self.merges.len() as u32 - 1), ..entry }
        })
    }
}

impl Simplifier<'_> {
    pub(super) fn enter_memory(&mut self, reentry: Reentry) {
        let (memory, ways) = (&mut self.memory, self.arrivals.ways(self.block));
        let mut entries = match ways {
            _ if reentry == Reentry::Irreducible => Vec::new(),
            [] => Vec::new(),
            [(from, _)] if self.flow.cfg.successors(*from).len() == 1 => std::mem::take(&mut memory.at_end[*from]),
            [(from, _), ..] => memory.at_end[*from].clone(),
        };
        if ways.len() > 1 {
            entries.retain_mut(|entry| {
                let merged = memory.merge(self.block, ways, entry);
                let is_usable = |merged: &Entry| reentry == Reentry::None || merged.held == entry.held;
                merged.filter(is_usable).map(|merged| *entry = merged).is_some()
            });
        }
        if reentry == Reentry::Loop && !entries.is_empty() {
            let (func, loops, aliases) = (&*self.func, self.flow.loops(), &memory.aliases);
            let writes = memory.loop_writes.get_or_insert_with(|| LoopMemory::new(func, loops, aliases, Touch::Write));
            let this = loops.headed_by(self.block).expect("a block that dominates a predecessor heads a loop");
            entries.retain(|entry| {
                (is_constant(func, entry) || !writes.may_call(this))
                    && !writes.may_touch(func, aliases, this, &entry.place)
            });
        }
        memory.entries = entries;
    }

    pub(super) fn leave_memory(&mut self) {
        let memory = &mut self.memory;
        if !memory.overwritten.is_empty() {
            memory.overwritten.sort_unstable();
            self.kept.retain(|inst| memory.overwritten.binary_search(inst).is_err());
            memory.overwritten.clear();
            self.change = self.change.max(Change::Instructions);
        }
        memory.entries.iter_mut().for_each(|entry| entry.unread_store = None);
        memory.at_end[self.block] = std::mem::take(&mut memory.entries);
    }

    /// Takes in an instruction that is not pure.
    pub(super) fn effect(&mut self, inst: Value) {
        match self.op(inst) {
            Op::Load(mut address, mut access) => {
                self.fold_address(&mut address, &mut access);
                self.func[inst].op = Op::Load(address, access);
                self.visit_load(inst, address, access);
            }
            Op::Store([mut address, mut value], mut access) => {
                self.fold_address(&mut address, &mut access);
                self.fold_stored(&mut value, &mut access);
                self.func[inst].op = Op::Store([address, value], access);
                self.visit_store(inst, address, value, access);
            }
            // The last run follows legalisation, so nothing would expand a copy that it made.
            Op::Call(call) if self.goal == Goal::Canonical && self.fold_call(inst, call) => {}
            _ => self.visit_other(inst),
        }
    }

    pub(super) fn visit_other(&mut self, inst: Value) {
        let (func, aliases) = (&*self.func, &self.memory.aliases);
        // A value that is kept across a call costs a save and a restore, which is more than loading it again.
        let is_call = matches!(func[inst].op, Op::Call(_));
        self.memory.entries.retain_mut(|entry| {
            entry.unread_store = None;
            (!is_call || is_constant(func, entry)) && !aliases.may_touch(func, inst, Touch::Write, &entry.place)
        });
        self.facts.define(inst, Known::ANY);
        self.kept.push(inst);
    }

    fn visit_load(&mut self, inst: Value, address: Value, access: Access) {
        let place = self.memory.aliases.place(self.func, address, access);
        if !access.volatile {
            // An entry has outlived the stores that its type cannot see, but a load of another type may see them.
            let serves = |entry: &&Entry| {
                entry.place.is_same(&place) && [place.tag.class, ScalarClass::Any].contains(&entry.place.tag.class)
            };
            let entry = self.memory.entries.iter().rev().find(serves).copied();
            let held = entry.map(|entry| self.materialize(entry.held, entry.ty));
            if let Some(value) = held.or_else(|| self.initial_value(&place, access.width)) {
                // So that nobody takes this for the value's only use.
                self.uses[value].all += 1;
                let value = self.extend(value, access.width);
                return self.replace(inst, value);
            }
        }
        for entry in &mut self.memory.entries {
            entry.unread_store = entry.unread_store.filter(|_| !entry.place.may_overlap(&place));
        }
        if !access.volatile {
            self.memory.remember(Entry { place, held: Held::Value(inst), ty: access.width.ty(), unread_store: None });
        }
        self.facts.define(inst, Known::of_width(access.width));
        self.kept.push(inst);
    }

    /// What a place that is never written holds.
    fn initial_value(&mut self, place: &Place, width: Width) -> Option<Value> {
        let (Base::Object, Origin::Symbol(symbol)) = (place.base, place.object) else { return None };
        let data =
            self.module.data[symbol].as_ref().filter(|_| self.memory.aliases.is_read_only(self.module, place))?;
        let start = u32::try_from(place.offset).ok()?;
        match data.contents_in(start, start + place.size).next() {
            Some(&(at, Datum::Address(symbol, offset))) if at == start && width == Width::I32 => {
                Some(self.func.symbol_address(symbol, offset))
            }
            _ => Some(self.func.constant(width.ty(), self.module.endian.read(&data.read(start, place.size)?))),
        }
    }

    fn materialize(&mut self, held: Held, ty: Type) -> Value {
        let index = match held {
            Held::Value(value) => return value,
            Held::Merge(index) => index as usize,
        };
        if let Some(param) = self.memory.merges[index].param {
            return param;
        }
        let Merge { block, ref sources, .. } = self.memory.merges[index];
        let mut known = None;
        for (way, source) in sources.clone().into_iter().enumerate() {
            let (arg, (from, edge)) = (self.materialize(source, ty), self.arrivals.ways(block)[way]);
            self.func[from].terminator.edges_mut()[edge as usize].args.push(arg);
            self.uses[arg].all += 2;
            // Only what holds wherever the argument is available, which leaves out what branches have proved here.
            let passed = Known::at_a_glance(self.func, arg);
            known = Some(known.map_or(passed, |known: Known| known.union(passed)));
        }
        let param = self.func.add_param(block, ty);
        self.facts.define(param, known.unwrap_or_default());
        self.memory.merges[index].param = Some(param);
        param
    }

    fn fold_stored(&mut self, value: &mut Value, access: &mut Access) {
        let before = *value;
        match self.op(before) {
            _ if access.width.bytes() < 4 => *value = self.for_bits(before, (1 << (8 * access.width.bytes())) - 1),
            Op::Unary(UnaryOp::Bitcast, source) if !access.volatile && access.width != Width::Unaligned => {
                (*value, access.width) = (source, Width::of(self.func[source].ty));
            }
            _ => {}
        }
        if *value != before {
            self.uses[*value].all += 1;
            self.change = self.change.max(Change::Instructions);
        }
    }

    fn visit_store(&mut self, inst: Value, address: Value, value: Value, access: Access) {
        let memory = &mut self.memory;
        let place = memory.aliases.place(self.func, address, access);
        let previous = memory.entries.iter().find(|entry| entry.place.is_same(&place));
        if !access.volatile {
            let is_never_read =
                matches!(place.object, Origin::Symbol(s) if !memory.aliases.effects.is_ever(Touch::Read, s));
            if is_never_read || previous.is_some_and(|entry| entry.held == Held::Value(value)) {
                self.change = self.change.max(Change::Instructions);
                return;
            }
            memory.overwritten.extend(previous.and_then(|entry| entry.unread_store));
        }
        memory.entries.retain(|entry| !entry.place.may_overlap(&place));
        if !access.volatile {
            memory.remember(Entry { place, held: Held::Value(value), ty: access.width.ty(), unread_store: Some(inst) });
        }
        self.kept.push(inst);
    }
}

fn is_constant(func: &Function, entry: &Entry) -> bool {
    matches!(entry.held, Held::Value(value) if func[value].op.is_constant())
}
