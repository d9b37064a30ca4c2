//! Evaluates primitives' planes: weights, depth and position, a quad or a wavefront at a time.

use wavestep_job::LANES;

use crate::quads::{PendingQuad, Wave};
use crate::raster::{CENTRE, Planes, Point, Quad, SUBPIXELS};

/// Where in a pixel something is interpolated.
#[derive(Clone, Copy, Debug, Default)]
pub enum Location {
    /// Its centre.
    Centre,
    /// The first covered sample of a pixel that is covered in part, and else as [`Self::Shaded`].
    Centroid,
    /// In per-sample shading the sample, and else the centre.
    #[default]
    Shaded,
    /// The sample with this number.
    Sample(usize),
}

/// What varies over a primitive.
#[derive(Clone, Copy)]
pub(crate) enum Quantity {
    /// I or J, with perspective.
    Perspective(usize),
    /// The same without.
    Linear(usize),
    X,
    Y,
    Depth,
    /// That of clip space.
    W,
}

/// A value for each pixel of a quad, in a form that the host vectorizes.
#[inline(always)]
pub(crate) fn each<T>(pixel: impl Fn(usize) -> T) -> [T; 4] {
    [pixel(0), pixel(1), pixel(2), pixel(3)]
}

/// X and Y in each of a quad's pixels, at an `offset` within it.
#[inline(always)]
pub(crate) fn points(quad: Quad, offset: impl Fn(usize) -> Point) -> [[f64; 4]; 2] {
    let [x, y] = [f64::from(quad.corner[0]), f64::from(quad.corner[1])];
    let within = |pixel, axis: usize| offset(pixel)[axis] as f64 / SUBPIXELS as f64;
    [
        each(|at| x + within(at, 0) + (at % 2) as f64),
        each(|at| y + within(at, 1) + (at / 2) as f64),
    ]
}

impl Planes {
    /// A quantity at four points, which need not be covered.
    #[inline(always)]
    pub fn at(&self, quantity: Quantity, [x, y]: [[f64; 4]; 2]) -> [f32; 4] {
        let weight = |corner: usize, at: usize| {
            let [a, b, c] = self.weights[corner];
            a * x[at] + b * y[at] + c
        };
        let inverse_w = |at| weight(0, at) + weight(1, at) + weight(2, at);
        let depth = |corner, at| weight(corner, at) * self.depths[corner];
        let values = match quantity {
            Quantity::Perspective(word) => each(|at| weight(word + 1, at) / inverse_w(at)),
            Quantity::Linear(word) => each(|at| weight(word + 1, at) * self.ws[word + 1]),
            Quantity::X => x,
            Quantity::Y => y,
            Quantity::Depth => each(|at| depth(0, at) + depth(1, at) + depth(2, at) + self.bias),
            Quantity::W => each(|at| inverse_w(at).recip()),
        };
        each(|at| values[at] as f32)
    }
}

fn centroids(quad: Quad, samples: &[Point]) -> [Point; 4] {
    each(|pixel| {
        let covered = quad.covered.samples_of(pixel);
        if covered == 0 || covered.count_ones() as usize == samples.len() {
            CENTRE
        } else {
            samples[covered.trailing_zeros() as usize]
        }
    })
}

#[inline(always)]
fn locate(pending: &PendingQuad, location: Location, samples: &[Point]) -> [[f64; 4]; 2] {
    let offset = match (location, pending.sample) {
        (Location::Sample(sample), _) => samples[sample],
        (Location::Centre, _) => CENTRE,
        (_, Some(sample)) => samples[usize::from(sample)],
        (Location::Centroid, None) if samples.len() > 1 => {
            let offsets = centroids(pending.quad, samples);
            return points(pending.quad, |pixel| offsets[pixel]);
        }
        _ => CENTRE,
    };
    points(pending.quad, |_| offset)
}

/// A quantity for each lane.
#[multiversion::multiversion(targets("x86_64+avx2"))]
pub(crate) fn evaluate(wave: Wave<'_>, quantity: Quantity, location: Location) -> [f32; LANES] {
    let mut row = [0.0; LANES];
    for (lanes, quad) in row.as_chunks_mut::<4>().0.iter_mut().zip(wave.quads) {
        let points = locate(quad, location, &wave.pending.samples);
        *lanes = wave.pending.source(quad).planes.at(quantity, points);
    }
    row
}
