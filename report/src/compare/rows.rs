//! Flat rows for scripts, the same in JSON and in CSV.

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{Detail, Results};
use crate::Cost;

struct Row(Vec<(&'static str, Value)>);

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl Results {
    pub fn json(&self, detail: Detail) -> String {
        serde_json::to_string_pretty(&self.rows(detail)).expect("rows are plain data") + "\n"
    }

    pub fn csv(&self, detail: Detail) -> String {
        let rows = self.rows(detail);
        let header = rows.first().map(|row| row.0.iter().map(|&(name, _)| name.to_owned()).collect::<Vec<_>>());
        let records = rows.iter().map(|row| row.0.iter().map(|(_, value)| cell(value)).collect());
        let mut writer = csv::Writer::from_writer(Vec::new());
        for record in header.into_iter().chain(records) {
            writer.write_record(record).expect("rows have one length");
        }
        String::from_utf8_lossy(&writer.into_inner().expect("memory can be written")).into_owned()
    }

    fn rows(&self, detail: Detail) -> Vec<Row> {
        let mut rows = Vec::new();
        for program in &self.programs {
            for (contest, entry) in
                program.contests.iter().flat_map(|it| it.entries.iter().map(move |entry| (it, entry)))
            {
                let limit = contest.registers.to_string();
                let keys = [
                    ("program", Value::from(&*program.name)),
                    ("allocator", entry.allocator.into()),
                    ("registers", limit.parse::<u64>().map_or(Value::from(&*limit), Value::from)),
                ];
                let row = |function: Option<&str>, cost: Cost| {
                    let function = function.map(|name| ("function", name.into()));
                    let figures = cost.columns().map(|(name, figure)| (name, figure.into()));
                    Row(keys.iter().cloned().chain(function).chain(figures).collect())
                };
                match detail {
                    Detail::Program => rows.push(row(None, entry.total())),
                    Detail::Function => rows.extend(entry.functions.iter().map(|(name, cost)| row(Some(name), *cost))),
                }
            }
        }
        rows
    }
}

/// Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text. Where lists are separated
/// by semicolons or tabs, a cell may also start after one of those.
fn cell(value: &Value) -> String {
    let Value::String(text) = value else { return value.to_string() };
    let defuse = |part: &str| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@', '\t', '\r']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    text.split_inclusive([';', '\t', '\r', '\n']).map(defuse).collect()
}
