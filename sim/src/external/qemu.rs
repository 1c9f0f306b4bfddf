//! QEMU's Linux user mode, after the GNU assembler and linker.

use std::path::Path;
use std::process::Command;

use nova_ir::Endian;

use super::process::Tool;
use super::{ASSEMBLY, Error, Job};

pub fn run(job: &Job, folder: &Path) -> Result<u8, Error> {
    let target = job.program.target;
    for (tool, args) in [("as", [ASSEMBLY, "-o", "program.o"]), ("ld", ["program.o", "-o", "program"])] {
        let tool = format!("{target}-{tool}");
        let mut command = Command::new(&tool);
        command.args(args);
        if Tool::new(command, &format!("binutils-{target}")).run(folder, job.interrupted)? != 0 {
            return Err(Error::Failed(tool));
        }
    }
    let mut command = Command::new(if target.endian() == Endian::Little { "qemu-mipsel" } else { "qemu-mips" });
    command.arg("program").args(job.args);
    Tool::new(command, "qemu-user").run(folder, job.interrupted)
}
