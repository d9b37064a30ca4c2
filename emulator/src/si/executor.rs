//! Runs blocks, in host code or in steps or under the eyes of the checks, and records what goes wrong.

use std::cell::RefCell;
use std::ops::Range;

use super::block::{Block, Site, Unreadable};
use super::check::{Races, Suspect, Uninitialized, WaveShadows};
use super::path::{Paths, Visit, VisitId};
use super::recorder::Recorder;
use super::wave::Wave;
use super::{Setup, lower, timing};
use crate::device::code_cache::CodeCache;
use crate::exec::problem::{Findings, Problem, Problems};
use crate::exec::step::run_all;
use crate::memory::access::Context;
use crate::native::{Frame, Part};
use crate::timing::Logger;
use crate::{FindingKind, Status};

pub(super) struct Executor<'a> {
    setup: &'a Setup<'a>,
    code: &'a RefCell<CodeCache>,
    pub context: Context<'a>,
    pub uninitialized: Uninitialized<'a>,
    pub races: Option<Races<'a>>,
    pub recorder: Option<Recorder<'a>>,
    pub logger: Option<Logger<'a>>,
    pub findings: Findings,
}

/// The recorder, if it follows `wave`.
pub(super) fn following<'r, 'a>(
    recorder: &'r mut Option<Recorder<'a>>,
    wave: &Wave,
) -> Option<&'r mut Recorder<'a>> {
    recorder
        .as_mut()
        .filter(|it| it.outlet.follows(wave.number))
}

impl<'a> Executor<'a> {
    pub fn new(setup: &'a Setup<'a>, code: &'a RefCell<CodeCache>) -> Self {
        let launch = &setup.launch;
        Self {
            setup,
            code,
            context: Context::new(launch, setup.lds_bytes),
            uninitialized: Uninitialized::new(setup),
            races: (launch.options.checks.races).then(|| Races::new(setup)),
            recorder: launch.tracer.map(|tracer| Recorder::new(setup, tracer)),
            logger: timing::logger(setup),
            findings: Findings::default(),
        }
    }

    pub fn start_races(&mut self, setup: &'a Setup<'a>) {
        (self.races).get_or_insert_with(|| Races::new(setup));
        self.context.touches.get_or_insert_default();
    }

    #[inline(always)]
    fn is_watched(&self, visit: &Visit) -> bool {
        !visit.suspects.is_empty() || self.context.touches.is_some()
    }

    /// Counts a run of the block, and says whether that is one for [`Self::execute_routines`].
    #[inline(always)]
    pub fn is_translated(&self, visit: &Visit, wave: &Wave) -> bool {
        let (block, variant) = (&*visit.block, &self.setup.variant);
        let translate = |host| {
            lower::routine(
                block,
                variant,
                wave,
                host,
                &mut self.code.borrow_mut().native,
            )
        };
        !self.is_watched(visit) && block.plan.count(variant.host, translate).is_some()
    }

    /// Lets host code go by itself from one visit to a translated one that has just followed it.
    #[inline(always)]
    pub fn link(&self, paths: &mut Paths<'_>, from: VisitId, to: VisitId) {
        let earlier = &paths.visit(from).block;
        let Some(end) = earlier.branch.map(|_| earlier.end) else {
            return;
        };
        let (block, chain) = paths.block_and_chain(to);
        // Host code would not look at the shape that an image instruction is translated for.
        if let Some(routine) = block.plan.routine()
            && block.descriptor().is_none()
        {
            let is_taken = block.sites[0].0.address != end;
            self.code
                .borrow()
                .native
                .link(chain, from.0, is_taken, to.0, routine);
        }
    }

    /// Runs a translated block and those that are linked to it, while `wave` has issued no more than
    /// `limit`. Leaves the last one in `visit`, and counts the others.
    #[inline(always)]
    pub fn execute_routines(
        &mut self,
        paths: &mut Paths<'_>,
        visit: &mut VisitId,
        wave: &mut Wave,
        shadows: &mut WaveShadows,
        limit: u64,
    ) -> Result<(), Status> {
        const TRANSLATED: &str = "only a translated block is run so, or linked to";
        let mut position = 0;
        loop {
            let (block, chain) = paths.block_and_chain(*visit);
            let room = limit.saturating_sub(wave.issued);
            (chain.node, chain.room) = (visit.0, room);
            let frame = Frame {
                rows: &mut wave.rows,
                words: wave.scalars.words(),
                rings: &mut wave.recent.rings,
                lds: &mut self.context.lds,
                scratch: &mut wave.scratch.words,
                taint: self.uninitialized.for_host(shadows),
                chain: Some(chain),
            };
            let routine = block.plan.routine().expect(TRANSLATED);
            position =
                self.code
                    .borrow_mut()
                    .native
                    .run(routine, position, frame, &self.setup.launch);
            *visit = VisitId(chain.node);
            wave.issued += room - chain.room;

            let Visit {
                block, suspects, ..
            } = paths.visit(*visit);
            let parts = &block.plan.routine().expect(TRANSLATED).parts;
            wave.pc = block.end;
            match parts.get(position) {
                Some(Part::Steps(steps)) => self.run_steps(block, steps.clone(), wave)?,
                Some(&Part::Screen(index))
                    if !self.screen(block, index, suspects, wave, shadows)? =>
                {
                    let rest = parts[position + 1..].iter();
                    position += rest.take_while(|it| matches!(it, Part::Steps(_))).count();
                }
                _ => {}
            }
            position += 1;
            if position >= parts.len() {
                return Ok(());
            }
        }
    }

