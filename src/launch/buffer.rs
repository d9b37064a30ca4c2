//! The buffers that a launch file defines: their first contents, names and addresses.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::addresses::{self, MAX_BUFFERS};
use super::files::Files;
use super::registers::read_dwords;
use super::texture::{Extent, element_type};
use crate::data::toml_node::{Node, Table};
use crate::data::{MAX_BUFFER_BYTES, Random, npy};
use crate::diagnostic::quoted_list;
use crate::{Buffer, ElementType, Error, Place};
use wavestep_isa::texture::{Image, NamedFormat};

/// A buffer as the launch file describes it.
#[derive(Debug)]
pub(crate) struct BufferSpec {
    /// Unique in its file, unless it is a submission's.
    pub id: usize,
    /// Only a buffer with a name outlives its launch.
    pub name: Option<String>,
    /// What findings call it.
    pub label: String,
    pub place: Place,
    pub ty: ElementType,
    pub count: usize,
    pub address: u64,
    /// Whether the file chose the address, or has stored it somewhere.
    pinned: AtomicBool,
    /// For a buffer with a name, its place among those that 32-bit pointers reach.
    pub low_offset: Option<u64>,
    pub writable: bool,
    /// If it was defined as a texture or a target.
    pub extent: Option<Extent>,
    /// If it is the driver's copy of a storage image.
    pub image: Option<Image>,
    contents: Contents,
}

#[derive(Debug)]
enum Contents {
    /// These bytes, over and over; zeros if there are none.
    Pattern(Vec<u8>),
    File(npy::Array),
    Random(Random),
}

impl BufferSpec {
    pub(super) const KEYS: [&str; 9] = [
        "type",
        "count",
        "data",
        "file",
        "random",
        "dwords",
        "name",
        "address",
        "read_only",
    ];

    /// Bytes that a driver binds beside the file's buffers, after all of which its id comes. It has
    /// made so many `earlier`.
    pub fn of_block(
        earlier: usize,
        label: String,
        ty: ElementType,
        bytes: Vec<u8>,
        place: Place,
        address: u64,
    ) -> Self {
        Self {
            id: usize::MAX / 2 + earlier,
            name: None,
            label,
            place,
            ty,
            count: bytes.len() / ty.size(),
            address,
            pinned: false.into(),
            low_offset: None,
            writable: false,
            extent: None,
            image: None,
            contents: Contents::Pattern(bytes),
        }
    }

    pub fn size(&self) -> usize {
        self.count * self.ty.size()
    }

    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.size() as u64
    }

    /// That of its `.npy` file.
    pub fn shape(&self) -> &[usize] {
        match &self.contents {
            Contents::File(array) => &array.shape,
            _ => &[],
        }
    }

    pub fn is_pinned(&self) -> bool {
        self.pinned.load(Relaxed)
    }

    /// What it holds before its first launch.
    pub fn create(&self) -> Result<Buffer, Error> {
        let buffer = match &self.contents {
            Contents::Pattern(bytes) => Buffer::repeating(self.ty, self.count, bytes),
            Contents::File(array) => array.load(),
            Contents::Random(random) => random.generate(self.ty, self.count),
        };
        buffer.map_err(|error| error.at(self.place.clone()))
    }
}

/// The buffers that are in scope while a file is read.
pub(super) struct Buffers<'a> {
    pub files: &'a Files<'a>,
    defined: usize,
    /// Each with the slot that it occupies in the address space.
    live: Vec<(usize, Arc<BufferSpec>)>,
    /// The first id of the launch that is being read.
    launch_start: usize,
    /// Where the next named buffer goes, if it must have a 32-bit address.
    low_offset: u64,
}

impl<'a> Buffers<'a> {
    pub fn new(files: &'a Files<'a>) -> Self {
        Self {
            files,
            defined: 0,
            live: Vec::new(),
            launch_start: 0,
            low_offset: 0,
        }
    }

    fn specs(&self) -> impl Iterator<Item = &Arc<BufferSpec>> {
        self.live.iter().map(|(_, spec)| spec)
    }

    /// The buffer whose name is in `node`.
    pub fn named(&self, node: Node<'_>) -> Result<Arc<BufferSpec>, Error> {
        let name = node.string()?;
        let found = self.specs().find(|spec| spec.name.as_deref() == Some(name));
        found.cloned().ok_or_else(|| {
            let names = quoted_list(self.specs().filter_map(|spec| spec.name.as_ref()));
            node.error(format!("no buffer is named `{name}` before this point"))
                .help(format!("the names so far: {names}"))
        })
    }

    /// The same, for a value that holds its address. From now on that cannot change.
    pub fn addressed(&self, node: Node<'_>) -> Result<Arc<BufferSpec>, Error> {
        (self.named(node)).inspect(|spec| spec.pinned.store(true, Relaxed))
    }

    /// Defines an entry of the file's `buffers`.
    pub fn define_shared(&mut self, table: &Table<'_>) -> Result<(), Error> {
        table.allow("a shared buffer", &BufferSpec::KEYS)?;
        table.require("name")?;
        self.define(table, "").map(drop)
    }

