#![no_main]

use wavestep_fuzz::{plant, seeds, targets};

libfuzzer_sys::fuzz_target!(
    init: plant("words", seeds::words),
    |data: &[u8]| { targets::words(data); }
);
