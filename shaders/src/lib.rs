//! Reads WGSL, GLSL and SPIR-V into [`wavestep_ir`], through `naga`.
//!
//! A vertex or fragment shader becomes an `amdgpu_vs` or `amdgpu_ps` function that finds its
//! resources in [`wavestep_ir::shader::table`]. A compute shader becomes a kernel with a pointer for
//! each binding, and finds all else at [`LAUNCH_BLOCK`].
//!
//! This is a part of the `wavestep` crate, and can change in any release.

mod combined;
mod lower;
mod nesting;
mod words;

use std::collections::BTreeMap;
use std::error::Error as _;

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use wavestep_ir::{Abi, Location, Module};

pub use nesting::STACK_BYTES;

/// This many bytes after the start of its hidden arguments, a compute shader finds the three counts
/// of work-groups, the size in bytes of each binding, and its push constants.
pub const LAUNCH_BLOCK: u32 = 256;

/// A stage of the pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// A vertex shader.
    Vertex,
    /// A fragment shader.
    Fragment,
    /// A compute shader.
    Compute,
}

impl Stage {
    const NAGA: [(Self, naga::ShaderStage); 3] = [
        (Self::Vertex, naga::ShaderStage::Vertex),
        (Self::Fragment, naga::ShaderStage::Fragment),
        (Self::Compute, naga::ShaderStage::Compute),
    ];

    fn of(entry: &naga::EntryPoint) -> Option<Self> {
        let found = Self::NAGA.into_iter().find(|pair| pair.1 == entry.stage);
        found.map(|pair| pair.0)
    }
}

/// Why a source cannot be read.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ReadError {
    /// What is wrong.
    pub message: String,
    /// Where, if the source is text.
    pub location: Option<Location>,
    /// The source may well be valid.
    pub is_unsupported: bool,
}

/// What a shader expects at a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// A uniform or storage buffer of at least this many bytes.
    Buffer(u32),
    /// A texture.
    Texture,
    /// A sampler that is bound apart from any texture.
    Sampler,
}

/// What an entry point asks of a launch or a draw.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// The bindings that it uses, each with its variable's name.
    pub resources: BTreeMap<u32, (String, Resource)>,
    /// One more than the last binding that the source declares.
    pub bindings: u32,
    /// The size of its push constants.
    pub push_bytes: u32,
    /// The locations of its attributes, or of the values that it interpolates.
    pub inputs: Vec<u32>,
}

/// A source that has been parsed and found valid. Work on it needs a stack of [`STACK_BYTES`].
#[derive(Debug)]
pub struct Source {
    module: naga::Module,
    info: ModuleInfo,
    lines: Lines,
    /// Whether work-group memory starts as zeros, as in WGSL.
    clears_shared: bool,
}

/// Turns `naga`'s spans into places in the text that the user wrote.
#[derive(Debug, Default)]
struct Lines {
    starts: Vec<usize>,
    /// A line that the user did not write.
    added: Option<usize>,
}

impl Lines {
    fn new(text: &str, added: Option<usize>) -> Self {
        let starts = text.match_indices('\n').map(|(at, _)| at + 1);
        Self {
            starts: std::iter::once(0).chain(starts).collect(),
            added,
        }
    }

    fn locate(&self, span: naga::Span) -> Option<Location> {
        let offset = span.to_range()?.start;
        let line = self.starts.partition_point(|&start| start <= offset);
        let column = offset - self.starts.get(line.checked_sub(1)?)? + 1;
        Some(Location {
            line: (line - usize::from(self.added.is_some_and(|added| line > added))) as u32,
            column: column as u32,
        })
    }

    fn too_deep(&self, offset: usize) -> ReadError {
        let (limit, tokens) = (nesting::MAX_DEPTH, nesting::MAX_TOKENS);
        let message = format!(
            "the source passes the limit of {limit} nested blocks and operators, or that of {tokens} tokens"
        );
        self.error(message, Some((offset..offset + 1).into()))
    }

