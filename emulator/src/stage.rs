//! The wavefronts of one stage of a draw: what each starts with, and what it exports.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::FindingKind;
use crate::problem::{Problem, Verdict};

/// The first export target that is not for pixels.
pub(crate) const POSITION: u32 = 12;
pub(crate) const PARAMETER: u32 = 32;

/// For each parameter of a triangle: P0, P10 and P20.
pub type Parameters = Arc<[[[u32; 4]; 3]]>;

/// What the fixed-function hardware gives one wavefront of a vertex or pixel shader.
#[derive(Clone, Debug, Default)]
pub struct WaveInputs {
    /// The lanes of its vertices, or of the pixels that its triangles cover.
    pub live: u64,
    /// Its first VGPRs, or the channels of its first registers.
    pub rows: Vec<[u32; 64]>,
    /// For pixels, the triangle of each quad. Quads of one triangle share one allocation.
    pub quads: Vec<Parameters>,
}

/// What one wavefront of a shader has exported.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WaveOutputs {
    /// In the order of execution.
    pub exports: Vec<Export>,
    /// The lanes that were not killed.
    pub valid: u64,
    /// Whether its position, or its pixels, have been exported for the last time.
    pub(crate) is_done: bool,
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
    pub values: [u32; 64],
}

impl WaveInputs {
    /// P0, P10 or P20 for a lane. An attribute that the vertex shader did not export is zero.
    pub(crate) fn parameter(&self, lane: usize, [attribute, corner, channel]: [usize; 3]) -> u32 {
        let found = self.quads.get(lane / 4).and_then(|it| it.get(attribute));
        found.map_or(0, |corners| corners[corner][channel])
    }
}

impl WaveOutputs {
    /// Keeps an export, in place of any earlier one that it overwrites.
    pub(crate) fn add(&mut self, export: Export) {
        let is_same = |it: &&mut Export| (it.target, it.channel) == (export.target, export.channel);
        let Some(earlier) = self.exports.iter_mut().find(is_same) else {
            return self.exports.push(export);
        };
        for lane in crate::lanes::each_lane(export.lanes) {
            earlier.values[lane] = export.values[lane];
        }
        earlier.lanes |= export.lanes;
    }
}

/// Gathers the outputs of wavefronts from every thread.
#[derive(Debug, Default)]
pub(crate) struct Collector(Mutex<BTreeMap<u64, WaveOutputs>>);

impl Collector {
    /// `last` names the export that must end a shader.
    pub fn finish(&self, wave: u64, outputs: WaveOutputs, last: &str) -> Verdict {
        let is_done = outputs.is_done;
        (self.0.lock().unwrap_or_else(PoisonError::into_inner)).insert(wave, outputs);
        is_done.then_some(()).ok_or_else(|| {
            let predicate = format!(
                "ends the shader with no {last} of a position or of pixels, for which the hardware \
                 would wait for ever; add one, to the null target if need be"
            );
            Problem::new(FindingKind::MissingExport, predicate)
        })
    }

    pub fn take(&self) -> Vec<WaveOutputs> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::take(&mut *all).into_values().collect()
    }
}

/// P0 + I·P10 + J·P20 is two of these. It is assumed to round twice and flush, as `v_mad_f32` does.
#[inline(always)]
pub(crate) fn interpolate(start: u32, weight: u32, step: u32) -> u32 {
    use crate::math::Value;
    let [start, weight, step] = [start, weight, step].map(|it| f32::from_bits(it).flushed_if(true));
    ((weight * step).flushed_if(true) + start)
        .flushed_if(true)
        .to_bits()
}
