//! The command line, as a user meets it.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

const HELLO: &str = include_str!("../examples/hello.nova");
const CHATTERS: &str = "#include <stdio.h>\nint main(void) { for (;;) puts(\"again\"); }";
const EXTERNAL: [&str; 2] = ["spim", "qemu"];

/// A scratch folder that holds `main.c`.
struct Folder(TempDir);

#[derive(Debug)]
struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(source: &str) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.write("main.c", source);
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nova"));
        command.args(line.split_whitespace()).current_dir(self.0.path()).env("TMPDIR", self.0.path());
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        command
    }

    fn nova(&self, line: &str) -> Outcome {
        outcome(&mut self.command(line))
    }

    fn start(&self, line: &str) -> Child {
        self.command(line).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }
}

fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Outcome {
    /// Checks for success with no message, and gives standard output.
    #[track_caller]
    fn ok(self) -> String {
        assert!(self.status == 0 && self.stderr.is_empty(), "{self:?}");
        self.stdout
    }

    #[track_caller]
    fn says(self, status: i32, words: &str) -> Outcome {
        assert!(self.status == status && self.stderr.contains(words), "{self:?}");
        self
    }
}

#[test]
fn build_names_its_output_after_the_first_file() {
    let folder = Folder::with("int twice(int); int main(void) { return twice(VALUE); }");
    folder.write("my.part.nova", "int twice(int n) { return 2 * n; }");
    assert_eq!(folder.nova("build my.part.nova main.c -DVALUE=4").ok(), "");
    assert_eq!(folder.names(), ["main.c", "my.part.nova", "my.part.s"]);
    assert_eq!(folder.nova("build my.part.nova main.c -D VALUE=4 -o -").ok(), folder.read("my.part.s"));
    folder.nova("run main.c my.part.nova -DVALUE=4").says(8, "");
}

#[test]
fn hello_world_is_short() {
    let assembly = Folder::with(HELLO).nova("build main.c -o -").ok();
    assert!(assembly.lines().count() <= 50, "{assembly}");
}

#[test]
fn the_output_is_the_same_with_any_number_of_threads() {
    let function = |n: u32| {
        format!(
            "int f{n}(int x) {{ long long sum = x; for (int i = 0; i < x; i++) sum += a[i] / (sum | {n}) + f{}(i);
             switch (x) {{ case 0: return 4; case 1: return {n}; case 2: return 9; case 3: return 1; case 4: return 7; }}
             return sum; }}\n",
            n / 8
        )
    };
    let folder = Folder::with(&format!("int a[99];\n{}", (0..300).map(function).collect::<String>()));
    let [one, two, seven] = ["1", "2", "7"].map(|threads| {
        outcome(folder.command("build main.c --library --verify -o -").env("RAYON_NUM_THREADS", threads)).stdout
    });
    assert!(one.contains("f299:") && one == two && one == seven);
}

#[test]
fn a_failed_build_leaves_the_earlier_output() {
    let folder = Folder::with("int main(void) { return x; }");
    folder.write("main.s", "earlier");
    folder.nova("build main.c").says(1, "main.c:1:25");
    assert_eq!(folder.read("main.s"), "earlier");
    assert_eq!(folder.names(), ["main.c", "main.s"]);
}

#[test]
fn no_build_overwrites_an_input() {
    let folder = Folder::with("#include \"answer.h\"\nint main(void) { return ANSWER; }");
    folder.write("answer.h", "#define ANSWER 0");
    for output in ["main.c", "./main.c", "answer.h"] {
        folder.nova(&format!("build main.c -o {output}")).says(2, "is an input");
    }
    folder.nova("run main.c").ok();
}

#[test]
fn files_that_cannot_be_used_are_named() {
    let folder = Folder::with(HELLO);
    folder.nova("check absent.c").says(1, "absent.c");
    folder.nova("build main.c -o absent/main.s").says(1, "cannot write `absent/main.s`");
    folder.nova("build main.c -o /dev/null").ok();
}