    fn error(&self, message: impl ToString, span: Option<naga::Span>) -> ReadError {
        ReadError {
            message: message.to_string(),
            location: span.and_then(|span| self.locate(span)),
            is_unsupported: false,
        }
    }
}

impl Source {
    /// Reads WGSL.
    pub fn wgsl(text: &str) -> Result<Self, ReadError> {
        let lines = Lines::new(text, None);
        if let Some(offset) = nesting::in_wgsl(text) {
            return Err(lines.too_deep(offset));
        }
        let module = naga::front::wgsl::parse_str(text);
        let module =
            module.map_err(|it| lines.error(it.message(), it.labels().next().map(|it| it.0)))?;
        Self::validate(&module, lines, true)
    }

    /// Reads Vulkan's GLSL.
    pub fn glsl(text: &str, stage: Stage) -> Result<Self, ReadError> {
        let (text, added) = combined::split_glsl(text).map_err(|span| {
            let message = format!(
                "`{}` is not supported: textures are 2D floats",
                &text[span.clone()]
            );
            ReadError {
                is_unsupported: true,
                ..Lines::new(text, None).error(message, Some(span.into()))
            }
        })?;
        let (lines, options) = (
            Lines::new(&text, Some(added)),
            Stage::NAGA[stage as usize].1.into(),
        );
        if let Some(offset) = nesting::in_glsl(&text) {
            return Err(lines.too_deep(offset));
        }
        let module = naga::front::glsl::Frontend::default().parse(&options, &text);
        let module = module.map_err(|all| match all.errors.first() {
            Some(first) => lines.error(&first.kind, Some(first.meta)),
            None => lines.error(&all, None),
        })?;
        Self::validate(&module, lines, false)
    }

    /// Reads SPIR-V.
    pub fn spirv(words: &[u32]) -> Result<Self, ReadError> {
        let options = naga::front::spv::Options {
            adjust_coordinate_space: false,
            strict_capabilities: false,
            ..Default::default()
        };
        let (lines, words) = (Lines::default(), combined::split_spirv(words));
        if nesting::in_spirv(&words) {
            return Err(lines.too_deep(0));
        }
        let module = naga::front::spv::Frontend::new(words.into_iter(), &options).parse();
        Self::validate(
            &module.map_err(|error| lines.error(error, None))?,
            lines,
            false,
        )
    }

    fn validate(
        module: &naga::Module,
        lines: Lines,
        clears_shared: bool,
    ) -> Result<Self, ReadError> {
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module);
        let info = info.map_err(|error| {
            let causes =
                std::iter::successors(error.as_inner().source(), |cause| (*cause).source());
            let message = causes.fold(error.as_inner().to_string(), |all, cause| {
                format!("{all}: {cause}")
            });
            lines.error(message, error.spans().last().map(|it| it.0))
        })?;
        // Each specialization constant takes its default.
        let settled = naga::back::pipeline_constants::process_overrides(
            module,
            &info,
            None,
            &Default::default(),
        );
        let (module, info) = settled.map_err(|error| lines.error(error, None))?;
        Ok(Self {
            module: module.into_owned(),
            info: info.into_owned(),
            lines,
            clears_shared,
        })
    }

    /// Whether it has an entry point of this stage.
    pub fn has(&self, stage: Stage) -> bool {
        (self.module.entry_points.iter()).any(|entry| Stage::of(entry) == Some(stage))
    }

    /// The entry points of these stages as functions of one module, and the interface of each.
    ///
    /// Vertex and fragment shaders need [`Abi::Mesa`], whichever chip they are for. An entry point
    /// that uses something unsupported becomes a function that says so.
    pub fn lower(&self, stages: &[Stage], abi: Abi) -> (Module, Vec<Interface>) {
        let mut module = Module::new(abi);
        let entries = self.module.entry_points.iter().enumerate();
        let entries = entries.filter_map(|(index, entry)| Some((index, Stage::of(entry)?)));
        let wanted = entries.filter(|(_, stage)| stages.contains(stage));
        let interfaces =
            wanted.map(|(index, stage)| lower::entry_point(self, index, stage, &mut module));
        let interfaces = interfaces.collect();
        (module, interfaces)
    }
}
