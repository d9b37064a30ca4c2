//! Rasterization: which samples a primitive covers, and the planes that give its weights.
//!
//! Rows are numbered as they lie in memory under either convention. Pixel centres lie at 0.5, and
//! an edge belongs to the primitive below it or to its right.

mod line;
mod outline;
mod point;
mod polygon_mode;
mod stipple;
mod triangle;
mod window;

use smallvec::SmallVec;

pub use line::LineRules;
use line::Segment;
use outline::Outline;
pub use polygon_mode::PolygonMode;
pub(crate) use stipple::Run;
pub use stipple::Stipple;
pub use window::ClipRectangles;
pub(crate) use window::Window;

use crate::State;

/// The most samples in a pixel.
pub const MAX_SAMPLES: usize = 8;

/// Corners are rounded to this many steps in a pixel.
pub(crate) const SUBPIXELS: i64 = 256;

/// X and Y in subpixels.
pub(crate) type Point = [i64; 2];

/// The middle of a pixel.
pub(crate) const CENTRE: Point = [SUBPIXELS / 2; 2];

/// Where each sample lies within a pixel.
pub(crate) type SamplePattern = SmallVec<[Point; MAX_SAMPLES]>;

pub(crate) fn sample_pattern(state: &State) -> Option<SamplePattern> {
    let offsets = match (&state.sample_offsets, state.samples) {
        (Some(offsets), count) => offsets.get(..count as usize)?,
        (None, 1) => &[[0, 0]],
        (None, 4) => &[[-2, -6], [6, -2], [-6, 2], [2, 6]],
        _ => return None,
    };
    let place = |offset: i8| (8 + i64::from(offset)) * SUBPIXELS / 16;
    Some(offsets.iter().map(|it| it.map(place)).collect())
}

/// Some of a quad's samples. Each sample has four bits, for the pixels row by row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Coverage(u32);

impl Coverage {
    /// Each of `samples` in every pixel.
    pub fn of_samples(samples: u32) -> Self {
        Self(
            (0..MAX_SAMPLES)
                .map(|at| (samples >> at & 1) * (0xf << (4 * at)))
                .sum(),
        )
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn set(&mut self, pixel: usize, sample: usize, is_covered: bool) {
        self.0 |= u32::from(is_covered) << (4 * sample + pixel);
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// A bit for each pixel that has `sample`.
    pub fn pixels_with(self, sample: usize) -> u64 {
        u64::from(self.0 >> (4 * sample) & 0xf)
    }

    /// A bit for each pixel that has any.
    pub fn pixels(self) -> u64 {
        let folded = [16, 8, 4].iter().fold(self.0, |all, by| all | all >> by);
        u64::from(folded & 0xf)
    }

    /// A bit for each sample that `pixel` has.
    pub fn samples_of(self, pixel: usize) -> u32 {
        (0..MAX_SAMPLES)
            .map(|at| (self.0 >> (4 * at + pixel) & 1) << at)
            .sum()
    }
}

/// Two pixels by two.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quad {
    /// Its top left pixel.
    pub corner: [u32; 2],
    pub covered: Coverage,
}

impl Quad {
    /// The pixel with this number, from 0 to 3.
    #[inline(always)]
    pub fn pixel(self, number: usize) -> [u32; 2] {
        let [x, y] = self.corner;
        [x + number as u32 % 2, y + number as u32 / 2]
    }

    /// Uncovers the pixels that fail a test.
    pub fn retain(&mut self, passes: impl Fn([u32; 2]) -> bool) {
        const EVERY_SAMPLE: u32 = 0x1111_1111;
        let kept = (0..4).map(|at| u32::from(passes(self.pixel(at))) << at);
        self.covered.0 &= EVERY_SAMPLE * kept.sum::<u32>();
    }
}

/// What is interpolated over a primitive. It belongs to the whole of it, whatever was clipped.
#[derive(Clone, Copy)]
pub(crate) struct Planes {
    /// Each corner's weight over W, as factors of a pixel's x and y, and a constant.
    pub weights: [[f64; 3]; 3],
    /// Each corner's W.
    pub ws: [f64; 3],
    /// Each corner's depth times W.
    pub depths: [f64; 3],
    /// What is added to the depth.
    pub bias: f64,
}

/// A point, a line or a triangle of which something may be seen.
pub(crate) struct Primitive {
    shape: Shape,
    pub planes: Planes,
    pub faces_front: bool,
    /// A line's.
    pub run: Option<Run>,
}

enum Shape {
    Outline(Outline),
    Segment(Segment),
}

impl Primitive {
    /// Visits each quad of which it covers a sample, until `visit` fails.
    pub fn quads<E>(
        &self,
        samples: &[Point],
        visit: impl FnMut(Quad) -> Result<(), E>,
    ) -> Result<(), E> {
        match &self.shape {
            Shape::Outline(outline) => outline.quads(samples, visit),
            Shape::Segment(segment) => segment.quads(samples.len(), visit),
        }
    }
}
