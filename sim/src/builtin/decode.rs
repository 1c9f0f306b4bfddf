//! Flattens final code into one array of operations, with every label and address resolved.
//!
//! An instruction is one operation even where the assembler would expand it, so a code address is not the real one.

use nova_ir::{Block, Symbol};
use nova_mips::code::{GLOBAL_POINTER_OFFSET, Object, Program};
use nova_mips::mir::{Imm, Inst, Part, Place};
use nova_mips::{Effect, Opcode, PReg};
use rustc_hash::FxHashMap;

use super::memory::{DATA_START, MEMORY_START};

const TEXT_START: u32 = 0x0040_0000;

/// Takes the place of `$zero` as a destination.
const DISCARD: u8 = u8::MAX;

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub opcode: Opcode,
    /// The indices of the first three register operands. A branch has no third, and holds [`LIKELY`] or 0 there.
    pub regs: [u8; 3],
    /// For a load or a store, the offset less the start of memory. For a branch, a jump or a call, the index of the
    /// target. For a bit field, its mask. For `madd` and `msub` on floats, the fourth register.
    pub imm: u32,
    pub count: u64,
}

pub const LIKELY: u8 = 1;

pub struct Code<'a> {
    program: &'a Program,
    pub ops: Vec<Op>,
    /// The index of each routine's first operation, and then the total.
    pub starts: Vec<usize>,
    entries: FxHashMap<Symbol, usize>,
}

impl<'a> Code<'a> {
    pub fn decode(program: &'a Program) -> Code<'a> {
        let mut starts = vec![0];
        let mut entries = FxHashMap::default();
        for routine in &program.routines {
            let start = starts[starts.len() - 1];
            entries.extend(routine.symbol.map(|symbol| (symbol, start)));
            starts.push(start + routine.insts.len());
        }
        let mut code = Code { program, ops: Vec::new(), starts, entries };
        let insts =
            program.routines.iter().enumerate().flat_map(|(at, it)| it.insts.iter().map(move |inst| (at, inst)));
        code.ops = insts.map(|(routine, inst)| code.operation(routine, inst)).collect();
        code
    }

    fn operation(&self, routine: usize, inst: &Inst) -> Op {
        let mut regs = [0; 4];
        for (index, reg) in regs.iter_mut().enumerate().take(inst.opcode.info().roles.len()) {
            let is_discarded = inst.operands[index].access.is_def() && inst.preg(index) == PReg::ZERO;
            *reg = if is_discarded { DISCARD } else { inst.preg(index).index() as u8 };
        }
        let value = match inst.imm {
            Imm::Int(number) => number as u32,
            Imm::Field { position, size } => u32::MAX >> (32 - size) << position,
            Imm::Address(part, place, offset) => {
                part_of(self.address(place, routine).wrapping_add_signed(offset), part)
            }
            Imm::Label(block) => self.label_address(routine, block),
            Imm::LikelyLabel(block) => {
                regs[2] = LIKELY;
                self.label_address(routine, block)
            }
            Imm::None | Imm::Safe(_) | Imm::Frame(..) => regs[3].into(),
        };
        let imm = match inst.effect() {
            Effect::Load | Effect::Store => value.wrapping_sub(MEMORY_START),
            Effect::Branch | Effect::Jump | Effect::Call | Effect::Return => index_at(value) as u32,
            _ => value,
        };
        Op { opcode: inst.opcode, regs: [regs[0], regs[1], regs[2]], imm, count: 0 }
    }

    /// Zero for a symbol that nothing defines.
    pub fn address(&self, place: Place, routine: usize) -> u32 {
        match (self.program.data.offset_of(Object::new(place, routine)), place) {
            (Some(offset), _) => DATA_START + offset,
            (None, Place::Symbol(symbol)) => self.entries.get(&symbol).map_or(0, |&index| address_of(index)),
            (None, _) => 0,
        }
    }

    pub fn label_address(&self, routine: usize, block: Block) -> u32 {
        let label = self.program.routines[routine].labels[block];
        label.map_or(0, |offset| address_of(self.starts[routine] + offset as usize))
    }

    /// The routine that holds an operation, and the operation's index in it.
    pub fn locate(&self, index: usize) -> (usize, usize) {
        let routine = self.starts.partition_point(|&start| start <= index) - 1;
        (routine, index - self.starts[routine])
    }
}

fn part_of(address: u32, part: Part) -> u32 {
    match part {
        Part::Whole => address,
        Part::High => address.wrapping_add(0x8000) >> 16,
        Part::Low => address as i16 as u32,
        Part::Near => address.wrapping_sub(DATA_START + GLOBAL_POINTER_OFFSET),
    }
}

pub fn address_of(index: usize) -> u32 {
    TEXT_START + 4 * index as u32
}

/// Past the end of any code if the address is misaligned or below it.
pub fn index_at(address: u32) -> usize {
    address.wrapping_sub(TEXT_START).rotate_right(2) as usize
}
