//! All that a correct texture unit may give for a sample or a gather.
//!
//! Between the centres of texels and between levels a filter is linear in each position, so its
//! extremes lie at the ends of their intervals or at those breakpoints.

use wavestep_ir::image::Dim;

use super::addressing::Tap;
use super::filter::{GATHERED, Request, Unit};
use super::lod::nearest_levels;
use super::{Colors, each_channel, points, snapped};
use crate::bounds::interval::Interval;
use crate::lane::Format;
use crate::stage::{AddressMode, Level};

/// The rounding of the arithmetic around a filter, relative to its operands.
const ROUNDING: f64 = 4.0 * f32::EPSILON as f64;
/// A filter that may lie at more places than this in one level gets no bound.
const MOST_PLACES: f64 = 256.0;
/// Nor does one that lies more texels away than a float can count.
const FARTHEST: f64 = (1 << f32::MANTISSA_DIGITS) as f64;

#[inline]
pub(crate) fn hull(a: Colors, b: Colors) -> Colors {
    each_channel(|at| a[at].hull(b[at]))
}

/// The hull of what `of` gives for each index from `first` to `last`, unless there are too many.
#[inline]
pub(crate) fn hull_over(
    [first, last]: [[f64; 3]; 2],
    mut of: impl FnMut([i64; 3]) -> Colors,
) -> Option<Colors> {
    let count: f64 = (0..3).map(|axis| last[axis] - first[axis] + 1.0).product();
    if count > MOST_PLACES {
        return None;
    }
    let indices = |axis: usize| first[axis] as i64..last[axis] as i64 + 1;
    let mut all = None;
    for z in indices(2) {
        for y in indices(1) {
            for x in indices(0) {
                let own = of([x, y, z]);
                all = Some(all.map_or(own, |all| hull(all, own)));
            }
        }
    }
    all
}

/// The part of `position` that lies in the cell from `start` to the next whole number.
fn within_cell(position: Interval, start: f64) -> [f64; 2] {
    [position.low, position.high].map(|it| (it - start).clamp(0.0, 1.0))
}

/// The first cell that `position` lies in, and the last.
fn cells(position: Interval) -> [f64; 2] {
    let first = position.low.floor();
    [first, (position.high.ceil() - 1.0).max(first)]
}

/// `sums` of `terms` with weights that add up to 1, and what rounding makes of them.
#[inline]
fn rounded(sums: Interval, terms: Interval) -> Interval {
    if !terms.is_finite() {
        Interval::ALL
    } else if terms.magnitude() == 0.0 {
        terms.hull(Interval::point(0.0))
    } else {
        let least = Format::Single.least_normal();
        let error = ROUNDING * terms.magnitude();
        sums.widened(if error < least { least } else { error })
    }
}

/// All the linear blends of two, four or eight texels whose `weights` lie between these ends.
#[inline]
fn blend(texels: &[Colors], weights: &[[f64; 2]]) -> Colors {
    let (mut least, mut greatest) = ([f64::INFINITY; 4], [f64::NEG_INFINITY; 4]);
    for corner in 0..texels.len() {
        let (mut low, mut high) = ([0.0; 4], [0.0; 4]);
        for (index, texel) in texels.iter().enumerate() {
            let mut weight = 1.0;
            for (axis, ends) in weights.iter().enumerate() {
                let share = ends[corner >> axis & 1];
                weight *= if index >> axis & 1 == 0 {
                    1.0 - share
                } else {
                    share
                };
            }
            for at in 0..4 {
                low[at] += weight * texel[at].low;
                high[at] += weight * texel[at].high;
            }
        }
        for at in 0..4 {
            least[at] = least[at].min(low[at]);
            greatest[at] = greatest[at].max(high[at]);
        }
    }
    let terms = texels[1..].iter().copied().fold(texels[0], hull);
    each_channel(|at| {
        let sums = Interval {
            low: least[at],
            high: greatest[at],
        };
        rounded(sums, terms[at])
    })
}

