//! From a draw's registers to the state of the fixed-function pipeline.

use wavestep_graphics::{
    Blend, BlendOp, Compare, Conventions, DepthTest, Factor, LogicOp, Route, State, StencilTest,
    Target, TargetKind, Topology,
};
use wavestep_isa::texture::Number;

use super::{Colors, Setup, positions, rasterizer, samples};
use crate::host::{Done, unsupported};
use crate::packet::bits;
use crate::registers::*;
use crate::surface::Surface;

pub(crate) fn compare(function: u32) -> Compare {
    [0, 1, 2].map(|bit| function >> bit & 1 != 0)
}

pub(super) fn topology(registers: &Registers) -> Done<Topology> {
    Ok(match registers.get(PRIM_TYPE) {
        1 => Topology::PointList,
        2 => Topology::LineList,
        3 => Topology::LineStrip,
        4 => Topology::TriangleList,
        5 => Topology::TriangleFan,
        6 => Topology::TriangleStrip,
        17 => Topology::RectangleList,
        18 => Topology::LineLoop,
        19 => Topology::QuadList,
        20 => Topology::QuadStrip,
        21 => Topology::Polygon,
        _ => return registers.unsupported(PRIM_TYPE, "this kind of primitive"),
    })
}

/// Where the pixel shader's parameter with this `number` comes from, if the vertex shader has
/// `exported` it or not.
pub(crate) fn route(registers: &Registers, number: u32, exported: Option<u32>) -> Done<Route> {
    let is_set = |field: Field| registers.is_set(field.at(number));
    let is_point = topology(registers)? == Topology::PointList;
    Ok(match exported {
        _ if is_point && is_set(PT_SPRITE_TEX) && registers.is_set(PNT_SPRITE_ENA) => {
            Route::PointCoordinate(registers.is_set(PNT_SPRITE_TOP_1))
        }
        Some(export) if is_set(FLAT_SHADE) && registers.is_set(FLAT_SHADE_ENA) => {
            Route::Flat(export)
        }
        Some(export) => Route::Smooth(export),
        None => {
            let [color, alpha] =
                [1, 0].map(|bit| (registers.get(DEFAULT_VAL.at(number)) >> bit & 1) as f32);
            Route::Constant([color, color, color, alpha])
        }
    })
}

/// For the colour and for alpha, from a `CB_BLEND_CONTROL`.
pub(crate) fn blend(control: u32) -> Done<[Blend; 2]> {
    use Factor::*;
    let factor = |number: u32| {
        Ok(match number {
            0..10 => (
                [Zero, Source, SourceAlpha, DestinationAlpha, Destination][number as usize / 2],
                number % 2 == 1,
            ),
            10 => (SourceAlphaSaturated, false),
            13..21 => (
                [Constant, SecondSource, SecondSourceAlpha, ConstantAlpha]
                    [(number as usize - 13) / 2],
                number.is_multiple_of(2),
            ),
            _ => return unsupported(format!("the blend factor {number}")),
        })
    };
    let half = |low: u32| {
        let ops = [
            BlendOp::Add,
            BlendOp::Subtract,
            BlendOp::Min,
            BlendOp::Max,
            BlendOp::ReverseSubtract,
        ];
        let Some(&op) = ops.get(bits(control, low + 5, 3) as usize) else {
            return unsupported(format!("the blend function in {control:#x}"));
        };
        Ok(Blend {
            op,
            factors: [
                factor(bits(control, low, 5))?,
                factor(bits(control, low + 8, 5))?,
            ],
        })
    };
    Ok([half(0)?, half(16 * bits(control, 29, 1))?])
}

/// What says how vertices are joined. It has no target yet.
pub(super) fn assembly(registers: &Registers) -> Done<State> {
    let topology = topology(registers)?;
    // From a rectangle's first corner each weight follows one axis, so a blit rounds alike in all rows.
    let last_provokes = registers.is_set(PROVOKING_VTX_LAST) && topology != Topology::RectangleList;
    Ok(State {
        topology,
        conventions: Conventions {
            is_depth_signed: !registers.is_set(DX_CLIP_SPACE_DEF)
                && positions::transforms(registers, 2),
            last_provokes,
            ..Conventions::VULKAN
        },
        ..State::new([0; 2])
    })
}

/// All of it, for the primitives of one viewport.
pub(super) fn state(registers: &Registers, setup: &Setup<'_>, viewport: u32) -> Done<State> {
    let mut state = assembly(registers)?;
    rasterizer::set_primitives(&mut state, registers, setup)?;
    rasterizer::set_window(&mut state, registers, setup, viewport)?;
    if !matches!(setup.colors, Colors::Resolve(_)) {
        samples::set(&mut state, registers, setup)?;
    }
    if matches!(setup.colors, Colors::Shader) {
        set_tests(&mut state, registers, setup, viewport)?;
    }
    set_targets(&mut state, registers, setup)?;
    state.routes.clone_from(&setup.routes);
    Ok(state)
}

