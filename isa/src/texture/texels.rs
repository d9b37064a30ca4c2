//! The format of an image's elements, and its numbers in each family's descriptors.

use crate::Chip;
use crate::bits::bits;
use crate::format::Format;
use crate::r600::DataFormat;

/// What a channel's bits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// A float from 0 to 1. For BC6H, an unsigned float.
    Unorm,
    /// A float from -1 to 1. For BC6H, a signed float.
    Snorm,
    /// An unsigned integer that is read as a float.
    Uscaled,
    /// A signed one.
    Sscaled,
    /// An unsigned integer.
    Uint,
    /// A signed one.
    Sint,
    /// A float.
    Float,
    /// A float from 0 to 1, on sRGB's curve unless it is the fourth channel.
    Srgb,
}

/// Each with gfx6's number format, the R600 family's, and whether that family counts it as signed.
const NUMBERS: [(Number, u8, u32, bool); 8] = [
    (Number::Unorm, 0, 0, false),
    (Number::Snorm, 1, 0, true),
    (Number::Uscaled, 2, 2, false),
    (Number::Sscaled, 3, 2, true),
    (Number::Uint, 4, 1, false),
    (Number::Sint, 5, 1, true),
    (Number::Float, 7, 0, false),
    (Number::Srgb, 9, 0, false),
];

impl Number {
    /// Whether a shader reads integers.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Sint)
    }

    /// Whether the bits are an integer in two's complement.
    pub fn is_signed(self) -> bool {
        NUMBERS[self as usize].3
    }

    /// The one that gfx6 and gfx7 give this number.
    pub fn of_si(number: u8) -> Option<Self> {
        NUMBERS.iter().find(|it| it.1 == number).map(|it| it.0)
    }
}

/// How texels lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// Each channel has bits of its own.
    Channels(&'static Format),
    /// Three channels of nine bits share an exponent of five.
    SharedExponent,
    /// Four by four are compressed together, as BC1 to BC7.
    Blocks(u8),
}

/// The data format of [`Packing::SharedExponent`] on gfx6, and on the R600 family.
const SHARED_EXPONENT: [u32; 2] = [34, 0x2b];
/// The same of BC1, which the others follow.
const BC1: [u32; 2] = [35, 0x31];

/// The R600 family's data format for a float of depth, and a dword with a byte of stencil.
pub const X24_8_32_FLOAT: u32 = 0x1c;

/// Bits of the R600 family's fifth word, above the signs of the channels.
const NUMBER_SHIFT: u32 = 8;
const NO_ZERO: u32 = 1 << 10;
const DEGAMMA: u32 = 1 << 11;

/// The format of an image's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texels {
    /// How they lie in memory.
    pub packing: Packing,
    /// What their bits mean.
    pub number: Number,
}

impl Texels {
    /// The size of a texel, or of a block.
    #[inline]
    pub fn bytes(self) -> u32 {
        match self.packing {
            Packing::Channels(format) => format.widths.iter().sum::<u32>() / 8,
            Packing::SharedExponent => 4,
            Packing::Blocks(1 | 4) => 8,
            Packing::Blocks(_) => 16,
        }
    }

    /// The texels across and down a block, which is 1 unless they are compressed.
    pub fn block(self) -> u32 {
        match self.packing {
            Packing::Blocks(_) => 4,
            _ => 1,
        }
    }

    /// How many channels a texel has.
    pub const fn channels(self) -> usize {
        match self.packing {
            Packing::Channels(format) => format.widths.len(),
            Packing::Blocks(4) => 1,
            Packing::Blocks(5) => 2,
            Packing::SharedExponent | Packing::Blocks(6) => 3,
            Packing::Blocks(_) => 4,
        }
    }

    /// Whether the packing can hold such numbers.
    pub fn is_valid(self) -> bool {
        use Number::*;
        match (self.packing, self.number) {
            (Packing::Channels(format), Float) => format.has_floats(),
            (Packing::Channels(format), Srgb) => format.widths.iter().all(|&width| width == 8),
            (Packing::Channels(_), _) => true,
            (Packing::SharedExponent, number) => number == Float,
            (Packing::Blocks(1..=3 | 7), number) => matches!(number, Unorm | Srgb),
            (Packing::Blocks(4..=6), number) => matches!(number, Unorm | Snorm),
            (Packing::Blocks(_), _) => false,
        }
    }

