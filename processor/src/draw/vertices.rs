//! Which vertices a draw shades, and the ids that each starts with.

use std::sync::Arc;

use wavestep_graphics::{Batch, Geometry, Input, PrimitiveKind, State, Topology, primitives};
use wavestep_job::WaveInputs;

use crate::registers::*;

/// The index with the register's offset added.
pub(crate) const VERTEX_ID: Input = Input::Attribute(0, 0);
pub(crate) const PRIMITIVE_ID: Input = Input::Attribute(1, 0);
/// The instance, divided by the first step rate.
pub(crate) const STEPPED_INSTANCE: Input = Input::Attribute(2, 0);

pub(super) struct Vertices {
    pub geometry: Geometry,
    pub topology: Topology,
    /// In one instance.
    pub primitives: usize,
    /// Where no two primitives share a vertex, the index of each corner in turn.
    corners: Option<Vec<u32>>,
    /// How many of those in a row have the same number, since a quad or a polygon counts as one.
    numbered_together: u32,
}

impl Vertices {
    /// With `are_apart`, each primitive has vertices of its own, and they are shaded in order.
    pub fn new(geometry: Geometry, state: &State, are_apart: bool) -> Self {
        let all = || primitives(state, &geometry.indices);
        let count = all().count();
        let numbered_together = match state.topology {
            Topology::QuadList | Topology::QuadStrip => 2,
            Topology::Polygon => u32::MAX,
            _ => 1,
        };
        if !are_apart {
            return Self {
                geometry,
                topology: state.topology,
                primitives: count,
                corners: None,
                numbered_together,
            };
        }
        let (topology, size) = match state.topology.kind() {
            PrimitiveKind::Point => (Topology::PointList, 1),
            PrimitiveKind::Line => (Topology::LineList, 2),
            _ if state.topology == Topology::RectangleList => (state.topology, 3),
            PrimitiveKind::Triangle => (Topology::TriangleList, 3),
        };
        let turn = usize::from(state.conventions.last_provokes);
        let corners =
            Vec::from_iter(all().flat_map(|it| (0..size).map(move |at| it[(at + turn) % size])));
        let geometry = Geometry {
            indices: (0..corners.len() as u32).collect(),
            ..geometry
        };
        Self {
            geometry,
            topology,
            primitives: count,
            corners: Some(corners),
            numbered_together,
        }
    }

    /// How many each primitive has.
    pub fn corner_count(&self) -> u32 {
        self.topology.kind() as u32 + 1
    }

    pub fn waves(
        &self,
        registers: &Registers,
        batch: &Batch<'_>,
        inputs: &[Input],
    ) -> Arc<[WaveInputs]> {
        let offset = registers.get(VGT_INDX_OFFSET);
        let rate = registers.get(VGT_INSTANCE_STEP_RATE_0).max(1);
        batch.waves(inputs, |location, channel, index, instance| {
            match (Input::Attribute(location, channel), &self.corners) {
                (VERTEX_ID, Some(corners)) => corners[index as usize].wrapping_add(offset),
                (VERTEX_ID, None) => index.wrapping_add(offset),
                (PRIMITIVE_ID, Some(_)) => index / self.corner_count() / self.numbered_together,
                (STEPPED_INSTANCE, _) => instance / rate,
                _ => 0,
            }
        })
    }
}
