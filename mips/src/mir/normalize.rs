//! Brings a function that a person wrote into the form that allocation needs.

use cranelift_entity::{EntitySet, SecondaryMap};
use nova_ir::graph::{Cfg, Dominators, Frequencies, Loops};
use nova_ir::{Block, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::verify::VerifyError;
use super::{BlockData, Function, Imm, Operand, Place, Reg, Table, VReg};
use crate::{Opcode, PReg};

impl Function {
    /// Empties unreachable blocks, splits critical edges, gives a register that is assigned more than once a name for
    /// each assignment, and estimates the frequencies unless every block has one.
    pub fn normalize(&mut self) -> Result<(), VerifyError> {
        self.join_table_jumps();
        let cfg = Cfg::new(self);
        if let Some(&from) = cfg.predecessors(self.entry()).first() {
            return Err(VerifyError::at(
                self.terminator(from),
                "nothing may jump to the entry block; give the loop a label other than `b0`",
            ));
        }
        for block in self.blocks.keys().filter(|&block| !cfg.is_reachable(block)) {
            self[block] = BlockData::default();
            self.insts.clear(block);
        }
        // Nothing that is reached can jump through a table that names a block which is not.
        let dead = self.tables.values_mut().filter(|targets| targets.iter().any(|&to| !cfg.is_reachable(to)));
        dead.for_each(Vec::clear);
        let has_frequencies = cfg.order().iter().all(|&block| self[block].frequency > 0.0);
        self.split_critical_edges(&cfg);
        let cfg = Cfg::new(self);
        if !has_frequencies {
            let frequencies = Frequencies::new(&cfg, &Loops::new(&cfg, &Dominators::new(&cfg)), |_, _| ());
            cfg.order().iter().for_each(|&block| self[block].frequency = frequencies.of(block));
        }
        self.rename_assignments(&cfg)
    }

    /// Sends all the jumps through one table by way of one block, since splitting an edge changes the table's entry.
    fn join_table_jumps(&mut self) {
        let mut jumpers: SecondaryMap<Table, Vec<Block>> = SecondaryMap::new();
        for block in self.blocks.keys() {
            let jump = self.insts[block].last().filter(|last| last.opcode == Opcode::JumpTable);
            if let Some(Place::Table(table)) = jump.and_then(|jump| jump.imm.place()) {
                jumpers[table].push(block);
            }
        }
        for blocks in jumpers.values().filter(|blocks| blocks.len() > 1) {
            let (address, first) = (self.add_vreg(Type::I32), blocks[0]);
            let mut jump = self.terminator(first).clone();
            jump.operands[0] = Operand::read(address);
            let frequency = blocks.iter().map(|&block| self[block].frequency).fold(0.0, f32::max);
            let joined = BlockData { successors: self[first].successors.clone(), frequency, ..BlockData::default() };
            let joined = self.blocks.push(joined);
            self.insts.push(joined, jump);
            for &block in blocks {
                let old = self.insts.pop(block).expect("it ends in a jump");
                let mut copy = old.beside(Opcode::Move, &[PReg::ZERO; 2], Imm::None).with_origin(old.origin);
                (copy.operands[0], copy.operands[1]) = (Operand::write(address), old.operands[0]);
                self.insts.extend(block, [copy, old.beside(Opcode::Jump, &[], Imm::None).with_origin(old.origin)]);
                self[block].successors = [joined][..].into();
            }
        }
    }

    fn split_critical_edges(&mut self, cfg: &Cfg) {
        for &from in cfg.order() {
            let terminator = self.terminator(from).clone();
            let mut between = FxHashMap::default();
            for (way, &to) in cfg.successors(from).iter().enumerate() {
                if terminator.opcode != Opcode::Jump && cfg.predecessors(to).len() > 1 {
                    let frequency = (self[from].frequency / cfg.successors(from).len() as f32).min(self[to].frequency);
                    self[from].successors[way] = self.add_jump_block(to, frequency, &terminator);
                    between.insert(to, self[from].successors[way]);
                }
            }
            self.redirect(from, |to| between.get(&to).copied().unwrap_or(to));
        }
    }

    /// Every join gets a parameter for each such variable that is live there, and then those that merge nothing go.
    fn rename_assignments(&mut self, cfg: &Cfg) -> Result<(), VerifyError> {
        let variables = self.reassigned(cfg);
        if variables.is_empty() {
            return Ok(());
        }
        let live_in = self.live_variables(cfg, &variables)?;
        let mut at_exit: SecondaryMap<Block, FxHashMap<VReg, VReg>> = SecondaryMap::new();
        let mut added = Vec::new();
        for &block in cfg.order() {
            let mut current = FxHashMap::default();
            let mut data = std::mem::take(&mut self[block]);
            let mut assign = |variable: &mut VReg, current: &mut FxHashMap<VReg, VReg>| {
                if variables.contains(*variable) {
                    let version = self.vregs.push(self.vregs[*variable]);
                    current.insert(std::mem::replace(variable, version), version);
                }
            };
            data.params.iter_mut().for_each(|param| assign(param, &mut current));
            for &variable in &live_in[block] {
                if let &[only] = cfg.predecessors(block) {
                    current.insert(variable, at_exit[only][&variable]);
                } else {
                    data.params.push(variable);
                    data.params.last_mut().into_iter().for_each(|param| assign(param, &mut current));
                    added.push((block, variable));
                }
            }
            for inst in &mut self.insts[block] {
                for defs in [false, true] {
                    for operand in inst.operands.iter_mut().filter(|op| op.access.is_def() == defs) {
                        match &mut operand.reg {
                            Reg::Virtual(vreg) if defs => assign(vreg, &mut current),
                            Reg::Virtual(vreg) => *vreg = current.get(vreg).copied().unwrap_or(*vreg),
                            Reg::Physical(_) => {}
                        }
                    }
                }
            }
            data.args.iter_mut().for_each(|arg| *arg = current.get(arg).copied().unwrap_or(*arg));
            (self[block], at_exit[block]) = (data, current);
        }
        for (block, variable) in added {
            cfg.predecessors(block).iter().for_each(|&from| self[from].args.push(at_exit[from][&variable]));
        }
        while self.drop_idle_params(cfg) {}
        Ok(())
    }

    fn reassigned(&self, cfg: &Cfg) -> EntitySet<VReg> {
        let (mut once, mut again) = (EntitySet::new(), EntitySet::new());
        for &block in cfg.order() {
            let defs = self.insts[block]
                .iter()
                .flat_map(|inst| &inst.operands)
                .filter(|op| op.access.is_def())
                .filter_map(|op| op.vreg());
            again.extend(defs.chain(self[block].params.iter().copied()).filter(|&vreg| !once.insert(vreg)));
        }
        again
    }

    fn live_variables(
        &self,
        cfg: &Cfg,
        variables: &EntitySet<VReg>,
    ) -> Result<SecondaryMap<Block, Vec<VReg>>, VerifyError> {
        let (mut written, mut pending) = (FxHashSet::default(), Vec::new());
        for &block in cfg.order() {
            let data = &self[block];
            written.extend(data.params.iter().map(|&param| (block, param)));
            for inst in &self.insts[block] {
                let args = data.args.iter().copied().filter(|_| inst.opcode == Opcode::Jump);
                let uses = inst.operands.iter().filter(|op| op.access.is_use()).filter_map(|op| op.vreg()).chain(args);
                let exposed = uses.filter(|&vreg| variables.contains(vreg) && !written.contains(&(block, vreg)));
                pending.extend(exposed.map(|vreg| (block, vreg, inst)));
                written.extend(
                    inst.operands.iter().filter(|op| op.access.is_def()).filter_map(|op| Some((block, op.vreg()?))),
                );
            }
        }
        let (mut live_in, mut seen): (SecondaryMap<Block, Vec<VReg>>, _) = (SecondaryMap::new(), FxHashSet::default());
        while let Some((block, variable, user)) = pending.pop() {
            if block == self.entry() {
                return Err(VerifyError::at(user, "this reads a value that some path has not assigned"));
            }
            if seen.insert((block, variable)) {
                live_in[block].push(variable);
                let earlier = cfg.predecessors(block).iter().filter(|&&from| !written.contains(&(from, variable)));
                pending.extend(earlier.map(|&from| (from, variable, user)));
            }
        }
        live_in.values_mut().for_each(|variables| variables.sort_unstable());
        Ok(live_in)
    }

    /// Replaces each parameter that only ever gets one other value by that value, and says whether there were any.
    fn drop_idle_params(&mut self, cfg: &Cfg) -> bool {
        let mut replaced: FxHashMap<VReg, VReg> = FxHashMap::default();
        let resolve = |replaced: &FxHashMap<VReg, VReg>, vreg| {
            std::iter::successors(Some(vreg), |vreg| replaced.get(vreg).copied()).last().unwrap_or(vreg)
        };
        for &block in cfg.order() {
            let predecessors = cfg.predecessors(block);
            if predecessors.iter().any(|&from| self[from].args.len() != self[block].params.len()) {
                continue;
            }
            for index in (0..self[block].params.len()).rev() {
                let param = self[block].params[index];
                let mut others = predecessors
                    .iter()
                    .map(|&from| resolve(&replaced, self[from].args[index]))
                    .filter(|&arg| arg != param);
                if let Some(only) = others.next().filter(|&first| others.all(|arg| arg == first)) {
                    replaced.insert(param, only);
                    self[block].params.remove(index);
                    predecessors.iter().for_each(|&from| _ = self[from].args.remove(index));
                }
            }
        }
        for (block, data) in &mut self.blocks {
            data.args.iter_mut().for_each(|arg| *arg = resolve(&replaced, *arg));
            for operand in self.insts[block].iter_mut().flat_map(|inst| &mut inst.operands) {
                operand.reg = operand.vreg().map_or(operand.reg, |vreg| resolve(&replaced, vreg).into());
            }
        }
        !replaced.is_empty()
    }
}
