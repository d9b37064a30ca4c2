//! Reads the texels of a texture that has its own bytes.

use std::cell::RefCell;

use super::blocks::Block;
use super::codec::{Codec, between_integers, from_shared_exponent, srgb_range};
use super::{Color, Colors, each_channel, points};
use crate::bounds::interval::Interval;
use crate::lane::Format;
use crate::register::Datum;
use crate::stage::{Level, Number, Packing, Texture};

/// What each code of 8 bits stands for, from 0 to 1.
static UNORM8: [f64; 256] = {
    let mut values = [0.0; 256];
    let mut code = 0;
    while code < values.len() {
        values[code] = (code as f32 / 255.0) as f64;
        code += 1;
    }
    values
};

pub(crate) struct Texels<'a> {
    pub codec: Codec,
    bytes: &'a [u8],
    texel_bytes: u64,
    /// Whether it has the commonest format, which is read without a loop.
    is_rgba8: bool,
    /// The last block that was decoded, by its offset.
    block: RefCell<Option<(u64, Block)>>,
}

impl<'a> Texels<'a> {
    /// `None` for a storage image.
    pub fn of(texture: &'a Texture) -> Option<Self> {
        let has_bytes = matches!(texture.packing, Packing::Channels([8, 8, 8, 8]));
        Some(Self {
            codec: texture.codec(),
            bytes: texture.bytes.as_deref()?,
            texel_bytes: texture.codec().bytes(),
            is_rgba8: has_bytes && texture.number == Number::Unorm,
            block: RefCell::new(None),
        })
    }

    /// Whether every texture unit reads the same from it.
    pub fn is_exact(&self) -> bool {
        self.codec.number != Number::Srgb && !matches!(self.codec.packing, Packing::Blocks(_))
    }

    #[inline]
    fn bytes_at(&self, offset: u64) -> &[u8] {
        &self.bytes[offset as usize..][..self.texel_bytes as usize]
    }

    fn bits(&self, level: &Level, place: [u32; 3]) -> u128 {
        let bytes = self.bytes_at(level.offset(place, self.texel_bytes));
        (bytes.iter().rev()).fold(0, |all, &byte| all << 8 | u128::from(byte))
    }

    fn in_block<T>(
        &self,
        format: u8,
        level: &Level,
        [x, y, slice]: [u32; 3],
        read: impl Fn(&Block, usize) -> T,
    ) -> T {
        let offset = level.offset([x / 4, y / 4, slice], self.texel_bytes);
        let mut last = self.block.borrow_mut();
        last.take_if(|it| it.0 != offset);
        let decode = || Block::decode(format, self.codec.number, self.bytes_at(offset));
        let (_, block) = last.get_or_insert_with(|| (offset, decode()));
        read(block, (y % 4 * 4 + x % 4) as usize)
    }

    /// The likely channels of the texel at a column, a row and a slice.
    pub fn words(&self, level: &Level, place: [u32; 3]) -> [u32; 4] {
        let mut words = self.codec.missing();
        match self.codec.packing {
            Packing::Channels(_) => {
                let bits = self.bits(level, place);
                for (word, channel) in words.iter_mut().zip(self.codec.channels()) {
                    *word = channel.decode(channel.code(bits));
                }
            }
            Packing::SharedExponent => {
                words[..3].copy_from_slice(&from_shared_exponent(self.bits(level, place) as u32));
            }
            Packing::Blocks(format) => {
                words = (self.in_block(format, level, place, Block::texel)).map(f32::to_bits);
            }
        }
        words
    }

    /// The same as numbers.
    #[inline(always)]
    pub fn color(&self, level: &Level, place: [u32; 3]) -> Color {
        if !self.is_rgba8 {
            return self.decoded(level, place);
        }
        let codes = &self.bytes[level.offset(place, 4) as usize..][..4];
        each_channel(|at| UNORM8[usize::from(codes[at])])
    }

    #[inline(never)]
    fn decoded(&self, level: &Level, place: [u32; 3]) -> Color {
        self.words(level, place).map(|it| self.codec.value(it))
    }

    /// All that a texture unit may read there.
    #[inline]
    pub fn range(&self, level: &Level, place: [u32; 3]) -> Colors {
        if let Packing::Blocks(format) = self.codec.packing {
            return self.in_block(format, level, place, Block::range);
        }
        let mut range = points(self.color(level, place));
        if self.codec.number == Number::Srgb {
            let bits = self.bits(level, place);
            for (range, channel) in range.iter_mut().zip(self.codec.channels()).take(3) {
                *range = srgb_range(channel.code(bits) as u8, 0.0);
            }
        }
        range
    }
}

impl Codec {
    /// A channel whose likely word is `word`, and which stays within `range`.
    #[inline]
    pub fn datum(self, word: u32, range: Option<Interval>) -> Datum {
        let likely = Datum::exact(word.into());
        match range.filter(|it| it.is_finite() || it.is_point()) {
            None => likely.open_if(true),
            Some(range) if self.is_integer() => {
                let ends = [range.low, range.high].map(|it| self.word(it).into());
                between_integers(likely, ends, 32)
            }
            Some(range) => range.bound(likely, Format::Single),
        }
    }
}