    /// A named buffer or a new one, from a table that may also have these `keys`.
    pub fn use_or_define(
        &mut self,
        table: &Table<'_>,
        label: &str,
        keys: &[&str],
    ) -> Result<Arc<BufferSpec>, Error> {
        self.use_or_define_texels(table, label, keys, None, None)
    }

    /// The same, where a `format` can stand for the type, and with an `extent` for the count.
    pub fn use_or_define_texels(
        &mut self,
        table: &Table<'_>,
        label: &str,
        keys: &[&str],
        format: Option<&NamedFormat>,
        extent: Option<Extent>,
    ) -> Result<Arc<BufferSpec>, Error> {
        if let Some(node) = table.get("buffer") {
            table.allow(label, &[&["buffer"], keys].concat())?;
            return self.named(node);
        }
        table.allow(label, &[&BufferSpec::KEYS, keys].concat())?;
        let bytes = extent
            .zip(format)
            .map(|(extent, format)| extent.level_bytes(format, 0, false));
        let contents = self.read_contents(table, format.map(element_type), bytes)?;
        self.define_with(table, label, contents, extent)
    }

    /// Defines the buffer whose name is in `node`, for a draw to draw into.
    pub fn define_attachment(
        &mut self,
        node: Node<'_>,
        extent: Extent,
    ) -> Result<Arc<BufferSpec>, Error> {
        let format = extent.format.expect("an attachment that is kept has one");
        let ty = element_type(format);
        let count = extent.level_bytes(format, 0, false) / ty.size();
        self.free_name(node)?;
        let (slot, mut spec) =
            self.unplaced(node.place(), "", (ty, count, Contents::Pattern(Vec::new())))?;
        spec.extent = Some(extent);
        self.give_name(&mut spec, node.string()?);
        Ok(self.add((slot, spec)))
    }

    /// A later launch may give a name to another buffer.
    fn free_name(&mut self, node: Node<'_>) -> Result<(), Error> {
        if let Ok(earlier) = self.named(node) {
            if earlier.id >= self.launch_start {
                let help = "to pass that buffer, write `{ buffer = NAME }`";
                return Err(node.error("another buffer has this name").help(help));
            }
            self.live.retain(|(_, spec)| spec.id != earlier.id);
        }
        Ok(())
    }

    fn give_name(&mut self, spec: &mut BufferSpec, name: &str) {
        spec.name = Some(name.into());
        spec.label = format!("buffer `{name}`");
        spec.low_offset = Some(self.low_offset);
        self.low_offset += addresses::low_span(spec.size());
    }

    /// Defines a buffer that holds a plain list.
    pub fn define_list(
        &mut self,
        node: Node<'_>,
        ty: ElementType,
        label: &str,
    ) -> Result<Arc<BufferSpec>, Error> {
        let bytes = node.elements(ty)?;
        let spec = self.unplaced(
            node.place(),
            label,
            (ty, bytes.len() / ty.size(), Contents::Pattern(bytes)),
        )?;
        Ok(self.add(spec))
    }

    /// A writable buffer with no name, and the first free slot, where it lies.
    fn unplaced(
        &self,
        place: Place,
        label: &str,
        (ty, count, contents): (ElementType, usize, Contents),
    ) -> Result<(usize, BufferSpec), Error> {
        let Some(slot) =
            (0..MAX_BUFFERS).find(|slot| self.live.iter().all(|(used, _)| used != slot))
        else {
            return Err(Error::invalid(format!(
                "a launch has at most {MAX_BUFFERS} buffers, named ones included"
            ))
            .at(place));
        };
        let spec = BufferSpec {
            id: self.defined,
            name: None,
            label: label.into(),
            place,
            ty,
            count,
            address: addresses::of_slot(slot),
            pinned: false.into(),
            low_offset: None,
            writable: true,
            extent: None,
            image: None,
            contents,
        };
        Ok((slot, spec))
    }

    fn add(&mut self, (slot, spec): (usize, BufferSpec)) -> Arc<BufferSpec> {
        self.defined += 1;
        Arc::clone(&self.live.push_mut((slot, Arc::new(spec))).1)
    }

    /// Defines a buffer, which findings call `label` unless it has a name.
    pub fn define(&mut self, table: &Table<'_>, label: &str) -> Result<Arc<BufferSpec>, Error> {
        self.define_with(table, label, self.read_contents(table, None, None)?, None)
    }

    fn define_with(
        &mut self,
        table: &Table<'_>,
        label: &str,
        contents: (ElementType, usize, Contents),
        extent: Option<Extent>,
    ) -> Result<Arc<BufferSpec>, Error> {
        let name = table.optional("name", Node::string)?;
        table.optional("name", |node| self.free_name(node))?;
        let (slot, mut spec) = self.unplaced(table.place(), label, contents)?;
        if let Some(node) = table.get("address") {
            (spec.address, spec.pinned) = (node.integer(0..=u64::MAX)?, true.into());
            addresses::check_chosen(spec.address, spec.size()).map_err(|why| node.error(why))?;
        }
        if let Some(name) = name {
            self.give_name(&mut spec, name);
        }
        spec.extent = extent;
        spec.writable = table.optional("read_only", Node::boolean)? != Some(true);
        Ok(self.add((slot, spec)))
    }

