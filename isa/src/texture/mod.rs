//! Image and sampler descriptors of both families, for images whose texels lie row by row.
//!
//! The fields' places are those of Mesa's `gfx6.json`, `r600d.h` and `evergreend.h`.

mod descriptor;
mod image;
mod named;
mod sampler;
mod texels;
pub mod tiling;

pub use image::{Image, Level, Shape};
pub use named::NamedFormat;
pub use sampler::{Border, Filter, Sampler, Wrap};
pub use texels::{Number, Packing, Texels, X24_8_32_FLOAT};

/// A kind of image or sampler that a chip lacks or that this module does not cover, by name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct OtherKind(String);

#[cfg(test)]
mod tests;
