//! Replaces pseudo-instructions by real ones, and guards the instructions that SPIM gets wrong.

use nova_ir::Block;
use nova_mips::mir::{BlockData, Function, Imm, Inst, Operand, Origin, Part};
use nova_mips::{Opcode, PReg, Target};

pub(crate) fn run(func: &mut Function, target: Target) {
    func.insts.remove(func.entry(), 0);
    for block in func.blocks.keys() {
        let mut additions = Vec::new();
        for (at, inst) in func.insts[block].iter_mut().enumerate() {
            expand(inst, target, |earlier| additions.push((at, earlier)));
        }
        func.insts.insert_all(block, additions);
        if !target.is_linux() && func.insts[block].iter().any(is_ordering) {
            let insts: Vec<Inst> = func.insts.drain(block).collect();
            insts.into_iter().fold(block, |current, inst| add_guarded(func, current, inst));
        }
    }
}

/// Makes an instruction that has a whole address into one that has a base register and an offset.
pub(crate) fn add_base(inst: &mut Inst, base: PReg) {
    inst.opcode = match inst.opcode {
        Opcode::La => Opcode::Addiu,
        Opcode::LwConst | Opcode::Lwc1Const | Opcode::Ldc1Const => Opcode::load(inst.opcode.info().roles[0].ty()),
        _ => return,
    };
    inst.operands.push(Operand::read(base));
}

fn is_safe(inst: &Inst, operand: usize) -> bool {
    matches!(inst.imm, Imm::Safe(operands) if operands >> operand & 1 != 0)
}

/// Makes an instruction into the last of its real ones, and gives any others to `put_before`.
fn expand(inst: &mut Inst, target: Target, mut put_before: impl FnMut(Inst)) {
    let is_spim = !target.is_linux();
    match (inst.opcode, inst.imm) {
        (Opcode::Li, Imm::Int(number)) => build_integer(inst, number, put_before),
        (Opcode::La, Imm::Address(Part::Whole, place, offset)) if !is_spim => {
            let reg = inst.preg(0);
            put_before(inst.beside(Opcode::Lui, &[reg], Imm::Address(Part::High, place, offset)));
            *inst = inst.beside(Opcode::Addiu, &[reg, reg], Imm::Address(Part::Low, place, offset));
        }
        (Opcode::La, Imm::Address(Part::Whole, ..)) => {}
        (_, Imm::Address(Part::Near, ..)) => add_base(inst, PReg::GP),
        (_, Imm::Address(Part::Whole, ..)) => add_base(inst, PReg::ZERO),
        (Opcode::Mthc1, _) if is_spim => {
            *inst = inst.beside(Opcode::Mtc1, &[inst.preg(0).high_half(), inst.preg(1)], Imm::None)
        }
        (Opcode::Mfhc1, _) if is_spim => {
            *inst = inst.beside(Opcode::Mfc1, &[inst.preg(0), inst.preg(1).high_half()], Imm::None)
        }
        // SPIM leaves HI and LO alone when it divides 0x80000000 by 0xffffffff, so the answer to that is put there first.
        (Opcode::Divu, _) if is_spim && !is_safe(inst, 1) => {
            put_before(inst.beside(Opcode::Mtlo, &[PReg::ZERO], Imm::None));
            put_before(inst.beside(Opcode::Mthi, &[inst.preg(0)], Imm::None));
        }
        _ => {}
    }
}

/// Uses only the forms that every assembler turns into one instruction each.
fn build_integer(inst: &mut Inst, number: i32, mut put_before: impl FnMut(Inst)) {
    let reg = inst.preg(0);
    let (high, low) = (number >> 16 & 0xffff, number & 0xffff);
    *inst = match number {
        0..=0x7fff => return,
        -0x8000..0 => inst.beside(Opcode::Addiu, &[reg, PReg::ZERO], Imm::Int(number)),
        0x8000..=0xffff => inst.beside(Opcode::Ori, &[reg, PReg::ZERO], Imm::Int(number)),
        _ if low == 0 => inst.beside(Opcode::Lui, &[reg], Imm::Int(high)),
        _ => {
            put_before(inst.beside(Opcode::Lui, &[reg], Imm::Int(high)));
            inst.beside(Opcode::Ori, &[reg, reg], Imm::Int(low))
        }
    }
}

fn is_ordering(inst: &Inst) -> bool {
    matches!(inst.opcode, Opcode::CLtS | Opcode::CLeS | Opcode::CLtD | Opcode::CLeD)
}

/// Adds an instruction to a block, and gives the block in which the code goes on.
///
/// SPIM faults when `c.lt` or `c.le` meets a NaN. A NaN differs from itself, which clears the flag as the comparison
/// should, so the comparison is then skipped.
fn add_guarded(func: &mut Function, block: Block, inst: Inst) -> Block {
    let may_be_nan = |&operand: &usize| is_ordering(&inst) && !is_safe(&inst, operand);
    let suspects: Vec<PReg> = (0..2).filter(may_be_nan).map(|operand| inst.preg(operand)).collect();
    if suspects.is_empty() {
        func.insts.push(block, inst);
        return block;
    }
    let frequency = func[block].frequency;
    let successors = std::mem::take(&mut func[block].successors);
    let rest = func.blocks.push(BlockData { successors, frequency, ..Default::default() });
    let is_equal = if matches!(inst.opcode, Opcode::CLtS | Opcode::CLeS) { Opcode::CEqS } else { Opcode::CEqD };
    let mut current = block;
    for suspect in suspects {
        let next = func.blocks.push(BlockData { frequency, ..Default::default() });
        func.insts.extend(
            current,
            [inst.beside(is_equal, &[suspect; 2], Imm::None), inst.beside(Opcode::Bc1f, &[], Imm::None)],
        );
        func[current].successors = [rest, next].into();
        current = next;
    }
    let jump = inst.beside(Opcode::Jump, &[], Imm::None).with_origin(Origin::Program);
    func.insts.extend(current, [inst, jump]);
    func[current].successors.push(rest);
    rest
}
