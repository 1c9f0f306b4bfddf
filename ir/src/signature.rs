//! What a function takes and returns.

use smallvec::SmallVec;

use crate::Type;

/// How one argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Param {
    Scalar(Type),
    /// The `I32` that comes first in memory of a 64-bit integer that has been split. It starts on an even word.
    FirstHalf,
    /// A struct or union by value. The argument is its address; the parameter is the address of the callee's own copy.
    Memory {
        size: u32,
        align: u32,
    },
}

impl Param {
    /// The type of the argument and of the entry block's parameter.
    pub fn ty(self) -> Type {
        match self {
            Param::Scalar(ty) => ty,
            Param::FirstHalf | Param::Memory { .. } => Type::I32,
        }
    }
}

/// A function's signature lists its named parameters; a call's lists every argument that it passes.
///
/// A struct is returned through a first parameter that points at the caller's object, and is also the result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    pub params: SmallVec<[Param; 4]>,
    /// A 64-bit integer that has been split gives two results, in memory order. Only an internal function whose
    /// address is not taken may have any other list of several results, and no more than two of each register class.
    pub results: SmallVec<[Type; 2]>,
    pub variadic: bool,
}

impl Signature {
    /// A signature of scalars.
    pub fn new(params: &[Type], results: &[Type]) -> Signature {
        Signature {
            params: params.iter().map(|&ty| Param::Scalar(ty)).collect(),
            results: results.into(),
            variadic: false,
        }
    }

    /// The type of the call instruction.
    pub fn first_result(&self) -> Type {
        self.results.first().copied().unwrap_or(Type::Void)
    }
}
