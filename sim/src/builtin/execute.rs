//! The interpreter's inner loop.

use nova_mips::{Opcode, PReg};

use super::decode::{LIKELY, Op, address_of, index_at};
use super::memory::{MEMORY_START, Memory, cell};
use super::{Cause, Transfer};

const HI: u8 = PReg::HI.index() as u8;
const LO: u8 = PReg::LO.index() as u8;
const FCC: u8 = PReg::FCC.index() as u8;
const RA: u8 = PReg::RA.index() as u8;

pub struct Machine {
    pub ops: Vec<Op>,
    pub memory: Memory,
    pub registers: Registers,
    /// The operation that runs next, and the one after it, which differs from its neighbour in a delay slot.
    upcoming: [usize; 2],
    /// The operation that ran last, or faulted.
    current: usize,
    /// The calls that have not returned.
    calls: Vec<usize>,
    /// The call that returned last.
    returned_from: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    SystemCall,
    OutOfFuel,
}

impl Machine {
    pub fn new(ops: Vec<Op>, memory: Memory) -> Machine {
        Machine {
            ops,
            memory,
            registers: Registers([0; _]),
            upcoming: [0, 1],
            current: 0,
            calls: Vec::new(),
            returned_from: None,
        }
    }

    /// The current operation, then the calls that led to it, innermost first.
    pub fn active_operations(&self, delayed: bool) -> impl Iterator<Item = usize> {
        // A call or a return is recorded before its target is checked, and before its delay slot runs.
        let in_slot = delayed && self.upcoming[0] != self.current + 1;
        let jump = if in_slot { self.current - 1 } else { self.current };
        let (entered, returning) = match self.ops[jump].opcode {
            Opcode::Call | Opcode::CallIndirect => (self.calls.len() - 1, None),
            Opcode::Ret => (self.calls.len(), self.returned_from),
            _ => (self.calls.len(), None),
        };
        [self.current].into_iter().chain(returning).chain(self.calls[..entered].iter().rev().copied())
    }

    /// Runs operations, one for each unit of fuel.
    pub fn execute<const DELAYED: bool, const BIG: bool>(&mut self, fuel: &mut u64) -> Result<Pause, Cause> {
        let (ops, bytes, r) = (&mut self.ops[..], &mut self.memory.bytes[..], &mut self.registers);
        let ([mut next, mut after], mut current, mut fuel_left) = (self.upcoming, self.current, *fuel);
        let outcome = loop {
            if fuel_left == 0 {
                break Ok(Pause::OutOfFuel);
            }
            let Some(op) = ops.get_mut(next) else { break Err(Cause::WildJump(address_of(next))) };
            op.count += 1;
            fuel_left -= 1;
            current = next;
            (next, after) = if DELAYED { (after, after + 1) } else { (next + 1, 0) };
            let target = match step::<BIG>(op, r, bytes) {
                Flow::Next => continue,
                Flow::Annul => {
                    // The slot takes its cycle although it does nothing, and QEMU counts it too.
                    ops.get_mut(next).into_iter().for_each(|slot| slot.count += 1);
                    (next, after) = (after, after + 1);
                    continue;
                }
                Flow::Jump(target) => target,
                Flow::Call(target) => {
                    r.set(RA, address_of(current + 1 + usize::from(DELAYED)));
                    self.calls.push(current);
                    target
                }
                Flow::Return(target) => {
                    self.returned_from = self.calls.pop();
                    target
                }
                Flow::SystemCall => break Ok(Pause::SystemCall),
                Flow::Fault => break Err(cause_of(op, r)),
            };
            if target >= ops.len() {
                break Err(Cause::WildJump(r.get(ops[current].regs[0])));
            }
            if DELAYED { after = target } else { next = target }
        };
        (self.upcoming, self.current, *fuel) = ([next, after], current, fuel_left);
        outcome
    }
}

enum Flow {
    Next,
    /// Skips the delay slot.
    Annul,
    Jump(usize),
    Call(usize),
    Return(usize),
    SystemCall,
    Fault,
}

