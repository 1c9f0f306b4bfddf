//! Inlining, from callers down to callees, so that a body is copied once for each place where it ends up.
//!
//! A call is inlined if the callee is tiny, if it is the callee's only call, or if what it saves is worth the budget's
//! price. The calls in a copy are judged in their turn, with the frequency and the constants that they have there.

use std::rc::Rc;

use cranelift_entity::{EntitySet, SecondaryMap};
use nova_ir::{Block, CallId, Function, Inlining, Linkage, Op, Symbol, Value, Values};
use rustc_hash::FxHashMap;

use super::body::{Body, TINY};
use super::budget::{self, Offer};
use super::splice::splice;
use super::{early_exit, heat};
use crate::Level;
use crate::analysis::call_graph::CallGraph;
use crate::analysis::cost;
use crate::analysis::flow::Flow;
use crate::cursor::Cursor;
use crate::pass::Program;

/// The library inlines its own helpers up to these sizes, without and with the keyword.
const LIBRARY_HELPER: [u32; 2] = [10, 40];
/// Estimates of work run high, so a body counts as long as its size or this fraction of its work.
const WORK_PER_SIZE: f32 = 2.0;
const LARGEST_CALLER: u32 = 3000;
/// How many copied bodies deep a call may be and still be copied.
const DEEPEST: u8 = 8;
const DEEPEST_UNFOLDING: u8 = 1;
/// Frames add up when bodies are joined, and a recursive caller pays for its frame at every level.
const LARGEST_FRAME: u32 = 8192;
const LARGEST_RECURSIVE_FRAME: u32 = 128;

pub fn run(program: &mut Program) {
    inline(program, None);
}

/// A second round, for the calls that folding has made direct or cheap. Only this one unfolds recursion, once the
/// openings of recursive functions have been split off.
pub fn run_with_recursion(program: &mut Program) {
    let openings = early_exit::split_openings(program);
    inline(program, Some(openings));
}

fn inline(program: &mut Program, openings: Option<EntitySet<Symbol>>) {
    let graph = program.call_graph();
    let heat = if program.options.level == Level::O2 { heat::estimate(program) } else { SecondaryMap::new() };
    let mut inliner = Inliner {
        calls_left: graph.call_count.clone(),
        bodies: SecondaryMap::new(),
        graph,
        price: 0.0,
        allowance: 0,
        grown: Bulk::default(),
        heat,
        unfolds: openings.is_some(),
        openings: openings.unwrap_or_default(),
    };
    inliner.survey(program);
    let mut changed = false;
    for symbol in program.own_functions().into_iter().rev() {
        changed |= inliner.inline_into(program, symbol);
    }
    program.heat = inliner.heat;
    if changed {
        program.calls_changed();
    }
}

/// Where a call is, in the function that is being worked on.
#[derive(Clone, Copy)]
struct Site {
    caller: Symbol,
    frequency: f32,
    depth: u8,
}

/// The size and the frame of the function that is being worked on, with the bodies copied into it so far.
#[derive(Default)]
struct Bulk {
    size: u32,
    frame: u32,
}

struct Inliner {
    graph: Rc<CallGraph>,
    bodies: SecondaryMap<Symbol, Body>,
    calls_left: SecondaryMap<Symbol, u32>,
    heat: SecondaryMap<Symbol, f32>,
    price: f32,
    allowance: u32,
    grown: Bulk,
    /// Whether a call within a recursive group may be inlined for its worth.
    unfolds: bool,
    /// These are inlined everywhere, as they are.
    openings: EntitySet<Symbol>,
}

impl Inliner {
    fn survey(&mut self, program: &mut Program) {
        for symbol in self.graph.clone().callees_first() {
            let flow = program.flow(symbol);
            self.bodies[symbol] = self.describe(program, symbol, &flow);
        }
        let (mut offers, mut size) = (Vec::new(), 0);
        for symbol in program.own_functions() {
            let flow = program.flow(symbol);
            let func = program.function(symbol);
            size += self.bodies[symbol].size;
            for &(call, callee, block) in &self.bodies[symbol].calls {
                if self.may_offer(symbol, callee) && !self.is_certain(program, func, call, callee) {
                    offers.push(self.offer(func, call, callee, self.heat[symbol] * flow.frequencies(func).of(block)));
                }
            }
        }
        self.allowance = budget::allowance(size, 60, 25);
        self.price = budget::price(offers, self.allowance);
    }

