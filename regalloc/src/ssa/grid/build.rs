//! Gives the values their columns, block after block in dominance order.
//!
//! When a block comes up, all that is live into it has a column, since its definition came earlier. Each value that the
//! block defines takes a column that is left, and is then followed back from its uses to mark where it is live. Two
//! values that meet in any block also meet where the later one is defined, so they never share a column.

use cranelift_entity::packed_option::ReservedValue;
use cranelift_entity::{EntityRef, PrimaryMap};
use nova_ir::Block;
use nova_mips::Bank;
use nova_mips::mir::{InstId, VReg};

use super::{
    Band, Cell, Edge, EdgeId, Grid, Handover, Lanes, Mention, Passage, Row, Shape, Step, Strip, StripData, Table,
    branch_before, each_lane,
};
use crate::Problem;
use crate::shared::DistantUses;

impl Grid {
    pub fn new(problem: &Problem) -> Grid {
        let blocks = problem.cfg.block_count();
        let grid = Grid {
            order: Vec::with_capacity(blocks),
            rows: vec![Row::default(); blocks].into(),
            strips: PrimaryMap::with_capacity(blocks + 1),
            homes: vec![(Cell::reserved_value(), 0); problem.vreg_count()].into(),
            values: Table::with_capacity(blocks + 1),
            steps: Vec::with_capacity(problem.inst_count()),
            mentions: Vec::with_capacity(problem.operand_count()),
            edges: Vec::with_capacity(2 * (blocks - 1)),
            passages: Vec::with_capacity(3 * (blocks - 1)),
            handovers: Vec::with_capacity(blocks - 1),
        };
        let uses = DistantUses::new(problem);
        let mut builder = Builder {
            problem,
            grid,
            uses: &uses,
            live_in: Vec::new(),
            strip_of: Vec::new(),
            vacancies: Default::default(),
            pending: Vec::with_capacity(blocks - 1),
            walk: Vec::with_capacity(blocks - 1),
        };
        let blocks = problem.order().iter().filter(|&&block| branch_before(problem, block).is_none());
        blocks.for_each(|&block| builder.add_row(block));
        (0..builder.grid.order.len()).for_each(|index| builder.add_edges(builder.grid.order[index]));
        let mut grid = builder.grid;
        // So far these have only said whether a block was reached.
        grid.rows.values_mut().for_each(|row| row.first_incoming = None);
        for (number, edge) in grid.edges.iter_mut().enumerate().rev() {
            edge.next_incoming = grid.rows[edge.to].first_incoming.replace(number as u32);
        }
        grid
    }
}

/// Where the block at hand puts its next value of one bank.
#[derive(Clone, Copy, Default)]
struct Vacancy {
    /// How many bands of the bank have been tried.
    bands: u32,
    /// What is left of the last of them.
    lanes: Lanes,
}

struct Builder<'a> {
    problem: &'a Problem<'a>,
    grid: Grid,
    uses: &'a DistantUses,
    /// By band and then by block. A band is empty until a value in it leaves its block.
    live_in: Vec<Vec<Lanes>>,
    /// By band, the strip of the block at hand, or else one that is not in its row.
    strip_of: Vec<Strip>,
    vacancies: [Vacancy; 2],
    /// The uses of the block's values in other blocks.
    pending: Vec<(Cell, Block)>,
    walk: Vec<Block>,
}

