//! Wavestep's emulator of AMD's Southern Islands and R600-family GPUs.
//!
//! Load a [`Program`] from a code object or bare words, describe a [`Dispatch`], lend it
//! [`Region`]s of memory, and read the [`Outcome`].
//!
//! This is a part of the `wavestep` crate, and can change in any release.

mod access;
mod check;
mod dispatch;
mod finding;
mod grid;
mod lanes;
mod loader;
mod math;
mod memory;
mod problem;
mod program;
mod r600;
mod rows;
mod scheduler;
mod si;
mod stage;
mod step;
mod texture;
pub mod timing;
pub mod trace;
mod transfer;
mod workers;

pub use dispatch::{
    Approximations, Checks, Dispatch, Entry, InitialRegisters, KernelEntry, Options,
    PRIVATE_APERTURE, REGION_ADDRESSES, Region, SCRATCH_ADDRESS, SHARED_APERTURE, UndefinedResults,
};
pub use finding::{Finding, FindingKind, Outcome, Status};
pub use program::{Error, Observers, Program};
pub use r600::state::{FetchResource, GprChannel, ShaderState};
pub use stage::{Export, Parameters, WaveInputs, WaveOutputs};
