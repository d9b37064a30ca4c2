//! An image's descriptor in each generation.

use super::image::{ADDRESS_UNIT, aligned_pitch};
use super::tiling::{ArrayMode, Padding, Tiles, macro_tile};
use super::{Image, NamedFormat, OtherKind, Shape, Texels};
use crate::bits::{Bits, in_dword};
use crate::{Chip, Generation};

/// A field that a generation lacks, which reads as zero.
pub(super) const ABSENT: Bits = in_dword(0, 0, 0);

/// Where one generation keeps an image's fields.
struct ImageFields {
    /// With the value of the first shape.
    shape: (Bits, u32),
    /// With the value for linear and aligned.
    tiling: (Bits, u32),
    /// With the value for a texture.
    valid: (Bits, u32),
    address: Bits,
    address_high: Bits,
    mip_address: Bits,
    size: [Bits; 3],
    /// With the texels that it counts in.
    pitch: (Bits, u32),
    data_format: Bits,
    number_format: Bits,
    select: Bits,
    /// The last holds the logarithm of a multisampled image's samples.
    levels: [Bits; 2],
    /// The first of two.
    layer: Bits,
    min_level: Bits,
    pads_first_level: Bits,
}

const SI_IMAGE: ImageFields = ImageFields {
    shape: (in_dword(3, 28, 4), 8),
    tiling: (in_dword(3, 20, 5), 8),
    valid: (ABSENT, 0),
    address: in_dword(0, 0, 32),
    address_high: in_dword(1, 0, 8),
    mip_address: ABSENT,
    size: [in_dword(2, 0, 14), in_dword(2, 14, 14), in_dword(4, 0, 13)],
    pitch: (in_dword(4, 13, 14), 1),
    data_format: in_dword(1, 20, 6),
    number_format: in_dword(1, 26, 4),
    select: in_dword(3, 0, 3),
    levels: [in_dword(3, 12, 4), in_dword(3, 16, 4)],
    layer: in_dword(5, 0, 13),
    min_level: in_dword(1, 8, 12),
    pads_first_level: in_dword(3, 25, 1),
};

const R600_IMAGE: ImageFields = ImageFields {
    shape: (in_dword(0, 0, 3), 0),
    tiling: (in_dword(0, 3, 4), 1),
    valid: (in_dword(6, 30, 2), 2),
    address: in_dword(2, 0, 32),
    address_high: ABSENT,
    mip_address: in_dword(3, 0, 32),
    size: [in_dword(0, 19, 13), in_dword(1, 0, 13), in_dword(1, 13, 13)],
    pitch: (in_dword(0, 8, 11), 8),
    data_format: in_dword(1, 26, 6),
    number_format: in_dword(4, 0, 14),
    select: in_dword(4, 16, 3),
    levels: [in_dword(4, 28, 4), in_dword(5, 0, 4)],
    layer: in_dword(5, 4, 13),
    min_level: ABSENT,
    pads_first_level: ABSENT,
};

const EVERGREEN_IMAGE: ImageFields = ImageFields {
    tiling: (in_dword(1, 28, 4), 1),
    valid: (in_dword(7, 30, 2), 2),
    size: [in_dword(0, 18, 14), in_dword(1, 0, 14), in_dword(1, 14, 13)],
    pitch: (in_dword(0, 6, 12), 8),
    data_format: in_dword(7, 0, 6),
    min_level: in_dword(6, 8, 12),
    ..R600_IMAGE
};

fn fields(chip: Chip) -> &'static ImageFields {
    match chip.generation() {
        Generation::R600 | Generation::R700 => &R600_IMAGE,
        Generation::Evergreen | Generation::Cayman => &EVERGREEN_IMAGE,
        Generation::Gfx6 | Generation::Gfx7 => &SI_IMAGE,
    }
}

/// gfx6 numbers zero and one before the channels, and the R600 family after them.
fn select_code(select: u32, chip: Chip) -> u32 {
    if chip.is_r600_family() {
        select
    } else {
        select ^ 4
    }
}

