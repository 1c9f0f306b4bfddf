//! Every instruction, described once. The printers, the parser, the verifier and the passes read this table.

use nova_ir::Type;

use crate::{PReg, RegSet};

/// One register operand of an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Def(Type),
    Use(Type),
    /// The last operand: the old contents of the first, which the instruction keeps in whole or in part.
    Kept(Type),
}

impl Role {
    pub fn ty(self) -> Type {
        let (Role::Def(ty) | Role::Use(ty) | Role::Kept(ty)) = self;
        ty
    }
}

/// What an opcode's immediate can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImmKind {
    None,
    /// 16 bits with a sign.
    Signed,
    /// 16 bits without.
    Unsigned,
    Shift,
    /// Any 32 bits.
    Word,
    /// A bit field's position and size.
    Field,
    /// An offset from the last register operand.
    Offset,
    /// A whole address, which needs no register operand.
    Address,
    /// Optionally [`Imm::Safe`](crate::mir::Imm::Safe).
    Safety,
    Callee,
    Table,
    /// Nothing in machine IR, where the block has the successors, and a label in final code.
    Label,
}

/// What an instruction does beyond writing its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Pure,
    /// Copies its use to its def.
    Copy,
    /// Has no input and always gives the same, so that it can be rematerialised.
    Constant,
    /// May stop the program, so it is never speculated.
    Faults,
    Load,
    Store,
    /// Defines the parameters.
    Entry,
    /// A call or a system call.
    Call,
    /// Ends a block that has two successors: the first if the branch is taken.
    Branch,
    /// Ends a block that has one successor, or those of a table.
    Jump,
    /// Ends a block, and leaves the function for its caller or in its place.
    Return,
    /// Ends a block that nothing follows.
    Stop,
}

#[derive(Debug)]
pub struct OpcodeInfo {
    /// The spelling in machine IR.
    pub name: &'static str,
    /// The assembly, where after the mnemonic a digit stands for that operand and `#` for the immediate. Empty for a pseudo-instruction
    /// that never reaches final code.
    pub assembly: &'static str,
    /// Defs come first. An entry, a call or a return has further operands, in fixed registers.
    pub roles: &'static [Role],
    pub imm: ImmKind,
    pub effect: Effect,
    pub implicit_uses: RegSet,
    pub implicit_defs: RegSet,
}

const DI: Role = Role::Def(Type::I32);
const DS: Role = Role::Def(Type::F32);
const DD: Role = Role::Def(Type::F64);
const UI: Role = Role::Use(Type::I32);
const US: Role = Role::Use(Type::F32);
const UD: Role = Role::Use(Type::F64);
const KI: Role = Role::Kept(Type::I32);
const KS: Role = Role::Kept(Type::F32);
const KD: Role = Role::Kept(Type::F64);

