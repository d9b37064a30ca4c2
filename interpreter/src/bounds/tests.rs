//! A bound must hold every result that its operands' bounds allow.
//!
//! Each test runs a random chain of operations twice: on bounded values, and on exact values that
//! were picked from within the bounds.

use super::affine::Forms;
use super::interval::Interval;
use super::{Bound, Bounding};
use crate::lane::{Environment, Format, Kind, Operation};
use crate::register::Datum;
use wavestep_ir::{
    BinaryOp as B, CastOp, Denormals, Flags, FloatPredicate, IntPredicate, Intrinsic as I, Op,
    Scalar,
};

const FLOAT: Kind = Kind {
    scalar: Scalar::Float,
    width: 32,
};
const INTEGER: Kind = Kind::int(32);

fn operation(op: Op, from: Kind, operands: usize, result: Kind, bounding: Bounding) -> Operation {
    Operation {
        op,
        operands: [from, if operands > 1 { from } else { Kind::BOOL }],
        result,
        second_field: false,
        flags: Flags::default(),
        environment: Environment {
            single: Denormals::FLUSHED,
            bounding,
            ..Environment::default()
        },
    }
}

/// An operation on floats that gives a float, and how many operands it has.
fn float_op(random: &mut fastrand::Rng) -> (Op, usize) {
    let binary = [B::FAdd, B::FSub, B::FMul, B::FDiv, B::FRem].map(|it| (Op::Binary(it), 2));
    let of_one = [
        I::Fabs,
        I::Sqrt,
        I::Rcp,
        I::Rsq,
        I::Floor,
        I::Fract,
        I::Sin,
        I::Cos,
        I::HardwareSin,
        I::HardwareCos,
        I::Exp,
        I::Exp2,
        I::Log,
        I::Log2,
        I::Rint,
        I::Canonicalize,
        I::FrexpMant,
    ];
    let of_two = [
        I::MinNum,
        I::MaxNum,
        I::Minimum,
        I::CopySign,
        I::Pow,
        I::FMulLegacy,
    ];
    let of_three = [
        I::Fma,
        I::FMulAdd,
        I::FMed3,
        I::CubeFace,
        I::CubeS,
        I::CubeT,
        I::CubeMajorAxis,
    ];
    let counted = |all: &[I], count| all.iter().map(|&it| (Op::Intrinsic(it), count)).collect();
    let all = [
        binary.to_vec(),
        binary.to_vec(),
        counted(&of_one, 1),
        counted(&of_two, 2),
        counted(&of_three, 3),
    ];
    let all = all.concat();
    all[random.usize(..all.len())].clone()
}

/// A bounded float, and an exact one within its bound.
fn float(random: &mut fastrand::Rng) -> [Datum; 2] {
    let format = Format::Single;
    let x = (random.f64() - 0.3) * [1e-38, 1e-3, 1.0, 1.0, 10.0, 1e4, 1e30][random.usize(..7)];
    let radius = x.abs() * [0.0, 1e-7, 1e-4, 0.1, 2.0][random.usize(..5)];
    let around = Interval::point(x).widened(radius);
    let picked = [
        around.low,
        around.high,
        x + radius * (2.0 * random.f64() - 1.0),
    ][random.usize(..3)];
    let exact = |x| Datum::exact(format.encode(x));
    [around.bound(exact(x), format), exact(picked)]
}

/// Whether `bounded` says anything. If so, it must allow `picked`.
#[track_caller]
fn allows(bounded: Datum, picked: Datum, operation: &Operation, args: &[[Datum; 2]]) -> bool {
    if bounded.open || bounded.is_undefined() {
        return false;
    }
    let bound = Bound {
        ends: bounded.ends(),
        symbol: 0,
    };
    let holds = if bounded.any_nan {
        picked.any_nan
    } else {
        bound.contains(picked.bits as u64, operation.result.width)
    };
    assert!(
        holds,
        "{operation:?}\nof {args:x?}\ngives {bounded:x?}\nwithout {picked:x?}"
    );
    true
}