    fn describe(&self, program: &Program, symbol: Symbol, flow: &Flow) -> Body {
        let func = program.function(symbol);
        let mut body = Body::new(func, flow);
        if self.openings.contains(symbol) {
            return Body { tiny: u32::MAX, ..body };
        }
        for &(call, callee, _) in &body.calls {
            body.calls_itself |= callee == symbol;
            if self.bodies[callee].can_inline && self.is_certain(program, func, call, callee) {
                body.full_size = body.full_size.saturating_add(self.growth(func, call, callee));
            }
        }
        body
    }

    /// Copying a level of a recursion into the code that starts it saves one call of very many.
    fn may_offer(&self, caller: Symbol, callee: Symbol) -> bool {
        let is_recursive = self.graph.recursive.contains(callee);
        self.bodies[callee].can_inline
            && (!is_recursive || (self.unfolds && self.graph.group_of[caller] == self.graph.group_of[callee]))
    }

    fn growth(&self, func: &Function, call: CallId, callee: Symbol) -> u32 {
        self.bodies[callee].full_size.saturating_sub(2 + func.calls[call].operands.len() as u32)
    }

    fn is_last_call(&self, program: &Program, callee: Symbol) -> bool {
        self.calls_left[callee] == 1 && !self.graph.address_taken.contains(callee) && program.is_own(callee)
    }

    fn is_certain(&self, program: &Program, func: &Function, call: CallId, callee: Symbol) -> bool {
        let is_tiny = self.growth(func, call, callee) <= self.bodies[callee].tiny && !self.bodies[callee].calls_itself;
        is_tiny || self.is_last_call(program, callee)
    }

    fn offer(&self, func: &Function, call: CallId, callee: Symbol, frequency: f32) -> Offer {
        let (args, body) = (func.calls[call].args(), &self.bodies[callee]);
        let bonus = |(&arg, &bonus): (&Value, &u32)| match func[func.resolve(arg)].op {
            // What it points to may then stay in registers.
            Op::SlotAddress(..) => 3,
            op if op.is_constant() => bonus,
            _ => 0,
        };
        let folded = args.iter().zip(&body.bonuses).map(bonus).sum::<u32>().min(body.full_size / 2);
        let growth = self.growth(func, call, callee).saturating_sub(folded);
        // When all its calls have gone, so has the callee.
        let growth = growth - growth / self.graph.call_count[callee].max(2);
        // Beside the work of a long body, its call hardly matters.
        let saving = (cost::CALL + args.len() as u32 + folded.min(12)) as f32
            / (1.0 + (body.full_size as f32).max(body.work / WORK_PER_SIZE) / 60.0);
        Offer::new(saving, frequency, growth)
    }

    fn decide(&mut self, program: &Program, func: &Function, call: CallId, callee: Symbol, site: Site) -> bool {
        let (body, caller) = (&self.bodies[callee], &self.grown);
        let Some(target) = program.module.function(callee) else { return false };
        let frame_limit =
            if self.graph.recursive.contains(site.caller) { LARGEST_RECURSIVE_FRAME } else { LARGEST_FRAME };
        let fits_frame = body.frame <= 32 || caller.frame.saturating_add(body.frame) <= frame_limit;
        if !body.can_inline || target.signature != func.calls[call].signature || !fits_frame {
            return false;
        }
        let growth = self.growth(func, call, callee);
        let is_shallow = site.depth < DEEPEST && !body.calls_itself;
        if program.is_library {
            return is_shallow && growth <= LIBRARY_HELPER[usize::from(target.inlining == Inlining::Hinted)];
        }
        if program.options.level < Level::O2 {
            return is_shallow && growth <= TINY && program.module.linkage(callee) == Linkage::Library;
        }
        if is_shallow && growth <= body.tiny {
            return true;
        }
        if caller.size + body.size > LARGEST_CALLER {
            return false;
        }
        if self.is_last_call(program, callee) {
            return callee != site.caller;
        }
        let offer = self.offer(func, call, callee, site.frequency);
        let is_allowed = self.may_offer(site.caller, callee)
            && site.depth < if self.graph.recursive.contains(callee) { DEEPEST_UNFOLDING } else { DEEPEST };
        let is_taken = is_allowed && offer.worth() > self.price && offer.growth <= self.allowance;
        self.allowance -= if is_taken { offer.growth } else { 0 };
        is_taken
    }

