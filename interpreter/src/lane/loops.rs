//! A loop over the lanes for each common operation, on bits alone.
//!
//! Each says which lanes it does not vouch for: those that may be poison, NaN or denormal.

use std::ops::{Shl, Shr};
use std::sync::Arc;

use num_traits::{Float, PrimInt, WrappingAdd, WrappingMul, WrappingSub};

use super::{Format, Operation};
use crate::register::{LANES, Mask, ones};
use crate::row::{Element, Row, mask_of};
use wavestep_ir::{BinaryOp as B, CastOp, IntPredicate as P, Intrinsic as I, Op, Scalar};

/// The lanes that a loop leaves to the definition, and those that it found open.
#[derive(Clone, Copy, Default)]
pub(crate) struct Doubts {
    pub redo: Mask,
    pub open: Mask,
}

/// Takes the operands, and fills the result.
pub(crate) type Loop = Arc<dyn Fn([&Row; 3], &mut Row) -> Doubts + Send + Sync>;

/// `one` gives the result, whether to redo the lane, and whether it is open. The loop keeps the
/// vector extension of the version that makes it.
#[multiversion::multiversion(targets("x86_64+avx512dq+avx512vl+avx512bw", "x86_64+avx2+fma"))]
fn each_lane<X: Element, Y: Element, Z: Element, R: Element>(
    one: impl Fn(X, Y, Z) -> (R, bool, bool) + Copy + Send + Sync + 'static,
) -> Loop {
    Arc::new(move |[a, b, c]: [&Row; 3], out: &mut Row| {
        let mut spares = (None, None, None);
        let (a, b, c) = (
            a.view(&mut spares.0),
            b.view(&mut spares.1),
            c.view(&mut spares.2),
        );
        // Locals cannot overlap, so the compiler need not test for that.
        let (one, mut results) = (one, [R::default(); LANES]);
        let (mut any_redo, mut any_open) = (false, false);
        for (lane, result) in results.iter_mut().enumerate() {
            let (bits, redo, open) = one(a[lane], b[lane], c[lane]);
            *result = bits;
            any_redo |= redo;
            any_open |= open;
        }
        R::hold(out, &results);
        let mut doubts = Doubts::default();
        if any_redo {
            doubts.redo = mask_of(
                #[inline(always)]
                |lane| one(a[lane], b[lane], c[lane]).1,
            );
        }
        if any_open {
            doubts.open = mask_of(
                #[inline(always)]
                |lane| one(a[lane], b[lane], c[lane]).2,
            );
        }
        doubts
    })
}

pub(super) fn select() -> Loop {
    Arc::new(|[condition, if_true, if_false]: [&Row; 3], out: &mut Row| {
        out.copy(if_false, Mask::MAX);
        out.copy(if_true, condition.truth());
        Doubts::default()
    })
}

/// An integer type that the host has.
pub(crate) trait Word:
    Element
    + PrimInt
    + WrappingAdd
    + WrappingSub
    + WrappingMul
    + Shl<Self, Output = Self>
    + Shr<Self, Output = Self>
    + Into<u64>
{
}

impl Word for u32 {}
impl Word for u64 {}

/// A float type that the host has.
pub(crate) trait Native: Float + 'static {
    type Bits: Word;
    const FORMAT: Format;
    /// The products of magnitudes between this and its reciprocal are far from denormal or infinite.
    const LARGE: Self;
    fn of(bits: Self::Bits) -> Self;
    fn bits(self) -> Self::Bits;
    fn wide(self) -> f64;
    fn narrow(x: f64) -> Self;

    /// Whether it is zero, or neither large nor small.
    fn is_ordinary(self) -> bool {
        self.is_zero() | (self.abs() > Self::LARGE.recip()) & (self.abs() < Self::LARGE)
    }
}

impl Native for f32 {
    type Bits = u32;
    const FORMAT: Format = Format::Single;
    const LARGE: Self = 1e15;

    fn of(bits: u32) -> Self {
        Self::from_bits(bits)
    }

