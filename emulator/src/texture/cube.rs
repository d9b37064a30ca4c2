//! How the faces of a cube meet.

type Direction = [i32; 3];

/// For each face: the directions in which s and t grow, and the one that it faces.
const FACES: [[Direction; 3]; 6] = [
    [[0, 0, -1], [0, -1, 0], [1, 0, 0]],
    [[0, 0, 1], [0, -1, 0], [-1, 0, 0]],
    [[1, 0, 0], [0, 0, 1], [0, 1, 0]],
    [[1, 0, 0], [0, 0, -1], [0, -1, 0]],
    [[1, 0, 0], [0, -1, 0], [0, 0, 1]],
    [[-1, 0, 0], [0, -1, 0], [0, 0, -1]],
];

/// A point that is given along the directions of face `from`, along those of face `to`.
fn turn(point: [f32; 3], from: u32, to: u32) -> [f32; 3] {
    let dot = |a: Direction, b: Direction| (0..3).map(|at| a[at] * b[at]).sum::<i32>() as f32;
    FACES[to as usize].map(|new| {
        let parts = FACES[from as usize].into_iter().zip(point);
        parts.map(|(old, length)| dot(old, new) * length).sum()
    })
}

/// Where a place on face `from` lies in the plane of face `to`. A face runs from 0 to 1.
pub(super) fn project([s, t]: [f32; 2], from: u32, to: u32) -> [f32; 2] {
    let [s, t, major] = turn([2.0 * s - 1.0, 2.0 * t - 1.0, 1.0], from, to);
    [s, t].map(|it| 0.5 * it / major.abs() + 0.5)
}

/// The face and the texel that adjoin a texel of `face`, across its low or high edge along `axis`.
pub(super) fn across(
    face: u32,
    texel: [u32; 2],
    size: u32,
    axis: usize,
    is_high: bool,
) -> (u32, [u32; 2]) {
    let sign = if is_high { 1 } else { -1 };
    let outward = FACES[face as usize][axis].map(|it| sign * it);
    let next = FACES.iter().position(|it| it[2] == outward).unwrap_or(0) as u32;
    // In half texels from the cube's centre, the neighbour is one out and one down.
    let edge = size as f32 - 1.0;
    let [s, t] = texel.map(|it| 2.0 * it as f32 - edge);
    let mut point = [s, t, edge];
    point[axis] = sign as f32 * size as f32;
    let [s, t, _] = turn(point, face, next);
    (next, [s, t].map(|it| ((it + edge) / 2.0) as u32))
}
