//! WGSL, from the module that `naga` makes of it.

mod expression;
mod image;
mod interface;
mod layout;
mod memory;
mod mend;
mod source;
mod statement;

use std::collections::HashMap;

use naga::valid::FunctionInfo;
use naga::{Expression, Handle, ScalarKind, TypeInner};
use wavestep_ir::{Module, Type, Value};

use crate::emit::{Result, Shader};
use crate::{Interface, Stage};
use memory::Reference;
pub use source::Source;

/// What an expression stands for.
#[derive(Clone)]
enum Item {
    Scalars(Vec<Value>),
    Pointer(Reference),
    /// A texture or sampler by its binding.
    Handle(u32),
}

/// One inlined call.
struct Frame<'s> {
    function: &'s naga::Function,
    info: &'s FunctionInfo,
    arguments: Vec<Item>,
    locals: Vec<Reference>,
    items: HashMap<Handle<Expression>, Item>,
}

struct Lowering<'s, 'm> {
    source: &'s Source,
    shader: Shader<'m>,
    globals: HashMap<Handle<naga::GlobalVariable>, Item>,
    /// How many loops are open, in all frames.
    loops: u32,
    /// How many blocks are open.
    depth: usize,
}

pub fn entry_point(source: &Source, index: usize, stage: Stage, module: &mut Module) -> Interface {
    let entry = &source.module.entry_points[index];
    let mut lowering = Lowering {
        source,
        shader: Shader::new(&entry.name, stage, module),
        globals: HashMap::new(),
        loops: 0,
        depth: 0,
    };
    lowering
        .shader
        .interface
        .constants
        .clone_from(&source.overrides);
    let outcome = lowering.entry(entry, source.info.get_entry_point(index));
    lowering.shader.finish(outcome)
}

fn scalar_type(scalar: naga::Scalar) -> Result<Type> {
    match (scalar.kind, scalar.width) {
        (ScalarKind::Bool, _) => Ok(Type::BOOL),
        (ScalarKind::Float, 2) => Ok(Type::F16),
        (ScalarKind::Float, 4) => Ok(Type::F32),
        (ScalarKind::Sint | ScalarKind::Uint, 4) => Ok(Type::I32),
        (_, width) => Err(format!("{}-bit numbers in WGSL", 8 * width)),
    }
}

impl<'s> Lowering<'s, '_> {
    fn inner(&self, ty: Handle<naga::Type>) -> &'s TypeInner {
        &self.source.module.types[ty].inner
    }

    fn type_of(&self, frame: &Frame<'s>, expression: Handle<Expression>) -> &'s TypeInner {
        (frame.info[expression].ty).inner_with(&self.source.module.types)
    }

    fn at(&self, span: naga::Span) {
        let location = &self.shader.code.location;
        location.set(self.source.lines.locate(span).or(location.get()));
    }
}
