//! An image's shape, and where its levels lie.

use super::Texels;
use super::tiling::Padding;

/// Addresses count in units of this many bytes, and slices start at their multiples.
pub(super) const ADDRESS_UNIT: u64 = 256;
/// Rows start at multiples of this many texels or blocks.
const ROW_ELEMENTS: u32 = 64;

/// The shape of an image, in the order of both families' numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// A row.
    D1,
    /// A rectangle.
    D2,
    /// A volume.
    D3,
    /// One cube or an array of them, with a layer for each face.
    Cube,
    /// Layers of rows.
    D1Array,
    /// Layers of rectangles.
    D2Array,
    /// A rectangle with several samples of each texel, each in a slice of its own.
    D2Msaa,
    /// Layers of those.
    D2ArrayMsaa,
}

impl Shape {
    /// Every one.
    pub const ALL: [Self; 8] = [
        Self::D1,
        Self::D2,
        Self::D3,
        Self::Cube,
        Self::D1Array,
        Self::D2Array,
        Self::D2Msaa,
        Self::D2ArrayMsaa,
    ];

    /// How many coordinates name a place within one layer.
    pub fn axes(self) -> usize {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D3 => 3,
            _ => 2,
        }
    }

    /// Whether it has layers or faces.
    pub fn is_layered(self) -> bool {
        matches!(
            self,
            Self::Cube | Self::D1Array | Self::D2Array | Self::D2ArrayMsaa
        )
    }

    /// Whether it has samples in place of levels.
    pub fn is_multisampled(self) -> bool {
        matches!(self, Self::D2Msaa | Self::D2ArrayMsaa)
    }
}

/// An image in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// That of level 0: a multiple of 256, below 2^40.
    pub address: u64,
    /// That of level 1, which the others follow. On gfx6 and gfx7 it follows level 0.
    pub mip_address: u64,
    /// Its shape.
    pub shape: Shape,
    /// The width and height of level 0, and its depth or its layers, of which a cube has six.
    pub size: [u32; 3],
    /// Texels or blocks from one row of level 0 to the next.
    pub pitch: u32,
    /// Its format.
    pub texels: Texels,
    /// For each channel of a result: a channel of the texel from 0 to 3, or 4 for zero or 5 for one.
    pub select: [u8; 4],
    /// The first and last levels that a shader sees.
    pub levels: [u32; 2],
    /// The first and last layers that a shader sees. A volume ignores them.
    pub layers: [u32; 2],
    /// Those of each texel.
    pub samples: u32,
    /// Since Evergreen, the least level that is sampled, counted from level 0 in 256ths.
    pub min_level: u32,
    /// Where a driver has laid it out. Otherwise only rows and slices are aligned.
    pub padding: Option<Padding>,
}

/// Where one level of an [`Image`] lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Level {
    /// That of its first texel.
    pub address: u64,
    /// Its width and height in texels, and its depth or its layers.
    pub size: [u32; 3],
    /// Bytes from row to row and from slice to slice. A block counts as a texel, and a sample of a
    /// layer is slice number layer × samples + sample.
    pub pitches: [u64; 2],
    /// The address after it.
    pub end: u64,
}

impl Image {
    /// The most texels along an axis, and the most layers, on every chip.
    pub const MAX_SIZE: u32 = 8192;

    /// An image with this many `levels`, one after the other.
    pub fn new(
        address: u64,
        shape: Shape,
        size: [u32; 3],
        texels: Texels,
        levels: u32,
        samples: u32,
    ) -> Self {
        let mut image = Self {
            address,
            mip_address: address,
            shape,
            size,
            pitch: aligned_pitch(size[0], texels),
            texels,
            select: [0, 1, 2, 3],
            levels: [0, levels.saturating_sub(1)],
            layers: [0, size[2].saturating_sub(1)],
            samples,
            min_level: 0,
            padding: None,
        };
        image.mip_address = image.level(0).end;
        image
    }

    /// Where the level with this number lies.
    pub fn level(&self, number: u32) -> Level {
        self.chain().nth(number as usize).unwrap_or_default()
    }

    /// The pitch, rows and layers that a level of this `size` takes up.
    fn room(&self, level: u32, [width, height, depth]: [u32; 3]) -> [u32; 3] {
        let block = self.texels.block();
        let Some(padding) = self.padding else {
            let pitch = if level == 0 {
                self.pitch
            } else {
                aligned_pitch(width, self.texels)
            };
            return [pitch, height.div_ceil(block), depth];
        };
        let is_padded = level > 0 || padding.pads_first_level;
        let round = |side: u32| {
            if is_padded {
                side.next_power_of_two()
            } else {
                side
            }
        };
        let width = match level {
            0 => self.pitch,
            _ if padding.is_r600 => round(width).div_ceil(block),
            _ => round((self.pitch * block).unbounded_shr(level)).div_ceil(block),
        };
        let sides = [width, round(height).div_ceil(block)];
        let [pitch, rows] = padding.pad(level, sides, self.texels.bytes());
        let keeps_layers = padding.packs_cubes && self.shape == Shape::Cube;
        [pitch, rows, if keeps_layers { depth } else { round(depth) }]
    }

    /// Each level from 0 on, without end.
    pub fn chain(&self) -> impl Iterator<Item = Level> {
        let bytes = u64::from(self.texels.bytes());
        let mut next = self.address;
        (0..).map(move |number| {
            let mut size = self.size;
            for side in &mut size[..self.shape.axes()] {
                *side = side.unbounded_shr(number).max(1);
            }
            let [pitch, rows, slices] = self.room(number, size);
            let row = u64::from(pitch) * bytes;
            let slice = (row * u64::from(rows)).next_multiple_of(ADDRESS_UNIT);
            let level = Level {
                address: next,
                size,
                pitches: [row, slice],
                end: next + slice * u64::from(slices) * u64::from(self.samples),
            };
            next = if number == 0 {
                self.mip_address
            } else {
                level.end
            };
            level
        })
    }
}

/// The texels or blocks from row to row.
pub(super) fn aligned_pitch(width: u32, texels: Texels) -> u32 {
    width
        .div_ceil(texels.block())
        .next_multiple_of(ROW_ELEMENTS)
}
