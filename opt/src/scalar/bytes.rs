//! Loads `char`s without their sign where the sign is only ever masked off, as it is in most loops over a string.
//!
//! Bytes that meet in a block parameter or in a test for equality must change together, so they form one group.

use cranelift_entity::{EntityRef, EntitySet};
use nova_ir::graph::Lists;
use nova_ir::{BinaryOp, Block, Condition, Function, Op, Terminator, Value, Width};

use crate::pass::{Change, Context};

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    let insts = flow.cfg.order().iter().flat_map(|&block| &func[block].insts);
    let loads: Vec<Value> = insts.copied().filter(|&inst| is_signed_byte(func, inst)).collect();
    if loads.is_empty() {
        return Change::Nothing;
    }
    let mut survey = Survey::default();
    flow.cfg.order().iter().for_each(|&block| survey.block(func, block));
    let links = Lists::from_pairs(
        func.values.len(),
        survey.links.iter().flat_map(|&(one, other)| [(one, other), (other, one)]),
    );
    let (mut seen, mut changed) = (vec![false; func.values.len()], false);
    for load in loads {
        let (mut group, mut pending) = (Vec::new(), vec![load]);
        while let Some(value) = pending.pop() {
            if !std::mem::replace(&mut seen[value.index()], true) {
                group.push(value);
                pending.extend(&links[value]);
            }
        }
        let can_change = |&value: &Value| {
            (is_signed_byte(func, value) || func[value].op == Op::Param) && !survey.needs_sign.contains(value)
        };
        if group.iter().all(can_change) && group.iter().any(|&value| survey.masked.contains(value)) {
            changed = true;
            for value in group {
                if let Op::Load(_, access) = &mut func[value].op {
                    access.width = Width::U8;
                }
            }
        }
    }
    Change::Instructions.only_if(changed)
}

fn is_signed_byte(func: &Function, value: Value) -> bool {
    matches!(func[value].op, Op::Load(_, access) if access.width == Width::I8)
}

#[derive(Default)]
struct Survey {
    links: Vec<(Value, Value)>,
    needs_sign: EntitySet<Value>,
    masked: EntitySet<Value>,
}

impl Survey {
    /// An ASCII constant is the same with or without a sign.
    fn link(&mut self, func: &Function, value: Value, other: Value) {
        if !func.as_int(other).is_some_and(|number| (0..0x80).contains(&number)) {
            self.links.push((value, other));
        }
    }

    fn block(&mut self, func: &Function, block: Block) {
        if block == func.entry() {
            self.needs_sign.extend(func[block].params.iter().copied());
        }
        for &inst in &func[block].insts {
            match func[inst].op {
                Op::Compare(Condition::Eq | Condition::Ne, [left, right]) => self.link(func, left, right),
                Op::Binary(BinaryOp::And, [value, mask], _) if func.as_int(mask) == Some(0xff) => {
                    self.masked.insert(value);
                }
                Op::Store([address, _], access) if access.width.bytes() == 1 => drop(self.needs_sign.insert(address)),
                _ => self.needs_sign.extend(func.operands(inst).iter().copied()),
            }
        }
        let terminator = &func[block].terminator;
        if !matches!(terminator, Terminator::Branch { .. }) {
            self.needs_sign.extend(terminator.operands().iter().copied());
        }
        for edge in terminator.edges() {
            func[edge.block].params.iter().zip(&edge.args).for_each(|(&param, &arg)| self.link(func, param, arg));
        }
    }
}
