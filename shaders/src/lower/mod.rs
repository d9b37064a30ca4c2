//! Lowers one entry point, with every call inlined.
//!
//! A value of any type is a flat list of scalars, a matrix column by column. Variables stay in
//! private memory, which the backend promotes.

mod code;
mod expression;
mod float;
mod image;
mod integer;
mod interface;
mod math;
mod memory;
mod statement;

use std::collections::HashMap;

use naga::valid::FunctionInfo;
use naga::{Expression, Handle, ScalarKind, TypeInner};
use wavestep_ir::{CallingConvention, Function, Inst, Module, Op, Terminator, Type, Value};

use crate::{Interface, Source, Stage};
use code::Code;
use memory::Pointer;

/// Names what is not supported.
type Result<T> = std::result::Result<T, String>;

/// The most scalars in one value, and the most instructions in one function.
const MAX_SCALARS: usize = 1 << 14;
const MAX_INSTS: usize = 2_000_000;

/// What an expression stands for.
#[derive(Clone)]
enum Item {
    Scalars(Vec<Value>),
    Pointer(Pointer),
    /// A texture or sampler by its binding. `None` is the sampler that is combined with a texture.
    Handle(Option<u32>),
}

/// One inlined call.
struct Frame<'s> {
    function: &'s naga::Function,
    info: &'s FunctionInfo,
    arguments: Vec<Item>,
    locals: Vec<Pointer>,
    items: HashMap<Handle<Expression>, Item>,
}

struct Lowering<'s> {
    source: &'s Source,
    stage: Stage,
    code: Code,
    module: &'s mut Module,
    interface: Interface,
    globals: HashMap<Handle<naga::GlobalVariable>, Item>,
    /// What has been loaded once and for all, by the descriptor or pointer and the offset.
    loaded: HashMap<(Value, u32, Type), Value>,
    /// How many loops are open, in all frames.
    loops: u32,
    /// How many blocks are open, and how many calls have been inlined.
    depth: usize,
    calls: usize,
}

pub fn entry_point(source: &Source, index: usize, stage: Stage, module: &mut Module) -> Interface {
    let entry = &source.module.entry_points[index];
    let convention = match stage {
        Stage::Vertex => CallingConvention::Vertex,
        Stage::Fragment => CallingConvention::Pixel,
        Stage::Compute => CallingConvention::Kernel,
    };
    let mut lowering = Lowering {
        source,
        stage,
        code: Code::new(Function::new(entry.name.clone(), convention, Type::Void)),
        module,
        interface: Interface::default(),
        globals: HashMap::new(),
        loaded: HashMap::new(),
        loops: 0,
        depth: 0,
        calls: 0,
    };
    let outcome = lowering.entry(entry, source.info.get_entry_point(index));
    let (location, interface) = (lowering.code.location.get(), lowering.interface);
    let mut function = lowering.code.finish();
    if let Err(what) = outcome {
        function = function.declaration();
        let (block, refusal) = (
            function.add_block(),
            Inst::new(Op::Unsupported(what.into()), &[], Type::Void),
        );
        function.append(
            block,
            Inst {
                location,
                ..refusal
            },
        );
        function[block].terminator = Terminator::Return(None);
    }
    module.functions.push(function);
    interface
}

fn scalar_type(scalar: naga::Scalar) -> Result<Type> {
    match (scalar.kind, scalar.width) {
        (ScalarKind::Bool, _) => Ok(Type::BOOL),
        (ScalarKind::Float, 4) => Ok(Type::F32),
        (ScalarKind::Sint | ScalarKind::Uint, 4) => Ok(Type::I32),
        (_, width) => Err(format!("{}-bit numbers in a shader", 8 * width)),
    }
}

/// The name of an enum's variant.
fn variant(of: &impl std::fmt::Debug) -> String {
    let text = format!("{of:?}");
    text.split(|c: char| !c.is_alphanumeric())
        .next()
        .unwrap_or_default()
        .to_owned()
}

impl<'s> Lowering<'s> {
    fn inner(&self, ty: Handle<naga::Type>) -> &'s TypeInner {
        &self.source.module.types[ty].inner
    }

    fn type_of(&self, frame: &Frame<'s>, expression: Handle<Expression>) -> &'s TypeInner {
        frame.info[expression]
            .ty
            .inner_with(&self.source.module.types)
    }

    fn at(&self, span: naga::Span) {
        let location = self.source.lines.locate(span);
        self.code
            .location
            .set(location.or(self.code.location.get()));
    }
}
