//! What the hardware makes of a vertex's position exports, in the terms that the pipeline takes.

use wavestep_graphics::{Conventions, Viewport};
use wavestep_ir::shader::target::{DISTANCES, PARAMETER, POINT_SIZE, POSITION};
use wavestep_job::{Export, LANES, WaveOutputs, each_lane};

use crate::registers::*;

/// Positions in pixels are divided by this, exactly, and the viewport multiplies them again.
const REACH: f32 = 16384.0;

type Row = [f32; LANES];

/// Whether the viewport applies to an axis. Otherwise the shader gives window coordinates.
pub(super) fn transforms(registers: &Registers, axis: u32) -> bool {
    const RECTANGLES: u32 = 17;
    // Rectangles are never clipped, so a scale of one leaves them in window coordinates too.
    let is_unscaled = registers.get(PRIM_TYPE) == RECTANGLES
        && axis < 2
        && registers.float(PA_CL_VPORT_XSCALE.at(2 * axis)) == 1.0;
    registers.is_set(VPORT_ENA.nth(2 * axis)) && !is_unscaled
}

pub(super) fn viewport(registers: &Registers, number: u32, conventions: Conventions) -> Viewport {
    let [[width, x], [height, y], [depth, z]] = [0, 1, 2].map(|axis| {
        let value = |at: u32| registers.float(PA_CL_VPORT_XSCALE.at(6 * number + 2 * axis + at));
        let offset = if registers.is_set(VPORT_ENA.nth(2 * axis + 1)) {
            value(1)
        } else {
            0.0
        };
        [
            if transforms(registers, axis) {
                value(0)
            } else {
                [REACH, REACH, 1.0][axis as usize]
            },
            offset,
        ]
    });
    Viewport {
        rect: [x - width, y - height, 2.0 * width, 2.0 * height],
        depths: [
            if conventions.is_depth_signed {
                z - depth
            } else {
                z
            },
            z + depth,
        ],
    }
}

/// A bit for each distance that clips, and for each that only culls.
pub(super) fn distances(registers: &Registers) -> [u32; 2] {
    const POINTS: u32 = 1;
    if registers.is_set(CLIP_DISABLE) {
        return [0; 2];
    }
    // Only cull distances can drop a point.
    let is_point = registers.get(PRIM_TYPE) == POINTS;
    let exported = if is_point {
        0
    } else {
        registers.get(CLIP_DIST_ENA)
    };
    let clips = exported | registers.get(UCP_ENA);
    [clips, registers.get(CULL_DIST_ENA) & !clips]
}

/// Gives a wavefront's position exports the pipeline's numbers. The hardware leaves no gaps among them.
pub(super) fn translate(registers: &Registers, outputs: &mut WaveOutputs) {
    let present = (0..3)
        .filter(|&it| registers.is_set(VS_OUT_VEC_ENA.nth(it)))
        .map(|it| it as usize + 1);
    let vectors = Vec::from_iter([0].into_iter().chain(present));
    let mut rows = [[[0.0; LANES]; 4]; 4];
    for export in outputs
        .exports
        .extract_if(.., |it| (POSITION..PARAMETER).contains(&it.target))
    {
        if let Some(&vector) = vectors.get((export.target - POSITION) as usize) {
            for lane in each_lane(export.lanes) {
                rows[vector][export.channel][lane] = f32::from_bits(export.values[lane]);
            }
        }
    }
    let [position, [size, edge_flag, layer, viewport], low, high] = rows;
    let mut export = |target: u32, channel: usize, row: Row| {
        outputs.exports.push(Export {
            target,
            channel,
            lanes: u64::MAX,
            values: row.map(f32::to_bits),
        });
    };
    for (channel, row) in in_clip_space(registers, position).into_iter().enumerate() {
        export(POSITION, channel, row);
    }
    let beside = [
        (USE_VTX_POINT_SIZE, 0, size),
        (USE_VTX_EDGE_FLAG, 1, edge_flag),
        (USE_VTX_RENDER_TARGET_INDX, 2, layer),
        (USE_VTX_VIEWPORT_INDX, 3, viewport),
    ];
    for (_, channel, row) in beside.into_iter().filter(|it| registers.is_set(it.0)) {
        export(POINT_SIZE, channel, row);
    }
    let used = distances(registers)
        .into_iter()
        .flat_map(|mask| each_lane(mask.into()));
    for (at, number) in used.enumerate() {
        let is_plane = (registers.get(UCP_ENA) & !registers.get(CLIP_DIST_ENA)) >> number & 1 != 0;
        let row = if is_plane {
            from_plane(registers, number as u32, &position)
        } else {
            [low, high][number / 4][number % 4]
        };
        export(DISTANCES + at as u32 / 4, at % 4, row);
    }
}

fn in_clip_space(registers: &Registers, [x, y, z, w]: [Row; 4]) -> [Row; 4] {
    let is_divided = [VTX_XY_FMT, VTX_XY_FMT, VTX_Z_FMT].map(|it| registers.is_set(it));
    let w = if registers.is_set(VTX_W0_FMT) {
        w
    } else {
        w.map(|it| if it == 0.0 { 1.0 } else { it.recip() })
    };
    let [x, y, z] = [(0, x), (1, y), (2, z)].map(|(axis, row)| {
        let scale = if axis == 2 || transforms(registers, axis) {
            1.0
        } else {
            REACH.recip()
        };
        std::array::from_fn(|lane| {
            row[lane]
                * scale
                * if is_divided[axis as usize] {
                    w[lane]
                } else {
                    1.0
                }
        })
    });
    [x, y, z, w]
}

/// The distances from one of the user's clip planes.
fn from_plane(registers: &Registers, number: u32, position: &[Row; 4]) -> Row {
    let plane = [0, 1, 2, 3].map(|axis| registers.float(PA_CL_UCP_0_X.at(4 * number + axis)));
    std::array::from_fn(|lane| (0..4).map(|axis| plane[axis] * position[axis][lane]).sum())
}