    /// Gives every buffer that the launch can reach, and forgets those without a name.
    pub fn end_launch(&mut self) -> Vec<Arc<BufferSpec>> {
        let reachable = self.specs().cloned().collect();
        self.live.retain(|(_, spec)| spec.name.is_some());
        self.launch_start = self.defined;
        reachable
    }

    /// A texture's format gives a `usual` type, and its size the `least` bytes.
    fn read_contents(
        &self,
        table: &Table<'_>,
        usual: Option<ElementType>,
        least: Option<usize>,
    ) -> Result<(ElementType, usize, Contents), Error> {
        let origin = table.one_of(&["data", "file", "random", "dwords"])?;
        let ty = match (table.get("type"), origin) {
            (None, Some(("dwords", _))) => ElementType::U32,
            (None, Some(("file", node))) => open_file(node, self.files)?.ty,
            (None, _) if let Some(ty) = usual => ty,
            _ => table.require("type")?.element_type()?,
        };
        let count = table.optional("count", |node| {
            node.integer(0..=MAX_BUFFER_BYTES / ty.size())
                .map_err(|error| {
                    error.note(format!(
                        "a buffer holds at most {} GiB",
                        MAX_BUFFER_BYTES >> 30
                    ))
                })
        })?;
        let least = least.map(|it| it.div_ceil(ty.size()));
        let (count, contents) = match origin {
            Some(("file", node)) => {
                let array = open_array(node, self.files, ty, count)?;
                (Some(array.count), Contents::File(array))
            }
            Some(("random", node)) => (count, Contents::Random(read_random(node, ty)?)),
            Some((key, node)) => {
                let bytes = match key {
                    "data" => node.elements(ty)?,
                    _ => bytemuck::cast_slice(&read_dwords(node, self)?).to_vec(),
                };
                let given = bytes.len().div_ceil(ty.size());
                check_fits(node, given, count.unwrap_or(given))?;
                (count.or(Some(given).max(least)), Contents::Pattern(bytes))
            }
            None => (count, Contents::Pattern(Vec::new())),
        };
        let count = match (
            count.or(least),
            table.get("expect"),
            table.get("expect_file"),
        ) {
            (Some(count), ..) => count,
            (None, Some(node), _) => node.items()?.len(),
            (None, None, Some(node)) => open_array(node, self.files, ty, None)?.count,
            (None, None, None) => {
                let error = table.error("this buffer has no size");
                return Err(error.help("give it `count`, `data` or `file`; a scalar has `value`"));
            }
        };
        Ok((ty, count, contents))
    }
}

/// Refuses a list that would be cut short.
pub(super) fn check_fits(list: Node<'_>, given: usize, count: usize) -> Result<(), Error> {
    if given > count {
        return Err(list.error(format!(
            "{given} elements do not fit in a buffer of {count}"
        )));
    }
    Ok(())
}

fn open_file(node: Node<'_>, files: &Files<'_>) -> Result<npy::Array, Error> {
    npy::Array::open(&files.path(node)?).map_err(|error| error.at(node.place()))
}

/// Opens the `.npy` file that `node` names, which must agree with the buffer.
pub(super) fn open_array(
    node: Node<'_>,
    files: &Files<'_>,
    ty: ElementType,
    count: Option<usize>,
) -> Result<npy::Array, Error> {
    let name = node.string()?;
    let array = open_file(node, files)?;
    if array.ty != ty {
        let error = node.error(format!("{name} holds {}, but the buffer is {ty}", array.ty));
        let dtype = format!("{}{}", ty.letter(), ty.size());
        return Err(error.help(format!(
            "change `type`, or save `array.astype(\"{dtype}\")`"
        )));
    }
    match count {
        Some(count) if count != array.count => Err(node.error(format!(
            "{name} has {} elements, but the buffer has {count}",
            array.count
        ))),
        _ => Ok(array),
    }
}

fn read_random(node: Node<'_>, ty: ElementType) -> Result<Random, Error> {
    let table = node.table()?;
    table.allow("`random`", &["seed", "min", "max"])?;
    let seed = table.require("seed")?.integer(0..=u64::MAX)?;
    if ty.is_float() {
        let min = table.optional("min", Node::float)?.unwrap_or(0.0);
        let max = table.optional("max", Node::float)?.unwrap_or(1.0);
        if min.is_finite() && max.is_finite() && min <= max {
            return Ok(Random::Floats { seed, min, max });
        }
    } else {
        let bound = |key| table.optional(key, |node| node.integer(ty.range()));
        let min = bound("min")?.unwrap_or(*ty.range().start());
        let max = bound("max")?.unwrap_or(*ty.range().end());
        if min <= max {
            return Ok(Random::Integers { seed, min, max });
        }
    }
    Err(node.error("`min` and `max` must be finite and in that order"))
}
