//! Finds the memory that a vector instruction's 64-bit, scratch, LDS or GDS addresses name.

use std::ops::{Deref, DerefMut};

use wavestep_isa::si::{Opcode, Trait};

use super::wave::{Scratch, Wave};
use crate::FindingKind;
use crate::exec::lanes::{LANES, Lanes, all_of, each_lane, first_lane};
use crate::exec::problem::{Problem, Verdict};
use crate::math::Value;
use crate::memory::access::{Context, Fits, Port, Space, cells};
use crate::memory::gds::GDS_BYTES;
use crate::memory::transfer::{Action, Element, Shape, Transfer};
use wavestep_job::addresses::SCRATCH;

/// An address through a descriptor wraps at 48 bits. llc puts negative numbers in the base.
pub(super) const BUFFER_ADDRESS: u64 = (1 << 48) - 1;

/// A 64-bit address for each lane.
#[derive(Clone, Copy)]
pub(super) struct Addresses<'a> {
    pub base: u64,
    pub low: &'a Lanes,
    pub high: &'a Lanes,
    /// The bits of the sum that count.
    pub mask: u64,
}

impl Addresses<'_> {
    #[inline(always)]
    pub fn of(&self, lane: usize) -> u64 {
        let own = u64::from_dwords(self.low[lane], self.high[lane]);
        self.base.wrapping_add(own) & self.mask
    }

    /// Each lane's offset from `start`, if all `lanes` are aligned and end within `size` bytes.
    #[inline(always)]
    fn within(&self, start: u64, size: u32, lanes: u64, element: Element) -> Option<Lanes> {
        let fits = Fits::new(size, element.bytes, element.bytes.min(4))?;
        let [low, high] = self.base.wrapping_sub(start).dwords();
        let offsets = Lanes::from_fn(
            #[inline(always)]
            |lane| self.low[lane].wrapping_add(low),
        );
        let inside = all_of(
            lanes,
            #[inline(always)]
            |lane| {
                let carry = u32::from(offsets[lane] < low);
                let far = self.high[lane].wrapping_add(high).wrapping_add(carry);
                (far & self.mask.dwords()[1] == 0) & fits.test(offsets[lane])
            },
        );
        inside.then_some(offsets)
    }
}

/// The part of LDS or GDS that an instruction may reach.
#[derive(Clone, Copy, Debug)]
pub(super) struct Share {
    pub gds: bool,
    pub m0: u32,
    /// Whether the address register must be in bounds before the offset is added.
    pub checks_base: bool,
}

impl Action {
    pub(super) fn of(opcode: Opcode) -> Self {
        match opcode.atomic() {
            Some(op) => Self::Atomic(op),
            None if opcode.has(Trait::Store) => Self::Store,
            None => Self::Load {
                signed: opcode.has(Trait::Signed),
            },
        }
    }
}

/// A [`Port`] that also reaches the wavefront's scratch memory, and GDS.
pub(super) struct Access<'a, 'm> {
    port: Port<'a, 'm>,
    scratch: &'a mut Scratch,
}

impl<'a, 'm> Deref for Access<'a, 'm> {
    type Target = Port<'a, 'm>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.port
    }
}

impl DerefMut for Access<'_, '_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.port
    }
}

impl<'a, 'm> Access<'a, 'm> {
    #[inline(always)]
    pub fn new(transfer: &'a Transfer, wave: &'a mut Wave, context: &'a mut Context<'m>) -> Self {
        Self {
            port: Port::new(transfer, &wave.rows, &mut wave.results, context),
            scratch: &mut wave.scratch,
        }
    }

    #[inline(always)]
    pub fn finish(self) -> Verdict {
        self.port.finish()
    }

    /// Accesses a dword of scratch memory, swizzled as compilers do it: dword `n` of every lane is
    /// in row `n` after `base`. Returns `false`, with nothing done, unless all `lanes` are inside.
    #[inline(always)]
    pub fn scratch_dwords(&mut self, base: u64, within: &Lanes, extra: u32, lanes: u64) -> bool {
        const ROW_BYTES: u32 = 4 * LANES as u32;
        let (rows, element) = (self.scratch.words.len() / LANES, Element::whole(4));
        let start = base.wrapping_sub(self.scratch.address);
        let first_row = start / u64::from(ROW_BYTES);
        let size = (rows as u64).saturating_sub(first_row) as u32 * 4;
        let Some(fits) = Fits::new(size, 4, 4).filter(|_| start.is_multiple_of(ROW_BYTES.into()))
        else {
            return false;
        };
        let first = within[first_lane(lanes)];
        let is_load = !self.action().writes();
        if is_load
            && self.port.context.touches.is_none()
            && fits.test(first.wrapping_add(extra))
            && all_of(
                lanes,
                #[inline(always)]
                |lane| within[lane] == first,
            )
        {
            let row = first_row as usize + first.wrapping_add(extra) as usize / 4;
            self.port.mover.results[0].copy_from_slice(&self.scratch.words[row * LANES..][..LANES]);
            return true;
        }
        if !all_of(
            lanes,
            #[inline(always)]
            |lane| fits.test(within[lane].wrapping_add(extra)),
        ) {
            return false;
        }
        let offsets = Lanes::from_fn(
            #[inline(always)]
            |lane| {
                let row = within[lane].wrapping_add(extra).wrapping_mul(LANES as u32);
                row.wrapping_add(start as u32 + 4 * lane as u32)
            },
        );
        let shape = Shape::of(&offsets, lanes);
        self.port
            .mover
            .wave(cells(&mut self.scratch.words), &offsets, shape, element);
        self.note(Space::Scratch, &offsets, lanes, element);
        true
    }

