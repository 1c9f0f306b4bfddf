//! An allocator from outside nova, checked, run and ranked beside the built-in ones:
//!
//! ```text
//! cargo run --example caching_allocator -- examples/primes.nova
//! ```
//!
//! It treats the registers as a write-through cache. Every value is stored as soon as it is made, and is loaded only if
//! no register still holds it. Try storing only the values that are loaded again.

use std::path::PathBuf;
use std::process::ExitCode;

use nova::mips::mir::{Access, Constraint, InstId, VReg};
use nova::mips::{PReg, RegSet};
use nova::regalloc::shared::ParallelMoves;
use nova::regalloc::{Action, Allocation, Edit, Event, Operand, Problem, SpillSlot, Trace};
use nova::report::compare::Detail;
use nova::{Allocator, Comparison, Progress};

struct Caching;

/// What the registers hold, the least recently used first.
type Cache = Vec<(PReg, VReg)>;

impl Allocator for Caching {
    fn name(&self) -> &'static str {
        "caching"
    }

    fn description(&self) -> &'static str {
        "registers as a write-through cache of the frame"
    }

    fn allocate(&self, problem: &Problem, trace: &mut Trace) -> Allocation {
        let mut allocation = Allocation { slot_count: problem.vreg_count() as u32, ..Allocation::new(problem) };
        let mut moves = ParallelMoves::default();
        for &block in problem.order() {
            let mut cache = Cache::new();
            for inst in problem.insts(block) {
                choose_registers(problem, inst, &cache, &mut allocation);
                load_and_store(problem, inst, &mut cache, &mut allocation, trace);
            }
            if let Some(target) = problem.jump_target(block) {
                for (&arg, &param) in problem.args(block).iter().zip(problem.params(target)) {
                    moves.add(arg, slot_of(arg), slot_of(param));
                }
                moves.resolve(problem, &mut allocation, problem.terminator(block), RegSet::EMPTY);
            }
        }
        allocation
    }
}

fn slot_of(value: VReg) -> SpillSlot {
    SpillSlot::from_u32(value.as_u32())
}

/// Operands that keep their register throughout the instruction have the least choice, so they go first.
fn choose_registers(problem: &Problem, inst: InstId, cache: &Cache, allocation: &mut Allocation) {
    let spans = |op: &Operand| op.is_spanning_def() || op.access == Access::LateUse;
    let mut operands: Vec<_> = problem.numbered_operands(inst).filter(|(_, op)| !op.is_tied_use).collect();
    operands.sort_by_key(|(_, op)| !spans(op));
    let mut taken = problem.demands(inst);
    for (number, op) in operands {
        let (before, after) = (spans(op) || op.access.is_use(), spans(op) || op.access.is_def());
        let is_free = |&reg: &PReg| !(before && taken.before.contains(reg) || after && taken.after.contains(reg));
        let free = problem.registers.order(op.bank).iter().copied().filter(is_free);
        let best = free.min_by_key(|&reg| (!cache.contains(&(reg, op.vreg)), cache.iter().position(|it| it.0 == reg)));
        let reg = op.fixed().or(best).expect("a problem has room for each instruction");
        if before {
            taken.before.insert(reg);
        }
        if after {
            taken.after.insert(reg);
        }
        allocation.registers[number] = Some(reg);
        if let Constraint::Tied(used) = op.constraint {
            allocation.registers[problem.operand_numbers(inst).start + usize::from(used)] = Some(reg);
        }
    }
}

fn load_and_store(problem: &Problem, inst: InstId, cache: &mut Cache, allocation: &mut Allocation, trace: &mut Trace) {
    let registers = allocation.registers_of(problem, inst).iter().flatten().copied();
    let (uses, defs): (Vec<_>, Vec<_>) =
        problem.operands(inst).iter().zip(registers).partition(|it| it.0.access.is_use());
    let touch = |cache: &mut Cache, reg: PReg, value| {
        cache.retain(|(other, _)| !other.units().intersects(reg.units()));
        // Any other register may hold a value only at a fixed operand.
        cache.extend(problem.registers.allocatable().contains(reg).then_some((reg, value)));
    };
    for (&Operand { vreg: value, .. }, reg) in uses {
        if !cache.contains(&(reg, value)) {
            allocation.edits.push((inst, Edit::Reload { value, from: slot_of(value), to: reg }));
        }
        touch(cache, reg, value);
    }
    cache.retain(|&(reg, _)| !problem.clobbers(inst).contains(reg));
    for (&Operand { vreg: value, .. }, reg) in defs {
        allocation.edits.push((problem.after(inst), Edit::Spill { value, from: reg, to: slot_of(value) }));
        trace.record(|| Event::new(Action::Spill, value, "the cache writes through").at(inst));
        touch(cache, reg, value);
    }
}

fn main() -> ExitCode {
    let files: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    if files.is_empty() {
        eprintln!("usage: caching_allocator FILE...");
        return ExitCode::from(2);
    }
    let mut comparison = Comparison::default();
    comparison.allocators.push(&Caching);
    let results = comparison.run(&files, std::io::stdin(), |progress| {
        if let Progress::Compiled(session) = progress {
            eprint!("{}", session.diagnostics(false));
        }
    });
    match results {
        Ok(results) => {
            print!("{}", results.tables(Detail::Program));
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
