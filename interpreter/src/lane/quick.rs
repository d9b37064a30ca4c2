//! The common operations on ordinary values, for a whole wavefront at once.
//!
//! [`super::loops`] gives the bits, and this adds the marks. The caller gives the lanes that are
//! left to [`Operation::evaluate`].

use super::Operation;
use super::loops::{Doubts, Loop, floats, integers};
use crate::bounds::{self, Bounding};
use crate::register::{LANES, Marks, Mask, Register, ones};
use crate::row::Row;
use wavestep_ir::{BinaryOp as B, Op, Scalar};

/// An operation with its loop, which is chosen once.
#[derive(Clone)]
pub(crate) struct Computation {
    pub operation: Operation,
    each: Option<Loop>,
    follows_undef_bits: bool,
    is_select: bool,
    is_division: bool,
}

impl Computation {
    pub fn new(operation: Operation) -> Self {
        let [first, second] = operation.operands;
        let kinds = [first, second, operation.result];
        let is_select = operation.op == Op::Select;
        let each = match kinds.map(|kind| kind.scalar) {
            _ if kinds.iter().any(|kind| kind.width > 64) => None,
            _ if is_select => Some(super::loops::select()),
            [Scalar::Float, ..] | [Scalar::Int(_), _, Scalar::Float] => floats::<f32>(&operation),
            [Scalar::Double, ..] | [Scalar::Int(_), _, Scalar::Double] => floats::<f64>(&operation),
            [Scalar::Half, ..] | [.., Scalar::Half] => None,
            _ => integers(&operation),
        };
        Self {
            each,
            follows_undef_bits: !(first.scalar.is_float() || operation.result.scalar.is_float()),
            is_select,
            is_division: matches!(
                operation.op,
                Op::Binary(B::UDiv | B::SDiv | B::URem | B::SRem)
            ),
            operation,
        }
    }

    /// Computes what it can, and gives the lanes that are left to do.
    #[inline(always)]
    pub fn run(&self, args: [&Register; 3], out: &mut Register) -> Mask {
        let (operation, Some(each)) = (&self.operation, &self.each) else {
            return Mask::MAX;
        };
        let is_marked = args[0].marks.any() | args[1].marks.any() | args[2].marks.any() != 0;
        if is_marked && self.is_select {
            return select(operation, args, out);
        }
        let Doubts { redo, open } =
            each([&args[0].bits, &args[1].bits, &args[2].bits], &mut out.bits);
        out.marks = Marks {
            open,
            ..Marks::default()
        };
        let redo = redo | flagged(operation, &out.bits);
        if is_marked || open != 0 {
            return redo | self.pass_marks(each, args, out);
        }
        redo
    }

    /// Adds the marks of the operands to the result, and bounds it. Gives more lanes to do.
    fn pass_marks(&self, each: &Loop, args: [&Register; 3], out: &mut Register) -> Mask {
        let (operation, [a, b, c]) = (
            &self.operation,
            [&args[0].marks, &args[1].marks, &args[2].marks],
        );
        let to_bound =
            (out.marks.open | a.bounded | b.bounded | c.bounded) & !(a.open | b.open | c.open);
        out.marks.poison = a.poison | b.poison | c.poison;
        out.marks.open |= a.open | b.open | c.open;
        // The spare element of a three-element vector is often undef or poison throughout a loop.
        let undef = a.unusual | b.unusual | c.unusual;
        let wholly = if self.follows_undef_bits {
            a.unusual & a.poison | b.unusual & b.poison
        } else {
            undef
        };
        out.make_undef(wholly, operation.result.width);
        let mut redo = undef & !wholly | a.any_nan | b.any_nan | c.any_nan;
        if self.is_division {
            redo |= b.poison | b.unusual;
        }
        if to_bound == 0 || operation.environment.bounding == Bounding::None {
            return redo;
        }
        redo | bounds::quick::run(operation, each, args, to_bound, out)
    }
}

/// A `select` of which an operand has marks.
fn select(operation: &Operation, args: [&Register; 3], out: &mut Register) -> Mask {
    let [a, b, c] = [args[0].marks, args[1].marks, args[2].marks];
    out.copy(args[2], Mask::MAX);
    out.copy(args[1], args[0].bits.truth());
    if a.open != 0 {
        let same = args[1].bits.lanes_where_both(&args[2].bits, |b, c| b == c);
        out.marks.open |= a.open & (!same | b.open | c.open);
    }
    let is_marked = |it: Marks| it.poison | it.any_nan | it.unusual;
    let flags = operation.flags;
    let mut redo = flagged(operation, &out.bits) | is_marked(a);
    if flags.no_infinities || flags.no_signed_zeros {
        redo |= out.marks.bounded;
    }
    if operation.environment.bounding != Bounding::None {
        return redo | a.open;
    }
    redo | a.open & (is_marked(b) | is_marked(c))
}