impl Builder<'_> {
    fn add_row(&mut self, block: Block) {
        let problem = self.problem;
        let first = self.grid.strips.next_key();
        for band in 0..self.live_in.len() {
            if let Some(&live_in) = self.live_in[band].get(block.index()).filter(|&&lanes| lanes != 0) {
                self.add_strip(band as Band, live_in);
            }
        }
        self.vacancies = Default::default();
        // The values that leave the block choose first, so that they stay in few bands.
        for &param in problem.params(block) {
            let cell = self.place(param, problem.bank(param), first);
            if self.uses.exist(param) {
                self.mark_uses(param, cell);
            }
        }
        for value in self.uses.results_leaving(block) {
            let cell = self.place(value, problem.bank(value), first);
            self.mark_uses(value, cell);
        }
        if !self.pending.is_empty() {
            self.spread_liveness(block);
        }
        let first_step = self.grid.steps.len() as u32;
        (0..).zip(problem.insts(block)).for_each(|(position, inst)| self.add_step(inst, position, first));
        if problem.cfg.successors(block).is_empty() {
            self.grid.steps.last_mut().expect("a block has a terminator").shape = Shape::Constrained;
        }
        let row = &mut self.grid.rows[block];
        row.strips = first.as_u32()..self.grid.strips.len() as u32;
        row.steps = first_step..self.grid.steps.len() as u32;
        self.grid.order.push(block);
    }

    #[inline]
    fn add_step(&mut self, inst: InstId, position: u32, first: Strip) {
        let (problem, start) = (self.problem, self.grid.mentions.len() as u32);
        let (operands, mut defs) = (problem.operands(inst), 0);
        for op in operands {
            let is_def = op.access.is_def();
            defs += u32::from(is_def);
            let is_new = is_def && !self.uses.exist(op.vreg);
            let cell = if is_new { self.place(op.vreg, op.bank, first) } else { self.cell(op.vreg) };
            self.grid.mentions.push(Mention { cell, position, bank: op.bank, is_def });
        }
        let shape = match (defs, operands) {
            _ if !problem.is_plain(inst) => Shape::Constrained,
            (0, _) => Shape::Effect,
            (1, [def]) if problem.remat_cost(def.vreg).is_some() => Shape::Constant,
            (1, [_, _]) if problem.as_copy(inst).is_some() => Shape::Copy,
            (1, [def, ..]) if def.access.is_def() => Shape::Result,
            _ => Shape::Constrained,
        };
        self.grid.steps.push(Step { inst, shape, first_use: start + defs, end: self.grid.mentions.len() as u32 });
    }

    #[inline]
    fn add_strip(&mut self, band: Band, live_in: Lanes) -> Strip {
        let strip = self.grid.strips.push(StripData { band, live_in });
        self.grid.values.push_strip(VReg::reserved_value());
        self.strip_of[band as usize] = strip;
        strip
    }

    /// The cell of a value in the block at hand.
    #[inline]
    fn cell(&self, value: VReg) -> Cell {
        let (home, band) = self.grid.homes[value];
        self.strip_in(band).cell(home.lane())
    }

    #[inline]
    fn strip_in(&self, band: Band) -> Strip {
        self.strip_of[band as usize]
    }

    /// Gives a value the lowest free column of the block whose strips start at `first`.
    #[inline(always)]
    fn place(&mut self, value: VReg, bank: Bank, first: Strip) -> Cell {
        while self.vacancies[bank as usize].lanes == 0 {
            self.open_band(bank, first);
        }
        let Vacancy { bands, lanes } = self.vacancies[bank as usize];
        let band = 2 * (bands - 1) + bank as Band;
        let cell = self.strip_in(band).cell(lanes.trailing_zeros() as usize);
        self.vacancies[bank as usize].lanes &= lanes - 1;
        (self.grid.homes[value], self.grid.values[cell]) = ((cell, band), value);
        cell
    }

    fn open_band(&mut self, bank: Bank, first: Strip) {
        let bands = self.vacancies[bank as usize].bands;
        let band = 2 * bands + bank as Band;
        if band as usize >= self.strip_of.len() {
            self.strip_of.resize(band as usize + 4, Strip::reserved_value());
        }
        let strip = Some(self.strip_in(band)).filter(|strip| (first..self.grid.strips.next_key()).contains(strip));
        let strip = strip.unwrap_or_else(|| self.add_strip(band, 0));
        self.vacancies[bank as usize] = Vacancy { bands: bands + 1, lanes: !self.grid.live_in(strip) };
    }

    /// Marks a value as live into the other blocks that use it.
    fn mark_uses(&mut self, value: VReg, cell: Cell) {
        let band = self.grid.strips[cell.strip()].band as usize;
        if band >= self.live_in.len() {
            self.live_in.resize_with(band + 1, Vec::new);
        }
        if self.live_in[band].is_empty() {
            self.live_in[band] = vec![0; self.problem.cfg.block_count()];
        }
        let live_in = &mut self.live_in[band][..];
        for block in self.uses.of(value) {
            if !cell.is_in(live_in[block.index()]) {
                live_in[block.index()] |= cell.bit();
                self.pending.push((cell, block));
            }
        }
    }

    /// Follows the values that a block defines back from their uses, all those of one strip together.
    fn spread_liveness(&mut self, home: Block) {
        let cfg = &self.problem.cfg;
        self.pending.sort_by_key(|(cell, _)| cell.strip());
        for uses in self.pending.chunk_by(|a, b| a.0.strip() == b.0.strip()) {
            let lanes = uses.iter().fold(0, |lanes, (cell, _)| lanes | cell.bit());
            let live_in = &mut self.live_in[self.grid.strips[uses[0].0.strip()].band as usize][..];
            // The marks on the block itself stop the walk there. Its row is made, so nothing else will read them.
            live_in[home.index()] |= lanes;
            self.walk.extend(uses.iter().map(|&(_, block)| block));
            while let Some(block) = self.walk.pop() {
                let live = live_in[block.index()] & lanes;
                for &from in cfg.predecessors(block) {
                    if live & !live_in[from.index()] != 0 {
                        live_in[from.index()] |= live;
                        self.walk.push(from);
                    }
                }
            }
        }
        self.pending.clear();
    }

    /// Also tells each block that is reached for the first time which values are live into it.
    fn add_edges(&mut self, from: Block) {
        let problem = self.problem;
        self.grid.strips(from).for_each(|strip| self.strip_of[self.grid.strips[strip].band as usize] = strip);
        let first_edge = self.grid.edges.len() as u32;
        let jumps = problem.jump_target(from).is_some();
        for &next in problem.cfg.successors(from) {
            // Only the blocks that split edges have no steps.
            let is_split = self.grid.rows[next].steps.is_empty();
            let to = if is_split { problem.cfg.successors(next)[0] } else { next };
            let is_jump = is_split || jumps;
            let site = if jumps { from } else { next };
            let (first_passage, first_handover) = (self.grid.passages.len() as u32, self.grid.handovers.len() as u32);
            let is_first = self.grid.rows[to].first_incoming.replace(first_edge).is_none();
            for strip in self.grid.strips(to) {
                let StripData { band, live_in: live @ 1.. } = self.grid.strips[strip] else { break };
                let passage = Passage { from: self.strip_in(band), to: strip, live };
                self.grid.passages.push(passage);
                if is_first {
                    let (known, values) = (self.grid.values[passage.from], &mut self.grid.values[strip]);
                    each_lane(live).for_each(|lane| values[lane] = known[lane]);
                }
            }
            for (&arg, &param) in problem.args(site).iter().zip(problem.params(to)) {
                self.grid.handovers.push(Handover { arg: self.cell(arg), param: self.grid.home(param) });
            }
            let passages = first_passage..self.grid.passages.len() as u32;
            let handovers = first_handover..self.grid.handovers.len() as u32;
            let id = EdgeId::new(self.grid.edges.len());
            self.grid.edges.push(Edge {
                id,
                from,
                to,
                site,
                is_jump,
                frequency: problem.frequency(site),
                passages,
                handovers,
                next_incoming: None,
            });
        }
        self.grid.rows[from].outgoing = first_edge..self.grid.edges.len() as u32;
    }
}
