//! Triangles that are drawn as their edges or their corners.

use super::{Planes, Primitive, Window};
use crate::clip::Vertex;

/// What is drawn of a triangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are Vulkan's")]
pub enum PolygonMode {
    Fill,
    Line,
    Point,
}

impl Window {
    /// The edge of a triangle that starts at the corner `first`, with the triangle's weights.
    pub fn edge(&self, corners: &[Vertex; 3], first: usize) -> Option<Primitive> {
        let next = (first + 1) % 3;
        let ends = if self.conventions.last_provokes {
            [next, first]
        } else {
            [first, next]
        };
        let mut line = self.line(&ends.map(|at| corners[at]))?;
        let own = line.planes;
        for (end, corner) in ends.into_iter().chain([(first + 2) % 3]).enumerate() {
            line.planes.weights[corner] = own.weights[end];
            line.planes.ws[corner] = own.ws[end];
            line.planes.depths[corner] = own.depths[end];
        }
        Some(line)
    }

    /// One corner of a triangle as a point of this `size`, likewise.
    pub fn corner(&self, corners: &[Vertex; 3], at: usize, size: f32) -> Option<Primitive> {
        let mut point = self.point(&corners[at], size)?;
        let mut weights = [[0.0; 3]; 3];
        weights[at][2] = corners[at].position[3].recip();
        point.planes = Planes {
            weights,
            ..point.planes
        };
        Some(point)
    }
}
