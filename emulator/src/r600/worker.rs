//! Runs wavefronts on one thread, a CF instruction at a time.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use super::check::{Uninitialized, Watchers};
use super::effect::Effect;
use super::inspect::View;
use super::node::{Instruction, Node, Piece, Site, Unreadable};
use super::recorder::Recorder;
use super::wave::{Mask, Wave};
use super::{Setup, control, lower, timing};
use crate::device::code_cache::CodeCache;
use crate::exec::ids::ItemIds;
use crate::exec::problem::{Findings, Problem, Verdict};
use crate::exec::rows::JUNK;
use crate::exec::scheduler::{Exit, Machine, Wavefront};
use crate::memory::access::Context;
use crate::native::{Frame, Part, Taint};
use crate::timing::Logger;
use crate::{Finding, FindingKind, Status};
use wavestep_job::Group;

pub(super) struct Worker<'a> {
    /// By address. Each is looked up when it is first reached.
    nodes: Vec<Option<Arc<Node>>>,
    ids: ItemIds,
    executor: Executor<'a>,
    may_poll: bool,
}

impl<'a> Worker<'a> {
    pub fn new(setup: &'a Setup<'a>, code: &'a RefCell<CodeCache>) -> Self {
        Self {
            nodes: Vec::new(),
            ids: ItemIds::default(),
            may_poll: false,
            executor: Executor {
                setup,
                code,
                context: Context::new(&setup.launch, setup.lds_bytes),
                uninitialized: Uninitialized::new(setup),
                watchers: Watchers::new(&setup.launch),
                recorder: setup.launch.tracer.map(Recorder::new),
                is_traced: false,
                logger: timing::logger(setup),
                findings: Findings::default(),
            },
        }
    }

    /// Translates the node at `wave.pc`, to which the one at `from` has led.
    #[cold]
    fn translate(&mut self, wave: &Wave, from: Option<u32>) -> Result<(), Status> {
        let address = wave.pc as usize;
        let from = from.and_then(|from| self.nodes[from as usize].as_ref());
        let leaves = |predicate: &str| Problem::new(FindingKind::BadJump, predicate);
        let Setup {
            variant,
            launch,
            bound,
            ..
        } = self.executor.setup;
        let node = self.executor.code.borrow_mut().r600.get(
            (*variant, wave.pc),
            &launch.memory,
            |node| node.suits(&bound.constants),
            |code, constants| Node::new(variant, code, &bound.constants, wave.pc, constants),
        );
        let (site, problem) = match (node, from) {
            (Ok(node), _) => {
                self.may_poll |= node.may_poll();
                self.nodes
                    .resize_with(self.nodes.len().max(address + 1), || None);
                self.nodes[address] = Some(node);
                return Ok(());
            }
            (Err(Unreadable::Words(site, problem)), _) => (site, problem),
            (Err(Unreadable::NoCode), Some(from)) if from.next == wave.pc => (
                from.site.clone(),
                leaves("is the last instruction, and does not end the program"),
            ),
            (Err(Unreadable::NoCode), Some(from)) => (
                from.site.clone(),
                leaves(&format!("jumps to slot {address}, where there is no code")),
            ),
            (Err(Unreadable::NoCode), None) => (
                Site::new(Instruction::Unknown, 0),
                leaves("has no CF instruction"),
            ),
        };
        self.executor.record(Err(problem), &site, wave)?;
        Err(Status::Faulted)
    }
}