#[test]
fn a_wrong_command_line_has_status_2() {
    let folder = Folder::with(HELLO);
    for (line, words) in [
        ("", "Usage"),
        ("build", "FILE"),
        ("build main.c -O3", "possible values: 0, 1, 2"),
        ("build main.c --regs 3", "4 or more"),
        ("build main.c --regalloc best", "spill-all"),
        ("build main.c --target x86_64-linux-gnu", "mipsel-linux-gnu"),
        ("run main.c --sim spim --stats", "built-in simulator"),
        ("run main.c --sim spim --target mips-linux-gnu", "--sim qemu"),
    ] {
        folder.nova(line).says(2, words);
    }
}

#[test]
fn an_emitted_stage_is_accepted_as_input() {
    let folder = Folder::with(HELLO);
    for (stage, name) in [("ir", "main.ir"), ("mir", "main.mir"), ("mir", "OTHER.MIR")] {
        folder.write(name, &folder.nova(&format!("build main.c --emit {stage}")).ok());
        assert_eq!(folder.nova(&format!("run {name}")).ok(), "Hello, world!\n");
    }
}

#[test]
fn a_small_recursion_that_is_unfolded_many_times_compiles() {
    let folder = Folder::with(HELLO);
    let text = "internal fn @g(i32) {
        b0(%p: i32):
            %done = eq %p, 255
            branch %done, b1, b2
        b1:
            return
        b2:
            %next = load i32 [%p] !int
            call @g(%next) : (i32)
            call @g(%next) : (i32)
            call @g(%p) : (i32)
            return
        }
        fn @f(i32) {
        b0(%p: i32):
            call @g(%p) : (i32)
            return
        }";
    folder.write("walk.ir", text);
    assert!(folder.nova("build walk.ir --library --verify -o -").ok().contains("\nf:"));
}

#[test]
fn a_constant_is_made_again_only_after_a_long_stretch_without_it() {
    for (statements, times) in [(10, 1), (500, 2)] {
        let stretch = "if (*p & 1) *p = 0;".repeat(statements);
        let folder = Folder::with(&format!("void f(volatile int *p) {{ *p = 12345; {stretch} *p = 12345; }}"));
        let outcome = folder.nova("build main.c --library --emit mir");
        assert_eq!(outcome.ok().matches("li 12345").count(), times);
    }
}

#[test]
fn a_recursive_function_may_fix_only_some_of_its_parameters() {
    let folder = Folder::with(HELLO);
    let text = "fn @sum(%step: $v0, %count) {
            blez %count, done
            %fewer = addiu %count, -1
            %rest: $v0 = call @sum, %step: $v0, %fewer
            %total = addu %rest, %step
            ret %total: $v0
        done:
            ret %count: $v0
        }
        fn @main() {
            %step = li 7
            %count = li 6
            %total: $v0 = call @sum, %step: $v0, %count
            ret %total: $v0
        }";
    folder.write("sum.mir", text);
    assert_eq!(folder.nova("run sum.mir --verify").status, 42);
}

#[test]
fn lists_and_reports_go_to_their_streams() {
    let folder = Folder::with(HELLO);
    let listed = folder.nova("allocators").ok();
    assert!(listed.lines().map(|line| line.split(' ').next().unwrap()).eq(nova::ALLOCATORS.iter().map(|it| it.name())));
    assert!(folder.nova("completions bash").ok().contains("--regalloc"));
    let summary = folder.nova("--help").ok();
    for command in ["build", "run", "check", "compare", "explain"] {
        let help = folder.nova(&format!("{command} --help")).ok();
        assert!(summary.contains(help.lines().next().unwrap()) && help.contains("--target"), "{help}");
    }
    assert_eq!(folder.nova("check main.c").ok(), "");
    assert_eq!(folder.nova("run main.c --stats").says(0, "reloads").stdout, "Hello, world!\n");
    folder.nova("build main.c --time-passes").says(0, "total");
}

