//! A sampler, and its descriptor in each generation.

use super::OtherKind;
use super::descriptor::ABSENT;
use crate::bits::{Bits, in_dword};
use crate::{Chip, Generation};

/// What lies beyond an image's edge, in the order of both families' numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrap {
    /// The image again.
    Repeat,
    /// Its mirror image.
    Mirror,
    /// The last texel.
    Clamp,
    /// One mirror image below zero, and then the last texel.
    MirrorClamp,
    /// The coordinate stops at the edge, where a linear filter is half the border.
    HalfBorder,
    /// One mirror image below zero, and then that.
    MirrorHalfBorder,
    /// The border.
    Border,
    /// One mirror image below zero, and then the border.
    MirrorBorder,
}

/// The colour beyond an image's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Border {
    /// 0, 0, 0, 0.
    TransparentBlack,
    /// 0, 0, 0, 1.
    OpaqueBlack,
    /// 1, 1, 1, 1.
    OpaqueWhite,
    /// This entry of a table. On the R600 family each sampler has its own, and this reads as 0.
    Register(u16),
}

/// How neighbouring texels, or levels, are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// The nearest is taken.
    Nearest,
    /// They are blended.
    Linear,
}

/// How an image is sampled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampler {
    /// For each axis.
    pub wrap: [Wrap; 3],
    /// Where a texel is larger than a pixel, and where it is smaller.
    pub filters: [Filter; 2],
    /// Between a volume's slices. `None` is the same as within them.
    pub depth_filter: Option<Filter>,
    /// `None` uses the first level alone.
    pub mip_filter: Option<Filter>,
    /// The least and greatest level of detail.
    pub levels: [f32; 2],
    /// What is added to the level of detail.
    pub bias: f32,
    /// Whether a comparison passes where the reference is less than, equal to and greater than the texel.
    pub compare: [bool; 3],
    /// The colour of the border.
    pub border: Border,
    /// The most probes of a sample: 1, 2, 4, 8 or 16. Others round down.
    pub anisotropy: u32,
    /// On gfx6 and gfx7, whether coordinates count texels. The R600 family's instructions say that.
    pub unnormalized: bool,
    /// Whether a cube is filtered across its edges. Before Evergreen it always is.
    pub seamless: bool,
    /// Whether normalized bytes are read as sRGB.
    pub degamma: bool,
}

/// Where one generation keeps a sampler's fields.
struct SamplerFields {
    /// The first of two, with the bit that makes it anisotropic.
    filter: (Bits, u32),
    /// The filter between levels follows it.
    depth_filter: Bits,
    /// The first of two.
    level: Bits,
    bias: Bits,
    /// The fraction bits of the last two.
    fraction: u32,
    compare: Bits,
    border: Bits,
    border_entry: Bits,
    anisotropy: Bits,
    unnormalized: Bits,
    seams: Bits,
    degamma: Bits,
    reduction: Bits,
    valid: Bits,
}

const SI_SAMPLER: SamplerFields = SamplerFields {
    filter: (in_dword(2, 20, 2), 2),
    depth_filter: in_dword(2, 24, 2),
    level: in_dword(1, 0, 12),
    bias: in_dword(2, 0, 14),
    fraction: 8,
    compare: in_dword(0, 12, 3),
    border: in_dword(3, 30, 2),
    border_entry: in_dword(3, 0, 12),
    anisotropy: in_dword(0, 9, 3),
    unnormalized: in_dword(0, 15, 1),
    seams: in_dword(0, 28, 1),
    degamma: in_dword(0, 20, 1),
    reduction: in_dword(0, 29, 2),
    valid: ABSENT,
};

const R600_SAMPLER: SamplerFields = SamplerFields {
    filter: (in_dword(0, 9, 3), 4),
    depth_filter: in_dword(0, 15, 2),
    level: in_dword(1, 0, 10),
    bias: in_dword(1, 20, 12),
    fraction: 6,
    compare: in_dword(0, 26, 3),
    border: in_dword(0, 22, 2),
    border_entry: ABSENT,
    anisotropy: in_dword(0, 19, 3),
    unnormalized: ABSENT,
    seams: ABSENT,
    degamma: in_dword(2, 13, 1),
    reduction: ABSENT,
    valid: in_dword(2, 31, 1),
};

const EVERGREEN_SAMPLER: SamplerFields = SamplerFields {
    filter: (in_dword(0, 9, 2), 2),
    depth_filter: in_dword(0, 13, 2),
    level: in_dword(1, 0, 12),
    bias: in_dword(2, 0, 14),
    fraction: 8,
    compare: in_dword(0, 22, 3),
    border: in_dword(0, 20, 2),
    anisotropy: in_dword(0, 17, 3),
    seams: in_dword(2, 29, 1),
    degamma: in_dword(2, 21, 1),
    ..R600_SAMPLER
};

const WRAP: Bits = in_dword(0, 0, 3);
const WRAPS: [Wrap; 8] = [
    Wrap::Repeat,
    Wrap::Mirror,
    Wrap::Clamp,
    Wrap::MirrorClamp,
    Wrap::HalfBorder,
    Wrap::MirrorHalfBorder,
    Wrap::Border,
    Wrap::MirrorBorder,
];
const FILTERS: [Filter; 2] = [Filter::Nearest, Filter::Linear];
const BORDERS: [Border; 3] = [
    Border::TransparentBlack,
    Border::OpaqueBlack,
    Border::OpaqueWhite,
];
const MAX_ANISOTROPY: u32 = 16;

