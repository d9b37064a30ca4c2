//! Float operations whose special cases differ from the host's.

use super::Rounding;
use super::exact::{self, Format};
use super::{Float, Value};

/// The lesser, or the other if one is a NaN. -0 is less than +0.
#[inline(always)]
pub fn min_number<F: Float>(a: F, b: F) -> F {
    let first = (a < b) | ((a == b) & a.is_sign_negative());
    if !a.is_nan() & (first | b.is_nan()) {
        a
    } else {
        b
    }
}

/// The greater, or the other if one is a NaN.
#[inline(always)]
pub fn max_number<F: Float>(a: F, b: F) -> F {
    let first = (a > b) | ((a == b) & a.is_sign_positive());
    if !a.is_nan() & (first | b.is_nan()) {
        a
    } else {
        b
    }
}

/// In IEEE mode, a signalling operand is quieted and takes the place of `result`.
#[inline(always)]
fn unless_signalling<F: Float>(a: F, b: F, ieee: bool, result: F) -> F {
    let signalling = if a.is_signalling() { a } else { b };
    if ieee & signalling.is_signalling() {
        signalling.quieted()
    } else {
        result
    }
}

#[inline(always)]
pub fn min<F: Float>(a: F, b: F, ieee: bool) -> F {
    unless_signalling(a, b, ieee, min_number(a, b))
}

#[inline(always)]
pub fn max<F: Float>(a: F, b: F, ieee: bool) -> F {
    unless_signalling(a, b, ieee, max_number(a, b))
}

#[inline(always)]
pub fn median(a: f32, b: f32, c: f32, ieee: bool) -> f32 {
    if a.is_nan() | b.is_nan() | c.is_nan() {
        min(min(a, b, ieee), c, ieee)
    } else {
        max_number(min_number(a, b), min_number(max_number(a, b), c))
    }
}

/// Direct3D 9's product, in which zero times anything is +0.
#[inline(always)]
pub fn legacy_product(a: f32, b: f32, product: f32) -> f32 {
    if (a == 0.0) | (b == 0.0) {
        0.0
    } else {
        product
    }
}

/// The `clamp` modifier.
#[inline(always)]
pub fn saturate<F: Float>(value: F, nan_to_zero: bool) -> F {
    let clamped = min_number(max_number(value, F::zero()), F::one());
    if value.is_nan() & !nan_to_zero {
        value
    } else {
        clamped
    }
}

/// Turns an infinity into `limit`, with the same sign.
#[inline(always)]
pub fn replace_infinity<F: Float>(value: F, limit: F) -> F {
    if value.is_infinite() {
        limit.copysign(value)
    } else {
        value
    }
}

/// `value - floor(value)`. With `below_one`, a tiny negative value does not round up to 1.
#[inline(always)]
pub fn fraction<F: Float>(value: F, below_one: bool) -> F {
    let fraction = value - value.floor();
    if below_one & (fraction == F::one()) {
        F::of_bits(F::one().bits() - 1)
    } else {
        fraction
    }
}

/// A fraction in [0.5, 1) and an exponent whose product is `value`, which must be finite.
#[inline(always)]
pub fn frexp<F: Float>(value: F) -> (F, i32) {
    let boost = if value.exponent_field() == 0 { 64 } else { 0 };
    let normal = value * F::power_of_two(boost);
    let exponent = normal.exponent_field() - (F::BIAS - 1) - boost;
    let fraction = F::of_bits(normal.bits() & !F::infinity().bits() | F::power_of_two(-1).bits());
    if value.is_zero() {
        (value, 0)
    } else {
        (fraction, exponent)
    }
}

/// The wider type holds the product exactly, so it is rounded once.
#[inline(always)]
pub fn ldexp(value: f32, exponent: i32) -> f32 {
    (f64::from(value) * f64::power_of_two(exponent.clamp(-300, 300))) as f32
}

/// The bit that `v_cmp_class` has for this value.
#[inline(always)]
pub fn class<F: Float>(value: F) -> u32 {
    let size = value.abs();
    let rank = u32::from(size > F::zero())
        + u32::from(size >= F::min_positive_value())
        + u32::from(size == F::infinity());
    let number = if value.is_sign_negative() {
        5 - rank
    } else {
        6 + rank
    };
    1 << if value.is_nan() {
        u32::from(!value.is_signalling())
    } else {
        number
    }
}

