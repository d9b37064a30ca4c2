//! The likely result of a sample or a gather.

use std::cmp::Ordering;

use wavestep_ir::image::Dim;

use super::addressing::Tap;
use super::texels::Texels;
use super::{Color, STEPS, each_channel};
use crate::report::{FaultKind, Stop};
use crate::stage::{AddressMode, Level, Number, Packing, Sampler, Texture};

/// The texels of a gather, from the first of its footprint.
pub(super) const GATHERED: [[i64; 2]; 4] = [[0, 1], [1, 1], [1, 0], [0, 0]];

/// A texture with a sampler, as one call uses them.
pub(crate) struct Unit<'a> {
    pub texture: &'a Texture,
    pub texels: Texels<'a>,
    pub sampler: Sampler,
    pub dim: Dim,
    pub axes: usize,
    /// Whether coordinates run from 0 to 1. Otherwise they count the first level's texels.
    pub is_normalized: bool,
}

/// What one lane asks for, in numbers or in intervals.
#[derive(Clone, Copy)]
pub(crate) struct Request<T> {
    /// On a cube's face too, it starts at 0.
    pub place: [T; 3],
    pub slice: u32,
    pub offsets: [f64; 3],
    pub reference: Option<T>,
    /// It is biased and clamped.
    pub lod: T,
}

#[inline]
fn mix(from: Color, to: impl FnOnce() -> Color, share: f64) -> Color {
    // A texel with no weight has no say, even if it is infinite.
    if share == 0.0 {
        return from;
    }
    let to = to();
    each_channel(|at| from[at] * (1.0 - share) + to[at] * share)
}

impl<'a> Unit<'a> {
    pub fn new(
        texture: &'a Texture,
        mut sampler: Sampler,
        dim: Dim,
        is_normalized: bool,
    ) -> Result<Self, Stop> {
        let texels = Texels::of(texture);
        let texels = texels.ok_or_else(|| Stop::unsupported("sampling a storage image"))?;
        let layers = texture.levels[0].size[2];
        if dim != Dim::D3 && texture.levels.iter().any(|it| it.size[2] != layers) {
            let message = "the image's levels differ in their layers";
            return Err(Stop::new(FaultKind::WrongImage, message));
        }
        if dim == Dim::Cube {
            if layers < 6 || texture.levels.iter().any(|it| it.size[0] != it.size[1]) {
                let message = "an image is sampled as a cube, but lacks six square layers";
                return Err(Stop::new(FaultKind::WrongImage, message));
            }
            // A filter stays on its face, and only its taps cross the edge.
            sampler.address_modes = [AddressMode::HalfBorder; 3];
        }
        if texels.codec.is_integer() {
            sampler.blends_texels = [false; 2];
            sampler.blends_levels = sampler.blends_levels.map(|_| false);
        }
        Ok(Self {
            texture,
            texels,
            sampler,
            dim,
            axes: dim.axes(),
            is_normalized,
        })
    }

    /// Red, green, blue and alpha.
    pub(super) fn border_color(&self) -> Color {
        let codec = self.texels.codec;
        self.sampler.border[usize::from(codec.is_integer())].map(|it| codec.value(it))
    }

    /// The same as a texel would hold it.
    pub(super) fn border(&self) -> Color {
        let (color, select) = (self.border_color(), self.texture.select);
        let result_of = |channel| select.iter().position(|&it| usize::from(it) == channel);
        each_channel(|channel| {
            self.within_format(color[result_of(channel).unwrap_or(channel)], channel)
        })
    }

    /// The nearest value to a border's that a texel's `channel` can hold.
    pub(super) fn within_format(&self, value: f64, channel: usize) -> f64 {
        let codec = self.texels.codec;
        let [least, greatest] = match codec.channels().nth(channel) {
            Some(field) if codec.is_integer() => field.limits(),
            _ if self.is_unorm() => [0.0, 1.0],
            _ if codec.number == Number::Snorm && !matches!(codec.packing, Packing::Blocks(6)) => {
                [-1.0, 1.0]
            }
            _ => return value,
        };
        value.max(least).min(greatest)
    }

    /// Whether texels run from 0 to 1, so that a reference is clamped to that.
    pub(super) fn is_unorm(&self) -> bool {
        let has_floats = matches!(
            self.texture.packing,
            Packing::Blocks(6) | Packing::SharedExponent | Packing::Channels([32, ..])
        );
        matches!(self.texture.number, Number::Unorm | Number::Srgb) && !has_floats
    }

