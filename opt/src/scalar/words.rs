//! Merges four byte accesses that take a word apart, or put one together, into one access of the word.
//!
//! Where the address is provably aligned, once its object is, that is an ordinary access. Release 2 also has cheap
//! ways to a misaligned word and to one in the other byte order.

use nova_ir::BinaryOp::{Add, And, Mul, Or, Shl, ShrSigned, ShrUnsigned, Sub, Xor};
use nova_ir::{Access, Block, Endian, Function, Module, Op, Type, UnaryOp, Value, Width};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::flow::{Flow, Homes};
use crate::pass::{Change, EditingContext};

/// How many values a proof of alignment may look at.
const PROOF_BUDGET: usize = 32;
/// How far back in its block a merged load may reach.
const WINDOW: usize = 32;

/// A byte of memory, and the position in a word of the bits that it holds.
#[derive(Clone, Copy)]
struct Byte {
    inst: Value,
    address: Value,
    offset: i32,
    shift: i32,
}

pub fn run(func: &mut Function, context: &mut EditingContext) -> Change {
    let flow = context.flow(func);
    let mut merger = Merger {
        flow: &flow,
        module: context.module,
        homes: None,
        release2: context.options.release2,
        inserted: FxHashMap::default(),
    };
    let mut changed = false;
    for &block in flow.cfg.order() {
        let mut stores: SmallVec<[(Byte, Value); 4]> = SmallVec::new();
        for place in 0..func[block].insts.len() {
            let inst = func[block].insts[place];
            match func[inst].op {
                Op::Binary(Or | Add | Xor, ..) => changed |= merger.merge_loads(func, block, place).is_some(),
                op if op.is_pure() => {}
                _ => {
                    let byte = stored_byte(func, inst);
                    stores.retain(|earlier| byte.is_some_and(|(_, word)| word == earlier.1));
                    stores.extend(byte);
                    if stores.len() == 4 {
                        changed |= merger.merge_stores(func, &stores).is_some();
                        stores.clear();
                    }
                }
            }
        }
        if !merger.inserted.is_empty() {
            let insts =
                func[block].insts.iter().flat_map(|inst| merger.inserted.remove(inst).into_iter().chain([*inst]));
            func[block].insts = insts.collect();
        }
    }
    if changed {
        func.resolve_aliases();
    }
    Change::Instructions.only_if(changed)
}

/// A store of one byte of a word, and that word.
fn stored_byte(func: &Function, inst: Value) -> Option<(Byte, Value)> {
    let Op::Store([address, value], access) = func[inst].op else { return None };
    let (word, shift) = match func[value].op {
        Op::Binary(ShrSigned | ShrUnsigned, [word, by], _) if let Some(by @ (8 | 16 | 24)) = func.as_int(by) => {
            (word, by)
        }
        _ => (value, 0),
    };
    (access.width.bytes() == 1 && !access.volatile)
        .then_some((Byte { inst, address, offset: access.offset, shift }, word))
}

/// Collects the shifted bytes that a value is the sum of.
fn loaded_bytes(func: &Function, value: Value, shift: i32, depth: u32, bytes: &mut SmallVec<[Byte; 4]>) -> Option<()> {
    match func[value].op {
        Op::Load(address, Access { width: Width::U8, offset, volatile: false, .. }) if bytes.len() < 4 => {
            bytes.push(Byte { inst: value, address, offset, shift });
            Some(())
        }
        Op::Binary(Shl, [source, by], _) => loaded_bytes(
            func,
            source,
            shift + func.as_int(by).filter(|by| (0..32).contains(by))?,
            depth.checked_sub(1)?,
            bytes,
        ),
        Op::Binary(Or | Add | Xor, operands, _) => operands
            .into_iter()
            .try_for_each(|operand| loaded_bytes(func, operand, shift, depth.checked_sub(1)?, bytes)),
        _ => None,
    }
}

struct Merger<'a> {
    flow: &'a Flow,
    module: &'a mut Module,
    homes: Option<Homes>,
    release2: bool,
    /// The new instruction that goes before each of these.
    inserted: FxHashMap<Value, Value>,
}

