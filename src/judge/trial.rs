//! One job on the engines: a launch, or a batch of a draw.

use wavestep_emulator::timing::Timer;
use wavestep_emulator::{Device, FindingKind};
use wavestep_interpreter::{Bounding, FaultKind, Outcome, Report};
use wavestep_job::{Job, LANES, WaveInputs, WaveOutputs, Workers, whole_quads};
use wavestep_shaders::Interface;

use super::compare::{Judgement, Reference, Verdict, check_expectation, excuse_wrong_values};
use super::emulator::Watch;
use super::undefined::{Undefined, has_never_written};
use super::{Engines, interpreter};
use crate::driver::{Bound, Buffers, Resources};
use crate::launch::BufferSpec;
use crate::program::Function;
use crate::timing::Stopwatch;
use crate::trace::Trace;
use crate::{Chip, Error, Finding, LaunchReport, Options, Status};

pub(super) const BUDGET_HELP: &str = "if the kernel does end, raise the limit with `--budget`";

/// The instructions, counted for each lane, that one launch or draw may spend on affine arithmetic.
pub(super) const AFFINE_BUDGET: u64 = 1 << 26;

/// What outlives a job: each engine's threads and buffers.
#[derive(Default)]
pub(super) struct Bench {
    pub device: Option<Device>,
    pub actual: Buffers,
    pub workers: Workers,
    pub expected: Buffers,
}

/// What a launch or a draw is judged with.
pub(super) struct Context<'s> {
    pub options: &'s Options,
    pub engines: Engines,
    pub bench: &'s mut Bench,
    pub trace: Option<Trace>,
}

impl Context<'_> {
    /// Makes the buffers ready. After a diff both engines go on from the interpreter's, so that
    /// each launch is judged on its own.
    pub fn begin(&mut self, resources: &Resources) -> Result<(), Error> {
        let Bench {
            actual, expected, ..
        } = self.bench;
        actual.adopt(expected, false)?;
        if self.engines.interprets() {
            expected.begin(&resources.buffers, true)?;
        }
        if self.engines.emulates() {
            actual.begin(&resources.buffers, self.engines.interprets())?;
        }
        Ok(())
    }

    /// Binds the textures, once the buffers that they come from are ready.
    pub fn load_textures(
        &mut self,
        resources: &mut Resources,
        interfaces: &[&Interface],
        chip: Chip,
    ) -> Result<(), Error> {
        resources.load_textures(interfaces, self.buffers(self.engines.emulates()), chip)?;
        if self.engines.interprets() {
            self.bench.expected.extend(&resources.buffers, true)?;
        }
        if self.engines.emulates() {
            self.bench
                .actual
                .extend(&resources.buffers, self.engines.interprets())?;
        }
        Ok(())
    }

    /// Makes what a draw has stored so far the start of its next batch, in both engines.
    pub fn settle(&mut self) -> Result<(), Error> {
        let Bench {
            actual, expected, ..
        } = self.bench;
        actual.adopt(expected, true)?;
        actual.start_journals();
        expected.start_journals();
        Ok(())
    }

    /// Writes to a named buffer in both engines, after a job.
    pub fn store(&mut self, spec: &BufferSpec, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        self.bench.actual.store(spec, offset, bytes)?;
        self.bench.expected.store(spec, offset, bytes)
    }

    /// Reports what a job has left in its bound buffers and storage images, checks that if it has
    /// `completed` outside a diff, and copies the images to their named buffers.
    pub fn finish(
        &mut self,
        resources: &Resources,
        completed: bool,
        report: &mut LaunchReport,
    ) -> Result<(), Error> {
        for output in &resources.outputs {
            let contents = output.contents(self.buffers(self.engines.emulates()))?;
            if let Some((spec, expectation)) =
                output.buffer.as_ref().zip(output.expectation.as_ref())
                && completed
                && self.engines != Engines::Both
            {
                let (compared, finding) = check_expectation(spec, expectation, &contents)?;
                report.compared += compared;
                report.findings.extend(finding);
            }
            let next = report.buffers.last().map_or(0, |it| it.0 + 1);
            let number = output.argument.unwrap_or(next);
            let position = report.buffers.partition_point(|it| it.0 < number);
            report.buffers.insert(position, (number, contents));
            if let Some(spec) = output.original() {
                let contents = output.contents(self.buffers(!self.engines.interprets()))?;
                self.store(spec, 0, contents.bytes())?;
            }
        }
        Ok(())
    }

    /// The emulator's if `emulated`, and else the interpreter's.
    pub fn buffers(&self, emulated: bool) -> &Buffers {
        if emulated {
            &self.bench.actual
        } else {
            &self.bench.expected
        }
    }

    /// Unless nothing is timed.
    pub fn stopwatch(
        &self,
        chip: Chip,
        stages: &[&'static str],
    ) -> Result<Option<Stopwatch>, Error> {
        let settings = self
            .options
            .timing
            .as_ref()
            .filter(|_| self.engines.emulates());
        settings
            .map(|it| Stopwatch::start(it, chip, stages))
            .transpose()
    }
}

