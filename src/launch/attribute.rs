//! A draw's `attributes`.

use std::sync::Arc;

use wavestep_ir::shader::table;
use wavestep_isa::format::Format;
use wavestep_isa::texture::{NamedFormat, Number, Packing, Texels};

use super::binding::tables;
use super::buffer::Buffers;
use super::{BufferSpec, placed_string};
use crate::data::toml_node::{Node, Table};
use crate::{ElementType, Error, Place};

/// What every chip's descriptor can hold.
const MAX_STRIDE: u32 = 2044;

/// WebGPU's names for the kinds of number, which a width and a count follow, as in `unorm8x4`.
const NUMBERS: [(&str, Number); 7] = [
    ("float", Number::Float),
    ("unorm", Number::Unorm),
    ("snorm", Number::Snorm),
    ("uint", Number::Uint),
    ("sint", Number::Sint),
    ("uscaled", Number::Uscaled),
    ("sscaled", Number::Sscaled),
];

#[derive(Clone, Debug)]
pub(crate) struct Attribute {
    pub location: u32,
    pub buffer: Arc<BufferSpec>,
    pub texels: Texels,
    /// For each channel of the input: one of the element's, or 4 for zero or 5 for one.
    pub select: [u8; 4],
    /// In bytes.
    pub offset: u32,
    pub stride: u32,
    pub is_instanced: bool,
    /// The vertex shader's name for it.
    pub input: Option<(String, Place)>,
}

fn of_layout(layout: &'static Format, number: Number) -> (Texels, [u8; 4]) {
    let select = [0, 1, 2, 3].map(|at| {
        if usize::from(at) < layout.widths.len() {
            at
        } else {
            4 + u8::from(at == 3)
        }
    });
    (
        Texels {
            packing: Packing::Channels(layout),
            number,
        },
        select,
    )
}

/// One of WebGPU's formats of vertices, or of textures.
fn named_format(name: &str) -> Option<(Texels, [u8; 4])> {
    let name = if name == "unorm8x4-bgra" {
        "bgra8unorm"
    } else {
        name
    };
    if let Some(format) = NamedFormat::named(name) {
        return Some((format.texels, format.select));
    }
    let (shape, number) = NUMBERS
        .iter()
        .find_map(|it| Some((name.strip_prefix(it.0)?, it.1)))?;
    if shape == "10-10-10-2" {
        let (texels, select) = named_format("rgb10a2unorm")?;
        return (number != Number::Float).then_some((Texels { number, ..texels }, select));
    }
    let (bits, count) = shape.split_once('x').unwrap_or((shape, "1"));
    let bits = bits.parse().ok()?;
    let exists = match number {
        Number::Float => bits >= 16,
        Number::Uint | Number::Sint => bits >= 8,
        _ => matches!(bits, 8 | 16),
    };
    exists.then_some(of_layout(
        Format::uniform(count.parse().ok()?, bits)?,
        number,
    ))
}

/// The format that the buffer's type, `width` and `normalized` make.
fn plain_format(entry: &Table<'_>, ty: ElementType) -> Result<(Texels, [u8; 4]), Error> {
    let width = entry.require("width")?.integer(1..=4)?;
    let is_normalized = entry
        .optional("normalized", Node::boolean)?
        .unwrap_or(false);
    let number = match ty.letter() {
        'f' => Number::Float,
        'i' if is_normalized => Number::Snorm,
        'i' => Number::Sint,
        _ if is_normalized => Number::Unorm,
        _ => Number::Uint,
    };
    Err(entry.error(
        match (Format::uniform(width, 8 * ty.size() as u32), ty.size()) {
            (None, _) => format!("an attribute cannot hold {ty}"),
            (_, 1 | 2) if width == 3 => {
                format!("these chips cannot fetch three {ty}; pad each vertex to four")
            }
            (_, size) if is_normalized && (ty.is_float() || size == 4) => {
                "only 8- and 16-bit integers are normalized".into()
            }
            (Some(layout), _) => return Ok(of_layout(layout, number)),
        },
    ))
}

