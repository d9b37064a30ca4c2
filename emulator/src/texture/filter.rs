//! Samples and gathers: which texels they read, and how those are blended.

use multiversion::multiversion;
use wavestep_isa::texture::{Filter, Number, Sampler, Shape, Texels, Wrap};

use super::layout::Planes;
use super::lod::{Detail, Probes, reach};
use super::wrap::Axis;
use super::{Answer, Colors, Floats, STEPS, Sample, Texture, Words, floats, to_word, within};
use crate::exec::lanes::{LANES, mask_of, ones_if};
use crate::exec::problem::{Problem, Verdict};
use crate::exec::rows::Spare;
use crate::memory::access::Context;
use crate::texel;

/// The texels of a gather's results. Within a square, bit 0 of a texel's number is x and bit 1 is y.
const GATHERED: [usize; 4] = [2, 3, 1, 0];

/// A sample, with what is the same in each level worked out.
pub(super) struct Filtering<'a, 'm> {
    pub texture: &'a Texture<'m>,
    pub sample: &'a Sample<'a>,
    /// As it acts on this image.
    pub sampler: Sampler,
    pub texels: Texels,
    pub axes: usize,
    pub normalized: [bool; 3],
    /// A cube's face runs from 0 to 1 here.
    pub place: [Floats; 3],
    /// The slice of the layer, or of the cube's first face.
    pub slice: Words,
    pub face: Words,
    /// Whether a cube's neighbouring faces stand in for the border.
    pub is_seamless: bool,
    /// In the order of memory.
    pub border: [f32; 4],
}

/// The texels around each lane's place in one level.
pub(super) struct Footprint {
    pub planes: Planes,
    pub axes: [Axis; 3],
}

