//! The colour that stands for the texels beyond an image's edge.

use wavestep_isa::texture::{Border, Image, Number, Packing};

use super::{Sample, wrap};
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
                Ok(if self.has_normalized_borders {
                    denormalize(reorder(color), image)
                } else {
                    reorder(color)
                })
            }
            _ => Ok([0; 4]),
        }
    }
}

/// For an image of integers, takes 1.0 to each channel's greatest value.
fn denormalize(mut color: [u32; 4], image: &Image) -> [u32; 4] {
    let number = image.texels.number;
    if let Packing::Channels(format) = image.texels.packing
        && number.is_integer()
    {
        let is_signed = number == Number::Sint;
        for (value, width) in color.iter_mut().zip(format.widths) {
            let greatest = f64::from(u32::MAX >> (32 - width) >> u32::from(is_signed));
            let least = if is_signed { -greatest - 1.0 } else { 0.0 };
            let scaled = f64::from(f32::from_bits(*value)) * greatest;
            *value = scaled.round_ties_even().clamp(least, greatest) as i64 as u32;
        }
    }
    color
}
