//! A texture's texels as a launch file has them: level by level, with no gaps.

use std::ops::Range;

use wavestep_emulator::texel;
use wavestep_isa::texture::{NamedFormat, Number, Packing};
use wavestep_shaders::{Channels, TextureType};

use crate::launch::texture::{Dimension, Extent, element_type};
use crate::{Buffer, ElementType, Error};

pub(crate) struct Surface {
    pub dimension: Dimension,
    pub extent: Extent,
    pub format: &'static NamedFormat,
    pub levels: u32,
    pub bytes: Vec<u8>,
}

pub(super) fn channels_of(format: &NamedFormat) -> Channels {
    match format.texels.number {
        Number::Uint => Channels::Unsigned,
        Number::Sint => Channels::Signed,
        _ => Channels::Float,
    }
}

/// A texel's red, green, blue and alpha, as floats' bits or as integers.
pub(super) fn decode(format: &NamedFormat, bytes: &[u8]) -> [u32; 4] {
    select(
        texel::decode(format.texels, bytes),
        format.select,
        channels_of(format) == Channels::Float,
    )
}

pub(super) fn select([a, b, c, d]: [u32; 4], select: [u8; 4], is_float: bool) -> [u32; 4] {
    let one = if is_float { 1f32.to_bits() } else { 1 };
    select.map(|it| [a, b, c, d, 0, one][usize::from(it)])
}

pub(super) fn encode(format: &NamedFormat, color: [u32; 4], bytes: &mut [u8]) {
    let source = |channel| {
        format
            .select
            .iter()
            .position(|&it| it == channel)
            .map_or(0, |at| color[at])
    };
    texel::encode(format.texels, [0, 1, 2, 3].map(source), bytes);
}

/// The format of so many `channels` of a type, where nothing names one. Small integers stand for
/// fractions unless the shader reads integers.
pub(super) fn plain_format(
    ty: ElementType,
    channels: usize,
    declared: Option<TextureType>,
) -> Result<&'static NamedFormat, Error> {
    let named = declared.and_then(|it| NamedFormat::named(it.format?));
    let fits = |it: &&NamedFormat| {
        element_type(it) == ty && it.texels.bytes() as usize == channels * ty.size()
    };
    let is_fraction = ty.size() < 4 && declared.is_none_or(|it| it.channels == Channels::Float);
    let number = match ty.letter() {
        'f' => "float",
        'u' if is_fraction => "unorm",
        'u' => "uint",
        _ if is_fraction => "snorm",
        _ => "sint",
    };
    let name = format!("{}{}{number}", &"rgba"[..channels], 8 * ty.size());
    let format = named.filter(fits).or(NamedFormat::named(&name));
    format.ok_or_else(|| {
        Error::unsupported(format!("textures of {channels} × {ty} are not supported"))
    })
}

/// Doubles become floats, and three channels get a fourth that is one.
fn widened(
    buffer: &Buffer,
    channels: usize,
    declared: Option<TextureType>,
) -> Result<(&'static NamedFormat, Vec<u8>), Error> {
    let own = buffer.element_type();
    let ty = if own == ElementType::F64 {
        ElementType::F32
    } else {
        own
    };
    let format = plain_format(ty, channels.next_power_of_two(), declared)?;
    if ty == own && channels != 3 {
        return Ok((format, buffer.bytes().into()));
    }
    let mut blank = vec![0; format.texels.bytes() as usize];
    encode(
        format,
        select([0; 4], [5; 4], channels_of(format) == Channels::Float),
        &mut blank,
    );
    let mut bytes = blank.repeat(buffer.len() / channels);
    for index in 0..buffer.len() {
        let bits = if ty == own {
            buffer.get(index)
        } else {
            ty.encode_float(own.decode_float(buffer.get(index)))
        };
        let at = index / channels * blank.len() + index % channels * ty.size();
        bytes[at..][..ty.size()].copy_from_slice(&bits.to_le_bytes()[..ty.size()]);
    }
    Ok((format, bytes))
}

