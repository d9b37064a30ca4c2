//! The emulator's buffers against the interpreter's.

use std::cell::LazyCell;
use std::ops::Range;

use wavestep_interpreter::Contents;

use super::differences::{BLOCK, Difference, Differences};
use super::value::Rule;
use super::{Tally, Verdict};
use crate::engine::Interpretation;
use crate::launch::BufferSpec;
use crate::layout::Layout;
use crate::{Buffer, ElementType, Finding, LaunchReport, Status};

/// What came of comparing a launch's buffers.
#[derive(Default)]
pub(crate) struct Comparison {
    pub tally: Tally,
    pub findings: Vec<Finding>,
    /// The address of the first byte that is wrong.
    pub wrong_byte: Option<u64>,
}

/// One buffer, as both engines left it.
struct Pair<'a> {
    spec: &'a BufferSpec,
    rule: Rule,
    contents: &'a Contents,
    expected: &'a Buffer,
    actual: &'a Buffer,
}

impl Comparison {
    pub fn new(
        layout: &Layout<'_>,
        [expected, actual]: [&[Buffer]; 2],
        interpretation: &Interpretation,
        tolerance: Option<f64>,
    ) -> Self {
        let mut comparison = Self::default();
        for (at, spec) in layout.launch.buffers.iter().enumerate() {
            let pair = Pair {
                spec,
                rule: Rule::of_element(spec.ty, tolerance),
                contents: &interpretation.report.contents[at],
                expected: &expected[at],
                actual: &actual[at],
            };
            let [wrong, open] = pair.compare(&mut comparison.tally);
            let offset = wrong.first.first().map(|it| it.first_byte(spec.ty));
            let address = offset.map(|it| layout.address(at) + it as u64);
            comparison.wrong_byte = comparison.wrong_byte.or(address);
            let open = pair.open_finding(&open, interpretation);
            let findings = pair.wrong_finding(&wrong).into_iter().chain(open);
            comparison.findings.extend(findings);
        }
        comparison
    }
}

impl Pair<'_> {
    /// Counts the values that either engine wrote, and gives the wrong and the inconclusive ones.
    fn compare(&self, tally: &mut Tally) -> [Differences; 2] {
        let (size, count) = (self.spec.ty.size(), self.expected.len());
        let typical = LazyCell::new(|| typical_magnitude(self.expected));
        let (mut wrong, mut open) = Default::default();
        for start in (0..count).step_by(BLOCK) {
            let block = start..count.min(start + BLOCK);
            let bytes = block.start * size..block.end * size;
            if self.expected.bytes()[bytes.clone()] == self.actual.bytes()[bytes.clone()]
                && !self.contents.may_be_undefined(bytes.clone())
            {
                tally.add(Verdict::Same, self.contents.written_values(bytes, size));
                continue;
            }
            for index in block {
                let verdict = self.judge(index, || *typical);
                let is_written = self.contents.written_values(self.bytes_of(index), size) > 0;
                tally.add(verdict, usize::from(is_written || verdict > Verdict::Same));
                let differences: &mut Differences = match verdict {
                    Verdict::Wrong => &mut wrong,
                    Verdict::Inconclusive => &mut open,
                    _ => continue,
                };
                differences.push(Difference {
                    index,
                    expected: self.expected.get(index),
                    actual: self.actual.get(index),
                });
            }
        }
        [wrong, open]
    }

    fn bytes_of(&self, index: usize) -> Range<usize> {
        index * self.spec.ty.size()..(index + 1) * self.spec.ty.size()
    }

    /// A program may store other types than the buffer has, so an element may be several scalars,
    /// or a part of one.
    fn judge(&self, index: usize, neighbours: impl Fn() -> f64) -> Verdict {
        let element = self.bytes_of(index);
        let scalar_at = |at: usize| self.contents.bounded_scalar(at);
        let marks_at = |at: usize| (self.contents.certainty(at..at + 1), scalar_at(at));
        let first = marks_at(element.start);
        let is_one_scalar = first.1.as_ref().is_none_or(|it| *it == element)
            && element.clone().skip(1).all(|at| marks_at(at) == first);
        if is_one_scalar {
            let expected = self.contents.scalar(element);
            return (self.rule).judge(expected, self.actual.get(index), neighbours);
        }
        let part = |at: usize| {
            let bytes = scalar_at(at).unwrap_or(at..at + 1);
            let rule = Rule {
                width: 8 * bytes.len() as u32,
                float: None,
                ..self.rule
            };
            let actual = self.actual.bytes()[bytes.clone()].iter();
            let actual = actual.rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            rule.judge(self.contents.scalar(bytes), actual, || 0.0)
        };
        element.map(part).max().unwrap_or_default()
    }

    fn finding(&self, differences: &Differences, status: Status) -> Option<Finding> {
        let mut finding = differences.finding(self.spec, status, "but the interpreter gives")?;
        finding.diagnostic = finding.diagnostic.at(Some(self.spec.place.clone()), "");
        let first = self
            .contents
            .scalar(self.bytes_of(differences.first[0].index));
        let bound = self.rule.show_bound(first);
        let bound = bound.map(|it| format!("for the first of them the IR allows {it}"));
        finding.diagnostic.notes.extend(bound);
        Some(finding)
    }

    fn wrong_finding(&self, wrong: &Differences) -> Option<Finding> {
        let mut finding = self.finding(wrong, Status::Failed)?;
        let help =
            "the IR does not allow these values, so the binary is wrong unless the kernel races";
        finding.diagnostic.help = Some(help.into());
        Some(finding)
    }

    fn open_finding(&self, open: &Differences, interpretation: &Interpretation) -> Option<Finding> {
        let mut finding = self.finding(open, Status::Inconclusive)?;
        let note = "these values depend on a choice that the IR leaves open, so both may be right";
        finding.diagnostic.notes.push(note.into());
        (finding.diagnostic.notes).extend(interpretation.open_control.clone());
        finding.diagnostic.help = Some(if self.spec.ty.is_float() {
            let tolerance = self.rule.tolerance();
            format!(
                "widen `--tolerance` from {tolerance:e}, or close our backend's float choices with `--strict-fp`"
            )
        } else {
            "`--strict-fp` closes our backend's float choices, though not the order of atomics"
                .into()
        });
        Some(finding)
    }
}

impl Difference {
    fn first_byte(&self, ty: ElementType) -> usize {
        let within = (self.expected ^ self.actual).trailing_zeros() as usize / 8;
        self.index * ty.size() + within.min(ty.size() - 1)
    }
}

/// Withdraws the verdict on the values that differ, since the source has a data race.
pub(crate) fn excuse_wrong_values(report: &mut LaunchReport) {
    let findings = report.findings.iter_mut();
    for finding in findings.filter(|it| it.mismatch.is_some()) {
        finding.kind = "inconclusive";
        finding.status = Status::Inconclusive;
        finding.diagnostic.help = Some("mend the kernel's data race first".into());
    }
}

/// The median of a sample of a float buffer's magnitudes.
///
/// It admits no value. It only says whether the bound of a sum that cancels is still evidence.
fn typical_magnitude(buffer: &Buffer) -> f64 {
    let sample = (0..buffer.len()).step_by((buffer.len() / 1024) | 1);
    let sample = sample.map(|index| buffer.element_type().decode_float(buffer.get(index)));
    let mut magnitudes: Vec<_> = sample.filter(|it| it.is_normal()).map(f64::abs).collect();
    magnitudes.sort_by(f64::total_cmp);
    magnitudes.get(magnitudes.len() / 2).copied().unwrap_or(0.0)
}