impl Machine for Worker<'_> {
    type Wave = Box<Wave>;

    fn start_group(&mut self) {
        self.executor.context.lds.fill(JUNK);
        self.executor.watchers.start_group();
        (self.executor.uninitialized).start_group(self.executor.setup.lds_bytes as usize);
    }

    fn start_wave(&mut self, group: &Group, index: u32, old: Option<Box<Wave>>) -> Box<Wave> {
        let setup = self.executor.setup;
        let mut wave = old
            .unwrap_or_else(|| Box::new(Wave::new(setup.variant.gprs, Arc::clone(&setup.bound))));
        setup.start(&mut wave, group, index, &mut self.ids);
        self.executor.uninitialized.start_wave(&wave);
        if let Some(recorder) = &self.executor.recorder
            && recorder.outlet.follows(wave.number)
        {
            recorder.start_wave(setup, &wave, &self.executor.context);
        }
        wave
    }

    fn take_turn(
        &mut self,
        waves: &mut [Box<Wave>],
        index: usize,
        limit: u64,
    ) -> Result<Exit, Status> {
        let (wave, setup) = (&mut *waves[index], self.executor.setup);
        let (budget, mut from) = (setup.launch.options.budget, None);
        self.executor.turn_to(wave);
        loop {
            let Some(Some(node)) = self.nodes.get(wave.pc as usize) else {
                self.translate(wave, from)?;
                continue;
            };
            if wave.issued > budget {
                (self.executor).record(Err(Problem::over_budget(budget)), &node.site, wave)?;
            } else if wave.issued > limit {
                return Ok(Exit::Continue);
            }
            from = Some(wave.pc);
            let exit = self.executor.execute(node, wave);
            if let Some(recorder) = self.executor.recorder() {
                recorder.finish(wave);
            }
            match exit? {
                Exit::Continue => {}
                Exit::Barrier => return Ok(Exit::Barrier),
                Exit::End => {
                    setup.write_outputs(wave);
                    if setup.variant.is_draw {
                        wave.outputs.valid = wave.stack.valid;
                        let outputs = std::mem::take(&mut wave.outputs);
                        let verdict =
                            setup
                                .launch
                                .collector
                                .finish(wave.number, outputs, "`EXPORT_DONE`");
                        self.executor.record(verdict, &node.site, wave)?;
                    }
                    return Ok(Exit::End);
                }
            }
        }
    }

    fn barrier(&mut self) {
        self.executor.watchers.barrier();
    }

    fn end_group(&mut self) {
        if let Some(logger) = &mut self.executor.logger {
            logger.end_group();
        }
    }

    fn may_poll(&self) -> bool {
        self.may_poll
    }

    fn progress(wave: &Box<Wave>) -> (u64, u64) {
        (wave.number, wave.issued)
    }

    fn refetch(&mut self) {
        self.nodes.clear();
    }

    fn view<'w>(&'w mut self, wave: &'w mut Box<Wave>) -> Box<dyn Wavefront + 'w> {
        Box::new(View {
            setup: self.executor.setup,
            node: self.nodes.get(wave.pc as usize).and_then(Option::as_deref),
            wave,
            lds: &mut self.executor.context.lds,
            uninitialized: &mut self.executor.uninitialized,
        })
    }

    fn findings(&self) -> &[Finding] {
        &self.executor.findings.list
    }
}

/// Runs nodes, and records what goes wrong.
struct Executor<'a> {
    setup: &'a Setup<'a>,
    code: &'a RefCell<CodeCache>,
    context: Context<'a>,
    uninitialized: Uninitialized<'a>,
    watchers: Watchers<'a>,
    recorder: Option<Recorder<'a>>,
    /// Whether the recorder follows the wavefront whose turn it is.
    is_traced: bool,
    logger: Option<Logger<'a>>,
    findings: Findings,
}

impl<'a> Executor<'a> {
    fn turn_to(&mut self, wave: &Wave) {
        self.is_traced = (self.recorder.as_ref()).is_some_and(|it| it.outlet.follows(wave.number));
        let is_followed = self.is_traced || self.setup.is_checked() || self.logger.is_some();
        self.context.touches = is_followed.then(Vec::new);
    }

