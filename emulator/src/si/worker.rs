//! Runs wavefronts on one thread, a block at a time.

use std::cell::RefCell;

use super::Setup;
use super::check::WaveShadows;
use super::executor::{Executor, following};
use super::inspect::View;
use super::path::{Paths, VisitId};
use super::wave::{JUNK, Wave};
use crate::device::code_cache::CodeCache;
use crate::exec::ids::ItemIds;
use crate::exec::problem::Problem;
use crate::exec::scheduler::{Exit, Machine, Wavefront};
use crate::{Finding, Status};
use wavestep_job::Group;

pub(super) struct Running {
    wave: Box<Wave>,
    shadows: Box<WaveShadows>,
    /// The last block that it ran.
    visit: VisitId,
}

pub(super) struct Worker<'a> {
    setup: &'a Setup<'a>,
    paths: Paths<'a>,
    executor: Executor<'a>,
    ids: ItemIds,
    /// Its groups' part of a driver's scratch ring.
    ring_part: u32,
}

impl<'a> Worker<'a> {
    pub fn new(setup: &'a Setup<'a>, code: &'a RefCell<CodeCache>, ring_part: u32) -> Self {
        Self {
            setup,
            paths: Paths::new(setup, code),
            executor: Executor::new(setup, code),
            ids: ItemIds::default(),
            ring_part,
        }
    }
}

impl Machine for Worker<'_> {
    type Wave = Running;

    fn start_group(&mut self) {
        self.executor.context.lds.fill(JUNK);
        self.executor.uninitialized.start_group();
        if let Some(races) = &mut self.executor.races {
            races.start_group();
        }
    }

    fn start_wave(&mut self, group: &Group, index: u32, old: Option<Running>) -> Running {
        let declared = self.setup.variant.declared;
        let new = || {
            (
                Box::new(Wave::new(declared)),
                Box::new(WaveShadows::new(declared)),
            )
        };
        let (mut wave, mut shadows) = old.map_or_else(new, |old| (old.wave, old.shadows));
        self.setup.start(
            &mut wave,
            group,
            index,
            self.ring_part,
            &mut self.ids,
            &mut self.executor.context.lds,
        );
        self.executor.uninitialized.start_wave(&mut shadows, &wave);
        if let Some(recorder) = following(&mut self.executor.recorder, &wave) {
            recorder.start_wave(&wave, &self.executor.context);
        }
        Running {
            wave,
            shadows,
            visit: VisitId::default(),
        }
    }

    fn take_turn(
        &mut self,
        waves: &mut [Running],
        index: usize,
        mut limit: u64,
    ) -> Result<Exit, Status> {
        if self.paths.is_full() {
            let live = waves.iter_mut().map(|running| &mut running.visit);
            self.paths.forget(live);
        }
        let Running {
            wave,
            shadows,
            visit,
        } = &mut waves[index];
        let is_traced = following(&mut self.executor.recorder, wave).is_some();
        let is_followed =
            is_traced || self.executor.races.is_some() || self.executor.logger.is_some();
        self.executor.context.touches = is_followed.then(Vec::new);
        let budget = self.setup.launch.options.budget;
        let mut exit = Exit::Continue;
        while exit == Exit::Continue && wave.issued <= limit {
            let from = *visit;
            *visit = match self.paths.follow(*visit, wave) {
                Some(next) => next,
                None => {
                    limit = if self.paths.is_full() { 0 } else { limit };
                    let next = self.paths.extend(*visit, wave).map_err(|why| {
                        let from = &self.paths.visit(*visit).block;
                        self.executor.unreadable(why, from, wave)
                    })?;
                    if self.paths.has_early_barrier {
                        self.executor.start_races(self.setup);
                    }
                    next
                }
            };
            if self.executor.is_translated(self.paths.visit(*visit), wave) {
                self.executor.link(&mut self.paths, from, *visit);
                self.executor
                    .execute_routines(&mut self.paths, visit, wave, shadows, limit)?;
            } else {
                self.executor
                    .execute(self.paths.visit(*visit), wave, shadows)?;
            }
            let block = &self.paths.visit(*visit).block;
            wave.issued += block.sites.len() as u64;
            exit = block.exit;
        }
        if exit == Exit::End && self.setup.variant.is_draw {
            let outputs = std::mem::take(&mut wave.outputs);
            let verdict =
                self.setup
                    .launch
                    .collector
                    .finish(wave.number, outputs, "`exp` with `done`");
            if let (Err(problem), Some((site, _))) =
                (verdict, self.paths.visit(*visit).block.sites.last())
            {
                self.executor.record(&problem, site, wave)?;
            }
        }
        if wave.issued > budget
            && let Some((site, _)) = self.paths.visit(*visit).block.sites.last()
        {
            (self.executor).record(&Problem::over_budget(budget), site, wave)?;
        }
        Ok(exit)
    }

    fn barrier(&mut self) {
        if let Some(races) = &mut self.executor.races {
            races.barrier();
        }
    }

    fn end_group(&mut self) {
        if let Some(logger) = &mut self.executor.logger {
            logger.end_group();
        }
    }

    fn may_poll(&self) -> bool {
        self.paths.may_poll
    }

    fn progress(running: &Running) -> (u64, u64) {
        (running.wave.number, running.wave.issued)
    }

    fn refetch(&mut self) {
        self.paths.refetch();
    }

    fn view<'w>(&'w mut self, running: &'w mut Running) -> Box<dyn Wavefront + 'w> {
        Box::new(View {
            setup: self.setup,
            wave: &mut running.wave,
            shadows: &mut running.shadows,
            lds: &mut self.executor.context.lds,
            uninitialized: &mut self.executor.uninitialized,
        })
    }

    fn findings(&self) -> &[Finding] {
        &self.executor.findings.list
    }
}
