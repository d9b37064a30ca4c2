//! Between the codes in a texel or a buffer's element, and the words that a shader sees.

use std::sync::LazyLock;

use half::f16;

use crate::bounds::interval::Interval;
use crate::lane::Format;
use crate::register::{Datum, ones, signed};
use crate::report::Stop;
use crate::stage::{Number, Packing};

/// The widths of each buffer data format of gfx6, from the lowest bits up.
const BUFFER_FORMATS: [&[u32]; 15] = [
    &[],
    &[8],
    &[16],
    &[8, 8],
    &[32],
    &[16, 16],
    &[11, 11, 10],
    &[10, 11, 11],
    &[2, 10, 10, 10],
    &[10, 10, 10, 2],
    &[8, 8, 8, 8],
    &[32, 32],
    &[16, 16, 16, 16],
    &[32, 32, 32],
    &[32, 32, 32, 32],
];

/// A float this many codes from the middle between two, beside rounding, may become either.
const NEAR_MIDDLE: f64 = 1.0 / 256.0;

/// The linear value of each sRGB code, and of the halves between them.
static SRGB: LazyLock<[f32; 511]> = LazyLock::new(|| {
    std::array::from_fn(|halves| match halves as f64 / 510.0 {
        x @ ..=0.04045 => (x / 12.92) as f32,
        x => libm::pow((x + 0.055) / 1.055, 2.4) as f32,
    })
});

pub(super) fn from_srgb(code: u8) -> f32 {
    SRGB[2 * usize::from(code)]
}

/// All that an sRGB code may be decoded to, if it is itself off by `error` codes.
///
/// Direct3D allows half a code more, but not for black and white.
pub(super) fn srgb_range(code: u8, error: f64) -> Interval {
    let is_end = matches!(code, 0 | u8::MAX);
    let reach = (2.0 * error).ceil() as usize + usize::from(!is_end);
    let middle = 2 * usize::from(code);
    Interval {
        low: SRGB[middle.saturating_sub(reach)].into(),
        high: SRGB[(middle + reach).min(SRGB.len() - 1)].into(),
    }
}

fn to_srgb(x: f64) -> f64 {
    if x <= 0.003_130_8 {
        12.92 * x
    } else {
        1.055 * libm::pow(x, 1.0 / 2.4) - 0.055
    }
}

/// The three floats that share an exponent in `word`.
pub(crate) fn from_shared_exponent(word: u32) -> [u32; 3] {
    let scale = libm::ldexpf(1.0, (word >> 27) as i32 - 24);
    [0, 9, 18].map(|start| ((word >> start & 511) as f32 * scale).to_bits())
}

pub(crate) fn to_shared_exponent(words: [u32; 3]) -> u32 {
    let clamp = |x: f32| if x > 0.0 { x.min(65408.0) } else { 0.0 };
    let channels = words.map(|it| f64::from(clamp(f32::from_bits(it))));
    let codes = |exponent: u32| channels.map(|x| libm::ldexp(x, 24 - exponent as i32).round());
    let fits = |&exponent: &u32| codes(exponent).iter().all(|&it| it < 512.0);
    let exponent = (0..31).find(fits).unwrap_or(31);
    let [red, green, blue] = codes(exponent).map(|it| it as u32);
    red | green << 9 | blue << 18 | exponent << 27
}

/// `likely`, bounded by two integers of `width` bits.
///
/// A [`crate::Bound`] has the order of floats, so it cannot span those that differ in their top bit.
pub(crate) fn between_integers(likely: Datum, ends: [u64; 2], width: u32) -> Datum {
    if (ends[0] ^ ends[1]) >> (width - 1) == 0 {
        likely.within(ends, width)
    } else {
        likely.open_if(true)
    }
}

/// The layout and the meaning of a texel, or of a buffer's element.
#[derive(Clone, Copy)]
pub(crate) struct Codec {
    pub packing: Packing,
    pub number: Number,
    /// Whether its integers are read as floats.
    pub is_scaled: bool,
}

impl Codec {
    pub fn new(packing: Packing, number: Number) -> Self {
        Self {
            packing,
            number,
            is_scaled: false,
        }
    }

    /// The one that the last word of a buffer's descriptor names.
    pub fn of_buffer(word: u32) -> Result<Self, Stop> {
        use Number::{Float, Sint, Snorm, Uint, Unorm};
        let (data, number) = (word as usize >> 15 & 15, word as usize >> 12 & 7);
        let widths = BUFFER_FORMATS.get(data).copied().unwrap_or_default();
        let codec = Self {
            packing: Packing::Channels(widths),
            number: [Unorm, Snorm, Uint, Sint, Uint, Sint, Snorm, Float][number],
            is_scaled: matches!(number, 2 | 3),
        };
        // Number format 6 has no zero, and matters only where codes are converted.
        if codec.is_known() && (number != 6 || widths[0] == 32) {
            return Ok(codec);
        }
        let format = format!("data format {data} with number format {number}");
        Err(Stop::unsupported(&format))
    }