macro_rules! opcodes {
    ($($(#[$meta:meta])* $variant:ident $name:literal $assembly:literal [$($role:ident)*] $imm:ident $effect:ident
       $(reads($($read:ident)*))? $(writes($($write:ident)*))?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Opcode { $($(#[$meta])* $variant,)* }

        impl Opcode {
            pub const ALL: &'static [Opcode] = &[$(Opcode::$variant,)*];
        }

        static INFO: &[OpcodeInfo] = &[$(OpcodeInfo {
            name: $name,
            assembly: $assembly,
            roles: &[$($role),*],
            imm: ImmKind::$imm,
            effect: Effect::$effect,
            implicit_uses: RegSet::of(&[$($(PReg::$read),*)?]),
            implicit_defs: RegSet::of(&[$($(PReg::$write),*)?]),
        },)*];
    };
}

opcodes! {
    Addu         "addu"         "addu 0, 1, 2"        [DI UI UI]    None     Pure;
    Subu         "subu"         "subu 0, 1, 2"        [DI UI UI]    None     Pure;
    And          "and"          "and 0, 1, 2"         [DI UI UI]    None     Pure;
    Or           "or"           "or 0, 1, 2"          [DI UI UI]    None     Pure;
    Xor          "xor"          "xor 0, 1, 2"         [DI UI UI]    None     Pure;
    Nor          "nor"          "nor 0, 1, 2"         [DI UI UI]    None     Pure;
    Slt          "slt"          "slt 0, 1, 2"         [DI UI UI]    None     Pure;
    Sltu         "sltu"         "sltu 0, 1, 2"        [DI UI UI]    None     Pure;
    Sllv         "sllv"         "sllv 0, 1, 2"        [DI UI UI]    None     Pure;
    Srlv         "srlv"         "srlv 0, 1, 2"        [DI UI UI]    None     Pure;
    Srav         "srav"         "srav 0, 1, 2"        [DI UI UI]    None     Pure;
    Rotrv        "rotrv"        "rotrv 0, 1, 2"       [DI UI UI]    None     Pure;
    Mul          "mul"          "mul 0, 1, 2"         [DI UI UI]    None     Pure writes(HI LO);
    Addiu        "addiu"        "addiu 0, 1, #"       [DI UI]       Signed   Pure;
    Slti         "slti"         "slti 0, 1, #"        [DI UI]       Signed   Pure;
    Sltiu        "sltiu"        "sltiu 0, 1, #"       [DI UI]       Signed   Pure;
    Andi         "andi"         "andi 0, 1, #"        [DI UI]       Unsigned Pure;
    Ori          "ori"          "ori 0, 1, #"         [DI UI]       Unsigned Pure;
    Xori         "xori"         "xori 0, 1, #"        [DI UI]       Unsigned Pure;
    Sll          "sll"          "sll 0, 1, #"         [DI UI]       Shift    Pure;
    Srl          "srl"          "srl 0, 1, #"         [DI UI]       Shift    Pure;
    Sra          "sra"          "sra 0, 1, #"         [DI UI]       Shift    Pure;
    Rotr         "rotr"         "rotr 0, 1, #"        [DI UI]       Shift    Pure;
    Clz          "clz"          "clz 0, 1"            [DI UI]       None     Pure;
    Seb          "seb"          "seb 0, 1"            [DI UI]       None     Pure;
    Seh          "seh"          "seh 0, 1"            [DI UI]       None     Pure;
    Wsbh         "wsbh"         "wsbh 0, 1"           [DI UI]       None     Pure;
    Ext          "ext"          "ext 0, 1, #"         [DI UI]       Field    Pure;
    Ins          "ins"          "ins 0, 1, #"         [DI UI KI]    Field    Pure;

    Mult         "mult"         "mult 0, 1"           [UI UI]       None     Pure writes(HI LO);
    Multu        "multu"        "multu 0, 1"          [UI UI]       None     Pure writes(HI LO);
    Madd         "madd"         "madd 0, 1"           [UI UI]       None     Pure reads(HI LO) writes(HI LO);
    Maddu        "maddu"        "maddu 0, 1"          [UI UI]       None     Pure reads(HI LO) writes(HI LO);
    Msub         "msub"         "msub 0, 1"           [UI UI]       None     Pure reads(HI LO) writes(HI LO);
    Div          "div"          "div 0, 1"            [UI UI]       None     Faults writes(HI LO);
    Divu         "divu"         "divu 0, 1"           [UI UI]       Safety   Faults writes(HI LO);
    Mfhi         "mfhi"         "mfhi 0"              [DI]          None     Pure reads(HI);
    Mflo         "mflo"         "mflo 0"              [DI]          None     Pure reads(LO);
    Mthi         "mthi"         "mthi 0"              [UI]          None     Pure writes(HI);
    Mtlo         "mtlo"         "mtlo 0"              [UI]          None     Pure writes(LO);

    Move         "move"         "move 0, 1"           [DI UI]       None     Copy;
    MovS         "mov.s"        "mov.s 0, 1"          [DS US]       None     Copy;
    MovD         "mov.d"        "mov.d 0, 1"          [DD UD]       None     Copy;
    Movn         "movn"         "movn 0, 1, 2"        [DI UI UI KI] None     Pure;
    Movz         "movz"         "movz 0, 1, 2"        [DI UI UI KI] None     Pure;
    Movt         "movt"         "movt 0, 1, #"        [DI UI KI]    None     Pure reads(FCC);
    Movf         "movf"         "movf 0, 1, #"        [DI UI KI]    None     Pure reads(FCC);
    MovnS        "movn.s"       "movn.s 0, 1, 2"      [DS US UI KS] None     Pure;
    MovzS        "movz.s"       "movz.s 0, 1, 2"      [DS US UI KS] None     Pure;
    MovtS        "movt.s"       "movt.s 0, 1, #"      [DS US KS]    None     Pure reads(FCC);
    MovfS        "movf.s"       "movf.s 0, 1, #"      [DS US KS]    None     Pure reads(FCC);
    MovnD        "movn.d"       "movn.d 0, 1, 2"      [DD UD UI KD] None     Pure;
    MovzD        "movz.d"       "movz.d 0, 1, 2"      [DD UD UI KD] None     Pure;
    MovtD        "movt.d"       "movt.d 0, 1, #"      [DD UD KD]    None     Pure reads(FCC);
    MovfD        "movf.d"       "movf.d 0, 1, #"      [DD UD KD]    None     Pure reads(FCC);

    /// In final code the number is from 0 to 32767.
    Li           "li"           "li 0, #"             [DI]          Word     Constant;
    Lui          "lui"          "lui 0, #"            [DI]          Unsigned Constant;
    /// In final code only for `spim`, with an absolute address.
    La           "la"           "la 0, #"             [DI]          Address  Constant;
    /// Loads from memory that never changes: a float constant, or an argument on the stack.
    LwConst      "lw.const"     ""                    [DI]          Address  Constant;
    Lwc1Const    "lwc1.const"   ""                    [DS]          Address  Constant;
    Ldc1Const    "ldc1.const"   ""                    [DD]          Address  Constant;

    Lb           "lb"           "lb 0, #(1)"          [DI UI]       Offset   Load;
    Lbu          "lbu"          "lbu 0, #(1)"         [DI UI]       Offset   Load;
    Lh           "lh"           "lh 0, #(1)"          [DI UI]       Offset   Load;
    Lhu          "lhu"          "lhu 0, #(1)"         [DI UI]       Offset   Load;
    Lw           "lw"           "lw 0, #(1)"          [DI UI]       Offset   Load;
    /// The upper part of a word that may be misaligned. What it leaves in the rest is for `lwr` to replace.
    Lwl          "lwl"          "lwl 0, #(1)"         [DI UI]       Offset   Load;
    Lwr          "lwr"          "lwr 0, #(1)"         [DI UI KI]    Offset   Load;
    Lwc1         "lwc1"         "lwc1 0, #(1)"        [DS UI]       Offset   Load;
    Ldc1         "ldc1"         "ldc1 0, #(1)"        [DD UI]       Offset   Load;
    Sb           "sb"           "sb 0, #(1)"          [UI UI]       Offset   Store;
    Sh           "sh"           "sh 0, #(1)"          [UI UI]       Offset   Store;
    Sw           "sw"           "sw 0, #(1)"          [UI UI]       Offset   Store;
    Swl          "swl"          "swl 0, #(1)"         [UI UI]       Offset   Store;
    Swr          "swr"          "swr 0, #(1)"         [UI UI]       Offset   Store;
    Swc1         "swc1"         "swc1 0, #(1)"        [US UI]       Offset   Store;
    Sdc1         "sdc1"         "sdc1 0, #(1)"        [UD UI]       Offset   Store;

    AddS         "add.s"        "add.s 0, 1, 2"       [DS US US]    None     Pure;
    SubS         "sub.s"        "sub.s 0, 1, 2"       [DS US US]    None     Pure;
    MulS         "mul.s"        "mul.s 0, 1, 2"       [DS US US]    None     Pure;
    DivS         "div.s"        "div.s 0, 1, 2"       [DS US US]    None     Pure;
    /// The product of the last two, rounded, plus the first.
    MaddS        "madd.s"       "madd.s 0, 1, 2, 3"   [DS US US US] None     Pure;
    MsubS        "msub.s"       "msub.s 0, 1, 2, 3"   [DS US US US] None     Pure;
    NegS         "neg.s"        "neg.s 0, 1"          [DS US]       None     Pure;
    AbsS         "abs.s"        "abs.s 0, 1"          [DS US]       None     Pure;
    SqrtS        "sqrt.s"       "sqrt.s 0, 1"         [DS US]       None     Pure;
    CEqS         "c.eq.s"       "c.eq.s 0, 1"         [US US]       None     Pure writes(FCC);
    CLtS         "c.lt.s"       "c.lt.s 0, 1"         [US US]       Safety   Faults writes(FCC);
    CLeS         "c.le.s"       "c.le.s 0, 1"         [US US]       Safety   Faults writes(FCC);
    CvtSW        "cvt.s.w"      "cvt.s.w 0, 1"        [DS US]       None     Pure;
    TruncWS      "trunc.w.s"    "trunc.w.s 0, 1"      [DS US]       None     Faults;

    AddD         "add.d"        "add.d 0, 1, 2"       [DD UD UD]    None     Pure;
    SubD         "sub.d"        "sub.d 0, 1, 2"       [DD UD UD]    None     Pure;
    MulD         "mul.d"        "mul.d 0, 1, 2"       [DD UD UD]    None     Pure;
    DivD         "div.d"        "div.d 0, 1, 2"       [DD UD UD]    None     Pure;
    MaddD        "madd.d"       "madd.d 0, 1, 2, 3"   [DD UD UD UD] None     Pure;
    MsubD        "msub.d"       "msub.d 0, 1, 2, 3"   [DD UD UD UD] None     Pure;
    NegD         "neg.d"        "neg.d 0, 1"          [DD UD]       None     Pure;
    AbsD         "abs.d"        "abs.d 0, 1"          [DD UD]       None     Pure;
    SqrtD        "sqrt.d"       "sqrt.d 0, 1"         [DD UD]       None     Pure;
    CEqD         "c.eq.d"       "c.eq.d 0, 1"         [UD UD]       None     Pure writes(FCC);
    CLtD         "c.lt.d"       "c.lt.d 0, 1"         [UD UD]       Safety   Faults writes(FCC);
    CLeD         "c.le.d"       "c.le.d 0, 1"         [UD UD]       Safety   Faults writes(FCC);
    CvtDW        "cvt.d.w"      "cvt.d.w 0, 1"        [DD US]       None     Pure;
    TruncWD      "trunc.w.d"    "trunc.w.d 0, 1"      [DS UD]       None     Faults;

    CvtSD        "cvt.s.d"      "cvt.s.d 0, 1"        [DS UD]       None     Pure;
    CvtDS        "cvt.d.s"      "cvt.d.s 0, 1"        [DD US]       None     Pure;
    Mtc1         "mtc1"         "mtc1 1, 0"           [DS UI]       None     Pure;
    Mfc1         "mfc1"         "mfc1 0, 1"           [DI US]       None     Pure;
    /// Starts a double with its low word.
    Mtlc1        "mtlc1"        "mtc1 1, 0"           [DD UI]       None     Pure;
    /// Writes the high word of a double.
    Mthc1        "mthc1"        "mthc1 1, 0"          [DD UI KD]    None     Pure;
    Mflc1        "mflc1"        "mfc1 0, 1"           [DI UD]       None     Pure;
    Mfhc1        "mfhc1"        "mfhc1 0, 1"          [DI UD]       None     Pure;

    Beq          "beq"          "beq 0, 1, #"         [UI UI]       Label    Branch;
    Bne          "bne"          "bne 0, 1, #"         [UI UI]       Label    Branch;
    Blez         "blez"         "blez 0, #"           [UI]          Label    Branch;
    Bgtz         "bgtz"         "bgtz 0, #"           [UI]          Label    Branch;
    Bltz         "bltz"         "bltz 0, #"           [UI]          Label    Branch;
    Bgez         "bgez"         "bgez 0, #"           [UI]          Label    Branch;
    Bc1t         "bc1t"         "bc1t #"              []            Label    Branch reads(FCC);
    Bc1f         "bc1f"         "bc1f #"              []            Label    Branch reads(FCC);
    Jump         "j"            "j #"                 []            Label    Jump;
    /// Goes to an address that was loaded from the table.
    JumpTable    "jump_table"   "jr 0"                [UI]          Table    Jump;
    Entry        "entry"        ""                    []            None     Entry;
    Call         "call"         "jal #"               []            Callee   Call writes(RA);
    CallIndirect "call_indirect""jalr 0"              [UI]          None     Call writes(RA);
    Syscall      "syscall"      "syscall"             []            None     Call;
    /// The first operand is the return address. As the physical `$ra`, it is left to frame lowering to keep.
    Ret          "ret"          "jr 0"                [UI]          None     Return;
    TailCall     "tail_call"    "j #"                 []            Callee   Return reads(RA);
    Trap         "trap"         "teq $zero, $zero"    []            None     Stop;
    Unreachable  "unreachable"  ""                    []            None     Stop;
    Nop          "nop"          "nop"                 []            None     Pure;
}

impl Opcode {
    #[inline]
    pub fn info(self) -> &'static OpcodeInfo {
        &INFO[self as usize]
    }

    #[inline]
    pub fn effect(self) -> Effect {
        self.info().effect
    }

    pub fn from_name(name: &str) -> Option<Opcode> {
        Opcode::ALL.iter().copied().find(|opcode| opcode.info().name == name)
    }

    /// Whether the instruction must be the last of its block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        matches!(self.effect(), Effect::Branch | Effect::Jump | Effect::Return | Effect::Stop)
    }

    /// Whether the instruction has operands beyond its roles.
    pub fn is_variadic(self) -> bool {
        matches!(self.effect(), Effect::Entry | Effect::Call | Effect::Return)
    }

    /// Whether a delay slot follows, on a machine that has them.
    #[inline]
    pub fn has_delay_slot(self) -> bool {
        matches!(self.effect(), Effect::Branch | Effect::Jump | Effect::Return | Effect::Call)
            && self != Opcode::Syscall
    }

    /// Whether SPIM and MARS lack the instruction, and emission has no stand-in for it.
    pub fn needs_release2(self) -> bool {
        use Opcode::*;
        matches!(self, Rotr | Rotrv | Seb | Seh | Wsbh | Ext | Ins | MaddS | MaddD | MsubS | MsubD)
    }

    /// The branch that is taken when this one is not.
    pub fn inverted(self) -> Opcode {
        use Opcode::*;
        const PAIRS: [(Opcode, Opcode); 4] = [(Beq, Bne), (Blez, Bgtz), (Bltz, Bgez), (Bc1t, Bc1f)];
        let (one, other) = PAIRS.into_iter().find(|pair| pair.0 == self || pair.1 == self).expect("a branch");
        if self == one { other } else { one }
    }

    /// The copy of a value of this type.
    pub fn copy(ty: Type) -> Opcode {
        Opcode::by_type(ty, [Opcode::Move, Opcode::MovS, Opcode::MovD])
    }

    pub fn load(ty: Type) -> Opcode {
        Opcode::by_type(ty, [Opcode::Lw, Opcode::Lwc1, Opcode::Ldc1])
    }

    pub fn store(ty: Type) -> Opcode {
        Opcode::by_type(ty, [Opcode::Sw, Opcode::Swc1, Opcode::Sdc1])
    }

    /// Picks among the opcodes for a word, a single and a double.
    pub fn by_type(ty: Type, [word, single, double]: [Opcode; 3]) -> Opcode {
        match ty {
            Type::F32 => single,
            Type::F64 => double,
            _ => word,
        }
    }
}
