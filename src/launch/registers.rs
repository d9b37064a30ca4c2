//! The initial state of code with no header: what a driver would have programmed.

use std::ops::Range;

use wavestep_emulator::{Entry, InitialRegisters, ShaderState};
use wavestep_ir::Function;
use wavestep_ir::shader::table;
use wavestep_isa::Chip;
use wavestep_isa::object::{KernelInfo, Resources as Family};
use wavestep_isa::si::{BufferDescriptor, Resources};

use super::buffer::Buffers;
use super::shader;
use crate::toml_node::{Node, Table};
use crate::{Error, Place};

const LANES: usize = 64;

#[derive(Clone, Debug)]
pub(crate) struct Registers {
    /// The first of the launch's keys that made this.
    pub place: Place,
    rsrc1: Option<u32>,
    rsrc2: Option<u32>,
    lds_bytes: Option<u32>,
    scratch_bytes: u32,
    scratch_descriptor: Option<u32>,
    sgprs: Vec<(u32, u32)>,
    /// In a draw, SGPRs that take these words of its table.
    descriptors: Vec<(u32, Range<u32>)>,
    vgprs: Vec<(u32, Vec<u32>)>,
    m0: Option<u32>,
    shader: ShaderState,
    /// The first name that only gfx6 and gfx7 have, and the first that only the R600 family has.
    si_name: Option<Place>,
    r600_name: Option<Place>,
}

impl Registers {
    pub(super) const KEYS: [&str; 6] = ["rsrc1", "rsrc2", "registers", "lds", "scratch", "outputs"];

    /// No register is given.
    pub fn empty(place: Place) -> Self {
        Self {
            place,
            rsrc1: None,
            rsrc2: None,
            lds_bytes: None,
            scratch_bytes: 0,
            scratch_descriptor: None,
            sgprs: Vec::new(),
            descriptors: Vec::new(),
            vgprs: Vec::new(),
            m0: None,
            shader: shader::default_state(),
            si_name: None,
            r600_name: None,
        }
    }

