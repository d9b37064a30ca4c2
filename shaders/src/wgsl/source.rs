//! Parses and validates WGSL, and gives its overrides their values.

use std::error::Error;

use naga::back::PipelineConstants;
use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use wavestep_ir::Location;

use super::mend;
use crate::{Constants, Number, ReadError, Stage, nesting};

/// Each one has the source parsed again.
const MAX_MENDED_CONSTANTS: usize = 256;

#[derive(Debug)]
pub struct Source {
    pub(super) module: naga::Module,
    pub(super) info: ModuleInfo,
    pub(super) lines: Lines,
    /// Each name and id of its overrides.
    pub(super) overrides: Vec<String>,
}

/// Turns `naga`'s spans into places in the text that the user wrote.
#[derive(Debug)]
pub(super) struct Lines {
    /// Where each line of the parsed text starts, and whether it is as it was written.
    starts: Vec<(usize, bool)>,
}

impl Lines {
    fn new(parsed: &str, written: &str) -> Self {
        let mut offset = 0;
        let start = |(line, original): (&str, &str)| {
            offset += line.len() + 1;
            (offset - line.len() - 1, line == original)
        };
        Self {
            starts: parsed
                .split('\n')
                .zip(written.split('\n'))
                .map(start)
                .collect(),
        }
    }

    pub fn locate(&self, span: naga::Span) -> Option<Location> {
        let offset = span.to_range()?.start;
        let line = self.starts.partition_point(|it| it.0 <= offset);
        let &(start, is_as_written) = self.starts.get(line.checked_sub(1)?)?;
        Some(Location {
            line: line as u32,
            column: if is_as_written {
                (offset - start + 1) as u32
            } else {
                0
            },
        })
    }
}

impl Source {
    pub fn read(text: &str, constants: &Constants) -> Result<Self, ReadError> {
        if let Some(offset) = nesting::in_text(text) {
            return Err(nesting::error(
                Lines::new(text, text).locate((offset..offset + 1).into()),
            ));
        }
        let (module, lines) = parse(text)?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
        let info = info.map_err(|error| {
            let causes =
                std::iter::successors(error.as_inner().source(), |cause| (*cause).source());
            let message = causes.fold(error.as_inner().to_string(), |all, cause| {
                format!("{all}: {cause}")
            });
            ReadError::new(
                message,
                error.spans().last().and_then(|it| lines.locate(it.0)),
            )
        })?;
        let mut overrides = Vec::new();
        let mut unset = Vec::new();
        let mut values = PipelineConstants::default();
        for (_, declared) in module.overrides.iter() {
            let keys = declared
                .id
                .map(|it| it.to_string())
                .into_iter()
                .chain(declared.name.clone());
            let keys: Vec<_> = keys.collect();
            let is_float =
                module.types[declared.ty].inner.scalar_kind() == Some(naga::ScalarKind::Float);
            match keys.iter().find_map(|it| constants.get(it)) {
                Some(&Number::Integer(value)) => _ = values.insert(keys[0].clone(), value as f64),
                Some(&Number::Float(value)) if is_float => {
                    _ = values.insert(keys[0].clone(), value)
                }
                Some(_) => {
                    return Err(ReadError::new(
                        format!("the value of constant `{}` does not fit its type", keys[0]),
                        None,
                    ));
                }
                None if declared.init.is_none() => unset.push(keys[keys.len() - 1].clone()),
                None => {}
            }
            overrides.extend(keys);
        }
        let settled = process_overrides(&module, &info, None, &values);
        let (module, info) = settled.map_err(|error| match (error, unset.first()) {
            (PipelineConstantError::MissingValue(_), Some(name)) => ReadError::new(
                format!("the override `{name}` has no default, so `constants` must give its value"),
                None,
            ),
            (error, _) => ReadError::new(error, None),
        })?;
        Ok(Self {
            module: module.into_owned(),
            info: info.into_owned(),
            lines,
            overrides,
        })
    }

    pub fn stages(&self) -> Vec<Option<Stage>> {
        let stage = |entry: &naga::EntryPoint| match entry.stage {
            naga::ShaderStage::Vertex => Some(Stage::Vertex),
            naga::ShaderStage::Fragment => Some(Stage::Fragment),
            naga::ShaderStage::Compute => Some(Stage::Compute),
            _ => None,
        };
        self.module.entry_points.iter().map(stage).collect()
    }
}

fn parse(written: &str) -> Result<(naga::Module, Lines), ReadError> {
    let mut text = mend::spell_out_zero_vectors(&mend::enable_subgroups(written));
    if let Some(offset) = mend::find_hidden_zero_vector(&text) {
        let message = "naga miscounts a part of a zero struct, array or matrix within a vector; put it in a `let` first";
        let location = Lines::new(&text, written).locate((offset..offset + 1).into());
        return Err(ReadError {
            is_unsupported: true,
            ..ReadError::new(message, location)
        });
    }
    let mut mended = 0;
    loop {
        let lines = Lines::new(&text, written);
        let error = match naga::front::wgsl::parse_str(&text) {
            Ok(module) => return Ok((module, lines)),
            Err(error) => error,
        };
        let span = error.labels().next().map(|it| it.0).unwrap_or_default();
        let is_unsupported = error
            .message()
            .starts_with("Not implemented as constant expression");
        let start = span
            .to_range()
            .filter(|_| is_unsupported && mended < MAX_MENDED_CONSTANTS);
        text = start
            .and_then(|it| mend::constant_at(&text, it.start))
            .ok_or_else(|| ReadError {
                is_unsupported,
                ..ReadError::new(error.message(), lines.locate(span))
            })?;
        mended += 1;
    }
}