/// What each instruction does: one row for each opcode.
#[inline(always)]
fn step<const BIG: bool>(op: &Op, r: &mut Registers, bytes: &mut [u8]) -> Flow {
    use Opcode::*;
    let (&[a, b, c], imm) = (&op.regs, op.imm);
    macro_rules! memory {
        () => {
            match cell(bytes, r.get(b).wrapping_add(imm)) {
                Some(cell) => cell,
                None => return Flow::Fault,
            }
        };
    }
    macro_rules! load {
        ($ty:ty) => {
            if BIG { <$ty>::from_be_bytes(*memory!()) } else { <$ty>::from_le_bytes(*memory!()) }
        };
    }
    macro_rules! store {
        ($value:expr) => {
            *memory!() = if BIG { $value.to_be_bytes() } else { $value.to_le_bytes() }
        };
    }
    let branch = |taken: bool| match taken {
        true => Flow::Jump(imm as usize),
        false if c == LIKELY => Flow::Annul,
        false => Flow::Next,
    };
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
        Mul => {
            r.set_accumulator(r.product(b, c));
            r.set(a, r.get(LO));
        }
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

        Lb => r.set(a, load!(i8) as u32),
        Lbu => r.set(a, load!(u8).into()),
        Lh => r.set(a, load!(i16) as u32),
        Lhu => r.set(a, load!(u16).into()),
        Lw | Lwc1 => r.set(a, load!(u32)),
        Lwl | Lwr | Swl | Swr => return part_of_word::<BIG>(op, r, bytes),
        Ldc1 => r.set_pair(a, load!(u64)),
        Sb => store!(r.get(a) as u8),
        Sh => store!(r.get(a) as u16),
        Sw | Swc1 => store!(r.get(a)),
        Sdc1 => store!(r.pair(a)),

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

        Beq => return branch(r.get(a) == r.get(b)),
        Bne => return branch(r.get(a) != r.get(b)),
        Blez => return branch(r.int(a) <= 0),
        Bgtz => return branch(r.int(a) > 0),
        Bltz => return branch(r.int(a) < 0),
        Bgez => return branch(r.int(a) >= 0),
        Bc1t => return branch(r.get(FCC) != 0),
        Bc1f => return branch(r.get(FCC) == 0),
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

/// Moves the bytes from an address to one end of the aligned word around it, to or from one end of a register.
fn part_of_word<const BIG: bool>(op: &Op, r: &mut Registers, bytes: &mut [u8]) -> Flow {
    let (register, address) = (op.regs[0], r.get(op.regs[1]).wrapping_add(op.imm));
    let Some(cell) = cell(bytes, address & !3) else { return Flow::Fault };
    let (word, held) = (if BIG { u32::from_be_bytes(*cell) } else { u32::from_le_bytes(*cell) }, r.get(register));
    // The bits of the word that are less significant than the addressed byte, and those that are more so.
    let below = 8 * if BIG { !address & 3 } else { address & 3 };
    let above = 24 - below;
    let merged = match op.opcode {
        Opcode::Lwl => word << above | held & !(u32::MAX << above),
        Opcode::Lwr => word >> below | held & !(u32::MAX >> below),
        Opcode::Swl => held >> above | word & !(u32::MAX >> above),
        _ => held << below | word & !(u32::MAX << below),
    };
    match op.opcode {
        Opcode::Lwl | Opcode::Lwr => r.set(register, merged),
        _ => *cell = if BIG { merged.to_be_bytes() } else { merged.to_le_bytes() },
    }
    Flow::Next
}

/// Works out why [`step`] refused an operation, which it left undone.
#[cold]
fn cause_of(op: &Op, r: &Registers) -> Cause {
    use Opcode::*;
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

/// Indexed as [`PReg::index`] is. Every byte is an index, and so is the next number, so nothing checks bounds.
pub struct Registers([u32; 257]);

impl Registers {
    pub fn read(&self, reg: PReg) -> u32 {
        self.0[reg.index()]
    }

    pub fn write(&mut self, reg: PReg, value: u32) {
        self.0[reg.index()] = value;
    }

    fn get(&self, index: u8) -> u32 {
        self.0[usize::from(index)]
    }

    fn set(&mut self, index: u8, value: u32) {
        self.0[usize::from(index)] = value;
    }

    fn int(&self, index: u8) -> i32 {
        self.get(index) as i32
    }

    fn product(&self, a: u8, b: u8) -> u64 {
        (i64::from(self.int(a)) * i64::from(self.int(b))) as u64
    }

    fn accumulator(&self) -> u64 {
        u64::from(self.get(HI)) << 32 | u64::from(self.get(LO))
    }

    fn set_accumulator(&mut self, value: u64) {
        self.set_hi_lo((value >> 32) as u32, value as u32);
    }

    fn set_hi_lo(&mut self, hi: u32, lo: u32) {
        self.set(HI, hi);
        self.set(LO, lo);
    }

    fn pair(&self, index: u8) -> u64 {
        u64::from(self.0[usize::from(index) + 1]) << 32 | u64::from(self.get(index))
    }

    fn set_pair(&mut self, index: u8, bits: u64) {
        self.0[usize::from(index)..][..2].copy_from_slice(&[bits as u32, (bits >> 32) as u32]);
    }

    fn single(&self, index: u8) -> f32 {
        f32::from_bits(self.get(index))
    }

    fn double(&self, index: u8) -> f64 {
        f64::from_bits(self.pair(index))
    }

    /// Any NaN becomes the one that a MIPS makes, so that results do not depend on the host.
    fn set_single(&mut self, index: u8, value: f32) {
        self.set(index, if value.is_nan() { 0x7fbf_ffff } else { value.to_bits() });
    }

    fn set_double(&mut self, index: u8, value: f64) {
        self.set_pair(index, if value.is_nan() { 0x7ff7_ffff_ffff_ffff } else { value.to_bits() });
    }
}
