//! What each instruction does: one row for each opcode.
//!
//! The rows are one `match`, so that a new opcode cannot be forgotten and each instruction costs one indirect jump.
//! Split into a table for each kind of instruction, the simulator executes a quarter more.

use nova_mips::Opcode::*;
use nova_mips::PReg;

use super::decode::{LIKELY, Op, index_at};
use super::memory::{MEMORY_START, cell};
use super::registers::{FCC, HI, LO, Registers};
use super::{Cause, Transfer};

/// Where control goes after an instruction.
pub enum Flow {
    Next,
    /// Skips the delay slot.
    Annul,
    Jump(usize),
    Call(usize),
    Return(usize),
    SystemCall,
    Fault,
}

/// Runs one instruction, or leaves it undone if it faults.
#[inline(always)]
pub fn step<const BIG: bool>(op: &Op, r: &mut Registers, bytes: &mut [u8]) -> Flow {
    let (&[a, b, c], imm) = (&op.regs, op.imm);
    let place = Place::<BIG> { bytes, base: b, offset: imm };
    match op.opcode {
        Addu => r.set(a, r.get(b).wrapping_add(r.get(c))),
        Subu => r.set(a, r.get(b).wrapping_sub(r.get(c))),
        And => r.set(a, r.get(b) & r.get(c)),
        Or => r.set(a, r.get(b) | r.get(c)),
        Xor => r.set(a, r.get(b) ^ r.get(c)),
        Nor => r.set(a, !(r.get(b) | r.get(c))),
        Slt => r.set(a, (r.int(b) < r.int(c)).into()),
        Sltu => r.set(a, (r.get(b) < r.get(c)).into()),
        Sllv => r.set(a, r.get(b).wrapping_shl(r.get(c))),
        Srlv => r.set(a, r.get(b).wrapping_shr(r.get(c))),
        Srav => r.set(a, r.int(b).wrapping_shr(r.get(c)) as u32),
        Rotrv => r.set(a, r.get(b).rotate_right(r.get(c))),
        Mul => r.multiply(a, b, c),
        Addiu => r.set(a, r.get(b).wrapping_add(imm)),
        Slti => r.set(a, (r.int(b) < imm as i32).into()),
        Sltiu => r.set(a, (r.get(b) < imm).into()),
        Andi => r.set(a, r.get(b) & imm),
        Ori => r.set(a, r.get(b) | imm),
        Xori => r.set(a, r.get(b) ^ imm),
        Sll => r.set(a, r.get(b).wrapping_shl(imm)),
        Srl => r.set(a, r.get(b).wrapping_shr(imm)),
        Sra => r.set(a, r.int(b).wrapping_shr(imm) as u32),
        Rotr => r.set(a, r.get(b).rotate_right(imm)),
        Clz => r.set(a, r.get(b).leading_zeros()),
        Seb => r.set(a, r.get(b) as i8 as u32),
        Wsbh => r.set(a, r.get(b).swap_bytes().rotate_right(16)),
        Seh => r.set(a, r.get(b) as i16 as u32),
        Ext => r.set(a, (r.get(b) & imm).wrapping_shr(imm.trailing_zeros())),
        Ins => r.set(a, r.get(a) & !imm | r.get(b).wrapping_shl(imm.trailing_zeros()) & imm),

        Mult => r.set_accumulator(r.product(a, b)),
        Multu => r.set_accumulator(u64::from(r.get(a)) * u64::from(r.get(b))),
        Madd => r.set_accumulator(r.accumulator().wrapping_add(r.product(a, b))),
        Maddu => r.set_accumulator(r.accumulator().wrapping_add(u64::from(r.get(a)) * u64::from(r.get(b)))),
        Msub => r.set_accumulator(r.accumulator().wrapping_sub(r.product(a, b))),
        Div | Divu if r.get(b) == 0 => return Flow::Fault,
        Div => r.set_hi_lo(r.int(a).wrapping_rem(r.int(b)) as u32, r.int(a).wrapping_div(r.int(b)) as u32),
        Divu => r.set_hi_lo(r.get(a) % r.get(b), r.get(a) / r.get(b)),
        Mfhi => r.set(a, r.get(HI)),
        Mflo => r.set(a, r.get(LO)),
        Mthi => r.set(HI, r.get(a)),
        Mtlo => r.set(LO, r.get(a)),

        Move | MovS | Mtc1 | Mfc1 | Mtlc1 | Mflc1 => r.set(a, r.get(b)),
        Mthc1 => r.set(a.wrapping_add(1), r.get(b)),
        Mfhc1 => r.set(a, r.get(b.wrapping_add(1))),
        MovD => r.set_pair(a, r.pair(b)),
        Movn | MovnS => r.set(a, r.get(if r.get(c) != 0 { b } else { a })),
        Movz | MovzS => r.set(a, r.get(if r.get(c) == 0 { b } else { a })),
        Movt | MovtS => r.set(a, r.get(if r.get(FCC) != 0 { b } else { a })),
        Movf | MovfS => r.set(a, r.get(if r.get(FCC) == 0 { b } else { a })),
        MovnD => r.set_pair(a, r.pair(if r.get(c) != 0 { b } else { a })),
        MovzD => r.set_pair(a, r.pair(if r.get(c) == 0 { b } else { a })),
        MovtD => r.set_pair(a, r.pair(if r.get(FCC) != 0 { b } else { a })),
        MovfD => r.set_pair(a, r.pair(if r.get(FCC) == 0 { b } else { a })),
        Li | La => r.set(a, imm),
        Lui => r.set(a, imm << 16),

        Lb => return place.load(r, |r, it| r.set(a, i8::from_le_bytes(it) as u32)),
        Lbu => return place.load(r, |r, it| r.set(a, u8::from_le_bytes(it).into())),
        Lh => return place.load(r, |r, it| r.set(a, i16::from_le_bytes(it) as u32)),
        Lhu => return place.load(r, |r, it| r.set(a, u16::from_le_bytes(it).into())),
        Lw | Lwc1 => return place.load(r, |r, it| r.set(a, u32::from_le_bytes(it))),
        Lwl | Lwr | Swl | Swr => return part_of_word::<BIG>(op, r, place.bytes),
        Ldc1 => return place.load(r, |r, it| r.set_pair(a, u64::from_le_bytes(it))),
        Sb => return place.store(r, (r.get(a) as u8).to_le_bytes()),
        Sh => return place.store(r, (r.get(a) as u16).to_le_bytes()),
        Sw | Swc1 => return place.store(r, r.get(a).to_le_bytes()),
        Sdc1 => return place.store(r, r.pair(a).to_le_bytes()),

        AddS => r.set_single(a, r.single(b) + r.single(c)),
        SubS => r.set_single(a, r.single(b) - r.single(c)),
        MulS => r.set_single(a, r.single(b) * r.single(c)),
        DivS => r.set_single(a, r.single(b) / r.single(c)),
        MaddS => r.set_single(a, r.single(c) * r.single(imm as u8) + r.single(b)),
        MsubS => r.set_single(a, r.single(c) * r.single(imm as u8) - r.single(b)),
        NegS => r.set(a, (-r.single(b)).to_bits()),
        AbsS => r.set(a, r.single(b).abs().to_bits()),
        SqrtS => r.set_single(a, r.single(b).sqrt()),
        CEqS => r.set(FCC, (r.single(a) == r.single(b)).into()),
        CLtS => r.set(FCC, (r.single(a) < r.single(b)).into()),
        CLeS => r.set(FCC, (r.single(a) <= r.single(b)).into()),
        CvtSW => r.set_single(a, r.int(b) as f32),
        CvtSD => r.set_single(a, r.double(b) as f32),
        TruncWS => r.set(a, truncate(r.single(b).into())),

        AddD => r.set_double(a, r.double(b) + r.double(c)),
        SubD => r.set_double(a, r.double(b) - r.double(c)),
        MulD => r.set_double(a, r.double(b) * r.double(c)),
        DivD => r.set_double(a, r.double(b) / r.double(c)),
        MaddD => r.set_double(a, r.double(c) * r.double(imm as u8) + r.double(b)),
        MsubD => r.set_double(a, r.double(c) * r.double(imm as u8) - r.double(b)),
        NegD => r.set_pair(a, (-r.double(b)).to_bits()),
        AbsD => r.set_pair(a, r.double(b).abs().to_bits()),
        SqrtD => r.set_double(a, r.double(b).sqrt()),
        CEqD => r.set(FCC, (r.double(a) == r.double(b)).into()),
        CLtD => r.set(FCC, (r.double(a) < r.double(b)).into()),
        CLeD => r.set(FCC, (r.double(a) <= r.double(b)).into()),
        CvtDW => r.set_double(a, r.int(b).into()),
        CvtDS => r.set_double(a, r.single(b).into()),
        TruncWD => r.set(a, truncate(r.double(b))),

        Beq => return branch(op, r.get(a) == r.get(b)),
        Bne => return branch(op, r.get(a) != r.get(b)),
        Blez => return branch(op, r.int(a) <= 0),
        Bgtz => return branch(op, r.int(a) > 0),
        Bltz => return branch(op, r.int(a) < 0),
        Bgez => return branch(op, r.int(a) >= 0),
        Bc1t => return branch(op, r.get(FCC) != 0),
        Bc1f => return branch(op, r.get(FCC) == 0),
        Jump | TailCall => return Flow::Jump(imm as usize),
        JumpTable => return Flow::Jump(index_at(r.get(a))),
        Call => return Flow::Call(imm as usize),
        CallIndirect => return Flow::Call(index_at(r.get(a))),
        Ret => return Flow::Return(index_at(r.get(a))),
        Syscall => return Flow::SystemCall,
        Nop | Entry => {}
        Trap | Unreachable | LwConst | Lwc1Const | Ldc1Const => return Flow::Fault,
    }
    Flow::Next
}

