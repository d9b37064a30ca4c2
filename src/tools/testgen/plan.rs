//! One made-up launch: its grid, and the size and first contents of each object.

use wavestep_interpreter::Stray;
use wavestep_ir::{AddressSpace, Scalar};
use wavestep_isa::si::BufferDescriptor;

use super::inputs::{Content, Field, Inputs, Object, Role, Storage};
use super::pointers::gcd;
use super::values::{Cell, Values, float_type};
use crate::driver::low_range;
use crate::launch::addresses::of_slot;
use crate::{Chip, ElementType};

/// The most bytes of one buffer.
pub(super) const MAX_BYTES: u64 = 16 << 20;
/// A buffer's contents repeat after about this many bytes at the latest.
const MAX_PERIOD: u64 = 8 << 10;
/// Sizes are multiples of this, since a compiler may widen an aligned load.
const GRANULE: u64 = 256;
/// Of a small launch. A small draw has so many vertices.
pub(super) const SMALL_ROWS: u64 = 3;
/// Our buffers lie this far below those that a launch file places itself, such as textures.
const CLEARANCE: u64 = 2 * MAX_BYTES;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Grid {
    pub group: [u32; 3],
    pub groups: [u32; 3],
}

impl Grid {
    pub fn row(items: u32) -> Self {
        Self {
            group: [items, 1, 1],
            groups: [1; 3],
        }
    }

    pub fn items(self) -> u64 {
        self.group
            .iter()
            .chain(&self.groups)
            .map(|&it| u64::from(it))
            .product()
    }
}

/// The choices for one object.
#[derive(Clone, Default)]
pub(super) struct Fill {
    /// That of the fields that occur once, and that of the first element of each row.
    pub tuples: [u64; 2],
    pub is_tame: bool,
    /// The bytes before and from where it is pointed at, where accesses have shown the need.
    pub room: [u64; 2],
}

#[derive(Clone)]
pub(super) struct Plan<'a> {
    pub inputs: &'a Inputs,
    pub chip: Chip,
    pub seed: u64,
    /// Its place among the entry's launches.
    pub number: usize,
    /// Whether tame floats take either sign.
    pub has_signs: bool,
    /// Whether its buffers start short and its picture is tiny, since the program runs long.
    pub is_small: bool,
    pub grid: Grid,
    /// By object.
    pub fills: Vec<Fill>,
    /// The elements of rows, by their tuples, that are tame.
    pub tame_rows: Vec<u64>,
}

/// Bytes that repeat.
pub(super) struct Pattern {
    pub ty: ElementType,
    pub bytes: Vec<u8>,
}

pub(super) fn element_type(scalar: Scalar, bits: u32) -> Option<ElementType> {
    let integers = [
        ElementType::I8,
        ElementType::I16,
        ElementType::I32,
        ElementType::I64,
    ];
    float_type(scalar).or(integers
        .into_iter()
        .find(|it| it.size() as u32 == bits.div_ceil(8).next_power_of_two()))
}

/// The type of what is stored to it, which is how a wrong value is then shown, or else of what is read.
fn shown_type(object: &Object) -> ElementType {
    let is_written = object.fields.iter().any(|it| !it.is_read);
    let fields = object.fields.iter().filter(|it| it.is_read != is_written);
    let mut types = fields.map(|it| element_type(it.scalar()?, it.bits));
    let first = types.next().flatten();
    first
        .filter(|_| types.all(|it| it == first))
        .unwrap_or(ElementType::I32)
}