/// A function that is bound to a job.
pub(super) struct Subject<'a> {
    pub function: &'a Function<'a>,
    pub bound: &'a Bound,
    pub chip: Chip,
    pub options: &'a Options,
    /// The number in findings of its first wavefront, since a draw runs them in batches.
    pub first_wave: u64,
}

impl Subject<'_> {
    fn stores_in_draw(&self) -> bool {
        self.bound.stored.as_ref().is_some_and(|it| !it.is_empty())
    }
}

/// How a job went.
#[derive(Default)]
pub(super) struct Execution {
    /// Whether every wavefront ran to its end, so that the results mean something.
    pub completed: bool,
    pub instructions: u64,
    pub findings: Vec<Finding>,
    pub outputs: Vec<WaveOutputs>,
}

/// What a [`Trial`] comes to.
#[derive(Default)]
pub(super) struct Conclusion {
    /// The emulator's if it ran, after the interpreter's findings.
    pub execution: Execution,
    pub has_emulated: bool,
    /// The interpreter's report, if it ran.
    pub marks: Option<Report>,
    /// If both engines ran to the end: one for a launch, or one for each wavefront of a batch.
    pub judgements: Vec<Judgement>,
    /// The same for the buffers of a batch that may store.
    pub stores: Option<Judgement>,
    /// The data race or the first wrong step that is behind a failure.
    pub causes: Vec<Finding>,
}

pub(super) struct Trial<'a> {
    pub subject: Subject<'a>,
    pub bench: &'a mut Bench,
    pub trace: Option<&'a Trace>,
    pub timer: Option<&'a Timer>,
    /// What is left of [`AFFINE_BUDGET`].
    pub affine_budget: &'a mut u64,
    /// Whether a failure is explained.
    pub seeks_cause: bool,
}