    #[inline(always)]
    fn recorder(&mut self) -> Option<&mut Recorder<'a>> {
        self.recorder.as_mut().filter(|_| self.is_traced)
    }

    /// Runs `node` from where `wave` is in it, to the end of a piece.
    #[inline(always)]
    fn execute(&mut self, node: &Node, wave: &mut Wave) -> Result<Exit, Status> {
        if wave.piece == 0 {
            wave.issued += 1;
            wave.next = node.next;
            if let Some(logger) = &mut self.logger {
                timing::log_cf(logger, wave.number, node);
            }
            let verdict = control::enter(node, wave, self.setup);
            if let Some(recorder) = self.recorder() {
                recorder.issue(&node.site, 0, wave);
            }
            self.record(verdict, &node.site, wave)?;
        }
        if wave.masks[Mask::Active] != 0
            && let Some(piece) = node.pieces.get(wave.piece)
        {
            self.run(piece, wave)?;
            if wave.piece + 1 < node.pieces.len() {
                wave.piece += 1;
                return Ok(if piece.ends_at_barrier {
                    Exit::Barrier
                } else {
                    Exit::Continue
                });
            }
        }
        self.record(control::leave(node, wave), &node.site, wave)?;
        (wave.pc, wave.piece) = (wave.next, 0);
        Ok(if node.ends_program {
            Exit::End
        } else {
            Exit::Continue
        })
    }

    #[inline(always)]
    fn run(&mut self, piece: &Piece, wave: &mut Wave) -> Result<(), Status> {
        let is_clear = self.uninitialized.pass(&piece.summary, wave);
        if is_clear && self.context.touches.is_none() {
            self.run_unwatched(piece, wave)?;
        } else {
            let was_followed = self.context.touches.is_some();
            self.context.touches.get_or_insert_default();
            self.run_watched(piece, wave, is_clear)?;
            self.context.touches.take_if(|_| !was_followed);
        }
        wave.issued += u64::from(piece.issued);
        Ok(())
    }

    #[inline(always)]
    fn run_unwatched(&mut self, piece: &Piece, wave: &mut Wave) -> Result<(), Status> {
        let (variant, launch) = (&self.setup.variant, &self.setup.launch);
        let mut code = self.code.borrow_mut();
        let translate = |host| lower::routine(piece, variant, host, &mut code.native);
        let Some(routine) = piece.plan.count(variant.host, translate) else {
            return self.run_steps(piece, 0..piece.steps.len(), wave);
        };
        let mut position = 0;
        while position < routine.parts.len() {
            let lds_words = self.context.lds.len().min(wave.lds_limit as usize / 4);
            let frame = Frame {
                rows: &mut wave.rows,
                words: wave.masks.words(),
                rings: &mut [],
                lds: &mut self.context.lds[..lds_words],
                scratch: &mut [],
                taint: Taint::default(),
                chain: None,
            };
            position = code.native.run(routine, position, frame, launch);
            if let Some(Part::Steps(steps)) = routine.parts.get(position) {
                self.run_steps(piece, steps.clone(), wave)?;
            }
            position += 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn run_steps(
        &mut self,
        piece: &Piece,
        steps: Range<usize>,
        wave: &mut Wave,
    ) -> Result<(), Status> {
        for position in steps {
            if let Err(problem) = piece.steps[position](wave, &mut self.context) {
                self.record_step(problem, piece, position, wave)?;
            }
        }
        Ok(())
    }

    /// Undefined bits are followed too, unless the piece `is_clear` of them.
    #[inline(never)]
    fn run_watched(
        &mut self,
        piece: &Piece,
        wave: &mut Wave,
        is_clear: bool,
    ) -> Result<(), Status> {
        if let Some(logger) = &mut self.logger {
            timing::log_piece(logger, wave, piece);
        }
        let mut effects = piece.effects.iter().peekable();
        for position in 0..=piece.steps.len() {
            while let Some((_, site, effect)) = effects.next_if(|(at, ..)| *at == position) {
                let touches = self.context.touches.as_mut().map(std::mem::take);
                let touches = touches.unwrap_or_default();
                if let Some(recorder) = self.recorder.as_mut().filter(|_| self.is_traced) {
                    match (effect, piece.sites.get(position)) {
                        (&Effect::Issue(count), _) => recorder.issue(site, count, wave),
                        (Effect::Memory { .. }, _) | (_, None) => {}
                        (_, Some(&(_, count))) => recorder.issue(site, count, wave),
                    }
                    recorder.follow((site, effect), wave, &touches, &self.context);
                }
                let undefined =
                    (!is_clear).then(|| self.uninitialized.follow(site, effect, wave, &touches));
                let others = self.watchers.follow(site, effect, wave, &touches);
                for problem in undefined.flatten().into_iter().chain(others) {
                    self.record(Err(problem), site, wave)?;
                }
            }
            let Some(step) = piece.steps.get(position) else {
                break;
            };
            if let Some(recorder) = self.recorder() {
                let (site, count) = &piece.sites[position];
                recorder.issue(site, *count, wave);
            }
            let earlier = self.context.touches.as_ref().map_or(0, Vec::len);
            if let Err(problem) = step(wave, &mut self.context) {
                self.record_step(problem, piece, position, wave)?;
            }
            if let (Some(logger), Some(touches)) = (&mut self.logger, &mut self.context.touches) {
                let issue = (
                    wave.number,
                    wave.issued + u64::from(piece.sites[position].1),
                );
                logger.touch(issue, &touches[earlier..], &mut self.context.texels);
                if piece.effects.is_empty() {
                    touches.clear();
                }
            }
        }
        Ok(())
    }

    #[cold]
    fn record_step(
        &mut self,
        problem: Box<Problem>,
        piece: &Piece,
        position: usize,
        wave: &mut Wave,
    ) -> Result<(), Status> {
        let (site, issued) = &piece.sites[position];
        (self.record(Err(problem), site, wave)).inspect_err(|_| wave.issued += u64::from(*issued))
    }

    #[inline(always)]
    fn record(&mut self, verdict: Verdict, site: &Site, wave: &Wave) -> Result<(), Status> {
        verdict.or_else(|problem| {
            let is_known = !matches!(site.instruction, Instruction::Unknown);
            let instruction = is_known.then_some(&site.instruction as _);
            (self.findings).record(&problem, instruction, site.offset, wave.number)
        })
    }
}