#[inline(always)]
fn branch(op: &Op, taken: bool) -> Flow {
    match taken {
        true => Flow::Jump(op.imm as usize),
        false if op.regs[2] == LIKELY => Flow::Annul,
        false => Flow::Next,
    }
}

/// The memory operand of a load or a store. Its bytes are passed least significant first, whatever order memory has.
struct Place<'a, const BIG: bool> {
    bytes: &'a mut [u8],
    base: u8,
    offset: u32,
}

impl<const BIG: bool> Place<'_, BIG> {
    #[inline(always)]
    fn load<const N: usize>(self, r: &mut Registers, receive: impl FnOnce(&mut Registers, [u8; N])) -> Flow {
        let Some(cell) = cell(self.bytes, r.get(self.base).wrapping_add(self.offset)) else { return Flow::Fault };
        receive(r, Self::reordered(*cell));
        Flow::Next
    }

    #[inline(always)]
    fn store<const N: usize>(self, r: &Registers, value: [u8; N]) -> Flow {
        let Some(cell) = cell(self.bytes, r.get(self.base).wrapping_add(self.offset)) else { return Flow::Fault };
        *cell = Self::reordered(value);
        Flow::Next
    }

    #[inline(always)]
    fn reordered<const N: usize>(mut bytes: [u8; N]) -> [u8; N] {
        if BIG {
            bytes.reverse();
        }
        bytes
    }
}

