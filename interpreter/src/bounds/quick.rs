//! The intervals of the common operations on ordinary floats, for a whole wavefront at once.
//!
//! As in [`crate::lane::quick`], a test holds each lane that is vouched for to the
//! definition.

use super::accuracy::Accuracy;
use super::float::is_decided;
use super::interval::Interval;
use crate::lane::Operation;
use crate::lane::loops::{Loop, Native};
use crate::register::{LANES, Mask, Register, lanes};
use crate::row::{Element, has_lane, mask_of};
use wavestep_ir::{BinaryOp as B, Intrinsic as I, Op, Scalar};

/// Bounds the likely results in `out` for the lanes of `wanted`, and gives those that are left to do.
pub(crate) fn run(
    operation: &Operation,
    each: &Loop,
    args: [&Register; 3],
    wanted: Mask,
    out: &mut Register,
) -> Mask {
    let undefined = out.marks.poison | out.marks.unusual;
    let redo = match operation.operands[0].scalar {
        _ if operation.reassociates() => None,
        Scalar::Float => floats::<f32>(operation, args, wanted, out),
        Scalar::Double => floats::<f64>(operation, args, wanted, out),
        Scalar::Int(32) => super::quick_integer::run(operation, each, args, wanted, out),
        _ => None,
    };
    wanted & redo.map_or(Mask::MAX, |redo| redo | undefined)
}

/// The least bits of each operand in each lane, and the greatest.
type Ends<'a, F> = [[&'a [<F as Native>::Bits; LANES]; 2]; 3];

/// One lane's operands, and whether all their ends are ordinary.
#[inline(always)]
fn operands<F: Native>(ends: &Ends<'_, F>, lane: usize) -> ([Interval; 3], bool) {
    let (mut operands, mut is_ordinary) = ([Interval::point(0.0); 3], true);
    for at in 0..3 {
        let (low, high) = (F::of(ends[at][0][lane]), F::of(ends[at][1][lane]));
        is_ordinary &= low.is_ordinary() & high.is_ordinary();
        operands[at] = between(low.wide(), high.wide());
    }
    (operands, is_ordinary)
}

#[inline(always)]
fn between(low: f64, high: f64) -> Interval {
    Interval { low, high }
}

/// Unlike [`f64::min`] these are single instructions. A lane with a NaN is not vouched for.
#[inline(always)]
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
fn corners(a: Interval, b: Interval, function: impl Fn(f64, f64) -> f64) -> Interval {
    let [p, q] = [function(a.low, b.low), function(a.low, b.high)];
    let [r, s] = [function(a.high, b.low), function(a.high, b.high)];
    between(
        lesser(lesser(p, q), lesser(r, s)),
        greater(greater(p, q), greater(r, s)),
    )
}

#[inline(always)]
fn fused<F: Native>([a, b, c]: [Interval; 3]) -> Interval {
    let plus = |c: f64| move |a, b| F::narrow(a).mul_add(F::narrow(b), F::narrow(c)).wide();
    between(
        corners(a, b, plus(c.low)).low,
        corners(a, b, plus(c.high)).high,
    )
}

