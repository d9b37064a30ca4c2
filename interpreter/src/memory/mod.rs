//! The address spaces, as one wavefront sees them.

mod aliases;
pub(super) mod atomics;
pub(super) mod cells;
pub(super) mod contents;
pub(super) mod globals;
mod quick;
pub(super) mod races;
mod stores;

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use self::atomics::History;
use self::cells::{Byte, Cells, can_be_bounded, in_each_byte, mark};
use self::contents::Contents;
use self::stores::Stores;
use super::register::{Datum, LANES};
use super::report::{FaultKind, Stop, Stray};
use wavestep_ir::AddressSpace;
use wavestep_job::addresses::{PRIVATE_APERTURE, SHARED_APERTURE};
use wavestep_job::{Journal, Region};

/// Sets a flag. Reading it first keeps threads from fighting over the cache line.
pub(super) fn raise(flag: &AtomicBool) {
    if !flag.load(Relaxed) {
        flag.store(true, Relaxed);
    }
}

/// A region or a global.
pub(super) struct Allocation<'a> {
    /// Its position among the job's regions, if it is one.
    region: Option<usize>,
    name: String,
    address: u64,
    length: u64,
    writable: bool,
    stores: Stores,
    cells: Cells<'a>,
}

impl<'a> Allocation<'a> {
    pub fn of_region(position: usize, region: &Region<'a>, journal: Option<&'a Journal>) -> Self {
        let (name, length) = (region.name.into(), region.bytes.into());
        let cells = Cells::lent(region.words, journal);
        Self {
            region: Some(position),
            ..Self::new(name, region.address, length, region.writable, cells)
        }
    }

    pub fn new(name: String, address: u64, length: u64, writable: bool, cells: Cells<'a>) -> Self {
        Self {
            region: None,
            name,
            address,
            length,
            writable,
            stores: Stores::new(cells.words.len()),
            cells,
        }
    }

    /// Notes that another correct run may have stored anywhere in it.
    pub fn open(&self) {
        if self.writable {
            raise(&self.cells.all_open);
        }
    }

    /// How far `address` lies outside it.
    fn distance(&self, address: u64) -> u64 {
        self.address.saturating_sub(address) + address.saturating_sub(self.address + self.length)
    }
}

/// The memory that the whole launch shares.
#[derive(Default)]
pub(super) struct Global<'a> {
    /// In order of address.
    allocations: Vec<Allocation<'a>>,
    /// Held for each atomic operation, which makes it atomic.
    pub history: Mutex<History>,
}

impl<'a> Global<'a> {
    pub fn insert(&mut self, allocation: Allocation<'a>) {
        let key = |it: &Allocation<'_>| (it.address, it.length);
        let at = (self.allocations).partition_point(|other| key(other) <= key(&allocation));
        self.allocations.insert(at, allocation);
    }

    /// The last allocation that starts at or before `address`.
    pub fn find(&self, address: u64) -> Option<&Allocation<'a>> {
        let after = self
            .allocations
            .partition_point(|other| other.address <= address);
        self.allocations[..after].last()
    }

    /// What the job has left in each region, in their order.
    pub fn into_contents(mut self) -> impl Iterator<Item = Contents> {
        self.allocations.retain(|it| it.region.is_some());
        self.allocations.sort_by_key(|it| it.region);
        self.allocations.into_iter().map(Contents::new)
    }

    pub fn open(&self) {
        self.allocations.iter().for_each(Allocation::open);
    }

    fn stray(&self, address: u64) -> String {
        match self
            .allocations
            .iter()
            .min_by_key(|near| near.distance(address))
        {
            Some(near) if address >= 0x1000 => format!(
                "at offset {} of {}, which has {} bytes",
                i128::from(address) - i128::from(near.address),
                near.name,
                near.length
            ),
            _ => format!("at address {address:#x}, through a null pointer"),
        }
    }
}

/// A work-group's memory.
#[derive(Default)]
pub(super) struct Local {
    cells: Cells<'static>,
    length: u64,
    pub history: Mutex<History>,
}

impl Local {
    /// Makes it `length` undef bytes.
    pub fn reset(&mut self, length: u32) {
        self.cells
            .extend(0, length.div_ceil(4) as usize, in_each_byte(mark::UNDEF));
        (self.length, self.history) = (length.into(), Mutex::default());
        self.cells.all_open = AtomicBool::new(false);
    }
}

/// The stacks of a wavefront's work-items, interleaved by words. All have one height.
#[derive(Default)]
pub(super) struct Private {
    cells: Cells<'static>,
    /// A multiple of 4.
    pub height: u64,
}

impl Private {
    /// More than the hardware can give a work-item.
    const LIMIT: u64 = 256 << 10;
    pub const GAP: u64 = 16;

