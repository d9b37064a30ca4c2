//! What wavefronts do, an instruction at a time, in terms that fit both families.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Register;
use crate::exec::lanes::{Lanes, each_lane};
use crate::memory::Word;
use crate::memory::access::{self, Context, Touch};

/// Receives what some wavefronts do. See [`crate::Attachments`].
pub struct Tracer<'a> {
    /// The wavefronts to follow, counted through the grid with x fastest.
    pub waves: Range<u64>,
    /// How much to tell.
    pub detail: Detail,
    /// Takes each record, in the order of execution.
    pub sink: &'a (dyn Fn(Record) + Sync),
}

/// How much a [`Tracer`] is told. Each includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// The instructions that write global memory.
    Stores,
    /// Every instruction.
    Instructions,
    /// What memory holds when the first wavefront starts.
    Memory,
}

/// One thing that a [`Tracer`] is told.
#[derive(Clone, Debug)]
pub enum Record {
    /// What some memory holds.
    Snapshot(Snapshot),
    /// What an instruction did.
    Event(Event),
}

/// The contents of LDS, or of one allocation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Snapshot {
    /// Which memory it is in.
    pub space: Space,
    /// What findings call it.
    pub name: String,
    /// Where it starts.
    pub address: u64,
    /// Its dwords.
    pub words: Vec<u32>,
}

/// An instruction that has run, the start of a wavefront, or a change that a [`crate::Stepper`] made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// The wavefront.
    pub wave: u64,
    /// Counts the wavefront's instructions from 1; its start and changes are 0. The slots of an ALU
    /// group share a number, and all read before any writes.
    pub issue: u64,
    /// Its offset in its section.
    pub pc: u64,
    /// Its assembly.
    pub text: Arc<str>,
    /// The lanes that were active.
    pub lanes: u64,
    /// The registers that it read, in the order of its operands.
    pub reads: Vec<Read>,
    /// The registers that it wrote.
    pub writes: Vec<Write>,
    /// The memory that it touched.
    pub accesses: Vec<Access>,
    /// A bit for each target that it exported to.
    pub targets: u64,
    /// Each counter, with the most operations that may be outstanding afterwards.
    pub counters: Vec<(&'static str, u8)>,
}

/// A register that an instruction read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Read {
    /// The register.
    pub register: Register,
    /// The lanes that used it.
    pub lanes: u64,
    /// The lane that they all read, where each did not read its own.
    pub from_lane: Option<u8>,
}

/// A register that an instruction wrote.
#[derive(Clone, Debug)]
pub struct Write {
    /// The register.
    pub register: Register,
    /// The lanes that it wrote: all, for a scalar register.
    pub lanes: u64,
    /// One for each lane, or one for all.
    values: Box<[u32]>,
}

/// A kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Space {
    /// Device memory, by address.
    Global,
    /// The work-group's local memory.
    Lds,
    /// The global data share.
    Gds,
    /// The wavefront's scratch memory, in which the lanes' dwords alternate.
    Scratch,
}

/// Up to a dword of memory that one lane touched. A scalar load counts as lane 0's.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Access {
    /// Which memory.
    pub space: Space,
    /// The first byte.
    pub address: u64,
    /// 1, 2 or 4.
    pub bytes: u8,
    /// The lane.
    pub lane: u8,
    /// Whether it is a store or an atomic.
    pub is_write: bool,
    /// What the aligned dword around it holds afterwards.
    pub word: u32,
}

impl Write {
    /// What `lane` holds afterwards.
    pub fn value(&self, lane: usize) -> u32 {
        self.values[lane % self.values.len()]
    }

    pub(crate) fn scalar(register: Register, value: u32) -> Self {
        Self {
            register,
            lanes: u64::MAX,
            values: [value].into(),
        }
    }

    pub(crate) fn vector(register: Register, lanes: u64, values: &Lanes) -> Self {
        let is_uniform = values.iter().all(|&value| value == values[0]);
        Self {
            register,
            lanes,
            values: values[..if is_uniform { 1 } else { values.len() }].into(),
        }
    }
}

impl Access {
    /// Whether it includes the byte at `address`.
    pub fn covers(&self, space: Space, address: u64) -> bool {
        self.space == space && address.wrapping_sub(self.address) < self.bytes.into()
    }