impl Surface {
    /// It has as many levels as the buffer holds.
    pub fn of_buffer(
        buffer: &Buffer,
        extent: Extent,
        dimension: Dimension,
        declared: Option<TextureType>,
    ) -> Result<Self, Error> {
        extent.check().map_err(Error::invalid)?;
        let (format, bytes) = match extent.format {
            Some(format) => (format, buffer.bytes().into()),
            None => widened(buffer, buffer.len() / extent.texels() as usize, declared)?,
        };
        let mut surface = Self {
            dimension,
            extent,
            format,
            levels: 1,
            bytes,
        };
        let holds = |levels: &u32| surface.level(levels - 1).end == surface.bytes.len();
        surface.levels = (1..=surface.most_levels()).find(holds).ok_or_else(|| {
            let (given, first) = (surface.bytes.len(), surface.level(0).end);
            Error::invalid(format!(
                "its first level takes {first} bytes of {}, but its buffer has {given}",
                format.name
            ))
            .help("it holds one level, or several whole ones")
        })?;
        Ok(surface)
    }

    fn is_volume(&self) -> bool {
        self.dimension == Dimension::D3
    }

    pub fn most_levels(&self) -> u32 {
        let sides = &self.extent.size[..2 + usize::from(self.is_volume())];
        let longest = sides.iter().fold(1, |longest, &it| it.max(longest));
        if self.extent.samples > 1 {
            1
        } else {
            longest.ilog2() + 1
        }
    }

    /// Where a level lies among its bytes.
    pub fn level(&self, number: u32) -> Range<usize> {
        let bytes = |level| {
            self.extent
                .level_bytes(self.format, level, self.is_volume())
        };
        let start = (0..number).map(bytes).sum();
        start..start + bytes(number)
    }

    pub fn size(&self, level: u32) -> [u32; 3] {
        self.extent.level_size(level, self.is_volume())
    }

    /// The bytes of a level's row, and of its slice.
    pub fn pitches(&self, level: u32) -> [usize; 2] {
        let [across, down, _] = self
            .size(level)
            .map(|it| it.div_ceil(self.format.texels.block()) as usize);
        let row = across * self.format.texels.bytes() as usize;
        [row, row * down]
    }

    /// Drops levels, or makes them, until it has so many.
    pub fn set_levels(&mut self, count: u32) -> Result<(), Error> {
        if count > self.most_levels() {
            return Err(Error::invalid(format!(
                "a texture of this size has at most {} levels",
                self.most_levels()
            )));
        } else if count > self.levels && matches!(self.format.texels.packing, Packing::Blocks(_)) {
            return Err(Error::unsupported(
                "smaller levels of a compressed texture cannot be made",
            )
            .help("save them in its file"));
        }
        for level in self.levels..count {
            let bytes = self.halve(level - 1);
            self.bytes.extend(bytes);
        }
        self.levels = count;
        self.bytes.truncate(self.level(count - 1).end);
        Ok(())
    }

    /// The mean of each two by two, or two by two by two. Of integers it takes the first.
    fn halve(&self, level: u32) -> Vec<u8> {
        let (texels, from) = (self.format.texels, &self.bytes[self.level(level)]);
        let (size, [width, height, _]) = (self.size(level), self.size(level + 1));
        let texel_bytes = texels.bytes() as usize;
        let halved = [true, true, self.is_volume()];
        let corners = if channels_of(self.format) == Channels::Float {
            4 << u32::from(self.is_volume())
        } else {
            1
        };
        let mut bytes = vec![0; self.level(level + 1).len()];
        for (index, to) in (0..).zip(bytes.chunks_mut(texel_bytes)) {
            let place = [
                index % width,
                index / width % height,
                index / width / height,
            ];
            let sources = (0..corners).map(|corner: u32| {
                let [x, y, z] = [0, 1, 2].map(|axis| {
                    (place[axis] << u32::from(halved[axis]) | corner >> axis & 1)
                        .min(size[axis] - 1)
                });
                &from[((z * size[1] + y) * size[0] + x) as usize * texel_bytes..][..texel_bytes]
            });
            let mut mean = [0.0; 4];
            for source in sources {
                to.copy_from_slice(source);
                for (sum, bits) in mean.iter_mut().zip(texel::decode(texels, source)) {
                    *sum += f32::from_bits(bits) / corners as f32;
                }
            }
            if corners > 1 {
                texel::encode(texels, mean.map(f32::to_bits), to);
            }
        }
        bytes
    }
}
