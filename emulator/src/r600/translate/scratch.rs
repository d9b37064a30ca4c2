//! Scratch memory: an array of elements for each work-item, with one dword of every lane in a row.

use smallvec::{SmallVec, smallvec};
use wavestep_isa::Generation;
use wavestep_isa::r600::{Channel, Gpr, MemoryRead, MemoryReadOp, MemoryWrite};

use super::formats::Layout;
use super::{GRAPHICS, Translation, Translator, UNDEFINED};
use crate::FindingKind;
use crate::exec::lanes::{LANES, Lanes, all_of, each_lane};
use crate::exec::problem::Problem;
use crate::exec::rows::{Input, Row};
use crate::memory::access::{Context, Port, Space, cells};
use crate::memory::transfer::{Action, Element, Shape, Transfer};
use crate::r600::effect::Effect;
use crate::r600::wave::{Mask, Target, Wave};

/// One dword of an element.
#[derive(Clone, Copy)]
struct ElementDword {
    /// The row that is added to the element's number, and the most that is taken from it.
    index: Option<(Row, u32)>,
    element: u32,
    element_dwords: u32,
    dword: u32,
}

impl ElementDword {
    /// Each lane's offset in bytes within the wavefront's scratch memory.
    #[inline(always)]
    fn offsets(&self, wave: &Wave, lanes: u64) -> Translation<Lanes> {
        let (index, limit) = self
            .index
            .map_or((Lanes::ZERO, 0), |(row, limit)| (&wave.rows[row], limit));
        let size = (wave.scratch.words.len() / LANES) as u32;
        let dwords = Lanes::from_fn(
            #[inline(always)]
            |lane| (index[lane].min(limit) + self.element) * self.element_dwords + self.dword,
        );
        let fits = |lane: usize| dwords[lane] < size;
        if all_of(lanes, fits) {
            return Ok(Lanes::from_fn(
                #[inline(always)]
                |lane| 4 * (dwords[lane] * LANES as u32 + lane as u32),
            ));
        }
        let lane = each_lane(lanes).find(|&lane| !fits(lane)).unwrap_or(0);
        Err(outside(dwords[lane], size).lane(lane))
    }
}

#[cold]
fn outside(dword: u32, size: u32) -> Box<Problem> {
    let predicate = format!(
        "reaches byte {} of the work-item's scratch memory, which has {} bytes; declare more",
        4 * dword,
        4 * size
    );
    Problem::new(FindingKind::OutOfBounds, predicate)
}

/// The register `count` after `gpr`. One beyond the last is undeclared, as the last possible is.
pub(super) fn later(gpr: Gpr, count: u8) -> Gpr {
    let index = gpr.index.saturating_add(count);
    Gpr { index, ..gpr }
}

