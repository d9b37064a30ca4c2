//! What a caller tells the emulator about one launch.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use wavestep_isa::si::Resources;

use crate::{ShaderState, WaveInputs};

/// Where regions may lie. The program is mapped below these addresses, and scratch above.
pub const REGION_ADDRESSES: Range<u64> = 0x1000_0000..1 << 40;

/// Where the descriptor of scratch memory points.
pub const SCRATCH_ADDRESS: u64 = REGION_ADDRESSES.end;

/// Flat addresses in the 4 GiB from here reach LDS.
pub const SHARED_APERTURE: u64 = 0x0001_0000_0000_0000;

/// Flat addresses in the 4 GiB from here reach the work-item's scratch memory.
pub const PRIVATE_APERTURE: u64 = 0x0002_0000_0000_0000;

/// Host memory lent to the guest for one launch.
///
/// Bytes that start on a 4-byte host boundary and fill whole dwords are used in place; others are
/// copied in and out. A load of an aligned dword may overhang the end of the last one.
#[derive(Debug)]
pub struct Region<'a> {
    /// What findings call it, such as `argument 2`.
    pub name: &'a str,
    /// Its guest address: a multiple of 4 within [`REGION_ADDRESSES`].
    pub address: u64,
    /// Its contents.
    pub bytes: &'a mut [u8],
    /// Whether the guest may store to it.
    pub writable: bool,
}

/// One launch of a grid of work-items.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dispatch {
    /// Where wavefronts start, and with what in their registers.
    pub entry: Entry,
    /// Work-items on each axis. The last group on an axis may be partial.
    pub grid: [u32; 3],
    /// Work-items in a group on each axis.
    pub group: [u32; 3],
    /// LDS for each group, with local-memory arguments. The kernel's own size is the minimum.
    pub lds_bytes: u32,
    /// The function at which code that is set up by hand starts, if not at its first instruction.
    pub function: Option<String>,
    /// In a draw, the inputs of each work-group, which is one wavefront.
    pub wavefronts: Option<Arc<[WaveInputs]>>,
}

impl Dispatch {
    /// A launch with no more LDS than the kernel declares.
    pub fn new(entry: Entry, grid: [u32; 3], group: [u32; 3]) -> Self {
        Self {
            entry,
            grid,
            group,
            lds_bytes: 0,
            function: None,
            wavefronts: None,
        }
    }

    /// One stage of a draw. A pixel shader's mask of primitives follows its user SGPRs.
    pub fn of_stage(entry: Entry, wavefronts: Arc<[WaveInputs]>) -> Self {
        let grid = [64 * wavefronts.len() as u32, 1, 1];
        Self {
            wavefronts: Some(wavefronts),
            ..Self::new(entry, grid, [64, 1, 1])
        }
    }
}

/// Where wavefronts start, and with what in their registers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Entry {
    /// A kernel of the code object, set up as its header asks.
    Kernel(KernelEntry),
    /// The first instruction of a gfx6 or gfx7 program, set up by hand.
    Words(InitialRegisters),
    /// The same for the R600 family.
    Shader(Box<ShaderState>),
}

/// A kernel, and the addresses that its user SGPRs may ask for.
#[derive(Clone, Debug, Default)]
pub struct KernelEntry {
    /// The kernel's name.
    pub name: String,
    /// The address of its arguments. The R600 family needs no other.
    pub kernarg: u64,
    /// The address of the dispatch packet.
    pub dispatch_packet: u64,
    /// The address of the queue, which holds the apertures' high halves at bytes 0x40 and 0x44.
    pub queue: u64,
}

/// The state that a driver would program for code with no header.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InitialRegisters {
    /// `COMPUTE_PGM_RSRC1` and `COMPUTE_PGM_RSRC2`. They decide where the ids arrive.
    pub resources: Resources,
    /// SGPR numbers and their values. These are written last, so they override the ids.
    pub sgprs: Vec<(u32, u32)>,
    /// VGPR numbers and their values, which repeat to fill the 64 lanes. Also written last.
    pub vgprs: Vec<(u32, Vec<u32>)>,
    /// M0, if it starts with a value.
    pub m0: Option<u32>,
    /// Scratch bytes for each work-item.
    pub scratch_bytes: u32,
    /// The first of four SGPRs that receive the scratch descriptor.
    pub scratch_descriptor: Option<u32>,
}

impl InitialRegisters {
    /// Only the ids that `resources` enables.
    pub fn new(resources: Resources) -> Self {
        Self {
            resources,
            sgprs: Vec::new(),
            vgprs: Vec::new(),
            m0: None,
            scratch_bytes: 0,
            scratch_descriptor: None,
        }
    }
}

/// Where the program's source leaves results undefined, so that a never-written value may go there.
pub trait UndefinedResults: Send + Sync + std::fmt::Debug {
    /// Whether any result may be undefined, so that there is nothing to check.
    fn is_everywhere(&self) -> bool;
    /// The undefined bits of the byte at this guest address.
    fn bits_at(&self, address: u64) -> u8;
    /// The lanes of a wavefront in which a channel of an export target is undefined.
    fn export_lanes(&self, wave: u64, target: u32, channel: usize) -> u64;
}

/// How to run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Host threads; `None` uses every core. One thread makes any run repeatable.
    pub threads: Option<NonZeroUsize>,
    /// The most instructions that one wavefront may issue before the launch is stopped.
    pub budget: u64,
    /// The opt-in checks.
    pub checks: Checks,
    /// How to model the instructions whose exact results are not published.
    pub approximations: Approximations,
    /// Whether to keep to the portable code even where the host has AVX2. The bits are the same.
    pub portable: bool,
    /// Counts the work-groups that have started, for another thread to watch.
    pub progress: Option<Arc<AtomicU64>>,
    /// Which results may hold never-written bits. Without it, only the padding of a vec3 may.
    pub undefined: Option<Arc<dyn UndefinedResults>>,
}

impl Options {
    /// The default for [`Options::budget`].
    pub const DEFAULT_BUDGET: u64 = 100_000_000;
}

impl Default for Options {
    fn default() -> Self {
        Self {
            threads: None,
            budget: Self::DEFAULT_BUDGET,
            checks: Checks::default(),
            approximations: Approximations::default(),
            portable: false,
            progress: None,
            undefined: None,
        }
    }
}

/// Checks that are off by default, because they are slow or their rule is unconfirmed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checks {
    /// A never-written byte of LDS or scratch memory reaches a store, an address or a branch.
    /// Registers are always followed.
    pub uninitialized: bool,
    /// Two wavefronts touch the same LDS or global byte with nothing to order them, or a store
    /// overtakes a scalar load. The launch then runs on one thread.
    pub races: bool,
    /// Rules on which AMD's manual and the compilers disagree: more wait states, M0 as the
    /// limit of a flat access to LDS, and on the R600 family a wait between a store and a fetch.
    pub unconfirmed: bool,
}

/// How to model rcp, rsq, sqrt, exp, log, sin and cos, whose exact bits are not published.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approximations {
    /// Correctly rounded.
    #[default]
    Nearest,
    /// Rounded away from zero. A double is one ulp further, wherever it is inexact.
    Up,
    /// Rounded towards zero. A double is one ulp nearer, wherever it is inexact.
    Down,
}
