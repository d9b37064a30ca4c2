//! Loads, stores, atomics and queries of textures, storage images and buffers of texels.

use wavestep_ir::image::{Dim, ImageCall, ImageOp};
use wavestep_ir::shader::{pixel, table};
use wavestep_ir::{BinaryOp, CastOp, Intrinsic as I, Type, Value};

use super::slots::{Handle, Usage};
use super::{Result, Shader, Update, floats, width};
use crate::{Binding, ResourceKind, Stage, TextureType};

/// WebGPU's names for SPIR-V's formats from number 1 on, and then for the one that only WGSL has.
/// A texel of 64 bits is two channels.
#[rustfmt::skip]
pub const FORMATS: [&str; 42] = [
    "rgba32float", "rgba16float", "r32float", "rgba8unorm", "rgba8snorm", "rg32float", "rg16float",
    "rg11b10ufloat", "r16float", "rgba16unorm", "rgb10a2unorm", "rg16unorm", "rg8unorm", "r16unorm",
    "r8unorm", "rgba16snorm", "rg16snorm", "rg8snorm", "r16snorm", "r8snorm",
    "rgba32sint", "rgba16sint", "rgba8sint", "r32sint", "rg32sint", "rg16sint", "rg8sint", "r16sint",
    "r8sint",
    "rgba32uint", "rgba16uint", "rgba8uint", "r32uint", "rgb10a2uint", "rg32uint", "rg16uint",
    "rg8uint", "r16uint", "r8uint",
    "rg32uint", "rg32sint", "bgra8unorm",
];

/// How many numbers name a place within one layer. For a cube they are a direction.
pub fn axes(ty: TextureType) -> usize {
    match ty.dim {
        Some(Dim::Cube) => 3,
        dim => dim.map_or(1, Dim::axes),
    }
}

