//! Strings the blocks together into final code, with labels in place of successors.

use cranelift_entity::SecondaryMap;
use nova_ir::{Block, table};
use nova_mips::code::Routine;
use nova_mips::mir::{Function, Imm, Inst};
use nova_mips::{Effect, ImmKind, Opcode, PReg, Target};

use crate::delay::{Ending, Endings, Slot, nop};

/// The status of a program that a trap has stopped, as under Linux.
const TRAP_STATUS: i32 = 133;
const SPIM_EXIT_WITH_STATUS: i32 = 17;

/// There are endings if there are delay slots.
pub(crate) fn run(mut func: Function, order: &[Block], mut endings: Option<Endings>, target: Target) -> Routine {
    let entered = entered_blocks(&func, order, endings.as_ref());
    let block_count = func.blocks.len() as u32;
    let second_of = |block: Block| Block::from_u32(block_count + block.as_u32());
    let mut routine = Routine { symbol: Some(func.symbol), labels: table(func.blocks.len()), ..Routine::default() };
    routine.insts.reserve(order.iter().map(|&block| func.insts[block].len() + 1).sum());

    for (at, &block) in
        order.iter().enumerate().filter(|&(_, &block)| entered[block].at_start || entered[block].at_second)
    {
        let mut insts = func.insts.drain(block);
        let mut terminator = insts.next_back().expect("a block has a terminator");
        let (start, is_empty) = (routine.insts.len() as u32, insts.len() == 0);
        routine.labels[block] = Some(start);
        if entered[block].at_second {
            routine.labels[second_of(block)] = Some(start + u32::from(entered[block].at_start));
        }
        routine.insts.extend(insts.skip(usize::from(!entered[block].at_start)));

        let ending = endings.as_mut().map(|endings| std::mem::take(&mut endings[block]));
        if falls_through(&terminator, &func[block].successors, order.get(at + 1), ending.as_ref()) {
            continue;
        }
        if terminator.opcode.info().imm == ImmKind::Label {
            let (to, ending) = (func[block].successors[0], ending.as_ref());
            let label = if ending.is_some_and(|ending| ending.skips_first) { second_of(to) } else { to };
            terminator.imm =
                if ending.is_some_and(|ending| ending.is_likely) { Imm::LikelyLabel(label) } else { Imm::Label(label) };
        }
        match (terminator.opcode, ending.map(|ending| ending.slot)) {
            (Opcode::Unreachable, _) if !is_empty => {}
            // A label needs an instruction to stand at.
            (Opcode::Unreachable | Opcode::Trap, _) => trap(&terminator, target, &mut routine.insts),
            (_, Some(Slot::Empty)) => routine.insts.extend([terminator.clone(), nop(&terminator)]),
            (_, Some(Slot::Filled(filler))) => routine.insts.extend([terminator, filler]),
            (_, Some(Slot::Shared) | None) => routine.insts.push(terminator),
        }
    }
    Routine { tables: func.tables, inlined_calls: func.inlined_calls, ..routine }
}

fn falls_through(terminator: &Inst, successors: &[Block], next: Option<&Block>, ending: Option<&Ending>) -> bool {
    terminator.opcode == Opcode::Jump
        && next == successors.first()
        && ending.is_none_or(|ending| matches!(ending.slot, Slot::Empty))
}

#[derive(Clone, Copy, Default)]
struct Entered {
    at_start: bool,
    at_second: bool,
}

/// Filling a slot from a branch's target can leave that block, or its first instruction, with no way in.
fn entered_blocks(func: &Function, order: &[Block], endings: Option<&Endings>) -> SecondaryMap<Block, Entered> {
    let mut entered: SecondaryMap<Block, Entered> = table(func.blocks.len());
    entered[func.entry()].at_start = true;
    for &block in order {
        let skips_first = endings.is_some_and(|endings| endings[block].skips_first);
        for (way, &to) in func[block].successors.iter().enumerate() {
            let is_taken_way = way == 0 && matches!(func.terminator(block).effect(), Effect::Branch | Effect::Jump);
            *(if skips_first && is_taken_way { &mut entered[to].at_second } else { &mut entered[to].at_start }) = true;
        }
    }
    entered
}

/// SPIM reports a trap and runs on, so there the program ends itself.
fn trap(at: &Inst, target: Target, out: &mut Vec<Inst>) {
    out.push(at.beside(Opcode::Trap, &[], Imm::None));
    if !target.is_linux() {
        out.push(at.beside(Opcode::Li, &[PReg::A0], Imm::Int(TRAP_STATUS)));
        out.push(at.beside(Opcode::Li, &[PReg::V0], Imm::Int(SPIM_EXIT_WITH_STATUS)));
        out.push(at.beside(Opcode::Syscall, &[], Imm::None));
    }
}
