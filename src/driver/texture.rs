//! A texture as both engines are given it: laid out for the chip, and described for the interpreter.

use std::sync::Arc;

use wavestep_interpreter::stage;
use wavestep_ir::image::Dim;
use wavestep_isa::texture::{
    Border, Filter, Image, NamedFormat, Number, Packing, Sampler, Shape, Wrap,
};
use wavestep_shaders::{Channels, TextureType};

use super::surface::{Surface, channels_of};
use super::{Buffers, picture_files};
use crate::Error;
use crate::launch::texture::{Dimension, Pixels, TextureSpec};

/// What a shader's type asks for.
pub(crate) fn dimension_of(declared: TextureType) -> Dimension {
    dimension(declared.dim, declared.is_array)
}

pub(super) fn dimension(dim: Option<Dim>, is_array: bool) -> Dimension {
    match dim {
        None => Dimension::Buffer,
        Some(Dim::D1) => Dimension::D1,
        Some(Dim::D2 | Dim::D2Msaa) => Dimension::D2,
        Some(Dim::D3) => Dimension::D3,
        Some(Dim::Cube) if is_array => Dimension::CubeArray,
        Some(Dim::Cube) => Dimension::Cube,
        Some(Dim::D1Array) => Dimension::D1Array,
        Some(Dim::D2Array | Dim::D2ArrayMsaa) => Dimension::D2Array,
    }
}

pub(super) fn check_dimension(own: Dimension, declared: Option<TextureType>) -> Result<(), Error> {
    match declared.map(dimension_of).filter(|&it| it != own) {
        Some(theirs) => Err(Error::invalid(format!(
            "the shader's texture is {}, not {}",
            theirs.name(),
            own.name()
        ))),
        None => Ok(()),
    }
}

/// Refuses a format that a shader's type cannot read.
pub(super) fn check_channels(
    format: &NamedFormat,
    declared: Option<TextureType>,
) -> Result<(), Error> {
    let noun = |channels| match channels {
        Channels::Float => "floats",
        Channels::Signed => "signed integers",
        Channels::Unsigned => "unsigned integers",
    };
    match declared.filter(|it| it.channels != channels_of(format)) {
        Some(it) => Err(Error::invalid(format!(
            "the shader reads this as {}, but {} gives {}",
            noun(it.channels),
            format.name,
            noun(channels_of(format))
        ))),
        None => Ok(()),
    }
}

/// The texels of `spec`, for a shader that has `declared` it so. With `has_mips` it gets every level
/// unless it says otherwise or has some of its own.
pub(super) fn load(
    spec: &TextureSpec,
    declared: Option<TextureType>,
    has_mips: bool,
    buffers: &Buffers,
) -> Result<Surface, Error> {
    let wanted = spec.dimension.or(declared.map(dimension_of));
    let mut surface = match &spec.pixels {
        Pixels::File(path, format) => {
            let mut surface = picture_files::read(path)?;
            let size = |it: &NamedFormat| (it.texels.bytes(), it.texels.block());
            if let Some(format) = *format {
                if size(format) != size(surface.format) {
                    return Err(Error::invalid(format!(
                        "the file's {} cannot be taken for {}",
                        surface.format.name, format.name
                    )));
                }
                surface.format = format;
            }
            let dimension = wanted.unwrap_or(surface.dimension);
            if (dimension == Dimension::D3) != (surface.dimension == Dimension::D3)
                && surface.levels > 1
            {
                surface.set_levels(1)?;
            }
            Surface {
                dimension,
                ..surface
            }
        }
        Pixels::Buffer(buffer, extent) => {
            let usual = if extent.size[2] > 1 {
                Dimension::D2Array
            } else {
                Dimension::D2
            };
            Surface::of_buffer(
                buffers.get(buffer),
                *extent,
                wanted.unwrap_or(usual),
                declared,
            )?
        }
    };
    fit_layers(&mut surface)?;
    check_channels(surface.format, declared)?;
    check_dimension(surface.dimension, declared)?;
    let is_multisampled = surface.extent.samples > 1;
    if declared.is_some_and(|it| it.dim.is_some_and(Dim::is_multisampled) != is_multisampled) {
        return Err(Error::invalid(
            "only one of this texture and the shader's is multisampled",
        ));
    }
    let is_compressed = matches!(surface.format.texels.packing, Packing::Blocks(_));
    let makes_all = has_mips && surface.levels == 1 && !is_compressed;
    surface.set_levels(spec.levels.unwrap_or(if makes_all {
        surface.most_levels()
    } else {
        surface.levels
    }))?;
    Ok(surface)
}

