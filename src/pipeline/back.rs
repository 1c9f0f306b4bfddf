//! From machine IR to final code, callees before callers, so that each call can be fitted to what its callee became.

use std::time::{Duration, Instant};

use nova_ir::Module;
use nova_mips::code::{Program, Routine};
use nova_mips::mir::{self, Function};
use nova_regalloc::{Allocation, Conventions, Problem, Trace};

use super::Pipeline;
use super::input::target_of;
use crate::{Error, Level};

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
    pub fn generate(&mut self, module: mir::Module, watcher: &mut dyn Watcher) -> Result<Program, Error> {
        let routines = self.routines(&module.shared, module.functions, watcher)?;
        self.monitor.begin("lay-out-data", None);
        let options = self.emit_options(&module.shared);
        nova_emit::link(module.shared, routines, options).map_err(|error| self.refuse(error))
    }

    /// The module as allocation leaves it.
    pub fn allocated(&mut self, module: mir::Module) -> Result<mir::Module, Error> {
        let mut functions: Vec<Function> = Vec::new();
        self.routines(&module.shared, module.functions, &mut functions)?;
        functions.sort_by_key(|func| func.symbol);
        Ok(mir::Module { shared: module.shared, functions })
    }

    fn emit_options(&self, module: &Module) -> nova_emit::Options {
        let target = target_of(module);
        nova_emit::Options {
            target,
            delay_slots: target.is_linux() || self.options.delay_slots,
            optimize: self.options.level > Level::O0,
            library: self.options.library,
        }
    }

    fn routines(
        &mut self,
        module: &Module,
        functions: Vec<Function>,
        watcher: &mut dyn Watcher,
    ) -> Result<Vec<Routine>, Error> {
        self.monitor.learn_names(module);
        self.monitor.begin("bind-calls", None);
        let (options, emit_options) = (&self.options, self.emit_options(module));
        let mut conventions =
            Conventions::new(&functions, options.registers, options.is_tailored(), options.level == Level::O2);
        let groups = nova_regalloc::call_groups(&functions);
        let mut functions: Vec<Option<Function>> = functions.into_iter().map(Some).collect();
        let mut routines = Vec::with_capacity(functions.len());
        for group in groups {
            let mut group: Vec<Function> = group.into_iter().filter_map(|index| functions[index].take()).collect();
            self.monitor.begin("bind-calls", Some(group[0].symbol));
            conventions.prepare(&mut group);
            let mut framed = Vec::with_capacity(group.len());
            for func in &mut group {
                let allocated = self.allocate(module, func, &conventions, watcher)?;
                framed.push(self.lower_frame(module, allocated)?);
            }
            conventions.publish(group.iter().zip(framed.iter().map(|(func, _)| func)));
            for (mut func, frame_bytes) in framed {
                func.preserved = conventions.preserved_by(&func);
                self.monitor.begin("finish", Some(func.symbol));
                routines.push(nova_emit::finish(func, frame_bytes, emit_options));
            }
        }
        Ok(routines)
    }

    fn allocate(
        &mut self,
        module: &Module,
        func: &mut Function,
        conventions: &Conventions,
        watcher: &mut dyn Watcher,
    ) -> Result<Function, Error> {
        let (allocator, symbol) = (self.options.allocator, func.symbol);
        self.monitor.begin("pose-problem", Some(symbol));
        let registers = conventions.registers(func);
        self.options.callee_saved_strategy().apply(func, &registers);
        let problem = Problem::new(func, registers, target_of(module))
            .map_err(|error| self.refuse(format_args!("in `{}`, {error}", module.name_of(symbol))))?;

        self.monitor.begin("allocate", Some(symbol));
        let mut trace = if watcher.wants_trace(module, func) { Trace::recording() } else { Trace::default() };
        let started = Instant::now();
        let allocation = allocator.allocate(&problem, &mut trace);
        let time = started.elapsed();
        if self.options.verify {
            self.monitor.begin("check-allocation", Some(symbol));
            let blame = |error: nova_regalloc::CheckError| {
                format!("`{}` is wrong: {}", allocator.name(), error.display(&problem, module))
            };
            nova_regalloc::check(&problem, &allocation).map_err(|error| self.monitor.internal_error(blame(error)))?;
        }

        self.monitor.begin("rewrite", Some(symbol));
        let rewritten = nova_regalloc::rewrite(&problem, &allocation);
        watcher.allocated(Allocated {
            module,
            problem: &problem,
            allocation: &allocation,
            trace,
            rewritten: &rewritten,
            time,
        });
        Ok(rewritten)
    }

    fn lower_frame(&mut self, module: &Module, mut func: Function) -> Result<(Function, u32), Error> {
        if self.options.level > Level::O0 {
            self.monitor.begin("clean-up", Some(func.symbol));
            nova_emit::clean_up(&mut func);
        }
        self.monitor.begin("lower-frame", Some(func.symbol));
        match nova_emit::lower_frame(&mut func) {
            Some(bytes) => Ok((func, bytes)),
            None => Err(self
                .refuse(format_args!("the local variables of `{}` take more than 2 GiB", module.name_of(func.symbol)))),
        }
    }
}
