//! The labels of symbols, constants and jump tables.
//!
//! On `spim` a C name gets `_` in front, so that it is no mnemonic. The library's names, and all that the compiler makes
//! up, have a dot, which no C name has. Only a name that `--library` exports or imports stands unchanged everywhere.

use std::borrow::Cow;

use nova_ir::{Datum, Linkage, Symbol};
use nova_mips::code::{Object, Program};
use nova_mips::mir::Place;

use crate::LinkError;

/// Where static data starts on Linux.
pub(super) const DATA_START: &str = "data.start";

/// What SPIM or MARS would not read as a label, in any letter case.
const RESERVED: &str = "__eoth __start abs add addi addiu addu and andi b bal bc1f bc1fl bc1t bc1tl bc2f bc2fl bc2t bc2tl \
    beq beql beqz bge bgeu bgez bgezal bgezall bgezl bgt bgtu bgtz bgtzl ble bleu blez blezl blt bltu bltz bltzal bltzall \
    bltzl bne bnel bnez break cache cfc0 cfc1 cfc2 clo clz cop2 ctc0 ctc1 ctc2 deret di div divu ehb ei eret ext infinity \
    ins j jal jalr jr la lb lbu ld ldc1 ldc2 ldxc1 lh lhu li ll lui luxc1 lw lwc1 lwc2 lwl lwr lwxc1 madd maddu mfc0 mfc1 \
    mfc2 mfhc1 mfhc2 mfhi mflo move movf movn movt movz msub msubu mtc0 mtc1 mtc2 mthc1 mthc2 mthi mtlo mul mulo mulou \
    mult multu mulu nan neg negu nop nor not or ori pref prefx rdhwr rdpgpr rem remu rfe rol ror rotr rotrv sb sc sd \
    sdbbp sdc1 sdc2 sdxc1 seb seh seq sge sgeu sgt sgtu sh sle sleu sll sllv slt slti sltiu sltu sne sra srav srl srlv \
    ssnop sub subi subiu subu suxc1 sw swc1 swc2 swl swr swxc1 sync synci syscall teq teqi tge tgei tgeiu tgeu tlbp tlbr \
    tlbwi tlbwr tlt tlti tltiu tltu tne tnei ulh ulhu ulw ush usw wrpgpr wsbh xor xori";

#[derive(Clone, Copy)]
pub(super) struct Names<'a> {
    program: &'a Program,
}

impl<'a> Names<'a> {
    pub fn new(program: &'a Program) -> Names<'a> {
        Names { program }
    }

    pub fn is_shared(self, symbol: Symbol) -> bool {
        self.program.is_library && self.program.module.linkage(symbol) == Linkage::Public
    }

    pub fn symbol(self, symbol: Symbol) -> Cow<'a, str> {
        let (module, is_linux) = (&self.program.module, self.program.target.is_linux());
        let name = module.name_of(symbol);
        match module.linkage(symbol) {
            _ if self.is_shared(symbol) => name.into(),
            Linkage::Library => name
                .strip_prefix("__nova_")
                .map_or_else(|| ["lib.", name].concat(), |rest| ["nova.", rest].concat())
                .into(),
            // These would meet the start-up code's names, or those of the library.
            _ if matches!(name, "__start" | "_start" | "_eoth" | "_gp_disp" | "__gnu_local_gp")
                || name.starts_with("lib.")
                || name.starts_with("nova.")
                || name.starts_with("data.") =>
            {
                ["own.", name].concat().into()
            }
            _ if is_linux => name.into(),
            _ if self.program.is_library => [name, ".own"].concat().into(),
            _ => ["_", name].concat().into(),
        }
    }

    pub fn routine(self, index: usize) -> Cow<'a, str> {
        match self.program.routines[index].symbol {
            Some(symbol) => self.symbol(symbol),
            None if self.program.target.is_linux() => "__start".into(),
            None => "main".into(),
        }
    }

    /// What a routine's labels start with. GNU as keeps those that start with `.L` out of the symbol table.
    pub fn label_prefix(self, routine: usize) -> String {
        if self.program.target.is_linux() { format!(".L{routine}_") } else { format!("{}.L", self.routine(routine)) }
    }

    pub fn object(self, object: Object) -> Cow<'a, str> {
        match object.place {
            Place::Symbol(symbol) => self.symbol(symbol),
            Place::Table(table) => {
                format!("{}.table{}", self.routine(object.routine.unwrap_or_default()), table.as_u32()).into()
            }
            Place::Single(bits) => format!("float.x{bits:08x}").into(),
            Place::Double([low, high]) => format!("double.x{high:08x}{low:08x}").into(),
            Place::GlobalPointer => format!("{DATA_START}+{}", nova_mips::code::GLOBAL_POINTER_OFFSET).into(),
        }
    }

    /// Whether a label can stand at this offset in a symbol. `spim` has no `.word label+offset`.
    pub fn can_label(self, symbol: Symbol, offset: i32) -> bool {
        self.program.module.data[symbol]
            .as_ref()
            .is_some_and(|data| u32::try_from(offset).is_ok_and(|at| at <= data.size))
    }
}

/// Refuses what the `spim` dialect has no way to write.
pub(crate) fn check_spellable(program: &Program) -> Result<(), LinkError> {
    let (names, module) = (Names::new(program), &program.module);
    if program.target.is_linux() {
        return Ok(());
    }
    let shared = module.symbols().keys().filter(|&symbol| names.is_shared(symbol)).map(|symbol| module.name_of(symbol));
    if let Some(name) = shared.into_iter().find(|name| RESERVED.split(' ').any(|word| word.eq_ignore_ascii_case(name)))
    {
        return Err(LinkError::ReservedName(name.to_owned()));
    }
    let placed = |symbol| program.data.offset_of(Object::new(Place::Symbol(symbol), 0)).is_some();
    for (_, datum) in module.defined_data().filter(|&(symbol, _)| placed(symbol)).flat_map(|(_, data)| &data.contents) {
        if let Datum::Address(symbol, offset) = *datum
            && !(offset == 0 || names.can_label(symbol, offset) || (placed(symbol) && !program.is_library))
        {
            return Err(LinkError::Unspellable(module.name_of(symbol).to_owned(), offset));
        }
    }
    Ok(())
}
