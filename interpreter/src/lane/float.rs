//! Floats, and the choices that the IR leaves open about them.
//!
//! Arithmetic is done in `f64` and rounded once more. That is correct rounding for the narrower
//! formats, since `f64` has over twice their precision. Where there is a choice, the result is the
//! one that the hardware would most likely give, marked open only if another choice could differ.

use std::cmp::Ordering;
use std::f64::consts::TAU;

use super::{Format, Operation};
use crate::register::{Datum, ones, signed};
use wavestep_ir::{BinaryOp, CastOp, Denormals, Intrinsic as I, Op};

fn flush(format: Format, x: f64) -> f64 {
    if format.is_denormal(x) {
        0f64.copysign(x)
    } else {
        x
    }
}

fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}

impl Operation {
    pub fn denormals(&self, format: Format) -> Denormals {
        match format {
            _ if self.op == Op::Intrinsic(I::FMadFtz) => Denormals {
                flush_inputs: true,
                flush_outputs: true,
            },
            Format::Single => self.environment.single,
            Format::Half | Format::Double => self.environment.other,
        }
    }

    /// Whether this `llvm.fmuladd` is taken as fused. `v_mad_f32` serves only where denormals flush.
    pub fn fuses(&self, format: Format) -> bool {
        self.environment.strict || format != Format::Single || !self.denormals(format).flush_outputs
    }

    /// Whether flags or `!fpmath` let the result be other than correctly rounded.
    pub fn may_approximate(&self) -> bool {
        let flags = self.flags;
        let divides = matches!(
            self.op,
            Op::Binary(BinaryOp::FDiv | BinaryOp::FRem) | Op::Intrinsic(I::Sqrt)
        );
        let loosened =
            flags.reciprocal || flags.approximate || flags.contract || flags.half_ulps > 1;
        !self.environment.strict && divides && loosened || self.reassociates()
    }

    pub fn reassociates(&self) -> bool {
        let rounds = matches!(
            self.op,
            Op::Binary(_) | Op::Intrinsic(I::Sqrt | I::Fma | I::FMulAdd)
        );
        rounds && self.flags.reassociate && !self.environment.strict
    }

    pub fn contracts(&self) -> bool {
        self.flags.contract && !self.environment.strict
    }

    pub fn ignores_sign_of_zero(&self) -> bool {
        self.flags.no_signed_zeros && !self.environment.strict
    }

    /// Whether it sees only bits, and so neither flushes nor quiets.
    pub fn is_bitwise(&self) -> bool {
        matches!(
            self.op,
            Op::FNeg | Op::Intrinsic(I::Fabs | I::CopySign | I::IsFpClass)
        )
    }

    /// How many of the operands are floats; they come first.
    pub fn float_operands(&self) -> usize {
        match self.op {
            _ if !self.operands[0].scalar.is_float() => 0,
            Op::Intrinsic(I::Fma | I::FMulAdd | I::FMadFtz | I::FMed3) => 3,
            Op::Intrinsic(I::CubeFace | I::CubeS | I::CubeT | I::CubeMajorAxis) => 3,
            _ if self.operands[1].scalar.is_float() => 2,
            _ => 1,
        }
    }
}

/// Applies what fast-math flags promise to a float that is an operand or the result.
fn promise(operation: &Operation, result: Datum, x: f64) -> Datum {
    let flags = operation.flags;
    result.poison_if(flags.no_nans && x.is_nan() || flags.no_infinities && x.is_infinite())
}

/// Applies the fast-math flags to a result.
pub(super) fn assume(operation: &Operation, result: Datum) -> Datum {
    let Some(x) = operation
        .result
        .format()
        .map(|format| format.decode(result.bits))
    else {
        return result;
    };
    promise(operation, result, x).open_if(operation.ignores_sign_of_zero() && x == 0.0)
}

pub(crate) fn evaluate(operation: &Operation, args: [Datum; 3]) -> Datum {
    let Some(format) = operation.operands[0].format() else {
        return assume(operation, from_integer(operation, args[0]));
    };
    let floats = &args[..operation.float_operands()];
    let result =
        bitwise(operation, format, args).unwrap_or_else(|| numeric(operation, format, args));
    let values = floats.iter().map(|arg| format.decode(arg.bits));
    assume(
        operation,
        values.fold(result, |result, x| promise(operation, result, x)),
    )
}

