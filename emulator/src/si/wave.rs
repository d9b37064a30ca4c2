//! A wavefront's state.

use wavestep_isa::si::{Register, Resources};

use super::check::waits::RecentLanes;
use super::mode::Mode;
use crate::exec::rows::spare;
pub(super) use crate::exec::rows::{JUNK, Row, Rows, Spare};
use crate::exec::wave_sync::Ticket;
use crate::math::Value;

/// A place in [`Scalars`]. Most are the hardware's operand numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slot(pub u8);

impl Slot {
    pub const M0: Self = Self(Register::M0.index as u8);
    pub const EXEC: Self = Self(Register::EXEC.index as u8);
    /// Two dwords that are never written.
    pub const ZERO: Self = Self(128);
    /// One bit, and a zero after it for 64-bit readers.
    pub const SCC: Self = Self(130);

    /// A pair with the address of the wavefront's scratch memory.
    pub const SCRATCH_ADDRESS: Self = Self(140);

    /// A pair for a computed value of this source operand.
    pub const fn temporary(source: usize) -> Self {
        Self(132 + 2 * source as u8)
    }
}

/// The registers that a wavefront is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Declared {
    pub sgprs: u16,
    pub vgprs: u16,
}

impl Declared {
    /// Rounded up as the hardware allocates them.
    pub fn new(resources: &Resources) -> Self {
        Self {
            sgprs: resources.sgprs.clamp(1, 128).next_multiple_of(8) as u16,
            vgprs: resources.vgprs.clamp(1, 256).next_multiple_of(4) as u16,
        }
    }

    /// How many SGPRs can be named by number.
    pub fn numbered_sgprs(self) -> u16 {
        self.sgprs.min(Register::FLAT_SCRATCH.index)
    }

    /// Where a scalar register lives. VCC is another name for the last two SGPRs of the
    /// allocation, and `flat_scratch` for the two before those.
    pub(super) fn slot(self, index: u16) -> Slot {
        let named = Register::FLAT_SCRATCH.index..Register::VCC.indices().end;
        if named.contains(&index) && self.sgprs <= named.start {
            Slot((self.sgprs - (named.end - index)) as u8)
        } else {
            Slot(index as u8)
        }
    }
}

/// The scalar registers. The array is longer than any [`Slot`] reaches, so nothing is checked.
#[derive(Clone, Debug)]
pub(super) struct Scalars([u32; 256 + 16]);

impl Scalars {
    pub fn new() -> Self {
        let mut scalars = Self([0; _]);
        scalars.0[..usize::from(Slot::M0.0)].fill(JUNK);
        scalars
    }

    #[inline(always)]
    pub fn get<T: Value>(&self, slot: Slot) -> T {
        let index = usize::from(slot.0);
        T::from_dwords(self.0[index], self.0[index + 1])
    }

    #[inline(always)]
    pub fn set<T: Value>(&mut self, slot: Slot, value: T) {
        (self.tuple_mut(slot, T::DWORDS)).copy_from_slice(&value.dwords()[..T::DWORDS]);
    }

    #[inline(always)]
    pub fn words(&mut self) -> &mut [u32] {
        &mut self.0
    }

    #[inline(always)]
    pub fn quad(&self, slot: Slot) -> [u32; 4] {
        std::array::from_fn(|dword| self.0[usize::from(slot.0) + dword])
    }

    #[inline(always)]
    pub fn tuple_mut(&mut self, slot: Slot, count: usize) -> &mut [u32] {
        &mut self.0[usize::from(slot.0)..][..count]
    }
}

/// The VGPRs come after some room for prepared operands.
impl Row {
    /// A lane mask, as all ones or zero in each lane.
    pub const MASK: Self = Self(0);
    const TEMPORARIES: u16 = 6;

    /// Room for one dword of a source operand.
    pub const fn temporary(index: usize) -> Self {
        assert!(index < Self::TEMPORARIES as usize);
        Self(1 + index as u16)
    }

    pub const fn vgpr(index: u16) -> Self {
        Self(1 + Self::TEMPORARIES + index)
    }
}

/// A wavefront's private memory.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    pub address: u64,
    pub words: Vec<u32>,
}

pub(super) type Step = crate::exec::step::Step<Wave>;

#[derive(Debug)]
pub(super) struct Wave {
    pub scalars: Scalars,
    pub rows: Rows,
    /// Where instructions put their results until every source has been read.
    pub results: [Spare; 4],
    /// The address of the next block.
    pub pc: u64,
    pub mode: Mode,
    /// TRAPSTS, in which nothing but `s_setreg` sets a bit.
    pub trap_status: u32,
    pub ticket: Ticket,
    pub scratch: Scratch,
    pub recent: RecentLanes,
    /// Its number in the grid.
    pub number: u64,
    /// Instructions issued before the current block.
    pub issued: u64,
    /// For a pixel shader, the value of M0 that finds its parameters.
    pub primitive_mask: u32,
    /// These two are those of [`crate::InitialRegisters`].
    pub clock: u64,
    pub export_formats: u64,
    pub outputs: crate::exec::exports::Exports,
}

impl Wave {
    pub fn new(declared: Declared) -> Self {
        Self {
            scalars: Scalars::new(),
            rows: Rows::new(Row::vgpr(declared.vgprs)),
            results: std::array::from_fn(|_| spare()),
            pc: 0,
            mode: Mode::default(),
            trap_status: 0,
            ticket: None,
            scratch: Scratch::default(),
            recent: RecentLanes::default(),
            number: 0,
            issued: 0,
            primitive_mask: 0,
            clock: 0,
            export_formats: 0,
            outputs: Default::default(),
        }
    }

    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.scalars.get(Slot::EXEC)
    }

    #[inline(always)]
    pub fn m0(&self) -> u32 {
        self.scalars.get(Slot::M0)
    }

    #[inline(always)]
    pub fn scc(&self) -> bool {
        self.scalars.get(Slot::SCC)
    }

    /// Moves the first `count` results into the active lanes of the rows from `first`.
    #[inline(always)]
    pub fn commit(&mut self, first: Row, count: usize) {
        let exec = self.exec();
        for (dword, result) in self.results[..count].iter_mut().enumerate() {
            self.rows.commit(first.plus(dword), result, exec);
        }
    }
}
