//! An entry point's resources, inputs and outputs.

use std::collections::BTreeMap;

use naga::valid::FunctionInfo;
use naga::{AddressSpace, Binding, BuiltIn as B, Handle, Interpolation, TypeInner};
use wavestep_ir::shader::target;
use wavestep_ir::{Type, Value};

use super::{Item, Lowering, scalar_type};
use crate::Stage;
use crate::emit::{BuiltIn, MAX_BINDINGS, Result, Weights, is_float, variant};

impl<'s> Lowering<'s, '_> {
    pub(super) fn entry(
        &mut self,
        entry: &'s naga::EntryPoint,
        info: &'s FunctionInfo,
    ) -> Result<()> {
        let globals = &self.source.module.global_variables;
        let ends = globals
            .iter()
            .filter_map(|it| Some(it.1.binding.as_ref()?.binding.saturating_add(1)));
        self.shader.interface.bindings = ends.max().unwrap_or(0).min(MAX_BINDINGS);
        self.shader.declare_parameters(entry.workgroup_size);
        for (handle, global) in globals.iter() {
            self.at(globals.get_span(handle));
            let name = global.name.as_deref().unwrap_or_default();
            let binding = global.binding.as_ref().map(|it| it.binding);
            (self.shader.interface.named_bindings).extend(binding.map(|it| (name.into(), it)));
            let is_uniform = matches!(
                global.space,
                AddressSpace::Uniform | AddressSpace::Immediate
            );
            let named =
                is_uniform.then(|| self.name_uniforms(name, self.inner(global.ty), 0, binding));
            if info[handle].is_empty() {
                continue;
            }
            named.transpose()?;
            let item = self.declare_global(handle)?;
            self.globals.insert(handle, item);
        }
        let mut arguments = Vec::new();
        for argument in &entry.function.arguments {
            self.name_attributes(argument);
            let parts = self.parts(argument.ty, &argument.binding).into_iter();
            let values: Result<Vec<_>> =
                parts.map(|(binding, ty)| self.input(binding, ty)).collect();
            arguments.push(Item::Scalars(values?.concat()));
        }
        let results = self.call(&entry.function, info, arguments)?;
        let mut rest = &results[..];
        let parts = entry
            .function
            .result
            .iter()
            .flat_map(|it| self.parts(it.ty, &it.binding));
        let outputs = parts.filter_map(|(binding, ty)| {
            Some((binding, rest.split_off(..self.scalar_count(ty) as usize)?))
        });
        self.export(outputs.collect())
    }

    fn name_attributes(&mut self, argument: &naga::FunctionArgument) {
        let members = match self.inner(argument.ty) {
            TypeInner::Struct { members, .. } => &members[..],
            _ => &[],
        };
        for named in members
            .iter()
            .map(|it| (&it.name, &it.binding))
            .chain([(&argument.name, &argument.binding)])
        {
            if let (Some(name), &Some(Binding::Location { location, .. })) = named {
                self.shader
                    .interface
                    .attributes
                    .insert(name.clone(), location);
            }
        }
    }

    /// An argument or a result is bound as a whole, or member by member.
    fn parts(
        &self,
        ty: Handle<naga::Type>,
        binding: &'s Option<Binding>,
    ) -> Vec<(&'s Binding, &'s TypeInner)> {
        match (binding, self.inner(ty)) {
            (Some(binding), ty) => vec![(binding, ty)],
            (None, TypeInner::Struct { members, .. }) => members
                .iter()
                .flat_map(|it| self.parts(it.ty, &it.binding))
                .collect(),
            _ => Vec::new(),
        }
    }

    fn input(&mut self, binding: &Binding, ty: &TypeInner) -> Result<Vec<Value>> {
        let (location, interpolation) = match *binding {
            Binding::BuiltIn(name) => return self.shader.built_in(built_in(name)?),
            Binding::Location {
                location,
                interpolation,
                ..
            } => (location, interpolation),
        };
        let weights = match interpolation {
            Some(Interpolation::Flat) => Weights::Flat,
            Some(Interpolation::Linear) => Weights::Linear,
            Some(Interpolation::PerVertex) => return Err("inputs for each vertex".into()),
            _ => Weights::Perspective,
        };
        let scalar = ty.scalar().map_or(Ok(Type::F32), scalar_type)?;
        let channels = self
            .shader
            .input(location, self.scalar_count(ty), weights)?
            .into_iter();
        Ok(channels
            .map(|it| self.shader.input_scalar(&[it], scalar))
            .collect())
    }

    fn export(&self, outputs: Vec<(&Binding, &[Value])>) -> Result<()> {
        let is_pixel = self.shader.stage == Stage::Fragment;
        let mut exports = BTreeMap::new();
        for (binding, values) in outputs {
            let is_color = is_pixel && is_float(self.shader.code.ty(values[0]));
            let number = match *binding {
                Binding::BuiltIn(B::Position { .. }) => target::POSITION,
                Binding::BuiltIn(B::FragDepth) => target::DEPTH,
                Binding::BuiltIn(other) => {
                    return Err(format!("the built-in `{}`", variant(&other)));
                }
                Binding::Location {
                    blend_src: Some(1), ..
                } => return Err("a second colour to blend with".into()),
                Binding::Location {
                    location: at @ ..target::DEPTH,
                    ..
                } if is_color => target::COLOR + at,
                Binding::Location {
                    location: at @ ..target::PARAMETERS,
                    ..
                } if !is_pixel => target::PARAMETER + at,
                Binding::Location { .. } => {
                    return Err("an integer colour, or an output at this location".into());
                }
            };
            let channel = |at| values.get(at).map(|&it| self.shader.output_channels(it)[0]);
            exports.insert(number, std::array::from_fn(channel));
        }
        self.shader.export(exports);
        Ok(())
    }
}

fn built_in(name: B) -> Result<BuiltIn> {
    Ok(match name {
        B::VertexIndex => BuiltIn::VertexIndex,
        B::InstanceIndex | B::SampleIndex => BuiltIn::Zero,
        B::Position { .. } => BuiltIn::FragmentPosition,
        B::FrontFacing => BuiltIn::FrontFacing,
        B::LocalInvocationId => BuiltIn::LocalId,
        B::LocalInvocationIndex => BuiltIn::LocalIndex,
        B::WorkGroupId => BuiltIn::GroupId,
        B::NumWorkGroups => BuiltIn::GroupCount,
        B::GlobalInvocationId => BuiltIn::GlobalId,
        other => return Err(format!("the built-in `{}`", variant(&other))),
    })
}
