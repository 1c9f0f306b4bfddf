//! Numbers and addresses in registers. Each is only asked for here, and [`shared`](crate::shared) places it.

use nova_ir::{Op, Type, Value};
use nova_mips::Opcode;
use nova_mips::mir::{Area, Imm, Part, Place, VReg};

use crate::selector::Selector;
use crate::shared::Recipe;

impl Selector<'_> {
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

    pub fn symbol_address(&mut self, place: Place, offset: i32) -> VReg {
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
}

/// The load from memory that never changes.
pub(crate) fn constant_load(ty: Type) -> Opcode {
    Opcode::by_type(ty, [Opcode::LwConst, Opcode::Lwc1Const, Opcode::Ldc1Const])
}