/// Moves the bytes from an address to one end of the aligned word around it, to or from one end of a register.
fn part_of_word<const BIG: bool>(op: &Op, r: &mut Registers, bytes: &mut [u8]) -> Flow {
    let (register, address) = (op.regs[0], r.get(op.regs[1]).wrapping_add(op.imm));
    let Some(cell) = cell(bytes, address & !3) else { return Flow::Fault };
    let (word, held) = (if BIG { u32::from_be_bytes(*cell) } else { u32::from_le_bytes(*cell) }, r.get(register));
    // The bits of the word that are less significant than the addressed byte, and those that are more so.
    let below = 8 * if BIG { !address & 3 } else { address & 3 };
    let above = 24 - below;
    let merged = match op.opcode {
        Lwl => word << above | held & !(u32::MAX << above),
        Lwr => word >> below | held & !(u32::MAX >> below),
        Swl => held >> above | word & !(u32::MAX >> above),
        _ => held << below | word & !(u32::MAX << below),
    };
    match op.opcode {
        Lwl | Lwr => r.set(register, merged),
        _ => *cell = if BIG { merged.to_be_bytes() } else { merged.to_le_bytes() },
    }
    Flow::Next
}

/// Works out why [`step`] refused an operation, which it left undone.
#[cold]
pub fn cause_of(op: &Op, r: &Registers) -> Cause {
    let size = match op.opcode {
        Div | Divu => return Cause::DivisionByZero,
        Lb | Lbu | Sb | Lwl | Lwr | Swl | Swr => 1,
        Lh | Lhu | Sh => 2,
        Lw | Lwc1 | Sw | Swc1 => 4,
        Ldc1 | Sdc1 => 8,
        _ => return Cause::Trap,
    };
    if r.read(PReg::SP) as i32 <= MEMORY_START as i32 {
        return Cause::StackOverflow;
    }
    let transfer = if op.opcode.effect() == nova_mips::Effect::Load { Transfer::Read } else { Transfer::Write };
    Cause::Access { address: r.get(op.regs[1]).wrapping_add(op.imm).wrapping_add(MEMORY_START), size, transfer }
}

/// A MIPS gives the largest integer for whatever is out of range.
fn truncate(value: f64) -> u32 {
    if value > -2147483649.0 { value as i32 as u32 } else { i32::MAX as u32 }
}
