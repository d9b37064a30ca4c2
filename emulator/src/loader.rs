//! A code object's sections, given addresses and relocated.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use wavestep_isa::object::{
    CodeObject, Definition, Location, Relocation, RelocationKind, SectionKind,
};
use wavestep_isa::si::BufferDescriptor;

use crate::memory::{Allocation, to_words};
use crate::{Error, REGION_ADDRESSES, SCRATCH_ADDRESS};

/// Where the first section goes. Null pointers and small offsets from them stay unmapped.
const BASE: u64 = 0x10_0000;

/// Unmapped bytes between sections, so that running off the end of one is found.
const GAP: u64 = 256;

/// A section in the guest's memory.
#[derive(Debug)]
pub(crate) struct Segment {
    name: String,
    kind: SectionKind,
    address: u64,
    words: Vec<AtomicU32>,
}

impl Segment {
    fn new(name: &str, kind: SectionKind, address: u64, data: &[u8]) -> Self {
        Self {
            name: format!("the section {name}"),
            kind,
            address,
            words: to_words(data),
        }
    }

    pub fn is_writable(&self) -> bool {
        matches!(self.kind, SectionKind::Data | SectionKind::Zeros)
    }

    /// A copy for one launch to change, if the guest may change it.
    pub fn writable_copy(&self) -> Option<Self> {
        let words = self.words.iter().map(|word| word.load(Relaxed).into());
        self.is_writable().then(|| Self {
            name: self.name.clone(),
            words: words.collect(),
            ..*self
        })
    }

    pub fn allocation(&self) -> Allocation<'_> {
        Allocation {
            name: &self.name,
            address: self.address,
            bytes: self.words.len() as u32 * 4,
            words: &self.words,
            writable: self.is_writable(),
        }
    }
}

/// Everything that a program maps.
#[derive(Debug)]
pub(crate) struct Image {
    pub segments: Vec<Segment>,
    /// By the object's section index.
    addresses: Vec<u64>,
}

impl Image {
    pub fn of_words(words: &[u32]) -> Result<Self, Error> {
        check_end(BASE + size_of_val(words) as u64)?;
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        Ok(Self {
            segments: vec![Segment::new(".text", SectionKind::Code, BASE, &bytes)],
            addresses: vec![BASE],
        })
    }

    pub fn of_object(object: &CodeObject) -> Result<Self, Error> {
        let mut linker = Linker::place(object)?;
        let mut segments = Vec::new();
        for (index, section) in object.sections().iter().enumerate() {
            if !section.kind.is_loaded() || section.data.is_empty() {
                continue;
            }
            let address = linker.addresses[index];
            let mut data = section.data.clone();
            for relocation in &section.relocations {
                let value = linker.value(relocation, address + relocation.offset)?;
                let size = relocation.kind.bytes();
                data[relocation.offset as usize..][..size]
                    .copy_from_slice(&value.to_le_bytes()[..size]);
            }
            segments.push(Segment::new(&section.name, section.kind, address, &data));
        }
        segments.extend(linker.offset_table()?);
        Ok(Self {
            segments,
            addresses: linker.addresses,
        })
    }

    /// Where code with no header starts.
    pub fn first_instruction(&self) -> Option<u64> {
        self.code().next().map(|segment| segment.address)
    }

    pub fn address_of(&self, location: Location) -> u64 {
        self.addresses[location.section] + location.offset
    }

    fn code(&self) -> impl Iterator<Item = &Segment> {
        (self.segments.iter()).filter(|segment| segment.kind == SectionKind::Code)
    }

    /// If `address` is a dword of code: its offset in its section, and the dwords from there on.
    pub fn code_at(&self, address: u64) -> Option<(u64, impl Iterator<Item = u32>)> {
        self.code().find_map(|segment| {
            let offset = address.checked_sub(segment.address)?;
            let rest = segment.words.get(usize::try_from(offset / 4).ok()?..)?;
            let words = rest.iter().map(|word| word.load(Relaxed));
            (offset.is_multiple_of(4) && !rest.is_empty()).then_some((offset, words))
        })
    }
}