    pub fn is_known(self) -> bool {
        use Number::{Float, Snorm, Srgb, Unorm};
        match self.packing {
            Packing::Channels(widths) => {
                let fits = |it: Channel| match it.number {
                    Float => matches!(it.width, 10 | 11 | 16 | 32),
                    Srgb => it.width == 8,
                    _ => (1..=32).contains(&it.width),
                };
                (1..=4).contains(&widths.len())
                    && self.channels().all(fits)
                    && widths.iter().sum::<u32>().is_multiple_of(8)
            }
            Packing::SharedExponent => !self.is_integer(),
            Packing::Blocks(1..=3 | 7) => matches!(self.number, Unorm | Srgb),
            Packing::Blocks(4..=6) => matches!(self.number, Unorm | Snorm),
            Packing::Blocks(_) => false,
        }
    }

    /// The size of a texel or a block.
    pub fn bytes(self) -> u64 {
        match self.packing {
            Packing::Channels(widths) => u64::from(widths.iter().sum::<u32>() / 8),
            Packing::SharedExponent => 4,
            Packing::Blocks(1 | 4) => 8,
            Packing::Blocks(_) => 16,
        }
    }

    /// Whether a shader sees integers.
    pub fn is_integer(self) -> bool {
        matches!(self.number, Number::Uint | Number::Sint) && !self.is_scaled
    }

    pub fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    /// What stands for the channels that a format lacks.
    pub fn missing(self) -> [u32; 4] {
        [0, 0, 0, self.one()]
    }

    /// The number that a shader's word is.
    #[inline]
    pub fn value(self, word: u32) -> f64 {
        match self.number {
            Number::Uint => word.into(),
            Number::Sint => word.cast_signed().into(),
            _ => f32::from_bits(word).into(),
        }
    }

    /// The inverse of [`Self::value`].
    #[inline]
    pub fn word(self, value: f64) -> u32 {
        if self.is_integer() {
            value as i64 as u32
        } else {
            (value as f32).to_bits()
        }
    }

    /// Those of [`Packing::Channels`].
    pub fn channels(self) -> impl Iterator<Item = Channel> {
        let widths = match self.packing {
            Packing::Channels(widths) => widths,
            _ => &[],
        };
        let mut end = 0;
        widths.iter().enumerate().map(move |(index, &width)| {
            let is_linear = index == 3 && self.number == Number::Srgb;
            end += width;
            Channel {
                start: end - width,
                width,
                number: if is_linear {
                    Number::Unorm
                } else {
                    self.number
                },
                is_scaled: self.is_scaled,
            }
        })
    }
}

/// A field of bits. One of 32 is never converted.
#[derive(Clone, Copy)]
pub(crate) struct Channel {
    pub start: u32,
    pub width: u32,
    pub number: Number,
    is_scaled: bool,
}

impl Channel {
    /// Whether memory can hold it as a scalar of its own, with a bound.
    pub fn is_whole(self) -> bool {
        matches!(self.width, 8 | 16 | 32) && self.start.is_multiple_of(self.width)
    }

    /// Its field of a whole texel.
    #[inline]
    pub fn code(self, texel: u128) -> u32 {
        (texel >> self.start) as u32 & u32::MAX >> (32 - self.width)
    }

    /// The least code as a number, and the greatest.
    pub fn limits(self) -> [f64; 2] {
        let count = (1u64 << self.width) as f64;
        match self.number {
            Number::Snorm | Number::Sint => [-count / 2.0, count / 2.0 - 1.0],
            _ => [0.0, count - 1.0],
        }
    }

    /// How many bits of a half's fraction a small float lacks.
    fn shift(self) -> u32 {
        15u32.saturating_sub(self.width)
    }

    pub fn decode(self, code: u32) -> u32 {
        let extended = signed(code.into(), self.width) as i32;
        let float = match self.number {
            _ if self.width == 32 => return code,
            Number::Unorm => (f64::from(code) / self.limits()[1]) as f32,
            Number::Snorm => (f64::from(extended) / self.limits()[1]).max(-1.0) as f32,
            Number::Uint if self.is_scaled => code as f32,
            Number::Sint if self.is_scaled => extended as f32,
            Number::Uint => return code,
            Number::Sint => return extended.cast_unsigned(),
            Number::Float => f16::from_bits((code << self.shift()) as u16).to_f32(),
            Number::Srgb => from_srgb(code as u8),
        };
        float.to_bits()
    }

