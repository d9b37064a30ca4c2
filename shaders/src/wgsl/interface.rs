//! An entry point's resources, inputs and outputs.

use naga::valid::FunctionInfo;
use naga::{AddressSpace, Binding, BuiltIn as B, Handle, Interpolation, Sampling, TypeInner};
use wavestep_ir::{Type, Value};

use super::{Item, Lowering, channels, scalar_type};
use crate::emit::{BuiltIn, Output, Position, Result, Weights, variant};
use crate::{Stage, Varying};

/// An argument or a result that is bound as a whole, or a member of one.
struct Part<'s> {
    name: Option<&'s String>,
    binding: &'s Binding,
    ty: &'s TypeInner,
}

fn binding_of(global: &naga::GlobalVariable) -> Option<crate::Binding> {
    global.binding.as_ref().map(|it| crate::Binding {
        set: it.group,
        ..crate::Binding::new(it.binding)
    })
}

impl<'s> Lowering<'s, '_> {
    pub(super) fn entry(
        &mut self,
        entry: &'s naga::EntryPoint,
        info: &'s FunctionInfo,
    ) -> Result<()> {
        let declared = self.declare_resources();
        // Even a function that only refuses has the parameters of its launch.
        self.shader.declare_parameters(entry.workgroup_size);
        declared?;
        self.declare_globals(info)?;
        let arguments = entry.function.arguments.iter();
        let arguments =
            Vec::from_iter(arguments.map(|it| self.parts(it.name.as_ref(), it.ty, &it.binding)));
        for part in arguments.iter().flatten() {
            self.name(part, true);
        }
        let mut items = Vec::new();
        for parts in arguments {
            let values: Result<Vec<_>> = parts.iter().map(|it| self.input(it)).collect();
            items.push(Item::Scalars(values?.concat()));
        }
        let results = self.call(&entry.function, info, items)?;
        let mut rest = &results[..];
        let result = entry.function.result.as_ref();
        for part in result.map_or(Vec::new(), |it| self.parts(None, it.ty, &it.binding)) {
            self.name(&part, false);
            if let Some(values) = rest.split_off(..self.scalar_count(part.ty) as usize) {
                self.shader.output(output(&part)?, values)?;
            }
        }
        self.shader.export()
    }

    fn declare_resources(&mut self) -> Result<()> {
        for (handle, global) in self.source.module.global_variables.iter() {
            if let Some(binding) = binding_of(global) {
                let item = self.declare_resource(global, binding)?;
                self.globals.insert(handle, item);
            }
        }
        Ok(())
    }

    /// Names the uniforms, and makes the variables that the entry point uses.
    fn declare_globals(&mut self, info: &FunctionInfo) -> Result<()> {
        let globals = &self.source.module.global_variables;
        for (handle, global) in globals.iter() {
            self.at(globals.get_span(handle));
            let name = global.name.as_deref().unwrap_or_default();
            let is_uniform = matches!(
                global.space,
                AddressSpace::Uniform | AddressSpace::Immediate
            );
            let named = is_uniform
                .then(|| self.name_uniforms(name, self.inner(global.ty), 0, binding_of(global)));
            if info[handle].is_empty() {
                continue;
            }
            named.transpose()?;
            if global.binding.is_none() {
                let item = self.declare_global(handle)?;
                self.globals.insert(handle, item);
            }
        }
        Ok(())
    }

    /// Enters an attribute or a varying in the interface.
    fn name(&mut self, part: &Part<'_>, is_input: bool) {
        let (Some(name), &Binding::Location { location, .. }) = (part.name, part.binding) else {
            return;
        };
        let shader = &mut self.shader;
        let varying = Varying {
            locations: location..location.saturating_add(1),
            is_explicit: true,
            is_read: is_input,
        };
        shader.spare_location = shader.spare_location.max(varying.locations.end);
        match (shader.stage, is_input) {
            (Stage::Vertex, true) => _ = shader.interface.attributes.insert(name.clone(), location),
            (Stage::Vertex, false) | (Stage::Fragment, true) => {
                shader.interface.varyings.insert(name.clone(), varying);
            }
            _ => {}
        }
    }

    fn parts(
        &self,
        name: Option<&'s String>,
        ty: Handle<naga::Type>,
        binding: &'s Option<Binding>,
    ) -> Vec<Part<'s>> {
        match (binding, self.inner(ty)) {
            (Some(binding), ty) => vec![Part { name, binding, ty }],
            (None, TypeInner::Struct { members, .. }) => members
                .iter()
                .flat_map(|it| self.parts(it.name.as_ref(), it.ty, &it.binding))
                .collect(),
            _ => Vec::new(),
        }
    }

    fn input(&mut self, part: &Part<'_>) -> Result<Vec<Value>> {
        let (location, interpolation, sampling) = match *part.binding {
            Binding::BuiltIn(name) => return self.shader.built_in(built_in(name)?),
            Binding::Location {
                location,
                interpolation,
                sampling,
                ..
            } => (location, interpolation, sampling),
        };
        let weights = match interpolation {
            Some(Interpolation::Flat) => Weights::Flat,
            Some(Interpolation::Linear) => Weights::Linear,
            Some(Interpolation::PerVertex) => return Err("inputs for each vertex".into()),
            _ => Weights::Perspective,
        };
        let position = match sampling {
            Some(Sampling::Centroid) => Position::Centroid,
            Some(Sampling::Sample) => Position::OwnSample,
            _ => Position::Centre,
        };
        let scalar = part.ty.scalar().map_or(Ok(Type::F32), scalar_type)?;
        let count = self.scalar_count(part.ty);
        let channels = channels(part.ty.scalar_kind());
        let floats = self
            .shader
            .input(location, count, channels, weights, position)?;
        Ok(floats
            .iter()
            .map(|&it| self.shader.input_scalar(&[it], scalar))
            .collect())
    }
}

