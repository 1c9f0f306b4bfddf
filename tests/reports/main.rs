//! `nova compare` and `nova explain`, as a user meets them.

mod compare;
mod explain;
mod library;
mod pages;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

/// Needs more than four registers, reads its input, and has text that a page must not take for markup.
const PROGRAM: &str = r#"#include <stdio.h>
/* </script><script>document.title = "obeyed"</script> <!-- <img src=x> */
static int mix(int rounds, int alpha, int beta) {
    int gamma = 3, delta = 5, sum = 0;
    for (int round = 0; round < rounds; round++) {
        if (round % 4 == 0)
            sum += alpha * gamma;
        alpha ^= delta + sum; beta += alpha; gamma -= beta; delta += gamma >> 1;
    }
    return sum;
}
int main(void) {
    int first = getchar();
    return mix(first, getchar(), 7) == 0;
}
"#;
/// Makes the loop run 100 times.
const INPUT: &str = "dx";

/// A scratch folder that holds `main.c`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.write("main.c", PROGRAM);
        folder.write("input", INPUT);
        folder.write("fibonacci.mir", include_str!("../../examples/fibonacci.mir"));
        folder.write("products.mir", include_str!("../../examples/sum_of_products.mir"));
        folder
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, text).unwrap();
        path
    }

    /// Checks the exit status, and gives standard output and standard error.
    #[track_caller]
    fn nova(&self, line: &str, status: i32) -> (String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nova"));
        command.args(line.split_whitespace()).current_dir(&self.0).env("NO_COLOR", "1");
        let output = command.stdin(fs::File::open(self.0.path().join("input")).unwrap()).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    fn prints(&self, line: &str) -> String {
        self.nova(line, 0).0
    }

    #[track_caller]
    fn says(&self, line: &str, status: i32, words: &str) {
        let (_, stderr) = self.nova(line, status);
        assert!(stderr.contains(words), "{stderr}");
    }
}
