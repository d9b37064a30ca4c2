//! Makes up the textures and samplers of a shader.

use wavestep_ir::image::{Dim, ImageCall, ImageOp};
use wavestep_ir::{Module, Op};
use wavestep_isa::texture::{NamedFormat, Number};
use wavestep_shaders::{Binding, Channels, TextureType};

use crate::driver::link;
use crate::driver::texture::dimension_of;
use crate::launch::texture::Dimension;

/// No smaller than the picture, which an attachment is read all over.
const SIDE: u32 = 16;

/// What launches try in turn. Each list's length is prime, so that all pairs come up.
const SAMPLERS: [&str; 7] = [
    r#"filter = "nearest""#,
    r#"wrap = "clamp""#,
    r#"mip = "linear""#,
    r#"filter = "nearest", mip = "nearest", wrap = "mirror""#,
    r#"wrap = "mirror", compare = "greater""#,
    r#"mip = "nearest", wrap = "clamp", max_lod = 2"#,
    r#"wrap = "border", border = "opaque-white""#,
];
const COLORS: [&str; 5] = [
    "rgba32float",
    "rgba16float",
    "rgba8unorm",
    "rgb10a2unorm",
    "rgba8unorm-srgb",
];
const DEPTHS: [&str; 3] = ["depth32float", "depth32float", "depth16unorm"];

fn in_turn(choices: &[&'static str], turn: usize) -> &'static str {
    choices[turn % choices.len()]
}

pub(super) struct Texture {
    pub binding: Binding,
    pub ty: TextureType,
    /// Whether the launch must say that it is stored to, since its program declares nothing.
    pub is_writable: bool,
}

pub(super) fn sampler(binding: Binding, turn: usize) -> String {
    format!(
        "{{ {}, {} }}",
        link::keys(binding),
        in_turn(&SAMPLERS, turn)
    )
}

impl Texture {
    /// One that suits the first image intrinsic of a module, and can be stored to if any stores.
    pub fn for_intrinsics(binding: u32, module: &Module) -> Self {
        let insts = module
            .functions
            .values()
            .flat_map(|it| it.insts().map(move |value| &it[value]));
        let calls = insts.filter_map(|inst| match inst.op {
            Op::Intrinsic(intrinsic) => Some((intrinsic.image()?, inst.ty)),
            _ => None,
        });
        let calls = Vec::from_iter(calls);
        let atomic = calls
            .iter()
            .find(|it| matches!(it.0.op, ImageOp::Atomic(_)));
        let format = atomic.map(|it| {
            if module.types.size(it.1) == 8 {
                "rg32uint"
            } else {
                "r32uint"
            }
        });
        let stores = |it: &(ImageCall, _)| it.0.effect() == wavestep_ir::Effect::Writes;
        let ty = TextureType {
            dim: Some(calls.first().map_or(Dim::D2, |it| it.0.dim)),
            is_array: false,
            channels: Channels::Float,
            is_depth: false,
            is_storage: false,
            is_attachment: false,
            format,
        };
        Self {
            binding: Binding::new(binding),
            ty,
            is_writable: calls.iter().any(stores),
        }
    }

    /// Its entry in a launch file.
    pub fn entry(&self, turn: usize) -> String {
        let is_sampled = !self.ty.is_storage && !self.is_writable && self.ty.dim.is_some();
        let format = self.ty.format.unwrap_or(match self.ty.channels {
            _ if self.ty.is_depth => in_turn(&DEPTHS, turn),
            Channels::Float if is_sampled => in_turn(&COLORS, turn),
            Channels::Float => "rgba32float",
            Channels::Signed => "rgba32sint",
            Channels::Unsigned => "rgba32uint",
        });
        let dimension = dimension_of(self.ty);
        let size = match dimension {
            Dimension::D1 | Dimension::Buffer => [4 * SIDE, 1, 1],
            Dimension::D1Array => [SIDE, 1, 4],
            Dimension::D2 => [SIDE, SIDE, 1],
            Dimension::D3 | Dimension::D2Array => [SIDE, SIDE, 4],
            Dimension::Cube => [SIDE, SIDE, 6],
            Dimension::CubeArray => [SIDE, SIDE, 12],
        };
        // Integers are often indices.
        let is_integer = NamedFormat::named(format)
            .is_some_and(|it| matches!(it.texels.number, Number::Uint | Number::Sint));
        let range = if is_integer { ", min = 0, max = 7" } else { "" };
        let samples = if self.ty.dim.is_some_and(Dim::is_multisampled) {
            ", samples = 4"
        } else {
            ""
        };
        let writable = if self.is_writable {
            ", writable = true"
        } else {
            ""
        };
        let seed = 1000 * turn
            + (64 * self.binding.set + self.binding.number + 16 * self.binding.element) as usize;
        format!(
            "{{ {}, dimension = \"{}\", format = \"{format}\", size = {size:?}{samples}{writable}, {}, random = {{ seed = {seed}{range} }} }}",
            link::keys(self.binding),
            dimension.name(),
            in_turn(&SAMPLERS, turn),
        )
    }
}
