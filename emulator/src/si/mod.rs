//! Executes gfx6 and gfx7 code.
//!
//! - [`setup`] turns a dispatch into each wavefront's first registers.
//! - [`block`] decodes straight-line code once, and [`translate`] turns each instruction into
//!   steps: closures with their operands, float mode and host instruction set already chosen.
//! - [`image`] says which VGPRs an image instruction reads, which depends on its descriptor.
//! - [`lower`] turns those of a hot block into spans of host code.
//! - [`path`] settles the checks that depend only on the route through the code, once for each
//!   route.
//! - [`timing`] describes instructions to the timing model.
//! - [`worker`] runs wavefronts, one block at a time.
//! - [`check`] has the checks, and [`recorder`] follows a run for a tracer.
//! - [`inspect`] reads and changes a wavefront that is stopped.

mod access;
mod block;
mod check;
mod executor;
mod image;
mod inspect;
mod lower;
mod mode;
mod parameters;
mod path;
mod recorder;
mod setup;
mod timing;
mod translate;
mod wave;
mod worker;

pub(crate) use block::Blocks;
pub(crate) use setup::Setup;
use setup::Variant;
pub(crate) use wave::Declared;