    pub(super) fn read(launch: &Table<'_>, buffers: &Buffers<'_>) -> Result<Option<Self>, Error> {
        let Some(first) = Self::KEYS.iter().find_map(|key| launch.get(key)) else {
            return Ok(None);
        };
        let number = |key| launch.optional(key, |node| node.integer(0..=u32::MAX));
        let mut registers = Self {
            rsrc1: number("rsrc1")?,
            rsrc2: number("rsrc2")?,
            lds_bytes: number("lds")?,
            scratch_bytes: number("scratch")?.unwrap_or(0),
            ..Self::empty(first.place())
        };
        if let Some(table) = launch.optional("registers", Node::table)? {
            for (name, place, node) in table.entries() {
                let at = |error: Error| error.at(place.clone());
                if shader::set(&mut registers.shader, name, node, buffers).map_err(at)? {
                    registers.r600_name.get_or_insert(place);
                } else {
                    registers.set(name, node, buffers).map_err(at)?;
                    registers.si_name.get_or_insert(place);
                }
            }
        }
        if let Some(node) = launch.get("outputs") {
            shader::read_outputs(&mut registers.shader, &node.table()?, buffers)?;
            registers.r600_name.get_or_insert(node.place());
        }
        Ok(Some(registers))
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
            return Err(error.note(format!("the R600 family has {}", shader::NAMES)));
        }
        Ok(())
    }

    /// Writes the SGPRs that are given over `sgprs`, which grows to hold them. `table` is a draw's.
    pub fn set_user_sgprs(&self, sgprs: &mut Vec<u32>, table: &[u32]) {
        let words = |(first, words): &(u32, Range<u32>)| (*first..).zip(words.clone());
        let described = self.descriptors.iter().flat_map(words);
        let described =
            described.map(|(number, at)| (number, table.get(at as usize).copied().unwrap_or(0)));
        for (number, value) in self.sgprs.iter().copied().chain(described) {
            sgprs.resize(sgprs.len().max(number as usize + 1), 0);
            sgprs[number as usize] = value;
        }
    }

    /// The state for a shader with these user `sgprs`. An object's `info` takes the place of the defaults.
    pub fn shader_entry(
        &self,
        chip: Chip,
        info: Option<&KernelInfo>,
        source: Option<&Function>,
        (sgprs, dimensions): (&[u32], u16),
    ) -> Result<Entry, Error> {
        let mut entry = self.state(chip, dimensions)?;
        match (&mut entry, info.map(|it| (it, it.resources))) {
            (Entry::Shader(state), Some((info, Family::R600(resources)))) => {
                (state.resources, state.scratch_bytes) = (resources, info.scratch_bytes);
            }
            (Entry::Words(initial), Some((info, Family::Si(own, _)))) => {
                let (resources, user) = (&mut initial.resources, sgprs.len() as u32);
                // llc does not count the ids among the declared SGPRs.
                let ids = own
                    .user_sgpr_count
                    .checked_sub(user)
                    .unwrap_or(dimensions.into());
                *resources = Resources {
                    sgprs: own.sgprs.max(user + 6),
                    scratch_enabled: info.scratch_bytes > 0,
                    // The offset into scratch memory follows the last id that is declared.
                    group_id: [0, 1, 2].map(|axis| info.scratch_bytes == 0 || axis < ids),
                    workitem_ids: 3,
                    lds_bytes: info.lds_bytes,
                    ..own
                };
                // llc leaves a vertex or pixel shader's mode to the driver.
                if !own.dx10_clamp && own.float_mode == 0 {
                    let keeps_denormals = source.is_some_and(|it| !it.denormals_f32.flush_inputs);
                    (resources.dx10_clamp, resources.float_mode) =
                        (true, if keeps_denormals { 0xf0 } else { 0xc0 });
                }
                initial.scratch_bytes = info.scratch_bytes;
            }
            _ => {}
        }
        if let Entry::Words(initial) = &mut entry {
            initial.sgprs = (0..).zip(sgprs.iter().copied()).collect();
            initial.resources.user_sgpr_count = sgprs.len() as u32;
        }
        Ok(entry)
    }

    /// The state for a grid of `dimensions` on `chip`.
    pub fn entry(&self, chip: Chip, dimensions: u16) -> Result<Entry, Error> {
        match self.descriptors.is_empty() {
            true => self.state(chip, dimensions),
            false => {
                Err(Error::invalid("only a draw has a table of descriptors").at(self.place.clone()))
            }
        }
    }

    fn state(&self, chip: Chip, dimensions: u16) -> Result<Entry, Error> {
        let (foreign, family) = match chip.is_r600_family() {
            true => (&self.si_name, "gfx6 and gfx7"),
            false => (&self.r600_name, "the R600 family"),
        };
        if let Some(place) = foreign {
            let message = format!("this is for {family}, but the target is {chip}");
            return Err(Error::invalid(message).at(place.clone()));
        }
        Ok(match chip.is_r600_family() {
            true => Entry::Shader(Box::new(self.shader_state())),
            false => Entry::Words(self.initial(chip, dimensions)),
        })
    }

    fn shader_state(&self) -> ShaderState {
        let mut state = self.shader.clone();
        if let Some(rsrc1) = self.rsrc1 {
            [state.resources.gprs, state.resources.stack_size, ..] = rsrc1.to_le_bytes();
        }
        state.resources.float_mode = self.rsrc2.unwrap_or(0) as u8;
        state.lds_bytes = self.lds_bytes.unwrap_or(0);
        state.scratch_bytes = self.scratch_bytes;
        state
    }

    fn initial(&self, chip: Chip, dimensions: u16) -> InitialRegisters {
        // Left to us: every register, and each dimension's group id after the last SGPR given.
        let given = self.sgprs.iter().map(|&(number, _)| number + 1);
        let given = given.chain(self.scratch_descriptor.map(|first| first + 4));
        let default = Resources {
            vgprs: chip.si().vgprs.into(),
            sgprs: u32::from(chip.si().sgprs) + 4,
            user_sgpr_count: given.max().unwrap_or(0).min(16),
            group_id: [0, 1, 2].map(|axis| axis < dimensions),
            workitem_ids: dimensions.into(),
            scratch_enabled: self.scratch_bytes > 0,
            ..Resources::default()
        };
        let rsrc1 = self.rsrc1.unwrap_or(default.rsrc1());
        let rsrc2 = self.rsrc2.unwrap_or(default.rsrc2(chip));
        let mut resources = Resources::from_registers(chip, rsrc1, rsrc2);
        resources.lds_bytes = self.lds_bytes.unwrap_or(resources.lds_bytes);

        let mut initial = InitialRegisters::new(resources);
        initial.sgprs.clone_from(&self.sgprs);
        initial.vgprs.clone_from(&self.vgprs);
        initial.m0 = self.m0;
        initial.scratch_bytes = self.scratch_bytes;
        initial.scratch_descriptor = self.scratch_descriptor;
        initial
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
