//! Counts cycles under a deterministic model of the chip.
//!
//! The emulator runs each work-group as it always does, and logs which instructions its wavefronts
//! issued and which memory they touched. The model replays those logs on a whole chip. So timing
//! cannot change a result, and a log lives only as long as its work-group is on the chip.

mod cache;
mod chip;
mod log;
mod memory;
mod occupancy;
mod op;
mod parameters;
mod patterns;
mod profile;
mod replay;
mod simd;
mod tally;
mod turns;
mod wave;

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

pub(crate) use log::Logger;
pub(crate) use occupancy::Needs;
pub use occupancy::{Limit, Occupancy};
pub(crate) use op::{Counter, Flow, Op, Request, Unit};
pub use parameters::{Basis, Parameter, Parameters};
pub use profile::{CacheUse, Cause, Line, Profile, Span};

use crate::Error;

/// Times the launches to which it is [attached](crate::Attachments), as if they were one. They must
/// be of one program: a kernel, or the batches of one stage of a draw.
pub struct Timer(Mutex<State>);

struct State {
    parameters: Parameters,
    replay: replay::Replay,
    /// The ops of each straight-line piece of the program that has been reached, and how many those are.
    pieces: FxHashMap<(u64, usize), Range<u32>>,
    ops: u32,
    /// Whether one work-group's logs outgrew [`log::MAX_BYTES`].
    has_overflowed: bool,
}

impl Timer {
    /// An idle chip with cold caches. With `keeps_timeline`, it fills [`Profile::timeline`].
    pub fn new(parameters: Parameters, keeps_timeline: bool) -> Self {
        Self(Mutex::new(State {
            replay: replay::Replay::new(parameters.clone(), keeps_timeline),
            parameters,
            pieces: FxHashMap::default(),
            ops: 0,
            has_overflowed: false,
        }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets every wavefront end. Fails if those that were on the chip together ran too long.
    pub fn finish(self) -> Result<Profile, Error> {
        let state = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let profile = state.replay.finish().filter(|_| !state.has_overflowed);
        profile.ok_or_else(|| {
            Error(format!(
                "its wavefronts run too long to be timed: their logs pass the limit of {} MiB",
                log::MAX_BYTES >> 20
            ))
        })
    }
}
