//! How a vertex fetch reads each kind of resource.

use smallvec::SmallVec;
use wavestep_isa::r600::FetchType;

use super::{Translation, Unsupported};
use crate::exec::lanes::{Lanes, all_of, each_lane, first_lane, mask_of};
use crate::exec::problem::{Problem, Verdict};
use crate::exec::rows::Row;
use crate::memory::access::{Context, Fits, Port};
use crate::memory::transfer::{Action, Element, Transfer};
use crate::r600::setup::Resource;
use crate::r600::wave::{Mask, RETURNED_DWORDS, Wave};
use crate::{FetchResource, FindingKind, Window};

/// What a vertex fetch reads, wherever its resource is.
pub(super) struct Load {
    pub transfer: Transfer,
    pub offset: u32,
    pub has_stride: bool,
    pub fetch_type: FetchType,
    pub parts: SmallVec<[(Element, u32); 3]>,
}

impl Load {
    /// Reads the resource with this number into the results. The inner verdict is a warning.
    #[inline(always)]
    pub fn run(
        &self,
        number: u32,
        index: Row,
        wave: &mut Wave,
        context: &mut Context<'_>,
    ) -> Translation<Verdict> {
        let lanes = wave.masks[Mask::Active];
        let mut port = Port::new(&self.transfer, &wave.rows, &mut wave.results, context);
        match wave.bound.resources.get(number as usize) {
            Some(Resource::Window(it)) => {
                self.read_window(&mut port, it, &wave.rows[index], lanes)?
            }
            Some(Resource::Buffer(it)) => {
                let index = &wave.rows[index];
                match wave.bound.index_offsets.get(self.fetch_type as usize) {
                    None | Some(0) => self.read_buffer(&mut port, it, index, lanes)?,
                    Some(&offset) => {
                        let index = Lanes::from_fn(|lane| index[lane].wrapping_add(offset));
                        self.read_buffer(&mut port, it, &index, lanes)?
                    }
                }
            }
            Some(Resource::Returned) => return self.returned(wave, index, lanes),
            Some(Resource::Unbound) | None => return Err(unbound(number)),
        }
        Ok(port.finish())
    }

    #[inline(always)]
    fn read_window(
        &self,
        port: &mut Port<'_, '_>,
        window: &Window,
        index: &Lanes,
        lanes: u64,
    ) -> Verdict {
        let index = if self.has_stride { index } else { Lanes::ZERO };
        for &(element, offset) in &self.parts {
            window.access(port, index, self.offset + offset, lanes, element)?;
        }
        Ok(())
    }

    /// An element that is not all within the buffer reads as zeros.
    #[inline(never)]
    fn read_buffer(
        &self,
        port: &mut Port<'_, '_>,
        buffer: &FetchResource,
        index: &Lanes,
        lanes: u64,
    ) -> Verdict {
        let stride = u64::from(buffer.stride) * u64::from(self.has_stride);
        let bytes: u32 = self.parts.iter().map(|(element, _)| element.bytes).sum();
        if let [(element, 0)] = self.parts[..]
            && let Some(region) = port.region_for(buffer.address)
            && buffer.address.saturating_add(buffer.bytes.into()) <= region.end()
            && (buffer.address | stride | u64::from(self.offset))
                .is_multiple_of(bytes.min(4).into())
            && let Some(room) = buffer.bytes.checked_sub(self.offset + bytes)
        {
            let last = room.checked_div(stride as u32).unwrap_or(u32::MAX);
            let inside = lanes & mask_of(|lane| index[lane] <= last);
            let first = (buffer.address - region.address) as u32 + self.offset;
            let offsets =
                Lanes::from_fn(|lane| index[lane].wrapping_mul(stride as u32).wrapping_add(first));
            if inside != 0 {
                port.device_wave(region, &offsets, inside, element);
            }
            port.mover.drop_lanes(lanes & !inside, element);
            return Ok(());
        }
        for lane in each_lane(lanes) {
            let start = u64::from(index[lane]) * stride + u64::from(self.offset);
            for &(element, offset) in &self.parts {
                if start + u64::from(bytes) > buffer.bytes.into() {
                    port.mover.drop_lanes(1 << lane, element);
                    continue;
                }
                let address = buffer.address.wrapping_add(start + u64::from(offset));
                let address = port.align(address, element.bytes.min(4), lane);
                port.device_lane(address, lane, element)?;
            }
        }
        Ok(())
    }

