//! The names by which a launch gives the members of blocks, and loose uniforms.

use spirv::{Decoration, Op, StorageClass};

use super::binary::Instruction;
use super::shape::{Form, Row, Rule, Shape};
use super::{Lowering, Result};
use crate::emit::MAX_NAMED_SCALARS;
use crate::{Binding, Uniform};

impl Lowering<'_, '_> {
    /// As in OpenGL, the members of a block that has an instance's name follow the block's name.
    pub(super) fn name_members(
        &mut self,
        variable: &Instruction,
        binding: Option<Binding>,
    ) -> Result<()> {
        let binary = self.binary;
        let whole = binary.pointee(variable)?;
        let ty = binary.innermost(whole, &[Op::TypeArray])?.id;
        let scalars = self.shapes.of(whole, Rule::Buffer)?.scalars;
        let is_uniform = variable.word(0)? != StorageClass::StorageBuffer as u32
            && binary.decoration(ty, None, Decoration::Block).is_some();
        if !is_uniform || scalars > MAX_NAMED_SCALARS {
            return Ok(());
        }
        let has_instance = !binary.name(variable.id, None).is_empty();
        let block = if has_instance {
            binary.interface_name(variable)?
        } else {
            ""
        };
        let shape = self.shapes.of(ty, Rule::Buffer)?;
        for element in 0..scalars / shape.scalars.max(1) {
            let prefix = if ty == whole {
                block.into()
            } else {
                format!("{block}[{element}]")
            };
            let binding = binding.map(|it| Binding { element, ..it });
            name_uniforms(
                &prefix,
                &shape,
                0,
                binding,
                &mut self.shader.interface.uniforms,
            );
        }
        Ok(())
    }

    pub(super) fn name_loose_uniform(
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
}

/// Adds each scalar, vector and matrix of what lies at `offset` and is called `name`.
fn name_uniforms(
    name: &str,
    shape: &Shape,
    offset: u32,
    binding: Option<Binding>,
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
