//! Turns an index that does little but address one array into a pointer, however irregularly it steps.
//!
//! The index is a *web*: a loop's parameter, and all that is reached from it by adding constants and passing it on.
//! A pointer can stand for an index in a comparison, or be turned back into one, only if the address did not wrap. That
//! is certain when the index is *anchored*: a nearby element has just been accessed.

use cranelift_entity::SecondaryMap;
use nova_ir::BinaryOp::{Add, Shl, ShrSigned, Sub};
use nova_ir::{Block, Condition, Function, Op, Overflow, Type, Value, table};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Shape;
use crate::analysis::flow::{Flow, Homes};
use crate::cursor::{Build, Cursor};
use crate::pass::{Change, Context};

const MOST_MEMBERS: usize = 24;
const MOST_USES: usize = 16;
const MOST_EDGES: usize = 8;
/// An index that is this close to an anchored one, or to zero, is anchored too: its address is still below 2^31.
const NEAR: u32 = 8;

/// The address `base + (index << shift)`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Array {
    base: Value,
    shift: i32,
}

#[derive(Clone, Copy)]
enum Use {
    Inst(Value),
    /// As the argument for a parameter, from a block.
    Passed(Value, Block),
    Terminator(Block),
}

/// The ways to read an address as an element of an array, each with its index.
fn as_element(func: &Function, address: Value) -> impl Iterator<Item = (Array, Value)> {
    let orders = if let Op::Binary(Add, [left, right], _) = func[address].op {
        Some([(left, right), (right, left)])
    } else {
        None
    };
    orders.into_iter().flatten().filter(|&(base, _)| func.as_const(base).is_none()).map(|(base, offset)| {
        match func[offset].op {
            Op::Binary(Shl, [index, by], Overflow::NoSignedWrap) if let Some(shift @ 1..=4) = func.as_int(by) => {
                (Array { base, shift }, index)
            }
            _ => (Array { base, shift: 0 }, offset),
        }
    })
}

/// What a value is a small step away from, and that step.
fn as_step(func: &Function, value: Value) -> Option<(Value, i32)> {
    let Op::Binary(Add, [source, step], _) = func[value].op else { return None };
    Some((source, func.as_int(step).filter(|step| step.unsigned_abs() <= NEAR)?))
}

fn root_of(func: &Function, index: Value) -> Value {
    as_step(func, index).map_or(index, |(source, _)| source)
}

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    if !flow.has_loops() {
        return Change::Nothing;
    }
    let mut accesses: FxHashMap<Value, SmallVec<[(Array, Block); 2]>> = FxHashMap::default();
    for &block in flow.cfg.order() {
        for &inst in &func[block].insts {
            let (Op::Load(address, access) | Op::Store([address, _], access)) = func[inst].op else { continue };
            if access.offset < -2 * NEAR as i32 {
                continue;
            }
            for (array, index) in as_element(func, address).filter(|&(_, index)| !func[index].op.is_constant()) {
                let list = accesses.entry(root_of(func, index)).or_default();
                list.extend((list.len() < MOST_USES).then_some((array, block)));
            }
        }
    }
    let headers = Shape::all(func, &flow).into_iter().rev().map(|shape| shape.header);
    let seeds: Vec<Value> = headers.flat_map(|header| &func[header].params).copied().collect();
    if !seeds.iter().any(|seed| accesses.contains_key(seed)) {
        return Change::Nothing;
    }
    let mut converter = Converter { flow: &flow, homes: flow.homes(func), uses: find_uses(func, &flow), accesses };
    let mut changed = false;
    for seed in seeds {
        if let Some(web) = converter.web(func, seed).filter(|web| converter.pays(func, web) == Some(true)) {
            converter.convert(func, &web);
            changed = true;
        }
    }
    if changed {
        func.resolve_aliases();
    }
    Change::Instructions.only_if(changed)
}

