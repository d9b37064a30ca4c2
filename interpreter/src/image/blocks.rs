//! The compressed formats BC1 to BC7, and how far a decoder may stray.

use super::codec::{from_srgb, srgb_range};
use crate::bounds::interval::Interval;
use crate::stage::Number;

/// Direct3D lets BC1 to BC5 be off by this share of the distance between a block's endpoints.
const SHARE: f64 = 0.03;
/// It allows one code of 8 bits more, and `bcdec_rs` itself rounds to those.
const BYTE_ERROR: f64 = 2.0;

/// Four by four texels, row by row.
pub(super) struct Block {
    format: u8,
    number: Number,
    /// From 0 to 255 where the decoder gives bytes.
    texels: [[f32; 4]; 16],
    /// How far each channel may be off, in the same unit. That of BC6 is relative.
    errors: [f64; 4],
}

impl Block {
    pub fn decode(format: u8, number: Number, bytes: &[u8]) -> Self {
        let is_signed = number == Number::Snorm;
        let (mut codes, mut floats) = ([0; 64], [0.0; 48]);
        match format {
            1 => bcdec_rs::bc1(bytes, &mut codes, 16),
            2 => bcdec_rs::bc2(bytes, &mut codes, 16),
            3 => bcdec_rs::bc3(bytes, &mut codes, 16),
            4 => bcdec_rs::bc4_float(bytes, &mut floats, 4, is_signed),
            5 => bcdec_rs::bc5_float(bytes, &mut floats, 8, is_signed),
            6 => bcdec_rs::bc6h_float(bytes, &mut floats, 12, is_signed),
            _ => bcdec_rs::bc7(bytes, &mut codes, 16),
        }
        let channel = |texel: usize, channel: usize| match usize::from(format).wrapping_sub(3) {
            count @ 1..=3 if channel < count => floats[count * texel + channel],
            1..=3 => f32::from(channel == 3),
            _ => codes[4 * texel + channel].into(),
        };
        Self {
            format,
            number,
            texels: std::array::from_fn(|texel| std::array::from_fn(|at| channel(texel, at))),
            errors: errors(format, is_signed, bytes),
        }
    }

    fn has_floats(&self) -> bool {
        matches!(self.format, 4..=6)
    }

    pub fn texel(&self, index: usize) -> [f32; 4] {
        std::array::from_fn(|channel| match self.texels[index][channel] {
            value if self.has_floats() => value,
            code if self.number == Number::Srgb && channel < 3 => from_srgb(code as u8),
            code => code / 255.0,
        })
    }

    pub fn range(&self, index: usize) -> [Interval; 4] {
        let texel = self.texel(index);
        std::array::from_fn(|channel| {
            let (value, error) = (Interval::point(texel[channel].into()), self.errors[channel]);
            let least = if self.number == Number::Snorm {
                -1.0
            } else {
                0.0
            };
            match self.format {
                6 if value.is_finite() => value.widened(error * value.magnitude()),
                6 => value,
                4 | 5 => value.widened(error).clamped(least, 1.0),
                _ if self.number == Number::Srgb && channel < 3 => {
                    srgb_range(self.texels[index][channel] as u8, error)
                }
                _ => value.widened(error / 255.0).clamped(0.0, 1.0),
            }
        })
    }
}

fn errors(format: u8, is_signed: bool, bytes: &[u8]) -> [f64; 4] {
    let color = |at: usize, alpha: f64| {
        let ends = [at, at + 2].map(|at| u16::from_le_bytes([bytes[at], bytes[at + 1]]));
        let [red, green, blue] = [(11, 31), (5, 63), (0, 31)].map(|(start, mask)| {
            let distance = (ends[0] >> start & mask).abs_diff(ends[1] >> start & mask);
            BYTE_ERROR + SHARE * (255.0 * f64::from(distance) / f64::from(mask) + 1.0)
        });
        [red, green, blue, alpha]
    };
    let single = |at: usize| {
        let [first, second] = [bytes[at], bytes[at + 1]];
        let distance = if is_signed {
            f64::from(first.cast_signed().abs_diff(second.cast_signed())) / 127.0
        } else {
            f64::from(first.abs_diff(second)) / 255.0
        };
        1.0 / 32767.0 + SHARE * distance
    };
    match format {
        1 => color(0, 0.0),
        2 => color(8, 0.0),
        3 => color(
            8,
            BYTE_ERROR + SHARE * f64::from(bytes[0].abs_diff(bytes[1])),
        ),
        4 => [single(0), 0.0, 0.0, 0.0],
        5 => [single(0), single(8), 0.0, 0.0],
        // These two fix their codes, and leave open only the last place.
        6 => [1.0 / 1024.0, 1.0 / 1024.0, 1.0 / 1024.0, 0.0],
        _ => [0.5; 4],
    }
}
