//! Textures from PNG, KTX2 and DDS files.

use std::io::Read;
use std::path::Path;

use ddsfile::{Caps2, D3D10ResourceDimension, D3DFormat, Dds, MiscFlag};
use wavestep_isa::texture::NamedFormat;

use super::surface::Surface;
use crate::launch::texture::{Dimension, Extent};
use crate::{Error, Input};

/// Each format with its number in Vulkan, and in DXGI or else 0.
#[rustfmt::skip]
const FORMATS: [(&str, u32, u32); 61] = [
    ("r8unorm", 9, 61), ("r8snorm", 10, 63), ("r8uint", 13, 62), ("r8sint", 14, 64),
    ("rg8unorm", 16, 49), ("rg8snorm", 17, 51), ("rg8uint", 20, 50), ("rg8sint", 21, 52),
    ("rgba8unorm", 37, 28), ("rgba8snorm", 38, 31), ("rgba8uint", 41, 30), ("rgba8sint", 42, 32),
    ("rgba8unorm-srgb", 43, 29), ("bgra8unorm", 44, 87), ("bgra8unorm-srgb", 50, 91),
    ("r16unorm", 70, 56), ("r16snorm", 71, 58), ("r16uint", 74, 57), ("r16sint", 75, 59), ("r16float", 76, 54),
    ("rg16unorm", 77, 35), ("rg16snorm", 78, 37), ("rg16uint", 81, 36), ("rg16sint", 82, 38), ("rg16float", 83, 34),
    ("rgba16unorm", 91, 11), ("rgba16snorm", 92, 13), ("rgba16uint", 95, 12), ("rgba16sint", 96, 14), ("rgba16float", 97, 10),
    ("r32uint", 98, 42), ("r32sint", 99, 43), ("r32float", 100, 41),
    ("rg32uint", 101, 17), ("rg32sint", 102, 18), ("rg32float", 103, 16),
    ("rgba32uint", 107, 3), ("rgba32sint", 108, 4), ("rgba32float", 109, 2),
    ("rgb10a2unorm", 64, 24), ("rgb10a2uint", 68, 25), ("rg11b10ufloat", 122, 26), ("rgb9e5ufloat", 123, 67),
    ("depth16unorm", 124, 55), ("depth32float", 126, 40), ("b5g6r5unorm", 4, 85), ("bgr5a1unorm", 8, 86),
    ("bc1-rgba-unorm", 133, 71), ("bc1-rgba-unorm-srgb", 134, 72), ("bc2-rgba-unorm", 135, 74), ("bc2-rgba-unorm-srgb", 136, 75),
    ("bc3-rgba-unorm", 137, 77), ("bc3-rgba-unorm-srgb", 138, 78), ("bc4-r-unorm", 139, 80), ("bc4-r-snorm", 140, 81),
    ("bc5-rg-unorm", 141, 83), ("bc5-rg-snorm", 142, 84), ("bc6h-rgb-ufloat", 143, 95), ("bc6h-rgb-float", 144, 96),
    ("bc7-rgba-unorm", 145, 98), ("bc7-rgba-unorm-srgb", 146, 99),
];

pub(crate) fn read(path: &Path) -> Result<Surface, Error> {
    let file = Input::from(path);
    let bytes = file.bytes()?;
    let read = match file.extension().to_ascii_lowercase().as_str() {
        "ktx2" => ktx2,
        "dds" => dds,
        _ => png,
    };
    read(&bytes).map_err(|why| Error::unreadable(path, why))
}

/// One with no bytes yet.
fn empty(
    dimension: Dimension,
    size: [u32; 3],
    format: &str,
    levels: u32,
) -> Result<Surface, String> {
    let format = NamedFormat::named(format)
        .ok_or_else(|| format!("its format {format} is not supported"))?;
    let extent = Extent {
        size,
        samples: 1,
        format: Some(format),
    };
    extent.check()?;
    let surface = Surface {
        dimension,
        extent,
        format,
        levels: levels.max(1),
        bytes: Vec::new(),
    };
    if levels > surface.most_levels() {
        return Err(format!("a texture of its size cannot have {levels} levels"));
    }
    Ok(surface)
}

fn png(bytes: &[u8]) -> Result<Surface, String> {
    let mut decoder = png::Decoder::new(std::io::Cursor::new(bytes));
    decoder.set_transformations(
        png::Transformations::normalize_to_color8() | png::Transformations::ALPHA,
    );
    let mut reader = decoder.read_info().map_err(|it| it.to_string())?;
    let (width, height) = reader.info().size();
    let mut surface = empty(Dimension::D2, [width, height, 1], "rgba8unorm", 1)?;
    let mut bytes = vec![0; reader.output_buffer_size().unwrap_or(0)];
    let frame = reader.next_frame(&mut bytes).map_err(|it| it.to_string())?;
    let texels = bytes
        .chunks(frame.color_type.samples())
        .flat_map(|it| match *it {
            [gray, alpha] => [gray, gray, gray, alpha],
            _ => [0, 1, 2, 3].map(|at| it.get(at).copied().unwrap_or(u8::MAX)),
        });
    surface.bytes.extend(texels);
    Ok(surface)
}

