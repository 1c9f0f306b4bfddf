//! The explanation as text: each function's code beside its live ranges and pressure, then its spills.

use std::fmt::{Display, Formatter, Result};

use super::listing::OWN_LANES;
use super::{Explanation, Function, LABEL, Row, SourceLine};
use crate::table::{Table, grouped, printable};

const LEGEND: &str = "┬ defined  ┼ used  ┴ last used  │ in a register  ┊ in memory  · to be made again  \
                      ▶ stored  ◀ loaded  ◆ moved  ! more values than registers";
/// Longer instructions push their registers out of line.
const WIDEST_CODE: usize = 44;

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter) -> Result {
        writeln!(f, "{}: `{}` with {} registers\n{LEGEND}", printable(&self.program), self.allocator, self.registers)?;
        self.functions.iter().try_for_each(|function| {
            function.summary(f)?;
            function.listing(f, &self.source)?;
            function.spills(f, &self.source)
        })
    }
}

impl Function {
    fn summary(&self, f: &mut Formatter) -> Result {
        let causes: Vec<String> = self.overhead.iter().map(|it| format!("{} {}", it.name, grouped(it.count))).collect();
        let counted = if self.was_run { "executed" } else { "in the code" };
        writeln!(
            f,
            "\n{}: {} instructions {counted}; {}",
            printable(&self.name),
            grouped(self.executed),
            causes.join(", ")
        )?;
        for (bank, name) in self.banks() {
            writeln!(
                f,
                "pressure: up to {} {name} values live, for {} registers",
                self.peak(bank),
                self.available[bank]
            )?;
        }
        writeln!(f)
    }

    fn peak(&self, bank: usize) -> u32 {
        self.rows.iter().map(|row| row.pressure[bank]).max().unwrap_or_default()
    }

    /// Those that the function uses.
    fn banks(&self) -> impl Iterator<Item = (usize, &'static str)> {
        ["int", "float"].into_iter().enumerate().filter(|&(bank, _)| self.peak(bank) > 0)
    }

    fn listing(&self, f: &mut Formatter, source: &[SourceLine]) -> Result {
        let (lanes, banks) = (self.lanes(), self.banks().collect::<Vec<_>>());
        let mut named: Vec<_> = self.values.iter().filter_map(|value| Some((value.lane?, &value.name))).collect();
        named.sort_unstable();
        let is_spaced = named.len() <= OWN_LANES;
        let draw = |marks: &[char]| -> String {
            if is_spaced { marks.iter().flat_map(|&mark| [mark, ' ']).collect() } else { marks.iter().collect() }
        };
        let margin = 6 * banks.len() + 2;
        for (lane, name) in named.iter().filter(|_| is_spaced) {
            writeln!(f, "{:margin$}{}╭ {name}", "", draw(&vec!['╷'; *lane]))?;
        }
        let heading: String = banks.iter().map(|(_, name)| format!("{name:>5} ")).collect();
        writeln!(f, "{}", heading.trim_end())?;

        let width = self.rows.iter().map(|row| row.text.chars().count()).max().unwrap_or_default().min(WIDEST_CODE);
        let mut shown = None;
        for (index, row) in self.rows.iter().enumerate() {
            if let Some(line) = row.line.filter(|&line| shown.replace(line) != Some(line)) {
                let SourceLine { number, text, .. } = &source[line];
                writeln!(f, "{:margin$}{}     ; {number}: {}", "", draw(&lanes.above[index]), printable(text.trim()))?;
            }
            for &(bank, _) in &banks {
                let is_over = row.pressure[bank] as usize > self.available[bank];
                write!(f, "{:>5}{}", row.pressure[bank], if is_over { '!' } else { ' ' })?;
            }
            let code = match (row.kind, self.blocks[row.block].runs) {
                (LABEL, Some(runs)) => format!("{}  (runs: {})", row.text, grouped(runs)),
                (LABEL, None) => row.text.clone(),
                _ => format!("{:>3} {:width$}  {}", if row.is_edit() { "+" } else { "" }, row.text, row.places),
            };
            writeln!(f, "  {} {}", draw(&lanes.marks[index]), printable(code.trim_end()))?;
        }
        Ok(())
    }

    fn lanes(&self) -> Lanes {
        let count = self.values.iter().filter_map(|value| value.lane).max().map_or(0, |last| last + 1);
        let mut halves = vec![vec![' '; count]; 2 * self.rows.len()];
        for (value, lane) in self.values.iter().filter_map(|value| Some((value, value.lane?))) {
            // Homes in memory come first, so a register shows over them.
            let homes = value.homes.iter().map(|it| (it.start, it.end, if it.register.is_some() { '│' } else { '┊' }));
            for (start, end, mark) in value.live.iter().map(|&(start, end)| (start, end, '·')).chain(homes) {
                halves[start..end].iter_mut().for_each(|half| half[lane] = mark);
            }
        }
        let mut lanes = Lanes { above: Vec::new(), marks: Vec::new() };
        for (row, halves) in self.rows.iter().zip(halves.chunks(2)) {
            let mut marks = halves[1].clone();
            for (operand, lane) in row.operands.iter().filter_map(|it| Some((it, self.values[it.value as usize].lane?)))
            {
                marks[lane] = match row.kind {
                    "spill" | "save" => '▶',
                    "move" => '◆',
                    _ if row.is_edit() => '◀',
                    _ if operand.is_def => '┬',
                    _ if halves[1][lane] == ' ' => '┴',
                    _ => '┼',
                };
            }
            lanes.above.push(halves[0].clone());
            lanes.marks.push(marks);
        }
        lanes
    }

    fn spills(&self, f: &mut Formatter, source: &[SourceLine]) -> Result {
        let spill = |row: &Row| {
            let block = &self.blocks[row.block];
            let line = row.line.map_or(String::new(), |line| format!(", line {}", source[line].number));
            let runs = block.runs.map_or(String::new(), |runs| format!(", {}×", grouped(runs)));
            Some(vec![row.text.clone(), format!("{}{line}{runs}", block.name), row.reason.clone()?])
        };
        let rows: Vec<_> = self.rows.iter().filter_map(spill).collect();
        if rows.is_empty() {
            return writeln!(f, "\nNothing is spilled.");
        }
        write!(f, "\n{}", Table { header: ["what", "where", "why"].map(str::to_owned).into(), rows, names: 3 })
    }
}

impl Row {
    fn is_edit(&self) -> bool {
        ![LABEL, "program"].contains(&self.kind)
    }
}

/// One mark for each lane, in each row and just above it.
struct Lanes {
    above: Vec<Vec<char>>,
    marks: Vec<Vec<char>>,
}
