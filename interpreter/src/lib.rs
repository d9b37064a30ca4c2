//! The reference interpreter: what a kernel's source says that it computes.
//!
//! It runs the IR as it was read, 64 work-items at a time under a mask, and keeps beside every
//! value how far the source fixes it. It shares no arithmetic with the emulator or the compiler.
//!
//! This is a part of the `wavestep` crate, and can change in any release.

mod bounds;
mod group;
mod image;
mod influence;
mod lane;
mod launch;
mod lower;
mod memory;
mod program;
mod register;
mod report;
mod row;
mod samples;
pub mod stage;
mod wave;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use wavestep_ir::{FunctionId, Module};
use wavestep_job::{Grid, Journal, Memory, Queue, Region, Workers, addresses, thread_count};

pub use bounds::{Bound, Bounding};
pub use launch::{Dispatch, Options};
pub use memory::contents::Contents;
pub use register::Datum;
pub use report::{Certainty, Fault, FaultKind, Outcome, Report, Stray};
pub use samples::{Sample, Subject};

use self::group::Launch;
use self::memory::globals::Placement;
use self::memory::{Allocation, Global};
use self::report::Earliest;

/// Limits on a work-group, which are above any chip's.
const MAX_GROUP_ITEMS: u32 = 2048;
const MAX_LDS_BYTES: u64 = 1 << 20;

/// The bytes of local memory that the variables of `kernel` take, rounded up to 16.
///
/// Local-memory arguments are offsets at or past this.
pub fn static_lds_size(module: &Module, kernel: FunctionId) -> u32 {
    let placement = Placement::of(module, kernel, &addresses::PROGRAM_AREA);
    placement.lds_bytes.try_into().unwrap_or(u32::MAX)
}

/// Runs one job of a verified module, in place on `regions`. An error says why it cannot start.
pub fn run(
    module: &Module,
    dispatch: &Dispatch,
    regions: &[Region<'_>],
    options: &Options,
    workers: &mut Workers,
) -> Result<Report, String> {
    if !module.kernels().any(|(id, _)| id == dispatch.kernel) {
        return Err("the function to launch is not a kernel with a body".into());
    }
    let grid = Grid::new(&dispatch.job, MAX_GROUP_ITEMS, "the interpreter")?;
    Memory::new(regions.to_vec())?;
    let placement = Placement::of(module, dispatch.kernel, &dispatch.program_area);
    let lds_bytes = placement.lds_bytes.max(dispatch.job.lds_bytes.into());
    if lds_bytes > MAX_LDS_BYTES {
        return Err(format!(
            "{lds_bytes} bytes of local memory are more than any chip has"
        ));
    }
    let program = lower::lower(module, dispatch, &placement, options);
    let program = program.map_err(|what| format!("{what} is past the interpreter's limits"))?;
    let lacks_journal = |it: &Region<'_>| it.writable && it.journal.is_none();
    let own_journals: Vec<_> = (regions.iter())
        .map(|it| lacks_journal(it).then(|| Journal::new(it.words.len())))
        .collect();
    let journal = |at: usize| regions[at].journal.or(own_journals[at].as_ref());
    let threads = if options.find_races {
        1
    } else {
        thread_count(options.threads, grid.groups())
    };
    // The first work-item at an atomic cannot know that another will come. If one does, all runs again.
    let mut distrusts_atomics = false;
    loop {
        let mut global = Global::default();
        placement.allocate(module, &mut global);
        for (at, region) in regions.iter().enumerate() {
            global.insert(Allocation::of_region(at, region, journal(at)));
        }
        let launch = Launch {
            module,
            program: &program,
            dispatch,
            options,
            grid,
            global: &global,
            lds_bytes: lds_bytes as u32,
            runs_helpers: dispatch.job.wavefronts.is_some() && module.reads_quads(),
            distrusts_atomics,
            misjudged: AtomicBool::new(false),
            froze_undefined: AtomicBool::new(false),
            has_fault: AtomicBool::new(false),
            branches: (0..program.branches).map(|_| false.into()).collect(),
            open_control: Earliest::new(),
            poison_use: Earliest::new(),
            outputs: Mutex::default(),
            samples: Default::default(),
            races: options.find_races.then(Default::default),
            queue: Queue::new(grid.groups(), threads, options.progress.clone()),
        };
        let shares = workers.run(&mut vec![(); threads], |()| launch.work());
        if launch.must_repeat() {
            for (at, region) in regions.iter().enumerate() {
                journal(at).inspect(|it| it.undo(region.words));
            }
            distrusts_atomics = true;
            continue;
        }
        let instructions = shares.iter().map(|share| share.0).sum();
        let faults = shares.into_iter().filter_map(|share| share.1.map(|it| *it));
        let poison_use = launch.poison_use.into_fault();
        if poison_use.is_some() {
            global.open();
        }
        let outputs = launch.outputs.into_inner();
        let outputs = outputs.unwrap_or_else(PoisonError::into_inner);
        let (outputs, marks) = outputs.into_values().unzip();
        return Ok(Report {
            outcome: (faults.min_by_key(|it| it.wave)).map_or(Outcome::Finished, Outcome::of),
            instructions,
            froze_undefined: launch.froze_undefined.into_inner(),
            open_control: launch.open_control.into_fault(),
            poison_use,
            branches: Vec::from_iter(launch.branches.into_iter().map(AtomicBool::into_inner)),
            samples: launch.samples.into_complete(),
            outputs,
            marks,
            contents: global.into_contents().map(Arc::new).collect(),
        });
    }
}