fn floats<F: Native>(
    operation: &Operation,
    args: [&Register; 3],
    wanted: Mask,
    out: &mut Register,
) -> Option<Mask> {
    let mut spares = [[None; 2]; 3];
    let mut rows = args.into_iter().flat_map(Register::ends);
    let ends: Ends<'_, F> = spares.each_mut().map(|spares| {
        spares
            .each_mut()
            .map(|spare| rows.next().expect("each has two").view(spare))
    });
    if let Op::FCmp(predicate) = operation.op {
        let mut redo = 0;
        for lane in lanes(wanted) {
            let ([a, b, _], is_ordinary) = operands::<F>(&ends, lane);
            out.marks.open |= Mask::from(!is_decided(predicate, a, b)) << lane;
            redo |= Mask::from(!is_ordinary) << lane;
        }
        return Some(redo);
    }
    // On ordinary operands, the accuracy of these operations is the same everywhere.
    let ulps = Accuracy::of(operation, F::FORMAT, [Interval::point(1.0); 3])?.ulps;
    let mut each = Bounder::<F> {
        ends,
        wanted,
        ulps,
        out,
    };
    let round = |x: f64| F::narrow(x).wide();
    Some(match operation.op {
        Op::FNeg => each.run(|[a, ..]| (between(-a.high, -a.low), true)),
        Op::Binary(B::FAdd) => {
            each.run(|[a, b, _]| (between(a.low + b.low, a.high + b.high), true))
        }
        Op::Binary(B::FSub) => {
            each.run(|[a, b, _]| (between(a.low - b.high, a.high - b.low), true))
        }
        Op::Binary(B::FMul) => each.run(|[a, b, _]| (corners(a, b, |a, b| a * b), true)),
        Op::Binary(B::FDiv) => each.run(|[a, b, _]| (corners(a, b, |a, b| a / b), !b.has_zero())),
        Op::Intrinsic(I::FMulAdd) if !operation.environment.strict => {
            each.run(|all @ [a, b, c]| {
                let (fused, product) = (fused::<F>(all), corners(a, b, |a, b| a * b));
                let low = lesser(fused.low, round(product.low) + c.low);
                let high = greater(fused.high, round(product.high) + c.high);
                (between(low, high), true)
            })
        }
        Op::Intrinsic(I::Fma | I::FMulAdd) => each.run(|all| (fused::<F>(all), true)),
        Op::Intrinsic(I::Fabs) => each.run(|[a, ..]| (between(-a.high, -a.low), a.high < 0.0)),
        Op::Intrinsic(I::MinNum) => each.run(|[a, b, _]| (corners(a, b, lesser), true)),
        Op::Intrinsic(I::MaxNum) => each.run(|[a, b, _]| (corners(a, b, greater), true)),
        Op::Intrinsic(I::Sqrt | I::HardwareSqrt) => {
            each.run(|[a, ..]| (between(a.low.sqrt(), a.high.sqrt()), a.low > 0.0))
        }
        Op::Intrinsic(I::Rcp) => {
            each.run(|[a, ..]| (between(1.0 / a.high, 1.0 / a.low), !a.has_zero()))
        }
        Op::Intrinsic(I::Rsq) => each.run(|[a, ..]| {
            let inverse = between(1.0 / a.high.sqrt(), 1.0 / a.low.sqrt());
            (inverse, a.low > 0.0)
        }),
        _ => return None,
    })
}

struct Bounder<'a, F: Native> {
    ends: Ends<'a, F>,
    wanted: Mask,
    ulps: f64,
    out: &'a mut Register,
}

impl<F: Native> Bounder<'_, F> {
    /// `one` gives the true values, and whether it vouches for them. Gives the lanes to redo.
    fn run(&mut self, one: impl Fn([Interval; 3]) -> (Interval, bool)) -> Mask {
        let likely = *self.out.bits.view(&mut None);
        let (bounds, redo, bounded) =
            each_lane::<F>(&self.ends, &likely, self.wanted, self.ulps, one);
        set_bounds(self.out, &bounds, self.wanted, bounded);
        redo
    }
}

/// Gives each of the lanes that were `wanted` its ends, which differ in those that are `bounded`.
#[inline(always)]
pub(super) fn set_bounds<T: Element>(
    out: &mut Register,
    ends: &[[T; LANES]; 2],
    wanted: Mask,
    bounded: Mask,
) {
    out.marks.open &= !wanted;
    out.marks.bounded = bounded;
    if bounded != 0 {
        let bounds = out.bounds_mut();
        bounds.symbols = [0; LANES];
        T::hold(&mut bounds.ends[0], &ends[0]);
        T::hold(&mut bounds.ends[1], &ends[1]);
    }
}

/// Gives the ends, the lanes to redo, and those whose ends differ.
#[multiversion::multiversion(targets("x86_64+avx512dq+avx512vl+avx512bw", "x86_64+avx2+fma"))]
fn each_lane<F: Native>(
    ends: &Ends<'_, F>,
    likely: &[F::Bits; LANES],
    wanted: Mask,
    ulps: f64,
    one: impl Fn([Interval; 3]) -> (Interval, bool),
) -> ([[F::Bits; LANES]; 2], Mask, Mask) {
    let (mut out, mut redo) = ([*likely; 2], [false; LANES]);
    for lane in 0..LANES {
        let (operands, is_ordinary) = operands::<F>(ends, lane);
        let (exact, is_vouched) = one(operands);
        let own = F::of(likely[lane]).wide();
        let low = F::narrow(lesser(own, exact.low - ulps * F::FORMAT.ulp(exact.low)));
        let high = F::narrow(greater(own, exact.high + ulps * F::FORMAT.ulp(exact.high)));
        // The sign of a zero, and flushing, are left to the definition.
        let is_plain = |x: F| x.is_ordinary() & !x.is_zero();
        let is_plain = is_plain(low) & is_plain(high) & (exact.low != 0.0) & (exact.high != 0.0);
        let is_bounded = has_lane(wanted, lane) & (low != high);
        out[0][lane] = if is_bounded { low.bits() } else { likely[lane] };
        out[1][lane] = if is_bounded {
            high.bits()
        } else {
            likely[lane]
        };
        redo[lane] = !(is_ordinary & is_vouched & is_plain);
    }
    let bounded = mask_of(|lane| out[0][lane] != out[1][lane]);
    (out, mask_of(|lane| redo[lane]), bounded)
}
