#![no_main]

use wavestep_fuzz::{plant, seeds, targets};

libfuzzer_sys::fuzz_target!(
    init: plant("ir", seeds::ir),
    |data: &[u8]| { targets::ir(data); }
);
