//! The image intrinsics: texture fetches, and stores and atomics through a random-access target.
//!
//! ```text
//! X, Y   the first two axes; Y has a 1D array's layer where Z has the reference
//! Z      the third, a layer or a face; or the reference, where W has a level or a bias
//! W      the level, the bias, the sample or the reference
//! ```

use smallvec::smallvec;
use wavestep_ir::Value;
use wavestep_ir::image::{Dim, ImageCall, ImageOp, ImageOperands, Lod, Sampling};
use wavestep_isa::Generation;
use wavestep_isa::r600::{AluOp, Opcode, RatOp, TextureOp};

use super::{Selector, defined, results};
use crate::error::{CompileError, Result};
use crate::r600::machine::{Memory, Op, Source, Sources, Texture};

type Operands<'a> = ImageOperands<'a, Value>;

const Y: usize = 1;
const Z: usize = 2;
const W: usize = 3;
/// The bits of each axis in the operand with the offsets, which has a byte for each.
const OFFSET_BITS: u32 = 6;

/// Its opcode without a comparison and with one.
fn sample_opcodes(lod: Lod) -> Option<[TextureOp; 2]> {
    use TextureOp as T;
    Some(match lod {
        Lod::Implicit => [T::Sample, T::SampleC],
        Lod::Bias => [T::SampleLb, T::SampleCLb],
        Lod::Level => [T::SampleL, T::SampleCL],
        Lod::Zero => [T::SampleLz, T::SampleCLz],
        Lod::Gradients => [T::SampleG, T::SampleCG],
        Lod::CoarseGradients => return None,
    })
}

/// Each axis's offset in half texels, if they all fit the instruction.
fn immediate_offsets(packed: u32, axes: usize) -> Option<[i8; 3]> {
    let mut halves = [0; 3];
    for (half, byte) in halves[..axes].iter_mut().zip(packed.to_le_bytes()) {
        let spare = 8 - OFFSET_BITS;
        *half = Some((byte as i8) << spare >> spare).filter(|it| (-8..8).contains(it))? * 2;
    }
    Some(halves)
}

/// The channels of `texel` that `mask` has.
fn masked(texel: &[Source], mask: u32) -> Sources {
    let channels = (0..4).filter(|channel| mask >> channel & 1 != 0);
    channels.map(|channel| texel[channel]).collect()
}

