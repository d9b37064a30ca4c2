//! One scalar of one work-item, and one scalar of a whole wavefront.

use super::bounds::Bound;
use super::row::Row;

pub(crate) use wavestep_job::{LANES, each_lane as lanes};

/// One bit for each lane.
pub(crate) type Mask = u64;

/// The lowest `width` bits.
pub(crate) fn ones(width: u32) -> u128 {
    u128::MAX.unbounded_shr(128 - width)
}

/// A number of `width` bits, read as signed.
pub(crate) fn signed(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)).cast_signed() >> (128 - width)
}

/// A scalar, and how far the source fixes it.
///
/// Poison from arithmetic still has bits: those that the hardware would most likely give.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Datum {
    /// Its bits, zero-extended.
    pub bits: u128,
    /// Which of them are undef.
    pub undef: u128,
    /// It is poison.
    pub poison: bool,
    /// It depends on a choice that the IR leaves open, and has no bound.
    pub open: bool,
    /// It depends on such a choice, but stays within this.
    pub bound: Option<Bound>,
    /// It is certainly a NaN, but its sign and payload are open.
    pub any_nan: bool,
}

impl Datum {
    /// The constant, which has no likely bits.
    pub(crate) const POISON: Self = Self {
        bits: 0,
        undef: u128::MAX,
        poison: true,
        open: false,
        bound: None,
        any_nan: false,
    };

    /// A scalar that the source fixes.
    pub fn exact(bits: u128) -> Self {
        Self {
            bits,
            ..Self::default()
        }
    }

    pub(crate) fn open_if(mut self, open: bool) -> Self {
        self.open |= open;
        self.bound = self.bound.filter(|_| !self.open);
        self
    }

    /// The same bits, which no choice can change after all.
    pub(crate) fn certain(self) -> Self {
        Self {
            open: false,
            bound: None,
            ..self
        }
    }

    pub(crate) fn poison_if(mut self, poison: bool) -> Self {
        self.poison |= poison;
        self
    }

    /// Whether it is poison, or has an undef bit.
    pub fn is_undefined(self) -> bool {
        self.poison || self.undef != 0
    }

    /// Whether an operation on its bits, rather than on the float, depends on an open choice.
    pub fn has_open_bits(self) -> bool {
        self.open || self.any_nan || self.bound.is_some()
    }
}

/// A [`Datum`] for each lane, laid out so that the common cases are plain loops.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub(crate) struct Register {
    pub bits: Row,
    pub marks: Marks,
    /// The high bits and the undef bits of the lanes in [`Marks::unusual`].
    extra: Vec<(u64, u128)>,
    /// While any lane is [`Marks::bounded`], each lane's bound, or else its bits twice.
    bounds: Option<Box<LaneBounds>>,
}

#[derive(Clone, Debug)]
pub(crate) struct LaneBounds {
    pub ends: [Row; 2],
    pub symbols: [u32; LANES],
}

impl LaneBounds {
    pub fn set(&mut self, lane: usize, bound: Bound) {
        self.ends[0].set(lane, bound.ends[0]);
        self.ends[1].set(lane, bound.ends[1]);
        self.symbols[lane] = bound.symbol;
    }
}

/// The lanes that have each mark.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Marks {
    pub poison: Mask,
    pub open: Mask,
    /// It counts only where the lane is not open.
    pub bounded: Mask,
    pub any_nan: Mask,
    /// Some bits are undef, or are set above bit 63.
    pub unusual: Mask,
}

impl Marks {
    /// `self` in the lanes of `mask`, and `other` elsewhere.
    pub fn blend(self, mask: Mask, other: Self) -> Self {
        let blend = |own: Mask, other: Mask| own & mask | other & !mask;
        Self {
            poison: blend(self.poison, other.poison),
            open: blend(self.open, other.open),
            bounded: blend(self.bounded, other.bounded),
            any_nan: blend(self.any_nan, other.any_nan),
            unusual: blend(self.unusual, other.unusual),
        }
    }

    pub fn any(self) -> Mask {
        self.poison | self.unusual | self.open_bits()
    }

    /// The lanes for which [`Datum::has_open_bits`] holds.
    pub fn open_bits(self) -> Mask {
        self.open | self.any_nan | self.bounded
    }
}

impl Register {
    pub fn zeros() -> Self {
        Self {
            bits: Row::splat(0),
            marks: Marks::default(),
            extra: Vec::new(),
            bounds: None,
        }
    }

    pub fn splat(datum: Datum) -> Self {
        let mut register = Self::zeros();
        (0..LANES).for_each(|lane| register.set(lane, datum));
        register.bits = Row::splat(datum.bits as u64);
        register
    }

