//! Exponentials, logarithms, powers, sine and cosine.
//!
//! Floats use the hardware's approximations, with the argument reduced in extra precision. Doubles
//! use Taylor series. Neither is correctly rounded, which the IR does not ask.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_10, LOG2_E, LOG10_2, PI};

use wavestep_ir::{CastOp, FloatPredicate, Intrinsic, Type};

use super::float::{copy_sign, frexp, normalize};
use crate::builder::Expr;

/// A number as the sum of a rounded part and what that leaves.
type Precise = (f64, f64);

const ONE: Precise = (1.0, 0.0);
const PRECISE_LOG2_E: Precise = (LOG2_E, 2.035_527_374_093_103_3e-17);
const PRECISE_LOG2_10: Precise = (LOG2_10, 1.661_617_516_973_592e-16);
const PRECISE_LN_2: Precise = (LN_2, 2.319_046_813_846_299_6e-17);
const PRECISE_LOG10_2: Precise = (LOG10_2, -2.803_728_127_785_170_4e-18);
const HALF_PI_PARTS: [f64; 3] = [
    FRAC_PI_2,
    6.123_233_995_736_766e-17,
    -1.497_384_904_859_169_8e-33,
];

pub fn intrinsic<'b>(intrinsic: Intrinsic, args: &[Expr<'b>]) -> Option<Expr<'b>> {
    let x = args[0];
    let is_flushed_float = x.ty() == Type::F32 && x.builder.denormals(Type::F32).flush_outputs;
    Some(match intrinsic {
        Intrinsic::Exp2 if is_flushed_float => x.unary(Intrinsic::HardwareExp2),
        Intrinsic::Exp2 => exp2(x, x.lit(0.0)),
        Intrinsic::Exp => exp2_of(times(x, PRECISE_LOG2_E)),
        Intrinsic::Exp10 => exp2_of(times(x, PRECISE_LOG2_10)),
        Intrinsic::Log2 => logarithm(x, ONE),
        Intrinsic::Log => logarithm(x, PRECISE_LN_2),
        Intrinsic::Log10 => logarithm(x, PRECISE_LOG10_2),
        Intrinsic::Sin | Intrinsic::Cos if x.ty() == Type::F32 => {
            hardware_wave(x, intrinsic == Intrinsic::Cos)
        }
        Intrinsic::Sin | Intrinsic::Cos => wave(x, intrinsic == Intrinsic::Cos),
        Intrinsic::Pow => power(x, args[1]),
        Intrinsic::Powi => integer_power(x, args[1]),
        _ => return None,
    })
}

/// The product as a rounded part and what that leaves.
fn times(x: Expr, (high, low): Precise) -> (Expr, Expr) {
    let rounded = if x.ty() == Type::F32 {
        f64::from(high as f32)
    } else {
        high
    };
    let product = x * rounded;
    (
        product,
        x.fma(high - rounded + low, x.fma(rounded, -product)),
    )
}

fn polynomial<'b>(x: Expr<'b>, coefficients: impl DoubleEndedIterator<Item = f64>) -> Expr<'b> {
    let terms = coefficients.rev().map(|coefficient| x.lit(coefficient));
    terms
        .reduce(|sum, coefficient| sum.fma(x, coefficient))
        .unwrap_or(x)
}

fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

fn exp2_of<'b>((high, low): (Expr<'b>, Expr<'b>)) -> Expr<'b> {
    exp2(high, low)
}

/// Two to the power of `high + low`, where `low` is small.
fn exp2<'b>(high: Expr<'b>, low: Expr<'b>) -> Expr<'b> {
    let whole = high.unary(Intrinsic::Rint);
    let fraction = high - whole + low;
    let near_one = match high.ty() {
        Type::F32 => fraction.unary(Intrinsic::HardwareExp2),
        _ => polynomial(fraction, (0..=13).map(|n| LN_2.powi(n) / factorial(n))),
    };
    let result = near_one.ldexp(whole.cast(CastOp::FpToSi, Type::I32));
    high.fabs()
        .above(2000.0)
        .select(high.above(0.0).select(high.lit(f64::INFINITY), 0.0), result)
}

