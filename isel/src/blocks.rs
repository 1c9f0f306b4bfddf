//! Blocks, edges and terminators. An edge gets a block of its own if it is critical or carries arguments.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use nova_ir::graph::{Cfg, Lists};
use nova_ir::{Block, Edge, Op, Terminator, Value, estimate_frequencies, table};
use nova_mips::Opcode;
use nova_mips::mir::{BlockData, Imm, Insts, Part, Place};
use rustc_hash::FxHashMap;

use crate::memory::Address;
use crate::selector::Selector;

/// Which machine block stands for each SSA block and edge.
struct BlockMap {
    blocks: SecondaryMap<Block, PackedOption<Block>>,
    /// For each edge of a terminator with several, the machine block that it goes to first.
    edges: Lists<Block, Block>,
}

impl Selector<'_> {
    pub fn select_blocks(&mut self, cfg: &Cfg) {
        let (func, loops) = (self.func, self.loops);
        let map = self.create_blocks(cfg);
        self.out.insts = Insts::with_capacity(self.out.blocks.len(), func.values.len());
        for &block in loops.order().iter().rev() {
            let Some(target) = map.blocks[block].expand() else { continue };
            (self.block, self.pos) = (block, func[block].end);
            for (edge, &between) in func[block].terminator.edges().iter().zip(&map.edges[block]) {
                if map.blocks[edge.block] != between.into() && self.out.insts[between].is_empty() {
                    self.follow(between, edge, &map);
                    self.out.insts.extend(between, self.pending.drain(..));
                }
            }
            self.terminator(target, &map);
            self.flush_reversed(target);
            self.select_body(target);
            if block == func.entry() {
                self.pos = func.pos;
                self.entry();
                self.flush_reversed(target);
            } else {
                self.out[target].params = func[block].params.iter().map(|&param| self.home(param)).collect();
            }
            self.out.insts[target].reverse();
        }
    }

    fn create_blocks(&mut self, cfg: &Cfg) -> BlockMap {
        let (func, loops) = (self.func, self.loops);
        let frequencies = estimate_frequencies(func, cfg, loops);
        // With a return of its own, each path restores only what it saved, and a last call can be a tail call.
        let only_returns = |&&block: &&Block| {
            func[block].insts.is_empty()
                && matches!(func[block].terminator, Terminator::Return(_))
                && cfg.predecessors(block).len() > 1
        };
        self.duplicated.extend(loops.order().iter().filter(only_returns).copied());

        let mut blocks: SecondaryMap<Block, PackedOption<Block>> = table(func.blocks.len());
        self.out.blocks.reserve(2 * func.blocks.len());
        let mut first_stops = Vec::with_capacity(2 * func.blocks.len());
        for &block in loops.order().iter().filter(|&&block| !self.duplicated.contains(block)) {
            blocks[block] =
                self.out.blocks.push(BlockData { frequency: frequencies.of(block), ..Default::default() }).into();
            if let Terminator::Jump(_) = func[block].terminator {
                continue;
            }
            // The entries of a table that take the same edge share its block.
            let is_table = matches!(func[block].terminator, Terminator::Table { .. });
            let mut between: FxHashMap<&Edge, Block> = FxHashMap::default();
            for (index, edge) in func[block].terminator.edges().iter().enumerate() {
                let is_direct = edge.args.is_empty() && cfg.predecessors(edge.block).len() == 1;
                let stop = (!is_direct).then(|| {
                    let mut add = || self.out.blocks.push(BlockData::default());
                    let stop = if is_table { *between.entry(edge).or_insert_with(add) } else { add() };
                    self.out[stop].frequency += frequencies.of_edge(block, index);
                    stop
                });
                first_stops.push((block, edge.block, stop));
            }
        }
        let stops = first_stops.iter().map(|&(from, to, stop)| (from, stop.unwrap_or_else(|| blocks[to].unwrap())));
        BlockMap { edges: Lists::from_pairs(func.blocks.len(), stops), blocks }
    }

    /// Ends a machine block by taking an edge.
    fn follow(&mut self, from: Block, edge: &Edge, map: &BlockMap) {
        let target = &self.func[edge.block];
        if self.duplicated.contains(edge.block) {
            let argument =
                |value| target.params.iter().position(|&param| param == value).map_or(value, |at| edge.args[at]);
            let results: Vec<Value> = target.terminator.uses().map(argument).collect();
            return self.leave(&results);
        }
        self.out[from].args = edge.args.iter().map(|&arg| self.vreg(arg)).collect();
        self.out[from].successors.push(map.blocks[edge.block].unwrap());
        self.emit(Opcode::Jump, &[], Imm::None);
    }

    fn terminator(&mut self, from: Block, map: &BlockMap) {
        let stops = &map.edges[self.block];
        match &self.func[self.block].terminator {
            Terminator::Jump(edge) => self.follow(from, edge, map),
            Terminator::Branch { condition, .. } => {
                self.out[from].successors = stops.into();
                self.branch(*condition);
            }
            Terminator::Table { index, .. } => {
                let jumps = self.out.tables.push(stops.to_vec());
                self.out.jump_through(from, jumps);
                self.jump_by_index(Place::Table(jumps), *index);
            }
            Terminator::Return(results) => self.leave(results),
            Terminator::Trap => _ = self.emit(Opcode::Trap, &[], Imm::None),
            Terminator::Unreachable => _ = self.emit(Opcode::Unreachable, &[], Imm::None),
            Terminator::Switch { .. } => unreachable!("a switch is not legal for selection"),
        }
    }

    fn jump_by_index(&mut self, table: Place, index: Value) {
        // A table that starts at case `n` is indexed by `x - n`, which the load's offset can do instead.
        let (index, offset) = match self.func[index].op {
            Op::Binary(nova_ir::BinaryOp::Add, [base, shift], _) if self.facts[index].uses == 1 => self
                .func
                .as_int(shift)
                .filter(|shift| (-64..=0).contains(shift))
                .map_or((index, 0), |shift| (base, 4 * shift)),
            _ => (index, 0),
        };
        let index = self.reg(index);
        let scaled = self.temporary(Opcode::Sll, &[index], Imm::Int(2));
        let Address { base, offset } = self.static_address(table, offset, Some(scaled));
        let destination = self.temporary(Opcode::Lw, &[base], offset);
        self.emit(Opcode::JumpTable, &[destination.into()], Imm::Address(Part::Whole, table, 0));
    }
}
