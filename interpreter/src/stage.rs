//! What the interpreter needs for a stage of a draw beside its job, and gives beside its exports.

use std::sync::Arc;

use wavestep_ir::image::Dim;
use wavestep_job::Export;

use super::register::{Datum, Register};

/// The textures and samplers that a shader can reach, each with the descriptor that stands for it.
#[derive(Clone, Debug, Default)]
pub struct Textures {
    /// The textures.
    pub images: Vec<([u32; 8], Arc<Texture>)>,
    /// The samplers.
    pub samplers: Vec<([u32; 4], Sampler)>,
}

/// How far the source fixes what one wavefront exports. By default it fixes all.
#[derive(Clone, Debug, Default)]
pub struct WaveMarks {
    /// The lanes for which an open choice decides whether they are discarded, or what they export.
    pub uncertain: u64,
    /// For each export, its values with their marks, unless all are exact.
    pub(crate) exports: Vec<Option<Box<Register>>>,
}

impl WaveMarks {
    fn marked(&self, position: usize) -> Option<&Register> {
        self.exports.get(position)?.as_deref()
    }

    /// A lane of `export`, which has this position among the wavefront's.
    pub fn datum(&self, position: usize, export: &Export, lane: usize) -> Datum {
        let exact = Datum::exact(export.values[lane].into());
        self.marked(position).map_or(exact, |it| it.get(lane))
    }

    /// The lanes in which the export at `position` is undef or poison.
    pub fn undefined(&self, position: usize) -> u64 {
        (self.marked(position)).map_or(0, |it| it.marks.poison | it.marks.unusual)
    }
}

/// A texture or a storage image.
#[derive(Debug)]
pub struct Texture {
    /// Its shape. That of an array of cubes is [`Dim::Cube`] too.
    pub dim: Dim,
    /// The largest first. Each has half the size of the one before, but as many layers.
    pub levels: Vec<Level>,
    /// Those of each texel. They are slices of a level: layer × `samples` + sample.
    pub samples: u32,
    /// How a texel's bits lie.
    pub packing: Packing,
    /// What they mean.
    pub number: Number,
    /// For each channel of a result: a channel of the texel from 0 to 3, or 4 for zero or 5 for one.
    pub select: [u8; 4],
    /// Its bytes, which the levels' `start`s index. Those of a storage image are in the job's memory,
    /// and its `start`s are addresses.
    pub bytes: Option<Vec<u8>>,
}

/// One size of a texture.
#[derive(Debug)]
pub struct Level {
    /// Its width, its height, and its depth or its layers. Each face of a cube is a layer.
    pub size: [u32; 3],
    /// Where its first texel is.
    pub start: u64,
    /// The bytes from one row to the next, and from one slice to the next. Blocks count as texels.
    pub pitches: [u64; 2],
}

/// How a texel's bits lie.
#[derive(Clone, Copy, Debug)]
pub enum Packing {
    /// The width of each channel, from the lowest bits up.
    Channels(&'static [u32]),
    /// Three mantissas of nine bits, and an exponent of five.
    SharedExponent,
    /// Four by four texels in a block of the format BC1 to BC7 with this number.
    Blocks(u8),
}

/// What a channel's bits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// From 0 to 1.
    Unorm,
    /// From -1 to 1. For BC6 it means signed floats, and [`Self::Unorm`] unsigned ones.
    Snorm,
    /// An unsigned integer.
    Uint,
    /// A signed one.
    Sint,
    /// A float. One of 10 or 11 bits has no sign.
    Float,
    /// As [`Self::Unorm`], with the first three channels encoded by sRGB's curve.
    Srgb,
}

/// How a texture is filtered.
#[derive(Clone, Copy, Debug)]
pub struct Sampler {
    /// Whether neighbouring texels are blended where a texel is larger than a pixel, and where it is smaller.
    pub blends_texels: [bool; 2],
    /// Whether neighbouring levels are, or `None` to use the first alone.
    pub blends_levels: Option<bool>,
    /// What lies beyond the edges of each axis.
    pub address_modes: [AddressMode; 3],
    /// The least and the greatest level of detail.
    pub lod_range: [f32; 2],
    /// What is added to the level of detail.
    pub bias: f32,
    /// Whether a comparison passes where the reference is less than the texel, equal, or greater.
    pub compare: [bool; 3],
    /// The bits of each channel beyond an edge with a border, for floats and for integers.
    pub border: [[u32; 4]; 2],
    /// The most probes that a filter may take along the longer gradient. How is up to the hardware.
    pub anisotropy: u32,
}

/// What lies beyond a texture's edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressMode {
    /// The texture again.
    Repeat,
    /// Its mirror image.
    Mirror,
    /// The nearest texel.
    Clamp,
    /// The border's colour.
    Border,
    /// OpenGL's `GL_CLAMP`: the coordinate is clamped to the edge, where a linear filter blends in the border.
    HalfBorder,
    /// One mirror image about zero, and then as [`Self::Clamp`].
    MirrorClamp,
    /// Likewise as [`Self::Border`].
    MirrorBorder,
    /// Likewise as [`Self::HalfBorder`].
    MirrorHalfBorder,
}
