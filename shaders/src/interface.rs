//! What a shader asks of a launch or a draw, and what it is told of the shader beside it.

use std::collections::BTreeMap;

use wavestep_ir::Type;

use crate::Number;

/// What a shader expects at a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// A uniform or storage buffer of at least this many bytes.
    Buffer(u32),
    /// A texture.
    Texture,
    /// A sampler that is bound apart from any texture.
    Sampler,
}

/// A scalar, vector or matrix that a launch can give by name.
#[derive(Clone, Debug)]
pub struct Uniform {
    /// As OpenGL names it, such as `lights[1].color`.
    pub name: String,
    /// Its buffer's binding, or `None` for the push constants.
    pub binding: Option<u32>,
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
    /// The bindings that it uses, each with its variable's name.
    pub resources: BTreeMap<u32, (String, Resource)>,
    /// One more than the last binding that the source declares.
    pub bindings: u32,
    /// The size of its push constants.
    pub push_bytes: u32,
    /// The locations of its attributes, or of the values that it interpolates.
    pub inputs: Vec<u32>,
    /// The members of its uniform blocks and push constants, and its loose uniforms.
    pub uniforms: Vec<Uniform>,
    /// A vertex shader's outputs, or a fragment shader's inputs, by name.
    pub varyings: BTreeMap<String, Varying>,
    /// The binding of each buffer and texture that it declares, by name.
    pub named_bindings: BTreeMap<String, u32>,
    /// The location of each attribute that it declares, by name.
    pub attributes: BTreeMap<String, u32>,
    /// Each name and id of its specialization constants.
    pub constants: Vec<String>,
}

/// Where the variables go whose declarations do not say. The others keep their places.
#[derive(Clone, Debug, Default)]
pub struct Linkage {
    /// For a vertex shader, the fragment shader's inputs.
    pub varyings: BTreeMap<String, Varying>,
    /// The location of an attribute, by name.
    pub attributes: BTreeMap<String, u32>,
    /// The binding of a block or a texture, by name.
    pub bindings: BTreeMap<String, u32>,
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
        binding: Option<u32>,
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
