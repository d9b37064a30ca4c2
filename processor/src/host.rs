//! What the command processor asks of whoever owns the device.

use std::fmt;

use wavestep_emulator::{Attachments, Dispatch, Error, Outcome};
use wavestep_job::Region;

/// Where a shader runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Stage {
    Vertex,
    Pixel,
    Compute,
}

/// A driver's shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Shader {
    /// Where it runs.
    pub stage: Stage,
    /// Of its code, so it is the same wherever and whenever that is loaded.
    pub hash: u64,
}

impl fmt::Display for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stage = match self.stage {
            Stage::Vertex => "vertex",
            Stage::Pixel => "pixel",
            Stage::Compute => "compute",
        };
        write!(f, "{stage} shader {:08x}", self.hash >> 32)
    }
}

/// A dispatch or a draw that is about to run.
pub struct Work<'a> {
    /// Which of the two it is.
    pub is_draw: bool,
    /// All that it can reach.
    pub regions: &'a [Region<'a>],
    /// Makes the packets that set every register as it is, and then do this work.
    pub packets: &'a dyn Fn() -> Vec<u32>,
}

/// Why a submission ends early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The chip has what this names, but we do not.
    Unsupported(String),
    /// The packets or the registers are wrong, as this says.
    Invalid(String),
    /// The outcome of a shader has said why.
    Shader,
}

pub(crate) type Done<T = ()> = Result<T, Stop>;

pub(crate) fn unsupported<T>(what: impl Into<String>) -> Done<T> {
    Err(Stop::Unsupported(what.into()))
}

pub(crate) fn invalid<T>(why: impl Into<String>) -> Done<T> {
    Err(Stop::Invalid(why.into()))
}

/// Runs shaders, and hears what happens.
pub trait Host {
    /// Comes before each dispatch and draw.
    fn begin(&mut self, work: &Work<'_>);

    /// Runs a dispatch, or one batch of a draw's stage. The shader starts one of the `lent` regions.
    fn run(
        &mut self,
        shader: Shader,
        dispatch: &Dispatch,
        lent: Attachments<'_>,
    ) -> Result<Outcome, Error>;

    /// Comes after each dispatch and draw, also where it was stopped.
    fn end(&mut self);

    /// Says why the rest of a submission does not run. Within a dispatch or draw it precedes the end.
    fn stop(&mut self, why: Stop);
}
