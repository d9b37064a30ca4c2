//! Bounds on the values that depend on an open choice: all that a correct compiler could give.
//!
//! [`float`] and [`integer`] give each result an interval, from those of its operands and the
//! [`accuracy`] that the IR allows the operation. [`affine`] narrows it where errors cancel. What
//! has no rule here stays open, so a missing rule costs a verdict and never makes a wrong one.

mod accuracy;
pub(super) mod affine;
mod float;
mod integer;
pub(super) mod interval;
pub(super) mod quick;
mod quick_integer;
#[cfg(test)]
mod tests;

use super::lane::Operation;
use super::register::{Datum, ones};
use wavestep_ir::{BinaryOp, Intrinsic, Op};

/// How closely a run follows the values that depend on an open choice. Later variants are slower.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bounding {
    /// They are only marked as open.
    #[default]
    None,
    /// Each gets a [`Bound`] by interval arithmetic, if it can.
    Intervals,
    /// Affine arithmetic narrows the intervals, which would widen without end in many loops.
    Affine,
}

/// All the bit patterns that a scalar of at most 64 bits may have.
///
/// Patterns are ordered as floats are, with −0 below +0. Two ends of one sign thus span the same
/// patterns whether they are read as floats or as integers, and a `bitcast` changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound {
    /// The least pattern, and the greatest.
    pub ends: [u64; 2],
    /// Two bounds with one symbol are of one value, unless it is 0. See [`affine`].
    pub(super) symbol: u32,
}

/// The place of a pattern of `width` bits in the order of floats.
fn rank(bits: u64, width: u32) -> i64 {
    let top = (bits << (64 - width)).cast_signed();
    top ^ (top >> 63 & i64::MAX)
}

impl Bound {
    /// Whether it allows this pattern of `width` bits.
    pub fn contains(self, bits: u64, width: u32) -> bool {
        let [low, high] = self.ends.map(|end| rank(end, width));
        (low..=high).contains(&rank(bits, width))
    }
}

impl Datum {
    /// No longer open, but bounded by its own bits and these two patterns of `width` bits.
    pub(crate) fn within(self, ends: [u64; 2], width: u32) -> Self {
        let mut all = [ends[0], ends[1], self.bits as u64];
        all.sort_by_key(|&bits| rank(bits, width));
        let bound = Bound {
            ends: [all[0], all[2]],
            symbol: 0,
        };
        Self {
            open: false,
            bound: (all[0] != all[2]).then_some(bound),
            ..self
        }
    }

    /// With its bound only if a run keeps bounds, and otherwise open.
    pub(crate) fn bounded_if(self, is_bounding: bool) -> Self {
        self.open_if(!is_bounding && self.bound.is_some())
    }

    /// The ends of its bound, or its bits twice.
    pub(super) fn ends(self) -> [u64; 2] {
        self.bound.map_or([self.bits as u64; 2], |it| it.ends)
    }
}

/// Math libraries test a float's sign by comparing its bits with those of its magnitude.
fn is_one_value(a: Datum, b: Datum) -> bool {
    a.bound.is_some_and(|it| it.symbol != 0) && a == b
}

/// Whether it is bounded, and its sign bit is certainly clear.
fn is_unsigned(datum: Datum, width: u32) -> bool {
    datum.bound.is_some_and(|it| rank(it.ends[0], width) >= 0)
}

/// Bounds the `likely` result of an operation that has a choice or a bounded operand, or opens it.
///
/// No operand is open, but for the condition of a `select`.
pub(super) fn apply(operation: &Operation, args: [Datum; 3], likely: Datum) -> Datum {
    let [first, second] = operation.operands;
    let is_possible = operation.environment.bounding != Bounding::None
        && first.width.max(second.width).max(operation.result.width) <= 64
        && !likely.is_undefined()
        && !args.iter().any(|arg| arg.is_undefined());
    let bounded = match operation.op {
        _ if !is_possible => None,
        Op::ICmp(_) | Op::FCmp(_) if is_one_value(args[0], args[1]) => Some(likely.certain()),
        Op::Intrinsic(Intrinsic::Fabs)
            if is_unsigned(args[0], first.width) && !operation.flags.no_infinities =>
        {
            Some(args[0])
        }
        Op::Binary(BinaryOp::And)
            if is_unsigned(args[0], first.width)
                && args[1] == Datum::exact(ones(first.width - 1)) =>
        {
            Some(args[0])
        }
        Op::Select => float::select(operation, args, likely),
        _ if first.scalar.is_float() => float::apply(operation, args, likely),
        _ if operation.result.scalar.is_float() => float::from_integer(operation, args[0], likely),
        _ => integer::apply(operation, args, likely),
    };
    bounded.unwrap_or(likely.open_if(true))
}
