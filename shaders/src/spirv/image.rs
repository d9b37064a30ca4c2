//! The types of images, and the instructions that sample, read, write and query them.

use spirv::{ImageOperands as Mask, Op};
use wavestep_ir::image::Dim;
use wavestep_ir::{Type, Value};

use super::binary::{Binary, Id, Instruction};
use super::{Item, Lowering, Result, malformed, unsupported};
use crate::emit::{FORMATS, Handle, Level, Sample, axes, is_float, width};
use crate::{Channels, TextureType};

/// The optional operands of an instruction.
#[derive(Default)]
struct Options {
    level: Level,
    offset: Vec<Value>,
    /// One offset for each texel of a gather.
    offsets: Vec<Value>,
    sample: Option<Value>,
    least: Option<Value>,
}

/// The instruction that a sparse one does the work of. Every texel is resident.
fn resident_form(op: Op) -> Option<Op> {
    Some(match op {
        Op::ImageSparseSampleImplicitLod => Op::ImageSampleImplicitLod,
        Op::ImageSparseSampleExplicitLod => Op::ImageSampleExplicitLod,
        Op::ImageSparseSampleDrefImplicitLod => Op::ImageSampleDrefImplicitLod,
        Op::ImageSparseSampleDrefExplicitLod => Op::ImageSampleDrefExplicitLod,
        Op::ImageSparseFetch => Op::ImageFetch,
        Op::ImageSparseGather => Op::ImageGather,
        Op::ImageSparseDrefGather => Op::ImageDrefGather,
        Op::ImageSparseRead => Op::ImageRead,
        _ => return None,
    })
}

impl Binary {
    /// What the scalars of a type are, through any arrays, matrices and vectors.
    pub(super) fn channels(&self, ty: Id) -> Result<Channels> {
        let scalar = self.innermost(ty, &[Op::TypeArray, Op::TypeMatrix, Op::TypeVector])?;
        Ok(match (scalar.op, &scalar.operands[..]) {
            (Op::TypeInt, [_, 0]) => Channels::Unsigned,
            (Op::TypeInt, _) => Channels::Signed,
            _ => Channels::Float,
        })
    }

    /// The type of an image with or without a sampler, and whether it is a rectangle.
    pub(super) fn texture_type(&self, ty: Id) -> Result<(TextureType, bool)> {
        use spirv::Dim::*;
        let image = self.innermost(ty, &[Op::TypeSampledImage])?;
        let (
            Op::TypeImage,
            &[
                scalar,
                shape,
                depth,
                arrayed,
                multisampled,
                sampled,
                format,
                ..,
            ],
        ) = (image.op, &image.operands[..])
        else {
            return malformed(format!("%{} is no type of image", image.id));
        };
        let shape = spirv::Dim::from_u32(shape);
        let dim = match (shape, arrayed != 0, multisampled != 0) {
            (Some(Dim1D), false, false) => Some(Dim::D1),
            (Some(Dim1D), true, false) => Some(Dim::D1Array),
            (Some(Dim2D | DimRect | DimSubpassData), false, false) => Some(Dim::D2),
            (Some(Dim2D | DimSubpassData), false, true) => Some(Dim::D2Msaa),
            (Some(Dim2D), true, false) => Some(Dim::D2Array),
            (Some(Dim2D), true, true) => Some(Dim::D2ArrayMsaa),
            (Some(Dim3D), false, false) => Some(Dim::D3),
            (Some(DimCube), _, false) => Some(Dim::Cube),
            (Some(DimBuffer), false, false) => None,
            (Some(DimTileImageDataEXT), ..) => return unsupported("tile images"),
            _ => return malformed(format!("no image has the shape of %{}", image.id)),
        };
        let is_attachment = shape == Some(DimSubpassData);
        let ty = TextureType {
            dim,
            is_array: arrayed != 0,
            channels: self.channels(scalar)?,
            is_depth: depth == 1,
            is_storage: sampled == 2 && !is_attachment,
            is_attachment,
            format: (format.checked_sub(1)).and_then(|it| FORMATS.get(it as usize).copied()),
        };
        Ok((ty, shape == Some(DimRect)))
    }
}

impl Lowering<'_, '_> {
    fn texture(&mut self, instruction: &Instruction) -> Result<Handle> {
        match self.operand(instruction, 0)? {
            Item::Handle {
                texture: Some(texture),
                ..
            } => Ok(texture),
            _ => malformed("its first operand must be an image"),
        }
    }

