//! Spreads a launch's work-groups over threads, and gathers what they report.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use crossbeam::utils::CachePadded;

use crate::grid::Grid;
use crate::scheduler::{self, Limits, Machine};
use crate::stage::Collector;
use crate::{Finding, Options, Outcome, Status, WaveOutputs};

/// Hands out work-groups in order.
///
/// A fault stops only the groups after its own. The earlier ones finish, so a launch reports the
/// same first fault on any number of threads.
pub(crate) struct Queue {
    next: CachePadded<AtomicU64>,
    end: CachePadded<AtomicU64>,
    batch: u64,
    progress: Option<Arc<AtomicU64>>,
}

impl Queue {
    fn new(groups: u64, threads: usize, progress: Option<Arc<AtomicU64>>) -> Self {
        Self {
            next: AtomicU64::new(0).into(),
            end: AtomicU64::new(groups).into(),
            batch: (groups / (threads as u64 * 64)).clamp(1, 64),
            progress,
        }
    }

    pub fn take(&self) -> Option<Range<u64>> {
        let first = self.next.fetch_add(self.batch, Relaxed);
        let groups = first..self.end.load(Relaxed).min(first + self.batch);
        if let Some(progress) = &self.progress {
            progress.fetch_add(groups.end.saturating_sub(first), Relaxed);
        }
        (!groups.is_empty()).then_some(groups)
    }

    /// Whether `group` exists, and no earlier one has faulted.
    pub fn wants(&self, group: u64) -> bool {
        group < self.end.load(Relaxed)
    }

    pub fn stop_after(&self, group: u64) {
        self.end.fetch_min(group + 1, Relaxed);
    }
}

/// What one thread has to say.
#[derive(Debug, Default)]
pub(crate) struct Report {
    pub instructions: u64,
    pub findings: Vec<Finding>,
    /// The group that stopped the launch, and how.
    pub stop: Option<(u64, Status)>,
}

/// How many work-groups may have started and not ended.
#[derive(Clone, Copy)]
pub(crate) struct Capacity {
    /// What the chip holds. Each thread may hold as many, so that none waits for another's room.
    pub resident: usize,
    /// What a driver's scratch ring holds, for all threads together.
    pub ring: usize,
}

/// Runs `grid`. Each group that runs at one time has a `machine`, which is told its number.
pub(crate) fn run<M: Machine>(
    grid: &Grid,
    options: &Options,
    capacity: Capacity,
    machine: impl Fn(u32) -> M + Sync,
    collector: &Collector,
) -> Outcome {
    let threads = thread_count(grid, options).min(capacity.ring);
    let queue = Queue::new(grid.groups(), threads, options.progress.clone());
    let limits = Limits {
        budget: options.budget,
        groups: capacity.resident.min(capacity.ring / threads),
    };
    let machines = AtomicU32::new(0);
    let work = || {
        scheduler::run(grid, &queue, limits, || {
            machine(machines.fetch_add(1, Relaxed))
        })
    };
    let reports = crossbeam::scope(|scope| {
        // A thread that the host refuses only leaves more groups for the others.
        let spawn = |_| scope.builder().spawn(|_| work()).ok();
        let others: Vec<_> = (1..threads).map_while(spawn).collect();
        let mut reports = vec![Ok(work())];
        reports.extend(others.into_iter().map(|thread| thread.join()));
        reports.into_iter().collect()
    });
    let reports = reports.flatten();
    merge(
        reports.unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        grid.waves_per_group(),
        collector.take(),
    )
}

fn thread_count(grid: &Grid, options: &Options) -> usize {
    if options.checks.races || grid.groups() <= 1 {
        return 1;
    }
    let cores = || std::thread::available_parallelism().ok();
    let wanted = (options.threads.or_else(cores)).map_or(1, NonZeroUsize::get);
    wanted.min(usize::try_from(grid.groups()).unwrap_or(usize::MAX))
}

fn merge(reports: Vec<Report>, waves_per_group: u64, outputs: Vec<WaveOutputs>) -> Outcome {
    let stops = reports.iter().filter_map(|report| report.stop);
    let (last_group, status) = stops
        .min_by_key(|&(group, _)| group)
        .unwrap_or((u64::MAX, Status::Completed));
    let instructions = reports.iter().map(|report| report.instructions).sum();
    let mut findings: Vec<_> = (reports.into_iter().flat_map(|report| report.findings))
        .filter(|finding| finding.wave / waves_per_group <= last_group)
        .collect();
    findings.sort_by_key(|finding| finding.wave);
    let mut seen = HashSet::new();
    findings.retain(|finding| seen.insert(finding.identity()));
    Outcome {
        status,
        instructions,
        findings,
        outputs,
    }
}
