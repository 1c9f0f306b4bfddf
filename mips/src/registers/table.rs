//! Every register, described once. Passes ask these tables, and keep no list of their own.

use super::{PReg, RegKind, RegSet};

/// Who keeps a register's value over a call in o32.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Saver {
    Caller,
    Callee,
    Nobody,
}

pub(super) struct Row {
    pub name: &'static str,
    /// How many units the register covers, from the one with its own number.
    pub units: u8,
    pub kind: RegKind,
    pub saver: Saver,
}

macro_rules! registers {
    ($($constant:ident $number:literal $name:literal $units:literal $kind:ident $saver:ident;)*) => {
        impl PReg {
            $(pub const $constant: PReg = PReg($number);)*
        }

        pub(super) const ROWS: &[Row] =
            &[$(Row { name: $name, units: $units, kind: RegKind::$kind, saver: Saver::$saver }),*];
    };
}

// An even float register stands for its pair, so it overlaps the odd one above it, which is the high half of a double.
// A function may reserve `$at`, `$gp` and `$fp` as well.
registers! {
    ZERO 0   "$zero" 1  Constant      Nobody;
    AT   1   "$at"   1  Allocatable   Caller;
    V0   2   "$v0"   1  Allocatable   Caller;
    V1   3   "$v1"   1  Allocatable   Caller;
    A0   4   "$a0"   1  Allocatable   Caller;
    A1   5   "$a1"   1  Allocatable   Caller;
    A2   6   "$a2"   1  Allocatable   Caller;
    A3   7   "$a3"   1  Allocatable   Caller;
    T0   8   "$t0"   1  Allocatable   Caller;
    T1   9   "$t1"   1  Allocatable   Caller;
    T2   10  "$t2"   1  Allocatable   Caller;
    T3   11  "$t3"   1  Allocatable   Caller;
    T4   12  "$t4"   1  Allocatable   Caller;
    T5   13  "$t5"   1  Allocatable   Caller;
    T6   14  "$t6"   1  Allocatable   Caller;
    T7   15  "$t7"   1  Allocatable   Caller;
    S0   16  "$s0"   1  Allocatable   Callee;
    S1   17  "$s1"   1  Allocatable   Callee;
    S2   18  "$s2"   1  Allocatable   Callee;
    S3   19  "$s3"   1  Allocatable   Callee;
    S4   20  "$s4"   1  Allocatable   Callee;
    S5   21  "$s5"   1  Allocatable   Callee;
    S6   22  "$s6"   1  Allocatable   Callee;
    S7   23  "$s7"   1  Allocatable   Callee;
    T8   24  "$t8"   1  Allocatable   Caller;
    T9   25  "$t9"   1  Allocatable   Caller;
    K0   26  "$k0"   1  Reserved      Nobody;
    K1   27  "$k1"   1  Reserved      Nobody;
    GP   28  "$gp"   1  Allocatable   Callee;
    SP   29  "$sp"   1  Reserved      Nobody;
    FP   30  "$fp"   1  Allocatable   Callee;
    RA   31  "$ra"   1  Allocatable   Caller;
    F0   32  "$f0"   2  Allocatable   Caller;
    F1   33  "$f1"   1  Unallocatable Caller;
    F2   34  "$f2"   2  Allocatable   Caller;
    F3   35  "$f3"   1  Unallocatable Caller;
    F4   36  "$f4"   2  Allocatable   Caller;
    F5   37  "$f5"   1  Unallocatable Caller;
    F6   38  "$f6"   2  Allocatable   Caller;
    F7   39  "$f7"   1  Unallocatable Caller;
    F8   40  "$f8"   2  Allocatable   Caller;
    F9   41  "$f9"   1  Unallocatable Caller;
    F10  42  "$f10"  2  Allocatable   Caller;
    F11  43  "$f11"  1  Unallocatable Caller;
    F12  44  "$f12"  2  Allocatable   Caller;
    F13  45  "$f13"  1  Unallocatable Caller;
    F14  46  "$f14"  2  Allocatable   Caller;
    F15  47  "$f15"  1  Unallocatable Caller;
    F16  48  "$f16"  2  Allocatable   Caller;
    F17  49  "$f17"  1  Unallocatable Caller;
    F18  50  "$f18"  2  Allocatable   Caller;
    F19  51  "$f19"  1  Unallocatable Caller;
    F20  52  "$f20"  2  Allocatable   Callee;
    F21  53  "$f21"  1  Unallocatable Callee;
    F22  54  "$f22"  2  Allocatable   Callee;
    F23  55  "$f23"  1  Unallocatable Callee;
    F24  56  "$f24"  2  Allocatable   Callee;
    F25  57  "$f25"  1  Unallocatable Callee;
    F26  58  "$f26"  2  Allocatable   Callee;
    F27  59  "$f27"  1  Unallocatable Callee;
    F28  60  "$f28"  2  Allocatable   Callee;
    F29  61  "$f29"  1  Unallocatable Callee;
    F30  62  "$f30"  2  Allocatable   Callee;
    F31  63  "$f31"  1  Unallocatable Callee;
    HI   64  "$hi"   1  Unallocatable Caller;
    LO   65  "$lo"   1  Unallocatable Caller;
    FCC  66  "$fcc"  1  Unallocatable Caller;
}

