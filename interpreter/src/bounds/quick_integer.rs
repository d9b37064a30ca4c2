//! What [`super::integer`] gives for the common operations on `i32`, for a whole wavefront at once.

use super::quick::set_bounds;
use crate::lane::Operation;
use crate::lane::loops::Loop;
use crate::register::{LANES, Mask, Register};
use crate::row::{Element, Row, has_lane, mask_of};
use wavestep_ir::{BinaryOp as B, IntPredicate, Op};

type Ends = [[u32; LANES]; 2];

/// Bounds the likely results in `out` for the lanes of `wanted`, and gives those that are left to do.
/// `each` is the operation's own loop.
#[multiversion::multiversion(targets("x86_64+avx512dq+avx512vl+avx512bw", "x86_64+avx2+fma"))]
pub(super) fn run(
    operation: &Operation,
    each: &Loop,
    args: [&Register; 3],
    wanted: Mask,
    out: &mut Register,
) -> Option<Mask> {
    let (mut a, b) = (ends(args[0]), ends(args[1]));
    let span = |it: &Ends, lane: usize| it[1][lane] - it[0][lane];
    let mut redo =
        out.marks.open | mask_of(|lane| !(has_one_sign(&a, lane) & has_one_sign(&b, lane)));
    let varying_b = mask_of(|lane| span(&b, lane) != 0);
    // Which end of `b` goes with the low end of `a`.
    let mut first_b = 0;
    match operation.op {
        Op::Binary(B::Add) => {}
        Op::Binary(B::Sub) | Op::ICmp(_) => first_b = 1,
        Op::Binary(B::Shl | B::LShr | B::AShr) if !operation.flags.exact => redo |= varying_b,
        Op::Binary(B::And | B::Or) if !operation.flags.disjoint => {
            // Clearing the sign may keep the value's symbol.
            redo |= varying_b | mask_of(|lane| b[0][lane] == u32::MAX >> 1);
            widen_for_mask(&mut a, &b[0]);
        }
        _ => return None,
    }
    let (mut results, mut rows) = (
        [[0; LANES]; 2],
        [Row::splat(0), Row::splat(0), Row::splat(0)],
    );
    for end in 0..2 {
        let [first, second, result] = &mut rows;
        u32::hold(first, &a[end]);
        u32::hold(second, &b[end ^ first_b]);
        redo |= each([first, second, second], result).redo;
        results[end] = *result.view(&mut None);
    }
    let likely: [u32; LANES] = *out.bits.view(&mut None);
    let mut results = sorted([&results[0], &results[1]]);
    redo |= mask_of(|lane| {
        let (low, high) = (results[0][lane], results[1][lane]);
        !has_one_sign(&results, lane) | (likely[lane] < low) | (likely[lane] > high)
    });
    // A result that wraps on the way from end to end falls short of the span that it should have.
    redo |= match operation.op {
        Op::Binary(B::Add | B::Sub) => {
            mask_of(|lane| span(&results, lane) != span(&a, lane).wrapping_add(span(&b, lane)))
        }
        Op::Binary(B::Shl) => mask_of(|lane| {
            u64::from(span(&results, lane)) != u64::from(span(&a, lane)) << (b[0][lane] % 32)
        }),
        Op::ICmp(predicate) => {
            let is_of_equality = matches!(predicate, IntPredicate::Eq | IntPredicate::Ne);
            let meet = |lane: usize| (a[1][lane] >= b[0][lane]) & (b[1][lane] >= a[0][lane]);
            mask_of(|lane| (span(&results, lane) != 0) | is_of_equality & meet(lane))
        }
        _ => 0,
    };
    // A bound has its ends in the order of floats.
    for lane in 0..LANES {
        let (low, high) = (results[0][lane], results[1][lane]);
        let (low, high) = if (low as i32) < 0 {
            (high, low)
        } else {
            (low, high)
        };
        let is_wanted = has_lane(wanted, lane);
        results[0][lane] = if is_wanted { low } else { likely[lane] };
        results[1][lane] = if is_wanted { high } else { likely[lane] };
    }
    set_bounds(
        out,
        &results,
        wanted,
        mask_of(|lane| results[0][lane] != results[1][lane]),
    );
    Some(redo)
}

#[inline(always)]
fn ends(register: &Register) -> Ends {
    let [low, high] = register.ends();
    sorted([low.view(&mut None), high.view(&mut None)])
}

#[inline(always)]
fn sorted([a, b]: [&[u32; LANES]; 2]) -> Ends {
    let mut ends = [[0; LANES]; 2];
    for lane in 0..LANES {
        (ends[0][lane], ends[1][lane]) = (a[lane].min(b[lane]), a[lane].max(b[lane]));
    }
    ends
}

#[inline(always)]
fn has_one_sign(ends: &Ends, lane: usize) -> bool {
    (ends[0][lane] ^ ends[1][lane]) >> 31 == 0
}

/// Where a mask treats the bits that vary unlike, they may be anything.
#[inline(always)]
fn widen_for_mask([lows, highs]: &mut Ends, masks: &[u32; LANES]) {
    for ((low, high), mask) in lows.iter_mut().zip(highs).zip(masks) {
        let mut varying = *low ^ *high;
        for by in [1, 2, 4, 8, 16] {
            varying |= varying >> by;
        }
        let is_alike = (mask & varying == 0) | (mask & varying == varying);
        let lost = if is_alike { 0 } else { varying };
        (*low, *high) = (*low & !lost, *high | lost);
    }
}
