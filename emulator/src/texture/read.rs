//! Loads a texel for each lane, and converts it.

use multiversion::multiversion;
use wavestep_isa::texture::{Number, Packing, Texels};
use wavestep_job::Region;

use super::{Colors, Words, blocks};
use crate::exec::lanes::{LANES, Lanes, each_lane};
use crate::memory::Word;
use crate::memory::access::{Context, Space, Touch};
use crate::memory::transfer::{Action, Element};
use crate::texel::{self, LINEAR};

/// A texel for each of some lanes. The others are given anything.
pub(super) struct Taps {
    /// Bytes from the start of the region to the texel, or to its block.
    pub offsets: Lanes,
    /// Its number in its block, if it is compressed.
    pub in_block: Option<[u8; LANES]>,
    pub lanes: u64,
}

/// Loads `bytes` for each lane. A narrow texel has junk above it.
#[inline(always)]
pub(super) fn read_dwords(
    region: &Region<'_>,
    bytes: u32,
    taps: &Taps,
    context: &mut Context<'_>,
    dwords: &mut [Words; 4],
) {
    if context.touches.is_some() {
        note(region, bytes, taps, context);
    }
    for (at, dword) in dwords[..bytes.div_ceil(4) as usize].iter_mut().enumerate() {
        let words = region.words.get(at..).unwrap_or_default();
        for (value, &offset) in dword.iter_mut().zip(taps.offsets.iter()) {
            *value = words.get(offset as usize / 4).map_or(0, Word::load);
        }
    }
    if bytes < 4 {
        dwords[0] = per_lane!(|lane| dwords[0][lane] >> (taps.offsets[lane] % 4 * 8));
    }
}

/// Tells the timing model of every texel, and the checks and a tracer of those that can change.
#[inline(never)]
fn note(region: &Region<'_>, bytes: u32, taps: &Taps, context: &mut Context<'_>) {
    if let Some(texels) = &mut context.texels {
        let offsets = each_lane(taps.lanes).map(|lane| u64::from(taps.offsets[lane]));
        texels.extend(offsets.map(|offset| region.address + offset));
    }
    if let Some(touches) = &mut context.touches
        && region.writable
        && taps.lanes != 0
    {
        touches.push(Touch {
            space: Space::Device(region.address),
            action: Action::Load { signed: false },
            element: Element::whole(bytes),
            lanes: taps.lanes,
            offsets: taps.offsets.clone(),
            converted: None,
        });
    }
}

/// Gives the channels in the order of memory. Those that the format lacks are 0, 0, 0 and 1.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
pub(super) fn read(
    region: &Region<'_>,
    texels: Texels,
    taps: &Taps,
    context: &mut Context<'_>,
    colors: &mut Colors,
) {
    let mut dwords = [[0; LANES]; 4];
    read_dwords(region, texels.bytes(), taps, context, &mut dwords);
    if let (Packing::Blocks(kind), Some(in_block)) = (texels.packing, &taps.in_block) {
        let mut decoder = blocks::Decoder::new(kind, texels.number);
        return by_lane(&dwords, taps.lanes, colors, |lane, block| {
            decoder.texel(block, in_block[lane])
        });
    }
    let Some(format) = texel::element_format(texels) else {
        return by_lane(&dwords, taps.lanes, colors, |_, packed| {
            texel::unpack(texels, packed).map(f32::from_bits)
        });
    };
    for (channel, (dword, low, width)) in format.fields().enumerate() {
        let (dword, color) = (&dwords[dword], &mut colors[channel]);
        let most = u32::MAX >> (32 - width);
        match texels.number {
            _ if width == 32 => *color = bytemuck::cast(*dword),
            Number::Srgb if channel < 3 => {
                let linear = &*LINEAR;
                *color = per_lane!(|lane| linear[usize::from((dword[lane] >> low) as u8)]);
            }
            Number::Unorm | Number::Srgb => {
                *color = per_lane!(|lane| (dword[lane] >> low & most) as i32 as f32 / most as f32);
            }
            _ => {
                for lane in each_lane(taps.lanes) {
                    color[lane] = f32::from_bits(format.decode_one(dword[lane] >> low, width));
                }
            }
        }
    }
    let missing = colors.iter_mut().zip([0, 0, 0, format.one()]);
    for (color, value) in missing.skip(format.components()) {
        color.fill(f32::from_bits(value));
    }
}

fn by_lane(
    dwords: &[Words; 4],
    lanes: u64,
    colors: &mut Colors,
    mut convert: impl FnMut(usize, [u32; 4]) -> [f32; 4],
) {
    for lane in each_lane(lanes) {
        let channels = convert(lane, dwords.each_ref().map(|it| it[lane]));
        for (color, value) in colors.iter_mut().zip(channels) {
            color[lane] = value;
        }
    }
}
