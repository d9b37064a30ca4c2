//! Triangle setup: facing, weights by homogeneous coordinates, and depth bias.

use smallvec::SmallVec;

use super::window::in_pixels;
use super::{Outline, Planes, Point, Primitive, Shape, Window};
use crate::clip::{Clipped, Position, Vertex};

/// Twice the area, which is positive where the points run clockwise with row 0 on top.
fn area([ax, ay]: Point, [bx, by]: Point, [x, y]: Point) -> i64 {
    (bx - ax) * (y - ay) - (by - ay) * (x - ax)
}

fn cross([a, b, c]: [f64; 3], [x, y, z]: [f64; 3]) -> [f64; 3] {
    [b * z - c * y, c * x - a * z, a * y - b * x]
}

fn bounding_box(points: &[Point]) -> SmallVec<[Point; 4]> {
    let ends = |axis: usize| {
        let all = points.iter().map(|it| it[axis]);
        all.fold([i64::MAX, i64::MIN], |[low, high], it| {
            [low.min(it), high.max(it)]
        })
    };
    let [[left, right], [top, bottom]] = [0, 1].map(ends);
    [[left, top], [right, top], [right, bottom], [left, bottom]].into()
}

impl Window {
    /// The triangle with these corners, unless clipping leaves it no area.
    pub fn triangle(&self, corners: &[Vertex; 3]) -> Option<Primitive> {
        let positions = corners.each_ref().map(|it| it.position);
        let clipped = self.volume.clip_triangle(corners)?;
        let visible = match &clipped {
            Clipped::Whole => &positions[..],
            Clipped::Polygon(polygon) => polygon,
        };
        let outline: SmallVec<[Point; 4]> = visible.iter().map(|&it| self.place(it)).collect();
        let fan = outline.windows(2).map(|it| area(outline[0], it[0], it[1]));
        let orientation = fan.sum::<i64>();
        let mut rows = positions.map(|it| self.scaled(it));
        if matches!(clipped, Clipped::Whole) {
            for (row, place) in rows.iter_mut().zip(&outline) {
                [row[0], row[1]] = place.map(|it| in_pixels(it) * row[2]);
            }
        }
        let adjugate = [0, 1, 2].map(|at| cross(rows[(at + 1) % 3], rows[(at + 2) % 3]));
        let determinant: f64 = (0..3).map(|at| adjugate[0][at] * rows[0][at]).sum();
        if orientation == 0 || determinant == 0.0 {
            return None;
        }
        let mut planes = Planes {
            weights: adjugate.map(|plane| plane.map(|it| it / determinant)),
            ws: positions.map(|it| it[3]),
            depths: positions.map(|it| self.depth(it)),
            bias: 0.0,
        };
        let faces_front = (orientation > 0) == self.is_front_clockwise;
        if self.bias != [0.0; 3] && self.is_biased[usize::from(faces_front)] {
            planes.bias = self.depth_bias(&planes, visible);
        }
        Some(Primitive {
            shape: Shape::Outline(Outline {
                corners: if self.draws_rectangles {
                    bounding_box(&outline)
                } else {
                    outline
                },
                bounds: self.view,
            }),
            planes,
            faces_front,
            run: None,
        })
    }

    /// Where depths are floats, their least step is that of the greatest one among the corners.
    fn depth_bias(&self, planes: &Planes, visible: &[Position]) -> f64 {
        let [steps, slopes, limit] = self.bias;
        let slope = |axis: usize| {
            let terms = (0..3).map(|at| planes.weights[at][axis] * planes.depths[at]);
            terms.sum::<f64>().abs()
        };
        let depths = visible.iter().map(|&it| (self.depth(it) / it[3]).abs());
        let greatest = depths.fold(0.0, f64::max) as f32;
        let float_step = f64::from(greatest.next_up() - greatest);
        let step = self
            .depth_bits
            .map_or(float_step, |bits| 0.5f64.powi(bits as i32));
        let bias = steps * step + slopes * slope(0).max(slope(1));
        if limit > 0.0 {
            bias.min(limit)
        } else if limit < 0.0 {
            bias.max(limit)
        } else {
            bias
        }
    }
}
