//! Sequences and approximations, against the host's arithmetic.

use fastrand::Rng;
use wavestep_emulator::Approximations;
use wavestep_isa::Chip;

use crate::bench::Bench;
use crate::random::edgy;

/// Runs `code` with these rows in the VGPRs from 2, and returns `v[0:1]` of each lane.
fn evaluate(mut bench: Bench, code: &str, rows: &[Vec<u32>]) -> Vec<u64> {
    bench
        .registers
        .vgprs
        .extend((2..).zip(rows.iter().cloned()));
    let state = bench.observe(code);
    assert_eq!(state.kinds(), [""; 0]);
    let halves = state.vgpr(0).into_iter().zip(state.vgpr(1));
    halves
        .map(|(low, high)| u64::from(low) | u64::from(high) << 32)
        .collect()
}

fn rows<const N: usize>(rng: &mut Rng) -> [Vec<u32>; N] {
    [(); N].map(|()| (0..64).map(|_| edgy(rng)).collect())
}

fn bench(approximations: Approximations) -> Bench {
    let mut bench = Bench::new(Chip::Bonaire);
    bench.options.approximations = approximations;
    bench
}

#[test]
fn the_single_division_sequence_rounds_correctly() {
    let code = "v_div_scale_f32 v4, s[0:1], v3, v3, v2; v_rcp_f32 v5, v4
        v_div_scale_f32 v6, vcc, v2, v3, v2
        v_fma_f32 v7, -v4, v5, 1.0; v_fma_f32 v5, v7, v5, v5; v_mul_f32 v7, v6, v5
        v_fma_f32 v8, -v4, v7, v6; v_fma_f32 v7, v8, v5, v7; v_fma_f32 v4, -v4, v7, v6
        v_div_fmas_f32 v4, v4, v5, v7; v_div_fixup_f32 v0, v4, v3, v2";
    let mut rng = Rng::with_seed(5);
    for _ in 0..500 {
        let rows = rows::<2>(&mut rng);
        for (lane, bits) in evaluate(bench(Approximations::Nearest), code, &rows)
            .into_iter()
            .enumerate()
        {
            let [a, b, actual] = [rows[0][lane], rows[1][lane], bits as u32].map(f32::from_bits);
            let same = actual.to_bits() == (a / b).to_bits() || actual.is_nan() && (a / b).is_nan();
            assert!(same, "{a:e} / {b:e} gave {actual:e}");
        }
    }
}

#[test]
fn the_double_division_sequence_rounds_correctly() {
    let code = "v_div_scale_f64 v[6:7], s[0:1], v[4:5], v[4:5], v[2:3]; v_rcp_f64 v[8:9], v[6:7]
        v_div_scale_f64 v[12:13], vcc, v[2:3], v[4:5], v[2:3]
        v_fma_f64 v[10:11], -v[6:7], v[8:9], 1.0; v_fma_f64 v[8:9], v[8:9], v[10:11], v[8:9]
        v_fma_f64 v[10:11], -v[6:7], v[8:9], 1.0; v_fma_f64 v[8:9], v[8:9], v[10:11], v[8:9]
        v_mul_f64 v[10:11], v[12:13], v[8:9]; v_fma_f64 v[6:7], -v[6:7], v[10:11], v[12:13]
        v_div_fmas_f64 v[6:7], v[6:7], v[8:9], v[10:11]
        v_div_fixup_f64 v[0:1], v[6:7], v[4:5], v[2:3]";
    let mut rng = Rng::with_seed(6);
    for _ in 0..500 {
        let mut rows = rows::<4>(&mut rng);
        // A significand of all ones needs a better first guess than the sequence promises.
        rows[2].iter_mut().for_each(|low| *low &= !2);
        for (lane, bits) in evaluate(bench(Approximations::Nearest), code, &rows)
            .into_iter()
            .enumerate()
        {
            let double = |n: usize| {
                f64::from_bits(u64::from(rows[n][lane]) | u64::from(rows[n + 1][lane]) << 32)
            };
            let (a, b, actual) = (double(0), double(2), f64::from_bits(bits));
            let same = bits == (a / b).to_bits() || actual.is_nan() && (a / b).is_nan();
            assert!(same, "{a:e} / {b:e} gave {actual:e}");
        }
    }
}

