//! Divides a signed number by a power of two as if it were not negative, and corrects that behind a branch.
//!
//! Rounding toward zero without a branch takes four or five instructions. This takes two, and no more for a negative
//! number. It is done in loops only, since a branch splits the block.

use nova_ir::BinaryOp::{Add, And, DivSigned, RemSigned, ShrSigned, Sub};
use nova_ir::{Condition, Function, Op, Probability, Terminator, Type, Value};

use crate::cursor::{Build, Cursor, edge};
use crate::pass::{Change, Context};

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    let mut changed = false;
    for &block in flow.cfg.order() {
        if !func[block].insts.iter().any(|&inst| by_power(func, inst).is_some())
            || flow.loops().innermost(block).is_none()
        {
            continue;
        }
        changed = true;
        Cursor::rewrite(func, block, |cursor, inst| match by_power(cursor.func, inst) {
            Some((is_quotient, dividend, power)) => {
                let result = expand(cursor, is_quotient, dividend, power);
                cursor.func.replace(inst, result);
            }
            None => cursor.keep(inst),
        });
    }
    if changed {
        func.resolve_aliases();
    }
    Change::Graph.only_if(changed)
}

fn by_power(func: &Function, inst: Value) -> Option<(bool, Value, i32)> {
    let Op::Binary(op @ (DivSigned | RemSigned), [dividend, divisor], _) = func[inst].op else { return None };
    let least = if op == DivSigned { 4 } else { 2 };
    let power = func.as_int(divisor).filter(|power| (least..=0x8000).contains(power) && power.count_ones() == 1)?;
    Some((op == DivSigned, dividend, power))
}

fn expand(cursor: &mut Cursor, is_quotient: bool, dividend: Value, power: i32) -> Value {
    let plain = |cursor: &mut Cursor, value| match is_quotient {
        true => cursor.binary(ShrSigned, value, power.ilog2() as i32),
        false => cursor.binary(And, value, power - 1),
    };
    let [negative, join] = [(); 2].map(|()| cursor.func.add_block());
    let (usual, is_negative) = (plain(cursor, dividend), cursor.compare(Condition::LtSigned, dividend, 0));
    cursor.branch(is_negative, [negative.into(), edge(join, &[usual])], Some(Probability::from_percent(25)));
    cursor.block = negative;
    let adjusted = if is_quotient { cursor.binary(Add, dividend, power - 1) } else { cursor.binary(Sub, 0, dividend) };
    let adjusted = plain(cursor, adjusted);
    let corrected = if is_quotient { adjusted } else { cursor.binary(Sub, 0, adjusted) };
    cursor.finish(Terminator::Jump(edge(join, &[corrected])));
    cursor.block = join;
    cursor.func.add_param(join, Type::I32)
}
