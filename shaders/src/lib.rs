//! Reads SPIR-V, GLSL and WGSL into [`wavestep_ir`].
//!
//! GLSL becomes SPIR-V through glslang, and WGSL is parsed by `naga`. The two readers share `emit`.
//!
//! A vertex or fragment shader becomes an `amdgpu_vs` or `amdgpu_ps` function that finds its
//! resources in [`wavestep_ir::shader::table`]. A compute shader becomes a kernel with a pointer for
//! each binding of set 0. It finds its other resources in that table too, and all else at
//! [`LAUNCH_BLOCK`].
//!
//! This is a part of the `wavestep` crate, and can change in any release.

mod emit;
#[cfg(feature = "glsl")]
mod glsl;
mod interface;
mod nesting;
mod spirv;
mod wgsl;
mod words;

use std::collections::BTreeMap;

use wavestep_ir::{Abi, Location, Module};

pub use interface::{
    Binding, Channels, Interface, Linkage, Resource, ResourceKind, TextureType, Uniform, Varying,
};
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

/// Why a source cannot be read.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ReadError {
    /// What is wrong.
    pub message: String,
    /// Where. For SPIR-V it is a line of [`disassemble`]'s text.
    pub location: Option<Location>,
    /// The source may well be valid.
    pub is_unsupported: bool,
}

impl ReadError {
    fn new(message: impl ToString, location: Option<Location>) -> Self {
        Self {
            message: message.to_string(),
            location,
            is_unsupported: false,
        }
    }
}

/// A number that takes the type of the shader's variable. A boolean is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// It suits any type that can hold it.
    Integer(i128),
    /// It suits only floats.
    Float(f64),
}

/// Specialization constants, or WGSL's overrides, by name or by id.
pub type Constants = BTreeMap<String, Number>;

/// A file that GLSL includes.
#[derive(Clone, Debug)]
pub struct Included {
    /// What an `#include` within it is relative to.
    pub path: String,
    /// Its contents.
    pub text: String,
    /// Locations within it have this added to their line.
    pub line_base: u32,
}

/// Finds the file of a name, as it stands in the main file or in the included one of a path.
pub type Includer<'a> = dyn FnMut(&str, Option<&str>) -> Result<Included, String> + 'a;

/// A source that has been parsed. Work on it needs a stack of [`STACK_BYTES`].
#[derive(Debug)]
pub struct Source(Language);

#[derive(Debug)]
enum Language {
    Spirv(Box<spirv::Binary>),
    Wgsl(Box<wgsl::Source>),
}

/// SPIR-V as assembly, with a line for each instruction as far as it can be parsed.
pub fn disassemble(words: &[u32]) -> String {
    spirv::disassemble(words)
}

impl Source {
    /// Reads WGSL.
    pub fn wgsl(text: &str, constants: &Constants) -> Result<Self, ReadError> {
        wgsl::Source::read(text, constants).map(|it| Self(Language::Wgsl(it.into())))
    }

    /// Reads the GLSL of Vulkan, OpenGL or OpenGL ES.
    #[cfg(feature = "glsl")]
    pub fn glsl(
        text: &str,
        stage: Stage,
        constants: &Constants,
        includer: &mut Includer<'_>,
    ) -> Result<Self, ReadError> {
        glsl::read(text, stage, constants, includer).map(|it| Self(Language::Spirv(it.into())))
    }

    /// Refuses GLSL, which this build leaves out.
    #[cfg(not(feature = "glsl"))]
    pub fn glsl(_: &str, _: Stage, _: &Constants, _: &mut Includer<'_>) -> Result<Self, ReadError> {
        Err(ReadError {
            is_unsupported: true,
            ..ReadError::new("GLSL needs a build with the feature `glsl`", None)
        })
    }

    /// Reads SPIR-V.
    pub fn spirv(words: &[u32], constants: &Constants) -> Result<Self, ReadError> {
        spirv::Binary::read(words, constants, None).map(|it| Self(Language::Spirv(it.into())))
    }

    fn stages(&self) -> Vec<Option<Stage>> {
        match &self.0 {
            Language::Spirv(binary) => binary.entries.iter().map(|it| it.stage).collect(),
            Language::Wgsl(source) => source.stages(),
        }
    }

    /// Whether it has an entry point of this stage.
    pub fn has(&self, stage: Stage) -> bool {
        self.stages().contains(&Some(stage))
    }

    /// The entry points of these stages as functions of one module, and the interface of each.
    ///
    /// Vertex and fragment shaders need [`Abi::Mesa`], whichever chip they are for. An entry point
    /// that uses something unsupported becomes a function that says so.
    pub fn lower(
        &self,
        stages: &[Stage],
        abi: Abi,
        linkage: &Linkage,
    ) -> Result<(Module, Vec<Interface>), ReadError> {
        let mut module = Module::new(abi);
        let mut interfaces = Vec::new();
        for (index, stage) in self.stages().into_iter().enumerate() {
            let Some(stage) = stage.filter(|it| stages.contains(it)) else {
                continue;
            };
            interfaces.push(match &self.0 {
                Language::Spirv(binary) => {
                    spirv::entry_point(binary, index, stage, linkage, &mut module)?
                }
                Language::Wgsl(source) => {
                    wgsl::entry_point(source, index, stage, linkage, &mut module)?
                }
            });
        }
        wavestep_ir::verify(&module).map_err(|error| {
            ReadError::new(
                format!("this breaks a rule of the language: {}", error.message),
                error.location,
            )
        })?;
        Ok((module, interfaces))
    }
}
