//! Knows which pass is at work on which function, times the passes, and verifies SSA between them.

use std::fmt::Display;
use std::time::{Duration, Instant};

use nova_ir::{Function, Module, Symbol, verify};

use crate::{Error, Options};

pub(crate) struct Monitor {
    pub timings: Vec<(&'static str, Duration)>,
    is_timing: bool,
    is_verifying: bool,
    pass: &'static str,
    started: Option<Instant>,
    function: Option<Symbol>,
    /// The name of each symbol that was known when the current stage began, since a panic loses the module.
    names: Vec<String>,
    /// The first rule that a pass broke.
    broken: Option<Error>,
}

impl Monitor {
    pub fn new(options: &Options) -> Monitor {
        Monitor {
            timings: Vec::new(),
            is_timing: options.time_passes,
            is_verifying: options.verify,
            pass: "start",
            started: None,
            function: None,
            names: Vec::new(),
            broken: None,
        }
    }

    pub fn learn_names(&mut self, module: &Module) {
        self.names.clear();
        self.names.extend(module.symbols().values().map(|symbol| symbol.name().to_owned()));
    }

    /// Ends the last pass, and starts this one.
    #[inline]
    pub fn begin(&mut self, pass: &'static str, function: Option<Symbol>) {
        self.stop();
        (self.pass, self.function) = (pass, function);
        self.started = self.is_timing.then(Instant::now);
    }

    #[inline]
    pub fn stop(&mut self) {
        let Some(started) = self.started.take() else { return };
        match self.timings.iter_mut().find(|(pass, _)| *pass == self.pass) {
            Some((_, total)) => *total += started.elapsed(),
            None => self.timings.push((self.pass, started.elapsed())),
        }
    }

    /// An error that blames the current pass.
    pub fn internal_error(&self, message: impl Display) -> Error {
        let function = self.function.and_then(|symbol| self.names.get(symbol.as_u32() as usize)).cloned();
        self.broken.clone().unwrap_or_else(|| Error::Internal {
            pass: self.pass,
            function,
            message: message.to_string(),
        })
    }

    /// Verifies a module if that is asked for, and reports any rule that has been broken so far.
    pub fn verified(&mut self, module: &Module) -> Result<(), Error> {
        nova_opt::Observer::after_pass(self, self.pass, module, None);
        self.broken.take().map_or(Ok(()), Err)
    }
}

impl nova_opt::Observer for Monitor {
    fn before_pass(&mut self, pass: &'static str, function: Option<Symbol>) {
        self.begin(pass, function);
    }

    fn after_pass(&mut self, pass: &'static str, module: &Module, function: Option<(Symbol, &Function)>) {
        if !self.is_verifying || self.broken.is_some() {
            return;
        }
        self.stop();
        let verdict = match function {
            Some((symbol, func)) => verify::function(func).map_err(|error| (symbol, error)),
            None => verify::module(module),
        };
        self.broken = verdict.err().map(|(symbol, error)| Error::Internal {
            pass,
            function: Some(module.name_of(symbol).to_owned()),
            message: error.to_string(),
        });
    }
}
