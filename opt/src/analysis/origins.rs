//! Which object each value may point into, and which objects' addresses get away.
//!
//! Pointers are plain integers here, so this rests on C's rule that arithmetic stays inside an object: an address plus
//! anything is in the same object. It takes one sweep. A loop's parameter is assumed to keep the origin that it
//! enters with; where that proves false, the object becomes *doubtful* and pointers computed from it count as unknown.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use nova_ir::{BinaryOp, Block, CallId, Function, Op, Slot, Symbol, Terminator, Value};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    Slot(Slot),
    Symbol(Symbol),
    /// What one of these parameters of the function points into, a bit for each.
    Params(u32),
    /// Any object whose address has got away.
    #[default]
    Unknown,
}

impl Origin {
    pub fn is_object(self) -> bool {
        matches!(self, Origin::Slot(_) | Origin::Symbol(_))
    }
}

#[derive(Default)]
pub struct OriginSet {
    slots: EntitySet<Slot>,
    pub symbols: FxHashSet<Symbol>,
    pub params: u32,
}

impl OriginSet {
    #[inline]
    fn insert(&mut self, origin: Origin) {
        match origin {
            Origin::Slot(slot) => drop(self.slots.insert(slot)),
            Origin::Symbol(symbol) => drop(self.symbols.insert(symbol)),
            Origin::Params(params) => self.params |= params,
            Origin::Unknown => {}
        }
    }

    pub fn contains(&self, origin: Origin) -> bool {
        match origin {
            Origin::Slot(slot) => self.slots.contains(slot),
            Origin::Symbol(symbol) => self.symbols.contains(&symbol),
            Origin::Params(params) => self.params & params != 0,
            Origin::Unknown => false,
        }
    }
}

#[derive(Default)]
pub struct Origins {
    origins: SecondaryMap<Value, Origin>,
    /// An unknown pointer may point into these.
    pub escaped: OriginSet,
    /// If one of these has escaped, a computed pointer with that origin may point anywhere.
    pub doubtful: OriginSet,
}

impl Origins {
    /// `order` is a reverse postorder, and `captures` says whether a call may keep or return an argument.
    pub fn new(func: &Function, order: &[Block], captures: impl Fn(CallId, usize) -> bool) -> Origins {
        let mut this = Origins::default();
        this.origins.resize(func.values.len() + 16);
        for (bit, &param) in (0..u32::BITS).zip(&func[func.entry()].params) {
            this.origins[param] = Origin::Params(1 << bit);
        }
        let (mut reached, mut passed) = (vec![false; func.blocks.len()], vec![false; func.values.len()]);
        for &block in order {
            reached[block.index()] = true;
            for &inst in &func[block].insts {
                this.instruction(func, inst, &captures);
            }
            if let Terminator::Return(values) = &func[block].terminator {
                values.iter().for_each(|&value| this.escape(func, value));
            }
            for edge in func[block].terminator.edges() {
                for (&param, &arg) in func[edge.block].params.iter().zip(&edge.args) {
                    if func.as_const(arg).is_some() {
                        continue;
                    }
                    let (held, new) = (this.origins[param], this.of(func, arg));
                    if !reached[edge.block.index()] {
                        this.origins[param] = if std::mem::replace(&mut passed[param.index()], true) {
                            this.either(held, new)
                        } else {
                            new
                        };
                    } else if this.either(held, new) != held {
                        this.doubtful.insert(held);
                        this.escaped.insert(new);
                    }
                }
            }
        }
        this
    }

    pub fn of(&self, func: &Function, value: Value) -> Origin {
        match func[value].op {
            Op::SlotAddress(slot, _) => Origin::Slot(slot),
            Op::SymbolAddress(symbol, _) => Origin::Symbol(symbol),
            _ => self.origins[value],
        }
    }

    fn escape(&mut self, func: &Function, value: Value) {
        self.escaped.insert(self.of(func, value));
    }

    fn instruction(&mut self, func: &Function, inst: Value, captures: &impl Fn(CallId, usize) -> bool) {
        match func[inst].op {
            Op::Load(..) | Op::Copy(..) | Op::Fill(..) | Op::Compare(..) => {}
            Op::Store([_, value], _) => self.escape(func, value),
            Op::Call(call) => {
                let args = func.calls[call].args().iter().enumerate();
                args.filter(|&(index, _)| captures(call, index)).for_each(|(_, &arg)| self.escape(func, arg));
            }
            _ => self.compute(func, inst),
        }
    }

    /// Takes in an instruction that computes a value from others. Passes call it for those that they make or change.
    pub fn compute(&mut self, func: &Function, inst: Value) {
        let is_number = |value| func.as_const(value).is_some();
        self.origins[inst] = match func[inst].op {
            Op::Binary(BinaryOp::Add, [left, right], _) => self.sum(self.of(func, left), self.of(func, right)),
            Op::Binary(BinaryOp::Sub, [left, right], _) => self.difference(self.of(func, left), self.of(func, right)),
            Op::Select([_, value, number] | [_, number, value]) if is_number(number) => self.of(func, value),
            Op::Select([_, then, otherwise]) => self.either(self.of(func, then), self.of(func, otherwise)),
            op => {
                op.operands().iter().for_each(|&operand| self.escape(func, operand));
                Origin::Unknown
            }
        };
    }

    fn either(&mut self, one: Origin, other: Origin) -> Origin {
        match (one, other) {
            (Origin::Params(one), Origin::Params(other)) => Origin::Params(one | other),
            _ if one == other => one,
            _ => self.lose(one, other),
        }
    }

    fn lose(&mut self, one: Origin, other: Origin) -> Origin {
        self.escaped.insert(one);
        self.escaped.insert(other);
        Origin::Unknown
    }

    fn sum(&mut self, left: Origin, right: Origin) -> Origin {
        match (left, right) {
            _ if left.is_object() && right.is_object() => self.lose(left, right),
            (Origin::Params(_), Origin::Params(_)) => self.either(left, right),
            _ if left.is_object() || right == Origin::Unknown => left,
            _ => right,
        }
    }

    /// The right operand may be an index, or a pointer into the same object, which makes the result an index.
    fn difference(&mut self, left: Origin, right: Origin) -> Origin {
        if !right.is_object() {
            self.doubtful.insert(left);
            return left;
        }
        if left != right {
            self.doubtful.insert(right);
            self.lose(left, right);
        }
        Origin::Unknown
    }
}
