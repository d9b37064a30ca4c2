//! Integer operations of any width, in terms of plain arithmetic.

use wavestep_ir::{BinaryOp, IntPredicate, Intrinsic, Type};

use crate::builder::{Expr, Exprs, low_mask};

/// The high half of the double-width product.
pub fn mul_high<'b>(x: Expr<'b>, y: Expr<'b>, signed: bool) -> Expr<'b> {
    if x.width() == 32 {
        return (x.resize(Type::I64, signed) * y.resize(Type::I64, signed)).word(1);
    }
    if signed {
        return mul_high(x, y, false) - (x.sign_mask() & y) - (y.sign_mask() & x);
    }
    let widen = |half: Expr<'b>| half.concat(0);
    let ((x_low, x_high), (y_low, y_high)) = (x.halves(), y.halves());
    let (first_low, first_high) =
        (widen(x_high) * widen(y_low) + widen(mul_high(x_low, y_low, false))).halves();
    let (_, second_high) = (widen(x_low) * widen(y_high) + widen(first_low)).halves();
    widen(x_high) * widen(y_high) + widen(first_high) + widen(second_high)
}

pub fn add_overflow<'b>(x: Expr<'b>, y: Expr<'b>, signed: bool) -> (Expr<'b>, Expr<'b>) {
    let sum = x + y;
    (
        sum,
        if signed {
            ((sum ^ x) & (sum ^ y)).is_negative()
        } else {
            sum.below(x)
        },
    )
}

pub fn sub_overflow<'b>(x: Expr<'b>, y: Expr<'b>, signed: bool) -> (Expr<'b>, Expr<'b>) {
    let difference = x - y;
    (
        difference,
        if signed {
            ((x ^ y) & (difference ^ x)).is_negative()
        } else {
            x.below(y)
        },
    )
}

pub fn mul_overflow<'b>(x: Expr<'b>, y: Expr<'b>, signed: bool) -> (Expr<'b>, Expr<'b>) {
    let product = x * y;
    (
        product,
        mul_high(x, y, signed).differs(if signed {
            product.sign_mask()
        } else {
            x.lit(0)
        }),
    )
}

/// One of the six intrinsics that end in `.sat`.
pub fn saturating<'b>(intrinsic: Intrinsic, x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let (result, overflowed) = match intrinsic {
        Intrinsic::UAddSat => return x.with(Intrinsic::UMin, !y) + y,
        Intrinsic::USubSat => return x.with(Intrinsic::UMax, y) - y,
        Intrinsic::UShlSat => return (x << y >> y).equals(x).select(x << y, -1),
        Intrinsic::SAddSat => add_overflow(x, y, true),
        Intrinsic::SSubSat => sub_overflow(x, y, true),
        _ => (x << y, (x << y).ashr(y).differs(x)),
    };
    // Each of these can only overflow away from zero on the side of `x`.
    overflowed.select(x.sign_mask() ^ low_mask(x.width() - 1), result)
}

/// `fshl` or `fshr` on `bits`-wide numbers. `low` and `count` are zero-extended.
pub fn funnel_shift<'b>(
    left: bool,
    high: Expr<'b>,
    low: Expr<'b>,
    count: Expr<'b>,
    bits: u32,
) -> Expr<'b> {
    let count = if bits.is_power_of_two() {
        count & (bits - 1)
    } else {
        count.binary(BinaryOp::URem, bits)
    };
    if bits == 64
        && let Some(count) = count.bits()
    {
        let words = [low.word(0), low.word(1), high.word(0), high.word(1)];
        let right = if left {
            64 - count as u32
        } else {
            count as u32
        };
        let word = |index: usize| match right % 32 {
            0 => words[index],
            rest => funnel_right(words[index + 1], words[index], low.builder.word(rest)),
        };
        return word(right as usize / 32).concat(word(right as usize / 32 + 1));
    }
    // Two steps, because a count of zero would need a shift by the whole width.
    let rest = count.lit(bits - 1) - count;
    if left {
        high << count | low >> 1 >> rest
    } else {
        high << 1 << rest | low >> count
    }
}

/// `fshl` on words, in terms of `fshr`.
pub fn funnel_left<'b>(high: Expr<'b>, low: Expr<'b>, count: Expr<'b>) -> Expr<'b> {
    match count.bits() {
        Some(count) if count % 32 == 0 => high,
        _ if count.bits().is_some() || high == low => funnel_right(high, low, -count),
        _ => funnel_right(high >> 1, funnel_right(high, low, high.lit(1)), !count),
    }
}

fn funnel_right<'b>(high: Expr<'b>, low: Expr<'b>, count: Expr<'b>) -> Expr<'b> {
    high.builder
        .intrinsic(Intrinsic::Fshr, &[high, low, count], Type::I32)
}

pub fn swap_bytes(word: Expr) -> Expr {
    funnel_right(word, word, word.lit(24)) & 0x00ff_00ff
        | funnel_right(word, word, word.lit(8)) & 0xff00_ff00u32
}

/// `-x` where `sign` is all ones, and `x` where it is zero.
pub fn apply_sign<'b>(x: Expr<'b>, sign: Expr<'b>) -> Expr<'b> {
    (x ^ sign) - sign
}

pub fn min_max<'b>(intrinsic: Intrinsic, x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let predicate = match intrinsic {
        Intrinsic::SMin => IntPredicate::Slt,
        Intrinsic::SMax => IntPredicate::Sgt,
        Intrinsic::UMin => IntPredicate::Ult,
        _ => IntPredicate::Ugt,
    };
    x.icmp(predicate, y).select(x, y)
}

/// The word at `index`, by a tree of selects on the index's low bits.
pub fn pick<'b>(words: &[Expr<'b>], index: Expr<'b>) -> Expr<'b> {
    match words.len().next_power_of_two() / 2 {
        0 => words[0],
        half => (index & half as u32)
            .equals(0)
            .select(pick(&words[..half], index), pick(&words[half..], index)),
    }
}

/// `vector` with `word` at `index`.
pub fn replace<'b>(vector: Expr<'b>, word: Expr<'b>, index: Expr<'b>) -> Expr<'b> {
    let choose = |(at, old): (u32, _)| index.equals(at).select(word, old);
    let words: Exprs = (0..).zip(vector.words()).map(choose).collect();
    vector.builder.join(&words, vector.ty())
}