impl Trial<'_> {
    pub fn run(&mut self, engines: Engines) -> Result<Conclusion, Error> {
        let Self { subject, bench, .. } = self;
        let mut watch = Watch {
            trace: self.trace,
            timer: self.timer,
            ..Watch::default()
        };
        if !engines.interprets() {
            let mut execution = subject.emulate(&mut bench.device, &mut bench.actual, watch)?;
            if subject.bound.source.is_some() && has_never_written(&execution.findings) {
                self.excuse_never_written(&mut execution)?;
            }
            return Ok(Conclusion {
                execution,
                has_emulated: true,
                ..Conclusion::default()
            });
        }
        let settings = subject.interpreter_options(Reference::first(subject.options));
        let mut marks =
            subject.interpret(&mut bench.workers, &mut bench.expected, &settings, None)?;
        let mut conclusion = Conclusion {
            execution: subject.execution(&marks),
            ..Conclusion::default()
        };
        // Where the source has no meaning, no binary can be wrong.
        if !engines.emulates() || !conclusion.execution.completed {
            conclusion.execution.outputs = std::mem::take(&mut marks.outputs);
            conclusion.marks = Some(marks);
            return Ok(conclusion);
        }
        let undefined = Undefined::of(&marks);
        watch.undefined = Some(&undefined);
        let mut execution = subject.emulate(&mut bench.device, &mut bench.actual, watch)?;
        // The poison may have had other bits in the binary, and led it astray.
        if !execution.completed && marks.poison_use.is_some() {
            for finding in &mut execution.findings {
                finding.status = Status::Inconclusive;
            }
        }
        // So may a value that a race has changed.
        let is_astray = |it: &Finding| {
            [FindingKind::OutOfBounds, FindingKind::BudgetExceeded]
                .map(FindingKind::name)
                .contains(&it.kind)
        };
        if let Some(stop) =
            (execution.findings.iter_mut()).find(|it| is_astray(it) && it.status == Status::Failed)
            && let Some(race) = self.search_for_race()?
        {
            stop.status = Status::Inconclusive;
            conclusion.causes.push(race);
        }
        execution
            .findings
            .splice(0..0, conclusion.execution.findings);
        if execution.completed {
            let job = self
                .subject
                .bound
                .source
                .as_ref()
                .map(|it| &it.dispatch.job);
            let waves = job.and_then(|it| it.wavefronts.as_deref());
            conclusion.judgements = self.compare(&marks, waves, &execution.outputs)?;
            if self.subject.stores_in_draw() {
                conclusion.stores = self.compare(&marks, None, &[])?.pop();
            }
        }
        let judgements = conclusion
            .judgements
            .iter_mut()
            .chain(&mut conclusion.stores);
        for findings in judgements.map(|it| &mut it.findings) {
            if let Some(race) = self.find_race(findings)? {
                excuse_wrong_values(findings);
                conclusion.causes.push(race);
            }
        }
        conclusion.execution = execution;
        conclusion.has_emulated = true;
        conclusion.marks = Some(marks);
        let cause = self.explain(&conclusion)?;
        conclusion.causes.extend(cause);
        Ok(conclusion)
    }

    /// Asks the source whether it defines the result that a never-written value has reached.
    fn excuse_never_written(&mut self, execution: &mut Execution) -> Result<(), Error> {
        let Self { subject, bench, .. } = self;
        let settings = subject.interpreter_options(Reference::first(subject.options));
        let marks = (bench.actual)
            .again(|buffers| subject.interpret(&mut bench.workers, buffers, &settings, None))?;
        if marks.outcome == Outcome::Finished {
            let trace = self.trace.map(Trace::muted);
            let watch = Watch {
                trace: trace.as_ref(),
                undefined: Some(&Undefined::of(&marks)),
                ..Watch::default()
            };
            let again = (bench.actual)
                .again(|buffers| subject.emulate(&mut bench.device, buffers, watch))?;
            execution.findings = again.findings;
        }
        Ok(())
    }

    /// Where one of `findings` is a wrong value, runs the job again to look for a data race or a broken
    /// `noalias` in the source.
    pub fn find_race(&mut self, findings: &[Finding]) -> Result<Option<Finding>, Error> {
        if !findings
            .iter()
            .any(|it| it.mismatch.is_some() && it.status == Status::Failed)
        {
            return Ok(None);
        }
        self.search_for_race()
    }

    fn search_for_race(&mut self) -> Result<Option<Finding>, Error> {
        let Self { subject, bench, .. } = self;
        let mut settings = subject.interpreter_options(Reference::first(subject.options));
        settings.find_races = true;
        let again = (bench.expected)
            .again(|buffers| subject.interpret(&mut bench.workers, buffers, &settings, None))?;
        let Outcome::UndefinedBehavior(fault) = again.outcome else {
            return Ok(None);
        };
        let note = match fault.kind {
            FaultKind::Race => {
                "no barrier lies between the two, so the results may depend on timing"
            }
            FaultKind::Aliasing => {
                "a compiler may reorder the two, so no binary can be proved wrong on this launch"
            }
            _ => return Ok(None),
        };
        Ok(Some(interpreter::warning(subject.ir(), &fault, note)))
    }

    /// Judges each part of the job, and interprets those that are in doubt again, with closer
    /// bounds, as long as that may settle a value. The buffers are one part, and each of the
    /// `waves` is one.
    fn compare(
        &mut self,
        first: &Report,
        waves: Option<&[WaveInputs]>,
        actual: &[WaveOutputs],
    ) -> Result<Vec<Judgement>, Error> {
        let Self { subject, bench, .. } = self;
        let tolerance = subject.options.tolerance;
        let judge = |parts: &[usize], marks: &Report, expected: &Buffers| match waves {
            None => vec![Judgement::of_buffers(
                [expected, &bench.actual],
                subject.bound,
                marks,
                subject.ir(),
                tolerance,
            )],
            Some(waves) => Vec::from_iter(parts.iter().enumerate().map(|(at, &wave)| {
                Judgement::of_exports(
                    [&marks.outputs[at], &actual[wave]],
                    &marks.marks[at],
                    waves[wave].live,
                    tolerance,
                    subject
                        .function
                        .interface()
                        .map_or(&Default::default(), |it| &it.integer_outputs),
                )
            })),
        };
        let mut doubtful = Vec::from_iter(0..waves.map_or(1, <[_]>::len));
        let mut judgements = judge(&doubtful, first, &bench.expected);
        let per_lane = first.instructions / doubtful.len() as u64;
        let is_ours = subject.function.compiled().is_some();
        let mut reference = Reference::first(subject.options);
        loop {
            let next_of = |part: &usize| reference.next(&judgements[*part].tally, is_ours);
            doubtful.retain(|part| next_of(part).is_some());
            let Some(next) = doubtful.first().and_then(next_of) else {
                break;
            };
            // Wavefronts that store can see one another, so none runs alone.
            if subject.stores_in_draw() {
                if next.bounding == Bounding::Affine {
                    break;
                }
                doubtful = Vec::from_iter(0..judgements.len());
            }
            let focus = |part: usize| {
                waves.map(|_| whole_quads(judgements[part].lanes_with(Verdict::Inconclusive)))
            };
            if next.bounding == Bounding::Affine {
                let has_wrong = judgements
                    .iter()
                    .any(|it| it.tally.worst() == Verdict::Wrong);
                doubtful.retain(|&part| {
                    let lanes = focus(part).map_or(LANES as u32, u64::count_ones);
                    let left = self.affine_budget.checked_sub(per_lane * u64::from(lanes));
                    (left
                        .filter(|_| !has_wrong)
                        .map(|left| *self.affine_budget = left))
                    .is_some()
                });
            }
            let mut settings = subject.interpreter_options(next);
            settings.focus = doubtful.iter().filter_map(|&part| focus(part)).collect();
            let chosen = |waves: &[WaveInputs]| {
                Job::of_stage(doubtful.iter().map(|&it| waves[it].clone()).collect())
            };
            let closer = |buffers: &mut Buffers| {
                let marks =
                    subject.interpret(&mut bench.workers, buffers, &settings, waves.map(chosen))?;
                Ok((marks.outcome == Outcome::Finished).then(|| judge(&doubtful, &marks, buffers)))
            };
            let closer = (!doubtful.is_empty()).then(|| bench.expected.again(closer));
            let Some(closer) = closer.transpose()?.flatten() else {
                break;
            };
            for (&part, judgement) in doubtful.iter().zip(closer) {
                judgements[part] = judgement;
            }
            reference = next;
        }
        Ok(judgements)
    }
}
