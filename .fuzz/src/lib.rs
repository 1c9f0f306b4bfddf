//! What the fuzz targets share. A file may be refused, but it must never cause a panic or an internal error.

mod mutate;

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use nova::ir::text::ParseError;
use nova::{ALLOCATORS, Error, Level, Options, Session, Stage};
use tempfile::TempDir;

pub use self::mutate::mutate;

/// Writes a file in the one folder that the targets read from.
pub fn write(name: &str, bytes: &[u8]) -> PathBuf {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().expect("there is a temporary folder"));
    let path = FOLDER.path().join(name);
    // Overwriting a file would make the file system wait for the disk.
    _ = fs::remove_file(&path);
    fs::write(&path, bytes).expect("the temporary folder is writable");
    path
}

/// Checks that what was `printed` can be read again.
pub fn reparse<M>(printed: &str, parse: fn(&str) -> Result<M, ParseError>) {
    if let Err(error) = parse(printed) {
        panic!("{error}, at {:?} in what was printed:\n{printed}", error.span);
    }
}

/// Takes an `.ir` or `.mir` file to assembly, verifying each step.
///
/// The length picks the options, so that every input is a plain file that `nova` itself can be given.
pub fn build(name: &str, bytes: &[u8]) {
    const LEVELS: [Level; 4] = [Level::O0, Level::O1, Level::O2, Level::O2];
    let choice = bytes.len();
    let options = Options {
        level: LEVELS[choice % LEVELS.len()],
        allocator: ALLOCATORS[choice / LEVELS.len() % ALLOCATORS.len()],
        library: !bytes.windows(4).any(|word| word == b"main"),
        verify: true,
        ..Options::default()
    };
    let mut session = Session::new(options.clone());
    match session.emit(&[write(name, bytes)], Stage::Asm) {
        Ok(_) => {}
        Err(Error::Input) => assert!(session.diagnostics(false).contains("error"), "refused without a reason"),
        Err(error) => panic!("{error}, with {options:?}"),
    }
}