/// The lanes whose result a fast-math flag may speak of: zeros, infinities and NaNs.
#[inline(always)]
fn flagged(operation: &Operation, results: &Row) -> Mask {
    let flags = operation.flags;
    let assumes = flags.no_nans || flags.no_infinities || flags.no_signed_zeros;
    let Some(format) = assumes.then(|| operation.result.format()).flatten() else {
        return 0;
    };
    let magnitude = format.sign_bit() as u64 - 1;
    let infinity = format.encode(f64::INFINITY) as u64;
    results.lanes_where(|x| (x & magnitude == 0) | (x & magnitude >= infinity))
}

/// What [`super::repack`] gives for a whole wavefront, and the lanes that are left to do.
pub(crate) fn repack<'a>(
    pieces: impl Iterator<Item = &'a Register>,
    (from, start, to): (u32, u32, u32),
    out: &mut Register,
) -> Mask {
    if from.max(to) > 64 {
        return Mask::MAX;
    }
    let mut wholes = [0; LANES];
    out.marks = Marks::default();
    let (mut redo, mask) = (0, ones(to) as u64);
    for (at, piece) in (0u32..).step_by(from as usize).zip(pieces) {
        let (up, down) = (at.saturating_sub(start), start.saturating_sub(at));
        for (whole, bits) in wholes.iter_mut().zip(piece.bits.view::<u64>(&mut None)) {
            *whole |= bits >> down << up & mask;
        }
        out.marks.poison |= piece.marks.poison;
        out.marks.open |= piece.marks.open_bits();
        redo |= piece.marks.unusual;
    }
    out.bits.fill(|lane| wholes[lane]);
    redo
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bounds::interval::Interval;
    use crate::lane::{Environment, Format, Kind};
    use crate::register::{Datum, lanes};
    use wavestep_ir::{
        CastOp, Denormals, Flags, FloatPredicate, IntPredicate as P, Intrinsic as I,
    };

    fn operand(random: &mut fastrand::Rng, kind: Kind, bounding: Bounding) -> Datum {
        let edges = [
            0.0,
            1.0,
            3.0,
            0.1,
            1.1e-15,
            9e14,
            1e-38,
            1e-40,
            3e38,
            2.1e9,
            2.2e9,
            1.1e-140,
            9e139,
            1e-310,
            f64::INFINITY,
            f64::NAN,
        ];
        let bits = match (kind.format(), random.bool()) {
            (Some(format), true) => format.encode(edges[random.usize(..edges.len())]) as u64,
            (Some(format), false) => format.encode(random.f64() * 100.0) as u64,
            (None, true) => (1u64 << random.u32(..kind.width)).wrapping_sub(random.u64(..2)),
            (None, false) => random.u64(..) >> random.u32(..64),
        };
        let flip = kind.format().map_or(u128::MAX, Format::sign_bit);
        let bits = u128::from(bits) ^ if random.u8(..4) == 0 { flip } else { 0 };
        let datum = Datum {
            bits: bits & ones(kind.width),
            undef: if random.u8(..16) == 0 {
                random.u128(..) & ones(kind.width)
            } else {
                0
            },
            ..Datum::default()
        };
        let datum = match kind.format() {
            Some(format) if bounding != Bounding::None && random.bool() => {
                let x = format.decode(datum.bits);
                let radius = x.abs() * [1e-7, 1e-3, 2.0][random.usize(..3)];
                let around = Interval::spanning([x - radius, x + radius * random.f64()]);
                around.map_or(datum, |it| it.bound(datum, format))
            }
            None if bounding != Bounding::None && kind.width > 1 && random.bool() => {
                let reach = random.u64(..) >> random.u32(40..64);
                let ends = [reach.wrapping_neg(), random.u64(..=reach)];
                datum.within(
                    ends.map(|it| it.wrapping_add(datum.bits as u64) & ones(kind.width) as u64),
                    kind.width,
                )
            }
            _ => datum,
        };
        datum
            .open_if(random.u8(..16) == 0)
            .poison_if(random.u8(..16) == 0)
    }

    /// An operation, and the types of its operands and result.
    fn shapes(int: Kind, float: Kind) -> Vec<(Op, Vec<Kind>, Kind)> {
        let mut all = vec![
            (Op::Select, vec![Kind::BOOL, int, int], int),
            (
                Op::Offset { stride: 12 },
                vec![Kind::int(32), int],
                Kind::int(32),
            ),
            (Op::Intrinsic(I::Fshl), vec![int; 3], int),
            (Op::Cast(CastOp::Trunc), vec![Kind::int(64)], int),
            (Op::Cast(CastOp::ZExt), vec![int], Kind::int(64)),
            (Op::Cast(CastOp::SExt), vec![int], Kind::int(64)),
            (Op::Cast(CastOp::SiToFp), vec![Kind::int(32)], float),
            (Op::Cast(CastOp::UiToFp), vec![Kind::int(32)], float),
            (Op::Cast(CastOp::FpToSi), vec![float], Kind::int(32)),
            (Op::Select, vec![Kind::BOOL, float, float], float),
            (Op::FNeg, vec![float], float),
        ];
        for &op in B::ALL.iter().filter(|&&op| op != B::FRem) {
            let kind = if op.keyword().starts_with('f') {
                float
            } else {
                int
            };
            all.push((Op::Binary(op), vec![kind; 2], kind));
        }
        all.extend(
            P::ALL
                .iter()
                .map(|&p| (Op::ICmp(p), vec![int; 2], Kind::BOOL)),
        );
        all.extend(
            FloatPredicate::ALL
                .iter()
                .map(|&p| (Op::FCmp(p), vec![float; 2], Kind::BOOL)),
        );
        all.extend(
            [I::SMin, I::SMax, I::UMin, I::UMax].map(|i| (Op::Intrinsic(i), vec![int; 2], int)),
        );
        all.extend(
            [
                I::Fabs,
                I::Sqrt,
                I::Floor,
                I::Trunc,
                I::Rcp,
                I::Rsq,
                I::HardwareSqrt,
            ]
            .map(|i| (Op::Intrinsic(i), vec![float], float)),
        );
        all.extend([I::MinNum, I::MaxNum].map(|i| (Op::Intrinsic(i), vec![float; 2], float)));
        all.extend([I::Fma, I::FMulAdd].map(|i| (Op::Intrinsic(i), vec![float; 3], float)));
        all
    }

    #[test]
    fn every_vouched_lane_matches_the_definition() {
        let (mut random, mut vouched) = (fastrand::Rng::with_seed(1), 0);
        for width in [1, 8, 13, 32, 33, 64].repeat(30) {
            let float = if random.bool() {
                Kind {
                    scalar: Scalar::Float,
                    width: 32,
                }
            } else {
                Kind {
                    scalar: Scalar::Double,
                    width: 64,
                }
            };
            for (op, kinds, result) in shapes(Kind::int(width), float) {
                let bounding = [Bounding::None, Bounding::Intervals][random.usize(..2)];
                let mut set = || random.u8(..4) == 0;
                let flags = Flags {
                    no_unsigned_wrap: set(),
                    no_signed_wrap: set(),
                    exact: set(),
                    disjoint: set(),
                    non_negative: set() && op != Op::Cast(CastOp::SiToFp),
                    same_sign: set(),
                    no_nans: set(),
                    no_infinities: set(),
                    no_signed_zeros: set(),
                    contract: set(),
                    reassociate: set(),
                    ..Flags::default()
                };
                let flushes = !set();
                let mode = Denormals {
                    flush_inputs: flushes,
                    flush_outputs: flushes,
                };
                let environment = Environment {
                    single: mode,
                    other: mode,
                    strict: set(),
                    bounding,
                    ..Environment::default()
                };
                let operands = [kinds[0], kinds.get(1).copied().unwrap_or(Kind::BOOL)];
                let operation = Operation {
                    op,
                    operands,
                    result,
                    second_field: false,
                    flags,
                    environment,
                };
                let mut args = [(); 3].map(|()| Register::zeros());
                // Operands with no marks at all take a shorter way.
                let is_exact = random.u8(..4) == 0;
                for (arg, &kind) in args.iter_mut().zip(&kinds) {
                    for lane in 0..LANES {
                        let it = operand(&mut random, kind, bounding);
                        arg.set(lane, if is_exact { Datum::exact(it.bits) } else { it });
                    }
                }
                let mut out = Register::zeros();
                for lane in
                    lanes(!Computation::new(operation.clone()).run(args.each_ref(), &mut out))
                {
                    let args = args.each_ref().map(|arg| arg.get(lane));
                    assert_eq!(
                        Some(out.get(lane)),
                        operation.evaluate(args).ok(),
                        "{operation:?} of {args:x?}"
                    );
                    vouched += 1;
                }
            }
        }
        assert!(vouched > 250_000, "only {vouched} lanes were compared");
    }
}
