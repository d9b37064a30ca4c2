//! Runs wavefronts on one thread, a block at a time.

use super::block::{Block, Site, Unreadable};
use super::observer::{Observer, Problems};
use super::path::{Paths, Visit, VisitId};
use super::recorder::Recorder;
use super::wave::{JUNK, Wave};
use super::{Setup, check, timing};
use crate::access::{Context, Gds};
use crate::grid::{Group, ItemIds};
use crate::memory::Memory;
use crate::problem::{Findings, Problem};
use crate::scheduler::{Exit, Machine, end_of_turn};
use crate::step::run_all;
use crate::timing::Logger;
use crate::{Finding, FindingKind, Status};

pub(super) struct Running {
    wave: Box<Wave>,
    /// The last block that it ran.
    visit: VisitId,
}

pub(super) struct Worker<'a> {
    setup: &'a Setup<'a>,
    paths: Paths<'a>,
    executor: Executor<'a>,
    ids: ItemIds,
}

impl<'a> Worker<'a> {
    pub fn new(setup: &'a Setup<'a>, memory: &'a Memory<'a>, gds: &'a Gds) -> Self {
        let logger = timing::logger(setup);
        let context = Context::new(memory, gds, setup.lds_bytes, logger.is_some());
        Self {
            setup,
            paths: Paths::new(setup),
            executor: Executor {
                context,
                observers: check::observers(setup, memory),
                recorder: setup
                    .observers
                    .tracer
                    .map(|tracer| Recorder::new(setup, tracer)),
                logger,
                findings: Findings::default(),
            },
            ids: ItemIds::default(),
        }
    }
}

impl Machine for Worker<'_> {
    type Wave = Running;

    fn start_group(&mut self) {
        self.executor.context.lds.fill(JUNK);
        self.executor.notify(|observer| observer.start_group());
    }

    fn start_wave(&mut self, group: &Group, index: u32, old: Option<Running>) -> Running {
        let new = || Box::new(Wave::new(self.setup.declared));
        let mut wave = old.map_or_else(new, |old| old.wave);
        self.setup.start(
            &mut wave,
            group,
            index,
            &mut self.ids,
            &mut self.executor.context.lds,
        );
        self.executor.notify(|observer| observer.start_wave(&wave));
        if let Some(recorder) = following(&mut self.executor.recorder, &wave) {
            recorder.start_wave(&wave, &self.executor.context);
        }
        Running {
            wave,
            visit: VisitId::default(),
        }
    }

    fn take_turn(&mut self, waves: &mut [Running], index: usize) -> Result<Exit, Status> {
        if self.paths.is_full() {
            let live = waves.iter_mut().map(|running| &mut running.visit);
            self.paths.forget(live);
        }
        let Running { wave, visit } = &mut waves[index];
        let is_traced = following(&mut self.executor.recorder, wave).is_some();
        let is_followed = is_traced || self.setup.is_checked() || self.executor.logger.is_some();
        self.executor.context.touches = is_followed.then(Vec::new);
        let budget = self.setup.options.budget;
        let (mut limit, mut exit) = (end_of_turn(wave.issued, budget), Exit::Continue);
        while exit == Exit::Continue && wave.issued <= limit {
            *visit = match self.paths.follow(*visit, wave) {
                Some(next) => next,
                None => {
                    limit = if self.paths.is_full() { 0 } else { limit };
                    self.paths.extend(*visit, wave).map_err(|why| {
                        let from = &self.paths.visit(*visit).block;
                        self.executor.unreadable(why, from, wave)
                    })?
                }
            };
            exit = self.executor.execute(self.paths.visit(*visit), wave)?;
        }
        if exit == Exit::End && self.setup.wavefronts.is_some() {
            let outputs = std::mem::take(&mut wave.outputs);
            let verdict = self
                .setup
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
        self.executor.notify(|observer| observer.barrier());
    }

    fn end_group(&mut self) {
        self.executor.logger.iter_mut().for_each(Logger::end_group);
    }

    fn issued(running: &Running) -> u64 {
        running.wave.issued
    }

    fn into_findings(self) -> Vec<Finding> {
        self.executor.findings.list
    }
}

/// Runs blocks, and records what goes wrong.
struct Executor<'a> {
    context: Context<'a>,
    observers: Vec<Box<dyn Observer + 'a>>,
    recorder: Option<Recorder<'a>>,
    logger: Option<Logger<'a>>,
    findings: Findings,
}

