//! From machine IR to final code, callees before callers, so that each call can be fitted to what its callee became.

use std::time::{Duration, Instant};

use nova_ir::{Module, parallel};
use nova_mips::code::{Program, Routine};
use nova_mips::mir::{self, Function};
use nova_regalloc::{Allocation, CallGroup, Conventions, Problem, Trace};

use super::input::target_of;
use super::{Monitor, Pipeline};
use crate::{Error, Level, Options};

/// One function's allocation.
pub struct Allocated<'a> {
    pub module: &'a Module,
    pub problem: &'a Problem<'a>,
    pub allocation: &'a Allocation,
    pub trace: Trace,
    /// The function with the allocation applied.
    pub rewritten: &'a Function,
    /// How long the allocator itself took.
    pub time: Duration,
}

/// Sees each allocation as it is made. `()` sees nothing.
pub trait Watcher {
    /// Whether the allocator should record its decisions for this function.
    fn wants_trace(&self, _module: &Module, _func: &Function) -> bool {
        false
    }

    fn allocated(&mut self, allocated: Allocated);
}

impl Watcher for () {
    fn allocated(&mut self, _: Allocated) {}
}

impl Watcher for Vec<Function> {
    fn allocated(&mut self, allocated: Allocated) {
        self.push(allocated.rewritten.clone());
    }
}

impl Pipeline {
    /// A watcher sees one function at a time, so with one there are no threads.
    pub fn generate(&mut self, module: mir::Module, watcher: Option<&mut dyn Watcher>) -> Result<Program, Error> {
        let framed = self.allocate_all(&module.shared, module.functions, watcher)?;
        let (target, shared) = (target_of(&module.shared), module.shared);
        let options = nova_emit::Options {
            target,
            delay_slots: target.is_linux() || self.options.delay_slots,
            optimize: self.options.level > Level::O0,
            library: self.options.library,
        };
        let finish = |Framed { func, frame_bytes }| -> Routine {
            let name = shared.name_of(func.symbol);
            self.monitor.run("finish", Some(name), || nova_emit::finish(func, frame_bytes, options))
        };
        let routines = parallel::map(framed, |framed| framed.func.insts.inst_count(), finish);
        let program = self.monitor.run("lay-out-data", None, || nova_emit::link(shared, routines, options));
        program.map_err(|error| self.refuse(error))
    }

    /// The module as allocation leaves it.
    pub fn allocated(&mut self, module: mir::Module) -> Result<mir::Module, Error> {
        let mut functions: Vec<Function> = Vec::new();
        self.allocate_all(&module.shared, module.functions, Some(&mut functions))?;
        functions.sort_by_key(|func| func.symbol);
        Ok(mir::Module { shared: module.shared, functions })
    }

    fn allocate_all(
        &mut self,
        module: &Module,
        functions: Vec<Function>,
        mut watcher: Option<&mut dyn Watcher>,
    ) -> Result<Vec<Framed>, Error> {
        let (options, monitor) = (&self.options, &self.monitor);
        let conventions =
            Conventions::new(&functions, options.registers, options.is_tailored(), options.level == Level::O2);
        let mut back_end = BackEnd { module, options, monitor, conventions, done: Vec::with_capacity(functions.len()) };
        let waves = monitor.run("bind-calls", None, || nova_regalloc::call_waves(functions));
        match waves.into_iter().try_for_each(|wave| back_end.wave(wave, &mut watcher)) {
            Ok(()) => Ok(back_end.done),
            Err(Stop::Refused(message)) => Err(self.refuse(message)),
            Err(Stop::Broken(error)) => Err(error),
        }
    }
}

/// A function with its registers and its frame.
struct Framed {
    func: Function,
    frame_bytes: u32,
}

enum Stop {
    /// The input asks for the impossible.
    Refused(String),
    Broken(Error),
}

struct BackEnd<'a> {
    module: &'a Module,
    options: &'a Options,
    monitor: &'a Monitor,
    conventions: Conventions,
    done: Vec<Framed>,
}

impl BackEnd<'_> {
    /// Allocates groups whose callees are all done.
    fn wave(&mut self, mut groups: Vec<CallGroup>, watcher: &mut Option<&mut dyn Watcher>) -> Result<(), Stop> {
        self.monitor.run("bind-calls", None, || groups.iter_mut().for_each(|group| self.conventions.prepare(group)));
        let functions = groups.iter_mut().flat_map(|group| &mut group.functions);
        let framed = match watcher {
            Some(watcher) => functions.map(|func| self.function(func, *watcher)).collect(),
            None => {
                parallel::map(functions.collect(), |func| func.insts.inst_count(), |func| self.function(func, &mut ()))
            }
        };
        let mut framed = framed.into_iter();
        for CallGroup { functions: group, .. } in &groups {
            let first = self.done.len();
            framed.by_ref().take(group.len()).try_for_each(|framed| framed.map(|framed| self.done.push(framed)))?;
            self.monitor.run("bind-calls", None, || {
                self.conventions.publish(group.iter().zip(self.done[first..].iter().map(|framed| &framed.func)));
                for Framed { func, .. } in &mut self.done[first..] {
                    func.preserved = self.conventions.preserved_by(func);
                }
            });
        }
        Ok(())
    }

    fn function(&self, func: &mut Function, watcher: &mut dyn Watcher) -> Result<Framed, Stop> {
        let BackEnd { module, options, monitor, .. } = *self;
        let name = module.name_of(func.symbol);
        let problem = monitor.run("pose-problem", Some(name), || {
            let registers = self.conventions.registers(func);
            options.callee_saved_strategy().apply(func, &registers);
            Problem::new(func, registers, target_of(module))
        });
        let problem = problem.map_err(|error| Stop::Refused(format!("in `{name}`, {error}")))?;
        let mut func = self.allocate(&problem, name, watcher)?;
        if options.level > Level::O0 {
            monitor.run("clean-up", Some(name), || nova_emit::clean_up(&mut func, &problem.cfg));
        }
        match monitor.run("lower-frame", Some(name), || {
            nova_emit::lower_frame(&mut func, &problem.cfg, options.level > Level::O0)
        }) {
            Some(frame_bytes) => Ok(Framed { func, frame_bytes }),
            None => Err(Stop::Refused(format!("the local variables of `{name}` take more than 2 GiB"))),
        }
    }

    fn allocate(&self, problem: &Problem, name: &str, watcher: &mut dyn Watcher) -> Result<Function, Stop> {
        let BackEnd { module, options, monitor, .. } = *self;
        let func = problem.function();
        let mut trace = if watcher.wants_trace(module, func) { Trace::recording() } else { Trace::default() };
        let started = Instant::now();
        let allocation = &monitor.run("allocate", Some(name), || options.allocator.allocate(problem, &mut trace));
        let time = started.elapsed();
        if options.verify {
            monitor.run("check-allocation", Some(name), || nova_regalloc::check(problem, allocation)).map_err(
                |error| {
                    let message =
                        format!("`{}` is wrong: {}", options.allocator.name(), error.display(problem, module));
                    Stop::Broken(Error::internal("check-allocation", name, message))
                },
            )?;
        }

        let rewritten = monitor.run("rewrite", Some(name), || nova_regalloc::rewrite(problem, allocation));
        watcher.allocated(Allocated { module, problem, allocation, trace, rewritten: &rewritten, time });
        Ok(rewritten)
    }
}
