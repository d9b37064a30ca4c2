//! Where the colour, depth and stencil buffers lie.

use wavestep_isa::format::Format;
use wavestep_isa::r600::DataFormat;
use wavestep_isa::texture::{Number, Packing, Texels, X24_8_32_FLOAT};

use super::*;
use crate::draw::samples;
use crate::host::Done;
use crate::registers::{Field, MODE};
use crate::surface::{ABSENT, Surface, swapped_channels};

/// The register of another colour target than the first. The last four have fewer.
pub(super) fn of_target(registers: &Registers, field: Field, number: u32) -> Field {
    field.at(if is_early(registers) {
        number
    } else {
        15 * number.min(8) + 7 * number.saturating_sub(8)
    })
}

fn channels(widths: &[u32], number: Number) -> Texels {
    Texels {
        packing: Packing::Channels(Format::with_widths(widths)),
        number,
    }
}

/// Those of a data format, whose integers mean this `number`.
pub(super) fn texels(data: u32, number: Number) -> Option<Texels> {
    let (format, is_float) =
        Format::of_r600(*DataFormat::ALL.iter().find(|&&it| it as u32 == data)?)?;
    let texels = Texels {
        packing: Packing::Channels(format),
        number: if is_float { Number::Float } else { number },
    };
    texels.is_valid().then_some(texels)
}

/// A pitch and the rows of a slice. The registers count tiles of 8 × 8, less one.
fn size(registers: &Registers, fields: [Field; 2]) -> [u32; 2] {
    let [across, all] = fields.map(|it| registers.get(it) + 1);
    [8 * across, 8 * all / across]
}

/// A target of a draw. It has the rasterizer's samples, unless it takes what is resolved.
pub(super) fn drawn(registers: &Registers, number: u32) -> Done<Option<Surface>> {
    let resolve = if is_early(registers) {
        early::RESOLVE
    } else {
        late::RESOLVE
    };
    let is_resolved = number == 1 && registers.get(MODE) == resolve;
    color(
        registers,
        number,
        if is_resolved {
            1
        } else {
            samples::count(registers)?
        },
    )
}

/// Its registers do not say how many `samples` it has. Each is kept whole, however the chip would compress them.
pub(super) fn color(registers: &Registers, number: u32, samples: u32) -> Done<Option<Surface>> {
    const SRGB: u32 = 6;
    const CLEAR_ENABLE: u32 = 1;
    let own = |field: Field| of_target(registers, field, number);
    let get = |field: Field| registers.get(own(field));
    if get(FORMAT) == 0 {
        return Ok(None);
    }
    registers.refuse(&[(own(ENDIAN), "swapped bytes")])?;
    let [swap, pitch, slice] = if is_early(registers) {
        if get(early::TILE_MODE) == CLEAR_ENABLE {
            return registers.unsupported(own(early::TILE_MODE), "fast clears before Evergreen");
        }
        [
            early::COMP_SWAP,
            early::PITCH_TILE_MAX,
            early::SLICE_TILE_MAX,
        ]
    } else {
        [late::COMP_SWAP, late::PITCH_TILE_MAX, late::SLICE_TILE_MAX]
    };
    let texels = match get(FORMAT) {
        X24_8_32_FLOAT => Some(channels(&[32, 32], Number::Uint)),
        data if data == DataFormat::Bits8_24 as u32 || data == DataFormat::Bits24_8 as u32 => {
            texels(data, Number::Unorm)
        }
        data if get(NUMBER_TYPE) == SRGB => texels(data, Number::Srgb),
        data => Number::of_si(get(NUMBER_TYPE) as u8).and_then(|it| texels(data, it)),
    };
    let Some(texels) = texels.filter(|it| it.bytes().is_power_of_two()) else {
        return registers.unsupported(own(CB_COLOR0_INFO), "this format of colour");
    };
    let mut channels = swapped_channels(texels.channels(), get(swap));
    if !is_early(registers) && get(late::FORCE_DST_ALPHA_1) != 0 {
        channels[3] = ABSENT;
    }
    Ok(Some(Surface {
        address: registers.base(own(CB_COLOR0_BASE)),
        size: size(registers, [pitch, slice].map(own)),
        samples,
        layers: [get(SLICE_START), get(SLICE_MAX)],
        texels,
        channels,
    }))
}

pub(super) fn depth_and_stencil(registers: &Registers, samples: u32) -> Done<[Option<Surface>; 2]> {
    use Number::*;
    let surface = |base: Field, sizes: [Field; 2], texels: Texels, channel: u8| Surface {
        address: registers.base(base),
        size: size(registers, sizes),
        samples,
        layers: [DEPTH_SLICE_START, DEPTH_SLICE_MAX].map(|it| registers.get(it)),
        texels,
        channels: [channel, ABSENT, ABSENT, ABSENT],
    };
    let (surfaces, compression) = if is_early(registers) {
        use early::*;
        // Stencil lies beside depth, in the same texel.
        let (widths, number, has_stencil): (&[u32], _, _) = match registers.get(DEPTH_FORMAT) {
            0 => return Ok([None; 2]),
            1 => (&[16], Unorm, false),
            2 => (&[24, 8], Unorm, false),
            3 => (&[24, 8], Unorm, true),
            6 => (&[32], Float, false),
            7 => (&[32, 32], Float, true),
            _ => return registers.unsupported(DEPTH_FORMAT, "this format of depth"),
        };
        let sizes = [DEPTH_PITCH_TILE_MAX, DEPTH_SLICE_TILE_MAX];
        let plane =
            |number, channel| surface(DB_DEPTH_BASE, sizes, channels(widths, number), channel);
        (
            [Some(plane(number, 0)), has_stencil.then(|| plane(Uint, 1))],
            TILE_SURFACE_ENABLE,
        )
    } else {
        use late::*;
        const DEPTHS: [(&[u32], Number); 3] = [(&[16], Unorm), (&[24, 8], Unorm), (&[32], Float)];
        let depth = registers
            .get(Z_FORMAT)
            .checked_sub(1)
            .map(|it| DEPTHS[it as usize]);
        let stencil = registers.is_set(STENCIL_FORMAT).then_some((&[8][..], Uint));
        let sizes = [DEPTH_PITCH_TILE_MAX, DEPTH_SLICE_TILE_MAX];
        let planes = [(depth, DB_Z_READ_BASE), (stencil, DB_STENCIL_READ_BASE)];
        (
            planes.map(|(format, base)| {
                format.map(|it| surface(base, sizes, channels(it.0, it.1), 0))
            }),
            TILE_SURFACE_ENABLE,
        )
    };
    if surfaces.iter().any(Option::is_some) {
        registers.refuse(&[(compression, "compressed depth")])?;
    }
    Ok(surfaces)
}
