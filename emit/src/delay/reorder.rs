//! Which instructions may change places, go in a delay slot, or run on a path that did not ask for them.

use nova_mips::mir::{Imm, Inst, Origin, Part};
use nova_mips::{Effect, ImmKind, Opcode, PReg, RegSet, Target};

/// How far back to look for a filler.
const WINDOW: usize = 12;

pub(super) fn fits_slot(inst: &Inst, target: Target) -> bool {
    !inst.opcode.is_terminator() && inst.effect() != Effect::Call && inst.words(target) == 1
}

/// Whether two neighbours may run in the other order.
pub(super) fn can_swap(first: &Inst, second: &Inst) -> bool {
    !first.writes().intersects(second.reads() | second.writes())
        && !first.reads().intersects(second.writes())
        && !conflict_in_memory(first, second)
}

fn conflict_in_memory(first: &Inst, second: &Inst) -> bool {
    let touches = |inst: &Inst| matches!(inst.effect(), Effect::Load | Effect::Store);
    let moves_stack = |inst: &Inst| inst.writes().contains(PReg::SP);
    if !touches(first) || !touches(second) {
        // What lies below the stack pointer is not the function's to touch.
        return (touches(first) && moves_stack(second)) || (moves_stack(first) && touches(second));
    }
    if first.effect() == Effect::Load && second.effect() == Effect::Load {
        return first.volatile && second.volatile;
    }
    let are_apart = match (first.imm, second.imm) {
        _ if first.volatile && second.volatile => false,
        _ if is_allocators(first) != is_allocators(second) => true,
        _ if is_part_of_word(first) || is_part_of_word(second) => false,
        (Imm::Int(a), Imm::Int(b)) if first.preg(1) == second.preg(1) => {
            a + bytes(first) <= b || b + bytes(second) <= a
        }
        (Imm::Address(_, a, _), Imm::Address(_, b, _)) => a != b,
        _ => false,
    };
    !are_apart
}

/// These may touch bytes below their address.
fn is_part_of_word(access: &Inst) -> bool {
    matches!(access.opcode, Opcode::Lwl | Opcode::Lwr | Opcode::Swl | Opcode::Swr)
}

fn bytes(access: &Inst) -> i32 {
    access.opcode.info().roles[0].ty().bytes() as i32
}

/// Whether the access is to a slot that the program has no pointer to.
fn is_allocators(inst: &Inst) -> bool {
    matches!(inst.origin, Origin::Spill | Origin::Reload | Origin::Save | Origin::Restore)
}

/// A wasted copy or stack access is dearer than a `nop`, since those are what allocation is judged by. So is a division.
pub(super) fn is_traffic(inst: &Inst) -> bool {
    let moves_between_banks =
        inst.operands.len() > 1 && inst.effect() == Effect::Pure && inst.preg(0).bank() != inst.preg(1).bank();
    matches!(inst.effect(), Effect::Copy | Effect::Faults)
        || moves_between_banks
        || (inst.opcode.info().imm == ImmKind::Offset && inst.preg(1) == PReg::SP)
}

/// Whether the instruction can run for nothing on a path where these registers are live, reserved ones included.
pub(super) fn is_harmless(inst: &Inst, live: RegSet) -> bool {
    let cannot_fault = match inst.effect() {
        Effect::Pure | Effect::Copy | Effect::Constant => true,
        Effect::Load => {
            !inst.volatile
                && matches!((inst.preg(1), inst.imm), (PReg::SP, _) | (PReg::GP, Imm::Address(Part::Near, ..)))
        }
        _ => false,
    };
    cannot_fault && !inst.writes().intersects(live)
}

/// An instruction that can run in the slot of `control`, which follows `insts`: its index, and what it must become.
pub(super) fn find_filler(insts: &[Inst], control: &Inst, target: Target) -> Option<(usize, Inst)> {
    // The slot runs before a callee or a caller reads anything, but after the control instruction's own operands are
    // read and its link is written.
    let info = control.opcode.info();
    let own: RegSet = (0..info.roles.len()).map(|operand| control.preg(operand)).collect();
    let read = if info.effect == Effect::Branch { own | info.implicit_uses } else { own };
    (insts.len().saturating_sub(WINDOW)..insts.len()).rev().find_map(|index| {
        let inst = &insts[index];
        let clashes =
            inst.writes().intersects(read | info.implicit_defs) || inst.reads().intersects(info.implicit_defs);
        if clashes || !fits_slot(inst, target) {
            return None;
        }
        Some((index, insts[index + 1..].iter().try_fold(inst.clone(), moved_past)?))
    })
}

/// An instruction as it must be once it runs after `later`. An access can follow the update of its base.
fn moved_past(mut inst: Inst, later: &Inst) -> Option<Inst> {
    if can_swap(&inst, later) {
        return Some(inst);
    }
    let (Opcode::Addiu, Imm::Int(step), ImmKind::Offset, Imm::Int(offset)) =
        (later.opcode, later.imm, inst.opcode.info().imm, inst.imm)
    else {
        return None;
    };
    let base = inst.preg(1);
    inst.imm = Imm::Int(i16::try_from(offset - step).ok()?.into());
    ([later.preg(0), later.preg(1)] == [base; 2] && inst.preg(0) != base && base != PReg::SP).then_some(inst)
}
