//! Where the colour, depth and stencil buffers lie.

use wavestep_isa::format::Format;
use wavestep_isa::texture::tiling::ArrayMode;
use wavestep_isa::texture::{Number, Packing, Texels};

use super::*;
use crate::host::Done;
use crate::registers::{Field, Registers};
use crate::surface::{ABSENT, Surface, swapped_channels};

/// The dwords from one colour target's registers to the next's.
const TARGET_STRIDE: u32 = 15;

/// Sizes count tiles of 8 × 8, less one.
fn in_texels(tile_max: u32) -> u32 {
    8 * (tile_max + 1)
}

pub(super) fn color(registers: &Registers, number: u32) -> Done<Option<Surface>> {
    const SRGB: u32 = 6;
    let own = |field: Field| field.at(TARGET_STRIDE * number);
    let get = |field: Field| registers.get(own(field));
    if get(FORMAT) == 0 {
        return Ok(None);
    }
    registers.refuse(&[
        (own(FAST_CLEAR), "fast clears of colour"),
        (own(COMPRESSION), "compressed samples"),
        (own(ENDIAN), "swapped bytes"),
    ])?;
    let meaning = if get(NUMBER_TYPE) == SRGB {
        Some(Number::Srgb)
    } else {
        Number::of_si(get(NUMBER_TYPE) as u8)
    };
    let texels = Format::of_si_image(get(FORMAT) as u8)
        .zip(meaning)
        .map(|(format, number)| Texels {
            packing: Packing::Channels(format),
            number,
        });
    let Some(texels) = texels.filter(|it| it.is_valid()) else {
        return registers.unsupported(own(CB_COLOR0_INFO), "this format of colour");
    };
    let Some(mode) = ArrayMode::of(registers.chip(), get(TILE_MODE_INDEX)) else {
        return registers.unsupported(own(TILE_MODE_INDEX), "this tile mode");
    };
    let pitch = in_texels(get(COLOR_PITCH_TILE_MAX));
    Ok(Some(Surface {
        address: mode.start(registers.base(own(CB_COLOR0_BASE)), registers.chip()),
        size: [pitch, 8 * in_texels(get(COLOR_SLICE_TILE_MAX)) / pitch],
        samples: 1 << get(NUM_FRAGMENTS),
        layers: [get(SLICE_START), get(SLICE_MAX)],
        texels,
        channels: swapped_channels(texels.channels(), get(COMP_SWAP)),
    }))
}

pub(super) fn depth_and_stencil(registers: &Registers) -> Done<[Option<Surface>; 2]> {
    const DEPTHS: [(&[u32], Number); 3] = [
        (&[16], Number::Unorm),
        (&[24, 8], Number::Unorm),
        (&[32], Number::Float),
    ];
    let depth = registers
        .get(Z_FORMAT)
        .checked_sub(1)
        .map(|it| DEPTHS[it as usize]);
    let stencil = registers
        .is_set(STENCIL_FORMAT)
        .then_some((&[8][..], Number::Uint));
    if depth.or(stencil).is_some() {
        registers.refuse(&[(TILE_SURFACE_ENABLE, "compressed depth")])?;
    }
    Ok(
        [(depth, DB_Z_READ_BASE), (stencil, DB_STENCIL_READ_BASE)].map(|(format, base)| {
            format.map(|(widths, number)| Surface {
                address: registers.base(base),
                size: [PITCH_TILE_MAX, HEIGHT_TILE_MAX].map(|it| in_texels(registers.get(it))),
                samples: 1 << registers.get(Z_NUM_SAMPLES),
                layers: [DEPTH_SLICE_START, DEPTH_SLICE_MAX].map(|it| registers.get(it)),
                texels: Texels {
                    packing: Packing::Channels(Format::with_widths(widths)),
                    number,
                },
                channels: [0, ABSENT, ABSENT, ABSENT],
            })
        }),
    )
}
