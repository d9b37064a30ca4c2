//! Registers, constants and source modifiers.

use std::fmt;
use std::ops::Range;

use super::Type;

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum File {
    /// SGPRs, with VCC, M0, EXEC and the trap registers at their hardware numbers.
    Scalar,
    /// VGPRs.
    Vector,
    /// The scalar condition code, which is only ever an implicit operand or [`Operand::Scc`].
    Scc,
}

/// Consecutive registers of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register {
    /// Which file.
    pub file: File,
    /// The first register's number.
    pub index: u16,
    /// How many.
    pub count: u8,
}

impl Register {
    /// Where a wavefront's scratch memory lies, on gfx7: its size, then its offset.
    pub const FLAT_SCRATCH: Self = Self::sgprs(104, 2);
    /// The vector condition code.
    pub const VCC: Self = Self::sgprs(106, 2);
    /// The trap handler's temporaries.
    pub const TTMP: Self = Self::sgprs(112, 12);
    /// The memory descriptor register.
    pub const M0: Self = Self::sgpr(124);
    /// The execution mask.
    pub const EXEC: Self = Self::sgprs(126, 2);
    /// The scalar condition code.
    pub const SCC: Self = Self {
        file: File::Scc,
        index: 0,
        count: 1,
    };

    /// Pairs with a name, whose halves add `_lo` and `_hi`.
    pub(super) const NAMED_PAIRS: [(&'static str, Self); 5] = [
        ("flat_scratch", Self::FLAT_SCRATCH),
        ("vcc", Self::VCC),
        ("tba", Self::sgprs(108, 2)),
        ("tma", Self::sgprs(110, 2)),
        ("exec", Self::EXEC),
    ];

    /// One SGPR.
    pub const fn sgpr(index: u16) -> Self {
        Self::sgprs(index, 1)
    }

    /// `count` SGPRs from `index`.
    pub const fn sgprs(index: u16, count: u8) -> Self {
        Self {
            file: File::Scalar,
            index,
            count,
        }
    }

    /// One VGPR.
    pub const fn vgpr(index: u16) -> Self {
        Self::vgprs(index, 1)
    }

    /// `count` VGPRs from `index`.
    pub const fn vgprs(index: u16, count: u8) -> Self {
        Self {
            file: File::Vector,
            index,
            count,
        }
    }

    /// The registers' numbers.
    pub const fn indices(self) -> Range<u16> {
        self.index..self.index.saturating_add(self.count as u16)
    }

    /// The single register `n` places after the first.
    #[must_use]
    pub const fn dword(self, n: u8) -> Self {
        Self {
            index: self.index + n as u16,
            count: 1,
            ..self
        }
    }

    /// Each of its single registers.
    pub fn dwords(self) -> impl Iterator<Item = Self> + Clone {
        (0..self.count).map(move |n| self.dword(n))
    }

    /// Whether the two share a register.
    pub fn overlaps(self, other: Self) -> bool {
        self.file == other.file
            && self.index < other.indices().end
            && other.index < self.indices().end
    }

    /// Whether every register of `other` is one of these.
    pub fn contains(self, other: Self) -> bool {
        self.overlaps(other)
            && self.index <= other.index
            && other.indices().end <= self.indices().end
    }
}

impl PartialEq<Register> for Operand {
    fn eq(&self, other: &Register) -> bool {
        self.register() == Some(*other)
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((name, pair)) = Self::NAMED_PAIRS
            .iter()
            .find(|(_, pair)| pair.contains(*self))
        {
            let half = if self.index == pair.index {
                "_lo"
            } else {
                "_hi"
            };
            return write!(f, "{name}{}", if self == pair { "" } else { half });
        }
        let (prefix, first) = match self.file {
            File::Scc => return f.write_str("scc"),
            File::Scalar if *self == Self::M0 => return f.write_str("m0"),
            File::Scalar if Self::TTMP.contains(*self) => ("ttmp", self.index - Self::TTMP.index),
            File::Scalar => ("s", self.index),
            File::Vector => ("v", self.index),
        };
        match self.count {
            0 | 1 => write!(f, "{prefix}{first}"),
            count => write!(
                f,
                "{prefix}[{first}:{}]",
                u32::from(first) + u32::from(count) - 1
            ),
        }
    }
}

/// A constant that costs no literal: the integers -16 to 64, and ±0.5, ±1, ±2 and ±4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inline(u8);

impl Inline {
    const FLOATS: [f32; 8] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0];
    const ZERO_CODE: u8 = 128;
    const MINUS_ONE_CODE: u8 = 193;
    const FIRST_FLOAT_CODE: u8 = 240;

    pub(super) fn from_code(code: u32) -> Option<Self> {
        matches!(code, 128..=208 | 240..=247).then_some(Self(code as u8))
    }

    pub(super) fn code(self) -> u32 {
        self.0.into()
    }

    fn integer(value: i64) -> Option<Self> {
        match value {
            0..=64 => Some(Self(Self::ZERO_CODE + value as u8)),
            -16..=-1 => Some(Self(Self::MINUS_ONE_CODE + (-1 - value) as u8)),
            _ => None,
        }
    }

    fn float_where(matches: impl Fn(f32) -> bool) -> Option<Self> {
        let position = Self::FLOATS.into_iter().position(matches)?;
        Some(Self(Self::FIRST_FLOAT_CODE + position as u8))
    }

