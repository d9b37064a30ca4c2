//! The element formats of typed buffer accesses and vertex fetches.

use super::Rounding;
use super::exact::Format;
use super::float::{from_half, normalized, to_half};
use crate::memory::transfer::extend;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    /// OpenGL's older rule, in which no value is zero.
    SnormOgl,
    Float,
}

/// How an element lies in memory, and what its bits mean.
#[derive(Clone, Copy, Debug)]
pub struct ElementFormat {
    widths: &'static [u32],
    number: Number,
}

impl ElementFormat {
    /// `None` for a pair that the hardware does not define in this direction.
    pub fn new(data_format: u8, num_format: u8, stores: bool) -> Option<Self> {
        use Number::*;
        let widths = wavestep_isa::format::Format::of_si(data_format)?.widths;
        let numbers = [Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, SnormOgl, Float];
        let number = numbers[usize::from(num_format & 7)];
        let defined = match number {
            Float => widths.iter().all(|&width| width >= 10),
            Uscaled | Sscaled | SnormOgl => !stores,
            _ => true,
        };
        defined.then_some(Self { widths, number })
    }

    /// Components of these widths, from the lowest bit up.
    pub fn of(widths: &'static [u32], number: Number) -> Self {
        Self { widths, number }
    }

    pub fn components(self) -> usize {
        self.widths.len()
    }

    pub fn bytes(self) -> u32 {
        self.widths.iter().sum::<u32>() / 8
    }

    /// The number one, as a register holds it.
    pub fn one(self) -> u32 {
        match self.number {
            Number::Uint | Number::Sint => 1,
            _ => 1f32.to_bits(),
        }
    }

    /// Each component's dword, lowest bit in it, and width.
    pub fn fields(self) -> impl Iterator<Item = (usize, u32, u32)> {
        self.widths.iter().scan(0, |low, &width| {
            *low += width;
            Some(((*low - width) as usize / 32, (*low - width) % 32, width))
        })
    }

    /// For each dword, the union of the `sets` of its components.
    pub fn by_dword(self, sets: [u8; 4]) -> [u8; 4] {
        let mut unions = [0; 4];
        for (set, (dword, ..)) in sets.into_iter().zip(self.fields()) {
            unions[dword] |= set;
        }
        unions
    }

    /// The components of an element. Those that it lacks are 0, 0, 0 and 1.
    pub fn decode(self, element: [u32; 4]) -> [u32; 4] {
        let mut components = [0, 0, 0, self.one()];
        for (component, (dword, low, width)) in components.iter_mut().zip(self.fields()) {
            *component = self.decode_one(element[dword] >> low, width);
        }
        components
    }

    pub fn encode(self, components: [u32; 4]) -> [u32; 4] {
        let mut element = [0; 4];
        for (component, (dword, low, width)) in components.into_iter().zip(self.fields()) {
            element[dword] |= extend(self.encode_one(component, width), width, false) << low;
        }
        element
    }

    /// The component in the lowest `width` bits.
    pub fn decode_one(self, bits: u32, width: u32) -> u32 {
        let (unsigned, signed) = (extend(bits, width, false), extend(bits, width, true) as i32);
        let most = u32::MAX >> (32 - width);
        let value = match self.number {
            _ if width == 32 => return bits,
            Number::Uint => return unsigned,
            Number::Sint => return signed as u32,
            Number::Unorm => unsigned as f32 / most as f32,
            Number::Snorm => (signed as f32 / (most / 2) as f32).max(-1.0),
            Number::SnormOgl => (2 * signed + 1) as f32 / most as f32,
            Number::Uscaled => unsigned as f32,
            Number::Sscaled => signed as f32,
            Number::Float if width == 16 => from_half(unsigned),
            // The 10- and 11-bit floats are halves with no sign and fewer low bits.
            Number::Float => from_half(unsigned << (15 - width)),
        };
        value.to_bits()
    }

    fn encode_one(self, bits: u32, width: u32) -> u32 {
        let (value, most) = (f32::from_bits(bits), u32::MAX >> (32 - width));
        match self.number {
            _ if width == 32 => bits,
            Number::Uint | Number::Uscaled => bits.min(most),
            Number::Sint | Number::Sscaled => {
                let most = (most / 2) as i32;
                (bits as i32).clamp(-most - 1, most) as u32
            }
            Number::Unorm => normalized(value, 0.0, most),
            Number::Snorm | Number::SnormOgl => normalized(value, -1.0, most / 2),
            Number::Float if width == 16 => to_half(value, Rounding::Nearest),
            Number::Float => to_unsigned_float(value, width),
        }
    }
}

fn to_unsigned_float(value: f32, width: u32) -> u32 {
    let format = Format {
        fraction_bits: width - Format::HALF.exponent_bits,
        ..Format::HALF
    };
    match Format::of::<f32>().unpack(value.to_bits().into()) {
        _ if value.is_nan() => u32::MAX,
        _ if value.is_sign_negative() => 0,
        Some(number) => format.round(number, Rounding::Nearest) as u32,
        None => format.infinity() as u32,
    }
}
