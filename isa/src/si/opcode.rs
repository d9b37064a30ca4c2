//! What the table says about an opcode.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

pub use super::table::Opcode;
use super::table::ROWS;
use crate::{Chip, Generation};

/// An instruction format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// Scalar, two sources.
    Sop2,
    /// Scalar, with a 16-bit immediate.
    Sopk,
    /// Scalar, one source.
    Sop1,
    /// Scalar compare.
    Sopc,
    /// Program control.
    Sopp,
    /// Scalar memory read.
    Smrd,
    /// Vector, two sources.
    Vop2,
    /// Vector, one source.
    Vop1,
    /// Vector compare.
    Vopc,
    /// Vector, 64 bits long: up to three sources, and modifiers.
    Vop3,
    /// Parameter interpolation.
    Vintrp,
    /// LDS and GDS.
    Ds,
    /// Untyped buffer access.
    Mubuf,
    /// Typed buffer access.
    Mtbuf,
    /// Image access.
    Mimg,
    /// Access by flat address.
    Flat,
    /// Export.
    Exp,
}

impl Encoding {
    /// Whether the scalar ALU executes it. Program control counts.
    pub const fn is_salu(self) -> bool {
        matches!(
            self,
            Self::Sop2 | Self::Sopk | Self::Sop1 | Self::Sopc | Self::Sopp
        )
    }

    /// Whether it is one of the four vector ALU formats.
    pub const fn is_valu(self) -> bool {
        matches!(self, Self::Vop2 | Self::Vop1 | Self::Vopc | Self::Vop3)
    }

    /// Whether it goes through vector memory, and counts in `vmcnt`.
    pub const fn is_vmem(self) -> bool {
        matches!(self, Self::Mubuf | Self::Mtbuf | Self::Mimg | Self::Flat)
    }

    /// Whether it acts on lanes.
    pub const fn is_vector(self) -> bool {
        !self.is_salu() && !matches!(self, Self::Smrd)
    }
}

/// The type of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// 32 bits, or an integer.
    B32,
    /// 64 bits. A literal is zero-extended.
    B64,
    /// A signed 64-bit integer. A literal is sign-extended.
    I64,
    /// Three dwords.
    B96,
    /// Four dwords.
    B128,
    /// Eight dwords.
    B256,
    /// Sixteen dwords.
    B512,
    /// A half in the low bits of a dword.
    F16,
    /// A float.
    F32,
    /// A double. A literal gives its high half.
    F64,
    /// One bit for each lane, in an SGPR pair. The 32-bit encodings allow only VCC.
    Mask,
    /// 32 scalar bits in a vector instruction.
    S32,
    /// 32 bits that must come from a VGPR.
    V32,
    /// A literal that is always present: [`Operand::Literal`](super::Operand::Literal).
    K32,
    /// A buffer access's VGPRs: `off`, one for `offen` or `idxen`, two for both or for `addr64`.
    Address,
    /// A buffer descriptor.
    Resource,
    /// A buffer access's scalar offset in bytes: an SGPR or an inline constant. For SMRD, an SGPR
    /// in bytes, or an [`Operand::Immediate`](super::Operand::Immediate) in dwords.
    Offset,
    /// An image access's data, one VGPR for each bit of `dmask`.
    Texel,
    /// An image access's address: at least this many VGPRs. The encoding holds only the first.
    Coordinates(u8),
    /// An image descriptor.
    Image,
    /// A sampler descriptor.
    Sampler,
    /// An exported VGPR, or `off`.
    Export,
    /// A signed 16-bit immediate.
    Simm16,
    /// An unsigned 16-bit immediate.
    Uimm16,
    /// A small immediate, such as `s_nop`'s.
    Count,
    /// A branch's signed 16-bit distance in dwords from the next instruction.
    Target,
    /// A [`Waitcnt`](super::Waitcnt) immediate.
    Waitcnt,
    /// A [`Hwreg`](super::Hwreg) immediate.
    Hwreg,
    /// An `s_sendmsg` immediate.
    Message,
    /// An attribute's number times four, plus its channel.
    Attribute,
    /// Which of an attribute's parameters: 0 for P10, 1 for P20, 2 for P0.
    Parameter,
    /// Where an export goes.
    ExportTarget,
}

impl Type {
    /// How many registers it takes. `None` for immediates, and where modifiers decide.
    pub const fn dwords(self) -> Option<u8> {
        Some(match self {
            Self::B32 | Self::F16 | Self::F32 | Self::S32 | Self::V32 => 1,
            Self::Offset | Self::Export => 1,
            Self::B64 | Self::I64 | Self::F64 | Self::Mask => 2,
            Self::B96 => 3,
            Self::B128 | Self::Resource | Self::Sampler => 4,
            Self::B256 | Self::Image => 8,
            Self::B512 => 16,
            _ => return None,
        })
    }