#[test]
fn colour_is_for_terminals_and_obeys_no_color() {
    let folder = Folder::with("int main(void) { return x; }");
    let is_coloured = |vars: &[&str]| {
        outcome(folder.command("check main.c").envs(vars.iter().map(|name| (name, "1")))).stderr.contains('\x1b')
    };
    assert!(!is_coloured(&[]) && is_coloured(&["CLICOLOR_FORCE"]) && !is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn build_gives_the_flags_that_a_large_program_needs() {
    let folder = Folder::with("volatile char big[3000000]; int main(void) { big[2999999] = 7; return big[2999999]; }");
    let note = folder.nova("build main.c").says(0, "-sdata").stderr;
    let command: Vec<&str> = note.split('`').nth(1).unwrap().split(' ').collect();
    let spim = outcome(Command::new(command[0]).args(&command[1..]).current_dir(folder.0.path()));
    assert_eq!((spim.status, spim.stderr.as_str()), (7, ""));
    folder.nova("run main.c --sim spim").says(7, "");
}

#[test]
fn a_failure_in_spim_is_not_a_success() {
    let faults =
        "#include <stdio.h>\nint *volatile p; int main(void) { printf(\"before\"); *p = 1; printf(\"after\"); }";
    assert_eq!(Folder::with(faults).nova("run main.c --sim spim").says(1, "reported a failure").stdout, "before");
    let overflows = "void f(int n) { volatile char a[50000]; a[0] = n; f(n + 1); a[1] = 0; } int main(void) { f(0); }";
    Folder::with(overflows).nova("run main.c --sim spim").says(1, "reported a failure");
    let jumps = "void (*volatile f)(void); int main(void) { f(); }";
    Folder::with(jumps).nova("run main.c --sim spim").says(1, "reported a failure");
    Folder::with(faults).nova("run main.c --sim qemu").says(139, "signal 11");
}

#[test]
fn a_missing_tool_names_its_package() {
    let folder = Folder::with(HELLO);
    for (sim, words) in [("spim", "install spim"), ("qemu", "install binutils-mipsel-linux-gnu"), ("mars", "MARS_JAR")]
    {
        let mut command = folder.command(&format!("run main.c --sim {sim}"));
        outcome(command.env("PATH", folder.0.path()).env_remove("SPIM").env_remove("MARS_JAR")).says(1, words);
    }
}

#[test]
fn an_endless_program_meets_the_step_limit() {
    Folder::with(CHATTERS).nova("run main.c --step-limit 1000").says(124, "after 1000 instructions");
}

#[test]
fn a_prompt_appears_before_input_is_awaited() {
    let source = "#include <stdio.h>\nint main(void) { int n; printf(\"n? \"); scanf(\"%d\", &n); return n; }";
    for sim in ["builtin", "spim", "qemu"] {
        let folder = Folder::with(source);
        let mut child = folder.start(&format!("run main.c --sim {sim}"));
        let mut prompt = [0; 3];
        child.stdout.as_mut().unwrap().read_exact(&mut prompt).unwrap();
        child.stdin.as_mut().unwrap().write_all(b"5\n").unwrap();
        assert_eq!((&prompt, child.wait().unwrap().code()), (b"n? ", Some(5)), "{sim}");
    }
}

#[test]
fn a_closed_pipe_ends_a_run_quietly() {
    for sim in ["builtin", "spim", "qemu"] {
        let folder = Folder::with(CHATTERS);
        let mut child = folder.start(&format!("run main.c --sim {sim}"));
        assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "again");
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(141), &b""[..]), "{sim}");
    }
}

#[test]
fn an_interrupt_leaves_nothing_behind() {
    for sim in EXTERNAL {
        let folder = Folder::with("#include <stdio.h>\nvolatile int n; int main(void) { puts(\"go\"); for (;;) n++; }");
        let mut child = folder.start(&format!("run main.c --sim {sim}"));
        child.stdout.as_mut().unwrap().read_exact(&mut [0; 3]).unwrap();
        let simulator = fs::read_to_string(format!("/proc/{0}/task/{0}/children", child.id())).unwrap();
        assert!(Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status().unwrap().success());
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert!(!Path::new("/proc").join(simulator.trim()).exists(), "{sim} is still running");
        assert_eq!(folder.names(), ["main.c"]);
    }
}