    fn inline_into(&mut self, program: &mut Program, caller: Symbol) -> bool {
        let is_candidate = |&(_, callee, _): &(CallId, Symbol, Block)| self.bodies[callee].can_inline;
        let is_gone = self.calls_left[caller] == 0 && !self.graph.address_taken.contains(caller);
        if is_gone || self.openings.contains(caller) || !self.bodies[caller].calls.iter().any(is_candidate) {
            return false;
        }
        self.grown = Bulk { size: self.bodies[caller].size, frame: self.bodies[caller].frame };
        let flow = program.flow(caller);
        // The function stays in the module as it was, so that it can be inlined into itself.
        let mut func = program.function(caller).clone();
        let site = |block| Site { caller, frequency: self.heat[caller] * flow.frequencies(&func).of(block), depth: 0 };
        let mut pending: Vec<(Block, Site)> = flow.cfg.order().iter().map(|&block| (block, site(block))).collect();
        pending.sort_by(|one, other| one.1.frequency.total_cmp(&other.1.frequency));
        let mut results: FxHashMap<Value, Block> = FxHashMap::default();
        while let Some((block, site)) = pending.pop() {
            if !func[block].insts.iter().any(|&inst| matches!(func[inst].op, Op::Call(_))) {
                continue;
            }
            Cursor::rewrite(&mut func, block, |cursor, inst| {
                if let Op::Call(call) = cursor.func[inst].op
                    && let Some(callee) = cursor.func.direct_callee(call)
                    && self.decide(program, cursor.func, call, callee, site)
                {
                    results.insert(inst, self.expand(program, cursor, call, callee, site, &mut pending));
                } else {
                    cursor.keep(inst);
                }
            });
        }
        if results.is_empty() {
            return false;
        }
        for value in func.values.keys() {
            let (call, index) =
                if let Op::CallResult(call, index) = func[value].op { (call, index) } else { (value, 0) };
            if let Some(&result) = results.get(&call).and_then(|&block| func[block].params.get(usize::from(index))) {
                func.replace(value, result);
            }
        }
        func.resolve_aliases();
        program.put(caller, func);
        let flow = program.flow(caller);
        self.bodies[caller] = self.describe(program, caller, &flow);
        true
    }

    /// Inlines one call, and gives the block whose parameters are its results.
    fn expand(
        &mut self,
        program: &mut Program,
        cursor: &mut Cursor,
        call: CallId,
        callee: Symbol,
        site: Site,
        pending: &mut Vec<(Block, Site)>,
    ) -> Block {
        let (flow, is_last) = (program.flow(callee), self.is_last_call(program, callee));
        let body = program.function(callee);
        let args: Values = cursor.func.calls[call].args().into();
        let spliced = splice(cursor, callee, body, flow.cfg.order(), &args);
        if !body.calls.is_empty() {
            let depth = site.depth + u8::from(!is_last && !self.openings.contains(callee));
            let inner = |block| Site { frequency: site.frequency * flow.frequencies(body).of(block), depth, ..site };
            pending.extend(spliced.blocks.into_iter().zip(flow.cfg.order().iter().copied().map(inner)).rev());
        }
        self.grown.size += self.bodies[callee].size;
        self.grown.frame = self.grown.frame.saturating_add(self.bodies[callee].frame);
        self.calls_left[callee] = self.calls_left[callee].saturating_sub(1);
        if !is_last {
            self.bodies[callee].calls.iter().for_each(|&(_, inner, _)| self.calls_left[inner] += 1);
        }
        spliced.continuation
    }
}
