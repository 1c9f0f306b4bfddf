//! `nova build` and `nova check`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use nova::{Options, Session, Stage};
use nova_mips::Target;
use nova_mips::code::Program;

use super::compiler::one_of;
use super::{Compilation, Failure, output};

#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    source: Check,

    /// Where to write; `-` is standard output [default: the first file's stem with .s]
    #[arg(short, long, value_name = "OUT", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,

    /// Stop at a stage and print it
    #[arg(long, value_name = "STAGE", value_parser = one_of(Stage::ALL, Stage::name))]
    emit: Option<Stage>,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    compilation: Compilation,

    /// No start-up code or library; export non-static names, which follow o32, to link with other code
    #[arg(long)]
    library: bool,
}

impl Check {
    pub fn execute(&self) -> Result<(), Failure> {
        self.compile(Session::check)
    }

    fn compile<T>(&self, work: impl FnOnce(&mut Session, &[PathBuf]) -> Result<T, nova::Error>) -> Result<T, Failure> {
        self.compilation.compile(Options { library: self.library, ..self.compilation.options() }, work)
    }
}

impl Build {
    pub fn execute(&self) -> Result<(), Failure> {
        let (text, program, inputs) = self.source.compile(|session, files| {
            let (text, program) = match self.emit {
                None | Some(Stage::Asm) => session.build(files).map(|it| (nova::assembly(&it), Some(it)))?,
                Some(stage) => (session.emit(files, stage)?, None),
            };
            Ok((text, program, session.files_read().to_vec()))
        })?;
        let path = self.output_path();
        output::write(&path, text.as_bytes(), &inputs)?;
        if let Some(program) = program.filter(|program| program.target == Target::Spim) {
            note_size_flags(&program, &path);
        }
        Ok(())
    }

    fn output_path(&self) -> PathBuf {
        match (&self.output, self.emit) {
            (Some(path), _) => path.clone(),
            (None, Some(_)) => "-".into(),
            (None, None) => {
                let mut name = self.source.compilation.files[0].file_stem().unwrap_or_default().to_owned();
                name.push(".s");
                name.into()
            }
        }
    }
}

fn note_size_flags(program: &Program, path: &Path) {
    let flags = nova_sim::external::spim_size_flags(program).join(" ");
    if !flags.is_empty() {
        let file = if path == "-" { Path::new("FILE") } else { path }.display();
        let note = format!("this is too large for SPIM's defaults; run it with `spim {flags} -file {file}`");
        output::note(&note);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use clap::Parser;
    use nova::Allocator;
    use nova::regalloc::{Allocation, Problem, Trace};

    use crate::cli::{Cli, Command};

    /// Fails on a function with a loop.
    struct Faulty;

    impl Allocator for Faulty {
        fn name(&self) -> &'static str {
            "faulty"
        }

        fn description(&self) -> &'static str {
            "panics"
        }

        fn allocate(&self, problem: &Problem, trace: &mut Trace) -> Allocation {
            assert!(problem.order().len() < 3, "too many blocks");
            nova::ALLOCATORS[0].allocate(problem, trace)
        }
    }

    #[test]
    fn an_internal_error_names_the_pass_and_the_function_and_writes_nothing() {
        // The larger program is compiled on several threads.
        for functions in [1, 2000] {
            let folder = tempfile::tempdir().unwrap();
            let [source, output] = ["main.c", "main.s"].map(|name| folder.path().join(name).display().to_string());
            let plain: String =
                (0..functions).map(|n| format!("int f{n}(int x) {{ return x * x + {n}; }}\n")).collect();
            fs::write(&source, plain + "void spin(volatile int *p) { while (*p) --*p; }").unwrap();
            let cli = Cli::parse_from(["nova", "build", "--library", &source, "-o", &output]);
            let Command::Build(mut build) = cli.command else { panic!("the command is `build`") };
            build.source.compilation.regalloc = &Faulty;

            let (message, status) = build.execute().unwrap_err().describe();
            for words in ["the pass `allocate`", "the function `spin`", "too many blocks", "open an issue"] {
                assert!(message.contains(words), "{message}");
            }
            assert_eq!((status, folder.path().read_dir().unwrap().count()), (101, 1));
        }
    }
}
