//! The formats that launch files name, as WebGPU spells them.

use super::{Number, Packing, Texels};
use crate::format::Format;

/// A format with its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedFormat {
    /// WebGPU's name, where it has the format.
    pub name: &'static str,
    /// How it lies in memory.
    pub texels: Texels,
    /// For red, green, blue and alpha: a channel of the texel from 0 to 3, or 4 for zero or 5 for one.
    pub select: [u8; 4],
}

const RGBA: [u8; 4] = [0, 1, 2, 3];
const BGRA: [u8; 4] = [2, 1, 0, 3];

macro_rules! packing {
    ([$($width:literal),*]) => {
        Packing::Channels(Format::with_widths(&[$($width),*]))
    };
    (($($other:tt)*)) => {
        Packing::$($other)*
    };
}

macro_rules! named {
    ($($name:literal $packing:tt $number:ident $order:ident;)*) => {
        &[$(Self::new($name, packing!($packing), Number::$number, $order)),*]
    };
}

impl NamedFormat {
    /// Every one. Those of twelve bytes are for buffers alone.
    pub const ALL: &'static [Self] = named! {
        "r8unorm"              [8]               Unorm  RGBA;
        "r8snorm"              [8]               Snorm  RGBA;
        "r8uint"               [8]               Uint   RGBA;
        "r8sint"               [8]               Sint   RGBA;
        "rg8unorm"             [8, 8]            Unorm  RGBA;
        "rg8snorm"             [8, 8]            Snorm  RGBA;
        "rg8uint"              [8, 8]            Uint   RGBA;
        "rg8sint"              [8, 8]            Sint   RGBA;
        "rgba8unorm"           [8, 8, 8, 8]      Unorm  RGBA;
        "rgba8unorm-srgb"      [8, 8, 8, 8]      Srgb   RGBA;
        "rgba8snorm"           [8, 8, 8, 8]      Snorm  RGBA;
        "rgba8uint"            [8, 8, 8, 8]      Uint   RGBA;
        "rgba8sint"            [8, 8, 8, 8]      Sint   RGBA;
        "r16unorm"             [16]              Unorm  RGBA;
        "r16snorm"             [16]              Snorm  RGBA;
        "r16uint"              [16]              Uint   RGBA;
        "r16sint"              [16]              Sint   RGBA;
        "r16float"             [16]              Float  RGBA;
        "rg16unorm"            [16, 16]          Unorm  RGBA;
        "rg16snorm"            [16, 16]          Snorm  RGBA;
        "rg16uint"             [16, 16]          Uint   RGBA;
        "rg16sint"             [16, 16]          Sint   RGBA;
        "rg16float"            [16, 16]          Float  RGBA;
        "rgba16unorm"          [16, 16, 16, 16]  Unorm  RGBA;
        "rgba16snorm"          [16, 16, 16, 16]  Snorm  RGBA;
        "rgba16uint"           [16, 16, 16, 16]  Uint   RGBA;
        "rgba16sint"           [16, 16, 16, 16]  Sint   RGBA;
        "rgba16float"          [16, 16, 16, 16]  Float  RGBA;
        "r32uint"              [32]              Uint   RGBA;
        "r32sint"              [32]              Sint   RGBA;
        "r32float"             [32]              Float  RGBA;
        "rg32uint"             [32, 32]          Uint   RGBA;
        "rg32sint"             [32, 32]          Sint   RGBA;
        "rg32float"            [32, 32]          Float  RGBA;
        "rgb32uint"            [32, 32, 32]      Uint   RGBA;
        "rgb32sint"            [32, 32, 32]      Sint   RGBA;
        "rgb32float"           [32, 32, 32]      Float  RGBA;
        "rgba32uint"           [32, 32, 32, 32]  Uint   RGBA;
        "rgba32sint"           [32, 32, 32, 32]  Sint   RGBA;
        "rgba32float"          [32, 32, 32, 32]  Float  RGBA;
        "bgra8unorm"           [8, 8, 8, 8]      Unorm  BGRA;
        "bgra8unorm-srgb"      [8, 8, 8, 8]      Srgb   BGRA;
        "b5g6r5unorm"          [5, 6, 5]         Unorm  BGRA;
        "bgr5a1unorm"          [5, 5, 5, 1]      Unorm  BGRA;
        "bgra4unorm"           [4, 4, 4, 4]      Unorm  BGRA;
        "rgb10a2unorm"         [10, 10, 10, 2]   Unorm  RGBA;
        "rgb10a2uint"          [10, 10, 10, 2]   Uint   RGBA;
        "rg11b10ufloat"        [11, 11, 10]      Float  RGBA;
        "rgb9e5ufloat"         (SharedExponent)  Float  RGBA;
        "depth16unorm"         [16]              Unorm  RGBA;
        "depth32float"         [32]              Float  RGBA;
        "stencil8"             [8]               Uint   RGBA;
        "bc1-rgba-unorm"       (Blocks(1))       Unorm  RGBA;
        "bc1-rgba-unorm-srgb"  (Blocks(1))       Srgb   RGBA;
        "bc2-rgba-unorm"       (Blocks(2))       Unorm  RGBA;
        "bc2-rgba-unorm-srgb"  (Blocks(2))       Srgb   RGBA;
        "bc3-rgba-unorm"       (Blocks(3))       Unorm  RGBA;
        "bc3-rgba-unorm-srgb"  (Blocks(3))       Srgb   RGBA;
        "bc4-r-unorm"          (Blocks(4))       Unorm  RGBA;
        "bc4-r-snorm"          (Blocks(4))       Snorm  RGBA;
        "bc5-rg-unorm"         (Blocks(5))       Unorm  RGBA;
        "bc5-rg-snorm"         (Blocks(5))       Snorm  RGBA;
        "bc6h-rgb-ufloat"      (Blocks(6))       Unorm  RGBA;
        "bc6h-rgb-float"       (Blocks(6))       Snorm  RGBA;
        "bc7-rgba-unorm"       (Blocks(7))       Unorm  RGBA;
        "bc7-rgba-unorm-srgb"  (Blocks(7))       Srgb   RGBA;
    };

    const fn new(name: &'static str, packing: Packing, number: Number, order: [u8; 4]) -> Self {
        let texels = Texels { packing, number };
        let mut select = [4, 4, 4, 5];
        let mut channel = 0;
        while channel < texels.channels() {
            select[channel] = order[channel];
            channel += 1;
        }
        Self {
            name,
            texels,
            select,
        }
    }

    /// The one with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|it| it.name == name)
    }
}
