//! Buffers, textures, push constants and loose uniforms: their bindings and their names.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use spirv::{Decoration, Op, StorageClass};
use wavestep_ir::shader::table;

use super::binary::{Id, Instruction};
use super::memory::Reference;
use super::shape::{Form, Row, Rule, Shape, VEC4};
use super::{Item, Lowering, Result, unsupported};
use crate::emit::{MAX_BINDINGS, MAX_NAMED_SCALARS};
use crate::{Resource, Stage, Uniform};

/// What the R600 family's constant cache can reach.
const MAX_LOOSE_BYTES: u32 = 64 << 10;

#[derive(Default)]
pub struct Places {
    bindings: HashMap<Id, u32>,
    /// Where each loose uniform lies among them all.
    loose: HashMap<Id, u32>,
}

impl<'b> Lowering<'b, '_> {
    /// Where the loose uniforms are. A kernel has them in place of push constants.
    fn loose_binding(&self) -> Option<u32> {
        match self.shader.stage {
            Stage::Vertex => Some(table::PUSH_CONSTANTS - 2),
            Stage::Fragment => Some(table::PUSH_CONSTANTS - 1),
            Stage::Compute => None,
        }
    }

    /// Gives each resource its binding. One that declares none takes the first that is free.
    pub(super) fn place_resources(&mut self) -> Result<()> {
        use StorageClass::{PushConstant, StorageBuffer, Uniform, UniformConstant};
        let binary = self.binary;
        let mut variables = binary.variables(&[Uniform, UniformConstant, StorageBuffer]);
        variables.sort_by_key(|it| !binary.mentioned.contains(&it.id));
        let stated = |it: &Instruction| binary.decoration(it.id, None, Decoration::Binding);
        let named = self.linkage.bindings.values().copied();
        let mut taken: BTreeSet<_> = variables
            .iter()
            .filter_map(|it| stated(it))
            .chain(named)
            .collect();
        let (mut free, mut loose_bytes) = (0, 0u32);
        for variable in variables {
            let shape = self.shapes.of(binary.pointee(variable)?, Rule::Buffer)?;
            let name = binary.interface_name(variable)?;
            if variable.word(0)? == UniformConstant as u32 && shape.scalars > 0 {
                let offset = loose_bytes.next_multiple_of(shape.align.max(VEC4));
                loose_bytes = offset.saturating_add(shape.bytes);
                if loose_bytes > MAX_LOOSE_BYTES {
                    return unsupported(format!(
                        "more than {} KiB of loose uniforms",
                        MAX_LOOSE_BYTES >> 10
                    ));
                }
                self.resources.loose.insert(variable.id, offset);
                self.name_loose_uniform(variable, &shape, offset)?;
                continue;
            }
            let binding = stated(variable).or(self.linkage.bindings.get(name).copied());
            let binding = binding.unwrap_or_else(|| {
                while !taken.insert(free) {
                    free += 1;
                }
                free
            });
            self.resources.bindings.insert(variable.id, binding);
            let interface = &mut self.shader.interface;
            interface.bindings = interface
                .bindings
                .max(binding.saturating_add(1))
                .min(MAX_BINDINGS);
            interface.named_bindings.insert(name.into(), binding);
            self.name_members(variable, &shape, Some(binding))?;
        }
        for variable in binary.variables(&[PushConstant]) {
            let shape = self.shapes.of(binary.pointee(variable)?, Rule::Buffer)?;
            self.name_members(variable, &shape, None)?;
        }
        Ok(())
    }

    /// As in OpenGL, the members of a block that has an instance's name follow the block's name.
    fn name_members(
        &mut self,
        variable: &Instruction,
        shape: &Shape,
        binding: Option<u32>,
    ) -> Result<()> {
        let ty = self.binary.pointee(variable)?;
        let is_uniform = variable.word(0)? != StorageClass::StorageBuffer as u32
            && self
                .binary
                .decoration(ty, None, Decoration::Block)
                .is_some();
        if is_uniform && shape.scalars <= MAX_NAMED_SCALARS {
            let has_instance = !self.binary.name(variable.id, None).is_empty();
            let prefix = if has_instance {
                self.binary.interface_name(variable)?
            } else {
                ""
            };
            name_uniforms(
                prefix,
                shape,
                0,
                binding,
                &mut self.shader.interface.uniforms,
            );
        }
        Ok(())
    }

    fn name_loose_uniform(
        &mut self,
        variable: &Instruction,
        shape: &Shape,
        offset: u32,
    ) -> Result<()> {
        let mut uniforms = Vec::new();
        name_uniforms(
            self.binary.name(variable.id, None),
            shape,
            offset,
            self.loose_binding(),
            &mut uniforms,
        );
        let initializer = variable
            .operands
            .get(1)
            .map(|&it| self.scalars_of(it))
            .transpose()?;
        let function = self.shader.code.function.borrow();
        let mut initial = initializer
            .into_iter()
            .flatten()
            .map(|it| function.bits(it).unwrap_or(0) as u64);
        for uniform in &mut uniforms {
            uniform.initial = initial.by_ref().take(uniform.offsets.len()).collect();
            uniform.is_loose = true;
        }
        self.shader.interface.uniforms.extend(uniforms);
        Ok(())
    }

    pub(super) fn resource(&mut self, variable: &Instruction) -> Result<Item> {
        let ty = self.binary.definition(self.binary.pointee(variable)?)?;
        let shape = self.shapes.of(ty.id, Rule::Buffer)?;
        let pointing = |pointer| {
            Ok(Item::Pointer(Reference {
                pointer,
                shape: Rc::clone(&shape),
            }))
        };
        if let Some(&offset) = self.resources.loose.get(&variable.id) {
            let all = match self.loose_binding() {
                Some(binding) => self.shader.buffer(binding),
                None => self.shader.push_constants(),
            };
            return pointing(all.plus(offset));
        }
        let Some(&binding) = self.resources.bindings.get(&variable.id) else {
            self.shader.interface.push_bytes = shape.bytes;
            return pointing(self.shader.push_constants());
        };
        let name = self.binary.interface_name(variable)?;
        let set = self
            .binary
            .decoration(variable.id, None, Decoration::DescriptorSet);
        self.shader.check_binding(name, set.unwrap_or(0), binding)?;
        let (resource, texture, sampler) = match ty.op {
            Op::TypeStruct if variable.word(0)? != StorageClass::UniformConstant as u32 => {
                (Resource::Buffer(shape.bytes), None, None)
            }
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeStruct => {
                return unsupported("an array or a struct of textures, samplers or buffers");
            }
            _ if self.shader.stage == Stage::Compute => {
                return unsupported("textures in a compute shader");
            }
            Op::TypeSampler => (Resource::Sampler, None, Some(binding)),
            Op::TypeSampledImage => (Resource::Texture, Some(binding), Some(binding)),
            _ => (Resource::Texture, Some(binding), None),
        };
        if resource == Resource::Texture {
            self.check_image_type(ty)?;
        }
        (self.shader.interface.resources).insert(binding, (name.into(), resource));
        match resource {
            Resource::Buffer(_) => pointing(self.shader.buffer(binding)),
            _ => Ok(Item::Handle { texture, sampler }),
        }
    }
}

/// Adds each scalar, vector and matrix of what lies at `offset` and is called `name`.
fn name_uniforms(
    name: &str,
    shape: &Shape,
    offset: u32,
    binding: Option<u32>,
    all: &mut Vec<Uniform>,
) {
    match &shape.form {
        _ if shape.scalars == 0 => {}
        Form::Struct(members) => {
            for member in members {
                let dot = if name.is_empty() { "" } else { "." };
                let name = format!("{name}{dot}{}", member.name);
                name_uniforms(
                    &name,
                    &member.shape,
                    offset.saturating_add(member.offset),
                    binding,
                    all,
                );
            }
        }
        Form::Row {
            kind: Row::Array,
            element,
            stride,
            ..
        } => {
            for at in 0..shape.count() {
                let offset = offset.saturating_add(at.saturating_mul(*stride));
                name_uniforms(&format!("{name}[{at}]"), element, offset, binding, all);
            }
        }
        _ => all.push(Uniform::new(name, binding, offset, &shape.leaves())),
    }
}
