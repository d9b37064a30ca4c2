//! The viewport and the scissor: where clip space lands in the picture, and what may be drawn.

use std::ops::Range;

use super::{CENTRE, LineRules, Point, SUBPIXELS};
use crate::clip::{Position, Volume};
use crate::{Conventions, State, Topology, Viewport};

/// Its half-width, in half-widths of the viewport.
const GUARD_BAND: f64 = 16.0;
/// No corner lies more pixels than this from the origin. Areas in subpixels then fit 64 bits.
const REACH: f64 = (1 << 20) as f64;

/// Four rectangles, and a rule that says which pixels are drawn by those that they are in.
#[derive(Clone, Copy, Debug)]
pub struct ClipRectangles {
    /// The first column and row of each, and those after its last.
    pub corners: [[[u32; 2]; 2]; 4],
    /// A bit for each set of rectangles, where the first counts 1 and the last 8.
    pub rule: u16,
}

impl ClipRectangles {
    pub(crate) fn admit(&self, pixel: [u32; 2]) -> bool {
        let has_it = |[start, end]: [[u32; 2]; 2]| {
            (0..2).all(|axis| (start[axis]..end[axis]).contains(&pixel[axis]))
        };
        let set = (0..4).map(|at| u32::from(has_it(self.corners[at])) << at);
        self.rule >> set.sum::<u32>() & 1 != 0
    }
}

/// For each axis, the subpixel at which a rectangle starts and the one before which it ends.
#[derive(Clone, Copy)]
pub(super) struct Bounds([[i64; 2]; 2]);

impl Bounds {
    fn of([x, y, width, height]: [f64; 4]) -> Self {
        let ends = |from: f64, to: f64| [from.min(to), from.max(to)].map(snap);
        Self([ends(x, x + width), ends(y, y + height)])
    }

    fn and(self, other: Self) -> Self {
        let common = |[a, b]: [i64; 2], [c, d]: [i64; 2]| [a.max(c), b.min(d)];
        Self([0, 1].map(|axis| common(self.0[axis], other.0[axis])))
    }

    /// The columns or the rows whose `sample` lies inside.
    pub fn pixels(&self, axis: usize, sample: Point) -> Range<i64> {
        let [start, end] = self.0[axis].map(|it| -(sample[axis] - it).div_euclid(SUBPIXELS));
        start..end
    }
}

/// From pixels to the nearest subpixel.
pub(super) fn snap(pixels: f64) -> i64 {
    (pixels.clamp(-REACH, REACH) * SUBPIXELS as f64).round_ties_even() as i64
}

/// From subpixels to pixels.
pub(super) fn in_pixels(subpixels: i64) -> f64 {
    subpixels as f64 / SUBPIXELS as f64
}

/// All that rasterizing takes from a draw's state.
pub(crate) struct Window {
    rect: [f64; 4],
    depths: [f64; 2],
    pub(super) volume: Volume,
    /// The part of the target that is inside the scissor.
    pub(super) scissor: Bounds,
    /// The part of that which is inside the viewport.
    pub(super) view: Bounds,
    /// Whether any sample lies away from its pixel's centre.
    pub(super) is_multisampled: bool,
    pub(super) conventions: Conventions,
    /// Whether a triangle faces front that runs clockwise when row 0 is on top.
    pub(super) is_front_clockwise: bool,
    pub(super) bias: [f64; 3],
    pub(super) is_biased: [bool; 2],
    pub(super) depth_bits: Option<u32>,
    pub(super) point_sizes: [f32; 2],
    pub(super) line_width: f64,
    pub(super) line_rules: LineRules,
    pub(super) draws_rectangles: bool,
}

impl Window {
    pub fn new(state: &State, samples: &[Point]) -> Self {
        let [width, height] = state.size;
        let whole = [0, 0, width, height];
        let viewport = state.viewport.unwrap_or(Viewport {
            rect: whole.map(|it| it as f32),
            depths: [0.0, 1.0],
        });
        let rect = viewport.rect.map(f64::from);
        let band = [0, 1].map(|axis| {
            let [a, b] = [-REACH, REACH].map(|it| 2.0 * (it - rect[axis]) / rect[axis + 2] - 1.0);
            [a.min(b).max(-GUARD_BAND), a.max(b).min(GUARD_BAND)]
        });
        let bounds = |rect: [u32; 4]| Bounds::of(rect.map(f64::from));
        let scissor = bounds(whole).and(bounds(state.scissor.unwrap_or(whole)));
        let is_flipped = state.conventions.rows_run_up;
        Self {
            rect,
            depths: viewport.depths.map(f64::from),
            volume: Volume::new(band, state),
            scissor,
            view: scissor.and(Bounds::of(rect)),
            is_multisampled: samples.iter().any(|&it| it != CENTRE),
            conventions: state.conventions,
            is_front_clockwise: state.is_front_clockwise != is_flipped,
            bias: state.depth.map_or([0.0; 3], |it| it.bias.map(f64::from)),
            is_biased: state.is_biased,
            depth_bits: state.depth_bits,
            point_sizes: state.point_sizes,
            line_width: state.line_width.into(),
            line_rules: state.line_rules,
            draws_rectangles: state.topology == Topology::RectangleList,
        }
    }

    /// X and Y in pixels, times W, and W.
    pub(super) fn scaled(&self, [x, y, _, w]: Position) -> [f64; 3] {
        let [left, top, width, height] = self.rect;
        [
            (x + w) * width / 2.0 + left * w,
            (y + w) * height / 2.0 + top * w,
            w,
        ]
    }

    pub(super) fn place(&self, position: Position) -> Point {
        let [x, y, w] = self.scaled(position);
        [snap(x / w), snap(y / w)]
    }

    /// Depth times W.
    pub(super) fn depth(&self, [_, _, z, w]: Position) -> f64 {
        let [near, far] = self.depths;
        near * w + (far - near) * z
    }
}
