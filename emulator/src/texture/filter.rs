//! Samples and gathers: which texels they read, and how those are compared and blended.

use multiversion::multiversion;
use wavestep_isa::texture::{Filter, Number, Packing, Sampler, Shape, Texels, Wrap};

use super::layout::Planes;
use super::lod::{Detail, Probes, reach};
use super::read::read;
use super::wrap::Axis;
use super::{Answer, Colors, Floats, STEPS, Sample, Texture, Words, cube, floats, to_word, within};
use crate::exec::lanes::{LANES, each_lane, mask_of};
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
    texels: Texels,
    pub axes: usize,
    pub normalized: [bool; 3],
    /// A cube's face runs from 0 to 1 here.
    pub place: [Floats; 3],
    /// The slice of the layer, or of the cube's first face.
    slice: Words,
    pub face: Words,
    /// Whether a cube's neighbouring faces stand in for the border.
    is_seamless: bool,
    /// In the order of memory.
    border: [f32; 4],
}

/// The texels around each lane's place in one level.
struct Footprint {
    planes: Planes,
    axes: [Axis; 3],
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
        let border = sample.border(texel::one(self.image.texels))?;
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
            if sample.reference.is_some() {
                filtering.spread_comparison(&mut colors);
            }
            return texture.select(&colors, results);
        }
        Answer::Gather(channel) => filtering.gather(&detail, channel, lanes, context, &mut colors),
        Answer::Lod => {
            colors[0] = detail.level;
            colors[1] = per_lane!(|lane| (detail.unclamped[lane] * STEPS).floor() / STEPS);
        }
        Answer::Weights => {
            let level: Words = per_lane!(|lane| to_word(detail.level[lane].floor()));
            let footprint = filtering.footprint(&filtering.place, &level, &detail.reach);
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
            border: texel::unselect(image.select)
                .map(|it| it.map_or(0.0, |at| f32::from_bits(border[at]))),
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
            let footprint = self.footprint(place, &level, &detail.reach);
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
        let footprint = self.footprint(&self.place, &level, &detail.reach);
        let mut square = [[[0.0; LANES]; 4]; 4];
        self.square(&footprint, 0, [lanes; 4], context, &mut square);
        let constant = texel::select([0; 4], select, texel::one(self.texels))[channel];
        let channel = match self.sample.reference {
            Some(_) => 0,
            None => select[channel].into(),
        };
        for (color, texel) in colors.iter_mut().zip(GATHERED) {
            *color = *(square[texel].get(channel)).unwrap_or(&[f32::from_bits(constant); LANES]);
        }
    }

    #[inline(always)]
    fn footprint(&self, place: &[Floats; 3], level: &Words, reaches: &Floats) -> Footprint {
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
            let (offset, wrap) = (&self.sample.offsets[at], self.sampler.wrap[at]);
            axis.set(position, offset, reaches, &size, wrap);
        }
        footprint
    }

    /// Reads two by two texels of the footprint's first or second slice, each for the lanes that
    /// need it, and compares them.
    #[inline(always)]
    fn square(
        &self,
        footprint: &Footprint,
        slice: usize,
        needs: [u64; 4],
        context: &mut Context<'_>,
        square: &mut [Colors; 4],
    ) {
        let Footprint { planes, axes } = footprint;
        let [x, y, z] = axes;
        let last = match self.texture.image.shape {
            Shape::D3 => u32::MAX,
            _ => self.texture.image.layers[1],
        };
        let slices: Words = per_lane!(|lane| (self.slice[lane]
            + self.face[lane]
            + z.texels[slice][lane])
            .min(last));
        let corners = [0, 1, 2, 3].map(|at| x.outside[at % 2] & y.outside[at / 2] & needs[at]);
        let has_mean = self.is_seamless && !self.texels.number.is_integer();
        let at_corner = corners.iter().fold(0, |all, it| all | it) * u64::from(has_mean);
        for (at, colors) in square.iter_mut().enumerate() {
            let lanes = needs[at] | at_corner;
            if lanes == 0 {
                continue;
            }
            let mut texel = [&x.texels[at % 2], &y.texels[at / 2], &slices];
            let beyond = [x.outside[at % 2], y.outside[at / 2]];
            let mut border = lanes & (beyond[0] | beyond[1] | z.outside[slice]);
            let moved;
            if self.is_seamless && std::mem::take(&mut border) != 0 {
                moved = self.cross_edges(texel, &planes.size[0], at, beyond.map(|it| it & lanes));
                texel = moved.each_ref();
            }
            let taps = self.texture.taps(planes, texel, lanes & !border);
            read(self.texture.region, self.texels, &taps, context, colors);
            for lane in each_lane(border) {
                for (color, value) in colors.iter_mut().zip(self.border) {
                    color[lane] = value;
                }
            }
        }
        if at_corner != 0 {
            fill_corners(square, corners);
        }
        if let Some(reference) = self.sample.reference {
            for colors in square {
                self.compare(floats(reference), colors);
            }
        }
    }

    /// Moves texel `at` of a square to the next face, in the lanes where it is `beyond` one edge.
    fn cross_edges(
        &self,
        texel: [&Words; 3],
        size: &Words,
        at: usize,
        beyond: [u64; 2],
    ) -> [Words; 3] {
        let [mut x, mut y, mut slice] = texel.map(|it| *it);
        for lane in each_lane(beyond[0] ^ beyond[1]) {
            let axis = (beyond[1] >> lane & 1) as usize;
            let is_high = at >> axis & 1 != 0;
            let (face, texel) = cube::across(
                self.face[lane],
                [x[lane], y[lane]],
                size[lane],
                axis,
                is_high,
            );
            [x[lane], y[lane]] = texel;
            slice[lane] = (self.slice[lane] + face).min(self.texture.image.layers[1]);
        }
        [x, y, slice]
    }

    /// Leaves 1 in the first channel where the texel's red passes, and otherwise 0.
    #[inline(always)]
    fn compare(&self, reference: &Floats, colors: &mut Colors) {
        let is_unit = matches!(self.texels.number, Number::Unorm | Number::Srgb)
            && self.texels.packing != Packing::Blocks(6);
        let depth = &colors[usize::from(self.texture.image.select[0] % 4)];
        let [less, equal, greater] = self.sampler.compare;
        colors[0] = per_lane!(|lane| {
            let (given, depth) = (reference[lane], depth[lane]);
            let given = if is_unit {
                within(given, 0.0, 1.0)
            } else {
                given
            };
            let passes = less & (given < depth)
                | equal & (given == depth)
                | greater & (given > depth)
                | less & greater & (given != depth);
            if passes { 1.0 } else { 0.0 }
        });
    }

    /// Makes the channels such that the descriptor selects the comparison as red, with 0, 0 and 1.
    fn spread_comparison(&self, colors: &mut Colors) {
        let passed = colors[0];
        for (color, at) in colors
            .iter_mut()
            .zip(texel::unselect(self.texture.image.select))
        {
            *color = match at {
                Some(0) => passed,
                _ => [f32::from(at == Some(3)); LANES],
            };
        }
    }
}

/// Only three faces meet at a cube's corner, so the fourth texel is the mean of theirs.
fn fill_corners(square: &mut [Colors; 4], corners: [u64; 4]) {
    for (at, lanes) in corners.into_iter().enumerate() {
        for (lane, channel) in each_lane(lanes).flat_map(|lane| (0..4).map(move |it| (lane, it))) {
            let others = (1..4).map(|other| square[at ^ other][channel][lane]);
            square[at][channel][lane] = others.sum::<f32>() / 3.0;
        }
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
            *color = if share == 0.0 { *color } else { blended };
        }
    }
}
