//! Keeps in a register a place that a loop may write.
//!
//! It is loaded before the loop, and again after the rare instruction that may write it in another way. Its stores are
//! put off until the exits only where that cannot fault: in a variable, or where the loop certainly stores.

use nova_ir::{Access, Block, Edge, Function, Module, Op, Value, Width};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Shape;
use crate::analysis::alias::{Aliases, Place};
use crate::analysis::effects::Touch;
use crate::analysis::flow::{Flow, Homes};
use crate::analysis::pressure::{Room, is_too_large};
use crate::cursor::{Build, Cursor, split_edge};
use crate::pass::{Change, Context};
use crate::variables::Variables;

const MOST_CANDIDATES: usize = 16;
/// Frequencies are guesses, so extra work around a call counts this many times over.
const CAUTION: f32 = 3.0;

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    if !flow.has_loops() {
        return Change::Nothing;
    }
    let aliases = Aliases::new(func, flow.cfg.order(), context.effects);
    let (homes, mut variables, mut changed) = (flow.homes(func), Variables::default(), false);
    // Outer loops first: what one of them keeps is gone from the loops inside it.
    for shape in
        Shape::all(func, &flow).iter().rev().filter(|shape| !is_too_large(func, &flow, shape.id)).collect::<Vec<_>>()
    {
        let promoter = Promoter { flow: &flow, module: context.module, aliases: &aliases, shape };
        let mut room = None;
        for plan in promoter.plans(func, &homes) {
            let room = room.get_or_insert_with(|| Room::of_loop(func, &flow, shape.id, context.options));
            if room.fits(plan.access.width.ty()) {
                room.take(plan.access.width.ty());
                promoter.promote(func, &plan, &mut variables);
                changed = true;
            }
        }
    }
    if changed {
        variables.repair(func, &Flow::new(func));
    }
    Change::Graph.only_if(changed)
}

/// What an instruction has to do with a place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Loads,
    Stores,
    MayRead,
    MayWrite,
}

struct Plan {
    address: Value,
    access: Access,
    place: Place,
    /// Whether stores wait for the exits, or stay where they are.
    defers_stores: bool,
    saving: f32,
}

struct Promoter<'a> {
    flow: &'a Flow,
    module: &'a Module,
    aliases: &'a Aliases<'a>,
    shape: &'a Shape,
}