type Reference = fn(f64) -> f64;

const APPROXIMATED: [(&str, Reference); 7] = [
    ("v_rcp_f32", f64::recip),
    ("v_rsq_f32", |x| x.sqrt().recip()),
    ("v_sqrt_f32", f64::sqrt),
    ("v_exp_f32", f64::exp2),
    ("v_log_f32", f64::log2),
    ("v_sin_f32", |x| (x * std::f64::consts::TAU).sin()),
    ("v_cos_f32", |x| (x * std::f64::consts::TAU).cos()),
];

#[test]
fn approximations_are_rounded_as_their_model_says() {
    use Approximations::{Down, Nearest, Up};
    let mut rng = Rng::with_seed(7);
    for (mnemonic, reference) in APPROXIMATED {
        for _ in 0..50 {
            let argument = |_| (2f32.powi(rng.i32(-20..2)) * (1.0 + rng.f32())).to_bits() | 1;
            let rows = [(0..64).map(argument).collect::<Vec<_>>()];
            for (approximations, step) in [(Nearest, 0), (Up, 1), (Down, -1)] {
                let results = evaluate(bench(approximations), &format!("{mnemonic} v0, v2"), &rows);
                for (&argument, actual) in rows[0].iter().zip(results) {
                    let exact = reference(f32::from_bits(argument).into());
                    let nearest = exact as f32;
                    let error = f64::from(nearest).abs() - exact.abs();
                    let step = if error * f64::from(step) < 0.0 {
                        step
                    } else {
                        0
                    };
                    let expected = nearest.to_bits().wrapping_add_signed(step);
                    assert_eq!(actual as u32, expected, "{mnemonic} of {argument:#x}");
                }
            }
        }
    }
}

#[test]
fn an_exact_result_is_never_moved() {
    for (mnemonic, reference) in APPROXIMATED {
        let results = evaluate(
            bench(Approximations::Up),
            &format!("{mnemonic} v0, 4.0"),
            &[],
        );
        let exact = (reference(4.0) * 1024.0).round() / 1024.0;
        assert_eq!(
            f32::from_bits(results[0] as u32),
            exact as f32,
            "{mnemonic}"
        );
    }
}

#[test]
fn directed_rounding_brackets_the_exact_result() {
    let mut rng = Rng::with_seed(8);
    for _ in 0..200 {
        let rows = rows::<3>(&mut rng);
        let [nearest, up, down, zero] = [0xf0, 0xf1, 0xf2, 0xf3].map(|mode| {
            let mut bench = Bench::new(Chip::Tahiti);
            bench.registers.resources.float_mode = mode;
            evaluate(bench, "v_fma_f32 v0, v2, v3, v4", &rows)
        });
        for lane in 0..64 {
            let [a, b, c] = [0, 1, 2].map(|row| f64::from(f32::from_bits(rows[row][lane])));
            let [nearest, up, down, zero] =
                [&nearest, &up, &down, &zero].map(|all| f32::from_bits(all[lane] as u32));
            // The product is exact, and `sum + error` is the exact sum.
            let sum = a * b + c;
            let part = sum - c;
            let error = (a * b - part) + (c - (sum - part));
            if !sum.is_finite() {
                continue;
            }
            let order = |rounded: f32| {
                (f64::from(rounded), 0.0)
                    .partial_cmp(&(sum, error))
                    .unwrap()
            };
            let what = format!("{a:e} * {b:e} + {c:e}");
            assert!(
                order(down).is_le() && order(down.next_up()).is_gt(),
                "{what}"
            );
            assert!(order(up).is_ge() && order(up.next_down()).is_lt(), "{what}");
            assert_eq!(zero, if sum < 0.0 { up } else { down }, "{what}");
            assert!(nearest == up || nearest == down, "{what}");
        }
    }
}