    /// Reads back what atomics returned. The inner verdict is a warning.
    #[inline(never)]
    fn returned(&self, wave: &mut Wave, index: Row, lanes: u64) -> Translation<Verdict> {
        let (&[(Element { bytes, .. }, _)], 0, true) =
            (&self.parts[..], self.offset, self.has_stride)
        else {
            return Err(Unsupported("it reads the return buffer as other than whole slots").into());
        };
        let (slots, _) = wave.returned.words.as_chunks::<RETURNED_DWORDS>();
        let (first, size) = (wave.first_returned(), slots.len());
        let spare = 32 - 8 * bytes.min(4);
        let is_signed = matches!(self.transfer.action, Action::Load { signed: true });
        let mut offsets = Lanes::splat(0);
        for lane in each_lane(lanes) {
            let slot = wave.rows[index][lane];
            let Some(&words) = slots.get(slot.wrapping_sub(first) as usize) else {
                let predicate = format!(
                    "reads dword {slot} of the return buffer, but this wavefront's {size} start at \
                     {first}; use (SE_ID * 256 + HW_WAVE_ID) * 64 + the lane"
                );
                return Err(Problem::new(FindingKind::OutOfBounds, predicate).lane(lane));
            };
            for (result, word) in wave.results.iter_mut().zip(words) {
                result[lane] = if is_signed {
                    ((word << spare) as i32 >> spare) as u32
                } else {
                    word << spare >> spare
                };
            }
            offsets[lane] = size_of_val(&words) as u32 * (slot - first);
        }
        Ok((wave.returned).check_read(&offsets, lanes, &wave.writes, "the return buffer"))
    }
}

impl Window {
    /// Accesses an element at each lane's byte `within` plus `offset`. The sum has 32 bits.
    #[inline(always)]
    pub(super) fn access(
        &self,
        port: &mut Port<'_, '_>,
        within: &Lanes,
        offset: u32,
        lanes: u64,
        element: Element,
    ) -> Verdict {
        let alignment = element.bytes.min(4);
        let first = self.start + u64::from(within[first_lane(lanes)].wrapping_add(offset));
        if let Some(region) = port.region_for(first)
            && region.address >= self.start
            && region.end() <= self.end
            && let Some(fits) = Fits::new(region.bytes, element.bytes, alignment)
        {
            let added = offset.wrapping_sub((region.address - self.start) as u32);
            let offsets = Lanes::from_fn(
                #[inline(always)]
                |lane| within[lane].wrapping_add(added),
            );
            if all_of(
                lanes,
                #[inline(always)]
                |lane| fits.test(offsets[lane]),
            ) {
                port.device_wave(region, &offsets, lanes, element);
                return Ok(());
            }
        }
        self.lane_by_lane(port, within, offset, lanes, element)
    }

    #[inline(never)]
    fn lane_by_lane(
        &self,
        port: &mut Port<'_, '_>,
        within: &Lanes,
        offset: u32,
        lanes: u64,
        element: Element,
    ) -> Verdict {
        each_lane(lanes).try_for_each(|lane| {
            let at = within[lane].wrapping_add(offset);
            let address = port.align(self.start + u64::from(at), element.bytes.min(4), lane);
            if address >= self.end {
                let predicate = format!(
                    "reads byte {at:#x} of {}, which ends before that",
                    self.name
                );
                return Err(Problem::new(FindingKind::OutOfBounds, predicate).lane(lane));
            }
            port.device_lane(address, lane, element)
        })
    }
}

#[cold]
pub(super) fn unbound(number: u32) -> Box<Problem> {
    let predicate = format!("reads fetch resource {number}, which the launch does not bind");
    Problem::new(FindingKind::OutOfBounds, predicate)
}
