//! What a draw draws into: its `targets`, and its depth and stencil.

use std::sync::Arc;

use wavestep_isa::texture::{Image, NamedFormat, Packing};

use super::BufferSpec;
use super::buffer::Buffers;
use super::sampler::numbers;
use super::texture::{Extent, read_format};
use crate::Error;
use crate::data::toml_node::{Node, Table};

#[derive(Clone, Debug, Default)]
pub(crate) struct Attachment {
    /// Without one, a colour target holds floats or integers as its shader exports them.
    pub format: Option<&'static NamedFormat>,
    /// What it starts as. Without that it has what `kept` has, or else its default.
    pub clear: Option<[f64; 4]>,
    pub kept: Option<Kept>,
}

/// The part of a named buffer that holds an attachment from one draw to the next.
#[derive(Clone, Debug)]
pub(crate) struct Kept {
    pub buffer: Arc<BufferSpec>,
    /// Whether this draw defines that, and so starts every layer.
    pub is_new: bool,
    pub layer: u32,
    /// One if the samples of a pixel are resolved.
    pub samples: u32,
}

/// What a draw has in common among its attachments.
#[derive(Clone, Copy)]
pub(super) struct Canvas {
    pub size: [u32; 2],
    pub samples: u32,
}

impl Attachment {
    pub(super) const KEYS: [&str; 5] = ["name", "buffer", "layers", "layer", "clear"];

    /// A colour target.
    pub(super) fn read_color(
        entry: &Table<'_>,
        canvas: Canvas,
        buffers: &mut Buffers<'_>,
    ) -> Result<Self, Error> {
        let format = entry.optional("format", |node| match read_format(node)? {
            format if matches!(format.texels.packing, Packing::Channels(_)) => Ok(format),
            _ => Err(node.error("nothing can be drawn in this format")),
        })?;
        let resolves = entry.optional("resolve", Node::boolean)?.unwrap_or(true);
        let canvas = Canvas {
            samples: if resolves { 1 } else { canvas.samples },
            ..canvas
        };
        let clear = entry.optional("clear", numbers)?;
        Ok(Self {
            clear,
            ..Self::read(entry, format, "rgba32float", canvas, buffers)?
        })
    }

    /// Depth or stencil, which have one channel of this format.
    pub(super) fn read_plane(
        entry: &Table<'_>,
        format: &str,
        canvas: Canvas,
        buffers: &mut Buffers<'_>,
    ) -> Result<Self, Error> {
        let clear = entry.optional("clear", |node| match format {
            "stencil8" => node.integer(0..=u8::MAX).map(f64::from),
            _ => numbers(node).map(|[value]| value),
        })?;
        Ok(Self {
            clear: clear.map(|it| [it; 4]),
            ..Self::read(entry, NamedFormat::named(format), format, canvas, buffers)?
        })
    }

    fn read(
        entry: &Table<'_>,
        format: Option<&'static NamedFormat>,
        usual: &str,
        Canvas {
            size: [width, height],
            samples,
        }: Canvas,
        buffers: &mut Buffers<'_>,
    ) -> Result<Self, Error> {
        let usual = NamedFormat::named(usual).expect("it is a format's name");
        entry.one_of(&["buffer", "layers"])?;
        let layers = entry
            .optional("layers", |node| node.integer(1..=Image::MAX_SIZE))?
            .unwrap_or(1);
        let mut extent = Extent {
            size: [width, height, layers],
            samples,
            format: format.or(Some(usual)),
        };
        let (buffer, is_new) = match entry.one_of(&["name", "buffer"])? {
            Some(("name", node)) => {
                extent.check().map_err(|why| node.error(why))?;
                (buffers.define_attachment(node, extent)?, true)
            }
            Some((_, node)) => (buffers.named(node)?, false),
            None => {
                if let Some(node) = entry.get("layers").or(entry.get("layer")) {
                    return Err(node.error("only what has a `name` or a `buffer` has layers"));
                }
                return Ok(Self {
                    format,
                    ..Self::default()
                });
            }
        };
        if let Some(known) = buffer.extent {
            extent.size[2] = known.size[2];
            extent.samples = known.samples;
            extent.format = format.or(known.format).or(extent.format);
        }
        let format = extent.format.unwrap_or(usual);
        let has_size = buffer.extent.is_none_or(|it| it.size == extent.size);
        if !has_size
            || !matches!(format.texels.packing, Packing::Channels(_))
            || buffer.size() < extent.level_bytes(format, 0, false)
            || !buffer.writable
        {
            return Err(entry.error(format!(
                "{} cannot take {width} × {height} pixels of {}",
                buffer.label, format.name
            )));
        }
        let layer = entry
            .optional("layer", |node| node.integer(0..=extent.size[2] - 1))?
            .unwrap_or(0);
        Ok(Self {
            format: Some(format),
            clear: None,
            kept: Some(Kept {
                buffer,
                is_new,
                layer,
                samples: extent.samples,
            }),
        })
    }
}
