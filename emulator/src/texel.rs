//! Converts one texel between its bytes and the channels that a shader sees.
//!
//! Channels are integers, or the bits of floats. They are in the order of memory, with no select.

use std::sync::LazyLock;

use wavestep_isa::texture::{Number, Packing, Texels};

use crate::math::format::{self, ElementFormat};

const ONE: u32 = 1f32.to_bits();

/// The bits of a shared exponent's mantissas, and its bias.
const MANTISSA_BITS: i32 = 9;
const EXPONENT_BIAS: i32 = 15;

/// The linear value of each byte on sRGB's curve.
pub(crate) static LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as f64 / 255.0 {
        value @ ..=0.04045 => (value / 12.92) as f32,
        value => libm::pow((value + 0.055) / 1.055, 2.4) as f32,
    })
});

/// The channels of the texel that `bytes` start with. Those that it lacks are 0, 0, 0 and 1.
///
/// # Panics
///
/// If the format is compressed, or `bytes` are too few.
#[inline]
pub fn decode(texels: Texels, bytes: &[u8]) -> [u32; 4] {
    if is_four_unorm_bytes(texels) {
        return [0, 1, 2, 3].map(|at| (f32::from(bytes[at]) / 255.0).to_bits());
    }
    let size = texels.bytes() as usize;
    let mut all = [0; 16];
    all[..size].copy_from_slice(&bytes[..size]);
    let dwords = all.as_chunks().0;
    unpack(
        texels,
        [0, 1, 2, 3].map(|at| u32::from_le_bytes(dwords[at])),
    )
}

/// Writes a texel at the start of `bytes`. Values that the format cannot hold are clamped.
///
/// # Panics
///
/// If the format is compressed, or `bytes` are too few.
#[inline]
pub fn encode(texels: Texels, channels: [u32; 4], bytes: &mut [u8]) {
    if is_four_unorm_bytes(texels) {
        // Adding this leaves the nearest whole number in the low bits.
        const ROUNDER: f64 = (1u64 << 52) as f64;
        let scaled = channels.map(|it| f64::from(f32::from_bits(it)) * 255.0);
        let clamped = scaled.map(|it| if it > 0.0 { it.min(255.0) } else { 0.0 });
        return bytes[..4].copy_from_slice(&clamped.map(|it| (it + ROUNDER).to_bits() as u8));
    }
    let size = texels.bytes() as usize;
    let all = pack(texels, channels).map(u32::to_le_bytes);
    bytes[..size].copy_from_slice(&all.as_flattened()[..size]);
}

/// Most targets are, so they have a short cut.
#[inline]
fn is_four_unorm_bytes(texels: Texels) -> bool {
    texels.number == Number::Unorm
        && matches!(texels.packing, Packing::Channels(format) if matches!(format.widths, [8, 8, 8, 8]))
}

/// The number one in a channel.
pub(crate) fn one(texels: Texels) -> u32 {
    if texels.number.is_integer() { 1 } else { ONE }
}

/// What each of a descriptor's selects picks from `channels`.
pub(crate) fn select(channels: [u32; 4], select: [u8; 4], one: u32) -> [u32; 4] {
    select.map(|it| match it {
        0..=3 => channels[usize::from(it)],
        5 => one,
        _ => 0,
    })
}

/// For each channel of a texel, the first of a result's that selects it.
pub(crate) fn unselect(select: [u8; 4]) -> [Option<usize>; 4] {
    [0, 1, 2, 3].map(|channel| select.iter().position(|&it| it == channel))
}

/// `None` for a shared exponent. sRGB counts as its bytes.
pub(crate) fn element_format(texels: Texels) -> Option<ElementFormat> {
    let number = match texels.number {
        Number::Unorm | Number::Srgb => format::Number::Unorm,
        Number::Snorm => format::Number::Snorm,
        Number::Uscaled => format::Number::Uscaled,
        Number::Sscaled => format::Number::Sscaled,
        Number::Uint => format::Number::Uint,
        Number::Sint => format::Number::Sint,
        Number::Float => format::Number::Float,
    };
    match texels.packing {
        Packing::Channels(layout) => Some(ElementFormat::of(layout.widths, number)),
        Packing::SharedExponent => None,
        Packing::Blocks(_) => panic!("a compressed texel has no bytes of its own"),
    }
}

