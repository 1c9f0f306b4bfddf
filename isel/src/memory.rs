//! Loads, stores and their addressing.

use nova_ir::{Access, BinaryOp, Op, Value, Width};
use nova_mips::mir::{Area, Imm, Part, Place, Reg, VReg};
use nova_mips::{Opcode, PReg};

use crate::plan::NEAR_SLACK;
use crate::selector::{Selector, fits_signed};
use crate::shared::Recipe;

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
            let at = if fits_signed(offset) { 0 } else { offset };
            let base = self.symbol_address(place, at);
            return Address { base: self.indexed(base.into(), index), offset: Imm::Int(offset - at) };
        }
        if self.plan.options.target.is_linux() {
            let high = self.shared_constant(Opcode::Lui, Imm::Address(Part::High, place, offset));
            return Address { base: self.indexed(high.into(), index), offset: Imm::Address(Part::Low, place, offset) };
        }
        if offset < 0 {
            // SPIM and MARS spell a negative offset from a label differently.
            let base = self.symbol_address(place, 0);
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

    pub fn is_near(&self, place: Place, offset: i32) -> bool {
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
}
