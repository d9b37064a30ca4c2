//! Intervals for the operations on floats.
//!
//! Most are monotonic in each operand, as rounding is, so the interpreter's own arithmetic at the
//! ends of the operands gives the ends of the result.

use std::f64::consts::TAU;

use super::accuracy::Accuracy;
use super::integer;
use super::interval::Interval;
use crate::lane::{Format, Operation, float};
use crate::register::{Datum, signed};
use wavestep_ir::{BinaryOp as B, FloatPredicate, Intrinsic as I, Op};

/// A float is converted to a bounded integer only from an interval narrower than this. The judge
/// takes two neighbouring integers for one value that was rounded either way.
const NARROW_FOR_CONVERSION: f64 = 1.0 / 16.0;

pub(super) fn apply(operation: &Operation, args: [Datum; 3], likely: Datum) -> Option<Datum> {
    let from = operation.operands[0].format()?;
    let floats = &args[..operation.float_operands()];
    if args[floats.len()..].iter().any(|it| it.bound.is_some()) {
        return None;
    }
    if floats.iter().any(|it| from.decode(it.bits).is_nan()) {
        return beside_nan(operation, from, args, likely);
    }
    let operands = operands(operation, from, args)?;
    let Some(to) = operation.result.format() else {
        return to_integer(operation, from, operands, args[1], likely);
    };
    if likely.any_nan {
        let is_certain = takes_no_negative(operation) && operands[0].high < 0.0;
        return is_certain.then_some(likely.certain());
    }
    let accuracy = Accuracy::of(operation, to, operands)?;
    let exact = values(operation, to, operands, args[1])?;
    // Only doubles overflow before they are rounded here, and then none can tell by how much.
    let overflows = !exact.is_finite() && operands.iter().all(|it| it.abs().low > 0.0);
    if accuracy.ulps > 0.0 && to == Format::Double && overflows {
        return None;
    }
    let mut result = accuracy.widen(exact, to).map(|end| to.round(end))?;
    // A product that is contracted into a sum does not overflow.
    if operation.contracts()
        && operation.op == Op::Binary(B::FMul)
        && exact.is_finite()
        && !result.is_finite()
    {
        return None;
    }
    let is_bitwise = operation.is_bitwise();
    if !is_bitwise && (operation.denormals(to).flush_outputs || is_approximate(operation)) {
        // A result that rounds up to the least normal may count as denormal too.
        result = result.or_flushed(to.least_normal().next_up());
    }
    if operation.reassociates() {
        // In another order, a number this small could underflow on the way.
        result = result.or_flushed(to.greatest().cbrt().recip());
    }
    finish(operation, to, result, likely)
}

/// The hardware's approximations flush denormals in any mode.
fn is_approximate(operation: &Operation) -> bool {
    operation.may_approximate()
        || matches!(operation.op, Op::Intrinsic(it) if it == I::Powi || float::approximation(it).is_some())
}

fn takes_no_negative(operation: &Operation) -> bool {
    let roots = [I::Sqrt, I::HardwareSqrt, I::Rsq, I::RsqClamp];
    let logarithms = [I::Log, I::Log2, I::Log10, I::HardwareLog2];
    matches!(operation.op, Op::Intrinsic(it) if roots.contains(&it) || logarithms.contains(&it))
}

/// What the operation may take each operand for. An integer that is a power counts as a number.
pub(super) fn operands(
    operation: &Operation,
    format: Format,
    args: [Datum; 3],
) -> Option<[Interval; 3]> {
    let flushes = operation.denormals(format).flush_inputs || is_approximate(operation);
    let mut operands = [Interval::point(0.0); 3];
    for (operand, &arg) in operands.iter_mut().zip(&args[..operation.float_operands()]) {
        *operand = assumed(operation, Interval::of(arg, format)?)?;
        if flushes && !operation.is_bitwise() {
            *operand = operand.or_flushed(format.least_normal());
        }
    }
    if operation.op == Op::Intrinsic(I::Powi) {
        operands[1] = Interval::point(signed(args[1].bits, operation.operands[1].width) as f64);
    }
    Some(operands)
}

/// Applies the fast-math flags. What may be poison has no bound.
fn assumed(operation: &Operation, interval: Interval) -> Option<Interval> {
    if operation.flags.no_infinities && !interval.is_finite() {
        None
    } else if operation.ignores_sign_of_zero() && interval.has_zero() {
        Some(interval.hull(Interval::ZEROS))
    } else {
        Some(interval)
    }
}

fn finish(operation: &Operation, format: Format, result: Interval, likely: Datum) -> Option<Datum> {
    Some(assumed(operation, result)?.bound(likely, format))
}

