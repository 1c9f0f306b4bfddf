//! Cranelift's allocator, from the `regalloc2` crate, as an outside reference.
//!
//! [`input`] poses the problem in its terms, and [`output`] reads its answer.

mod input;
mod output;

use regalloc2::{Algorithm, RegallocOptions};

use crate::{Allocation, Allocator, Problem, Trace};

pub(crate) struct Regalloc2;

impl Allocator for Regalloc2 {
    fn name(&self) -> &'static str {
        "regalloc2"
    }

    fn description(&self) -> &'static str {
        "Cranelift's backtracking allocator, from its crate: the outside reference"
    }

    fn allocate(&self, problem: &Problem, trace: &mut Trace) -> Allocation {
        let input = input::Input::new(problem);
        let options = RegallocOptions { verbose_log: false, validate_ssa: false, algorithm: Algorithm::Ion };
        let answer = regalloc2::run(&input, &input::machine(problem), &options).expect("the problem has room");
        output::read(problem, &answer, trace)
    }
}
