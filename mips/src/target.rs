//! The machines that nova compiles for.

use std::str::FromStr;

use nova_ir::{Endian, spelled_enum};
use target_lexicon::{Architecture, Environment, Mips32Architecture, OperatingSystem, Triple};

use crate::{PReg, RegSet, classes};

spelled_enum! {
    pub enum Target {
        /// What SPIM, QtSpim and MARS have in common.
        Spim = "spim",
        MipselLinux = "mipsel-linux-gnu",
        MipsLinux = "mips-linux-gnu",
    }
}

impl Target {
    pub fn endian(self) -> Endian {
        if self == Target::MipsLinux { Endian::Big } else { Endian::Little }
    }

    pub fn is_linux(self) -> bool {
        self != Target::Spim
    }

    /// Whether the instructions of MIPS32 Release 2 can be used.
    pub fn has_release2(self) -> bool {
        self.is_linux()
    }

    /// How many instructions a conditional branch safely reaches. SPIM has a quarter of the real range.
    pub fn branch_range(self) -> u32 {
        if self.is_linux() { 32_000 } else { 8_000 }
    }

    /// The registers that are reserved in every function. SPIM's macros own `$at`.
    pub fn reserved(self) -> RegSet {
        let always = classes::SP.members | RegSet::of(&[PReg::K0, PReg::K1]);
        if self.is_linux() { always } else { always.with(PReg::AT) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown target `{}`; the targets are spim, mipsel-linux-gnu and mips-linux-gnu", .0.escape_debug())]
pub struct UnknownTarget(String);

impl FromStr for Target {
    type Err = UnknownTarget;

    /// Takes a target's name, or a full triple such as `mipsel-unknown-linux-gnu`.
    fn from_str(name: &str) -> Result<Target, UnknownTarget> {
        let from_triple = || {
            let triple = Triple::from_str(name).ok()?;
            match (triple.architecture, triple.operating_system, triple.environment) {
                (Architecture::Mips32(cpu), OperatingSystem::Linux, Environment::Gnu | Environment::Unknown) => {
                    match cpu {
                        Mips32Architecture::Mipsel => Some(Target::MipselLinux),
                        Mips32Architecture::Mips => Some(Target::MipsLinux),
                        _ => None,
                    }
                }
                _ => None,
            }
        };
        Target::from_name(name).or_else(from_triple).ok_or_else(|| UnknownTarget(name.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_triples_name_the_linux_targets() {
        assert_eq!("mipsel-unknown-linux-gnu".parse(), Ok(Target::MipselLinux));
        assert_eq!("mips-unknown-linux-gnu".parse(), Ok(Target::MipsLinux));
        assert!("mips64-unknown-linux-gnu".parse::<Target>().is_err());
        assert!("mipsisa32r6el-unknown-linux-gnu".parse::<Target>().is_err());
    }
}
