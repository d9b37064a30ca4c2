//! GLSL, through glslang and then as SPIR-V.
//!
//! A source is taken for Vulkan's if it is valid as that, and else for OpenGL's. glslang then parses
//! it by the rules of its own `#version`, with loose uniforms and the old built-ins. What it writes
//! for those is no SPIR-V that a driver would take, but our reader does.

mod expanded;
mod faults;
mod glslang;

use std::collections::HashMap;

use spirv::Decoration;
use wavestep_ir::Location;

use crate::spirv::{Binary, Provenance};
use crate::words::tokens;
use crate::{Constants, Includer, ReadError, Stage, nesting};
use glslang::{Compiled, Dialect, Failure};

/// The most `#include`s that one source may obey.
const MAX_INCLUDES: usize = 4096;

pub fn read(
    text: &str,
    stage: Stage,
    constants: &Constants,
    includer: &mut Includer<'_>,
) -> Result<Binary, ReadError> {
    if let Some(offset) = text.find('\0') {
        return Err(ReadError::new(
            "GLSL cannot hold a zero byte",
            locate(text, offset),
        ));
    }
    check_depth(text)?;
    let mut line_bases = HashMap::new();
    let mut best: Option<ReadError> = None;
    for dialect in [
        Dialect::Vulkan,
        Dialect::OpenGl,
        Dialect::Es,
        Dialect::Extended,
    ] {
        let mut count = 0;
        let mut whole = text.to_owned();
        let mut is_past_limit = false;
        let mut include = |name: &str, from: Option<&str>| {
            count += 1;
            if count > MAX_INCLUDES {
                return Err(format!(
                    "the source passes the limit of {MAX_INCLUDES} includes"
                ));
            }
            let included = includer(name, from)?;
            // One file's macros can multiply another's text.
            paste(&mut whole, name, &included.text);
            let checked = check_depth(&whole);
            is_past_limit = checked.is_err();
            checked.map_err(|it| it.message)?;
            line_bases.insert(included.path.clone(), included.line_base);
            Ok(included)
        };
        let error = match glslang::compile(text, stage, dialect, &mut include) {
            Ok(compiled) => {
                let provenance = Provenance {
                    line_bases,
                    ..declarations(&compiled)?
                };
                let binary = Binary::read(&compiled.declared, constants, Some(provenance))?;
                return faults::check(&compiled.expanded, &binary).map(|()| binary);
            }
            Err(Failure::Log(log)) => first_error(&log, &line_bases),
            Err(Failure::Untranslated(what)) => {
                return Err(ReadError {
                    is_unsupported: true,
                    ..ReadError::new(
                        format!("glslang cannot translate this shader: {}", what.trim()),
                        None,
                    )
                });
            }
        };
        if is_past_limit {
            return Err(error);
        }
        // The dialect that gets furthest is the one that was meant.
        let progress = |it: &ReadError| it.location.map(|it| it.line);
        best = best
            .filter(|it| progress(it) >= progress(&error) && it.location.is_some())
            .or(Some(error));
    }
    Err(best.unwrap_or_else(|| ReadError::new("glslang gives no result", None)))
}

/// Puts `contents` in place of the first line that includes `name`.
fn paste(whole: &mut String, name: &str, contents: &str) {
    let includes = |line: &&str| {
        let rest = line
            .trim_start()
            .strip_prefix('#')
            .and_then(|it| it.trim_start().strip_prefix("include"));
        rest.is_some_and(|it| it.contains(name))
    };
    if let Some(line) = whole.lines().find(includes) {
        let start = line.as_ptr().addr() - whole.as_ptr().addr();
        whole.replace_range(start..start + line.len(), contents);
    }
}

fn locate(text: &str, offset: usize) -> Option<Location> {
    let before = text.as_bytes().iter().take(offset);
    Some(Location {
        line: 1 + before.filter(|&&it| it == b'\n').count() as u32,
        column: 0,
    })
}

fn check_depth(text: &str) -> Result<(), ReadError> {
    nesting::in_glsl(text).map_or(Ok(()), |offset| Err(nesting::error(locate(text, offset))))
}

/// Whether some `binding =` is followed by more than a number above zero.
fn may_bind_at_zero(text: &str) -> bool {
    tokens(text).windows(4).any(|it| match *it {
        [(_, "binding"), (_, "="), (_, number), (_, next)] => {
            !(number.parse::<u32>().is_ok_and(|it| it > 0) && matches!(next, "," | ")"))
        }
        _ => false,
    })
}

/// glslang writes variables as it meets their uses, but maps them in the order of their
/// declarations. Where a declaration has no binding, it writes 0.
fn declarations(compiled: &Compiled) -> Result<Provenance, ReadError> {
    let binary = Binary::read(
        &compiled.mapped,
        &Constants::new(),
        Some(Provenance::default()),
    )?;
    let rank = |id| {
        let given =
            [Decoration::Binding, Decoration::Location].map(|it| binary.decoration(id, None, it));
        let is_built_in = binary.name(id, None).starts_with("gl_");
        Some((
            id,
            given[0]
                .or(given[1])
                .map(|it| it.saturating_add(1))
                .or(is_built_in.then_some(0))?,
        ))
    };
    let may_bind_at_zero = may_bind_at_zero(&compiled.expanded);
    let is_unbound = |&id: &u32| {
        binary
            .decoration(id, None, Decoration::Binding)
            .is_some_and(|it| it > 0 || !may_bind_at_zero)
    };
    Ok(Provenance {
        order: binary.globals().filter_map(|it| rank(it.id)).collect(),
        false_zeros: binary
            .globals()
            .map(|it| it.id)
            .filter(is_unbound)
            .collect(),
        ..Provenance::default()
    })
}

/// The log's lines are such as `ERROR: FILE:12: 'x' : undeclared identifier`.
fn first_error(log: &str, line_bases: &HashMap<String, u32>) -> ReadError {
    let first = log.lines().find_map(|it| it.strip_prefix("ERROR: "));
    let first = first.unwrap_or(log).trim();
    let placed = first.split_once(": ").and_then(|(place, message)| {
        let (file, line) = place.rsplit_once(':')?;
        let line = line_bases
            .get(file)
            .unwrap_or(&0)
            .saturating_add(line.parse().ok()?);
        Some((message, Location { line, column: 0 }))
    });
    let message = placed.map_or(first, |it| it.0);
    let message = message.replace("memory exhausted", "this nests too deep for glslang");
    ReadError {
        // Only extensions that these chips lack, such as ray queries, need a later version.
        is_unsupported: message.contains("current targeted SPIR-V version"),
        ..ReadError::new(
            message.trim_start_matches("'' :").trim(),
            placed.map(|it| it.1),
        )
    }
}
