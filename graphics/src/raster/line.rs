//! Lines: thin ones by the diamond-exit rule, wide ones as parallelograms, multisampled ones as rectangles.

use std::cmp::Ordering;

use smallvec::smallvec;

use super::outline::pairs;
use super::window::{Bounds, in_pixels, snap};
use super::{
    CENTRE, Coverage, Outline, Planes, Point, Primitive, Quad, Run, SUBPIXELS, Shape, Stipple,
    Window,
};
use crate::clip::Vertex;

/// Which of a line's pixels are drawn.
#[derive(Clone, Copy, Debug, Default)]
pub struct LineRules {
    /// Whether a diamond has Direct3D 10's border: its lower edges, and for a steep line its right
    /// corner. Otherwise ties go as if both ends were a little to the left, and far less than that upwards.
    pub has_direct3d_diamond: bool,
    /// Whether a thin line draws the pixel in whose diamond it ends, if it has passed the centre.
    pub draws_last_pixel: bool,
    /// Without one, lines are solid.
    pub stipple: Option<Stipple>,
}

/// A line that draws each pixel whose diamond it leaves.
pub(super) struct Segment {
    start: Point,
    end: Point,
    /// The axis along which it runs further.
    major: usize,
    bounds: Bounds,
    rules: LineRules,
}

impl Window {
    /// The line between these ends, the provoking one first, unless clipping leaves it no length.
    pub fn line(&self, ends: &[Vertex; 2]) -> Option<Primitive> {
        let visible = self.volume.clip_line(ends)?;
        let [from, to] = visible.map(|(position, _)| self.place(position));
        if from == to {
            return None;
        }
        let delta = [0, 1].map(|axis| in_pixels(to[axis] - from[axis]));
        let major = usize::from(delta[1].abs() > delta[0].abs());
        let band = |across: [f64; 2]| {
            let half = across.map(|it| snap(it * self.line_width / 2.0));
            let beside = |end: Point, side: i64| [0, 1].map(|axis| end[axis] + side * half[axis]);
            Shape::Outline(Outline {
                corners: smallvec![
                    beside(from, -1),
                    beside(to, -1),
                    beside(to, 1),
                    beside(from, 1)
                ],
                bounds: self.view,
            })
        };
        let along_major = [0, 1].map(|axis| f64::from(axis == major) / delta[major]);
        let [start, end] = if self.conventions.last_provokes {
            [to, from]
        } else {
            [from, to]
        };
        let (shape, gradient) = if self.is_multisampled {
            let square = delta[0] * delta[0] + delta[1] * delta[1];
            (
                band([-delta[1], delta[0]].map(|it| it / square.sqrt())),
                delta.map(|it| it / square),
            )
        } else if self.line_width > 1.0 {
            (
                band([0, 1].map(|axis| f64::from(axis != major))),
                along_major,
            )
        } else {
            (
                Shape::Segment(Segment {
                    start,
                    end,
                    major,
                    bounds: self.view,
                    rules: self.line_rules,
                }),
                along_major,
            )
        };
        // The share of the way from one visible end to the other, in the picture.
        let offset = gradient[0] * in_pixels(from[0]) + gradient[1] * in_pixels(from[1]);
        let along = [gradient[0], gradient[1], -offset];
        let plane = |weight: fn(f64) -> f64| {
            let [first, last] = visible.map(|(position, share)| weight(share) / position[3]);
            let [a, b, c] = along.map(|it| it * (last - first));
            [a, b, c + first]
        };
        let [first, second] = ends.each_ref().map(|it| it.position);
        Some(Primitive {
            shape,
            planes: Planes {
                weights: [plane(|share| 1.0 - share), plane(|share| share), [0.0; 3]],
                ws: [first[3], second[3], 0.0],
                depths: [self.depth(first), self.depth(second), 0.0],
                bias: 0.0,
            },
            faces_front: true,
            run: Some(Run {
                major,
                ends: [start[major], end[major]],
            }),
        })
    }
}

impl Segment {
    /// The one pixel at this `step` of the major axis whose diamond the endless line crosses.
    fn crossed(&self, step: i64) -> [i64; 2] {
        let (major, minor) = (self.major, 1 - self.major);
        let run = self.end[major] - self.start[major];
        let rise = (self.end[minor] - self.start[minor]) * run.signum();
        let way = step * SUBPIXELS + CENTRE[major] - self.start[major];
        let level = self.start[minor] * run.abs() + rise * way;
        let ties_go_back = self.rules.has_direct3d_diamond || major == 1 || rise <= 0;
        let mut pixel = [step; 2];
        pixel[minor] = (level - i64::from(ties_go_back)).div_euclid(run.abs() * SUBPIXELS);
        pixel
    }

    /// Where `point` is along the line: before the diamond of a `pixel` that it crosses, in it, or past it.
    fn compare(&self, point: Point, pixel: [i64; 2]) -> Ordering {
        let away = [0, 1].map(|axis| point[axis] - pixel[axis] * SUBPIXELS - CENTRE[axis]);
        let [right, down] = away;
        let owns_border = if self.rules.has_direct3d_diamond {
            down > 0 || down == 0 && right > 0 && self.major == 1
        } else {
            right > 0
        };
        if right.abs() + down.abs() - i64::from(owns_border) < SUBPIXELS / 2 {
            Ordering::Equal
        } else if (away[self.major] > 0) == (self.end[self.major] > self.start[self.major]) {
            Ordering::Greater
        } else {
            Ordering::Less
        }
    }

    fn draws(&self, pixel: [i64; 2]) -> bool {
        let end = self.compare(self.end, pixel);
        let [from, to] = [self.start, self.end].map(|it| it[self.major]);
        let centre = pixel[self.major] * SUBPIXELS + CENTRE[self.major];
        let keeps_last = self.rules.draws_last_pixel && to.cmp(&centre) == to.cmp(&from);
        (0..2).all(|axis| self.bounds.pixels(axis, CENTRE).contains(&pixel[axis]))
            && self.compare(self.start, pixel).is_le()
            && (end.is_gt() || end.is_eq() && keeps_last)
    }

    /// All of a pixel's `samples` lie at its centre.
    pub fn quads<E>(
        &self,
        samples: usize,
        mut visit: impl FnMut(Quad) -> Result<(), E>,
    ) -> Result<(), E> {
        let [a, b] = [self.start, self.end].map(|it| it[self.major].div_euclid(SUBPIXELS));
        let allowed = self.bounds.pixels(self.major, CENTRE);
        // An end on the border between two pixels may be in the diamond of the earlier one.
        for step in pairs(allowed.start.max(a.min(b) - 1)..allowed.end.min(a.max(b) + 1)) {
            let pixels = [step, step + 1].map(|it| self.crossed(it));
            let corner = |pixel: &[i64; 2]| pixel.map(|it| (it & !1) as u32);
            for neighbours in pixels.chunk_by(|a, b| corner(a) == corner(b)) {
                let mut covered = Coverage::default();
                for &[x, y] in neighbours {
                    let is_drawn = self.draws([x, y]);
                    for sample in 0..samples {
                        covered.set((2 * (y & 1) + (x & 1)) as usize, sample, is_drawn);
                    }
                }
                if !covered.is_empty() {
                    let corner = corner(&neighbours[0]);
                    visit(Quad { corner, covered })?;
                }
            }
        }
        Ok(())
    }
}