impl Unit<'_> {
    /// All that a reference may be compared as. It may be rounded to the texture's codes.
    pub fn reference_range(&self, reference: Interval) -> Interval {
        let reference = reference.or_flushed(Format::Single.least_normal());
        if !self.is_unorm() {
            return reference;
        }
        let reference = reference.clamped(0.0, 1.0);
        let width = self.texels.codec.channels().next().map_or(8, |it| it.width);
        let greatest = ((1u64 << width) - 1) as f64;
        let to_code = |x: f64, round: fn(f64) -> f64| {
            let value = |code: f64| f64::from((code / greatest) as f32);
            let is_code = value((x * greatest).round()) == x;
            if is_code {
                x
            } else {
                value(round(x * greatest))
            }
        };
        reference.hull(Interval {
            low: to_code(reference.low, f64::floor),
            high: to_code(reference.high, f64::ceil),
        })
    }

    fn compare_range(&self, reference: Interval, texel: Interval) -> Colors {
        let texel = texel.or_flushed(Format::Single.least_normal());
        let may_be = [
            reference.low < texel.high,
            reference.low <= texel.high && reference.high >= texel.low,
            reference.high > texel.low,
        ];
        let may_give = |result| (0..3).any(|at| may_be[at] && self.sampler.compare[at] == result);
        let passes = Interval {
            low: (!may_give(false)).into(),
            high: may_give(true).into(),
        };
        let [zero, one] = [0.0, 1.0].map(Interval::point);
        [passes, zero, zero, one]
    }

    /// Vulkan leaves open how a swizzle moves the channels of a border. RGBA and BGRA are no swizzle.
    fn border_range(&self) -> Colors {
        let is_in = |order: &[u8; 4]| {
            let mut pairs = self.texture.select.iter().zip(order);
            pairs.all(|(select, channel)| select == channel || *select > 3)
        };
        if [[0, 1, 2, 3], [2, 1, 0, 3]].iter().any(is_in) {
            return points(self.border());
        }
        each_channel(|channel| {
            let [red, others @ ..] = points(
                self.border_color()
                    .map(|it| self.within_format(it, channel)),
            );
            others.into_iter().fold(red, Interval::hull)
        })
    }

    #[inline]
    fn read_range(
        &self,
        request: &Request<Interval>,
        level: &Level,
        index: [i64; 3],
        is_linear: bool,
    ) -> Colors {
        let texel = |place| self.texels.range(level, place);
        let colors = match self.tap(level, request.slice, index, is_linear) {
            Tap::Texel(place) => texel(place),
            Tap::Border => self.border_range(),
            // Vulkan asks for their mean, but allows any blend.
            Tap::Corner([a, b, c]) => {
                let all = hull(hull(texel(a), texel(b)), texel(c));
                if self.texels.codec.is_integer() {
                    all
                } else {
                    all.map(|it| rounded(it, it))
                }
            }
        };
        (request.reference).map_or(colors, |it| self.compare_range(it, colors[0]))
    }

    /// Where on each axis a filter may lie, in texels from `origin`.
    #[inline]
    fn positions(
        &self,
        request: &Request<Interval>,
        level: &Level,
        origin: f64,
    ) -> Option<[Interval; 3]> {
        use AddressMode::{Border, Clamp, HalfBorder};
        let mut positions = [Interval::point(0.0); 3];
        for (axis, position) in positions.iter_mut().enumerate().take(self.axes) {
            let (mode, size) = (self.sampler.address_modes[axis], level.size[axis].into());
            let in_texels = |x: f64| x * self.scale(level, axis) + request.offsets[axis];
            let mut own = request.place[axis]
                .map(in_texels)
                .filter(|it| it.magnitude() < FARTHEST)?;
            // Only scaling and wrapping round.
            if self.is_normalized || !matches!(mode, Clamp | Border | HalfBorder) {
                own =
                    own.widened(ROUNDING * (own.magnitude() + request.offsets[axis].abs() + size));
            }
            let ([low, high], own) = (mode.limits(size), snapped(own));
            *position = own.clamped(low, high);
            if self.dim == Dim::Cube {
                if own.low < -0.5 || own.high > size + 0.5 {
                    return None;
                }
                *position = position.hull(own);
            }
            position.low -= origin;
            position.high -= origin;
        }
        Some(positions)
    }

    fn filter_range(
        &self,
        request: &Request<Interval>,
        level: f64,
        is_linear: bool,
    ) -> Option<Colors> {
        let level = &self.texture.levels[level as usize];
        if !is_linear {
            let indices = floors(self.positions(request, level, 0.0)?);
            return hull_over(indices, |index| {
                self.read_range(request, level, index, false)
            });
        }
        let positions = self.positions(request, level, 0.5)?;
        let cells = positions.map(cells);
        let mut texels = [[Interval::point(0.0); 4]; 8];
        let texels = &mut texels[..1 << self.axes];
        hull_over([0, 1].map(|end| cells.map(|it| it[end])), |first| {
            let is_plain = request.reference.is_none() && self.is_inside(level, first);
            for (corner, texel) in (0..).zip(texels.iter_mut()) {
                let along = |axis: usize| first[axis] + (corner >> axis & 1);
                let [x, y, z] = [along(0), along(1), along(2)];
                *texel = if is_plain {
                    (self.texels).range(level, [x as u32, y as u32, z as u32 + request.slice])
                } else {
                    self.read_range(request, level, [x, y, z], true)
                };
            }
            let weights = [0, 1, 2].map(|axis| within_cell(positions[axis], first[axis] as f64));
            blend(texels, &weights[..self.axes])
        })
    }

    /// All that one filter gives over these levels.
    fn levels_range(
        &self,
        request: &Request<Interval>,
        levels: Interval,
        is_linear: bool,
    ) -> Option<Colors> {
        let filter = |level| self.filter_range(request, level, is_linear);
        let is_one_level = levels.width() == 0.0 && levels.low == levels.low.floor();
        if self.sampler.blends_levels != Some(true) || is_one_level {
            return hull_of_levels(nearest_levels(levels), filter);
        }
        let [first, last] = cells(levels);
        let (mut fine, mut all) = (filter(first)?, None);
        for level in first as u32..=last as u32 {
            let coarse = filter((level + 1).into())?;
            let own = blend(&[fine, coarse], &[within_cell(levels, level.into())]);
            all = Some(all.map_or(own, |all| hull(all, own)));
            fine = coarse;
        }
        all
    }

    /// All that [`Self::sample`] may give. See [`Self::spread`].
    pub fn sample_range(
        &self,
        mut request: Request<Interval>,
        spread: Option<[f64; 3]>,
    ) -> Option<Colors> {
        if let Some(spread) = spread {
            request.place = [0, 1, 2].map(|axis| request.place[axis].widened(spread[axis]));
        }
        let (lod, [magnifies, minifies]) = (request.lod, self.sampler.blends_texels);
        let is_linear = if lod.high > 0.0 { minifies } else { magnifies };
        let mut all = self.levels_range(&request, self.level_range(lod), is_linear)?;
        if lod.low <= 0.0 && is_linear != magnifies {
            all = hull(all, self.filter_range(&request, 0.0, magnifies)?);
        }
        if spread.is_some() && !self.texels.codec.is_integer() {
            all = all.map(|it| rounded(it, it));
        }
        Some(all)
    }

    /// All that [`Self::gather`] may give. Between two levels it may take either.
    pub fn gather_range(&self, request: &Request<Interval>, channel: usize) -> Option<Colors> {
        let levels = self.level_range(request.lod);
        let levels = match self.sampler.blends_levels {
            Some(true) => Interval {
                low: levels.low.floor(),
                high: levels.high.ceil(),
            },
            _ => nearest_levels(levels),
        };
        hull_of_levels(levels, |level| {
            let level = &self.texture.levels[level as usize];
            hull_over(floors(self.positions(request, level, 0.5)?), |[x, y, _]| {
                let read = |index| self.read_range(request, level, index, true)[channel];
                GATHERED.map(|[right, down]| read([x + right, y + down, 0]))
            })
        })
    }
}

fn floors(positions: [Interval; 3]) -> [[f64; 3]; 2] {
    [
        positions.map(|it| it.low.floor()),
        positions.map(|it| it.high.floor()),
    ]
}

/// The hull of what `of` gives for each level between two whole ones.
fn hull_of_levels(levels: Interval, of: impl Fn(f64) -> Option<Colors>) -> Option<Colors> {
    let mut rest = levels.low as u32 + 1..=levels.high as u32;
    rest.try_fold(of(levels.low)?, |all, level| {
        Some(hull(all, of(level.into())?))
    })
}
