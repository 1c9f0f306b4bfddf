//! The order in which functions are allocated: callees before their callers, and as many at once as that allows.

use cranelift_entity::SecondaryMap;
use nova_ir::Symbol;
use nova_ir::graph::strongly_connected_components;
use nova_mips::mir::Function;

use super::callee_of;

/// Functions that call one another, or a single one.
pub struct CallGroup {
    pub functions: Vec<Function>,
    pub(super) is_recursive: bool,
}

/// Sorts functions into waves of groups. A group calls only itself and the groups of earlier waves.
pub fn call_waves(functions: Vec<Function>) -> Vec<Vec<CallGroup>> {
    let symbols: Vec<Symbol> = functions.iter().map(|func| func.symbol).collect();
    let mut callees: SecondaryMap<Symbol, Vec<Symbol>> = SecondaryMap::new();
    let mut waiting: SecondaryMap<Symbol, Option<Box<Function>>> = SecondaryMap::new();
    for func in functions {
        let symbol = func.symbol;
        func.insts.iter().filter_map(callee_of).for_each(|callee| callees[symbol].push(callee));
        waiting[symbol] = Some(Box::new(func));
    }
    let groups = strongly_connected_components(symbols, |symbol| {
        callees[symbol].iter().copied().filter(|&callee| waiting[callee].is_some())
    });

    let mut waves: Vec<Vec<CallGroup>> = Vec::new();
    // The first wave in which a function's callers can be.
    let mut ready: SecondaryMap<Symbol, usize> = SecondaryMap::new();
    for group in groups {
        let wave = group.iter().flat_map(|&symbol| &callees[symbol]).map(|&callee| ready[callee]).max().unwrap_or(0);
        group.iter().for_each(|&symbol| ready[symbol] = wave + 1);
        waves.resize_with(waves.len().max(wave + 1), Vec::new);
        let is_recursive = group.len() > 1 || callees[group[0]].contains(&group[0]);
        let functions = group.into_iter().filter_map(|symbol| waiting[symbol].take()).map(|func| *func).collect();
        waves[wave].push(CallGroup { functions, is_recursive });
    }
    waves
}
