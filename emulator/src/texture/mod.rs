//! The texture unit, which both families share.
//!
//! It works on a whole wavefront at each stage, in loops over lanes that the host vectorizes.
//!
//! - [`layout`] finds an image's levels in memory, and answers loads and queries of its size.
//! - [`lod`] chooses the level of detail, and [`wrap`] and [`cube`] the texels within a level.
//! - [`read`] loads and converts those, with [`blocks`] where they are compressed.
//! - [`square`] puts four together, or the [`border`] in their place, and compares them, and [`filter`] blends them.
//! - [`write`](mod@write) has stores and atomics.

/// An array with the value of an expression in each lane.
macro_rules! per_lane {
    (|$lane:ident| $value:expr) => {{
        let mut all = [Default::default(); $crate::exec::lanes::LANES];
        for ($lane, one) in all.iter_mut().enumerate() {
            *one = $value;
        }
        all
    }};
}

mod blocks;
mod border;
mod cube;
mod filter;
mod layout;
mod lod;
mod read;
mod square;
mod wrap;
mod write;

use wavestep_isa::texture::{OtherKind, Sampler};

use crate::exec::lanes::{LANES, Lanes};
use crate::exec::problem::Problem;
pub(crate) use layout::{Texture, Textures, size};
pub(crate) use lod::gradient;
pub(crate) use write::{Located, Writer};

type Floats = [f32; LANES];
type Words = [u32; LANES];
/// Four channels in each lane. An integer's bits pass through unchanged.
type Colors = [Floats; 4];

/// Coordinates and levels keep eight bits of fraction, which Direct3D requires and the hardware is
/// assumed to keep to.
const STEPS: f32 = 256.0;

/// A place in an image, in each lane: floats for a sample, and otherwise integers.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    /// Those beyond the image's axes are ignored.
    pub axes: [&'a Lanes; 3],
    /// For a sample of a cube it is 8 × the cube + the face.
    pub layer: &'a Lanes,
    /// It counts from the base level. A multisampled image takes the sample here.
    pub level: &'a Lanes,
}

/// What gives the level of detail.
#[derive(Clone, Copy)]
pub(crate) enum Lod<'a> {
    /// The coordinates of the quad's pixels, whether they are active or not.
    Quad,
    /// [`Place::level`].
    Given,
    /// The derivatives of each axis across, and then down.
    Gradients([[&'a Lanes; 3]; 2]),
    /// Those of the quad's first lane.
    CoarseGradients([[&'a Lanes; 3]; 2]),
}

/// What a sample gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Answer {
    Color,
    /// This channel of each of the four texels that a linear filter blends.
    Gather(usize),
    /// The level that is used, and then the level of detail before it is clamped.
    Lod,
    /// The filter's weights along each axis, and between levels.
    Weights,
}

/// An instruction that uses a sampler, with its operands in every lane.
pub(crate) struct Sample<'a> {
    pub answer: Answer,
    pub sampler: Sampler,
    /// The colours that a sampler's border chooses from.
    pub borders: &'a [[u32; 4]],
    /// Whether those are floats even for an image of integers.
    pub has_normalized_borders: bool,
    pub place: Place<'a>,
    /// Whether each axis runs from 0 to 1, rather than counting texels.
    pub normalized: [bool; 3],
    /// Added to the place, in texels.
    pub offsets: [Floats; 3],
    pub lod: Lod<'a>,
    pub bias: &'a Lanes,
    /// The least level of detail.
    pub clamp: &'a Lanes,
    /// What texels are compared with, if they are.
    pub reference: Option<&'a Lanes>,
}

pub(crate) fn other_kind(kind: OtherKind) -> Box<Problem> {
    Problem::unsupported(&format!("it uses {kind}"))
}

#[inline(always)]
fn floats(lanes: &Lanes) -> &Floats {
    bytemuck::cast_ref::<Words, _>(lanes)
}

/// A whole number below 2^23 as an integer. Unlike `as`, this is vector code.
#[inline(always)]
fn to_word(whole: f32) -> u32 {
    (whole + 8_388_608.0).to_bits() & 0x7f_ffff
}

/// `value` within bounds, where a NaN becomes the least.
#[inline(always)]
fn within(value: f32, least: f32, most: f32) -> f32 {
    let value = if value > least { value } else { least };
    if value < most { value } else { most }
}
