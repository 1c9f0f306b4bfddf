//! Replaces pseudo-instructions by real ones, and guards the instructions that SPIM gets wrong.

use nova_ir::Block;
use nova_mips::mir::{BlockData, Function, Imm, Inst, Operand, Origin, Part};
use nova_mips::{Effect, ImmKind, Opcode, PReg, Target};

pub(crate) fn run(func: &mut Function, target: Target) {
    let entry = func.entry();
    func.insts.remove(entry, 0);
    let (mut old, mut pieces) = (Vec::new(), Vec::new());
    for block in func.blocks.keys() {
        if !func.insts[block].iter().any(|inst| may_expand(inst, target)) {
            continue;
        }
        old.extend(func.insts.drain(block));
        let mut current = block;
        for inst in old.drain(..) {
            if !target.is_linux() && inst.opcode.info().imm == ImmKind::Safety && inst.opcode != Opcode::Divu {
                current = guard_ordering(func, current, inst);
            } else {
                expand(inst, target, &mut pieces);
                func.insts.extend(current, pieces.drain(..));
            }
        }
    }
}

fn may_expand(inst: &Inst, target: Target) -> bool {
    let differs_on_spim =
        inst.opcode.info().imm == ImmKind::Safety || matches!(inst.opcode, Opcode::Mthc1 | Opcode::Mfhc1);
    let is_real = matches!((inst.opcode, inst.imm), (Opcode::Li, Imm::Int(0..=0x7fff)));
    (inst.effect() == Effect::Constant && !is_real) || (differs_on_spim && !target.is_linux())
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

fn expand(mut inst: Inst, target: Target, out: &mut Vec<Inst>) {
    let is_spim = !target.is_linux();
    match (inst.opcode, inst.imm) {
        (Opcode::Li, Imm::Int(number)) => return build_integer(&inst, number, out),
        (Opcode::La, Imm::Address(Part::Whole, place, offset)) if !is_spim => {
            let reg = inst.preg(0);
            out.push(inst.beside(Opcode::Lui, &[reg], Imm::Address(Part::High, place, offset)));
            inst = inst.beside(Opcode::Addiu, &[reg, reg], Imm::Address(Part::Low, place, offset));
        }
        (Opcode::La, Imm::Address(Part::Whole, ..)) => {}
        (_, Imm::Address(Part::Near, ..)) => add_base(&mut inst, PReg::GP),
        (_, Imm::Address(Part::Whole, ..)) => add_base(&mut inst, PReg::ZERO),
        (Opcode::Mthc1, _) if is_spim => {
            inst = inst.beside(Opcode::Mtc1, &[inst.preg(0).high_half(), inst.preg(1)], Imm::None)
        }
        (Opcode::Mfhc1, _) if is_spim => {
            inst = inst.beside(Opcode::Mfc1, &[inst.preg(0), inst.preg(1).high_half()], Imm::None)
        }
        // SPIM leaves HI and LO alone when it divides 0x80000000 by 0xffffffff, so the answer to that is put there first.
        (Opcode::Divu, _) if is_spim && !is_safe(&inst, 1) => {
            out.push(inst.beside(Opcode::Mtlo, &[PReg::ZERO], Imm::None));
            out.push(inst.beside(Opcode::Mthi, &[inst.preg(0)], Imm::None));
        }
        _ => {}
    }
    out.push(inst);
}

/// Uses only the forms that every assembler turns into one instruction each.
fn build_integer(inst: &Inst, number: i32, out: &mut Vec<Inst>) {
    let reg = inst.preg(0);
    let (high, low) = (number >> 16 & 0xffff, number & 0xffff);
    match number {
        0..=0x7fff => out.push(inst.clone()),
        -0x8000..0 => out.push(inst.beside(Opcode::Addiu, &[reg, PReg::ZERO], Imm::Int(number))),
        0x8000..=0xffff => out.push(inst.beside(Opcode::Ori, &[reg, PReg::ZERO], Imm::Int(number))),
        _ => {
            out.push(inst.beside(Opcode::Lui, &[reg], Imm::Int(high)));
            out.extend((low != 0).then(|| inst.beside(Opcode::Ori, &[reg, reg], Imm::Int(low))));
        }
    }
}

/// SPIM faults when `c.lt` or `c.le` meets a NaN. A NaN differs from itself, which clears the flag as the comparison
/// should, so the comparison is then skipped. Gives the block in which the code goes on.
fn guard_ordering(func: &mut Function, block: Block, compare: Inst) -> Block {
    let suspects: Vec<PReg> =
        (0..2).filter(|&operand| !is_safe(&compare, operand)).map(|operand| compare.preg(operand)).collect();
    if suspects.is_empty() {
        func.insts.push(block, compare);
        return block;
    }
    let frequency = func[block].frequency;
    let successors = std::mem::take(&mut func[block].successors);
    let rest = func.blocks.push(BlockData { successors, frequency, ..Default::default() });
    let is_equal = if matches!(compare.opcode, Opcode::CLtS | Opcode::CLeS) { Opcode::CEqS } else { Opcode::CEqD };
    let mut current = block;
    for suspect in suspects {
        let next = func.blocks.push(BlockData { frequency, ..Default::default() });
        func.insts.extend(
            current,
            [compare.beside(is_equal, &[suspect; 2], Imm::None), compare.beside(Opcode::Bc1f, &[], Imm::None)],
        );
        func[current].successors = [rest, next].into();
        current = next;
    }
    let jump = compare.beside(Opcode::Jump, &[], Imm::None).with_origin(Origin::Program);
    func.insts.extend(current, [compare, jump]);
    func[current].successors.push(rest);
    rest
}
