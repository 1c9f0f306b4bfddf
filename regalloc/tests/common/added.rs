//! Compares what an allocator adds to a function with what it should.

use nova_mips::mir::Origin;
use nova_regalloc::{Allocator, Trace, check, rewrite};

use crate::common::Fixture;

/// Each added instruction is given as its origin and the frequency of its block. The answer must pass the checker.
#[track_caller]
pub fn assert_adds(fixture: &Fixture, allocator: &dyn Allocator, expected: &[&str]) -> Trace {
    let (problem, mut trace) = (fixture.problem(), Trace::recording());
    let allocation = allocator.allocate(&problem, &mut trace);
    assert_eq!(check(&problem, &allocation), Ok(()));
    let func = rewrite(&problem, &allocation);
    let added = problem.order().iter().flat_map(|&block| {
        let frequency = (func[block].frequency * 10.0).round() / 10.0;
        let insts = func.insts[block].iter().filter(|inst| inst.origin != Origin::Program);
        insts.map(move |inst| format!("{} x{frequency}", inst.origin))
    });
    let listing = nova_mips::text::display_function(&fixture.module.shared, &func);
    assert_eq!(added.collect::<Vec<_>>(), expected, "from {}:\n{listing}", allocator.name());
    trace
}
