//! Textures, by the equations in the chapter "Image Operations" of Vulkan's specification.
//!
//! [`filter`] gives the value that hardware most likely would, and [`bounds`] all that it may.

mod addressing;
mod blocks;
pub(crate) mod bounds;
pub(crate) mod codec;
pub(crate) mod cube;
pub(crate) mod filter;
pub(crate) mod lod;
pub(crate) mod texels;

use wavestep_ir::image::Dim;

use self::codec::Codec;
use crate::bounds::interval::Interval;
use crate::report::{FaultKind, Stop};
use crate::stage::{Level, Packing, Texture};

/// Four channels as numbers, whether the format has floats or integers.
pub(crate) type Color = [f64; 4];
/// All that each channel may be.
pub(crate) type Colors = [Interval; 4];

/// `of` for each channel. Unlike `array::from_fn`, it is inlined however little is optimized.
#[inline(always)]
fn each_channel<T>(of: impl Fn(usize) -> T) -> [T; 4] {
    [of(0), of(1), of(2), of(3)]
}

#[inline(always)]
fn points(color: Color) -> Colors {
    each_channel(|at| Interval::point_or_all(color[at]))
}

/// Hardware may hold a position within a texel, and a level of detail, to 8 fraction bits.
const STEPS: f64 = 256.0;

/// With the multiples of 1 / [`STEPS`] on either side.
fn snapped(interval: Interval) -> Interval {
    Interval {
        low: (interval.low * STEPS).floor() / STEPS,
        high: (interval.high * STEPS).ceil() / STEPS,
    }
}

fn describe(dim: Dim) -> &'static str {
    match dim {
        Dim::D1 => "a 1D image",
        Dim::D2 => "a 2D image",
        Dim::D3 => "a 3D image",
        Dim::Cube => "a cube",
        Dim::D1Array => "a 1D array",
        Dim::D2Array => "a 2D array",
        Dim::D2Msaa => "a multisampled image",
        Dim::D2ArrayMsaa => "a multisampled array",
    }
}

impl Texture {
    pub(crate) fn codec(&self) -> Codec {
        Codec::new(self.packing, self.number)
    }

    /// Checks that a call for the shape `dim` can use it. All else in this module needs that.
    pub(crate) fn check(&self, dim: Dim) -> Result<(), Stop> {
        if !self.codec().is_known() {
            let (packing, number) = (self.packing, self.number);
            return Err(Stop::unsupported(&format!("{packing:?} as {number:?}")));
        }
        let is_whole = !self.levels.is_empty()
            && self.samples > 0
            && self.select.iter().all(|&it| it <= 5)
            && self.levels.iter().all(|it| self.holds(it).is_some());
        if !is_whole {
            let message = "the image is empty, or lacks texels or channels that it names";
            return Err(Stop::new(FaultKind::OutOfBounds, message));
        }
        let pairs = [
            [Dim::D1, Dim::D1Array],
            [Dim::D2, Dim::D2Array],
            [Dim::Cube, Dim::D2Array],
            [Dim::D2Msaa, Dim::D2ArrayMsaa],
        ];
        let is_pair = pairs.contains(&[dim, self.dim]) || pairs.contains(&[self.dim, dim]);
        if dim == self.dim || is_pair {
            return Ok(());
        }
        let (wanted, bound) = (describe(dim), describe(self.dim));
        let message = format!("the call is for {wanted}, but its descriptor is of {bound}");
        Err(Stop::new(FaultKind::WrongImage, message))
    }

    /// `Some` where every texel of `level` has an offset, and a texture has the bytes there.
    fn holds(&self, level: &Level) -> Option<()> {
        let [width, height, layers] = level.size;
        let [x, y] = [width, height].map(|it| it.div_ceil(self.block_side()).checked_sub(1));
        let slice = layers.checked_mul(self.samples)?.checked_sub(1)?;
        let end = (level.start)
            .checked_add((u64::from(x?) + 1) * self.codec().bytes())?
            .checked_add(level.pitches[0].checked_mul(y?.into())?)?
            .checked_add(level.pitches[1].checked_mul(slice.into())?)?;
        let fits = |bytes: &Vec<u8>| end <= bytes.len() as u64;
        self.bytes.as_ref().is_none_or(fits).then_some(())
    }

    fn block_side(&self) -> u32 {
        match self.packing {
            Packing::Blocks(_) => 4,
            _ => 1,
        }
    }

    /// The level, and the column, row and slice, that a load's or a store's coordinates name.
    pub(crate) fn texel_at(
        &self,
        dim: Dim,
        coordinates: [u32; 4],
        level: u32,
    ) -> Option<(&Level, [u32; 3])> {
        let level = self.levels.get(level as usize)?;
        let mut place = [0; 3];
        place[..dim.axes()].copy_from_slice(&coordinates[..dim.axes()]);
        if dim.is_layered() {
            place[2] = coordinates[dim.axes()];
        }
        let sample = u32::from(dim.is_multisampled()) * coordinates[dim.coordinates() - 1];
        let is_inside = (0..3).all(|axis| place[axis] < level.size[axis]) && sample < self.samples;
        let [x, y, layer] = place;
        is_inside.then(|| (level, [x, y, layer * self.samples + sample]))
    }

    /// The channels of a result, from those of a texel and from zero and one.
    pub(crate) fn selected<T: Copy>(&self, [x, y, z, w]: [T; 4], [zero, one]: [T; 2]) -> [T; 4] {
        (self.select).map(|it| [x, y, z, w, zero, one][usize::from(it)])
    }

    /// What `getresinfo` gives. It is `None` in the channels that the shape has no use for.
    pub(crate) fn size(&self, dim: Dim, level: u32) -> [Option<u32>; 4] {
        let (level, count) = if dim.is_multisampled() {
            (0, self.samples)
        } else {
            (level as usize, self.levels.len() as u32)
        };
        let size = self.levels.get(level).map_or([0; 3], |it| it.size);
        std::array::from_fn(|channel| match channel {
            3 => Some(count),
            _ if channel < dim.axes() => Some(size[channel]),
            _ => (channel == dim.axes() && dim.is_layered()).then_some(size[2]),
        })
    }
}

impl Level {
    /// Where a texel or a block of `bytes` bytes starts.
    #[inline]
    pub(crate) fn offset(&self, place: [u32; 3], bytes: u64) -> u64 {
        let along = |axis: usize, pitch: u64| u64::from(place[axis]) * pitch;
        self.start + along(0, bytes) + along(1, self.pitches[0]) + along(2, self.pitches[1])
    }
}
