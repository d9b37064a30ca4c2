//! Compiles, emulates and checks programs for AMD's Southern Islands and R600-family GPUs.
//!
//! A [`LaunchFile`] names a program and says how to launch it. [`run`] executes it and checks the
//! values that it expects; [`diff`] compares the emulator with the reference interpreter;
//! [`compile`] only compiles.
//!
//! ```
//! use wavestep::{Chip, LaunchFile, Options};
//!
//! let file = LaunchFile::read("examples/saxpy.toml")?;
//! let mut options = Options::default();
//! options.target = Some(Chip::Bonaire);
//!
//! let report = wavestep::diff(&file, &options)?;
//! assert!(report.passed(), "{report}");
//! let y = report.launches[0].buffer(0).unwrap();
//! assert_eq!(y.as_slice::<f32>()[..2], [12.0, 24.0]);
//! # Ok::<(), wavestep::Error>(())
//! ```

#[cfg(target_endian = "big")]
compile_error!("buffers are shared with a little-endian guest");

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

mod backend;
mod compare;
mod copy;
mod data;
mod debug;
mod draw;
mod engine;
mod error;
mod explain;
mod fuzz;
mod launch;
mod layout;
mod options;
mod program;
mod reduce;
mod registers;
mod report;
mod session;
mod source;
pub mod timing;
mod toml_node;
mod tools;
mod trace;

pub use backend::{Compiled, compile, emit_llvm};
pub use copy::ParallelCopy;
pub use data::{Buffer, ElementType};
pub use debug::Debugger;
pub use draw::Picture;
pub use error::{Diagnostic, Error};
pub use fuzz::{Case, Failure, Verdict};
pub use launch::LaunchFile;
pub use options::{BackendOptions, Engine, Options, parse_target};
pub use program::Llc;
pub use reduce::{Reduced, reduce};
pub use report::{Finding, LaunchReport, Mismatch, Report, Status};
pub use session::{Session, diff, run};
pub use source::Place;
pub use tools::{assemble, assemble_raw, disassemble, disassemble_raw};
pub use trace::{Trace, TraceFormat};
pub use wavestep_compiler::{Dump, Fault, KernelResources, Reached, Registers, pass_names};
pub use wavestep_emulator::{Approximations, Checks};
pub use wavestep_isa::Chip;
