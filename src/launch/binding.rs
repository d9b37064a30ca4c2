//! The buffers, textures and samplers that a launch or a draw binds for its shaders.

use std::collections::BTreeSet;
use std::sync::Arc;

use wavestep_shaders::Binding;

use super::buffer::Buffers;
use super::sampler::SamplerSpec;
use super::texture::TextureSpec;
use super::{BufferSpec, Expectation, placed_string};
use crate::data::toml_node::{Node, Table};
use crate::{Error, Place};

/// The most entries of one list.
const MAX_ENTRIES: u32 = 256;
const LAST_NUMBER: u32 = 0xffff;

/// Where an entry is bound.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub binding: Binding,
    /// The shaders' name for it, which then decides its set and its number.
    pub name: Option<(String, Place)>,
}

#[derive(Clone, Debug)]
pub(crate) struct BoundBuffer {
    pub site: Site,
    pub buffer: Arc<BufferSpec>,
    /// Whether code that declares nothing may store to it.
    pub is_writable: bool,
    pub expectation: Option<Expectation>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Bindings {
    pub buffers: Vec<BoundBuffer>,
    pub textures: Vec<TextureSpec>,
    pub samplers: Vec<(Site, SamplerSpec)>,
}

pub(super) fn tables<'a>(table: &Table<'a>, key: &str, most: u32) -> Result<Vec<Table<'a>>, Error> {
    let nodes = table.optional(key, Node::list)?.unwrap_or_default();
    match nodes.get(most as usize) {
        Some(extra) => Err(extra.error(format!("`{key}` has room for {most}"))),
        None => nodes.into_iter().map(Node::table).collect(),
    }
}

impl Site {
    pub(super) const KEYS: [&str; 5] = ["binding", "uniform", "set", "group", "element"];

    pub(super) fn is_in(entry: &Table<'_>) -> bool {
        Self::KEYS.iter().any(|key| entry.get(key).is_some())
    }

    /// A binding in the same set, or a name.
    pub(super) fn beside(&self, node: Node<'_>) -> Result<Self, Error> {
        let name = node.as_str().map(|it| (it.to_owned(), node.place()));
        let number = if name.is_some() {
            self.binding.number
        } else {
            node.integer(0..=LAST_NUMBER)?
        };
        Ok(Self {
            binding: Binding {
                number,
                element: 0,
                ..self.binding
            },
            name,
        })
    }
}

/// Reads entries in turn. One that gives no place follows the one before it.
#[derive(Default)]
struct Sites {
    last: Option<Binding>,
    taken: BTreeSet<Binding>,
}

impl Sites {
    fn take(&mut self, entry: &Table<'_>) -> Result<Site, Error> {
        entry.one_of(&["binding", "uniform"])?;
        let number = |key| entry.optional(key, |node| node.integer(0..=LAST_NUMBER));
        let set = entry
            .one_of(&["set", "group"])?
            .map(|it| it.1.integer(0..=LAST_NUMBER))
            .transpose()?;
        let element = number("element")?.unwrap_or(0);
        let stated = number("binding")?;
        let last = self.last.filter(|last| set.is_none_or(|it| it == last.set));
        let binding = Binding {
            set: set
                .or(last.filter(|_| stated.is_none()).map(|it| it.set))
                .unwrap_or(0),
            number: stated.unwrap_or(last.map_or(0, |it| it.number + u32::from(element == 0))),
            element,
        };
        if !self.taken.insert(binding) {
            return Err(entry.error(format!("{binding} is not free")));
        }
        self.last = Some(binding);
        Ok(Site {
            binding,
            name: entry.optional("uniform", placed_string)?,
        })
    }
}

impl Bindings {
    pub(super) const KEYS: [&str; 2] = ["textures", "samplers"];

    /// `args` are the entries that bind buffers. In a launch they come after so many `arguments`.
    pub(super) fn read(
        table: &Table<'_>,
        args: &[Table<'_>],
        arguments: u32,
        buffers: &mut Buffers<'_>,
    ) -> Result<Self, Error> {
        let mut sites = Sites {
            last: arguments.checked_sub(1).map(Binding::new),
            ..Sites::default()
        };
        let mut bindings = Self::default();
        for entry in args {
            let site = sites.take(entry)?;
            let keys = [&Site::KEYS[..], &Expectation::KEYS, &["writable"]].concat();
            let buffer = buffers.use_or_define(entry, &site.binding.to_string(), &keys)?;
            bindings.buffers.push(BoundBuffer {
                site,
                is_writable: entry.optional("writable", Node::boolean)?.unwrap_or(false),
                expectation: Expectation::read(entry, &buffer, buffers.files)?,
                buffer,
            });
        }
        for entry in tables(table, "textures", MAX_ENTRIES)? {
            bindings.textures.push(TextureSpec::read(
                &entry,
                sites.take(&entry)?,
                None,
                buffers,
            )?);
        }
        for entry in tables(table, "samplers", MAX_ENTRIES)? {
            entry.allow("a sampler", &[&Site::KEYS[..], &SamplerSpec::KEYS].concat())?;
            bindings
                .samplers
                .push((sites.take(&entry)?, SamplerSpec::read(&entry)?));
        }
        Ok(bindings)
    }

    pub(super) fn read_for_draw(
        table: &Table<'_>,
        buffers: &mut Buffers<'_>,
    ) -> Result<Self, Error> {
        Self::read(table, &tables(table, "args", MAX_ENTRIES)?, 0, buffers)
    }

    /// Those of its buffers, its textures and then its samplers.
    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        let buffers = self.buffers.iter().map(|it| &it.site);
        buffers
            .chain(self.textures.iter().map(|it| &it.site))
            .chain(self.samplers.iter().map(|it| &it.0))
    }

    pub fn is_empty(&self) -> bool {
        self.sites().next().is_none()
    }
}