/// Layers may come one below the other, as in a picture of a cube's six faces.
fn fit_layers(surface: &mut Surface) -> Result<(), Error> {
    let [width, height, layers] = surface.extent.size;
    let is_cube = matches!(surface.dimension, Dimension::Cube | Dimension::CubeArray);
    if layers == 1 && surface.levels == 1 && surface.format.texels.block() == 1 {
        if is_cube && height.is_multiple_of(width) {
            surface.extent.size = [width, width, height / width];
        } else if surface.dimension == Dimension::D1Array {
            surface.extent.size = [width, 1, height];
        }
    }
    let [width, height, layers] = surface.extent.size;
    let fits = match surface.dimension {
        Dimension::D1 => height == 1 && layers == 1,
        Dimension::D1Array => height == 1,
        Dimension::D2 => layers == 1,
        Dimension::Cube => width == height && layers == 6,
        Dimension::CubeArray => width == height && layers.is_multiple_of(6),
        Dimension::D2Array | Dimension::D3 => true,
        Dimension::Buffer => false,
    };
    let takes_samples = matches!(surface.dimension, Dimension::D2 | Dimension::D2Array);
    if !fits || surface.extent.samples > 1 && !takes_samples {
        let samples = if surface.extent.samples > 1 {
            " with several samples"
        } else {
            ""
        };
        return Err(Error::invalid(format!(
            "{width} × {height} × {layers}{samples} is no {} texture",
            surface.dimension.name()
        )));
    }
    Ok(())
}

impl Surface {
    fn shapes(&self) -> (Shape, Dim) {
        match self.dimension {
            Dimension::D2 if self.extent.samples > 1 => (Shape::D2Msaa, Dim::D2Msaa),
            Dimension::D2Array if self.extent.samples > 1 => (Shape::D2ArrayMsaa, Dim::D2ArrayMsaa),
            Dimension::D1 | Dimension::Buffer => (Shape::D1, Dim::D1),
            Dimension::D2 => (Shape::D2, Dim::D2),
            Dimension::D3 => (Shape::D3, Dim::D3),
            Dimension::Cube | Dimension::CubeArray => (Shape::Cube, Dim::Cube),
            Dimension::D1Array => (Shape::D1Array, Dim::D1Array),
            Dimension::D2Array => (Shape::D2Array, Dim::D2Array),
        }
    }

    /// Its descriptor, if it lies at `address`.
    pub(super) fn image(&self, address: u64, swizzle: [u8; 4]) -> Image {
        let mut image = Image::new(
            address,
            self.shapes().0,
            self.extent.size,
            self.format.texels,
            self.levels,
            self.extent.samples,
        );
        image.select = swizzle.map(|it| {
            self.format
                .select
                .get(usize::from(it))
                .copied()
                .unwrap_or(it)
        });
        image
    }

    /// Each row, by where it starts in the chip's layout and among the surface's own bytes, and its length.
    fn rows(&self) -> impl Iterator<Item = (usize, usize, usize)> + use<> {
        let image = self.image(0, [0; 4]);
        let levels = Vec::from_iter(
            (0..self.levels).map(|it| (image.level(it), self.level(it), self.pitches(it))),
        );
        levels.into_iter().flat_map(|(place, own, [row, slice])| {
            (0..own.len()).step_by(row).map(move |at| {
                let within = (at / slice) as u64 * place.pitches[1]
                    + (at % slice / row) as u64 * place.pitches[0];
                ((place.address + within) as usize, own.start + at, row)
            })
        })
    }

