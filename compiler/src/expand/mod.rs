//! Operations spelled out in simpler ones. A target's legalizer picks among them.

pub mod bits;
pub mod convert;
pub mod cube;
pub mod divide;
pub mod float;
pub mod integer;
pub mod soft_float;
pub mod transcendental;
pub mod wide;

use wavestep_ir::{BinaryOp, CastOp, Intrinsic, Op, Type};

use crate::builder::{Builder, Expr, Request};

/// The replacement for an operation that no chip has.
pub fn common<'b>(
    builder: &'b Builder<'b>,
    request: &Request<'_, 'b>,
    strict_fp: bool,
) -> Option<Expr<'b>> {
    use BinaryOp::{FDiv, FRem, SDiv, SRem, UDiv, URem};
    let (args, ty, x) = (request.args, request.ty, *request.args.first()?);
    let is_rough = |half_ulps| {
        let flags = request.flags;
        ty == Type::F32 && !strict_fp && (flags.approximate || flags.half_ulps >= half_ulps)
    };
    Some(match *request.op {
        Op::Binary(op @ (UDiv | URem | SDiv | SRem)) => divide::divide(op, x, args[1]),
        Op::Binary(FDiv) if is_rough(5) => float::divide_roughly(x, args[1]),
        Op::Binary(FRem) => float::remainder(x, args[1]),
        Op::Binary(op) if x.width() == 128 => wide::binary(op, x, args[1]),
        Op::ICmp(predicate) if x.width() == 128 => wide::compare(predicate, x, args[1]),
        Op::Select if builder.width(ty) > 32 => wide::select(x, args[1], args[2]),
        Op::Cast(op @ (CastOp::UiToFp | CastOp::SiToFp)) if x.width() > 32 => {
            convert::to_float(x, op == CastOp::SiToFp, ty)
        }
        Op::Cast(op @ (CastOp::FpToUi | CastOp::FpToSi)) if builder.width(ty) > 32 => {
            convert::to_integer(x, op == CastOp::FpToSi, ty)
        }
        Op::Cast(CastOp::FpTrunc) if ty == Type::F16 && x.ty() == Type::F64 => {
            convert::double_to_half(x)
        }
        Op::Intrinsic(Intrinsic::Sqrt) if is_rough(2) => float::sqrt_roughly(x),
        Op::Intrinsic(Intrinsic::Sin) if is_rough(u16::MAX) => {
            turns(x).unary(Intrinsic::HardwareSin)
        }
        Op::Intrinsic(Intrinsic::Cos) if is_rough(u16::MAX) => {
            turns(x).unary(Intrinsic::HardwareCos)
        }
        Op::Intrinsic(intrinsic) if x.is_float() => float_intrinsic(intrinsic, args)?,
        Op::Intrinsic(intrinsic) if x.width() > 32 && x.ty() == ty => {
            wide::intrinsic(intrinsic, args)?
        }
        Op::Intrinsic(Intrinsic::Fshl) => integer::funnel_left(x, args[1], args[2]),
        Op::Intrinsic(Intrinsic::Bswap) => integer::swap_bytes(x),
        _ => return None,
    })
}

fn float_intrinsic<'b>(intrinsic: Intrinsic, args: &[Expr<'b>]) -> Option<Expr<'b>> {
    use Intrinsic as I;
    let x = args[0];
    Some(match intrinsic {
        I::CopySign => float::copy_sign(x, args[1]),
        I::Canonicalize => x * 1.0,
        I::Sqrt if x.ty() == Type::F64 => float::sqrt_double(x),
        I::Sqrt => float::sqrt_float(x),
        I::Round => float::round(x),
        I::NearbyInt | I::RoundEven => x.unary(I::Rint),
        I::Minimum | I::Maximum | I::MinimumNum | I::MaximumNum => {
            float::ordered_min_max(intrinsic, x, args[1])
        }
        _ => transcendental::intrinsic(intrinsic, args)?,
    })
}

/// The part of a revolution that an angle leaves.
fn turns(x: Expr) -> Expr {
    (x * (0.5 / std::f64::consts::PI)).unary(Intrinsic::Fract)
}
