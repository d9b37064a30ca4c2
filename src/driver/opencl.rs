//! Binds the images of an OpenCL kernel, as [`images`] lays them out.

use wavestep_isa::texture::{NamedFormat, Number, Packing, Sampler};
use wavestep_shaders::Binding;

use super::resources::Held;
use super::{Resources, texture};
use crate::Error;
use crate::launch::SamplerSpec;
use crate::program::images::{self, Handle};

/// `CLK_R`, `CLK_RG`, `CLK_RGB` and `CLK_RGBA`.
const ORDERS: [u32; 4] = [0x10b0, 0x10b2, 0x10b4, 0x10b5];
const BGRA: u32 = 0x10b6;

/// What `get_image_channel_order` and `get_image_channel_data_type` give, if OpenCL has this format.
fn format_words(format: &NamedFormat) -> Option<[u32; 2]> {
    let Packing::Channels(layout) = format.texels.packing else {
        return None;
    };
    let bits = layout.widths[0];
    if format.name == "b5g6r5unorm" {
        return Some([ORDERS[2], 0x10d4]);
    } else if layout.widths.iter().any(|&it| it != bits) || bits < 8 {
        return None;
    }
    // Each kind has a number for each width in turn, from that for 8 bits.
    let first = match format.texels.number {
        Number::Snorm => 0x10d0,
        Number::Unorm => 0x10d2,
        Number::Sint => 0x10d7,
        Number::Uint => 0x10da,
        Number::Float => 0x10dc,
        _ => return None,
    };
    let order = if format.select[0] == 0 {
        ORDERS[layout.widths.len() - 1]
    } else {
        BGRA
    };
    Some([order, first + bits.ilog2() - 3])
}

impl Resources {
    /// Gives each image argument the shape and the access of its parameter.
    pub fn declare_images(&mut self, handles: &[Option<Handle>]) -> Result<(), Error> {
        for spec in &mut self.given.textures {
            let Some(&Some(Handle::Image { dim, is_written })) =
                spec.argument.and_then(|it| handles.get(it))
            else {
                continue;
            };
            let declared = texture::dimension(dim, false);
            if let Some(given) = spec.dimension.filter(|&it| it != declared) {
                let message = format!(
                    "the kernel's image is {}, not {}",
                    declared.name(),
                    given.name()
                );
                return Err(Error::invalid(message).at(spec.place.clone()));
            }
            spec.dimension = Some(declared);
            spec.is_writable |= is_written;
        }
        Ok(())
    }

    /// Binds what the functions on images need, given each image's slot and format.
    pub(super) fn support_images(&mut self, formats: &[(u32, &NamedFormat)]) {
        let Some(&(last, _)) = formats.last() else {
            return;
        };
        let mut bytes = vec![0; images::format_offset(last + 1)];
        for &(slot, format) in formats {
            let words = format_words(format)
                .unwrap_or_default()
                .map(u32::to_le_bytes);
            bytes[images::format_offset(slot)..][..size_of_val(&words)]
                .copy_from_slice(words.as_flattened());
        }
        let block = self.add_block("the images' formats".into(), bytes);
        (self.held).insert(Binding::new(images::FORMATS_SLOT), Held::Buffer(block));
        for it in images::samplers() {
            let spec = SamplerSpec {
                sampler: Sampler::new(it.wrap, it.filter, None),
                border_color: None,
            };
            self.samplers.insert(Binding::new(it.slot), (spec, false));
        }
    }
}
