//! The faces of a cube, and how they meet.

use crate::bounds::interval::Interval;

/// For each face, the axis and the sign of s, of t and of the major axis.
const FACES: [[(usize, f64); 3]; 6] = [
    [(2, -1.0), (1, -1.0), (0, 1.0)],
    [(2, 1.0), (1, -1.0), (0, -1.0)],
    [(0, 1.0), (2, 1.0), (1, 1.0)],
    [(0, 1.0), (2, -1.0), (1, -1.0)],
    [(0, 1.0), (1, -1.0), (2, 1.0)],
    [(0, -1.0), (1, -1.0), (2, -1.0)],
];

/// A vector along the s, t and major axis of the face `from`, along those of the face `to`.
fn turn(vector: [f64; 3], from: usize, to: usize) -> [f64; 3] {
    let mut direction = [0.0; 3];
    for ((axis, sign), length) in FACES[from].into_iter().zip(vector) {
        direction[axis] = sign * length;
    }
    FACES[to].map(|(axis, sign)| sign * direction[axis])
}

/// The column, row and face of a texel that lies one past the edge of `face` on `axis`.
pub(super) fn across(face: usize, axis: usize, index: [i64; 2], size: u32) -> [u32; 3] {
    let side = f64::from(size);
    let [s, t] = index.map(|it| 2.0 * it as f64 + 1.0 - side);
    let (major, sign) = FACES[face][axis];
    let next = 2 * major + usize::from(sign * [s, t][axis] < 0.0);
    let [s, t, _] = turn([s, t, side], face, next);
    let [x, y] = [s, t].map(|it| (((it + side) / 2.0) as u32).min(size - 1));
    [x, y, next as u32]
}

/// Where the direction through `place` on the face `from` meets the plane of the face `to`.
///
/// Both places run from 0 to 1. With it comes whether the direction points toward that plane.
pub(crate) fn project(place: [f64; 2], from: usize, to: usize) -> ([f64; 2], bool) {
    let [s, t, major] = turn([place[0] - 0.5, place[1] - 0.5, 0.5], from, to);
    ([s, t].map(|it| 0.5 * it / major.abs() + 0.5), major > 0.0)
}

/// All that [`project`] gives, unless the direction may point away.
pub(crate) fn project_range(place: [Interval; 2], from: usize, to: usize) -> Option<[Interval; 2]> {
    let [s, t] = [0, 1].map(|axis| {
        Interval::of_corners([place[0], place[1], Interval::point(0.0)], |[s, t, _]| {
            let (place, is_toward) = project([s, t], from, to);
            if is_toward { place[axis] } else { f64::NAN }
        })
    });
    Some([s?, t?])
}