    /// What the chip's memory holds for it.
    pub(super) fn laid_out(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.image(0, [0; 4]).level(self.levels - 1).end as usize];
        for (to, from, length) in self.rows() {
            bytes[to..][..length].copy_from_slice(&self.bytes[from..][..length]);
        }
        bytes
    }

    /// The reverse.
    pub(super) fn gathered(&self, laid_out: &[u8]) -> Vec<u8> {
        self.rows()
            .flat_map(|(from, _, length)| &laid_out[from..][..length])
            .copied()
            .collect()
    }

    /// The same texture, as the interpreter knows one. One that `is_stored` to is in the job's memory.
    pub(super) fn described(&self, image: &Image, is_stored: bool) -> Arc<stage::Texture> {
        let level = |number| {
            let place = image.level(number);
            let own = (
                self.level(number).start as u64,
                self.pitches(number).map(|it| it as u64),
            );
            let (start, pitches) = if is_stored {
                (place.address, place.pitches)
            } else {
                own
            };
            stage::Level {
                size: self.size(number),
                start,
                pitches,
            }
        };
        Arc::new(stage::Texture {
            dim: self.shapes().1,
            levels: (0..self.levels).map(level).collect(),
            samples: self.extent.samples,
            packing: match self.format.texels.packing {
                Packing::Channels(layout) => stage::Packing::Channels(layout.widths),
                Packing::SharedExponent => stage::Packing::SharedExponent,
                Packing::Blocks(number) => stage::Packing::Blocks(number),
            },
            number: match self.format.texels.number {
                Number::Unorm => stage::Number::Unorm,
                Number::Snorm => stage::Number::Snorm,
                Number::Uint => stage::Number::Uint,
                Number::Sint => stage::Number::Sint,
                Number::Float => stage::Number::Float,
                Number::Srgb => stage::Number::Srgb,
                Number::Uscaled | Number::Sscaled => unreachable!("no texture's format is scaled"),
            },
            select: image.select,
            bytes: (!is_stored).then(|| self.bytes.clone()),
        })
    }
}

/// The same sampler, as the interpreter knows one. `color` is what a [`Border::Register`] holds.
pub(super) fn described_sampler(sampler: Sampler, color: [u32; 4]) -> stage::Sampler {
    let border = |one: u32| match sampler.border {
        Border::TransparentBlack => [0; 4],
        Border::OpaqueBlack => [0, 0, 0, one],
        Border::OpaqueWhite => [one; 4],
        Border::Register(_) => color,
    };
    stage::Sampler {
        blends_texels: sampler.filters.map(|it| it == Filter::Linear),
        blends_levels: sampler.mip_filter.map(|it| it == Filter::Linear),
        address_modes: sampler.wrap.map(|it| match it {
            Wrap::Repeat => stage::AddressMode::Repeat,
            Wrap::Mirror => stage::AddressMode::Mirror,
            Wrap::Clamp => stage::AddressMode::Clamp,
            Wrap::Border => stage::AddressMode::Border,
            Wrap::HalfBorder => stage::AddressMode::HalfBorder,
            Wrap::MirrorClamp => stage::AddressMode::MirrorClamp,
            Wrap::MirrorBorder => stage::AddressMode::MirrorBorder,
            Wrap::MirrorHalfBorder => stage::AddressMode::MirrorHalfBorder,
        }),
        lod_range: sampler.levels,
        bias: sampler.bias,
        compare: sampler.compare,
        border: [border(1f32.to_bits()), border(1)],
        anisotropy: sampler.anisotropy,
    }
}