fn set_tests(state: &mut State, registers: &Registers, setup: &Setup<'_>, viewport: u32) -> Done {
    state.needs.tests_early = setup.tests_early;
    let compares = registers.is_set(Z_ENABLE);
    if let Some(surface) = setup
        .depth
        .filter(|_| compares || setup.depth_bounds.is_some())
    {
        state.depth_bounds = setup.depth_bounds;
        state.depth_bits = surface.depth_bits();
        state.depth_limits = if setup.clamps_depth {
            [0, 1].map(|end| registers.float(PA_SC_VPORT_ZMIN_0.at(2 * viewport + end)))
        } else {
            [f32::MIN, f32::MAX]
        };
        let unit_bits = (registers.get(NEG_NUM_DB_BITS) as i8).wrapping_neg();
        let unit = state
            .depth_bits
            .map_or(1.0, |bits| 2f32.powi(bits as i32 - i32::from(unit_bits)));
        let [front, back] = [0, 2].map(|face| {
            [0, 1].map(|at| registers.get(PA_SU_POLY_OFFSET_FRONT_SCALE.at(face + at)))
        });
        if state.is_biased == [true; 2] && front != back {
            return unsupported("a depth bias that differs between front and back");
        }
        let [slope, offset] = if state.is_biased[1] { front } else { back }.map(f32::from_bits);
        let bias = [
            offset * unit,
            // The slope is per sixteenth of a pixel.
            slope / 16.0,
            registers.float(PA_SU_POLY_OFFSET_CLAMP),
        ];
        state.depth = Some(DepthTest {
            compare: compare(registers.get(ZFUNC)).map(|it| it || !compares),
            writes: compares && registers.is_set(Z_WRITE_ENABLE) && !setup.is_read_only[0],
            bias,
        });
    }
    let test = |is_front: bool| {
        let is_front = is_front || !registers.is_set(BACKFACE_ENABLE);
        let byte = |field: Field| registers.get(field.at((!is_front).into())) as u8;
        StencilTest {
            compare: compare(registers.get(if is_front {
                STENCILFUNC
            } else {
                STENCILFUNC_BF
            })),
            reference: byte(STENCILTESTVAL),
            read_mask: byte(STENCILMASK),
            write_mask: if setup.is_read_only[1] {
                0
            } else {
                byte(STENCILWRITEMASK)
            },
            ops: setup.stencil_ops[usize::from(is_front)],
        }
    };
    let has_stencil = setup.stencil.is_some() && registers.is_set(STENCIL_ENABLE);
    state.stencil = has_stencil.then(|| [false, true].map(test));
    Ok(())
}

/// Only integers and normalized numbers take one.
fn logic_op(registers: &Registers, surface: &Surface) -> Done<Option<LogicOp>> {
    const COPY: u32 = 0xcc;
    let operation = registers.get(ROP3);
    if operation >> 4 != operation & 0xf {
        return registers.unsupported(ROP3, "a logic operation with a pattern");
    }
    let ones = |component| u32::MAX >> (32 - surface.width(component).unwrap_or(32));
    let greatest = match surface.texels.number {
        Number::Unorm | Number::Uint => std::array::from_fn(ones),
        Number::Snorm => std::array::from_fn(|component| (ones(component) >> 1).max(1)),
        Number::Sint => [u32::MAX; 4],
        _ => return Ok(None),
    };
    let table = operation as u8 & 0xf;
    Ok((operation != COPY).then_some(LogicOp { table, greatest }))
}

fn set_targets(state: &mut State, registers: &Registers, setup: &Setup<'_>) -> Done {
    let is_shaded = matches!(setup.colors, Colors::Shader);
    for (number, surface) in setup.targets.iter().enumerate() {
        let Some(surface) = surface else {
            state.targets[number].write_mask = 0;
            continue;
        };
        state.targets[number] = Target {
            kind: match surface.texels.number {
                Number::Unorm | Number::Srgb => TargetKind::Unorm,
                Number::Snorm => TargetKind::Snorm,
                Number::Uint | Number::Sint => TargetKind::Integer,
                _ => TargetKind::Float,
            },
            blend: setup.blends[number].map(blend).transpose()?,
            logic: if is_shaded && !registers.is_set(DISABLE_ROP3.at(number as u32)) {
                logic_op(registers, surface)?
            } else {
                None
            },
            write_mask: bits(setup.write_mask, 4 * number as u32, 4) as u8,
        };
    }
    let factors = state.targets[0]
        .blend
        .iter()
        .flatten()
        .flat_map(|it| it.factors);
    state.needs.has_second_source =
        { factors }.any(|it| matches!(it.0, Factor::SecondSource | Factor::SecondSourceAlpha));
    state.blend_constant = [0, 1, 2, 3].map(|at| registers.float(CB_BLEND_RED.at(at)));
    state.alpha_to_coverage = is_shaded && registers.is_set(ALPHA_TO_MASK_ENABLE);
    Ok(())
}