    /// Accesses device or scratch memory. With `unaligned`, any address will do.
    #[inline(always)]
    pub fn device(
        &mut self,
        addresses: Addresses<'_>,
        lanes: u64,
        element: Element,
        unaligned: bool,
    ) -> Verdict {
        if lanes == 0 {
            return Ok(());
        }
        let first = addresses.of(first_lane(lanes));
        if let Some(region) = self.region_for(first)
            && let Some(offsets) = addresses.within(region.address, region.bytes, lanes, element)
        {
            self.device_wave(region, &offsets, lanes, element);
            return Ok(());
        }
        each_lane(lanes)
            .try_for_each(|lane| self.device_lane(addresses.of(lane), lane, element, unaligned))
    }

    #[inline(never)]
    pub fn device_lane(
        &mut self,
        mut address: u64,
        lane: usize,
        element: Element,
        unaligned: bool,
    ) -> Verdict {
        let action = self.action();
        if !unaligned || matches!(action, Action::Atomic(_)) {
            address = self.align(address, element.bytes.min(4), lane);
        }
        let size = self.scratch.words.len() as u64 * 4;
        let offset = address.wrapping_sub(self.scratch.address);
        if offset.saturating_add(element.bytes.into()) <= size {
            self.port
                .mover
                .lane(cells(&mut self.scratch.words), offset as u32, lane, element);
            self.note(
                Space::Scratch,
                &Lanes::splat(offset as u32),
                1 << lane,
                element,
            );
            return Ok(());
        }
        if (SCRATCH..2 * SCRATCH).contains(&address) {
            let problem = outside_scratch(self.scratch, address, element.bytes, action);
            return Err(problem.lane(lane));
        }
        self.port.device_lane(address, lane, element)
    }

    /// Accesses LDS or GDS at each lane's base plus each part's offset.
    #[inline(always)]
    pub fn shared(&mut self, share: Share, bases: &Lanes, parts: &[(Element, u32)], lanes: u64) {
        let size = self.bounds(share).1;
        if !share.gds && self.lds_wave(size, bases, parts, lanes) {
            return;
        }
        for &(element, offset) in parts {
            each_lane(lanes)
                .for_each(|lane| self.shared_lane(share, bases[lane], offset, lane, element));
        }
    }

    /// Where the reachable part starts, and its size.
    #[inline(always)]
    fn bounds(&self, share: Share) -> (u32, u32) {
        if share.gds {
            let start = share.m0 >> 16 & !3;
            (start, (share.m0 & 0xffff).min(GDS_BYTES - start))
        } else {
            (
                0,
                (share.m0 & 0x1_ffff).min(self.port.context.lds.len() as u32 * 4),
            )
        }
    }

    #[inline(never)]
    pub fn shared_lane(
        &mut self,
        share: Share,
        base: u32,
        offset: u32,
        lane: usize,
        element: Element,
    ) {
        let (start, size) = self.bounds(share);
        let alignment = element.bytes.next_power_of_two();
        let at = self.align(base.wrapping_add(offset).into(), alignment, lane) as u32;
        let fits = at.saturating_add(element.bytes) <= size;
        if !fits || (share.checks_base && base >= size) {
            let (verb, bytes) = (self.action().verb(), element.bytes);
            let allocated = self.port.context.lds.len() as u32 * 4;
            self.warn(FindingKind::LdsOutOfBounds, lane, || {
                let memory = if share.gds { "GDS" } else { "LDS" };
                let why = if fits {
                    format!(
                        "its base {base:#x} is out of bounds, and this chip tests that before it \
                         adds the offset; add the offset to the base instead"
                    )
                } else if share.gds {
                    format!("M0 is {:#x}, which allows {size} bytes", share.m0)
                } else if at.saturating_add(bytes) <= allocated {
                    format!("M0 allows only {size} bytes; put `s_mov_b32 m0, -1` before it")
                } else {
                    format!("the work-group has {allocated} bytes; allocate more")
                };
                format!("{verb} {bytes} bytes of {memory} at {at:#x}, but {why}")
            });
            return self.port.mover.drop_lanes(1 << lane, element);
        }
        let space = if share.gds {
            let words = self.port.context.gds.words();
            self.port.mover.lane(words, start + at, lane, element);
            Space::Gds
        } else {
            self.port
                .mover
                .lane(cells(&mut self.port.context.lds), at, lane, element);
            Space::Lds
        };
        self.note(space, &Lanes::splat(start + at), 1 << lane, element);
    }
}

#[cold]
fn outside_scratch(scratch: &Scratch, address: u64, bytes: u32, action: Action) -> Box<Problem> {
    let (verb, each) = (action.verb(), scratch.words.len() * 4 / LANES);
    let predicate = match address.checked_sub(scratch.address) {
        Some(offset) => format!(
            "{verb} {bytes} bytes of scratch memory at {} in the work-item's part, \
             which has {each} bytes; declare more",
            offset / 256 * 4 + offset % 4
        ),
        None => format!(
            "{verb} {bytes} bytes of another wavefront's scratch memory; \
             add this wavefront's scratch offset to the address"
        ),
    };
    Problem::new(FindingKind::OutOfBounds, predicate)
}