    /// Gives every lane an exact value.
    pub fn fill(&mut self, value: impl Fn(usize) -> u64) {
        self.bits.fill(value);
        self.marks = Marks::default();
    }

    pub fn get(&self, lane: usize) -> Datum {
        let has = |mask: Mask| mask >> lane & 1 != 0;
        let (high, undef) = if has(self.marks.unusual) {
            self.extra[lane]
        } else {
            (0, 0)
        };
        Datum {
            bits: u128::from(high) << 64 | u128::from(self.bits.at(lane)),
            undef,
            poison: has(self.marks.poison),
            open: has(self.marks.open),
            bound: self.bound(lane),
            any_nan: has(self.marks.any_nan),
        }
    }

    pub fn bound(&self, lane: usize) -> Option<Bound> {
        let is_bounded = (self.marks.bounded & !self.marks.open) >> lane & 1 != 0;
        let bounds = self.bounds.as_ref().filter(|_| is_bounded)?;
        Some(Bound {
            ends: [bounds.ends[0].at(lane), bounds.ends[1].at(lane)],
            symbol: bounds.symbols[lane],
        })
    }

    /// The least bits of every lane, and the greatest. Those of an open lane mean nothing.
    pub fn ends(&self) -> [&Row; 2] {
        match &self.bounds {
            Some(bounds) if self.marks.bounded != 0 => bounds.ends.each_ref(),
            _ => [&self.bits; 2],
        }
    }

    /// Every lane's bound, to change before [`Marks::bounded`] does.
    pub fn bounds_mut(&mut self) -> &mut LaneBounds {
        let new = || LaneBounds {
            ends: [Row::splat(0), Row::splat(0)],
            symbols: [0; LANES],
        };
        let bounds = self.bounds.get_or_insert_with(|| Box::new(new()));
        if self.marks.bounded == 0 {
            bounds
                .ends
                .iter_mut()
                .for_each(|it| it.copy(&self.bits, Mask::MAX));
            bounds.symbols = [0; LANES];
        }
        bounds
    }

    pub fn set(&mut self, lane: usize, datum: Datum) {
        let extra = ((datum.bits >> 64) as u64, datum.undef);
        let marks = Marks {
            poison: Mask::from(datum.poison) << lane,
            open: Mask::from(datum.open) << lane,
            bounded: Mask::from(datum.bound.is_some()) << lane,
            any_nan: Mask::from(datum.any_nan) << lane,
            unusual: Mask::from(extra != (0, 0)) << lane,
        };
        self.bits.set(lane, datum.bits as u64);
        if self.marks.bounded | marks.bounded != 0 {
            let symbol = datum.bound.map_or(0, |it| it.symbol);
            self.bounds_mut().set(
                lane,
                Bound {
                    ends: datum.ends(),
                    symbol,
                },
            );
        }
        self.marks = marks.blend(1 << lane, self.marks);
        if marks.unusual != 0 {
            self.extra.resize(LANES, (0, 0));
            self.extra[lane] = extra;
        }
    }

    /// [`Self::set`] with an open word, in a lane that has no mark yet.
    #[inline]
    pub fn set_open(&mut self, lane: usize, word: u32) {
        self.bits.set(lane, word.into());
        self.marks.open |= 1 << lane;
    }

    /// Takes the lanes of `mask` from `source`.
    pub fn copy(&mut self, source: &Self, mask: Mask) {
        self.bits.copy(&source.bits, mask);
        if source.marks.bounded & mask | self.marks.bounded & !mask != 0 {
            let bounds = self.bounds_mut();
            for (into, from) in bounds.ends.iter_mut().zip(source.ends()) {
                into.copy(from, mask);
            }
            if let Some(from) = &source.bounds {
                let taken = lanes(source.marks.bounded & mask);
                taken.for_each(|lane| bounds.symbols[lane] = from.symbols[lane]);
            }
        }
        self.marks = source.marks.blend(mask, self.marks);
        match source.marks.unusual & mask {
            0 => {}
            Mask::MAX => self.extra.clone_from(&source.extra),
            some => lanes(some).for_each(|lane| self.set(lane, source.get(lane))),
        }
    }

    /// Makes the lanes of `mask` wholly undef, in a register at most 64 bits wide that had none.
    pub fn make_undef(&mut self, mask: Mask, width: u32) {
        self.marks.unusual = mask;
        if mask != 0 {
            self.extra.clear();
            self.extra.resize(LANES, (0, ones(width)));
        }
    }
}
