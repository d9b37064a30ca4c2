//! Instructions on temporaries, before they are grouped or have registers.
//!
//! Every temporary is one channel wide. Control flow stays that of the structured IR, and the hardware
//! masks inactive lanes, so all that follows can think of one lane alone.

use std::fmt;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use smallvec::SmallVec;
use wavestep_ir::{Block, GlobalId, Location, Origin};
use wavestep_isa::Chip;
use wavestep_isa::r600::{AluOp, ExportKind, FetchClauseOp, LdsOp, RatOp, Special, TextureOp};

use crate::Marks;
pub use crate::regalloc::Temp;

/// One channel of one register, or of one element of scratch memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub row: u32,
    pub channel: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// Nothing, or any bits.
    None,
    Temp(Temp),
    Bits(u32),
    /// This word of [`Kernel::windows`], through the constant cache.
    Argument(u16),
    /// A channel of one of the triangle's parameters.
    Parameter {
        attribute: u8,
        channel: u8,
    },
    /// A global's offset in the object.
    Address(GlobalId),
    Special(Special),
    /// Once scheduled: what this slot of the previous group gave.
    Previous(u8),
    /// Once scheduled: a cell of the register stack, or if relative the one AR rows after it.
    Stack {
        cell: Cell,
        is_relative: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub operand: Operand,
    pub negate: bool,
    pub absolute: bool,
}

impl Source {
    pub const NONE: Self = Self::new(Operand::None);

    pub const fn new(operand: Operand) -> Self {
        Self {
            operand,
            negate: false,
            absolute: false,
        }
    }

    pub fn temp(self) -> Option<Temp> {
        match self.operand {
            Operand::Temp(temp) => Some(temp),
            _ => None,
        }
    }

    pub fn bits(self) -> Option<u32> {
        match self.operand {
            Operand::Bits(bits) => Some(bits),
            _ => None,
        }
    }
}

impl From<Temp> for Source {
    fn from(temp: Temp) -> Self {
        Self::new(Operand::Temp(temp))
    }
}

impl From<u32> for Source {
    fn from(bits: u32) -> Self {
        Self::new(Operand::Bits(bits))
    }
}

pub type Sources = SmallVec<[Source; 4]>;

/// Memory within which the order of accesses matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// All buffers and images, since any two may be the same.
    Global,
    Local,
    /// One channel of an array on the register stack.
    Stack {
        array: u32,
        channel: u8,
    },
    /// An array in scratch memory.
    Scratch(u32),
    /// A spill slot in scratch memory.
    Slot(u32),
    /// What a shader exports.
    Outputs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Buffers,
    Tables,
    Arguments,
    /// Where an atomic leaves what the memory held.
    Returns,
    /// The bytes of the buffer in this slot.
    Slot(u8),
    /// Its texels, in its own format.
    Texels(u8),
    /// How many bytes or texels it has.
    Length(u8),
}

/// What one kcache set locks: two lines of a constant buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub buffer: u8,
    pub line: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texture {
    pub op: TextureOp,
    pub resource: u8,
    pub sampler: u8,
    pub normalized: [bool; 4],
    /// In half texels.
    pub offsets: [i8; 3],
    /// The channel that is gathered, or 1 where each row or column of a quad has its own gradient.
    pub modifier: u8,
}

impl Texture {
    pub fn new(op: TextureOp, resource: u8) -> Self {
        Self {
            op,
            resource,
            sampler: 0,
            normalized: [false; 4],
            offsets: [0; 3],
            modifier: 0,
        }
    }

    /// The fetches that come just before it, each with a register of its own to read.
    pub fn setters(self) -> &'static [TextureOp] {
        use TextureOp as T;
        match self.op {
            T::SampleG | T::SampleCG => &[T::SetGradientsH, T::SetGradientsV],
            T::Gather4O | T::Gather4CO => &[T::SetTextureOffsets],
            _ => &[],
        }
    }
}

