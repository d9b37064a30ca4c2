//! The inputs of shaders.

use std::collections::BTreeMap;

use wavestep_ir::shader::{Input as Register, InputLayout, table, target};
use wavestep_ir::{
    Abi, AddressSpace, CallingConvention, Function, Intrinsic, Module, Op, Scalar, Terminator,
    Type, Value,
};
use wavestep_shaders::{Binding, Interface, ResourceKind, Uniform};

use super::inputs::{Content, Field, Inputs, Object, Role, Storage};
use super::text::{Bindings, Sgprs};
use super::texture::Texture;
use crate::Error;

/// More loose uniforms keep the values that their declarations give them.
const MAX_UNIFORMS: usize = 256;

/// The bytes for the array at the end of a storage buffer.
const STORAGE_ROOM: u64 = 4096;

fn add(inputs: &mut Inputs, object: Object) -> usize {
    inputs.objects.push(object);
    inputs.objects.len() - 1
}

fn fields(uniform: &Uniform, offsets: impl Iterator<Item = u32>) -> Vec<Field> {
    let bits = 8 * uniform.scalar_bytes() as u32;
    let content = match uniform.ty {
        Type::Scalar(scalar) if scalar.is_float() => Content::Number {
            scalar,
            role: Role::Data,
            range: None,
        },
        // Most integers count the turns of a loop, or choose a mode.
        ty => Content::Number {
            scalar: Scalar::Int(bits as u8),
            role: Role::Index,
            range: (ty == Type::BOOL).then_some([0, 2]),
        },
    };
    let field = |offset: u32| Field {
        offset: offset.into(),
        stride: 0,
        bits,
        content: content.clone(),
        is_read: true,
    };
    offsets.map(field).collect()
}

/// The fields of the block at `binding`, or of the push constants.
fn members(interface: &Interface, binding: Option<Binding>) -> Vec<Field> {
    let own = interface
        .uniforms
        .iter()
        .filter(|it| it.binding == binding)
        .take(MAX_UNIFORMS);
    own.flat_map(|it| fields(it, it.offsets.iter().copied()))
        .collect()
}

/// Binds what a shader in a shading language declares. A compute shader's `inputs` are its buffers.
pub(super) fn bind_interface(
    interface: &Interface,
    is_compute: bool,
    inputs: &mut Inputs,
) -> Bindings {
    let mut bindings = Bindings::default();
    inputs.has_whole_buffers = true;
    let loose = || interface.uniforms.iter().filter(|it| it.is_loose);
    let is_made = |binding| loose().any(|it| it.binding == Some(binding));
    let has_slots = interface.resources.values().any(|it| it.slot.is_some());
    if is_compute {
        for number in 0..interface.bindings {
            let (binding, object) = (Binding::new(number), &mut inputs.objects[number as usize]);
            let resource = interface.resources.get(&binding);
            if let Some((resource, ResourceKind::Buffer(bytes))) = resource.map(|it| (it, it.kind))
            {
                object.label.clone_from(&resource.name);
                object.least_bytes = bytes.into();
            }
            if is_made(binding) || has_slots && resource.is_none_or(|it| it.slot.is_some()) {
                object.storage = Storage::Variable;
            } else {
                bindings
                    .args
                    .push((number as usize, has_slots.then_some(binding)));
            }
        }
    } else {
        inputs.objects.clear();
    }
    for (&binding, resource) in interface
        .resources
        .iter()
        .filter(|it| it.1.slot.is_some() && !is_made(*it.0))
    {
        match resource.kind {
            ResourceKind::Buffer(bytes) => {
                // A descriptor hides an index that is out of range, so no search would make room.
                let is_storage = interface
                    .uniforms
                    .iter()
                    .all(|it| it.binding != Some(binding));
                let mut block = Object::of_floats(
                    &resource.name,
                    u64::from(bytes) + if is_storage { STORAGE_ROOM } else { 0 },
                );
                block.fields.extend(members(interface, Some(binding)));
                bindings.args.push((add(inputs, block), Some(binding)));
            }
            ResourceKind::Texture(ty) => bindings.textures.push(Texture {
                binding,
                ty,
                is_writable: false,
            }),
            ResourceKind::Sampler(_) => bindings.samplers.push(binding),
        }
    }
    if interface.push_bytes > 0 {
        let storage = Storage::Value(Type::Void, interface.push_bytes.next_multiple_of(4).into());
        bindings.push = Some(add(
            inputs,
            Object {
                fields: members(interface, None),
                ..Object::new("the push constants", storage)
            },
        ));
    }
    for uniform in loose().take(MAX_UNIFORMS) {
        let (size, count) = (uniform.scalar_bytes() as u32, uniform.offsets.len() as u32);
        let storage = Storage::Value(uniform.ty, (size * count).into());
        let fields = fields(uniform, (0..count).map(|it| it * size));
        bindings.uniforms.push(add(
            inputs,
            Object {
                fields,
                ..Object::new(&uniform.name, storage)
            },
        ));
    }
    bindings
}