fn check_end(end: u64) -> Result<u64, Error> {
    let limit = REGION_ADDRESSES.start;
    if end > limit {
        return Err(Error(format!(
            "the program does not fit in the {} MiB set aside for it",
            (limit - BASE) >> 20
        )));
    }
    Ok(end)
}

struct Linker<'a> {
    object: &'a CodeObject,
    addresses: Vec<u64>,
    /// The global offset table's address, and the slot of each value in it.
    table: u64,
    slots: BTreeMap<u64, u64>,
}

impl<'a> Linker<'a> {
    fn place(object: &'a CodeObject) -> Result<Self, Error> {
        let mut addresses = vec![0; object.sections().len()];
        let mut end = BASE;
        for (section, address) in object.sections().iter().zip(&mut addresses) {
            if !section.kind.is_loaded() {
                continue;
            }
            *address = check_end(match section.address {
                Some(linked) => BASE.saturating_add(linked),
                None => (end + GAP).next_multiple_of(section.align.clamp(GAP, BASE)),
            })?;
            end = end.max(check_end(*address + section.data.len() as u64)?);
        }
        Ok(Self {
            object,
            addresses,
            table: (end + GAP).next_multiple_of(GAP),
            slots: BTreeMap::new(),
        })
    }

    /// What addresses count from. The R600 family fetches its tables from the start of the code.
    fn origin(&self) -> u64 {
        let mut placed = self.object.sections().iter().zip(&self.addresses);
        let code = placed
            .find(|(section, _)| section.kind == SectionKind::Code && !section.data.is_empty());
        let code = code.filter(|_| self.object.chip().is_r600_family());
        code.map_or(0, |(_, &address)| address)
    }

    fn symbol(&self, index: usize) -> Result<u64, Error> {
        let symbol = &self.object.symbols()[index];
        let scratch = BufferDescriptor::scratch(SCRATCH_ADDRESS).to_words();
        let value = match (symbol.definition, symbol.name.as_str()) {
            (Definition::At(at), _) => Some(self.addresses[at.section].wrapping_add(at.offset)),
            (Definition::Absolute(value), _) => Some(value),
            (Definition::Lds { .. }, _) => self.object.lds_address(index).map(u64::from),
            (_, "SCRATCH_RSRC_DWORD0") => Some(scratch[0].into()),
            (_, "SCRATCH_RSRC_DWORD1") => Some(scratch[1].into()),
            _ => None,
        };
        value.ok_or_else(|| Error(format!("`{}` is used but not defined", symbol.name)))
    }

    fn value(&mut self, relocation: &Relocation, place: u64) -> Result<u64, Error> {
        use RelocationKind::*;
        let mut target = self.symbol(relocation.symbol)?;
        if matches!(relocation.kind, GotPcRel | GotPcRel32Lo | GotPcRel32Hi) {
            let next = self.slots.len() as u64;
            target = self.table + 8 * *self.slots.entry(target).or_insert(next);
        }
        let absolute = target.wrapping_add_signed(relocation.addend);
        let relative = absolute.wrapping_sub(place);
        Ok(match relocation.kind {
            Abs32 | Abs32Lo | Abs64 => absolute.wrapping_sub(self.origin()),
            Abs32Hi => absolute >> 32,
            Rel32 | Rel32Lo | Rel64 | GotPcRel | GotPcRel32Lo => relative,
            Rel32Hi | GotPcRel32Hi => relative >> 32,
            other => return Err(Error(format!("{other:?} relocations are not supported"))),
        })
    }

    fn offset_table(&self) -> Result<Option<Segment>, Error> {
        let mut data = vec![0; 8 * self.slots.len()];
        check_end(self.table + data.len() as u64)?;
        for (value, &slot) in &self.slots {
            data[8 * slot as usize..][..8].copy_from_slice(&value.to_le_bytes());
        }
        Ok((!data.is_empty())
            .then(|| Segment::new(".got", SectionKind::ReadOnly, self.table, &data)))
    }
}