    /// Runs one block with no host code.
    #[inline(always)]
    pub fn execute(
        &mut self,
        visit: &mut Visit,
        wave: &mut Wave,
        shadows: &mut WaveShadows,
    ) -> Result<(), Status> {
        wave.pc = visit.block.end;
        if self.is_watched(visit) {
            return self.execute_watched(visit, wave, shadows);
        }
        let Visit {
            block, suspects, ..
        } = visit;
        if self.uninitialized.is_clear_of(shadows, &block.whole) {
            return self.run_steps(block, 0..block.steps.len(), wave);
        }
        for (index, segment) in block.segments.iter().enumerate() {
            if self.screen(block, index, suspects, wave, shadows)? {
                self.run_steps(block, segment.steps.clone(), wave)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn run_steps(
        &mut self,
        block: &Block,
        steps: Range<usize>,
        wave: &mut Wave,
    ) -> Result<(), Status> {
        for index in steps {
            if let Some(branch) = block.branch.filter(|_| index + 1 == block.steps.len()) {
                branch.follow(wave);
            } else if let Err(problem) = block.steps[index](wave, &mut self.context) {
                self.record_at(&problem, block, block.owner(index), wave)?;
            }
        }
        Ok(())
    }

    /// Says whether a segment may run at full speed. If it may not, it has run by instruction.
    #[inline(never)]
    fn screen(
        &mut self,
        block: &Block,
        index: usize,
        suspects: &mut Vec<(usize, Suspect)>,
        wave: &mut Wave,
        shadows: &mut WaveShadows,
    ) -> Result<bool, Status> {
        let segment = &block.segments[index];
        let is_clear = self.uninitialized.pass(shadows, block, segment, wave);
        if !is_clear {
            self.context.touches = Some(Vec::new());
            self.execute_singly(block, segment.sites.clone(), suspects, wave, Some(shadows))?;
            self.context.touches = None;
        }
        Ok(is_clear)
    }

    #[inline(never)]
    fn execute_watched(
        &mut self,
        visit: &mut Visit,
        wave: &mut Wave,
        shadows: &mut WaveShadows,
    ) -> Result<(), Status> {
        if let Some(logger) = &mut self.logger {
            timing::log(logger, wave.number, &visit.block);
        }
        let was_followed = self.context.touches.is_some();
        for segment in &visit.block.segments {
            let is_clear = self
                .uninitialized
                .pass(shadows, &visit.block, segment, wave);
            if !is_clear {
                self.context.touches.get_or_insert_default();
            }
            let shadows = (!is_clear).then_some(&mut *shadows);
            self.execute_singly(
                &visit.block,
                segment.sites.clone(),
                &mut visit.suspects,
                wave,
                shadows,
            )?;
        }
        self.context.touches.take_if(|_| !was_followed);
        Ok(())
    }

    /// With `shadows`, undefined bits are followed too.
    fn execute_singly(
        &mut self,
        block: &Block,
        positions: Range<usize>,
        suspects: &mut Vec<(usize, Suspect)>,
        wave: &mut Wave,
        mut shadows: Option<&mut WaveShadows>,
    ) -> Result<(), Status> {
        let mut problems = Problems::new();
        for position in positions {
            let (site, steps) = &block.sites[position];
            // A suspect is reported once. Without it, the block may run at full speed again.
            suspects.retain(|(at, suspect)| {
                let problem = (*at == position).then(|| suspect.confirm(site, wave));
                problem
                    .flatten()
                    .map(|found| problems.push(found))
                    .is_none()
            });
            if let Some(shadows) = &mut shadows {
                self.uninitialized
                    .before(shadows, site, wave, &mut problems);
            }
            if let Some(recorder) = following(&mut self.recorder, wave) {
                recorder.before(site, wave);
            }
            let steps = &block.steps[steps.clone()];
            problems.extend(run_all(steps, wave, &mut self.context).err());
            if let Some(mut touches) = self.context.touches.take() {
                if let Some(shadows) = &mut shadows {
                    self.uninitialized
                        .after(shadows, site, wave, &touches, &mut problems);
                }
                if let Some(races) = &mut self.races {
                    races.after(site, wave, &touches, &mut problems);
                }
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

    pub fn record(&mut self, problem: &Problem, site: &Site, wave: &Wave) -> Result<(), Status> {
        self.findings
            .record(problem, Some(&site.instruction), site.offset, wave.number)
    }

    #[cold]
    pub fn unreadable(&mut self, why: Unreadable, from: &Block, wave: &Wave) -> Status {
        let leaves = |predicate: String| Problem::new(FindingKind::BadJump, predicate);
        let recorded = match (why, from.sites.last()) {
            (Unreadable::Words(pc, problem), _) => {
                self.findings.record(&problem, None, pc, wave.number)
            }
            (Unreadable::NoCode, Some((site, _))) => {
                let problem = leaves(if wave.pc == from.end {
                    "is the last instruction, and no `s_endpgm` follows it".into()
                } else {
                    format!("jumps to address {:#x}, where there is no code", wave.pc)
                });
                self.record(&problem, site, wave)
            }
            (Unreadable::NoCode, None) => {
                self.findings
                    .record(&leaves("is not mapped".into()), None, 0, wave.number)
            }
        };
        recorded.err().unwrap_or(Status::Faulted)
    }
}
