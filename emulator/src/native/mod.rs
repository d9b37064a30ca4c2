//! Translates hot steps to host code.
//!
//! A *span* is a run of steps under one mask of active lanes. Its host code takes a *strip* of
//! lanes at a time through the whole run, with the values in host registers. It changes nothing
//! until every strip has passed every guard, so where one fails, the steps run instead.
//!
//! A *routine* is the host code of one block or clause: its spans, its tests for never-written
//! registers, and its branch, which jumps straight to the next routine once the two are linked. It
//! returns wherever steps must take over, and can be entered again after those.
//!
//! - [`ir`] has the few operations that both families lower to, and [`builder`] makes a span of them.
//! - [`compose`] spells out the hardware's other operations in those.
//! - [`schedule`] orders the live ones, and [`x86`] encodes them for AVX2 or AVX-512.
//! - [`plan`] cuts hot steps into the parts of a routine.
//! - [`runtime`] holds and calls the code. It alone is `unsafe`, and relies on [`x86`] to check
//!   each address that a guest computes.

mod builder;
mod compose;
mod ir;
mod pad;
mod plan;
mod runtime;
mod schedule;
mod x86;

pub(crate) use builder::{Builder, Place};
pub(crate) use ir::{
    Binary, Branch, EQUAL, GREATER, Kind, LESS, Private, Round, Scalar, ScalarOp, Screen, Test,
    Update, Value,
};
pub(crate) use pad::Ring;
pub(crate) use plan::{Part, Plan, Planner, Routine};
pub(crate) use runtime::{Chain, Frame, Native, Taint};

use crate::{Extension, Options, Translation};

/// How a launch is translated on this host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Host {
    /// One that the host has.
    extension: Extension,
    is_forced: bool,
}

impl Host {
    /// `None` where steps are all that there is.
    pub fn new(options: &Options) -> Option<Self> {
        let Translation { is_forced, widest } = options.translation;
        let extension = Extension::of_host()?.min(widest);
        (!options.portable).then_some(Self {
            extension,
            is_forced,
        })
    }
}