/// Binds the `inreg` parameters of a shader in IR. Its `inputs` are those of its parameters.
pub(super) fn bind_registers(
    module: &Module,
    shader: &Function,
    inputs: &mut Inputs,
) -> Result<Bindings, Error> {
    let layout = InputLayout::of(module, shader).ok_or_else(|| {
        Error::unsupported(
            "a shader's parameter whose scalars do not have 32 or 64 bits is not supported",
        )
    })?;
    let mut bindings = Bindings::default();
    let is_pixel = shader.convention == CallingConvention::Pixel;
    let last = shader.params.iter().rposition(|it| it.in_reg);
    for (object, (param, register)) in shader.params.iter().zip(layout.inputs).enumerate() {
        let is_mask = is_pixel && last == Some(object);
        let (Register::Scalar(first), ty) = (register, shader[param.value].ty) else {
            inputs.objects[object].storage = Storage::Variable;
            continue;
        };
        let role = inputs.objects[object]
            .fields
            .first()
            .map(|it| match it.content {
                Content::Number { role, .. } => role,
                _ => Role::Data,
            });
        let is_table = object == 0
            && ty == Type::pointer(AddressSpace::CONSTANT_32BIT)
            && shader.convention.is_graphics();
        let sgprs = match role {
            _ if is_table || is_mask && ty == Type::I32 => None,
            Some(Role::Image) => Some(Sgprs::Named("image0")),
            Some(Role::Sampler) => Some(Sgprs::Named("sampler0")),
            _ => Some(Sgprs::Object(object)),
        };
        if is_table {
            bind_table(
                module,
                &inputs.objects[object].fields.clone(),
                inputs,
                &mut bindings,
            );
        }
        if matches!(sgprs, Some(Sgprs::Named(_))) && bindings.textures.is_empty() {
            bindings.textures.push(Texture::for_intrinsics(0, module));
        }
        if !matches!(sgprs, Some(Sgprs::Object(_))) {
            inputs.objects[object].storage = Storage::Variable;
        }
        bindings.registers.extend(sgprs.map(|it| (first, it)));
    }
    if module.abi == Abi::R600 {
        bind_table(
            module,
            &fixed_descriptors(shader, inputs),
            inputs,
            &mut bindings,
        );
    }
    Ok(bindings)
}

/// The descriptors that the reader loads for the constant buffers and textures of an `r600--` shader.
fn fixed_descriptors(shader: &Function, inputs: &mut Inputs) -> Vec<Field> {
    let loads = shader
        .insts()
        .map(|it| &shader[it])
        .filter(|it| matches!(it.op, Op::Load(_)));
    let offsets = loads.filter_map(|it| {
        Some((
            shader
                .bits(it.args[0])?
                .checked_sub(table::ADDRESS.into())? as i64,
            it.ty.elements(),
        ))
    });
    let mut field = |(offset, words)| {
        let image = Field::number(offset, 0, Scalar::Int(32), 32, Role::Image);
        match words {
            4 if offset % i64::from(table::resource(1)) == 0 => Field {
                content: Content::Descriptor(add(inputs, Object::new("", Storage::Variable))),
                ..image
            },
            _ => image,
        }
    };
    BTreeMap::from_iter(offsets)
        .into_iter()
        .map(&mut field)
        .collect()
}