/// One use too many stands for any number.
fn find_uses(func: &Function, flow: &Flow) -> SecondaryMap<Value, SmallVec<[Use; 2]>> {
    let mut uses: SecondaryMap<Value, SmallVec<[Use; 2]>> = table(func.values.len());
    let mut note = |value: Value, found: Use| {
        if matches!(func[value].op, Op::Param | Op::Binary(Add | Shl, ..)) && uses[value].len() <= MOST_USES {
            uses[value].push(found);
        }
    };
    for &block in flow.cfg.order() {
        let data = &func[block];
        data.insts
            .iter()
            .for_each(|&inst| func.operands(inst).iter().for_each(|&operand| note(operand, Use::Inst(inst))));
        data.terminator.operands().iter().for_each(|&operand| note(operand, Use::Terminator(block)));
        for edge in data.terminator.edges() {
            func[edge.block]
                .params
                .iter()
                .zip(&edge.args)
                .for_each(|(&param, &arg)| note(arg, Use::Passed(param, block)));
        }
    }
    uses
}

/// A use, and the member that it uses.
type UseOf = (Use, Value);

struct Web {
    array: Array,
    /// Each after the member that it is a step from.
    members: Vec<Value>,
    /// The addresses of elements, each with its index.
    elements: Vec<(Value, Value)>,
    others: Vec<UseOf>,
}

struct Converter<'a> {
    flow: &'a Flow,
    homes: Homes,
    uses: SecondaryMap<Value, SmallVec<[Use; 2]>>,
    /// For each index that is no step from another, where elements near it are accessed.
    accesses: FxHashMap<Value, SmallVec<[(Array, Block); 2]>>,
}

