//! The memory that host code works in, beside a wavefront's own.

use crate::exec::lanes::Lanes;
use crate::exec::rows::{Spare, spare};

/// The most vectors, scalars, written rows and stores of a span.
pub(super) const MAX_NODES: usize = 1536;
pub(super) const MAX_ROWS: usize = 96;
pub(super) const MAX_STORES: usize = 16;
/// Loads of global memory take turns with so many windows.
pub(super) const WINDOWS: usize = 512;

/// As wide as the widest strip.
#[derive(Clone, Copy, PartialEq)]
#[repr(C, align(64))]
pub(super) struct Strip(pub [u32; 16]);

/// A part of one region that lies within an aligned 2 GiB. A load looks first where it last did.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Window {
    pub address: u64,
    /// A multiple of 4.
    pub size: u64,
    pub host: usize,
}

/// The latest of some masks.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Ring {
    pub count: usize,
    pub entries: [u64; Self::DEPTH],
}

impl Ring {
    pub const DEPTH: usize = 32;
}

/// Where a branch leads.
#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
pub(super) struct Link {
    /// The host's address of a routine, or zero.
    pub code: usize,
    pub constants: usize,
    pub node: usize,
}

/// A load whose window did not have its addresses.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Miss {
    pub address: [Strip; 2],
    /// The active lanes of the strip, or none if no load has missed.
    pub lanes: u64,
    pub window: u64,
}

#[repr(C)]
pub(super) struct Pad {
    /// The host's address and the size of LDS, and of scratch memory.
    pub private: [[usize; 2]; 2],
    pub rings: usize,
    /// The address of each register's never-written lanes.
    pub tainted_lanes: usize,
    /// Not zero where LDS, or scratch memory, may have never-written bits.
    pub tainted_memories: [u64; 2],
    /// The address of the two [`Link`]s of each node, and the current node.
    pub links: usize,
    pub node: usize,
    /// How many more instructions may end in a link.
    pub room: u64,
    /// A span writes to these, and in the end exchanges them for the wavefront's rows.
    pub rows: [Spare; MAX_ROWS],
    pub scalars: [u64; MAX_NODES],
    pub windows: [Window; WINDOWS],
    pub lane_ids: Lanes,
    pub miss: Miss,
    /// The offsets and the data of each store.
    pub staged: [[Lanes; 2]; MAX_STORES],
    pub spills: [Strip; MAX_NODES],
}

impl Pad {
    pub fn new() -> Box<Self> {
        let zeros = Strip([0; _]);
        Box::new(Self {
            private: [[0; 2]; 2],
            rings: 0,
            tainted_lanes: 0,
            tainted_memories: [0; 2],
            links: 0,
            node: 0,
            room: 0,
            rows: std::array::from_fn(|_| spare()),
            scalars: [0; _],
            windows: [Window::default(); _],
            lane_ids: Lanes::from_fn(|lane| lane as u32),
            miss: Miss {
                address: [zeros; 2],
                lanes: 0,
                window: 0,
            },
            staged: [const { [const { Lanes::splat(0) }; 2] }; _],
            spills: [zeros; _],
        })
    }
}
