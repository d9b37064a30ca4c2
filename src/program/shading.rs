//! Programs in WGSL, GLSL and SPIR-V.

use std::sync::Arc;

use wavestep_ir::Abi;
use wavestep_shaders::{self as shaders, ReadError, Stage};

use super::{Form, Ir, Purpose, read_words};
use crate::source::Source;
use crate::{Chip, Error, Input};

const SPIRV_MAGIC: u32 = 0x0723_0203;

pub(super) const EXTENSIONS: [&str; 5] = ["wgsl", "vert", "frag", "comp", "spv"];

pub(super) fn read(
    input: &Input,
    extension: &str,
    target: Option<Chip>,
    purpose: Purpose,
) -> Result<Ir, Error> {
    stacker::grow(shaders::STACK_BYTES, || {
        lower(input, extension, target, purpose)
    })
}

fn lower(
    input: &Input,
    extension: &str,
    target: Option<Chip>,
    purpose: Purpose,
) -> Result<Ir, Error> {
    let (source, parsed) = match extension {
        "spv" => {
            let mut words = read_words(input)?;
            if words.first() == Some(&SPIRV_MAGIC.swap_bytes()) {
                words.iter_mut().for_each(|word| *word = word.swap_bytes());
            }
            (
                Source::new(input.path(), ""),
                shaders::Source::spirv(&words),
            )
        }
        _ => {
            let source = input.text()?;
            let parsed = match extension {
                "vert" => shaders::Source::glsl(&source.text, Stage::Vertex),
                "frag" => shaders::Source::glsl(&source.text, Stage::Fragment),
                "comp" => shaders::Source::glsl(&source.text, Stage::Compute),
                _ => shaders::Source::wgsl(&source.text),
            };
            (source, parsed)
        }
    };
    let parsed = parsed.map_err(|error| refusal(&source, error))?;
    let is_compute =
        purpose == Purpose::Launch || purpose == Purpose::Any && parsed.has(Stage::Compute);
    // amdhsa's metadata records the size of a work-group.
    let (module, interfaces) = match (is_compute, target.is_some_and(Chip::is_r600_family)) {
        (true, true) => parsed.lower(&[Stage::Compute], Abi::R600),
        (true, false) => parsed.lower(&[Stage::Compute], Abi::Hsa { version: 5 }),
        (false, _) => parsed.lower(&[Stage::Vertex, Stage::Fragment], Abi::Mesa),
    };
    wavestep_ir::verify(&module).map_err(|error| {
        Error::unsupported(format!(
            "internal error while reading {}: {error}",
            input.path().display()
        ))
    })?;
    Ok(Ir {
        module,
        source,
        form: Form::Shading(interfaces),
    })
}

fn refusal(source: &Arc<Source>, error: ReadError) -> Error {
    let new = if error.is_unsupported {
        Error::unsupported
    } else {
        Error::invalid
    };
    match error.location {
        Some(at) => {
            new(error.message).at(source.statement_at(at.line as usize, at.column as usize))
        }
        None => Error::unreadable(&source.path, error),
    }
}
