//! Accesses through a buffer descriptor.

use wavestep_isa::si::{AtomicOp, BufferDescriptor, Encoding, Modifiers, Trait};

use super::{Scalar, Translation, Translator};
use crate::exec::lanes::{LANES, Lanes, each_lane, mask_of};
use crate::exec::problem::Problem;
use crate::exec::problem::Verdict;
use crate::math::format::ElementFormat;
use crate::memory::access::Context;
use crate::memory::transfer::{Action, Element, Transfer};
use crate::si::access::{Access, Addresses, BUFFER_ADDRESS, Share};
use crate::si::block::Site;
use crate::si::check::waits::Queue;
use crate::si::wave::{Row, Slot, Wave};

/// Rows for data on its way between a conversion and memory.
pub(super) const STAGED: [Row; 4] = [
    Row::temporary(0),
    Row::temporary(1),
    Row::temporary(2),
    Row::temporary(3),
];

/// The size of an opcode's element, where that is less than a dword.
pub(super) fn narrow_bytes(site: &Site) -> Option<u32> {
    site.opcode().traits().iter().find_map(|fact| match fact {
        Trait::Bytes(bytes) => Some((*bytes).into()),
        _ => None,
    })
}

/// What a buffer or flat instruction moves, and the first row and number of its results.
pub(in crate::si) fn memory_operands(site: &Site) -> (Transfer, Element, (Row, usize)) {
    let (opcode, data) = (site.opcode(), site.instruction.store_data());
    let action = Action::of(opcode);
    let mut dwords = match data {
        Some(data) => data.count,
        None => opcode.defs()[0].dwords().unwrap_or(1),
    };
    if matches!(
        action,
        Action::Atomic(AtomicOp::CmpSwap | AtomicOp::FcmpSwap)
    ) {
        dwords /= 2;
    }
    let row = |dword: u16| data.map_or(0, |data| data.index + dword % u16::from(data.count));
    let transfer = Transfer {
        action,
        data: [0, 1, 2, 3].map(|dword| Row::vgpr(row(dword))),
    };
    let element = Element::whole(narrow_bytes(site).unwrap_or(4 * u32::from(dwords)));
    let (first, count) = site
        .writes
        .first()
        .map_or((0, 0), |def| (def.index, def.count));
    // The register that `tfe` adds is written only where memory is not resident, and all is.
    let count = count.saturating_sub(site.instruction.modifiers.tfe.into());
    (transfer, element, (Row::vgpr(first), count.into()))
}

/// Where an instruction finds the parts of its addresses.
#[derive(Clone, Copy)]
struct Addressing {
    vgprs: Row,
    descriptor: Slot,
    scalar_offset: Scalar,
    modifiers: Modifiers,
    unaligned: bool,
}

/// The same, with the scalar parts read.
struct ResolvedAddressing<'a> {
    from: &'a Addressing,
    buffer: BufferDescriptor,
    scalar_offset: u32,
    exec: u64,
}

impl Addressing {
    #[inline(always)]
    fn read(&self, wave: &Wave) -> ResolvedAddressing<'_> {
        ResolvedAddressing {
            from: self,
            buffer: BufferDescriptor::from_words(wave.scalars.quad(self.descriptor)),
            scalar_offset: self.scalar_offset.get(wave),
            exec: wave.exec(),
        }
    }
}

