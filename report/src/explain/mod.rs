//! How one allocator reached its result, as plain data that the terminal and the page both show.
//!
//! A [`Draft`] is taken while a function's allocation is at hand, and is finished once there is final code.
//! Positions count half rows of the listing: row `r` reads its operands at `2r` and writes its results at `2r + 1`.

mod homes;
mod listing;
mod page;
mod reasons;
mod runs;
mod terminal;

use std::collections::BTreeSet;
use std::time::Duration;

use nova_ir::{Line, Sources, Symbol};
use nova_mips::RegisterLimit;
use nova_mips::code::Program;
use nova_mips::mir::Origin;
use nova_sim::builtin::Counts;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::{Cost, OVERHEAD, function_name};
pub use listing::Draft;

#[derive(Serialize)]
pub struct Explanation {
    program: String,
    allocator: &'static str,
    registers: String,
    /// What the reader should know first.
    pub notes: Vec<String>,
    source: Vec<SourceLine>,
    functions: Vec<Function>,
}

#[derive(Serialize)]
struct SourceLine {
    file: String,
    number: u32,
    text: String,
    #[serde(skip)]
    id: Line,
}

#[derive(Default, Serialize)]
struct Function {
    name: String,
    was_run: bool,
    executed: u64,
    overhead: Vec<Cause>,
    /// How many registers of each bank could be allocated.
    available: [usize; 2],
    blocks: Vec<Block>,
    rows: Vec<Row>,
    /// By number.
    values: Vec<Value>,
    decisions: Vec<Decision>,
    interferences: Vec<(u32, u32)>,
    assembly: Vec<AssemblyLine>,
}

#[derive(Serialize)]
struct Cause {
    name: &'static str,
    origin: &'static str,
    count: u64,
}

/// Blocks are referred to by their place in the listing.
#[derive(Serialize)]
struct Block {
    name: String,
    row: usize,
    successors: Vec<usize>,
    /// What the allocator was told to expect, for each call.
    frequency: f32,
    runs: Option<u64>,
}

/// A label, an instruction of the problem, or an edit.
#[derive(Default, Serialize)]
struct Row {
    /// `label`, or the name of an [`Origin`].
    kind: &'static str,
    text: String,
    /// Where it reads and writes, as in `$t0 ← $t1, $t2`.
    places: String,
    operands: Vec<Operand>,
    block: usize,
    /// An index into the source.
    line: Option<usize>,
    /// The live values of each bank.
    pressure: [u32; 2],
    /// Why a value is not kept in a register.
    reason: Option<String>,
    #[serde(skip)]
    pos: Line,
}

#[derive(Serialize)]
struct Operand {
    value: u32,
    is_def: bool,
    register: Option<&'static str>,
}

#[derive(Serialize)]
struct Value {
    name: String,
    live: Vec<(usize, usize)>,
    homes: Vec<Home>,
    /// Its column among the live ranges, if it is ever live.
    lane: Option<usize>,
}

/// A stretch over which a value is needed in a register, or else in memory.
#[derive(Clone, Serialize)]
struct Home {
    register: Option<&'static str>,
    start: usize,
    end: usize,
}

#[derive(Serialize)]
struct Decision {
    action: &'static str,
    value: u32,
    other: Option<u32>,
    register: Option<&'static str>,
    row: Option<usize>,
    reason: String,
}

#[derive(Serialize)]
struct AssemblyLine {
    text: String,
    kind: &'static str,
    row: Option<usize>,
    runs: Option<u64>,
}

const LABEL: &str = "label";

impl Explanation {
    /// There are no counts if the program was not run.
    pub fn new(
        name: String,
        (allocator, registers): (&'static str, RegisterLimit),
        drafts: Vec<Draft>,
        program: &Program,
        counts: Option<&Counts>,
    ) -> Explanation {
        let source = source_of(&drafts, &program.module.sources);
        let mut drafts: FxHashMap<Symbol, Draft> = drafts.into_iter().map(|draft| (draft.symbol, draft)).collect();
        let mut functions = Vec::new();
        for (index, (routine, listing)) in program.routines.iter().zip(nova_emit::listings(program)).enumerate() {
            if let Some(draft) = routine.symbol.and_then(|symbol| drafts.remove(&symbol)) {
                let mut function = draft.finish(program, index, &listing, counts);
                for row in &mut function.rows {
                    row.line = source.binary_search_by_key(&row.pos, |line| line.id).ok();
                }
                functions.push(function);
            }
        }
        Explanation { program: name, allocator, registers: registers.to_string(), notes: Vec::new(), source, functions }
    }
}

/// The whole of each file that some of the code came from.
fn source_of(drafts: &[Draft], sources: &Sources) -> Vec<SourceLine> {
    let rows = drafts.iter().flat_map(|draft| &draft.function.rows);
    let files: BTreeSet<&str> = rows.filter_map(|row| Some(sources.get(row.pos)?.file)).collect();
    let lines = (1..).map(|number| Line::default().plus(number)).map_while(|id| Some((id, sources.get(id)?)));
    let wanted = lines.filter(|(_, line)| files.contains(line.file));
    wanted
        .map(|(id, line)| SourceLine { file: line.file.into(), number: line.number, text: line.text.into(), id })
        .collect()
}

impl Draft {
    fn finish(mut self, program: &Program, index: usize, listing: &[String], counts: Option<&Counts>) -> Function {
        let routine = &program.routines[index];
        if let Some(counts) = counts {
            runs::count_blocks(&mut self, program, routine, counts.of_routine(index));
        }
        let mut insts = routine.insts.iter().enumerate();
        let assembly =
            listing.iter().map(|line| match line.strip_prefix('\t').and_then(|text| Some((text, insts.next()?))) {
                None => AssemblyLine { text: line.clone(), kind: LABEL, row: None, runs: None },
                Some((text, (at, inst))) => AssemblyLine {
                    text: text.to_owned(),
                    kind: inst.origin.name(),
                    row: inst.source.expand().map(|source| self.row_of(source, inst)),
                    runs: counts.map(|counts| counts.of_routine(index)[at]),
                },
            });
        let cost = Cost::of_routine(program, index, counts, Duration::ZERO);
        let cause = |((name, origin), count): ((_, Origin), _)| Cause { name, origin: origin.name(), count };
        Function {
            name: function_name(&program.module, self.symbol),
            was_run: counts.is_some(),
            executed: cost.executed,
            overhead: OVERHEAD.into_iter().zip(cost.causes).map(cause).collect(),
            assembly: assembly.collect(),
            ..self.function
        }
    }
}
