//! Draws: vertex shader, clipping, quads, pixel shader and depth test, on either engine.

mod bindings;
mod compare;
mod inputs;
mod picture;
mod pipeline;
mod runner;
mod shader;
mod texture;

pub use picture::Picture;

use std::collections::VecDeque;

use crate::launch::Draw;
use crate::options::Causes;
use crate::session::{Carried, Engines};
use crate::timing::Stopwatch;
use crate::{Chip, Error, Finding, LaunchReport, Options, Status};
use bindings::Bindings;
use runner::Runner;

/// `target` is the chip, if one was chosen.
pub(crate) fn draw(
    draw: &Draw,
    (options, engines, target): (&Options, Engines, Option<Chip>),
    carried: &Carried,
    report: &mut LaunchReport,
) -> Result<(), Error> {
    if options.llc.is_some() {
        let error = Error::unsupported("`--llc` compiles kernels, not the shaders of a draw");
        return Err(error.help("compile the shader yourself, and name it as the stage's `object`"));
    }
    let (shaders, chip) = shader::load(draw, target, options, engines, &mut report.dumps)?;
    let pixel_code = shaders[1].machine.as_ref().map(|it| it.0.lines().kernels());
    report.compiled = pixel_code.and_then(<[_]>::first).cloned();
    let mut bindings = Bindings::new(draw, carried.fresh(&draw.buffers)?, chip)?;
    options.progress.iter().for_each(|it| it.restart(None));
    let mut frames = Vec::new();
    for (emulates, is_wanted) in [(false, engines.interprets), (true, engines.emulates)] {
        if is_wanted {
            report.instructions = 0;
            let stopwatch =
                Stopwatch::start(options, chip, &["vertex", "pixel"])?.filter(|_| emulates);
            let mut runner = Runner {
                shaders: &shaders,
                bindings: &mut bindings,
                options,
                emulates,
                batches: None,
                stopwatch: stopwatch.as_ref(),
                report,
            };
            // Where the source has no meaning, no binary can be wrong.
            let Some(frame) =
                pipeline::render(draw, &mut runner, engines.interprets && engines.emulates)?
            else {
                break;
            };
            frames.push(frame);
            report.timing = stopwatch.map(Stopwatch::stop).transpose()?;
        }
    }
    if let [expected, actual] = &frames[..] {
        compare::compare(draw, expected, actual, options.tolerance, report);
    }
    let is_wrong = |it: &Finding| it.status == Status::Failed && it.pc.is_none();
    let was_stopped = engines.interprets && engines.emulates && frames.len() == 1;
    if options.seeks_causes != Causes::Never
        && (was_stopped || frames.len() == 2 && report.findings.iter().any(is_wrong))
    {
        let (mut batches, mut again) = (VecDeque::new(), LaunchReport::default());
        for emulates in [false, true] {
            again.findings.clear();
            let mut runner = Runner {
                shaders: &shaders,
                bindings: &mut bindings,
                options,
                emulates,
                batches: Some(&mut batches),
                stopwatch: None,
                report: &mut again,
            };
            pipeline::render(draw, &mut runner, false)?;
        }
        report.findings.extend(again.findings);
    }
    if was_stopped {
        return Ok(());
    }
    let pictures = frames.into_iter().rev().map(|frame| frame.picture);
    let shown = if report.pictures.is_empty() { 1 } else { 2 };
    report.pictures.splice(
        0..0,
        ["color0", "expected"].into_iter().zip(pictures).take(shown),
    );
    Ok(())
}
