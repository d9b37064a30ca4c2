//! Damaged input gets an error or a verdict, and never a panic. `fuzz/` runs the same at length.

mod seeds;
mod targets;

use std::panic::catch_unwind;
use std::path::Path;

use fastrand::Rng;

const EDGES: [&str; 8] = [
    "0",
    "-1",
    "255",
    "65536",
    "2147483648",
    "4294967295",
    "18446744073709551615",
    "1e999",
];

fn root() -> &'static Path {
    env!("CARGO_MANIFEST_DIR").as_ref()
}

fn mutate(data: &mut Vec<u8>, other: &[u8], rng: &mut Rng) {
    let mut stretch = |length: usize| {
        let start = rng.usize(..=length);
        start..length.min(start + (1 << rng.u32(..6)))
    };
    let (here, there) = (stretch(data.len()), stretch(other.len()));
    let digit = (here.start..data.len()).find(|&at| data[at].is_ascii_digit());
    match (rng.u8(..6), digit) {
        (0, _) => drop(data.drain(here)),
        (1, _) => drop(data.splice(here, other[there].iter().copied())),
        (2, _) => data[here].iter_mut().take(4).for_each(|it| *it = 0xff),
        (3, Some(at)) => drop(data.splice(at..=at, EDGES[rng.usize(..EDGES.len())].bytes())),
        (4, Some(at)) => data[at] = rng.digit(10) as u8,
        _ => data[here]
            .iter_mut()
            .take(1)
            .for_each(|it| *it ^= 1 << rng.u8(..8)),
    }
}

/// Mostly gives one operand or opcode another that the module could hold.
fn mutate_words(data: &mut Vec<u8>, other: &[u8], rng: &mut Rng) {
    let at = rng.usize(..=data.len()) & !3;
    let half = match rng.u8(..8) {
        0 => return mutate(data, other, rng),
        1 | 2 => rng.u16(..256),
        _ => rng.u16(..48),
    };
    data.iter_mut()
        .skip(at)
        .zip(half.to_le_bytes())
        .for_each(|(old, new)| *old = new);
}

fn survives(seeds: &[Vec<u8>], rounds: u64, target: fn(&[u8]) -> bool) {
    survives_with(mutate, seeds, rounds, target);
}

/// `target` says whether the input got as far as running, which a fair share must.
fn survives_with(
    mutate: fn(&mut Vec<u8>, &[u8], &mut Rng),
    seeds: &[Vec<u8>],
    rounds: u64,
    target: fn(&[u8]) -> bool,
) {
    let mut ran = 0;
    for round in 0..rounds {
        let mut rng = Rng::with_seed(round);
        let [data, other] = [(); 2].map(|()| &seeds[rng.usize(..seeds.len())]);
        let mut data = data.clone();
        (0..rng.u8(1..4)).for_each(|_| mutate(&mut data, other, &mut rng));
        let outcome = catch_unwind(|| target(&data));
        ran +=
            u64::from(outcome.unwrap_or_else(|_| panic!("round {round}: {}", data.escape_ascii())));
    }
    assert!(ran > rounds / 50, "only {ran} of {rounds} inputs ran");
}

#[test]
fn ir() {
    survives(&seeds::ir(root()), 2000, targets::ir);
}

#[test]
fn spirv() {
    survives_with(mutate_words, &seeds::spirv(root()), 3000, targets::spirv);
}

#[test]
fn assembly() {
    survives(&seeds::assembly(root()), 2000, targets::assembly);
}

#[test]
fn objects() {
    survives(&seeds::objects(root()), 2000, targets::object);
}

#[test]
fn words() {
    survives(&seeds::words(root()), 2000, targets::words);
}

#[test]
fn launch_files() {
    let target = |data: &[u8]| targets::launch_file(data, &root().join("examples"));
    survives(&seeds::launch_files(root()), 2000, target);
}
