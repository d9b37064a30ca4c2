//! A wavefront's state.

use std::ops::Index;
use std::sync::Arc;

use wavestep_isa::r600::{Channel, Predicate};

use super::private::{Private, Writes};
use super::setup::Bound;
use super::stack::{Disable, Stack};
use crate::GprChannel;
use crate::exec::exports::Exports;
use crate::exec::lanes::LANES;
use crate::exec::rows::{Row, Rows, Spare, spare};
use crate::exec::wave_sync::Ticket;

/// Each slot of the return buffer has room for the largest texel.
pub(super) const RETURNED_DWORDS: usize = 4;

/// The registers that live only as long as an ALU clause, and need not be declared.
pub(super) const CLAUSE_TEMPORARIES: std::ops::Range<u8> = 124..128;

/// Entries of the LDS queue. A clause has no room to push more and still pop them all.
pub(super) const QUEUE_ENTRIES: usize = 64;

/// Where values live among a wavefront's rows.
pub(super) mod rows {
    use super::{CLAUSE_TEMPORARIES, Channel, GprChannel, QUEUE_ENTRIES, Row};
    use crate::Register;
    use crate::r600::images::{GRADIENTS, OPERANDS};

    pub const TEMPORARIES: usize = 48;
    const KEPT: usize = TEMPORARIES;
    const RESULTS: usize = KEPT + OPERANDS - GRADIENTS;
    const ADDRESS: usize = RESULTS + 2 * 5;
    const QUEUE: usize = ADDRESS + 4;
    const CLAUSE_GPRS: usize = QUEUE + 2 * QUEUE_ENTRIES;
    const GPRS: usize = CLAUSE_GPRS + 4 * 4;

    pub const fn temporary(index: usize) -> Row {
        assert!(index < TEMPORARIES);
        Row(index as u16)
    }

    /// A gradient or an offset, which one texture fetch keeps as an operand of later ones.
    pub const fn kept(operand: usize) -> Row {
        Row((KEPT + operand - GRADIENTS) as u16)
    }

    pub fn all_kept() -> impl Iterator<Item = Row> {
        (GRADIENTS..OPERANDS).map(kept)
    }

    /// A slot's result before its modifiers, for the slot that is chained to it.
    pub const fn chained(slot: usize) -> Row {
        temporary(TEMPORARIES - 1 - slot)
    }

    /// A slot's result. Groups take turns with two sets, so that PV survives the next group.
    pub const fn result(group: usize, slot: usize) -> Row {
        Row((RESULTS + group % 2 * 5 + slot) as u16)
    }

    /// A channel of AR.
    pub const fn address(channel: Channel) -> Row {
        Row((ADDRESS + channel.index()) as u16)
    }

    /// An entry of LDS queue A or B.
    pub const fn queue(entry: usize, queue: usize) -> Row {
        Row((QUEUE + entry % QUEUE_ENTRIES * 2 + queue) as u16)
    }

    #[inline(always)]
    pub const fn gpr(index: u8, channel: Channel) -> Row {
        Row((GPRS + 4 * index as usize + channel.index()) as u16)
    }

    pub const fn clause_temporary(index: u8, channel: Channel) -> Row {
        let index = (index - CLAUSE_TEMPORARIES.start) as usize;
        Row((CLAUSE_GPRS + 4 * index + channel.index()) as u16)
    }

    /// What a trace calls `row`, unless it is a temporary one.
    pub fn dword(row: Row) -> Option<Register> {
        match usize::from(row.0) {
            ..RESULTS => None,
            at @ ..ADDRESS => Some(Register::Previous(((at - RESULTS) % 5) as u8)),
            at @ ..QUEUE => Some(Register::Address(Channel::from_index(at - ADDRESS))),
            at @ ..CLAUSE_GPRS => Some(Register::Queue((at - QUEUE) as u8)),
            _ => register(row).map(Register::Gpr),
        }
    }

    /// The register that `row` holds, if it holds one.
    pub fn register(row: Row) -> Option<GprChannel> {
        let row = usize::from(row.0);
        let gpr = match row.checked_sub(GPRS) {
            Some(within) => within / 4,
            None => row.checked_sub(CLAUSE_GPRS)? / 4 + usize::from(CLAUSE_TEMPORARIES.start),
        };
        Some(GprChannel {
            gpr: gpr as u8,
            channel: Channel::from_index(row - CLAUSE_GPRS),
        })
    }
}

/// Names a set of lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mask {
    All,
    /// Those that run the current clause.
    Active,
    PredicateZero,
    PredicateOne,
    /// What the current group's `PRED_SET` found, until the group ends.
    Condition,
    /// Those that the current clause disables when it ends.
    Failed,
}

impl Mask {
    /// The first of its two words in [`Masks::words`].
    pub const fn word(self) -> u16 {
        2 * self as u16
    }
}