fn fields(chip: Chip) -> &'static SamplerFields {
    match chip.generation() {
        Generation::R600 | Generation::R700 => &R600_SAMPLER,
        Generation::Evergreen | Generation::Cayman => &EVERGREEN_SAMPLER,
        Generation::Gfx6 | Generation::Gfx7 => &SI_SAMPLER,
    }
}

impl Sampler {
    /// A sampler that treats every axis alike, and reaches every level.
    pub fn new(wrap: Wrap, filter: Filter, mip_filter: Option<Filter>) -> Self {
        Self {
            wrap: [wrap; 3],
            filters: [filter; 2],
            depth_filter: None,
            mip_filter,
            levels: [0.0, 15.0],
            bias: 0.0,
            compare: [false; 3],
            border: Border::TransparentBlack,
            anisotropy: 1,
            unnormalized: false,
            seamless: true,
            degamma: false,
        }
    }

    /// Its descriptor, with the levels and the bias brought within their fields. The R600 family
    /// does not use the last word.
    pub fn to_words(&self, chip: Chip) -> [u32; 4] {
        let fields = fields(chip);
        let fixed = |value: f32| (value * (1 << fields.fraction) as f32) as i32;
        let level = |at: usize| fixed(self.levels[at]).clamp(0, fields.level.max() as i32) as u32;
        let most_bias = fields.bias.max() as i32 / 2;
        let bias = fixed(self.bias).clamp(!most_bias, most_bias) as u32;
        let ratio = self.anisotropy.clamp(1, MAX_ANISOTROPY).ilog2();
        let filter = |at: usize| self.filters[at] as u32 + fields.filter.1 * u32::from(ratio > 0);
        let optional = |filter: Option<Filter>| filter.map_or(0, |it| it as u32 + 1);
        let compare = (0..3).map(|at| u32::from(self.compare[at]) << at).sum();
        let border = BORDERS.iter().position(|&it| it == self.border);
        let entry = match self.border {
            Border::Register(entry) => entry.into(),
            _ => 0,
        };
        let values = [
            (WRAP, self.wrap[0] as u32),
            (WRAP.nth(1), self.wrap[1] as u32),
            (WRAP.nth(2), self.wrap[2] as u32),
            (fields.filter.0, filter(0)),
            (fields.filter.0.nth(1), filter(1)),
            (fields.depth_filter, optional(self.depth_filter)),
            (fields.depth_filter.nth(1), optional(self.mip_filter)),
            (fields.level, level(0)),
            (fields.level.nth(1), level(1)),
            (fields.bias, bias),
            (fields.compare, compare),
            (fields.border, border.unwrap_or(BORDERS.len()) as u32),
            (fields.border_entry, entry),
            (fields.anisotropy, ratio),
            (fields.unnormalized, self.unnormalized.into()),
            (fields.seams, (!self.seamless).into()),
            (fields.degamma, self.degamma.into()),
            (fields.valid, 1),
        ];
        let mut words = [0; 4];
        for (field, value) in values {
            field.write(&mut words, value);
        }
        words
    }

    /// Reads a descriptor.
    pub fn from_words(words: &[u32; 4], chip: Chip) -> Result<Self, OtherKind> {
        let fields = fields(chip);
        let get = |field: Bits| field.read(words);
        if get(fields.reduction) != 0 {
            return Err(OtherKind(
                "a filter that takes the least or greatest".into(),
            ));
        }
        let filter = |number: u32| {
            let filter = FILTERS.get(number as usize).copied();
            filter.ok_or_else(|| OtherKind("a cubic filter".into()))
        };
        let optional = |field: Bits| get(field).checked_sub(1).map(filter).transpose();
        let (first_filter, anisotropic) = fields.filter;
        let [magnify, minify] = [0, 1].map(|at| get(first_filter.nth(at)));
        let one = (1 << fields.fraction) as f32;
        let spare = 32 - fields.bias.width;
        let border = BORDERS.get(get(fields.border) as usize).copied();
        let ratio = get(fields.anisotropy) * u32::from(minify & anisotropic != 0);
        Ok(Self {
            wrap: [0, 1, 2].map(|at| WRAPS[get(WRAP.nth(at)) as usize]),
            filters: [
                filter(magnify & !anisotropic)?,
                filter(minify & !anisotropic)?,
            ],
            depth_filter: optional(fields.depth_filter)?,
            mip_filter: optional(fields.depth_filter.nth(1))?,
            levels: [0, 1].map(|at| get(fields.level.nth(at)) as f32 / one),
            bias: ((get(fields.bias) << spare) as i32 >> spare) as f32 / one,
            compare: [0, 1, 2].map(|at| get(fields.compare) >> at & 1 != 0),
            border: border.unwrap_or(Border::Register(get(fields.border_entry) as u16)),
            anisotropy: MAX_ANISOTROPY.min(1 << ratio),
            unnormalized: get(fields.unnormalized) != 0,
            seamless: get(fields.seams) == 0,
            degamma: get(fields.degamma) != 0,
        })
    }
}
