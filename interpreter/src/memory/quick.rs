//! Aligned accesses to ordinary values, for a whole wavefront at once.
//!
//! Each gives the lanes that it left for [`Memory::place`] to do, or to find fault with.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::cells::{Cells, has_gap, in_each_byte, mark, update};
use super::stores::Stores;
use super::{Direction, Memory, resolve};
use crate::program::Transfer;
use crate::register::{LANES, Marks, Mask, Register, lanes};
use crate::row::{Element, Row, mask_of};
use wavestep_ir::AddressSpace;

/// The marks of a word that is one bounded scalar.
const BOUNDED_WORD: u32 = in_each_byte(mark::bounded(4));

/// The one allocation that a wavefront's access is expected to stay in.
struct Window<'a> {
    cells: &'a Cells<'a>,
    /// Where stores are noted, in global memory.
    stores: Option<&'a Stores>,
    /// The pointer whose access would start at the first byte.
    origin: u64,
    /// The offsets below this have room for the access.
    room: u64,
    /// The bits that must be clear in a pointer, and in an offset.
    alignment: (u64, u64),
    interleaved: bool,
}

impl Window<'_> {
    /// The index of the word, the shift within it, and whether the access may go there.
    #[inline(always)]
    fn aim(&self, pointer: u64, lane: usize) -> (usize, u32, bool) {
        let offset = pointer.wrapping_sub(self.origin);
        let mut word = offset as usize / 4;
        if self.interleaved {
            word = word.wrapping_mul(LANES) | lane;
        }
        let is_aligned = pointer & self.alignment.0 | offset & self.alignment.1 == 0;
        (
            word,
            offset as u32 % 4 * 8,
            is_aligned & (offset < self.room),
        )
    }

    #[inline(always)]
    fn locate(&self, pointer: u64, lane: usize) -> Option<(usize, u32)> {
        let (word, shift, is_fine) = self.aim(pointer, lane);
        is_fine.then_some((word, shift))
    }

    /// From one word of a lane's value to the next.
    fn stride(&self) -> usize {
        if self.interleaved { LANES } else { 1 }
    }
}

