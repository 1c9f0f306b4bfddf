//! The measurements of `docs/performance.md` and `docs/library.md`. Each prints a Markdown table.
//!
//! Needs: Debian's MIPS GCC, binutils and QEMU on the path.

mod compiler;
mod counting;
mod interfaces;
mod library;
mod quality;
mod shapes;
mod timing;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
pub use interfaces::interfaces;
pub use library::library;
pub use quality::quality;
pub use timing::{growth, speed};

/// The programs in a folder, in order.
fn programs_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut programs: Vec<PathBuf> = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    programs.retain(|path| path.extension().is_some_and(|extension| extension == "nova"));
    programs.sort();
    ensure!(!programs.is_empty(), "{} has no .nova files", folder.display());
    Ok(programs)
}

fn name_of(program: &Path) -> String {
    program.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn geometric_mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value.ln(), count + 1.0));
    f64::exp(sum / count)
}

fn print_heading(columns: &[&str]) {
    println!("| {} |\n|---|{}", columns.join(" | "), "---:|".repeat(columns.len() - 1));
}
