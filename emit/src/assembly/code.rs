//! Prints routines: each source line as a comment above its code, and what each spill, reload and save carries.

use nova_ir::{Block, Line};
use nova_mips::code::{GLOBAL_POINTER_OFFSET, Object};
use nova_mips::mir::{Imm, Inst, Origin, Part, Place};
use nova_mips::{ImmKind, Opcode, PReg};

use super::Printer;

/// The columns at which operands and remarks start, after a tab.
const COLUMNS: (usize, usize) = (8, 32);

/// The routine that is being printed.
struct Scope {
    index: usize,
    label_prefix: String,
}

impl Printer<'_> {
    pub(super) fn routine(&mut self, index: usize) {
        let routine = &self.program.routines[index];
        let (name, is_linux) = (self.names.routine(index), self.program.target.is_linux());
        self.out.push('\n');
        if routine.symbol.is_none_or(|symbol| self.names.is_shared(symbol)) {
            self.out.extend(["\t.globl ", &name, "\n"]);
        }
        if is_linux {
            self.out.extend(["\t.type ", &name, ", @function\n"]);
        }
        self.out.extend([&name, ":\n"]);

        let scope = Scope { index, label_prefix: self.names.label_prefix(index) };
        let mut is_labelled = vec![false; routine.insts.len() + 1];
        let branched_to = routine.insts.iter().filter_map(|inst| match inst.imm {
            Imm::Label(label) | Imm::LikelyLabel(label) => Some(label),
            _ => None,
        });
        let targets = branched_to.chain(routine.tables.values().flatten().copied());
        targets.filter_map(|label| routine.labels[label]).for_each(|at| is_labelled[at as usize] = true);
        let mut line = Line::default();
        for (at, inst) in routine.insts.iter().enumerate() {
            if is_labelled[at] {
                self.out.push_str(&scope.label_prefix);
                self.number(at);
                self.line(":");
            }
            let is_in_slot = self.program.delay_slots && at > 0 && routine.insts[at - 1].opcode.has_delay_slot();
            if inst.pos.line.is_known() && inst.pos.line != line && !is_in_slot {
                line = inst.pos.line;
                self.source_line(line);
            }
            self.inst(inst, &scope);
        }
        if is_linux {
            self.out.extend(["\t.size ", &name, ", .-", &name, "\n"]);
        }
    }

    fn source_line(&mut self, line: Line) {
        let Some(source) = self.program.module.sources.get(line) else { return };
        // GNU as would take a number straight after the `#` for a line marker.
        self.out.push_str("\t# ");
        let file =
            &source.file[source.file.bytes().rposition(|byte| matches!(byte, b'/' | b'\\')).map_or(0, |at| at + 1)..];
        self.out.push_str(if file.starts_with(|first: char| first.is_ascii_alphabetic()) { "" } else { "./" });
        self.plain_text(file);
        self.out.push(':');
        self.number(source.number);
        self.out.push_str(": ");
        self.plain_text(source.text);
        self.out.push('\n');
    }

    /// A label is named by the index of its instruction.
    pub(super) fn label(&mut self, routine: usize, prefix: &str, label: Block) {
        self.out.push_str(prefix);
        self.number(self.program.routines[routine].labels[label].expect("a label that is used has been placed"));
    }

    fn pad(&mut self, start: usize, column: usize) {
        const SPACES: &str = "                                ";
        self.out.push_str(&SPACES[..(start + column).saturating_sub(self.out.len()).max(1)]);
    }

    fn inst(&mut self, inst: &Inst, scope: &Scope) {
        let template = self.template(inst);
        let (mnemonic, operands) =
            template.split_at(template.bytes().position(|letter| letter == b' ').unwrap_or(template.len()));
        self.out.push('\t');
        let start = self.out.len();
        self.out.push_str(mnemonic);
        if let Imm::LikelyLabel(_) = inst.imm {
            self.out.push('l');
        }
        if !operands.is_empty() {
            self.pad(start, COLUMNS.0);
        }
        for letter in operands.bytes().skip(1) {
            match letter {
                b'0'..=b'3' => self.out.push_str(inst.preg(usize::from(letter - b'0')).name()),
                b'#' => self.immediate(inst, scope),
                _ => self.out.push(letter.into()),
            }
        }
        self.remark(inst, start, scope);
        self.out.push('\n');
    }

    /// The opcode's own, unless the dialect has another or a plainer one.
    fn template(&self, inst: &Inst) -> &'static str {
        let is_zero = |operand: usize| inst.preg(operand) == PReg::ZERO;
        match (inst.opcode, inst.imm) {
            (Opcode::Beq, _) if is_zero(1) => "beqz 0, #",
            (Opcode::Bne, _) if is_zero(1) => "bnez 0, #",
            (Opcode::Subu, _) if is_zero(1) => "negu 0, 2",
            (Opcode::Nor, _) if is_zero(2) => "not 0, 1",
            // With two operands GNU as would make these a macro.
            (Opcode::Div, _) if self.program.target.is_linux() => "div $zero, 0, 1",
            (Opcode::Divu, _) if self.program.target.is_linux() => "divu $zero, 0, 1",
            (opcode, Imm::Address(Part::Whole, ..)) if opcode.info().imm == ImmKind::Offset && is_zero(1) => {
                opcode.info().assembly.trim_end_matches("(1)")
            }
            (opcode, _) => opcode.info().assembly,
        }
    }

    fn immediate(&mut self, inst: &Inst, scope: &Scope) {
        match inst.imm {
            // The float condition flag that a conditional move reads.
            Imm::None => self.out.push_str(if self.program.target.is_linux() { "$fcc0" } else { "0" }),
            Imm::Int(number) => self.number(number),
            Imm::Field { position, size } => {
                self.number(position);
                self.out.push_str(", ");
                self.number(size);
            }
            Imm::Label(label) | Imm::LikelyLabel(label) => self.label(scope.index, &scope.label_prefix, label),
            Imm::Address(Part::Near, place, offset) => {
                let start =
                    self.program.data.offset_of(Object::new(place, scope.index)).expect("near data has been laid out");
                self.number(start as i32 - GLOBAL_POINTER_OFFSET as i32 + offset);
            }
            Imm::Address(Part::Whole, place, offset) => self.address(Object::new(place, scope.index), offset),
            Imm::Address(part, place, offset) => {
                self.out.push_str(if part == Part::High { "%hi(" } else { "%lo(" });
                self.address(Object::new(place, scope.index), offset);
                self.out.push(')');
            }
            Imm::Frame(..) | Imm::Safe(_) => unreachable!("{:?} is no immediate of final code", inst.imm),
        }
    }

    pub(super) fn address(&mut self, object: Object, offset: i32) {
        self.out.push_str(&self.names.object(object));
        if offset != 0 {
            // MARS would take the end of `table+4` for an exponent.
            if !self.program.target.is_linux() && self.out.ends_with(['e', 'E']) {
                self.out.push(' ');
            }
            self.out.push_str(if offset > 0 { "+" } else { "" });
            self.number(offset);
        }
    }

    fn remark(&mut self, inst: &Inst, start: usize, scope: &Scope) {
        let verb = match inst.origin {
            Origin::Spill | Origin::Reload | Origin::Save | Origin::Restore | Origin::Remat => Some(inst.origin.name()),
            _ => None,
        };
        let variable = inst.name.map(|name| &*self.program.module.names[name]).filter(|_| inst.origin != Origin::Nop);
        let saved = matches!(inst.origin, Origin::Save | Origin::Restore).then(|| inst.preg(0).name());
        let words = [verb, variable.or(saved)];
        let place = match inst.imm {
            Imm::Address(part, place, offset)
                if part == Part::Near || matches!(place, Place::Single(_) | Place::Double(_)) =>
            {
                Some((place, offset))
            }
            _ => None,
        };
        if words == [None; 2] && place.is_none() {
            return;
        }
        self.pad(start, COLUMNS.1);
        self.out.push('#');
        for word in words.into_iter().flatten() {
            self.out.push(' ');
            self.plain_text(word);
        }
        if let Some((place, offset)) = place {
            self.out.push(' ');
            match super::data::float_value(place) {
                Some(number) => self.out.push_str(&number),
                None => self.address(Object::new(place, scope.index), offset),
            }
        }
    }
}
