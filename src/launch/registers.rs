//! What a launch or a stage gives code with no header.

use std::ops::Range;

use wavestep_emulator::ShaderState;
use wavestep_ir::shader::table;
use wavestep_isa::Chip;
use wavestep_isa::si::BufferDescriptor;
use wavestep_job::LANES;

use super::buffer::Buffers;
use super::r600_registers;
use crate::data::toml_node::{Node, Table};
use crate::{Error, Place};

/// By default nothing is given.
#[derive(Clone, Debug, Default)]
pub(crate) struct Registers {
    /// The first of the keys that made this.
    pub place: Option<Place>,
    pub rsrc1: Option<u32>,
    pub rsrc2: Option<u32>,
    pub lds_bytes: Option<u32>,
    pub scratch_bytes: u32,
    pub scratch_descriptor: Option<u32>,
    pub sgprs: Vec<(u32, u32)>,
    /// SGPRs that take these words of the table of descriptors.
    pub descriptors: Vec<(u32, Range<u32>)>,
    pub vgprs: Vec<(u32, Vec<u32>)>,
    pub m0: Option<u32>,
    pub r600: ShaderState,
    /// The first name that only gfx6 and gfx7 have, and the first that only the R600 family has.
    pub si_name: Option<Place>,
    pub r600_name: Option<Place>,
}

impl Registers {
    pub(super) const KEYS: [&str; 6] = ["rsrc1", "rsrc2", "registers", "lds", "scratch", "outputs"];

    pub(super) fn read(launch: &Table<'_>, buffers: &Buffers<'_>) -> Result<Self, Error> {
        let number = |key| launch.optional(key, |node| node.integer(0..=u32::MAX));
        let mut registers = Self {
            place: Self::KEYS
                .iter()
                .find_map(|key| Some(launch.get(key)?.place())),
            rsrc1: number("rsrc1")?,
            rsrc2: number("rsrc2")?,
            lds_bytes: number("lds")?,
            scratch_bytes: number("scratch")?.unwrap_or(0),
            ..Self::default()
        };
        if let Some(table) = launch.optional("registers", Node::table)? {
            for (name, place, node) in table.entries() {
                let at = |error: Error| error.at(place.clone());
                if r600_registers::set(&mut registers.r600, name, node, buffers).map_err(at)? {
                    registers.r600_name.get_or_insert(place);
                } else {
                    registers.set(name, node, buffers).map_err(at)?;
                    registers.si_name.get_or_insert(place);
                }
            }
        }
        if let Some(node) = launch.get("outputs") {
            r600_registers::read_outputs(&mut registers.r600, &node.table()?, buffers)?;
            registers.r600_name.get_or_insert(node.place());
        }
        Ok(registers)
    }

    fn set(&mut self, name: &str, node: Node<'_>, buffers: &Buffers<'_>) -> Result<(), Error> {
        let chip = Chip::default().si();
        let numbered = |prefix, count: u16| numbered(name, prefix, count.into());
        if name == "m0" {
            self.m0 = Some(node.dword()?);
        } else if let Some(number) = numbered("v", chip.vgprs) {
            self.vgprs.push((number, read_lanes(node, buffers)?));
        } else if let Some(first) = numbered("s", chip.sgprs) {
            if node.as_str() == Some("scratch") {
                self.scratch_descriptor = Some(first);
                return Ok(());
            } else if node.as_str() == Some("table") {
                self.sgprs.push((first, table::ADDRESS));
                return Ok(());
            } else if let Some(words) = node.as_str().and_then(descriptor_named) {
                self.descriptors.push((first, words));
                return Ok(());
            }
            for (number, value) in (first..).zip(read_dwords(node, buffers)?) {
                if number >= chip.sgprs.into() {
                    return Err(node.error("this runs past the last SGPR"));
                }
                if self.sgprs.iter().any(|&(other, _)| other == number) {
                    return Err(node.error(format!("this gives s{number} a second value")));
                }
                self.sgprs.push((number, value));
            }
        } else {
            let (s, v) = (chip.sgprs - 1, chip.vgprs - 1);
            let help = format!(
                "name one of s0 to s{s}, v0 to v{v} and m0; a wide value fills the registers after it"
            );
            let error = Error::invalid(format!("unknown register `{name}`")).help(help);
            return Err(error.note(format!("the R600 family has {}", r600_registers::NAMES)));
        }
        Ok(())
    }
}