fn output(part: &Part<'_>) -> Result<Output> {
    Ok(match *part.binding {
        Binding::BuiltIn(B::Position { .. }) => Output::Position,
        Binding::BuiltIn(B::ClipDistances) => Output::ClipDistances,
        Binding::BuiltIn(B::FragDepth) => Output::Depth,
        Binding::BuiltIn(B::SampleMask) => Output::SampleMask,
        Binding::BuiltIn(other) => return Err(format!("the built-in `{}`", variant(&other))),
        Binding::Location {
            location,
            blend_src: Some(1),
            ..
        } => Output::SecondSource(location.saturating_mul(4)),
        Binding::Location { location, .. } => {
            Output::Located(location.saturating_mul(4), channels(part.ty.scalar_kind()))
        }
    })
}

fn built_in(name: B) -> Result<BuiltIn> {
    let barycentrics = |weights| BuiltIn::Barycentrics(weights, Position::Centre);
    Ok(match name {
        B::VertexIndex => BuiltIn::VertexIndex,
        B::InstanceIndex => BuiltIn::InstanceIndex,
        B::ViewIndex | B::DrawIndex => BuiltIn::Zero,
        B::Position { .. } => BuiltIn::FragmentPosition,
        B::FrontFacing => BuiltIn::FrontFacing,
        B::PrimitiveIndex => BuiltIn::PrimitiveNumber,
        B::Barycentric { perspective: true } => barycentrics(Weights::Perspective),
        B::Barycentric { perspective: false } => barycentrics(Weights::Linear),
        B::SampleIndex => BuiltIn::SampleNumber,
        B::SampleMask => BuiltIn::SampleMask,
        B::LocalInvocationId => BuiltIn::LocalId,
        B::LocalInvocationIndex => BuiltIn::LocalIndex,
        B::WorkGroupId => BuiltIn::GroupId,
        B::NumWorkGroups => BuiltIn::GroupCount,
        B::GlobalInvocationId => BuiltIn::GlobalId,
        B::SubgroupSize => BuiltIn::SubgroupSize,
        B::NumSubgroups => BuiltIn::SubgroupCount,
        B::SubgroupId => BuiltIn::SubgroupNumber,
        B::SubgroupInvocationId => BuiltIn::Lane,
        other => return Err(format!("the built-in `{}`", variant(&other))),
    })
}
