//! Splits stack slots into their scalars and keeps those in values.
//!
//! A slot qualifies if its address is only ever the constant address of a plain access, copy or fill. Copies and fills
//! become loads and stores in the shape that the slots are accessed in. Where accesses overlap, as through a union,
//! the widest is the variable, and the others are parts of its bits.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use nova_ir::BinaryOp::{And, Or, Shl, ShrUnsigned};
use nova_ir::{Access, Endian, Extent, Function, Op, Slot, Type, UnaryOp, Value, Width};

use crate::cursor::{Build, Cursor};
use crate::pass::{Change, Context};
use crate::variables::Variables;

const MOST_PIECES: usize = 32;
const LARGEST_COPY: u32 = 128;

/// The widest access at each offset. `None` for a slot that stays in memory.
type Layouts = SecondaryMap<Slot, Option<BTreeMap<u32, Width>>>;

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    if func.slots.is_empty() {
        return Change::Nothing;
    }
    let flow = context.flow(func);
    let mut layouts = Layouts::with_default(Some(BTreeMap::new()));
    let mut transfers = Vec::new();
    for &block in flow.cfg.order() {
        for &inst in &func[block].insts {
            survey(func, inst, &mut layouts, &mut transfers);
        }
        func[block].terminator.uses().for_each(|value| reject(func, value, &mut layouts));
    }
    // Shapes travel along chains of copies in both directions; only then are the gaps filled.
    for (&inst, fill_gaps) in transfers
        .iter()
        .chain(transfers.iter().rev())
        .zip(std::iter::repeat(false))
        .chain(transfers.iter().zip(std::iter::repeat(true)))
    {
        share_shape(func, inst, fill_gaps, &mut layouts);
    }
    let mut promoter =
        Promoter { variables: Variables::default(), pieces: SecondaryMap::new(), endian: context.module.endian };
    let mut start = promoter.declare(func, &mut layouts);
    if start.is_empty() {
        return Change::Nothing;
    }
    for &block in flow.cfg.order() {
        Cursor::rewrite(func, block, |cursor, inst| promoter.instruction(cursor, inst, &layouts));
    }
    let entry = func.entry();
    start.append(&mut func[entry].insts);
    func[entry].insts = start;
    promoter.variables.repair(func, &flow);
    Change::Instructions
}

fn slot_at(func: &Function, address: Value) -> Option<(Slot, i32)> {
    if let Op::SlotAddress(slot, offset) = func[address].op { Some((slot, offset)) } else { None }
}

fn reject(func: &Function, value: Value, layouts: &mut Layouts) {
    if let Some((slot, _)) = slot_at(func, value) {
        layouts[slot] = None;
    }
}

fn survey(func: &Function, inst: Value, layouts: &mut Layouts, transfers: &mut Vec<Value>) {
    let operands = func.operands(inst);
    let fits = |address, offset: i32, size: u32, align: u32| {
        slot_at(func, address).is_none_or(|(slot, at)| {
            let start = at.wrapping_add(offset) as u32;
            start.is_multiple_of(align) && u64::from(start) + u64::from(size) <= func.slots[slot].size.into()
        })
    };
    let addresses = match func[inst].op {
        Op::Load(address, access) | Op::Store([address, _], access)
            if !access.volatile && fits(address, access.offset, access.width.bytes(), access.width.bytes()) =>
        {
            note(func, address, access.offset, access.width, layouts);
            1
        }
        Op::Copy(_, extent) | Op::Fill(.., extent)
            if !extent.volatile
                && extent.size <= LARGEST_COPY
                && operands.iter().all(|&address| fits(address, 0, extent.size, extent.align)) =>
        {
            transfers.push(inst);
            operands.len()
        }
        _ => 0,
    };
    operands[addresses..].iter().for_each(|&value| reject(func, value, layouts));
}

fn note(func: &Function, address: Value, offset: i32, width: Width, layouts: &mut Layouts) {
    if let Some((slot, at)) = slot_at(func, address)
        && let Some(layout) = &mut layouts[slot]
    {
        let widest = layout.entry(at.wrapping_add(offset) as u32).or_insert(width);
        if widest.bytes() < width.bytes() {
            *widest = width;
        }
    }
}

/// The accesses, by offset, that make up a copy or a fill: those that its slots have, and perhaps others between.
fn shape(
    func: &Function,
    addresses: &[Value],
    extent: Extent,
    fill_gaps: bool,
    layouts: &Layouts,
) -> Vec<(i32, Width)> {
    let known_at = |offset: u32| {
        let widths = addresses.iter().filter_map(|&address| {
            let (slot, at) = slot_at(func, address)?;
            layouts[slot].as_ref()?.get(&(at as u32 + offset)).copied()
        });
        widths.max_by_key(|width| width.bytes())
    };
    let (mut accesses, mut offset) = (Vec::new(), 0);
    while offset < extent.size {
        let fits = |width: &Width| {
            width.bytes() <= extent.align.min(extent.size - offset) && offset.is_multiple_of(width.bytes())
        };
        let is_clear = |width: &Width| (1..width.bytes()).all(|step| known_at(offset + step).is_none());
        let filler = || [Width::I32, Width::U16, Width::U8].into_iter().filter(fits).find(is_clear);
        let width = known_at(offset).filter(fits).or_else(|| fill_gaps.then(filler).flatten());
        accesses.extend(width.map(|width| (offset as i32, width)));
        offset += width.map_or(1, Width::bytes);
    }
    accesses
}