    fn bits(self) -> u32 {
        self.to_bits()
    }

    fn wide(self) -> f64 {
        self.into()
    }

    fn narrow(x: f64) -> Self {
        x as f32
    }
}

impl Native for f64 {
    type Bits = u64;
    const FORMAT: Format = Format::Double;
    const LARGE: Self = 1e140;

    fn of(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    fn bits(self) -> u64 {
        self.to_bits()
    }

    fn wide(self) -> f64 {
        self
    }

    fn narrow(x: f64) -> Self {
        x
    }
}

/// `one` gives the bits, and whether to redo the lane.
fn on_bits<X: Element, Y: Element, R: Element>(
    one: impl Fn(X, Y) -> (R, bool) + Copy + Send + Sync + 'static,
) -> Option<Loop> {
    Some(each_lane(
        #[inline(always)]
        move |a, b, ()| {
            let (bits, redo) = one(a, b);
            (bits, redo, false)
        },
    ))
}

/// `one` gives the value, and whether it is open.
fn on_floats<F: Native>(
    one: impl Fn(F, F, F) -> (F, bool) + Copy + Send + Sync + 'static,
) -> Option<Loop> {
    Some(each_lane(
        #[inline(always)]
        move |a, b, c| {
            let (a, b, c) = (F::of(a), F::of(b), F::of(c));
            let (x, open) = one(a, b, c);
            let plain = x.is_zero() | (x.abs() > F::min_positive_value()) & x.is_finite();
            let vouched = a.is_ordinary() & b.is_ordinary() & c.is_ordinary() & plain;
            (x.bits(), !vouched, open)
        },
    ))
}

pub(super) fn integers(operation: &Operation) -> Option<Loop> {
    let [first, second] = operation.operands.map(|kind| kind.width);
    let on_masks = |both: fn(Mask, Mask) -> Mask| -> Option<Loop> {
        Some(Arc::new(move |[a, b, _]: [&Row; 3], out: &mut Row| {
            out.set_truth(both(a.truth(), b.truth()));
            Doubts::default()
        }))
    };
    match (&operation.op, first, second, operation.result.width) {
        (Op::Binary(B::And), 1, ..) => on_masks(|a, b| a & b),
        (Op::Binary(B::Or), 1, ..) if !operation.flags.disjoint => on_masks(|a, b| a | b),
        (Op::Binary(B::Xor), 1, ..) => on_masks(|a, b| a ^ b),
        (Op::Cast(_), ..=32, _, ..=32) => cast::<u32, u32>(operation),
        (Op::Cast(_), ..=32, ..) => cast::<u32, u64>(operation),
        (Op::Cast(_), .., ..=32) => cast::<u64, u32>(operation),
        (Op::Cast(_), ..) => cast::<u64, u64>(operation),
        (&Op::Offset { stride }, ..=32, ..=32, ..=32) => offset::<u32, u32>(operation, stride),
        (&Op::Offset { stride }, _, ..=32, _) => offset::<u64, u32>(operation, stride),
        (&Op::Offset { stride }, ..) => offset::<u64, u64>(operation, stride),
        (_, ..=32, ..) => arithmetic::<u32>(operation),
        _ => arithmetic::<u64>(operation),
    }
}

fn cast<X: Word, R: Word>(operation: &Operation) -> Option<Loop> {
    let flags = operation.flags;
    let mask = ones(operation.result.width) as u64;
    let sign = 1u64 << (operation.operands[0].width - 1);
    let extend = move |x: u64| (x ^ sign).wrapping_sub(sign);
    match operation.op {
        Op::Cast(CastOp::Trunc) => on_bits(move |a: X, ()| {
            let a: u64 = a.into();
            let magnitude = if a & sign != 0 { !extend(a) } else { a };
            (
                R::of(a & mask),
                flags.no_unsigned_wrap & (a > mask)
                    | flags.no_signed_wrap & (magnitude > mask >> 1),
            )
        }),
        Op::Cast(CastOp::ZExt) => {
            on_bits(move |a: X, ()| (R::of(a.into()), flags.non_negative & (a.into() & sign != 0)))
        }
        Op::Cast(CastOp::SExt) => on_bits(move |a: X, ()| (R::of(extend(a.into()) & mask), false)),
        _ => None,
    }
}

fn offset<T: Word, Y: Word>(operation: &Operation, stride: u64) -> Option<Loop> {
    let mask = T::of(ones(operation.result.width) as u64);
    let sign = T::of(1 << (operation.operands[1].width - 1));
    on_bits(move |pointer: T, index: Y| {
        let bytes = (T::of(index.into()) ^ sign)
            .wrapping_sub(&sign)
            .wrapping_mul(&T::of(stride));
        (pointer.wrapping_add(&bytes) & mask, false)
    })
}

/// The operations whose operands have one type, which fits in `T`.
fn arithmetic<T: Word>(operation: &Operation) -> Option<Loop> {
    let (from, flags) = (operation.operands[0].width, operation.flags);
    let (nuw, nsw, exact) = (flags.no_unsigned_wrap, flags.no_signed_wrap, flags.exact);
    let mask = T::of(ones(from) as u64);
    let width = T::of(from.into());
    let sign = T::of(1 << (from - 1));
    let is_negative = move |x: T| !(x & sign).is_zero();
    let count = |x: T| x & T::of(8 * size_of::<T>() as u64 - 1);
    // The bits that differ from the sign, and so need room.
    let significant = move |x: T| if is_negative(x) { !x & mask } else { x };
    match operation.op {
        Op::Binary(B::Add) => on_bits(move |a: T, b: T| {
            let sum = a.wrapping_add(&b) & mask;
            (
                sum,
                nuw & (sum < a) | nsw & is_negative((a ^ sum) & (b ^ sum)),
            )
        }),
        Op::Binary(B::Sub) => on_bits(move |a: T, b: T| {
            let difference = a.wrapping_sub(&b) & mask;
            (
                difference,
                nuw & (a < b) | nsw & is_negative((a ^ b) & (a ^ difference)),
            )
        }),
        Op::Binary(B::Mul) if !nuw && !nsw => {
            on_bits(move |a: T, b: T| (a.wrapping_mul(&b) & mask, false))
        }
        // A float is close enough to show that the product is far from wrapping.
        Op::Binary(B::Mul) if from == 32 => on_bits(move |a: u32, b: u32| {
            let is_large = (a as i32 as f32 * b as i32 as f32).abs() > 2.1e9;
            (a.wrapping_mul(b), is_large | nuw & (((a | b) as i32) < 0))
        }),
        Op::Binary(B::Mul) => on_bits(move |a: u64, b: u64| {
            let (mask, sign): (u64, u64) = (mask.into(), sign.into());
            let extend = |x: u64| (x ^ sign).wrapping_sub(sign);
            let (product, signed) = (a.wrapping_mul(b), extend(a).wrapping_mul(extend(b)));
            let large = (significant(T::of(a)) | significant(T::of(b))).into() >> 31 != 0;
            let wraps = nuw & (((a | b) >> 32 != 0) | (product > mask))
                | nsw & (large | (extend(signed & mask) != signed));
            (T::of(product & mask), wraps)
        }),
        Op::Binary(B::And) => on_bits(move |a: T, b: T| (a & b, false)),
        Op::Binary(B::Or) => {
            on_bits(move |a: T, b: T| (a | b, flags.disjoint & !(a & b).is_zero()))
        }
        Op::Binary(B::Xor) => on_bits(move |a: T, b: T| (a ^ b, false)),
        Op::Binary(B::Shl) => on_bits(move |a: T, b: T| {
            let by = count(b);
            let shifted = (a << by) & mask;
            let wraps =
                nuw & (shifted >> by != a) | nsw & (significant(a) > (sign - T::one()) >> by);
            (shifted, (b >= width) | wraps)
        }),
        Op::Binary(B::LShr) => on_bits(move |a: T, b: T| {
            let by = count(b);
            (a >> by, (b >= width) | exact & (a >> by << by != a))
        }),
        Op::Binary(B::AShr) => on_bits(move |a: T, b: T| {
            let (by, fill) = (count(b), a ^ significant(a));
            (
                (significant(a) >> by) ^ fill,
                (b >= width) | exact & (a >> by << by != a),
            )
        }),
        Op::Binary(op @ (B::UDiv | B::SDiv | B::URem | B::SRem)) if !exact => {
            let is_signed = matches!(op, B::SDiv | B::SRem);
            let is_quotient = matches!(op, B::UDiv | B::SDiv);
            on_bits(move |a: T, b: T| {
                let [dividend, divisor] = if is_signed {
                    [a, b].map(|x| {
                        if is_negative(x) {
                            T::zero().wrapping_sub(&x) & mask
                        } else {
                            x
                        }
                    })
                } else {
                    [a, b]
                };
                let size = quotient(dividend, divisor.max(T::one()));
                let whole = if is_signed & is_negative(a ^ b) {
                    T::zero().wrapping_sub(&size)
                } else {
                    size
                };
                let result = if is_quotient {
                    whole
                } else {
                    a.wrapping_sub(&whole.wrapping_mul(&b))
                };
                (result & mask, b.is_zero() | is_signed & (a == sign))
            })
        }
        Op::ICmp(predicate) => {
            let flip = if matches!(predicate, P::Sgt | P::Sge | P::Slt | P::Sle) {
                sign
            } else {
                T::zero()
            };
            let if_less = matches!(predicate, P::Ne | P::Ult | P::Ule | P::Slt | P::Sle);
            let if_equal = matches!(predicate, P::Eq | P::Uge | P::Ule | P::Sge | P::Sle);
            let if_greater = matches!(predicate, P::Ne | P::Ugt | P::Uge | P::Sgt | P::Sge);
            on_bits(move |a: T, b: T| {
                let (a, b) = (a ^ flip, b ^ flip);
                let holds = if_less & (a < b) | if_equal & (a == b) | if_greater & (a > b);
                (holds, flags.same_sign & is_negative(a ^ b))
            })
        }
        Op::Intrinsic(intrinsic @ (I::SMin | I::SMax | I::UMin | I::UMax)) => {
            let flip = if matches!(intrinsic, I::SMin | I::SMax) {
                sign
            } else {
                T::zero()
            };
            let least = matches!(intrinsic, I::SMin | I::UMin);
            on_bits(move |a: T, b: T| (if (a ^ flip < b ^ flip) == least { a } else { b }, false))
        }
        Op::Intrinsic(I::Fshl) if from.is_power_of_two() => {
            Some(each_lane(move |a: T, b: T, c: T| {
                let last = width - T::one();
                let by = c & last;
                (
                    (a << by | b >> T::one() >> (last - by)) & mask,
                    false,
                    false,
                )
            }))
        }
        _ => None,
    }
}

#[inline(always)]
fn quotient<T: Word>(a: T, b: T) -> T {
    if size_of::<T>() > 4 {
        return a / b;
    }
    // A double holds such a quotient closely enough that truncating it is exact.
    const NO_FRACTION: f64 = (1u64 << 52) as f64;
    let whole = (f64::from(a.into() as u32) / f64::from(b.into() as u32)).trunc();
    T::of((whole + NO_FRACTION).to_bits())
}

pub(super) fn floats<F: Native>(operation: &Operation) -> Option<Loop> {
    let (flags, strict) = (operation.flags, operation.environment.strict);
    let (rough, contracts) = (operation.may_approximate(), operation.contracts());
    let fuses = operation.fuses(F::FORMAT);
    let (from, to) = (operation.operands[0].scalar, operation.result.scalar);
    let convert = |a: u32| F::narrow((a as i32).into()).bits();
    match (&operation.op, from, to) {
        (Op::Cast(CastOp::SiToFp), Scalar::Int(32), _) => on_bits(move |a, ()| (convert(a), false)),
        (Op::Cast(CastOp::UiToFp), Scalar::Int(32), _) => {
            on_bits(move |a, ()| (convert(a), (a as i32) < 0))
        }
        (Op::Cast(CastOp::FpToSi), _, Scalar::Int(32)) => on_bits(move |a, ()| {
            // The sum has no room for a fraction, so its low bits are the integer.
            const NO_FRACTION: f64 = (3u64 << 51) as f64;
            let whole = F::of(a).wide().trunc();
            let fits = whole.abs() <= i32::MAX.into();
            ((whole + NO_FRACTION).to_bits() as u32, !fits)
        }),
        (&Op::FCmp(predicate), ..) => on_bits(move |a, b| {
            let (a, b, accepts) = (F::of(a), F::of(b), |bit: u8| predicate as u8 & bit != 0);
            let holds = accepts(1) & (a == b) | accepts(2) & (a > b) | accepts(4) & (a < b);
            let may_be_infinite = !flags.no_infinities;
            let vouched = |x: F| x.is_ordinary() | may_be_infinite & (x.abs() > F::one());
            (holds, !(vouched(a) & vouched(b)))
        }),
        _ if from != to => None,
        (Op::Binary(B::FAdd), ..) => on_floats::<F>(move |a, b, _| (a + b, rough)),
        (Op::Binary(B::FSub), ..) => on_floats::<F>(move |a, b, _| (a - b, rough)),
        (Op::Binary(B::FMul), ..) => on_floats::<F>(move |a, b, _| {
            let inexact = !a.mul_add(b, -(a * b)).is_zero();
            (a * b, rough | contracts & inexact)
        }),
        (Op::Binary(B::FDiv), ..) => on_floats::<F>(move |a, b, _| (a / b, rough)),
        (Op::FNeg, ..) => on_floats::<F>(move |a, _, _| (-a, false)),
        (Op::Intrinsic(I::Fabs), ..) => on_floats::<F>(move |a, _, _| (a.abs(), false)),
        (Op::Intrinsic(I::Sqrt), ..) => on_floats::<F>(move |a, _, _| (a.sqrt(), rough)),
        (Op::Intrinsic(I::MinNum), ..) => on_floats::<F>(move |a, b, _| {
            let opposite_zeros = (a == b) & (a.bits() != b.bits());
            let least = if opposite_zeros {
                F::neg_zero()
            } else {
                a.min(b)
            };
            (least, opposite_zeros)
        }),
        (Op::Intrinsic(I::MaxNum), ..) => on_floats::<F>(move |a, b, _| {
            let opposite_zeros = (a == b) & (a.bits() != b.bits());
            let greatest = if opposite_zeros { F::zero() } else { a.max(b) };
            (greatest, opposite_zeros)
        }),
        (Op::Intrinsic(I::HardwareSqrt), ..) => on_floats::<F>(move |a, _, _| (a.sqrt(), true)),
        (Op::Intrinsic(I::Rcp), ..) => on_floats::<F>(move |a, _, _| (a.recip(), true)),
        (Op::Intrinsic(I::Rsq), ..) => {
            on_floats::<F>(move |a, _, _| (F::narrow(a.wide().sqrt().recip()), true))
        }
        (Op::Intrinsic(I::Floor), ..) => on_floats::<F>(move |a, _, _| (a.floor(), false)),
        (Op::Intrinsic(I::Trunc), ..) => on_floats::<F>(move |a, _, _| (a.trunc(), false)),
        (Op::Intrinsic(I::Fma), ..) => on_floats::<F>(move |a, b, c| (a.mul_add(b, c), rough)),
        (Op::Intrinsic(I::FMulAdd), ..) => on_floats::<F>(move |a, b, c| {
            let (fused, unfused) = (a.mul_add(b, c), a * b + c);
            let differ = fused.bits() != unfused.bits();
            (
                if fuses { fused } else { unfused },
                rough | differ & !strict,
            )
        }),
        _ => None,
    }
}
