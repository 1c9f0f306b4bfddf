//! Where objects live, and reading and writing them. A scalar whose address is never taken is an SSA variable.
//!
//! Needs: the checker's finding of which variables have their address taken, for the whole function.

use nova_ir::BinaryOp::{Add, And, Or, Shl, ShrSigned, ShrUnsigned};
use nova_ir::{self as ir, Access, AliasTag, Extent, Op, ScalarClass, SlotData, Value, Width};

use super::function::{Lowering, STACK_ALIGNMENT};
use super::ssa::Variable;
use crate::tree::{Expr, ExprKind, Local, Operation, Part, value_type};
use crate::types::{Bits, Kind, Qualifiers, Type};

#[derive(Clone, Copy)]
pub enum Place {
    Variable(Variable),
    Memory(Memory),
}

#[derive(Clone, Copy)]
pub struct Memory {
    base: Value,
    offset: i32,
    bits: Option<Bits>,
    member: Option<ir::Member>,
    /// Whether it may hold any type, as what lies in a union may.
    untyped: bool,
}

impl Memory {
    fn at(base: Value) -> Self {
        Self { base, offset: 0, bits: None, member: None, untyped: false }
    }

    fn plus(self, bytes: u32) -> Self {
        Self { offset: self.offset.wrapping_add_unsigned(bytes), ..self }
    }

    fn access(self, ty: Type) -> Access {
        let width = match (ty.size(), ty.is_signed()) {
            (Some(1), true) => Width::I8,
            (Some(1), false) => Width::U8,
            (Some(2), true) => Width::I16,
            (Some(2), false) => Width::U16,
            _ => Width::of(value_type(ty)),
        };
        let class = match (ty.kind, width) {
            (Kind::Pointer(_), _) => ScalarClass::Pointer,
            (_, Width::I8 | Width::U8) => ScalarClass::Any,
            (_, Width::I16 | Width::U16) => ScalarClass::Short,
            (_, Width::I32 | Width::Unaligned) => ScalarClass::Int,
            (_, Width::I64) => ScalarClass::LongLong,
            (_, Width::F32) => ScalarClass::Float,
            (_, Width::F64) => ScalarClass::Double,
        };
        let untyped = self.untyped || self.bits.is_some() || ty.qualifiers.may_alias;
        let tag = if untyped { AliasTag::ANY } else { AliasTag { class, member: self.member } };
        Access { width, offset: self.offset, volatile: ty.qualifiers.volatile, tag }
    }
}

impl Place {
    pub fn at(address: Value) -> Self {
        Self::Memory(Memory::at(address))
    }

    fn memory(self) -> Memory {
        match self {
            Self::Memory(memory) => memory,
            Self::Variable(_) => unreachable!("an aggregate, or a variable whose address is taken, is in memory"),
        }
    }
}

pub fn is_volatile(ty: Type) -> bool {
    ty.contains(|qualifiers| qualifiers.volatile)
}

impl<'a> Lowering<'a, '_, '_> {
    /// The address of a new object in the frame.
    pub fn slot(&mut self, size: u32, align: u32, name: Option<ir::Name>) -> Value {
        let slot = self.func.slots.push(SlotData { size, align, name });
        self.func.slot_address(slot, 0)
    }

    pub fn local(&mut self, local: &'a Local<'a>) -> Place {
        if let Some(&place) = self.locals.get(&std::ptr::from_ref(local)) {
            return place;
        }
        let name = local.name.map(|name| self.program.variable_name(name));
        let place = if local.ty.is_scalar() && !local.address_taken.get() && !local.ty.qualifiers.volatile {
            Place::Variable(self.variables.add(value_type(local.ty), name))
        } else if local.ty.has_variable_size() {
            // The variable holds the address of the array.
            Place::Variable(self.variables.add(ir::Type::I32, name))
        } else {
            Place::at(self.slot(local.size.get(), local.slot_alignment(), name))
        };
        self.locals.insert(local, place);
        place
    }

