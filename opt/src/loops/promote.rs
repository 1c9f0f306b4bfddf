//! Keeps in a register a place that a loop writes: it is loaded before the loop and stored at each exit.
//!
//! That is done only where the store cannot fault: in a variable, or where the loop certainly stores. Around the rare
//! instruction that may touch the place in another way, the value is written out and read back.

use nova_ir::{Access, Block, Edge, Function, Module, Op, Value};
use rustc_hash::FxHashMap;

use super::Shape;
use crate::analysis::alias::{Aliases, Place};
use crate::analysis::effects::Touch;
use crate::analysis::flow::{Flow, Homes};
use crate::analysis::origins::Origin;
use crate::analysis::pressure::{Room, is_too_large};
use crate::cursor::{Build, Cursor, split_edge};
use crate::pass::{Change, Context};
use crate::variables::Variables;

const MOST_CANDIDATES: usize = 16;

pub fn run(func: &mut Function, context: &mut Context) -> Change {
    let flow = context.flow(func);
    if !flow.has_loops() {
        return Change::Nothing;
    }
    let (homes, mut variables, mut aliases, mut changed) = (flow.homes(func), Variables::default(), None, false);
    // Outer loops first: what one of them keeps is gone from the loops inside it.
    for shape in Shape::all(func, &flow).iter().rev() {
        if is_too_large(func, &flow, shape.id) {
            continue;
        }
        let stores = invariant_stores(func, &flow, &homes, shape);
        if stores.is_empty() {
            continue;
        }
        let aliases = aliases.get_or_insert_with(|| Aliases::new(func, flow.cfg.order(), context.effects));
        let promoter = Promoter { flow: &flow, module: context.module, aliases, shape };
        let plans = promoter.plans(func, &stores);
        let mut room = None;
        for plan in plans {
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

fn invariant_stores(func: &Function, flow: &Flow, homes: &Homes, shape: &Shape) -> Vec<Value> {
    let insts = flow.loops().blocks(shape.id).iter().flat_map(|&block| &func[block].insts).copied();
    let is_candidate = |&inst: &Value| match func[inst].op {
        Op::Store([address, _], access) => {
            !access.volatile && !matches!(func[address].op, Op::Alias(_)) && shape.is_invariant(flow, homes, address)
        }
        _ => false,
    };
    insts.filter(is_candidate).collect()
}

/// What an instruction has to do with a place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Accesses,
    MayRead,
    MayWrite,
}

struct Plan {
    address: Value,
    access: Access,
    place: Place,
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
    fn plans(&self, func: &Function, stores: &[Value]) -> Vec<Plan> {
        let certain = self.shape.certain_insts(func, self.flow);
        let mut plans: Vec<Plan> = Vec::new();
        for &store in stores {
            let Op::Store([address, _], access) = func[store].op else { continue };
            let place = self.aliases.place(func, address, access);
            let is_constant =
                matches!(place.object, Origin::Symbol(s) if self.module.data[s].as_ref().is_some_and(|d| d.constant));
            let is_variable = place.is_valid(func, self.module) && !is_constant;
            if plans.len() < MOST_CANDIDATES
                && (is_variable || certain.contains(&store))
                && !plans.iter().any(|plan| plan.place.is_same(&place))
            {
                let mut plan = Plan { address, access, place, saving: 0.0 };
                plan.saving = self.saving(func, &plan, is_variable);
                plans.push(plan);
            }
        }
        plans.retain(|plan| plan.saving > 0.0);
        plans.sort_by(|one, other| other.saving.total_cmp(&one.saving));
        // Two places that may be one would each keep a stale copy of the other.
        let mut apart: Vec<Plan> = Vec::new();
        for plan in plans {
            if !apart.iter().any(|other| other.place.may_overlap(&plan.place)) {
                apart.push(plan);
            }
        }
        apart
    }

    fn role(&self, func: &Function, inst: Value, plan: &Plan) -> Option<Role> {
        match func[inst].op {
            Op::Load(address, access) | Op::Store([address, _], access)
                if !access.volatile
                    && access.width.ty() == plan.access.width.ty()
                    && access.tag.class == plan.access.tag.class
                    && self.aliases.place(func, address, access).is_same(&plan.place) =>
            {
                Some(Role::Accesses)
            }
            op if op.is_pure() => None,
            _ if self.aliases.may_touch(func, inst, Touch::Write, &plan.place) => Some(Role::MayWrite),
            _ => self.aliases.may_touch(func, inst, Touch::Read, &plan.place).then_some(Role::MayRead),
        }
    }

    /// What a pointer points to may be freed by a call, so only a variable is written out and read back.
    fn saving(&self, func: &Function, plan: &Plan, is_variable: bool) -> f32 {
        /// Frequencies are guesses, so extra work counts this many times over.
        const CAUTION: f32 = 3.0;
        let frequencies = self.flow.frequencies(func);
        let mut saving = -2.0 * frequencies.of(self.shape.preheader);
        for &block in self.flow.loops().blocks(self.shape.id) {
            for role in func[block].insts.iter().filter_map(|&inst| self.role(func, inst, plan)) {
                saving += frequencies.of(block)
                    * match role {
                        Role::Accesses => 1.0,
                        _ if !is_variable => return 0.0,
                        Role::MayRead => -CAUTION,
                        Role::MayWrite => -2.0 * CAUTION,
                    };
            }
        }
        saving
    }

    fn promote(&self, func: &mut Function, plan: &Plan, variables: &mut Variables) {
        let Plan { address, access, .. } = *plan;
        let variable = variables.declare(func, access.width.ty());
        let mut assign = |cursor: &mut Cursor, value: Value| {
            let assignment = variables.assign(cursor.func, variable, value);
            cursor.keep(assignment);
        };
        for &block in self.flow.loops().blocks(self.shape.id) {
            Cursor::rewrite(func, block, |cursor, inst| {
                match (self.role(cursor.func, inst, plan), cursor.func[inst].op) {
                    (None, _) => cursor.keep(inst),
                    (Some(Role::Accesses), Op::Store([_, value], _)) => assign(cursor, value),
                    (Some(Role::Accesses), Op::Load(_, loaded)) => {
                        let value = cursor.extend(variable, loaded.width);
                        cursor.func[inst].op = Op::Alias(value);
                        cursor.keep(inst);
                    }
                    (role, _) => {
                        cursor.store(address, variable, access);
                        cursor.keep(inst);
                        if role == Some(Role::MayWrite) {
                            let value = cursor.load(address, access);
                            assign(cursor, value);
                        }
                    }
                }
            });
        }
        let mut cursor = Cursor::at_end(func, self.shape.preheader);
        let value = cursor.load(address, access);
        assign(&mut cursor, value);
        let mut landings: FxHashMap<Edge, Block> = FxHashMap::default();
        for (block, index) in self.flow.exits(self.shape.id) {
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
