//! A region after a launch, as a caller sees it.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::cells::{in_each_byte, mark};
use super::{Allocation, Place};
use crate::register::Datum;
use crate::report::Certainty;

/// What a launch stored in a region, and how far the source fixes it.
pub struct Contents {
    allocation: Allocation,
    is_changed: bool,
}

impl Contents {
    /// Copies the final bytes to the region's owner.
    pub(crate) fn give_back(allocation: Allocation, bytes: &mut [u8]) -> Self {
        let is_written = !allocation.stores.so_far().is_empty();
        Self {
            is_changed: is_written && allocation.cells.copy_to(bytes),
            allocation,
        }
    }

    /// Its guest addresses.
    pub fn addresses(&self) -> Range<u64> {
        self.allocation.address..self.allocation.address + self.allocation.length
    }

    /// Whether any byte is other than it was before the launch.
    pub fn is_changed(&self) -> bool {
        self.is_changed
    }

    /// The scalar in at most 16 bytes. It has a bound only if it was stored as one scalar.
    pub fn scalar(&self, bytes: Range<usize>) -> Datum {
        Place::new(&self.allocation.cells, bytes.start as u64, None).read(8 * bytes.len() as u32)
    }

    /// The bytes of the bounded scalar that holds the one at `offset`.
    pub fn bounded_scalar(&self, offset: usize) -> Option<Range<usize>> {
        let size = self.allocation.cells.get(offset).bounded_size()?;
        let start = offset / size * size;
        Some(start..start + size).filter(|bytes| self.scalar(bytes.clone()).bound.is_some())
    }

    /// The least certainty among some bytes.
    pub fn certainty(&self, bytes: Range<usize>) -> Certainty {
        let of = |offset| match self.allocation.cells.get(offset).marks {
            0 => Certainty::Exact,
            mark::ANY_NAN => Certainty::AnyNan,
            marks if marks & mark::UNDEFINED == 0 => Certainty::Open,
            _ => Certainty::Undefined,
        };
        bytes.map(of).max().unwrap_or_default()
    }

    /// Whether any word that holds one of these bytes has undef or poison in it.
    pub fn may_be_undefined(&self, bytes: Range<usize>) -> bool {
        self.allocation.cells.marks.get().is_some_and(|marks| {
            let words = marks[bytes.start / 4..bytes.end.div_ceil(4)].iter();
            let all = words.fold(0, |all, word| all | word.load(Relaxed));
            all & in_each_byte(mark::UNDEFINED) != 0
        })
    }

    /// How many values of `size` bytes, which is 1, 2, 4 or 8, were stored to in whole or part.
    pub fn written_values(&self, bytes: Range<usize>, size: usize) -> usize {
        let words = self.allocation.stores.so_far();
        if words.is_empty() {
            return 0;
        }
        if size >= 4 {
            let values = words[bytes.start / 4..bytes.end / 4].chunks(size / 4);
            return values
                .filter(|it| it.iter().any(|word| word.written() != 0))
                .count();
        }
        let is_written = |at: &usize| words[at / 4].written() >> (at % 4) & ((1 << size) - 1) != 0;
        bytes.step_by(size).filter(is_written).count()
    }

    /// The bits of a byte to which a correct binary may at some time store an undefined value.
    pub fn ever_undefined(&self, offset: usize) -> u8 {
        let (cells, stores) = (&self.allocation.cells, self.allocation.stores.so_far());
        let Some(word) = stores.get(offset / 4) else {
            return if cells.all_open.load(Relaxed) {
                u8::MAX
            } else {
                0
            };
        };
        let byte = cells.get(offset);
        if byte.marks == mark::PARTLY_UNDEF {
            byte.undef
        } else if word.once_undefined() >> (offset % 4) & 1 != 0 || cells.all_open.load(Relaxed) {
            u8::MAX
        } else {
            0
        }
    }
}

impl fmt::Debug for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the contents of {}", self.allocation.name)
    }
}
