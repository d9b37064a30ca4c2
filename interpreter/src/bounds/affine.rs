//! Affine arithmetic, after Comba and Stolfi, which sees where errors cancel.
//!
//! Intervals take every use of a value for a new unknown, so in `t += distance(t)` they double each
//! time round, though the loop converges. Here a value's distance from its likely value is a sum of
//! named unknowns, each between −1 and 1, and the terms of one unknown add up with their signs.

use super::accuracy::Accuracy;
use super::interval::Interval;
use super::{Bound, float};
use crate::lane::{Format, Operation};
use crate::register::{Datum, LANES, Register};
use wavestep_ir::{BinaryOp as B, Intrinsic as I, Op};

/// The terms that a form keeps. Smaller ones are merged into its own unknown.
const TERMS: usize = 8;
/// The forms that a wavefront keeps. A value whose form is gone stands for an unknown of its own.
const KEPT_FORMS: usize = 1 << 16;
/// Symbols from this one on name a value that has no form.
const FIRST_NAME: u32 = 1 << 31;
/// Covers the rounding of the coefficients themselves.
const SLACK: f64 = 1e-9;

/// An unknown and its coefficient.
type Term = (u64, f64);

/// The forms of one wavefront's values, by [`Bound::symbol`].
#[derive(Default)]
pub(crate) struct Forms {
    ring: Vec<[Term; TERMS]>,
    /// The last symbol that was given out.
    last: u32,
    names: u32,
    sum: Vec<Term>,
}

impl Forms {
    pub fn clear(&mut self) {
        self.ring.clear();
        self.last = 0;
        self.names = 0;
    }

    /// Gives a symbol to each bounded lane of a result that has none.
    pub fn name(&mut self, result: &mut Register) {
        if result.marks.bounded != 0 && self.names < FIRST_NAME {
            for (lane, symbol) in (0..).zip(&mut result.bounds_mut().symbols) {
                let fresh = FIRST_NAME + self.names + lane;
                *symbol = if *symbol == 0 { fresh } else { *symbol };
            }
            self.names += LANES as u32;
        }
    }

    /// Gives the result of an operation a form, and narrows its bound by that.
    pub fn narrow(&mut self, operation: &Operation, args: [Datum; 3], result: Datum) -> Datum {
        let Some(format) = operation.result.format() else {
            return result;
        };
        let Some(interval) = Interval::of(result, format).filter(|it| it.is_finite()) else {
            return result;
        };
        if result.bound.is_none_or(|it| it.symbol != 0) || self.last + 1 == FIRST_NAME {
            return result;
        }
        let likely = format.decode(result.bits);
        let radius = reach(interval, likely);
        self.sum.clear();
        let mut own = self.linearize(operation, args, interval).unwrap_or(radius);
        if own >= radius {
            self.sum.clear();
            own = radius;
        }
        self.sum.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let merged = self.sum.drain(self.sum.len().min(TERMS - 1)..);
        own += merged.map(|term| term.1.abs()).sum::<f64>();
        self.last += 1;
        self.sum.push((2 * u64::from(self.last), own));

        let mut form = [(0, 0.0); TERMS];
        form[..self.sum.len()].copy_from_slice(&self.sum);
        match self.ring.get_mut(slot(self.last)) {
            Some(old) => *old = form,
            None => self.ring.push(form),
        }
        let radius = self.sum.iter().map(|term| term.1.abs()).sum::<f64>() * (1.0 + SLACK);
        let narrowed = Interval {
            low: if likely - radius > interval.low {
                likely - radius
            } else {
                interval.low
            },
            high: if likely + radius < interval.high {
                likely + radius
            } else {
                interval.high
            },
        };
        let result = narrowed.bound(result, format);
        Datum {
            bound: result.bound.map(|it| Bound {
                symbol: self.last,
                ..it
            }),
            ..result
        }
    }

    /// Sums the operands' forms by the mean value theorem, and gives the error that is left.
    fn linearize(
        &mut self,
        operation: &Operation,
        args: [Datum; 3],
        result: Interval,
    ) -> Option<f64> {
        let (from, to) = (operation.operands[0].format()?, operation.result.format()?);
        let operands = float::operands(operation, from, args)?;
        let slopes = slopes(operation, operands, result)?;
        let mut own = rounding(operation, to, operands, result)?;
        for at in 0..operation.float_operands() {
            let (slope, steepest) = (slopes[at], slopes[at].magnitude());
            let radius = reach(operands[at], from.decode(args[at].bits));
            let factor = slope.low.midpoint(slope.high);
            // Flushing moves an operand, in the likely run or in another.
            own += radius * (slope.width() / 2.0 + SLACK * steepest)
                + 2.0 * steepest * from.least_normal();
            match args[at].bound.map(|it| it.symbol) {
                None => {}
                Some(0) => own += factor.abs() * radius,
                Some(symbol)
                    if symbol >= FIRST_NAME || (self.last - symbol) as usize >= KEPT_FORMS =>
                {
                    let radius = reach(Interval::of(args[at], from)?, from.decode(args[at].bits));
                    self.add((2 * u64::from(symbol) + 1, factor * radius));
                }
                Some(symbol) => {
                    for (unknown, coefficient) in self.ring[slot(symbol)] {
                        self.add((unknown, factor * coefficient));
                    }
                }
            }
        }
        own.is_finite().then_some(own)
    }

