//! Wavestep's SSA form, with its LLVM reader and printer.
//!
//! The form follows LLVM's, and its operations mean what LLVM's Language Reference says.
//!
//! This is a part of the `wavestep` crate, and can change in any release.

mod abi;
mod cfg;
mod constant;
mod function;
pub mod image;
mod intrinsic;
mod module;
mod op;
pub mod outline;
mod printer;
mod promise;
mod reader;
pub mod shader;
mod types;
mod verify;

pub use abi::{Abi, Argument, ArgumentLayout};
pub use cfg::{Cfg, Dominators};
pub use constant::Constant;
pub use function::{
    Args, Block, BlockData, CallingConvention, Denormals, Function, Inst, Location, Origin, Param,
    Part, Terminator, Value,
};
pub use intrinsic::{BufferAtomic, Intrinsic};
pub use module::{FunctionId, Global, GlobalId, Module};
pub use op::{
    Access, AtomicOp, BinaryOp, CastOp, Effect, Flags, FloatPredicate, IntPredicate, Op, Ordering,
    Scope,
};
pub use printer::{print, print_function};
pub use promise::{Promise, Promised};
pub use reader::{Definition, Definitions, ReadError, read, read_outline, tokens};
pub use types::{AddressSpace, Aggregate, AggregateId, DataLayout, Scalar, Type, Types};
pub use verify::{VerifyError, verify, verify_function};
