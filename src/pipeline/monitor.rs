//! Watches the passes, on whichever thread they run: times them, verifies SSA between them, and knows which one failed.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use nova_ir::{Function, Module, Symbol, verify};

use crate::{Error, Options};

pub(crate) struct Monitor {
    timings: Option<Mutex<Vec<(&'static str, Duration)>>>,
    is_verifying: bool,
    /// The first rule that a pass broke.
    broken: OnceLock<Error>,
    /// The pass, and its function, out of which a panic first came.
    panicked: OnceLock<(&'static str, Option<String>)>,
}

/// A pass at work. It reports when it is dropped, so that it also does so in a panic.
struct Running<'a> {
    monitor: &'a Monitor,
    pass: &'static str,
    function: Option<&'a str>,
    started: Option<Instant>,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.monitor.panicked.get_or_init(|| (self.pass, self.function.map(str::to_owned)));
        }
        if let (Some(started), Some(timings)) = (self.started, &self.monitor.timings) {
            let (time, mut timings) = (started.elapsed(), timings.lock().unwrap_or_else(PoisonError::into_inner));
            match timings.iter_mut().find(|(pass, _)| *pass == self.pass) {
                Some((_, total)) => *total += time,
                None => timings.push((self.pass, time)),
            }
        }
    }
}

impl Monitor {
    pub fn new(options: &Options) -> Monitor {
        Monitor {
            timings: options.time_passes.then(Mutex::default),
            is_verifying: options.verify,
            broken: OnceLock::new(),
            panicked: OnceLock::new(),
        }
    }

    /// Does the work of a pass, on the function of that name or on the whole module.
    #[inline]
    pub fn run<T>(&self, pass: &'static str, function: Option<&str>, work: impl FnOnce() -> T) -> T {
        let _running = Running { monitor: self, pass, function, started: self.timings.is_some().then(Instant::now) };
        work()
    }

    pub fn timings(&self) -> Vec<(&'static str, Duration)> {
        self.timings.iter().flat_map(|timings| timings.lock().unwrap_or_else(PoisonError::into_inner).clone()).collect()
    }

    /// The error for a panic. A broken rule is the likelier cause than the pass that stumbled over it.
    pub fn blame(&mut self, message: &str) -> Error {
        let (pass, function) = self.panicked.take().unwrap_or(("driver", None));
        self.broken.take().unwrap_or_else(|| Error::Internal { pass, function, message: message.to_owned() })
    }

    /// Verifies what a pass has left, if that is asked for, and reports any rule that has been broken so far.
    pub fn verified(&mut self, pass: &'static str, module: &Module) -> Result<(), Error> {
        nova_opt::Observer::after_pass(self, pass, module, None);
        self.broken.take().map_or(Ok(()), Err)
    }
}

impl nova_opt::Observer for Monitor {
    fn run_pass(&self, pass: &'static str, function: Option<&str>, work: &mut dyn FnMut()) {
        self.run(pass, function, work);
    }

    fn after_pass(&self, pass: &'static str, module: &Module, function: Option<(Symbol, &Function)>) {
        if !self.is_verifying || self.broken.get().is_some() {
            return;
        }
        let verdict = match function {
            Some((symbol, func)) => verify::function(func).map_err(|error| (symbol, error)),
            None => verify::module(module),
        };
        if let Err((symbol, error)) = verdict {
            self.broken.get_or_init(|| Error::internal(pass, module.name_of(symbol), error));
        }
    }
}
