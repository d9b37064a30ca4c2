//! WGSL, from the module that `naga` makes of it.

mod expression;
mod image;
mod interface;
mod layout;
mod memory;
mod mend;
mod source;
mod statement;
mod subgroup;

use std::collections::HashMap;

use naga::valid::FunctionInfo;
use naga::{Expression, Handle, ScalarKind, TypeInner};
use wavestep_ir::{Module, Type, Value};

use crate::emit::{self, Result, Shader};
use crate::{Channels, Interface, Linkage, ReadError, Stage};
use memory::Reference;
pub use source::Source;

/// What an expression stands for.
#[derive(Clone)]
enum Item {
    Scalars(Vec<Value>),
    Pointer(Reference),
    /// A texture, a sampler, or an array of resources.
    Handle(emit::Handle),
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

pub fn entry_point(
    source: &Source,
    index: usize,
    stage: Stage,
    linkage: &Linkage,
    module: &mut Module,
) -> std::result::Result<Interface, ReadError> {
    let entry = &source.module.entry_points[index];
    emit::build(&entry.name, stage, linkage, module, |mut shader| {
        shader.interface.constants.clone_from(&source.overrides);
        shader.interface.tests_early = entry.early_depth_test == Some(naga::EarlyDepthTest::Force);
        let mut lowering = Lowering {
            source,
            shader,
            globals: HashMap::new(),
            loops: 0,
            depth: 0,
        };
        let outcome = lowering.entry(entry, source.info.get_entry_point(index));
        Ok((lowering.shader, outcome))
    })
}

fn channels(kind: Option<ScalarKind>) -> Channels {
    match kind {
        Some(ScalarKind::Sint) => Channels::Signed,
        Some(ScalarKind::Uint) => Channels::Unsigned,
        _ => Channels::Float,
    }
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