fn share_shape(func: &Function, inst: Value, fill_gaps: bool, layouts: &mut Layouts) {
    let (Op::Copy(_, extent) | Op::Fill(.., extent)) = func[inst].op else { return };
    let addresses = func.operands(inst);
    if addresses.iter().any(|&address| slot_at(func, address).is_some_and(|(slot, _)| layouts[slot].is_some())) {
        for (offset, width) in shape(func, addresses, extent, fill_gaps, layouts) {
            addresses.iter().for_each(|&address| note(func, address, offset, width, layouts));
        }
    }
}

#[derive(Clone, Copy)]
struct Piece {
    start: u32,
    width: Width,
    variable: Value,
}

struct Promoter {
    variables: Variables,
    /// In order of offset. Empty for a slot that stays in memory.
    pieces: SecondaryMap<Slot, Vec<Piece>>,
    endian: Endian,
}

impl Promoter {
    /// Makes the variables, and gives the instructions that start them at zero.
    fn declare(&mut self, func: &mut Function, layouts: &mut Layouts) -> Vec<Value> {
        let mut start = Vec::new();
        for slot in func.slots.keys() {
            layouts[slot].take_if(|layout| layout.len() > MOST_PIECES);
            let mut end = 0;
            for (&offset, &width) in layouts[slot].iter().flatten() {
                if offset >= end {
                    end = offset + width.bytes();
                    let variable = self.variables.declare(func, width.ty());
                    func[variable].name = func.slots[slot].name.into();
                    let zero = func.constant(width.ty(), 0);
                    start.push(self.variables.assign(func, variable, zero));
                    self.pieces[slot].push(Piece { start: offset, width, variable });
                }
            }
        }
        start
    }

    fn is_promoted(&self, func: &Function, address: Value) -> bool {
        slot_at(func, address).is_some_and(|(slot, _)| !self.pieces[slot].is_empty())
    }

    fn instruction(&mut self, cursor: &mut Cursor, inst: Value, layouts: &Layouts) {
        let op = cursor.func[inst].op;
        if !op.operands().iter().any(|&operand| self.is_promoted(cursor.func, operand)) {
            return cursor.keep(inst);
        }
        match op {
            Op::Load(address, access) => {
                cursor.func[inst].op = Op::Alias(self.read(cursor, address, access));
                cursor.keep(inst);
            }
            Op::Store([address, value], access) => self.write(cursor, address, value, access),
            Op::Copy([to, _], extent) | Op::Fill(to, _, extent) => {
                for (offset, width) in shape(cursor.func, op.operands(), extent, true, layouts) {
                    let access = Access::plain(width, offset);
                    let value = match op {
                        Op::Fill(_, byte, _) => cursor.func.constant(width.ty(), u64::from_ne_bytes([byte; 8])),
                        _ => self.read(cursor, op.operands()[1], access),
                    };
                    self.write(cursor, to, value, access);
                }
            }
            _ => unreachable!("a promoted slot is only accessed"),
        }
    }

    /// The piece that an access is in, and the position of the access's lowest bit there.
    fn locate(&self, func: &Function, address: Value, access: Access) -> Option<(Piece, i32)> {
        let (slot, at) = slot_at(func, address)?;
        let start = at.wrapping_add(access.offset) as u32;
        let piece = *self.pieces[slot].iter().rfind(|piece| piece.start <= start)?;
        let below = match self.endian {
            Endian::Little => start - piece.start,
            Endian::Big => piece.start + piece.width.bytes() - start - access.width.bytes(),
        };
        Some((piece, 8 * below as i32))
    }

    fn read(&mut self, cursor: &mut Cursor, address: Value, access: Access) -> Value {
        let Some((piece, shift)) = self.locate(cursor.func, address, access) else {
            return cursor.load(address, access);
        };
        if piece.width == access.width {
            return piece.variable;
        }
        let bits = as_integer(cursor, piece.variable);
        let bits = cursor.binary(ShrUnsigned, bits, shift);
        from_integer(cursor, bits, access.width)
    }

    /// A narrow variable is kept extended as its width says.
    fn write(&mut self, cursor: &mut Cursor, address: Value, mut value: Value, access: Access) {
        let Some((piece, shift)) = self.locate(cursor.func, address, access) else {
            return cursor.store(address, value, access);
        };
        if piece.width != access.width || piece.width.bytes() < 4 {
            let mut bits = as_integer(cursor, value);
            if access.width.bytes() < piece.width.bytes() {
                let old = as_integer(cursor, piece.variable);
                let ty = cursor.func[old].ty;
                if ty == Type::I64 {
                    bits = cursor.unary(UnaryOp::ExtendUnsigned, ty, bits);
                }
                let mask = ((1u64 << (8 * access.width.bytes())) - 1) << shift;
                let (inside, outside) = (cursor.func.constant(ty, mask), cursor.func.constant(ty, !mask));
                let moved = cursor.binary(Shl, bits, shift);
                let (new, rest) = (cursor.binary(And, moved, inside), cursor.binary(And, old, outside));
                bits = cursor.binary(Or, new, rest);
            }
            value = from_integer(cursor, bits, piece.width);
        }
        let assignment = self.variables.assign(cursor.func, piece.variable, value);
        cursor.keep(assignment);
    }
}

fn as_integer(cursor: &mut Cursor, value: Value) -> Value {
    match cursor.func[value].ty {
        Type::F32 => cursor.unary(UnaryOp::Bitcast, Type::I32, value),
        Type::F64 => cursor.unary(UnaryOp::Bitcast, Type::I64, value),
        _ => value,
    }
}

/// The low bits of an integer, as a load of this width gives them.
fn from_integer(cursor: &mut Cursor, mut bits: Value, width: Width) -> Value {
    if cursor.func[bits].ty.bytes() > width.ty().bytes() {
        bits = cursor.unary(UnaryOp::Truncate, Type::I32, bits);
    }
    cursor.extend(bits, width)
}
