//! What the inliner needs to know of a function.

use nova_ir::{Block, CallId, Function, Inlining, Op, Symbol, Terminator, Value};

use crate::analysis::cost;
use crate::analysis::flow::Flow;

/// A callee that is at most this much larger than its call is always inlined.
pub const TINY: u32 = 3;
/// The same for one that is marked `inline`.
const TINY_HINTED: u32 = 10;
/// Later parameters earn no bonus.
const MOST_PARAMS: usize = 16;

#[derive(Clone, Default)]
pub struct Body {
    pub size: u32,
    /// With the callees that will certainly be inlined into it.
    pub full_size: u32,
    /// The instructions that one call is estimated to run, its callees' aside.
    pub work: f32,
    pub frame: u32,
    /// The growth up to which it is always inlined.
    pub tiny: u32,
    pub can_inline: bool,
    pub calls_itself: bool,
    /// For each parameter, the instructions that a constant argument is expected to remove.
    pub bonuses: Vec<u32>,
    /// Its direct calls, each with its block.
    pub calls: Vec<(CallId, Symbol, Block)>,
}

impl Body {
    /// Leaves out what depends on the function's callees.
    pub fn new(func: &Function, flow: &Flow) -> Body {
        let mut body = Body {
            frame: func.slots.values().fold(0, |total, slot| slot.size.saturating_add(total)),
            can_inline: func.inlining != Inlining::Never && !func.signature.variadic,
            tiny: if func.inlining == Inlining::Hinted { TINY_HINTED } else { TINY },
            bonuses: vec![0; func.signature.params.len().min(MOST_PARAMS)],
            ..Body::default()
        };
        for &block in flow.cfg.order() {
            let size = cost::of_block(func, block);
            body.size += size;
            body.work += size as f32 * flow.frequencies(func).of(block);
            func[block].insts.iter().for_each(|&inst| body.note(func, block, inst));
            if let Terminator::Switch { value, ref edges, .. } = func[block].terminator {
                body.credit(func, value, 2 * edges.len() as u32);
            }
        }
        Body { full_size: body.size, ..body }
    }

    fn note(&mut self, func: &Function, block: Block, inst: Value) {
        match func[inst].op {
            Op::Allocate(_) => self.can_inline = false,
            Op::Compare(_, [left, right]) if func[right].op.is_constant() => self.credit(func, left, 3),
            Op::Binary(op, [_, right], _) if op.is_division() || op.is_shift() => self.credit(func, right, 1),
            Op::Binary(_, [left, right], _) if func[right].op.is_constant() => self.credit(func, left, 1),
            Op::Call(call) => {
                self.credit(func, func.calls[call].callee(), 2 * cost::CALL);
                self.calls.extend(func.direct_callee(call).map(|callee| (call, callee, block)));
            }
            _ => {}
        }
    }

    /// Adds to a value's bonus, if it is a parameter.
    fn credit(&mut self, func: &Function, value: Value, bonus: u32) {
        if let Some((own, _)) =
            self.bonuses.iter_mut().zip(&func[func.entry()].params).find(|(_, param)| **param == value)
        {
            *own += bonus;
        }
    }
}
