//! The verdict on a draw.
//!
//! In a diff both engines get the same inputs, which for pixels come from the emulator's vertices.
//! So each shader is judged alone, and a vertex that differs as its source allows excuses no pixel.

use wavestep_graphics::{Batch, COLOR_TARGETS, Frame, Geometry, Shaders, Topology, render};
use wavestep_ir::shader::target;
use wavestep_job::WaveOutputs;
use wavestep_shaders::Stage;

use super::Engines;
use super::compare::{StageVerdicts, Tally, Verdict, check_pixels, no_evidence};
use super::load::Stages;
use super::trial::{AFFINE_BUDGET, Context, Execution, Subject, Trial};
use crate::driver::{self, DrawBlocks, Framebuffer, Resources, Shader, link};
use crate::launch::{Draw, Task};
use crate::program::noun;
use crate::timing::Stopwatch;
use crate::{Error, Finding, LaunchReport, Picture, Status};

const STAGES: [Stage; 2] = [Stage::Vertex, Stage::Fragment];

/// Runs the pipeline's batches as trials, and gathers what comes of them.
struct Runner<'r, 's> {
    /// Vertex, then fragment.
    shaders: &'r [Shader<'r>; 2],
    resources: &'r Resources,
    context: &'r mut Context<'s>,
    engines: Engines,
    stopwatch: Option<&'r Stopwatch>,
    has_vertices: bool,
    instructions: u64,
    findings: Vec<Finding>,
    verdicts: StageVerdicts<'r>,
    /// On what the shaders store.
    stores: Tally,
    /// By stage, the wavefronts that have run.
    waves: [u64; 2],
    /// By stage, whether the interpreter has taken each branch.
    branches: [Vec<bool>; 2],
    /// How many parameters the interpreter has seen the vertex shader export.
    source_parameters: usize,
    affine_budget: u64,
    /// The first wrong step, once it is found.
    causes: Vec<Finding>,
}

pub(super) fn judge(
    task: &Task,
    draw: &Draw,
    Stages { codes, target, .. }: &Stages,
    context: &mut Context<'_>,
    report: &mut LaunchReport,
) -> Result<(), Error> {
    let engines = context.engines;
    let function = |at: usize| codes[at].function(draw.stages[at].entry.as_ref());
    let functions = [function(0)?, function(1)?];
    report.compiled = functions[1].compiled().cloned();
    let interfaces = functions.map(|it| it.interface());
    link::check_names(draw, interfaces)?;
    let known = Vec::from_iter(interfaces.into_iter().flatten());
    let mut resources = Resources::new(task, &known, target)?;
    let blocks = DrawBlocks::new(draw, &mut resources);
    context.begin(&resources)?;
    context.load_textures(&mut resources, &known, target.chip)?;
    let buffers = context.buffers(engines.emulates());
    let shaders = [0, 1].map(|at| {
        Shader::new(
            functions[at],
            draw,
            at == 1,
            (&resources, &blocks),
            buffers,
            target,
        )
    });
    let geometry = driver::geometry(draw, buffers)?;
    let framebuffer = Framebuffer::new(&draw.pipeline, interfaces)?;
    let start = framebuffer.begin(buffers);
    if let Some(progress) = &context.options.progress {
        progress.restart(None);
    }
    let stopwatch = context.stopwatch(target.chip, &["vertex", "pixel"])?;
    let mut runner = Runner {
        shaders: &shaders,
        resources: &resources,
        context,
        engines,
        stopwatch: stopwatch.as_ref(),
        has_vertices: draw.count > 0 && draw.instances > 0,
        stores: Tally::default(),
        instructions: 0,
        findings: Vec::new(),
        verdicts: StageVerdicts::new(draw),
        waves: [0; 2],
        branches: Default::default(),
        source_parameters: 0,
        affine_budget: AFFINE_BUDGET,
        causes: Vec::new(),
    };
    runner.check(0, |location| {
        draw.attributes.iter().any(|it| it.location == location)
    })?;
    let frame = render(&framebuffer.state, &geometry, start, &mut runner);
    report.instructions = runner.instructions;
    report.branches = runner.branches.concat();
    report.findings.append(&mut runner.findings);
    (report.findings).extend(runner.verdicts.findings().chain(runner.causes.drain(..)));
    report.compared_vertices = runner.verdicts.tallies[0].compared();
    report.has_wrong_vertices =
        runner.verdicts.tallies[0].worst() == Verdict::Wrong || runner.waves[1] == 0;
    codes
        .iter()
        .zip(&functions)
        .for_each(|(code, it)| code.report_copies(it, report));
    let Some(frame) = frame? else { return Ok(()) };
    if engines == Engines::Both {
        let mut tally = runner.verdicts.tally();
        tally += runner.stores;
        tally.report(report);
        if report.status() == Status::Passed {
            let lack = lack_of_evidence(draw, &runner, &frame);
            report.findings.extend(lack.map(|it| it.at(&task.place)));
        } else if runner.verdicts.worst() >= Verdict::Inconclusive && resources.stored.is_empty() {
            report.pictures = runner.show_differences(&framebuffer, &geometry, &frame)?;
        }
    }
    report.timing = stopwatch.map(Stopwatch::stop).transpose()?;
    let targets =
        (0..COLOR_TARGETS).map(|at| Some(framebuffer.upright(framebuffer.picture(&frame, at)?)));
    let targets = Vec::from_iter(targets);
    for expected in &draw.expected {
        let (compared, finding) =
            check_pixels(expected, targets[expected.target].as_ref(), draw.size())?;
        report.compared += compared;
        report.findings.extend(finding);
    }
    let pictures = (0..)
        .zip(targets)
        .filter_map(|(at, it)| Some((format!("color{at}"), it?)));
    report.pictures.splice(0..0, pictures);
    context.finish(&resources, true, report)?;
    framebuffer.keep(&frame, |spec, offset, bytes| {
        context.store(spec, offset, bytes)
    })
}

