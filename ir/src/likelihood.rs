//! Guesses which way the branches of an SSA function go (Ball and Larus, 1993).

use crate::graph::{Cfg, Frequencies, Loops};
use crate::{Block, Condition, Function, Op, Terminator, Value};

/// How often each block and edge runs, from the branches' hints or else from their shape.
pub fn estimate_frequencies(func: &Function, cfg: &Cfg, loops: &Loops) -> Frequencies {
    Frequencies::new(cfg, loops, |block, weights| {
        let terminator = &func[block].terminator;
        if let Terminator::Branch { hint: Some(hint), .. } = terminator {
            weights.copy_from_slice(&[hint.percent() as f32, hint.inverse().percent() as f32]);
            return;
        }
        let may_exit = terminator.edges().iter().any(|edge| loops.is_exit(block, edge.block));
        for (weight, edge) in weights.iter_mut().zip(terminator.edges()) {
            if matches!(func[edge.block].terminator, Terminator::Unreachable | Terminator::Trap) {
                *weight *= 0.001;
            } else if !may_exit && enters_loop(func, loops, block, edge.block) {
                *weight *= 4.0;
            }
        }
        if let (Terminator::Branch { condition, .. }, false) = (terminator, may_exit) {
            weights[0] *= odds_of_holding(func, *condition);
        }
    })
}

/// Whether the edge leads to a loop's header, or to its preheader.
fn enters_loop(func: &Function, loops: &Loops, from: Block, to: Block) -> bool {
    let enters = |header| loops.headed_by(header).is_some_and(|this| !loops.contains(this, from));
    enters(to) || matches!(&func[to].terminator, Terminator::Jump(next) if enters(next.block))
}

/// Values are seldom equal, and seldom negative.
fn odds_of_holding(func: &Function, condition: Value) -> f32 {
    const SELDOM: f32 = 0.6;
    let Op::Compare(test, [_, right]) = func[condition].op else { return 1.0 / SELDOM };
    let against_zero = func.as_const(right) == Some(0);
    match test {
        Condition::Eq | Condition::FEq => SELDOM,
        Condition::Ne | Condition::FNe => 1.0 / SELDOM,
        Condition::LtSigned | Condition::LeSigned if against_zero => SELDOM,
        Condition::GtSigned | Condition::GeSigned if against_zero => 1.0 / SELDOM,
        _ => 1.0,
    }
}