    /// What its own bytes hold afterwards.
    pub fn value(&self) -> u32 {
        self.word >> (8 * (self.address % 4)) & u32::MAX >> (32 - 8 * self.bytes)
    }
}

impl Event {
    /// The text of a change that a [`crate::Stepper`] made.
    pub const CHANGE: &str = "set";

    pub(crate) fn new(wave: u64, issue: u64, pc: u64, text: Arc<str>, lanes: u64) -> Self {
        Self {
            wave,
            issue,
            pc,
            text,
            lanes,
            reads: Vec::new(),
            writes: Vec::new(),
            accesses: Vec::new(),
            targets: 0,
            counters: Vec::new(),
        }
    }

    /// Adds `touches`, with what the memory holds now.
    pub(crate) fn touch(&mut self, touches: &[Touch], context: &Context<'_>, scratch: &[u32]) {
        for touch in touches {
            let (space, start) = match touch.space {
                access::Space::Device(address) => (Space::Global, address),
                access::Space::Lds => (Space::Lds, 0),
                access::Space::Gds => (Space::Gds, 0),
                access::Space::Scratch => (Space::Scratch, 0),
            };
            let word = |index: usize| match space {
                Space::Global => context
                    .memory
                    .below(start)?
                    .words
                    .get(index)
                    .map(Word::load),
                Space::Gds => context.gds.used()?.get(index).map(Word::load),
                Space::Lds => context.lds.get(index).copied(),
                Space::Scratch => scratch.get(index).copied(),
            };
            for lane in each_lane(touch.lanes) {
                let offsets = (touch.offsets[lane] as usize..).step_by(4);
                let dwords = offsets.take(touch.element.dwords()).map(|offset| Access {
                    space,
                    address: start + offset as u64,
                    bytes: touch.element.bytes.min(4) as u8,
                    lane: lane as u8,
                    is_write: touch.action.writes(),
                    word: word(offset / 4).unwrap_or(0),
                });
                self.accesses.extend(dwords);
            }
        }
    }
}

/// What both families' recorders need between them and a [`Tracer`].
pub(crate) struct Outlet<'a> {
    tracer: &'a Tracer<'a>,
    /// Each instruction's assembly, by its address.
    texts: FxHashMap<u64, Arc<str>>,
}

impl<'a> Outlet<'a> {
    pub fn new(tracer: &'a Tracer<'a>) -> Self {
        let texts = FxHashMap::default();
        Self { tracer, texts }
    }

    pub fn follows(&self, wave: u64) -> bool {
        self.tracer.waves.contains(&wave)
    }

    /// Whether an instruction that made these `touches` is to be told of.
    pub fn wants(&self, touches: &[Touch]) -> bool {
        let stores =
            |it: &Touch| it.action.writes() && matches!(it.space, access::Space::Device(_));
        self.tracer.detail > Detail::Stores || touches.iter().any(stores)
    }

    pub fn text(&mut self, address: u64, instruction: &dyn fmt::Display) -> Arc<str> {
        let text = self.texts.entry(address);
        Arc::clone(text.or_insert_with(|| instruction.to_string().into()))
    }

    pub fn send(&self, event: Event) {
        (self.tracer.sink)(Record::Event(event));
    }

    /// Tells of a wavefront that starts with these registers.
    pub fn start(&self, wave: u64, lanes: u64, writes: Vec<Write>, context: &Context<'_>) {
        if self.tracer.detail == Detail::Memory && wave == self.tracer.waves.start {
            let global = context.memory.regions().iter().map(|it| {
                let words = it.words.iter().map(Word::load).collect();
                (Space::Global, it.name, it.address, words)
            });
            let lds = (Space::Lds, "LDS", 0, context.lds.clone());
            for (space, name, address, words) in global.chain([lds]) {
                (self.tracer.sink)(Record::Snapshot(Snapshot {
                    space,
                    name: name.into(),
                    address,
                    words,
                }));
            }
        }
        if self.wants(&[]) {
            let start = Event::new(wave, 0, 0, "start".into(), lanes);
            self.send(Event { writes, ..start });
        }
    }
}
