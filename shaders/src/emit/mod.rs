//! Builds an entry point's function, whatever language it comes from.
//!
//! A value of any type is a flat list of scalars, a matrix column by column. Variables stay in
//! private memory, which the backend promotes, and every call is inlined.

mod code;
mod float;
mod integer;
mod math;
mod memory;
mod stage;

use std::collections::HashMap;

use wavestep_ir::{CallingConvention, Function, Inst, Module, Op, Scalar, Terminator, Type, Value};

use crate::{Interface, Stage};
use code::Code;
pub use math::{each, transpose};
pub use memory::Pointer;
/// The built-in functions, of which `naga` has the union for all three languages.
pub use naga::MathFunction;
pub use stage::{BuiltIn, Weights};

/// Names what is not supported.
pub type Result<T> = std::result::Result<T, String>;

/// The most scalars in one value.
pub const MAX_SCALARS: usize = 1 << 14;
const MAX_INSTS: usize = 2_000_000;
/// The most scalars of a block that a launch can give by name.
pub const MAX_NAMED_SCALARS: u32 = 1 << 16;
pub const MAX_BINDINGS: u32 = 128;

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
    pub interface: Interface,
    /// What has been loaded once and for all, by the descriptor or pointer and the offset.
    loaded: HashMap<(Value, u32, Type), Value>,
    /// The steps that have been taken, some of which add no instruction.
    steps: usize,
}

impl<'m> Shader<'m> {
    pub fn new(name: &str, stage: Stage, module: &'m mut Module) -> Self {
        let convention = match stage {
            Stage::Vertex => CallingConvention::Vertex,
            Stage::Fragment => CallingConvention::Pixel,
            Stage::Compute => CallingConvention::Kernel,
        };
        Self {
            stage,
            code: Code::new(Function::new(name.into(), convention, Type::Void)),
            module,
            interface: Interface::default(),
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
    pub fn finish(self, outcome: Result<()>) -> Interface {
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
