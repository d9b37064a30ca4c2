//! What a launch or a draw gives a shader by name: `uniforms` and `constants`.

use std::collections::{BTreeMap, BTreeSet};

use wavestep_shaders::{Binding, Constants, Interface, Number, Uniform};

use crate::data::toml_node::{Node, Table};
use crate::diagnostic::quoted_list;
use crate::{Error, Place};

/// The most bytes of a block that is made from names.
const MAX_BLOCK_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Default)]
pub(crate) struct Named {
    uniforms: Vec<Given>,
    constants: Vec<Given>,
}

#[derive(Clone, Debug)]
struct Given {
    /// As OpenGL names it, such as `lights[1].color`.
    name: String,
    numbers: Vec<Number>,
    place: Place,
}

/// The memory in which shaders find what was given by name.
pub(crate) struct Blocks {
    pub push: Vec<u8>,
    /// By binding.
    pub buffers: BTreeMap<Binding, Vec<u8>>,
    written: BTreeSet<Option<Binding>>,
}

impl Named {
    pub(super) fn read(table: &Table<'_>) -> Result<Self, Error> {
        let mut named = Self::default();
        if let Some(node) = table.get("uniforms") {
            node.table()?;
            flatten(String::new(), node, &mut named.uniforms)?;
        }
        for (name, place, node) in table
            .optional("constants", Node::table)?
            .iter()
            .flat_map(Table::entries)
        {
            named.constants.push(Given {
                name: name.into(),
                numbers: vec![node.number()?],
                place,
            });
        }
        Ok(named)
    }

    pub fn constants(&self) -> Constants {
        self.constants
            .iter()
            .map(|it| (it.name.clone(), it.numbers[0]))
            .collect()
    }

    /// Writes the uniforms over `push`, and over zeros in each other block that has one of them.
    pub fn lay_out(&self, interfaces: &[&Interface], push: &[u8]) -> Result<Blocks, Error> {
        let constants = || interfaces.iter().flat_map(|it| &it.constants);
        if let Some(given) = self
            .constants
            .iter()
            .find(|given| !constants().any(|it| *it == given.name))
        {
            return Err(given.unknown("constant", constants()));
        }
        let mut blocks = Blocks {
            push: push.into(),
            buffers: BTreeMap::new(),
            written: BTreeSet::new(),
        };
        let uniforms = || interfaces.iter().flat_map(|it| &it.uniforms);
        // Either stage may have the initializer of a uniform that both declare.
        let initialized = uniforms().filter(|it| !it.initial.is_empty());
        let initial: BTreeMap<_, _> = initialized.map(|it| (&it.name, &it.initial[..])).collect();
        for uniform in uniforms().filter(|it| it.is_loose) {
            blocks.write(uniform, initial.get(&uniform.name).unwrap_or(&&[][..]))?;
        }
        let indices: Vec<_> = interfaces.iter().map(|it| index(&it.uniforms)).collect();
        for given in &self.uniforms {
            let mut meanings = indices
                .iter()
                .filter_map(|it| it.get(given.name.as_str()))
                .peekable();
            if meanings.peek().is_none() {
                return Err(given.unknown("uniform", uniforms().map(|it| &it.name)));
            }
            meanings.try_for_each(|parts| {
                given
                    .write(parts, &mut blocks)
                    .map_err(|it| it.at(given.place.clone()))
            })?;
        }
        // The rest of a block that is given in part is zeros.
        let is_made = |it: &&Uniform| blocks.written.contains(&it.binding);
        for uniform in Vec::from_iter(uniforms().filter(is_made)) {
            blocks.write(uniform, &[])?;
        }
        Ok(blocks)
    }
}

/// The uniforms that each name stands for: one, or all those of an array or a struct.
fn index(uniforms: &[Uniform]) -> BTreeMap<&str, Vec<&Uniform>> {
    let mut index = BTreeMap::<_, Vec<_>>::new();
    for uniform in uniforms {
        let wholes = uniform
            .name
            .match_indices(['.', '['])
            .map(|(end, _)| &uniform.name[..end]);
        for name in wholes.chain([uniform.name.as_str()]) {
            index.entry(name).or_default().push(uniform);
        }
    }
    index
}

/// A table gives a struct's members, and a list of tables an array of structs.
fn flatten(name: String, node: Node<'_>, all: &mut Vec<Given>) -> Result<(), Error> {
    if node.is_table() {
        let dot = if name.is_empty() { "" } else { "." };
        return (node.table()?.entries())
            .try_for_each(|(key, _, member)| flatten(format!("{name}{dot}{key}"), member, all));
    }
    let (items, mut numbers) = (node.items()?, Vec::new());
    if items.iter().any(|it| it.is_table()) {
        return (items.into_iter().enumerate())
            .try_for_each(|(at, item)| flatten(format!("{name}[{at}]"), item, all));
    }
    let mut pending = vec![node];
    while let Some(next) = pending.pop() {
        match next.list() {
            Ok(inner) => pending.extend(inner.into_iter().rev()),
            Err(_) => numbers.push(next.number()?),
        }
    }
    all.push(Given {
        name,
        numbers,
        place: node.place(),
    });
    Ok(())
}

impl Given {
    fn unknown<'n>(&self, kind: &str, names: impl Iterator<Item = &'n String>) -> Error {
        let error = Error::invalid(format!("no shader here has a {kind} `{}`", self.name));
        error
            .at(self.place.clone())
            .note(format!("the {kind}s: {}", quoted_list(names)))
    }

    fn write(&self, parts: &[&Uniform], blocks: &mut Blocks) -> Result<(), Error> {
        let (name, given) = (&self.name, self.numbers.len());
        let wanted: usize = parts.iter().map(|it| it.offsets.len()).sum();
        // As in OpenGL, an array may be given only its first elements.
        let is_array = parts[0].name[name.len()..].starts_with('[');
        let mut ends = parts.iter().scan(0, |end, it| {
            *end += it.offsets.len();
            Some(*end)
        });
        if given != wanted && !(is_array && ends.any(|end| end == given)) {
            return Err(Error::invalid(format!(
                "`{name}` takes {wanted} numbers, not {given}"
            )));
        }
        let mut numbers = self.numbers.iter();
        for part in parts {
            let bits: Option<Vec<_>> = numbers
                .by_ref()
                .take(part.offsets.len())
                .map(|it| it.bits(part.ty))
                .collect();
            let bits = bits.ok_or_else(|| {
                Error::invalid(format!(
                    "the value of `{}` does not fit its type",
                    part.name
                ))
            })?;
            blocks.write(part, &bits)?;
        }
        Ok(())
    }
}

impl Blocks {
    /// Makes room for all of `uniform`, and writes as many scalars as there are `bits` for.
    fn write(&mut self, uniform: &Uniform, bits: &[u64]) -> Result<(), Error> {
        self.written.insert(uniform.binding);
        let block = match uniform.binding {
            Some(binding) => self.buffers.entry(binding).or_default(),
            None => &mut self.push,
        };
        let size = uniform.scalar_bytes();
        let end = uniform
            .offsets
            .iter()
            .max()
            .map_or(0, |&last| (last as usize + size).next_multiple_of(4));
        if end > MAX_BLOCK_BYTES {
            let limit = MAX_BLOCK_BYTES >> 20;
            return Err(Error::unsupported(format!(
                "`{}` lies past the limit of {limit} MiB for a uniform that is given by name",
                uniform.name
            )));
        }
        block.resize(block.len().max(end), 0);
        for (&offset, bits) in uniform.offsets.iter().zip(bits) {
            block[offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        Ok(())
    }
}
