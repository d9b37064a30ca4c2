//! Matches a launch's arguments with a kernel's parameters.

use wavestep_isa::object::Abi;

use super::signature::{Parameter, ParameterKind, Signature};
use crate::Error;
use crate::diagnostic::counted;
use crate::launch::{Argument, ArgumentValue, Bytes};

/// The most bytes of arguments.
pub(super) const MAX_ARGUMENT_BYTES: usize = 1 << 20;

/// Where the arguments start. Without a dispatch packet, the grid's sizes come first.
pub(super) const fn start(abi: Abi) -> usize {
    match abi {
        Abi::Bare | Abi::R600 => 36,
        _ => 0,
    }
}

/// Where the hidden arguments start.
pub(super) fn hidden_start(abi: Abi, parameters: &[Parameter]) -> usize {
    let ends = parameters.iter().map(|it| it.offset + it.size);
    let align = if matches!(abi, Abi::Amdhsa { .. }) {
        8
    } else {
        4
    };
    ends.max().unwrap_or(start(abi)).next_multiple_of(align)
}

/// The place of each argument, once it is known to suit the kernel.
pub(super) fn bind(arguments: &[Argument], signature: &Signature) -> Result<Vec<Parameter>, Error> {
    let parameters = match &signature.parameters {
        Some(parameters) => parameters.clone(),
        None => infer(arguments, signature)?,
    };
    let name = &signature.name;
    if parameters.len() != arguments.len() {
        let (takes, gives) = (counted(parameters.len(), "argument"), arguments.len());
        let error = Error::invalid(format!(
            "`{name}` takes {takes}, but the launch gives {gives}"
        ));
        let extra = arguments.get(parameters.len()).map(|it| it.place.clone());
        return Err(extra.into_iter().fold(error, Error::at));
    }
    let sizes = parameters
        .iter()
        .map(|it| it.offset.saturating_add(it.size));
    let hidden = signature
        .hidden
        .iter()
        .map(|it| it.offset as usize + it.size as usize);
    if sizes
        .chain(hidden)
        .chain(signature.declared_bytes)
        .any(|end| end > MAX_ARGUMENT_BYTES)
    {
        let limit = MAX_ARGUMENT_BYTES >> 20;
        return Err(Error::invalid(format!(
            "the arguments of `{name}` exceed the limit of {limit} MiB"
        )));
    }
    for (index, (argument, parameter)) in arguments.iter().zip(&parameters).enumerate() {
        let is_handle = matches!(
            argument.value,
            ArgumentValue::Image(_) | ArgumentValue::Sampler(_)
        );
        let may_be_handle = !signature.is_of_source && parameter.kind == ParameterKind::Buffer;
        if !(suits(&argument.value, parameter) || is_handle && may_be_handle) {
            return Err(unsuitable(name, index, argument, parameter));
        }
    }
    Ok(parameters)
}

/// Lays the arguments out by OpenCL's rules, for an object that does not describe them.
fn infer(arguments: &[Argument], signature: &Signature) -> Result<Vec<Parameter>, Error> {
    let pointer = if signature.abi == Abi::R600 { 4 } else { 8 };
    let (start, mut end) = (start(signature.abi), 0usize);
    let place = |argument: &Argument| {
        let (size, align, kind) = match &argument.value {
            ArgumentValue::Buffer(..) => (pointer, pointer, ParameterKind::Buffer),
            ArgumentValue::Image(_) => (pointer, pointer, ParameterKind::Image),
            ArgumentValue::Sampler(_) => (pointer, pointer, ParameterKind::Sampler),
            ArgumentValue::Local(_) => (4, 4, ParameterKind::Local { align: None }),
            ArgumentValue::Bytes(Bytes { bytes, align, .. }) => {
                (bytes.len(), *align, ParameterKind::Value { is_float: None })
            }
        };
        let offset = end.next_multiple_of(align);
        end = offset + size;
        Parameter {
            name: None,
            offset: start + offset,
            size,
            kind,
        }
    };
    let parameters: Vec<_> = arguments.iter().map(place).collect();

    // The declared size is the only evidence. Mesa's includes 16 hidden bytes if they are used.
    let most = match signature.abi {
        Abi::Mesa3d => (hidden_start(signature.abi, &parameters) + 16).next_multiple_of(16),
        _ => usize::MAX,
    };
    match signature.declared_bytes {
        Some(declared) if !(end..=most).contains(&declared) => Err(Error::invalid(format!(
            "`{}` declares {declared} bytes of arguments, but the launch's take {end}",
            signature.name
        ))
        .note("the object does not describe its arguments, so they are laid out from `args`")),
        _ => Ok(parameters),
    }
}

