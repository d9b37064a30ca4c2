//! The textures, samplers and random-access targets (RATs) that an instruction names as it runs.

use wavestep_isa::r600::{BufferIndex, TextureFetch, TextureOp};
use wavestep_isa::texture::{Border, Image, Sampler, Shape};

use super::wave::Wave;
use crate::exec::problem::Problem;
use crate::texture::other_kind;
use crate::{FindingKind, RandomAccessTarget};

/// The operands of a texture fetch: X, Y, Z and W, and then what earlier fetches have kept for it.
pub(super) const OPERANDS: usize = OFFSETS + 3;
const Y: usize = 1;
pub(super) const Z: usize = 2;
pub(super) const W: usize = 3;
/// Three across, and three down.
pub(super) const GRADIENTS: usize = 4;
pub(super) const OFFSETS: usize = GRADIENTS + 6;

/// What gives a sample's level of detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Level {
    Computed,
    /// W is added to the computed one.
    Biased,
    /// W.
    Given,
    Zero,
}

/// The options of a fetch that uses a sampler.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sampling {
    pub level: Level,
    pub uses_gradients: bool,
    pub uses_offsets: bool,
    pub gathers: bool,
    /// The operand with the reference.
    pub reference: Option<usize>,
}

impl Sampling {
    pub fn of(op: TextureOp) -> Option<Self> {
        use Level::*;
        use TextureOp::*;
        /// Each plain opcode, the one that compares, and their level.
        const OPCODES: [(TextureOp, TextureOp, Level); 10] = [
            (Sample, SampleC, Computed),
            (SampleL, SampleCL, Given),
            (SampleLb, SampleCLb, Biased),
            (SampleLz, SampleCLz, Zero),
            (SampleG, SampleCG, Computed),
            (SampleGL, SampleCGL, Given),
            (SampleGLb, SampleCGLb, Biased),
            (SampleGLz, SampleCGLz, Zero),
            (Gather4, Gather4C, Zero),
            (Gather4O, Gather4CO, Zero),
        ];
        let op = if matches!(op, GetLod | GetLerp) {
            Sample
        } else {
            op
        };
        let (plain, _, level) = OPCODES.into_iter().find(|it| it.0 == op || it.1 == op)?;
        let reference = if matches!(level, Given | Biased) {
            Z
        } else {
            W
        };
        Some(Self {
            level,
            uses_gradients: matches!(plain, SampleG | SampleGLb),
            uses_offsets: plain == Gather4O,
            gathers: matches!(plain, Gather4 | Gather4O),
            reference: (op != plain).then_some(reference),
        })
    }

    /// The operand with the layer. A row of texels leaves Y free, for when the reference takes Z.
    pub fn layer(self, shape: Shape) -> usize {
        if shape == Shape::D1Array && self.reference == Some(Z) {
            Y
        } else {
            Z
        }
    }
}

/// A bit for each operand that `op` reads, for an image of this shape.
pub(super) fn used_operands(op: TextureOp, shape: Shape) -> u16 {
    let axes = (1 << shape.axes()) - 1;
    let has_layer = shape == Shape::Cube || shape.is_layered() && op != TextureOp::GetLod;
    let sampling = Sampling::of(op);
    let place = axes | u16::from(has_layer) << sampling.map_or(Z, |it| it.layer(shape));
    match (op, sampling) {
        (_, Some(it)) => {
            place
                | u16::from(matches!(it.level, Level::Given | Level::Biased)) << W
                | it.reference.map_or(0, |at| 1 << at)
                | ((axes | axes << 3) * u16::from(it.uses_gradients)) << GRADIENTS
                | (axes * u16::from(it.uses_offsets)) << OFFSETS
        }
        (TextureOp::Ld, _) => place | 1 << W,
        (TextureOp::GetTextureResinfo, _) => 1,
        _ => 0,
    }
}

fn find<'a, T>(all: &'a [(u8, T)], number: u32, what: &str) -> Result<&'a T, Box<Problem>> {
    let found = all.iter().rfind(|it| u32::from(it.0) == number);
    found.map(|it| &it.1).ok_or_else(|| {
        let predicate = format!("uses {what} {number}, which the launch does not bind");
        Problem::new(FindingKind::OutOfBounds, predicate)
    })
}

impl Wave {
    /// `number` plus the CF index register that `index` names.
    #[inline(always)]
    pub fn indexed(&self, number: u8, index: BufferIndex) -> u32 {
        u32::from(number).saturating_add(match index {
            BufferIndex::None => 0,
            BufferIndex::Index0 => self.cf_index[0],
            BufferIndex::Index1 => self.cf_index[1],
        })
    }

    /// The descriptor of the texture that `fetch` names.
    pub fn image(&self, fetch: &TextureFetch) -> Result<[u32; 8], Box<Problem>> {
        let number = self.indexed(fetch.resource, fetch.resource_index);
        find(&self.bound.images, number, "texture").copied()
    }

    /// Each sampler has a border colour of its own.
    pub fn sampler(&self, fetch: &TextureFetch) -> Result<Sampler, Box<Problem>> {
        let number = self.indexed(fetch.sampler, fetch.sampler_index);
        let words = find(&self.bound.samplers, number, "sampler")?;
        let mut sampler = Sampler::from_words(words, self.bound.chip).map_err(other_kind)?;
        if let Border::Register(entry) = &mut sampler.border {
            *entry = number as u16;
        }
        sampler.seamless &= !self.bound.cubes_have_seams;
        Ok(sampler)
    }

    /// `None` is global memory.
    #[inline(always)]
    pub fn target(
        &self,
        (id, index): (u8, BufferIndex),
    ) -> Result<Option<RandomAccessTarget>, Box<Problem>> {
        let (number, targets) = (self.indexed(id, index), &self.bound.targets);
        if number == 0 && targets.iter().all(|it| it.0 != 0) {
            return Ok(None);
        }
        find(targets, number, "RAT").map(|&it| Some(it))
    }

    /// A bit for each operand that `fetch` is about to read.
    pub fn operands_of(&self, fetch: &TextureFetch) -> u16 {
        let words = self.image(fetch).ok();
        let shape = words.and_then(|it| Image::shape_of(&it, self.bound.chip));
        shape.map_or(0, |shape| used_operands(fetch.op, shape))
    }

    /// A bit for each channel of its index that a RAT instruction is about to read.
    pub fn index_channels(&self, target: (u8, BufferIndex)) -> u16 {
        let shape = match self.target(target) {
            Ok(Some(RandomAccessTarget::Image(words))) => Image::shape_of(&words, self.bound.chip),
            _ => None,
        };
        used_operands(TextureOp::Ld, shape.unwrap_or(Shape::D1)) & !(1 << W)
    }
}
