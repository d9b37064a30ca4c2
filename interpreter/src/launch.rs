//! What a caller tells the interpreter about one launch.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::bounds::Bounding;
use super::stage::Stage;
use wavestep_ir::FunctionId;

/// Where regions may lie. The module's globals are placed below these addresses.
pub const REGION_ADDRESSES: Range<u64> = 0x1000_0000..1 << 40;

/// Flat addresses in the 4 GiB from here reach local memory.
pub const SHARED_APERTURE: u64 = 0x0001_0000_0000_0000;

/// Flat addresses in the 4 GiB from here reach the work-item's private memory.
pub const PRIVATE_APERTURE: u64 = 0x0002_0000_0000_0000;

/// Host memory lent to the kernel for one launch.
#[derive(Debug)]
pub struct Region<'a> {
    /// What messages call it, such as `argument 2`.
    pub name: &'a str,
    /// Its guest address, within [`REGION_ADDRESSES`].
    pub address: u64,
    /// Its contents.
    pub bytes: &'a mut [u8],
    /// Whether the kernel may store to it.
    pub writable: bool,
}

/// One launch of a grid of work-items.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dispatch {
    /// The kernel.
    pub kernel: FunctionId,
    /// Work-items on each axis. The last group on an axis may be partial.
    pub grid: [u32; 3],
    /// Work-items in a group on each axis.
    pub group: [u32; 3],
    /// Local memory for each group, with local-memory arguments. The kernel's own size is the minimum.
    pub lds_bytes: u32,
    /// The address of the argument bytes, which lie as [`wavestep_ir::ArgumentLayout`] says.
    pub kernarg: u64,
    /// The address of the dispatch packet.
    pub dispatch_packet: u64,
    /// The address of the queue.
    pub queue: u64,
    /// For a shader, the first SGPRs. In `amdgpu_cs` the group's three ids follow them.
    pub sgprs: Vec<u32>,
    /// For a vertex or pixel shader, its wavefronts and textures.
    pub stage: Option<Arc<Stage>>,
}

impl Dispatch {
    /// A launch with no more local memory than the kernel declares, and every address 0.
    pub fn new(kernel: FunctionId, grid: [u32; 3], group: [u32; 3]) -> Self {
        Self {
            kernel,
            grid,
            group,
            lds_bytes: 0,
            kernarg: 0,
            dispatch_packet: 0,
            queue: 0,
            sgprs: Vec::new(),
            stage: None,
        }
    }

    pub(crate) fn group_counts(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.grid[axis].div_ceil(self.group[axis]).into())
    }
}

/// How to run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Host threads; `None` uses every core. One thread makes any run repeatable.
    pub threads: Option<NonZeroUsize>,
    /// The most instructions that one wavefront may run before the launch is stopped.
    pub budget: u64,
    /// Closes the float choices: `llvm.fmuladd` is fused, and fast-math flags and `!fpmath` are ignored.
    pub strict_fp: bool,
    /// How closely values that depend on an open choice are followed.
    pub bounding: Bounding,
    /// Stops at the first data race. This is slow: it uses one thread, and in a large launch it
    /// gives up as if the budget had run out.
    pub find_races: bool,
    /// The wavefronts whose every value is kept, pointers apart.
    pub sampled: Range<u64>,
    /// Counts the work-groups that have started, for another thread to watch.
    pub progress: Option<Arc<AtomicU64>>,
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
            strict_fp: false,
            bounding: Bounding::None,
            find_races: false,
            sampled: 0..0,
            progress: None,
        }
    }
}
