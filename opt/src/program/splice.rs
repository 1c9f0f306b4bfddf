//! Copies a callee's body into a caller, in place of one call.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use nova_ir::{Block, Extent, Function, InlineSite, InlinedCall, Op, Param, Pos, Slot, SlotData, Symbol, table};
use nova_ir::{Terminator, Type, Value};

use crate::cursor::{Build, Cursor, edge};

pub struct Spliced {
    /// The copy of each block of the order that was given.
    pub blocks: Vec<Block>,
    /// Where the caller goes on. Its parameters are the results.
    pub continuation: Block,
}

/// Ends the cursor's block with a jump into the copy, and moves the cursor to the continuation.
/// `order` is the callee's reverse postorder.
pub fn splice(cursor: &mut Cursor, symbol: Symbol, callee: &Function, order: &[Block], args: &[Value]) -> Spliced {
    let site = cursor.func.inlined_calls.push(InlinedCall { callee: symbol, call: cursor.pos });
    let mut copier = Copier { callee, site, values: table(callee.values.len()), slots: SecondaryMap::new() };
    for inner in callee.inlined_calls.values() {
        cursor.func.inlined_calls.push(InlinedCall { call: copier.pos(inner.call), ..*inner });
    }
    for ((&param, &arg), kind) in callee[callee.entry()].params.iter().zip(args).zip(&callee.signature.params) {
        let name = callee[param].name;
        copier.values[param] = match *kind {
            Param::Memory { size, align } => {
                let slot = cursor.func.slots.push(SlotData { size, align, name: name.expand() });
                let own = cursor.func.slot_address(slot, 0);
                cursor.emit(Op::Copy([own, arg], Extent { size, align, volatile: false }), Type::Void);
                own
            }
            _ => arg,
        }
        .into();
    }
    let func = &mut *cursor.func;
    let mut copies = SecondaryMap::with_default(func.entry());
    let blocks: Vec<Block> = order.iter().map(|_| func.add_block()).collect();
    order.iter().zip(&blocks).for_each(|(&block, &copy)| copies[block] = copy);
    let continuation = func.add_block();
    for &ty in &callee.signature.results {
        func.add_param(continuation, ty);
    }
    for &block in order {
        let mut data = callee[block].clone();
        if block == callee.entry() {
            data.params.clear();
        }
        data.params.iter_mut().chain(&mut data.insts).for_each(|value| *value = copier.define(func, *value));
        data.terminator.uses_mut().for_each(|value| *value = copier.operand(func, *value));
        data.terminator.edges_mut().iter_mut().for_each(|edge| edge.block = copies[edge.block]);
        if let Terminator::Return(values) = &data.terminator {
            data.terminator = Terminator::Jump(edge(continuation, values));
        }
        data.end = copier.pos(data.end);
        func[copies[block]] = data;
    }
    cursor.finish(Terminator::Jump(blocks[0].into()));
    cursor.block = continuation;
    Spliced { blocks, continuation }
}

struct Copier<'a> {
    callee: &'a Function,
    /// The callee's own sites follow this one in the caller's table.
    site: InlineSite,
    values: SecondaryMap<Value, PackedOption<Value>>,
    slots: SecondaryMap<Slot, PackedOption<Slot>>,
}

impl Copier<'_> {
    fn pos(&self, pos: Pos) -> Pos {
        let inlined = pos.inlined.map(|inner| InlineSite::new(self.site.index() + 1 + inner.index()));
        Pos { inlined: inlined.unwrap_or(self.site).into(), ..pos }
    }

    fn define(&mut self, func: &mut Function, value: Value) -> Value {
        let mut data = self.callee[value];
        data.pos = self.pos(data.pos);
        if let Op::Call(id) = &mut data.op {
            let mut call = self.callee.calls[*id].clone();
            call.operands.iter_mut().for_each(|operand| *operand = self.operand(func, *operand));
            *id = func.calls.push(call);
        }
        data.op.operands_mut().iter_mut().for_each(|operand| *operand = self.operand(func, *operand));
        let copy = func.values.push(data);
        self.values[value] = copy.into();
        copy
    }

    /// A definition comes before its uses, so only a constant can be new.
    fn operand(&mut self, func: &mut Function, value: Value) -> Value {
        if self.values[value].is_none() {
            self.values[value] = match self.callee[value].op {
                Op::SlotAddress(slot, offset) => {
                    let copy = self.slots[slot].expand().unwrap_or_else(|| func.slots.push(self.callee.slots[slot]));
                    self.slots[slot] = copy.into();
                    func.slot_address(copy, offset)
                }
                op => func.intern(op, self.callee[value].ty),
            }
            .into();
        }
        self.values[value].unwrap()
    }
}