/// The logarithm to base two, as a whole number and a fraction no larger than a half.
fn split_log2(x: Expr) -> (Expr, Expr) {
    let (fraction, exponent) = frexp(x);
    let is_small = fraction.below(FRAC_1_SQRT_2);
    let near_one = is_small.select(fraction + fraction, fraction);
    let whole = (exponent + is_small.resize(Type::I32, true)).cast(CastOp::SiToFp, x.ty());
    if x.ty() == Type::F32 {
        return (whole, near_one.unary(Intrinsic::HardwareLog2));
    }
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let series = ratio
        * polynomial(
            ratio * ratio,
            (0..=10).map(|n| 2.0 * LOG2_E / f64::from(2 * n + 1)),
        );
    let special = x
        .equals(0.0)
        .select(x.lit(f64::NEG_INFINITY), x.above(0.0).select(x, f64::NAN));
    (
        whole,
        (x.above(0.0) & x.below(f64::INFINITY)).select(series, special),
    )
}

/// The logarithm to base two, times `factor`.
fn logarithm(x: Expr, factor: Precise) -> Expr {
    let log2 = if x.ty() == Type::F64 {
        let (whole, fraction) = split_log2(x);
        whole + fraction
    } else if let Some((x, scaled)) = normalize(x, 2f64.powi(32)) {
        x.unary(Intrinsic::HardwareLog2) - scaled.select(x.lit(32.0), 0.0)
    } else {
        x.unary(Intrinsic::HardwareLog2)
    };
    if factor == ONE {
        return log2;
    }
    let (high, low) = times(log2, factor);
    log2.fabs().below(f64::INFINITY).select(high + low, log2)
}

/// The hardware takes revolutions.
fn hardware_wave(x: Expr, is_cosine: bool) -> Expr {
    let (high, low) = times(x, (0.5 / PI, 0.0));
    let turn = high - high.unary(Intrinsic::Rint) + low;
    let result = turn.unary(if is_cosine {
        Intrinsic::HardwareCos
    } else {
        Intrinsic::HardwareSin
    });
    if is_cosine {
        result
    } else {
        x.fabs().below(2f64.powi(-12)).select(x, result)
    }
}

/// Accurate while the number of quarter turns is exact, up to about 2^50.
fn wave(x: Expr, is_cosine: bool) -> Expr {
    let quarters = (x * FRAC_2_PI).unary(Intrinsic::Rint);
    let rest = HALF_PI_PARTS
        .iter()
        .fold(x, |rest, &part| quarters.fma(-part, rest));
    let series = |first: i32| {
        polynomial(
            rest * rest,
            (0..=8).map(move |n| (-1f64).powi(n) / factorial(2 * n + first)),
        )
    };
    let quadrant = (quarters * 0.25)
        .unary(Intrinsic::Floor)
        .fma(-4.0, quarters)
        .cast(CastOp::FpToUi, Type::I32)
        + u32::from(is_cosine);
    let value = (quadrant & 1).equals(0).select(rest * series(1), series(0));
    let result = (quadrant & 2).equals(0).select(value, -value);
    if is_cosine {
        result
    } else {
        x.equals(0.0).select(x, result)
    }
}

fn power<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let (whole, fraction) = split_log2(x.fabs());
    let (large, small) = (y * whole, y * fraction);
    // Both parts are exact enough, and `large` is zero or the greater, so their sum's error is found.
    let high = large + small;
    let low = large - high + small + y.fma(whole, -large) + y.fma(fraction, -small);
    let rough = y * (whole + fraction);
    let magnitude = exp2(rough.fabs().below(2000.0).select(high, rough), low);
    let is_whole = |value: Expr<'b>| value.unary(Intrinsic::Trunc).equals(value);
    let is_odd = is_whole(y) & !is_whole(y * 0.5);
    let signed = is_odd.select(copy_sign(magnitude, x), magnitude);
    let is_complex = x.below(0.0) & x.above(f64::NEG_INFINITY) & !is_whole(y);
    let is_one = y.equals(0.0)
        | x.equals(1.0)
        | x.equals(-1.0) & y.fabs().fcmp(FloatPredicate::Oeq, f64::INFINITY);
    is_one.select(x.lit(1.0), is_complex.select(x.lit(f64::NAN), signed))
}

fn integer_power<'b>(x: Expr<'b>, exponent: Expr<'b>) -> Expr<'b> {
    let start = [x.lit(1.0), x, exponent.total(Intrinsic::Abs)];
    let [product, ..] = x.builder.repeat(start, |[product, square, bits]| {
        (
            [
                (bits & 1).equals(0).select(product, product * square),
                square * square,
                bits >> 1,
            ],
            bits.above(1),
        )
    });
    exponent.is_negative().select(x.lit(1.0) / product, product)
}
