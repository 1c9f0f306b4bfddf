//! Expands the 32-bit operations that the machine lacks: copies, fills, unsigned conversions and, before Release 2,
//! rotations, byte swaps and misaligned words.
//!
//! Needs: no `I64`.

use nova_ir::BinaryOp::{Add, And, FAdd, FSub, Or, RotateRight, Shl, ShrUnsigned, Sub, Xor};
use nova_ir::{Access, Condition, Extent, Function, Op, Probability, Signature, Terminator, Type, UnaryOp, Value};
use nova_ir::{Endian, Width, eval};

use crate::cursor::{Build, Cursor, edge};
use crate::pass::{Change, EditingContext};

/// A copy or a fill of up to this many units is straight-line code.
const MOST_UNITS_INLINE: u32 = 16;
const UNITS_PER_TRIP: u32 = 4;

pub fn run(func: &mut Function, context: &mut EditingContext) -> Change {
    let release2 = context.options.release2;
    let is_illegal = |op: Op| match op {
        Op::Copy(..) | Op::Fill(..) | Op::Unary(UnaryOp::FromUnsigned | UnaryOp::ToUnsigned, _) => true,
        Op::Binary(RotateRight, ..) | Op::Unary(UnaryOp::ByteSwap, _) => !release2,
        Op::Load(_, access) | Op::Store(_, access) => {
            access.width == Width::Unaligned && (!release2 || access.volatile)
        }
        _ => false,
    };
    let mut changed = false;
    for block in func.blocks.keys() {
        if !func[block].insts.iter().any(|&inst| is_illegal(func[inst].op)) {
            continue;
        }
        changed = true;
        Cursor::rewrite(func, block, |cursor, inst| {
            let ty = cursor.func[inst].ty;
            let result = match cursor.func[inst].op {
                op if !is_illegal(op) => return cursor.keep(inst),
                Op::Load(address, access) => load_bytes(cursor, address, access, context.module.endian),
                Op::Store([address, value], access) => {
                    return store_bytes(cursor, address, value, access, context.module.endian);
                }
                Op::Unary(UnaryOp::ByteSwap, value) => swap_bytes(cursor, value),
                Op::Copy([to, from], extent) => return transfer(cursor, context, to, Source::At(from), extent),
                Op::Fill(to, byte, extent) => return transfer(cursor, context, to, Source::Byte(byte), extent),
                Op::Unary(UnaryOp::FromUnsigned, value) => from_unsigned(cursor, value, ty),
                Op::Unary(UnaryOp::ToUnsigned, value) => to_unsigned(cursor, value),
                Op::Binary(RotateRight, [value, amount], _) => rotate(cursor, value, amount),
                op => unreachable!("{op:?} is legal"),
            };
            cursor.func.replace(inst, result);
        });
    }
    if changed {
        func.resolve_aliases();
    }
    Change::Graph.only_if(changed)
}

fn rotate(cursor: &mut Cursor, value: Value, amount: Value) -> Value {
    let rest = match cursor.func.as_int(amount) {
        Some(amount) => cursor.func.int(amount.wrapping_neg() & 31),
        None => cursor.binary(Sub, 0, amount),
    };
    let (low, high) = (cursor.binary(ShrUnsigned, value, amount), cursor.binary(Shl, value, rest));
    cursor.binary(Or, low, high)
}

fn swap_bytes(cursor: &mut Cursor, value: Value) -> Value {
    let zero = cursor.func.int(0);
    [0, 8, 16, 24].into_iter().fold(zero, |word, shift| {
        let byte = cursor.binary(ShrUnsigned, value, shift);
        let byte = cursor.binary(And, byte, 0xff);
        let moved = cursor.binary(Shl, byte, 24 - shift);
        cursor.binary(Or, word, moved)
    })
}

/// The accesses of a word's bytes, each with the position of its bits.
fn bytes_of(word: Access, endian: Endian) -> [(Access, i32); 4] {
    [0, 1, 2, 3].map(|index| {
        let byte = Access { width: Width::U8, offset: word.offset.wrapping_add(index), ..word };
        (byte, 8 * if endian == Endian::Little { index } else { 3 - index })
    })
}

fn load_bytes(cursor: &mut Cursor, address: Value, access: Access, endian: Endian) -> Value {
    let zero = cursor.func.int(0);
    bytes_of(access, endian).into_iter().fold(zero, |word, (access, shift)| {
        let byte = cursor.load(address, access);
        let moved = cursor.binary(Shl, byte, shift);
        cursor.binary(Or, word, moved)
    })
}

