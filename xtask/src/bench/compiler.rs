//! Builds a static Linux program with nova or with a peer, which is given the whole program and `$gp`-relative code.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::process::{GCC, command, succeed};

const MACHINE: &str = "-march=mips32r2 -mno-abicalls -fno-pic -G8 -mno-check-zero-division";

#[derive(Clone, Copy)]
pub enum Compiler<'a> {
    Nova(&'a Path, &'a str),
    Gcc(&'a str),
    Llvm(&'a str),
}

impl Compiler<'_> {
    pub fn name(self) -> String {
        match self {
            Compiler::Nova(_, flags) => format!("nova {flags}").trim_end().to_owned(),
            Compiler::Gcc(flags) => format!("gcc {flags}"),
            Compiler::Llvm(level) => format!("LLVM -{level}"),
        }
    }

    /// Makes `part.o` and `program` in the folder.
    pub fn build(self, source: &Path, folder: &Path) -> Result<()> {
        fs::copy(source, folder.join("source.c"))?;
        let run =
            |program: &str, arguments: &str| succeed(command(300, program, arguments).current_dir(folder)).map(drop);
        match self {
            Compiler::Nova(nova, flags) => {
                run(
                    &nova.canonicalize()?.to_string_lossy(),
                    &format!("build source.c --target mipsel-linux-gnu {flags}"),
                )?;
                run("mipsel-linux-gnu-as", "source.s -o part.o")?;
                return run("mipsel-linux-gnu-ld", "part.o -o program");
            }
            Compiler::Gcc(flags) => run(GCC, &format!("{flags} -fwhole-program {MACHINE} -c source.c -o part.o"))?,
            Compiler::Llvm(level) => {
                run(
                    "clang-22",
                    &format!(
                        "--target=mipsel-linux-gnu -{level} {MACHINE} -Xclang -disable-llvm-passes -emit-llvm -c source.c"
                    ),
                )?;
                run(
                    "opt-22",
                    &format!(
                        "-passes=internalize,default<{level}> -internalize-public-api-list=main source.bc -o source.bc"
                    ),
                )?;
                let small_data = "-mattr=+noabicalls -mgpopt -mips-ssection-threshold=8 -membedded-data";
                run(
                    "llc-22",
                    &format!(
                        "-{level} -relocation-model=static {small_data} -mno-check-zero-division -filetype=obj source.bc -o part.o"
                    ),
                )?;
            }
        }
        run(GCC, "-static part.o -lm -o program")
    }
}
