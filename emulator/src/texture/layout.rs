//! An image's levels in guest memory, and the instructions that name a texel by integers.

use std::rc::Rc;

use wavestep_isa::Chip;
use wavestep_isa::texture::{Image, Shape};
use wavestep_job::{Memory, Region};

use super::read::{Taps, read, read_dwords};
use super::{Colors, Located, Place, Words, other_kind};
use crate::exec::lanes::{Lanes, each_lane, mask_of};
use crate::exec::problem::Problem;
use crate::exec::rows::Spare;
use crate::memory::access::{Context, find};
use crate::memory::transfer::{Action, extend};
use crate::texel;

/// A descriptor has four bits for a level.
const MAX_LEVELS: usize = 16;
/// How many decoded descriptors a thread keeps.
const KEPT: usize = 32;

/// An image whose levels have been found in memory.
pub(crate) struct Texture<'m> {
    pub image: Image,
    pub(super) region: &'m Region<'m>,
    /// From the base level on: each one's offset in the region, and its two pitches.
    planes: [[u32; MAX_LEVELS]; 3],
}

/// The descriptors that a thread has decoded in this launch.
#[derive(Default)]
pub(crate) struct Textures<'m>(Vec<([u32; 8], Rc<Texture<'m>>)>);

impl<'m> Context<'m> {
    /// The image that a descriptor describes.
    pub fn texture(
        &mut self,
        words: &[u32; 8],
        chip: Chip,
    ) -> Result<Rc<Texture<'m>>, Box<Problem>> {
        let known = &mut self.textures.0;
        if let Some((_, texture)) = known.iter().find(|it| it.0 == *words) {
            return Ok(Rc::clone(texture));
        }
        let image = Image::from_words(words, chip, self.tiles).map_err(other_kind)?;
        let texture = Rc::new(Texture::new(image, self.memory)?);
        known.truncate(KEPT - 1);
        known.push((*words, Rc::clone(&texture)));
        Ok(texture)
    }
}

/// The level that each lane reads.
pub(super) struct Planes {
    /// The third is the depth of a volume.
    pub size: [Words; 3],
    start: Words,
    pitches: [Words; 2],
}

impl<'m> Texture<'m> {
    fn new(image: Image, memory: &'m Memory<'m>) -> Result<Self, Box<Problem>> {
        let [base, last] = image.levels.map(|it| it as usize);
        let mut planes = [[0; MAX_LEVELS]; 3];
        let mut holder: Option<&Region<'_>> = None;
        for (number, level) in image.chain().take(last + 1).skip(base).enumerate() {
            let [columns, rows] = [0, 1].map(|it| level.size[it].div_ceil(image.texels.block()));
            let slices = match image.shape {
                Shape::D3 => level.size[2],
                _ => (image.layers[1] + 1) * image.samples,
            };
            let bytes = level.pitches[1] * u64::from(slices - 1)
                + level.pitches[0] * u64::from(rows - 1)
                + u64::from(columns * image.texels.bytes());
            let bytes = u32::try_from(bytes).unwrap_or(u32::MAX);
            let action = Action::Load { signed: false };
            let (region, offset) = find(memory, level.address, bytes, action)?;
            if holder.get_or_insert(region).address != region.address {
                return Err(Problem::unsupported(
                    "its image has levels in different buffers",
                ));
            }
            planes[0][number] = offset;
            planes[1][number] = level.pitches[0] as u32;
            planes[2][number] = level.pitches[1] as u32;
        }
        Ok(Self {
            image,
            region: holder.expect("an image has a level"),
            planes,
        })
    }

    #[inline(always)]
    pub(super) fn level_count(&self) -> u32 {
        self.image.levels[1] - self.image.levels[0] + 1
    }

    #[inline(always)]
    pub(super) fn layer_count(&self) -> u32 {
        self.image.layers[1] - self.image.layers[0] + 1
    }

    /// Where a level of each lane's lies. They count from the base level.
    #[inline(always)]
    pub(super) fn planes(&self, levels: &Words) -> Planes {
        let base = self.image.levels[0];
        let mut size = [[1; _]; 3];
        for (size, &first) in size
            .iter_mut()
            .zip(&self.image.size[..self.image.shape.axes()])
        {
            *size = per_lane!(|lane| (first.wrapping_shr(base.wrapping_add(levels[lane]))).max(1));
        }
        let mut fields = [[0; _]; 3];
        for (field, table) in fields.iter_mut().zip(&self.planes) {
            *field = if self.level_count() == 1 {
                [table[0]; _]
            } else {
                per_lane!(|lane| table[levels[lane] as usize % MAX_LEVELS])
            };
        }
        let [start, rows, slices] = fields;
        Planes {
            size,
            start,
            pitches: [rows, slices],
        }
    }

