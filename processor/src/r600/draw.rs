//! A draw's shaders, their inputs, and how their exports reach the targets.

use wavestep_graphics::{COLOR_TARGETS, Input, Location, Route, StencilOp};
use wavestep_ir::shader::{pixel, target};
use wavestep_isa::Generation;

use super::targets::of_target;
use super::*;
use crate::draw::{self, Colors, PRIMITIVE_ID, Setup, VERTEX_ID, samples};
use crate::host::{Done, Stage};
use crate::packet::bits;
use crate::processor::Run;
use crate::registers::{CB_BLEND0_CONTROL, Field, GS_MODE, MODE};

const UNSUPPORTED: &[(Field, &str)] = &[
    (VS_PER_COMPONENT, "semantics for single channels"),
    (PARAM_GEN, "generated parameters"),
    (GEN_INDEX_PIX, "an index for each pixel"),
];
const UNSUPPORTED_EARLY: &[(Field, &str)] = &[
    (early::DX9_CONSTS, "the constant file"),
    (early::FOG_ENABLE, "fog"),
];
const UNSUPPORTED_LATE: &[(Field, &str)] = &[
    (late::LS_EN, "tessellation"),
    (late::PERSP_PULL_MODEL_ENA, "weights for the pull model"),
];

/// Since Evergreen, the pairs of weights that fill the first registers, in their order.
const WEIGHTS: [(Field, usize); 6] = [
    (late::PERSP_SAMPLE_ENA, pixel::PERSPECTIVE - 1),
    (late::PERSP_CENTER_ENA, pixel::PERSPECTIVE),
    (late::PERSP_CENTROID_ENA, pixel::PERSPECTIVE + 1),
    (late::LINEAR_SAMPLE_ENA, pixel::LINEAR - 1),
    (late::LINEAR_CENTER_ENA, pixel::LINEAR),
    (late::LINEAR_CENTROID_ENA, pixel::LINEAR + 1),
];

pub(crate) fn draw<'a>(run: &Run<'a>) -> Done<Setup<'a>> {
    /// This mode only gives the vertex shader the primitive's number.
    const SCENARIO_A: u32 = 1;
    let registers = run.registers();
    let is_early = is_early(registers);
    registers.refuse(if is_early {
        UNSUPPORTED_EARLY
    } else {
        UNSUPPORTED_LATE
    })?;
    registers.refuse(UNSUPPORTED)?;
    if registers.get(GS_MODE) > SCENARIO_A {
        return registers.unsupported(GS_MODE, "a geometry shader");
    }
    let routes = routes(registers)?;
    if !is_early {
        (0..COLOR_TARGETS as u32).try_for_each(|number| fast_clear::eliminate(run, number))?;
    }
    let [depth, stencil] = targets::depth_and_stencil(registers, samples::count(registers)?)?;
    let mut setup = Setup {
        vertex: shader::bind(run, Stage::Vertex)?,
        pixel: shader::bind(run, Stage::Pixel)?,
        inputs: [
            vec![VERTEX_ID, Input::Zero, PRIMITIVE_ID, Input::Instance],
            pixel_inputs(registers, &routes),
        ],
        routes,
        has_whole_positions: !is_early && registers.is_set(POSITION_ULC),
        position: if registers.is_set(POSITION_SAMPLE) {
            Location::Shaded
        } else if registers.is_set(POSITION_CENTROID) {
            Location::Centroid
        } else {
            Location::Centre
        },
        colors: Colors::Shader,
        targets: [None; _],
        blends: [None; _],
        write_mask: 0,
        destinations: std::array::from_fn(|number| 1 << number),
        depth,
        stencil,
        stencil_ops: [STENCIL_OPS_BF, STENCIL_OPS].map(|it| stencil_ops(registers.get(it))),
        is_read_only: [0, 1].map(|it| !is_early && registers.is_set(late::READ_ONLY.nth(it))),
        clamps_depth: !registers.is_set(DISABLE_VIEWPORT_CLAMP),
        depth_bounds: None,
        tests_early: !is_early && registers.is_set(DEPTH_BEFORE_SHADER),
        has_viewport_scissor: match registers.chip().generation() {
            Generation::R600 => true,
            Generation::R700 => registers.is_set(R700_VPORT_SCISSOR_ENABLE),
            _ => registers.is_set(VPORT_SCISSOR_ENABLE),
        },
        has_line_stipple: registers.is_set(LINE_STIPPLE_ENABLE),
        is_multisampled: registers.is_set(MSAA_ENABLE),
        is_per_sample: registers.is_set(if is_early {
            early::PS_ITER_SAMPLE
        } else {
            late::PS_ITER_SAMPLE
        }),
    };
    set_colors(&mut setup, registers)?;
    Ok(setup)
}

/// Each parameter is the vertex shader's export with the same semantic.
fn routes(registers: &Registers) -> Done<Vec<Route>> {
    let route = |number: u32| {
        registers.refuse(&[(CYL_WRAP.at(number), "cylindrical wrapping")])?;
        let semantic = registers.get(SEMANTIC.at(number));
        let is_same =
            |export: &u32| registers.get(OUT_SEMANTIC.at(export / 4).nth(export % 4)) == semantic;
        draw::route(
            registers,
            number,
            (0..=registers.get(VS_EXPORT_COUNT)).find(is_same),
        )
    };
    (0..registers.get(NUM_INTERP).min(target::PARAMETERS))
        .map(route)
        .collect()
}

