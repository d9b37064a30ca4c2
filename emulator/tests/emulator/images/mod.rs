//! The texture unit, in the notation of `cases/images.txt`: one case on each line.
//!
//! `scene | operation | expected` runs on every generation that has the image and the operation.
//!
//! - A scene is a format, a shape, a size and options, which [`Scene::parse`] lists.
//! - An operation is what follows `image_` in gfx6's mnemonic, and then its operands by name.
//! - `a,b` fills consecutive channels or dwords, and `a/b` the lanes of a quad, again and again.
//! - What is expected is the first channels of the result, each dword that changes as `mem+8=`, or
//!   a `finding=`. Floats need only be near.

mod code;
mod programs;
mod scene;

use wavestep_isa::Chip;
use wavestep_isa::si::Opcode;

use crate::case::bits;
use crate::mode::Mode;
use code::Operation;
use scene::{Run, Scene, place_in};

const CASES: &str = include_str!("../cases/images.txt");
const CHIPS: [Chip; 6] = [
    Chip::R600,
    Chip::Rv770,
    Chip::Cypress,
    Chip::Cayman,
    Chip::Tahiti,
    Chip::Bonaire,
];

fn lines(text: &str) -> impl Iterator<Item = &str> {
    (text.lines()).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn is_near(actual: u32, wanted: &str) -> bool {
    let exact = bits(wanted, false) as u32;
    let [found, near] = [actual, exact].map(f32::from_bits);
    actual == exact || wanted.contains('.') && (found - near).abs() < 2e-6
}

fn mismatch(scene: &Scene, run: &Run, expected: &str) -> Option<String> {
    let words = expected.split_whitespace();
    let findings = words.clone().filter_map(|it| it.strip_prefix("finding="));
    let mut found = Vec::from_iter(run.outcome.findings.iter().map(|it| it.kind.name()));
    found.dedup();
    if !findings.eq(found) {
        return Some(format!("found {:?}", run.outcome.findings));
    }
    let mut memory = scene.memory.clone();
    for word in words.filter(|it| !place_in(&mut memory, it) && !it.contains('=')) {
        for (channel, lanes) in word.split(',').enumerate() {
            for (results, wanted) in run.results.iter().zip(lanes.split('/').cycle()) {
                if !is_near(results[channel], wanted) {
                    let floats =
                        Vec::from_iter(run.results.iter().map(|it| it.map(f32::from_bits)));
                    return Some(format!("gave {:x?}, or {floats:?}", run.results));
                }
            }
        }
    }
    let changed = (0..memory.len()).find(|&at| memory[at] != run.memory[at]);
    let changed = changed.filter(|_| run.outcome.findings.is_empty())?;
    Some(format!(
        "left {:#x} at {}",
        run.memory[changed],
        4 * changed
    ))
}

fn failure(line: &str) -> Option<String> {
    let [scene, operation, expected] = line.split(" | ").collect::<Vec<_>>()[..] else {
        panic!("{line}");
    };
    let (scene, operation) = (Scene::parse(scene), Operation::parse(operation));
    let mut runs = 0;
    // R600 and R700 have no store, which is where a never-written value is found.
    let chips = &CHIPS[if expected.contains("uninitialized") {
        2
    } else {
        0
    }..];
    for &chip in chips.iter().filter(|&&chip| scene.exists_on(chip)) {
        let Some(program) = operation.program(scene.image.shape, chip) else {
            continue;
        };
        runs += 1;
        for mode in [Mode::Vector, Mode::Stepped, Mode::TRANSLATED[0]] {
            if let Some(wrong) = mismatch(&scene, &scene.run(&program, chip, mode), expected) {
                return Some(format!("{line}\n  {chip}, {mode:?}: {wrong}"));
            }
        }
    }
    (runs == 0).then(|| format!("{line}\n  no chip runs it"))
}

fn check(text: &str) {
    let failures: Vec<_> = lines(text).filter_map(failure).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

/// A case for a sample or a gather, from its mnemonic alone. Each operand changes the answer.
fn sampling_case(name: &str) -> String {
    let has = |suffix| name.split('_').any(|it| it == suffix);
    let options = [
        ("b", "bias=-1.0", Some(0)),
        ("l", "level=2.0", Some(2)),
        ("lz", "", Some(0)),
        ("d", "across=0.125,0.0 down=0.0,0.0", Some(0)),
        ("cd", "across=0.125/1.0,0.0 down=0.0,0.0", Some(0)),
        ("cl", "clamp=2.0", Some(2)),
        ("o", "offset=1,0", None),
    ];
    let options = options.iter().filter(|it| has(it.0));
    // The quad's pixels are two texels apart.
    let level: u32 = options
        .clone()
        .filter_map(|it| it.2)
        .next_back()
        .unwrap_or(1);
    let mut operands = options.map(|it| it.1).collect::<Vec<_>>().join(" ");
    let size = 8 >> level;
    let texel = |x: u32, y: u32| 1000 * level + 10 * y + (x + u32::from(has("o"))).min(size - 1);
    let mut texels = if has("gather4") {
        let low = (3 * size - 5) / 10;
        [(0, 1), (1, 1), (1, 0), (0, 0)]
            .map(|(x, y)| texel(low + x, low + y))
            .to_vec()
    } else {
        vec![texel(3 * size / 10, 3 * size / 10)]
    };
    if has("c") {
        let reference = texels[0];
        operands += &format!(" reference={reference}.0");
        texels = texels
            .iter()
            .map(|&it| u32::from(it == reference))
            .collect();
    }
    let expected: Vec<_> = texels.iter().map(|it| format!("{it}.0")).collect();
    format!(
        "r32float 2d 8x8x1 levels=4 compare== lanes=1 | {name} at=0.3/0.55,0.3 {operands} | {}\n",
        expected.join(",")
    )
}

fn sampling_cases() -> String {
    let names = Opcode::ALL
        .iter()
        .filter_map(|it| it.mnemonic().strip_prefix("image_"));
    let samples = names.filter(|it| it.starts_with("sample") || it.starts_with("gather"));
    samples.map(sampling_case).collect()
}

/// The opcodes of gfx6 and gfx7 that have a case.
pub fn subjects() -> Vec<Opcode> {
    let text = CASES.to_owned() + &sampling_cases();
    let names = lines(&text).filter_map(|line| line.split(" | ").nth(1)?.split(' ').next());
    (names.filter_map(|name| Opcode::from_mnemonic(&format!("image_{name}")))).collect()
}

#[test]
fn shapes_formats_and_samplers() {
    check(CASES);
}

#[test]
fn every_sample_and_gather() {
    check(&sampling_cases());
}

#[test]
fn a_wrong_expectation_fails_its_case() {
    for line in [
        "r32float 1d 4x1x1 | load at=1 | 2.0",
        "r32uint 1d 4x1x1 | store at=1 data=5 | mem+0=5",
    ] {
        assert!(failure(line).is_some(), "{line}");
    }
}