impl ResolvedAddressing<'_> {
    /// Moves a whole element, at the address in two VGPRs. There is no range check.
    #[inline(always)]
    fn access_by_address(
        &self,
        access: &mut Access<'_, '_>,
        element: Element,
    ) -> Result<u64, Box<Problem>> {
        let addresses = Addresses {
            base: self.base() + u64::from(self.from.modifiers.offset),
            low: &access.rows()[self.from.vgprs],
            high: &access.rows()[self.from.vgprs.plus(1)],
            mask: BUFFER_ADDRESS,
        };
        access.device(addresses, self.bound(), element, self.from.unaligned)?;
        access.mover.drop_lanes(self.exec & !self.bound(), element);
        Ok(self.bound())
    }

    /// Moves an element by index and offset, and returns the lanes that were in range. With
    /// `by_dword`, the range check may drop a part of it.
    #[inline(always)]
    fn access_by_offset(
        &self,
        access: &mut Access<'_, '_>,
        element: Element,
        by_dword: bool,
    ) -> Result<u64, Box<Problem>> {
        let is_atomic = matches!(access.mover.transfer.action, Action::Atomic(_));
        let splits = (by_dword || self.buffer.swizzle) && !is_atomic;
        let mut lanes = 0;
        for dword in 0..if splits { element.dwords() } else { 1 } {
            let piece = if splits {
                element.dword(dword)
            } else {
                element
            };
            let mut offsets = Lanes::splat(0);
            let in_range = self.offsets(access, 4 * dword as u32, &mut offsets);
            if by_dword || dword == 0 {
                lanes = self.bound() & in_range;
            }
            let addresses = Addresses {
                base: self.base(),
                low: &offsets,
                high: Lanes::ZERO,
                mask: BUFFER_ADDRESS,
            };
            access.device(
                addresses,
                lanes,
                piece,
                self.from.unaligned && !self.buffer.swizzle,
            )?;
            access.mover.drop_lanes(self.exec & !lanes, piece);
        }
        Ok(lanes)
    }

    /// A shortcut for a dword of scratch memory. Returns `false` where it does not apply.
    #[inline(always)]
    fn access_scratch(&self, access: &mut Access<'_, '_>) -> bool {
        let (modifiers, buffer) = (&self.from.modifiers, &self.buffer);
        let interleaved = buffer.swizzle
            && buffer.add_tid
            && buffer.stride == 0
            && (buffer.element_size, buffer.index_stride) == (4, LANES as u32);
        let unlimited = buffer.num_records.saturating_sub(self.scalar_offset) >= 1 << 31;
        let within = if modifiers.offen {
            &access.rows()[self.from.vgprs]
        } else {
            Lanes::ZERO
        };
        interleaved
            && unlimited
            && self.bound() != 0
            && access.scratch_dwords(self.base(), within, modifiers.offset.into(), self.exec)
    }

    #[inline(always)]
    fn base(&self) -> u64 {
        self.buffer.base + u64::from(self.scalar_offset)
    }

    /// The active lanes. A descriptor with no data format is unbound, and has none.
    #[inline(always)]
    fn bound(&self) -> u64 {
        if self.buffer.data_format == 0 {
            0
        } else {
            self.exec
        }
    }

    /// Computes each lane's offset in the buffer, and returns the lanes that are in range.
    #[inline(always)]
    fn offsets(&self, access: &Access<'_, '_>, extra: u32, offsets: &mut Lanes) -> u64 {
        let (modifiers, buffer, rows) = (&self.from.modifiers, &self.buffer, access.rows());
        let vgpr = |on: bool, position: bool| {
            if on {
                &rows[self.from.vgprs.plus(position.into())]
            } else {
                Lanes::ZERO
            }
        };
        let indices = vgpr(modifiers.idxen, false);
        let within = vgpr(modifiers.offen, modifiers.idxen);
        let lane_bits = if buffer.add_tid { LANES as u32 - 1 } else { 0 };
        let constant = u32::from(modifiers.offset) + extra;
        let index = |lane: usize| indices[lane].wrapping_add(lane as u32 & lane_bits);
        let offset = |lane: usize| within[lane].wrapping_add(constant);
        // Without swizzling, the same formula holds for groups of one record and one byte.
        let (records, bytes) = if buffer.swizzle {
            (buffer.index_stride, buffer.element_size)
        } else {
            (1, 1)
        };
        offsets.set(
            #[inline(always)]
            |lane| {
                let (index, offset) = (index(lane), offset(lane));
                let group = (index & !(records - 1)).wrapping_mul(buffer.stride);
                let element = (offset & !(bytes - 1)) << records.trailing_zeros();
                let inner =
                    (index & (records - 1)) << bytes.trailing_zeros() | offset & (bytes - 1);
                group.wrapping_add(element).wrapping_add(inner)
            },
        );
        if buffer.stride == 0 {
            let size = buffer.num_records.saturating_sub(self.scalar_offset);
            return mask_of(
                #[inline(always)]
                |lane| offsets[lane] < size,
            );
        }
        let any_offset = !modifiers.idxen && !buffer.add_tid;
        mask_of(
            #[inline(always)]
            |lane| {
                (index(lane) < buffer.num_records) & (any_offset | (offset(lane) < buffer.stride))
            },
        )
    }
}

/// A format access.
struct Typed {
    addressing: Addressing,
    transfer: Transfer,
    components: usize,
    /// Whether the instruction gives the format, and not the descriptor.
    own_format: bool,
}

