//! Compares results: against a launch file's `expect`, or against the interpreter's.
//!
//! [`value`] holds the rules for one scalar, which are the same for [`buffers`] and [`exports`].

mod buffers;
mod differences;
mod expect;
mod exports;
mod pixels;
mod stages;
mod tally;
mod texels;
mod value;

use wavestep_interpreter::Bounding;

pub(crate) use buffers::excuse_wrong_values;
pub(crate) use expect::check_expectation;
pub(crate) use exports::Disagreement;
pub(crate) use pixels::check_pixels;
pub(crate) use stages::StageVerdicts;
pub(crate) use tally::{Tally, no_evidence};
pub(crate) use value::Verdict;

use crate::{Finding, Options};

/// What came of comparing the buffers of a launch, or the exports of a wavefront.
#[derive(Default)]
pub(crate) struct Judgement {
    pub tally: Tally,
    /// About buffers.
    pub findings: Vec<Finding>,
    /// The address of the first byte that is wrong.
    pub wrong_byte: Option<u64>,
    /// About exports.
    pub disagreements: Vec<Disagreement>,
}

/// How the interpreter runs. Bounds cost time, so they are computed only once values differ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Reference {
    pub strict_fp: bool,
    pub bounding: Bounding,
}

impl Reference {
    pub fn first(options: &Options) -> Self {
        Self {
            strict_fp: options.strict_fp,
            bounding: Bounding::None,
        }
    }

    /// The run that could settle what this one left in doubt. Only a binary that `is_ours` was told
    /// of `--strict-fp`, so no other is held to it.
    pub fn next(self, tally: &Tally, is_ours: bool) -> Option<Self> {
        let strict_fp = self.strict_fp && is_ours;
        let is_loosened = strict_fp != self.strict_fp && tally.worst() > Verdict::Same;
        let has_open = tally[Verdict::Allowed] + tally[Verdict::Inconclusive] > 0;
        let bounding = match self.bounding {
            Bounding::None if has_open || is_loosened => Bounding::Intervals,
            Bounding::Intervals if tally.worst() == Verdict::Inconclusive => Bounding::Affine,
            _ => return None,
        };
        Some(Self {
            strict_fp,
            bounding,
        })
    }
}
