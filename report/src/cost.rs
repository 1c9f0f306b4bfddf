//! What code costs, with each instruction that allocation added put down to its cause.

use std::iter::Sum;
use std::time::Duration;

use nova_mips::code::Program;
use nova_mips::mir::Origin;
use nova_sim::builtin::Counts;

/// The instructions that register allocation adds.
pub const OVERHEAD: [(&str, Origin); 6] = [
    ("spills", Origin::Spill),
    ("reloads", Origin::Reload),
    ("moves", Origin::Move),
    ("saves", Origin::Save),
    ("restores", Origin::Restore),
    ("remats", Origin::Remat),
];

/// The cost of a function, or the sum for several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub executed: u64,
    /// In the order of [`OVERHEAD`].
    pub causes: [u64; OVERHEAD.len()],
    pub code_bytes: u64,
    pub frame_bytes: u64,
    pub alloc_time: Duration,
}

impl Cost {
    /// Without the counts of a run, each instruction counts once.
    pub fn of_routine(program: &Program, index: usize, counts: Option<&Counts>, alloc_time: Duration) -> Cost {
        let routine = &program.routines[index];
        let count = |origin| match counts {
            Some(counts) => counts.executed_in(program, index, origin),
            None => {
                let wanted = routine.insts.iter().filter(|inst| inst.origin == origin);
                wanted.map(|inst| u64::from(inst.words(program.target))).sum()
            }
        };
        Cost {
            executed: Origin::ALL.iter().copied().map(count).sum(),
            causes: OVERHEAD.map(|(_, origin)| count(origin)),
            code_bytes: routine.bytes(program.target).into(),
            frame_bytes: routine.frame_bytes.into(),
            alloc_time,
        }
    }

    pub fn overhead(&self) -> u64 {
        self.causes.iter().sum()
    }

    /// Every figure, under the name that it has in all formats.
    pub(crate) fn columns(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        let causes = OVERHEAD.into_iter().map(|(name, _)| name).zip(self.causes);
        [("executed", self.executed)].into_iter().chain(causes).chain([
            ("overhead", self.overhead()),
            ("code_bytes", self.code_bytes),
            ("frame_bytes", self.frame_bytes),
            ("alloc_micros", self.alloc_time.as_nanos().div_ceil(1000) as u64),
        ])
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Cost>>(costs: I) -> Cost {
        costs.fold(Cost::default(), |sum, cost| Cost {
            executed: sum.executed + cost.executed,
            causes: std::array::from_fn(|cause| sum.causes[cause] + cost.causes[cause]),
            code_bytes: sum.code_bytes + cost.code_bytes,
            frame_bytes: sum.frame_bytes + cost.frame_bytes,
            alloc_time: sum.alloc_time + cost.alloc_time,
        })
    }
}