    /// The constant that gives a 32-bit operand these bits.
    pub fn from_bits32(bits: u32) -> Option<Self> {
        Self::integer((bits as i32).into()).or_else(|| Self::float_where(|x| x.to_bits() == bits))
    }

    /// The constant that gives a 64-bit operand these bits.
    pub fn from_bits64(bits: u64) -> Option<Self> {
        Self::integer(bits as i64).or_else(|| Self::float_where(|x| f64::from(x).to_bits() == bits))
    }

    fn as_float(self) -> Option<f32> {
        let position = self.0.checked_sub(Self::FIRST_FLOAT_CODE)?;
        Some(Self::FLOATS[usize::from(position)])
    }

    fn as_integer(self) -> i64 {
        match self.0.checked_sub(Self::MINUS_ONE_CODE) {
            Some(below) => -1 - i64::from(below),
            None => i64::from(self.0 - Self::ZERO_CODE),
        }
    }

    /// What a 32-bit operand receives.
    pub fn bits32(self) -> u32 {
        self.as_float()
            .map_or_else(|| self.as_integer() as u32, f32::to_bits)
    }

    /// What a 64-bit operand receives.
    pub fn bits64(self) -> u64 {
        self.as_float()
            .map_or_else(|| self.as_integer() as u64, |x| f64::from(x).to_bits())
    }
}

impl fmt::Display for Inline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_float() {
            Some(value) => write!(f, "{value:.1}"),
            None => write!(f, "{}", self.as_integer()),
        }
    }
}

/// Where a source comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// Registers.
    Register(Register),
    /// An inline constant.
    Inline(Inline),
    /// The dword after the instruction.
    Literal(u32),
    /// The bits of a field of the instruction; see [`Type::is_immediate`] and [`Type::Offset`].
    Immediate(u32),
    /// Whether VCC is zero.
    Vccz,
    /// Whether EXEC is zero.
    Execz,
    /// The scalar condition code.
    Scc,
    /// The LDS word that M0 addresses.
    LdsDirect,
    /// No address, or no exported value.
    Off,
}

impl Operand {
    /// The sources that have only a name, with their field values.
    pub(super) const NAMED: [(&'static str, Self, u32); 4] = [
        ("vccz", Self::Vccz, 251),
        ("execz", Self::Execz, 252),
        ("scc", Self::Scc, 253),
        ("lds_direct", Self::LdsDirect, 254),
    ];

    /// The cheapest source that gives a 32-bit operand these bits.
    pub fn constant32(bits: u32) -> Self {
        Inline::from_bits32(bits).map_or(Self::Literal(bits), Self::Inline)
    }

    /// The cheapest source that gives an operand of type `ty` these bits, if any does.
    pub fn constant(bits: u64, ty: Type) -> Option<Self> {
        if ty.dwords() != Some(2) {
            return u32::try_from(bits).ok().map(Self::constant32);
        }
        let literal = Self::Literal(if ty == Type::F64 { bits >> 32 } else { bits } as u32);
        let fits = literal.constant_bits(ty) == Some(bits);
        Inline::from_bits64(bits)
            .map(Self::Inline)
            .or(fits.then_some(literal))
    }

    /// The bits that an operand of type `ty` receives, if this is a constant.
    pub fn constant_bits(self, ty: Type) -> Option<u64> {
        Some(match (self, ty) {
            (Self::Inline(inline), _) if ty.dwords() == Some(2) => inline.bits64(),
            (Self::Inline(inline), _) => inline.bits32().into(),
            (Self::Literal(word), Type::F64) => u64::from(word) << 32,
            (Self::Literal(word), Type::I64) => i64::from(word as i32) as u64,
            (Self::Immediate(field), Type::Simm16 | Type::Target) => (field as i16 as u32).into(),
            (Self::Literal(word) | Self::Immediate(word), _) => word.into(),
            _ => return None,
        })
    }

    /// Its registers, if it is registers.
    pub const fn register(self) -> Option<Register> {
        match self {
            Self::Register(register) => Some(register),
            _ => None,
        }
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

/// An operand with its input modifiers. The absolute value is taken first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// Where the value comes from.
    pub operand: Operand,
    /// Whether its sign bit is cleared.
    pub abs: bool,
    /// Whether its sign bit is flipped.
    pub neg: bool,
}

impl From<Operand> for Source {
    fn from(operand: Operand) -> Self {
        Self {
            operand,
            abs: false,
            neg: false,
        }
    }
}

impl From<Register> for Source {
    fn from(register: Register) -> Self {
        Operand::from(register).into()
    }
}

#[cfg(test)]
mod tests {
    use super::{Operand, Type};

    #[test]
    fn a_literal_widens_by_its_operands_type() {
        let minus_100 = -100i64 as u64;
        assert_eq!(
            Operand::constant(minus_100, Type::I64),
            Some(Operand::Literal(0xffff_ff9c))
        );
        assert_eq!(Operand::constant(minus_100, Type::B64), None);
        assert_eq!(
            Operand::constant(1.5f64.to_bits(), Type::F64),
            Some(Operand::Literal(0x3ff8_0000))
        );
        assert_eq!(Operand::constant(0.1f64.to_bits(), Type::F64), None);
        assert!(matches!(
            Operand::constant(4.0f64.to_bits(), Type::B64),
            Some(Operand::Inline(_))
        ));
    }
}
