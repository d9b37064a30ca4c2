//! What steps do to rows and memory, in the terms that the checks and a tracer need.

use smallvec::SmallVec;
use wavestep_isa::r600::{AluOp, BufferIndex, TextureFetch};

use super::images::OPERANDS;
use super::indexed::IndexedGpr;
use super::wave::{Mask, Target, Wave};
use crate::exec::rows::{Input, Row};

#[derive(Clone, Debug)]
pub(super) enum Effect {
    /// The instruction is in the group that the piece issues with this count.
    Issue(u32),
    /// The next step computes `target` from `sources`, as `op` does if there is one.
    Compute {
        op: Option<AluOp>,
        sources: SmallVec<[Input; 3]>,
        target: Target,
    },
    /// The next step copies a relative register to a row.
    Gather(IndexedGpr, Row),
    /// The next step copies a row to a relative register.
    Scatter(Row, IndexedGpr),
    /// The next step steers by a value, as the phrase says.
    Steer(&'static str, Input, Mask),
    /// The next step exports a value.
    Export {
        input: Input,
        target: u32,
        channel: usize,
    },
    /// A texture is about to be read. Its shape says which of these operands count.
    Sample(TextureFetch, Box<[Input; OPERANDS]>),
    /// The next step takes an address from those of X, Y and Z that the shape of a RAT has.
    Locate((u8, BufferIndex), [Row; 3]),
    /// The last step touched memory. It stored from `data`, and its results went to `results`.
    Memory {
        data: SmallVec<[Row; 4]>,
        results: SmallVec<[Row; 4]>,
    },
}

impl Effect {
    /// The rows of a [`Self::Sample`] or a [`Self::Locate`]. With `wave`, only those that it is about to read.
    pub fn place(&self, wave: Option<&Wave>) -> SmallVec<[Row; OPERANDS]> {
        let (inputs, used) = match self {
            Self::Sample(fetch, operands) => (&operands[..], wave.map(|it| it.operands_of(fetch))),
            Self::Locate(target, index) => (
                &index.map(Input::Row)[..],
                wave.map(|it| it.index_channels(*target)),
            ),
            _ => return SmallVec::new(),
        };
        let inputs = inputs.iter().enumerate();
        let rows = inputs.filter_map(|(at, input)| match *input {
            Input::Row(row) if used.is_none_or(|it| it >> at & 1 != 0) => Some(row),
            _ => None,
        });
        rows.collect()
    }
}
