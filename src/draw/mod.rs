//! Draws: vertex shader, clipping, quads, pixel shader and depth test, on either engine.

mod batch;
mod bindings;
mod diff;
mod expect;
mod inputs;
mod link;
mod picture;
mod pipeline;
mod runner;
mod shader;
mod texture;
mod verdicts;

pub use picture::Picture;
pub(crate) use shader::ShaderCache;

use crate::judge::{Verdict, no_evidence};
use crate::launch::Draw;
use crate::session::{Carried, Engines};
use crate::timing::Stopwatch;
use crate::{Chip, Engine, Error, Finding, LaunchReport, Options, Status};
use bindings::Bindings;
use pipeline::Frame;
use runner::Runner;
use verdicts::Verdicts;

/// `target` is the chip, if one was chosen.
pub(crate) fn draw(
    draw: &Draw,
    options: &Options,
    engines: Engines,
    target: Option<Chip>,
    carried: &Carried,
    report: &mut LaunchReport,
) -> Result<(), Error> {
    if options.llc.is_some() {
        let error = Error::unsupported("`--llc` compiles kernels, not the shaders of a draw");
        return Err(error.help("compile the shader yourself, and name it as the stage's `object`"));
    }
    let (shaders, chip) =
        carried
            .shaders
            .load(draw, target, options, engines, &mut report.dumps)?;
    let pixel_code = shaders[1]
        .machine
        .as_deref()
        .map(|it| it.0.lines().kernels());
    report.compiled = pixel_code.and_then(<[_]>::first).cloned();
    let interfaces = shaders.each_ref().map(|it| it.interface());
    let draw = &*link::resolve(draw, interfaces)?;
    let blocks = (draw.named).lay_out(
        &Vec::from_iter(interfaces.into_iter().flatten()),
        &draw.push,
    )?;
    let mut bindings = Bindings::new(draw, carried.fresh(&draw.buffers)?, blocks, chip)?;
    if let Some(progress) = &options.progress {
        progress.restart(None);
    }
    let stopwatch =
        Stopwatch::start(options, chip, &["vertex", "pixel"])?.filter(|_| engines.emulates);
    let mut runner = Runner {
        shaders: &shaders,
        bindings: &mut bindings,
        options,
        engine: if engines.interprets {
            Engine::Interpreter
        } else {
            Engine::Emulator
        },
        stopwatch: stopwatch.as_ref(),
        report,
        source_parameters: 0,
        cause: None,
    };
    let mut verdicts = (engines.interprets && engines.emulates).then(|| Verdicts::new(draw));
    let frame = pipeline::render(&mut runner, verdicts.as_mut())?;
    if let Some(verdicts) = &verdicts {
        conclude(&mut runner, verdicts, frame.as_ref())?;
    }
    if let Some(frame) = frame {
        report.timing = stopwatch.map(Stopwatch::stop).transpose()?;
        for expected in &draw.expected {
            let (compared, finding) =
                expect::check(expected, frame.targets[expected.target].as_ref(), draw.size)?;
            report.compared += compared;
            report.findings.extend(finding);
        }
        let targets = (0..).zip(frame.targets);
        let pictures = targets.filter_map(|(at, it)| Some((format!("color{at}"), it?)));
        report.pictures.splice(0..0, pictures);
    }
    Ok(())
}

/// Reports what a diff has found. There is no `frame` where a shader was stopped.
fn conclude(
    runner: &mut Runner<'_, '_>,
    verdicts: &Verdicts<'_>,
    frame: Option<&Frame>,
) -> Result<(), Error> {
    let report = &mut *runner.report;
    report
        .findings
        .extend(verdicts.findings().chain(runner.cause.take()));
    let Some(frame) = frame else { return Ok(()) };
    let [mut tally, of_pixels] = verdicts.tallies;
    tally += of_pixels;
    tally.report(report);
    let draw = runner.bindings.draw;
    if report.status() == Status::Passed {
        report
            .findings
            .extend(lack_of_evidence(draw, verdicts, frame).map(|it| Finding {
                diagnostic: it.diagnostic.at(Some(draw.place.clone()), ""),
                ..it
            }));
    } else if verdicts.worst() >= Verdict::Inconclusive {
        let mut alone = Runner {
            bindings: runner.bindings,
            report: &mut LaunchReport::default(),
            cause: None,
            ..*runner
        };
        let picture = |frame: &Frame| {
            let shown = frame.targets[verdicts.shown_target()].clone();
            shown.unwrap_or_else(|| Picture::blank(draw.size))
        };
        if let Some(expected) = pipeline::render(&mut alone, None)?.as_ref().map(picture) {
            let differences = verdicts.differences(&expected, &picture(frame));
            (report.pictures).extend([
                ("expected".into(), expected),
                ("differences".into(), differences),
            ]);
        }
    }
    Ok(())
}

/// Right vertices alone say nothing of the fragment shader.
fn lack_of_evidence(draw: &Draw, verdicts: &Verdicts<'_>, frame: &Frame) -> Option<Finding> {
    let (why, help) = if verdicts.tallies[1].total() > 0 {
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
    } else if draw.count < 3 {
        ("the draw has no triangle", "give it a `count` of 3 or more")
    } else {
        (
            "no triangle covers a pixel",
            "check the positions: x and y are seen from -w to w, and z from 0 to w",
        )
    };
    Some(no_evidence(why, help))
}
