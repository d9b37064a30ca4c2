//! What a kernel asks of a launch, whether IR or a code object says so.

use wavestep_ir::{self as ir, AddressSpace, ArgumentLayout, FunctionId, Scalar, Type};
use wavestep_isa::object::{self, Abi, ArgumentKind, KernelInfo};

use crate::program::Ir;
use crate::program::images::Handle;

#[derive(Clone, Debug)]
pub(super) struct Signature {
    pub name: String,
    pub abi: Abi,
    /// `None` where an object does not describe them.
    pub parameters: Option<Vec<Parameter>>,
    /// Whether those come from IR. An object may call an image or a sampler a buffer.
    pub is_of_source: bool,
    /// The hidden arguments that an object's metadata lists.
    pub hidden: Vec<object::Argument>,
    /// The size that an object declares for its arguments, hidden ones included.
    pub declared_bytes: Option<usize>,
    /// The local memory of its own variables.
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub max_group_size: Option<u32>,
    pub required_group_size: Option<[u32; 3]>,
}

#[derive(Clone, Debug)]
pub(super) struct Parameter {
    pub name: Option<String>,
    pub offset: usize,
    pub size: usize,
    pub kind: ParameterKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum ParameterKind {
    /// A scalar or vector, of floats or not, or where that is unknown any bytes.
    Value {
        is_float: Option<bool>,
    },
    Buffer,
    Local {
        align: Option<u32>,
    },
    Image,
    Sampler,
    /// Something that a launch file cannot give, such as a pipe.
    Other(String),
}

impl Signature {
    pub fn of_ir(source: &Ir, id: FunctionId) -> Self {
        let module = &source.module;
        let mut handles = source.handles(id).iter().copied();
        let kernel = &module.functions[id];
        let abi = match module.abi {
            ir::Abi::Mesa => Abi::Mesa3d,
            ir::Abi::Hsa { version } => Abi::Amdhsa { version },
            ir::Abi::Bare => Abi::Bare,
            ir::Abi::R600 => Abi::R600,
        };
        let places = ArgumentLayout::of(module, kernel).arguments;
        let parameters = kernel.params.iter().zip(places).map(|(param, place)| {
            let value = &kernel[param.value];
            let handle = handles.next().flatten();
            let kind = match param.by_ref.unwrap_or(value.ty) {
                _ if handle == Some(Handle::Sampler) => ParameterKind::Sampler,
                _ if handle.is_some() => ParameterKind::Image,
                Type::Scalar(Scalar::Pointer(AddressSpace::LOCAL)) => ParameterKind::Local {
                    align: param.align.and_then(|align| align.try_into().ok()),
                },
                Type::Scalar(Scalar::Pointer(_)) if place.size <= 8 => ParameterKind::Buffer,
                ty => ParameterKind::Value {
                    is_float: ty.scalar().map(Scalar::is_float),
                },
            };
            Parameter {
                name: value.name.as_ref().map(|name| format!("%{name}")),
                offset: place.offset as usize,
                size: place.size as usize,
                kind,
            }
        });
        Self {
            name: kernel.name.clone(),
            abi,
            parameters: Some(parameters.collect()),
            is_of_source: true,
            hidden: Vec::new(),
            declared_bytes: None,
            lds_bytes: wavestep_interpreter::static_lds_size(module, id),
            scratch_bytes: 0,
            max_group_size: kernel.max_group_size,
            required_group_size: kernel.required_group_size,
        }
    }

    /// What the object leaves out is taken from `source`, the IR that it was compiled from.
    pub fn of_object(abi: Abi, info: &KernelInfo, source: Option<&Self>) -> Self {
        let described = info.arguments.iter().flatten().cloned();
        let (hidden, explicit): (Vec<_>, Vec<_>) = described.partition(|it| it.kind.is_hidden());
        let parameters = explicit.into_iter().map(|argument| Parameter {
            offset: argument.offset as usize,
            size: argument.size as usize,
            kind: match argument.kind {
                ArgumentKind::ByValue => ParameterKind::Value { is_float: None },
                ArgumentKind::GlobalBuffer => ParameterKind::Buffer,
                ArgumentKind::DynamicSharedPointer => ParameterKind::Local {
                    align: argument.pointee_align,
                },
                other => ParameterKind::Other(other.name().to_owned()),
            },
            name: argument.name,
        });
        Self {
            name: info.name.clone(),
            abi,
            parameters: match source.filter(|it| it.abi == abi) {
                Some(source) => source.parameters.clone(),
                None => info.arguments.is_some().then(|| parameters.collect()),
            },
            is_of_source: source.is_some(),
            hidden,
            declared_bytes: info.kernarg_bytes.filter(|&n| n > 0).map(|n| n as usize),
            lds_bytes: info.lds_bytes,
            scratch_bytes: info.scratch_bytes,
            max_group_size: info
                .max_group_size
                .or(source.and_then(|it| it.max_group_size)),
            required_group_size: info
                .required_group_size
                .or(source.and_then(|it| it.required_group_size)),
        }
    }
}
