#![no_main]

use wavestep_fuzz::{plant, seeds, targets};

libfuzzer_sys::fuzz_target!(
    init: plant("assembly", seeds::assembly),
    |data: &[u8]| { targets::assembly(data); }
);
