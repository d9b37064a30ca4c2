//! The level of detail (LOD), and the probes of an anisotropic filter.

use wavestep_isa::texture::{Filter, Shape};

use super::filter::Filtering;
use super::{Floats, Lod, STEPS, cube, floats, within};
use crate::exec::lanes::{LANES, Lanes};

/// The derivatives of each axis across, and then down.
type Gradients = [[Floats; 3]; 2];

/// How `row` changes across or down the quad of `lane`; if fine, along that lane's own row or column.
pub(crate) fn gradient(row: &Lanes, lane: usize, is_vertical: bool, is_fine: bool) -> f32 {
    let step = if is_vertical { 2 } else { 1 };
    let first = lane & !if is_fine { step } else { 3 };
    floats(row)[first + step] - floats(row)[first]
}

/// Several samples, spread along a line.
pub(super) struct Probes {
    pub count: Floats,
    /// The whole line, which is the longer gradient.
    pub line: [Floats; 3],
}

/// The level of detail in each lane.
pub(super) struct Detail {
    pub unclamped: Floats,
    /// A half where the filter within a level is linear, and otherwise zero.
    pub reach: Floats,
    /// It counts from the base level. Its fraction is the share of the next one.
    pub level: Floats,
    pub probes: Option<Probes>,
}

impl Filtering<'_, '_> {
    #[inline(always)]
    pub(super) fn detail(&self) -> Detail {
        let Self {
            sample,
            sampler,
            texture,
            ..
        } = self;
        let mut probes = None;
        let unclamped: Floats = if self.normalized[..self.axes].contains(&false) {
            [0.0; LANES]
        } else {
            let base = match sample.lod {
                Lod::Given => *floats(sample.place.level),
                _ => self.scale_factor(&self.gradients(), &mut probes),
            };
            per_lane!(|lane| base[lane] + floats(sample.bias)[lane] + sampler.bias)
        };
        let [least, most] = sampler.levels;
        let clamped: Floats = per_lane!(|lane| {
            let least = within(floats(sample.clamp)[lane], least, f32::INFINITY);
            within(unclamped[lane], least, most)
        });
        let [magnify, minify] = sampler.filters.map(reach);
        let first = texture.image.min_level as f32 / STEPS - texture.image.levels[0] as f32;
        let last = (texture.level_count() - 1) as f32;
        let fixed: Floats =
            per_lane!(|lane| (within(clamped[lane], first, last) * STEPS).floor() / STEPS);
        Detail {
            unclamped,
            reach: per_lane!(|lane| if clamped[lane] > 0.0 { minify } else { magnify }),
            level: match sampler.mip_filter {
                None => [0.0; LANES],
                Some(Filter::Nearest) => per_lane!(|lane| (fixed[lane] + 0.5).floor()),
                Some(Filter::Linear) => fixed,
            },
            probes,
        }
    }

    #[inline(always)]
    fn gradients(&self) -> Gradients {
        let mut gradients = [[[0.0; LANES]; 3]; 2];
        for (direction, gradients) in gradients.iter_mut().enumerate() {
            for (axis, gradient) in gradients[..self.axes].iter_mut().enumerate() {
                let quads = gradient.as_chunks_mut::<4>().0.iter_mut();
                match self.sample.lod {
                    Lod::Gradients(rows) => *gradient = *floats(rows[direction][axis]),
                    Lod::CoarseGradients(rows) => {
                        let given = floats(rows[direction][axis]).as_chunks::<4>().0;
                        for (quad, given) in quads.zip(given) {
                            *quad = [given[0]; 4];
                        }
                    }
                    Lod::Quad | Lod::Given => {
                        for (quad, place) in quads.zip(self.place[axis].as_chunks::<4>().0) {
                            *quad = [place[1 + direction] - place[0]; 4];
                        }
                    }
                }
            }
        }
        if let (Lod::Quad, Shape::Cube) = (self.sample.lod, self.texture.image.shape) {
            self.join_faces(&mut gradients);
        }
        gradients
    }

    /// Corrects the quads whose pixels lie on different faces. Each pixel measures on its own face.
    fn join_faces(&self, gradients: &mut Gradients) {
        for (first, faces) in (0..).step_by(4).zip(self.face.as_chunks::<4>().0) {
            if *faces == [faces[0]; 4] {
                continue;
            }
            for (lane, &face) in (first..).zip(faces) {
                let [start, ends @ ..] = [first, first + 1, first + 2].map(|at| {
                    let place = [0, 1].map(|axis| self.place[axis][at]);
                    if self.face[at] == face {
                        place
                    } else {
                        cube::project(place, self.face[at], face)
                    }
                });
                for (gradient, end) in gradients.iter_mut().zip(ends) {
                    for axis in 0..2 {
                        gradient[axis][lane] = end[axis] - start[axis];
                    }
                }
            }
        }
    }

    /// The logarithm of the texels that one probe spans.
    #[inline(always)]
    fn scale_factor(&self, gradients: &Gradients, probes: &mut Option<Probes>) -> Floats {
        let image = &self.texture.image;
        let mut squares = [[0.0; LANES]; 2];
        for (square, gradient) in squares.iter_mut().zip(gradients) {
            for (steps, size) in gradient[..self.axes].iter().zip(image.size) {
                let size = (size >> image.levels[0]).max(1) as f32;
                *square = per_lane!(|lane| square[lane] + (steps[lane] * size).powi(2));
            }
        }
        let [across, down] = &squares;
        let mut longer: Floats = per_lane!(|lane| across[lane].max(down[lane]));
        if self.sampler.anisotropy > 1 {
            let most = self.sampler.anisotropy as f32;
            // Probes are no closer than a texel.
            let count: Floats = per_lane!(|lane| {
                let shorter = across[lane].min(down[lane]).max(1.0);
                within((longer[lane] / shorter).sqrt().ceil(), 1.0, most)
            });
            longer = per_lane!(|lane| longer[lane] / count[lane].powi(2));
            let line = [0, 1, 2].map(|axis| {
                per_lane!(|lane| gradients[usize::from(down[lane] > across[lane])][axis][lane])
            });
            *probes = Some(Probes { count, line });
        }
        per_lane!(|lane| 0.5 * log2(longer[lane]))
    }
}

/// How far a filter reaches beyond a place, in texels.
pub(super) fn reach(filter: Filter) -> f32 {
    if filter == Filter::Linear { 0.5 } else { 0.0 }
}

/// Exact for powers of two, and otherwise within 2^-22 and a rounding. Unlike libm's, it is vector code.
#[inline(always)]
fn log2(value: f32) -> f32 {
    use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};
    let exponent = (value.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32) >> 23;
    let near_one = f32::from_bits(value.to_bits().wrapping_sub((exponent << 23) as u32));
    // The series of 2 artanh.
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let square = ratio * ratio;
    let series = 2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0)));
    if value > 0.0 {
        exponent as f32 + LOG2_E * ratio * series
    } else {
        f32::NEG_INFINITY
    }
}
