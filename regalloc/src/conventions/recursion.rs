//! The convention that the functions of a recursive group share.
//!
//! The nth argument of a bank is in the same register throughout the group. An argument that every call passes on
//! unchanged gets a register that the group preserves, so that it needs no saving at all. One that tends to be
//! returned, or to be the result of the last call, gets the result register.

use nova_ir::{Symbol, Type};
use nova_mips::convention::result_registers;
use nova_mips::mir::{Constraint, Function, Inst, VReg};
use nova_mips::{Bank, Effect, PReg, RegSet, RegisterFile, classes};
use rustc_hash::FxHashSet;

use super::callee_of;

pub(super) struct Plan {
    /// By bank. Spare ones follow, for a function that has other parameters in some of these.
    pub arguments: [Vec<PReg>; 2],
    pub preserved: RegSet,
}

pub(super) fn plan(group: &[Function], registers: &RegisterFile) -> Plan {
    let members: FxHashSet<Symbol> = group.iter().map(|func| func.symbol).collect();
    let mut plan = Plan { arguments: Default::default(), preserved: RegSet::EMPTY };
    for (bank, ty) in [(Bank::Int, Type::I32), (Bank::Float, Type::F64)] {
        let result = result_registers(&[ty]).next().expect("there is one result");
        let positions = survey(group, &members, bank, result);
        let results: RegSet = result_registers(&[ty, ty]).collect();
        let mut left = registers.of_bank(bank) - classes::RA.members;
        // The result register goes first, or last of all if no argument has a claim on it.
        let returned = (0..positions.len()).filter(|&at| positions[at].returned > 0.0 && !positions[at].is_invariant);
        let returned = returned.max_by(|&a, &b| positions[a].returned.total_cmp(&positions[b].returned));
        if returned.is_some() {
            left.remove(result);
        }
        for (at, position) in positions.iter().enumerate() {
            let lasting =
                registers.order(bank).iter().rev().copied().find(|&reg| (left & RegSet::CALLEE_SAVED).contains(reg));
            let lasting =
                lasting.filter(|_| position.is_invariant && plan.preserved.len() + 4 < registers.order(bank).len());
            plan.preserved |= lasting.into_iter().collect();
            let any = || registers.first_of(bank, left - results).or(left.first());
            let reg = if returned == Some(at) { Some(result) } else { lasting.or_else(any) };
            left -= reg.into_iter().collect();
            plan.arguments[bank as usize].extend(reg);
        }
        plan.arguments[bank as usize].extend(left.iter());
    }
    plan
}

/// What the group does with its nth arguments.
#[derive(Clone, Copy)]
struct Position {
    is_invariant: bool,
    /// How often sharing the result's register would save a move.
    returned: f32,
}

fn survey(group: &[Function], members: &FxHashSet<Symbol>, bank: Bank, result: PReg) -> Vec<Position> {
    let unconstrained = |func: &Function, inst: &Inst| -> Vec<VReg> {
        let operands = inst.operands.iter().filter(|op| op.constraint == Constraint::Any).filter_map(|op| op.vreg());
        operands.filter(|&vreg| func.bank(vreg) == bank).collect()
    };
    let count = group.iter().map(|func| unconstrained(func, func.entry_inst()).len()).max().unwrap_or(0);
    let mut positions = vec![Position { is_invariant: true, returned: 0.0 }; count];
    for func in group {
        let params = unconstrained(func, func.entry_inst());
        let mut results = FxHashSet::default();
        for (block, inst) in
            func.blocks.iter().flat_map(|(block, data)| func.insts[block].iter().map(move |inst| (data, inst)))
        {
            if callee_of(inst).is_some_and(|callee| members.contains(&callee)) {
                let args = unconstrained(func, inst);
                for (at, position) in positions.iter_mut().enumerate() {
                    position.is_invariant &= args.get(at).is_some() && args.get(at) == params.get(at);
                    if args.get(at).is_some_and(|arg| results.contains(arg)) {
                        position.returned += block.frequency;
                    }
                }
            }
            let in_result =
                inst.operands.iter().find(|op| op.fixed_register() == Some(result)).and_then(|op| op.vreg());
            match inst.effect() {
                Effect::Call => results.extend(in_result),
                Effect::Return => {
                    if let Some(at) = params.iter().position(|&param| Some(param) == in_result) {
                        positions[at].returned += block.frequency;
                    }
                }
                _ => {}
            }
        }
    }
    positions
}
