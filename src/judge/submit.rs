//! Runs a `[[submit]]` on a new command processor.

use std::sync::Arc;

use wavestep_job::Region;
use wavestep_processor::{Processor, Submission};

use super::Engines;
use super::compare::check_expectation;
use super::shading::Shading;
use super::trial::Context;
use crate::launch::Submit;
use crate::{Chip, Error, LaunchReport, Picture};

pub(super) fn judge(
    submit: &Submit,
    chip: Chip,
    context: Context<'_>,
    report: &mut LaunchReport,
) -> Result<(), Error> {
    if context.engines != Engines::Emulator {
        return Err(
            Error::invalid("a driver's packets have no source to interpret")
                .help("use `run` or `debug`"),
        );
    }
    let specs = || submit.memory.iter().map(|it| &it.0);
    let mut buffers = specs()
        .map(|it| it.create())
        .collect::<Result<Vec<_>, _>>()?;
    let regions = Vec::from_iter(specs().zip(&mut buffers).map(|(spec, buffer)| Region {
        bytes: spec.size() as u32,
        writable: spec.writable,
        executable: true,
        ..Region::new(&spec.label, spec.address, buffer.words_mut())
    }));
    let mut shading = Shading::new(chip, context.options, context.trace)?;
    let mut processor = Processor::new(chip);
    let has_ended = processor.submit(Submission::Inline(&submit.packets), &regions, &mut shading);
    shading.report(report);
    let picture = processor.picture(&regions).map(|(size, colors)| Picture {
        size,
        pixels: bytemuck::cast_vec(colors),
    });
    report
        .pictures
        .extend(picture.map(|it| ("color0".into(), it)));
    for (number, ((spec, expectation), buffer)) in submit.memory.iter().zip(buffers).enumerate() {
        if let Some(expectation) = expectation.as_ref().filter(|_| has_ended) {
            let (compared, finding) = check_expectation(spec, expectation, &buffer)?;
            report.compared += compared;
            report.findings.extend(finding);
        }
        report.buffers.push((number, Arc::new(buffer)));
    }
    Ok(())
}