impl Shader<'_> {
    pub fn texture_type(&self, texture: Handle) -> Result<TextureType> {
        let declaration = self.declaration(texture);
        match declaration.kind {
            ResourceKind::Texture(ty) => Ok(ty),
            _ => Err(format!("`{}` as a texture", declaration.name)),
        }
    }

    /// Calls an intrinsic. `operands` come before the image's descriptor, and `sampler` after it.
    pub(super) fn call_image(
        &mut self,
        call: ImageCall,
        operands: &[Value],
        image: Binding,
        sampler: &[Value],
        ty: Type,
    ) -> Result<Value> {
        let descriptor = self.descriptor(table::resource(self.slot(image)), 8);
        self.call_with_descriptor(call, operands, descriptor, sampler, ty)
    }

    fn call_with_descriptor(
        &self,
        call: ImageCall,
        operands: &[Value],
        descriptor: Value,
        sampler: &[Value],
        ty: Type,
    ) -> Result<Value> {
        let args = [operands, &[descriptor], sampler, &[self.code.word(0); 2]].concat();
        if !call.exists() || call.operands(&args).is_none() {
            let operation = call.operation();
            return Err(format!(
                "`{operation}` of this kind of image, or with these operands"
            ));
        }
        Ok(self.code.call(I::Image(call), &args, ty))
    }

    /// A level that is known to be the first needs no operand.
    fn later_level(&self, level: Option<Value>) -> Option<Value> {
        level.filter(|&it| self.code.bits_of(it) != Some(0))
    }

    /// The first `count` channels of a texel. `place` has the layer and the sample, if there are any.
    pub fn read_texel(
        &mut self,
        texture: Handle,
        place: &[Value],
        level: Option<Value>,
        ty: Type,
        count: usize,
    ) -> Result<Vec<Value>> {
        let own = self.texture_type(texture)?;
        let mut place = place.to_vec();
        if own.is_attachment {
            if self.stage != Stage::Fragment {
                return Err("a subpass's input outside a fragment shader".into());
            }
            for (axis, offset) in place.iter_mut().take(2).enumerate() {
                let centre = self.pixel_input(pixel::POSITION + axis);
                *offset =
                    (self.code).add(self.code.cast(CastOp::FpToSi, centre, Type::I32), *offset);
            }
        }
        let is_wide = width(ty) == 64;
        let words = if is_wide { 2 } else { count };
        let level = self.later_level(level);
        let channels = self.access(texture, Usage::Read, |shader, image| {
            let Some(dim) = own.dim else {
                let descriptor = shader.descriptor(table::resource(shader.slot(image)), 4);
                return Ok(shader.load_format(descriptor, place[0], words));
            };
            let op = level.map_or(ImageOp::Load, |_| ImageOp::LoadMip);
            let operands = [
                &[shader.code.word((1 << words) - 1)],
                &place[..],
                level.as_slice(),
            ]
            .concat();
            let texel =
                shader.call_image(ImageCall { op, dim }, &operands, image, &[], floats(words))?;
            Ok(shader.code.elements(texel))
        })?;
        if is_wide {
            let rest = [0, 0, 1].map(|it| self.code.bits(ty, it));
            return Ok([&[self.input_scalar(&channels, ty)], &rest[..count - 1]].concat());
        }
        Ok(channels
            .iter()
            .map(|&it| self.input_scalar(&[it], ty))
            .collect())
    }

    pub fn write_texel(
        &mut self,
        texture: Handle,
        place: &[Value],
        level: Option<Value>,
        values: &[Value],
    ) -> Result<()> {
        let own = self.texture_type(texture)?;
        let count = if width(self.code.ty(values[0])) == 64 {
            1
        } else {
            4
        };
        let channels = values.iter().take(count);
        let channels =
            Vec::from_iter(channels.flat_map(|&it| self.output_channels(it, own.channels)));
        let data = self.code.vector(&channels);
        let level = self.later_level(level);
        self.access(texture, Usage::Write, |shader, image| {
            if let Some(dim) = own.dim {
                let op = level.map_or(ImageOp::Store, |_| ImageOp::StoreMip);
                let mask = shader.code.word((1 << channels.len()) - 1);
                let operands = [&[data, mask], place, level.as_slice()].concat();
                shader.call_image(ImageCall { op, dim }, &operands, image, &[], Type::Void)?;
            } else {
                let descriptor = shader.descriptor(table::resource(shader.slot(image)), 4);
                let zero = shader.code.word(0);
                let args = [data, descriptor, place[0], zero, zero, zero];
                (shader.code).call(I::StructBufferStoreFormat, &args, Type::Void);
            }
            Ok(Vec::new())
        })?;
        Ok(())
    }

    /// Gives the old value.
    pub fn texel_atomic(
        &mut self,
        texture: Handle,
        place: &[Value],
        update: Update,
    ) -> Result<Value> {
        let own = self.texture_type(texture)?;
        let old = self.access(texture, Usage::Write, |shader, image| {
            let words = if own.dim.is_some() { 8 } else { 4 };
            let descriptor = shader.descriptor(table::resource(shader.slot(image)), words);
            Ok(vec![match own.dim {
                None => shader.buffer_atomic(descriptor, place[0], true, update)?,
                Some(dim) => shader.update_integer(update, |op, data| {
                    let call = ImageCall {
                        op: ImageOp::Atomic(op),
                        dim,
                    };
                    let ty = shader.code.ty(data[0]);
                    shader.call_with_descriptor(call, &[data, place].concat(), descriptor, &[], ty)
                })?,
            }])
        });
        Ok(old?[0])
    }

    /// The channels of [`ImageOp::Size`] that `mask` chooses, or a buffer's length.
    fn query(&mut self, texture: Handle, level: Value, mask: u32) -> Result<Vec<Value>> {
        let own = self.texture_type(texture)?;
        self.access(texture, Usage::Read, |shader, image| {
            let Some(dim) = own.dim else {
                return Ok(vec![shader.records(image)]);
            };
            let call = ImageCall {
                op: ImageOp::Size,
                dim,
            };
            let ty = floats(mask.count_ones() as usize);
            let facts =
                shader.call_image(call, &[shader.code.word(mask), level], image, &[], ty)?;
            Ok(shader.code.repack(&shader.code.elements(facts), Type::I32))
        })
    }

    /// A level's extent along each axis. A cube's is that of a face.
    pub fn texture_size(&mut self, texture: Handle, level: Option<Value>) -> Result<Vec<Value>> {
        let axes = self.texture_type(texture)?.dim.map_or(1, Dim::axes);
        self.query(texture, level.unwrap_or(self.code.word(0)), (1 << axes) - 1)
    }

    /// How many layers an array has, or how many cubes.
    pub fn texture_layers(&mut self, texture: Handle) -> Result<Value> {
        let dim = self.texture_type(texture)?.dim;
        let layers = self.query(texture, self.code.word(0), 1 << dim.map_or(1, Dim::axes))?[0];
        Ok(match dim {
            Some(Dim::Cube) => self.code.binary(BinaryOp::UDiv, layers, self.code.word(6)),
            _ => layers,
        })
    }

    /// How many levels it has, or if it is multisampled how many samples.
    pub fn texture_levels(&mut self, texture: Handle) -> Result<Value> {
        Ok(self.query(texture, self.code.word(0), 1 << 3)?[0])
    }
}
