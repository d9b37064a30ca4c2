//! Checks a vector instruction's addresses, and moves its data.
//!
//! A wavefront's addresses are tested against one region at once. If any lane fails that test,
//! the lanes are taken one by one, which is also where every problem is found.

use std::cell::Cell;

use crate::FindingKind;
use crate::device::launch::Launch;
use crate::exec::lanes::{Lanes, all_of, each_lane};
use crate::exec::problem::{Problem, Verdict};
use crate::exec::rows::{Rows, Spare};
use crate::exec::wave_sync::WaveSync;
use crate::memory::Word;
use crate::memory::gds::Gds;
use crate::memory::transfer::{Action, Element, Mover, Shape, Transfer};
use crate::texture::Textures;
use wavestep_isa::texture::tiling::Tiles;
use wavestep_job::{Memory, Region};

/// What the wavefronts of a work-group share.
pub(crate) struct Context<'a> {
    pub memory: &'a Memory<'a>,
    pub gds: &'a Gds,
    pub wave_sync: &'a WaveSync,
    pub lds: Vec<u32>,
    /// The memory that the current instruction has touched, if anything observes the run.
    pub touches: Option<Vec<Touch>>,
    /// The addresses of the texels that it has read, if the run is timed.
    pub texels: Option<Vec<u64>>,
    pub textures: Textures<'a>,
    pub border_colors: &'a [[u32; 4]],
    pub tiles: Tiles,
}

impl<'a> Context<'a> {
    pub fn new(launch: &'a Launch<'a>, lds_bytes: u32) -> Self {
        Self {
            memory: &launch.memory,
            gds: &launch.gds,
            wave_sync: &launch.wave_sync,
            lds: vec![0; lds_bytes as usize / 4],
            touches: None,
            texels: launch.timer.map(|_| Vec::new()),
            textures: Textures::default(),
            border_colors: &launch.border_colors,
            tiles: launch.tiles,
        }
    }

    pub fn touch_count(&self) -> usize {
        self.touches.as_ref().map_or(0, Vec::len)
    }

    /// Sets [`Touch::converted`] in all but the `earlier` touches.
    pub fn note_conversion(&mut self, earlier: usize, converted: [u8; 4]) {
        for touch in self.touches.iter_mut().flatten().skip(earlier) {
            touch.converted = Some(converted);
        }
    }
}

/// Which memory an access went to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Space {
    /// The region that starts at this address.
    Device(u64),
    Scratch,
    Lds,
    Gds,
}

/// Memory that an instruction touched. A scalar load counts as lane 0's.
#[derive(Clone, Debug)]
pub(crate) struct Touch {
    pub space: Space,
    pub action: Action,
    pub element: Element,
    pub lanes: u64,
    /// Bytes from the start of the space.
    pub offsets: Lanes,
    /// For a store that converts: for each dword, a bit for each register of the data that goes into it.
    pub converted: Option<[u8; 4]>,
}

impl Touch {
    /// Whether the register at this position of the data goes into a dword of the element.
    pub fn takes(&self, dword: usize, position: usize) -> bool {
        let dword = self.element.first + dword;
        match (self.action, self.converted) {
            (_, Some(positions)) => positions[dword] >> position & 1 != 0,
            (Action::Store, None) => position == dword,
            _ => true,
        }
    }
}

/// Tests that an offset is aligned, and that an element there ends within a size.
#[derive(Clone, Copy)]
pub(crate) struct Fits {
    last: u32,
    low_bits: u32,
}

impl Fits {
    #[inline(always)]
    pub fn new(size: u32, bytes: u32, alignment: u32) -> Option<Self> {
        Some(Self {
            last: size.checked_sub(bytes)?,
            low_bits: alignment - 1,
        })
    }

    #[inline(always)]
    pub fn test(self, offset: u32) -> bool {
        offset.min(self.last) & !self.low_bits == offset
    }
}

/// One vector instruction's way to memory.
pub(crate) struct Port<'a, 'm> {
    pub mover: Mover<'a>,
    pub context: &'a mut Context<'m>,
    /// The first problem that does not stop the launch.
    warning: Verdict,
}

impl<'a, 'm> Port<'a, 'm> {
    #[inline(always)]
    pub fn new(
        transfer: &'a Transfer,
        rows: &'a Rows,
        results: &'a mut [Spare; 4],
        context: &'a mut Context<'m>,
    ) -> Self {
        Self {
            mover: Mover {
                transfer,
                rows,
                results,
            },
            context,
            warning: Ok(()),
        }
    }