fn pixel_inputs(registers: &Registers, routes: &[Route]) -> Vec<Input> {
    let mut inputs = Vec::new();
    if is_early(registers) {
        for (number, route) in routes.iter().enumerate() {
            let is_set = |field: Field| usize::from(registers.is_set(field.at(number as u32)));
            let centre = [pixel::PERSPECTIVE, pixel::LINEAR][is_set(SEL_LINEAR)];
            let weights = matches!(route, Route::Smooth(_) | Route::PointCoordinate(_))
                .then(|| centre + is_set(SEL_CENTROID) - is_set(SEL_SAMPLE));
            inputs.extend((0..4).map(|channel| Input::Parameter(number, channel, weights)));
        }
    } else {
        let enabled = WEIGHTS.iter().filter(|it| registers.is_set(it.0));
        inputs.extend(enabled.flat_map(|it| [0, 1].map(|word| Input::Pixel(it.1, word))));
    }
    let mut put = |enable: Field, gpr: Field, channel: u32, input: Input| {
        if registers.is_set(enable) {
            let at = (4 * registers.get(gpr) + channel) as usize;
            inputs.resize(inputs.len().max(at + 1), Input::Zero);
            inputs[at] = input;
        }
    };
    for axis in 0..4 {
        put(
            POSITION_ENA,
            POSITION_ADDR,
            axis,
            Input::Pixel(pixel::POSITION + axis as usize, 0),
        );
    }
    let facing = if registers.is_set(FRONT_FACE_ALL_BITS) {
        Input::Pixel(pixel::FACE, 0)
    } else {
        Input::Facing
    };
    put(
        FRONT_FACE_ENA,
        FRONT_FACE_ADDR,
        2,
        Input::Pixel(pixel::COVERAGE, 0),
    );
    put(
        FRONT_FACE_ENA,
        FRONT_FACE_ADDR,
        registers.get(FRONT_FACE_CHAN),
        facing,
    );
    let fixed = [
        Input::Coordinate(0),
        Input::Coordinate(1),
        Input::Layer,
        Input::SampleNumber,
    ];
    for (channel, input) in (0..).zip(fixed) {
        put(
            FIXED_PT_POSITION_ENA,
            FIXED_PT_POSITION_ADDR,
            channel,
            input,
        );
    }
    inputs
}

fn set_colors(setup: &mut Setup<'_>, registers: &Registers) -> Done {
    let is_early = is_early(registers);
    if registers.is_set(DEPTH_AND_STENCIL_COPY) {
        setup.colors = Colors::CopyDepth(registers.get(COPY_SAMPLE));
        setup.targets[0] = targets::drawn(registers, 0)?;
        setup.write_mask = registers.get(DEPTH_AND_STENCIL_COPY);
        return Ok(());
    }
    match (is_early, registers.get(MODE)) {
        (true, 0) | (false, 1) => {}
        (true, early::RESOLVE) | (false, late::RESOLVE) => {
            if let Some(source) = targets::drawn(registers, 0)? {
                setup.colors = Colors::Resolve(source);
                setup.targets[0] = targets::drawn(registers, 1)?;
                setup.write_mask = 0xf;
            }
            return Ok(());
        }
        // It is off, or it undoes a compression, and nothing is compressed.
        (true, 1 | 4..=6) | (false, 0 | 2 | 4 | 5) => return Ok(()),
        _ => return registers.unsupported(MODE, "this mode of the colour block"),
    }
    if is_early && registers.is_set(early::MULTIWRITE_ENABLE) {
        setup.destinations = [0; _];
        setup.destinations[0] = u8::MAX;
    }
    setup.bind_targets(registers, |number| {
        if !is_early && registers.is_set(of_target(registers, late::RAT, number)) {
            return Ok((None, None));
        }
        let control = blend_control(registers, number).map(|it| registers.get(it));
        Ok((targets::drawn(registers, number)?, control))
    })
}

/// The register that says how a target blends, if it does.
fn blend_control(registers: &Registers, number: u32) -> Option<Field> {
    let [enable, bypass] = if is_early(registers) {
        [early::TARGET_BLEND_ENABLE.nth(number), early::BLEND_BYPASS]
    } else {
        [late::BLEND_ENABLE.at(number), late::BLEND_BYPASS]
    };
    let is_shared = is_early(registers) && !registers.is_set(early::PER_MRT_BLEND);
    let control = if is_shared {
        early::CB_BLEND_CONTROL
    } else {
        CB_BLEND0_CONTROL.at(number)
    };
    (registers.is_set(enable) && !registers.is_set(of_target(registers, bypass, number)))
        .then_some(control)
}

/// The register has the one for passing before the one for failing depth.
fn stencil_ops(fields: u32) -> [StencilOp; 3] {
    use StencilOp::*;
    const OPS: [StencilOp; 8] = [
        Keep,
        Zero,
        Replace,
        IncrementClamp,
        DecrementClamp,
        Invert,
        IncrementWrap,
        DecrementWrap,
    ];
    [0, 6, 3].map(|low| OPS[bits(fields, low, 3) as usize])
}
