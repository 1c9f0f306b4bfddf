//! Values that instructions ask for without saying where they are made: constants, and sums that form addresses.
//!
//! Each gets a stand-in register during selection. Placement then walks the dominator tree and makes one at its first
//! use, or outside the loops around that use if that runs less often, and later uses share it. The allocator undoes
//! the hoisting by rematerialisation wherever registers are short.

use cranelift_entity::SecondaryMap;
use nova_ir::graph::{Dominators, Loops};
use nova_ir::{Block, Pos, Type, table};
use nova_mips::mir::{Constraint, Function, Imm, Inst, Insts, Reg, VReg};
use nova_mips::{Effect, Opcode};
use rustc_hash::FxHashMap;

/// Registers could not hold more in front of one loop, and each costs the allocator a step in every block of it.
const MOST_HOISTED: u8 = 96;
/// After this many instructions without a use, a constant is made again. Else a long function would have all of its
/// constants live in all of its blocks.
const LONGEST_WAIT: u32 = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Recipe {
    Constant(Opcode, Imm),
    /// A float from the constant pool, through the upper half of its address.
    Load(Type, VReg, Imm),
    Sum(VReg, Reg),
}

pub(crate) struct Shared {
    stand_ins: FxHashMap<Recipe, VReg>,
    recipes: SecondaryMap<VReg, Option<Recipe>>,
}

impl Shared {
    /// With room for a function of about this many registers.
    pub fn new(vregs: usize) -> Shared {
        Shared { stand_ins: FxHashMap::with_capacity_and_hasher(vregs / 8, Default::default()), recipes: table(vregs) }
    }

    pub fn request(&mut self, func: &mut Function, recipe: Recipe) -> VReg {
        *self.stand_ins.entry(recipe).or_insert_with(|| {
            let stand_in = func.add_vreg(match recipe {
                Recipe::Constant(opcode, _) => opcode.info().roles[0].ty(),
                Recipe::Load(ty, ..) => ty,
                Recipe::Sum(..) => Type::I32,
            });
            self.recipes[stand_in] = Some(recipe);
            stand_in
        })
    }

    /// Replaces every stand-in. Without the analyses nothing is hoisted, or shared between blocks.
    pub fn place(self, func: &mut Function, analyses: Option<(&Dominators, &Loops)>) {
        let (entry, length) = (func.entry(), func.insts.inst_count());
        let placed = Insts::with_capacity(func.blocks.len(), length);
        let mut selected = std::mem::replace(&mut func.insts, placed);
        let mut placer = Placer {
            latest: table(func.vregs.len()),
            func,
            analyses,
            recipes: self.recipes,
            hoisted: SecondaryMap::new(),
            block: entry,
            walked: 0,
            pos: Pos::default(),
        };
        let blocks = placer.func.blocks.keys();
        let rewrite = |block| placer.rewrite(block, selected.drain(block));
        match analyses {
            Some((dominators, _)) => dominators.preorder().iter().copied().for_each(rewrite),
            None => blocks.for_each(rewrite),
        }
    }
}

/// A register that has a stand-in's value.
#[derive(Clone, Copy)]
struct Made {
    vreg: VReg,
    home: Block,
    /// The block of its last use, and what `walked` was there.
    user: Block,
    used_at: u32,
}

struct Placer<'a> {
    func: &'a mut Function,
    analyses: Option<(&'a Dominators, &'a Loops)>,
    recipes: SecondaryMap<VReg, Option<Recipe>>,
    latest: SecondaryMap<VReg, Option<Made>>,
    /// How many values have been hoisted into each block.
    hoisted: SecondaryMap<Block, u8>,
    block: Block,
    /// The instructions in the blocks so far, the current one included.
    walked: u32,
    pos: Pos,
}

