//! The parts of the frame that the program names: its slots, and its variable-length arrays.

use nova_ir::{Slot, SlotData, Type, Value};
use nova_mips::mir::{Area, Imm, Reg};
use nova_mips::{Opcode, PReg};

use crate::selector::Selector;

const STACK_ALIGN: u32 = 8;

impl Selector<'_> {
    pub fn frame_base(&self) -> Reg {
        if self.out.has_frame_pointer() { PReg::FP.into() } else { PReg::SP.into() }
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