/// Both runs of one operation, unless the first gives no bound.
fn step(operation: &Operation, args: &[[Datum; 2]], forms: &mut Forms) -> Option<[Datum; 2]> {
    let of =
        |run: usize| std::array::from_fn(|at| args.get(at).map_or(Datum::default(), |it| it[run]));
    let mut bounded = operation.evaluate(of(0)).ok()?;
    if operation.environment.bounding == Bounding::Affine {
        bounded = forms.narrow(operation, of(0), bounded);
    }
    let picked = operation.evaluate(of(1)).ok()?;
    allows(bounded, picked, operation, args).then_some([bounded, picked.certain()])
}

#[test]
fn a_chain_of_floats_stays_within_its_bounds() {
    let (mut random, mut checked) = (fastrand::Rng::with_seed(1), 0);
    for bounding in [Bounding::Intervals, Bounding::Affine].repeat(2000) {
        let mut values = vec![float(&mut random), float(&mut random)];
        let mut forms = Forms::default();
        for _ in 0..12 {
            let (op, count) = float_op(&mut random);
            let args: Vec<_> = (0..count)
                .map(|_| values[random.usize(..values.len())])
                .collect();
            values.extend(step(
                &operation(op, FLOAT, count, FLOAT, bounding),
                &args,
                &mut forms,
            ));
        }
        let last = values[values.len() - 1];
        let predicate = FloatPredicate::ALL[random.usize(..FloatPredicate::ALL.len())];
        let compare = operation(Op::FCmp(predicate), FLOAT, 2, Kind::BOOL, bounding);
        let convert = operation(Op::Cast(CastOp::FpToSi), FLOAT, 1, INTEGER, bounding);
        checked += values.len() - 2
            + usize::from(step(&compare, &[last, values[0]], &mut forms).is_some())
            + usize::from(step(&convert, &[last], &mut forms).is_some());
    }
    assert!(checked > 30_000, "only {checked} results had a bound");
}

#[test]
fn an_integer_stays_within_its_bounds() {
    let (mut random, mut checked) = (fastrand::Rng::with_seed(2), 0);
    let binary = [
        B::Add,
        B::Sub,
        B::Mul,
        B::And,
        B::Or,
        B::Xor,
        B::Shl,
        B::LShr,
        B::AShr,
        B::UDiv,
    ];
    let ops = binary.map(Op::Binary).into_iter();
    let ops = ops.chain([I::SMin, I::UMax].map(Op::Intrinsic));
    let ops: Vec<_> = ops
        .chain(IntPredicate::ALL.iter().map(|&it| Op::ICmp(it)))
        .collect();
    for op in ops.iter().cycle().take(40_000) {
        let mut integer = || {
            let low = (random.u32(..) >> random.u32(..32)) ^ [0, u32::MAX][random.usize(..2)];
            let high = low.saturating_add([0, 0, 1, 5, 300][random.usize(..5)]);
            let high = if (low ^ high) >> 31 == 0 { high } else { low };
            let [likely, picked] = [(); 2].map(|()| Datum::exact(random.u32(low..=high).into()));
            [likely.within([low.into(), high.into()], 32), picked]
        };
        let result = if matches!(op, Op::ICmp(_)) {
            Kind::BOOL
        } else {
            INTEGER
        };
        let operation = operation(op.clone(), INTEGER, 2, result, Bounding::Intervals);
        checked +=
            usize::from(step(&operation, &[integer(), integer()], &mut Forms::default()).is_some());
    }
    assert!(checked > 20_000, "only {checked} results had a bound");
}

#[test]
fn affine_arithmetic_sees_errors_cancel() {
    let width = |bounding| {
        let mut forms = Forms::default();
        let mut apply = |op, args: &[Datum]| {
            let pairs: Vec<_> = args.iter().map(|&it| [it, it.certain()]).collect();
            step(
                &operation(op, FLOAT, args.len(), FLOAT, bounding),
                &pairs,
                &mut forms,
            )
            .unwrap()[0]
        };
        let three = Datum::exact(3f32.to_bits().into());
        let mut t = apply(Op::Intrinsic(I::Rcp), &[three]);
        for _ in 0..12 {
            let distance = apply(Op::Binary(B::FSub), &[three, t]);
            t = apply(Op::Binary(B::FAdd), &[t, distance]);
        }
        Interval::of(t, Format::Single).unwrap().width()
    };
    assert!(width(Bounding::Intervals) > 1e-4);
    assert!(width(Bounding::Affine) < 1e-5);
}
