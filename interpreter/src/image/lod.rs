//! The level of detail (LOD).

use super::filter::Unit;
use super::{STEPS, snapped};
use crate::bounds::interval::Interval;

/// The error of the arithmetic that makes a level of detail from gradients.
const ARITHMETIC: f64 = 1.0 / 1024.0;
/// A texture unit may clamp the sum of the biases to this.
const GREATEST_BIAS: f64 = 16.0;

/// How each coordinate changes to the next pixel across, and to the next one down.
pub(crate) type Gradients<T> = [[T; 3]; 2];

fn sum(a: Interval, b: Interval) -> Interval {
    Interval::spanning([a.low + b.low, a.high + b.high]).unwrap_or(Interval::ALL)
}

impl Unit<'_> {
    /// Whether a sample depends on its level of detail, or on its gradients.
    pub fn needs_lod(&self) -> bool {
        let [magnifies, minifies] = self.sampler.blends_texels;
        let has_levels = self.sampler.blends_levels.is_some() && self.texture.levels.len() > 1;
        self.is_normalized && (has_levels || magnifies != minifies || self.sampler.anisotropy > 1)
    }

    pub(super) fn last_level(&self) -> f64 {
        (self.texture.levels.len() - 1) as f64
    }

    /// The square of a step's length in the first level's texels.
    fn squared_length(&self, step: [f64; 3]) -> f64 {
        let size = self.texture.levels[0].size;
        let along = |axis: usize| step[axis] * f64::from(size[axis]);
        (0..self.axes).map(|axis| along(axis) * along(axis)).sum()
    }

    /// The level at which a step to the next pixel, in either direction, is at most one texel.
    pub fn base_lod(&self, gradients: Gradients<f64>) -> f64 {
        let [across, down] = gradients.map(|it| self.squared_length(it));
        libm::log2(across.max(down)) / 2.0
    }

    /// All that may be taken for [`Self::base_lod`].
    pub fn base_lod_range(&self, gradients: Gradients<Interval>) -> Interval {
        let [least, greatest] = [|it: Interval| it.low, |it: Interval| it.high]
            .map(|end| gradients.map(|step| step.map(|it| end(it.abs()))));
        let mut low = self.base_lod(least);
        if self.sampler.anisotropy > 1 {
            // The count of probes may be rounded up to a power of two.
            let shorter = self
                .base_lod([least[0]; 2])
                .min(self.base_lod([least[1]; 2]));
            low = (low - libm::log2(self.sampler.anisotropy.into())).max(shorter - 1.0);
        }
        let high = self.base_lod(greatest);
        Interval { low, high }.widened(ARITHMETIC)
    }

    /// How far from its place a sample's probes may lie on each axis, if it may take several.
    pub fn spread(&self, [across, down]: Gradients<Interval>) -> Option<[f64; 3]> {
        let reach = |axis: usize| across[axis].magnitude().max(down[axis].magnitude());
        (self.sampler.anisotropy > 1).then(|| std::array::from_fn(reach))
    }

    /// With the shader's bias and the sampler's.
    pub fn biased(&self, base: f64, bias: f64) -> f64 {
        ((base + bias + f64::from(self.sampler.bias)) * STEPS).floor() / STEPS
    }

    pub fn biased_range(&self, base: Interval, bias: Interval) -> Interval {
        let own = Interval::point_or_all(self.sampler.bias.into());
        let bias = sum(snapped(bias), snapped(own));
        let bias = bias.hull(bias.clamped(-GREATEST_BIAS, GREATEST_BIAS));
        sum(snapped(base), bias)
    }

    /// Within the sampler's range, and at least the shader's `least`.
    pub fn clamped(&self, lod: f64, least: f64) -> f64 {
        let [low, high] = self.sampler.lod_range.map(f64::from);
        (lod.max(low).max(least).min(high) * STEPS).floor() / STEPS
    }

    pub fn clamped_range(&self, lod: Interval, least: Interval) -> Interval {
        let [low, high] = self.sampler.lod_range.map(f64::from);
        // Where the limits cross, either may win.
        snapped(Interval {
            low: lod.low.max(low).max(least.low).min(high),
            high: lod.high.min(high).max(low).max(least.high),
        })
    }

    /// The level that a clamped level of detail reads, with a fraction between two.
    pub fn level(&self, lod: f64) -> f64 {
        match self.sampler.blends_levels {
            Some(_) => lod.max(0.0).min(self.last_level()),
            None => 0.0,
        }
    }

    pub(super) fn level_range(&self, lod: Interval) -> Interval {
        Interval {
            low: self.level(lod.low),
            high: self.level(lod.high),
        }
    }

    /// All that a query may give for [`Self::level`]: it may or may not heed the filter of levels.
    pub fn queried_range(&self, lod: Interval) -> Interval {
        let levels = self.level_range(lod);
        let range = levels.hull(lod.clamped(0.0, self.last_level()));
        match self.sampler.blends_levels {
            Some(false) => range.hull(nearest_levels(levels)),
            _ => range,
        }
    }
}

/// Vulkan lets a tie go either way.
pub(super) fn nearest_levels(levels: Interval) -> Interval {
    Interval {
        low: (levels.low + 0.5).ceil() - 1.0,
        high: (levels.high + 0.5).floor(),
    }
}
