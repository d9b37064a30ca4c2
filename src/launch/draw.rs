//! A launch file's `[[draw]]`.

use std::sync::Arc;

use wavestep_graphics::Topology;

use super::buffer::Buffers;
use super::{
    Attribute, Bindings, BufferSpec, ExpectedPixels, Pipeline, ProgramSpec, Registers,
    placed_string, read_program, read_words,
};
use crate::data::toml_node::{Node, Table};
use crate::{ElementType, Error, Place};

#[derive(Clone, Debug)]
pub(crate) struct Draw {
    /// Vertex, then fragment.
    pub stages: [StageSpec; 2],
    pub pipeline: Pipeline,
    pub attributes: Vec<Attribute>,
    pub bindings: Bindings,
    pub expected: Vec<ExpectedPixels>,
    pub indices: Option<Arc<BufferSpec>>,
    /// The first of the vertices or indices to draw, and how many.
    pub first: u32,
    pub count: u32,
    /// It is added to each index.
    pub base_vertex: i32,
    pub first_instance: u32,
    pub instances: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct StageSpec {
    pub program: (ProgramSpec, Place),
    /// A binary for the emulator, in place of our backend's.
    pub object: Option<(ProgramSpec, Place)>,
    pub entry: Option<(String, Place)>,
    pub registers: Registers,
    pub fetch_shader: Option<Vec<u32>>,
    /// How many floats a binary leaves in its first VGPRs, where it does not export them.
    pub returns: Option<u32>,
    /// `SPI_PS_INPUT_ENA`, for code with no header.
    pub inputs: Option<u32>,
}

/// The most that a draw has in all its instances.
const MAX_VERTICES: u32 = 1 << 24;

impl Draw {
    pub(super) const KEYS: [&str; 11] = [
        "vertex",
        "fragment",
        "attributes",
        "args",
        "indices",
        "first",
        "count",
        "base_vertex",
        "first_instance",
        "instances",
        "expect",
    ];

    pub(super) fn read(table: &Table<'_>, buffers: &mut Buffers<'_>) -> Result<Self, Error> {
        let attributes = Attribute::read_all(table, buffers)?;
        let bindings = Bindings::read_for_draw(table, buffers)?;
        let indices = table.optional("indices", |node| read_indices(node, buffers))?;
        let pipeline = Pipeline::read(table, buffers)?;
        let stepped = |is_instanced| {
            attributes
                .iter()
                .filter(|it| it.is_instanced == is_instanced)
                .map(Attribute::count)
                .min()
        };
        let available = indices
            .as_ref()
            .map(|it| it.count as u32)
            .or(stepped(false));
        let (first, count) = read_range(table, ["first", "count"], available, 3)?;
        let (first_instance, instances) =
            read_range(table, ["first_instance", "instances"], stepped(true), 1)?;
        let (corners, list) = match pipeline.state.topology {
            Topology::TriangleList => (3, "a triangle list has a multiple of 3,"),
            Topology::LineList => (2, "a line list has a multiple of 2,"),
            _ => (1, "it has"),
        };
        if !count.is_multiple_of(corners)
            || u64::from(count) * u64::from(instances) > MAX_VERTICES.into()
        {
            let each = if instances == 1 {
                String::new()
            } else {
                format!(" in each of {instances} instances")
            };
            let error = table.error(format!("a draw cannot have {count} vertices{each}"));
            return Err(error.help(format!("{list} up to {MAX_VERTICES}")));
        }
        let base_vertex = table.optional("base_vertex", |node| match indices {
            Some(_) => node.integer(-(MAX_VERTICES as i32)..=MAX_VERTICES as i32),
            None => Err(node.error("a draw with no `indices` has `first` in its place")),
        })?;
        let stage = |key| StageSpec::read(table.require(key)?, buffers);
        let expected = table.optional("expect", Node::items)?.unwrap_or_default();
        let expected = expected
            .into_iter()
            .map(|it| ExpectedPixels::read(&it.table()?, pipeline.state.size, buffers.files));
        Ok(Self {
            stages: [stage("vertex")?, stage("fragment")?],
            expected: expected.collect::<Result<_, _>>()?,
            pipeline,
            attributes,
            bindings,
            indices,
            first,
            count,
            base_vertex: base_vertex.unwrap_or(0),
            first_instance,
            instances,
        })
    }

    /// The width and height of its targets.
    pub fn size(&self) -> [u32; 2] {
        self.pipeline.state.size
    }
}

/// A start and a count. By default that is all that are `available`, or where nothing says the `usual`.
fn read_range(
    table: &Table<'_>,
    keys: [&str; 2],
    available: Option<u32>,
    usual: u32,
) -> Result<(u32, u32), Error> {
    let most = available.unwrap_or(MAX_VERTICES).min(MAX_VERTICES);
    let first = table
        .optional(keys[0], |node| node.integer(0..=most))?
        .unwrap_or(0);
    let count = table.optional(keys[1], |node| node.integer(0..=most - first))?;
    Ok((
        first,
        count.unwrap_or(available.map_or(usual, |it| it - first)),
    ))
}

fn read_indices(node: Node<'_>, buffers: &mut Buffers<'_>) -> Result<Arc<BufferSpec>, Error> {
    let indices = if node.is_table() {
        buffers.use_or_define(&node.table()?, "the indices", &[])?
    } else {
        buffers.define_list(node, ElementType::U32, "the indices")?
    };
    if indices.ty.is_float() {
        Err(node.error("indices are integers"))
    } else {
        Ok(indices)
    }
}

impl StageSpec {
    fn read(node: Node<'_>, buffers: &Buffers<'_>) -> Result<Self, Error> {
        let file = |node: Node<'_>| {
            Ok((
                ProgramSpec::File(buffers.files.path(node)?.into()),
                node.place(),
            ))
        };
        if !node.is_table() {
            return Ok(Self {
                program: file(node)?,
                object: None,
                entry: None,
                registers: Registers::default(),
                fetch_shader: None,
                returns: None,
                inputs: None,
            });
        }
        let table = node.table()?;
        let keys = [
            "program",
            "words",
            "object",
            "entry",
            "fetch_shader",
            "returns",
            "inputs",
        ];
        table.allow("a stage", &[&keys[..], &Registers::KEYS].concat())?;
        let missing = || table.error("a stage needs `program` or `words`");
        Ok(Self {
            program: read_program(&table, buffers.files)?.ok_or_else(missing)?,
            object: table.optional("object", file)?,
            entry: table.optional("entry", placed_string)?,
            registers: Registers::read(&table, buffers)?,
            fetch_shader: table.optional("fetch_shader", read_words)?,
            returns: table.optional("returns", |node| node.integer(0..=132))?,
            inputs: table.optional("inputs", |node| node.integer(1..=0xffff))?,
        })
    }
}