fn store_bytes(cursor: &mut Cursor, address: Value, value: Value, access: Access, endian: Endian) {
    for (access, shift) in bytes_of(access, endian) {
        let byte = cursor.binary(ShrUnsigned, value, shift);
        cursor.store(address, byte, access);
    }
}

fn two_to_the_31(func: &mut Function, ty: Type) -> Value {
    func.constant(ty, eval::float_bits(ty, 2f64.powi(31)))
}

/// Every step in `F64` is exact, so an `F32` is rounded only once.
fn from_unsigned(cursor: &mut Cursor, value: Value, ty: Type) -> Value {
    let biased = cursor.binary(Xor, value, i32::MIN);
    let biased = cursor.unary(UnaryOp::FromSigned, Type::F64, biased);
    let bias = two_to_the_31(cursor.func, Type::F64);
    let exact = cursor.binary(FAdd, biased, bias);
    if ty == Type::F64 { exact } else { cursor.unary(UnaryOp::FConvert, ty, exact) }
}

fn to_unsigned(cursor: &mut Cursor, value: Value) -> Value {
    let bias = two_to_the_31(cursor.func, cursor.func[value].ty);
    let [small, large, join] = [(); 3].map(|()| cursor.func.add_block());
    let is_large = cursor.compare(Condition::FGe, value, bias);
    cursor.branch(is_large, [large.into(), small.into()], Some(Probability::UNLIKELY));
    cursor.block = small;
    let result = cursor.unary(UnaryOp::ToSigned, Type::I32, value);
    cursor.finish(Terminator::Jump(edge(join, &[result])));
    cursor.block = large;
    let excess = cursor.binary(FSub, value, bias);
    let excess = cursor.unary(UnaryOp::ToSigned, Type::I32, excess);
    let result = cursor.binary(Xor, excess, i32::MIN);
    cursor.finish(Terminator::Jump(edge(join, &[result])));
    cursor.block = join;
    cursor.func.add_param(join, Type::I32)
}

#[derive(Clone, Copy)]
enum Source {
    At(Value),
    Byte(u8),
}

fn transfer(cursor: &mut Cursor, context: &mut EditingContext, to: Value, source: Source, extent: Extent) {
    let unit = extent.align.min(4);
    if extent.size <= MOST_UNITS_INLINE * unit {
        return transfer_inline(cursor, to, source, extent, context.options.release2 && unit == 1 && !extent.volatile);
    }
    if unit < 4 && !extent.volatile {
        // The library finds out at run time whether it can move words.
        let (name, second) = match source {
            Source::At(from) => ("memcpy", from),
            Source::Byte(byte) => ("memset", cursor.func.int(byte.into())),
        };
        let args = [to, second, cursor.func.int(extent.size as i32)];
        cursor.call_library(context.module, name, &args, Signature::new(&[Type::I32; 3], &[Type::I32]));
        return;
    }
    let stride = UNITS_PER_TRIP * unit;
    let end = cursor.binary(Add, to, (extent.size - extent.size % stride) as i32);
    let [body, after] = [(); 2].map(|()| cursor.func.add_block());
    let mut entry = edge(body, &[to]);
    let to = cursor.func.add_param(body, Type::I32);
    let mut source = source;
    if let Source::At(from) = &mut source {
        entry.args.push(std::mem::replace(from, cursor.func.add_param(body, Type::I32)));
    }
    cursor.finish(Terminator::Jump(entry));
    cursor.block = body;
    transfer_inline(cursor, to, source, Extent { size: stride, ..extent }, false);
    let to = cursor.binary(Add, to, stride as i32);
    let mut again = edge(body, &[to]);
    if let Source::At(from) = &mut source {
        *from = cursor.binary(Add, *from, stride as i32);
        again.args.push(*from);
    }
    let more = cursor.compare(Condition::Ne, to, end);
    cursor.branch(more, [again, after.into()], None);
    cursor.block = after;
    transfer_inline(cursor, to, source, Extent { size: extent.size % stride, ..extent }, false);
}

fn transfer_inline(cursor: &mut Cursor, to: Value, source: Source, extent: Extent, by_unaligned_words: bool) {
    let mut offset = 0;
    let aligned = [Width::I32, Width::U16, Width::U8].into_iter().filter(|width| width.bytes() <= extent.align);
    for width in by_unaligned_words.then_some(Width::Unaligned).into_iter().chain(aligned) {
        while extent.size - offset >= width.bytes() {
            let access = Access { volatile: extent.volatile, ..Access::plain(width, offset as i32) };
            let value = match source {
                Source::At(from) => cursor.load(from, access),
                Source::Byte(byte) => cursor.func.int(i32::from_ne_bytes([byte; 4])),
            };
            cursor.store(to, value, access);
            offset += width.bytes();
        }
    }
}