impl Plan<'_> {
    /// Where a pointer to the object points.
    pub fn address(&self, object: usize) -> u64 {
        let is_buffer = |it: &&Object| matches!(it.storage, Storage::Buffer { .. });
        let slot = self.inputs.objects[..object]
            .iter()
            .filter(is_buffer)
            .count();
        let start = match self.inputs.objects[object].storage {
            Storage::Buffer { is_low: true } => {
                low_range(self.chip).start + slot as u64 * (MAX_BYTES + (1 << 20))
            }
            _ => of_slot(slot) - CLEARANCE,
        };
        start + self.room(object)[0]
    }

    /// How many elements a row starts with. A loop may run over them all.
    fn rows(&self) -> u64 {
        if self.is_small {
            SMALL_ROWS
        } else {
            self.grid.items()
        }
    }

    /// The bytes before that address, and from it on.
    pub fn room(&self, object: usize) -> [u64; 2] {
        let (own, [before, after]) = (&self.inputs.objects[object], self.fills[object].room);
        let least = own
            .fields
            .iter()
            .map(|it| it.offset)
            .fold(0, i64::min)
            .unsigned_abs();
        let within = |guess: u64| if guess > MAX_BYTES / 2 { 0 } else { guess };
        let after = after
            .max(within(own.end(self.rows())))
            .max(self.period(own));
        let before = if self.inputs.has_whole_buffers {
            0
        } else {
            before.max(within(least))
        };
        [before, after].map(|it| it.next_multiple_of(GRANULE))
    }

    /// Makes room for an access, unless it is too far from every object.
    pub fn grow(&mut self, stray: Stray, local_bytes: u64) -> bool {
        let objects = self.inputs.objects.iter().enumerate();
        if stray.space == AddressSpace::LOCAL {
            let locals: Vec<_> = objects
                .filter(|it| it.1.storage == Storage::Local)
                .map(|it| it.0)
                .collect();
            let most = local_bytes / locals.len().max(1) as u64 / GRANULE * GRANULE;
            let mut has_grown = false;
            for object in locals {
                let old = self.room(object)[1];
                self.fills[object].room[1] = (4 * old).min(most);
                has_grown |= old < most;
            }
            return has_grown;
        }
        let buffers = objects.filter(|it| {
            matches!(it.1.storage, Storage::Buffer { .. }) && stray.space == AddressSpace::GLOBAL
        });
        let Some((object, _)) = buffers.min_by_key(|it| self.address(it.0).abs_diff(stray.address))
        else {
            return false;
        };
        let (start, mut room) = (self.address(object), self.room(object));
        let needs = [
            start.saturating_sub(stray.address),
            stray
                .address
                .saturating_add(stray.size)
                .saturating_sub(start),
        ];
        let side = usize::from(needs[1] > room[1]);
        let is_fixed = side == 0 && self.inputs.has_whole_buffers;
        if is_fixed || needs[side] <= room[side] || needs[side] > MAX_BYTES - room[1 - side] {
            return false;
        }
        room[side] = (2 * needs[side]).min(MAX_BYTES - room[1 - side]);
        self.fills[object].room = room;
        true
    }

    /// After how many bytes its contents repeat. That is no power of two, so that an address which
    /// loses its high bits reads something else.
    fn period(&self, object: &Object) -> u64 {
        let strides = object
            .read_fields()
            .map(|it| it.stride)
            .filter(|it| (1..=MAX_PERIOD / 4).contains(it));
        let unit = strides.clone().fold(16, |unit, it| {
            Some(unit / gcd(unit, it) * it)
                .filter(|&it| it <= MAX_PERIOD)
                .unwrap_or(unit)
        });
        let rows = strides.max().unwrap_or(0) * self.rows();
        let ends = object
            .read_fields()
            .map(|it| it.offset.unsigned_abs().saturating_add(it.bytes()));
        let near = ends.filter(|&it| it <= MAX_PERIOD / 4).fold(32, u64::max);
        unit * (rows.min(MAX_PERIOD).max(near).div_ceil(unit) | 1)
    }

    /// The bits of one element of the field with this index.
    pub fn element(&self, object: usize, index: usize, row: u64) -> u128 {
        let (field, fill) = (
            &self.inputs.objects[object].fields[index],
            &self.fills[object],
        );
        match field.content {
            Content::Pointer(target) => target.map_or(0, |it| self.address(it).into()),
            Content::Descriptor(target) => {
                let words =
                    BufferDescriptor::raw(self.address(target), self.room(target)[1] as u32)
                        .to_words();
                bytemuck::cast(words)
            }
            Content::Number { .. } => {
                let earlier = self.inputs.objects[..object]
                    .iter()
                    .map(|it| it.fields.len());
                let is_row = field.stride != 0;
                let tuple = fill.tuples[usize::from(is_row)] + row;
                let cell = Cell {
                    column: (earlier.sum::<usize>() + index) as u64,
                    tuple,
                    is_tame: fill.is_tame || is_row && self.tame_rows.contains(&tuple),
                };
                self.values().number(field, cell)
            }
        }
    }

    fn values(&self) -> Values<'_> {
        Values {
            seed: self.seed,
            constants: &self.inputs.constants,
            has_signs: self.has_signs,
        }
    }

    /// What it holds, from its first byte on.
    pub fn pattern(&self, object: usize) -> Pattern {
        let (own, fill) = (&self.inputs.objects[object], &self.fills[object]);
        let ty = shown_type(own);
        let (length, start) = match own.storage {
            Storage::Value(_, size) => (size, 0),
            // No result is likely to be this, so a store that is left out shows.
            _ if own.read_fields().next().is_none() && !own.fields.is_empty() => {
                return Pattern {
                    ty,
                    bytes: vec![0x5a; ty.size()],
                };
            }
            _ => (self.period(own), self.room(object)[0]),
        };
        let mut bytes = vec![0; length as usize];
        let filler = Field::number(0, 0, Scalar::Int(32), 32, Role::Data);
        for (tuple, word) in (fill.tuples[1]..).zip(bytes.as_chunks_mut::<4>().0) {
            let cell = Cell {
                column: object as u64,
                tuple,
                is_tame: fill.is_tame || !own.fields.is_empty(),
            };
            *word = (self.values().number(&filler, cell) as u32).to_le_bytes();
        }
        // Where fields overlap, the one that matters most to the program's being defined wins.
        let mut fields: Vec<_> = own
            .fields
            .iter()
            .enumerate()
            .filter(|it| it.1.is_read)
            .collect();
        fields.sort_by_key(|it| match it.1.content {
            Content::Number { role, .. } => (false, role),
            _ => (true, Role::Data),
        });
        for (index, field) in fields.into_iter().filter(|_| length > 0) {
            for row in 0..length.checked_div(field.stride).unwrap_or(1).max(1) {
                let at = i128::from(start + row * field.stride) + i128::from(field.offset);
                let element = self.element(object, index, row).to_le_bytes();
                for (at, &byte) in (at..).zip(element.iter().take(field.bytes() as usize)) {
                    bytes[at.rem_euclid(length.into()) as usize] = byte;
                }
            }
        }
        Pattern { ty, bytes }
    }

    /// The inputs in words, where one work-item reads only a few.
    pub fn describe(&self) -> Option<String> {
        const MOST: usize = 16;
        let mut parts = Vec::new();
        for (object, own) in self
            .inputs
            .objects
            .iter()
            .enumerate()
            .filter(|it| it.1.storage != Storage::Variable)
        {
            let show = |(index, field): (usize, &Field)| {
                let bits = self.element(object, index, 0);
                let ty = element_type(field.scalar().filter(|_| field.is_read)?, field.bits);
                Some(ty.map_or_else(
                    || format!("{bits:#x}"),
                    |it| spell(it, bits as u64).replace('"', ""),
                ))
            };
            let shown: Vec<_> = own.fields.iter().enumerate().filter_map(show).collect();
            if shown.len() > MOST {
                return None;
            }
            if !shown.is_empty() && own.storage != Storage::Local {
                parts.push(format!("{}: {}", own.label, shown.join(", ")));
            }
        }
        (self.grid.items() == 1 && !parts.is_empty()).then(|| parts.join("; "))
    }
}

/// An element as a launch file takes it, with every bit kept.
pub(super) fn spell(ty: ElementType, bits: u64) -> String {
    if ty.is_float() && ty.decode_float(bits).is_nan() {
        format!("\"bits:{}\"", ty.show_bits(bits))
    } else {
        ty.show(bits)
    }
}

impl Pattern {
    /// Its elements, with commas between them.
    pub fn list(&self) -> String {
        let element = |bytes: &[u8]| {
            spell(
                self.ty,
                bytes
                    .iter()
                    .rfold(0, |high, &low| high << 8 | u64::from(low)),
            )
        };
        Vec::from_iter(self.bytes.chunks(self.ty.size()).map(element)).join(", ")
    }
}
