//! Which texel an index stands for: the address modes, the edges of cubes, and layers.

use wavestep_ir::image::Dim;

use super::cube;
use super::filter::Unit;
use crate::bounds::interval::Interval;
use crate::stage::{AddressMode, Level};

/// What a filter reads at one index. A texel is its column, row and slice.
pub(super) enum Tap {
    Texel([u32; 3]),
    Border,
    /// The three texels that meet at a cube's corner, with that of the sampled face first.
    Corner([[u32; 3]; 3]),
}

impl AddressMode {
    /// The least position in texels, and the greatest, that a filter is placed at.
    pub(super) fn limits(self, size: f64) -> [f64; 2] {
        match self {
            Self::HalfBorder => [0.0, size],
            Self::MirrorHalfBorder => [-size, size],
            // The bound keeps an index and its neighbours within an `i64`.
            _ => [-1e18, 1e18],
        }
    }

    /// `None` is the border.
    #[inline]
    fn fold(self, index: i64, size: u32, is_linear: bool) -> Option<u32> {
        let size = i64::from(size);
        let mirrored = index.max(-1 - index);
        let folded = match self {
            _ if (0..size).contains(&index) => index,
            Self::Repeat => index.rem_euclid(size),
            Self::Mirror => {
                let within = mirrored % (2 * size);
                within.min(2 * size - 1 - within)
            }
            Self::Border => index,
            Self::HalfBorder if is_linear => index,
            Self::Clamp | Self::HalfBorder => index.clamp(0, size - 1),
            Self::MirrorBorder => mirrored,
            Self::MirrorHalfBorder if is_linear => mirrored,
            Self::MirrorClamp | Self::MirrorHalfBorder => mirrored.min(size - 1),
        };
        (0..size).contains(&folded).then_some(folded as u32)
    }
}

impl Unit<'_> {
    /// Whether a linear filter that starts at `first` reaches no edge, so that it needs no [`Tap`].
    #[inline]
    pub(super) fn is_inside(&self, level: &Level, first: [i64; 3]) -> bool {
        let fits = |axis: usize| {
            axis >= self.axes || first[axis] >= 0 && first[axis] + 1 < level.size[axis].into()
        };
        fits(0) && fits(1) && fits(2)
    }

    #[inline]
    pub(super) fn tap(&self, level: &Level, slice: u32, index: [i64; 3], is_linear: bool) -> Tap {
        if self.dim == Dim::Cube && is_linear {
            return cube_tap(level.size[0], slice, [index[0], index[1]]);
        }
        let mut place = [0, 0, slice];
        for axis in 0..self.axes {
            let mode = self.sampler.address_modes[axis];
            match mode.fold(index[axis], level.size[axis], is_linear) {
                Some(folded) => place[axis] = folded,
                None => return Tap::Border,
            }
        }
        Tap::Texel(place)
    }

    /// The slice that the coordinate after the axes chooses.
    pub fn slice(&self, layer: f64) -> u32 {
        let layers = self.texture.levels[0].size[2];
        let whole = layer.round_ties_even();
        if self.dim != Dim::Cube {
            return (whole as u32).min(layers - 1);
        }
        let cube = ((whole / 8.0) as u32).min(layers / 6 - 1);
        6 * cube + (whole.rem_euclid(8.0) as u32).min(5)
    }

    /// Whether every texture unit takes one slice for all of these coordinates.
    pub fn is_one_slice(&self, layer: Interval) -> bool {
        if self.dim == Dim::Cube {
            return layer.width() == 0.0
                && layer.low % 1.0 == 0.0
                && layer.low.rem_euclid(8.0) < 6.0;
        }
        // Vulkan lets a tie round up.
        self.slice(layer.low) == self.slice((layer.high + 0.5).floor())
    }
}

fn cube_tap(size: u32, slice: u32, index: [i64; 2]) -> Tap {
    let face = slice % 6;
    let inside = index.map(|it| it.clamp(0, i64::from(size) - 1));
    let own = [inside[0] as u32, inside[1] as u32, slice];
    let across = |axis: usize| {
        let mut beyond = inside;
        beyond[axis] = index[axis].clamp(-1, size.into());
        let [x, y, next] = cube::across(face as usize, axis, beyond, size);
        [x, y, slice - face + next]
    };
    match [0, 1].map(|axis| index[axis] != inside[axis]) {
        [false, false] => Tap::Texel(own),
        [true, false] => Tap::Texel(across(0)),
        [false, true] => Tap::Texel(across(1)),
        [true, true] => Tap::Corner([own, across(0), across(1)]),
    }
}