impl Promoter<'_> {
    /// The places that are safe and worth keeping, the best first.
    fn plans(&self, func: &Function, homes: &Homes) -> Vec<Plan> {
        let (frequencies, mut accesses, mut plans) = (self.flow.frequencies(func), Vec::new(), Vec::<Plan>::new());
        for &block in self.flow.loops().blocks(self.shape.id) {
            let insts = func[block].insts.iter().filter(|&&inst| !func[inst].op.is_pure());
            accesses.extend(insts.map(|&inst| (inst, frequencies.of(block))));
        }
        for &(inst, _) in &accesses {
            if let Op::Load(address, access) | Op::Store([address, _], access) = func[inst].op
                && !access.volatile
                && plans.len() < MOST_CANDIDATES
                && !matches!(func[address].op, Op::Alias(_))
                && self.shape.is_invariant(self.flow, homes, address)
            {
                let place = self.aliases.place(func, address, access);
                if !plans.iter().any(|plan| plan.place.is_same(&place)) {
                    plans.push(Plan { address, access, place, defers_stores: false, saving: 0.0 });
                }
            }
        }
        if !plans.is_empty() {
            let certain = self.shape.certain_insts(func, self.flow);
            plans.iter_mut().for_each(|plan| self.weigh(func, plan, &accesses, &certain));
        }
        plans.sort_by(|one, other| other.saving.total_cmp(&one.saving));
        // Two places that may be one would each keep a stale copy of the other.
        let mut apart: Vec<Plan> = Vec::new();
        for plan in plans.into_iter().filter(|plan| plan.saving > 0.0) {
            if !apart.iter().any(|other| other.place.may_overlap(&plan.place)) {
                apart.push(plan);
            }
        }
        apart
    }

    fn role(&self, func: &Function, inst: Value, plan: &Plan) -> Option<Role> {
        match func[inst].op {
            op @ (Op::Load(address, access) | Op::Store([address, _], access)) => {
                let (place, is_load) = (self.aliases.place(func, address, access), matches!(op, Op::Load(..)));
                let kind = |width: Width| (width.ty(), width == Width::Unaligned);
                let is_alike =
                    kind(access.width) == kind(plan.access.width) && access.tag.class == plan.access.tag.class;
                match is_alike && !access.volatile && place.is_same(&plan.place) {
                    true => Some(if is_load { Role::Loads } else { Role::Stores }),
                    false => {
                        place.may_overlap(&plan.place).then_some(if is_load { Role::MayRead } else { Role::MayWrite })
                    }
                }
            }
            op if op.is_pure() => None,
            _ if self.aliases.may_touch(func, inst, Touch::Write, &plan.place) => Some(Role::MayWrite),
            _ => self.aliases.may_touch(func, inst, Touch::Read, &plan.place).then_some(Role::MayRead),
        }
    }

    /// Picks the better way to keep a place, and works out what that saves.
    fn weigh(&self, func: &Function, plan: &mut Plan, accesses: &[(Value, f32)], certain: &FxHashSet<Value>) {
        let is_variable = plan.place.is_valid(func, self.module);
        let (mut counts, mut is_certain) = ([0.0; 4], [false; 4]);
        for &(inst, frequency) in accesses {
            let Some(role) = self.role(func, inst, plan) else { continue };
            let is_access = matches!(func[inst].op, Op::Load(..) | Op::Store(..));
            // A call may free what a pointer points to.
            if !is_access && !is_variable && role == Role::MayWrite {
                return;
            }
            counts[role as usize] += frequency * if is_access { 1.0 } else { CAUTION };
            is_certain[role as usize] |= certain.contains(&inst);
        }
        let ([loads, stores, reads, writes], [is_loaded, is_stored, ..]) = (counts, is_certain);
        let entries = self.flow.frequencies(func).of(self.shape.preheader);
        // A place that nothing writes is for invariant motion to judge.
        if (is_variable || is_loaded || is_stored) && stores + writes > 0.0 {
            plan.saving = loads - 1.5 * writes - 2.0 * entries;
        }
        let deferring = loads + stores - 1.5 * (reads + 2.0 * writes) - 2.0 * entries;
        let is_writable = is_stored || (is_variable && !self.aliases.is_read_only(self.module, &plan.place));
        if is_writable && stores > 0.0 && deferring > plan.saving {
            (plan.saving, plan.defers_stores) = (deferring, true);
        }
    }

    fn promote(&self, func: &mut Function, plan: &Plan, variables: &mut Variables) {
        let Plan { address, access, defers_stores, .. } = *plan;
        let variable = variables.declare(func, access.width.ty());
        let mut assign = |cursor: &mut Cursor, value: Option<Value>| {
            let value = value.unwrap_or_else(|| cursor.load(address, access));
            let assignment = variables.assign(cursor.func, variable, value);
            cursor.keep(assignment);
        };
        for &block in self.flow.loops().blocks(self.shape.id) {
            Cursor::rewrite(func, block, |cursor, inst| {
                match (self.role(cursor.func, inst, plan), cursor.func[inst].op) {
                    (None, _) => cursor.keep(inst),
                    (Some(Role::Stores), Op::Store([_, value], _)) => {
                        if !defers_stores {
                            cursor.keep(inst);
                        }
                        assign(cursor, Some(value));
                    }
                    (Some(Role::Loads), Op::Load(_, loaded)) => {
                        cursor.func[inst].op = Op::Alias(cursor.extend(variable, loaded.width));
                        cursor.keep(inst);
                    }
                    (role, _) => {
                        if defers_stores {
                            cursor.store(address, variable, access);
                        }
                        cursor.keep(inst);
                        if role == Some(Role::MayWrite) {
                            assign(cursor, None);
                        }
                    }
                }
            });
        }
        assign(&mut Cursor::at_end(func, self.shape.preheader), None);
        let mut landings: FxHashMap<Edge, Block> = FxHashMap::default();
        for (block, index) in self.flow.exits(self.shape.id).filter(|_| defers_stores) {
            let edge = func[block].terminator.edges()[index].clone();
            let landing = *landings.entry(edge).or_insert_with(|| {
                let landing = split_edge(func, block, index);
                Cursor::at_end(func, landing).store(address, variable, access);
                landing
            });
            func[block].terminator.edges_mut()[index] = landing.into();
        }
    }
}