/// Converts between widths. A NaN is quieted, and keeps its sign and the top of its payload.
fn convert_bits(bits: u64, from: Format, to: Format, rounding: Rounding) -> u64 {
    match from.unpack(bits) {
        Some(number) => to.round(number, rounding),
        None => {
            let payload = bits & ((1 << from.fraction_bits) - 1);
            let kept = payload << (64 - from.fraction_bits) >> (64 - to.fraction_bits);
            let quiet = u64::from(payload != 0) << (to.fraction_bits - 1);
            to.sign(bits & from.sign(true) != 0) | to.infinity() | kept | quiet
        }
    }
}

pub fn convert_nan<From: Float, To: Float>(nan: From) -> To {
    let (from, to) = (Format::of::<From>(), Format::of::<To>());
    To::of_bits(convert_bits(nan.bits(), from, to, Rounding::Nearest))
}

#[inline]
pub fn to_half(value: f32, rounding: Rounding) -> u32 {
    // Drivers truncate every colour, so the common cases skip the general rounding.
    const LEAST_NORMAL: u32 = 113 << 23;
    const TOO_GREAT: u32 = 143 << 23;
    let sign = value.to_bits() >> 31 << 15;
    match (value.abs().to_bits(), rounding) {
        (0, _) => return sign,
        (bits @ LEAST_NORMAL..TOO_GREAT, Rounding::Zero) => {
            return sign | ((bits >> 13) - (112 << 10));
        }
        _ => {}
    }
    convert_bits(value.bits(), Format::of::<f32>(), Format::HALF, rounding) as u32
}

pub fn from_half(bits: u32) -> f32 {
    half::f16::from_bits(bits as u16).to_f32_const()
}

pub fn to_single(value: f64, rounding: Rounding) -> f32 {
    let (from, to) = (Format::of::<f64>(), Format::of::<f32>());
    f32::of_bits(convert_bits(value.bits(), from, to, rounding))
}

/// `value` as an integer, where a NaN counts as the infinity of its sign.
#[inline(always)]
pub fn to_integer_by_sign(value: f32, whole: f64) -> i32 {
    let whole = if value.is_nan() {
        f32::INFINITY.copysign(value).into()
    } else {
        whole
    };
    whole as i32
}

/// A value in [-1, 1] as a count of steps, of which `steps` make one. A NaN gives 0.
pub fn normalized(value: f32, lowest: f32, steps: u32) -> u32 {
    let scaled = f64::from(value.clamp(lowest, 1.0)) * f64::from(steps);
    scaled.round_ties_even() as i64 as u32
}

/// Replaces byte `position` of `word` by `value`, rounded and saturated.
pub fn insert_byte(value: f32, position: u32, word: u32, rounding: Rounding) -> u32 {
    let mut bytes = word.to_le_bytes();
    bytes[position as usize % 4] = match rounding {
        Rounding::Nearest => value.round_ties_even(),
        Rounding::Up => value.ceil(),
        Rounding::Down | Rounding::Zero => value.floor(),
    } as u8;
    u32::from_le_bytes(bytes)
}

/// The face of a cube map that a direction points at.
pub struct CubeFace {
    pub id: f32,
    pub s: f32,
    pub t: f32,
    pub major: f32,
}

pub fn cube_face(x: f32, y: f32, z: f32) -> CubeFace {
    let flip = |value: f32, by: f32| if by < 0.0 { -value } else { value };
    let (axis, major, s, t) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (4.0, z, flip(x, z), -y)
    } else if y.abs() >= x.abs() {
        (2.0, y, x, flip(z, y))
    } else {
        (0.0, x, flip(-z, x), -y)
    };
    let id = axis + f32::from(major < 0.0);
    CubeFace { id, s, t, major }
}

/// `v_mad_f32` in any rounding mode: two roundings, and no denormal between them.
pub fn multiply_then_add(a: f32, b: f32, c: f32, legacy: bool, rounding: Rounding) -> f32 {
    let product = exact::product(a, b, rounding).flushed_if(true);
    let product = if legacy {
        legacy_product(a, b, product)
    } else {
        product
    };
    exact::sum(product, c, rounding)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncation_to_a_half_agrees_with_the_general_rounding() {
        for high in 0..1u32 << 19 {
            for bits in [high << 13, high << 13 | 0x1fff] {
                let general = convert_bits(
                    bits.into(),
                    Format::of::<f32>(),
                    Format::HALF,
                    Rounding::Zero,
                );
                assert_eq!(
                    u64::from(to_half(f32::from_bits(bits), Rounding::Zero)),
                    general
                );
            }
        }
    }
}