    #[inline(always)]
    pub fn rows(&self) -> &'a Rows {
        self.mover.rows
    }

    /// The warning, to be returned once the results are committed.
    #[inline(always)]
    pub fn finish(self) -> Verdict {
        self.warning
    }

    #[inline(always)]
    pub fn action(&self) -> Action {
        self.mover.transfer.action
    }

    pub fn warn(&mut self, kind: FindingKind, lane: usize, predicate: impl FnOnce() -> String) {
        if self.warning.is_ok() {
            self.warning = Err(Problem::new(kind, predicate()).lane(lane));
        }
    }

    #[inline(always)]
    pub fn note(&mut self, space: Space, offsets: &Lanes, lanes: u64, element: Element) {
        let action = self.action();
        if let Some(touches) = &mut self.context.touches {
            touches.push(Touch {
                space,
                action,
                element,
                lanes,
                offsets: offsets.clone(),
                converted: None,
            });
        }
    }

    /// Drops an address's low bits, as the hardware does.
    pub fn align(&mut self, address: u64, alignment: u32, lane: usize) -> u64 {
        let aligned = address & !u64::from(alignment - 1);
        if aligned != address {
            self.warn(FindingKind::Misaligned, lane, || {
                format!(
                    "needs an address that is a multiple of {alignment}, but gets {address:#x} \
                     and uses {aligned:#x}; align the data, or access it in smaller pieces"
                )
            });
        }
        aligned
    }

    /// The one region that could hold `address` and allow this access.
    #[inline(always)]
    pub fn region_for(&self, address: u64) -> Option<&'m Region<'m>> {
        let region = self.context.memory.below(address)?;
        (region.writable || !self.action().writes()).then_some(region)
    }

    /// Accesses `region` at offsets that are aligned and in bounds.
    #[inline(always)]
    pub fn device_wave(
        &mut self,
        region: &Region<'_>,
        offsets: &Lanes,
        lanes: u64,
        element: Element,
    ) {
        if region.journal.is_some() && self.action().writes() {
            before_stores(region, offsets, lanes, element);
        }
        let shape = Shape::of(offsets, lanes);
        self.mover.wave(region.words, offsets, shape, element);
        self.note(Space::Device(region.address), offsets, lanes, element);
    }

    pub fn device_lane(&mut self, address: u64, lane: usize, element: Element) -> Verdict {
        let action = self.action();
        let bytes = self.mover.bytes_reached(lane, element);
        let (region, offset) = find(self.context.memory, address, bytes, action)
            .map_err(|problem| problem.lane(lane))?;
        if action.writes() {
            region.before_store(offset as usize / 4);
            region.before_store((offset + bytes.saturating_sub(1)) as usize / 4);
        }
        self.mover.lane(region.words, offset, lane, element);
        let space = Space::Device(region.address);
        self.note(space, &Lanes::splat(offset), 1 << lane, element);
        Ok(())
    }

    /// Accesses LDS at each lane's base plus each part's offset. The parts are of one size, and a
    /// whole number of them apart. Returns `false`, with nothing done, unless all are aligned and
    /// within `size` bytes.
    #[inline(always)]
    pub fn lds_wave(
        &mut self,
        size: u32,
        bases: &Lanes,
        parts: &[(Element, u32)],
        lanes: u64,
    ) -> bool {
        let ((element, first), (_, last)) = (parts[0], parts[parts.len() - 1]);
        let (lowest, span) = (first.min(last), first.abs_diff(last) + element.bytes);

        let size = size.saturating_sub(lowest);
        let alignment = element.bytes.next_power_of_two();
        if let Some(fits) = Fits::new(size, span, alignment)
            && lowest.is_multiple_of(alignment)
            && all_of(
                lanes,
                #[inline(always)]
                |lane| fits.test(bases[lane]),
            )
        {
            // A byte's place within its dword depends on the offset too.
            let mut within = None;
            let offsets = match lowest % 4 {
                0 => bases,
                rest => within.insert(Lanes::from_fn(|lane| bases[lane].wrapping_add(rest))),
            };
            let shape = Shape::of(offsets, lanes);
            for &(element, offset) in parts {
                let words = cells(&mut self.context.lds[offset as usize / 4..]);
                self.mover.wave(words, offsets, shape, element);
                if self.context.touches.is_some() {
                    let offsets = Lanes::from_fn(|lane| bases[lane].wrapping_add(offset));
                    self.note(Space::Lds, &offsets, lanes, element);
                }
            }
            return true;
        }
        false
    }
}

#[inline(never)]
fn before_stores(region: &Region<'_>, offsets: &Lanes, lanes: u64, element: Element) {
    for offset in each_lane(lanes).map(|lane| offsets[lane]) {
        region.before_store(offset as usize / 4);
        region.before_store((offset + element.bytes - 1) as usize / 4);
    }
}

#[inline(always)]
pub(crate) fn cells(words: &mut [u32]) -> &[impl Word] {
    Cell::from_mut(words).as_slice_of_cells()
}

/// The region that holds `bytes` bytes at `address`, and their offset in it.
#[inline(always)]
pub(crate) fn find<'m>(
    memory: &'m Memory<'m>,
    address: u64,
    bytes: u32,
    action: Action,
) -> Result<(&'m Region<'m>, u32), Box<Problem>> {
    if let Some(region) = memory.below(address) {
        // Compilers widen a load of the last few bytes to the dword that holds them.
        let widened = !action.writes() && bytes >= 4 && address.is_multiple_of(4);
        let size = u64::from(region.bytes).next_multiple_of(if widened { 4 } else { 1 });
        let offset = address - region.address;
        if offset.saturating_add(bytes.into()) <= size {
            return if action.writes() && !region.writable {
                Err(read_only(region, address, action))
            } else {
                Ok((region, offset as u32))
            };
        }
    }
    Err(outside(memory, address, bytes, action))
}

#[cold]
fn read_only(region: &Region<'_>, address: u64, action: Action) -> Box<Problem> {
    let (verb, place) = (action.verb(), region.locate(address));
    Problem::new(
        FindingKind::ReadOnly,
        format!("{verb} {place} and is read-only"),
    )
}

#[cold]
fn outside(memory: &Memory<'_>, address: u64, bytes: u32, action: Action) -> Box<Problem> {
    let mut predicate = format!(
        "{} {bytes} bytes at address {address:#x}, outside every buffer",
        action.verb()
    );
    if let Some(nearest) = memory.nearest(address) {
        predicate += &format!(": that is {}", nearest.locate(address));
    }
    Problem::new(FindingKind::OutOfBounds, predicate)
}
