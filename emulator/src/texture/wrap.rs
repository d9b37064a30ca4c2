//! The two texels along one axis that a filter blends, under each of a sampler's address modes.

use wavestep_isa::texture::Wrap;

use super::{Floats, STEPS, Words, to_word, within};
use crate::exec::lanes::{LANES, mask_of};

/// Coordinates stop at this many texels, so that floats count them exactly.
const FURTHEST: f32 = (1 << 22) as f32;

/// The texel below a coordinate and the one above, in each lane.
pub(super) struct Axis {
    /// They are within the image.
    pub texels: [Words; 2],
    /// The lanes in which the border stands in for each.
    pub outside: [u64; 2],
    /// The share of the second.
    pub weight: Floats,
    /// The lanes in which that is not zero.
    pub blends: u64,
}

pub(super) fn has_border(wrap: Wrap) -> bool {
    !matches!(
        wrap,
        Wrap::Repeat | Wrap::Mirror | Wrap::Clamp | Wrap::MirrorClamp
    )
}

impl Axis {
    /// One that the image lacks.
    pub const FLAT: Self = Self {
        texels: [[0; LANES]; 2],
        outside: [0; 2],
        weight: [0.0; LANES],
        blends: 0,
    };

    /// `position` and `offset` count texels. `reach` is a half for a linear filter, and otherwise zero.
    #[inline(always)]
    pub fn set(
        &mut self,
        position: &Floats,
        offset: &Floats,
        reach: &Floats,
        size: &Floats,
        wrap: Wrap,
    ) {
        // A linear filter rounds to the nearest step, and the other down.
        let mut fixed: Floats = per_lane!(|lane| {
            let position = position[lane];
            let position = if position.is_nan() { 0.0 } else { position };
            let steps = within(position, -FURTHEST, FURTHEST) * STEPS + reach[lane];
            steps.floor() / STEPS + offset[lane]
        });
        if let Wrap::HalfBorder | Wrap::MirrorHalfBorder = wrap {
            let least = if wrap == Wrap::HalfBorder { 0.0 } else { -1.0 };
            fixed = per_lane!(|lane| {
                let size = size[lane];
                within(fixed[lane], least * size, size - 0.5 + reach[lane])
            });
        }
        let below: Floats = per_lane!(|lane| (fixed[lane] - reach[lane]).floor());
        self.weight = per_lane!(|lane| {
            let fraction = fixed[lane] - reach[lane] - below[lane];
            fraction * 2.0 * reach[lane]
        });
        self.blends = mask_of(
            #[inline(always)]
            |lane| self.weight[lane] != 0.0,
        );
        for tap in 0..2 {
            let index: Floats = per_lane!(|lane| below[lane] + tap as f32);
            let index = match wrap {
                Wrap::Repeat => per_lane!(|lane| modulo(index[lane], size[lane])),
                Wrap::Mirror => per_lane!(|lane| {
                    let turned = modulo(index[lane], 2.0 * size[lane]) - size[lane];
                    size[lane] - 1.0 - mirrored(turned)
                }),
                Wrap::MirrorClamp | Wrap::MirrorHalfBorder | Wrap::MirrorBorder => {
                    per_lane!(|lane| mirrored(index[lane]))
                }
                Wrap::Clamp | Wrap::HalfBorder | Wrap::Border => index,
            };
            let clamped: Floats = per_lane!(|lane| within(index[lane], 0.0, size[lane] - 1.0));
            self.texels[tap] = per_lane!(|lane| to_word(clamped[lane]));
            if has_border(wrap) {
                self.outside[tap] = mask_of(
                    #[inline(always)]
                    |lane| clamped[lane] != index[lane],
                );
            }
        }
    }
}

#[inline(always)]
fn modulo(index: f32, size: f32) -> f32 {
    index - (index / size).floor() * size
}

/// Texel -1 is texel 0 again.
#[inline(always)]
fn mirrored(index: f32) -> f32 {
    (index + 0.5).abs() - 0.5
}