fn dimension(
    is_row: bool,
    is_volume: bool,
    is_cube: bool,
    is_array: bool,
) -> Result<Dimension, String> {
    let [single, array] = match (is_row, is_volume, is_cube) {
        (_, true, _) if is_cube || is_array => return Err("a volume has no layers or faces".into()),
        (_, true, _) => [Dimension::D3; 2],
        (.., true) => [Dimension::Cube, Dimension::CubeArray],
        (true, ..) => [Dimension::D1, Dimension::D1Array],
        _ => [Dimension::D2, Dimension::D2Array],
    };
    Ok(if is_array { array } else { single })
}

fn ktx2(bytes: &[u8]) -> Result<Surface, String> {
    let reader = ktx2::Reader::new(bytes).map_err(|it| it.to_string())?;
    let header = reader.header();
    let format = header
        .format
        .ok_or("it must be transcoded from Basis Universal first")?;
    let name = FORMATS
        .iter()
        .find(|it| it.1 == format.value())
        .map_or(format!("{format:?}"), |it| it.0.into());
    if ![1, 6].contains(&header.face_count) {
        return Err("a texture has 1 or 6 faces".into());
    }
    let dimension = dimension(
        header.pixel_height == 0,
        header.pixel_depth > 0,
        header.face_count == 6,
        header.layer_count > 0,
    )?;
    let slices = [header.pixel_depth, header.face_count, header.layer_count]
        .into_iter()
        .fold(1, |all: u32, it| all.saturating_mul(it.max(1)));
    let mut surface = empty(
        dimension,
        [header.pixel_width, header.pixel_height.max(1), slices],
        &name,
        header.level_count,
    )?;
    for (number, level) in (0..surface.levels).zip(reader.levels()) {
        let wanted = surface.level(number);
        match header.supercompression_scheme {
            None => surface.bytes.extend(level.data),
            Some(ktx2::SupercompressionScheme::Zstandard) => {
                let decoder = ruzstd::decoding::StreamingDecoder::new(level.data)
                    .map_err(|it| it.to_string())?;
                decoder
                    .take(wanted.len() as u64)
                    .read_to_end(&mut surface.bytes)
                    .map_err(|it| it.to_string())?;
            }
            Some(other) => return Err(format!("its supercompression {other:?} is not supported")),
        }
        if surface.bytes.len() != wanted.end {
            return Err(format!(
                "its level {number} does not have {} bytes",
                wanted.len()
            ));
        }
    }
    Ok(surface)
}

fn dds(bytes: &[u8]) -> Result<Surface, String> {
    let file = Dds::read(bytes).map_err(|it| it.to_string())?;
    let (header, newer) = (&file.header, file.header10.as_ref());
    let name = match (
        file.get_d3d_format().filter(|_| newer.is_none()),
        file.get_dxgi_format(),
    ) {
        (Some(D3DFormat::DXT1), _) => "bc1-rgba-unorm".into(),
        (Some(D3DFormat::DXT2 | D3DFormat::DXT3), _) => "bc2-rgba-unorm".into(),
        (Some(D3DFormat::DXT4 | D3DFormat::DXT5), _) => "bc3-rgba-unorm".into(),
        (Some(D3DFormat::A8R8G8B8), _) => "bgra8unorm".into(),
        (Some(D3DFormat::A8B8G8R8), _) => "rgba8unorm".into(),
        (Some(D3DFormat::R5G6B5), _) => "b5g6r5unorm".into(),
        (Some(D3DFormat::A16B16G16R16F), _) => "rgba16float".into(),
        (Some(D3DFormat::A32B32G32R32F), _) => "rgba32float".into(),
        (_, Some(format)) => FORMATS
            .iter()
            .find(|it| it.2 == format as u32)
            .map_or(format!("{format:?}"), |it| it.0.into()),
        (Some(other), None) => format!("{other:?}"),
        (None, None) => return Err("its format is not known".into()),
    };
    let is_cube = header.caps2.contains(Caps2::CUBEMAP)
        || newer.is_some_and(|it| it.misc_flag.contains(MiscFlag::TEXTURECUBE));
    let is_row = newer.is_some_and(|it| it.resource_dimension == D3D10ResourceDimension::Texture1D);
    let depth = file.get_depth().max(1);
    let elements = newer.map_or(1, |it| it.array_size.max(1));
    let layers = elements.saturating_mul(if is_cube { 6 } else { 1 });
    let size = [
        header.width,
        header.height.max(1),
        depth.saturating_mul(layers),
    ];
    let mut surface = empty(
        dimension(is_row, depth > 1, is_cube, elements > 1)?,
        size,
        &name,
        file.get_num_mipmap_levels(),
    )?;
    // It has all the levels of one layer before the next layer.
    let whole = surface.level(surface.levels - 1).end;
    let data = file
        .data
        .get(..whole)
        .ok_or_else(|| format!("it has fewer than the {whole} bytes of its texels"))?;
    for level in 0..surface.levels {
        let range = surface.level(level);
        let within = range.start / layers as usize..range.end / layers as usize;
        for layer in data.chunks(whole / layers as usize) {
            surface.bytes.extend(&layer[within.clone()]);
        }
    }
    Ok(surface)
}
