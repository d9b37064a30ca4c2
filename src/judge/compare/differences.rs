//! The elements of a buffer that differ, and the finding that lists them.

use super::texels::packed_index;
use crate::launch::BufferSpec;
use crate::{Diagnostic, Finding, Mismatch, Status};

/// Elements are compared this many at a time, and looked at singly only where they differ.
pub(super) const BLOCK: usize = 256;

/// How many differing elements a finding lists.
const LISTED: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Difference {
    pub index: usize,
    pub expected: u64,
    pub actual: u64,
}

/// The first few elements that differ, and how many do.
#[derive(Default)]
pub(super) struct Differences {
    pub first: Vec<Difference>,
    last_index: usize,
    count: usize,
}

impl Differences {
    pub fn push(&mut self, difference: Difference) {
        if self.first.len() < LISTED {
            self.first.push(difference);
        }
        self.last_index = difference.index;
        self.count += 1;
    }

    /// The finding for them, if there are any. `expects` says who wants the other value.
    pub fn finding(&self, spec: &BufferSpec, status: Status, expects: &str) -> Option<Finding> {
        let (first, ty) = (self.first.first()?, spec.ty);
        let mismatch = Mismatch {
            buffer: spec.label.clone(),
            index: packed_index(spec, first.index),
            expected: ty.show(first.expected),
            actual: ty.show(first.actual),
            count: self.count,
        };
        let Mismatch {
            buffer,
            index,
            expected,
            actual,
            count,
        } = &mismatch;
        let message = format!("{buffer}[{index}] is {actual}, {expects} {expected}");
        let [all, last] = [spec.count, self.last_index].map(|it| packed_index(spec, it));
        let extent = match count {
            1 => format!("1 of {all} elements differs"),
            _ => format!("{count} of {all} elements differ, the last at {last}"),
        };
        let diagnostic = Diagnostic::new(message).note(format!("{extent}\n{}", self.table(spec)));
        let kind = if status == Status::Failed {
            "wrong-value"
        } else {
            "inconclusive"
        };
        Some(Finding {
            mismatch: Some(mismatch),
            ..Finding::new(kind, status, diagnostic)
        })
    }

    fn table(&self, spec: &BufferSpec) -> String {
        let cell = |bits| format!("{} ({})", spec.ty.show(bits), spec.ty.show_bits(bits));
        let index = |it: &Difference| packed_index(spec, it.index).to_string();
        let row = |it: &Difference| [index(it), cell(it.expected), cell(it.actual)];
        let header = ["index", "expected", "actual"].map(String::from);
        let rows: Vec<_> = [header]
            .into_iter()
            .chain(self.first.iter().map(row))
            .collect();
        let [a, b, c] = [0, 1, 2].map(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or(0));
        let lines = rows
            .iter()
            .map(|[index, expected, actual]| format!("{index:>a$}  {expected:>b$}  {actual:>c$}"));
        lines.collect::<Vec<_>>().join("\n")
    }
}