impl Merger<'_> {
    fn merge_loads(&mut self, func: &mut Function, block: Block, place: usize) -> Option<()> {
        let (inst, mut bytes) = (func[block].insts[place], SmallVec::new());
        loaded_bytes(func, inst, 0, 6, &mut bytes).filter(|()| bytes.len() == 4 && func[inst].ty == Type::I32)?;
        let since_last_write =
            func[block].insts[..place].iter().rev().take(WINDOW).take_while(|&&inst| !func[inst].op.has_effect());
        let found = since_last_write.filter(|&&inst| bytes.iter().any(|byte| byte.inst == inst)).count();
        let (address, access, is_reversed) = (found == 4).then(|| self.word_at(func, &bytes))??;
        func[inst].op = Op::Load(address, access);
        if is_reversed {
            let word = self.insert_before(func, inst, func[inst].op);
            func[inst].op = Op::Unary(UnaryOp::ByteSwap, word);
        }
        Some(())
    }

    fn merge_stores(&mut self, func: &mut Function, stores: &[(Byte, Value)]) -> Option<()> {
        let bytes: SmallVec<[Byte; 4]> = stores.iter().map(|&(byte, _)| byte).collect();
        let ((address, access, is_reversed), (last, mut word)) =
            (self.word_at(func, &bytes)?, (bytes[3].inst, stores[3].1));
        if is_reversed {
            word = self.insert_before(func, last, Op::Unary(UnaryOp::ByteSwap, word));
        }
        func[last].op = Op::Store([address, word], access);
        bytes[..3].iter().for_each(|byte| func.replace(byte.inst, last));
        Some(())
    }

    fn insert_before(&mut self, func: &mut Function, user: Value, op: Op) -> Value {
        let inst = func.create(op, Type::I32, func[user].pos);
        self.inserted.insert(user, inst);
        inst
    }

    /// The access of the word that four bytes make up, if they do, and whether they are in the other order.
    fn word_at(&mut self, func: &mut Function, bytes: &[Byte]) -> Option<(Value, Access, bool)> {
        let (address, start) = (bytes[0].address, bytes.iter().map(|byte| byte.offset).min()?);
        let has_order = |endian: &Endian| {
            (0..4).all(|index| {
                let wanted =
                    (address, start.wrapping_add(index), 8 * if *endian == Endian::Little { index } else { 3 - index });
                bytes.iter().any(|byte| (byte.address, byte.offset, byte.shift) == wanted)
            })
        };
        let is_reversed = Endian::ALL.iter().copied().find(has_order)? != self.module.endian;
        let is_aligned = (self.release2 || !is_reversed) && start % 4 == 0 && self.align(func, address);
        let width = if is_aligned { Width::I32 } else { Width::Unaligned };
        (is_aligned || self.release2).then_some((address, Access::plain(width, start), is_reversed))
    }

    /// Proves by induction that an address is a multiple of four once the objects that it starts from are.
    fn align(&mut self, func: &mut Function, address: Value) -> bool {
        let homes = self.homes.get_or_insert_with(|| self.flow.homes(func));
        let (mut seen, mut pending) = (Vec::new(), vec![address]);
        while let Some(value) = pending.pop() {
            if seen.contains(&value) {
                continue;
            }
            seen.push(value);
            let has_zeros = |constant| func.as_int(constant).is_some_and(|number| number % 4 == 0);
            match func[value].op {
                _ if seen.len() + pending.len() > PROOF_BUDGET => return false,
                Op::Const(bits) if bits % 4 == 0 => {}
                Op::SlotAddress(_, offset) if offset % 4 == 0 => {}
                Op::SymbolAddress(symbol, offset) if offset % 4 == 0 && self.module.data[symbol].is_some() => {}
                Op::Binary(Mul | And, [_, constant], _) if has_zeros(constant) => {}
                Op::Binary(Shl, [_, by], _) if func.as_int(by).is_some_and(|by| (2..32).contains(&by)) => {}
                Op::Binary(Add | Sub, operands, _) => pending.extend(operands),
                Op::Param if let Some(home) = homes[value].expand().filter(|&home| home != func.entry()) => {
                    let index = func[home].params.iter().position(|&param| param == value).expect("it is at home");
                    pending.extend(self.flow.edges_into(func, home).map(|(_, edge)| edge.args[index]));
                }
                _ => return false,
            }
        }
        for value in seen {
            match func[value].op {
                Op::SlotAddress(slot, _) => func.slots[slot].align = func.slots[slot].align.max(4),
                Op::SymbolAddress(symbol, _) => {
                    self.module.data[symbol].iter_mut().for_each(|data| data.align = data.align.max(4))
                }
                _ => {}
            }
        }
        true
    }
}
