//! Follows wavefronts on the emulator, for a file, for the debugger, or to explain a wrong value.

mod recording;
mod writer;

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use wavestep_emulator::Observers;
use wavestep_emulator::timing::Timer;
use wavestep_emulator::trace::{Detail, Record, Tracer};
use wavestep_emulator::{self as emulator, Dispatch, Outcome, Region};

pub(crate) use recording::Recording;
pub use writer::TraceFormat;

use crate::program::Lines;

/// Where a run tells what each instruction does. See [`crate::Options::trace`].
#[derive(Clone)]
pub(crate) struct Trace {
    /// The wavefronts to follow, in each launch or in each draw's stage. By default all.
    pub waves: Range<u64>,
    /// Whether a draw's vertex shader is followed, and not its pixel shader.
    pub follows_vertices: bool,
    /// Whether the other wavefronts of their work-groups are followed too.
    whole_groups: bool,
    detail: Detail,
    sink: Arc<Mutex<dyn Sink>>,
    /// The wavefronts that the current launch has run, since a draw runs them in batches.
    started: Arc<Mutex<u64>>,
}

pub(crate) trait Sink: Send {
    fn start_launch(&mut self, _index: usize) {}

    fn take(&mut self, record: Record, lines: &Lines);

    fn finish(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn locked<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Trace {
    /// Writes a line for each instruction to `out`, with the values in the lanes of the mask `lanes`.
    pub fn new(out: impl io::Write + Send + 'static, format: TraceFormat, lanes: u64) -> Self {
        let writer = writer::Writer::new(Box::new(out), format, lanes);
        Self {
            whole_groups: false,
            ..Self::into_sink(
                Arc::new(Mutex::new(writer)),
                0..u64::MAX,
                Detail::Instructions,
            )
        }
    }

    /// Flushes what has been written, and gives the first error in writing.
    pub fn finish(&self) -> io::Result<()> {
        locked(&self.sink).finish()
    }

    /// Follows the work-groups that hold `waves`.
    pub(crate) fn into_sink(sink: Arc<Mutex<dyn Sink>>, waves: Range<u64>, detail: Detail) -> Self {
        Self {
            waves,
            follows_vertices: false,
            whole_groups: true,
            detail,
            sink,
            started: Arc::default(),
        }
    }

    pub(crate) fn start_launch(&self, index: usize) {
        *locked(&self.started) = 0;
        locked(&self.sink).start_launch(index);
    }

    pub(crate) fn run(
        &self,
        (program, lines): (&emulator::Program, &Lines),
        dispatch: &Dispatch,
        regions: &mut [Region<'_>],
        (options, timer): (&emulator::Options, Option<&Timer>),
    ) -> Result<Outcome, emulator::Error> {
        let before = *locked(&self.started);
        *locked(&self.started) += dispatch.wavefronts.as_ref().map_or(0, |it| it.len() as u64);
        let unit = if self.whole_groups {
            group_waves(dispatch.group)
        } else {
            1
        };
        let [start, end] = [self.waves.start, self.waves.end].map(|it| it.saturating_sub(before));
        let sink = |mut record: Record| {
            if let Record::Event(event) = &mut record {
                event.wave += before;
            }
            locked(&self.sink).take(record, lines);
        };
        let tracer = Tracer {
            waves: start / unit * unit..end.checked_next_multiple_of(unit).unwrap_or(end),
            detail: self.detail,
            sink: &sink,
        };
        program.observe(
            dispatch,
            regions,
            options,
            Observers {
                tracer: Some(&tracer),
                timer,
            },
        )
    }
}

/// The wavefronts in a work-group of this size.
pub(crate) fn group_waves(group: [u32; 3]) -> u64 {
    let items = group
        .into_iter()
        .map(u64::from)
        .fold(1, u64::saturating_mul);
    items.div_ceil(64).max(1)
}

impl std::fmt::Debug for Trace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Trace")
            .field("waves", &self.waves)
            .finish_non_exhaustive()
    }
}
