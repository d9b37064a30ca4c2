//! The emulator's buffers against the interpreter's.

use std::cell::LazyCell;
use std::ops::Range;

use wavestep_interpreter::{Contents, Datum, Report};

use super::differences::{BLOCK, Difference, Differences};
use super::texels::texel_at;
use super::value::Rule;
use super::{Judgement, Tally, Verdict};
use crate::driver::{Bound, Buffers};
use crate::launch::BufferSpec;
use crate::program::Ir;
use crate::{Buffer, ElementType, Finding, Status};

/// One buffer, as both engines left it.
struct Pair<'a> {
    spec: &'a BufferSpec,
    rule: Rule,
    contents: &'a Contents,
    expected: &'a Buffer,
    actual: &'a Buffer,
}

impl Judgement {
    /// `both` are the interpreter's buffers, on which it has left `marks`, and the emulator's.
    pub fn of_buffers(
        both: [&Buffers; 2],
        bound: &Bound,
        marks: &Report,
        ir: &Ir,
        tolerance: Option<f64>,
    ) -> Self {
        let open_control = marks.open_control.as_ref().map(|fault| {
            let place = ir.place(fault.location);
            place.map_or(fault.to_string(), |place| format!("{place}: {fault}"))
        });
        let mut judgement = Self::default();
        for (at, spec) in both[0].specs().enumerate() {
            let pair = Pair {
                spec,
                rule: Rule::of_element(spec.ty, tolerance),
                contents: &marks.contents[at],
                expected: both[0].get(spec),
                actual: both[1].get(spec),
            };
            let [wrong, open] = pair.compare(Buffers::stored_words(both, at), &mut judgement.tally);
            let offset = wrong.first.first().map(|it| it.first_byte(spec.ty));
            let address = offset.map(|it| bound.addresses[at] + it as u64);
            judgement.wrong_byte = judgement.wrong_byte.or(address);
            let open = pair.open_finding(&open, open_control.clone());
            (judgement.findings).extend(pair.wrong_finding(&wrong).into_iter().chain(open));
        }
        judgement
    }
}

impl Pair<'_> {
    /// Counts the values that either engine wrote in these `pages` of dwords, and gives the wrong
    /// and the inconclusive ones.
    fn compare(&self, pages: Vec<Range<usize>>, tally: &mut Tally) -> [Differences; 2] {
        let (size, count) = (self.spec.ty.size(), self.expected.len());
        let typical = LazyCell::new(|| typical_magnitude(self.expected));
        let (mut wrong, mut open) = Default::default();
        let elements = |page: Range<usize>| 4 * page.start / size..count.min(4 * page.end / size);
        for start in pages.into_iter().flat_map(|it| elements(it).step_by(BLOCK)) {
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

    fn scalar(&self, bytes: Range<usize>) -> Datum {
        (self.contents).scalar(bytes.start, &self.expected.bytes()[bytes])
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
            let expected = self.scalar(element);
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
            rule.judge(self.scalar(bytes), actual, || 0.0)
        };
        element.map(part).max().unwrap_or_default()
    }

    fn finding(&self, differences: &Differences, status: Status) -> Option<Finding> {
        let mut finding = differences.finding(self.spec, status, "but the interpreter gives")?;
        finding.diagnostic = finding.diagnostic.at(Some(self.spec.place.clone()), "");
        let first = self.scalar(self.bytes_of(differences.first[0].index));
        let bound = self.rule.show_bound(first);
        let bound = bound.map(|it| format!("for the first of them the IR allows {it}"));
        finding.diagnostic.notes.extend(bound);
        let texel = self
            .spec
            .image
            .as_ref()
            .and_then(|it| texel_at(it, self.bytes_of(differences.first[0].index).start));
        finding.diagnostic.notes.extend(texel);
        Some(finding)
    }

    fn wrong_finding(&self, wrong: &Differences) -> Option<Finding> {
        let mut finding = self.finding(wrong, Status::Failed)?;
        let help =
            "the IR does not allow these values, so the binary is wrong unless the kernel races";
        finding.diagnostic.help = Some(help.into());
        Some(finding)
    }

    fn open_finding(&self, open: &Differences, open_control: Option<String>) -> Option<Finding> {
        let mut finding = self.finding(open, Status::Inconclusive)?;
        let note = "these values depend on a choice that the IR leaves open, so both may be right";
        finding.diagnostic.notes.push(note.into());
        finding.diagnostic.notes.extend(open_control);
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
pub(crate) fn excuse_wrong_values(findings: &mut [Finding]) {
    for finding in findings {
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