    fn sampler(&mut self, instruction: &Instruction, at: usize) -> Result<Handle> {
        match self.operand(instruction, at)? {
            Item::Handle {
                sampler: Some(sampler),
                ..
            } => Ok(sampler),
            _ => malformed(format!("operand {} must have a sampler", at + 1)),
        }
    }

    /// `OpSampledImage` or `OpImage`.
    pub(super) fn handle(&mut self, instruction: &Instruction) -> Result<Item> {
        let is_sampled = instruction.op == Op::SampledImage;
        Ok(Item::Handle {
            texture: Some(self.texture(instruction)?),
            sampler: is_sampled
                .then(|| self.sampler(instruction, 1))
                .transpose()?,
        })
    }

    /// An operand's scalars with 32 bits each.
    fn numbers(&mut self, instruction: &Instruction, at: usize) -> Result<Vec<Value>> {
        let (values, code) = (self.scalars(instruction, at)?, &self.shader.code);
        let word = |x| {
            if is_float(code.ty(x)) {
                Type::F32
            } else {
                Type::I32
            }
        };
        Ok(values
            .into_iter()
            .map(|x| code.resize(x, word(x), true))
            .collect())
    }

    /// The first `count` numbers of the coordinate.
    fn coordinate(&mut self, instruction: &Instruction, count: usize) -> Result<Vec<Value>> {
        match self.numbers(instruction, 1)?.get(..count) {
            Some(numbers) => Ok(numbers.to_vec()),
            None => malformed("its coordinate is too short"),
        }
    }

    /// `at` is the place of their mask.
    fn options(&mut self, instruction: &Instruction, mut at: usize) -> Result<Options> {
        let mask = Mask::from_bits_truncate(instruction.operands.get(at).copied().unwrap_or(0));
        let mut next = || {
            at += 1;
            self.numbers(instruction, at)
        };
        let mut options = Options::default();
        for bit in mask.iter() {
            match bit {
                Mask::BIAS => options.level = Level::Bias(next()?[0]),
                Mask::LOD => options.level = Level::Exact(next()?[0]),
                Mask::GRAD => options.level = Level::Gradients([next()?, next()?].concat()),
                Mask::CONST_OFFSET | Mask::OFFSET => options.offset = next()?,
                Mask::CONST_OFFSETS | Mask::OFFSETS => options.offsets = next()?,
                Mask::SAMPLE => options.sample = Some(next()?[0]),
                Mask::MIN_LOD => options.least = Some(next()?[0]),
                Mask::MAKE_TEXEL_AVAILABLE | Mask::MAKE_TEXEL_VISIBLE => _ = next()?,
                _ => {}
            }
        }
        Ok(options)
    }

    /// A texel's integer coordinates, and its level if one is given.
    fn texel_place(
        &mut self,
        instruction: &Instruction,
        texture: Handle,
        options: Options,
    ) -> Result<(Vec<Value>, Option<Value>)> {
        let dim = self.shader.texture_type(texture)?.dim;
        let is_multisampled = dim.is_some_and(Dim::is_multisampled);
        let count = dim.map_or(1, Dim::coordinates) - usize::from(is_multisampled);
        let mut place = self.coordinate(instruction, count)?;
        let code = &self.shader.code;
        for (number, offset) in place.iter_mut().zip(options.offset) {
            *number = code.add(*number, offset);
        }
        place.extend(is_multisampled.then(|| options.sample.unwrap_or(code.word(0))));
        Ok(match options.level {
            Level::Exact(level) => (place, Some(level)),
            _ => (place, None),
        })
    }

    pub(super) fn texel_pointer(&mut self, instruction: &Instruction) -> Result<Item> {
        let texture = self.texture(instruction)?;
        let options = Options {
            sample: Some(self.numbers(instruction, 2)?[0]),
            ..Options::default()
        };
        Ok(Item::Texel(
            texture,
            self.texel_place(instruction, texture, options)?.0,
        ))
    }

    pub(super) fn write_image(&mut self, instruction: &Instruction) -> Result<()> {
        let texture = self.texture(instruction)?;
        let options = self.options(instruction, 3)?;
        let (place, level) = self.texel_place(instruction, texture, options)?;
        let values = self.scalars(instruction, 2)?;
        Ok(self.shader.write_texel(texture, &place, level, &values)?)
    }

