//! A guess at how often each function is called in one run of the program.

use cranelift_entity::SecondaryMap;
use nova_ir::{Op, Symbol};

use crate::pass::Program;

/// How many calls one call from outside a recursive group is taken to lead to.
const RECURSION: f32 = 100.0;
/// What is called through pointers, or from other modules, is taken to be called this often.
const UNSEEN_CALLS: f32 = 100.0;
const HOTTEST: f32 = 1e12;

pub fn estimate(program: &mut Program) -> SecondaryMap<Symbol, f32> {
    let graph = program.call_graph();
    let mut heat: SecondaryMap<Symbol, f32> = SecondaryMap::new();
    for group in graph.groups.iter().rev() {
        for &symbol in group.iter().filter(|&&symbol| graph.address_taken.contains(symbol)) {
            heat[symbol] += if graph.start == Some(symbol) { 1.0 } else { UNSEEN_CALLS };
        }
        let entering: f32 = group.iter().map(|&symbol| heat[symbol]).sum();
        let own = (entering * if graph.recursive.contains(group[0]) { RECURSION } else { 1.0 }).min(HOTTEST);
        for &symbol in group {
            let flow = program.flow(symbol);
            let func = program.function(symbol);
            for &block in flow.cfg.order() {
                for &inst in &func[block].insts {
                    if let Op::Call(call) = func[inst].op
                        && let Some(callee) = func.direct_callee(call)
                    {
                        heat[callee] += own * flow.frequencies(func).of(block);
                    }
                }
            }
        }
        group.iter().for_each(|&symbol| heat[symbol] = own);
    }
    heat
}
