//! Invariant motion: computes before a loop what does not change in it, while registers last.
//!
//! A load or a division moves only if the loop would certainly have run it, or if it cannot fault. Sums are regrouped
//! so that their invariant terms are added outside.

use cranelift_entity::SecondaryMap;
use nova_ir::BinaryOp::{Add, Sub};
use nova_ir::{Block, Function, Module, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Shape;
use crate::analysis::alias::Aliases;
use crate::analysis::cost;
use crate::analysis::effects::Touch;
use crate::analysis::flow::{Flow, Homes};
use crate::analysis::loop_memory::LoopMemory;
use crate::analysis::pressure::Room;
use crate::cursor::Cursor;
use crate::pass::{Change, Context};

/// With no register free, a value is hoisted, and so spilled, only if computing it takes this many instructions.
const WORTH_A_RELOAD: f32 = 3.0;

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    if !flow.has_loops() {
        return Change::Nothing;
    }
    let aliases = Aliases::new(func, flow.cfg.order(), context.effects);
    let writes = LoopMemory::new(func, flow.loops(), &aliases, Touch::Write);
    let (homes, uses) = (flow.homes(func), flow.use_counts(func));
    let mut hoister = Hoister { flow: &flow, module: context.module, aliases, writes, homes, uses, changed: false };
    for shape in Shape::all(func, &flow) {
        let blocks = shape.own_blocks(&flow);
        let candidates = hoister.candidates(func, &shape, &blocks);
        if !candidates.is_empty() {
            let room = Room::of_loop(func, &flow, shape.id, context.options);
            let chosen = hoister.choose(func, &candidates, room);
            hoister.hoist(func, &shape, &blocks, &chosen);
        }
    }
    Change::Instructions.only_if(hoister.changed)
}

struct Hoister<'a> {
    flow: &'a Flow,
    module: &'a Module,
    aliases: Aliases<'a>,
    writes: LoopMemory,
    homes: Homes,
    uses: SecondaryMap<Value, u32>,
    changed: bool,
}

impl Hoister<'_> {
    /// The instructions that could move, operands first.
    fn candidates(&mut self, func: &mut Function, shape: &Shape, blocks: &[Block]) -> Vec<Value> {
        let flow = self.flow;
        let frequencies = flow.frequencies(func);
        let (mut list, mut set, mut certain) = (Vec::new(), FxHashSet::default(), None);
        for &block in blocks.iter().filter(|&&block| frequencies.of(block) > frequencies.of(shape.preheader)) {
            if certain.is_none() {
                certain = Some(shape.certain_insts(func, flow));
            }
            Cursor::rewrite(func, block, |cursor, inst| {
                let is_fixed = |value| set.contains(&value) || shape.is_invariant(flow, &self.homes, value);
                let is_certain = certain.as_ref().is_some_and(|certain| certain.contains(&inst));
                let fixed = if cursor.func.operands(inst).iter().copied().all(is_fixed) {
                    self.can_move(cursor.func, shape, inst, is_certain).then_some(inst)
                } else {
                    regroup(cursor, inst, is_fixed, &self.uses).inspect(|&sum| {
                        (self.homes[sum], self.uses[sum], self.changed) = (block.into(), 1, true);
                        self.aliases.origins.compute(cursor.func, sum);
                    })
                };
                list.extend(fixed);
                set.extend(fixed);
                cursor.keep(inst);
            });
        }
        list
    }

    fn can_move(&self, func: &Function, shape: &Shape, inst: Value, is_certain: bool) -> bool {
        match func[inst].op {
            Op::Load(address, access) if !access.volatile => {
                let place = self.aliases.place(func, address, access);
                (is_certain || place.is_valid(func, self.module))
                    && (self.aliases.is_read_only(self.module, &place)
                        || !self.writes.may_touch(func, &self.aliases, shape.id, &place))
            }
            op => cost::can_speculate(func, op) || (op.is_pure() && is_certain),
        }
    }

    /// The candidates that are worth a register, with all that they need.
    fn choose(&self, func: &Function, candidates: &[Value], mut room: Room) -> FxHashSet<Value> {
        let frequencies = self.flow.frequencies(func);
        // For each candidate, its cost with its share of its operands', and how many of its uses are by candidates.
        let mut weights: FxHashMap<Value, (f32, u32)> = FxHashMap::default();
        for &inst in candidates {
            let mut weight = cost::of_inst(func, inst) as f32;
            for operand in func.operands(inst) {
                if let Some((inner, uses)) = weights.get_mut(operand) {
                    weight += *inner / self.uses[*operand].max(1) as f32;
                    *uses += 1;
                }
            }
            weights.insert(inst, (weight, 0));
        }
        let saving = |inst: &Value| weights[inst].0 * frequencies.of(self.homes[*inst].unwrap());
        let mut results: Vec<Value> =
            candidates.iter().copied().filter(|inst| weights[inst].1 < self.uses[*inst]).collect();
        results.sort_by(|one, other| saving(other).total_cmp(&saving(one)));
        let mut chosen = FxHashSet::default();
        for result in results {
            let is_last_use = |value: &&Value| !func[**value].op.is_constant() && self.uses[**value] == 1;
            let frees = func.operands(result).iter().filter(is_last_use).find(|value| !weights.contains_key(value));
            if weights[&result].0 == 0.0
                || !(frees.is_some() || room.fits(func[result].ty) || weights[&result].0 >= WORTH_A_RELOAD)
            {
                continue;
            }
            room.take(func[result].ty);
            frees.inspect(|&&operand| room.give(func[operand].ty));
            let mut pending = vec![result];
            while let Some(inst) = pending.pop() {
                if weights.contains_key(&inst) && chosen.insert(inst) {
                    pending.extend(func.operands(inst));
                }
            }
        }
        chosen
    }

    fn hoist(&mut self, func: &mut Function, shape: &Shape, blocks: &[Block], chosen: &FxHashSet<Value>) {
        for &block in blocks {
            let moved: Vec<Value> = func[block].insts.extract_if(.., |inst| chosen.contains(inst)).collect();
            moved.iter().for_each(|&inst| self.homes[inst] = shape.preheader.into());
            func[shape.preheader].insts.extend(moved);
        }
        self.changed |= !chosen.is_empty();
    }
}

/// Turns `(varying + a) + b` into `varying + (a + b)`, and gives the new sum.
fn regroup(
    cursor: &mut Cursor,
    inst: Value,
    is_fixed: impl Fn(Value) -> bool,
    uses: &SecondaryMap<Value, u32>,
) -> Option<Value> {
    let func = &*cursor.func;
    let Op::Binary(Add, [left, right], _) = func[inst].op else { return None };
    let (inner, outer) = if is_fixed(right) { (left, right) } else { (right, left) };
    let Op::Binary(op, [first, second], _) = func[inner].op else { return None };
    if !is_fixed(outer) || uses[inner] != 1 {
        return None;
    }
    let (fixed, varying) = match op {
        Add | Sub if is_fixed(first) => (first, second),
        Add if is_fixed(second) => (second, first),
        _ => return None,
    };
    let sum = cursor.func.append(cursor.block, Op::binary(Add, fixed, outer), cursor.func[inst].ty, cursor.pos);
    cursor.func[inst].op = Op::binary(op, sum, varying);
    Some(sum)
}
