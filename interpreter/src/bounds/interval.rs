//! Closed intervals of numbers, with −0 below +0 and no NaN.

use std::cmp::{max_by, min_by};

use crate::lane::Format;
use crate::register::Datum;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const ZEROS: Self = Self {
        low: -0.0,
        high: 0.0,
    };

    pub const ALL: Self = Self {
        low: f64::NEG_INFINITY,
        high: f64::INFINITY,
    };

    pub const fn point(x: f64) -> Self {
        Self { low: x, high: x }
    }

    /// A point, or for a NaN every number.
    pub fn point_or_all(x: f64) -> Self {
        if x.is_nan() {
            Self::ALL
        } else {
            Self::point(x)
        }
    }

    /// What a float may be, unless it may be a NaN.
    pub fn of(datum: Datum, format: Format) -> Option<Self> {
        Self::spanning(datum.ends().map(|end| format.decode(end.into())))
    }

    /// The least interval that holds some numbers, unless one is a NaN.
    pub fn spanning(numbers: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut points = numbers
            .into_iter()
            .map(|x| (!x.is_nan()).then_some(Self::point(x)));
        let first = points.next()??;
        points.try_fold(first, |all, point| Some(all.hull(point?)))
    }

    /// The values of a function that is monotonic in each operand, which are extreme at corners.
    pub fn of_corners([a, b, c]: [Self; 3], function: impl Fn([f64; 3]) -> f64) -> Option<Self> {
        let mut all: Option<Self> = None;
        for x in a.distinct_ends() {
            for y in b.distinct_ends() {
                for z in c.distinct_ends() {
                    let value = Self::spanning([function([x, y, z])])?;
                    all = Some(all.map_or(value, |all| all.hull(value)));
                }
            }
        }
        all
    }

    /// The values of a monotonic function.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Option<Self> {
        Self::spanning([self.low, self.high].map(function))
    }

    pub fn distinct_ends(self) -> impl Iterator<Item = f64> + Clone {
        [self.low, self.high]
            .into_iter()
            .take(if self.is_point() { 1 } else { 2 })
    }

    pub fn hull(self, other: Self) -> Self {
        Self {
            low: min_by(self.low, other.low, f64::total_cmp),
            high: max_by(self.high, other.high, f64::total_cmp),
        }
    }

    pub fn is_point(self) -> bool {
        self.low.to_bits() == self.high.to_bits()
    }

    pub fn contains(self, x: f64) -> bool {
        self.low.total_cmp(&x).is_le() && x.total_cmp(&self.high).is_le()
    }

    /// Whether it holds a zero of either sign.
    pub fn has_zero(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }

    pub fn is_finite(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    /// The greatest absolute value.
    pub fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    pub fn abs(self) -> Self {
        let least = self.low.abs().min(self.high.abs());
        Self {
            low: if self.has_zero() { 0.0 } else { least },
            high: self.magnitude(),
        }
    }

    pub fn clamped(self, least: f64, greatest: f64) -> Self {
        Self {
            low: self.low.clamp(least, greatest),
            high: self.high.clamp(least, greatest),
        }
    }

    pub fn widened(self, by: f64) -> Self {
        if by == 0.0 {
            return self;
        }
        Self {
            low: self.low - by,
            high: self.high + by,
        }
    }

    /// With the zeros that flushing makes of the numbers nearer to zero than `limit`.
    ///
    /// A negative one may become either zero, since some modes flush to +0.
    pub fn or_flushed(self, limit: f64) -> Self {
        let mut all = self;
        if self.low > 0.0 && self.low < limit {
            all.low = 0.0;
        }
        if self.low < 0.0 && self.high > -limit && self.high <= 0.0 {
            all.high = 0.0;
        }
        all
    }

    /// `likely`, bounded by these ends, each rounded to `format`.
    pub fn bound(self, likely: Datum, format: Format) -> Datum {
        let ends = [self.low, self.high].map(|end| format.encode(end) as u64);
        likely.within(ends, format.width())
    }
}
