//! A table of names and figures, for the terminal or for a page.

use std::fmt;

use maud::{Markup, Render, html};

pub(crate) struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// How many columns at the left hold names. The others hold figures, and are set to the right.
    pub names: usize,
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lines = || std::iter::once(&self.header).chain(&self.rows);
        let width = |column: usize| lines().map(|cells| cells[column].chars().count()).max().unwrap_or_default();
        let widths: Vec<usize> = (0..self.header.len()).map(width).collect();
        for cells in lines() {
            let padded = cells.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
                if column < self.names { format!("  {cell:<width$}") } else { format!("  {cell:>width$}") }
            });
            writeln!(f, "{}", printable(padded.collect::<String>().trim_end()))?;
        }
        Ok(())
    }
}

impl Render for Table {
    fn render(&self) -> Markup {
        html! {
            div.scrolls { table {
                thead { tr { @for (column, cell) in self.header.iter().enumerate() {
                    th.figure[column >= self.names] { (cell) }
                } } }
                tbody { @for cells in &self.rows { tr { @for (column, cell) in cells.iter().enumerate() {
                    td.figure[column >= self.names] { (cell) }
                } } } }
            } }
        }
    }
}

/// Text that a terminal will show and not obey.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// A number with commas between its thousands.
pub(crate) fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
