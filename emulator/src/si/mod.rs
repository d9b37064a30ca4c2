//! Executes gfx6 and gfx7 code.
//!
//! - [`setup`] turns a dispatch into each wavefront's first registers.
//! - [`block`] decodes straight-line code once, and [`translate`] turns each instruction into
//!   steps: closures with their operands, float mode and host instruction set already chosen.
//! - [`path`] settles the checks that depend only on the route through the code, once for each
//!   route.
//! - [`timing`] describes instructions to the timing model.
//! - [`worker`] runs wavefronts, one block at a time.
//! - [`check`] has the checks, and [`recorder`] follows a run for a tracer.

mod access;
mod block;
mod check;
mod mode;
mod parameters;
mod path;
mod recorder;
mod setup;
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
    let (mut setup, gds) = (Setup::new(program, dispatch, options)?, Gds::new());
    setup.observers = observers;
    let ring = setup.ring_groups(memory);
    let capacity = Capacity {
        resident: timing::needs(&setup).resident_groups(setup.chip),
        ring: ring.unwrap_or(usize::MAX),
    };
    let worker = |number| Worker::new(&setup, memory, &gds, ring.map_or(0, |_| number));
    Ok(workers::run(
        &setup.grid,
        options,
        capacity,
        worker,
        &setup.collector,
    ))
}
