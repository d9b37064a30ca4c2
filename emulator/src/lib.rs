//! Wavestep's emulator of AMD's Southern Islands and R600-family GPUs.
//!
//! Make a [`Device`], map memory, and run a [`Dispatch`] on it, or step through one.
//!
//! This is a part of the `wavestep` crate, and can change in any release.

mod check;
mod device;
mod exec;
mod finding;
mod math;
mod memory;
mod native;
mod r600;
mod register;
mod si;
pub mod texel;
mod texture;
pub mod timing;
pub mod trace;

pub use device::dispatch::{Attachments, Dispatch, InitialRegisters, State, UndefinedResults};
pub use device::loader::Program;
pub use device::options::{Approximations, Checks, Extension, Options, Translation};
pub use device::stepper::Stepper;
pub use device::{Device, Error};
pub use finding::{Finding, FindingKind, Outcome, Status};
pub use memory::gds::Gds;
pub use r600::state::{
    FetchResource, GprChannel, RandomAccessTarget, ShaderState, StreamElement, Window,
};
pub use register::Register;