    pub(super) fn image(&mut self, instruction: &Instruction) -> Result<Option<Vec<Value>>> {
        let resident = resident_form(instruction.op);
        let op = resident.unwrap_or(instruction.op);
        let gives_texel = Op::ImageSampleImplicitLod as u32..=Op::ImageRead as u32;
        if !gives_texel.contains(&(op as u32)) {
            return self.query(instruction);
        }
        let mut types = self.result_types(instruction)?;
        let residency = resident.map(|_| self.shader.code.bits(types.remove(0), 0));
        let is_read = matches!(op, Op::ImageFetch | Op::ImageRead);
        let ty = match types[..] {
            [Type::I64, ..] if is_read && types.len() <= 4 => Type::I64,
            [ty, ..] if matches!(width(ty), 16 | 32) && types.len() <= 4 => ty,
            _ => return malformed("its result is no texel"),
        };
        let texture = self.texture(instruction)?;
        let texel = if is_read {
            let options = self.options(instruction, 2)?;
            let (place, level) = self.texel_place(instruction, texture, options)?;
            (self.shader).read_texel(texture, &place, level, ty, types.len())?
        } else {
            self.sample(instruction, op, ty, types.len())?
        };
        Ok(Some(residency.into_iter().chain(texel).collect()))
    }

    fn sample(
        &mut self,
        instruction: &Instruction,
        op: Op,
        ty: Type,
        count: usize,
    ) -> Result<Vec<Value>> {
        use Op::*;
        let (is_projected, compares) = match op {
            ImageSampleProjImplicitLod | ImageSampleProjExplicitLod => (true, false),
            ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod => (true, true),
            ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageDrefGather => {
                (false, true)
            }
            _ => (false, false),
        };
        let texture = self.texture(instruction)?;
        let sampler = self.sampler(instruction, 0)?;
        let own = self.shader.texture_type(texture)?;
        let mut place = self.coordinate(
            instruction,
            axes(own) + usize::from(is_projected || own.is_array),
        )?;
        let mut layer = place.split_off(axes(own)).pop();
        let has_third = compares || op == ImageGather;
        let third = has_third
            .then(|| self.numbers(instruction, 2))
            .transpose()?
            .map(|it| it[0]);
        let mut reference = third.filter(|_| compares);
        if let Some(divisor) = layer.take_if(|_| is_projected) {
            for number in place.iter_mut().chain(&mut reference) {
                *number = self.shader.divide(*number, divisor);
            }
        }
        let gather = match (op, third.and_then(|it| self.shader.code.bits_of(it))) {
            (ImageDrefGather, _) => Some(0),
            (ImageGather, channel @ Some(..4)) => channel,
            (ImageGather, _) => return malformed("its component must be a constant below 4"),
            _ => None,
        };
        let options = self.options(instruction, 2 + usize::from(has_third))?;
        let mut sample = Sample {
            place,
            layer,
            level: match options.level {
                Level::Implicit if gather.is_some() => Level::Zero,
                level => level,
            },
            least: options.least,
            reference,
            offset: options.offset,
            gather,
        };
        if options.offsets.is_empty() {
            return Ok(self.shader.sample(texture, sampler, sample, ty, count)?);
        } else if gather.is_none() || options.offsets.len() != 8 {
            return malformed("only a gather has several offsets, and it has four");
        }
        // A gather gives last the texel that its offset names.
        let one = |offset: &[Value]| {
            sample.offset = offset.to_vec();
            Ok(self
                .shader
                .sample(texture, sampler, sample.clone(), ty, 4)?[3])
        };
        options.offsets.chunks(2).map(one).collect()
    }

    fn query(&mut self, instruction: &Instruction) -> Result<Option<Vec<Value>>> {
        let values = match instruction.op {
            Op::ImageSparseTexelsResident => vec![self.shader.code.boolean(true)],
            Op::ImageQueryLevels | Op::ImageQuerySamples => {
                let texture = self.texture(instruction)?;
                vec![self.shader.texture_levels(texture)?]
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let texture = self.texture(instruction)?;
                let has_level = instruction.op == Op::ImageQuerySizeLod;
                let level = has_level
                    .then(|| self.numbers(instruction, 1))
                    .transpose()?;
                let mut size = self.shader.texture_size(texture, level.map(|it| it[0]))?;
                if self.shader.texture_type(texture)?.is_array {
                    size.push(self.shader.texture_layers(texture)?);
                }
                size
            }
            Op::ImageQueryLod => {
                let texture = self.texture(instruction)?;
                let sampler = self.sampler(instruction, 0)?;
                let place =
                    self.coordinate(instruction, axes(self.shader.texture_type(texture)?))?;
                self.shader.query_lod(texture, sampler, place)?
            }
            _ => return Ok(None),
        };
        let (ty, code) = (self.result_types(instruction)?[0], &self.shader.code);
        Ok(Some(
            values
                .into_iter()
                .map(|it| code.resize(it, ty, false))
                .collect(),
        ))
    }
}
