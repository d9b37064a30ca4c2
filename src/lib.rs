//! Compiles, emulates and checks programs for AMD's Southern Islands and R600-family GPUs.
//!
//! A [`LaunchFile`] names a program and says how to launch it. [`run`] executes it and checks the
//! values that it expects; [`diff`] compares the emulator with the reference interpreter;
//! [`compile`] only compiles. A program can be a file, or an [`Input`] in memory, so a compiler's
//! tests can hand over what it has just emitted:
//!
//! ```
#![doc = include_str!("../examples/check_binary.rs")]
//! ```
//!
//! This crate is the whole public interface. The `wavestep-*` crates are its parts, and can change
//! in any release.

#[cfg(target_endian = "big")]
compile_error!("buffers are shared with a little-endian guest");

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

mod assembler;
mod backend;
#[doc(hidden)]
pub mod cli;
mod copy;
mod data;
mod debug;
mod draw;
mod engine;
mod error;
mod explain;
mod fuzz;
mod input;
mod judge;
mod launch;
mod layout;
mod options;
mod program;
mod progress;
mod reduce;
mod registers;
mod report;
mod session;
mod source;
pub mod timing;
mod toml_node;
mod trace;

pub use assembler::{assemble, disassemble};
pub use backend::{Compiled, compile};
pub use copy::ParallelCopy;
pub use data::{Buffer, ElementType};
pub use draw::Picture;
pub use error::{Diagnostic, Error};
pub use fuzz::{Case, Failure, Verdict};
pub use input::Input;
pub use launch::LaunchFile;
pub use options::{BackendOptions, Engine, Options};
pub use program::Llc;
pub use report::{Finding, LaunchReport, Mismatch, Report, Status};
pub use session::{diff, run};
pub use source::Place;
pub use wavestep_compiler::{Fault, KernelResources, Registers};
pub use wavestep_emulator::{Approximations, Checks};
pub use wavestep_isa::Chip;

// What only the command needs.
use assembler::{assemble_raw, disassemble_raw};
use backend::emit_llvm;
use debug::Debugger;
use options::parse_target;
use reduce::Reducer;
use session::Session;
use trace::{Trace, TraceFormat};
use wavestep_compiler::{Dump, Reached, pass_names};
