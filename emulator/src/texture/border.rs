//! The colour that stands for the texels beyond an image's edge.

use wavestep_isa::texture::{Border, Image, Number, Packing, Texels};

use super::{Sample, within, wrap};
use crate::exec::problem::Problem;
use crate::{FindingKind, texel};

impl Sample<'_> {
    /// Its channels are in the order of memory.
    pub(super) fn border(&self, image: &Image) -> Result<[u32; 4], Box<Problem>> {
        let one = texel::one(image.texels);
        let reorder =
            |color: [u32; 4]| texel::unselect(image.select).map(|it| it.map_or(0, |at| color[at]));
        match self.sampler.border {
            Border::OpaqueBlack => Ok(reorder([0, 0, 0, one])),
            Border::OpaqueWhite => Ok(reorder([one; 4])),
            Border::Register(entry) if self.sampler.wrap.into_iter().any(wrap::has_border) => {
                let Some(&color) = self.borders.get(usize::from(entry)) else {
                    let predicate =
                        format!("uses border colour {entry}, which the launch does not give");
                    return Err(Problem::new(FindingKind::OutOfBounds, predicate));
                };
                Ok(self.within_format(reorder(color), image.texels))
            }
            _ => Ok([0; 4]),
        }
    }

    /// Clamps each channel to what a texel can hold. A normalized integer has its greatest value at 1.0.
    fn within_format(&self, mut color: [u32; 4], texels: Texels) -> [u32; 4] {
        let clamp = |least: f32| color.map(|it| within(f32::from_bits(it), least, 1.0).to_bits());
        match (texels.packing, texels.number) {
            (Packing::Blocks(6), _) => color,
            (_, Number::Unorm | Number::Srgb) => clamp(0.0),
            (_, Number::Snorm) => clamp(-1.0),
            (Packing::Channels(format), number @ (Number::Uint | Number::Sint)) => {
                let is_signed = number == Number::Sint;
                for (value, width) in color.iter_mut().zip(format.widths) {
                    let greatest = f64::from(u32::MAX >> (32 - width) >> u32::from(is_signed));
                    let least = if is_signed { -greatest - 1.0 } else { 0.0 };
                    let given = if self.has_normalized_borders {
                        (f64::from(f32::from_bits(*value)) * greatest).round_ties_even()
                    } else if is_signed {
                        value.cast_signed().into()
                    } else {
                        (*value).into()
                    };
                    *value = given.clamp(least, greatest) as i64 as u32;
                }
                color
            }
            _ => color,
        }
    }
}
