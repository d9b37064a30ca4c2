//! What a shader asks of a launch or a draw, and what it is told of the shader beside it.

use std::collections::{BTreeMap, BTreeSet};

use wavestep_ir::Type;
use wavestep_ir::image::Dim;

use crate::Number;

/// Where a launch or a draw binds a resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Binding {
    /// The descriptor set, which WGSL calls a group.
    pub set: u32,
    /// Its number in that.
    pub number: u32,
    /// Its index in an array of resources.
    pub element: u32,
}

impl Binding {
    /// The one with this number in set 0.
    pub const fn new(number: u32) -> Self {
        Self {
            set: 0,
            number,
            element: 0,
        }
    }
}

impl std::fmt::Display for Binding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.element > 0 {
            write!(f, "element {} of ", self.element)?;
        }
        write!(f, "binding {}", self.number)?;
        if self.set > 0 {
            write!(f, " of set {}", self.set)?;
        }
        Ok(())
    }
}

/// What the channels of a texel, an attribute or a colour are to a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channels {
    /// Floats, whatever memory holds.
    Float,
    /// Signed integers.
    Signed,
    /// Unsigned integers.
    Unsigned,
}

/// The type that a shader declares for a texture or a storage image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureType {
    /// `None` for a buffer of texels, which has a buffer's descriptor.
    pub dim: Option<Dim>,
    /// Whether it has layers, or for [`Dim::Cube`] several cubes.
    pub is_array: bool,
    /// What its texels are read or written as.
    pub channels: Channels,
    /// Whether its type is one of depths, or the shader compares with it.
    pub is_depth: bool,
    /// Whether it is a storage image.
    pub is_storage: bool,
    /// Whether it is a subpass's input, and so is read at each pixel's own place.
    pub is_attachment: bool,
    /// WebGPU's name for the format that it declares, such as `rgba8unorm`.
    pub format: Option<&'static str>,
}

/// What a shader expects at a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    /// A uniform or storage buffer of at least this many bytes.
    Buffer(u32),
    /// A texture or a storage image, perhaps with a sampler in the same slot.
    Texture(TextureType),
    /// A sampler that is bound apart from any texture, and whether the shader compares with it.
    Sampler(bool),
}

/// A resource that an entry point uses.
#[derive(Clone, Debug)]
pub struct Resource {
    /// That of its variable.
    pub name: String,
    /// What it is.
    pub kind: ResourceKind,
    /// Its place in the [table](wavestep_ir::shader::table). A compute shader's buffer in set 0 has
    /// none, unless it is in an array: that is the kernel's argument with its binding's number.
    pub slot: Option<u32>,
    /// Whether the entry point may store to it.
    pub is_written: bool,
    /// Whether it is a later element of an array that a variable indexes, and so need not be bound.
    pub is_optional: bool,
}

/// A scalar, vector or matrix that a launch can give by name.
#[derive(Clone, Debug)]
pub struct Uniform {
    /// As OpenGL names it, such as `lights[1].color`.
    pub name: String,
    /// Its buffer's binding, or `None` for the push constants.
    pub binding: Option<Binding>,
    /// Where each scalar lies in that, a matrix's column by column.
    pub offsets: Vec<u32>,
    /// That of its scalars. A boolean takes a word.
    pub ty: Type,
    /// The bits of each scalar that its declaration gives it, if that has any.
    pub initial: Vec<u64>,
    /// Whether it is declared outside any block, so that only its name can give it a value.
    pub is_loose: bool,
}

/// Where a variable lies that passes from the vertex shader to the fragment shader.
#[derive(Clone, Debug)]
pub struct Varying {
    /// The locations that it takes.
    pub locations: std::ops::Range<u32>,
    /// Whether its declaration says so.
    pub is_explicit: bool,
    /// Whether the fragment shader reads it.
    pub is_read: bool,
}

