//! Variables and buffers, and loads and stores.
//!
//! WGSL makes an index out of range safe, but not its result certain. Of the outcomes that it allows,
//! a store here does nothing, and a load may give any value.

use naga::{AddressSpace as Space, ArraySize, Handle, TypeInner};
use wavestep_ir::{BinaryOp, IntPredicate, Value};

use super::image::texture_type;
use super::layout::{Rule, member_count};
use super::{Item, Lowering};
use crate::emit::{self, Declaration, Pointer, Result, Shader, UNBOUNDED};
use crate::{Binding, ResourceKind};

#[derive(Clone, Copy)]
pub struct Reference {
    /// It stays within its variable, whatever the indices.
    pointer: Pointer,
    rule: Rule,
    /// Whether an index on the way to it is out of range.
    is_outside: Option<Value>,
}

impl Reference {
    fn new(pointer: Pointer, rule: Rule) -> Self {
        Self {
            pointer,
            rule,
            is_outside: None,
        }
    }
}

impl<'m> Lowering<'_, 'm> {
    pub(super) fn zero(&self, ty: &TypeInner) -> Result<Vec<Value>> {
        let leaves = self.leaves(ty, Rule::Packed)?.into_iter();
        Ok(leaves.map(|(_, ty)| self.shader.code.bits(ty, 0)).collect())
    }

    pub(super) fn undefined_if(&self, condition: Option<Value>, values: Vec<Value>) -> Vec<Value> {
        let marked = |value| condition.map_or(value, |it| self.shader.code.poison_if(it, value));
        values.into_iter().map(marked).collect()
    }

    /// The member of a `ty` at `index`, which need not be constant.
    pub(super) fn index(
        &mut self,
        mut reference: Reference,
        ty: &TypeInner,
        index: Value,
    ) -> Result<Reference> {
        let known = self.shader.code.bits_of(index);
        let count = match (ty, known) {
            (_, Some(known)) if known < member_count(ty).max(1) => {
                reference.pointer = reference
                    .pointer
                    .plus(self.member(ty, known)?.offset(reference.rule));
                return Ok(reference);
            }
            (
                TypeInner::Array {
                    size: ArraySize::Dynamic,
                    ..
                },
                _,
            ) => self.array_length(reference, ty)?,
            _ => self.shader.code.word(member_count(ty)),
        };
        let code = &self.shader.code;
        let is_outside = code.icmp(IntPredicate::Uge, index, count);
        let stride = self.member(ty, 1)?.offset(reference.rule);
        Ok(Reference {
            pointer: (self.shader).index(
                reference.pointer,
                code.select(is_outside, code.word(0), index),
                stride,
            ),
            is_outside: Some(
                reference
                    .is_outside
                    .map_or(is_outside, |it| code.binary(BinaryOp::Or, it, is_outside)),
            ),
            ..reference
        })
    }

    pub(super) fn array_length(&mut self, array: Reference, ty: &TypeInner) -> Result<Value> {
        self.shader
            .array_length(array.pointer, self.member(ty, 1)?.offset(Rule::Host))
    }

    pub(super) fn load(&mut self, from: Reference, ty: &TypeInner) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        for (offset, scalar, count) in self.runs(ty, from.rule)? {
            let place = from.pointer.plus(offset);
            match ty {
                TypeInner::Atomic(_) => values.push(self.shader.atomic_load(place, scalar)?),
                _ => values.extend(self.shader.load(place, scalar, count)?),
            }
        }
        Ok(self.undefined_if(from.is_outside, values))
    }

    pub(super) fn store(&mut self, to: Reference, ty: &TypeInner, values: &[Value]) -> Result<()> {
        let leaves = self.leaves(ty, to.rule)?;
        self.guarded(to, |shader, pointer| {
            for ((offset, _), &value) in leaves.into_iter().zip(values) {
                shader.store(pointer.plus(offset), value)?;
            }
            Ok(Vec::new())
        })?;
        Ok(())
    }

    /// Has `write` happen only where no index is out of range, and gives its results.
    pub(super) fn guarded(
        &mut self,
        to: Reference,
        write: impl FnOnce(&mut Shader<'m>, Pointer) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let Some(is_outside) = to.is_outside else {
            return write(&mut self.shader, to.pointer);
        };
        let outside = self.shader.code.enter_if(self.shader.code.not(is_outside));
        let results = write(&mut self.shader, to.pointer)?;
        let code = &self.shader.code;
        let zeros = results
            .iter()
            .map(|&it| code.bits(code.ty(it), 0))
            .collect();
        let merged = code.join(&[(Some(outside), zeros), (code.block.get(), results)]);
        Ok(self.undefined_if(to.is_outside, merged))
    }

    /// A private variable that holds `start`, or else zeros.
    pub(super) fn variable(
        &mut self,
        ty: &TypeInner,
        start: Option<Vec<Value>>,
    ) -> Result<Reference> {
        let start = start.map_or_else(|| self.zero(ty), Ok)?;
        let reference = Reference::new(
            self.shader.private_variable(4 * start.len() as u32),
            Rule::Packed,
        );
        self.store(reference, ty, &start)?;
        Ok(reference)
    }

    /// What a resource of type `ty` stands for, or an array of them.
    pub(super) fn resource(&self, handle: emit::Handle, ty: &TypeInner) -> Item {
        match ty {
            TypeInner::Image { .. }
            | TypeInner::Sampler { .. }
            | TypeInner::BindingArray { .. } => Item::Handle(handle),
            _ => Item::Pointer(Reference::new(Pointer::to_buffer(handle), Rule::Host)),
        }
    }

    pub(super) fn declare_resource(
        &mut self,
        global: &naga::GlobalVariable,
        binding: Binding,
    ) -> Result<Item> {
        let whole = self.inner(global.ty);
        let (ty, length) = match *whole {
            TypeInner::BindingArray {
                base,
                size: ArraySize::Constant(size),
            } => (self.inner(base), Some(size.get())),
            TypeInner::BindingArray { base, .. } => (self.inner(base), Some(UNBOUNDED)),
            _ => (whole, None),
        };
        let kind = match *ty {
            TypeInner::Image {
                dim,
                arrayed,
                class,
            } => ResourceKind::Texture(texture_type(dim, arrayed, class)),
            TypeInner::Sampler { comparison } => ResourceKind::Sampler(comparison),
            _ => ResourceKind::Buffer(self.used_bytes(ty)?),
        };
        let handle = self.shader.declare(Declaration {
            name: global.name.clone().unwrap_or_default(),
            binding,
            kind,
            length,
            is_rectangle: false,
        });
        Ok(self.resource(handle, whole))
    }

    /// A variable that is no resource.
    pub(super) fn declare_global(&mut self, handle: Handle<naga::GlobalVariable>) -> Result<Item> {
        let global = &self.source.module.global_variables[handle];
        let ty = self.inner(global.ty);
        Ok(Item::Pointer(match global.space {
            Space::WorkGroup => {
                let name = global.name.as_deref().unwrap_or_default();
                let pointer = self
                    .shader
                    .shared_variable(name, self.scalar_count(ty), true);
                Reference::new(pointer, Rule::Packed)
            }
            Space::Immediate => {
                self.shader.interface.push_bytes = self.used_bytes(ty)?;
                Reference::new(self.shader.push_constants(), Rule::Host)
            }
            _ => {
                let start = global.init.map(|init| self.constant(init)).transpose()?;
                self.variable(ty, start)?
            }
        }))
    }
}