impl Converter<'_> {
    fn home(&self, value: Value) -> Block {
        self.homes[value].expect("the value is no constant")
    }

    fn web(&self, func: &Function, seed: Value) -> Option<Web> {
        let (members, uses) = self.members(func, seed)?;
        let array = self.hottest_array(func, &members)?;
        let mut web = Web { array, members, elements: Vec::new(), others: Vec::new() };
        for (found, member) in uses {
            let element = |found: &Use| match *found {
                Use::Inst(inst) if as_element(func, inst).any(|way| way == (array, member)) => Some((inst, member)),
                _ => None,
            };
            let users = match found {
                Use::Inst(inst) if matches!(func[inst].op, Op::Binary(Shl, ..)) => &self.uses[inst][..],
                _ => std::slice::from_ref(&found),
            };
            web.elements.extend(users.iter().filter_map(element));
            web.others.extend(users.iter().any(|found| element(found).is_none()).then_some((found, member)));
        }
        Some(web)
    }

    /// The web that grows from a header's parameter, and the uses that lead out of it.
    fn members(&self, func: &Function, seed: Value) -> Option<(Vec<Value>, Vec<UseOf>)> {
        let loops = self.flow.loops();
        let own = loops.headed_by(self.home(seed)).filter(|_| !self.uses[seed].is_empty())?;
        // Beyond its loop the web takes in only joins that are indices themselves.
        let is_in_reach = |param| {
            loops.contains(own, self.home(param))
                || (loops.headed_by(self.home(param)).is_none() && self.accesses.contains_key(&param))
        };
        let is_stale =
            |inst: Value, member| matches!(func[inst].op, Op::Alias(_)) || !func.operands(inst).contains(&member);
        let (mut members, mut rest, mut next) = (vec![seed], Vec::new(), 0);
        while let Some(&member) = members.get(next) {
            next += 1;
            if members.len() > MOST_MEMBERS || self.uses[member].len() > MOST_USES {
                return None;
            }
            for &found in &self.uses[member] {
                match found {
                    Use::Passed(reached, _) if members.contains(&reached) => {}
                    Use::Passed(reached, _) if is_in_reach(reached) => members.push(reached),
                    Use::Inst(inst) if is_stale(inst, member) => {}
                    Use::Inst(inst) if as_step(func, inst).is_some() => members.push(inst),
                    _ => rest.push((found, member)),
                }
            }
        }
        Some((members, rest))
    }

    /// Of the arrays whose base is there wherever a member is, the one that is accessed most.
    fn hottest_array(&self, func: &Function, members: &[Value]) -> Option<Array> {
        let frequencies = self.flow.frequencies(func);
        let is_above = |home: Block, member: Value| {
            home != self.home(member) && self.flow.dominators.dominates(home, self.home(member))
        };
        let is_usable = |(Array { base, .. }, _): &&(Array, Block)| {
            !matches!(func[*base].op, Op::Alias(_))
                && self.homes[*base].expand().is_none_or(|home| members.iter().all(|&member| is_above(home, member)))
        };
        let accesses = members.iter().filter_map(|member| self.accesses.get(member)).flatten().filter(is_usable);
        accesses.max_by(|one, other| frequencies.of(one.1).total_cmp(&frequencies.of(other.1))).map(|&(array, _)| array)
    }

    /// Whether the element at an index has an address that did not wrap, wherever a block runs.
    fn is_anchored(&self, func: &Function, array: Array, index: Value, block: Block, depth: u32) -> bool {
        let root = root_of(func, index);
        let is_near = |&(found, at): &(Array, Block)| found == array && self.flow.dominators.dominates(at, block);
        if self.accesses.get(&root).is_some_and(|list| list.iter().any(is_near)) {
            return true;
        }
        match func[root].op {
            Op::Const(bits) => (bits as i32).unsigned_abs() <= NEAR,
            Op::Param if depth > 0 && (1..=MOST_EDGES).contains(&self.flow.cfg.predecessors(self.home(root)).len()) => {
                self.arguments(func, root).all(|(from, arg)| self.is_anchored(func, array, arg, from, depth - 1))
            }
            _ => false,
        }
    }

    fn arguments<'a>(&'a self, func: &'a Function, param: Value) -> impl Iterator<Item = (Block, Value)> {
        let index = func[self.home(param)].params.iter().position(|&other| other == param).expect("it is at home");
        self.flow.edges_into(func, self.home(param)).map(move |(from, edge)| (from, edge.args[index]))
    }

    /// The other operand of a comparison that can be made on pointers.
    fn compared_with(&self, func: &Function, web: &Web, found: Use, member: Value) -> Option<Value> {
        let Use::Inst(inst) = found else { return None };
        let Op::Compare(test, [left, right]) = func[inst].op else { return None };
        let (other, block) = (if left == member { right } else { left }, self.home(inst));
        let is_exact = web.array.shift == 0 && matches!(test, Condition::Eq | Condition::Ne);
        let is_anchored = |index| self.is_anchored(func, web.array, index, block, 2);
        let is_in_range = (test.is_signed() || matches!(test, Condition::Eq | Condition::Ne))
            && is_anchored(member)
            && is_anchored(other);
        ((is_exact || is_in_range) && other != member && [left, right].contains(&member)).then_some(other)
    }

    fn block_of(&self, found: Use) -> Block {
        match found {
            Use::Inst(inst) => self.home(inst),
            Use::Passed(_, block) | Use::Terminator(block) => block,
        }
    }

    /// `None` if the index cannot be done without, or is needed on most trips. Strength reduction would save the work
    /// on elements in regular loops anyway, so what counts is that the steps are not made twice.
    fn pays(&self, func: &Function, web: &Web) -> Option<bool> {
        let (frequencies, loops) = (self.flow.frequencies(func), self.flow.loops());
        let conversion = if web.array.shift == 0 { 1.0 } else { 2.0 };
        let mut cost = 0.0;
        for &param in web.members.iter().filter(|&&member| func[member].op == Op::Param) {
            (self.flow.cfg.predecessors(self.home(param)).len() <= MOST_EDGES).then_some(())?;
            let entries = self.arguments(func, param).filter(|(_, arg)| !web.members.contains(arg));
            cost += entries
                .map(|(from, arg)| frequencies.of(from) * if func[arg].op.is_constant() { 0.0 } else { conversion })
                .sum::<f32>();
        }
        for &(found, member) in &web.others {
            let block = self.block_of(found);
            match self.compared_with(func, web, found, member) {
                // The other side is hoisted if it is invariant, and is otherwise an element already.
                Some(other) if self.homes[other].expand().is_none_or(|home| loops.depth(home) < loops.depth(block)) => {
                }
                Some(other) if self.accesses.contains_key(&root_of(func, other)) => {}
                Some(_) => cost += conversion * frequencies.of(block),
                None if frequencies.of(block) * 2.0 >= frequencies.of(self.home(web.members[0])) => return None,
                None if web.array.shift == 0 || self.is_anchored(func, web.array, member, block, 2) => {
                    cost += conversion * frequencies.of(block);
                }
                None => return None,
            }
        }
        let saving: f32 = web.elements.iter().map(|&(address, _)| frequencies.of(self.home(address))).sum();
        Some(cost < 0.4 * saving)
    }

    /// Builds the pointers beside the index, and moves every use over to them.
    fn convert(&mut self, func: &mut Function, web: &Web) {
        let Array { base, shift } = web.array;
        let mut pointers: FxHashMap<Value, Value> = FxHashMap::default();
        for &member in &web.members {
            let pointer = match as_step(func, member) {
                Some((source, step)) => {
                    self.before(func, Use::Inst(member), |cursor| cursor.binary(Add, pointers[&source], step << shift))
                }
                None => func.add_param(self.home(member), Type::I32),
            };
            self.homes[pointer] = self.homes[member];
            pointers.insert(member, pointer);
        }
        for &member in &web.members {
            if func[member].op == Op::Param {
                self.pass_pointers(func, web.array, member, &pointers);
            }
        }
        for &(found, member) in &web.others {
            if let (Some(other), Use::Inst(inst)) = (self.compared_with(func, web, found, member), found) {
                let end = pointers.get(&other).copied().unwrap_or_else(|| self.element(func, found, web.array, other));
                func.operands_mut(inst)
                    .iter_mut()
                    .for_each(|side| *side = if *side == member { pointers[&member] } else { end });
                continue;
            }
            let index = self.before(func, found, |cursor| {
                let distance = cursor.binary(Sub, pointers[&member], base);
                cursor.binary(ShrSigned, distance, shift)
            });
            let restore = |value: &mut Value| *value = if *value == member { index } else { *value };
            match found {
                Use::Inst(inst) => func.operands_mut(inst).iter_mut().for_each(restore),
                Use::Passed(_, block) | Use::Terminator(block) => func[block].terminator.uses_mut().for_each(restore),
            }
        }
        for &(address, member) in &web.elements {
            func.replace(address, pointers[&member]);
        }
        web.members.iter().for_each(|&member| self.uses[member].clear());
    }

    /// Adds the argument for a parameter's pointer to each edge into its block.
    fn pass_pointers(&mut self, func: &mut Function, array: Array, param: Value, pointers: &FxHashMap<Value, Value>) {
        let (cfg, home) = (&self.flow.cfg, self.home(param));
        let index = func[home].params.iter().position(|&other| other == param).expect("it is at home");
        for from in cfg.predecessors(home).chunk_by(|one, other| one == other).map(|same| same[0]) {
            for (edge, _) in cfg.successors(from).iter().enumerate().filter(|&(_, &to)| to == home) {
                let arg = func[from].terminator.edges()[edge].args[index];
                let pointer = pointers
                    .get(&arg)
                    .copied()
                    .unwrap_or_else(|| self.element(func, Use::Terminator(from), array, arg));
                func[from].terminator.edges_mut()[edge].args.push(pointer);
            }
        }
    }

    /// Computes an element's address for a use, where the index's own web will find it.
    fn element(&mut self, func: &mut Function, user: Use, array: Array, index: Value) -> Value {
        let mut offset = index;
        if array.shift > 0 {
            // Only an anchored index is compared, so this does not overflow wherever that matters.
            let is_compared = matches!(user, Use::Inst(_));
            let scaled = Op::Binary(
                Shl,
                [index, func.int(array.shift)],
                if is_compared { Overflow::NoSignedWrap } else { Overflow::Wraps },
            );
            offset = self.before(func, user, |cursor| cursor.emit(scaled, Type::I32));
            self.uses[index].push(Use::Inst(offset));
        }
        let address = self.before(func, user, |cursor| cursor.binary(Add, array.base, offset));
        self.uses[offset].push(Use::Inst(address));
        address
    }

    /// Puts new instructions in front of a use.
    fn before(&mut self, func: &mut Function, user: Use, build: impl FnOnce(&mut Cursor) -> Value) -> Value {
        let block = self.block_of(user);
        let (old_length, mut cursor) = (func[block].insts.len(), Cursor::at_end(func, block));
        let value = build(&mut cursor);
        let insts = &mut func[block].insts;
        insts[old_length..].iter().for_each(|&inst| self.homes[inst] = block.into());
        if let Use::Inst(user) = user {
            let (place, count) =
                (insts.iter().position(|&inst| inst == user).expect("it is at home"), insts.len() - old_length);
            insts[place..].rotate_right(count);
        }
        value
    }
}
