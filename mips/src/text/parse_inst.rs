//! Parses one instruction: `defs = opcode uses, immediate, targets`.

use nova_ir::text::{Scanner, Token, parse_symbol_with_offset};
use nova_ir::{Block, Type};

use super::parse::{Parsed, Parser, registers};
use crate::mir::{Access, Area, Constraint, Imm, Inst, Operand, Part, Place, Reg, Table};
use crate::{Bank, Effect, ImmKind, Opcode, PReg, Role};

impl<'a> Parser<'a, '_> {
    pub(super) fn instruction(&mut self, scanner: &mut Scanner<'a>, block: Block) -> Parsed<Inst> {
        let mut defs = Vec::new();
        while matches!(scanner.peek(), Token::Value | Token::Dollar) {
            defs.push(self.operand(scanner, Access::Def)?);
            if scanner.eat("=") {
                break;
            }
            scanner.expect(",").map_err(|_| scanner.expected("`=`"))?;
        }
        let span = scanner.span();
        let opcode = scanner
            .lookup("an instruction", |name| Opcode::from_name(name).filter(|&opcode| opcode != Opcode::Entry))?;
        let info = opcode.info();
        let mut inst = Inst { opcode, ..Inst::new(Opcode::Nop, &[], Imm::None) };
        let own_defs = info.roles.iter().filter(|role| matches!(role, Role::Def(_))).count();
        if defs.len() != own_defs && info.effect != Effect::Call {
            return Err(scanner.error(format!(
                "`{}` gives {}",
                info.name,
                if own_defs == 0 { "no result" } else { "one result" }
            )));
        }
        inst.operands.extend(defs.drain(..own_defs));
        self.inputs(scanner, &mut inst, block)?;
        inst.operands.extend(defs);
        inst.volatile = scanner.eat("volatile");
        if scanner.eat("clobbers") {
            inst.clobbers = registers(scanner)?;
        } else if matches!(opcode, Opcode::Call | Opcode::CallIndirect | Opcode::TailCall) {
            inst.clobbers = inst.o32_clobbers();
        }
        if let Some(Role::Def(ty)) = info.roles.first() {
            inst.operands[0].vreg().into_iter().for_each(|result| self.func.vregs[result].ty = *ty);
        }
        if let Some(Role::Kept(_)) = info.roles.last() {
            inst.operands[0].constraint = Constraint::Tied(info.roles.len() as u8 - 1);
        }
        if !scanner.at_line_end() && scanner.text() != "}" {
            return Err(scanner.expected("the end of the line"));
        }
        Ok(self.locate(inst, span))
    }

    /// What follows the opcode.
    fn inputs(&mut self, scanner: &mut Scanner<'a>, inst: &mut Inst, block: Block) -> Parsed<()> {
        let info = inst.opcode.info();
        let mut is_first = true;
        let mut comma = |scanner: &mut Scanner| {
            if scanner.at_line_end() {
                return Err(scanner.error(format!("`{}` needs another operand", info.name)));
            }
            if std::mem::take(&mut is_first) { Ok(()) } else { scanner.expect(",") }
        };
        if info.imm == ImmKind::Callee {
            comma(scanner)?;
            inst.imm = self.immediate(scanner)?;
        }
        if inst.opcode == Opcode::Ret && !scanner.eat("to") {
            inst.operands.push(Operand::read(PReg::RA));
        }
        for index in inst.operands.len()..info.roles.len() {
            comma(scanner)?;
            let is_base = info.imm == ImmKind::Offset && index == 1;
            if is_base {
                inst.imm = if scanner.text() == "(" { Imm::Int(0) } else { self.immediate(scanner)? };
                scanner.expect("(")?;
            }
            inst.operands.push(self.operand(scanner, Access::Use)?);
            if is_base {
                scanner.expect(")")?;
            }
        }
        match info.imm {
            ImmKind::None | ImmKind::Offset | ImmKind::Callee => {}
            ImmKind::Safety if scanner.text() != "," => {}
            ImmKind::Field => inst.imm = Imm::Field { position: scanner.field(",")?, size: scanner.field(",")? },
            ImmKind::Label => {
                comma(scanner)?;
                self.targets(scanner, inst, block)?;
            }
            _ => {
                comma(scanner)?;
                inst.imm = self.immediate(scanner)?;
            }
        }
        if let (Opcode::JumpTable, Some(Place::Table(table))) = (inst.opcode, inst.imm.place()) {
            self.func.jump_through(block, table);
        }
        while inst.opcode.is_variadic()
            && !scanner.at_line_end()
            && !["}", "volatile", "clobbers"].contains(&scanner.text())
        {
            comma(scanner)?;
            inst.operands.push(self.operand(scanner, Access::Use)?);
        }
        Ok(())
    }

    fn targets(&mut self, scanner: &mut Scanner<'a>, inst: &Inst, block: Block) -> Parsed<()> {
        let first = self.block_name(scanner)?;
        self.func[block].successors.push(first);
        if inst.opcode == Opcode::Jump {
            self.func[block].args = self.values(scanner, Access::Use)?;
        } else if scanner.eat(",") {
            let second = self.block_name(scanner)?;
            self.func[block].successors.push(second);
        }
        Ok(())
    }

    /// A register, or a value with any of `: f64 early late $a0 tied 1`.
    pub(super) fn operand(&mut self, scanner: &mut Scanner<'a>, access: Access) -> Parsed<Operand> {
        if scanner.peek() == Token::Dollar {
            return Ok(Operand { access, ..Operand::read(scanner.lookup("a register", PReg::from_name)?) });
        }
        let vreg = self.vreg(scanner.take(Token::Value, "a value such as `%x`")?);
        let mut operand = Operand { reg: Reg::Virtual(vreg), access, constraint: Constraint::Any };
        if !scanner.eat(":") {
            return Ok(operand);
        }
        let (start, mut ty) = (scanner.span(), None);
        if access.is_def() {
            ty = [Type::I32, Type::F32, Type::F64].into_iter().find(|ty| scanner.eat(ty.name()));
        }
        if scanner.eat(if access.is_def() { "early" } else { "late" }) {
            operand.access = if access.is_def() { Access::EarlyDef } else { Access::LateUse };
        }
        if access.is_def() && scanner.eat("tied") {
            operand.constraint = Constraint::Tied(scanner.integer()?);
        } else if (scanner.peek() == Token::Dollar && !scanner.at_line_end()) || scanner.span() == start {
            let reg = scanner.lookup("a register, a type, `early`, `late` or `tied`", PReg::from_name)?;
            operand.constraint = Constraint::Fixed(reg);
            ty = ty.or((access.is_def() && reg.bank() == Bank::Float).then_some(Type::F64));
        }
        ty.into_iter().for_each(|ty| self.func.vregs[vreg].ty = ty);
        Ok(operand)
    }

    fn immediate(&mut self, scanner: &mut Scanner<'a>) -> Parsed<Imm> {
        if scanner.peek() == Token::Integer {
            let number: i64 = scanner.integer()?;
            let fits = (i64::from(i32::MIN)..=i64::from(u32::MAX)).contains(&number);
            return if fits {
                Ok(Imm::Int(number as i32))
            } else {
                Err(scanner.error("this number does not fit 32 bits"))
            };
        }
        if scanner.eat("safe") {
            return scanner.integer().map(Imm::Safe);
        }
        if scanner.eat("slot") {
            let slot = scanner.lookup("a declared slot", |name| self.slots.get(name).copied())?;
            return Ok(Imm::Frame(Area::Slot(slot), scanner.offset()?));
        }
        let areas = [("incoming", Area::Incoming), ("outgoing", Area::Outgoing), ("dynamic", Area::Dynamic)];
        if let Some((_, area)) = areas.into_iter().find(|(name, _)| scanner.eat(name)) {
            return Ok(Imm::Frame(area, scanner.offset()?));
        }
        let part = scanner.lookup("", Part::from_name).unwrap_or(Part::Whole);
        let place = if scanner.peek() == Token::Symbol {
            let (symbol, offset) = parse_symbol_with_offset(scanner, self.module)?;
            return Ok(Imm::Address(part, Place::Symbol(symbol), offset));
        } else if scanner.eat("single") {
            Place::Single(scanner.integer()?)
        } else if scanner.eat("double") {
            let bits: u64 = scanner.integer()?;
            Place::Double([bits as u32, (bits >> 32) as u32])
        } else if scanner.eat("table") {
            let number = scanner.integer::<u32>()?;
            let table = (number < self.func.tables.len() as u32).then(|| Table::from_u32(number));
            Place::Table(table.ok_or_else(|| scanner.error("there is no such table"))?)
        } else {
            return Err(scanner.expected("a number or an address"));
        };
        Ok(Imm::Address(part, place, scanner.offset()?))
    }
}