    /// Whether it is a floating-point number.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether it is always an [`Operand::Immediate`](super::Operand::Immediate).
    pub const fn is_immediate(self) -> bool {
        matches!(
            self,
            Self::Simm16
                | Self::Uimm16
                | Self::Count
                | Self::Target
                | Self::Waitcnt
                | Self::Hwreg
                | Self::Message
                | Self::Attribute
                | Self::Parameter
                | Self::ExportTarget
        )
    }
}

/// What an atomic instruction does to the old value in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// Replaces it.
    Swap,
    /// Replaces it if it equals another. DS takes the compared value first; the others, second.
    CmpSwap,
    /// The same, comparing as floats.
    FcmpSwap,
    /// The same with denormals flushed, which only the R600 family has.
    FlushingCmpSwap,
    /// Adds to it.
    Add,
    /// Subtracts from it.
    Sub,
    /// Subtracts it from the operand.
    Rsub,
    /// Adds one, or wraps to zero once it has reached the operand.
    Inc,
    /// Subtracts one, or wraps to the operand from zero or from above the operand.
    Dec,
    /// The signed minimum.
    Smin,
    /// The signed maximum.
    Smax,
    /// The unsigned minimum.
    Umin,
    /// The unsigned maximum.
    Umax,
    /// The floating-point minimum.
    Fmin,
    /// The floating-point maximum.
    Fmax,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// Clears the first operand's bits, then sets the second's.
    MaskOr,
    /// Subtracts the first operand if that does not borrow, and otherwise adds the second.
    Wrap,
}

/// Where an opcode that LLVM lacks is documented.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    /// AMD's Sea Islands Series Instruction Set Architecture, revision 1.3.
    Manual,
    /// The CLRadeonExtender documentation.
    Clrx,
}

/// How long an instruction holds the vector ALU. Each chip's timing parameters give the cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rate {
    /// Most 32-bit operations.
    Full,
    /// Transcendentals, 32-bit multiplies and the steps of a division.
    Quarter,
    /// `v_fma_f32`, which only some chips run at full rate.
    Fma,
    /// Most operations on 64 bits.
    Double,
    /// Those on doubles that multiply.
    DoubleMultiply,
}

/// A fact about an opcode that its operands do not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Trait {
    /// Reads SCC.
    ReadsScc,
    /// Writes SCC.
    WritesScc,
    /// Reads VCC.
    ReadsVcc,
    /// Reads M0. DS instructions do without saying so.
    ReadsM0,
    /// Reads EXEC. Vector instructions do without saying so.
    ReadsExec,
    /// Writes EXEC.
    WritesExec,
    /// Acts on a lane whatever EXEC says.
    IgnoresExec,
    /// Reads its destination too.
    ReadsDest,
    /// May go elsewhere than to the next instruction.
    Jumps,
    /// Has no 64-bit encoding.
    Only32,
    /// Takes no literal.
    NoLiteral,
    /// Takes only registers.
    NoConstant,
    /// Exists only with `gds`.
    NeedsGds,
    /// Reads memory.
    Load,
    /// Writes memory.
    Store,
    /// Changes memory atomically.
    Atomic(AtomicOp),
    /// Accesses this many bytes, fewer than a dword.
    Bytes(u8),
    /// Sign-extends what it loads, or compares as signed.
    Signed,
    /// Converts by a data and number format.
    Format,
    /// Accesses two LDS elements, whose offsets count this many elements.
    Pair(u8),
    /// Takes its operand, of this many dwords, from a second LDS address.
    Src2(u8),
    /// Returns four dwords whatever `dmask` says.
    Gather,
    /// Moves texels with no conversion.
    Packed,
    /// Gives an image's size.
    Size,
    /// Gives the level of detail that a sample would use.
    QueryLod,
    /// Takes a level, or a level of detail.
    Level,
    /// Samples with a level of detail of zero.
    LevelZero,
    /// Takes a bias of the level of detail.
    Bias,
    /// Takes the derivatives of its coordinates.
    Gradients,
    /// Uses those of the quad's first lane.
    Coarse,
    /// Takes the least level of detail.
    Clamp,
    /// Takes a reference to compare texels with.
    Compare,
    /// Takes offsets in texels.
    Offset,
    /// Is slower than its operands suggest.
    Rate(Rate),
    /// LLVM 19 does not know it.
    NotInLlvm(Reference),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Generations {
    All,
    Gfx6,
    Gfx7,
}

