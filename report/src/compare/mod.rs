//! What several allocators made of the same programs: as tables, as rows for scripts, and as a page of charts.

mod charts;
mod rows;
mod tables;

use nova_mips::RegisterLimit;

use crate::Cost;

/// For each program, a contest at each number of registers. All contests have the same allocators in the same order.
#[derive(Clone, Debug)]
pub struct Results {
    pub programs: Vec<Program>,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    /// If it has no `main` to run, each instruction counts once.
    pub was_run: bool,
    pub contests: Vec<Contest>,
}

/// The allocators' results from one machine IR.
#[derive(Clone, Debug)]
pub struct Contest {
    pub registers: RegisterLimit,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub allocator: &'static str,
    pub functions: Vec<(String, Cost)>,
}

/// What one row stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Program,
    Function,
}

impl Entry {
    pub fn total(&self) -> Cost {
        self.functions.iter().map(|&(_, cost)| cost).sum()
    }
}

impl Contest {
    /// From the fewest instructions executed to the most.
    pub fn ranked(&self) -> Vec<(&Entry, Cost)> {
        let mut ranked: Vec<_> = self.entries.iter().map(|entry| (entry, entry.total())).collect();
        ranked.sort_by_key(|(_, cost)| (cost.executed, cost.overhead()));
        ranked
    }

    /// The best of a figure among the allocators.
    fn least(&self, figure: fn(&Cost) -> u64) -> u64 {
        self.entries.iter().map(|entry| figure(&entry.total())).min().unwrap_or_default()
    }
}

impl Results {
    /// For each number of registers, every program's contest.
    fn by_registers(&self) -> impl Iterator<Item = Vec<&Contest>> {
        let counts = self.programs.first().map_or(0, |program| program.contests.len());
        (0..counts).map(|index| self.programs.iter().map(|program| &program.contests[index]).collect())
    }
}

impl Program {
    fn title(&self) -> String {
        format!("{}{}", self.name, if self.was_run { "" } else { " (not run: static counts)" })
    }
}

fn ratio(part: u64, whole: u64) -> f64 {
    if part == whole { 1.0 } else { part as f64 / whole.max(1) as f64 }
}
