#![no_main]

use wavestep_fuzz::{plant, seeds, targets};

libfuzzer_sys::fuzz_target!(
    init: plant("spirv", seeds::spirv),
    |data: &[u8]| { targets::spirv(data); }
);
