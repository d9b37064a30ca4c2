//! From a draw's registers to which pixels its primitives cover.

use wavestep_graphics::{
    ClipRectangles, LineRules, PolygonMode, PrimitiveKind, State, Stipple, Topology,
};

use super::{Colors, Setup, positions};
use crate::host::Done;
use crate::packet::bits;
use crate::registers::*;

pub(super) fn set_primitives(state: &mut State, registers: &Registers, setup: &Setup<'_>) -> Done {
    // The registers have the front first. Rectangles are always filled.
    if state.topology != Topology::RectangleList {
        state.culls = [CULL_BACK, CULL_FRONT].map(|it| registers.is_set(it));
        state.polygon_modes = [polygon_mode(registers, 1)?, polygon_mode(registers, 0)?];
    }
    state.is_biased = [1, 0].map(|face| registers.is_set(POLY_OFFSET_ENABLE.nth(face)));
    state.needs.has_edge_flags = registers.is_set(USE_VTX_EDGE_FLAG);
    let draws_lines = state.topology.kind() == PrimitiveKind::Line
        || state.polygon_modes.contains(&PolygonMode::Line);
    let is_stippled = draws_lines && setup.has_line_stipple;
    if is_stippled
        && state.topology.kind() == PrimitiveKind::Line
        && !registers.is_set(AUTO_RESET_CNTL)
    {
        return registers.unsupported(AUTO_RESET_CNTL, "a stipple that runs on from draw to draw");
    }
    state.line_rules = LineRules {
        has_direct3d_diamond: true,
        draws_last_pixel: registers.is_set(LAST_PIXEL),
        stipple: is_stippled.then(|| stipple(registers)),
    };
    // Sizes are halves, with four bits of fraction.
    let width = |field: Field| registers.get(field) as f32 / 8.0;
    state.is_front_clockwise = registers.is_set(FACE);
    state.line_width = width(LINE_WIDTH);
    state.point_sizes = if registers.is_set(USE_VTX_POINT_SIZE) {
        [0, 1].map(|at| width(POINT_LIMIT.nth(at)))
    } else {
        [width(POINT_WIDTH); 2]
    };
    state.clips_depth = [0, 1]
        .map(|at| !registers.is_set(CLIP_DISABLE) && !registers.is_set(ZCLIP_DISABLE.nth(at)));
    let discard_band =
        [PA_CL_GB_HORZ_DISC_ADJ, PA_CL_GB_VERT_DISC_ADJ].map(|it| registers.float(it));
    state.discard_band = Some(if registers.is_set(CLIP_DISABLE) {
        [f32::INFINITY; 2]
    } else {
        discard_band
    });
    state.needs.distances = positions::distances(registers).map(u32::count_ones);
    Ok(())
}

fn polygon_mode(registers: &Registers, face: u32) -> Done<PolygonMode> {
    match registers.get(POLYMODE_PTYPE.nth(face)) {
        _ if !registers.is_set(POLY_MODE) => Ok(PolygonMode::Fill),
        0 => Ok(PolygonMode::Point),
        1 => Ok(PolygonMode::Line),
        2 => Ok(PolygonMode::Fill),
        _ => registers.unsupported(POLYMODE_PTYPE.nth(face), "this mode of polygons"),
    }
}

fn stipple(registers: &Registers) -> Stipple {
    const EACH_PRIMITIVE: u32 = 1;
    let pattern = registers.get(LINE_PATTERN) as u16;
    Stipple {
        pattern: if registers.is_set(PATTERN_BIT_ORDER) {
            pattern.reverse_bits()
        } else {
            pattern
        },
        repeat: registers.get(REPEAT_COUNT) + 1,
        restarts_each_line: registers.get(AUTO_RESET_CNTL) == EACH_PRIMITIVE,
    }
}

fn clip_rectangles(registers: &Registers) -> Option<ClipRectangles> {
    let rule = registers.get(CLIP_RULE) as u16;
    let corner = |at: u32| [0, 1].map(|axis| registers.get(CLIPRECT_EDGE.at(at).nth(axis)));
    let is_enabled = !registers.chip().predates_evergreen() || registers.is_set(CLIPRECT_ENABLE);
    (rule != u16::MAX && is_enabled).then(|| ClipRectangles {
        corners: [0, 2, 4, 6].map(|at| [corner(at), corner(at + 1)]),
        rule,
    })
}

pub(super) fn set_window(
    state: &mut State,
    registers: &Registers,
    setup: &Setup<'_>,
    viewport: u32,
) -> Done {
    registers.refuse(&[
        (PA_SC_WINDOW_OFFSET, "an offset of the window"),
        (USE_VTX_KILL_FLAG, "vertices that kill"),
    ])?;
    if !registers.is_set(PIX_CENTER) {
        return registers.unsupported(PIX_CENTER, "pixel centres at whole coordinates");
    }
    let own = setup
        .has_viewport_scissor
        .then(|| PA_SC_VPORT_SCISSOR_0_TL.at(2 * viewport));
    let scissors = [
        PA_SC_SCREEN_SCISSOR_TL,
        PA_SC_WINDOW_SCISSOR_TL,
        PA_SC_GENERIC_SCISSOR_TL,
    ]
    .into_iter()
    .chain(own);
    let source = if let Colors::Resolve(source) = &setup.colors {
        Some(source)
    } else {
        None
    };
    let [[left, right], [top, bottom]] = [0, 1].map(|axis| {
        let edges = |end: u32| {
            scissors
                .clone()
                .map(move |it| bits(registers.get(it.at(end)), 16 * axis, 15))
        };
        let sides = setup
            .surfaces()
            .chain(source)
            .map(|it| it.size[axis as usize]);
        let end = edges(1).chain(sides).min().unwrap_or(0);
        [edges(0).max().unwrap_or(0).min(end), end]
    });
    state.size = [right, bottom];
    state.scissor = Some([left, top, right - left, bottom - top]);
    state.clip_rectangles = clip_rectangles(registers);
    state.viewport = Some(positions::viewport(registers, viewport, state.conventions));
    Ok(())
}
