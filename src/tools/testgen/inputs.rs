//! What an entry takes from a launch: blocks of bytes, and what it reads them as.

use wavestep_ir::{GlobalId, Scalar, Type, Types};

/// What a number is used for, which says what values are worth trying.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    #[default]
    Data,
    ShiftCount,
    /// An index or a length.
    Index,
    /// Bytes into a buffer that a descriptor describes.
    ByteOffset,
    BufferDescriptor,
    Image,
    Sampler,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Content {
    Number {
        scalar: Scalar,
        role: Role,
        /// The first range that it is promised to lie in.
        range: Option<[u128; 2]>,
    },
    /// The address of this object, or null.
    Pointer(Option<usize>),
    /// A buffer descriptor for this object.
    Descriptor(usize),
}

/// A scalar in an object, or a row of them.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Field {
    pub offset: i64,
    /// The bytes from one to the next, or 0 if there is only one.
    pub stride: u64,
    pub bits: u32,
    pub content: Content,
    pub is_read: bool,
}

impl Field {
    pub fn number(offset: i64, stride: u64, scalar: Scalar, bits: u32, role: Role) -> Self {
        let range = None;
        Self {
            offset,
            stride,
            bits,
            content: Content::Number {
                scalar,
                role,
                range,
            },
            is_read: true,
        }
    }

    pub fn bytes(&self) -> u64 {
        self.bits.div_ceil(8).into()
    }

    pub fn scalar(&self) -> Option<Scalar> {
        match self.content {
            Content::Number { scalar, .. } => Some(scalar),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Storage {
    /// This many bytes, passed by value.
    Value(Type, u64),
    /// A buffer, which a pointer of 32 bits must reach if it `is_low`.
    Buffer {
        is_low: bool,
    },
    Local,
    /// The program's own, through which inputs may pass.
    Variable,
}

/// An argument, or memory that one leads to.
#[derive(Clone, Debug)]
pub(super) struct Object {
    /// What a message calls it.
    pub label: String,
    pub storage: Storage,
    pub fields: Vec<Field>,
    /// The bytes that it must have, whatever is accessed.
    pub least_bytes: u64,
}

impl Object {
    pub fn new(label: impl Into<String>, storage: Storage) -> Self {
        Self {
            label: label.into(),
            storage,
            fields: Vec::new(),
            least_bytes: 0,
        }
    }

    /// A buffer that is one row of floats.
    pub fn of_floats(label: impl Into<String>, least_bytes: u64) -> Self {
        Self {
            fields: Vec::from_iter(
                (0..4).map(|at| Field::number(4 * at, 16, Scalar::Float, 32, Role::Data)),
            ),
            least_bytes,
            ..Self::new(label, Storage::Buffer { is_low: false })
        }
    }

    /// The same of small integers.
    pub fn of_indices(label: impl Into<String>) -> Self {
        let field = |at: i64| Field::number(4 * at, 16, Scalar::Int(32), 32, Role::Index);
        Self {
            fields: (0..4).map(field).collect(),
            ..Self::of_floats(label, 0)
        }
    }

    pub fn read_fields(&self) -> impl Iterator<Item = &Field> + Clone {
        self.fields.iter().filter(|it| it.is_read)
    }

    /// Where its fields end, if each row has `rows` elements.
    pub fn end(&self, rows: u64) -> u64 {
        let end = |it: &Field| {
            (it.stride
                .saturating_mul(rows - 1)
                .saturating_add(it.bytes()))
            .saturating_add_signed(it.offset)
        };
        self.fields.iter().map(end).fold(self.least_bytes, u64::max)
    }

    /// Makes it a buffer with a copy of itself, of `record` bytes, for each work-item.
    pub fn repeat(&mut self, record: u64, is_low: bool) {
        let copies = |it: &Field| {
            let (it, step) = (it.clone(), if it.stride == 0 { record } else { it.stride });
            let offsets = (it.offset..record.cast_signed()).step_by(step as usize);
            offsets.map(move |offset| Field {
                offset,
                stride: record,
                ..it.clone()
            })
        };
        self.fields = self.fields.iter().flat_map(copies).collect();
        self.storage = Storage::Buffer { is_low };
    }
}

/// The scalars of a `ty`, each with its offset and its bits. A vector whose elements are not whole
/// bytes is packed, and counts as integers.
pub(super) fn scalars(types: &Types, ty: Type) -> Vec<(i64, Scalar, u32)> {
    const MOST: usize = 1024;
    let (mut found, mut pending) = (Vec::new(), vec![(ty, 0u64)]);
    for _ in 0..2 * MOST {
        match pending.pop() {
            None => break,
            Some((Type::Aggregate(id), at)) => {
                let members = (0..types.member_count(id).min(MOST as u64)).rev();
                let members = members.filter_map(|it| types.member(id, it));
                pending.extend(members.map(|(ty, offset)| (ty, at.saturating_add(offset))));
            }
            Some((ty, at)) => {
                let Some(scalar) = ty.scalar() else { continue };
                let is_packed = ty.elements() > 1 && !types.bits(scalar).is_multiple_of(8);
                let all = types.bits(scalar) * ty.elements() as u32;
                let step = if is_packed { 32 } else { types.bits(scalar) };
                found.extend((0..all).step_by(step as usize).map(|start| {
                    let bits = step.min(all - start);
                    let scalar = if is_packed {
                        Scalar::Int(bits as u8)
                    } else {
                        scalar
                    };
                    (
                        at.cast_signed().wrapping_add((start / 8).into()),
                        scalar,
                        bits,
                    )
                }));
            }
        }
    }
    found
}

/// All that is made up for one entry.
#[derive(Default)]
pub(super) struct Inputs {
    /// Those of its parameters come first, in order.
    pub objects: Vec<Object>,
    /// The variables that a wrapper copies in or out, each with its object.
    pub variables: Vec<(GlobalId, usize)>,
    /// The numbers in its text.
    pub constants: Vec<(Scalar, u128)>,
    /// Whether its buffers are bound whole, so that nothing lies before where one is pointed at.
    pub has_whole_buffers: bool,
}
