//! A type with the place of each of its scalars.

use std::collections::HashMap;
use std::rc::Rc;

use spirv::{Decoration, Op, StorageClass};
use wavestep_ir::Type;

use super::binary::{Binary, Id};
use super::{Result, malformed, unsupported};
use crate::emit::stored_bytes;

pub const MAX_NESTING: usize = 255;
/// The bytes of one location, and what std140 aligns arrays and structs to.
pub const VEC4: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rule {
    /// Our own variables have no padding, and at least a word for each scalar.
    Packed,
    /// As the decorations say, and by std140 where there are none.
    Buffer,
    /// A word for each component of an input or output, and four for each location.
    Locations,
}

pub struct Shape {
    pub form: Form,
    /// An array of unknown length counts as empty.
    pub scalars: u32,
    /// Without the padding at its end.
    pub bytes: u32,
    pub align: u32,
}

pub enum Form {
    Scalar(Type),
    /// An array has no `count` if its buffer's size decides that.
    Row {
        kind: Row,
        element: Rc<Shape>,
        count: Option<u32>,
        stride: u32,
    },
    Struct(Vec<Member>),
    /// `void`, a texture or a sampler.
    Opaque,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Row {
    Vector,
    Matrix,
    Array,
}

pub struct Member {
    pub name: String,
    pub offset: u32,
    /// The number of its first scalar.
    pub first: u32,
    pub shape: Rc<Shape>,
}

/// What a struct says of the matrices in one of its members.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Matrices {
    stride: Option<u32>,
    is_row_major: bool,
}

fn round_up(bytes: u32, align: u32) -> u32 {
    bytes.checked_next_multiple_of(align).unwrap_or(u32::MAX)
}

impl Shape {
    fn row(kind: Row, element: Rc<Self>, count: Option<u32>, stride: u32, align: u32) -> Self {
        let last = count.map(|it| (it - 1).saturating_mul(stride));
        Self {
            scalars: element.scalars.saturating_mul(count.unwrap_or(0)),
            bytes: last.map_or(0, |it| it.saturating_add(element.bytes)),
            align,
            form: Form::Row {
                kind,
                element,
                count,
                stride,
            },
        }
    }

    pub fn count(&self) -> u32 {
        match &self.form {
            Form::Row { count, .. } => count.unwrap_or(0),
            Form::Struct(members) => members.len() as u32,
            Form::Scalar(_) | Form::Opaque => 0,
        }
    }

    /// A member's offset, the number of its first scalar, and its shape.
    pub fn member(&self, index: u32) -> Result<(u32, usize, &Rc<Self>)> {
        match &self.form {
            Form::Row {
                element, stride, ..
            } if index < self.count() => Ok((
                index.wrapping_mul(*stride),
                index as usize * element.scalars as usize,
                element,
            )),
            Form::Struct(members) if let Some(it) = members.get(index as usize) => {
                Ok((it.offset, it.first as usize, &it.shape))
            }
            _ => malformed(format!("the composite has no member {index}")),
        }
    }

    /// The offset and type of each run of neighbouring scalars, and its length.
    pub fn runs(&self) -> Vec<(u32, Type, u16)> {
        let mut runs = Vec::new();
        self.add_runs(0, &mut runs);
        runs
    }

    fn add_runs(&self, offset: u32, runs: &mut Vec<(u32, Type, u16)>) {
        match &self.form {
            _ if self.scalars == 0 => {}
            Form::Scalar(ty) => runs.push((offset, *ty, 1)),
            Form::Row {
                kind: Row::Vector,
                element,
                stride,
                ..
            } if let Form::Scalar(ty) = element.form
                && *stride == stored_bytes(ty)
                && self.scalars <= 4 =>
            {
                runs.push((offset, ty, self.scalars as u16));
            }
            _ => {
                for (within, _, member) in (0..self.count()).filter_map(|at| self.member(at).ok()) {
                    member.add_runs(offset.wrapping_add(within), runs);
                }
            }
        }
    }

    /// The offset and type of each scalar.
    pub fn leaves(&self) -> Vec<(u32, Type)> {
        let each = |(start, ty, count): (u32, Type, u16)| {
            (0..u32::from(count)).map(move |at| (start.wrapping_add(at * stored_bytes(ty)), ty))
        };
        self.runs().into_iter().flat_map(each).collect()
    }

    pub fn locations(&self) -> u32 {
        self.bytes.div_ceil(VEC4)
    }
}

pub struct Shapes<'b> {
    binary: &'b Binary,
    known: HashMap<(Id, Rule, Matrices), Rc<Shape>>,
    depth: usize,
}

impl<'b> Shapes<'b> {
    pub fn new(binary: &'b Binary) -> Self {
        Self {
            binary,
            known: HashMap::new(),
            depth: 0,
        }
    }

    pub fn of(&mut self, ty: Id, rule: Rule) -> Result<Rc<Shape>> {
        self.within(ty, rule, Matrices::default())
    }

    fn within(&mut self, ty: Id, rule: Rule, matrices: Matrices) -> Result<Rc<Shape>> {
        if let Some(shape) = self.known.get(&(ty, rule, matrices)) {
            return Ok(Rc::clone(shape));
        } else if self.depth == MAX_NESTING {
            return malformed(format!(
                "%{ty} holds itself, or passes the limit of {MAX_NESTING} nested types"
            ));
        }
        self.depth += 1;
        let shape = self.lay_out(ty, rule, matrices);
        self.depth -= 1;
        let shape = Rc::new(shape?);
        self.known.insert((ty, rule, matrices), Rc::clone(&shape));
        Ok(shape)
    }

