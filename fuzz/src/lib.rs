//! The targets and seeds of `tests/hostile`, for `cargo fuzz`.

#[path = "../../tests/hostile/seeds.rs"]
pub mod seeds;
#[path = "../../tests/hostile/targets.rs"]
pub mod targets;

use std::fs;
use std::path::Path;

/// The project's folder.
pub fn root() -> &'static Path {
    concat!(env!("CARGO_MANIFEST_DIR"), "/..").as_ref()
}

/// Puts the seeds in the corpus of `target`, before libFuzzer reads it.
pub fn plant(target: &str, seeds: fn(&Path) -> Vec<Vec<u8>>) {
    let corpus = root().join("fuzz/corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    for (index, seed) in seeds(root()).iter().enumerate() {
        fs::write(corpus.join(format!("seed-{index}")), seed).unwrap();
    }
}
