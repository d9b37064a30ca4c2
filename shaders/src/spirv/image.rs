//! Samples, fetches and queries of 2D textures.

use spirv::{Dim, ImageOperands, Op};
use wavestep_ir::{Intrinsic as I, Type, Value};

use super::binary::Instruction;
use super::{Item, Lowering, Result, malformed, unsupported};
use crate::Stage;

impl Lowering<'_, '_> {
    /// Refuses all but the one kind of texture that a draw has.
    pub(super) fn check_image_type(&self, ty: &Instruction) -> Result<()> {
        let image = match ty.op {
            Op::TypeSampledImage => self.binary.definition(ty.word(0)?)?,
            _ => ty,
        };
        let (Op::TypeImage, &[scalar, dim, depth, arrayed, multisampled, sampled, ..]) =
            (image.op, &image.operands[..])
        else {
            return malformed(format!("%{} is no type of image", image.id));
        };
        let kind = match Dim::from_u32(dim) {
            Some(Dim::Dim1D) => "1D",
            Some(Dim::Dim3D) => "3D",
            Some(Dim::DimCube) => "cube",
            Some(Dim::DimRect) => "rectangle",
            Some(Dim::Dim2D) if arrayed != 0 => "array",
            Some(Dim::Dim2D) if multisampled != 0 => "multisampled",
            Some(Dim::Dim2D) if sampled == 2 => "storage",
            Some(Dim::Dim2D) if depth == 1 => "depth",
            Some(Dim::Dim2D) if self.binary.scalar_type(scalar)? != Some(Type::F32) => "integer",
            Some(Dim::Dim2D) => return Ok(()),
            _ => "buffer or subpass",
        };
        unsupported(format!("{kind} textures"))
    }

    fn bindings(
        &mut self,
        instruction: &Instruction,
        at: usize,
    ) -> Result<(Option<u32>, Option<u32>)> {
        match self.operand(instruction, at)? {
            Item::Handle { texture, sampler } => Ok((texture, sampler)),
            _ => unsupported("a texture that is not a variable of its own"),
        }
    }

    /// `OpSampledImage` or `OpImage`.
    pub(super) fn handle(&mut self, instruction: &Instruction) -> Result<Item> {
        let texture = self.bindings(instruction, 0)?.0;
        let sampler = match instruction.op {
            Op::SampledImage => self.bindings(instruction, 1)?.1,
            _ => None,
        };
        Ok(Item::Handle { texture, sampler })
    }

    pub(super) fn image(&mut self, instruction: &Instruction) -> Result<Option<Vec<Value>>> {
        use Op::*;
        let is_projected = match instruction.op {
            ImageSampleProjImplicitLod | ImageSampleProjExplicitLod => true,
            ImageSampleImplicitLod
            | ImageSampleExplicitLod
            | ImageFetch
            | ImageQuerySizeLod
            | ImageQueryLevels => false,
            _ => return Ok(None),
        };
        let (Some(texture), sampler) = self.bindings(instruction, 0)? else {
            return malformed("its first operand must be a texture");
        };
        let zero = self.shader.code.word(0);
        if instruction.op == ImageQueryLevels {
            return Ok(Some(self.shader.texture_size(texture, zero)[3..].to_vec()));
        } else if instruction.op == ImageQuerySizeLod {
            let level = self.scalar(instruction, 1)?;
            return Ok(Some(self.shader.texture_size(texture, level)[..2].to_vec()));
        }
        let place = match (&self.scalars(instruction, 1)?[..], is_projected) {
            (&[s, t, q, ..], true) => [s, t].map(|it| self.shader.divide(it, q)).to_vec(),
            (&[s, t, ..], false) => vec![s, t],
            _ => return malformed("its coordinate is too short"),
        };
        let extras = instruction.rest(3).iter().map(|&it| self.scalars_of(it));
        let extras = extras.collect::<Result<Vec<_>>>()?.concat();
        let mask =
            ImageOperands::from_bits_retain(instruction.operands.get(2).copied().unwrap_or(0));
        let (intrinsic, numbers) = match (instruction.op, mask, extras.len()) {
            (ImageFetch, ImageOperands::NONE, 0) => (I::ImageLoadMip, [place, vec![zero]]),
            (ImageFetch, ImageOperands::LOD, 1) => (I::ImageLoadMip, [place, extras]),
            (_, ImageOperands::NONE, 0) if self.shader.stage == Stage::Fragment => {
                (I::Sample, [place, extras])
            }
            (_, ImageOperands::NONE, 0) => (I::SampleLodZero, [place, extras]),
            (_, ImageOperands::BIAS, 1) => (I::SampleBias, [extras, place]),
            (_, ImageOperands::LOD, 1) => (I::SampleLod, [place, extras]),
            (_, ImageOperands::GRAD, 4) => (I::SampleGrad, [extras, place]),
            _ => return unsupported("sampling that gathers, offsets or clamps"),
        };
        let sampler = match (instruction.op, sampler) {
            (ImageFetch, _) => None,
            (_, None) => return malformed("its texture has no sampler"),
            _ => sampler,
        };
        Ok(Some(self.shader.texel(
            intrinsic,
            &numbers.concat(),
            texture,
            sampler,
        )))
    }
}
