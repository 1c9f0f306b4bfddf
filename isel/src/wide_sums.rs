//! 64-bit sums of products, which legalisation has spelled out with carries, as multiply-accumulate in HI and LO.
//!
//! A sum of two pairs arrives as `low = a + b` and `high = high_a + high_b + (low < a)`. All of it is selected where
//! the high word stands.

use nova_ir::BinaryOp::{Add, Mul, MulHighSigned, MulHighUnsigned};
use nova_ir::{Condition, Op, Value};
use nova_mips::Opcode;
use nova_mips::mir::Imm;
use smallvec::SmallVec;

use crate::selector::Selector;

/// The operands of all terms are live at once.
const MOST_TERMS: usize = 5;
/// How far above the high word the low word may stand.
const FURTHEST_LOW_WORD: u32 = 8;

#[derive(Default)]
struct Sum {
    /// A term that is neither a product nor a word, as its low and high words.
    start: Option<[Value; 2]>,
    /// Each with whether it is signed.
    products: SmallVec<[(bool, [Value; 2]); 4]>,
    /// Unsigned.
    words: SmallVec<[Value; 4]>,
}

/// One addition: its low word, that word's two terms, and the high word without the carry.
struct Addition {
    low: Value,
    terms: [Value; 2],
    uncarried: Value,
    carry: Value,
}

impl Selector<'_> {
    pub fn wide_sum(&mut self, high: Value) -> Option<()> {
        let addition = self.addition(high).filter(|_| self.plan.options.optimize && !self.holds_hi_lo_at(high))?;
        let (low, mut sum) = (addition.low, Sum::default());
        let (from, to) = (self.facts[low].position, self.facts[high].position);
        let is_near = self.facts[low].block == self.block.into() && to - from <= FURTHEST_LOW_WORD;
        let between = is_near.then(|| &self.func[self.block].insts[from as usize..to as usize])?;
        if between.iter().any(|&inst| inst != addition.carry && self.func.operands(inst).contains(&low)) {
            return None;
        }
        self.gather(&addition, &mut sum)?;

        if let Some([low, high]) = sum.start {
            for (opcode, word) in [(Opcode::Mtlo, low), (Opcode::Mthi, high)] {
                let word = self.reg(word);
                self.emit(opcode, &[word], Imm::None);
            }
        }
        for (index, &(is_signed, operands)) in sum.products.iter().enumerate() {
            let opens = index == 0 && sum.start.is_none();
            let opcodes = if opens { [Opcode::Multu, Opcode::Mult] } else { [Opcode::Maddu, Opcode::Madd] };
            self.write_hi_lo(opcodes[usize::from(is_signed)], operands, Imm::None);
        }
        for word in sum.words {
            let operands = [self.reg(word), self.integer(1).into()];
            self.emit(Opcode::Maddu, &operands, Imm::None);
        }
        if std::mem::take(&mut self.facts[low].is_needed) {
            self.define(low, Opcode::Mflo, &[], Imm::None);
        }
        self.define(high, Opcode::Mfhi, &[], Imm::None);
        Some(())
    }

    fn addition(&self, high: Value) -> Option<Addition> {
        let Op::Binary(Add, [left, right], _) = self.func[high].op else { return None };
        [(left, right), (right, left)].into_iter().find_map(|(uncarried, carry)| {
            let (Op::Compare(Condition::LtUnsigned, [low, term]) | Op::Compare(Condition::GtUnsigned, [term, low])) =
                self.foldable(carry)?
            else {
                return None;
            };
            let Op::Binary(Add, terms, _) = self.func[low].op else { return None };
            terms.contains(&term).then_some(Addition { low, terms, uncarried, carry })
        })
    }

    /// Takes an addition apart, if there is a product in it. It changes the sum only then.
    fn gather(&self, addition: &Addition, sum: &mut Sum) -> Option<()> {
        let [one, other] = addition.terms;
        [(one, other), (other, one)].into_iter().find_map(|(low, rest)| {
            // The place for this term is taken first, which bounds the depth.
            (sum.words.len() + sum.products.len() + 2 <= MOST_TERMS).then(|| sum.words.push(rest))?;
            if self.gather_pair(low, addition.uncarried, sum).is_some() {
                return Some(());
            }
            sum.words.pop();
            let Op::Binary(Add, [first, second], _) = self.foldable(addition.uncarried)? else { return None };
            let (product, high) = [(first, second), (second, first)]
                .into_iter()
                .find_map(|(own, high)| Some((self.product(rest, own)?, high)))?;
            sum.products.push(product);
            if self.gather_pair(low, high, sum).is_none() {
                sum.start = Some([low, high]);
            }
            Some(())
        })
    }

    fn gather_pair(&self, low: Value, high: Value, sum: &mut Sum) -> Option<()> {
        if let Some(product) = self.product(low, high) {
            sum.products.push(product);
            return Some(());
        }
        // The low word feeds its own carry, the next low word and perhaps that one's carry.
        let addition = self.foldable(high).and_then(|_| self.addition(high))?;
        (addition.low == low && self.facts[low].uses <= 3).then(|| self.gather(&addition, sum))?
    }

    fn product(&self, low: Value, high: Value) -> Option<(bool, [Value; 2])> {
        match (self.func[low].op, self.foldable(high)?) {
            (Op::Binary(Mul, factors, _), Op::Binary(op @ (MulHighSigned | MulHighUnsigned), same, _))
                if factors == same =>
            {
                Some((op == MulHighSigned, factors))
            }
            _ => None,
        }
    }
}
