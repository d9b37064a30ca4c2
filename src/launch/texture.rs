//! An entry of `textures`: a texture, a storage image or a buffer of texels.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use wavestep_isa::texture::{Image, NamedFormat, Number, Packing};

use super::binding::Site;
use super::buffer::Buffers;
use super::sampler::SamplerSpec;
use super::{BufferSpec, Expectation};
use crate::data::toml_node::{Node, Table};
use crate::{ElementType, Error, Place};

/// The most texels in a texture's first level.
pub(crate) const MAX_TEXELS: u64 = 1 << 24;

/// WebGPU's kinds of view, and a buffer of texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dimension {
    D1,
    D2,
    D3,
    Cube,
    D1Array,
    D2Array,
    CubeArray,
    Buffer,
}

const DIMENSIONS: [(&str, Dimension); 8] = [
    ("1d", Dimension::D1),
    ("2d", Dimension::D2),
    ("3d", Dimension::D3),
    ("cube", Dimension::Cube),
    ("1d-array", Dimension::D1Array),
    ("2d-array", Dimension::D2Array),
    ("cube-array", Dimension::CubeArray),
    ("buffer", Dimension::Buffer),
];

impl Dimension {
    pub fn name(self) -> &'static str {
        DIMENSIONS[self as usize].0
    }
}

/// How texels lie in a buffer: level by level, then slice by slice, then row by row, with no gaps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    /// The width, the height, and the depth or the layers.
    pub size: [u32; 3],
    /// Each is a slice of its own.
    pub samples: u32,
    /// Without one, the buffer's type and length decide.
    pub format: Option<&'static NamedFormat>,
}

