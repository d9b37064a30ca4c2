//! Intervals for a texture's filter.
//!
//! Vulkan and Direct3D let the hardware hold a position within a texel, and a level of detail, to
//! 8 bits. Between the centres of texels and between levels a filter is linear in each, so its
//! extremes lie at the ends of their intervals or at those breakpoints.

use super::interval::Interval;
use crate::stage::{Level, Sampler, Texture};

const FRACTION_STEP: f64 = 1.0 / 256.0;
/// The rounding of the arithmetic around the filter, relative to its operands.
const ROUNDING: f64 = 8.0 * f32::EPSILON as f64;
/// A wider interval of texels or levels gets no bound.
const WIDEST: f64 = 2.0;

type Color = [Interval; 4];

/// The ends of an interval, and the numbers within it that lie `phase` past a whole one.
fn breakpoints(interval: Interval, phase: f64) -> Option<impl Iterator<Item = f64> + Clone> {
    let first = (interval.low - phase).ceil() + phase;
    let inside = [0.0, 1.0, 2.0].map(|step| first + step).into_iter();
    let inside = inside.filter(move |&it| it < interval.high);
    (interval.width() <= WIDEST).then(|| inside.chain(interval.distinct_ends()))
}

fn hull(mut colors: impl Iterator<Item = Option<Color>>) -> Option<Color> {
    let first = colors.next()??;
    colors.try_fold(first, |all, color| {
        color.map(|color| std::array::from_fn(|at| all[at].hull(color[at])))
    })
}

impl Level {
    fn filter_bounds(&self, sampler: Sampler, place: [Interval; 2]) -> Option<Color> {
        let [across, down] = place.map(|it| {
            let slack = FRACTION_STEP + ROUNDING * it.magnitude();
            breakpoints(it.widened(slack), 0.5)
        });
        let down = down?;
        let points = across?.flat_map(|u| down.clone().map(move |v| [u, v]));
        hull(points.map(|point| {
            let color = self.filter(sampler, point);
            (color.iter().all(|it| it.is_finite())).then(|| color.map(Interval::point))
        }))
    }
}

impl Texture {
    /// All that [`Self::level_of_detail`] gives for steps in these intervals.
    pub(crate) fn level_of_detail_bounds(&self, steps: [[Interval; 2]; 2]) -> Option<Interval> {
        let at = |end: fn(Interval) -> f64| {
            self.level_of_detail(steps.map(|step| step.map(|it| end(it.abs()) as f32)))
        };
        Interval::spanning([at(|it| it.low), at(|it| it.high)])
    }

    /// All that a correct [`Self::sample`] gives for a place and a level in these intervals.
    pub(crate) fn sample_bounds(
        &self,
        sampler: Sampler,
        place: [Interval; 2],
        level: Option<Interval>,
    ) -> Option<Color> {
        let filter = |index: f64| {
            let own = &self.levels[index as usize];
            let scale = own.size.map(|size| level.map_or(1.0, |_| size.into()));
            let [u, v] = [0, 1].map(|at| place[at].map(|x| x * scale[at]));
            own.filter_bounds(sampler, [u?, v?])
        };
        let last = (self.levels.len() - 1) as f64;
        let level = level.map_or(Interval::point(0.0), |it| {
            it.widened(FRACTION_STEP + ROUNDING * last)
        });
        let levels = || breakpoints(level.map(|it| it.clamp(0.0, last))?, 0.0);
        let mut known = [None; 4];
        let mut blend = |level: f64| {
            let mut filter =
                |index: f64| *known[index as usize % 4].get_or_insert_with(|| filter(index));
            let (fine, coarse) = (filter(level.floor())?, filter(level.ceil())?);
            let mix = |from: f64, to: f64| from + (to - from) * level.fract();
            Some(std::array::from_fn(|at| Interval {
                low: mix(fine[at].low, coarse[at].low),
                high: mix(fine[at].high, coarse[at].high),
            }))
        };
        let color = match sampler.blends_levels {
            None => filter(0.0),
            Some(false) => hull(levels()?.map(|level| filter((level + 0.5).floor()))),
            Some(true) => hull(levels()?.map(&mut blend)),
        }?;
        let rounds = sampler.blends_texels || sampler.blends_levels == Some(true);
        let rounding = if rounds { ROUNDING } else { 0.0 };
        Some(color.map(|it| it.widened(rounding * it.magnitude())))
    }
}
