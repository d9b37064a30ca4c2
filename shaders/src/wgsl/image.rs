//! The types of textures, and their samples, loads and queries.

use naga::{
    Expression as E, Handle, ImageClass, ImageDimension, ImageQuery, SampleLevel, ScalarKind,
    TypeInner,
};
use wavestep_ir::image::Dim;
use wavestep_ir::{CastOp, Type, Value};

use super::{Frame, Item, Lowering, channels, scalar_type};
use crate::TextureType;
use crate::emit::{self, FORMATS, Level, Result, Sample, variant};

/// An external texture is a 2D one.
pub fn texture_type(dim: ImageDimension, is_array: bool, class: ImageClass) -> TextureType {
    let (kind, format) = match class {
        ImageClass::Sampled { kind, .. } => (kind, None),
        ImageClass::Storage { format, .. } => (naga::Scalar::from(format).kind, Some(format)),
        ImageClass::Depth { .. } | ImageClass::External => (ScalarKind::Float, None),
    };
    let name = format.map(|it| variant(&it).to_lowercase());
    TextureType {
        dim: Some(match (dim, is_array, class.is_multisampled()) {
            (ImageDimension::D1, false, _) => Dim::D1,
            (ImageDimension::D1, true, _) => Dim::D1Array,
            (ImageDimension::D2, false, false) => Dim::D2,
            (ImageDimension::D2, true, false) => Dim::D2Array,
            (ImageDimension::D2, false, true) => Dim::D2Msaa,
            (ImageDimension::D2, true, true) => Dim::D2ArrayMsaa,
            (ImageDimension::D3, ..) => Dim::D3,
            (ImageDimension::Cube, ..) => Dim::Cube,
        }),
        is_array,
        channels: channels(Some(kind)),
        is_depth: class.is_depth(),
        is_storage: format.is_some(),
        is_attachment: false,
        format: name.and_then(|name| FORMATS.into_iter().find(|&it| it == name)),
    }
}

impl<'s> Lowering<'s, '_> {
    pub(super) fn handle(
        &mut self,
        frame: &mut Frame<'s>,
        resource: Handle<E>,
    ) -> Result<emit::Handle> {
        match self.item(frame, resource)? {
            Item::Handle(handle) => Ok(handle),
            _ => Err("this kind of texture or sampler".into()),
        }
    }

    /// The scalars of those operands that are there.
    pub(super) fn joined<const N: usize>(
        &mut self,
        frame: &mut Frame<'s>,
        operands: [Option<Handle<E>>; N],
    ) -> Result<Vec<Value>> {
        let values = operands
            .into_iter()
            .flatten()
            .map(|it| self.scalars(frame, it));
        Ok(values.collect::<Result<Vec<_>>>()?.concat())
    }

    /// A layer, or a depth texture's level, is an integer that the texture unit takes as a float.
    fn float(&mut self, frame: &mut Frame<'s>, operand: Handle<E>) -> Result<Value> {
        let op = match self.type_of(frame, operand).scalar_kind() {
            Some(ScalarKind::Sint) => CastOp::SiToFp,
            _ => CastOp::UiToFp,
        };
        let value = self.scalars(frame, operand)?[0];
        Ok(self.shader.code.cast(op, value, Type::F32))
    }

    /// `result` is the expression's type.
    pub(super) fn image(
        &mut self,
        frame: &mut Frame<'s>,
        expression: &E,
        result: &TypeInner,
    ) -> Result<Vec<Value>> {
        let ty = result.scalar().map_or(Ok(Type::F32), scalar_type)?;
        let count = self.scalar_count(result) as usize;
        match *expression {
            E::ImageSample {
                image,
                sampler,
                gather,
                coordinate,
                array_index,
                offset,
                level,
                depth_ref,
                clamp_to_edge,
            } => {
                let texture = self.handle(frame, image)?;
                let sampler = self.handle(frame, sampler)?;
                let mut sample = Sample {
                    place: self.scalars(frame, coordinate)?,
                    layer: array_index.map(|it| self.float(frame, it)).transpose()?,
                    level: self.level(frame, level)?,
                    least: None,
                    reference: self.joined(frame, [depth_ref])?.pop(),
                    offset: self.joined(frame, [offset])?,
                    gather: gather.map(|it| it as u32),
                };
                if clamp_to_edge {
                    sample.place = self.shader.clamp_to_edge(texture, &sample.place)?;
                }
                self.shader.sample(texture, sampler, sample, ty, count)
            }
            E::ImageLoad {
                image,
                coordinate,
                array_index,
                sample,
                level,
            } => {
                let texture = self.handle(frame, image)?;
                let place = self.joined(frame, [Some(coordinate), array_index, sample])?;
                let level = self.joined(frame, [level])?.pop();
                self.shader.read_texel(texture, &place, level, ty, count)
            }
            E::ImageQuery { image, query } => {
                let texture = self.handle(frame, image)?;
                Ok(match query {
                    ImageQuery::Size { level } => {
                        let level = self.joined(frame, [level])?.pop();
                        self.shader.texture_size(texture, level)?
                    }
                    ImageQuery::NumLayers => vec![self.shader.texture_layers(texture)?],
                    ImageQuery::NumLevels | ImageQuery::NumSamples => {
                        vec![self.shader.texture_levels(texture)?]
                    }
                })
            }
            ref other => Err(format!("the expression `{}`", variant(other))),
        }
    }

    fn level(&mut self, frame: &mut Frame<'s>, level: SampleLevel) -> Result<Level> {
        Ok(match level {
            SampleLevel::Auto => Level::Implicit,
            SampleLevel::Zero => Level::Zero,
            SampleLevel::Exact(level) => Level::Exact(self.float(frame, level)?),
            SampleLevel::Bias(bias) => Level::Bias(self.float(frame, bias)?),
            SampleLevel::Gradient { x, y } => {
                Level::Gradients(self.joined(frame, [Some(x), Some(y)])?)
            }
        })
    }
}