    fn lay_out(&mut self, id: Id, rule: Rule, matrices: Matrices) -> Result<Shape> {
        if let Some(ty) = self.binary.scalar_type(id)? {
            let bytes = stored_bytes(ty).max(if rule == Rule::Buffer { 1 } else { 4 });
            return Ok(Shape {
                form: Form::Scalar(ty),
                scalars: 1,
                bytes,
                align: if rule == Rule::Packed { 4 } else { bytes },
            });
        }
        let ty = self.binary.definition(id)?;
        let padded = |align: u32| {
            if rule == Rule::Packed {
                align
            } else {
                align.max(VEC4)
            }
        };
        Ok(match ty.op {
            Op::TypeVector => {
                let (element, count) = (self.of(ty.word(0)?, rule)?, ty.word(1)?);
                if !matches!((&element.form, count), (Form::Scalar(_), 2..=16)) {
                    return malformed("a vector has 2 to 16 scalars");
                }
                let align = match rule {
                    Rule::Buffer => element.bytes * count.next_power_of_two(),
                    _ => element.align,
                };
                let stride = element.bytes;
                Shape::row(Row::Vector, element, Some(count), stride, align)
            }
            Op::TypeMatrix => {
                let (column, count) = (self.of(ty.word(0)?, rule)?, ty.word(1)?);
                let (
                    Form::Row {
                        kind: Row::Vector,
                        element,
                        ..
                    },
                    2..=4,
                    2..=4,
                ) = (&column.form, count, column.scalars)
                else {
                    return malformed("a matrix has 2 to 4 columns of 2 to 4 scalars");
                };
                if !matrices.is_row_major {
                    let align = padded(column.align);
                    let stride = matrices.stride.unwrap_or(round_up(column.bytes, align));
                    return Ok(Shape::row(Row::Matrix, column, Some(count), stride, align));
                }
                let align = padded(element.bytes * count.next_power_of_two());
                let stride = matrices.stride.unwrap_or(align);
                let across = Shape::row(
                    Row::Vector,
                    Rc::clone(element),
                    Some(column.scalars),
                    stride,
                    align,
                );
                Shape::row(
                    Row::Matrix,
                    across.into(),
                    Some(count),
                    element.bytes,
                    align,
                )
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let element = self.within(ty.word(0)?, rule, matrices)?;
                let count = ty
                    .operands
                    .get(1)
                    .map(|&it| self.binary.count(it))
                    .transpose()?;
                let stated = self.binary.decoration(id, None, Decoration::ArrayStride);
                let align = padded(element.align);
                let stride = stated
                    .filter(|_| rule == Rule::Buffer)
                    .unwrap_or(round_up(element.bytes, align));
                Shape::row(Row::Array, element, count, stride, align)
            }
            Op::TypeStruct => self.lay_out_struct(id, &ty.operands, rule)?,
            Op::TypeVoid | Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage => Shape {
                form: Form::Opaque,
                scalars: 0,
                bytes: 0,
                align: 1,
            },
            Op::TypePointer if ty.word(0)? == StorageClass::PhysicalStorageBuffer as u32 => {
                return unsupported("a physical pointer, which GLSL calls a buffer reference");
            }
            Op::TypePointer => return unsupported("a pointer as a value"),
            op if format!("{op:?}").starts_with("Type") => {
                return unsupported(format!("`Op{op:?}`"));
            }
            _ => return malformed(format!("%{id} is no type")),
        })
    }

    fn lay_out_struct(&mut self, id: Id, types: &[Id], rule: Rule) -> Result<Shape> {
        let mut members = Vec::new();
        let (mut scalars, mut bytes, mut end) = (0u32, 0, 0);
        let mut align = if rule == Rule::Packed { 4 } else { VEC4 };
        for (index, &ty) in (0..).zip(types) {
            let stated = |decoration| {
                self.binary
                    .decoration(id, Some(index), decoration)
                    .filter(|_| rule == Rule::Buffer)
            };
            let matrices = Matrices {
                stride: stated(Decoration::MatrixStride),
                is_row_major: stated(Decoration::RowMajor).is_some(),
            };
            let offset = stated(Decoration::Offset);
            let shape = self.within(ty, rule, matrices)?;
            let own_align = if rule == Rule::Locations {
                VEC4
            } else {
                shape.align
            };
            // Textures among loose uniforms take no room.
            let is_opaque = offset.is_none() && shape.scalars == 0;
            let offset = offset.unwrap_or(round_up(end, own_align));
            end = offset.saturating_add(shape.bytes);
            if !is_opaque {
                bytes = end.max(bytes);
            }
            if !matches!(
                shape.form,
                Form::Scalar(_)
                    | Form::Row {
                        kind: Row::Vector,
                        ..
                    }
            ) {
                end = round_up(end, own_align);
            }
            align = align.max(own_align);
            members.push(Member {
                name: self.binary.name(id, Some(index)).into(),
                offset,
                first: scalars,
                shape: Rc::clone(&shape),
            });
            scalars = scalars.saturating_add(shape.scalars);
        }
        Ok(Shape {
            form: Form::Struct(members),
            scalars,
            bytes,
            align,
        })
    }
}