fn from_integer(operation: &Operation, a: Datum) -> Datum {
    let format = operation.result.format().unwrap_or(Format::Double);
    let x = signed(a.bits, operation.operands[0].width);
    // Going through `f64` would round twice.
    let value = match (&operation.op, format) {
        (Op::Cast(CastOp::UiToFp), Format::Single) => (a.bits as f32).into(),
        (Op::Cast(CastOp::UiToFp), _) => a.bits as f64,
        (_, Format::Single) => (x as f32).into(),
        _ => x as f64,
    };
    Datum::exact(format.encode(value)).poison_if(operation.flags.non_negative && x < 0)
}

fn bitwise(operation: &Operation, format: Format, [a, b, _]: [Datum; 3]) -> Option<Datum> {
    let sign = format.sign_bit();
    let with_bits = |bits| Datum {
        any_nan: a.any_nan,
        ..Datum::exact(bits)
    };
    Some(match operation.op {
        Op::FNeg => with_bits(a.bits ^ sign),
        Op::Intrinsic(I::Fabs) => with_bits(a.bits & !sign),
        Op::Intrinsic(I::CopySign) => with_bits(a.bits & !sign | b.bits & sign).open_if(b.any_nan),
        Op::Intrinsic(I::IsFpClass) => {
            let x = format.decode(a.bits);
            let size = match x {
                _ if x == 0.0 => 0,
                _ if format.is_denormal(x) => 1,
                _ if x.is_finite() => 2,
                _ => 3,
            };
            let class = match x {
                _ if x.is_nan() => u32::from(!format.is_signalling(a.bits)),
                _ if x.is_sign_negative() => 5 - size,
                _ => 6 + size,
            };
            let tells_nans_apart = (b.bits ^ b.bits >> 1) & 1 != 0;
            Datum::exact(b.bits >> class & 1).open_if(a.any_nan && tells_nans_apart)
        }
        _ => return None,
    })
}

/// An operation on the values of floats.
///
/// A mode that flushes denormals permits it, and compilers often fold the flushing operation away.
/// So the result is open if flushing changed it.
fn numeric(operation: &Operation, format: Format, args: [Datum; 3]) -> Datum {
    let floats = &args[..operation.float_operands()];
    let mut given = [0.0; 3];
    for (x, arg) in given.iter_mut().zip(floats) {
        *x = format.decode(arg.bits);
    }
    let compute = |inputs| match operation.result.format() {
        Some(to) => to_float(operation, [format, to], inputs, args),
        None => to_integer(operation, inputs),
    };
    let flushes =
        operation.denormals(format).flush_inputs && given.iter().any(|&x| format.is_denormal(x));
    let mut result = if flushes {
        compute(given.map(|x| flush(format, x)))
    } else {
        compute(given)
    };
    let must_flush = matches!(operation.op, Op::Intrinsic(I::Canonicalize | I::FMadFtz));
    if flushes && !must_flush {
        let kept = compute(given);
        result.open |= kept.open || kept.bits != result.bits;
    }
    if let Some(to) = operation.result.format() {
        let x = to.decode(result.bits);
        // A result that rounds up to the least normal may count as denormal too.
        if operation.denormals(to).flush_outputs && x != 0.0 && x.abs() <= to.least_normal() {
            result.bits = to.encode(flush(to, x));
            result.open |= !must_flush;
        }
        let any_sign = operation.ignores_sign_of_zero();
        result.open |= any_sign && x.is_infinite() && given[..floats.len()].contains(&0.0);
    }
    result
}

pub(crate) fn to_integer(operation: &Operation, [a, b, _]: [f64; 3]) -> Datum {
    let width = operation.result.width;
    let (whole, is_signed) = match operation.op {
        Op::FCmp(predicate) => {
            let relation = match a.partial_cmp(&b) {
                Some(Ordering::Equal) => 0,
                Some(Ordering::Greater) => 1,
                Some(Ordering::Less) => 2,
                None => 3,
            };
            return Datum::exact(predicate as u128 >> relation & 1);
        }
        Op::Intrinsic(I::Frexp | I::FrexpExp) => {
            let exponent = if a.is_finite() { libm::frexp(a).1 } else { 0 };
            return Datum::exact(i128::from(exponent).cast_unsigned()).open_if(!a.is_finite());
        }
        // One half of the pair. The manual does not say how precise the product is.
        Op::Intrinsic(pack @ (I::PackSNorm | I::PackUNorm)) => {
            let product = match pack {
                I::PackSNorm => a.clamp(-1.0, 1.0) * 32767.0,
                _ => a.clamp(0.0, 1.0) * 65535.0,
            };
            let is_tie = Format::Single.round(product).fract().abs() == 0.5;
            let whole = product.round_ties_even() as i128;
            return Datum::exact(whole.cast_unsigned()).open_if(is_tie);
        }
        Op::Intrinsic(I::LRound | I::LLRound) => (a.round(), true),
        Op::Intrinsic(I::LRint | I::LLRint) => (a.round_ties_even(), true),
        Op::Cast(CastOp::FpToUi) | Op::Intrinsic(I::FpToUiSat) => (a.trunc(), false),
        _ => (a.trunc(), true),
    };
    let limit = libm::exp2(f64::from(width - u32::from(is_signed)));
    let fits = whole < limit && whole >= if is_signed { -limit } else { 0.0 };
    let greatest = ones(width - 1).cast_signed();
    let saturated = Datum::exact(if is_signed {
        (whole as i128)
            .clamp(-greatest - 1, greatest)
            .cast_unsigned()
    } else {
        (whole as u128).min(ones(width))
    });
    match operation.op {
        Op::Cast(_) => saturated.poison_if(!fits),
        Op::Intrinsic(I::FpToSiSat | I::FpToUiSat) => saturated,
        _ => saturated.open_if(!fits),
    }
}

