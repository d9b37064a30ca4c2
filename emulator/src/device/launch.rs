//! One dispatch on a device: what its threads share, and what they report.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use wavestep_isa::Chip;
use wavestep_isa::texture::tiling::Tiles;
use wavestep_job::{Grid, Memory, Queue, WaveInputs, Workers, thread_count};

use super::code_cache::CodeCache;
use crate::exec::exports::Collector;
use crate::exec::scheduler::{Report, Run};
use crate::exec::wave_sync::WaveSync;
use crate::memory::gds::Gds;
use crate::timing::Timer;
use crate::trace::Tracer;
use crate::{
    Attachments, Dispatch, Error, Options, Outcome, State, Status, UndefinedResults, r600, si,
};

/// What is the same for both families.
pub(crate) struct Launch<'a> {
    /// No other launch of the process has the same, and none has zero.
    pub id: u64,
    pub chip: Chip,
    pub options: &'a Options,
    pub grid: Grid,
    pub memory: Memory<'a>,
    pub gds: Gds,
    pub wave_sync: WaveSync,
    pub tracer: Option<&'a Tracer<'a>>,
    pub timer: Option<&'a Timer>,
    pub undefined: Option<&'a dyn UndefinedResults>,
    pub wavefronts: Option<Arc<[WaveInputs]>>,
    pub border_colors: Vec<[u32; 4]>,
    pub tiles: Tiles,
    pub collector: Collector,
    /// Whether a wavefront can stop after any instruction.
    pub is_stepped: bool,
    /// Counts the work-groups that have been resident at once.
    pub residents: AtomicU32,
}

/// A launch, as one family has checked and prepared it.
pub(crate) trait Setup: Sync {
    fn launch(&self) -> &Launch<'_>;

    /// The work-groups that a driver's scratch ring holds, for all threads together.
    fn ring_groups(&self) -> Option<usize>;

    /// One thread's share, which holds up to `most` groups at once if the chip does.
    fn share<'a>(
        &'a self,
        queue: &'a Queue,
        code: &'a RefCell<CodeCache>,
        most: usize,
    ) -> Box<dyn Run + 'a>;
}

impl<'a> Launch<'a> {
    pub fn new(
        chip: Chip,
        options: &'a Options,
        memory: Memory<'a>,
        dispatch: &Dispatch,
        lent: Attachments<'a>,
    ) -> Result<Self, Error> {
        let mut job = dispatch.job.clone();
        if job.wavefronts.is_none() {
            job.wave_size = chip.info().wave_size;
        }
        let grid = Grid::new(&job, chip.info().max_group_size, chip.name());
        static LAUNCHES: AtomicU64 = AtomicU64::new(1);
        Ok(Self {
            id: LAUNCHES.fetch_add(1, Ordering::Relaxed),
            chip,
            options,
            grid: grid.map_err(Error)?,
            memory,
            gds: lent.gds.cloned().unwrap_or_default(),
            wave_sync: WaveSync::default(),
            tracer: lent.tracer,
            timer: lent.timer,
            undefined: lent.undefined,
            wavefronts: dispatch.job.wavefronts.clone(),
            border_colors: dispatch.border_colors.clone(),
            tiles: dispatch.tiles,
            collector: Collector::default(),
            is_stepped: false,
            residents: 0.into(),
        })
    }

    pub fn set_up(self, dispatch: &Dispatch) -> Result<Box<dyn Setup + 'a>, Error> {
        let chip = self.chip;
        match (&dispatch.state, chip.is_r600_family()) {
            (State::Si(given), false) => Ok(Box::new(si::Setup::new(self, dispatch, given)?)),
            (State::R600(state), true) => Ok(Box::new(r600::Setup::new(self, dispatch, state)?)),
            _ => Err(Error(format!("the dispatch is not for {chip}'s family"))),
        }
    }

    pub fn check_limit(&self, what: &str, bytes: u32, most: u32) -> Result<(), Error> {
        if bytes > most {
            let chip = self.chip;
            return Err(Error(format!(
                "the launch needs {bytes} bytes of {what}, but {chip} has {most}"
            )));
        }
        Ok(())
    }

    pub fn queue(&self, threads: usize) -> Queue {
        Queue::new(self.grid.groups(), threads, self.options.progress.clone())
    }

    /// Joins what the threads say. It has no outputs yet.
    pub fn merge(&self, reports: Vec<Report>) -> Outcome {
        let stops = reports.iter().filter_map(|report| report.stop);
        let (last_group, status) = stops
            .min_by_key(|&(group, _)| group)
            .unwrap_or((u64::MAX, Status::Completed));
        let instructions = reports.iter().map(|report| report.instructions).sum();
        let mut findings: Vec<_> = (reports.into_iter().flat_map(|report| report.findings))
            .filter(|finding| finding.wave / self.grid.waves_per_group <= last_group)
            .collect();
        findings.sort_by_key(|finding| finding.wave);
        let mut seen = HashSet::new();
        findings.retain(|finding| seen.insert(finding.identity()));
        Outcome {
            status,
            instructions,
            findings,
            outputs: Vec::new(),
        }
    }
}

/// Spreads the work-groups over threads, each of which has its own of `code`.
pub(crate) fn run(
    setup: &dyn Setup,
    code: &mut Vec<RefCell<CodeCache>>,
    workers: &mut Workers,
) -> Outcome {
    let launch = setup.launch();
    let ring = setup.ring_groups().unwrap_or(usize::MAX);
    let is_watched =
        launch.options.checks.races || launch.tracer.is_some() || launch.timer.is_some();
    let threads = thread_count(launch.options.threads, launch.grid.groups());
    let threads = threads.min(if is_watched { 1 } else { ring });
    let queue = launch.queue(threads);
    code.resize_with(code.len().max(threads), Default::default);
    let reports = workers.run(&mut code[..threads], |code| {
        code.get_mut().make_room();
        let mut share = setup.share(&queue, code, ring / threads);
        share.run(None);
        share.report()
    });
    Outcome {
        outputs: launch.collector.take(),
        ..launch.merge(reports)
    }
}
