//! The low 64 bits of one scalar in every lane.
//!
//! They are held as narrowly as their writer knew them to be. Any form can be read as any type that
//! the values fit, so the choice of form changes only the speed.

use crate::register::{LANES, Mask};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    Bits,
    Narrow,
    Wide,
}

#[derive(Clone, Debug)]
#[repr(C)]
pub(crate) struct Row {
    wide: [u64; LANES],
    narrow: [u32; LANES],
    bits: Mask,
    /// The field that has the values.
    form: Form,
    /// Whether the wider fields have them too, as for a constant.
    is_widened: bool,
}

/// What a loop can read or write for each lane.
pub(crate) trait Element: Copy + Default + Send + Sync + 'static {
    /// Of the low bits.
    fn of(bits: u64) -> Self;
    fn held(row: &Row) -> Option<&[Self; LANES]>;
    fn hold(row: &mut Row, lanes: &[Self; LANES]);
}

impl Element for u64 {
    #[inline(always)]
    fn of(bits: u64) -> Self {
        bits
    }

    #[inline(always)]
    fn held(row: &Row) -> Option<&[Self; LANES]> {
        row.has(Form::Wide).then_some(&row.wide)
    }

    #[inline(always)]
    fn hold(row: &mut Row, lanes: &[Self; LANES]) {
        row.wide = *lanes;
        row.keep_only(Form::Wide);
    }
}

impl Element for u32 {
    #[inline(always)]
    fn of(bits: u64) -> Self {
        bits as u32
    }

    #[inline(always)]
    fn held(row: &Row) -> Option<&[Self; LANES]> {
        row.has(Form::Narrow).then_some(&row.narrow)
    }

    #[inline(always)]
    fn hold(row: &mut Row, lanes: &[Self; LANES]) {
        row.narrow = *lanes;
        row.keep_only(Form::Narrow);
    }
}

impl Element for bool {
    #[inline(always)]
    fn of(bits: u64) -> Self {
        bits & 1 != 0
    }

    #[inline(always)]
    fn held(_: &Row) -> Option<&[Self; LANES]> {
        None
    }

    #[inline(always)]
    fn hold(row: &mut Row, lanes: &[Self; LANES]) {
        row.set_truth(mask_of(|lane| lanes[lane]));
    }
}

/// An operand that an operation lacks.
impl Element for () {
    fn of(_: u64) {}

    #[inline(always)]
    fn held(_: &Row) -> Option<&[Self; LANES]> {
        Some(&[(); LANES])
    }

    fn hold(_: &mut Row, _: &[Self; LANES]) {}
}

impl Form {
    fn of(bits: u64) -> Self {
        match bits {
            0 | 1 => Self::Bits,
            2..=0xffff_ffff => Self::Narrow,
            _ => Self::Wide,
        }
    }
}

impl Row {
    pub fn splat(bits: u64) -> Self {
        Self {
            wide: [bits; LANES],
            narrow: [bits as u32; LANES],
            bits: (bits & 1).wrapping_neg(),
            form: Form::of(bits),
            is_widened: true,
        }
    }

    #[inline(always)]
    fn has(&self, form: Form) -> bool {
        self.form == form || self.is_widened && self.form < form
    }

    #[inline(always)]
    fn keep_only(&mut self, form: Form) {
        (self.form, self.is_widened) = (form, false);
    }

    #[inline(always)]
    pub fn at(&self, lane: usize) -> u64 {
        match self.form {
            Form::Bits => self.bits >> lane & 1,
            Form::Narrow => self.narrow[lane].into(),
            Form::Wide => self.wide[lane],
        }
    }

    /// Every lane. `spare` is room for them, if they are held in another form.
    #[inline(always)]
    pub fn view<'a, T: Element>(&'a self, spare: &'a mut Option<[T; LANES]>) -> &'a [T; LANES] {
        match T::held(self) {
            Some(lanes) => lanes,
            None => spare.insert(converted(self)),
        }
    }

    pub fn set(&mut self, lane: usize, bits: u64) {
        self.widen(Form::of(bits));
        match self.form {
            Form::Bits => self.bits = self.bits & !(1 << lane) | bits << lane,
            Form::Narrow => self.narrow[lane] = bits as u32,
            Form::Wide => self.wide[lane] = bits,
        }
    }

    /// Leaves it in one form, which is no narrower than `form`.
    #[inline(always)]
    fn widen(&mut self, form: Form) {
        match form {
            _ if form <= self.form || self.is_widened => {}
            Form::Wide => self.wide = converted(self),
            _ => self.narrow = converted(self),
        }
        self.keep_only(form.max(self.form));
    }

    #[inline(always)]
    pub fn fill(&mut self, value: impl Fn(usize) -> u64) {
        let lanes: [u64; LANES] = std::array::from_fn(value);
        u64::hold(self, &lanes);
        if lanes.iter().fold(0, |all, it| all | it) >> 32 == 0 {
            (self.narrow, self.form, self.is_widened) = (lanes.map(u32::of), Form::Narrow, true);
        }
    }

    /// The lanes where an `i1` is true.
    #[inline(always)]
    pub fn truth(&self) -> Mask {
        if self.form == Form::Bits {
            self.bits
        } else {
            self.lanes_where(|bits| bits & 1 != 0)
        }
    }

