//! Chains copies of a loop's body into rounds. One more copy runs any trips that do not fill a round.

use nova_ir::BinaryOp::{Add, And, Mul, ShrUnsigned, Sub};
use nova_ir::{Block, Condition, Edge, Function, Probability, Terminator};
use rustc_hash::FxHashMap;

use super::candidate::Candidate;
use crate::cursor::{Build, Cursor};
use crate::loops::Shape;
use crate::loops::induction::Counter;
use crate::variables::Variables;

/// `blocks` are the loop's. SSA is left for `variables` to repair.
pub fn unroll(func: &mut Function, variables: &mut Variables, blocks: &[Block], candidate: Candidate, bodies: u32) {
    Unroller { func, variables, blocks, candidate }.unroll(bodies);
}

struct Unroller<'a> {
    func: &'a mut Function,
    variables: &'a mut Variables,
    blocks: &'a [Block],
    candidate: Candidate,
}

impl Unroller<'_> {
    fn unroll(&mut self, bodies: u32) {
        let Shape { header, latch, back, .. } = self.candidate.shape;
        match (self.candidate.has_remainder(bodies), self.candidate.exit.step(self.func)) {
            (false, _) => {}
            (true, Some(step)) if self.candidate.exit.test == Condition::Ne => self.run_remainder_first(bodies, step),
            (true, _) => self.run_remainder_last(bodies),
        }
        let mut copies = vec![(header, latch)];
        copies.extend((1..bodies).map(|_| self.copy_loop()));
        for pair in copies.windows(2) {
            let mut onward = self.func[pair[0].1].terminator.edges()[back].clone();
            onward.block = pair[1].0;
            self.func[pair[0].1].terminator = Terminator::Jump(onward);
        }
        let last = &mut self.func[copies[copies.len() - 1].1].terminator;
        last.edges_mut()[back].block = header;
        match self.candidate.trips {
            Some(trips) if trips == bodies => *last = Terminator::Jump(last.edges()[1 - back].clone()),
            trips => set_chance(last, 1 - back, trips.map_or(10, |trips| 100 * bodies / trips)),
        }
    }

    /// A copy that is a loop of its own, as its header and its latch.
    fn copy_loop(&mut self) -> (Block, Block) {
        let copies: FxHashMap<Block, Block> =
            self.blocks.iter().map(|&block| (block, self.variables.duplicate(self.func, block))).collect();
        for block in self.blocks {
            for edge in self.func[copies[block]].terminator.edges_mut() {
                edge.block = copies.get(&edge.block).copied().unwrap_or(edge.block);
            }
        }
        (copies[&self.candidate.shape.header], copies[&self.candidate.shape.latch])
    }

    /// `bodies` is a power of two.
    fn run_remainder_first(&mut self, bodies: u32, step: i32) {
        let Candidate { shape, exit, .. } = self.candidate;
        let (header, latch) = self.copy_loop();
        let to_rounds = self.func[shape.preheader].terminator.edges()[0].clone();
        let to_remainder = Edge { block: header, ..to_rounds.clone() };
        let mut cursor = Cursor::at_end(self.func, shape.preheader);
        // The counter travels `trips * step`. Dividing by the step's odd part is multiplying by its inverse.
        let twos = step.trailing_zeros();
        let odd = step >> twos;
        let inverse = if odd % 8 == -1 { -1 } else { odd & 7 };
        let before = cursor.binary(Add, exit.counter.start, exit.lead.wrapping_sub(step));
        let distance = cursor.binary(Sub, exit.bound, before);
        let scaled_trips = cursor.binary(Mul, distance, inverse);
        let left_over = cursor.binary(And, scaled_trips, ((bodies - 1) << twos) as i32);
        let travel = cursor.binary(Mul, left_over, odd);
        let stop = cursor.binary(Add, before, travel);
        let has_remainder = cursor.compare(Condition::Ne, left_over, 0);
        cursor.branch(has_remainder, [to_remainder, to_rounds], Some(Probability::from_percent(50)));

        let between = self.func.add_block();
        self.func[between].end = self.func[latch].end;
        self.func[between].terminator = self.func[shape.latch].terminator.clone();
        shape.repeat_while(self.func, between, Condition::Ne, [exit.tested, exit.bound]);
        set_chance(&mut self.func[between].terminator, shape.back, 90);
        shape.repeat_while(self.func, latch, Condition::Ne, [exit.tested, stop]);
        self.func[latch].terminator.edges_mut()[1 - shape.back] = between.into();
        set_chance(&mut self.func[latch].terminator, 1 - shape.back, 200 / bodies);
        if bodies == 2 {
            self.func[latch].terminator = Terminator::Jump(between.into());
        }
    }

    /// For a counter that runs while it is below a bound. Rounds run while they leave at least one trip for the copy.
    fn run_remainder_last(&mut self, bodies: u32) {
        let Candidate { shape, exit, .. } = self.candidate;
        let ((header, latch), Counter { start, step, next, .. }) = (self.copy_loop(), exit.counter);
        set_chance(&mut self.func[latch].terminator, 1 - shape.back, 200 / bodies);
        let to_rounds = self.func[shape.preheader].terminator.edges()[0].clone();
        let to_remainder = Edge { block: header, ..to_rounds.clone() };
        let mut cursor = Cursor::at_end(self.func, shape.preheader);
        let distance = cursor.binary(Sub, exit.bound, start);
        let share = cursor.binary(ShrUnsigned, distance, bodies.ilog2() as i32);
        let (is_below, is_far) =
            (cursor.compare(exit.test, start, exit.bound), cursor.compare(Condition::LtUnsigned, step, share));
        let (has_round, round) = (cursor.binary(And, is_below, is_far), cursor.binary(Mul, step, bodies as i32));
        let limit = cursor.binary(Sub, exit.bound, round);
        cursor.branch(has_round, [to_rounds, to_remainder], Some(Probability::from_percent(80)));
        shape.repeat_while(self.func, shape.latch, exit.test, [next, limit]);
        let edges = self.func[shape.latch].terminator.edges_mut();
        edges[1 - shape.back] = Edge { block: header, ..edges[shape.back].clone() };
    }
}

fn set_chance(terminator: &mut Terminator, edge: usize, percent: u32) {
    if let Terminator::Branch { hint, .. } = terminator {
        let chance = Probability::from_percent(percent);
        *hint = Some(if edge == 0 { chance } else { chance.inverse() });
    }
}