impl Placer<'_> {
    fn rewrite(&mut self, block: Block, selected: impl ExactSizeIterator<Item = Inst>) {
        self.block = block;
        self.walked += selected.len() as u32;
        for mut inst in selected {
            self.pos = inst.pos;
            let overwrites_last = matches!(inst.operands.first().map(|op| op.constraint), Some(Constraint::Tied(_)));
            let (count, is_boundary) = (inst.operands.len(), matches!(inst.effect(), Effect::Call | Effect::Return));
            for (index, operand) in inst.operands.iter_mut().enumerate() {
                if let Reg::Virtual(vreg) = &mut operand.reg {
                    let is_consumed = is_boundary || (overwrites_last && index == count - 1);
                    *vreg = if is_consumed { self.private(*vreg) } else { self.shared(*vreg, block) };
                }
            }
            if inst.opcode == Opcode::Jump {
                for index in 0..self.func[block].args.len() {
                    self.func[block].args[index] = self.private(self.func[block].args[index]);
                }
            }
            self.func.insts.push(block, inst);
        }
    }

    /// For a use that would copy a shared constant to a register of its own, and so may as well make it there.
    fn private(&mut self, vreg: VReg) -> VReg {
        match self.recipes[vreg] {
            Some(recipe @ Recipe::Constant(..)) => self.make(vreg, recipe, self.block),
            _ => self.shared(vreg, self.block),
        }
    }

    /// The register to read at the end of what `user` has so far.
    fn shared(&mut self, vreg: VReg, user: Block) -> VReg {
        let Some(recipe) = self.recipes[vreg] else { return vreg };
        let (made, home) = match self.latest[vreg].filter(|made| self.serves(made, recipe, user)) {
            Some(Made { vreg, home, .. }) => (vreg, home),
            None => {
                let home = if let Recipe::Sum(..) = recipe { user } else { self.coldest_home(user) };
                (self.make(vreg, recipe, home), home)
            }
        };
        self.latest[vreg] = Some(Made { vreg: made, home, user, used_at: self.walked });
        made
    }

    /// Whether `user` should read a register that has been made already.
    fn serves(&self, made: &Made, recipe: Recipe, user: Block) -> bool {
        let reaches =
            |from, to| from == to || self.analyses.is_some_and(|(dominators, _)| dominators.dominates(from, to));
        reaches(made.home, user)
            && (matches!(recipe, Recipe::Sum(..))
                || self.walked - made.used_at <= LONGEST_WAIT
                // One that was last used in the loops around the user is live throughout them anyway.
                || reaches(self.coldest_home(user), made.user))
    }

    /// Of a block and those just before the loops around it, the one that runs least often.
    fn coldest_home(&self, user: Block) -> Block {
        let Some((dominators, loops)) = self.analyses else { return user };
        let around = std::iter::successors(loops.innermost(user), |&inner| loops.parent(inner));
        let before = around.take(8).filter_map(|this| dominators.parent(loops.header(this)));
        before
            .filter(|&block| self.hoisted[block] < MOST_HOISTED)
            .fold(user, |best, block| if self.func[block].frequency < self.func[best].frequency { block } else { best })
    }

    fn make(&mut self, stand_in: VReg, recipe: Recipe, home: Block) -> VReg {
        let made = self.func.add_vreg(self.func.vregs[stand_in].ty);
        let mut inst = match recipe {
            Recipe::Constant(opcode, imm) => Inst::new(opcode, &[made.into()], imm),
            Recipe::Load(ty, high, low) => {
                Inst::new(Opcode::load(ty), &[made.into(), self.shared(high, home).into()], low)
            }
            Recipe::Sum(index, base) => {
                let base = if let Reg::Virtual(base) = base { self.shared(base, home).into() } else { base };
                Inst::new(Opcode::Addu, &[made.into(), self.shared(index, home).into(), base], Imm::None)
            }
        };
        if home == self.block {
            inst.pos = self.pos;
            self.func.insts.push(home, inst);
        } else {
            self.hoisted[home] = self.hoisted[home].saturating_add(1);
            inst.pos = self.func.terminator(home).pos;
            self.func.insts.insert(home, self.func.body(home).len(), inst);
        }
        made
    }
}