    #[inline(always)]
    pub fn set_truth(&mut self, mask: Mask) {
        self.bits = mask;
        self.keep_only(Form::Bits);
    }

    pub fn lanes_where(&self, holds: impl Fn(u64) -> bool) -> Mask {
        if let Some(narrow) = u32::held(self) {
            return lanes_where(narrow, narrow, |it, _| holds(it.into()));
        }
        self.lanes_where_both(self, |it, _| holds(it))
    }

    pub fn lanes_where_both(&self, other: &Self, holds: impl Fn(u64, u64) -> bool) -> Mask {
        lanes_where(self.view(&mut None), other.view(&mut None), holds)
    }

    /// Takes the lanes of `mask` from `source`.
    #[inline(always)]
    pub fn copy(&mut self, source: &Self, mask: Mask) {
        if mask == Mask::MAX {
            self.keep_only(source.form);
        } else {
            self.widen(source.form);
        }
        match self.form {
            Form::Bits => self.bits = source.bits & mask | self.bits & !mask,
            Form::Narrow => blend(&mut self.narrow, source, mask),
            Form::Wide => blend(&mut self.wide, source, mask),
        }
    }
}

/// It works in halves, so that the host need not widen narrow lanes to 64 bits.
#[inline(always)]
pub(crate) fn mask_of(holds: impl Fn(usize) -> bool) -> Mask {
    let mut halves = [0u32; 2];
    for (half, mask) in halves.iter_mut().enumerate() {
        for bit in 0..32 {
            *mask |= u32::from(holds(32 * half + bit)) << bit;
        }
    }
    Mask::from(halves[1]) << 32 | Mask::from(halves[0])
}

/// Whether `mask` has `lane`, likewise.
#[inline(always)]
pub(crate) fn has_lane(mask: Mask, lane: usize) -> bool {
    let half = if lane < 32 {
        mask as u32
    } else {
        (mask >> 32) as u32
    };
    half >> (lane as u32 % 32) & 1 != 0
}

#[multiversion::multiversion(targets("x86_64+avx512dq+avx512vl+avx512bw", "x86_64+avx2+fma"))]
fn converted<T: Element>(row: &Row) -> [T; LANES] {
    let mut lanes = [T::default(); LANES];
    let all = lanes.iter_mut().enumerate();
    match row.form {
        Form::Bits => all.for_each(|(lane, it)| *it = T::of(has_lane(row.bits, lane).into())),
        Form::Narrow => all.for_each(|(lane, it)| *it = T::of(row.narrow[lane].into())),
        Form::Wide => all.for_each(|(lane, it)| *it = T::of(row.wide[lane])),
    }
    lanes
}

#[multiversion::multiversion(targets("x86_64+avx512dq+avx512vl+avx512bw", "x86_64+avx2+fma"))]
fn blend<T: Element>(into: &mut [T; LANES], source: &Row, mask: Mask) {
    let mut spare = None;
    let (mut lanes, from) = (*into, source.view::<T>(&mut spare));
    for (lane, (own, &other)) in lanes.iter_mut().zip(from).enumerate() {
        *own = std::hint::select_unpredictable(has_lane(mask, lane), other, *own);
    }
    *into = lanes;
}

#[multiversion::multiversion(targets("x86_64+avx512dq+avx512vl+avx512bw", "x86_64+avx2+fma"))]
fn lanes_where<T: Element>(a: &[T; LANES], b: &[T; LANES], holds: impl Fn(T, T) -> bool) -> Mask {
    mask_of(|lane| holds(a[lane], b[lane]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_form_never_shows() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut rows = [(); 3].map(|()| (Row::splat(0), [0u64; LANES]));
        for _ in 0..20_000 {
            let limit = [1, u32::MAX.into(), u64::MAX][random.usize(..3)];
            let values: [u64; LANES] = std::array::from_fn(|_| random.u64(..=limit));
            let source = rows[random.usize(..3)].clone();
            let (row, plain) = &mut rows[random.usize(..3)];
            let mask = random.u64(..) | [0, Mask::MAX][random.usize(..2)];
            match random.u8(..5) {
                0 => (*row, *plain) = (Row::splat(values[0]), [values[0]; LANES]),
                1 => {
                    row.fill(|lane| values[lane]);
                    *plain = values;
                }
                2 => {
                    row.set_truth(mask);
                    *plain = std::array::from_fn(|lane| mask >> lane & 1);
                }
                3 => {
                    let lane = random.usize(..LANES);
                    row.set(lane, values[0]);
                    plain[lane] = values[0];
                }
                _ => {
                    row.copy(&source.0, mask);
                    crate::register::lanes(mask).for_each(|lane| plain[lane] = source.1[lane]);
                }
            }
            assert_eq!(std::array::from_fn(|lane| row.at(lane)), *plain);
            assert_eq!(row.view::<u64>(&mut None), plain);
            assert_eq!(*row.view::<u32>(&mut None), plain.map(|it| it as u32));
            assert_eq!(
                row.truth(),
                (0..LANES).map(|lane| (plain[lane] & 1) << lane).sum()
            );
        }
    }
}
