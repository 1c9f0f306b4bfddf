//! Lets a pass define a value in several places, and then restores SSA (Cytron et al., 1991).
//!
//! A *variable* is a family of values. Until [`Variables::repair`], a use of any member means whichever member was
//! defined last. So a block is duplicated by copying its instructions without renaming anything, and memory becomes a
//! variable by turning its stores into definitions.
//!
//! Needs: every path from the entry to a use passes a definition.

mod joins;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use nova_ir::graph::Lists;
use nova_ir::{Block, BlockData, Function, Op, Pos, Type, Value, table};

use self::joins::{Joins, Mention};
use crate::analysis::flow::Flow;

#[derive(Default)]
pub struct Variables {
    /// For each member of a family, its first member.
    family: SecondaryMap<Value, PackedOption<Value>>,
    any: bool,
    has_assignments: bool,
}

impl Variables {
    /// A variable that has no definition yet. The value stands for it in uses.
    pub fn declare(&mut self, func: &mut Function, ty: Type) -> Value {
        let variable = func.create(Op::Param, ty, Pos::default());
        self.join(variable, variable);
        variable
    }

    /// An instruction, in no block yet, that gives a variable a new value.
    pub fn assign(&mut self, func: &mut Function, variable: Value, value: Value) -> Value {
        let assignment = func.create(Op::Alias(value), func[variable].ty, Pos::default());
        func[assignment].name = func[variable].name;
        self.join(variable, assignment);
        self.has_assignments = true;
        assignment
    }

    fn join(&mut self, member: Value, new: Value) {
        let first = self.family[member].expand().unwrap_or(member);
        (self.family[member], self.family[new], self.any) = (first.into(), first.into(), true);
    }

    /// A copy of a block, with the same successors and as yet no predecessor.
    pub fn duplicate(&mut self, func: &mut Function, block: Block) -> Block {
        let mut data: BlockData = func[block].clone();
        for value in data.params.iter_mut().chain(&mut data.insts) {
            let mut copy = func[*value];
            if let Op::Call(call) = &mut copy.op {
                *call = func.calls.push(func.calls[*call].clone());
            }
            let copy = func.values.push(copy);
            self.join(*value, copy);
            *value = copy;
        }
        func.blocks.push(data)
    }

    /// Gives each use its one definition, with block parameters where several meet. Some of those may be dead.
    /// `flow` describes the function as it is now.
    pub fn repair(mut self, func: &mut Function, flow: &Flow) {
        if self.any {
            let added = self.place_params(func, flow);
            self.rename(func, flow, &added);
            if self.has_assignments {
                func.resolve_aliases();
            }
        }
    }

    /// The blocks that define each variable, and those that use it before they do. Both are in order of variable.
    fn mentions(&self, func: &Function, flow: &Flow) -> [Vec<Mention>; 2] {
        let (mut definitions, mut uses) = (Vec::new(), Vec::new());
        let mut last_defined: SecondaryMap<Value, PackedOption<Block>> = table(func.values.len());
        for &block in flow.cfg.order() {
            let data = &func[block];
            let mut visit = |value: Value, is_definition: bool| match self.family[value].expand() {
                Some(variable) if last_defined[variable] != block.into() && is_definition => {
                    last_defined[variable] = block.into();
                    definitions.push((variable, block));
                }
                Some(variable) if last_defined[variable] != block.into() => uses.push((variable, block)),
                _ => {}
            };
            data.params.iter().for_each(|&param| visit(param, true));
            for &inst in &data.insts {
                func.operands(inst).iter().for_each(|&operand| visit(operand, false));
                visit(inst, true);
            }
            data.terminator.uses().for_each(|value| visit(value, false));
        }
        definitions.sort_by_key(|&(variable, _)| variable);
        uses.sort_by_key(|&(variable, _)| variable);
        [definitions, uses]
    }

    /// Gives the variables that each block gained a parameter for.
    fn place_params(&mut self, func: &mut Function, flow: &Flow) -> Lists<Block, Value> {
        let ([definitions, uses], mut joins) = (self.mentions(func, flow), Joins::new(flow));
        for uses in uses.chunk_by(|one, other| one.0 == other.0) {
            let from = definitions.partition_point(|&(variable, _)| variable < uses[0].0);
            let definitions = &definitions[from..definitions.partition_point(|&(variable, _)| variable <= uses[0].0)];
            joins.add(definitions, uses);
        }
        let mut params = Vec::with_capacity(joins.found.len());
        for &(variable, block) in &joins.found {
            let param = func.create(Op::Param, func[variable].ty, func[variable].pos);
            func[param].name = func[variable].name;
            self.join(variable, param);
            params.push((block, param));
        }
        // In front, so that a parameter of the same variable that the block had already has the last word.
        let params = Lists::from_pairs(func.blocks.len(), params.iter().rev().copied());
        func.blocks.iter_mut().for_each(|(block, data)| data.params.insert_from_slice(0, &params[block]));
        Lists::from_pairs(func.blocks.len(), joins.found.iter().rev().map(|&(variable, block)| (block, variable)))
    }

    fn rename(&self, func: &mut Function, flow: &Flow, added: &Lists<Block, Value>) {
        let mut current: SecondaryMap<Value, PackedOption<Value>> = table(func.values.len());
        let mut shadowed: Vec<(Block, Value, PackedOption<Value>)> = Vec::new();
        for &block in flow.dominators.preorder() {
            while let Some((_, variable, old)) = shadowed.pop_if(|last| !flow.dominators.dominates(last.0, block)) {
                current[variable] = old;
            }
            let mut data = std::mem::take(&mut func[block]);
            // With no definition in sight, the use is the argument of a dead parameter.
            let reaching = |func: &mut Function, current: &SecondaryMap<Value, PackedOption<Value>>, value: Value| {
                let Some(variable) = self.family[value].expand() else { return value };
                current[variable].expand().unwrap_or_else(|| func.constant(func[value].ty, 0))
            };
            for &value in data.params.iter().chain(&data.insts) {
                for index in 0..func.operands(value).len() {
                    let operand = func.operands(value)[index];
                    if self.family[operand].is_some() {
                        func.operands_mut(value)[index] = reaching(func, &current, operand);
                    }
                }
                if let Some(variable) = self.family[value].expand() {
                    shadowed.push((block, variable, std::mem::replace(&mut current[variable], value.into())));
                }
            }
            for edge in data.terminator.edges_mut() {
                edge.args.insert_from_slice(0, &added[edge.block]);
            }
            data.terminator.uses_mut().for_each(|value| *value = reaching(func, &current, *value));
            func[block] = data;
        }
    }
}
