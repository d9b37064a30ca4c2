//! The fuzzer's programs, on our backend as it is and with each fault planted.

use wavestep::{Case, Chip, Fault, Options, Verdict};

use crate::CHIPS;

fn judge(seed: u64, chip: Chip, inject: Option<Fault>) -> Verdict {
    let mut options = Options::default();
    (options.target, options.backend.inject) = (Some(chip), inject);
    Case::generate(seed, &options).judge(&options).unwrap()
}

#[test]
fn random_programs_do_what_the_interpreter_says() {
    for chip in CHIPS {
        for seed in 0..150 {
            if let Some(failure) = judge(seed, chip, None).failure {
                panic!("seed {seed} on {chip}:\n{}", failure.report);
            }
        }
    }
}

/// Their 37-bit sums carry out of a word whose spare bits were never written.
#[test]
fn spare_bits_in_a_wide_sum_are_no_finding() {
    for seed in [39727, 65982, 70191] {
        assert!(
            judge(seed, Chip::Tahiti, None).failure.is_none(),
            "seed {seed}"
        );
    }
}

#[test]
fn a_program_that_cannot_fit_its_registers_gives_no_verdict() {
    let verdict = judge(47710, Chip::Tahiti, None);
    assert!(
        verdict.is_inconclusive && verdict.failure.is_none(),
        "{verdict:?}"
    );
}

#[test]
fn every_planted_fault_is_found_and_pointed_at() {
    let mut all = Vec::new();
    for chip in [Chip::Tahiti, Chip::Cypress] {
        for fault in Fault::all().filter(|it| it.applies_to(chip)) {
            let failures = (0..500).filter_map(|seed| judge(seed, chip, Some(fault)).failure);
            let pointed: Vec<_> = failures.take(8).map(|it| it.points_at_planted).collect();
            let is_soon = pointed.iter().take(3).any(|&it| it);
            assert!(is_soon, "{fault} on {chip}: {pointed:?}");
            all.extend(pointed);
        }
    }
    let hits = all.iter().filter(|&&it| it).count();
    assert!(10 * hits >= 9 * all.len(), "{hits} of {}", all.len());
}