impl Texture<'_> {
    /// Serves `sample` for `lanes`, and leaves the four channels in `results`.
    pub fn sample(
        &self,
        sample: &Sample<'_>,
        lanes: u64,
        context: &mut Context<'_>,
        results: &mut [Spare; 4],
    ) -> Verdict {
        if self.image.shape.is_multisampled() {
            return Err(Problem::unsupported("it filters a multisampled image"));
        }
        let border = sample.border(&self.image)?;
        serve(self, sample, border, lanes, context, results);
        Ok(())
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
fn serve(
    texture: &Texture<'_>,
    sample: &Sample<'_>,
    border: [u32; 4],
    lanes: u64,
    context: &mut Context<'_>,
    results: &mut [Spare; 4],
) {
    let filtering = Filtering::new(texture, sample, border);
    let detail = filtering.detail();
    let mut colors = [[0.0; LANES]; 4];
    match sample.answer {
        Answer::Color => {
            filtering.color(&detail, lanes, context, &mut colors);
            return texture.select(&colors, results);
        }
        Answer::Gather(channel) => filtering.gather(&detail, channel, lanes, context, &mut colors),
        Answer::Lod => {
            colors[0] = detail.level;
            colors[1] = per_lane!(|lane| (detail.unclamped[lane] * STEPS).floor() / STEPS);
        }
        Answer::Weights => {
            let level: Words = per_lane!(|lane| to_word(detail.level[lane].floor()));
            let footprint = filtering.footprint(&filtering.place, 0.0, &level, &detail.reach);
            for (color, axis) in colors.iter_mut().zip(&footprint.axes) {
                *color = axis.weight;
            }
            colors[3] = detail.level.map(f32::fract);
        }
    }
    for (result, color) in results.iter_mut().zip(colors) {
        ***result = bytemuck::cast(color);
    }
}

/// The sampler that has the same effect on `texture`, where some of its fields do not apply.
fn effective(sample: &Sample<'_>, texture: &Texture<'_>) -> Sampler {
    let mut sampler = sample.sampler;
    let is_gather = matches!(sample.answer, Answer::Gather(_));
    if is_gather || texture.image.texels.number.is_integer() {
        sampler.filters = [if is_gather {
            Filter::Linear
        } else {
            Filter::Nearest
        }; 2];
        sampler.mip_filter = sampler.mip_filter.and(Some(Filter::Nearest));
        sampler.depth_filter = None;
        sampler.anisotropy = 1;
    }
    if texture.image.shape == Shape::Cube && sampler.seamless {
        sampler.wrap = [Wrap::HalfBorder; 3];
    }
    sampler
}

impl<'a, 'm> Filtering<'a, 'm> {
    #[inline(always)]
    fn new(texture: &'a Texture<'m>, sample: &'a Sample<'a>, border: [u32; 4]) -> Self {
        let image = &texture.image;
        let is_cube = image.shape == Shape::Cube;
        let srgb = Texels {
            number: Number::Srgb,
            ..image.texels
        };
        let is_srgb = sample.sampler.degamma && image.texels.number == Number::Unorm;
        let mut filtering = Self {
            texture,
            sample,
            sampler: effective(sample, texture),
            texels: if is_srgb && srgb.is_valid() {
                srgb
            } else {
                image.texels
            },
            axes: image.shape.axes(),
            normalized: sample.normalized.map(|it| it || is_cube),
            place: sample.place.axes.map(|it| *floats(it)),
            slice: [0; LANES],
            face: [0; LANES],
            is_seamless: is_cube && sample.sampler.seamless,
            border: border.map(f32::from_bits),
        };
        let (layer, first) = (floats(sample.place.layer), image.layers[0]);
        if is_cube {
            let last = (texture.layer_count() / 6).saturating_sub(1) as f32;
            let id: Floats = per_lane!(|lane| layer[lane].round_ties_even());
            let cube: Floats = per_lane!(|lane| (id[lane] / 8.0).floor());
            filtering.face =
                per_lane!(|lane| to_word(within(id[lane] - 8.0 * cube[lane], 0.0, 5.0)));
            filtering.slice = per_lane!(|lane| first + 6 * to_word(within(cube[lane], 0.0, last)));
            for axis in &mut filtering.place {
                *axis = per_lane!(|lane| axis[lane] - 1.0);
            }
        } else if image.shape != Shape::D3 {
            let last = (texture.layer_count() - 1) as f32;
            // Adding 2^23 rounds to the nearest.
            filtering.slice = per_lane!(|lane| first + to_word(within(layer[lane], 0.0, last)));
        }
        filtering
    }

    /// The mean of the probes.
    #[inline(always)]
    fn color(&self, detail: &Detail, lanes: u64, context: &mut Context<'_>, sum: &mut Colors) {
        let Some(Probes { count, line }) = &detail.probes else {
            return self.trilinear(&self.place, detail, lanes, context, sum);
        };
        let mut colors = [[0.0; LANES]; 4];
        for number in (1..=self.sampler.anisotropy).map(|it| it as f32) {
            let lanes = lanes & mask_of(|lane| count[lane] >= number);
            if lanes == 0 {
                break;
            }
            let mut place = self.place;
            for (place, line) in place.iter_mut().zip(line) {
                *place = per_lane!(|lane| {
                    let along = number / (count[lane] + 1.0) - 0.5;
                    place[lane]
                        + if along == 0.0 {
                            0.0
                        } else {
                            along * line[lane]
                        }
                });
            }
            self.trilinear(&place, detail, lanes, context, &mut colors);
            for (sum, color) in sum.iter_mut().zip(&colors) {
                *sum = per_lane!(|lane| {
                    sum[lane]
                        + if count[lane] >= number {
                            color[lane]
                        } else {
                            0.0
                        }
                });
            }
        }
        for sum in sum {
            *sum = per_lane!(|lane| sum[lane] / count[lane]);
        }
    }

    /// One probe, from up to two slices of each of up to two levels.
    #[inline(always)]
    fn trilinear(
        &self,
        place: &[Floats; 3],
        detail: &Detail,
        lanes: u64,
        context: &mut Context<'_>,
        colors: &mut Colors,
    ) {
        let below: Floats = per_lane!(|lane| detail.level[lane].floor());
        let share: Floats = per_lane!(|lane| detail.level[lane] - below[lane]);
        let between = mask_of(
            #[inline(always)]
            |lane| share[lane] != 0.0,
        );
        let last = self.texture.level_count() - 1;
        let mut square = [[[0.0; LANES]; 4]; 4];
        let mut of_level = [[0.0; LANES]; 4];
        for (step, lanes) in [(0, lanes), (1, lanes & between)] {
            if lanes == 0 {
                break;
            }
            let level = per_lane!(|lane| (to_word(below[lane]) + step).min(last));
            let footprint = self.footprint(place, 0.0, &level, &detail.reach);
            let [x, y, z] = &footprint.axes;
            let into = if step == 0 {
                &mut *colors
            } else {
                &mut of_level
            };
            for (slice, lanes) in [(0, lanes), (1, lanes & z.blends)] {
                if lanes == 0 {
                    break;
                }
                let needs = [!0, x.blends, y.blends, x.blends & y.blends].map(|it| lanes & it);
                self.square(&footprint, slice, needs, context, &mut square);
                let [first, right, lower, last] = &mut square;
                blend(first, right, &x.weight, needs[1]);
                blend(lower, last, &x.weight, needs[3]);
                blend(first, lower, &y.weight, needs[2]);
                if slice == 0 {
                    *into = *first;
                } else {
                    blend(into, first, &z.weight, lanes);
                }
            }
        }
        blend(colors, &of_level, &share, lanes & between);
    }

    #[inline(always)]
    fn gather(
        &self,
        detail: &Detail,
        channel: usize,
        lanes: u64,
        context: &mut Context<'_>,
        colors: &mut Colors,
    ) {
        let select = self.texture.image.select;
        let level = per_lane!(|lane| to_word(detail.level[lane]));
        // Integers are never blended, so the chip starts their square at the nearest texel.
        let lead = if self.texels.number.is_integer() {
            0.5
        } else {
            0.0
        };
        let footprint = self.footprint(&self.place, lead, &level, &detail.reach);
        let mut square = [[[0.0; LANES]; 4]; 4];
        self.square(&footprint, 0, [lanes; 4], context, &mut square);
        let constant = texel::select([0; 4], select, texel::one(self.texels))[channel];
        let channel = usize::from(select[channel]);
        for (color, texel) in colors.iter_mut().zip(GATHERED) {
            *color = *(square[texel].get(channel)).unwrap_or(&[f32::from_bits(constant); LANES]);
        }
    }

    /// Around `place`, moved on by `lead` texels along each axis.
    #[inline(always)]
    fn footprint(
        &self,
        place: &[Floats; 3],
        lead: f32,
        level: &Words,
        reaches: &Floats,
    ) -> Footprint {
        let mut footprint = Footprint {
            planes: self.texture.planes(level),
            axes: [Axis::FLAT; 3],
        };
        for (at, axis) in footprint.axes[..self.axes].iter_mut().enumerate() {
            let size: Floats = per_lane!(|lane| footprint.planes.size[at][lane] as i32 as f32);
            let position = if self.normalized[at] {
                &per_lane!(|lane| place[at][lane] * size[lane])
            } else {
                &place[at]
            };
            let reaches = match self.sampler.depth_filter {
                Some(filter) if at == 2 => &[reach(filter); LANES],
                _ => reaches,
            };
            let offset = per_lane!(|lane| self.sample.offsets[at][lane] + lead);
            axis.set(position, &offset, reaches, &size, self.sampler.wrap[at]);
        }
        footprint
    }
}

/// Gives `to` its share of `colors`, if any of `lanes` need that. A share of zero changes no bit.
#[inline(always)]
fn blend(colors: &mut Colors, to: &Colors, share: &Floats, lanes: u64) {
    if lanes == 0 {
        return;
    }
    for (color, to) in colors.iter_mut().zip(to) {
        for ((color, &to), &share) in color.iter_mut().zip(to).zip(share) {
            let blended = *color * (1.0 - share) + to * share;
            // With `if`, this would be a masked store, which is slow.
            let changed = (color.to_bits() ^ blended.to_bits()) & ones_if(share != 0.0);
            *color = f32::from_bits(color.to_bits() ^ changed);
        }
    }
}