    /// Whether `chip` has images of this format.
    pub fn exists_on(self, chip: Chip) -> bool {
        let is_known = match self.packing {
            Packing::Channels(format) => chip.is_r600_family() || format.si_image.is_some(),
            Packing::Blocks(6 | 7) => !chip.predates_evergreen(),
            _ => true,
        };
        is_known && self.is_valid() && self.bytes().is_power_of_two()
    }

    /// The data format and the number format of a buffer's descriptor on gfx6 and gfx7.
    pub fn buffer_formats(self) -> Option<[u8; 2]> {
        let Packing::Channels(format) = self.packing else {
            return None;
        };
        let exists = self.is_valid() && self.number != Number::Srgb;
        exists.then_some([format.si?, NUMBERS[self.number as usize].1])
    }

    /// Its data format in an image's descriptor, and the fields that say what the bits mean.
    pub(super) fn numbers(self, chip: Chip) -> [u32; 2] {
        let family = usize::from(chip.is_r600_family());
        let data = match self.packing {
            Packing::SharedExponent => SHARED_EXPONENT[family],
            Packing::Blocks(number) => BC1[family] - 1 + u32::from(number),
            Packing::Channels(format) if chip.is_r600_family() => {
                format.r600(self.number == Number::Float) as u32
            }
            Packing::Channels(format) => format.si_image.unwrap_or(0).into(),
        };
        let (_, si, r600, is_signed) = NUMBERS[self.number as usize];
        if !chip.is_r600_family() {
            return [data, si.into()];
        }
        let signs = bits(0x55, 0, 2 * self.channels() as u32) * u32::from(is_signed);
        let degamma = DEGAMMA * u32::from(self.number == Number::Srgb);
        [data, signs | r600 << NUMBER_SHIFT | degamma]
    }

    /// The inverse of [`Self::numbers`], which overlooks fields that make no difference to the
    /// channels that `select` names.
    pub(super) fn of_numbers(
        [data, number]: [u32; 2],
        select: [u8; 4],
        chip: Chip,
    ) -> Option<Self> {
        if chip.is_r600_family() && data == X24_8_32_FLOAT {
            let is_stencil = bits(number, NUMBER_SHIFT, 2) == NUMBERS[Number::Uint as usize].2;
            let (format, number) = if is_stencil {
                (&Format::DEPTH_AND_STENCIL, Number::Uint)
            } else {
                (Format::with_widths(&[32, 32]), Number::Float)
            };
            return Some(Self {
                packing: Packing::Channels(format),
                number,
            });
        }
        let family = usize::from(chip.is_r600_family());
        let packing = if data == SHARED_EXPONENT[family] {
            Packing::SharedExponent
        } else if let Some(block @ 0..7) = data.checked_sub(BC1[family]) {
            Packing::Blocks(block as u8 + 1)
        } else if chip.is_r600_family() {
            let data = DataFormat::ALL.iter().find(|&&it| it as u32 == data)?;
            Packing::Channels(Format::of_r600(*data)?.0)
        } else {
            Packing::Channels(Format::of_si_image(data as u8)?)
        };
        let overlooked = |it: Self| {
            let is_used =
                |channel: &u8| usize::from(*channel) < it.channels() && select.contains(channel);
            let missing_signs = (0..4)
                .filter(is_used)
                .fold(0xff, |signs, at| signs & !(3 << (2 * at)));
            match it.number {
                _ if !chip.is_r600_family() => 0,
                Number::Float => DEGAMMA - 1,
                Number::Snorm => missing_signs,
                _ => missing_signs | NO_ZERO,
            }
        };
        let candidates = NUMBERS.iter().map(|&(number, ..)| Self { packing, number });
        candidates.filter(|it| it.exists_on(chip)).find(|&it| {
            let [own_data, own_number] = it.numbers(chip);
            own_data == data && (own_number ^ number) & !overlooked(it) == 0
        })
    }
}
