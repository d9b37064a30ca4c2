//! Instructions as the model sees them, in terms that fit both families.

use std::ops::Range;

/// What an instruction competes for. A SIMD issues one of each kind at a time, from different wavefronts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Vector,
    /// The scalar ALU and scalar loads.
    Scalar,
    Lds,
    Memory,
    Export,
    Branch,
    /// Waits and barriers, which compete for nothing.
    None,
}

/// Operations that a wavefront has outstanding. Each counter's retire in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Counter {
    /// `vmcnt`, or fetches.
    Memory,
    /// `expcnt`, or on the R600 family exports and stores.
    Export,
    /// `lgkmcnt`, or the LDS queue.
    Local,
}

impl Counter {
    pub const ALL: [Self; 3] = [Self::Memory, Self::Export, Self::Local];
}

/// What an instruction asks of something outside its SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    Load,
    /// A load that passes L1 by.
    CoherentLoad,
    Store,
    Atomic,
    ScalarLoad,
    /// An access that holds LDS for at least this many cycles.
    Lds(u32),
    Export,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Plain,
    /// It costs a branch if its wavefront goes anywhere but to the next instruction.
    Branch,
    /// It always costs this many cycles before its wavefront goes on.
    Switch(u32),
    /// Its wavefront keeps the vector unit for the next instruction, as within an ALU clause.
    KeepsUnit,
    Barrier,
}

#[derive(Clone, Debug)]
pub(crate) struct Op {
    pub unit: Unit,
    /// For how long it occupies its wavefront, and the vector unit if that is its unit.
    pub cycles: u32,
    /// Cycles that its wavefront loses before it can issue.
    pub delay: u32,
    /// For how long after it its wavefront cannot use the scalar ALU.
    pub blocks_scalar: u32,
    /// The most that each [`Counter`] may have outstanding when it issues.
    pub waits: [u8; Counter::ALL.len()],
    pub request: Option<Request>,
    /// The counters that its result raises.
    pub counters: &'static [Counter],
    /// Whether it also counts in `expcnt` until its data has been read.
    pub holds_data: bool,
    pub flow: Flow,
    /// The slots that it fills, if it is an ALU group.
    pub slots: u8,
    pub pc: u64,
    /// The offset after it.
    pub end: u64,
    pub text: String,
}

impl Op {
    pub fn new(unit: Unit, cycles: u32, place: Range<u64>, text: String) -> Self {
        Self {
            unit,
            cycles,
            delay: 0,
            blocks_scalar: 0,
            waits: [u8::MAX; _],
            request: None,
            counters: &[],
            holds_data: false,
            flow: Flow::Plain,
            slots: 0,
            pc: place.start,
            end: place.end,
            text,
        }
    }

    /// Makes it issue only once no more than `most` of `counter`'s operations are outstanding.
    pub fn wait_for(&mut self, counter: Counter, most: u8) {
        let wait = &mut self.waits[counter as usize];
        *wait = most.min(*wait);
    }
}
