//! `nova explain`.

use clap::Args;
use nova::{ExplainError, Inquiry, Level, Options};

use super::measuring::{Measuring, ProgramInput};
use super::{Compilation, Failure, output};

#[derive(Args)]
#[command(mut_arg("verify", |arg| arg.hide(true)))]
pub struct Explain {
    /// Only this function; if -O2 would inline it away and no level is given, at -O1
    #[arg(long, value_name = "NAME")]
    function: Option<String>,

    #[command(flatten)]
    measuring: Measuring,

    #[command(flatten)]
    compilation: Compilation,
}

impl Explain {
    pub fn execute(&self) -> Result<(), Failure> {
        let Compilation { files, settings, .. } = &self.compilation;
        let options = Options { library: self.measuring.library, ..self.compilation.options() };
        let mut inputs = Vec::new();
        let mut explain = |level| {
            let options = Options { level, ..options.clone() };
            let inquiry = Inquiry { options, function: self.function.clone(), step_limit: self.measuring.step_limit };
            inquiry.run(files, ProgramInput::default(), |session| {
                settings.report(session);
                inputs.extend_from_slice(session.files_read());
            })
        };
        let explanation = match explain(options.level) {
            Err(ExplainError::NoSuchFunction { name, .. }) if settings.level.is_none() => {
                let mut explanation = explain(Level::O1).map_err(|error| failure(error, Level::O1))?;
                explanation.notes.push(format!("-O2 leaves no function `{name}`, so this is at -O1"));
                explanation
            }
            outcome => outcome.map_err(|error| failure(error, options.level))?,
        };
        match &self.measuring.html {
            Some(path) => output::write(path, explanation.html().as_bytes(), &inputs)?,
            None => output::print(explanation.to_string().as_bytes())?,
        }
        explanation.notes.iter().for_each(|note| output::note(note));
        Ok(())
    }
}

fn failure(error: ExplainError, level: Level) -> Failure {
    let advice = match &error {
        ExplainError::Compile(error) => return error.clone().into(),
        ExplainError::NoSuchFunction { .. } if level == Level::O2 => ". -O2 inlines most functions, and -O1 keeps them",
        ExplainError::NoSuchFunction { .. } => {
            ". One that nothing calls is kept only by `--library`, unless it is static"
        }
        ExplainError::NoFunctions => "",
    };
    Failure::Error(format!("{error}{advice}"))
}
