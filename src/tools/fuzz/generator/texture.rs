//! The textures and storage images of a program: their shapes, formats and samplers.

use wavestep_ir::image::Dim;
use wavestep_isa::texture::{NamedFormat, Number, Packing};

use super::kernel::ITEMS;
use super::writer::Writer;
use crate::ElementType;
use crate::launch::texture::{Extent, element_type};

/// It follows a kernel's arguments, and leaves room below the R600 family's last RAT.
const FIRST_SLOT: u32 = 5;
/// In a cube that is written, each work-item has a texel of each face.
pub const STORED_FACE: u32 = ITEMS.isqrt() as u32 + 1;
/// Without these bits no packed float is infinite.
const TOP_EXPONENT_BITS: u32 = 1 << 10 | 1 << 21 | 1 << 31;

const WRAPS: [&str; 8] = [
    "clamp",
    "border",
    "half-border",
    "repeat",
    "mirror",
    "mirror-clamp",
    "mirror-border",
    "mirror-half-border",
];
const BORDERS: [&str; 4] = [
    "'transparent-black'",
    "'opaque-white'",
    "'opaque-black'",
    "[1, 0, 0, 1]",
];
const COMPARISONS: [&str; 8] = [
    "less",
    "less-equal",
    "greater",
    "greater-equal",
    "equal",
    "not-equal",
    "always",
    "never",
];

/// What a program must know of a sampler.
#[derive(Clone, Copy, Default)]
pub struct Sampler {
    pub blends_texels: bool,
    /// `None` where only the first level is read.
    pub blends_levels: Option<bool>,
    /// Whether it suits coordinates that count texels.
    pub counts_texels: bool,
    /// Whether the texture is like one of depths: it has fractions or floats, and red comes first.
    pub may_compare: bool,
}

#[derive(Clone, Copy)]
pub struct Texture {
    pub slot: u32,
    pub dim: Dim,
    pub size: [u32; 3],
    pub levels: u32,
    pub format: &'static NamedFormat,
    pub is_storage: bool,
    pub sampler: Sampler,
}

impl Texture {
    pub fn is_integer(&self) -> bool {
        self.format.texels.number.is_integer()
    }

    /// Whether the IR fixes each texel's bits. It leaves some rounding to decoders and to stores.
    pub fn has_exact_texels(&self) -> bool {
        let texels = self.format.texels;
        if self.is_storage {
            self.is_integer() || element_type(self.format) == ElementType::F32
        } else {
            texels.number != Number::Srgb && texels.block() == 1
        }
    }
}

impl Writer {
    /// Chooses a few, and gives the launch file's key for them.
    pub fn add_textures(&mut self, may_store: bool) -> String {
        let mut entries = String::new();
        for slot in FIRST_SLOT..FIRST_SLOT + self.rng.u32(1..5) {
            let is_storage = may_store && self.one_in(3);
            let mut texture = self.texture(slot, is_storage);
            let keys = if is_storage {
                "writable = true".into()
            } else {
                self.sampler_keys(&mut texture)
            };
            entries += &format!("  {{ {}, {keys} }},\n", self.texel_keys(&texture));
            self.textures.push(texture);
        }
        format!("textures = [\n{entries}]\n")
    }

    fn texture(&mut self, slot: u32, is_storage: bool) -> Texture {
        let writes_samples = !self.chip.is_r600_family();
        let dims = Dim::all().filter(|it| !it.is_multisampled() || !is_storage || writes_samples);
        let dim = self.pick(&Vec::from_iter(dims));
        let mut size = [12, 12, 5].map(|most| self.rng.u32(1..=most));
        if is_storage {
            // The last work-items' columns may lie outside.
            size = [ITEMS as u32 + 2 - size[0], size[1].div_ceil(3), size[2]];
        }
        if dim.axes() == 1 {
            size[1] = 1;
        }
        if dim == Dim::Cube {
            let side = if is_storage { STORED_FACE } else { size[0] };
            let cubes = self.rng.u32(1..=1 + u32::from(self.runs_kernels()));
            size = [side, side, 6 * cubes];
        } else if dim != Dim::D3 && !dim.is_layered() {
            size[2] = 1;
        }
        let longest = size[..dim.axes()].iter().fold(1, |all, &it| it.max(all));
        let most_levels = if dim.is_multisampled() {
            1
        } else {
            longest.ilog2() + 1
        };
        Texture {
            slot,
            dim,
            size,
            levels: self.rng.u32(1..=most_levels),
            format: self.format(dim, is_storage),
            is_storage,
            sampler: Sampler::default(),
        }
    }

