//! Loads, stores, their addressing, constants, and the parts of the frame that the program names.

use nova_ir::{Access, BinaryOp, Op, Slot, Type, Value, Width};
use nova_mips::mir::{Area, Imm, Part, Place, Reg, SlotData, VReg};
use nova_mips::{Opcode, PReg};

use crate::plan::NEAR_SLACK;
use crate::selector::{Selector, fits_signed};
use crate::shared::Recipe;

const STACK_ALIGN: u32 = 8;

/// The operands of a load or store.
pub(crate) struct Address {
    pub base: Reg,
    pub offset: Imm,
}

impl Selector<'_> {
    pub fn load(&mut self, inst: Value, address: Value, access: Access) {
        if access.width == Width::Unaligned {
            let [left, right] = self.ends_of_word(address, access.offset);
            let part = self.temporary(Opcode::Lwl, &[left.base], left.offset);
            return self.define(inst, Opcode::Lwr, &[right.base, part.into()], right.offset);
        }
        let Address { base, offset } = self.address(address, access.offset);
        let opcode = match access.width {
            Width::I8 => Opcode::Lb,
            Width::U8 => Opcode::Lbu,
            Width::I16 => Opcode::Lh,
            Width::U16 => Opcode::Lhu,
            width => Opcode::load(width.ty()),
        };
        self.emit(opcode, &[self.home(inst).into(), base], offset).volatile = access.volatile;
    }

    pub fn store(&mut self, address: Value, value: Value, access: Access) {
        if access.width == Width::Unaligned {
            for (opcode, end) in [Opcode::Swl, Opcode::Swr].into_iter().zip(self.ends_of_word(address, access.offset)) {
                let value = self.reg(value);
                self.emit(opcode, &[value, end.base], end.offset);
            }
            return;
        }
        let Address { base, offset } = self.address(address, access.offset);
        let (value, opcode) = match (access.width, self.func.as_const(value)) {
            (Width::I8 | Width::U8, _) => (self.reg(value), Opcode::Sb),
            (Width::I16 | Width::U16, _) => (self.reg(value), Opcode::Sh),
            (Width::F32, Some(0)) => (PReg::ZERO.into(), Opcode::Sw),
            (width, _) => (self.reg(value), Opcode::store(width.ty())),
        };
        self.emit(opcode, &[value, base], offset).volatile = access.volatile;
    }

    /// The addresses of a word's most and least significant bytes.
    fn ends_of_word(&mut self, address: Value, offset: i32) -> [Address; 2] {
        self.plan.module.endian.in_memory_order([3, 0]).map(|step| self.address(address, offset.wrapping_add(step)))
    }

    pub fn address(&mut self, address: Value, offset: i32) -> Address {
        let facts = self.facts[address];
        if let Op::Binary(BinaryOp::Add, [left, right], _) = self.func[address].op
            && facts.uses == facts.address_uses
            && self.is_in_current_loop(address)
        {
            if let Some(number) = self.func.as_int(right).filter(|&number| fits_signed(number.wrapping_add(offset))) {
                let base = self.reg(left);
                return Address { base, offset: Imm::Int(number.wrapping_add(offset)) };
            }
            let (base, index) = if self.func[left].op.is_constant() { (left, right) } else { (right, left) };
            if let Some(indexed) = self.object_address(base, offset, Some(index)) {
                return indexed;
            }
        }
        self.object_address(address, offset, None).unwrap_or_else(|| {
            let base = self.reg(address);
            self.displaced(base, offset)
        })
    }

    /// An address in the symbol or slot that `base` names, if it names one.
    fn object_address(&mut self, base: Value, offset: i32, index: Option<Value>) -> Option<Address> {
        match self.func[base].op {
            Op::SymbolAddress(symbol, at) => {
                let index = index.map(|index| self.vreg(index));
                Some(self.static_address(Place::Symbol(symbol), at.wrapping_add(offset), index))
            }
            Op::SlotAddress(slot, at) if !self.aligned_slots.contains_key(&slot) => {
                let index = index.map(|index| self.vreg(index));
                let base = self.indexed(self.frame_base(), index);
                Some(Address { base, offset: Imm::Frame(Area::Slot(slot), at.wrapping_add(offset)) })
            }
            _ => None,
        }
    }

    pub fn static_address(&mut self, place: Place, offset: i32, index: Option<VReg>) -> Address {
        if self.is_near(place, offset) {
            return Address {
                base: self.indexed(PReg::GP.into(), index),
                offset: Imm::Address(Part::Near, place, offset),
            };
        }
        if self.plan.options.optimize && self.loops.depth(self.block) > 0 {
            // One base for the whole object, outside the loop.
            let (at, rest) = if fits_signed(offset) { (0, offset) } else { (offset, 0) };
            let base = self.shared_constant(Opcode::La, Imm::Address(Part::Whole, place, at));
            return Address { base: self.indexed(base.into(), index), offset: Imm::Int(rest) };
        }
        if self.plan.options.target.is_linux() {
            let high = self.shared_constant(Opcode::Lui, Imm::Address(Part::High, place, offset));
            return Address { base: self.indexed(high.into(), index), offset: Imm::Address(Part::Low, place, offset) };
        }
        if offset < 0 {
            // SPIM and MARS spell a negative offset from a label differently.
            let base = self.shared_constant(Opcode::La, Imm::Address(Part::Whole, place, 0));
            let base = self.indexed(base.into(), index);
            return self.displaced(base, offset);
        }
        Address { base: index.map_or(PReg::ZERO.into(), Reg::from), offset: Imm::Address(Part::Whole, place, offset) }
    }

    /// Any offset from a register.
    pub fn displaced(&mut self, base: Reg, offset: i32) -> Address {
        if fits_signed(offset) {
            return Address { base, offset: Imm::Int(offset) };
        }
        let low = i32::from(offset as i16);
        let high = self.integer(offset.wrapping_sub(low));
        Address { base: self.indexed(base, Some(high)), offset: Imm::Int(low) }
    }

    fn indexed(&mut self, base: Reg, index: Option<VReg>) -> Reg {
        index.map_or(base, |index| self.shared.request(&mut self.out, Recipe::Sum(index, base)).into())
    }

    fn is_near(&self, place: Place, offset: i32) -> bool {
        let Place::Symbol(symbol) = place else { return self.plan.literals_are_near };
        let size = self.plan.module.data[symbol].as_ref().map_or(0, |data| data.size as i32);
        self.plan.near.contains(symbol) && (-NEAR_SLACK..size + NEAR_SLACK).contains(&offset)
    }

    /// Whether the value is computed as often as the current block's innermost loop goes round.
    pub fn is_in_current_loop(&self, value: Value) -> bool {
        self.facts[value]
            .block
            .expand()
            .is_some_and(|home| self.loops.innermost(home) == self.loops.innermost(self.block))
    }

    pub fn frame_base(&self) -> Reg {
        if self.out.has_frame_pointer() { PReg::FP.into() } else { PReg::SP.into() }
    }

    pub fn shared_constant(&mut self, opcode: Opcode, imm: Imm) -> VReg {
        self.shared.request(&mut self.out, Recipe::Constant(opcode, imm))
    }

    pub fn integer(&mut self, number: i32) -> VReg {
        self.shared_constant(Opcode::Li, Imm::Int(number))
    }

    pub fn constant(&mut self, value: Value) -> VReg {
        match (self.func[value].op, self.func[value].ty) {
            (Op::Const(bits), Type::F32) => self.float_constant(Type::F32, Place::Single(bits as u32)),
            (Op::Const(bits), Type::F64) => {
                self.float_constant(Type::F64, Place::Double([bits as u32, (bits >> 32) as u32]))
            }
            (Op::Const(bits), _) => self.integer(bits as i32),
            (Op::SymbolAddress(symbol, offset), _) => self.symbol_address(Place::Symbol(symbol), offset),
            (Op::SlotAddress(slot, offset), _) => match self.aligned_slots.get(&slot) {
                Some(&start) => self.plus(start, offset),
                None => self.shared_constant(Opcode::La, Imm::Frame(Area::Slot(slot), offset)),
            },
            (op, _) => unreachable!("{op:?} is no constant"),
        }
    }

    fn plus(&mut self, base: VReg, offset: i32) -> VReg {
        let offset = self.integer(offset);
        self.shared.request(&mut self.out, Recipe::Sum(base, offset.into()))
    }

    fn symbol_address(&mut self, place: Place, offset: i32) -> VReg {
        if self.is_near(place, offset) {
            self.shared_constant(Opcode::La, Imm::Address(Part::Near, place, offset))
        } else if offset < 0 && !self.plan.options.target.is_linux() {
            let start = self.symbol_address(place, 0);
            self.plus(start, offset)
        } else {
            self.shared_constant(Opcode::La, Imm::Address(Part::Whole, place, offset))
        }
    }

    fn float_constant(&mut self, ty: Type, place: Place) -> VReg {
        if self.plan.literals_are_near {
            self.shared_constant(constant_load(ty), Imm::Address(Part::Near, place, 0))
        } else if self.plan.options.target.is_linux() {
            let high = self.shared_constant(Opcode::Lui, Imm::Address(Part::High, place, 0));
            self.shared.request(&mut self.out, Recipe::Load(ty, high, Imm::Address(Part::Low, place, 0)))
        } else {
            self.shared_constant(constant_load(ty), Imm::Address(Part::Whole, place, 0))
        }
    }

    /// A slot that wants more alignment than the stack has gets room to be aligned at run time.
    pub fn lay_out_slots(&mut self) {
        for (slot, data) in &self.func.slots {
            let padding = data.align.saturating_sub(STACK_ALIGN);
            self.out.slots.push(SlotData {
                size: data.size + padding,
                align: data.align.min(STACK_ALIGN),
                name: data.name,
            });
            if padding > 0 {
                let start = self.out.add_vreg(Type::I32);
                self.aligned_slots.insert(slot, start);
            }
        }
    }

    pub fn align_slots(&mut self) {
        let slots: Vec<Slot> = self.func.slots.keys().filter(|slot| self.aligned_slots.contains_key(slot)).collect();
        for slot in slots {
            let align = self.func.slots[slot].align as i32;
            let last = self.shared_constant(Opcode::La, Imm::Frame(Area::Slot(slot), align - STACK_ALIGN as i32));
            let inputs = [last.into(), self.integer(-align).into()];
            self.emit_into(self.aligned_slots[&slot], Opcode::And, &inputs, Imm::None);
        }
    }

    pub fn allocate(&mut self, inst: Value, size: Value) {
        let size = self.reg(size);
        let padded = self.temporary(Opcode::Addiu, &[size], Imm::Int(STACK_ALIGN as i32 - 1));
        let mask = self.integer(-(STACK_ALIGN as i32));
        let rounded = self.temporary(Opcode::And, &[padded.into(), mask.into()], Imm::None);
        self.emit(Opcode::Subu, &[PReg::SP.into(), PReg::SP.into(), rounded.into()], Imm::None);
        self.define(inst, Opcode::Addiu, &[PReg::SP.into()], Imm::Frame(Area::Dynamic, 0));
    }
}

/// The load from memory that never changes.
pub(crate) fn constant_load(ty: Type) -> Opcode {
    Opcode::by_type(ty, [Opcode::LwConst, Opcode::Lwc1Const, Opcode::Ldc1Const])
}
