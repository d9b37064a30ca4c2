//! Primitive assembly: which vertices make each point, line or triangle, and which one provokes.

use std::fmt;

use crate::{Conventions, RESTART, State, Topology};

/// What a topology's primitives are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum PrimitiveKind {
    Point,
    Line,
    Triangle,
}

impl fmt::Display for PrimitiveKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Point => "point",
            Self::Line => "line",
            Self::Triangle => "triangle",
        })
    }
}

impl Topology {
    /// What its primitives are.
    pub fn kind(self) -> PrimitiveKind {
        match self {
            Self::PointList => PrimitiveKind::Point,
            Self::LineList | Self::LineStrip | Self::LineLoop => PrimitiveKind::Line,
            _ => PrimitiveKind::Triangle,
        }
    }

    /// How many primitives so many vertices make.
    fn count(self, vertices: usize) -> usize {
        match self {
            Self::PointList => vertices,
            Self::LineList => vertices / 2,
            Self::LineStrip => vertices.saturating_sub(1),
            Self::LineLoop => vertices * usize::from(vertices > 1),
            Self::TriangleList | Self::RectangleList => vertices / 3,
            Self::TriangleStrip | Self::TriangleFan | Self::Polygon => vertices.saturating_sub(2),
            Self::QuadList => vertices / 4 * 2,
            Self::QuadStrip => vertices.saturating_sub(2) / 2 * 2,
        }
    }

    /// The vertices of primitive `n`, among so many. The two orders of a triangle wind the same way.
    fn corners(self, n: usize, vertices: usize, conventions: Conventions) -> [usize; 3] {
        let odd = n % 2;
        // Both halves of a quadrilateral have its provoking vertex.
        let halves = |[a, b, c, d]: [usize; 4]| [[a, b, c], [a, c, d]][odd];
        let next = if n + 1 < vertices { n + 1 } else { 0 };
        let [first_provokes, last_provokes] = match self {
            Self::PointList => [[n; 3]; 2],
            Self::LineList => [[2 * n, 2 * n + 1, 2 * n], [2 * n + 1, 2 * n, 2 * n]],
            Self::LineStrip | Self::LineLoop => [[n, next, n], [next, n, n]],
            Self::TriangleList | Self::RectangleList => {
                [[0, 1, 2], [2, 0, 1]].map(|it| it.map(|at| 3 * n + at))
            }
            Self::TriangleStrip => [[n, n + 1 + odd, n + 2 - odd], [n + 2, n + odd, n + 1 - odd]],
            Self::TriangleFan => [[n + 1, n + 2, 0], [n + 2, 0, n + 1]],
            Self::QuadList => {
                [[0, 1, 2, 3], [3, 0, 1, 2]].map(|it| halves(it).map(|at| n / 2 * 4 + at))
            }
            Self::QuadStrip => {
                [[0, 1, 3, 2], [3, 2, 0, 1]].map(|it| halves(it).map(|at| n - odd + at))
            }
            Self::Polygon => [[0, n + 1, n + 2]; 2],
        };
        if conventions.last_provokes {
            last_provokes
        } else {
            first_provokes
        }
    }

    /// For each corner of triangle `n` among so many, whether the edge from there bounds its polygon.
    fn boundary(self, n: usize, triangles: usize) -> [bool; 3] {
        match self {
            Self::QuadList | Self::QuadStrip => [n.is_multiple_of(2), true, n % 2 == 1],
            Self::Polygon => [n == 0, true, n + 1 == triangles],
            _ => [true; 3],
        }
    }

    /// Whether its polygons share no edges, so that each edge has a vertex to hide it.
    pub(crate) fn takes_edge_flags(self) -> bool {
        matches!(self, Self::TriangleList | Self::QuadList | Self::Polygon)
    }
}

/// A point, a line or a triangle.
#[derive(Clone, Copy)]
pub(crate) struct Joined {
    /// The provoking one first. A line uses two of them, and a point one.
    pub indices: [u32; 3],
    /// Whether the edge from each is more than a diagonal of a larger polygon.
    pub boundary: [bool; 3],
    /// Whether it is the first since the start of the draw, or since a [`RESTART`].
    pub starts_strip: bool,
}

pub(crate) fn join(state: &State, indices: &[u32]) -> impl Iterator<Item = Joined> {
    let topology = state.topology;
    indices.split(|&it| it == RESTART).flat_map(move |run| {
        let count = topology.count(run.len());
        (0..count).map(move |n| Joined {
            indices: (topology.corners(n, run.len(), state.conventions)).map(|at| run[at]),
            boundary: topology.boundary(n, count),
            starts_strip: n == 0,
        })
    })
}

/// Each primitive's indices, the provoking one first. A line uses two of them, and a point one.
pub fn primitives(state: &State, indices: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    join(state, indices).map(|it| it.indices)
}

/// The indices that a draw names, each once and in rising order.
pub(crate) struct Named(Vec<u32>);

impl Named {
    pub fn new(indices: &[u32]) -> Self {
        let mut named = indices.to_vec();
        named.retain(|&it| it != RESTART);
        named.sort_unstable();
        named.dedup();
        Self(named)
    }

    pub fn indices(&self) -> &[u32] {
        &self.0
    }

    /// Where `index` is among them.
    pub fn position(&self, index: u32) -> usize {
        let without_gaps = (index - self.0[0]) as usize;
        if self.0.get(without_gaps) == Some(&index) {
            without_gaps
        } else {
            self.0.partition_point(|&it| it < index)
        }
    }
}