/// The registers that can stand in one place of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterClass {
    pub name: &'static str,
    pub members: RegSet,
}

/// The register classes.
pub mod classes {
    use super::{PReg, RegSet, RegisterClass};

    const fn class(name: &'static str, members: RegSet) -> RegisterClass {
        RegisterClass { name, members }
    }

    /// What an integer operand can read.
    pub const GPR32: RegisterClass = class("GPR32", RegSet::span(PReg::ZERO, PReg::RA));
    pub const GPR32ZERO: RegisterClass = class("GPR32ZERO", RegSet::of(&[PReg::ZERO]));
    /// What an integer operand can write.
    pub const GPR32NONZERO: RegisterClass = class("GPR32NONZERO", GPR32.members.minus(GPR32ZERO.members));
    /// Where a call leaves its return address.
    pub const RA: RegisterClass = class("RA", RegSet::of(&[PReg::RA]));
    /// The base of an address in the frame.
    pub const SP: RegisterClass = class("SP", RegSet::of(&[PReg::SP]));
    /// The base of an address in small data.
    pub const GP: RegisterClass = class("GP", RegSet::of(&[PReg::GP]));
    /// Where a single can be.
    pub const FGR32: RegisterClass = class("FGR32", RegSet::span(PReg::F0, PReg::F31));
    /// Where a double can be.
    pub const AFGR64: RegisterClass = class("AFGR64", RegSet::of(super::FLOAT_ORDER));
}

use PReg as R;

/// The order in which allocators try registers: temporaries, then those that calls and returns need, then saved ones.
#[rustfmt::skip]
pub(super) const INT_ORDER: &[PReg] = &[
    R::T0, R::T1, R::T2, R::T3, R::T4, R::T5, R::T6, R::T7, R::T8, R::T9, R::V1, R::A3, R::A2, R::A1, R::A0, R::V0,
    R::AT, R::S0, R::S1, R::S2, R::S3, R::S4, R::S5, R::S6, R::S7, R::FP, R::GP, R::RA,
];

#[rustfmt::skip]
pub(super) const FLOAT_ORDER: &[PReg] = &[
    R::F4, R::F6, R::F8, R::F10, R::F16, R::F18, R::F2, R::F14, R::F12, R::F0,
    R::F20, R::F22, R::F24, R::F26, R::F28, R::F30,
];

/// A limit of N registers keeps the first N of these, which mix caller- and callee-saved ones.
#[rustfmt::skip]
pub(super) const INT_PICKS: &[PReg] = &[
    R::V0, R::S0, R::A0, R::S1, R::A1, R::S2, R::A2, R::S3, R::A3, R::S4, R::V1, R::S5, R::T0, R::S6, R::T1, R::S7,
    R::T2, R::T3, R::T4, R::T5, R::T6, R::T7, R::T8, R::T9, R::RA, R::AT, R::FP, R::GP,
];

#[rustfmt::skip]
pub(super) const FLOAT_PICKS: &[PReg] = &[
    R::F0, R::F20, R::F12, R::F22, R::F14, R::F24, R::F2, R::F26, R::F4, R::F28, R::F6, R::F30,
    R::F8, R::F10, R::F16, R::F18,
];