/// Binds something for each descriptor that a shader loads from the draw's table.
fn bind_table(module: &Module, loaded: &[Field], inputs: &mut Inputs, bindings: &mut Bindings) {
    for field in loaded {
        let at = |offset: fn(u32) -> u32, count| {
            (0..count).find(|&it| i64::from(offset(it)) == field.offset)
        };
        match (
            &field.content,
            at(table::resource, table::PUSH_CONSTANTS + 1),
            at(table::attribute, table::ATTRIBUTES),
        ) {
            (&Content::Descriptor(target), Some(table::PUSH_CONSTANTS), _) => {
                inputs.objects[target] = Object {
                    storage: Storage::Value(Type::Void, 256),
                    ..Object::new("the push constants", Storage::Variable)
                };
                bindings.push = Some(target);
            }
            (&Content::Descriptor(target), Some(binding), _) => {
                inputs.objects[target] = Object::of_floats(format!("binding {binding}"), 4096);
                bindings.args.push((target, Some(Binding::new(binding))));
            }
            (
                Content::Number {
                    role: Role::Image, ..
                },
                Some(binding),
                _,
            ) => {
                bindings
                    .textures
                    .push(Texture::for_intrinsics(binding, module));
            }
            (Content::Descriptor(_), _, Some(location)) => {
                add_attributes(location + 1, inputs, bindings)
            }
            _ => {}
        }
    }
}

/// Gives the draw at least `count` attributes.
pub(super) fn add_attributes(count: u32, inputs: &mut Inputs, bindings: &mut Bindings) {
    for location in bindings.attributes.len() as u32..count.min(table::ATTRIBUTES) {
        bindings.attributes.push(add(
            inputs,
            Object::of_floats(format!("attribute {location}"), 0),
        ));
    }
}

/// Whether `name` is a pixel shader with no parameter for the mask of primitives, which the hardware
/// puts after the other SGPRs.
pub(super) fn lacks_mask(module: &Module, name: &str) -> Result<bool, Error> {
    let mut shaders = module
        .kernels()
        .map(|it| it.1)
        .filter(|it| it.convention == CallingConvention::Pixel);
    let Some(shader) = shaders.find(|it| it.name == name && module.abi != Abi::R600) else {
        return Ok(false);
    };
    let last = shader
        .params
        .iter()
        .rfind(|it| it.in_reg)
        .map(|it| it.value);
    let mut masks = shader
        .insts()
        .filter(|&it| interpolates(&shader[it].op))
        .map(|it| shader[it].args.last().copied());
    if masks.any(|it| it != last) {
        return Err(Error::unsupported(
            "it interpolates with a mask that is not its last `inreg` parameter",
        ));
    }
    Ok(interpolated(module) == 0)
}

/// Whether each of its returns comes with an export that is marked as the last.
pub(super) fn always_exports(shader: &Function) -> bool {
    let is_last = |&value: &Value| {
        let inst = &shader[value];
        matches!(
            inst.op,
            Op::Intrinsic(Intrinsic::Export | Intrinsic::ExportPacked)
        ) && shader.bits(inst.args[inst.args.len() - 2]) == Some(1)
            && shader.bits(inst.args[0]) < Some(target::PARAMETER.into())
    };
    let mut returns = shader
        .blocks
        .values()
        .filter(|it| matches!(it.terminator, Terminator::Return(None)));
    returns.all(|it| it.insts.iter().any(is_last))
}

fn interpolates(op: &Op) -> bool {
    matches!(
        op,
        Op::Intrinsic(Intrinsic::InterpP1 | Intrinsic::InterpP2 | Intrinsic::InterpMov)
    )
}

/// One more than the last parameter that the module interpolates.
pub(super) fn interpolated(module: &Module) -> u32 {
    let attribute = |function: &Function, value: Value| {
        let inst = &function[value];
        function.bits(
            *inst
                .args
                .iter()
                .nth_back(1)
                .filter(|_| interpolates(&inst.op))?,
        )
    };
    let all = module.functions.values().flat_map(|function| {
        function
            .insts()
            .filter_map(move |it| attribute(function, it))
    });
    all.max().map_or(0, |last| last.min(31) as u32 + 1)
}
