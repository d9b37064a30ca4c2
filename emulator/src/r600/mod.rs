//! Executes R600, R700, Evergreen and Cayman code.
//!
//! - [`setup`] turns a dispatch into bound resources and each wavefront's first registers.
//! - [`node`] holds a CF instruction with its clause, which [`translate`] turns into steps once.
//!   A clause is straight-line code, so PV, PS, AR and the LDS queue are all resolved there.
//! - [`control`] executes CF instructions on the control [`stack`].
//! - [`timing`] describes instructions to the timing model.
//! - [`worker`] runs wavefronts, one node at a time.
//! - [`check`] has the checks that depend on data, which follow the [`effect`]s that steps declare, as
//!   the [`recorder`] does for a tracer.

mod check;
mod control;
mod effect;
mod indexed;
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

use setup::Setup;
use worker::Worker;

use crate::access::Gds;
use crate::memory::Memory;
use crate::workers::Capacity;
use crate::{Dispatch, Error, Observers, Options, Outcome, Program, workers};

pub(crate) fn run(
    program: &Program,
    dispatch: &Dispatch,
    memory: &Memory<'_>,
    options: &Options,
    observers: Observers<'_>,
) -> Result<Outcome, Error> {
    let (mut setup, gds) = (Setup::new(program, dispatch, memory, options)?, Gds::new());
    setup.observers = observers;
    let capacity = Capacity {
        resident: timing::needs(&setup).resident_groups(setup.chip),
        ring: usize::MAX,
    };
    let worker = |_| Worker::new(&setup, memory, &gds);
    Ok(workers::run(
        &setup.grid,
        options,
        capacity,
        worker,
        &setup.collector,
    ))
}
