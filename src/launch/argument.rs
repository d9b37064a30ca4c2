//! A launch's `args`.

use std::sync::Arc;

use wavestep_shaders::Binding;

use super::buffer::{BufferSpec, Buffers};
use super::expect::Expectation;
use super::texture::TextureSpec;
use super::{Site, sampler};
use crate::data::toml_node::{Node, Table};
use crate::program::images;
use crate::{ElementType, Error, Place};

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub value: ArgumentValue,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub(crate) enum ArgumentValue {
    Buffer(Arc<BufferSpec>, Option<Expectation>),
    /// A scalar, vector or struct.
    Bytes(Bytes),
    /// This many bytes of local memory.
    Local(u32),
    /// An OpenCL image, which is among the launch's textures in this slot.
    Image(u32),
    /// An OpenCL sampler with these flags.
    Sampler(u32),
}

/// A value laid out by OpenCL's rules.
#[derive(Clone, Debug)]
pub(crate) struct Bytes {
    /// With the padding at its end.
    pub bytes: Vec<u8>,
    pub align: usize,
    /// The element type and count of a scalar or vector.
    pub shape: Option<(ElementType, usize)>,
}

impl Argument {
    /// A kernel's arguments, and the images among them.
    pub(super) fn read_all(
        entries: &[Table<'_>],
        buffers: &mut Buffers<'_>,
    ) -> Result<(Vec<Self>, Vec<TextureSpec>), Error> {
        let mut arguments = Vec::new();
        let mut textures = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let value = if TextureSpec::is_in(entry) {
                let slot = images::slots().nth(textures.len()).ok_or_else(|| {
                    entry.error(format!("a kernel has at most {} images", textures.len()))
                })?;
                let site = Site {
                    binding: Binding::new(slot),
                    name: None,
                };
                textures.push(TextureSpec::read(entry, site, Some(index), buffers)?);
                ArgumentValue::Image(slot)
            } else if sampler::ARGUMENT_KEYS
                .iter()
                .any(|key| entry.get(key).is_some())
            {
                ArgumentValue::Sampler(sampler::read_flags(entry)?)
            } else {
                Self::read(entry, index, buffers)?
            };
            arguments.push(Self {
                value,
                place: entry.place(),
            });
        }
        Ok((arguments, textures))
    }

    fn read(
        table: &Table<'_>,
        index: usize,
        buffers: &mut Buffers<'_>,
    ) -> Result<ArgumentValue, Error> {
        Ok(
            match table.one_of(&["local", "buffer", "value", "array", "fields"])? {
                Some(("local", node)) => {
                    table.allow("a local-memory argument", &["local"])?;
                    ArgumentValue::Local(node.integer(0..=u32::MAX)?)
                }
                Some(("buffer", node)) => {
                    let keys = [&["buffer"][..], &Expectation::KEYS].concat();
                    table.allow("a use of a named buffer", &keys)?;
                    Self::buffer(table, buffers.named(node)?, buffers)?
                }
                Some(_) => ArgumentValue::Bytes(Bytes::read(table, buffers)?),
                None => {
                    let keys = [&BufferSpec::KEYS[..], &Expectation::KEYS].concat();
                    table.allow("a buffer", &keys).map_err(|error| {
                        error.note(
                            "other kinds of argument have `value`, `fields`, `local` or `buffer`",
                        )
                    })?;
                    let buffer = buffers.define(table, &format!("argument {index}"))?;
                    Self::buffer(table, buffer, buffers)?
                }
            },
        )
    }

    fn buffer(
        table: &Table<'_>,
        buffer: Arc<BufferSpec>,
        buffers: &Buffers<'_>,
    ) -> Result<ArgumentValue, Error> {
        let expectation = Expectation::read(table, &buffer, buffers.files)?;
        Ok(ArgumentValue::Buffer(buffer, expectation))
    }
}

impl Bytes {
    /// A launch's or a draw's `push`: one value, or a list of them as a struct.
    pub(super) fn read_push(table: &Table<'_>, buffers: &Buffers<'_>) -> Result<Vec<u8>, Error> {
        let read = |node: Node<'_>| {
            if node.is_table() {
                Self::read(&node.table()?, buffers)
            } else {
                Self::read_struct(node, false, buffers)
            }
        };
        Ok(table
            .optional("push", read)?
            .map_or(Vec::new(), |it| it.bytes))
    }

    fn read(table: &Table<'_>, buffers: &Buffers<'_>) -> Result<Self, Error> {
        match table.one_of(&["value", "array", "data", "fields", "buffer"])? {
            Some(("fields", node)) => {
                table.allow("a struct", &["fields", "packed"])?;
                let packed = table.optional("packed", Node::boolean)?.unwrap_or(false);
                Self::read_struct(node, packed, buffers)
            }
            Some(("buffer", node)) => {
                table.allow("a pointer field", &["buffer"])?;
                Ok(Self {
                    bytes: buffers.addressed(node)?.address.to_le_bytes().into(),
                    align: 8,
                    shape: None,
                })
            }
            Some((key, node)) => {
                table.allow("a value", &["type", key])?;
                let ty = table.require("type")?.element_type()?;
                // An empty struct is an array of no bytes.
                let is_empty = key == "array" && node.list().is_ok_and(|it| it.is_empty());
                let mut bytes = if is_empty {
                    Vec::new()
                } else {
                    node.elements(ty)?
                };
                if key != "value" {
                    let (align, shape) = (ty.size(), None);
                    return Ok(Self {
                        bytes,
                        align,
                        shape,
                    });
                }
                // A vector takes the room of the next power of two: three elements that of four.
                let shape = Some((ty, bytes.len() / ty.size()));
                let align = bytes.len().next_power_of_two();
                bytes.resize(align, 0);
                Ok(Self {
                    bytes,
                    align,
                    shape,
                })
            }
            None => Err(table.error("a field needs `value`, `array`, `fields` or `buffer`")),
        }
    }

    fn read_struct(fields: Node<'_>, packed: bool, buffers: &Buffers<'_>) -> Result<Self, Error> {
        let (mut bytes, mut align) = (Vec::new(), 1);
        for field in fields.list()? {
            let field = Self::read(&field.table()?, buffers)?;
            if !packed {
                bytes.resize(bytes.len().next_multiple_of(field.align), 0);
                align = field.align.max(align);
            }
            bytes.extend(field.bytes);
        }
        bytes.resize(bytes.len().next_multiple_of(align), 0);
        let shape = None;
        Ok(Self {
            bytes,
            align,
            shape,
        })
    }
}
