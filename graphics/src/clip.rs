//! Clips primitives to the depth range, a guard band and their clip distances, and culls them by
//! their cull distances.

use crate::State;

/// X, Y, Z and W in clip space, where Z is seen from 0 to W.
pub(crate) type Position = [f64; 4];

/// How many clip and cull distances there can be together.
const DISTANCES: usize = 8;
/// Those for depth, the eye and the guard band. The clip distances follow.
const FIXED_PLANES: usize = 7;
/// Keeps the eye itself out.
const LEAST_W: f64 = 1e-30;

#[derive(Clone, Copy)]
pub(crate) struct Vertex {
    pub position: Position,
    pub distances: [f64; DISTANCES],
}

/// The space that primitives are clipped to.
pub(crate) struct Volume {
    /// The least and greatest X / W, and Y / W.
    band: [[f64; 2]; 2],
    /// See [`State::discard_band`].
    discard_band: Option<[f32; 2]>,
    /// Whether the near plane clips, and the far one.
    clips_depth: [bool; 2],
    /// How many distances clip.
    clips: usize,
    /// How many clip or cull.
    distances: usize,
}

/// What is left of a triangle.
pub(crate) enum Clipped {
    Whole,
    Polygon(Vec<Position>),
}

impl Vertex {
    fn towards(&self, other: &Self, share: f64) -> Self {
        fn mix<const N: usize>(from: [f64; N], to: [f64; N], share: f64) -> [f64; N] {
            std::array::from_fn(|at| from[at] + share * (to[at] - from[at]))
        }
        Self {
            position: mix(self.position, other.position, share),
            distances: mix(self.distances, other.distances, share),
        }
    }
}

/// Whether all `corners` are outside one side of a band.
fn lie_beyond(band: [f32; 2], corners: &[Vertex]) -> bool {
    [(0, -1.0), (0, 1.0), (1, -1.0), (1, 1.0)]
        .into_iter()
        .any(|(axis, side)| {
            let is_beyond =
                |it: &Vertex| side * it.position[axis] > f64::from(band[axis]) * it.position[3];
            corners.iter().all(is_beyond)
        })
}

impl Volume {
    pub fn new(band: [[f64; 2]; 2], state: &State) -> Self {
        let [clips, culls] = state.needs.distances;
        Self {
            band,
            discard_band: state.discard_band,
            clips_depth: state.clips_depth,
            clips: DISTANCES.min(clips as usize),
            distances: DISTANCES.min(clips.saturating_add(culls) as usize),
        }
    }

    fn planes(&self) -> std::ops::Range<usize> {
        0..FIXED_PLANES + self.clips
    }

    fn fixed_distances(&self, [x, y, z, w]: Position) -> [f64; FIXED_PLANES] {
        let [[left, right], [top, bottom]] = self.band.map(|ends| ends.map(|it| it * w));
        [
            if self.clips_depth[0] { z } else { 0.0 },
            if self.clips_depth[1] { w - z } else { 0.0 },
            w - LEAST_W,
            x - left,
            right - x,
            y - top,
            bottom - y,
        ]
    }

    /// How far a vertex is inside a plane.
    fn distance(&self, plane: usize, vertex: &Vertex) -> f64 {
        match plane.checked_sub(FIXED_PLANES) {
            Some(at) => vertex.distances[at],
            None => self.fixed_distances(vertex.position)[plane],
        }
    }

    fn contains(&self, vertex: &Vertex) -> bool {
        let fixed = self.fixed_distances(vertex.position);
        let mut all = fixed.iter().chain(&vertex.distances[..self.clips]);
        all.all(|&it| it >= 0.0)
    }

    /// Whether a primitive has no place, or lies wholly outside one of the shader's planes.
    fn rejects(&self, corners: &[Vertex]) -> bool {
        let is_lost = |corner: &Vertex| {
            corner.position.iter().any(|it| !it.is_finite())
                || corner.distances[..self.clips].iter().any(|it| it.is_nan())
        };
        corners.iter().any(is_lost)
            || (0..self.distances).any(|at| corners.iter().all(|it| it.distances[at] < 0.0))
    }

    /// Rounding may leave a point that is close to the eye far outside.
    fn within(&self, [x, y, z, w]: Position) -> Position {
        let w = w.max(LEAST_W);
        let limit = |value: f64, [low, high]: [f64; 2]| value.max(low * w).min(high * w);
        [limit(x, self.band[0]), limit(y, self.band[1]), z, w]
    }

    /// Whether a point is drawn. It is never clipped in part.
    pub fn keeps_point(&self, centre: &Vertex) -> bool {
        let band = self.discard_band.unwrap_or([1.0; 2]);
        !self.rejects(&[*centre]) && self.contains(centre) && !lie_beyond(band, &[*centre])
    }

    /// The ends of what is left of a line, each with its share of the way (Liang and Barsky's method).
    pub fn clip_line(&self, ends: &[Vertex; 2]) -> Option<[(Position, f64); 2]> {
        if self.rejects(ends) || self.discard_band.is_some_and(|it| lie_beyond(it, ends)) {
            return None;
        }
        // What is cut off at each end.
        let mut cuts = [0f64; 2];
        for plane in self.planes() {
            let distances = ends.each_ref().map(|it| self.distance(plane, it));
            if distances.iter().all(|&it| it < 0.0) {
                return None;
            }
            for end in (0..2).filter(|&end| distances[end] < 0.0) {
                cuts[end] = cuts[end].max(distances[end] / (distances[end] - distances[1 - end]));
            }
        }
        let cut = |end: usize| self.within(ends[end].towards(&ends[1 - end], cuts[end]).position);
        (cuts[0] + cuts[1] < 1.0).then(|| [(cut(0), cuts[0]), (cut(1), 1.0 - cuts[1])])
    }

    /// Sutherland and Hodgman's method.
    pub fn clip_triangle(&self, corners: &[Vertex; 3]) -> Option<Clipped> {
        if self.rejects(corners) {
            return None;
        } else if corners.iter().all(|it| self.contains(it)) {
            return Some(Clipped::Whole);
        }
        let mut polygon = corners.to_vec();
        for plane in self.planes() {
            let distance = |vertex| self.distance(plane, vertex);
            if polygon.iter().all(|it| distance(it) >= 0.0) {
                continue;
            }
            let mut kept = Vec::new();
            for (from, to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
                let is_inside = distance(from) >= 0.0;
                kept.extend(is_inside.then_some(*from));
                if is_inside != (distance(to) >= 0.0) {
                    // From the inner end, so that both triangles on an edge find the same point.
                    let (inner, outer) = if is_inside { (from, to) } else { (to, from) };
                    let share = distance(inner) / (distance(inner) - distance(outer));
                    kept.push(inner.towards(outer, share));
                }
            }
            polygon = kept;
        }
        let positions = polygon.iter().map(|it| self.within(it.position));
        Some(Clipped::Polygon(positions.collect()))
    }
}