/// An operation of which some operand is certainly a NaN.
fn beside_nan(
    operation: &Operation,
    format: Format,
    [a, b, _]: [Datum; 3],
    likely: Datum,
) -> Option<Datum> {
    match operation.op {
        Op::FCmp(_) => Some(likely.certain()),
        Op::Intrinsic(I::CopySign | I::FMed3 | I::FMulLegacy | I::Pow) => None,
        _ if likely.any_nan => Some(likely.certain()),
        Op::Intrinsic(I::MinNum | I::MaxNum | I::MinimumNum | I::MaximumNum) if !likely.open => {
            let other = Interval::of(a, format).or(Interval::of(b, format))?;
            let other = other.or_flushed(format.least_normal().next_up());
            finish(operation, format, other, likely)
        }
        _ => None,
    }
}

/// The values of the operation with no error but that of rounding, unless one may be a NaN.
fn values(
    operation: &Operation,
    format: Format,
    operands: [Interval; 3],
    second: Datum,
) -> Option<Interval> {
    let [a, b, c] = operands;
    let corners =
        || Interval::of_corners(operands, |at| float::value(operation, format, at, second).0);
    let has_product = (a.is_finite() || !b.has_zero()) && (b.is_finite() || !a.has_zero());
    let avoids_pole = |it: Interval| it.is_point() || !it.has_zero();
    let intrinsic = match operation.op {
        Op::FNeg => return a.map(|x| -x),
        Op::Binary(B::FAdd | B::FSub) | Op::Cast(_) => return corners(),
        Op::Binary(B::FMul) => return corners().filter(|_| has_product),
        Op::Binary(B::FDiv) => {
            return corners().filter(|_| avoids_pole(b) && !(a.has_zero() && b.has_zero()));
        }
        Op::Binary(B::FRem) => {
            let quotients = Interval::of_corners(operands, |[a, b, _]| a / b)?.widened(1e-9);
            let is_one_piece = quotients.low.trunc() == quotients.high.trunc();
            return corners()
                .filter(|_| is_one_piece && !b.has_zero() && a.magnitude() < 1e6 * b.abs().low);
        }
        Op::Intrinsic(intrinsic) => intrinsic,
        _ => return None,
    };
    match intrinsic {
        I::Fabs => Some(a.abs()),
        I::CopySign => Interval::of_corners([a.abs(), b, c], |[size, sign, _]| size.copysign(sign)),
        I::Fma => {
            corners().filter(|_| has_product && (c.is_finite() || a.is_finite() && b.is_finite()))
        }
        I::FMulAdd | I::FMadFtz if has_product => {
            let fused = Interval::of_corners(operands, |[a, b, c]| format.fused(a, b, c))?;
            if intrinsic == I::FMulAdd && operation.environment.strict {
                return Some(fused);
            }
            let zero = Interval::point(0.0);
            let mut product = Interval::of_corners([a, b, zero], |[a, b, _]| format.round(a * b))?;
            if operation.denormals(format).flush_outputs {
                product = product.or_flushed(format.least_normal().next_up());
            }
            Some(Interval::of_corners([product, c, zero], |[p, c, _]| p + c)?.hull(fused))
        }
        // The product with a zero is +0, whatever the signs.
        I::FMulLegacy if a.has_zero() || b.has_zero() => {
            Some(corners()?.hull(Interval::point(0.0)))
                .filter(|_| has_product || a.is_point() || b.is_point())
        }
        I::MinNum | I::MaxNum | I::FMed3 => {
            let floats = &operands[..operation.float_operands()];
            let result = corners()?;
            let zeros = [-0.0, 0.0].into_iter().filter(|_| result.has_zero());
            let given = zeros.filter(|&zero| floats.iter().any(|it| it.contains(zero)));
            Some(given.fold(result, |all, zero| all.hull(Interval::point(zero))))
        }
        I::Rcp => corners().filter(|_| avoids_pole(a)),
        I::Rsq | I::RsqClamp => corners().filter(|_| a.is_point() || a.low.is_sign_positive()),
        I::Pow | I::Powi if a.low > 0.0 && a.is_finite() => corners(),
        I::Powi if !a.has_zero() && a.is_finite() => corners(),
        I::Sin => sinusoid(corners()?, a.map(|x| x / TAU - 0.25)?),
        I::Cos => sinusoid(corners()?, a.map(|x| x / TAU)?),
        I::HardwareSin => sinusoid(corners()?, a.map(|x| x - 0.25)?),
        I::HardwareCos => sinusoid(corners()?, a),
        I::Fract if format == Format::Double && a.low < 0.0 && a.high > -f64::EPSILON => {
            Interval::spanning([-0.0, 1.0])
        }
        I::Fract if a.low.floor() == a.high.floor() => corners().map(with_either_zero),
        I::Fract if a.is_finite() => Interval::spanning([-0.0, 1.0]),
        I::Frexp | I::FrexpMant if a.is_finite() && !a.has_zero() => {
            corners().filter(|_| libm::frexp(a.low).1 == libm::frexp(a.high).1)
        }
        I::Minimum | I::Maximum | I::MinimumNum | I::MaximumNum | I::FMulLegacy => corners(),
        I::Floor | I::Ceil | I::Trunc | I::Round | I::Rint | I::NearbyInt | I::RoundEven => {
            corners()
        }
        I::Canonicalize | I::Ldexp | I::PackHalves | I::Sqrt | I::HardwareSqrt => corners(),
        I::Exp | I::Exp2 | I::Exp10 | I::HardwareExp2 => corners(),
        I::Log | I::Log2 | I::Log10 | I::HardwareLog2 => corners(),
        // The directions of one face are convex, and there each of these is linear.
        I::CubeFace | I::CubeS | I::CubeT | I::CubeMajorAxis => {
            let faces = Interval::of_corners(operands, |at| float::cube(I::CubeFace, at))?;
            let least = format.least_normal();
            let has_major_axis = operands.iter().any(|it| it.abs().low >= least);
            let values = corners().filter(|_| faces.is_point() && has_major_axis)?;
            Some(values.or_flushed(least))
        }
        _ => None,
    }
}

