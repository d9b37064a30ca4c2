//! How an element's channels lie in memory, for buffers, vertices and textures of both families.

use crate::r600::DataFormat::{self, *};

/// One layout, with the number that each family gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The bits of each channel, from the lowest up.
    pub widths: &'static [u32],
    /// The data format of gfx6 and gfx7, where their buffers have it.
    pub si: Option<u8>,
    /// The same where their images have it.
    pub(crate) si_image: Option<u8>,
    r600: DataFormat,
    r600_float: Option<DataFormat>,
}

macro_rules! formats {
    ($($widths:tt $si:expr, $r600:ident, $float:expr;)*) => {
        &[$(Format {
            widths: &$widths,
            si: of_buffers($si),
            si_image: $si,
            r600: $r600,
            r600_float: $float,
        }),*]
    };
}

/// A buffer's descriptor has four bits for the data format.
const fn of_buffers(number: Option<u8>) -> Option<u8> {
    match number {
        Some(0..16) => number,
        _ => None,
    }
}

/// Widths; gfx6's number; the R600 family's for integers, and for floats.
const FORMATS: &[Format] = formats! {
    [8]              Some(1),  Bits8,           None;
    [16]             Some(2),  Bits16,          Some(Float16);
    [8, 8]           Some(3),  Bits8_8,         None;
    [32]             Some(4),  Bits32,          Some(Float32);
    [16, 16]         Some(5),  Bits16_16,       Some(Float16_16);
    [11, 11, 10]     Some(6),  Bits10_11_11,    Some(Float10_11_11);
    [10, 11, 11]     Some(7),  Bits11_11_10,    Some(Float11_11_10);
    [2, 10, 10, 10]  Some(8),  Bits10_10_10_2,  None;
    [10, 10, 10, 2]  Some(9),  Bits2_10_10_10,  None;
    [8, 8, 8, 8]     Some(10), Bits8_8_8_8,     None;
    [32, 32]         Some(11), Bits32_32,       Some(Float32_32);
    [16, 16, 16, 16] Some(12), Bits16_16_16_16, Some(Float16_16_16_16);
    [32, 32, 32]     Some(13), Bits32_32_32,    Some(Float32_32_32);
    [32, 32, 32, 32] Some(14), Bits32_32_32_32, Some(Float32_32_32_32);
    [4, 4]           Some(57), Bits4_4,         None;
    [2, 3, 3]        None,     Bits3_3_2,       None;
    [8, 8, 8]        None,     Bits8_8_8,       None;
    [5, 6, 5]        Some(16), Bits5_6_5,       None;
    [5, 5, 6]        Some(58), Bits6_5_5,       None;
    [5, 5, 5, 1]     Some(17), Bits1_5_5_5,     None;
    [1, 5, 5, 5]     Some(18), Bits5_5_5_1,     None;
    [4, 4, 4, 4]     Some(19), Bits4_4_4_4,     None;
    [24, 8]          Some(20), Bits8_24,        None;
    [8, 24]          Some(21), Bits24_8,        None;
    [16, 16, 16]     None,     Bits16_16_16,    Some(Float16_16_16);
};

impl Format {
    /// A depth, a byte of stencil and padding. A texture of the R600 family calls it `X24_8_32_FLOAT`.
    pub(crate) const DEPTH_AND_STENCIL: Self = Self {
        widths: &[32, 8, 24],
        si: None,
        si_image: None,
        r600: Bits32_32,
        r600_float: None,
    };

    /// The one whose channels have these `widths`, which must exist.
    pub const fn with_widths(widths: &[u32]) -> &'static Self {
        let mut row = 0;
        loop {
            let own = FORMATS[row].widths;
            let mut same = 0;
            while same < own.len() && same < widths.len() && own[same] == widths[same] {
                same += 1;
            }
            if same == own.len() && same == widths.len() {
                return &FORMATS[row];
            }
            row += 1;
        }
    }

    /// The one that gfx6 and gfx7 give this number in an image's descriptor.
    pub fn of_si_image(number: u8) -> Option<&'static Self> {
        FORMATS.iter().find(|it| it.si_image == Some(number))
    }

    /// Whether its channels can be floats.
    pub(crate) fn has_floats(&self) -> bool {
        self.r600_float.is_some()
    }

    /// The one that gfx6 and gfx7 give this number.
    pub fn of_si(number: u8) -> Option<&'static Self> {
        FORMATS.iter().find(|it| it.si == Some(number))
    }

    /// The one that the R600 family gives this number, and whether that means floats.
    pub fn of_r600(data: DataFormat) -> Option<(&'static Self, bool)> {
        let mut formats = FORMATS.iter();
        let found = formats.find(|it| it.r600 == data || it.r600_float == Some(data))?;
        Some((found, found.r600 != data))
    }

    /// The one whose `channels` all have this many `bits`.
    pub fn uniform(channels: usize, bits: u32) -> Option<&'static Self> {
        let is_uniform = |it: &&Self| it.widths.iter().all(|&width| width == bits);
        let mut formats = FORMATS.iter().filter(is_uniform);
        formats.find(|it| it.widths.len() == channels)
    }

    /// Its number on the R600 family.
    pub fn r600(&self, is_float: bool) -> DataFormat {
        self.r600_float.filter(|_| is_float).unwrap_or(self.r600)
    }
}