impl Typed {
    /// Leaves a load's components in the wavefront's results.
    fn run(&self, wave: &mut Wave, context: &mut Context<'_>) -> Verdict {
        let mut place = self.addressing.read(wave);
        let (buffer, stores) = (&mut place.buffer, self.transfer.action.writes());
        if buffer.data_format == 0 {
            wave.results.iter_mut().for_each(|result| result.fill(0));
            return Ok(());
        }
        if self.own_format {
            buffer.data_format = self.addressing.modifiers.data_format;
            buffer.num_format = self.addressing.modifiers.num_format;
        }
        let (data, number) = (buffer.data_format, buffer.num_format);
        let format = ElementFormat::new(data, number, stores).ok_or_else(|| {
            Problem::unsupported(&format!(
                "data format {data} with number format {number} is not defined"
            ))
        })?;
        let selects = if self.own_format {
            [0, 1, 2, 3].map(|n| {
                if n < format.components() {
                    4 + n as u8
                } else {
                    0
                }
            })
        } else {
            buffer.dst_sel
        };
        let select = |components: [u32; 4], select: u8| match select {
            1 => format.one(),
            4.. => components[usize::from(select - 4)],
            _ => 0,
        };
        // A store undoes the selects, so that a load gives its registers back.
        let registers = [4, 5, 6, 7].map(|select| {
            let found = selects.iter().position(|&it| it == select);
            found.filter(|&it| it < self.components)
        });
        if stores {
            for lane in each_lane(place.exec) {
                let given = |at: usize| wave.rows[self.transfer.data[at]][lane];
                let element = format.encode(registers.map(|it| it.map_or(0, given)));
                for (row, dword) in STAGED.into_iter().zip(element) {
                    wave.rows.get_mut(row)[lane] = dword;
                }
            }
        }
        let transfer = Transfer {
            data: STAGED,
            ..self.transfer
        };
        let earlier = context.touch_count();
        let mut access = Access::new(&transfer, wave, context);
        let element = Element::whole(format.bytes());
        let in_range = if self.addressing.modifiers.addr64 {
            place.access_by_address(&mut access, element)?
        } else {
            place.access_by_offset(&mut access, element, false)?
        };
        let warning = access.finish();
        if stores {
            let sources = registers.map(|it| it.map_or(0, |at| 1 << at));
            context.note_conversion(earlier, format.by_dword(sources));
            return warning;
        }
        for lane in each_lane(place.exec) {
            let components = match in_range >> lane & 1 {
                0 => [0; 4],
                _ => format.decode(wave.results.each_ref().map(|result| result[lane])),
            };
            for (result, which) in wave.results.iter_mut().zip(selects) {
                result[lane] = select(components, which);
            }
        }
        warning
    }
}

impl Translator<'_> {
    pub(super) fn buffer(&mut self) -> Translation {
        let instruction = self.instruction();
        // One with no operands invalidates a cache, and memory is coherent here.
        let Some(first) = instruction.uses.len().checked_sub(3) else {
            self.join_queue();
            return Ok(());
        };
        let addressing = Addressing {
            vgprs: self.vector_use(first),
            descriptor: self.slot(self.use_register(first + 1)),
            scalar_offset: self.scalar_use(first + 2),
            modifiers: instruction.modifiers,
            unaligned: self.variant.chip.si().unaligned_access,
        };
        let (transfer, element, (def, results)) = memory_operands(self.site);
        if instruction.opcode.has(Trait::Format) {
            let typed = Typed {
                addressing,
                transfer,
                components: element.dwords(),
                own_format: instruction.encoding() == Encoding::Mtbuf,
            };
            self.join_queue();
            self.plain(move |wave, context| {
                let verdict = typed.run(wave, context);
                wave.commit(def, results);
                verdict
            });
        } else if instruction.modifiers.addr64 {
            self.vectorized(
                #[inline(always)]
                move |wave, context| {
                    let place = addressing.read(wave);
                    wave.recent.push(Queue::Vector, place.exec);
                    let mut access = Access::new(&transfer, wave, context);
                    place.access_by_address(&mut access, element)?;
                    let warning = access.finish();
                    wave.commit(def, results);
                    warning
                },
            );
        } else {
            let general = self.compile(
                #[inline(always)]
                move |wave, context| {
                    let place = addressing.read(wave);
                    let mut access = Access::new(&transfer, wave, context);
                    place.access_by_offset(&mut access, element, true)?;
                    let warning = access.finish();
                    wave.commit(def, results);
                    warning
                },
            );
            let may_be_scratch = element.bytes == 4 && !instruction.modifiers.idxen;
            self.vectorized(
                #[inline(always)]
                move |wave, context| {
                    let place = addressing.read(wave);
                    wave.recent.push(Queue::Vector, place.exec);
                    if !(may_be_scratch
                        && place.access_scratch(&mut Access::new(&transfer, wave, context)))
                    {
                        return general(wave, context);
                    }
                    wave.commit(def, results);
                    Ok(())
                },
            );
        }
        if instruction.modifiers.lds {
            self.store_result_in_lds();
        }
        Ok(())
    }

    /// A load with `lds` puts a dword for each lane at the offset in M0.
    fn store_result_in_lds(&mut self) {
        let transfer = Transfer {
            action: Action::Store,
            data: STAGED,
        };
        let share = Share {
            gds: false,
            m0: u32::MAX,
            checks_base: false,
        };
        self.plain(move |wave, context| {
            wave.rows.replace(STAGED[0], &mut wave.results[0]);
            let (exec, start) = (wave.exec(), wave.m0() & 0xffff);
            wave.recent.note_lds_start(start);
            let mut access = Access::new(&transfer, wave, context);
            for lane in each_lane(exec) {
                access.shared_lane(share, start, 4 * lane as u32, lane, Element::whole(4));
            }
            access.finish()
        });
    }
}
