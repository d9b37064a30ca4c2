#![no_main]

use wavestep_fuzz::{plant, root, seeds, targets};

libfuzzer_sys::fuzz_target!(
    init: plant("launch_file", seeds::launch_files),
    |data: &[u8]| { targets::launch_file(data, &root().join("examples")); }
);