    fn add(&mut self, (unknown, coefficient): Term) {
        match self.sum.iter_mut().find(|term| term.0 == unknown) {
            Some(term) => term.1 += coefficient,
            None if coefficient == 0.0 => {}
            None => self.sum.push((unknown, coefficient)),
        }
    }
}

fn slot(symbol: u32) -> usize {
    (symbol as usize - 1) % KEPT_FORMS
}

/// How far an interval reaches from a number in it.
fn reach(interval: Interval, from: f64) -> f64 {
    (interval.high - from).max(from - interval.low)
}

/// The error of the likely result and that of any other, together.
fn rounding(
    operation: &Operation,
    format: Format,
    operands: [Interval; 3],
    result: Interval,
) -> Option<f64> {
    let Accuracy { ulps, absolute } = Accuracy::of(operation, format, operands)?;
    let ulp = format.ulp(result.magnitude());
    let mut flushed = 2.0 * format.least_normal();
    if operation.reassociates() && result.abs().low < format.greatest().cbrt().recip() {
        flushed = format.greatest().cbrt().recip();
    }
    Some(match operation.op {
        _ if operation.is_bitwise() => 0.0,
        Op::Intrinsic(I::MinNum | I::MaxNum | I::FMed3) => flushed,
        Op::Intrinsic(I::FMulAdd | I::FMadFtz) => {
            let product = operands[0].magnitude() * operands[1].magnitude();
            ulp + format.ulp(product) + absolute + 2.0 * flushed
        }
        // The true value may lie in the binade above the result, where an ulp is twice as much.
        _ => ulp + ulps * format.ulp(result.magnitude() + ulps * ulp) + absolute + flushed,
    })
}

/// The range of the derivative by each operand.
fn slopes(
    operation: &Operation,
    [a, b, c]: [Interval; 3],
    result: Interval,
) -> Option<[Interval; 3]> {
    use std::f64::consts::{LN_2, TAU};
    let [zero, one, minus_one] = [0.0, 1.0, -1.0].map(Interval::point);
    // An operand that may be chosen has the slope 1 where it is, and 0 where another is.
    let choice = |own: Interval, others: [Interval; 2]| {
        let may_be = |it: Interval| it.low <= result.high && it.high >= result.low;
        let rivals = &others[..operation.float_operands() - 1];
        match (may_be(own), rivals.iter().any(|&it| may_be(it))) {
            (false, _) => zero,
            (true, false) => one,
            (true, true) => zero.hull(one),
        }
    };
    let cosine = |turns: f64, scale: f64| {
        let angle = a.low.midpoint(a.high) * scale + turns * TAU;
        let spread = a.width() / 2.0 * scale + SLACK * angle.abs();
        Interval::point(libm::cos(angle))
            .widened(spread)
            .map(|x| x * scale)
    };
    let only = match operation.op {
        Op::Binary(B::FAdd) => return Some([one, one, zero]),
        Op::Binary(B::FSub) => return Some([one, minus_one, zero]),
        Op::Binary(B::FMul) | Op::Intrinsic(I::FMulLegacy | I::Fma | I::FMulAdd | I::FMadFtz) => {
            return Some([b, a, one]);
        }
        Op::Binary(B::FDiv) if !b.has_zero() => {
            let by_divisor = Interval::of_corners([a, b, zero], |[a, b, _]| -a / b / b)?;
            return Some([b.map(f64::recip)?, by_divisor, zero]);
        }
        Op::Intrinsic(I::MinNum | I::MaxNum | I::FMed3) => {
            return Some([choice(a, [b, c]), choice(b, [a, c]), choice(c, [a, b])]);
        }
        Op::FNeg => minus_one,
        Op::Cast(_) | Op::Intrinsic(I::Canonicalize) => one,
        Op::Intrinsic(I::Fabs) => a.map(f64::signum)?,
        Op::Intrinsic(I::Fract) if a.low.floor() == a.high.floor() => one,
        Op::Intrinsic(I::Rcp) if !a.has_zero() => a.map(|x| -1.0 / x / x)?,
        Op::Intrinsic(I::Sqrt | I::HardwareSqrt) => a.map(|x| 0.5 / x.sqrt())?,
        Op::Intrinsic(I::Rsq) => a.map(|x| -0.5 / x / x.sqrt())?,
        Op::Intrinsic(I::Exp) => a.map(libm::exp)?,
        Op::Intrinsic(I::Exp2 | I::HardwareExp2) => a.map(|x| libm::exp2(x) * LN_2)?,
        Op::Intrinsic(I::Log) => a.map(f64::recip)?,
        Op::Intrinsic(I::Log2 | I::HardwareLog2) => a.map(|x| 1.0 / x / LN_2)?,
        Op::Intrinsic(I::Sin) => cosine(0.0, 1.0)?,
        Op::Intrinsic(I::Cos) => cosine(0.25, 1.0)?,
        Op::Intrinsic(I::HardwareSin) => cosine(0.0, TAU)?,
        Op::Intrinsic(I::HardwareCos) => cosine(0.25, TAU)?,
        _ => return None,
    };
    Some([only, zero, zero])
}
