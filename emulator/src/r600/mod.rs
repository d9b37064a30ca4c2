//! Executes R600, R700, Evergreen and Cayman code.
//!
//! - [`setup`] turns a dispatch into bound resources and each wavefront's first registers.
//! - [`node`] holds a CF instruction with its clause, which [`translate`] turns into steps once.
//!   A clause is straight-line code, so PV, PS, AR and the LDS queue are all resolved there.
//! - [`lower`] turns the steps of a hot clause into spans of host code.
//! - [`images`] finds the textures, samplers and RATs that an instruction names.
//! - [`control`] executes CF instructions on the control [`stack`].
//! - [`timing`] describes instructions to the timing model.
//! - [`worker`] runs wavefronts, one node at a time.
//! - [`check`] has the checks that depend on data, which follow the [`effect`]s that steps declare, as
//!   the [`recorder`] does for a tracer.
//! - [`inspect`] reads and changes a wavefront that is stopped.

mod check;
mod control;
mod effect;
mod images;
mod indexed;
mod inspect;
mod lower;
mod node;
mod private;
mod recorder;
mod setup;
mod stack;
pub(crate) mod state;
mod timing;
mod translate;
mod wave;
mod worker;

pub(crate) use node::Nodes;
pub(crate) use setup::Setup;
use setup::Variant;