/// The recorder, if it follows `wave`.
fn following<'r, 'a>(
    recorder: &'r mut Option<Recorder<'a>>,
    wave: &Wave,
) -> Option<&'r mut Recorder<'a>> {
    recorder
        .as_mut()
        .filter(|it| it.outlet.follows(wave.number))
}

impl Executor<'_> {
    fn notify(&mut self, mut event: impl FnMut(&mut dyn Observer)) {
        (self.observers.iter_mut()).for_each(|observer| event(observer.as_mut()));
    }

    #[inline(always)]
    fn execute(&mut self, visit: &mut Visit, wave: &mut Wave) -> Result<Exit, Status> {
        wave.pc = visit.block.end;
        if visit.suspects.is_empty() && self.context.touches.is_none() {
            for (index, step) in visit.block.steps.iter().enumerate() {
                if let Err(problem) = step(wave, &mut self.context) {
                    self.record_at(&problem, &visit.block, visit.block.owner(index), wave)?;
                }
            }
        } else {
            self.execute_singly(visit, wave)?;
        }
        wave.issued += visit.block.sites.len() as u64;
        Ok(visit.block.exit)
    }

    #[inline(never)]
    fn execute_singly(&mut self, visit: &mut Visit, wave: &mut Wave) -> Result<(), Status> {
        let block = &visit.block;
        if let Some(logger) = &mut self.logger {
            timing::log(logger, wave.number, block);
        }
        let mut problems = Problems::new();
        for (position, (site, steps)) in block.sites.iter().enumerate() {
            // A suspect is reported once. Without it, the block may run at full speed again.
            visit.suspects.retain(|(at, suspect)| {
                let problem = (*at == position).then(|| suspect.confirm(site, wave));
                problem
                    .flatten()
                    .map(|found| problems.push(found))
                    .is_none()
            });
            self.notify(|observer| observer.before(site, wave, &mut problems));
            if let Some(recorder) = following(&mut self.recorder, wave) {
                recorder.before(site, wave);
            }
            let steps = &block.steps[steps.clone()];
            problems.extend(run_all(steps, wave, &mut self.context).err());
            if let Some(mut touches) = self.context.touches.take() {
                self.notify(|observer| observer.after(site, wave, &touches, &mut problems));
                let issue = wave.issued + position as u64 + 1;
                if let Some(logger) = &mut self.logger {
                    logger.touch((wave.number, issue), &touches, &mut self.context.texels);
                }
                if let Some(recorder) = following(&mut self.recorder, wave) {
                    recorder.after((site, issue), wave, &touches, &self.context);
                }
                touches.clear();
                self.context.touches = Some(touches);
            }
            for problem in problems.drain(..) {
                self.record_at(&problem, block, position, wave)?;
            }
        }
        Ok(())
    }

    /// Records a problem in the middle of a block.
    #[cold]
    fn record_at(
        &mut self,
        problem: &Problem,
        block: &Block,
        position: usize,
        wave: &mut Wave,
    ) -> Result<(), Status> {
        self.record(problem, &block.sites[position].0, wave)
            .inspect_err(|_| wave.issued += position as u64 + 1)
    }

    fn record(&mut self, problem: &Problem, site: &Site, wave: &Wave) -> Result<(), Status> {
        self.findings
            .record(problem, site, site.offset, wave.number)
    }

    #[cold]
    fn unreadable(&mut self, why: Unreadable, from: &Block, wave: &Wave) -> Status {
        let leaves = |predicate: String| Problem::new(FindingKind::BadJump, predicate);
        let (problem, subject, pc) = match (why, from.sites.last()) {
            (Unreadable::Words(pc, problem), _) => (problem, format!("the word at {pc:#x}"), pc),
            (Unreadable::NoCode, Some((site, _))) => {
                let problem = leaves(if wave.pc == from.end {
                    "is the last instruction, and no `s_endpgm` follows it".into()
                } else {
                    format!("jumps to address {:#x}, where there is no code", wave.pc)
                });
                (problem, site.to_string(), site.offset)
            }
            (Unreadable::NoCode, None) => (leaves("has no code".into()), "the program".into(), 0),
        };
        let recorded = self.findings.record(&problem, &subject, pc, wave.number);
        recorded.err().unwrap_or(Status::Faulted)
    }
}
