//! Reads source files, or one file of SSA or of machine IR.

use std::path::{Path, PathBuf};

use nova_frontend::Diagnostic;
use nova_ir::text::ParseError;
use nova_mips::{Target, mir};

use super::Pipeline;
use crate::Error;

pub(crate) enum Input {
    Ssa(nova_ir::Module),
    Machine(mir::Module),
}

type Parser = fn(&str) -> Result<Input, ParseError>;

fn parser_for(file: &Path) -> Option<Parser> {
    match file.extension()?.to_ascii_lowercase().to_str()? {
        "ir" => Some(|text| nova_ir::text::parse_module(text).map(Input::Ssa)),
        "mir" => Some(|text| nova_mips::text::parse_module(text).map(Input::Machine)),
        _ => None,
    }
}

impl Pipeline {
    pub fn read(&mut self, files: &[PathBuf]) -> Result<Input, Error> {
        match files.iter().find_map(|file| Some((file, parser_for(file)?))) {
            None => self.read_source(files).map(Input::Ssa),
            Some((file, parse)) if files.len() == 1 => self.read_text(file, parse),
            Some((file, _)) => {
                Err(self.refuse(format_args!("`{}` is a whole module, so it must be the only input", file.display())))
            }
        }
    }

    fn read_source(&mut self, files: &[PathBuf]) -> Result<nova_ir::Module, Error> {
        let inputs: Vec<_> = files.iter().cloned().map(nova_frontend::Input::Path).collect();
        let options = nova_frontend::Options {
            target: self.options.target.name().to_owned(),
            endian: self.options.target.endian(),
            include_dirs: self.options.include_dirs.clone(),
            confines_includes: false,
            definitions: self.options.defines.clone(),
            is_library: self.options.library,
        };
        let output =
            self.monitor.run("front-end", None, || nova_frontend::compile(&inputs, &options, &nova_runtime::Headers));
        self.diagnostics.extend(output.diagnostics);
        self.files_read.extend(output.files_read);
        let module = output.module.ok_or(Error::Input)?;
        self.monitor.verified("front-end", &module)?;
        Ok(module)
    }

    fn read_text(&mut self, file: &Path, parse: Parser) -> Result<Input, Error> {
        let bytes = std::fs::read(file)
            .map_err(|error| self.refuse(format_args!("cannot read `{}`: {error}", file.display())))?;
        self.files_read.push(file.to_owned());
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let checked = self.monitor.run("front-end", None, || parse(&text)).and_then(|input| {
            let (Input::Ssa(module) | Input::Machine(mir::Module { shared: module, .. })) = &input;
            nova_mips::text::target_of(module, &text).map(|_| input)
        });
        checked.map_err(|ParseError { message, span }| {
            self.diagnostics.push(Diagnostic::error_in(&file.to_string_lossy(), &text, span, message));
            Error::Input
        })
    }
}

/// The target that a module was made for, which has been checked.
pub(super) fn target_of(module: &nova_ir::Module) -> Target {
    module.target.parse().expect("reading checks the target")
}
