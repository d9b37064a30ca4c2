//! Where the members and scalars of WGSL's types lie.

use std::borrow::Cow;

use naga::{ArraySize, TypeInner};
use wavestep_ir::Type;

use super::{Lowering, scalar_type};
use crate::emit::{MAX_NAMED_SCALARS, MAX_SCALARS, Result};
use crate::{Binding, Uniform};

#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    /// Our own variables take a word for each scalar, with no padding.
    Packed,
    /// As the host lays a buffer out.
    Host,
}

/// One member of a composite, and where it lies.
pub struct Member<'t> {
    pub ty: Cow<'t, TypeInner>,
    /// The number of its first scalar.
    pub first: u32,
    host_offset: u32,
}

impl Member<'_> {
    pub fn offset(&self, rule: Rule) -> u32 {
        match rule {
            Rule::Packed => self.first.wrapping_mul(4),
            Rule::Host => self.host_offset,
        }
    }
}

/// An array whose length is not known counts as empty.
pub fn member_count(ty: &TypeInner) -> u32 {
    match *ty {
        TypeInner::Vector { size, .. } | TypeInner::Matrix { columns: size, .. } => size as u32,
        TypeInner::Array {
            size: ArraySize::Constant(size),
            ..
        } => size.get(),
        TypeInner::Struct { ref members, .. } => members.len() as u32,
        _ => 0,
    }
}

impl<'s> Lowering<'s, '_> {
    pub(super) fn scalar_count(&self, ty: &TypeInner) -> u32 {
        match *ty {
            TypeInner::Struct { ref members, .. } => (members.iter()).fold(0, |sum, member| {
                self.scalar_count(self.inner(member.ty)).saturating_add(sum)
            }),
            TypeInner::Array { base, .. } => {
                member_count(ty).saturating_mul(self.scalar_count(self.inner(base)))
            }
            TypeInner::Matrix { columns, rows, .. } => columns as u32 * rows as u32,
            _ => member_count(ty).max(1),
        }
    }

    pub(super) fn member(&self, ty: &TypeInner, index: u32) -> Result<Member<'s>> {
        let (ty, stride) = match *ty {
            TypeInner::Vector { scalar, .. } => {
                (Cow::Owned(TypeInner::Scalar(scalar)), scalar.width.into())
            }
            TypeInner::Matrix {
                rows: size, scalar, ..
            } => (
                Cow::Owned(TypeInner::Vector { size, scalar }),
                u32::from(scalar.width) * (size as u32).next_power_of_two(),
            ),
            TypeInner::Array { base, stride, .. } => (Cow::Borrowed(self.inner(base)), stride),
            TypeInner::Struct { ref members, .. } => {
                let (before, own) = (&members[..index as usize], &members[index as usize]);
                return Ok(Member {
                    ty: Cow::Borrowed(self.inner(own.ty)),
                    first: (before.iter().map(|it| self.scalar_count(self.inner(it.ty))))
                        .fold(0, u32::saturating_add),
                    host_offset: own.offset,
                });
            }
            _ => return Err("a whole array of resources as a value".into()),
        };
        Ok(Member {
            first: index.wrapping_mul(self.scalar_count(&ty)),
            host_offset: index.wrapping_mul(stride),
            ty,
        })
    }

    /// The offset and type of each run of neighbouring words or of a lone scalar, and its length.
    pub(super) fn runs(&self, ty: &TypeInner, rule: Rule) -> Result<Vec<(u32, Type, u16)>> {
        if self.scalar_count(ty) as usize > MAX_SCALARS {
            return Err(format!("a value of more than {MAX_SCALARS} scalars"));
        }
        match *ty {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => {
                return Ok(vec![(0, scalar_type(scalar)?, 1)]);
            }
            TypeInner::Vector { scalar, size } if scalar.width == 4 => {
                return Ok(vec![(0, scalar_type(scalar)?, size as u16)]);
            }
            _ => {}
        }
        let mut runs = Vec::new();
        for index in 0..member_count(ty) {
            let member = self.member(ty, index)?;
            let own = self.runs(&member.ty, rule)?.into_iter();
            runs.extend(
                own.map(|(at, ty, count)| (member.offset(rule).wrapping_add(at), ty, count)),
            );
        }
        Ok(runs)
    }

    /// The offset and type of each scalar.
    pub(super) fn leaves(&self, ty: &TypeInner, rule: Rule) -> Result<Vec<(u32, Type)>> {
        let each = |(start, ty, count): (u32, Type, u16)| {
            (0..u32::from(count)).map(move |at| (start.wrapping_add(4 * at), ty))
        };
        Ok(self.runs(ty, rule)?.into_iter().flat_map(each).collect())
    }

    /// The size of a `ty` in the host's layout, without the padding at its end.
    pub(super) fn used_bytes(&self, ty: &TypeInner) -> Result<u32> {
        let Some(last) = member_count(ty).checked_sub(1) else {
            return Ok(ty.scalar().map_or(4, |it| u32::from(it.width)) * self.scalar_count(ty));
        };
        let member = self.member(ty, last)?;
        Ok(member
            .host_offset
            .saturating_add(self.used_bytes(&member.ty)?))
    }

    /// Lets a launch give each scalar, vector and matrix of what lies at `offset` by its name.
    pub(super) fn name_uniforms(
        &mut self,
        name: &str,
        ty: &TypeInner,
        offset: u32,
        binding: Option<Binding>,
    ) -> Result<()> {
        let is_many = matches!(ty, TypeInner::BindingArray { .. });
        if is_many || self.scalar_count(ty) > MAX_NAMED_SCALARS {
            return Ok(());
        } else if !matches!(ty, TypeInner::Struct { .. } | TypeInner::Array { .. }) {
            let leaves = self.leaves(ty, Rule::Host)?;
            self.shader
                .interface
                .uniforms
                .push(Uniform::new(name, binding, offset, &leaves));
            return Ok(());
        }
        for index in 0..member_count(ty) {
            let name = match ty {
                TypeInner::Struct { members, .. } => format!(
                    "{name}.{}",
                    members[index as usize].name.as_deref().unwrap_or_default()
                ),
                _ => format!("{name}[{index}]"),
            };
            let member = self.member(ty, index)?;
            self.name_uniforms(
                &name,
                &member.ty,
                offset.saturating_add(member.host_offset),
                binding,
            )?;
        }
        Ok(())
    }
}
