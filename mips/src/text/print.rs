//! Prints machine IR. Blocks and values keep their numbers.

use std::fmt::{self, Display, Formatter, Result};

use nova_ir::graph::reverse_postorder;
use nova_ir::text::{display_data, display_header, display_linkage, display_symbol, spellable};
use nova_ir::{Block, Module, Name, Type};

use crate::mir::{self, Access, Area, Constraint, Function, Imm, Inst, Operand, Origin, Part, Place, Reg, VReg};
use crate::{Effect, ImmKind, Opcode, RegSet, Role};

/// A whole `.mir` file.
pub fn print_module(module: &mir::Module) -> String {
    let shared = &module.shared;
    let data = shared.defined_data().map(|(symbol, data)| display_data(shared, symbol, data).to_string());
    let functions = module.functions.iter().map(|func| format!("\n{}", display_function(shared, func)));
    std::iter::once(display_header(shared).to_string()).chain(data).chain(functions).collect()
}

pub fn display_function<'a>(module: &'a Module, func: &'a Function) -> impl Display {
    fmt::from_fn(move |f| Printer { module, func }.function(f))
}

/// An instruction alone: a terminator's targets belong to its block, and are left out.
pub fn display_inst<'a>(module: &'a Module, func: &'a Function, inst: &'a Inst) -> impl Display {
    fmt::from_fn(move |f| Printer { module, func }.inst(f, inst, &[]))
}

pub fn display_vreg<'a>(module: &'a Module, func: &'a Function, vreg: VReg) -> impl Display {
    let data = func.vregs[vreg];
    let name = data.saves.map(|reg| &reg.name()[1..]).or_else(|| Printer { module, func }.variable(data.name.expand()));
    fmt::from_fn(move |f| match name {
        Some(name) => write!(f, "%{name}.{}", vreg.as_u32()),
        None => vreg.fmt(f),
    })
}

fn registers(set: RegSet) -> String {
    format!("[{}]", set.iter().map(|reg| reg.name()).collect::<Vec<_>>().join(", "))
}

#[derive(Clone, Copy)]
struct Printer<'a> {
    module: &'a Module,
    func: &'a Function,
}