fn suits(value: &ArgumentValue, parameter: &Parameter) -> bool {
    match (value, &parameter.kind) {
        (ArgumentValue::Buffer(..), ParameterKind::Buffer)
        | (ArgumentValue::Image(_), ParameterKind::Image)
        | (ArgumentValue::Sampler(_), ParameterKind::Sampler) => matches!(parameter.size, 4 | 8),
        // Metadata calls a pointer in an unusual address space a plain value.
        (ArgumentValue::Buffer(..), ParameterKind::Value { is_float: None }) => parameter.size == 8,
        (ArgumentValue::Local(_), ParameterKind::Local { .. }) => parameter.size == 4,
        (ArgumentValue::Bytes(value), kind) => {
            let given_float = value.shape.map(|(ty, _)| ty.is_float());
            let kinds_agree = match kind {
                ParameterKind::Value { is_float } => {
                    is_float.zip(given_float).is_none_or(|(a, b)| a == b)
                }
                // An integer may stand for a pointer, which is how a launch passes null.
                ParameterKind::Buffer | ParameterKind::Local { .. } => given_float == Some(false),
                ParameterKind::Image | ParameterKind::Sampler | ParameterKind::Other(_) => false,
            };
            kinds_agree && value.bytes.len() == parameter.size
        }
        _ => false,
    }
}

fn unsuitable(kernel: &str, index: usize, argument: &Argument, parameter: &Parameter) -> Error {
    let size = counted(parameter.size, "byte");
    let name = parameter
        .name
        .as_ref()
        .map_or(String::new(), |name| format!(" ({name})"));
    let subject = format!("argument {index}{name} of `{kernel}`");
    let wanted = match &parameter.kind {
        ParameterKind::Buffer => "a buffer".into(),
        ParameterKind::Image => "an image".into(),
        ParameterKind::Sampler => "a sampler".into(),
        ParameterKind::Local { .. } => "local memory".into(),
        ParameterKind::Value { is_float: None } => format!("a value of {size}"),
        ParameterKind::Value {
            is_float: Some(true),
        } => format!("a float value of {size}"),
        ParameterKind::Value {
            is_float: Some(false),
        } => format!("an integer value of {size}"),
        ParameterKind::Other(kind) => {
            let message = format!("{subject} is of the kind `{kind}`, which is not supported");
            return Error::unsupported(message).at(argument.place.clone());
        }
    };
    let given = match &argument.value {
        ArgumentValue::Buffer(..) => "a buffer".into(),
        ArgumentValue::Image(_) => "an image".into(),
        ArgumentValue::Sampler(_) => "a sampler".into(),
        ArgumentValue::Local(_) => "local memory".into(),
        ArgumentValue::Bytes(value) => match value.shape {
            Some((ty, 1)) => format!("one {ty}"),
            Some((ty, count)) => format!("a vector of {count} {ty}"),
            None => counted(value.bytes.len(), "byte"),
        },
    };
    let help = match parameter.kind {
        ParameterKind::Image => {
            Some("an image has a `format`, a `size`, a `dimension` or a picture's `file`")
        }
        ParameterKind::Sampler => {
            Some("write, for example, `{ filter = \"nearest\", wrap = \"clamp\" }`")
        }
        _ => None,
    };
    let error = Error::invalid(format!(
        "{subject} is {wanted}, but the launch gives {given}"
    ));
    help.into_iter()
        .fold(error.at(argument.place.clone()), Error::help)
}
