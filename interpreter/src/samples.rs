//! The values that some wavefronts compute, kept for comparing with a binary's.

use std::sync::{Mutex, PoisonError};

use super::register::{LANES, Mask, Register};
use wavestep_ir::{FunctionId, Value};

/// More samples than this are not kept, which bounds their memory at about 250 MB.
const MOST_SAMPLES: usize = 250_000;

/// One scalar of an instruction's result, in the function as it was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    /// The function.
    pub function: FunctionId,
    /// The instruction.
    pub value: Value,
    /// The scalar, counting through vectors and aggregates in order.
    pub element: u32,
}

/// What one wavefront computed for a [`Subject`], on one occasion.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sample {
    /// The wavefront, counted through the grid with x fastest.
    pub wave: u64,
    /// What was computed.
    pub subject: Subject,
    /// How many bits it has.
    pub width: u32,
    /// The lanes that computed it.
    pub lanes: u64,
    /// Those of them in which the source does not fix every bit.
    pub inexact: u64,
    /// One for each lane, or one for all.
    bits: Box<[u128]>,
}

impl Sample {
    /// The bits in `lane`.
    pub fn bits(&self, lane: usize) -> u128 {
        self.bits[lane % self.bits.len()]
    }
}

/// The samples of a run, in order for each wavefront.
#[derive(Default)]
pub(crate) struct Samples(Mutex<Vec<Sample>>);

impl Samples {
    pub fn add(&self, wave: u64, (subject, width): (Subject, u32), lanes: Mask, value: &Register) {
        let mut samples = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if samples.len() > MOST_SAMPLES {
            return;
        }
        let (data, mut inexact) = (
            std::array::from_fn::<_, LANES, _>(|lane| value.get(lane)),
            0,
        );
        for (lane, datum) in data.iter().enumerate() {
            inexact |= Mask::from(datum.is_undefined() || datum.has_open_bits()) << lane;
        }
        let is_uniform = data.iter().all(|datum| datum.bits == data[0].bits);
        let kept = &data[..if is_uniform { 1 } else { LANES }];
        samples.push(Sample {
            wave,
            subject,
            width,
            lanes,
            inexact: inexact & lanes,
            bits: kept.iter().map(|datum| datum.bits).collect(),
        });
    }

    /// `None` where there were too many to keep.
    pub fn into_complete(self) -> Option<Vec<Sample>> {
        let samples = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        (samples.len() <= MOST_SAMPLES).then_some(samples)
    }
}