/// What an entry point asks of a launch or a draw.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// Those that it uses. Its loose uniforms are one, which has no name.
    pub resources: BTreeMap<Binding, Resource>,
    /// One more than the last binding that the source declares in set 0.
    pub bindings: u32,
    /// The size of its push constants.
    pub push_bytes: u32,
    /// The locations of its attributes, or of the values that it interpolates.
    pub inputs: Vec<u32>,
    /// The members of its uniform blocks and push constants, and its loose uniforms.
    pub uniforms: Vec<Uniform>,
    /// A vertex shader's outputs, or a fragment shader's inputs, by name.
    pub varyings: BTreeMap<String, Varying>,
    /// The binding of each resource that it declares, by name. An array has that of its first element.
    pub named_bindings: BTreeMap<String, Binding>,
    /// The location of each attribute that it declares, by name.
    pub attributes: BTreeMap<String, u32>,
    /// Each name and id of its specialization constants.
    pub constants: Vec<String>,
    /// The `inputs` that it reads as integers, by location.
    pub integer_inputs: BTreeMap<u32, Channels>,
    /// The [targets](wavestep_ir::shader::target) to which it exports integers, and a bit for each such channel.
    pub integer_outputs: BTreeMap<u32, u8>,
    /// The colour targets whose integers are signed.
    pub signed_targets: BTreeSet<u32>,
    /// How many clip distances it exports, and then cull distances.
    pub distances: [u32; 2],
    /// The location at which a fragment shader reads its place within a point. It is not among `inputs`.
    pub point_coordinate: Option<u32>,
    /// Likewise for the number of its primitive, which is flat.
    pub primitive_number: Option<u32>,
    /// Whether a fragment shader runs once for each sample.
    pub is_per_sample: bool,
    /// Whether it asks for the tests of depth and stencil to come before it.
    pub tests_early: bool,
    /// Whether colour 1 is the second source for blending colour 0.
    pub has_second_source: bool,
}

/// Where the variables go whose declarations do not say. The others keep their places.
#[derive(Clone, Debug, Default)]
pub struct Linkage {
    /// For a vertex shader, the fragment shader's inputs.
    pub varyings: BTreeMap<String, Varying>,
    /// The location of an attribute, by name.
    pub attributes: BTreeMap<String, u32>,
    /// The binding of a block or a texture, by name.
    pub bindings: BTreeMap<String, Binding>,
    /// How many elements are bound of each array of resources, by the binding of its first.
    pub lengths: BTreeMap<Binding, u32>,
    /// A bit for each location whose attribute is fetched by instance.
    pub instanced: u32,
    /// Whether no points are drawn, so that their size need not be exported.
    pub ignores_point_size: bool,
}

impl Number {
    /// Its bits as a scalar of this type, signed or not, if it fits.
    pub fn bits(self, ty: Type) -> Option<u64> {
        let float = match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        };
        match (self, ty) {
            (_, Type::F16) => Some(half::f16::from_f64(float).to_bits().into()),
            (_, Type::F32) => Some((float as f32).to_bits().into()),
            (_, Type::F64) => Some(float.to_bits()),
            (Self::Integer(value), Type::BOOL) => Some((value != 0).into()),
            (Self::Integer(value), _) => {
                let width = crate::emit::width(ty);
                let fits = (-1 << (width - 1)..1 << width).contains(&value);
                fits.then_some(value as u64 & u64::MAX >> (64 - width))
            }
            (Self::Float(_), _) => None,
        }
    }
}

impl Uniform {
    /// A block's member at `offset`, with the place and type of each of its scalars.
    pub(crate) fn new(
        name: &str,
        binding: Option<Binding>,
        offset: u32,
        leaves: &[(u32, Type)],
    ) -> Self {
        Self {
            name: name.into(),
            binding,
            offsets: leaves
                .iter()
                .map(|it| offset.saturating_add(it.0))
                .collect(),
            ty: leaves[0].1,
            initial: Vec::new(),
            is_loose: false,
        }
    }

    /// The bytes that each scalar takes.
    pub fn scalar_bytes(&self) -> usize {
        crate::emit::stored_bytes(self.ty) as usize
    }
}
