//! Rebuilds a function without its garbage.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::graph::reverse_postorder;
use crate::{Block, Function, Op, Slot, Value, table};

impl Function {
    /// Drops all garbage, unused slots included, and numbers blocks and values afresh in reverse postorder.
    pub fn compact(&mut self) {
        let order = reverse_postorder(self);
        let mut blocks = std::mem::take(&mut self.blocks);
        let mut numbers: SecondaryMap<Block, PackedOption<Block>> = table(blocks.len());
        (0..).zip(&order).for_each(|(number, &block)| numbers[block] = Block::from_u32(number).into());

        let mut new = Function::without_blocks(std::mem::take(&mut self.signature));
        (new.inlining, new.pos, new.inlined_calls) = (self.inlining, self.pos, std::mem::take(&mut self.inlined_calls));
        new.values.reserve(self.values.len());
        new.constants.reserve(self.constants.len());
        new.blocks.reserve(order.len());
        let mut mover = Mover { old: self, new, values: table(self.values.len()), slots: table(self.slots.len()) };
        for block in order {
            let mut data = std::mem::take(&mut blocks[block]);
            data.insts.retain(|&inst| !matches!(self[inst].op, Op::Alias(_)));
            data.params.iter_mut().for_each(|param| *param = mover.value(*param));
            data.insts.iter_mut().for_each(|inst| *inst = mover.inst(*inst));
            data.terminator.uses_mut().for_each(|value| *value = mover.value(*value));
            data.terminator.edges_mut().iter_mut().for_each(|edge| edge.block = numbers[edge.block].unwrap());
            mover.new.blocks.push(data);
        }
        *self = mover.new;
    }
}

struct Mover<'a> {
    old: &'a Function,
    new: Function,
    values: SecondaryMap<Value, PackedOption<Value>>,
    slots: SecondaryMap<Slot, PackedOption<Slot>>,
}

impl Mover<'_> {
    fn inst(&mut self, inst: Value) -> Value {
        let mut op = self.old[inst].op;
        if let Op::Call(id) = &mut op {
            let mut call = self.old.calls[*id].clone();
            call.operands.iter_mut().for_each(|value| *value = self.value(*value));
            *id = self.new.calls.push(call);
        }
        op.operands_mut().iter_mut().for_each(|value| *value = self.value(*value));
        let moved = self.value(inst);
        self.new[moved].op = op;
        moved
    }

    /// A definition dominates its uses, so only a constant can be used before it has been moved.
    fn value(&mut self, value: Value) -> Value {
        let value = self.old.resolve(value);
        if self.values[value].is_none() {
            let data = self.old[value];
            let moved = match data.op {
                Op::SlotAddress(slot, offset) => {
                    let kept = self.slots[slot].expand().unwrap_or_else(|| self.new.slots.push(self.old.slots[slot]));
                    self.slots[slot] = kept.into();
                    self.new.slot_address(kept, offset)
                }
                op if op.is_constant() => self.new.intern(op, data.ty),
                _ => self.new.values.push(data),
            };
            self.values[value] = moved.into();
        }
        self.values[value].unwrap()
    }
}