    /// Adds `size` undef bytes after a gap, and gives their address.
    pub fn push(&mut self, size: u64, align: u64) -> Result<u64, Stop> {
        let start = (self.height + Self::GAP).next_multiple_of(align.max(4));
        let end = start.saturating_add(size);
        if end > Self::LIMIT {
            return Err(Stop::unsupported(
                "more than 256 KiB of private memory for a work-item",
            ));
        }
        let (gap, undef) = (in_each_byte(mark::GAP), in_each_byte(mark::UNDEF));
        let last = undef & !(u32::MAX << (end % 4 * 8)) | gap << (end % 4 * 8);
        for (height, marks) in [
            (start, gap),
            (end / 4 * 4, undef),
            (end.next_multiple_of(4), last),
        ] {
            let words = |height: u64| height as usize / 4 * LANES;
            self.cells.extend(words(self.height), words(height), marks);
            self.height = height;
        }
        Ok(start)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Load,
    Store,
}

impl Direction {
    /// The fault of an access to `size` bytes at `place`.
    pub fn fault(self, kind: FaultKind, size: u64, place: &str) -> Stop {
        let verb = match self {
            Self::Load => "load",
            Self::Store => "store",
        };
        Stop::new(kind, format!("{size}-byte {verb} {place}"))
    }
}

/// Bytes that are known to be there.
#[derive(Clone, Copy)]
pub(super) struct Pointee<'a> {
    cells: &'a Cells<'a>,
    offset: usize,
    /// The lane, where the cells are private memory.
    lane: Option<usize>,
    /// Where stores are noted, in global memory.
    stores: Option<&'a Stores>,
}

impl<'a> Pointee<'a> {
    fn new(cells: &'a Cells, offset: u64, lane: Option<usize>) -> Self {
        Self {
            cells,
            offset: offset as usize,
            lane,
            stores: None,
        }
    }

    /// The place so many bytes further on.
    pub fn after(self, bytes: u32) -> Self {
        let offset = self.offset + bytes as usize;
        Self { offset, ..self }
    }

    fn index(self, byte: u64) -> usize {
        let offset = self.offset + byte as usize;
        self.lane
            .map_or(offset, |lane| (offset / 4 * LANES + lane) * 4 + offset % 4)
    }

    pub fn byte(self, index: u64) -> Byte {
        self.cells.get(self.index(index))
    }

    pub fn set_byte(self, index: u64, byte: Byte) {
        self.cells.set(self.index(index), byte);
        if let Some(stores) = self.stores {
            stores.note_byte(self.index(index), byte.marks & mark::UNDEFINED != 0);
        }
    }

    /// Whether a scalar of `width` bits here keeps its bound.
    fn keeps_bound(self, width: u32) -> bool {
        can_be_bounded(width) && self.offset.is_multiple_of(width as usize / 8)
    }

    /// Whether it keeps its symbol too, which means nothing to another wavefront.
    fn keeps_symbol(self, width: u32) -> bool {
        self.lane.is_some() && width >= 32
    }

    pub fn read(self, width: u32) -> Datum {
        let bytes = (0..width.div_ceil(8)).map(|index| self.byte(index.into()));
        let mut datum = Byte::join(bytes, width);
        if let Some(bound) = datum.bound.as_mut().filter(|_| self.keeps_symbol(width)) {
            bound.symbol = self.cells.symbol(self.index(0) / 4);
        }
        datum.open_if(datum.bound.is_some() && !self.keeps_bound(width))
    }

    pub fn write(self, width: u32, datum: Datum) {
        let datum = datum.open_if(datum.bound.is_some() && !self.keeps_bound(width));
        let size = width.div_ceil(8) as usize;
        for index in 0..size {
            self.set_byte(index as u64, Byte::of(datum, index, size));
        }
        if let Some(bound) = datum.bound.filter(|_| self.keeps_symbol(width)) {
            self.cells.set_symbol(self.index(0) / 4, bound.symbol);
        }
    }

    /// [`Self::read`] of a pointer, which is exact if [`Self::write_address`] left it.
    pub fn read_address(self, width: u32) -> Datum {
        let datum = self.read(width);
        let is_whole = (0..width / 8).all(|at| self.byte(at.into()).marks == mark::ADDRESS);
        if is_whole {
            Datum::exact(datum.bits)
        } else {
            datum
        }
    }

    /// Stores a pointer whose bits another compiler would choose differently.
    pub fn write_address(self, width: u32, bits: u128) {
        for (index, bits) in (0..u64::from(width / 8)).zip(bits.to_le_bytes()) {
            let marks = mark::ADDRESS;
            self.set_byte(
                index,
                Byte {
                    bits,
                    marks,
                    ..Byte::default()
                },
            );
        }
    }

    /// The next `length` bytes, to be copied to `target`. A scalar that is cut or shifted loses its bound.
    pub fn bytes_for(self, target: Pointee<'_>, length: u64) -> impl Iterator<Item = Byte> {
        let edges = [self.offset, self.offset + length as usize];
        let shift = self.offset.abs_diff(target.offset);
        (0..length).map(move |index| {
            let (byte, at) = (self.byte(index), self.offset + index as usize);
            byte.open_if(byte.bounded_size().is_some_and(|size| {
                let start = at / size * size;
                start < edges[0] || start + size > edges[1] || !shift.is_multiple_of(size)
            }))
        })
    }
}