/// One line of the table.
#[derive(Debug)]
pub(super) struct Row {
    pub mnemonic: &'static str,
    pub encoding: Encoding,
    pub number: u16,
    pub generations: Generations,
    pub defs: &'static [Type],
    pub uses: &'static [Type],
    pub traits: &'static [Trait],
}

impl Opcode {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// Its name in assembly, without `_e32` or `_e64`.
    pub fn mnemonic(self) -> &'static str {
        self.row().mnemonic
    }

    /// The opcode with this name, in lower case and without `_e32` or `_e64`.
    pub fn from_mnemonic(mnemonic: &str) -> Option<Self> {
        static BY_NAME: LazyLock<HashMap<&str, Opcode>> =
            LazyLock::new(|| Opcode::ALL.iter().map(|&op| (op.mnemonic(), op)).collect());
        BY_NAME.get(mnemonic).copied()
    }

    /// The opcode with this number. One that `chip` has is preferred, but another generation's is
    /// returned too, so that a message can name it.
    pub(super) fn from_number(encoding: Encoding, number: u16, chip: Chip) -> Option<Self> {
        let key = |op: &Self| (op.encoding() as u8, op.number());
        let wanted = (encoding as u8, number);
        let from = &Self::ALL[Self::ALL.partition_point(|op| key(op) < wanted)..];
        let candidates = from.iter().take_while(|op| key(op) == wanted);
        candidates.max_by_key(|op| op.exists_on(chip)).copied()
    }

    /// Its shortest encoding.
    pub fn encoding(self) -> Encoding {
        self.row().encoding
    }

    /// Its number within [`Opcode::encoding`].
    pub fn number(self) -> u16 {
        self.row().number
    }

    /// Whether it has both a 32-bit and a 64-bit encoding.
    pub fn has_two_encodings(self) -> bool {
        matches!(
            self.encoding(),
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc
        ) && !self.has(Trait::Only32)
    }

    /// Whether `chip` has it.
    pub fn exists_on(self, chip: Chip) -> bool {
        match self.row().generations {
            Generations::All => !chip.is_r600_family(),
            Generations::Gfx6 => chip.generation() == Generation::Gfx6,
            Generations::Gfx7 => chip.generation() == Generation::Gfx7,
        }
    }

    /// The types of its explicit destinations.
    pub fn defs(self) -> &'static [Type] {
        self.row().defs
    }

    /// The types of its explicit sources.
    pub fn uses(self) -> &'static [Type] {
        self.row().uses
    }

    /// The facts that its operands do not show.
    pub fn traits(self) -> &'static [Trait] {
        self.row().traits
    }

    /// Whether `fact` is one of its traits.
    pub fn has(self, fact: Trait) -> bool {
        self.traits().contains(&fact)
    }

    /// What it does to memory, if it is an atomic.
    pub fn atomic(self) -> Option<AtomicOp> {
        self.traits().iter().find_map(|fact| match fact {
            Trait::Atomic(op) => Some(*op),
            _ => None,
        })
    }

    /// Its rate, if the vector ALU executes it.
    pub fn rate(self) -> Rate {
        let stated = self.traits().iter().find_map(|fact| match fact {
            Trait::Rate(rate) => Some(*rate),
            _ => None,
        });
        let mut types = self.defs().iter().chain(self.uses());
        let is_wide = types.any(|ty| matches!(ty, Type::B64 | Type::I64 | Type::F64));
        stated.unwrap_or(if is_wide { Rate::Double } else { Rate::Full })
    }

    /// How many elements each of its two offsets counts, if it accesses two LDS elements.
    pub fn pair_stride(self) -> Option<u8> {
        self.traits().iter().find_map(|fact| match fact {
            Trait::Pair(stride) => Some(*stride),
            _ => None,
        })
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.mnemonic())
    }
}

#[cfg(test)]
mod tests {
    use super::Opcode;
    use crate::Chip;

    #[test]
    fn every_row_is_found_by_name_and_by_number() {
        for &opcode in Opcode::ALL {
            assert_eq!(Opcode::from_mnemonic(opcode.mnemonic()), Some(opcode));
            for &chip in Chip::ALL.iter().filter(|&&chip| opcode.exists_on(chip)) {
                assert_eq!(
                    Opcode::from_number(opcode.encoding(), opcode.number(), chip),
                    Some(opcode)
                );
            }
        }
    }
}