/// The value of an operation that gives a float of `format`, before that is rounded, and whether it
/// is open. `second` is the second operand, where that is an integer.
pub(crate) fn value(
    operation: &Operation,
    format: Format,
    inputs @ [a, b, _]: [f64; 3],
    second: Datum,
) -> (f64, bool) {
    match operation.op {
        Op::Binary(BinaryOp::FAdd) => (a + b, false),
        Op::Binary(BinaryOp::FSub) => (a - b, false),
        // A product that is contracted into a sum is not rounded.
        Op::Binary(BinaryOp::FMul) if operation.contracts() && a.is_finite() && b.is_finite() => {
            let rounded = format.round(a * b);
            // What rounding takes from a tiny product is itself too small for a double.
            let is_tiny = a != 0.0 && b != 0.0 && rounded.abs() < 1e-290;
            (a * b, is_tiny || a.mul_add(b, -rounded) != 0.0)
        }
        Op::Binary(BinaryOp::FMul) => (a * b, false),
        Op::Binary(BinaryOp::FDiv) => (a / b, false),
        Op::Binary(_) => (libm::fmod(a, b), false),
        Op::Intrinsic(intrinsic) => function(operation, intrinsic, format, inputs, second),
        _ => (a, false),
    }
}

fn to_float(
    operation: &Operation,
    [from, to]: [Format; 2],
    inputs: [f64; 3],
    args: [Datum; 3],
) -> Datum {
    let floats = &args[..operation.float_operands()];
    let (value, mut open) = value(operation, to, inputs, args[1]);
    if matches!(operation.op, Op::Intrinsic(I::MinNum | I::MaxNum)) && !value.is_nan() {
        // Versions of LLVM disagree about whether a signalling NaN is passed over.
        open |= floats.iter().any(|arg| from.is_signalling(arg.bits));
    }
    if value.is_nan() {
        let operand = floats.iter().find(|arg| from.decode(arg.bits).is_nan());
        let bits = to.quieted(from, operand.map_or(0, |arg| arg.bits));
        let open = operand.is_none() && (open || operation.may_approximate());
        return Datum {
            bits,
            open,
            any_nan: true,
            ..Datum::default()
        };
    }
    Datum::exact(to.encode(value)).open_if(open || operation.may_approximate())
}

/// The lesser or greater of two numbers, with -0 below +0. A NaN is passed over.
fn extreme(a: f64, b: f64, wanted: Ordering) -> f64 {
    if b.is_nan() || !a.is_nan() && a.total_cmp(&b) == wanted {
        a
    } else {
        b
    }
}

