#![no_main]

use wavestep_fuzz::{plant, seeds, targets};

libfuzzer_sys::fuzz_target!(
    init: plant("object", seeds::objects),
    |data: &[u8]| { targets::object(data); }
);
