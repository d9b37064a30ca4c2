//! Computes operations on constants.

use std::cmp::Ordering;

use wavestep_ir::{BinaryOp, CastOp, IntPredicate, Intrinsic, Op, Type};

use super::Request;

/// The low `width` bits set.
pub fn low_mask(width: u32) -> u128 {
    u128::MAX
        .checked_shr(128u32.saturating_sub(width))
        .unwrap_or(0)
}

pub fn sign_extend(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

/// The bits of the result, where every operand is a constant and every mode gives the same answer.
pub fn evaluate(request: &Request) -> Option<u128> {
    let first = *request.args.first()?;
    let mut bits = [0; 3];
    for (index, arg) in request.args.iter().enumerate() {
        *bits.get_mut(index)? = arg.bits()?;
    }
    let ([a, b, _], ty, width) = (bits, first.ty(), first.width());
    let (signed_a, signed_b) = (sign_extend(a, width), sign_extend(b, width));
    let sign = 1 << (width - 1);
    Some(match *request.op {
        Op::Binary(op) if first.is_float() => {
            let (a, b) = (to_float(a, ty)?, to_float(b, ty)?);
            // A double holds these results of floats so exactly that rounding twice is harmless.
            let result = match op {
                BinaryOp::FAdd => a + b,
                BinaryOp::FSub => a - b,
                BinaryOp::FMul => a * b,
                BinaryOp::FDiv => a / b,
                _ => a % b,
            };
            from_float(result, ty)?
        }
        Op::Binary(op) => integer(op, a, b, width)?,
        Op::FNeg => a ^ sign,
        Op::ICmp(predicate) => holds(predicate, a.cmp(&b), signed_a.cmp(&signed_b)).into(),
        Op::FCmp(predicate) => {
            let outcome = match to_float(a, ty)?.partial_cmp(&to_float(b, ty)?)? {
                Ordering::Equal => 0,
                Ordering::Greater => 1,
                Ordering::Less => 2,
            };
            predicate as u128 >> outcome & 1
        }
        Op::Cast(CastOp::UiToFp) if width == 32 => from_float(a as f64, request.ty)?,
        Op::Cast(CastOp::SiToFp) if width == 32 => from_float(signed_a as f64, request.ty)?,
        Op::Cast(CastOp::FpToUi) => to_float(a, ty)? as u128,
        Op::Cast(CastOp::FpToSi) => to_float(a, ty)? as i128 as u128,
        Op::Cast(CastOp::FpExt | CastOp::FpTrunc) => from_float(to_float(a, ty)?, request.ty)?,
        Op::Intrinsic(intrinsic) => match intrinsic {
            Intrinsic::Fabs => a & !sign,
            Intrinsic::Abs => signed_a.unsigned_abs(),
            Intrinsic::UMin => a.min(b),
            Intrinsic::UMax => a.max(b),
            Intrinsic::SMin => signed_a.min(signed_b) as u128,
            Intrinsic::SMax => signed_a.max(signed_b) as u128,
            Intrinsic::Ctpop => a.count_ones().into(),
            Intrinsic::Ctlz => (a.leading_zeros() - (128 - width)).into(),
            Intrinsic::Cttz => a.trailing_zeros().min(width).into(),
            _ => return None,
        },
        _ => return None,
    })
}

fn integer(op: BinaryOp, a: u128, b: u128, width: u32) -> Option<u128> {
    let (signed_a, signed_b) = (sign_extend(a, width), sign_extend(b, width));
    // A larger count gives poison, so any result will do.
    let count = (b % u128::from(width)) as u32;
    Some(match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::UDiv => a.checked_div(b)?,
        BinaryOp::URem => a.checked_rem(b)?,
        BinaryOp::SDiv => signed_a.checked_div(signed_b)? as u128,
        BinaryOp::SRem => signed_a.checked_rem(signed_b)? as u128,
        BinaryOp::Shl => a << count,
        BinaryOp::LShr => a >> count,
        BinaryOp::AShr => (signed_a >> count) as u128,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        _ => return None,
    })
}

/// Whether `predicate` accepts operands that compare so as unsigned and as signed numbers.
pub fn holds(predicate: IntPredicate, unsigned: Ordering, signed: Ordering) -> bool {
    match predicate {
        IntPredicate::Eq => unsigned.is_eq(),
        IntPredicate::Ne => unsigned.is_ne(),
        IntPredicate::Ugt => unsigned.is_gt(),
        IntPredicate::Uge => unsigned.is_ge(),
        IntPredicate::Ult => unsigned.is_lt(),
        IntPredicate::Ule => unsigned.is_le(),
        IntPredicate::Sgt => signed.is_gt(),
        IntPredicate::Sge => signed.is_ge(),
        IntPredicate::Slt => signed.is_lt(),
        IntPredicate::Sle => signed.is_le(),
    }
}

/// Denormals and NaNs are left to the hardware, whose mode decides what becomes of them.
fn to_float(bits: u128, ty: Type) -> Option<f64> {
    let (value, is_denormal) = match ty {
        Type::F32 => (
            f32::from_bits(bits as u32).into(),
            f32::from_bits(bits as u32).is_subnormal(),
        ),
        Type::F64 => (
            f64::from_bits(bits as u64),
            f64::from_bits(bits as u64).is_subnormal(),
        ),
        _ => return None,
    };
    (!is_denormal && !f64::is_nan(value)).then_some(value)
}

fn from_float(value: f64, ty: Type) -> Option<u128> {
    let bits = if ty == Type::F32 {
        (value as f32).to_bits().into()
    } else {
        value.to_bits().into()
    };
    to_float(bits, ty).map(|_| bits)
}
