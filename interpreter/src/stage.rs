//! What a caller tells the interpreter about one stage of a draw, and what it gets back.

use std::sync::Arc;

use super::register::{Datum, Register};

/// The inputs of a shader's wavefronts, and the textures that they can reach.
#[derive(Debug, Default)]
pub struct Stage {
    /// By work-group, each of which is one wavefront.
    pub waves: Vec<WaveInputs>,
    /// Each with the descriptor that stands for it.
    pub textures: Vec<([u32; 8], Arc<Texture>)>,
    /// Likewise.
    pub samplers: Vec<([u32; 4], Sampler)>,
}

/// For each parameter of a triangle: its first corner, and how the second and third differ from that.
pub type Parameters = Arc<[[[u32; 4]; 3]]>;

/// What one wavefront starts with, in the registers that [`wavestep_ir::shader::InputLayout`] gives.
#[derive(Clone, Debug, Default)]
pub struct WaveInputs {
    /// The lanes that run.
    pub lanes: u64,
    /// Those of them that are not there only to give derivatives.
    pub live: u64,
    /// Those whose bounds [`super::Bounding::Affine`] narrows.
    pub focus: u64,
    /// The VGPRs.
    pub rows: Vec<[u32; 64]>,
    /// The triangle of each quad.
    pub quads: Vec<Parameters>,
}

/// What one wavefront leaves.
#[derive(Clone, Debug, Default)]
pub struct WaveOutputs {
    /// In the order in which they ran.
    pub exports: Vec<Export>,
    /// The live lanes that were not discarded.
    pub live: u64,
    /// The lanes for which that depends on an open choice.
    pub uncertain: u64,
}

/// One channel of an export.
#[derive(Clone, Debug)]
pub struct Export {
    /// One of [`wavestep_ir::shader::target`].
    pub target: u32,
    /// From 0 for x.
    pub channel: usize,
    /// The lanes that ran it.
    pub lanes: u64,
    /// Their values.
    pub values: [u32; 64],
    /// The same with their marks, unless all are exact.
    pub(crate) marked: Option<Box<Register>>,
}

impl Export {
    /// An export of values that have no marks.
    pub fn exact(target: u32, channel: usize, lanes: u64, values: [u32; 64]) -> Self {
        Self {
            target,
            channel,
            lanes,
            values,
            marked: None,
        }
    }

    /// A lane's value, and how far the source fixes it.
    pub fn datum(&self, lane: usize) -> Datum {
        let exact = Datum::exact(self.values[lane].into());
        self.marked.as_ref().map_or(exact, |it| it.get(lane))
    }

    /// The lanes whose value is undef or poison.
    pub fn undefined(&self) -> u64 {
        (self.marked.as_ref()).map_or(0, |it| it.marks.poison | it.marks.unusual)
    }
}

/// A picture with its smaller copies, the largest first.
#[derive(Debug)]
pub struct Texture {
    /// Each has half the size of the one before.
    pub levels: Vec<Level>,
}

/// One size of a texture.
#[derive(Debug)]
pub struct Level {
    /// Width and height.
    pub size: [u32; 2],
    /// Red, green, blue and alpha, row by row.
    pub texels: Vec<[f32; 4]>,
}

/// How a texture is filtered.
#[derive(Clone, Copy, Debug)]
pub struct Sampler {
    /// Whether neighbouring texels are blended.
    pub blends_texels: bool,
    /// Whether neighbouring levels are, or `None` to use the first alone.
    pub blends_levels: Option<bool>,
    /// What lies beyond the edges.
    pub address_mode: AddressMode,
}

/// What lies beyond a texture's edges.
#[derive(Clone, Copy, Debug)]
pub enum AddressMode {
    /// The texture again.
    Repeat,
    /// Its mirror image.
    Mirror,
    /// The nearest texel.
    Clamp,
}
