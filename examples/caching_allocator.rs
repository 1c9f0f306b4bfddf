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

use nova::mips::mir::{InstId, VReg};
use nova::mips::{PReg, RegSet};
use nova::regalloc::shared::ParallelMoves;
use nova::regalloc::shared::memory_model::{assign_operands, pass_arguments};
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
        let (mut allocation, mut moves) = (Allocation::with_own_slots(problem), ParallelMoves::default());
        for &block in problem.order() {
            let mut cache = Cache::new();
            for inst in problem.insts(block) {
                assign_operands(problem, inst, &mut allocation, |value, free| pick(problem, &cache, value, free));
                load_and_store(problem, inst, &mut cache, &mut allocation, trace);
            }
            pass_arguments(problem, block, &mut moves, &mut allocation);
        }
        allocation
    }
}

/// The free register that has the value, or else an empty one, or else the least recently used.
fn pick(problem: &Problem, cache: &Cache, value: VReg, free: RegSet) -> Option<PReg> {
    let free = problem.registers.order(problem.bank(value)).iter().copied().filter(|&reg| free.contains(reg));
    free.min_by_key(|&reg| (!cache.contains(&(reg, value)), cache.iter().position(|it| it.0 == reg)))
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
            allocation.edits.push((inst, Edit::Reload { value, from: SpillSlot::of(value), to: reg }));
        }
        touch(cache, reg, value);
    }
    cache.retain(|&(reg, _)| !problem.clobbers(inst).contains(reg));
    for (&Operand { vreg: value, .. }, reg) in defs {
        allocation.edits.push((problem.after(inst), Edit::Spill { value, from: reg, to: SpillSlot::of(value) }));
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