    /// Gives a parameter the value that arrives for it.
    pub fn receive(&mut self, parameter: &'a Local<'a>, value: Value) {
        if parameter.ty.is_record() && parameter.alignment <= STACK_ALIGNMENT {
            self.locals.insert(parameter, Place::at(value));
        } else {
            let place = self.local(parameter);
            self.store(place, parameter.ty, value);
        }
    }

    pub fn allocate(&mut self, array: &'a Local<'a>, size: &'a Expr<'a>, mark: &'a Local<'a>) {
        self.locate(array.span);
        let (mark, top) = (self.local(mark), self.emit(Op::StackSave, ir::Type::I32));
        self.store(mark, Type::CHAR_POINTER, top);
        let slack = u64::from(array.alignment.saturating_sub(STACK_ALIGNMENT));
        let size = self.value(size);
        let size = self.with_constant(Add, size, slack);
        let mut address = self.emit(Op::Allocate(size), ir::Type::I32);
        if slack > 0 {
            address = self.with_constant(Add, address, slack);
            address = self.with_constant(And, address, u64::from(array.alignment).wrapping_neg());
        }
        let place = self.local(array);
        self.store(place, Type::CHAR_POINTER, address);
    }

    pub fn declare(&mut self, local: &'a Local<'a>, parts: Option<&'a [Part<'a>]>) -> Place {
        let place = self.local(local);
        match (place, parts) {
            // Without this, a variable that is read before it is written would be live back to the entry.
            (Place::Variable(_), None | Some([])) => {
                let zero = self.func.constant(value_type(local.ty), 0);
                self.store(place, local.ty, zero);
            }
            (Place::Variable(_), Some([part, ..])) => self.initialize(place, part.value),
            (Place::Memory(memory), Some(parts)) => self.fill_in(memory, local, parts),
            (Place::Memory(_), None) => {}
        }
        place
    }

    fn fill_in(&mut self, object: Memory, local: &Local, parts: &'a [Part<'a>]) {
        // Only what follows the run of parts at the start needs zeroing.
        let extend = |end, part: &Part| {
            if part.offset == end && part.bits.is_none() { end + part.value.ty.size().unwrap_or(0) } else { end }
        };
        let align = local.slot_alignment().min(STACK_ALIGNMENT);
        let covered = parts.iter().fold(0, extend);
        let zeroed = if covered < local.size.get() { covered / align * align } else { covered };
        let volatile = is_volatile(local.ty);
        if zeroed < local.size.get() {
            let address = self.address(Place::Memory(object.plus(zeroed)));
            self.emit(
                Op::Fill(address, 0, Extent { size: local.size.get() - zeroed, align, volatile }),
                ir::Type::Void,
            );
        }
        for part in parts.iter().filter(|part| part.offset < zeroed || part.value.as_number() != Some(0)) {
            let place =
                Place::Memory(Memory { bits: part.bits, untyped: !local.ty.is_scalar(), ..object.plus(part.offset) });
            if volatile {
                let value = self.value(part.value);
                self.store(place, part.value.ty.qualified(Qualifiers { volatile, ..Qualifiers::NONE }), value);
            } else {
                self.initialize(place, part.value);
            }
        }
    }

    /// Stores into an object that nothing else can see yet, so that a call may build its result there.
    pub fn initialize(&mut self, place: Place, expr: &'a Expr<'a>) {
        if let (ExprKind::Call(call), true) = (expr.kind, expr.ty.is_record()) {
            let address = self.address(place);
            self.call(call, expr.span, Some(address), |_| {});
        } else {
            let value = self.value(expr);
            self.store_from(place, expr.ty, value, expr);
        }
    }

    pub fn place(&mut self, expr: &'a Expr<'a>) -> Place {
        match expr.kind {
            ExprKind::Local(local) if local.ty.has_variable_size() => {
                let pointer = self.local(local);
                Place::at(self.load(pointer, Type::CHAR_POINTER))
            }
            ExprKind::Local(local) => self.local(local),
            ExprKind::CompoundLiteral(local, parts) => self.declare(local, Some(parts)),
            ExprKind::Global(global) => Place::at(self.func.symbol_address(self.program.reference(global), 0)),
            ExprKind::Dereference(pointer) => Place::at(self.value(pointer)),
            ExprKind::Member(base, record, index) => {
                let (outer, field) = (self.place(base).memory(), &record.fields()[index]);
                let (member, untyped) = (self.program.member_tag(record, index), outer.untyped || record.is_union());
                Place::Memory(Memory { bits: field.bits, member, untyped, ..outer.plus(field.offset) })
            }
            ExprKind::Element(array, offset) => {
                let (array, offset) = (self.place(array).memory(), self.value(offset));
                Place::Memory(match self.func.as_const(offset) {
                    Some(bytes) => array.plus(bytes as u32),
                    None => Memory { base: self.binary(Operation::wrapping(Add), array.base, offset), ..array },
                })
            }
            // A record that is only a value, as a call's result is.
            _ => Place::at(self.value(expr)),
        }
    }

    pub fn address(&mut self, place: Place) -> Value {
        let Memory { base, offset, .. } = place.memory();
        match self.func[base].op {
            Op::SymbolAddress(symbol, start) => self.func.symbol_address(symbol, start.wrapping_add(offset)),
            Op::SlotAddress(slot, start) => self.func.slot_address(slot, start.wrapping_add(offset)),
            _ => self.with_constant(Add, base, offset as u64),
        }
    }

    pub fn load(&mut self, place: Place, ty: Type) -> Value {
        match place {
            Place::Variable(variable) => {
                let block = self.block();
                self.variables.read(&mut self.func, variable, block)
            }
            Place::Memory(_) if !ty.is_scalar() => self.address(place),
            Place::Memory(memory) => {
                let unit = self.emit(Op::Load(memory.base, memory.access(ty)), value_type(ty));
                memory.bits.map_or(unit, |bits| self.extract(unit, bits, ty))
            }
        }
    }

    fn extract(&mut self, unit: Value, bits: Bits, ty: Type) -> Value {
        if ty.is_signed() {
            let spare = u64::from(value_type(ty).bits()) - u64::from(bits.width);
            let at_top = self.with_constant(Shl, unit, spare - u64::from(bits.shift));
            self.with_constant(ShrSigned, at_top, spare)
        } else {
            let at_bottom = self.with_constant(ShrUnsigned, unit, bits.shift.into());
            self.with_constant(And, at_bottom, bits.mask() >> bits.shift)
        }
    }

    /// Like [`Self::store`], for a value that came from `source`: a copy is volatile if either end is.
    pub fn store_from(&mut self, place: Place, ty: Type, value: Value, source: &Expr) -> Value {
        match source.kind {
            ExprKind::Load(from) if !ty.is_scalar() => self.store(place, ty.qualified(from.ty.qualifiers), value),
            _ => self.store(place, ty, value),
        }
    }

    /// Stores `value`, and gives what the place then holds.
    pub fn store(&mut self, place: Place, ty: Type, value: Value) -> Value {
        match place {
            Place::Variable(variable) => {
                let block = self.block();
                self.variables.write(&mut self.func, variable, block, value);
            }
            Place::Memory(_) if !ty.is_scalar() => {
                let (address, align) = (self.address(place), ty.alignment().min(STACK_ALIGNMENT));
                let extent = Extent { size: ty.size().unwrap_or(0), align, volatile: is_volatile(ty) };
                self.emit(Op::Copy([address, value], extent), ir::Type::Void);
                return address;
            }
            Place::Memory(memory @ Memory { bits: Some(bits), .. }) => {
                let old = self.emit(Op::Load(memory.base, memory.access(ty)), value_type(ty));
                let others = self.with_constant(And, old, !bits.mask());
                let shifted = self.with_constant(Shl, value, bits.shift.into());
                let field = self.with_constant(And, shifted, bits.mask());
                let unit = self.binary(Operation::wrapping(Or), others, field);
                self.emit(Op::Store([memory.base, unit], memory.access(ty)), ir::Type::Void);
                return self.extract(value, Bits { shift: 0, ..bits }, ty);
            }
            Place::Memory(memory) => _ = self.emit(Op::Store([memory.base, value], memory.access(ty)), ir::Type::Void),
        }
        value
    }
}
