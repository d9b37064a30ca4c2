//! Samples and gathers, with the projection of a cube's direction onto its face.

use wavestep_ir::image::{Dim, ImageCall, ImageOp, Lod, Sampling};
use wavestep_ir::shader::table;
use wavestep_ir::{BinaryOp, CastOp, FloatPredicate as F, Intrinsic as I, Type, Value};

use super::slots::{Handle, Usage};
use super::{Result, Shader, axes, floats};
use crate::{Binding, Channels, Stage};

/// What gives the level of detail.
#[derive(Clone, Default)]
pub enum Level {
    #[default]
    Implicit,
    Bias(Value),
    Zero,
    Exact(Value),
    /// Those of each axis across, and then down.
    Gradients(Vec<Value>),
}

/// The operands of a sample, all floats but the offset.
#[derive(Clone, Default)]
pub struct Sample {
    /// One number for each of the texture's [`axes`].
    pub place: Vec<Value>,
    pub layer: Option<Value>,
    pub level: Level,
    /// The least level of detail.
    pub least: Option<Value>,
    pub reference: Option<Value>,
    /// Texels along each axis, or none.
    pub offset: Vec<Value>,
    /// The channel to take of each of four texels.
    pub gather: Option<u32>,
}

impl Shader<'_> {
    /// The first `count` channels of a sample, or the four of a gather.
    pub fn sample(
        &mut self,
        texture: Handle,
        sampler: Handle,
        mut sample: Sample,
        ty: Type,
        count: usize,
    ) -> Result<Vec<Value>> {
        let has_quads = self.stage == Stage::Fragment;
        let is_implicit = matches!(sample.level, Level::Implicit | Level::Bias(_));
        let is_zero = matches!(sample.level, Level::Exact(it) if it == self.code.float(0.0));
        if is_zero || is_implicit && !has_quads || self.declaration(texture).is_rectangle {
            sample.level = Level::Zero;
        }
        let code = &self.code;
        let (lod, bias, level) = match (&sample.level, sample.least) {
            (Level::Implicit, least) => (Lod::Implicit, None, least),
            (&Level::Bias(bias), least) => (Lod::Bias, Some(bias), least),
            (Level::Gradients(_), least) => (Lod::Gradients, None, least),
            (Level::Zero, None) => (Lod::Zero, None, None),
            (Level::Zero, Some(level)) | (&Level::Exact(level), None) => {
                (Lod::Level, None, Some(level))
            }
            (&Level::Exact(level), Some(least)) => (
                Lod::Level,
                None,
                Some(code.apply(I::MaxNum, &[level, least])),
            ),
        };
        let offset = self.pack_offset(&sample.offset);
        let sampling = Sampling {
            gathers: sample.gather.is_some(),
            compares: sample.reference.is_some(),
            lod,
            clamps: level.is_some() && lod != Lod::Level,
            offsets: offset.is_some(),
        };
        let mask = sample.gather.map_or((1 << count) - 1, |it| 1 << (it & 3));
        let mut operands = vec![code.word(mask)];
        operands.extend([offset, bias, sample.reference].into_iter().flatten());
        let mut coordinates = self.coordinates(texture, &sample)?;
        if sampling.gathers && self.texture_type(texture)?.channels != Channels::Float {
            // The intrinsic gathers integers half a texel further on.
            for (x, half) in coordinates.iter_mut().zip(self.half_a_texel(texture)?) {
                *x = self.code.sub(*x, half);
            }
        }
        operands.extend(coordinates);
        operands.extend(level);
        let count = if sampling.gathers { 4 } else { count };
        let channels = self.filter(
            ImageOp::Sample(sampling),
            texture,
            sampler,
            &operands,
            count,
        )?;
        Ok(channels
            .iter()
            .map(|&it| self.input_scalar(&[it], ty))
            .collect())
    }

    /// The level that a sample at `place` would read, and its level of detail before any clamp.
    pub fn query_lod(
        &mut self,
        texture: Handle,
        sampler: Handle,
        place: Vec<Value>,
    ) -> Result<Vec<Value>> {
        if self.stage != Stage::Fragment {
            return Err("a query of the level of detail outside a fragment shader".into());
        }
        let sample = Sample {
            place,
            layer: (self.texture_type(texture)?.is_array).then(|| self.code.float(0.0)),
            ..Sample::default()
        };
        let operands = [
            vec![self.code.word(0b11)],
            self.coordinates(texture, &sample)?,
        ]
        .concat();
        self.filter(ImageOp::QueryLod, texture, sampler, &operands, 2)
    }

    /// `place`, no nearer to an edge than the centres of the first level's outer texels.
    pub fn clamp_to_edge(&mut self, texture: Handle, place: &[Value]) -> Result<Vec<Value>> {
        let margins = self.half_a_texel(texture)?;
        let code = &self.code;
        let clamp = |(&x, margin)| self.clamp(x, margin, code.sub(code.float(1.0), margin));
        Ok(place.iter().zip(margins).map(clamp).collect())
    }

    /// Along each axis of the first level, in the units of its coordinates.
    fn half_a_texel(&mut self, texture: Handle) -> Result<Vec<Value>> {
        let half = self.code.float(0.5);
        if self.declaration(texture).is_rectangle {
            return Ok(vec![half; 2]);
        }
        let size = self.texture_size(texture, None)?;
        let share = |texels| self.divide(half, self.code.cast(CastOp::UiToFp, texels, Type::F32));
        Ok(size.into_iter().map(share).collect())
    }

    fn filter(
        &mut self,
        op: ImageOp,
        texture: Handle,
        sampler: Handle,
        operands: &[Value],
        count: usize,
    ) -> Result<Vec<Value>> {
        let dim = self.texture_type(texture)?.dim;
        let dim = dim.ok_or("sampling a buffer of texels")?;
        let usage = match op {
            ImageOp::Sample(it) if it.compares => Usage::Compare,
            _ => Usage::Read,
        };
        let counts_texels = self.code.boolean(self.declaration(texture).is_rectangle);
        let with = |shader: &mut Self, image: Binding, sampler: Binding| {
            let sampler = [
                shader.descriptor(table::sampler(shader.slot(sampler)), 4),
                counts_texels,
            ];
            let texel = shader.call_image(
                ImageCall { op, dim },
                operands,
                image,
                &sampler,
                floats(count),
            )?;
            Ok(shader.code.elements(texel))
        };
        self.access(texture, usage, |shader, image| {
            if sampler == texture {
                return with(shader, image, image);
            }
            shader.access(sampler, usage, |shader, sampler| {
                with(shader, image, sampler)
            })
        })
    }

    /// Six bits in a byte for each axis. There is none for an offset that is known to be zero.
    fn pack_offset(&self, offset: &[Value]) -> Option<Value> {
        let code = &self.code;
        let mut known = 0;
        let mut fields = Vec::new();
        for (shift, &texels) in [0, 8, 16].into_iter().zip(offset) {
            if let Some(bits) = code.bits_of(texels) {
                known |= (bits & 0x3f) << shift;
            } else {
                let field = code.binary(BinaryOp::And, texels, code.word(0x3f));
                fields.push(code.binary(BinaryOp::Shl, field, code.word(shift)));
            }
        }
        fields.extend((known != 0).then(|| code.word(known)));
        (fields.into_iter()).reduce(|x, y| code.binary(BinaryOp::Or, x, y))
    }

    /// Any gradients and then the coordinates, as the texture unit takes them.
    fn coordinates(&self, texture: Handle, sample: &Sample) -> Result<Vec<Value>> {
        let ty = self.texture_type(texture)?;
        let gradients = match &sample.level {
            Level::Gradients(gradients) => &gradients[..],
            _ => &[],
        };
        Ok(match sample.place[..] {
            _ if sample.place.len() != axes(ty) => return Err("coordinates of this size".into()),
            [x, y, z] if ty.dim == Some(Dim::Cube) => {
                self.on_face([x, y, z], sample.layer, gradients)
            }
            _ => [gradients, &sample.place, sample.layer.as_slice()].concat(),
        })
    }

    fn on_face(
        &self,
        direction: [Value; 3],
        cube: Option<Value>,
        gradients: &[Value],
    ) -> Vec<Value> {
        let code = &self.code;
        let [mut face, s, t, twice_major] = [I::CubeFace, I::CubeS, I::CubeT, I::CubeMajorAxis]
            .map(|it| code.apply(it, &direction));
        let scale = code.apply(I::Rcp, &[code.apply(I::Fabs, &[twice_major])]);
        let from_centre = [s, t].map(|it| code.mul(it, scale));
        let mut numbers = Vec::new();
        for &[dx, dy, dz] in gradients.as_chunks().0 {
            let [is_x, is_not_z] = [2.0, 4.0].map(|end| code.fcmp(F::Olt, face, code.float(end)));
            let by_axis = |x, y, z| code.select(is_x, x, code.select(is_not_z, y, z));
            let is_behind = code.fcmp(F::Olt, twice_major, code.float(0.0));
            let signed = |x| code.select(is_behind, code.negate(x), x);
            let ds = by_axis(code.negate(signed(dz)), dx, signed(dx));
            let dt = by_axis(code.negate(dy), signed(dz), code.negate(dy));
            let growth = code.mul(signed(by_axis(dx, dy, dz)), code.float(2.0));
            // The quotient rule.
            let slope = |(own, place)| code.mul(code.sub(own, code.mul(place, growth)), scale);
            numbers.extend([ds, dt].into_iter().zip(from_centre).map(slope));
        }
        if let Some(cube) = cube {
            // Below zero the sum would name another face.
            let cube = code.apply(I::MaxNum, &[code.apply(I::Rint, &[cube]), code.float(0.0)]);
            face = code.add(code.mul(cube, code.float(8.0)), face);
        }
        numbers.extend(from_centre.map(|it| code.add(it, code.float(1.5))));
        numbers.push(face);
        numbers
    }
}