/// The layers that the field of the depth counts in.
fn depth_unit(shape: Shape) -> u32 {
    if shape == Shape::Cube { 6 } else { 1 }
}

impl Image {
    /// Names what `chip` lacks of it, or what no image can be.
    pub fn check(&self, chip: Chip) -> Result<(), OtherKind> {
        let [width, height, depth] = self.size;
        let most = fields(chip).size.map(|it| it.max() + 1);
        let is_early = chip.predates_evergreen();
        let is_cube = self.shape == Shape::Cube;
        let is_flat = self.shape != Shape::D3 && !self.shape.is_layered();
        let samples: &[u32] = if self.shape.is_multisampled() {
            &[1, 2, 4, 8]
        } else {
            &[1]
        };
        let most_levels = if self.shape.is_multisampled() { 1 } else { 16 };
        let what = if !self.texels.exists_on(chip) {
            let named = NamedFormat::ALL.iter().find(|it| it.texels == self.texels);
            let name = named.map_or("this format", |it| it.name);
            format!("an image of {name}, which {chip} lacks")
        } else if (0..3).any(|axis| !(1..=most[axis]).contains(&self.size[axis])) {
            let [side, _, layers] = most;
            format!(
                "an image of {width} × {height} × {depth}, where {chip} allows from 1 to {side} × {side} × {layers}"
            )
        } else if is_cube && (width != height || depth % 6 != 0) {
            "a cube whose faces are not six squares".into()
        } else if is_cube && depth > 6 && is_early {
            format!("a cube array, which {chip} lacks")
        } else if self.shape.axes() == 1 && height > 1 || is_flat && depth > 1 {
            format!("an image of {width} × {height} × {depth}, which has more axes than its shape")
        } else if !samples.contains(&self.samples) {
            format!("an image of this shape with {} samples", self.samples)
        } else if self.levels[1] >= most_levels {
            format!("an image of this shape with {} levels", self.levels[1] + 1)
        } else {
            return Ok(());
        };
        Err(OtherKind(what))
    }

    /// Its descriptor, if it passes [`Self::check`]. Before Evergreen the last word is not used.
    pub fn to_words(&self, chip: Chip) -> [u32; 8] {
        let fields = fields(chip);
        let [data_format, number_format] = self.texels.numbers(chip);
        let last_level = if self.shape.is_multisampled() {
            self.samples.trailing_zeros()
        } else {
            self.levels[1]
        };
        let depth = self.size[2] / depth_unit(self.shape);
        let pitch = self.pitch * self.texels.block() / fields.pitch.1;
        let values = [
            (fields.shape.0, fields.shape.1 + self.shape as u32),
            fields.tiling,
            fields.valid,
            (fields.address, (self.address / ADDRESS_UNIT) as u32),
            (fields.address_high, (self.address >> 40) as u32),
            (fields.mip_address, (self.mip_address / ADDRESS_UNIT) as u32),
            (fields.size[0], self.size[0].saturating_sub(1)),
            (fields.size[1], self.size[1].saturating_sub(1)),
            (fields.size[2], depth.saturating_sub(1)),
            (fields.pitch.0, pitch.saturating_sub(1)),
            (fields.data_format, data_format),
            (fields.number_format, number_format),
            (fields.levels[0], self.levels[0]),
            (fields.levels[1], last_level),
            (fields.layer, self.layers[0]),
            (fields.layer.nth(1), self.layers[1]),
            (fields.min_level, self.min_level),
        ];
        let mut words = [0; 8];
        for (field, value) in values {
            field.write(&mut words, value);
        }
        for (channel, select) in self.select.into_iter().enumerate() {
            let code = select_code(select.into(), chip);
            fields.select.nth(channel).write(&mut words, code);
        }
        words
    }

    /// The shape that a descriptor gives, whatever its other fields are.
    pub fn shape_of(words: &[u32], chip: Chip) -> Option<Shape> {
        let fields = fields(chip);
        let number = fields.shape.0.read(words).checked_sub(fields.shape.1)?;
        Some(Shape::ALL[number as usize])
    }

