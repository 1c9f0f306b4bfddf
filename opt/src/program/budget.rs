//! Shares out code size. Each way to grow the program makes an offer, and the best offers that fit set a price.

use super::heat;
use crate::analysis::cost;
use crate::loops::unroll;
use crate::pass::Program;

/// No offer worth less than this is taken, however much room there is.
const LOWEST_PRICE: f32 = 0.4;
/// SPIM's text segment holds 16,000 instructions, the library's among them. Past this size growth is slight.
const ROOMY_PROGRAM: u32 = 9000;

#[derive(Clone, Copy, Debug)]
pub struct Offer {
    gain: f32,
    pub growth: u32,
}

impl Offer {
    /// Saves some instructions each time it runs. Frequencies are guesses, so large ones are believed only in part.
    pub fn new(saving: f32, frequency: f32, growth: u32) -> Offer {
        Offer { gain: saving * frequency.min(frequency.sqrt()), growth }
    }

    pub fn worth(self) -> f32 {
        self.gain / (self.growth as f32).max(0.5)
    }
}

/// How many instructions a pass may add to a program: a fixed number and a percentage.
pub fn allowance(size: u32, fixed: u32, percent: u32) -> u32 {
    (fixed + size / 100 * percent + size % 100 * percent / 100).min(ROOMY_PROGRAM.saturating_sub(size) / 2 + size / 50)
}

/// The worth that an offer must exceed if those that are taken are to stay within an allowance.
pub fn price(mut offers: Vec<Offer>, allowance: u32) -> f32 {
    offers.sort_by(|one, other| other.worth().total_cmp(&one.worth()));
    let mut total = 0;
    let first_refused = offers.into_iter().find(|offer| {
        total += offer.growth;
        total > allowance
    });
    first_refused.map_or(0.0, Offer::worth).max(LOWEST_PRICE)
}

pub fn price_unrolling(program: &mut Program) {
    program.heat = heat::estimate(program);
    let (mut offers, mut size) = (Vec::new(), 0);
    for symbol in program.own_functions() {
        let flow = program.flow(symbol);
        let func = program.function(symbol);
        size += cost::of_blocks(func, flow.cfg.order());
        offers.extend(unroll::offers(func, &flow, program.heat[symbol]));
    }
    program.price = price(offers, allowance(size, 100, 25));
}
