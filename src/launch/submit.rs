//! A `[[submit]]`: a driver's packets, and the memory that they run on.

use std::sync::Arc;

use super::buffer::{BufferSpec, Buffers};
use super::expect::Expectation;
use super::files::Files;
use super::{Bindings, read_words};
use crate::Error;
use crate::data::toml_node::{Node, Table};

#[derive(Clone, Debug)]
pub(crate) struct Submit {
    pub packets: Vec<u32>,
    pub memory: Vec<(Arc<BufferSpec>, Option<Expectation>)>,
    /// It has none.
    pub bindings: Bindings,
}

impl Submit {
    pub(super) const KEYS: [&str; 3] = ["name", "packets", "memory"];

    pub(super) fn read(table: &Table<'_>, files: &Files<'_>) -> Result<Self, Error> {
        let mut memory = Vec::new();
        for node in table.optional("memory", Node::list)?.unwrap_or_default() {
            let entry = node.table()?;
            entry.allow(
                "a buffer of a submission",
                &[&BufferSpec::KEYS[..], &Expectation::KEYS].concat(),
            )?;
            entry.require("address")?;
            if let Some(name) = entry.get("name") {
                return Err(
                    name.error("a submission's buffers do not outlive it, so they have no names")
                );
            }
            // A driver has more buffers than a scope has slots, and these need none.
            let label = format!("buffer {}", memory.len());
            let buffer = Buffers::new(files).define(&entry, &label)?;
            let expectation = Expectation::read(&entry, &buffer, files)?;
            memory.push((buffer, expectation));
        }
        let mut by_address = Vec::from_iter(memory.iter().map(|it| &it.0));
        by_address.sort_by_key(|it| it.address);
        let mut neighbours = by_address.array_windows();
        if let Some([low, high]) =
            neighbours.find(|[low, high]| low.address + low.size() as u64 > high.address)
        {
            return Err(
                Error::invalid(format!("this overlaps {}", low.label)).at(high.place.clone())
            );
        }
        Ok(Self {
            packets: read_words(table.require("packets")?)?,
            memory,
            bindings: Bindings::default(),
        })
    }
}
