//! Unrolling of counted innermost loops: several bodies share one exit test and one step of each counter.
//!
//! A loop with a small constant count becomes straight code. The whole program's other loops compete for one budget.

mod candidate;
mod rewrite;

use nova_ir::{Function, Type};

use self::candidate::{Candidate, MOST_BODIES, candidates, folding};
use crate::analysis::flow::Flow;
use crate::analysis::pressure::Room;
use crate::pass::{Change, Context};
use crate::program::budget::Offer;
use crate::variables::Variables;

/// A loop is replaced by straight code early on, for the sake of what then folds, if the code grows by at most this.
const SMALL_GROWTH: u32 = 24;
/// The same for a loop whose body is taken to run at least `HOT` times.
const HOT_GROWTH: u32 = 100;
const HOT: f32 = 300.0;

/// Removes the short loops of constant count that hardly grow, and hot ones in which tests or table look-ups then fold.
pub fn run_small(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    let is_table = |symbol| context.effects.is_read_only(context.module, symbol);
    unroll_each(func, &flow, |func, candidate| {
        let trips = candidate.trips.filter(|&trips| trips <= MOST_BODIES)?;
        let (folded, decided) = folding(func, flow.loops().blocks(candidate.shape.id), candidate, is_table);
        let is_hot = context.heat * flow.frequencies(func).of(candidate.shape.header) >= HOT;
        let growth = candidate.growth(trips).saturating_sub(trips * (folded - candidate.folded + decided));
        let limit = if trips <= 4 { HOT_GROWTH } else { HOT_GROWTH.min(12 * trips * decided) };
        (growth <= SMALL_GROWTH || (is_hot && growth <= limit)).then_some(trips)
    })
}

/// Unrolls each loop as far as the budget's price allows.
pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    unroll_each(func, &flow, |func, candidate| {
        let offers = candidate.offers(context.heat * flow.frequencies(func).of(candidate.shape.header));
        let (bodies, _) = offers.take_while(|(_, offer)| offer.worth() > context.price).last()?;
        // Values that bodies share make a loop that is short of registers shorter still.
        let is_crowded = bodies > 2
            && candidate.trips.is_none()
            && !Room::of_loop(func, &flow, candidate.shape.id, context.options).fits(Type::I32);
        Some(if is_crowded { 2 } else { bodies })
    })
}

/// What unrolling could gain in a function that is called `heat` times.
pub fn offers(func: &Function, flow: &Flow, heat: f32) -> Vec<Offer> {
    let of = |candidate: &Candidate| {
        candidate.offers(heat * flow.frequencies(func).of(candidate.shape.header)).collect::<Vec<_>>()
    };
    candidates(func, flow).iter().flat_map(of).map(|(_, offer)| offer).collect()
}

fn unroll_each(func: &mut Function, flow: &Flow, bodies: impl Fn(&Function, &Candidate) -> Option<u32>) -> Change {
    let plan = |candidate: Candidate| Some((bodies(func, &candidate)?, candidate));
    let plans: Vec<(u32, Candidate)> = candidates(func, flow).into_iter().filter_map(plan).collect();
    if plans.is_empty() {
        return Change::Nothing;
    }
    let mut variables = Variables::default();
    for (bodies, candidate) in plans {
        let blocks = flow.loops().blocks(candidate.shape.id);
        rewrite::unroll(func, &mut variables, blocks, candidate, bodies);
    }
    variables.repair(func, &Flow::new(func));
    Change::Graph
}