/// The value of an intrinsic before rounding, and whether it is open.
fn function(
    operation: &Operation,
    intrinsic: I,
    format: Format,
    [a, b, c]: [f64; 3],
    second: Datum,
) -> (f64, bool) {
    let (min, max) = (
        |a, b| extreme(a, b, Ordering::Less),
        |a, b| extreme(a, b, Ordering::Greater),
    );
    let opposite_zeros = |a: f64, b: f64| a == b && !same(a, b);
    let integer = || signed(second.bits, operation.operands[1].width);
    let unfused = |flushes: bool| {
        let product = format.round(a * b);
        format.round(
            if flushes {
                flush(format, product)
            } else {
                product
            } + c,
        )
    };
    let exact = match intrinsic {
        I::FMulAdd => {
            let fused = format.round(format.fused(a, b, c));
            let likely = unfused(operation.denormals(format).flush_outputs);
            let differ = !same(fused, likely) || !same(fused, unfused(false));
            let chosen = if operation.fuses(format) {
                fused
            } else {
                likely
            };
            return (chosen, differ && !operation.environment.strict);
        }
        I::MinNum => return (min(a, b), opposite_zeros(a, b)),
        I::MaxNum => return (max(a, b), opposite_zeros(a, b)),
        I::FMed3 if a.is_nan() || b.is_nan() || c.is_nan() => return (min(min(a, b), c), true),
        I::FMed3 => max(min(a, b), min(max(a, b), c)),
        I::CubeFace | I::CubeS | I::CubeT | I::CubeMajorAxis => {
            let is_unusual = |x: f64| x.is_nan() || format.is_denormal(x);
            return (
                cube(intrinsic, [a, b, c]),
                [a, b, c].into_iter().any(is_unusual),
            );
        }
        I::FrexpMant if a.is_infinite() => return (a, true),
        I::Powi => return (libm::pow(a, integer() as f64), true),
        I::Minimum | I::Maximum if a.is_nan() || b.is_nan() => f64::NAN,
        I::Minimum | I::MinimumNum => min(a, b),
        I::Maximum | I::MaximumNum => max(a, b),
        I::Canonicalize => a,
        I::Fma => format.fused(a, b, c),
        I::FMadFtz => unfused(true),
        I::FMulLegacy if a == 0.0 || b == 0.0 => 0.0,
        I::FMulLegacy => a * b,
        I::Sqrt => a.sqrt(),
        I::Floor => a.floor(),
        I::Ceil => a.ceil(),
        I::Trunc => a.trunc(),
        I::Rint | I::NearbyInt | I::RoundEven => a.round_ties_even(),
        I::Round => a.round(),
        I::Ldexp => libm::scalbn(a, integer().clamp(-9999, 9999) as i32),
        I::Frexp | I::FrexpMant => libm::frexp(a).0,
        I::Fract if !a.is_finite() => f64::NAN,
        // gfx6's instruction is faulty here.
        I::Fract if format == Format::Double && a - a.floor() == 1.0 => {
            return (1f64.next_down(), true);
        }
        I::Fract => format
            .round(a - a.floor())
            .min(format.decode(format.encode(1.0) - 1)),
        // One half of the pair, rounded toward zero.
        I::PackHalves => {
            format.decode(format.encode(a) - u128::from(format.round(a).abs() > a.abs()))
        }
        _ => {
            let function = approximation(intrinsic);
            let function =
                function.expect("no other intrinsic is lowered to an operation on floats");
            return (function(a, b, format), true);
        }
    };
    (exact, false)
}

/// A coordinate on the face of a cube that a direction points at. Ties go to z, then to y.
pub(crate) fn cube(intrinsic: I, [x, y, z]: [f64; 3]) -> f64 {
    let flipped = |value: f64, axis: f64| if axis < 0.0 { -value } else { value };
    let (face, major, s, t) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (4.0, z, flipped(x, z), -y)
    } else if y.abs() >= x.abs() {
        (2.0, y, x, flipped(z, y))
    } else {
        (0.0, x, flipped(-z, x), -y)
    };
    match intrinsic {
        I::CubeFace => face + f64::from(major < 0.0),
        I::CubeS => s,
        I::CubeT => t,
        _ => 2.0 * major,
    }
}

/// The true value of a function whose accuracy the IR does not state.
pub(crate) fn approximation(intrinsic: I) -> Option<fn(f64, f64, Format) -> f64> {
    Some(match intrinsic {
        I::Exp => |a, _, _| libm::exp(a),
        I::Exp2 | I::HardwareExp2 => |a, _, _| libm::exp2(a),
        I::Exp10 => |a, _, _| libm::exp10(a),
        I::Log => |a, _, _| libm::log(a),
        I::Log2 | I::HardwareLog2 => |a, _, _| libm::log2(a),
        I::Log10 => |a, _, _| libm::log10(a),
        I::Sin => |a, _, _| libm::sin(a),
        I::Cos => |a, _, _| libm::cos(a),
        I::Pow => |a, b, _| libm::pow(a, b),
        I::Rcp => |a, _, _| 1.0 / a,
        I::Rsq => |a, _, _| 1.0 / a.sqrt(),
        I::RsqClamp => |a, _, to| (1.0 / a.sqrt()).clamp(-to.greatest(), to.greatest()),
        I::HardwareSqrt => |a, _, _| a.sqrt(),
        // The hardware takes revolutions.
        I::HardwareSin => |a, _, _| libm::sin(a % 1.0 * TAU),
        I::HardwareCos => |a, _, _| libm::cos(a % 1.0 * TAU),
        _ => return None,
    })
}
