//! gfx6 and gfx7 instructions before register allocation.

use smallvec::SmallVec;
use wavestep_ir::GlobalId;
use wavestep_isa::si::{Modifiers, Opcode, Operand, Register, Waitcnt};

use crate::regalloc::{self, Bank, Kind, Program, Tuple};

pub type Inst = regalloc::Inst<Machine>;

#[derive(Clone, Debug)]
pub enum Machine {
    Op(Template),
    /// A conditional branch to a block. It ends its own block.
    Branch(Opcode, usize),
    /// Defines the address of a global.
    Address(GlobalId),
    /// Sets the first two words of [`SCRATCH`] to what the loader provides.
    ScratchBase,
    /// Waits for these counts, unless they are certain already.
    Wait(Waitcnt),
    /// Leaves its tuples to the code that follows the shader.
    Return,
}

/// An instruction whose operands may refer to its tuples. It can have tuples besides those.
#[derive(Clone, Debug)]
pub struct Template {
    pub opcode: Opcode,
    pub modifiers: Modifiers,
    pub dests: SmallVec<[Slot; 2]>,
    pub sources: SmallVec<[Source; 4]>,
    /// A scalar load of memory that a later store may overwrite.
    pub reads_mutable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    /// The registers of this definition or use.
    Tuple(usize),
    /// The first of them, to which `movrel` adds M0.
    First(usize),
    Fixed(Operand),
}

#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub slot: Slot,
    pub abs: bool,
    pub neg: bool,
}

/// A kernel's blocks in layout order.
#[derive(Clone)]
pub struct Kernel {
    pub program: Program<Machine>,
    /// Where each block goes if it does not branch. `None` ends the program.
    pub next: Vec<Option<usize>>,
}

/// The descriptor for scratch memory, where a kernel has any.
pub const SCRATCH: Register = Register::sgprs(0, 4);

impl Kernel {
    /// Each temp by its bank and number, and its register too once it has one.
    pub fn listing(&self, allocated: bool) -> String {
        let temp = |temp: regalloc::Temp| {
            let prefix = match self.program.temps[temp].bank {
                Bank::Scalar => "s",
                Bank::Vector => "v",
                Bank::Flag => "scc",
            };
            format!("%{prefix}{}", temp.as_u32())
        };
        let tuples = |tuples: &[Tuple]| -> Vec<String> {
            let spell = |tuple: &Tuple| {
                let names: Vec<_> = tuple.temps.iter().map(|&each| temp(each)).collect();
                let is_placed = allocated && self.program.bank(tuple) != Bank::Flag;
                format!(
                    "{}{}",
                    names.join(":"),
                    if is_placed {
                        format!("@{}", tuple.start)
                    } else {
                        String::new()
                    }
                )
            };
            tuples.iter().map(spell).collect()
        };
        let mut lines = Vec::new();
        for (index, block) in self.program.blocks.iter().enumerate() {
            let [wave, lane] = &block.predecessors;
            lines.push(format!(
                "b{index}: ; a wavefront comes from {wave:?}, a lane from {lane:?}"
            ));
            for phi in &block.phis {
                let args: Vec<_> = phi
                    .args
                    .iter()
                    .map(|arg| arg.map_or("undef".into(), temp))
                    .collect();
                let place = phi
                    .place
                    .map_or(String::new(), |place| format!(" in {place:?}"));
                lines.push(format!(
                    "  {} = phi {}{place}",
                    temp(phi.def),
                    args.join(", ")
                ));
            }
            for inst in &block.insts {
                let (defs, uses) = (tuples(&inst.defs), tuples(&inst.uses));
                let result = if defs.is_empty() {
                    String::new()
                } else {
                    format!("{} = ", defs.join(", "))
                };
                lines.push(format!("  {result}{}", describe(&inst.kind, &uses)));
            }
            lines.push(self.next[index].map_or("  end".into(), |next| format!("  next b{next}")));
        }
        lines.join("\n") + "\n"
    }
}

fn describe(kind: &Kind<Machine>, uses: &[String]) -> String {
    match kind {
        Kind::Target(Machine::Op(template)) => {
            let spell = |source: &Source| {
                let text = match source.slot {
                    Slot::Tuple(index) | Slot::First(index) => uses[index].clone(),
                    Slot::Fixed(Operand::Register(register)) => register.to_string(),
                    Slot::Fixed(operand) => operand
                        .constant_bits(wavestep_isa::si::Type::B32)
                        .map_or("off".into(), |bits| format!("{bits:#x}")),
                };
                let bar = if source.abs { "|" } else { "" };
                format!("{}{bar}{text}{bar}", if source.neg { "-" } else { "" })
            };
            let offset = if template.modifiers.offset == 0 {
                String::new()
            } else {
                format!(" offset:{}", template.modifiers.offset)
            };
            format!(
                "{} {}{offset}",
                template.opcode,
                template
                    .sources
                    .iter()
                    .map(spell)
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        Kind::Target(Machine::Branch(opcode, target)) => format!("{opcode} b{target}"),
        Kind::Target(Machine::Address(global)) => format!("address of {global}"),
        Kind::Target(Machine::ScratchBase) => "scratch base".into(),
        Kind::Target(Machine::Wait(counts)) => format!("wait for {counts:?}"),
        Kind::Target(Machine::Return) => format!("return {}", uses.join(", ")),
        Kind::Copy(words) => {
            let mut uses = uses.iter().cloned();
            let spell = |word: &regalloc::Word| match word {
                regalloc::Word::Temp(_) => uses.next().unwrap_or_default(),
                regalloc::Word::Constant(bits) => format!("{bits:#x}"),
                regalloc::Word::Undefined => "undef".into(),
            };
            format!(
                "copy {}",
                words.iter().map(spell).collect::<Vec<_>>().join(", ")
            )
        }
        Kind::Inputs => "inputs".into(),
        Kind::Shuffle(shuffle) => format!("shuffle {:?} {:?}", shuffle.bank, shuffle.moves),
    }
}