impl Runner<'_, '_> {
    /// Draws again on the interpreter. Gives its picture, and how the emulator's `frame` differs.
    fn show_differences(
        &mut self,
        framebuffer: &Framebuffer<'_>,
        geometry: &Geometry,
        frame: &Frame,
    ) -> Result<Vec<(String, Picture)>, Error> {
        self.engines = Engines::Interpreter;
        let start = framebuffer.begin(self.context.buffers(false));
        let Some(expected) = render(&framebuffer.state, geometry, start, self)? else {
            return Ok(Vec::new());
        };
        let blank = || Picture::blank(framebuffer.state.size);
        let [expected, actual] = [&expected, frame].map(|it| {
            framebuffer
                .picture(it, self.verdicts.shown_target())
                .unwrap_or_else(blank)
        });
        let differences = self.verdicts.differences(&expected, &actual);
        Ok([("expected", expected), ("differences", differences)]
            .map(|(name, it)| (name.into(), framebuffer.upright(it)))
            .into())
    }

    /// Refuses a shader that needs what the draw does not bind, or an input that is not `given`.
    fn check(&self, stage: usize, is_given: impl Fn(u32) -> bool) -> Result<(), Error> {
        let shader = &self.shaders[stage];
        let Some(interface) = shader.function.interface() else {
            return Ok(());
        };
        let giver = [
            "`attributes` does not have",
            "the vertex shader does not write",
        ][stage];
        let outcome = match interface.inputs.iter().find(|&&it| !is_given(it)) {
            Some(location) => Err(Error::invalid(format!(
                "the {} reads location {location}, which {giver}",
                noun(STAGES[stage])
            ))),
            None => self.resources.check(interface),
        };
        outcome.map_err(|error| error.at(shader.spec.program.1.clone()))
    }

    /// Adds what is new in an execution, and says which vertex or pixel each finding is about.
    fn record(&mut self, batch: &Batch<'_>, execution: &mut Execution) {
        self.instructions += execution.instructions;
        let site = |it: &Finding| {
            (
                it.kind,
                it.pc,
                it.diagnostic.place.as_ref().map(|it| it.span()),
            )
        };
        for mut finding in execution.findings.drain(..) {
            let lane = finding.lane.unwrap_or(0) as usize;
            let item = (finding.wave)
                .and_then(|wave| batch.item((wave - self.waves[batch.stage()]) as usize, lane));
            let item = item.map_or(String::new(), |it| format!(", for {it}"));
            let stage = noun(STAGES[batch.stage()]);
            (finding.diagnostic.notes).push(format!("in the {stage}{item}"));
            let is_known = self.findings.iter().any(|it| site(it) == site(&finding));
            if !is_known || !execution.completed && finding.status != Status::Passed {
                self.findings.push(finding);
            }
        }
    }
}

