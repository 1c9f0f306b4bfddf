//! What goes through HI and LO: divisions, upper halves of products, and sums of products.
//!
//! The pair never lives over a block's end, a call or another instruction that writes it.

use nova_ir::{BinaryOp, Op, Value, Width};
use nova_mips::Opcode;
use nova_mips::mir::{Imm, Reg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::selector::Selector;

/// Below this, `mul` and `addu` are as short.
const FEWEST_PRODUCTS: usize = 3;
const MOST_TERMS: usize = 24;
/// How many products may be moved down to their sum, which keeps all their operands live until there.
const MOST_DELAYED_PRODUCTS: usize = 4;

/// The plans for the current block.
#[derive(Default)]
pub(crate) struct HiLo {
    /// For a division or remainder, the other of the two with the same operands.
    partners: FxHashMap<Value, Value>,
    /// The products that are accumulated where they stand, and how.
    accumulated: FxHashMap<Value, Opcode>,
    /// The position from which a sum that has been selected holds HI and LO.
    held_from: Option<u32>,
}

#[derive(Clone, Copy)]
struct Term {
    value: Value,
    is_negative: bool,
}

impl Selector<'_> {
    pub fn pair_divisions(&mut self) {
        self.hi_lo = HiLo::default();
        let mut unpaired = FxHashMap::default();
        for &inst in &self.func[self.block].insts {
            let Op::Binary(op, operands, _) = self.func[inst].op else { continue };
            let other = match op {
                BinaryOp::DivSigned => BinaryOp::RemSigned,
                BinaryOp::RemSigned => BinaryOp::DivSigned,
                BinaryOp::DivUnsigned => BinaryOp::RemUnsigned,
                BinaryOp::RemUnsigned => BinaryOp::DivUnsigned,
                _ => continue,
            };
            match unpaired.remove(&(other, operands)) {
                Some(first) => self.hi_lo.partners.extend([(first, inst), (inst, first)]),
                None => _ = unpaired.insert((op, operands), inst),
            }
        }
    }

    /// Selects the instruction if it is one of those that this module owns.
    pub fn select_hi_lo(&mut self, inst: Value, op: BinaryOp, operands: [Value; 2]) -> bool {
        let (opcode, read, other_read) = match op {
            BinaryOp::MulHighSigned => (Opcode::Mult, Opcode::Mfhi, Opcode::Mflo),
            BinaryOp::MulHighUnsigned => (Opcode::Multu, Opcode::Mfhi, Opcode::Mflo),
            BinaryOp::DivSigned => (Opcode::Div, Opcode::Mflo, Opcode::Mfhi),
            BinaryOp::RemSigned => (Opcode::Div, Opcode::Mfhi, Opcode::Mflo),
            BinaryOp::DivUnsigned => (Opcode::Divu, Opcode::Mflo, Opcode::Mfhi),
            BinaryOp::RemUnsigned => (Opcode::Divu, Opcode::Mfhi, Opcode::Mflo),
            BinaryOp::Mul => {
                let planned = self.hi_lo.accumulated.get(&inst).copied();
                return planned.map(|opcode| self.write_hi_lo(opcode, operands, Imm::None)).is_some();
            }
            _ => return false,
        };
        let partner = self.hi_lo.partners.get(&inst).copied();
        if partner.is_some_and(|partner| self.facts[partner].position < self.facts[inst].position) {
            return true;
        }
        let results = [Some((inst, read)), partner.map(|partner| (partner, other_read))];
        let needed: SmallVec<[_; 2]> =
            results.into_iter().flatten().filter(|&(value, _)| self.facts[value].is_needed).collect();
        if !needed.is_empty() {
            let is_safe = opcode == Opcode::Divu && self.is_never_all_ones(operands[1]);
            self.write_hi_lo(opcode, operands, if is_safe { Imm::Safe(0b10) } else { Imm::None });
            needed.into_iter().for_each(|(value, read)| self.define(value, read, &[], Imm::None));
        }
        true
    }

    /// Whether a sum that has been selected already needs HI and LO kept where an instruction stands.
    pub fn holds_hi_lo_at(&self, inst: Value) -> bool {
        self.hi_lo.held_from.is_some_and(|from| from < self.facts[inst].position)
    }

    pub fn write_hi_lo(&mut self, opcode: Opcode, operands: [Value; 2], imm: Imm) {
        let operands = operands.map(|operand| self.reg(operand));
        self.emit(opcode, &operands, imm);
    }

    fn is_never_all_ones(&self, value: Value) -> bool {
        match self.func[value].op {
            Op::Const(bits) => bits as i32 != -1,
            Op::Load(_, access) => matches!(access.width, Width::U8 | Width::U16),
            Op::Binary(BinaryOp::And, [_, mask], _) => self.func.as_int(mask).is_some_and(|mask| mask != -1),
            Op::Binary(BinaryOp::Shl | BinaryOp::ShrUnsigned, [_, by], _) => {
                self.func.as_int(by).is_some_and(|by| by & 31 != 0)
            }
            _ => false,
        }
    }

    /// Selects a tree of additions and subtractions with `madd` and `msub`, if it has enough products.
    pub fn sum_of_products(&mut self, root: Value) -> Option<()> {
        let position = self.facts[root].position;
        if !self.plan.options.optimize || self.holds_hi_lo_at(root) {
            return None;
        }
        let is_product = |term: &Term| matches!(self.foldable(term.value), Some(Op::Binary(BinaryOp::Mul, ..)));
        let (mut products, others): (SmallVec<[Term; 8]>, _) = self.terms(root).into_iter().partition(is_product);
        if products.len() < FEWEST_PRODUCTS {
            return None;
        }
        products.sort_by_key(|term| self.facts[term.value].position);
        let first = self.facts[products[0].value].position;
        let in_place = !products[0].is_negative && self.hi_lo_writers(first, position) == Some(products.len());
        if !in_place {
            let opener = products.iter().position(|term| !term.is_negative)?;
            products.swap(0, opener);
            if products.len() > MOST_DELAYED_PRODUCTS {
                return None;
            }
        }
        for (index, term) in products.iter().enumerate() {
            let opcode = if index == 0 {
                Opcode::Mult
            } else if term.is_negative {
                Opcode::Msub
            } else {
                Opcode::Madd
            };
            if in_place {
                self.hi_lo.accumulated.insert(term.value, opcode);
                self.hi_lo.held_from = Some(first);
            } else if let Op::Binary(_, operands, _) = self.func[term.value].op {
                self.write_hi_lo(opcode, operands, Imm::None);
            }
        }
        let mut sum = self.temporary(Opcode::Mflo, &[], Imm::None);
        for term in others {
            let inputs: [Reg; 2] = [sum.into(), self.reg(term.value)];
            sum = self.temporary(if term.is_negative { Opcode::Subu } else { Opcode::Addu }, &inputs, Imm::None);
        }
        self.pending.last_mut()?.operands[0].reg = self.home(root).into();
        Some(())
    }

    fn terms(&self, root: Value) -> SmallVec<[Term; 8]> {
        let mut terms = SmallVec::new();
        let mut pending: SmallVec<[Term; 8]> = smallvec::smallvec![Term { value: root, is_negative: false }];
        while let Some(term) = pending.pop() {
            let has_room = terms.len() + pending.len() + 2 <= MOST_TERMS;
            match if term.value == root { Some(self.func[root].op) } else { self.foldable(term.value) } {
                Some(Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), [left, right], _))
                    if has_room && self.func.as_const(right).is_none() =>
                {
                    let is_negative = term.is_negative != (op == BinaryOp::Sub);
                    pending.extend([Term { value: left, ..term }, Term { value: right, is_negative }]);
                }
                _ => terms.push(term),
            }
        }
        terms
    }

    /// How many instructions between two positions write HI and LO, unless they are too far apart to look.
    fn hi_lo_writers(&self, from: u32, to: u32) -> Option<usize> {
        let between = &self.func[self.block].insts[from as usize..to as usize];
        let writes = |&&inst: &&Value| match self.func[inst].op {
            Op::Binary(BinaryOp::Mul | BinaryOp::MulHighSigned | BinaryOp::MulHighUnsigned, ..) => true,
            Op::Binary(op, ..) => op.is_division(),
            op => matches!(op, Op::Call(_) | Op::Syscall(_)),
        };
        (between.len() <= 16 * MOST_TERMS).then(|| between.iter().filter(writes).count())
    }
}
