//! One launch on both engines.

use wavestep_interpreter::Bounding;

use super::Carried;
use crate::engine::{Callee, Emulator, Interpretation, Interpreter};
use crate::judge::{AFFINE_BUDGET, Comparison, Reference, Tally, Undefined, Verdict};
use crate::judge::{excuse_wrong_values, no_evidence};
use crate::layout::Layout;
use crate::{Buffer, Error, Finding, LaunchReport, Options, Status};

/// A launch that has both a source and a binary.
pub(crate) struct Diff<'a> {
    pub interpreter: &'a Interpreter<'a>,
    pub emulator: &'a Emulator,
    pub callee: &'a Callee,
    pub layout: &'a Layout<'a>,
    pub carried: &'a Carried,
    pub options: &'a Options,
}

impl Diff<'_> {
    pub fn fresh_buffers(&self) -> Result<Vec<Buffer>, Error> {
        self.carried.fresh(&self.layout.launch.buffers)
    }

    /// Gives the interpreter's buffers, and the emulator's if it ran.
    pub(super) fn run(
        &self,
        report: &mut LaunchReport,
    ) -> Result<(Vec<Buffer>, Option<Vec<Buffer>>), Error> {
        let (layout, options) = (self.layout, self.options);
        let mut expected = self.fresh_buffers()?;
        let reference = Reference::first(options);
        let (execution, marks) =
            (self.interpreter).run(layout, &mut expected, options, reference)?;
        // Where the source has no meaning, no binary can be wrong.
        if !execution.record(report) {
            return Ok((expected, None));
        }
        let mut actual = self.fresh_buffers()?;
        let undefined = Some(Undefined::of(&marks.report));
        let (mut execution, timing) =
            (self.emulator).run(self.callee, layout, &mut actual, options, undefined)?;
        report.timing = timing;
        // The poison may have had other bits in the binary, and led it astray.
        if !execution.completed && marks.report.poison_use.is_some() {
            for finding in &mut execution.findings {
                finding.status = Status::Inconclusive;
            }
        }
        let was_stopped = !execution.record(report);
        let mut wrong_byte = None;
        if !was_stopped {
            let comparison = self.compare([&expected, &actual], &marks)?;
            comparison.tally.report(report);
            report.findings.extend(comparison.findings);
            wrong_byte = comparison.wrong_byte;
            if report.status() == Status::Passed {
                let lack = self.lack_of_evidence(&comparison.tally, &marks)?;
                report.findings.extend(lack.map(|it| Finding {
                    diagnostic: it.diagnostic.at(Some(layout.launch.place.clone()), ""),
                    ..it
                }));
            }
            if (self.interpreter).finds_race(layout, self.carried, options, report)? {
                excuse_wrong_values(report);
            }
        }
        let cause = self.explain(report, was_stopped, wrong_byte)?;
        report.findings.extend(cause);
        Ok((expected, Some(actual)))
    }

    /// Runs the interpreter again, with closer bounds, as long as that may settle a value.
    fn compare(
        &self,
        [expected, actual]: [&[Buffer]; 2],
        marks: &Interpretation,
    ) -> Result<Comparison, Error> {
        let (layout, options) = (self.layout, self.options);
        let is_ours = !self.emulator.lines().kernels().is_empty();
        let is_affordable = |it: &Reference| {
            it.bounding != Bounding::Affine || marks.report.instructions <= AFFINE_BUDGET / 64
        };
        let mut comparison = Comparison::new(layout, [expected, actual], marks, options.tolerance);
        let mut reference = Reference::first(options);
        while let Some(next) = (reference.next(&comparison.tally, is_ours)).filter(is_affordable) {
            let mut expected = self.fresh_buffers()?;
            let (execution, marks) = self.interpreter.run(layout, &mut expected, options, next)?;
            if !execution.completed {
                break;
            }
            comparison = Comparison::new(layout, [&expected, actual], &marks, options.tolerance);
            reference = next;
        }
        Ok(comparison)
    }

    fn lack_of_evidence(
        &self,
        tally: &Tally,
        marks: &Interpretation,
    ) -> Result<Option<Finding>, Error> {
        if tally.total() == 0 {
            let help = "give the launch arguments on which the kernel reaches a store to a buffer";
            return Ok(Some(no_evidence("the kernel writes nothing", help)));
        } else if let Some(finding) = tally.all_undefined("the kernel writes") {
            return Ok(Some(finding));
        }
        let has_changed = marks.report.contents.iter().any(|it| it.is_changed());
        let shows_a_store =
            tally[Verdict::Allowed] > 0 || has_changed && tally.differing_undefined() == 0;
        if shows_a_store {
            return Ok(None);
        }
        let mut buffers = self.fresh_buffers()?;
        let stores =
            (self.emulator).stores(self.callee, self.layout, &mut buffers, self.options)?;
        let why = "the binary stores nothing, and the defined values that the kernel writes were there before";
        let help = "fill the buffers with other values first, with `data` or `random`";
        Ok((!stores).then(|| no_evidence(why, help)))
    }
}