/// Rows of scratch memory: the first alone, or those up to the last where there is an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    pub first: u32,
    pub last: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Alu(AluOp),
    /// The same, with its result kept between 0 and 1.
    Clamped(AluOp),
    /// `[i, j]`: the two channels from `first`. It takes a whole group.
    Interpolate {
        attribute: u8,
        first: u8,
    },
    /// `[x, y, z, w]`, and the same for each of its setters: one def for each channel.
    Texture(Texture),
    /// `[nothing, x, y, z, w]`.
    Export {
        kind: ExportKind,
        base: u16,
        is_last: bool,
    },
    /// Ends its block, and turns off the lanes for which it fails. If `inverted`, those are the
    /// lanes that take the first arm, or repeat the loop.
    Test {
        op: AluOp,
        inverted: bool,
    },
    /// The lane's number, which takes two slots.
    Lane,
    /// `[address, data..]`. A result comes through the queue.
    Lds(LdsOp),
    Barrier,
    /// `[index]`: the cell that many rows after this one.
    ReadStack(Cell),
    /// `[index, value]`.
    WriteStack(Cell),
    /// `[address]`: one def for each word.
    Fetch {
        resource: Resource,
        bytes: u8,
        offset: u16,
    },
    /// `[index]`: one def for each channel.
    ReadScratch(Rows),
    /// `[index, x, y, z, w]`.
    WriteScratch(Rows),
    /// `[index, x, y, z, w]`, and for an image the index's other two channels.
    Rat {
        op: RatOp,
        id: u8,
    },
    /// Waits for earlier writes to global memory.
    Fence,
}

/// The kind of clause, or CF instruction, that an instruction goes into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Alu,
    Fetch,
    Write,
}

impl Op {
    pub fn unit(self) -> Unit {
        match self {
            Self::Fetch { .. } | Self::ReadScratch(_) | Self::Texture(_) => Unit::Fetch,
            Self::WriteScratch(_) | Self::Rat { .. } | Self::Fence | Self::Export { .. } => {
                Unit::Write
            }
            _ => Unit::Alu,
        }
    }

    /// How many places it takes in a fetch clause.
    pub fn fetches(self) -> usize {
        match self {
            Self::Texture(texture) => 1 + texture.setters().len(),
            _ => 1,
        }
    }

