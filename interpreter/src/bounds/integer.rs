//! Intervals for the operations on integers. Math libraries take floats apart with these.
//!
//! An interval is followed only while its sign bit is fixed, so that it is one interval whether it
//! is read as signed or as unsigned.

use crate::lane::{Operation, integer};
use crate::register::{Datum, ones, signed};
use wavestep_ir::{BinaryOp as B, CastOp, IntPredicate, Intrinsic as I, Op};

/// The least and greatest bits of an integer, unless they differ in sign.
pub(super) fn ends(datum: Datum, width: u32) -> Option<[u128; 2]> {
    let [a, b] = datum.ends().map(u128::from);
    ((a ^ b) >> (width - 1) == 0).then_some([a.min(b), a.max(b)])
}

/// `likely`, bounded by some results, unless one is not certain or they differ in sign.
pub(super) fn spanning(width: u32, results: &[Datum], likely: Datum) -> Option<Datum> {
    let bits = || results.iter().map(|it| it.bits & ones(width));
    let (low, high) = (bits().min()?, bits().max()?);
    let is_certain = results.iter().all(|it| !it.open && !it.is_undefined());
    let has_one_sign = (low ^ high | low ^ likely.bits) >> (width - 1) == 0;
    (is_certain && has_one_sign).then(|| likely.within([low as u64, high as u64], width))
}

pub(super) fn apply(operation: &Operation, args: [Datum; 3], likely: Datum) -> Option<Datum> {
    let ([first, second], width) = (operation.operands, operation.result.width);
    if likely.open || args[2].bound.is_some() {
        return None;
    }
    let (a, b) = (ends(args[0], first.width)?, ends(args[1], second.width)?);
    let corners = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(x, y)| [a[x], b[y], args[2].bits]);
    let monotonic = || {
        let results = corners.map(|corner| integer::evaluate(operation, corner));
        spanning(width, &results, likely)
    };
    // A result that wraps on the way from end to end falls short of the span that it should have.
    let spans = |wanted: u128| {
        monotonic().filter(|it| ends(*it, width).is_some_and(|[low, high]| high - low == wanted))
    };
    let (span_a, span_b) = (a[1] - a[0], b[1] - b[0]);
    let size = |bits: u128| signed(bits, width).unsigned_abs();
    match operation.op {
        Op::Binary(B::Add | B::Sub) => spans(span_a + span_b),
        Op::Binary(B::Mul) if span_b == 0 => spans(span_a * size(b[0])),
        Op::Binary(B::Mul) if span_a == 0 => spans(span_b * size(a[0])),
        Op::Binary(B::Shl) if span_b == 0 => spans(span_a << b[0].min(64)),
        Op::Cast(CastOp::Trunc) => spans(span_a),
        Op::Binary(B::LShr | B::AShr | B::UDiv) if span_b == 0 && !operation.flags.exact => {
            monotonic()
        }
        Op::Binary(op @ (B::And | B::Or | B::Xor)) if span_b == 0 => {
            masked(operation, op, a, b[0], likely)
        }
        Op::Binary(op @ (B::And | B::Or | B::Xor)) if span_a == 0 => {
            masked(operation, op, b, a[0], likely)
        }
        Op::ICmp(IntPredicate::Eq | IntPredicate::Ne) => {
            monotonic().filter(|_| a[1] < b[0] || b[1] < a[0])
        }
        Op::ICmp(_) | Op::Cast(CastOp::ZExt | CastOp::SExt) => monotonic(),
        Op::Intrinsic(I::SMin | I::SMax | I::UMin | I::UMax | I::Abs | I::Ctlz) => monotonic(),
        _ => None,
    }
}

/// A bitwise operation on an interval and a constant.
fn masked(
    operation: &Operation,
    op: B,
    [low, high]: [u128; 2],
    mask: u128,
    likely: Datum,
) -> Option<Datum> {
    let varying = ones(128 - (low ^ high).leading_zeros());
    let ends = match mask & varying {
        // The bits that vary are all treated alike, which keeps or reverses their order.
        shared if shared == 0 || shared == varying => [low, high],
        _ if op == B::Xor => [
            low & !varying | mask & varying,
            low & !varying | !mask & varying,
        ],
        _ => [low & !varying, low | varying],
    };
    let results = ends.map(|end| integer::evaluate(operation, [end, mask, 0]));
    let may_overlap = operation.flags.disjoint && mask & varying != 0;
    spanning(operation.result.width, &results, likely).filter(|_| !may_overlap)
}