    /// [`Self::decode`] with marks.
    pub fn load(self, code: Datum) -> Datum {
        if self.width == 32 {
            return code;
        }
        let likely = Datum::exact(self.decode(code.bits as u32).into());
        let [low, high] = code.ends().map(|it| it as u32);
        let is_split = (low ^ high) >> (self.width - 1) != 0;
        let word = match self.number {
            _ if code.open || code.any_nan => likely.open_if(true),
            _ if is_split && self.number != Number::Float => likely.open_if(true),
            Number::Srgb => {
                let [low, high] = [low, high].map(|it| srgb_range(it as u8, 0.0));
                low.hull(high).bound(likely, Format::Single)
            }
            _ if low == high => likely,
            _ => likely.within([low, high].map(|it| self.decode(it).into()), 32),
        };
        word.poison_if(code.is_undefined())
    }

    /// The code for a shader's word, with its marks.
    pub fn store(self, word: Datum) -> Datum {
        if self.width == 32 {
            return word;
        }
        let codec = Codec::new(Packing::Channels(&[]), self.number);
        let value = codec.value(word.bits as u32);
        let ends = word.ends().map(|it| codec.value(it as u32));
        let is_split = (word.ends()[0] ^ word.ends()[1]) >> 31 != 0;
        let likely = Datum::exact(self.pattern(self.round(value)[1]).into());
        let code = if value.is_nan() && self.number == Number::Float {
            Datum {
                any_nan: true,
                ..Datum::exact(0x7e00 >> self.shift())
            }
            .open_if(word.open || word.bound.is_some())
        } else if word.open || codec.is_integer() && (word.any_nan || is_split) {
            likely.open_if(true)
        } else if let Some(range) = Interval::spanning(ends) {
            let ends = [self.round(range.low)[0], self.round(range.high)[2]];
            let patterns = ends.map(|it| self.pattern(it));
            if self.number == Number::Float && self.width == 16 {
                likely.within(patterns, self.width)
            } else {
                between_integers(likely, patterns, self.width)
            }
        } else {
            likely.open_if(word.bound.is_some())
        };
        Datum {
            undef: u128::from(word.undef != 0) * ones(self.width),
            ..code.poison_if(word.poison)
        }
    }

    /// The bits of one of the numbers that [`Self::round`] gives.
    fn pattern(self, code: i64) -> u64 {
        match self.number {
            Number::Float if code < 0 => 0x8000 | !code as u64,
            _ => code as u64 & ones(self.width) as u64,
        }
    }

    /// The least code that `value` may become, the likely one and the greatest. They rise with it.
    fn round(self, value: f64) -> [i64; 3] {
        let [least, greatest] = self.limits();
        let around = |x: f64, by: f64| [x - by, x, x + by].map(|it| it.round_ties_even() as i64);
        match self.number {
            _ if value.is_nan() => [0; 3],
            Number::Uint | Number::Sint => [value.clamp(least, greatest) as i64; 3],
            Number::Unorm | Number::Snorm => {
                let scaled = value.clamp(least.max(-1.0), 1.0) * greatest;
                let error = NEAR_MIDDLE + scaled.abs() * f64::from(f32::EPSILON);
                around(scaled, error).map(|it| it.clamp(-greatest as i64, greatest as i64))
            }
            Number::Srgb if value <= 0.0 => [0; 3],
            Number::Srgb if value >= 1.0 => [255; 3],
            Number::Srgb => {
                around((255.0 * to_srgb(value)).round(), 1.0).map(|it| it.clamp(0, 255))
            }
            Number::Float if value.is_sign_positive() => self.round_magnitude(value),
            Number::Float if self.width < 16 => [0; 3],
            Number::Float => {
                let [below, nearest, above] = self.round_magnitude(-value);
                [!above, !nearest, !below]
            }
        }
    }

    /// [`Self::round`] for a small float. Vulkan lets it round either way.
    fn round_magnitude(self, x: f64) -> [i64; 3] {
        let value = |code: i64| Format::Half.decode((code as u128) << self.shift());
        let near = Format::Half.encode(x) as i64 >> self.shift();
        let below = near - i64::from(value(near) > x);
        let above = below + i64::from(value(below) < x);
        if self.width == 16 {
            return [below, near, above];
        }
        let middle = value(below).midpoint(value(above));
        let is_up = x > middle || x == middle && below % 2 == 1;
        [below, if is_up { above } else { below }, above]
    }
}