impl Translator<'_> {
    /// `MEM_SCRATCH`, which on R600 can also read.
    pub(super) fn scratch_export(&mut self, write: &MemoryWrite) -> Translation {
        let (transfer, access) = (write.transfer, write.access);
        let generation = self.variant.chip.generation();
        let index = access
            .indexed
            .then_some((Gpr::new(transfer.index_gpr), Channel::X));
        let first = self.scratch_place(
            index,
            write.array_base,
            access.array_size,
            transfer.element_dwords,
        )?;
        let reads = generation == Generation::R600 && access.acknowledge;
        // R600 has no acknowledgements: its reads come through the same queue as its writes.
        if generation > Generation::R600 {
            // Its type alone asks for an acknowledgement. Mesa's have no `MARK`.
            self.plain(move |wave| {
                wave.writes.issue(access.acknowledge);
                Ok(())
            });
        }
        let temporaries = self.temporaries;
        for burst in 0..transfer.burst {
            self.temporaries = temporaries;
            let gpr = later(transfer.gpr, burst);
            for &channel in Channel::ALL
                .iter()
                .filter(|channel| access.mask >> channel.index() & 1 != 0)
            {
                let (element, dword) = (first.element + u32::from(burst), channel.index() as u32);
                let place = ElementDword {
                    element,
                    dword,
                    ..first
                };
                if reads {
                    let row = self.scratch_read(place);
                    self.write_gpr(row, gpr, channel)?;
                } else {
                    let row = self.read_gpr(gpr, channel)?;
                    self.scratch_write(row, place);
                }
            }
        }
        Ok(())
    }

    pub(super) fn scratch_fetch(&mut self, read: &MemoryRead) -> Translation {
        let layout = Layout::new(read.format)?;
        if read.op != MemoryReadOp::Scratch {
            return Err(GRAPHICS.into());
        } else if read.to_lds || !layout.bytes().is_multiple_of(4) {
            return Err(UNDEFINED.into());
        }
        if !read.uncached {
            let predicate = "reads scratch memory through the cache, which may hold an older value; make it uncached";
            self.report(Problem::new(FindingKind::MissingWait, predicate));
        }
        let index = read.indexed.then_some((read.src, read.src_channel));
        let first =
            self.scratch_place(index, read.array_base, read.array_size, read.element_dwords)?;
        let is_wanted = |dword: u32| {
            let mut selected = read
                .dst_swizzle
                .iter()
                .filter_map(|select| select.channel());
            !layout.is_plain() || selected.any(|channel| channel.index() == dword as usize)
        };
        let temporaries = self.temporaries;
        for burst in 0..read.burst {
            self.temporaries = temporaries;
            let element = first.element + u32::from(burst);
            let dword = |dword| {
                if is_wanted(dword) {
                    self.scratch_read(ElementDword {
                        element,
                        dword,
                        ..first
                    })
                } else {
                    self.temporary()
                }
            };
            let loaded: Vec<_> = (0..layout.bytes() / 4).map(dword).collect();
            self.deliver(&layout, &loaded, later(read.dst, burst), read.dst_swizzle)?;
        }
        Ok(())
    }

    /// The first dword of an access. Its index is copied, since a read may overwrite that.
    fn scratch_place(
        &mut self,
        index: Option<(Gpr, Channel)>,
        base: u16,
        limit: u16,
        element_dwords: u8,
    ) -> Translation<ElementDword> {
        let mut copy = None;
        if let Some((gpr, channel)) = index {
            let (index, row) = (Input::Row(self.read_gpr(gpr, channel)?), self.temporary());
            self.declare_address(&index, Mask::Active);
            self.copy(index, Target::whole(row));
            copy = Some((row, limit.into()));
        }
        Ok(ElementDword {
            index: copy,
            element: base.into(),
            element_dwords: element_dwords.into(),
            dword: 0,
        })
    }

    fn scratch_write(&mut self, from: Row, place: ElementDword) {
        let (transfer, pc) = (Transfer::new(Action::Store, &[from]), self.site.offset);
        self.vectorized(
            #[inline(always)]
            move |wave, context| {
                let (offsets, lanes) = move_dword(&transfer, place, wave, context)?;
                wave.scratch.stamp(&offsets, lanes, wave.writes.stamp(pc));
                Ok(())
            },
        );
        self.declare(Effect::Memory {
            data: smallvec![from],
            results: SmallVec::new(),
        });
    }

    fn scratch_read(&mut self, place: ElementDword) -> Row {
        let transfer = Transfer::new(Action::Load { signed: false }, &[]);
        let row = self.temporary();
        self.vectorized(
            #[inline(always)]
            move |wave, context| {
                let (offsets, lanes) = move_dword(&transfer, place, wave, context)?;
                wave.rows.replace(row, &mut wave.results[0]);
                (wave.scratch).check_read(&offsets, lanes, &wave.writes, "scratch memory")
            },
        );
        self.declare(Effect::Memory {
            data: SmallVec::new(),
            results: smallvec![row],
        });
        row
    }
}

/// Does `transfer` at `place` for the active lanes, and gives their offsets.
#[inline(always)]
fn move_dword(
    transfer: &Transfer,
    place: ElementDword,
    wave: &mut Wave,
    context: &mut Context<'_>,
) -> Translation<(Lanes, u64)> {
    let (lanes, element) = (wave.masks[Mask::Active], Element::whole(4));
    let offsets = place.offsets(wave, lanes)?;
    let mut port = Port::new(transfer, &wave.rows, &mut wave.results, context);
    let shape = Shape::of(&offsets, lanes);
    port.mover
        .wave(cells(&mut wave.scratch.words), &offsets, shape, element);
    port.note(Space::Scratch, &offsets, lanes, element);
    Ok((offsets, lanes))
}