    /// Before Evergreen, vertex fetches have their own kind of clause.
    pub fn fetch_clause(self, chip: Chip) -> FetchClauseOp {
        match self {
            Self::Fetch { .. } if !chip.r600().runs_kernels => FetchClauseOp::Vtx,
            _ => FetchClauseOp::Tex,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Def {
    pub temp: Temp,
    /// The part of an IR value that the temporary then holds.
    pub origin: Option<Origin>,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub defs: SmallVec<[Option<Def>; 1]>,
    pub sources: Sources,
    /// What it accesses, and whether other accesses there must keep their side of it.
    pub memory: Option<(Memory, bool)>,
    pub location: Option<Location>,
    pub marks: Marks,
}

impl Inst {
    pub fn new(op: Op, defs: &[Temp], sources: &[Source], location: Option<Location>) -> Self {
        Self {
            op,
            defs: defs
                .iter()
                .map(|&temp| Some(Def { temp, origin: None }))
                .collect(),
            sources: sources.into(),
            memory: None,
            location,
            marks: Marks::default(),
        }
    }

    pub fn mov(to: Temp, from: Source, location: Option<Location>) -> Self {
        Self::new(Op::Alu(AluOp::Mov), &[to], &[from], location)
    }

    pub fn defined(&self) -> impl Iterator<Item = Temp> {
        self.defs.iter().flatten().map(|def| def.temp)
    }

    pub fn used(&self) -> impl Iterator<Item = Temp> {
        self.sources.iter().filter_map(|source| source.temp())
    }

    /// Each temporary that it reads, to change.
    pub fn used_mut(&mut self) -> impl Iterator<Item = &mut Temp> {
        self.sources
            .iter_mut()
            .filter_map(|source| match &mut source.operand {
                Operand::Temp(temp) => Some(temp),
                _ => None,
            })
    }

    pub fn defined_mut(&mut self) -> impl Iterator<Item = &mut Temp> {
        self.defs.iter_mut().flatten().map(|def| &mut def.temp)
    }

    fn has_effect(&self) -> bool {
        matches!(self.op, Op::Test { .. } | Op::Barrier | Op::Fence)
            || self.memory.is_some_and(|(_, is_write)| is_write)
    }
}

#[derive(Clone, Default)]
pub struct BlockCode {
    pub insts: Vec<Inst>,
    /// What the phis of its successors take from it. Once coalesced, only those that take nothing.
    pub copies: Vec<(Temp, Source)>,
    pub phis: Vec<Temp>,
}

/// Where a temporary must be.
#[derive(Clone, Copy, Default)]
pub struct Constraint {
    pub channel: Option<u8>,
    /// It shares a register with the others that name this one.
    pub bundle: Option<Temp>,
    /// The hardware sets it up in this register.
    pub input_row: Option<u32>,
}

#[derive(Clone, Default)]
pub struct Kernel {
    pub temps: PrimaryMap<Temp, Constraint>,
    pub blocks: SecondaryMap<Block, BlockCode>,
    /// At most two, which is what every chip can lock.
    pub windows: Vec<Window>,
}

impl Kernel {
    pub fn add_temp(&mut self) -> Temp {
        self.temps.push(Constraint::default())
    }

    pub fn is_input(&self, temp: Temp) -> bool {
        self.temps[temp].input_row.is_some()
    }

    /// Drops the instructions, results and phis that nothing needs. Each temporary has one definition.
    pub fn sweep(&mut self) {
        let mut inputs = SecondaryMap::<Temp, SmallVec<[Temp; 4]>>::with_capacity(self.temps.len());
        let mut work = Vec::new();
        for block in self.blocks.values() {
            for &(phi, source) in &block.copies {
                inputs[phi].extend(source.temp());
            }
            for inst in &block.insts {
                if inst.has_effect() {
                    work.extend(inst.used())
                } else {
                    inst.defined()
                        .for_each(|def| inputs[def].extend(inst.used()))
                }
            }
        }
        let mut live = EntitySet::new();
        while let Some(temp) = work.pop() {
            live.insert(temp);
            work.extend(std::mem::take(&mut inputs[temp]));
        }
        for block in self.blocks.values_mut() {
            block.phis.retain(|&phi| live.contains(phi));
            block.copies.retain(|&(phi, _)| live.contains(phi));
            block.insts.retain_mut(|inst| {
                for def in &mut inst.defs {
                    def.take_if(|def| !live.contains(def.temp));
                }
                inst.has_effect() || inst.defined().next().is_some()
            });
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bar = if self.absolute { "|" } else { "" };
        write!(f, "{}{bar}", if self.negate { "-" } else { "" })?;
        match self.operand {
            Operand::None => write!(f, "_"),
            Operand::Temp(temp) => write!(f, "{temp}"),
            Operand::Bits(bits) => write!(f, "{bits:#x}"),
            Operand::Argument(word) => write!(f, "argument[{word}]"),
            other => write!(f, "{other:?}"),
        }?;
        f.write_str(bar)
    }
}

impl fmt::Display for Inst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for def in &self.defs {
            write!(f, "{} ", def.map_or(Source::NONE, |def| def.temp.into()))?;
        }
        f.write_str(if self.defs.is_empty() { "" } else { "= " })?;
        match self.op {
            Op::Alu(op) => write!(f, "{op}"),
            Op::Lds(op) => write!(f, "{}", AluOp::Lds(op)),
            other => write!(f, "{other:?}"),
        }?;
        self.sources
            .iter()
            .try_for_each(|source| write!(f, " {source}"))
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (block, code) in self.blocks.iter() {
            writeln!(f, "{block}:")?;
            code.insts
                .iter()
                .try_for_each(|inst| writeln!(f, "  {inst}"))?;
            (code.copies.iter())
                .try_for_each(|(phi, source)| writeln!(f, "  {phi} <- {source}"))?;
        }
        Ok(())
    }
}