fn with_either_zero(interval: Interval) -> Interval {
    if interval.has_zero() {
        interval.hull(Interval::ZEROS)
    } else {
        interval
    }
}

/// A wave with these values at its `ends`, which peaks at each whole number of `turns`.
fn sinusoid(ends: Interval, turns: Interval) -> Option<Interval> {
    let passes = |phase: f64| (turns.low - phase).ceil() <= turns.high - phase;
    Interval::spanning([
        if passes(0.5) { -1.0 } else { ends.low },
        if passes(0.0) { 1.0 } else { ends.high },
    ])
}

fn to_integer(
    operation: &Operation,
    format: Format,
    [a, b, _]: [Interval; 3],
    second: Datum,
    likely: Datum,
) -> Option<Datum> {
    match operation.op {
        Op::FCmp(predicate) => is_decided(predicate, a, b).then_some(likely.certain()),
        Op::Intrinsic(I::IsFpClass) => {
            let (least, tiny) = (format.least_normal(), format.decode(1));
            let borders = [0.0, tiny, least].into_iter().flat_map(|x| [x, -x]);
            let inside = borders.filter(|&x| a.contains(x));
            let agrees = |x: f64| {
                let args = [Datum::exact(format.encode(x)), second, Datum::default()];
                float::evaluate(operation, args).bits == likely.bits
            };
            let is_decided = a.distinct_ends().chain(inside).all(agrees);
            is_decided.then_some(likely.certain())
        }
        _ if !a.is_point() && (!a.is_finite() || a.width() >= NARROW_FOR_CONVERSION) => None,
        Op::Intrinsic(I::Frexp | I::FrexpExp) if !a.is_point() && a.has_zero() => None,
        _ => {
            let ends = [a.low, a.high].map(|x| float::to_integer(operation, [x, 0.0, 0.0]));
            integer::spanning(operation.result.width, &ends, likely)
        }
    }
}

/// Whether a comparison comes out the same for all numbers in two intervals.
pub(super) fn is_decided(predicate: FloatPredicate, a: Interval, b: Interval) -> bool {
    let equal = a.low <= b.high && b.low <= a.high;
    let possible = u8::from(equal) | u8::from(a.high > b.low) << 1 | u8::from(a.low < b.high) << 2;
    let accepted = predicate as u8 & possible;
    accepted == 0 || accepted == possible
}

/// A `select` of floats that has fast-math flags, or an open condition.
pub(super) fn select(
    operation: &Operation,
    [condition, if_true, if_false]: [Datum; 3],
    likely: Datum,
) -> Option<Datum> {
    let format = operation.result.format()?;
    let of = |arm: Datum| Interval::of(arm, format).filter(|_| !arm.open);
    let result = match (condition.open, condition.bits) {
        (true, _) => of(if_true)?.hull(of(if_false)?),
        (_, 0) => of(if_false)?,
        _ => of(if_true)?,
    };
    let bounded = finish(operation, format, result, likely)?;
    let is_unchanged = !condition.open && !likely.open && bounded.ends() == likely.ends();
    Some(if is_unchanged { likely } else { bounded })
}

pub(super) fn from_integer(operation: &Operation, a: Datum, likely: Datum) -> Option<Datum> {
    let format = operation.result.format()?;
    let ends = integer::ends(a, operation.operands[0].width)?;
    let ends = ends.map(|end| float::evaluate(operation, [end, 0, 0].map(Datum::exact)));
    let result = Interval::spanning(ends.map(|end| format.decode(end.bits)))?;
    finish(operation, format, result, likely)
}