impl<'a> Printer<'a> {
    fn variable(self, name: Option<Name>) -> Option<&'a str> {
        spellable(&self.module.names[name?])
    }

    fn function(self, f: &mut Formatter) -> Result {
        let (func, symbol) = (self.func, self.func.symbol);
        let params: Vec<String> = func.entry_inst().operands.iter().map(|&op| self.operand(op, None)).collect();
        write!(
            f,
            "{}fn {}({})",
            display_linkage(self.module, symbol),
            display_symbol(self.module, symbol, 0),
            params.join(", ")
        )?;
        if func.tailored {
            f.write_str(" tailored")?;
        }
        write!(f, " reserves {}", registers(func.reserved))?;
        if func.outgoing > 0 {
            write!(f, " outgoing {}", func.outgoing)?;
        }
        writeln!(f, " {{")?;
        for (slot, data) in &func.slots {
            writeln!(f, "    slot {} size {} align {}", self.slot(slot), data.size, data.align)?;
        }
        for (table, targets) in &func.tables {
            writeln!(
                f,
                "    table {} [{}]",
                table.as_u32(),
                targets.iter().map(Block::to_string).collect::<Vec<_>>().join(", ")
            )?;
        }
        let mut blocks = reverse_postorder(func);
        blocks.sort_unstable();
        blocks.into_iter().try_for_each(|block| self.block(f, block))?;
        writeln!(f, "}}")
    }

    fn slot(self, slot: nova_ir::Slot) -> String {
        format!("{}.{}", self.variable(self.func.slots[slot].name).unwrap_or("_"), slot.as_u32())
    }

    fn block(self, f: &mut Formatter, block: Block) -> Result {
        let data = &self.func[block];
        let list = |values: &[VReg], as_operand: fn(VReg) -> Operand| match values {
            [] => String::new(),
            _ => format!(
                "({})",
                values.iter().map(|&value| self.operand(as_operand(value), None)).collect::<Vec<_>>().join(", ")
            ),
        };
        writeln!(f, "{block}{} frequency {:?}:", list(&data.params, Operand::write), data.frequency)?;
        for inst in self.func.insts[block].iter().filter(|inst| inst.opcode != Opcode::Entry) {
            let targets: Vec<String> = match inst.opcode.info().imm {
                ImmKind::Label => {
                    data.successors.iter().map(|to| format!("{to}{}", list(&data.args, Operand::read))).collect()
                }
                _ => Vec::new(),
            };
            f.write_str("    ")?;
            self.inst(f, inst, &targets)?;
            if inst.origin != Origin::Program {
                write!(f, "  ; {}", inst.origin)?;
                self.variable(inst.name.expand()).map_or(Ok(()), |name| write!(f, " {name}"))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }

    /// What the operand's role implies is left out.
    fn operand(self, operand: Operand, role: Option<Role>) -> String {
        let vreg = match operand.reg {
            Reg::Physical(reg) => return reg.to_string(),
            Reg::Virtual(vreg) => vreg,
        };
        let ty = self.func.vregs[vreg].ty;
        let mut notes = Vec::new();
        notes.extend((operand.access.is_def() && role.is_none() && ty != Type::I32).then(|| ty.to_string()));
        notes.extend((operand.access == Access::EarlyDef).then(|| "early".to_owned()));
        notes.extend((operand.access == Access::LateUse).then(|| "late".to_owned()));
        notes.extend(match operand.constraint {
            Constraint::Any => None,
            Constraint::Fixed(reg) => Some(reg.to_string()),
            Constraint::Tied(used) => Some(format!("tied {used}")),
        });
        let name = display_vreg(self.module, self.func, vreg);
        if notes.is_empty() { name.to_string() } else { format!("{name}: {}", notes.join(" ")) }
    }

    fn inst(self, f: &mut Formatter, inst: &Inst, targets: &[String]) -> Result {
        let info = inst.opcode.info();
        let (mut defs, mut inputs) = (Vec::new(), Vec::new());
        for (index, &operand) in inst.operands.iter().enumerate() {
            let is_implied_tie = index == 0 && matches!(info.roles.last(), Some(Role::Kept(_)));
            let operand = if is_implied_tie { Operand { constraint: Constraint::Any, ..operand } } else { operand };
            let text = self.operand(operand, info.roles.get(index).copied());
            if operand.access.is_def() { defs.push(text) } else { inputs.push(text) }
        }
        if inst.opcode == Opcode::Ret && inst.operands[0].preg() == Some(crate::PReg::RA) {
            inputs.remove(0);
        } else if inst.opcode == Opcode::Ret {
            inputs[0].insert_str(0, "to ");
        }
        match (info.imm, self.immediate(inst.imm)) {
            (ImmKind::Offset, Some(offset)) => {
                // The base is the second operand, after what is loaded or stored.
                let base = &mut inputs[1 - defs.len()];
                *base = format!("{offset}({base})");
            }
            (ImmKind::Callee, Some(callee)) => inputs.insert(0, callee),
            (_, imm) => inputs.extend(imm),
        }
        inputs.extend_from_slice(targets);
        if !defs.is_empty() {
            write!(f, "{} = ", defs.join(", "))?;
        }
        write!(f, "{}{}{}", info.name, if inputs.is_empty() { "" } else { " " }, inputs.join(", "))?;
        if inst.volatile {
            f.write_str(" volatile")?;
        }
        let is_o32_call =
            info.effect == Effect::Call && inst.opcode != Opcode::Syscall && inst.clobbers == inst.o32_clobbers();
        if !is_o32_call && !inst.clobbers.is_empty() {
            write!(f, " clobbers {}", registers(inst.clobbers))?;
        }
        Ok(())
    }

    fn immediate(self, imm: Imm) -> Option<String> {
        let plus = |offset: i32| if offset == 0 { String::new() } else { format!("{offset:+}") };
        Some(match imm {
            Imm::None => return None,
            Imm::Int(number) => number.to_string(),
            Imm::Field { position, size } => format!("{position}, {size}"),
            Imm::Safe(operands) => format!("safe {operands}"),
            Imm::Label(label) | Imm::LikelyLabel(label) => label.to_string(),
            Imm::Frame(Area::Slot(slot), offset) => format!("slot {}{}", self.slot(slot), plus(offset)),
            Imm::Frame(Area::Incoming, offset) => format!("incoming{}", plus(offset)),
            Imm::Frame(Area::Outgoing, offset) => format!("outgoing{}", plus(offset)),
            Imm::Frame(Area::Dynamic, offset) => format!("dynamic{}", plus(offset)),
            Imm::Address(part, place, offset) => {
                let part = if part == Part::Whole { String::new() } else { format!("{part} ") };
                let place = match place {
                    Place::Symbol(symbol) => display_symbol(self.module, symbol, 0).to_string(),
                    Place::Table(table) => format!("table {}", table.as_u32()),
                    Place::Single(bits) => format!("single {bits:#x}"),
                    Place::Double([low, high]) => format!("double {:#x}", u64::from(high) << 32 | u64::from(low)),
                    Place::GlobalPointer => "gp".to_owned(),
                };
                format!("{part}{place}{}", plus(offset))
            }
        })
    }
}
