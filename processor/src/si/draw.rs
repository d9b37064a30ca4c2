//! A draw's shaders, their inputs, and how their exports reach the targets.

use wavestep_graphics::{COLOR_TARGETS, Input, Location, StencilOp};
use wavestep_ir::shader::{pixel, target};

use super::*;
use crate::draw::{self, Colors, PRIMITIVE_ID, STEPPED_INSTANCE, Setup, VERTEX_ID};
use crate::host::{Done, Stage};
use crate::processor::Run;
use crate::registers::{Field, MODE, OUTPUT_ENABLE, Registers, STENCIL_ENABLE, STENCILTESTVAL};

const UNSUPPORTED: &[(Field, &str)] = &[
    (LS_EN, "tessellation"),
    (GS_EN, "a geometry shader"),
    (OC_LDS_EN, "tessellation"),
    (WAVE_CNT_EN, "a count of wavefronts"),
    (PARAM_GEN, "generated parameters"),
    (LINE_STIPPLE_TEX_ENA, "a stipple coordinate"),
];

pub(crate) fn draw<'a>(run: &Run<'a>) -> Done<Setup<'a>> {
    let registers = run.registers();
    registers.refuse(UNSUPPORTED)?;
    let mut vertex = shader::bind(run, Stage::Vertex)?;
    aim_streamout(run, &mut vertex, 0);
    let vertex_inputs = &[VERTEX_ID, STEPPED_INSTANCE, PRIMITIVE_ID, Input::Instance]
        [..=registers.get(VGPR_COMP_CNT) as usize];
    let route = |number: u32| {
        let export = Some(registers.get(OFFSET.at(number))).filter(|&it| it < target::PARAMETERS);
        draw::route(registers, number, export)
    };
    let [depth, stencil] = targets::depth_and_stencil(registers)?;
    let depth_bounds = [0, 1].map(|end| registers.float(DB_DEPTH_BOUNDS_MIN.at(end)));
    let mut setup = Setup {
        vertex,
        pixel: shader::bind(run, Stage::Pixel)?,
        inputs: [vertex_inputs.to_vec(), pixel_inputs(registers)],
        routes: (0..registers.get(NUM_INTERP).min(target::PARAMETERS))
            .map(route)
            .collect::<Done<_>>()?,
        has_whole_positions: registers.is_set(POS_FLOAT_ULC),
        position: match registers.get(POS_FLOAT_LOCATION) {
            0 => Location::Centre,
            1 => Location::Centroid,
            _ => Location::Shaded,
        },
        colors: Colors::Shader,
        targets: [None; _],
        blends: [None; _],
        write_mask: 0,
        destinations: [0; _],
        depth,
        stencil,
        stencil_ops: [stencil_ops(registers, 1)?, stencil_ops(registers, 0)?],
        is_read_only: [0, 1].map(|it| registers.is_set(READ_ONLY.nth(it))),
        clamps_depth: !registers.is_set(DISABLE_VIEWPORT_CLAMP),
        depth_bounds: registers
            .is_set(DEPTH_BOUNDS_ENABLE)
            .then_some(depth_bounds),
        tests_early: registers.is_set(DEPTH_BEFORE_SHADER),
        has_viewport_scissor: registers.is_set(VPORT_SCISSOR_ENABLE),
        has_line_stipple: registers.is_set(LINE_STIPPLE_ENABLE),
        is_multisampled: registers.is_set(MSAA_ENABLE),
        is_per_sample: registers.is_set(PS_ITER_SAMPLES),
    };
    set_colors(&mut setup, registers)?;
    Ok(setup)
}

fn pixel_inputs(registers: &Registers) -> Vec<Input> {
    let inputs =
        Input::of_si_pixel([SPI_PS_INPUT_ENA, SPI_PS_INPUT_ADDR].map(|it| registers.get(it)));
    let is_float =
        |input| input == Input::Pixel(pixel::FACE, 0) && !registers.is_set(FRONT_FACE_ALL_BITS);
    inputs
        .into_iter()
        .map(|it| if is_float(it) { Input::Facing } else { it })
        .collect()
}

fn set_colors(setup: &mut Setup<'_>, registers: &Registers) -> Done {
    const DISABLE: u32 = 0;
    const NORMAL: u32 = 1;
    const RESOLVE: u32 = 3;
    let all = 0..COLOR_TARGETS as u32;
    // The shader's colours have no gaps where its targets have.
    let exports = all
        .clone()
        .filter(|&it| registers.is_set(COL_EXPORT_FORMAT.nth(it)));
    for (export, target) in exports.zip(all.filter(|&it| registers.is_set(OUTPUT_ENABLE.nth(it)))) {
        setup.destinations[export as usize] = 1 << target;
    }
    let copied = match registers.get(MODE) {
        _ if registers.is_set(DEPTH_OR_STENCIL_COPY) => {
            Some((Colors::CopyDepth(registers.get(COPY_SAMPLE)), 0))
        }
        RESOLVE => targets::color(registers, 0)?.map(|source| (Colors::Resolve(source), 1)),
        NORMAL => None,
        // The rest undo a compression, and nothing is compressed.
        DISABLE | 2 | 4 | 5 => return Ok(()),
        _ => return registers.unsupported(MODE, "this mode of the colour block"),
    };
    if let Some((colors, destination)) = copied {
        setup.colors = colors;
        setup.targets[0] = targets::color(registers, destination)?;
        setup.write_mask = 0xf;
        return Ok(());
    }
    setup.bind_targets(registers, |number| {
        let blends = registers.is_set(BLEND_ENABLE.at(number));
        let control = blends.then(|| registers.get(CB_BLEND0_CONTROL.at(number)));
        Ok((targets::color(registers, number)?, control))
    })
}

/// For the front, or with 1 the back.
fn stencil_ops(registers: &Registers, face: u32) -> Done<[StencilOp; 3]> {
    let operand = registers.get(STENCILOPVAL.at(face));
    let op = |at: u32| {
        let field = STENCIL_OP.nth(3 * face + at);
        Ok(match (registers.get(field), operand) {
            _ if !registers.is_set(STENCIL_ENABLE) => StencilOp::Keep,
            (0, _) => StencilOp::Keep,
            (1, _) => StencilOp::Zero,
            (3, _) => StencilOp::Replace,
            (4, _) if operand == registers.get(STENCILTESTVAL.at(face)) => StencilOp::Replace,
            (5, 1) => StencilOp::IncrementClamp,
            (6, 1) => StencilOp::DecrementClamp,
            (7, _) => StencilOp::Invert,
            (8, 1) => StencilOp::IncrementWrap,
            (9, 1) => StencilOp::DecrementWrap,
            _ => return registers.unsupported(field, "this stencil operation"),
        })
    };
    Ok([op(0)?, op(2)?, op(1)?])
}
