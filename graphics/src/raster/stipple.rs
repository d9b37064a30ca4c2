//! Line stipple: a pattern of sixteen bits that runs along a line's major axis.

use super::{CENTRE, SUBPIXELS};

/// Which stretches of a line are drawn. The pattern starts again with each strip and each polygon.
#[derive(Clone, Copy, Debug)]
pub struct Stipple {
    /// Bit 0 comes first.
    pub pattern: u16,
    /// The pixels that each bit lasts for.
    pub repeat: u32,
    /// Whether it also starts again with each line.
    pub restarts_each_line: bool,
}

/// Where a line starts and ends on its major axis, in subpixels.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub(super) major: usize,
    pub(super) ends: [i64; 2],
}

impl Run {
    /// In pixels.
    pub fn length(self) -> u64 {
        (self.ends[1].abs_diff(self.ends[0]) + SUBPIXELS as u64 / 2) / SUBPIXELS as u64
    }
}

impl Stipple {
    /// Whether a `pixel` of a line is drawn, where so many came `before` that line.
    pub(crate) fn admits(self, run: Run, before: u64, pixel: [u32; 2]) -> bool {
        let [start, end] = run.ends;
        let centre = i64::from(pixel[run.major]) * SUBPIXELS + CENTRE[run.major];
        let along = ((centre - start) * (end - start).signum() / SUBPIXELS).max(0);
        self.pattern >> ((before + along as u64) / u64::from(self.repeat) % 16) & 1 != 0
    }
}
