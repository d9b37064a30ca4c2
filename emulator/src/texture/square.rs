//! The two by two texels that a filter blends, with borders, a cube's edges and comparisons.

use wavestep_isa::texture::{Number, Packing, Shape};

use super::filter::{Filtering, Footprint};
use super::read::read;
use super::{Colors, Floats, Words, cube, floats, within};
use crate::exec::lanes::{LANES, each_lane};
use crate::memory::access::Context;

impl Filtering<'_, '_> {
    /// Reads two by two texels of the footprint's first or second slice, each for the lanes that
    /// need it, and compares them.
    #[inline(always)]
    pub(super) fn square(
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

    /// Leaves 1 in the first channel where it passes and otherwise 0, and then 0, 0 and 1.
    #[inline(always)]
    fn compare(&self, reference: &Floats, colors: &mut Colors) {
        let is_unit = matches!(self.texels.number, Number::Unorm | Number::Srgb)
            && self.texels.packing != Packing::Blocks(6);
        let [less, equal, greater] = self.sampler.compare;
        let passed = per_lane!(|lane| {
            let (given, depth) = (reference[lane], colors[0][lane]);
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
        *colors = [passed, [0.0; LANES], [0.0; LANES], [1.0; LANES]];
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
