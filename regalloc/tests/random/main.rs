//! Every allocator answers random functions in a way that the checker accepts.
//!
//! `NOVA_FUNCTIONS` sets how many functions are tried, `NOVA_SEED` the seed of the first, and `NOVA_ALLOCATOR` picks
//! one allocator.

mod generator;

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use nova_mips::mir::{Area, Imm, Origin};
use nova_mips::{PReg, RegSet, RegisterFile, RegisterLimit, Target};
use nova_regalloc::{ALLOCATORS, Allocation, Allocator, CalleeSaved, Edit, Problem, SpillSlot, Trace, check, rewrite};

#[test]
fn every_allocator_is_right_on_random_functions() {
    let setting = |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().expect("a number"));
    let only = std::env::var("NOVA_ALLOCATOR").ok();
    let allocators: Vec<&dyn Allocator> =
        ALLOCATORS.iter().copied().filter(|it| only.as_ref().is_none_or(|name| name == it.name())).collect();
    assert!(!allocators.is_empty(), "no allocator has that name");
    let (first, count) = (setting("NOVA_SEED", 0), setting("NOVA_FUNCTIONS", 1000));
    for seed in first..first + count {
        let mut rng = Rng::with_seed(seed);
        while !try_function(&mut rng, seed, &allocators) {}
    }
}

/// Gives false if the function that came up has an instruction that needs more registers than there are.
fn try_function(rng: &mut Rng, seed: u64, allocators: &[&'static dyn Allocator]) -> bool {
    let text = generator::function(rng);
    let mut module = nova_mips::text::parse_module(&text)
        .unwrap_or_else(|error| panic!("seed {seed}: {error} at {:?} in\n{text}", &text[error.span.clone()]));
    let limit = rng.choice([4, 4, 5, 6, 8, 12, 32]).and_then(RegisterLimit::new).unwrap();
    let strategy = if rng.bool() { CalleeSaved::Moves } else { CalleeSaved::Prologue };
    let func = &mut module.functions[0];
    let mut registers = RegisterFile::new(func.reserved, limit);
    // The registers that come last would otherwise hardly ever be chosen.
    if rng.bool() {
        registers.prefer(RegSet::span(PReg::GP, PReg::RA));
    }
    strategy.apply(func, &registers);
    let Ok(problem) = Problem::new(func, registers, Target::Spim) else { return false };
    for allocator in allocators {
        let verdict = catch_unwind(AssertUnwindSafe(|| {
            let allocation = allocator.allocate(&problem, &mut Trace::default());
            let verify = |it: &Allocation| {
                check(&problem, it).map_err(|error| error.display(&problem, &module.shared).to_string())
            };
            verify(&allocation)?;
            if takes_argument_in_ra(&problem, &allocation) {
                return Err("a parameter is in `$ra`, which the call overwrites".to_owned());
            }
            verify(&with_shared_slots(&problem, &allocation))
                .map_err(|error| format!("once slots are shared, {error}"))?;
            let is_repeatable =
                !seed.is_multiple_of(8) || allocator.allocate(&problem, &mut Trace::recording()) == allocation;
            is_repeatable.then_some(()).ok_or("a second run, which is traced, gives another answer".to_owned())
        }));
        if let Err(fault) = verdict.unwrap_or(Err("it panicked".to_owned())) {
            let func = nova_mips::text::display_function(&module.shared, problem.function());
            panic!("{func}\n`{allocator:?}` fails seed {seed}, with --regs {limit} --callee-saved {strategy}: {fault}");
        }
    }
    true
}

fn takes_argument_in_ra(problem: &Problem, allocation: &Allocation) -> bool {
    let entry = problem.first_inst(problem.order()[0]);
    let mut params = problem.operands(entry).iter().zip(allocation.registers_of(problem, entry));
    params.any(|(param, &reg)| param.fixed().is_none() && reg == Some(PReg::RA))
}

/// The allocation with the slots that the rewriter gives its loads and stores.
fn with_shared_slots(problem: &Problem, allocation: &Allocation) -> Allocation {
    let func = rewrite(problem, allocation);
    let added = problem.order().iter().flat_map(|&block| &func.insts[block]).filter(|it| it.origin != Origin::Program);
    let mut places = added.filter_map(|inst| match (inst.origin, inst.imm) {
        (Origin::Remat, _) => None,
        (_, Imm::Frame(Area::Slot(slot), _)) => Some(SpillSlot::from_u32(slot.as_u32())),
        _ => None,
    });
    let mut shared = Allocation { slot_count: func.slots.len() as u32, ..allocation.clone() };
    shared.edits.sort_by_key(|&(before, _)| before);
    for (_, edit) in &mut shared.edits {
        if let Edit::Spill { to: slot, .. }
        | Edit::Stash { to: slot, .. }
        | Edit::Reload { from: slot, .. }
        | Edit::Unstash { from: slot, .. } = edit
        {
            *slot = places.next().expect("each load and store has become an instruction");
        }
    }
    shared
}
