//! From SSA to machine IR: linking the library, optimising, legalising and selecting instructions.

use nova_ir::{Access, Function, Linkage, Module, Op, Pos, Signature, Symbol, Type, Width, parallel};
use nova_mips::code::START;
use nova_mips::mir::{self, Place};
use nova_mips::{Bank, PReg, RegisterFile};

use super::Pipeline;
use super::input::target_of;
use crate::{Error, Level};

impl Pipeline {
    /// Links and optimises a module, and gives what outside code can reach in it.
    pub fn optimize(&mut self, module: &mut Module) -> Result<Vec<Symbol>, Error> {
        let roots = self.link(module)?;
        let options = self.optimizer_options(module, roots, self.options.level);
        nova_opt::optimize(module, &options, &self.monitor);
        self.monitor.verified("optimize", module)?;
        Ok(options.roots)
    }

    fn link(&mut self, module: &mut Module) -> Result<Vec<Symbol>, Error> {
        let start = module.find_in_library(START).filter(|&start| module.function(start).is_some());
        let roots = self.monitor.run("link", None, || {
            if self.options.library {
                let is_exported = |&it: &Symbol| module.linkage(it) == Linkage::Public && module.is_defined(it);
                let exported: Vec<Symbol> = module.symbols().keys().filter(is_exported).collect();
                nova_runtime::link(module, &exported).map(|_| exported)
            } else if let Some(start) = start {
                nova_runtime::link(module, &[start]).map(|_| vec![start])
            } else {
                nova_runtime::link_program(module).map(|start| vec![start])
            }
        });
        roots.map_err(|error| self.refuse(error))
    }

    fn optimizer_options(&self, module: &Module, roots: Vec<Symbol>, level: Level) -> nova_opt::Options {
        let target = target_of(module);
        let registers = RegisterFile::new(target.reserved().with(PReg::GP), self.options.registers);
        let count = |bank| registers.order(bank).len() as u32;
        nova_opt::Options {
            level,
            roots,
            int_registers: count(Bank::Int),
            float_registers: count(Bank::Float),
            release2: target.has_release2(),
        }
    }

    pub fn select(&mut self, mut module: Module, roots: Vec<Symbol>) -> Result<mir::Module, Error> {
        let level = self.options.level;
        let roots = self.legalize(&mut module, roots, level)?;
        let options = nova_isel::Options {
            target: target_of(&module),
            registers: self.options.registers,
            optimize: level > Level::O0,
            tailored: self.options.is_tailored(),
            small_data: level == Level::O2 && !self.options.library,
            library: self.options.library,
        };
        self.select_with(module, &roots, options)
    }

    /// Legalising asks for helpers from the library, which must be linked and legalised in their turn.
    fn legalize(&mut self, module: &mut Module, roots: Vec<Symbol>, level: Level) -> Result<Vec<Symbol>, Error> {
        let options = self.optimizer_options(module, roots, level);
        let mut waiting: Vec<Symbol> = module.defined_functions().map(|(symbol, _)| symbol).collect();
        while !waiting.is_empty() {
            nova_opt::legalize(module, &waiting, &options, &self.monitor);
            self.monitor.verified("legalize", module)?;
            let loaded = self.monitor.run("link", None, || nova_runtime::link(module, &options.roots));
            waiting = loaded.map_err(|error| self.refuse(error))?;
        }
        Ok(options.roots)
    }

    fn select_with(
        &self,
        mut module: Module,
        roots: &[Symbol],
        options: nova_isel::Options,
    ) -> Result<mir::Module, Error> {
        let plan = self.monitor.run("select", None, || nova_isel::Plan::new(&module, roots, options));
        let select = |(symbol, func)| {
            let name = module.name_of(symbol);
            let selected = self.monitor.run("select", Some(name), || plan.select(symbol, func));
            if self.options.verify {
                let verdict =
                    self.monitor.run("verify", Some(name), || mir::verify::function(&selected, options.target));
                verdict.map_err(|error| Error::internal("select", name, error))?;
            }
            Ok(selected)
        };
        let functions = parallel::map(module.defined_functions().collect(), |(_, func)| func.values.len(), select);
        let functions = functions.into_iter().collect::<Result<_, _>>()?;
        module.functions.clear();
        Ok(mir::Module { shared: module, functions })
    }

    /// Gives hand-written machine IR that has a `main` its start-up code, and what it calls in the library.
    pub fn complete(&mut self, mir::Module { mut shared, mut functions }: mir::Module) -> Result<mir::Module, Error> {
        let defines = |symbol: Option<Symbol>| functions.iter().any(|func| Some(func.symbol) == symbol);
        if self.options.library || defines(shared.find_in_library(START)) || !defines(shared.find("main")) {
            return Ok(mir::Module { shared, functions });
        }
        functions.iter().for_each(|func| shared.functions[func.symbol] = Some(Box::new(stand_in(func))));
        let data = shared.data.clone();
        let roots = self.link(&mut shared)?;
        let roots = self.legalize(&mut shared, roots, Level::O0)?;
        functions.iter().for_each(|func| shared.functions[func.symbol] = None);
        data.iter().filter(|(_, data)| data.is_some()).for_each(|(symbol, data)| shared.data[symbol].clone_from(data));
        let (target, registers) = (target_of(&shared), self.options.registers);
        let options =
            nova_isel::Options { target, registers, optimize: true, tailored: false, small_data: false, library: true };
        let library = self.select_with(shared, &roots, options)?;
        functions.extend(library.functions);
        Ok(mir::Module { shared: library.shared, functions })
    }
}

/// An SSA function that names the same symbols as one of machine IR, for the linker to follow.
fn stand_in(func: &mir::Function) -> Function {
    let mut stand_in = Function::new(Signature::new(&[], &[Type::I32]));
    for place in func.insts.iter().filter_map(|inst| inst.imm.place()) {
        if let Place::Symbol(symbol) = place {
            let load =
                Op::Load(stand_in.symbol_address(symbol, 0), Access { volatile: true, ..Access::plain(Width::U8, 0) });
            stand_in.append(stand_in.entry(), load, Type::I32, Pos::default());
        }
    }
    stand_in
}