#[derive(Clone, Debug)]
pub(crate) enum Pixels {
    /// A PNG, KTX2 or DDS file, and the format that its texels are taken to have.
    File(PathBuf, Option<&'static NamedFormat>),
    /// A buffer of texels needs no size, and then has that of one texel here.
    Buffer(Arc<BufferSpec>, Extent),
}

#[derive(Clone, Debug)]
pub(crate) struct TextureSpec {
    pub place: Place,
    pub site: Site,
    /// Its position among a kernel's arguments, if it is one.
    pub argument: Option<usize>,
    pub pixels: Pixels,
    /// Without one, the shader's or the file's.
    pub dimension: Option<Dimension>,
    /// How many it is to have. Those that the data lacks are made.
    pub levels: Option<u32>,
    /// For each channel of a result: one of the format's results, or 4 for zero or 5 for one.
    pub swizzle: [u8; 4],
    /// Whether code that declares nothing may store to it.
    pub is_writable: bool,
    pub expectation: Option<Expectation>,
    pub sampler: SamplerSpec,
    /// Where that is bound too, for a shader that declares it apart.
    pub sampler_site: Option<Site>,
}

pub(super) fn read_format(node: Node<'_>) -> Result<&'static NamedFormat, Error> {
    NamedFormat::named(node.string()?).ok_or_else(|| {
        node.error("no texture format has this name")
            .help("formats have WebGPU's names, such as `rgba8unorm`")
    })
}

pub(super) fn read_samples(table: &Table<'_>) -> Result<Option<u32>, Error> {
    table.optional("samples", |node| match node.integer(1..=4)? {
        count @ (1 | 4) => Ok(count),
        _ => Err(node.error("a pixel has 1 or 4 samples")),
    })
}

/// The type of a buffer that holds texels of this format.
pub(crate) fn element_type(format: &NamedFormat) -> ElementType {
    use ElementType::*;
    let texels = format.texels;
    let bits = match texels.packing {
        Packing::Channels(it)
            if it
                .widths
                .iter()
                .all(|&width| width == it.widths[0] && width >= 8) =>
        {
            it.widths[0]
        }
        Packing::Blocks(_) => return U8,
        _ => return if texels.bytes() == 2 { U16 } else { U32 },
    };
    let [unsigned, signed, float] = match bits {
        8 => [U8, I8, U8],
        16 => [U16, I16, F16],
        _ => [U32, I32, F32],
    };
    match texels.number {
        Number::Float => float,
        Number::Snorm | Number::Sint => signed,
        _ => unsigned,
    }
}

impl Extent {
    pub fn texels(&self) -> u64 {
        self.size.iter().fold(self.samples.into(), |all: u64, &it| {
            all.saturating_mul(it.into())
        })
    }

    /// The bytes of a level. Only a volume's levels have fewer slices.
    pub fn level_bytes(&self, format: &NamedFormat, level: u32, is_volume: bool) -> usize {
        let [width, height, depth] = self.level_size(level, is_volume);
        let blocks = [width, height].map(|it| it.div_ceil(format.texels.block()) as usize);
        blocks[0] * blocks[1] * (depth * self.samples * format.texels.bytes()) as usize
    }

    pub fn level_size(&self, level: u32, is_volume: bool) -> [u32; 3] {
        let [width, height, depth] = self.size.map(|it| (it >> level).max(1));
        [width, height, if is_volume { depth } else { self.size[2] }]
    }

    /// Refuses one that is empty, or past a limit.
    pub fn check(&self) -> Result<(), String> {
        let side = Image::MAX_SIZE;
        if self.size.iter().all(|it| (1..=side).contains(it)) && self.texels() <= MAX_TEXELS {
            return Ok(());
        }
        let [width, height, depth] = self.size;
        let layers = if depth == 1 {
            String::new()
        } else {
            format!(" × {depth}")
        };
        Err(format!(
            "{width} × {height}{layers} is past the limit of {MAX_TEXELS} texels, or {side} on a side"
        ))
    }
}

fn read_size(node: Node<'_>) -> Result<[u32; 3], Error> {
    let sides = node.list()?;
    if !(1..=3).contains(&sides.len()) {
        return Err(node.error("expected a width, and perhaps a height and a depth"));
    }
    let mut size = [1; 3];
    for (side, node) in size.iter_mut().zip(sides) {
        *side = node.integer(1..=Image::MAX_SIZE)?;
    }
    Ok(size)
}

fn read_swizzle(node: Node<'_>) -> Result<[u8; 4], Error> {
    let channels = node
        .string()?
        .chars()
        .map(|it| Some("rgba01".find(it)? as u8));
    let channels = channels
        .collect::<Option<Vec<_>>>()
        .and_then(|it| it.try_into().ok());
    channels.ok_or_else(|| node.error("expected four of `r`, `g`, `b`, `a`, `0` and `1`"))
}

/// What findings call a texture that has no name.
pub(crate) fn label(site: &Site, argument: Option<usize>) -> String {
    argument.map_or_else(
        || format!("texture {}", site.binding.number),
        |it| format!("argument {it}"),
    )
}

fn is_picture(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    (["png", "ktx2", "dds"].iter()).any(|it| extension.eq_ignore_ascii_case(it))
}

impl TextureSpec {
    /// Whether an entry of a kernel's `args` is an image.
    pub(super) fn is_in(entry: &Table<'_>) -> bool {
        let file = entry.get("file").and_then(Node::as_str);
        file.is_some_and(|it| is_picture(it.as_ref()))
            || ["format", "size", "dimension"]
                .iter()
                .any(|key| entry.get(key).is_some())
    }

    pub(super) fn read(
        entry: &Table<'_>,
        site: Site,
        argument: Option<usize>,
        buffers: &mut Buffers<'_>,
    ) -> Result<Self, Error> {
        let mut keys = vec!["dimension", "format", "swizzle", "writable"];
        // A kernel has its own samplers, and reads one level.
        if argument.is_none() {
            keys.extend([&["levels", "sampler"][..], &Site::KEYS, &SamplerSpec::KEYS].concat());
        }
        let format = entry.optional("format", read_format)?;
        let dimension = entry.optional("dimension", |node| node.choice(&DIMENSIONS))?;
        let levels = entry.optional("levels", |node| {
            node.integer(1..=Image::MAX_SIZE.ilog2() + 1)
        })?;
        let file = entry.optional("file", |node| buffers.files.path(node))?;
        let mut expectation = None;
        let pixels = if let Some(path) = file.filter(|it| is_picture(it)) {
            entry.allow(
                "a texture from a PNG, KTX2 or DDS file",
                &[&["file"], &keys[..]].concat(),
            )?;
            Pixels::File(path, format)
        } else {
            let keys = [&keys[..], &["size", "samples"], &Expectation::KEYS].concat();
            let label = label(&site, argument);
            let (buffer, extent) = read_buffer(entry, &label, &keys, format, buffers)?;
            expectation = Expectation::read(entry, &buffer, buffers.files)?;
            Pixels::Buffer(buffer, extent)
        };
        Ok(Self {
            place: entry.place(),
            argument,
            pixels,
            dimension,
            levels,
            swizzle: entry
                .optional("swizzle", read_swizzle)?
                .unwrap_or([0, 1, 2, 3]),
            is_writable: entry.optional("writable", Node::boolean)?.unwrap_or(false),
            expectation,
            sampler: SamplerSpec::read(entry)?,
            sampler_site: entry.optional("sampler", |node| site.beside(node))?,
            site,
        })
    }
}

/// A buffer that was defined as a texture or a target remembers its extent.
fn read_buffer(
    entry: &Table<'_>,
    label: &str,
    keys: &[&str],
    format: Option<&'static NamedFormat>,
    buffers: &mut Buffers<'_>,
) -> Result<(Arc<BufferSpec>, Extent), Error> {
    let size = entry.optional("size", read_size)?;
    let samples = read_samples(entry)?;
    let stated = size.map(|size| Extent {
        size,
        samples: samples.unwrap_or(1),
        format,
    });
    if let Some(extent) = &stated {
        extent.check().map_err(|why| entry.error(why))?;
    }
    let buffer = buffers.use_or_define_texels(entry, label, keys, format, stated)?;
    let side = |it: usize| it.min(u32::MAX as usize) as u32;
    let of_array = match *buffer.shape() {
        [height, width] | [height, width, _] => Some([side(width), side(height), 1]),
        [depth, height, width, _] => Some([width, height, depth].map(side)),
        _ => None,
    };
    let known = buffer.extent;
    let is_row = entry.get("dimension").and_then(Node::as_str) == Some(Dimension::Buffer.name());
    let size = size
        .or(known.map(|it| it.size))
        .or(of_array)
        .or(is_row.then_some([1; 3]));
    let extent = Extent {
        size: size.map_or_else(|| read_size(entry.require("size")?), Ok)?,
        samples: samples.or(known.map(|it| it.samples)).unwrap_or(1),
        format: format.or(known.and_then(|it| it.format)),
    };
    let has_channels =
        (1..=4).any(|channels| extent.texels().saturating_mul(channels) == buffer.count as u64);
    let fits = extent
        .size
        .iter()
        .all(|it| (1..=Image::MAX_SIZE).contains(it));
    if !fits || extent.format.is_none() && !is_row && !has_channels {
        let shown = &extent.size[..2 + usize::from(extent.size[2] > 1)];
        let error = entry.error(format!(
            "{} elements are no texture of {shown:?}",
            buffer.count
        ));
        return Err(error.help(format!(
            "it has 1 to 4 channels, and sides up to {}",
            Image::MAX_SIZE
        )));
    }
    Ok((buffer, extent))
}