impl Selector<'_> {
    pub(super) fn image(&mut self, value: Value, call: ImageCall) -> Result<Sources> {
        let operands = (call.operands(&self.function[value].args))
            .ok_or_else(|| CompileError::internal("an image's operands are not verified"))?;
        let mask = operands.mask.first().and_then(|&it| self.number(it));
        let mask = mask.unwrap_or(0);
        let texel = match call.op {
            ImageOp::Store | ImageOp::StoreMip => {
                let (id, index) = self.storage_place(call.dim, &operands)?;
                let mut data = self.get(operands.data[0]).into_iter();
                let texel = [0, 1, 2, 3].map(|channel| {
                    let word = (mask >> channel & 1 != 0).then(|| data.next()).flatten();
                    defined(word.unwrap_or(Source::NONE))
                });
                self.rat(RatOp::StoreTyped, id, &index, &texel);
                return Ok(Sources::new());
            }
            ImageOp::Atomic(op) => {
                let (id, index) = self.storage_place(call.dim, &operands)?;
                return self.resource_atomic(value, op, id, &index, operands.data);
            }
            ImageOp::Load | ImageOp::LoadMip => {
                let texture = self.texture(TextureOp::Ld, call.dim, &operands)?;
                let mut place = self.coordinates(call.dim, &operands);
                if let [level] = *operands.level {
                    place[W] = self.word(level);
                }
                self.read_texels(texture, &place)
            }
            ImageOp::Size => self.image_size(call.dim, &operands)?,
            ImageOp::QueryLod => {
                let texture = self.texture(TextureOp::GetLod, call.dim, &operands)?;
                let place = self.coordinates(call.dim, &operands);
                let levels = results(self.emit(Op::Texture(texture), 2, &place));
                smallvec![levels[1], levels[0], 0.into(), 0.into()]
            }
            ImageOp::Sample(sampling) if sampling.gathers => {
                return self.gather(sampling, call.dim, &operands, mask);
            }
            ImageOp::Sample(sampling) => self.sample(sampling, call.dim, &operands)?,
        };
        Ok(masked(&texel, mask))
    }

    fn texture(&self, op: TextureOp, dim: Dim, operands: &Operands) -> Result<Texture> {
        let mut texture = Texture::new(op, self.resource(*operands.image)?);
        if let [sampler, counts_texels] = *operands.sampler {
            texture.sampler = self.sampler(sampler)?;
            texture.normalized = [self.number(counts_texels) == Some(0); 4];
            texture.normalized[Z] &= !dim.is_layered();
        }
        Ok(texture)
    }

    /// A register with each of `values` in its channel. The other channels read as zero.
    fn channels(&self, values: &[Value]) -> [Source; 4] {
        std::array::from_fn(|at| values.get(at).map_or(Source::NONE, |&it| self.word(it)))
    }

    fn coordinates(&self, dim: Dim, operands: &Operands) -> [Source; 4] {
        let mut place = self.channels(operands.coordinates);
        match dim {
            Dim::D1Array => place.swap(Y, Z),
            Dim::D2Msaa => place.swap(Z, W),
            _ => {}
        }
        place
    }

    /// A fetch that keeps its side of stores, and waits for earlier ones.
    fn read_texels(&mut self, texture: Texture, sources: &[Source]) -> Sources {
        let inst = self.emit(Op::Texture(texture), 4, sources);
        inst.memory = Some((Memory::Global, false));
        results(inst)
    }

    /// The random-access target, and the index into it.
    fn storage_place(&self, dim: Dim, operands: &Operands) -> Result<(u8, [Source; 3])> {
        let id = self.rat_of(*operands.image)?;
        if dim.is_multisampled() {
            return Err(self.unsupported("writing a multisampled image"));
        } else if operands.level.iter().any(|&it| self.number(it) != Some(0)) {
            return Err(self.unsupported("writing a level of an image other than its first"));
        }
        let [x, y, z, _] = self.coordinates(dim, operands).map(defined);
        Ok((id, [x, y, z]))
    }

    fn image_size(&mut self, dim: Dim, operands: &Operands) -> Result<Sources> {
        let texture = self.texture(TextureOp::GetTextureResinfo, dim, operands)?;
        let level = self.word(operands.level[0]);
        let mut size = results(self.emit(Op::Texture(texture), 4, &[level]));
        if dim.is_multisampled() {
            let op = TextureOp::GetNumberOfSamples;
            let query = Op::Texture(Texture { op, ..texture });
            size[W] = results(self.emit(query, 4, &[Source::NONE]))[W];
        }
        Ok(size)
    }

    /// What gives the level of detail, where a constant level of zero needs no operand.
    fn lod(&self, sampling: Sampling, operands: &Operands) -> Result<Lod> {
        if sampling.clamps {
            return Err(self.unsupported("a clamp of the level of detail"));
        }
        let is_zero = sampling.lod == Lod::Level && self.number(operands.level[0]) == Some(0);
        Ok(if is_zero { Lod::Zero } else { sampling.lod })
    }

    fn constant_offsets(&self, dim: Dim, operands: &Operands) -> Option<[i8; 3]> {
        let packed = operands.offset.first();
        immediate_offsets(packed.map_or(Some(0), |&it| self.number(it))?, dim.axes())
    }

    fn sample(&mut self, sampling: Sampling, dim: Dim, operands: &Operands) -> Result<Sources> {
        let lod = self.lod(sampling, operands)?;
        let opcodes = sample_opcodes(lod)
            .ok_or_else(|| self.unsupported("sampling with a quad's coarse gradients"))?;
        let mut texture = self.texture(opcodes[usize::from(sampling.compares)], dim, operands)?;
        texture.offsets = self.constant_offsets(dim, operands).ok_or_else(|| {
            self.unsupported("a sample's offsets unless they are constants from -8 to 7")
        })?;
        let mut sources = Vec::from(self.coordinates(dim, operands));
        match lod {
            Lod::Level => sources[W] = self.word(operands.level[0]),
            Lod::Bias => sources[W] = self.word(operands.bias[0]),
            _ => {}
        }
        if let [reference] = *operands.reference {
            if dim == Dim::D1Array && sources[W] != Source::NONE {
                sources.swap(Y, Z);
                texture.normalized.swap(Y, Z);
            }
            let free = [W, Z].into_iter().find(|&it| sources[it] == Source::NONE);
            let free = free.ok_or_else(|| {
                self.unsupported(
                    "a comparison with a level or a bias in a 2D array, cube or volume",
                )
            })?;
            sources[free] = self.word(reference);
        }
        for steps in operands.gradients.chunks(dim.axes()) {
            sources.extend(self.channels(steps));
        }
        Ok(self.read_texels(texture, &sources))
    }

    fn gather(
        &mut self,
        sampling: Sampling,
        dim: Dim,
        operands: &Operands,
        mask: u32,
    ) -> Result<Sources> {
        use TextureOp as T;
        if !T::Gather4.exists_on(self.setting.chip) {
            return Err(self.lacks("gathers"));
        } else if self.lod(sampling, operands)? != Lod::Zero {
            return Err(self.unsupported("a gather from a level other than the first"));
        }
        let mut sources = Vec::from(self.coordinates(dim, operands));
        if let [reference] = *operands.reference {
            sources[W] = self.word(reference);
        }
        let offsets = self.constant_offsets(dim, operands);
        let opcodes = if offsets.is_some() {
            [T::Gather4, T::Gather4C]
        } else {
            let packed = self.word(operands.offset[0]);
            for first in [0, 8] {
                let top = self.alu(AluOp::LshlInt, &[packed, (32 - OFFSET_BITS - first).into()]);
                sources.push(self.alu(AluOp::AshrInt, &[top, (32 - OFFSET_BITS).into()]));
            }
            [T::Gather4O, T::Gather4CO]
        };
        let texture = Texture {
            offsets: offsets.unwrap_or_default(),
            modifier: mask.trailing_zeros() as u8,
            ..self.texture(opcodes[usize::from(sampling.compares)], dim, operands)?
        };
        let mut texels = self.read_texels(texture, &sources);
        if self.setting.chip.generation() == Generation::Evergreen {
            // It gives the first three in Y, Z and X.
            texels[..3].rotate_left(1);
        }
        Ok(texels)
    }
}