    fn format(&mut self, dim: Dim, is_storage: bool) -> &'static NamedFormat {
        let takes_atomics = is_storage && self.one_in(2);
        let fits = |it: &&NamedFormat| {
            let has_packing = match it.texels.packing {
                Packing::Channels(layout) if takes_atomics => {
                    matches!(layout.widths, [32] | [32, 32])
                }
                Packing::Channels(_) => it.texels.bytes().is_power_of_two(),
                Packing::SharedExponent => !is_storage,
                Packing::Blocks(_) => !is_storage && dim.axes() > 1 && !dim.is_multisampled(),
            };
            has_packing && it.texels.exists_on(self.chip)
        };
        let formats = Vec::from_iter(NamedFormat::ALL.iter().filter(fits));
        self.pick(&formats)
    }

    fn texel_keys(&mut self, texture: &Texture) -> String {
        let Texture {
            slot,
            dim,
            size,
            format,
            ..
        } = *texture;
        let samples = if dim.is_multisampled() { 4 } else { 1 };
        let extent = Extent {
            size,
            samples,
            format: Some(format),
        };
        let level_bytes = |level| extent.level_bytes(format, level, dim == Dim::D3);
        let ty = element_type(format);
        let count = (0..texture.levels).map(level_bytes).sum::<usize>() / ty.size();
        let contents = if ty.is_float() {
            format!(
                "random = {{ seed = {}, min = -1, max = 2 }}",
                self.rng.u32(..)
            )
        } else if format.texels.number == Number::Float {
            let words = (0..count.min(23)).map(|_| self.rng.u32(..) & !TOP_EXPONENT_BITS);
            let words = Vec::from_iter(words).into_iter().cycle().take(count);
            format!("data = {:?}", Vec::from_iter(words))
        } else {
            format!("random = {{ seed = {} }}", self.rng.u32(..))
        };
        let dimension = match dim {
            Dim::D1 => "1d",
            Dim::D2 | Dim::D2Msaa => "2d",
            Dim::D3 => "3d",
            Dim::Cube => "cube-array",
            Dim::D1Array => "1d-array",
            Dim::D2Array | Dim::D2ArrayMsaa => "2d-array",
        };
        format!(
            "binding = {slot}, dimension = '{dimension}', size = {size:?}, samples = {samples}, \
             levels = {}, format = '{}', type = '{ty}', count = {count}, {contents}",
            texture.levels, format.name
        )
    }

    /// Its levels of detail are multiples of 1/8, but never a quarter from a tie between two levels.
    fn sampler_keys(&mut self, texture: &mut Texture) -> String {
        let filter = |blends| if blends { "linear" } else { "nearest" };
        let blends = self.pick(&[
            [false; 2],
            [false; 2],
            [true; 2],
            [true; 2],
            [true, false],
            [false, true],
        ]);
        let blends_levels = self.pick(&[None, Some(false), Some(true)]);
        let counts_texels = matches!(texture.dim, Dim::D1 | Dim::D2)
            && blends_levels.is_none()
            && blends[0] == blends[1]
            && self.one_in(2);
        let has_swizzle = self.one_in(4);
        texture.sampler = Sampler {
            blends_texels: blends != [false; 2],
            blends_levels,
            counts_texels,
            may_compare: !texture.is_integer() && texture.format.select[0] == 0 && !has_swizzle,
        };
        let wraps = [(); 3].map(|()| self.pick(&WRAPS[..if counts_texels { 2 } else { 8 }]));
        // A swizzle leaves a border open, unless its channels are alike.
        let mut keys = format!(
            "filter = {:?}, wrap = {wraps:?}, border = {}, compare = '{}'",
            blends.map(filter),
            self.pick(&BORDERS[..if has_swizzle { 2 } else { 4 }]),
            self.pick(&COMPARISONS),
        );
        if let Some(blends) = blends_levels {
            keys += &format!(
                ", mip = '{}', bias = {}, min_lod = {}, max_lod = {}",
                filter(blends),
                self.pick(&[0.0, 0.0, 0.125, -1.0, 1.125]),
                self.pick(&[0.0, 0.0, 0.0, 0.875]),
                self.pick(&[15.0, 15.0, 2.0, 1.375]),
            );
        }
        if has_swizzle {
            let swizzle = (0..4).map(|_| self.pick(&['r', 'g', 'b', 'a', '0', '1']));
            keys += &format!(", swizzle = '{}'", String::from_iter(swizzle));
        }
        keys
    }
}
