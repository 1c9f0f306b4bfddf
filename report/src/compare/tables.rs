//! The rankings.

use std::cmp::Reverse;
use std::fmt::Write;

use super::{Contest, Detail, Results, ratio};
use crate::Cost;
use crate::table::{Table, grouped, printable};

impl Results {
    /// A ranking for each program and number of registers, then the means if there are several programs.
    pub fn tables(&self, detail: Detail) -> String {
        let mut text = String::new();
        let mut add = |title: String, table: Table| {
            let gap = if text.is_empty() { "" } else { "\n" };
            _ = write!(text, "{gap}{}\n{table}", printable(&title));
        };
        for program in &self.programs {
            for contest in &program.contests {
                let title = format!("{}, {} registers", program.title(), contest.registers);
                add(title.clone(), ranking(contest));
                if detail == Detail::Function {
                    add(format!("{title}, by function"), by_function(contest));
                }
            }
        }
        for contests in self.by_registers().filter(|contests| contests.len() > 1) {
            let (count, registers) = (contests.len(), contests[0].registers);
            add(
                format!("geometric mean of {count} programs, {registers} registers, as ratios to the best"),
                means(&contests),
            );
        }
        text
    }
}

fn header(names: &[&str]) -> Vec<String> {
    let figures = Cost::default().columns().map(|(name, _)| name);
    let mut header: Vec<String> = names.iter().copied().chain(figures).map(str::to_owned).collect();
    header.insert(names.len() + 1, "ratio".to_owned());
    header
}

fn row(names: &[&str], cost: &Cost, best: u64) -> Vec<String> {
    let figures = cost.columns().map(|(_, figure)| grouped(figure));
    let mut row: Vec<String> = names.iter().map(|&name| name.to_owned()).chain(figures).collect();
    row.insert(names.len() + 1, format!("{:.3}", ratio(cost.executed, best)));
    row
}

pub(super) fn ranking(contest: &Contest) -> Table {
    let ranked = contest.ranked();
    let rows = ranked.iter().map(|(entry, cost)| {
        let rank = 1 + ranked.partition_point(|(_, other)| other.executed < cost.executed);
        row(&[&rank.to_string(), entry.allocator], cost, ranked[0].1.executed)
    });
    Table { header: header(&["#", "allocator"]), rows: rows.collect(), names: 2 }
}

/// The functions that ran, with the most overhead first, and the allocators ranked within each.
pub(super) fn by_function(contest: &Contest) -> Table {
    let mut costs: Vec<(&str, &str, Cost)> = Vec::new();
    for entry in &contest.entries {
        costs.extend(entry.functions.iter().map(|(name, cost)| (&**name, entry.allocator, *cost)));
    }
    costs.sort_by_key(|&(name, _, cost)| (name, cost.executed));
    let mut functions: Vec<_> = costs.chunk_by(|a, b| a.0 == b.0).filter(|costs| costs[0].2.executed > 0).collect();
    functions.sort_by_key(|costs| Reverse(costs.iter().map(|(.., cost)| cost.overhead()).sum::<u64>()));
    let rows = functions.into_iter().flat_map(|costs| {
        costs.iter().map(|(name, allocator, cost)| row(&[name, allocator], cost, costs[0].2.executed))
    });
    Table { header: header(&["function", "allocator"]), rows: rows.collect(), names: 2 }
}

/// The geometric mean over the programs of each allocator's ratio to the best for that program.
pub(super) fn means(contests: &[&Contest]) -> Table {
    const FIGURES: [fn(&Cost) -> u64; 3] =
        [|cost| cost.executed, |cost| cost.code_bytes, |cost| cost.alloc_time.as_nanos() as u64];
    let mean = |index: usize, figure: fn(&Cost) -> u64| {
        let ratios = contests.iter().map(|it| ratio(figure(&it.entries[index].total()), it.least(figure)));
        (ratios.map(f64::ln).sum::<f64>() / contests.len() as f64).exp()
    };
    let entries = contests[0].entries.iter().enumerate();
    let mut means: Vec<_> =
        entries.map(|(index, entry)| (entry.allocator, FIGURES.map(|it| mean(index, it)))).collect();
    means.sort_by(|a, b| a.1[0].total_cmp(&b.1[0]));
    let rows = means.iter().map(|(allocator, figures)| {
        let rank = 1 + means.partition_point(|(_, other)| other[0] < figures[0]);
        [rank.to_string(), (*allocator).to_owned()].into_iter().chain(figures.map(|it| format!("{it:.3}"))).collect()
    });
    let header = ["#", "allocator", "executed", "code_bytes", "alloc_micros"].map(str::to_owned).into();
    Table { header, rows: rows.collect(), names: 2 }
}
