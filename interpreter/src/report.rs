//! What the interpreter tells a caller about one launch.

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use wavestep_ir::{AddressSpace, Location};
use wavestep_job::WaveOutputs;

use super::Contents;
use super::stage::WaveMarks;

/// How far the source fixes a byte. Later variants say less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// Every correct compiler gives this byte.
    #[default]
    Exact,
    /// It is part of a float that must be a NaN, whose sign and payload are open.
    AnyNan,
    /// It depends on a choice that the IR leaves open; this is the result of one such choice.
    Open,
    /// It is undef or poison, so any byte is right.
    Undefined,
}

/// The result of a launch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// The IR instructions that wavefronts ran, terminators included.
    pub instructions: u64,
    /// For each region, in the order given, what was stored and how far the source fixes it.
    pub contents: Vec<Arc<Contents>>,
    /// Whether a `freeze` made a value of undef or poison, for which a binary may take any register.
    pub froze_undefined: bool,
    /// A branch or address that depended on an open choice, so that another correct run may have
    /// stored elsewhere. The bytes that it could reach are already marked open; this says why.
    pub open_control: Option<Fault>,
    /// A branch or address that depended on poison from arithmetic, such as an `add nsw` that wrapped,
    /// or a broken promise of `noundef` or `dereferenceable`.
    ///
    /// That is undefined behaviour. The run went on with the bits that the hardware would give, and
    /// every byte that the kernel can write is marked open.
    pub poison_use: Option<Fault>,
    /// For each way out of each branch and switch, whether any work-item took it.
    pub branches: Vec<bool>,
    /// In a draw, what each wavefront that finished has left.
    pub outputs: Vec<WaveOutputs>,
    /// How far the source fixes each of those.
    pub marks: Vec<WaveMarks>,
    /// What the wavefronts of [`super::Options::sampled`] computed, unless it was too much to keep.
    pub samples: Option<Vec<super::Sample>>,
}

impl Report {
    /// The least certainty among some bytes of the region with this index.
    pub fn certainty_of(&self, region: usize, bytes: std::ops::Range<usize>) -> Certainty {
        self.contents[region].certainty(bytes)
    }
}

/// How a launch ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Every work-item returned.
    Finished,
    /// The program did something that the IR leaves undefined, or trapped. No compiler is at fault.
    UndefinedBehavior(Fault),
    /// The program reached something that has no meaning here.
    Unsupported(Fault),
    /// A wavefront ran more instructions than [`super::Options::budget`].
    BudgetExhausted(Fault),
}

impl Outcome {
    pub(crate) fn of(fault: Fault) -> Self {
        match fault.kind {
            FaultKind::Unsupported => Self::Unsupported(fault),
            FaultKind::Budget => Self::BudgetExhausted(fault),
            _ => Self::UndefinedBehavior(fault),
        }
    }
}

/// Something that happened to one work-item at one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What kind of thing it is.
    pub kind: FaultKind,
    /// What happened, with the nearest buffer where it is an access.
    pub message: String,
    /// The function that holds the instruction.
    pub function: String,
    /// Where the instruction was read.
    pub location: Option<Location>,
    /// The work-group's id.
    pub group: [u32; 3],
    /// The work-item's id within its group.
    pub work_item: [u32; 3],
    /// The wavefront's number within the launch, counting through the groups with x fastest.
    pub wave: u64,
    /// The work-item's lane.
    pub lane: u32,
    /// The bytes that it wanted and that are not there.
    pub stray: Option<Stray>,
}

/// An access outside all memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stray {
    /// Global, local or private memory.
    pub space: AddressSpace,
    /// Its first byte.
    pub address: u64,
    /// How many bytes it takes.
    pub size: u64,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([x, y, z], [gx, gy, gz]) = (self.work_item, self.group);
        write!(
            f,
            "{}, in @{}, work-item ({x}, {y}, {z}) of group ({gx}, {gy}, {gz})",
            self.message, self.function
        )
    }
}

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access outside every allocation.
    OutOfBounds,
    /// An access whose address lacks the alignment that it claims.
    Misaligned,
    /// A store to constant memory.
    ReadOnly,
    /// An image whose shape or texels do not suit the call.
    WrongImage,
    /// A branch, address or divisor that is undef or poison.
    UndefinedValue,
    /// An integer division by zero, or one that overflows.
    Division,
    /// A barrier that some work-items of the group do not reach.
    DivergentBarrier,
    /// Two work-items access one byte, at least one stores, and no barrier lies between.
    Race,
    /// One byte is reached through a `noalias` parameter and another pointer, and is stored to.
    Aliasing,
    /// An `unreachable` instruction, or an `llvm.assume` that is false.
    Unreachable,
    /// A call of `llvm.trap`.
    Trap,
    /// Something that has no meaning here.
    Unsupported,
    /// The instruction budget ran out.
    Budget,
    /// A branch or address that depends on an open choice.
    OpenChoice,
}

/// The first fault of the first wavefront that has one, however threads take turns.
pub(crate) struct Earliest {
    wave: AtomicU64,
    fault: Mutex<Option<Box<Fault>>>,
}

impl Earliest {
    pub fn new() -> Self {
        Self {
            wave: AtomicU64::new(u64::MAX),
            fault: Mutex::new(None),
        }
    }

    pub fn note(&self, wave: u64, fault: impl FnOnce() -> Box<Fault>) {
        if wave < self.wave.load(Relaxed) {
            let mut earliest = self.fault.lock().unwrap_or_else(PoisonError::into_inner);
            if wave < self.wave.fetch_min(wave, Relaxed) {
                *earliest = Some(fault());
            }
        }
    }

    pub fn into_fault(self) -> Option<Fault> {
        let fault = self.fault.into_inner();
        fault.unwrap_or_else(PoisonError::into_inner).map(|it| *it)
    }
}

/// A fault, before it is known where it happened.
#[derive(Debug)]
pub(crate) struct Stop {
    pub kind: FaultKind,
    pub message: String,
    /// The lane, where it is not simply the first active one.
    pub lane: Option<usize>,
    pub stray: Option<Stray>,
}

impl Stop {
    #[cold]
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            lane: None,
            stray: None,
        }
    }

    pub fn unsupported(feature: &str) -> Self {
        Self::new(
            FaultKind::Unsupported,
            format!("{feature} is not supported"),
        )
    }

    pub fn in_lane(self, lane: usize) -> Self {
        Self {
            lane: Some(lane),
            ..self
        }
    }
}
