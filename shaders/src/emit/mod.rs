//! Builds an entry point's function, whatever language it comes from.
//!
//! A value of any type is a flat list of scalars, a matrix column by column. Variables stay in
//! private memory, which the backend promotes, and every call is inlined.

mod atomic;
mod code;
mod float;
mod image;
mod inputs;
mod integer;
mod math;
mod memory;
mod outputs;
mod sample;
mod slots;
mod stage;
mod subgroup;

use std::collections::HashMap;

use wavestep_ir::{CallingConvention, Function, Inst, Module, Op, Scalar, Terminator, Type, Value};

use crate::{Interface, Linkage, ReadError, Stage};
pub use atomic::Update;
use code::Code;
pub use image::{FORMATS, axes};
pub use inputs::{Position, Weights};
pub use math::{each, transpose};
pub use memory::Pointer;
/// The built-in functions, of which `naga` has the union for all three languages.
pub use naga::MathFunction;
pub use outputs::Output;
pub use sample::{Level, Sample};
pub use slots::{Declaration, Handle, UNBOUNDED};
use slots::{Declarations, Plan};
pub use stage::BuiltIn;
pub use subgroup::{Combine, Lanes, Shuffle, Vote};

/// Names what is not supported.
pub type Result<T> = std::result::Result<T, String>;

/// The most scalars in one value.
pub const MAX_SCALARS: usize = 1 << 14;
const MAX_INSTS: usize = 2_000_000;
/// The most scalars of a block that a launch can give by name.
pub const MAX_NAMED_SCALARS: u32 = 1 << 16;

/// The bits of a scalar.
pub fn width(ty: Type) -> u32 {
    match ty.scalar() {
        Some(Scalar::Int(bits)) => bits.into(),
        Some(Scalar::Half) => 16,
        Some(Scalar::Double) => 64,
        _ => 32,
    }
}

/// The bytes that a scalar takes in memory.
pub fn stored_bytes(ty: Type) -> u32 {
    if ty == Type::BOOL { 4 } else { width(ty) / 8 }
}

pub fn is_float(ty: Type) -> bool {
    ty.scalar().is_some_and(Scalar::is_float)
}

/// A float, or a vector of `count`.
fn floats(count: usize) -> Type {
    if count == 1 {
        Type::F32
    } else {
        Type::Vector(Scalar::Float, count as u16)
    }
}

/// The name of an enum's variant.
pub fn variant(of: &impl std::fmt::Debug) -> String {
    let text = format!("{of:?}");
    let name = text.split(|c: char| !c.is_alphanumeric()).next();
    name.unwrap_or_default().to_owned()
}

/// An entry point that is being built.
pub struct Shader<'m> {
    pub stage: Stage,
    pub code: Code,
    pub module: &'m mut Module,
    pub linkage: &'m Linkage,
    pub interface: Interface,
    /// A location from which on the fragment shader uses none.
    pub spare_location: u32,
    declarations: Declarations,
    plan: Plan,
    outputs: outputs::Outputs,
    /// What has been loaded once and for all, by the descriptor or pointer and the offset.
    loaded: HashMap<(Value, u32, Type), Value>,
    /// The steps that have been taken, some of which add no instruction.
    steps: usize,
}

/// A shader that a reader has been through, and what it met that is not supported.
pub type Lowered<'m> = std::result::Result<(Shader<'m>, Result<()>), ReadError>;

/// Adds an entry point's function to the module.
///
/// Slots, and how a buffer is read, depend on all that the entry point does. So where the first
/// lowering finds a need for a [`Plan`], a second one follows it.
pub fn build(
    name: &str,
    stage: Stage,
    linkage: &Linkage,
    module: &mut Module,
    lower: impl Fn(Shader<'_>) -> Lowered<'_>,
) -> std::result::Result<Interface, ReadError> {
    let globals = module.globals.clone();
    let (shader, outcome) = lower(Shader::new(name, stage, linkage, Plan::default(), module))?;
    let plan = shader.make_plan();
    if plan == shader.plan {
        return Ok(shader.finish(outcome));
    }
    module.globals = globals;
    let (shader, outcome) = lower(Shader::new(name, stage, linkage, plan, module))?;
    Ok(shader.finish(outcome))
}

impl<'m> Shader<'m> {
    fn new(
        name: &str,
        stage: Stage,
        linkage: &'m Linkage,
        plan: Plan,
        module: &'m mut Module,
    ) -> Self {
        let convention = match stage {
            Stage::Vertex => CallingConvention::Vertex,
            Stage::Fragment => CallingConvention::Pixel,
            Stage::Compute => CallingConvention::Kernel,
        };
        Self {
            stage,
            code: Code::new(Function::new(name.into(), convention, Type::Void)),
            module,
            linkage,
            interface: Interface::default(),
            spare_location: 0,
            declarations: Declarations::default(),
            plan,
            outputs: Default::default(),
            loaded: HashMap::new(),
            steps: 0,
        }
    }

    /// Counts some work against the limit, since inlining can multiply a short source.
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.code.function.borrow().values.len() + self.steps / 8 > MAX_INSTS {
            return Err(format!(
                "a shader of more than {MAX_INSTS} instructions, once its calls are inlined"
            ));
        }
        Ok(())
    }

    /// Adds the function to the module. Where something was not supported, it only says so.
    fn finish(self, outcome: Result<()>) -> Interface {
        let location = self.code.location.get();
        let mut function = self.code.finish();
        if let Err(what) = outcome {
            function = function.declaration();
            let block = function.add_block();
            let refusal = Inst::new(Op::Unsupported(what.into()), &[], Type::Void);
            function.append(
                block,
                Inst {
                    location,
                    ..refusal
                },
            );
            function[block].terminator = Terminator::Return(None);
        }
        self.module.functions.push(function);
        self.interface
    }
}
