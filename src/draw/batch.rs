//! The vertices or quads that a shader runs on at once, and the wavefronts that they make.

use std::fmt;
use std::ops::Range;

use wavestep_interpreter::stage::{Parameters, WaveInputs};
use wavestep_raster::{Quad, Sample};

use super::bindings::Bindings;
use super::inputs::{Fragment, Input};

pub(super) const LANES: usize = 64;
/// The wavefronts of a batch, which bounds the memory that a draw takes.
pub(super) const BATCH: usize = 512;

/// A quad on its way to the pixel shader.
pub(super) struct PendingQuad {
    pub quad: Quad,
    pub triangle: u32,
    pub faces_front: bool,
    pub samples: [Sample; 4],
    pub parameters: Parameters,
}

pub(super) enum Batch<'a> {
    Vertices(Range<usize>),
    /// With the number of parameters that the vertex shader has exported.
    Quads(&'a [PendingQuad], usize),
}

/// What one lane works on.
#[derive(Clone, Copy)]
pub(super) enum Item {
    Vertex(usize),
    Pixel { at: [u32; 2], triangle: u32 },
}

impl Item {
    /// Among the vertices, or the pixels of a picture of this `width`.
    pub fn index(self, width: u32) -> usize {
        match self {
            Self::Vertex(index) => index,
            Self::Pixel { at: [x, y], .. } => y as usize * width as usize + x as usize,
        }
    }
}

/// The alternate form sets the triangle off with a comma.
impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = if f.alternate() { "," } else { "" };
        match self {
            Self::Vertex(index) => write!(f, "vertex {index}"),
            Self::Pixel {
                at: [x, y],
                triangle,
            } => write!(f, "pixel ({x}, {y}){comma} of triangle {triangle}"),
        }
    }
}

impl Batch<'_> {
    pub fn stage(&self) -> usize {
        matches!(self, Self::Quads(..)).into()
    }

    pub fn parameters(&self) -> usize {
        match self {
            Self::Vertices(_) => 0,
            Self::Quads(_, parameters) => *parameters,
        }
    }

    pub fn item(&self, wave: usize, lane: usize) -> Option<Item> {
        let at = wave * LANES + lane;
        match self {
            Self::Vertices(all) => all.clone().nth(at).map(Item::Vertex),
            Self::Quads(quads, _) => quads.get(at / 4).map(|it| Item::Pixel {
                at: it.quad.pixel(at % 4),
                triangle: it.triangle,
            }),
        }
    }

    /// Its wavefronts, whose first registers hold `inputs`. `needs_quads` runs uncovered pixels too.
    pub fn waves(
        &self,
        inputs: &[Input],
        needs_quads: bool,
        bindings: &Bindings<'_>,
    ) -> Vec<WaveInputs> {
        match self {
            Self::Vertices(all) => (all.clone().step_by(LANES))
                .map(|first| vertex_wave(first..all.end, inputs, bindings))
                .collect(),
            Self::Quads(quads, _) => (quads.chunks(LANES / 4))
                .map(|quads| pixel_wave(quads, inputs, needs_quads))
                .collect(),
        }
    }
}

fn vertex_wave(vertices: Range<usize>, inputs: &[Input], bindings: &Bindings<'_>) -> WaveInputs {
    let value = |input, vertex| match input {
        Input::VertexIndex => vertex,
        Input::Attribute(location, channel) => bindings.attribute(location, channel, vertex),
        _ => 0,
    };
    let row = |&input| std::array::from_fn(|lane| value(input, (vertices.start + lane) as u32));
    let live = u64::MAX >> LANES.saturating_sub(vertices.len());
    WaveInputs {
        lanes: live,
        live,
        rows: inputs.iter().map(row).collect(),
        ..WaveInputs::default()
    }
}

fn pixel_wave(quads: &[PendingQuad], inputs: &[Input], needs_quads: bool) -> WaveInputs {
    let mut wave = WaveInputs {
        rows: vec![[0; LANES]; inputs.len()],
        ..WaveInputs::default()
    };
    for (first, pending) in (0..).step_by(4).zip(quads) {
        let quad = pending.quad;
        let fragments = [0, 1, 2, 3].map(|at| Fragment {
            pixel: quad.pixel(at),
            sample: pending.samples[at],
            faces_front: pending.faces_front,
            is_covered: quad.covered >> at & 1 != 0,
            parameters: &pending.parameters,
        });
        wave.live |= u64::from(quad.covered) << first;
        wave.lanes |= u64::from(if needs_quads { 0xf } else { quad.covered }) << first;
        wave.quads.push(pending.parameters.clone());
        for (row, &input) in wave.rows.iter_mut().zip(inputs) {
            row[first..first + 4].copy_from_slice(&fragments.each_ref().map(|it| it.value(input)));
        }
    }
    wave
}
