//! The functions that the hardware approximates.
//!
//! The `f32` ones are evaluated in `f64`, with the same bits on every host, and then rounded.

use std::cmp::Ordering;
use std::f64::consts::{LN_2, LOG2_E, SQRT_2, TAU};

use super::Float;
use crate::Approximations;

/// Adding this rounds a small `f64` to an integer, and leaves that in its low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// The sum of `terms[n] × x^n`.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, terms: [f64; N]) -> f64 {
    // Even and odd terms apart, which halves the chain of dependent operations.
    let (square, mut even, mut odd) = (x * x, terms[N - 2], terms[N - 1]);
    let mut n = N - 2;
    while n > 0 {
        n -= 2;
        (even, odd) = (even * square + terms[n], odd * square + terms[n + 1]);
    }
    even + x * odd
}

#[inline(always)]
pub fn exp2(x: f32) -> f64 {
    const TAYLOR: [f64; 14] = {
        let (mut terms, mut n) = ([1.0; 14], 1);
        while n < terms.len() {
            terms[n] = terms[n - 1] * LN_2 / n as f64;
            n += 1;
        }
        terms
    };
    let x = f64::from(x.clamp(-200.0, 200.0));
    let rounded = x + ROUNDER;
    let power = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    polynomial(x - (rounded - ROUNDER), TAYLOR) * power
}

/// `x` must not be denormal.
#[inline(always)]
pub fn log2(x: f32) -> f64 {
    const ARTANH: [f64; 10] = {
        let (mut terms, mut n) = ([0.0; 10], 0);
        while n < terms.len() {
            terms[n] = 2.0 * LOG2_E / (2 * n + 1) as f64;
            n += 1;
        }
        terms
    };
    // x is `near_one × 2^exponent`, with `near_one` between √½ and √2.
    let exponent = x.to_bits().wrapping_sub((SQRT_2 as f32 / 2.0).to_bits()) as i32 >> 23;
    let near_one = f64::from(f32::from_bits(
        x.to_bits().wrapping_sub((exponent << 23) as u32),
    ));
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let result = f64::from(exponent) + ratio * polynomial(ratio * ratio, ARTANH);
    let special = if x == 0.0 {
        f32::NEG_INFINITY
    } else if x < 0.0 {
        f32::NAN
    } else {
        x
    };
    if (x > 0.0) & (x < f32::INFINITY) {
        result
    } else {
        special.into()
    }
}

#[inline(always)]
pub fn reciprocal(x: f32) -> f64 {
    f64::from(x).recip()
}

#[inline(always)]
pub fn root(x: f32) -> f64 {
    f64::from(x).sqrt()
}

#[inline(always)]
pub fn reciprocal_root(x: f32) -> f64 {
    root(x).recip()
}

/// The Taylor series of the cosine in the square of its angle, or with a `first` power of 1 that of
/// the sine over its angle.
const fn alternating<const N: usize>(first: usize) -> [f64; N] {
    let (mut terms, mut n) = ([1.0; N], 1);
    while n < N {
        let power = (first + 2 * n) as f64;
        terms[n] = -terms[n - 1] / (power * (power - 1.0));
        n += 1;
    }
    terms
}

/// The sine of `turns` whole turns, or with `cosine` their cosine.
#[inline(always)]
pub fn sine(turns: f32, cosine: bool) -> f64 {
    let rounded = 4.0 * f64::from(turns) + ROUNDER;
    let quarters = rounded.to_bits().wrapping_add(cosine.into());
    let angle = TAU * (f64::from(turns) - (rounded - ROUNDER) / 4.0);
    let odd = angle * polynomial(angle * angle, const { alternating::<8>(1) });
    let even = polynomial(angle * angle, const { alternating::<10>(0) });
    let size = if quarters & 1 == 0 { odd } else { even };
    let result = if quarters & 2 == 0 { size } else { 0.0 - size };
    let beyond = if turns.is_finite() {
        cosine.into()
    } else {
        f64::NAN
    };
    if (turns == 0.0) & !cosine {
        turns.into()
    } else if turns.abs() <= 256.0 {
        result
    } else {
        beyond
    }
}

/// The same of an angle, which R600 takes only from -π to π.
pub fn sine_of_radians(angle: f32, cosine: bool) -> f64 {
    if !angle.is_finite() {
        f64::NAN
    } else if angle.abs() > std::f32::consts::PI {
        cosine.into()
    } else if cosine {
        libm::cos(angle.into())
    } else {
        libm::sin(angle.into())
    }
}

pub fn is_power_of_two<F: Float>(value: F) -> bool {
    value.is_finite() && super::float::frexp(value).0.abs() == F::power_of_two(-1)
}

/// `function`, rounded away from zero or towards it. Either stays within the one ulp that AMD
/// documents, on which compilers' divisions rest. It is boxed, so that one step serves them all.
pub fn rounded(
    function: Box<dyn Fn(f32) -> f64 + Send + Sync>,
    direction: Approximations,
) -> impl Fn(f32) -> f32 {
    move |x| {
        let exact = function(x);
        let nearest = exact as f32;
        match (
            f64::from(nearest).abs().partial_cmp(&exact.abs()),
            direction,
        ) {
            (Some(Ordering::Less), Approximations::Up)
            | (Some(Ordering::Greater), Approximations::Down) => nudge(nearest, direction),
            _ => nearest,
        }
    }
}

/// A function of doubles, off by an ulp unless `is_exact` of the argument and the result.
pub fn inexact(
    function: Box<dyn Fn(f64) -> f64 + Send + Sync>,
    is_exact: fn(f64, f64) -> bool,
    direction: Approximations,
) -> impl Fn(f64) -> f64 {
    move |x| match function(x) {
        result if is_exact(x, result) => result,
        result => nudge(result, direction),
    }
}

/// Moves a result by one ulp, as far as it stays normal.
fn nudge<F: Float>(result: F, direction: Approximations) -> F {
    let moved = F::of_bits(match direction {
        Approximations::Nearest => result.bits(),
        Approximations::Up => result.bits().wrapping_add(1),
        Approximations::Down => result.bits().wrapping_sub(1),
    });
    if result.is_normal() && moved.is_normal() {
        moved
    } else {
        result
    }
}