    /// Where the texels with these columns, rows and slices lie.
    #[inline(always)]
    pub(super) fn taps(&self, planes: &Planes, [x, y, slice]: [&Words; 3], lanes: u64) -> Taps {
        let texels = self.image.texels;
        let [bytes, block] = [texels.bytes(), texels.block()].map(u32::trailing_zeros);
        let mut offsets = Lanes::splat(0);
        *offsets = per_lane!(|lane| {
            let row = (y[lane] >> block).wrapping_mul(planes.pitches[0][lane]);
            let slice = slice[lane].wrapping_mul(planes.pitches[1][lane]);
            let start = planes.start[lane].wrapping_add(slice).wrapping_add(row);
            start.wrapping_add(x[lane] >> block << bytes)
        });
        Taps {
            offsets,
            in_block: (block > 0).then(|| per_lane!(|lane| (y[lane] % 4 * 4 + x[lane] % 4) as u8)),
            lanes,
        }
    }

    /// Where the texels at `place` lie, for those of `lanes` that are inside the image.
    fn taps_at(&self, place: Place<'_>, lanes: u64) -> Taps {
        let Image { shape, samples, .. } = self.image;
        let (level, sample) = if shape.is_multisampled() {
            (Lanes::ZERO, place.level)
        } else {
            (place.level, Lanes::ZERO)
        };
        let planes = self.planes(level);
        let [x, y, z] = [0, 1, 2].map(|axis| {
            if axis < shape.axes() {
                place.axes[axis]
            } else {
                Lanes::ZERO
            }
        });
        let (layer, first_layer) = match shape {
            Shape::D3 => (Lanes::ZERO, 0),
            _ => (place.layer, self.image.layers[0]),
        };
        let inside = mask_of(|lane| {
            (x[lane] < planes.size[0][lane])
                & (y[lane] < planes.size[1][lane])
                & (z[lane] < planes.size[2][lane])
                & (layer[lane] < self.layer_count())
                & (level[lane] < self.level_count())
                & (sample[lane] < samples)
        });
        let slice = per_lane!(|lane| {
            let layer = layer[lane].wrapping_add(first_layer);
            (layer.wrapping_mul(samples)).wrapping_add(sample[lane] | z[lane])
        });
        self.taps(&planes, [x, y, &slice], lanes & inside)
    }

    /// The texels that a store or an atomic reaches.
    pub fn locate(&self, place: Place<'_>, lanes: u64) -> Located<'m> {
        let taps = self.taps_at(place, lanes);
        Located {
            region: self.region,
            offsets: taps.offsets,
            lanes: taps.lanes,
            texels: self.image.texels,
            select: self.image.select,
        }
    }

    /// Reads texels. One outside the image is zeros.
    pub fn load(
        &self,
        place: Place<'_>,
        lanes: u64,
        context: &mut Context<'_>,
        results: &mut [Spare; 4],
    ) {
        let taps = self.taps_at(place, lanes);
        let mut colors = [[0.0; _]; 4];
        read(self.region, self.image.texels, &taps, context, &mut colors);
        self.select(&colors, results);
        clear(lanes & !taps.lanes, results);
    }

    /// The same with no conversion. A texel of fewer than four bytes is extended.
    pub fn load_packed(
        &self,
        place: Place<'_>,
        is_signed: bool,
        lanes: u64,
        context: &mut Context<'_>,
        results: &mut [Spare; 4],
    ) {
        let taps = self.taps_at(place, lanes);
        let bytes = self.image.texels.bytes();
        let mut dwords = [[0; _]; 4];
        read_dwords(self.region, bytes, &taps, context, &mut dwords);
        for (result, dword) in results.iter_mut().zip(&dwords) {
            result.set(|lane| extend(dword[lane], 8 * bytes.min(4), is_signed));
        }
        clear(lanes & !taps.lanes, results);
    }

    /// Gives each result the channel that the descriptor selects.
    #[inline(always)]
    pub(super) fn select(&self, colors: &Colors, results: &mut [Spare; 4]) {
        let constants = texel::select([0; 4], self.image.select, texel::one(self.image.texels));
        for (at, result) in results.iter_mut().enumerate() {
            ***result = match colors.get(usize::from(self.image.select[at])) {
                Some(channel) => bytemuck::cast(*channel),
                None => [constants[at]; _],
            };
        }
    }
}

/// Gives each lane's level's width, height and depth, with the layers after the axes, and then the
/// count of levels or of samples. It needs no memory.
pub(crate) fn size(image: &Image, levels: &Lanes, results: &mut [Spare; 4]) {
    let [base, last] = image.levels;
    let axes = image.shape.axes();
    // A multisampled image has no levels, so the operand means nothing there.
    let has_levels = u32::from(!image.shape.is_multisampled());
    for (at, result) in results[..3].iter_mut().enumerate() {
        result.set(|lane| match has_levels * levels[lane] {
            level if level > last - base => 0,
            level if at < axes => (image.size[at] >> (base + level)).max(1),
            _ if at == axes && image.shape.is_layered() => image.layers[1] - image.layers[0] + 1,
            _ => 1,
        });
    }
    results[3].fill(image.samples * (last - base + 1));
}

fn clear(lanes: u64, results: &mut [Spare; 4]) {
    for lane in each_lane(lanes) {
        for result in results.iter_mut() {
            result[lane] = 0;
        }
    }
}
