//! Where arguments and results travel.

use nova_ir::{Param, Signature, Type};
use smallvec::{SmallVec, smallvec};

use crate::{Bank, PReg, RegisterFile};

/// The registers of o32's first four argument words.
pub const ARGUMENT_WORDS: [PReg; 4] = [PReg::A0, PReg::A1, PReg::A2, PReg::A3];
/// The bytes that an o32 caller leaves for those words.
pub const HOME_BYTES: u32 = 16;
/// o32 code expects its own address here when it is called through a pointer.
pub const INDIRECT_CALLEE: PReg = PReg::T9;

/// The register of the argument word at an offset, unless that is on the stack.
pub fn word_register(offset: u32) -> Option<PReg> {
    ARGUMENT_WORDS.get(offset as usize / 4).copied()
}

/// In each bank.
pub(crate) const MOST_TAILORED_ARGUMENTS: usize = 10;

/// Where one argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// In a register of its own bank.
    Register(PReg),
    /// In whichever register of its bank the callee's allocator picks.
    AnyRegister,
    /// As o32 argument words from this offset: in integer registers below [`HOME_BYTES`], and on the stack from there.
    Words(u32),
}

/// Where a function takes its arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Convention {
    pub params: SmallVec<[Passing; 4]>,
    /// The offset just past the last argument word.
    pub argument_bytes: u32,
}

impl Convention {
    pub fn o32(signature: &Signature) -> Convention {
        let mut float_registers: &[PReg] = if signature.variadic { &[] } else { &[PReg::F12, PReg::F14] };
        let mut end = 0u32;
        let place = |param: &Param| {
            let (size, align) = match *param {
                Param::Scalar(ty) => (ty.bytes(), ty.bytes()),
                Param::FirstHalf => (4, 8),
                Param::Memory { size, align } => (size.next_multiple_of(4), align.clamp(4, 8)),
            };
            let offset = end.next_multiple_of(align);
            end = offset.saturating_add(size).min(i32::MAX as u32);
            if param.ty().is_float()
                && let Some(&register) = float_registers.split_off_first()
            {
                return Passing::Register(register);
            }
            float_registers = &[];
            match (param, word_register(offset)) {
                (Param::Scalar(Type::I32) | Param::FirstHalf, Some(register)) => Passing::Register(register),
                _ => Passing::Words(offset),
            }
        };
        let params = signature.params.iter().map(place).collect();
        Convention { params, argument_bytes: end }
    }

    /// Every argument in a register that the callee picks, if the signature allows that.
    pub fn tailored(signature: &Signature, registers: &RegisterFile) -> Option<Convention> {
        let fits = |bank| {
            let wanted = signature.params.iter().filter(|param| Bank::of(param.ty()) == bank).count();
            // One more is left for the return address.
            wanted <= MOST_TAILORED_ARGUMENTS && wanted < registers.order(bank).len()
        };
        let is_scalar = |param: &Param| !matches!(param, Param::Memory { .. });
        (!signature.variadic && signature.params.iter().all(is_scalar) && Bank::ALL.into_iter().all(fits))
            .then(|| Convention { params: smallvec![Passing::AnyRegister; signature.params.len()], argument_bytes: 0 })
    }
}

/// The register of each result. They are the same in every convention.
pub fn result_registers(results: &[Type]) -> impl Iterator<Item = PReg> {
    let mut left = [[PReg::V0, PReg::V1].into_iter(), [PReg::F0, PReg::F2].into_iter()];
    results.iter().map(move |&ty| left[Bank::of(ty) as usize].next().expect("the verifier limits the results"))
}

#[cfg(test)]
mod tests {
    use Passing::{Register, Words};
    use Type::{F32, F64, I32};

    use super::*;

    #[track_caller]
    fn check(params: &[Type], variadic: bool, expected: &[Passing]) {
        let signature = Signature { variadic, ..Signature::new(params, &[]) };
        assert_eq!(Convention::o32(&signature).params[..], *expected);
    }

    #[test]
    fn only_two_leading_floats_use_float_registers() {
        check(&[F64, I32], false, &[Register(PReg::F12), Register(PReg::A2)]);
        check(&[F32, F32, F32], false, &[Register(PReg::F12), Register(PReg::F14), Words(8)]);
        check(&[I32, F64, I32], false, &[Register(PReg::A0), Words(8), Words(16)]);
        check(&[F64, I32], true, &[Words(0), Register(PReg::A2)]);
    }
}
