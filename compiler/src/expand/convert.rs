//! Conversions that no instruction performs.

use wavestep_ir::{CastOp, Intrinsic, Type};

use super::integer::apply_sign;
use crate::builder::Expr;

/// A 64- or 128-bit integer as a float, rounded once.
pub fn to_float(x: Expr, signed: bool, ty: Type) -> Expr {
    let (builder, half) = (x.builder, x.width() / 2);
    let op = if signed {
        CastOp::SiToFp
    } else {
        CastOp::UiToFp
    };
    if ty == Type::F64 && half == 32 {
        return x.word(1).cast(op, ty).ldexp(builder.word(32)) + x.word(0).cast(CastOp::UiToFp, ty);
    }
    if signed {
        let magnitude = x.total(Intrinsic::Abs).cast(CastOp::UiToFp, ty);
        return x.is_negative().select(-magnitude, magnitude);
    }
    // The top half has bits to spare, so its last one can stand for all that are dropped.
    let zeros = x.halves().1.total(Intrinsic::Ctlz).word(0);
    let (dropped, top) = (x << zeros.resize(x.ty(), false)).halves();
    (top | dropped.differs(0).resize(top.ty(), false))
        .cast(op, ty)
        .ldexp(builder.word(half) - zeros)
}

/// A float as a 64- or 128-bit integer.
pub fn to_integer(x: Expr, signed: bool, ty: Type) -> Expr {
    if signed {
        return apply_sign(
            x.fabs().cast(CastOp::FpToUi, ty),
            x.word(x.width() / 32 - 1).sign_mask().resize(ty, true),
        );
    }
    let half = x.builder.width(ty) / 2;
    let (whole, range) = (x.unary(Intrinsic::Trunc), 2f64.powi(half as i32));
    let high = (whole * range.recip()).unary(Intrinsic::Trunc);
    let [low, high] = [high.fma(-range, whole), high]
        .map(|part| part.cast(CastOp::FpToUi, Type::int(half as u8)));
    low.concat(high)
}

/// A double as a half. The float between them is rounded to odd, so that it rounds as the double would.
pub fn double_to_half(x: Expr) -> Expr {
    let nearest = x.cast(CastOp::FpTrunc, Type::F32);
    let back = nearest.cast(CastOp::FpExt, Type::F64);
    to_odd(nearest, back.fabs().above(x.fabs()), back.differs(x)).cast(CastOp::FpTrunc, Type::F16)
}

/// The sum of two floats, rounded to odd so that it rounds to a half as the exact sum would.
pub fn odd_sum<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let sum = x + y;
    let error = x - (sum - (sum - x)) + (y - (sum - x));
    let is_inexact = error.differs(0.0);
    to_odd(
        sum,
        is_inexact & (error.to_bits() ^ sum.to_bits()).is_negative(),
        is_inexact,
    )
}

fn to_odd<'b>(nearest: Expr<'b>, is_too_large: Expr<'b>, is_inexact: Expr<'b>) -> Expr<'b> {
    let towards_zero = nearest.to_bits() + is_too_large.resize(Type::I32, true);
    (towards_zero | is_inexact.resize(Type::I32, false)).bitcast(Type::F32)
}
