//! The wavefronts of one stage of a draw: what each starts with, and what it exports.

use std::sync::Arc;

use crate::LANES;

/// For each parameter of a primitive: its provoking corner, and how the second and third differ
/// from that. The hardware calls them P0, P10 and P20.
pub type Parameters = Arc<[[[u32; 4]; 3]]>;

/// What the fixed-function hardware gives one wavefront of a vertex or pixel shader.
#[derive(Clone, Debug, Default)]
pub struct WaveInputs {
    /// The lanes of its vertices, or of the pixels that its primitives cover.
    pub live: u64,
    /// Its first VGPRs, or the channels of its first registers.
    pub rows: Vec<[u32; LANES]>,
    /// For pixels, the primitive of each quad. Quads of one primitive share one allocation.
    pub quads: Vec<Parameters>,
}

impl WaveInputs {
    /// P0, P10 or P20 for a lane. An attribute that the vertex shader did not export is zero.
    #[inline]
    pub fn parameter(&self, lane: usize, [attribute, corner, channel]: [usize; 3]) -> u32 {
        let found = self.quads.get(lane / 4).and_then(|it| it.get(attribute));
        found.map_or(0, |corners| corners[corner][channel])
    }
}

/// What one wavefront of a shader has exported.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WaveOutputs {
    /// In the order of execution.
    pub exports: Vec<Export>,
    /// The live lanes that were not discarded.
    pub live: u64,
    /// Whether it ended before its last export, which is what tells the hardware of those lanes.
    pub is_unfinished: bool,
}

/// One channel of an export.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Export {
    /// As gfx6 numbers them: colours from 0, depth at 8, positions from 12 and parameters from 32.
    pub target: u32,
    /// From 0 for x.
    pub channel: usize,
    /// The lanes that were active.
    pub lanes: u64,
    /// Their values.
    pub values: [u32; LANES],
}