/// The words of a draw's table that a name such as `image1` stands for.
fn descriptor_named(name: &str) -> Option<Range<u32>> {
    let binding = |prefix| numbered(name, prefix, table::PUSH_CONSTANTS);
    let (offset, words) = match name {
        "push" => (table::resource(table::PUSH_CONSTANTS), 4),
        _ if let Some(binding) = binding("buffer") => (table::resource(binding), 4),
        _ if let Some(binding) = binding("image") => (table::resource(binding), 8),
        _ if let Some(binding) = binding("sampler") => (table::sampler(binding), 4),
        _ => (
            table::attribute(numbered(name, "attribute", table::ATTRIBUTES)?),
            4,
        ),
    };
    Some(offset / 4..offset / 4 + words)
}

/// The number after `prefix` in `name`, if that is below `count`.
pub(super) fn numbered(name: &str, prefix: &str, count: u32) -> Option<u32> {
    let number = name.strip_prefix(prefix)?.parse().ok();
    number.filter(|&number| number < count)
}

/// The values that repeat across a register's lanes.
pub(super) fn read_lanes(node: Node<'_>, buffers: &Buffers<'_>) -> Result<Vec<u32>, Error> {
    let lanes = read_dwords(node, buffers)?;
    if lanes.len() > LANES {
        return Err(node.error(format!("a register has {LANES} lanes, not {}", lanes.len())));
    }
    Ok(lanes)
}

/// A number, an address or a descriptor, or a list of them, as consecutive dwords.
pub(super) fn read_dwords(node: Node<'_>, buffers: &Buffers<'_>) -> Result<Vec<u32>, Error> {
    let mut dwords = Vec::new();
    for item in node.items()? {
        if !item.is_table() {
            dwords.push(item.dword()?);
            continue;
        }
        let table = item.table()?;
        let forms = ["address", "address32", "descriptor"];
        let Some((form, name)) = table.one_of(&forms)? else {
            return Err(item.error("expected `address`, `address32` or `descriptor`"));
        };
        let buffer = buffers.addressed(name)?;
        let size = buffer.size() as u32;
        let offset = table
            .optional("offset", |node| node.integer(0..=size))?
            .unwrap_or(0);
        let address = buffer.address + u64::from(offset);
        if form == "descriptor" {
            dwords.extend(read_descriptor(&table, address, size - offset)?.to_words());
            continue;
        }
        table.allow("an address", &[form, "offset"])?;
        dwords.push(address as u32);
        if form == "address" {
            dwords.push((address >> 32) as u32);
        } else if address >> 32 != 0 {
            let error = name.error(format!("{} lies above 4 GiB", buffer.label));
            return Err(error.help("give it a low address, such as `address = 0x2000_0000`"));
        }
    }
    Ok(dwords)
}

fn read_descriptor(table: &Table<'_>, base: u64, size: u32) -> Result<BufferDescriptor, Error> {
    let keys = [
        "descriptor",
        "offset",
        "stride",
        "records",
        "swizzle",
        "word3",
    ];
    table.allow("a descriptor", &keys)?;
    let number = |key, max: u32| table.optional(key, |node| node.integer(0..=max));
    let mut descriptor = BufferDescriptor::raw(base, size);
    if let Some(word3) = number("word3", u32::MAX)? {
        let [a, b, c, _] = descriptor.to_words();
        descriptor = BufferDescriptor::from_words([a, b, c, word3]);
    }
    descriptor.stride = number("stride", (1 << 14) - 1)?.unwrap_or(0);
    let whole = size / descriptor.stride.max(1);
    descriptor.num_records = number("records", u32::MAX)?.unwrap_or(whole);
    descriptor.swizzle = table.optional("swizzle", Node::boolean)?.unwrap_or(false);
    Ok(descriptor)
}