/// The space that a pointer really points into, and its address there.
pub(super) fn resolve(space: AddressSpace, address: u64) -> (AddressSpace, u64) {
    match (space, address >> 32 << 32) {
        (AddressSpace::FLAT, SHARED_APERTURE) => (AddressSpace::LOCAL, address - SHARED_APERTURE),
        (AddressSpace::FLAT, PRIVATE_APERTURE) => {
            (AddressSpace::PRIVATE, address - PRIVATE_APERTURE)
        }
        (AddressSpace::LOCAL | AddressSpace::PRIVATE | AddressSpace::REGION, _) => (space, address),
        _ => (AddressSpace::GLOBAL, address),
    }
}

/// All that a wavefront can reach.
#[derive(Clone, Copy)]
pub(super) struct Memory<'a> {
    pub global: &'a Global<'a>,
    pub local: &'a Local,
    pub private: &'a Private,
}

impl<'a> Memory<'a> {
    /// Whether nothing can be stored at an address.
    pub fn is_constant(self, (space, address): (AddressSpace, u64)) -> bool {
        space == AddressSpace::GLOBAL && self.global.find(address).is_none_or(|it| !it.writable)
    }

    /// Says where an address in local or global memory is.
    pub fn describe(self, (space, address): (AddressSpace, u64)) -> String {
        match self.global.find(address) {
            Some(it) if space == AddressSpace::GLOBAL => {
                format!("at offset {} of {}", address - it.address, it.name)
            }
            _ => format!("at offset {address} of local memory"),
        }
    }

    /// The `size` bytes at `address`, for `lane`.
    pub fn place(
        self,
        (space, address): (AddressSpace, u64),
        size: u64,
        lane: usize,
        direction: Direction,
    ) -> Result<Pointee<'a>, Stop> {
        let fault = |kind, place: String| direction.fault(kind, size, &place).in_lane(lane);
        let fits = |offset: u64, length| offset.checked_add(size).is_some_and(|end| end <= length);
        let offset = address as i32;
        let outside = match space {
            AddressSpace::REGION => {
                return Err(Stop::unsupported("the global data share (address space 2)"));
            }
            AddressSpace::LOCAL if fits(address, self.local.length) => {
                return Ok(Pointee::new(&self.local.cells, address, None));
            }
            AddressSpace::LOCAL => format!(
                "at offset {offset} of local memory, which has {} bytes",
                self.local.length
            ),
            AddressSpace::PRIVATE => {
                let place = Pointee::new(&self.private.cells, address, Some(lane));
                let is_gap = |index| place.byte(index).is_gap();
                if fits(address, self.private.height) && !(0..size).any(is_gap) {
                    return Ok(place);
                }
                format!("at private address {offset}, outside every variable")
            }
            _ => match self
                .global
                .find(address)
                .filter(|it| fits(address - it.address, it.length))
            {
                Some(it) if direction == Direction::Store && !it.writable => {
                    return Err(fault(
                        FaultKind::ReadOnly,
                        format!("to {}, which is constant", it.name),
                    ));
                }
                Some(it) => {
                    return Ok(Pointee {
                        stores: Some(&it.stores),
                        ..Pointee::new(&it.cells, address - it.address, None)
                    });
                }
                None => self.global.stray(address),
            },
        };
        Err(Stop {
            stray: Some(Stray {
                space,
                address,
                size,
            }),
            ..fault(FaultKind::OutOfBounds, outside)
        })
    }

    /// Notes that another correct run may have stored anywhere in the object that holds `address`.
    pub fn open_object(self, (space, address): (AddressSpace, u64), lane: usize) {
        match (space, self.global.find(address)) {
            (AddressSpace::PRIVATE, _) => {
                let stack = Pointee::new(&self.private.cells, 0, Some(lane));
                let inside = |&at: &u64| at < self.private.height && !stack.byte(at).is_gap();
                let before = (0..address).rev().take_while(inside);
                self.open_private(before.chain((address..).take_while(inside)), lane);
            }
            (AddressSpace::GLOBAL, Some(it)) => it.open(),
            _ => self.open_space(space, lane),
        }
    }

    /// Notes that another correct run may have stored anywhere in `space`.
    pub fn open_space(self, space: AddressSpace, lane: usize) {
        if matches!(space, AddressSpace::PRIVATE | AddressSpace::FLAT) {
            self.open_private(0..self.private.height, lane);
        }
        if matches!(space, AddressSpace::LOCAL | AddressSpace::FLAT) {
            self.local.cells.all_open.store(true, Relaxed);
        }
        if !matches!(space, AddressSpace::LOCAL | AddressSpace::PRIVATE) {
            self.global.open();
        }
    }

    fn open_private(self, addresses: impl Iterator<Item = u64>, lane: usize) {
        let stack = Pointee::new(&self.private.cells, 0, Some(lane));
        for address in addresses {
            stack.set_byte(address, stack.byte(address).open_if(true));
        }
    }
}