impl<'a> Memory<'a> {
    fn window(
        self,
        transfer: &Transfer,
        pointer: &Register,
        active: Mask,
        direction: Direction,
    ) -> Option<Window<'a>> {
        let first = pointer.bits.at(lanes(active).next()?);
        let (space, address) = resolve(transfer.space, first);
        let (cells, stores, start, length) = match space {
            _ if !matches!(transfer.width, 8 | 16 | 32 | 64) => return None,
            AddressSpace::LOCAL => (&self.local.cells, None, 0, self.local.length),
            AddressSpace::PRIVATE => (&self.private.cells, None, 0, self.private.height),
            AddressSpace::GLOBAL => {
                let it = self.global.find(address)?;
                if direction == Direction::Store && !it.writable {
                    return None;
                }
                (&it.cells, Some(&it.stores), it.address, it.length)
            }
            _ => return None,
        };
        let size = u64::from(transfer.width / 8);
        Some(Window {
            cells,
            stores,
            origin: (first - address + start).wrapping_sub(transfer.offset),
            room: (length + 1).saturating_sub(size),
            alignment: (u64::from(transfer.align) - 1, size.min(4) - 1),
            interleaved: space == AddressSpace::PRIVATE,
        })
    }

    pub fn quick_load(
        self,
        transfer: &Transfer,
        pointer: &Register,
        active: Mask,
        out: &mut Register,
    ) -> Mask {
        let Some(window) = self.window(transfer, pointer, active, Direction::Load) else {
            return active;
        };
        let (next, mask) = (window.stride(), u32::MAX >> (32 - transfer.width.min(32)));
        let (mut redo, open) = match transfer.width {
            32 => gather(&window, pointer, active, out, |plane, word, _| {
                plane[word].load(Relaxed)
            }),
            64 => gather(&window, pointer, active, out, |plane, word, _| {
                u64::from(plane[word].load(Relaxed))
                    | u64::from(plane[word + next].load(Relaxed)) << 32
            }),
            _ => gather(&window, pointer, active, out, |plane, word, shift| {
                plane[word].load(Relaxed) >> shift & mask
            }),
        };
        let open = if window.cells.all_open.load(Relaxed) {
            Mask::MAX
        } else {
            open
        };
        out.marks = Marks {
            open: open | pointer.marks.open_bits(),
            ..Marks::default()
        };
        if transfer.width == 32 && redo & active != 0 {
            redo &= !gather_bounds(&window, pointer, redo & active, out);
        }
        redo & active
    }

    pub fn quick_store(
        self,
        transfer: &Transfer,
        pointer: &Register,
        active: Mask,
        value: &Register,
    ) -> Mask {
        let Some(window) = self.window(transfer, pointer, active, Direction::Store) else {
            return active;
        };
        let Marks {
            poison,
            open,
            bounded,
            any_nan,
            unusual,
        } = value.marks;
        let odd_bounds = if transfer.width == 32 { 0 } else { bounded };
        let mut redo = (poison | any_nan | unusual | odd_bounds) & active;
        let bits_plane = &*window.cells.words;
        let marks = match (open | bounded) & active {
            0 => window.cells.marks.get().map(Vec::as_slice),
            _ => Some(window.cells.marks()),
        };
        if let (Some(marks), None, 32, 0) = (
            marks,
            window.stores,
            transfer.width,
            value.marks.any() & active,
        ) {
            return scatter(&window, pointer, active, value, marks);
        }
        let mask = u32::MAX >> (32 - transfer.width.min(32));
        let words = transfer.width.div_ceil(32) as usize;
        let stride = window.stride();
        let meets_gap = |word: usize| {
            let plane = marks.filter(|_| window.interleaved).unwrap_or_default();
            let is_gap = |word: &AtomicU32| has_gap(word.load(Relaxed));
            (0..words).any(|part| plane.get(word + part * stride).is_some_and(is_gap))
        };
        for lane in lanes(active & !redo) {
            let Some((word, shift)) = window
                .locate(pointer.bits.at(lane), lane)
                .filter(|at| !meets_gap(at.0))
            else {
                redo |= 1 << lane;
                continue;
            };
            for part in 0..words {
                let word = word + part * stride;
                let bits = (value.bits.at(lane) >> (32 * part)) as u32;
                window.cells.before_store(word);
                update(&bits_plane[word], mask << shift, bits << shift);
                if let Some(stores) = window.stores {
                    stores.note(
                        word,
                        ((1 << (transfer.width.min(32) / 8)) - 1) << (shift / 8),
                    );
                }
                let Some(marks) = marks else { continue };
                if let Some(bound) = value.bound(lane) {
                    marks[word].store(BOUNDED_WORD, Relaxed);
                    window.cells.set_word_ends(word, bound.ends);
                    if window.interleaved {
                        window.cells.set_symbol(word, bound.symbol);
                    }
                } else {
                    let own = in_each_byte(mark::OPEN) * (open >> lane & 1) as u32;
                    update(&marks[word], mask << shift, own);
                }
            }
        }
        redo
    }

    /// Adds `addend` to exact 32-bit words, for an atomic addition whose order cannot show.
    ///
    /// The caller holds the lock that makes it atomic.
    pub fn quick_add(
        self,
        transfer: &Transfer,
        pointer: &Register,
        active: Mask,
        addend: &Register,
    ) -> Mask {
        let window = self.window(transfer, pointer, active, Direction::Store);
        let Some(window) = window.filter(|_| transfer.width == 32) else {
            return active;
        };
        let mut redo = addend.marks.any() & active;
        let marks = window.cells.marks.get();
        let is_exact =
            |&(word, _): &(usize, u32)| marks.is_none_or(|marks| marks[word].load(Relaxed) == 0);
        for lane in lanes(active & !redo) {
            match window.locate(pointer.bits.at(lane), lane).filter(is_exact) {
                Some((word, _)) => {
                    if let Some(stores) = window.stores {
                        stores.note(word, 0xf);
                    }
                    window.cells.before_store(word);
                    let word = &window.cells.words[word];
                    word.store(
                        word.load(Relaxed).wrapping_add(addend.bits.at(lane) as u32),
                        Relaxed,
                    );
                }
                None => redo |= 1 << lane,
            }
        }
        redo
    }
}