    fn compare(&self, mut reference: f64, texel: f64) -> Color {
        if self.is_unorm() {
            reference = reference.clamp(0.0, 1.0);
        }
        let [less, equal, greater] = self.sampler.compare;
        let passes = match reference.partial_cmp(&texel) {
            Some(Ordering::Less) => less,
            Some(Ordering::Equal) => equal,
            Some(Ordering::Greater) => greater,
            None => less && greater,
        };
        [passes.into(), 0.0, 0.0, 1.0]
    }

    #[inline]
    fn read(
        &self,
        request: &Request<f64>,
        level: &Level,
        index: [i64; 3],
        is_linear: bool,
    ) -> Color {
        let texel = |place| self.texels.color(level, place);
        let color = match self.tap(level, request.slice, index, is_linear) {
            Tap::Texel(place) => texel(place),
            Tap::Border => self.border(),
            Tap::Corner([own, ..]) if self.texels.codec.is_integer() => texel(own),
            Tap::Corner(places) => {
                let [a, b, c] = places.map(texel);
                each_channel(|at| (a[at] + b[at] + c[at]) / 3.0)
            }
        };
        (request.reference).map_or(color, |it| self.compare(it, color[0]))
    }

    /// What a coordinate is multiplied by to count the texels of a level.
    pub(super) fn scale(&self, level: &Level, axis: usize) -> f64 {
        if self.is_normalized {
            level.size[axis].into()
        } else {
            1.0
        }
    }

    /// On each axis, the first texel that a filter reads, and the weight of the next.
    #[inline]
    fn footprint(
        &self,
        request: &Request<f64>,
        level: &Level,
        is_linear: bool,
    ) -> ([i64; 3], [f64; 3]) {
        let (mut first, mut weights) = ([0; 3], [0.0; 3]);
        for axis in 0..self.axes {
            let scaled = (request.place[axis] * self.scale(level, axis)) as f32;
            let [low, high] = self.sampler.address_modes[axis].limits(level.size[axis].into());
            let mut position = (f64::from(scaled) + request.offsets[axis]).clamp(low, high);
            if is_linear {
                position = (position * STEPS + 0.5).floor() / STEPS - 0.5;
            }
            let whole = position.floor();
            first[axis] = whole as i64;
            weights[axis] = (position - whole).max(0.0);
        }
        (first, weights)
    }

    fn filter(&self, request: &Request<f64>, level: f64, is_linear: bool) -> Color {
        let level = &self.texture.levels[level as usize];
        let ([x, y, z], weights) = self.footprint(request, level, is_linear);
        let is_plain = request.reference.is_none() && self.is_inside(level, [x, y, z]);
        let at = |x, y, z| {
            if is_plain {
                (self.texels).color(level, [x as u32, y as u32, z as u32 + request.slice])
            } else {
                self.read(request, level, [x, y, z], is_linear)
            }
        };
        if !is_linear {
            return at(x, y, z);
        }
        let row = |y, z| mix(at(x, y, z), || at(x + 1, y, z), weights[0]);
        let slice = |z| mix(row(y, z), || row(y + 1, z), weights[1]);
        mix(slice(z), || slice(z + 1), weights[2])
    }

    /// The filtered channels, before the texture's `select`.
    pub fn sample(&self, request: &Request<f64>) -> Color {
        let is_linear = self.sampler.blends_texels[usize::from(request.lod > 0.0)];
        let (level, filter) = (self.level(request.lod), |it| {
            self.filter(request, it, is_linear)
        });
        if self.sampler.blends_levels == Some(true) {
            let fine = level.floor();
            mix(filter(fine), || filter(fine + 1.0), level - fine)
        } else {
            filter(level + 0.5)
        }
    }

    /// One channel of each of the four texels that a linear filter would blend.
    pub fn gather(&self, request: &Request<f64>, channel: usize) -> Color {
        let level = &self.texture.levels[(self.level(request.lod) + 0.5) as usize];
        let ([x, y, _], _) = self.footprint(request, level, true);
        GATHERED
            .map(|[right, down]| self.read(request, level, [x + right, y + down, 0], true)[channel])
    }
}