impl From<Predicate> for Mask {
    fn from(predicate: Predicate) -> Self {
        match predicate {
            Predicate::Off => Self::Active,
            Predicate::Zero => Self::PredicateZero,
            Predicate::One => Self::PredicateOne,
        }
    }
}

/// The lanes of each [`Mask`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Masks([u64; 6]);

impl Masks {
    /// At the start of a clause, the predicate is set in every active lane.
    #[inline(always)]
    pub fn new(active: u64) -> Self {
        Self([u64::MAX, active, 0, active, 0, 0])
    }

    #[inline(always)]
    pub fn words(&mut self) -> &mut [u32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }

    #[inline(always)]
    pub fn set(&mut self, mask: Mask, lanes: u64) {
        self.0[mask as usize] = lanes;
    }

    /// Gives `lanes` their bits of `condition` as the predicate.
    #[inline(always)]
    pub fn set_predicate(&mut self, lanes: u64, condition: u64) {
        let ones = self[Mask::PredicateOne] & !lanes | condition & lanes;
        self.0[Mask::PredicateOne as usize] = ones;
        self.0[Mask::PredicateZero as usize] = self[Mask::Active] & !ones;
    }
}

impl Index<Mask> for Masks {
    type Output = u64;

    #[inline(always)]
    fn index(&self, mask: Mask) -> &u64 {
        &self.0[mask as usize]
    }
}

/// Where a result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Target {
    pub row: Row,
    pub lanes: Mask,
}

impl Target {
    /// A row whose old value nothing needs.
    pub const fn whole(row: Row) -> Self {
        let lanes = Mask::All;
        Self { row, lanes }
    }
}

pub(super) type Step = crate::exec::step::Step<Wave>;

#[derive(Debug)]
pub(super) struct Wave {
    pub rows: Rows,
    /// Where steps put their results until every source has been read.
    pub results: [Spare; 4],
    pub masks: Masks,
    /// How the lanes of [`Mask::Failed`] are disabled.
    pub failure: Disable,
    pub stack: Stack,
    /// The CF index registers.
    pub cf_index: [u32; 2],
    /// The current CF instruction and the next, in slots from the program's start.
    pub pc: u32,
    pub next: u32,
    /// How many pieces of the current clause have run. It is zero between CF instructions.
    pub piece: usize,
    pub ticket: Ticket,
    /// The bytes of LDS that `SET_LDS_SIZE` has left it.
    pub lds_limit: u32,
    pub writes: Writes,
    pub scratch: Private,
    /// Its part of the buffer to which atomics return.
    pub returned: Private,
    /// Its number in the grid, and within its group.
    pub number: u64,
    pub index: u32,
    /// The wavefronts of its group.
    pub group_waves: u32,
    /// The lanes that hold work-items.
    pub lanes: u64,
    /// Instructions issued before the current piece.
    pub issued: u64,
    pub outputs: Exports,
    pub bound: Arc<Bound>,
}

impl Wave {
    /// Wavefronts that one shader engine holds, and the engines of a chip.
    pub const PER_ENGINE: u32 = 256;
    const ENGINES: u32 = 2;

    pub fn new(gprs: u8, bound: Arc<Bound>) -> Self {
        Self {
            rows: Rows::new(rows::gpr(gprs, Channel::X)),
            results: std::array::from_fn(|_| spare()),
            masks: Masks::default(),
            failure: Disable::Branch,
            stack: Stack::default(),
            cf_index: [0; 2],
            pc: 0,
            next: 0,
            piece: 0,
            ticket: None,
            lds_limit: u32::MAX,
            writes: Writes::default(),
            scratch: Private::default(),
            returned: Private::default(),
            number: 0,
            index: 0,
            group_waves: 0,
            lanes: 0,
            issued: 0,
            outputs: Exports::default(),
            bound,
        }
    }

    /// Its place on the chip: `SE_ID` × 256 + `HW_WAVE_ID`. The first is not zero, so that code
    /// which leaves the place out of an address is found out.
    pub fn place(&self) -> u32 {
        ((self.number + 1) % u64::from(Self::PER_ENGINE * Self::ENGINES)) as u32
    }

    /// Where its part of the return buffer starts. A narrow wavefront has as much room as a wide one.
    pub fn first_returned(&self) -> u32 {
        self.place() * LANES as u32
    }

    /// What `TIME_LO` and `TIME_HI` read.
    pub fn time(&self) -> u64 {
        self.bound.clock.wrapping_add(4 * self.issued)
    }

    /// Moves the first result to `target`.
    #[inline(always)]
    pub fn commit(&mut self, target: Target) {
        let lanes = self.masks[target.lanes];
        self.rows.commit(target.row, &mut self.results[0], lanes);
    }
}