/// [`decode`], from dwords.
pub(crate) fn unpack(texels: Texels, dwords: [u32; 4]) -> [u32; 4] {
    let Some(format) = element_format(texels) else {
        let scale = power_of_two((dwords[0] >> 27) as i32 - EXPONENT_BIAS - MANTISSA_BITS);
        let channel = |at: i32| (dwords[0] >> (at * MANTISSA_BITS) & 0x1ff) as f32 * scale;
        return [channel(0), channel(1), channel(2), 1.0].map(f32::to_bits);
    };
    let mut channels = format.decode(dwords);
    if texels.number == Number::Srgb {
        let colors = channels.iter_mut().take(format.components().min(3));
        for (channel, byte) in colors.zip(dwords[0].to_le_bytes()) {
            *channel = LINEAR[usize::from(byte)].to_bits();
        }
    }
    channels
}

/// [`encode`], to dwords.
pub(crate) fn pack(texels: Texels, channels: [u32; 4]) -> [u32; 4] {
    let floats = channels.map(f32::from_bits);
    let Some(format) = element_format(texels) else {
        return [share_exponent([floats[0], floats[1], floats[2]]), 0, 0, 0];
    };
    format.encode(std::array::from_fn(|at| match texels.number {
        Number::Srgb if at < 3 => to_srgb(floats[at]).to_bits(),
        Number::Uscaled => floats[at].round_ties_even() as u32,
        Number::Sscaled => floats[at].round_ties_even() as i32 as u32,
        _ => channels[at],
    }))
}

fn to_srgb(linear: f32) -> f32 {
    match f64::from(linear) {
        value @ ..=0.003_130_8 => (value * 12.92) as f32,
        value => (1.055 * libm::pow(value, 1.0 / 2.4) - 0.055) as f32,
    }
}

fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << 23)
}

/// Takes the least exponent with which the greatest channel fits once it is rounded.
fn share_exponent(color: [f32; 3]) -> u32 {
    const GREATEST: f32 = 65408.0;
    let color = color.map(|it| if it > 0.0 { it.min(GREATEST) } else { 0.0 });
    let mantissas = |exponent: i32| {
        let scale = f64::from(power_of_two(EXPONENT_BIAS + MANTISSA_BITS - exponent));
        color.map(|it| (f64::from(it) * scale + 0.5) as u32)
    };
    let fits = |&exponent: &i32| {
        mantissas(exponent)
            .iter()
            .all(|it| it >> MANTISSA_BITS == 0)
    };
    let exponent = (0..31).find(fits).unwrap_or(31);
    let fields = mantissas(exponent).into_iter().rev();
    fields.fold(exponent as u32, |high, low| high << MANTISSA_BITS | low)
}

#[cfg(test)]
mod tests {
    use wavestep_isa::texture::NamedFormat;

    use super::*;

    #[test]
    fn the_short_cut_agrees_with_the_general_way() {
        let texels = NamedFormat::named("rgba8unorm").unwrap().texels;
        let mut random = fastrand::Rng::with_seed(1);
        for byte in 0..=255 {
            let dword = u32::from_le_bytes([byte; 4]);
            assert_eq!(decode(texels, &[byte; 4]), unpack(texels, [dword, 0, 0, 0]));
            let tie = ((f32::from(byte) + 0.5) / 255.0).to_bits();
            for channels in [
                [tie - 1, tie, tie + 1, random.u32(..)],
                [0x7fc0_0001, 0xff80_0000, 0x7f80_0000, 1],
            ] {
                let mut bytes = [0; 4];
                encode(texels, channels, &mut bytes);
                assert_eq!(u32::from_le_bytes(bytes), pack(texels, channels)[0]);
            }
        }
    }
}
