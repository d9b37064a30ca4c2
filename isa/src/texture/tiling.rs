//! How much room a driver leaves for each level of a tiled image.
//!
//! Only that padding is modelled. Within a slice, texels always lie row by row.
//! The rules are those of AMD's address library, and of libdrm for the R600 family.

use crate::{Chip, Generation};

/// What becomes of an image whose descriptor says that it is tiled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tiles {
    /// It is refused, since its texels may really be in the order of tiles.
    #[default]
    Refused,
    /// Only this device writes it, so its texels can lie row by row.
    Flat,
}

/// The hardware's array modes, with their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrayMode {
    /// `ARRAY_LINEAR_ALIGNED`.
    Linear = 1,
    /// `ARRAY_1D_TILED_THIN1`: tiles of 8 × 8.
    Micro = 2,
    /// `ARRAY_2D_TILED_THIN1`: those, spread over pipes and banks.
    Macro = 4,
}

/// How a driver has laid out an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Padding {
    /// That of level 0.
    pub mode: ArrayMode,
    /// The width and height of a macro tile.
    pub macro_tile: [u32; 2],
    /// Whether level 0 is padded to powers of two, as later levels always are.
    pub pads_first_level: bool,
    /// The families align rows differently.
    pub is_r600: bool,
    /// Whether a cube has room for only its six faces, as before R700.
    pub packs_cubes: bool,
}

/// The bytes that go to one pipe before the next. Slices start at their multiples.
const PIPE_INTERLEAVE: u32 = 256;

/// The side of a micro tile, in texels or blocks.
const MICRO_TILE: u32 = 8;

/// `GB_ADDR_CONFIG` of gfx6 and gfx7: two pipes, and rows of 4 KiB in DRAM.
pub const ADDRESS_CONFIG: u32 = 1 | 2 << 28;

/// Every `GB_MACROTILE_MODE`: two banks, each four tiles wide. No smaller one suits all formats.
pub const MACRO_TILE_MODE: u32 = 2;

/// The entry with this index in the kernel's table of tile modes, with its kind of micro tile.
/// Drivers expect each kind at a fixed index. Thick and sparse modes are left out.
fn table_entry(chip: Chip, index: u32) -> Option<(ArrayMode, u32)> {
    const DISPLAY: u32 = 0;
    const THIN: u32 = 1;
    const DEPTH: u32 = 2;
    let depth_micro = if chip.generation() == Generation::Gfx6 {
        4
    } else {
        5
    };
    Some(match index {
        _ if index == depth_micro => (ArrayMode::Micro, DEPTH),
        0..=7 => (ArrayMode::Macro, DEPTH),
        8 => (ArrayMode::Linear, DISPLAY),
        9 => (ArrayMode::Micro, DISPLAY),
        10..=12 => (ArrayMode::Macro, DISPLAY),
        13 => (ArrayMode::Micro, THIN),
        14..=17 => (ArrayMode::Macro, THIN),
        _ => return None,
    })
}

/// The `GB_TILE_MODE` register with this index.
pub fn tile_mode(chip: Chip, index: u32) -> u32 {
    const SPLIT_AT_256_BYTES: u32 = 2 << 11;
    let (mode, kind) = table_entry(chip, index).unwrap_or((ArrayMode::Linear, 0));
    let rest = if chip.generation() == Generation::Gfx6 {
        kind | MACRO_TILE_MODE << 14
    } else {
        kind << 22
    };
    (mode as u32) << 2 | SPLIT_AT_256_BYTES | rest
}

/// The width and height of a macro tile, for the image with this descriptor and texels of so many `bytes`.
pub(super) fn macro_tile(words: &[u32; 8], bytes: u32, chip: Chip) -> [u32; 2] {
    let tiles: [u32; 2] = match chip.generation() {
        // Four banks on one pipe, each with at least 256 bytes.
        Generation::R600 | Generation::R700 => [4 * (4 / bytes).max(1), 1],
        Generation::Evergreen | Generation::Cayman => {
            let [aspect, width, height, banks] =
                [6, 8, 10, 16].map(|low| 1 << (words[7] >> low & 3));
            [width * aspect, (height * 2 * banks / aspect).max(1)]
        }
        // By `MACRO_TILE_MODE`, on two pipes.
        Generation::Gfx6 | Generation::Gfx7 => [8, 2],
    };
    tiles.map(|it| it * MICRO_TILE)
}

impl ArrayMode {
    /// From an index into the table of tile modes, or on the R600 family from the mode's number.
    pub fn of(chip: Chip, number: u32) -> Option<Self> {
        if !chip.is_r600_family() {
            return table_entry(chip, number).map(|it| it.0);
        }
        let mut modes = [Self::Linear, Self::Micro, Self::Macro].into_iter();
        modes.find(|&it| it as u32 == number)
    }

    /// Where a surface starts. On gfx6 and gfx7, the low bits of a macro-tiled one's address choose
    /// its first bank and pipe.
    pub fn start(self, address: u64, chip: Chip) -> u64 {
        if self == Self::Macro && !chip.is_r600_family() {
            address & !0x3ff
        } else {
            address
        }
    }
}

impl Padding {
    /// The elements in a row and the rows in a slice, for a level with so many that have these `bytes`.
    pub(super) fn pad(self, level: u32, [width, height]: [u32; 2], bytes: u32) -> [u32; 2] {
        let fills_a_tile = width >= self.macro_tile[0] && height >= self.macro_tile[1];
        let [across, down] = match self.mode {
            ArrayMode::Macro if level == 0 || fills_a_tile => self.macro_tile,
            ArrayMode::Linear if self.is_r600 => [(PIPE_INTERLEAVE / bytes).max(64), 1],
            ArrayMode::Linear => [(64 / bytes).max(8), 1],
            _ if self.is_r600 => [
                (PIPE_INTERLEAVE / MICRO_TILE / bytes).max(MICRO_TILE),
                MICRO_TILE,
            ],
            _ => [MICRO_TILE; 2],
        };
        let rows = height.next_multiple_of(down);
        if level == 0 {
            return [width, rows];
        }
        let slice_unit = (PIPE_INTERLEAVE / bytes).max(64);
        let mut pitches = (width.next_multiple_of(across)..).step_by(across as usize);
        let pitch = pitches.find(|it| (it * rows).is_multiple_of(slice_unit));
        [pitch.expect("a multiple of the unit comes"), rows]
    }
}
