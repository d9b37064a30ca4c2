//! The verdict on a launch.

use wavestep_interpreter::{Certainty, Report};

use super::Engines;
use super::compare::{Tally, Verdict, check_expectation, no_evidence};
use super::load::Kernels;
use super::trial::{AFFINE_BUDGET, Bench, Context, Subject, Trial};
use crate::driver::{Buffers, Resources, bind_launch, kernel_arguments};
use crate::launch::{Argument, ArgumentValue, Launch, Task};
use crate::timing::Stopwatch;
use crate::{Error, Finding, LaunchReport, Status};

pub(super) fn judge(
    task: &Task,
    launch: &Launch,
    Kernels { code, target }: &Kernels,
    context: &mut Context<'_>,
    report: &mut LaunchReport,
) -> Result<(), Error> {
    let (options, engines) = (context.options, context.engines);
    let function = &code.function(launch.kernel.as_ref())?;
    let name = function
        .ir()
        .map(|it| &it.name)
        .or(function.info().map(|it| &it.name));
    if let Some(name) = name.filter(|_| task.name.is_none()) {
        report.name.clone_from(name);
    }
    report.compiled = function.compiled().cloned();
    let interface = function.interface();
    let mut resources = Resources::new(task, interface.as_slice(), target)?;
    if let Some((ir, id)) = function.source {
        resources.declare_images(ir.handles(id))?;
    }
    context.begin(&resources)?;
    context.load_textures(&mut resources, interface.as_slice(), target.chip)?;
    let arguments = kernel_arguments(launch, interface, &mut resources, &task.place, target.chip)?;
    let buffers = context.buffers(engines.emulates());
    let bound = bind_launch(
        launch,
        &arguments,
        function,
        &resources,
        buffers,
        target,
        engines.interprets(),
    )?;
    if let Some(progress) = &options.progress {
        let groups: u64 = bound.job().group_counts().map(u64::from).iter().product();
        progress.restart(Some(groups << u32::from(engines == Engines::Both)));
    }
    let stopwatch = context.stopwatch(target.chip, &["kernel"])?;
    let mut trial = Trial {
        subject: Subject {
            function,
            bound: &bound,
            chip: target.chip,
            options,
            first_wave: 0,
        },
        bench: context.bench,
        trace: context.trace.as_ref(),
        timer: stopwatch.as_ref().map(|it| it.timer(0)),
        affine_budget: &mut { AFFINE_BUDGET },
        seeks_cause: true,
    };
    let mut conclusion = trial.run(engines)?;
    report.instructions = conclusion.execution.instructions;
    report.findings = conclusion.execution.findings;
    report.branches =
        (conclusion.marks.as_mut()).map_or(Vec::new(), |it| std::mem::take(&mut it.branches));
    if let Some(judgement) = conclusion.judgements.pop() {
        judgement.tally.report(report);
        report.findings.extend(judgement.findings);
        if report.status() == Status::Passed {
            let lack = lack_of_evidence(&judgement.tally, trial.bench);
            report.findings.extend(lack.map(|it| it.at(&task.place)));
        }
    } else if conclusion.execution.completed {
        let buffers = if conclusion.has_emulated {
            &trial.bench.actual
        } else {
            &trial.bench.expected
        };
        check_expectations(&arguments, buffers, conclusion.marks.as_ref(), report)?;
        if engines.interprets() {
            conclusion.causes.extend(trial.find_race(&report.findings)?);
        }
    }
    report.findings.extend(conclusion.causes);
    code.report_copies(function, report);
    let buffers = context.buffers(conclusion.has_emulated);
    for (index, argument) in arguments.iter().enumerate() {
        if let ArgumentValue::Buffer(spec, _) = &argument.value {
            report.buffers.push((index, buffers.get(spec).clone()));
        }
    }
    context.finish(&resources, conclusion.execution.completed, report)?;
    let is_timed = conclusion.has_emulated && conclusion.execution.completed;
    report.timing = stopwatch
        .filter(|_| is_timed)
        .map(Stopwatch::stop)
        .transpose()?;
    Ok(())
}

fn lack_of_evidence(tally: &Tally, bench: &Bench) -> Option<Finding> {
    if tally.total() == 0 {
        let help = "give the launch arguments on which the kernel reaches a store to a buffer";
        return Some(no_evidence("the kernel writes nothing", help));
    }
    let why = "the binary stores nothing, and the defined values that the kernel writes were there before";
    let help = "fill the buffers with other values first, with `data` or `random`";
    let shows_a_store = bench.actual.has_stores()
        || tally[Verdict::Allowed] > 0
        || tally.differing_undefined() == 0 && bench.expected.has_changes();
    (tally.all_undefined("the kernel writes"))
        .or_else(|| (!shows_a_store).then(|| no_evidence(why, help)))
}

fn check_expectations(
    arguments: &[Argument],
    buffers: &Buffers,
    marks: Option<&Report>,
    report: &mut LaunchReport,
) -> Result<(), Error> {
    for argument in arguments {
        let ArgumentValue::Buffer(spec, Some(expectation)) = &argument.value else {
            continue;
        };
        let position = buffers.position(spec);
        let (compared, finding) = check_expectation(spec, expectation, buffers.get(spec))?;
        report.compared += compared;
        let Some(mut finding) = finding else { continue };
        if let (Some(marks), Some(mismatch)) = (marks, &finding.mismatch) {
            let start = mismatch.index * spec.ty.size();
            let note = match marks.certainty_of(position, start..start + spec.ty.size()) {
                Certainty::Exact => None,
                Certainty::AnyNan => Some("this value is a NaN whose sign and payload are open"),
                Certainty::Open => Some("this value depends on a choice that the IR leaves open"),
                Certainty::Undefined => Some("the program stored undef or poison here"),
            };
            finding.diagnostic.notes.extend(note.map(String::from));
        }
        report.findings.push(finding);
    }
    Ok(())
}
