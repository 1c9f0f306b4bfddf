//! Orders each block so that fewer values are alive at once.
//!
//! An instruction with at most one operand in a register is delayed until its first use, which never needs more
//! registers and often fewer. Nothing crosses a call, and no load crosses a store.

use cranelift_entity::SecondaryMap;
use nova_ir::{Block, Function, Op, Value, table};

use crate::pass::{Change, Context};

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    let mut scheduler = Scheduler { chain: table(func.values.len()), ..Scheduler::default() };
    for &block in flow.cfg.order() {
        scheduler.block(func, block);
    }
    Change::Instructions
}

#[derive(Default)]
struct Scheduler {
    order: Vec<Value>,
    /// The instructions that have been held back, some of which may have been placed since.
    loads: Vec<Value>,
    others: Vec<Value>,
    /// How many waiting instructions stand behind each that waits, itself included. Zero for any other value.
    chain: SecondaryMap<Value, u8>,
}

const LONGEST_CHAIN: u8 = 8;

impl Scheduler {
    fn block(&mut self, func: &mut Function, block: Block) {
        for &inst in &func[block].insts {
            let op = func[inst].op;
            let mut variables = func.operands(inst).iter().filter(|&&operand| !func[operand].op.is_constant());
            let (first, second) = (variables.next(), variables.next());
            let chain = 1 + first.map_or(0, |&first| self.chain[first]);
            let is_load = matches!(op, Op::Load(_, access) if !access.volatile);
            if second.is_none() && chain <= LONGEST_CHAIN && (is_load || op.is_speculable()) {
                self.chain[inst] = chain;
                if is_load { &mut self.loads } else { &mut self.others }.push(inst);
                continue;
            }
            func.operands(inst).iter().for_each(|&operand| self.place(func, operand));
            if op.has_effect() {
                std::mem::take(&mut self.loads).into_iter().for_each(|load| self.place(func, load));
            }
            if matches!(op, Op::Call(_) | Op::Syscall(_)) {
                std::mem::take(&mut self.others).into_iter().for_each(|other| self.place(func, other));
            }
            self.order.push(inst);
        }
        let rest = std::mem::take(&mut self.loads).into_iter().chain(std::mem::take(&mut self.others));
        rest.for_each(|inst| self.place(func, inst));
        std::mem::swap(&mut func[block].insts, &mut self.order);
        self.order.clear();
    }

    fn place(&mut self, func: &Function, inst: Value) {
        if std::mem::take(&mut self.chain[inst]) > 0 {
            func.operands(inst).iter().for_each(|&operand| self.place(func, operand));
            self.order.push(inst);
        }
    }
}