impl Shaders for Runner<'_, '_> {
    type Error = Error;

    fn wave_size(&self) -> usize {
        self.shaders[0].target.chip.info().wave_size as usize
    }

    fn threads(&self) -> Option<std::num::NonZeroUsize> {
        self.context.options.threads
    }

    fn shade(&mut self, batch: &Batch<'_>) -> Result<Option<Vec<WaveOutputs>>, Error> {
        let (stage, emulates) = (batch.stage(), self.engines.emulates());
        let (shader, context) = (&self.shaders[stage], &mut *self.context);
        let stores = !shader.stored.is_empty();
        if stores {
            context.settle()?;
        }
        let bound = shader.bind(batch, context.buffers(emulates), emulates)?;
        let trace = context
            .trace
            .as_ref()
            .filter(|it| it.follows_vertices != shader.is_pixel);
        let is_wrong = self.verdicts.worst() == Verdict::Wrong;
        self.affine_budget *= u64::from(!is_wrong);
        let mut trial = Trial {
            subject: Subject {
                function: &shader.function,
                bound: &bound,
                chip: shader.target.chip,
                options: context.options,
                first_wave: self.waves[stage],
            },
            bench: context.bench,
            trace,
            timer: self.stopwatch.map(|it| it.timer(stage)),
            affine_budget: &mut self.affine_budget,
            seeks_cause: !is_wrong,
        };
        let mut conclusion = trial.run(self.engines)?;
        let exports = conclusion
            .marks
            .iter()
            .flat_map(|it| &it.outputs)
            .flat_map(|it| &it.exports);
        let counts = exports.map(|it| (it.target + 1).saturating_sub(target::PARAMETER) as usize);
        self.source_parameters = counts.fold(self.source_parameters, usize::max);
        if let Some(marks) = &conclusion.marks {
            self.branches[stage].resize(marks.branches.len(), false);
            for (known, taken) in self.branches[stage].iter_mut().zip(&marks.branches) {
                *known |= taken;
            }
        }
        self.record(batch, &mut conclusion.execution);
        self.causes.extend(conclusion.causes);
        if let Some(judgement) = conclusion.stores {
            let is_worse = judgement.tally.worst() > self.stores.worst();
            self.stores += judgement.tally;
            self.findings
                .extend(judgement.findings.into_iter().filter(|_| is_worse));
        }
        let waves = bound.job().wavefronts.as_deref().unwrap_or_default();
        self.verdicts.add(batch, waves, conclusion.judgements);
        self.waves[stage] += waves.len() as u64;
        let Execution {
            completed, outputs, ..
        } = conclusion.execution;
        Ok(completed.then_some(outputs))
    }

    fn link(&mut self, exported: usize) -> Result<usize, Error> {
        // A binary need not export a parameter that its source leaves undefined.
        let parameters = exported.max(self.source_parameters);
        self.check(1, |location| {
            !self.has_vertices || (location as usize) < parameters
        })?;
        Ok(parameters)
    }
}

/// Right vertices alone say nothing of the fragment shader.
fn lack_of_evidence(draw: &Draw, runner: &Runner<'_, '_>, frame: &Frame) -> Option<Finding> {
    let verdicts = &runner.verdicts;
    let pipeline = &draw.pipeline;
    // Such a shader has no more to show than that it keeps its pixels.
    let is_for_depth = pipeline.depth.kept.is_some() || pipeline.stencil.kept.is_some();
    let (why, help) = if verdicts.shaded[1] > 0
        && verdicts.tallies[1].total() == 0
        && (is_for_depth || runner.stores.compared() > 0)
    {
        return None;
    } else if verdicts.tallies[1].total() > 0 {
        return verdicts.tallies[1].all_undefined("the fragment shader exports");
    } else if verdicts.shaded[1] > 0 {
        (
            "the fragment shader exports no pixel",
            "choose inputs for which it keeps some pixels and gives them a colour",
        )
    } else if frame.culled > 0 {
        (
            "every triangle that reaches the picture is culled",
            "change `cull`, or the order of the vertices",
        )
    } else if draw.count < 3 && pipeline.state.topology == Topology::TriangleList {
        ("the draw has no triangle", "give it a `count` of 3 or more")
    } else {
        (
            "no triangle covers a pixel",
            "check the positions: x and y are seen from -w to w, and z from 0 to w",
        )
    };
    Some(no_evidence(why, help))
}
