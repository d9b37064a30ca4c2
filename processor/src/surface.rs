//! A colour, depth or stencil buffer in memory. Its texels lie row by row, whatever its tile mode.

use wavestep_emulator::texel;
use wavestep_isa::texture::{Number, Packing, Texels};

use crate::host::Done;
use crate::memory::{AddressSpace, Bytes};

/// A component that no channel holds.
pub(crate) const ABSENT: u8 = 4;

#[derive(Clone, Copy)]
pub(crate) struct Surface {
    pub address: u64,
    /// The texels from row to row, and the rows from slice to slice.
    pub size: [u32; 2],
    /// Each has a slice of its own, within its layer.
    pub samples: u32,
    /// The first and last that may be drawn.
    pub layers: [u32; 2],
    pub texels: Texels,
    /// The channel that holds each of red, green, blue and alpha. Depth and stencil count as red.
    pub channels: [u8; 4],
}

/// One layer of a surface.
#[derive(Clone, Copy)]
pub(crate) struct Layer<'a> {
    pub surface: Surface,
    bytes: Bytes<'a>,
    texel_bytes: usize,
}

/// The channels of a colour buffer with so many, by its `COMP_SWAP`.
pub(crate) fn swapped_channels(count: usize, swap: u32) -> [u8; 4] {
    const ORDERS: [[&str; 4]; 4] = [
        ["r", "g", "b", "a"],
        ["rg", "ra", "gr", "ar"],
        ["rgb", "rga", "bgr", "agr"],
        ["rgba", "bgra", "abgr", "argb"],
    ];
    let order = ORDERS[count - 1][swap as usize];
    ['r', 'g', 'b', 'a'].map(|it| order.find(it).map_or(ABSENT, |at| at as u8))
}

impl Surface {
    /// The bits of red, green, blue or alpha.
    pub fn width(&self, component: usize) -> Option<u32> {
        let Packing::Channels(format) = self.texels.packing else {
            return None;
        };
        let channel = usize::from(self.channels[component]);
        format.widths.get(channel).copied()
    }

    /// The bits of a normalized depth.
    pub fn depth_bits(&self) -> Option<u32> {
        self.width(0)
            .filter(|_| self.texels.number == Number::Unorm)
    }

    /// The layer so many after its first, or its last, as far as the rows above `bottom`.
    pub fn layer<'a>(
        self,
        memory: &'a AddressSpace<'a>,
        number: u32,
        bottom: u32,
    ) -> Done<Layer<'a>> {
        let texel_bytes = self.texels.bytes();
        let row = u64::from(self.size[0] * texel_bytes);
        let slice = row * u64::from(self.size[1]);
        let layer = self.layers[0]
            .saturating_add(number)
            .min(self.layers[1].max(self.layers[0]));
        let start = self.address + slice * u64::from(layer * self.samples);
        let count = slice * u64::from(self.samples - 1) + row * u64::from(bottom);
        Ok(Layer {
            surface: self,
            bytes: memory.bytes(start, count, true)?,
            texel_bytes: texel_bytes as usize,
        })
    }
}

impl Layer<'_> {
    #[inline]
    fn offset(&self, [x, y]: [u32; 2], sample: u32) -> usize {
        let [pitch, rows] = self.surface.size.map(|it| it as usize);
        let sample = sample.min(self.surface.samples - 1) as usize;
        ((sample * rows + y as usize) * pitch + x as usize) * self.texel_bytes
    }

    #[inline]
    fn channels_at(&self, offset: usize) -> [u32; 4] {
        let mut bytes = [0; 16];
        self.bytes.load(offset, &mut bytes[..self.texel_bytes]);
        texel::decode(self.surface.texels, &bytes)
    }

    /// Red, green, blue and alpha. Those that it lacks are 0, 0, 0 and 1.
    pub fn load(&self, pixel: [u32; 2], sample: u32) -> [u32; 4] {
        let channels = self.channels_at(self.offset(pixel, sample));
        let one = if self.surface.texels.number.is_integer() {
            1
        } else {
            1f32.to_bits()
        };
        let component = |at: usize| {
            channels
                .get(usize::from(self.surface.channels[at]))
                .copied()
        };
        std::array::from_fn(|at| component(at).unwrap_or(if at == 3 { one } else { 0 }))
    }

    /// The mean of a pixel's samples, or for integers the first.
    pub fn resolve(&self, pixel: [u32; 2]) -> [u32; 4] {
        let Surface {
            texels, samples, ..
        } = self.surface;
        if texels.number.is_integer() {
            return self.load(pixel, 0);
        }
        let mut sums = [0.0; 4];
        for sample in 0..samples {
            for (sum, value) in sums.iter_mut().zip(self.load(pixel, sample)) {
                *sum += f64::from(f32::from_bits(value));
            }
        }
        sums.map(|it| ((it / f64::from(samples)) as f32).to_bits())
    }

    /// Gives every sample the texel that `bytes` starts with.
    pub fn fill(&self, bytes: &[u8]) {
        let end = self.offset([0, self.surface.size[1]], self.surface.samples - 1);
        for offset in (0..end).step_by(self.texel_bytes) {
            self.bytes.store(offset, &bytes[..self.texel_bytes]);
        }
    }

    /// A channel that holds none of them stays as it is.
    pub fn store(&self, pixel: [u32; 2], sample: u32, components: [u32; 4]) {
        let Surface {
            texels,
            channels: places,
            ..
        } = self.surface;
        let offset = self.offset(pixel, sample);
        let is_whole = places.iter().filter(|&&it| it != ABSENT).count() == texels.channels();
        let mut channels = if is_whole {
            [0; 4]
        } else {
            self.channels_at(offset)
        };
        for (place, component) in places
            .into_iter()
            .zip(components)
            .filter(|it| it.0 != ABSENT)
        {
            channels[usize::from(place)] = component;
        }
        let mut bytes = [0; 16];
        texel::encode(texels, channels, &mut bytes);
        self.bytes.store(offset, &bytes[..self.texel_bytes]);
    }
}