    /// For a descriptor with no format, which stands for no image: the select of each channel.
    pub fn unbound(words: &[u32; 8], chip: Chip) -> Option<[u8; 4]> {
        let fields = fields(chip);
        let select = |at| select_code(fields.select.nth(at).read(words), chip) as u8;
        (fields.data_format.read(words) == 0).then(|| [0, 1, 2, 3].map(select))
    }

    /// Reads a descriptor.
    pub fn from_words(words: &[u32; 8], chip: Chip, tiles: Tiles) -> Result<Self, OtherKind> {
        let fields = fields(chip);
        let get = |field: Bits| field.read(words);
        let other = |what: String| Err(OtherKind(what));
        let is_valid = get(fields.valid.0) == fields.valid.1;
        let Some(shape) = Self::shape_of(words, chip).filter(|_| is_valid) else {
            return other("a descriptor that is not an image's".into());
        };
        let tiling = get(fields.tiling.0);
        let mode = ArrayMode::of(chip, tiling);
        let Some(mode) = mode.filter(|&it| it == ArrayMode::Linear || tiles == Tiles::Flat) else {
            return other(format!(
                "an image with tiling mode {tiling}, which is not linear and aligned"
            ));
        };
        let [data, number] = [fields.data_format, fields.number_format].map(get);
        let select = [0, 1, 2, 3].map(|at| select_code(get(fields.select.nth(at)), chip) as u8);
        let Some(texels) = Texels::of_numbers([data, number], select, chip) else {
            return other(format!(
                "an image with data format {data} and number format {number}"
            ));
        };
        let mut size = fields.size.map(|field| get(field) + 1);
        size[2] *= depth_unit(shape);
        if shape == Shape::Cube && size[0] != size[1] {
            return other("a cube whose faces are not squares".into());
        }
        let [base_level, last_level] = fields.levels.map(get);
        let (levels, samples) = if shape.is_multisampled() {
            ([0, 0], 1 << last_level)
        } else {
            ([base_level, last_level.max(base_level)], 1)
        };
        // RADV starts a view of one slice of a volume beyond its depth.
        let base_layer = if shape.is_layered() {
            get(fields.layer)
        } else {
            get(fields.layer).min(size[2] - 1)
        };
        // The field limits a cube's first face, so its others may lie beyond.
        let layers = get(fields.layer.nth(1)).saturating_sub(base_layer) + 1;
        let end = size[2].max(base_layer + 1);
        let last_layer = (base_layer + layers.next_multiple_of(depth_unit(shape))).min(end) - 1;
        let mut image = Self {
            address: mode.start(u64::from(get(fields.address)) * ADDRESS_UNIT, chip)
                + (u64::from(get(fields.address_high)) << 40),
            mip_address: u64::from(get(fields.mip_address)) * ADDRESS_UNIT,
            shape,
            size,
            pitch: ((get(fields.pitch.0) + 1) * fields.pitch.1).div_ceil(texels.block()),
            texels,
            select,
            levels,
            layers: [base_layer, last_layer],
            samples,
            min_level: get(fields.min_level),
            padding: (tiles == Tiles::Flat).then_some(Padding {
                mode,
                macro_tile: macro_tile(words, texels.bytes(), chip),
                pads_first_level: get(fields.pads_first_level) != 0,
                is_r600: chip.is_r600_family(),
                packs_cubes: chip.generation() == Generation::R600,
            }),
        };
        if fields.mip_address == ABSENT {
            image.mip_address = image.level(0).end;
        }
        Ok(image)
    }

    /// Completes gfx6's descriptor of four words, which has one layer and the least pitch.
    pub fn lengthen(short: [u32; 4], chip: Chip) -> [u32; 8] {
        let mut words = [0; 8];
        words[..4].copy_from_slice(&short);
        if let Ok(image) = Self::from_words(&words, chip, Tiles::Flat) {
            let pitch = aligned_pitch(image.size[0], image.texels) * image.texels.block();
            fields(chip).pitch.0.write(&mut words, pitch - 1);
        }
        words
    }
}