/// Gives `out` the bounds of those of the `marked` lanes that read a bounded word, and says which.
fn gather_bounds(window: &Window, pointer: &Register, marked: Mask, out: &mut Register) -> Mask {
    let Some(marks) = window.cells.marks.get() else {
        return 0;
    };
    let mut done = 0;
    for lane in lanes(marked) {
        if let Some((word, _)) = window.locate(pointer.bits.at(lane), lane)
            && marks[word].load(Relaxed) == BOUNDED_WORD
        {
            out.bounds_mut().set(lane, window.cells.word_bound(word));
            done |= 1 << lane;
            out.marks.bounded = done;
        }
    }
    done
}

/// Each lane's byte within a plane, and the lanes for which [`Window::locate`] finds none.
#[multiversion::multiversion(targets("x86_64+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn locate_all(window: &Window, pointers: &Row) -> ([usize; LANES], Mask) {
    let mut spare = None;
    let pointers = pointers.view::<u64>(&mut spare);
    let mut places = [0; LANES];
    for (lane, place) in places.iter_mut().enumerate() {
        let (word, shift, _) = window.aim(pointers[lane], lane);
        *place = word.wrapping_mul(4) | (shift as usize / 8);
    }
    (places, mask_of(|lane| !window.aim(pointers[lane], lane).2))
}

/// Reads each lane's bits and marks with `read`, and gives the lanes to redo and those that are open.
fn gather<T: Element + Into<u64>>(
    window: &Window,
    pointer: &Register,
    active: Mask,
    out: &mut Register,
    read: impl Fn(&[AtomicU32], usize, u32) -> T,
) -> (Mask, Mask) {
    const OPEN: u64 = u64::from_ne_bytes([mark::OPEN; 8]);
    let words = &*window.cells.words;
    let marks = window.cells.marks.get().map(Vec::as_slice);
    let first = active.trailing_zeros() as usize;
    let address = pointer.bits.at(first);
    if pointer.bits.at(active.ilog2() as usize) == address
        && !window.interleaved
        && pointer.bits.lanes_where(|it| it != address) & active == 0
        && let Some((word, shift)) = window.locate(address, first)
        && marks.is_none_or(|marks| read(marks, word, shift).into() == 0)
    {
        T::hold(&mut out.bits, &[read(words, word, shift); LANES]);
        return (0, 0);
    }
    let (places, mut redo) = locate_all(window, &pointer.bits);
    let read = |plane, lane: usize| read(plane, places[lane] / 4, places[lane] as u32 % 4 * 8);
    let (wanted, mut found, mut open) = (active & !redo, 0, 0);
    let mut values = [T::default(); LANES];
    visit(wanted, |lane| values[lane] = read(words, lane));
    T::hold(&mut out.bits, &values);
    let Some(marks) = marks else { return (redo, 0) };
    visit(wanted, |lane| found |= read(marks, lane).into());
    for lane in lanes(if found == 0 { 0 } else { wanted }) {
        match read(marks, lane).into() {
            0 => {}
            marks if marks & !OPEN == 0 => open |= 1 << lane,
            _ => redo |= 1 << lane,
        }
    }
    (redo, open)
}

/// Stores exact words to LDS or private memory. Gives the lanes to redo.
fn scatter(
    window: &Window,
    pointer: &Register,
    active: Mask,
    value: &Register,
    marks: &[AtomicU32],
) -> Mask {
    let (places, mut redo) = locate_all(window, &pointer.bits);
    let (words, has_gaps) = (&*window.cells.words, window.interleaved);
    let mut spare = None;
    let values = value.bits.view::<u32>(&mut spare);
    visit(active & !redo, |lane| {
        let word = places[lane] / 4;
        if has_gaps && has_gap(marks[word].load(Relaxed)) {
            redo |= 1 << lane;
        } else {
            words[word].store(values[lane], Relaxed);
            marks[word].store(0, Relaxed);
        }
    });
    redo & active
}

/// A loop over all lanes is unrolled.
#[inline(always)]
fn visit(mask: Mask, one: impl FnMut(usize)) {
    if mask == Mask::MAX {
        (0..LANES).for_each(one);
    } else {
        lanes(mask).for_each(one);
    }
}
