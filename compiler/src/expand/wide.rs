//! Operations on 64 and 128 bits, in terms of their halves.

use wavestep_ir::{BinaryOp, IntPredicate, Intrinsic, Op};

use super::integer::{apply_sign, min_max, mul_high};
use crate::builder::{Expr, Exprs};
use crate::predicate::unsigned;

/// Any integer operation but a division.
pub fn binary<'b>(op: BinaryOp, x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let ((x_low, x_high), (y_low, y_high)) = (x.halves(), y.halves());
    let bit = |condition: Expr<'b>| condition.resize(x_low.ty(), false);
    match op {
        BinaryOp::Add => {
            let low = x_low + y_low;
            low.concat(x_high + y_high + bit(low.below(x_low)))
        }
        BinaryOp::Sub => (x_low - y_low).concat(x_high - y_high - bit(x_low.below(y_low))),
        BinaryOp::Mul => {
            (x_low * y_low).concat(mul_high(x_low, y_low, false) + x_low * y_high + x_high * y_low)
        }
        BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => shift(op, x_low, x_high, y_low),
        _ => x_low.binary(op, y_low).concat(x_high.binary(op, y_high)),
    }
}

fn shift<'b>(op: BinaryOp, low: Expr<'b>, high: Expr<'b>, count: Expr<'b>) -> Expr<'b> {
    let half = low.width();
    let (crosses, count) = ((count & half).differs(0), count & (half - 1));
    let rest = count ^ (half - 1);
    if op == BinaryOp::Shl {
        let within = high << count | low >> 1 >> rest;
        return crosses
            .select(low.lit(0), low << count)
            .concat(crosses.select(low << count, within));
    }
    let fill = if op == BinaryOp::AShr {
        high.sign_mask()
    } else {
        high.lit(0)
    };
    let (top, within) = (high.binary(op, count), low >> count | high << 1 << rest);
    crosses
        .select(top, within)
        .concat(crosses.select(fill, top))
}

pub fn compare<'b>(predicate: IntPredicate, x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let ((x_low, x_high), (y_low, y_high)) = (x.halves(), y.halves());
    match predicate {
        IntPredicate::Eq | IntPredicate::Ne => {
            ((x_low ^ y_low) | (x_high ^ y_high)).icmp(predicate, 0)
        }
        _ => x_high.equals(y_high).select(
            x_low.icmp(unsigned(predicate), y_low),
            x_high.icmp(predicate, y_high),
        ),
    }
}

pub fn select<'b>(condition: Expr<'b>, x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let words: Exprs = x
        .words()
        .into_iter()
        .zip(y.words())
        .map(|(x, y)| condition.select(x, y))
        .collect();
    x.builder.join(&words, x.ty())
}

pub fn intrinsic<'b>(intrinsic: Intrinsic, args: &[Expr<'b>]) -> Option<Expr<'b>> {
    let (x, (low, high)) = (args[0], args[0].halves());
    let count_zeros = |first: Expr<'b>, second: Expr<'b>| {
        first
            .equals(0)
            .select(
                second.total(intrinsic) + first.width(),
                first.total(intrinsic),
            )
            .concat(0)
    };
    Some(match intrinsic {
        Intrinsic::SMin | Intrinsic::SMax | Intrinsic::UMin | Intrinsic::UMax => {
            min_max(intrinsic, x, args[1])
        }
        Intrinsic::Abs => apply_sign(x, x.sign_mask()),
        Intrinsic::Ctpop => (low.unary(intrinsic) + high.unary(intrinsic)).concat(0),
        Intrinsic::Ctlz => count_zeros(high, low),
        Intrinsic::Cttz => count_zeros(low, high),
        Intrinsic::Bswap | Intrinsic::BitReverse => {
            high.unary(intrinsic).concat(low.unary(intrinsic))
        }
        _ => return None,
    })
}

/// Whether both factors are 32-bit numbers, extended the same way. Selection tells which way by
/// whether both high words are the constant zero.
pub fn is_widening(x: Expr, y: Expr) -> bool {
    let is_unsigned = |factor: Expr| {
        factor
            .args_of(&Op::Join)
            .map_or(factor.bits().is_some_and(|bits| bits >> 32 == 0), |words| {
                words[1].is_zero()
            })
    };
    is_unsigned(x) && is_unsigned(y) || x.known().sign_copies >= 32 && y.known().sign_copies >= 32
}