impl Attribute {
    const KEYS: [&str; 9] = [
        "width",
        "normalized",
        "format",
        "offset",
        "stride",
        "columns",
        "step",
        "location",
        "input",
    ];

    /// An entry with no `location` follows the one before it.
    pub(super) fn read_all(
        draw: &Table<'_>,
        buffers: &mut Buffers<'_>,
    ) -> Result<Vec<Self>, Error> {
        let mut all = Vec::<Self>::new();
        for entry in tables(draw, "attributes", table::ATTRIBUTES)? {
            let stated =
                entry.optional("location", |node| node.integer(0..=table::ATTRIBUTES - 1))?;
            let location = stated.unwrap_or(all.last().map_or(0, |it| it.location + 1));
            let columns = entry
                .optional("columns", |node| node.integer(1..=4))?
                .unwrap_or(1);
            let first = Self::read(&entry, location, columns, buffers)?;
            for column in 0..columns {
                let location = location + column;
                if location >= table::ATTRIBUTES || all.iter().any(|it| it.location == location) {
                    return Err(entry.error(format!("location {location} is not free")));
                }
                all.push(Self {
                    location,
                    offset: first.offset + column * first.texels.bytes(),
                    input: first.input.clone().filter(|_| column == 0),
                    ..first.clone()
                });
            }
        }
        Ok(all)
    }

    fn read(
        entry: &Table<'_>,
        location: u32,
        columns: u32,
        buffers: &mut Buffers<'_>,
    ) -> Result<Self, Error> {
        let buffer = buffers.use_or_define(entry, &format!("attribute {location}"), &Self::KEYS)?;
        entry.one_of(&["format", "normalized"])?;
        let (texels, select) = match entry.one_of(&["format", "width"])? {
            Some(("format", node)) => named_format(node.string()?)
                .filter(|it| it.0.buffer_formats().is_some())
                .ok_or_else(|| {
                    node.error("these chips cannot fetch a format of this name")
                        .help("formats have WebGPU's names, such as `float32x3`")
                })?,
            _ => plain_format(entry, buffer.ty)?,
        };
        let (bytes, align) = (columns * texels.bytes(), alignment(texels));
        let aligned = |node: Node<'_>, most| match node.integer(0..=most)? {
            bytes if u32::is_multiple_of(bytes, align) => Ok(bytes),
            _ => Err(node.error(format!("this must be a multiple of {align} bytes"))),
        };
        let offset = entry.optional("offset", |node| aligned(node, buffer.size() as u32))?;
        let stride = entry.optional("stride", |node| aligned(node, MAX_STRIDE))?;
        if stride.is_some_and(|it| it < bytes) {
            return Err(entry.error(format!("its `stride` is less than its {bytes} bytes")));
        } else if offset.or(stride).is_none() && !buffer.size().is_multiple_of(bytes as usize) {
            let width = (bytes as usize).div_ceil(buffer.ty.size());
            return Err(entry.error(format!(
                "{} elements are no whole vertices of {width}",
                buffer.count
            )));
        }
        let steps = [("vertex", false), ("instance", true)];
        Ok(Self {
            location,
            buffer,
            texels,
            select,
            offset: offset.unwrap_or(0),
            stride: stride.unwrap_or(bytes),
            is_instanced: entry
                .optional("step", |node| node.choice(&steps))?
                .unwrap_or(false),
            input: entry.optional("input", placed_string)?,
        })
    }

    /// For how many vertices or instances it has a value.
    pub fn count(&self) -> u32 {
        let spare = (self.buffer.size() as u32).checked_sub(self.offset + self.texels.bytes());
        spare.map_or(0, |it| it / self.stride + 1)
    }
}

fn alignment(texels: Texels) -> u32 {
    texels.bytes().next_power_of_two().min(4)
}
