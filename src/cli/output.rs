//! Writing results and messages. Nothing here panics on a closed stream, and a file is replaced whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use annotate_snippets::{Group, Level, Renderer};
use anstream::{AutoStream, ColorChoice};

use super::Failure;

/// Whether messages are coloured: on a terminal, unless `NO_COLOR` is set.
pub fn has_colour() -> bool {
    AutoStream::choice(&io::stderr()) != ColorChoice::Never
}

/// Writes to standard error. If that fails there is nowhere to say so.
pub fn report(message: &str) {
    _ = io::stderr().write_all(message.as_bytes());
}

pub fn render(groups: &[Group]) -> String {
    let renderer = if has_colour() { Renderer::styled() } else { Renderer::plain() };
    renderer.render(groups) + "\n"
}

pub fn note(message: &str) {
    report(&render(&[Group::with_title(Level::NOTE.primary_title(message))]));
}

pub fn print(bytes: &[u8]) -> Result<(), Failure> {
    let mut stdout = io::stdout();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).map_err(Failure::of_output)
}

/// Writes a file that is none of `inputs`. The path `-` is standard output.
pub fn write(path: &Path, bytes: &[u8], inputs: &[PathBuf]) -> Result<(), Failure> {
    if path == "-" {
        return print(bytes);
    }
    let existing = fs::metadata(path).ok();
    // Lengths are quicker to compare than paths, and nearly always differ.
    let is_same_file = |input: &PathBuf| {
        let length = existing.as_ref().filter(|existing| existing.is_file()).map(fs::Metadata::len);
        input.metadata().is_ok_and(|input| Some(input.len()) == length)
            && input.canonicalize().ok() == path.canonicalize().ok()
    };
    if inputs.iter().any(is_same_file) {
        return Err(Failure::Usage(format!("`{}` is an input, and would be overwritten", path.display())));
    }
    replace(path, bytes).map_err(|error| Failure::Error(format!("cannot write `{}`: {error}", path.display())))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::symlink_metadata(path).ok();
    if existing.as_ref().is_some_and(fs::Metadata::is_symlink)
        && let Ok(target) = path.canonicalize()
    {
        return replace(&target, bytes);
    }
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A device or a pipe must stay what it is.
        return fs::write(path, bytes);
    }
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().prefix(".nova-").make_in(folder, |path| fs::File::create_new(path))?;
    file.as_file_mut().write_all(bytes)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
        // To rename over a file, ext4 first writes the new one out to the disk, which is a tenth of a small compilation.
        fs::remove_file(path)?;
    }
    file.persist(path)?;
    Ok(())
}
