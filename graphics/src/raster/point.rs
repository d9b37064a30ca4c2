//! Point setup: a square whose I and J are the place within it.

use smallvec::smallvec;

use super::window::{in_pixels, snap};
use super::{Outline, Planes, Primitive, SUBPIXELS, Shape, Window};
use crate::clip::Vertex;

impl Window {
    /// The point with this centre and width in pixels, unless its centre is clipped.
    pub fn point(&self, centre: &Vertex, size: f32) -> Option<Primitive> {
        if !self.volume.keeps_point(centre) {
            return None;
        }
        let [least, greatest] = self.point_sizes;
        let width = snap(size.max(least).min(greatest).into()).max(SUBPIXELS);
        let [left, top] = self.place(centre.position).map(|it| it - width / 2);
        let [right, bottom] = [left + width, top + width];
        let step = in_pixels(width).recip();
        let across = [step, 0.0, -in_pixels(left) * step];
        let down = if self.conventions.rows_run_up {
            [0.0, -step, in_pixels(bottom) * step]
        } else {
            [0.0, step, -in_pixels(top) * step]
        };
        let rest = [0, 1, 2].map(|at| f64::from(at == 2) - across[at] - down[at]);
        let w = centre.position[3];
        Some(Primitive {
            shape: Shape::Outline(Outline {
                corners: smallvec![[left, top], [right, top], [right, bottom], [left, bottom]],
                bounds: if width > SUBPIXELS {
                    self.scissor
                } else {
                    self.view
                },
            }),
            planes: Planes {
                weights: [rest, across, down].map(|plane| plane.map(|it| it / w)),
                ws: [w; 3],
                // Depth comes as a constant, which no rounding of the weights can disturb.
                depths: [0.0; 3],
                bias: self.depth(centre.position) / w,
            },
            faces_front: true,
            run: None,
        })
    }
}
