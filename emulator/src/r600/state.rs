//! The state that a driver programs for R600-family code.

use std::fmt;

use wavestep_isa::r600::{Channel, Resources};
use wavestep_isa::texture::Texels;

/// One channel of a register, such as `T2.X`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GprChannel {
    /// The register's number.
    pub gpr: u8,
    /// The channel.
    pub channel: Channel,
}

impl GprChannel {
    /// That channel of that register.
    pub const fn new(gpr: u8, channel: Channel) -> Self {
        Self { gpr, channel }
    }
}

impl fmt::Display for GprChannel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "T{}.{}", self.gpr, self.channel)
    }
}

/// A buffer for vertex fetches. An element that is not all within it reads as zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FetchResource {
    /// Where it starts.
    pub address: u64,
    /// Its size.
    pub bytes: u32,
    /// Bytes from one index to the next.
    pub stride: u32,
}

/// What `MEM_RAT` instructions write. An access outside it is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RandomAccessTarget {
    /// It is indexed in dwords, or in texels if it has a format.
    Buffer {
        /// Where it starts: a multiple of 4, or of a smaller texel's size.
        address: u64,
        /// Its size.
        bytes: u32,
        /// Its texels, and the channel that each of a register's selects.
        format: Option<(Texels, [u8; 4])>,
    },
    /// The base level of the image with this descriptor. It is indexed by x, y, and z or the layer.
    Image([u32; 8]),
}

/// Where a `MEM_STREAM` instruction writes. Only the fixed-function hardware knows each vertex's
/// place in a buffer, so the values leave as exports, whose channels count on from `dword`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamElement {
    /// From 0 to 3.
    pub buffer: u32,
    /// Within the vertex.
    pub dword: u32,
}

impl StreamElement {
    /// The export targets below this are the hardware's own.
    const FIRST_TARGET: u32 = 64;

    pub(super) fn target(self) -> u32 {
        Self::FIRST_TARGET + 4 * self.dword + self.buffer
    }

    /// The one that an export's target stands for, if any.
    pub fn of_target(target: u32) -> Option<Self> {
        let number = target.checked_sub(Self::FIRST_TARGET)?;
        Some(Self {
            buffer: number % 4,
            dword: number / 4,
        })
    }
}

/// Device memory that a vertex fetch reaches by 32-bit byte offsets.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// What findings call it.
    pub name: &'static str,
    /// The address at offset 0.
    pub start: u64,
    /// The address after it.
    pub end: u64,
}

impl Window {
    pub(super) const GLOBAL: Self = Self {
        name: "global memory",
        start: 0,
        end: 1 << 32,
    };
}

/// What wavefronts start with on the R600 family. By default they may use every register.
///
/// Outside a draw, `T0.XYZ` holds the work-item's id and `T1.XYZ` its group's. RAT 0 and fetch
/// resource 1 are the first 4 GiB of memory, unless they are bound to something else.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShaderState {
    /// Its registers, stack size and float mode.
    pub resources: Resources,
    /// Registers and their values, which repeat to fill the 64 lanes. They override the ids.
    pub registers: Vec<(GprChannel, Vec<u32>)>,
    /// Registers to store when the program ends, each to the array of dwords at an address.
    /// Work-items are numbered through the grid with x fastest.
    pub outputs: Vec<(GprChannel, u64)>,
    /// Constant buffers by number, four dwords to a constant.
    pub constant_buffers: Vec<(u8, Vec<u32>)>,
    /// The constant file of R600 and R700, likewise.
    pub constant_file: Vec<u32>,
    /// What `LOOP_START` reads: the count in bits 0 to 11, the first index in the next 12, and
    /// its step in the top 8.
    pub loop_constants: [u32; 32],
    /// The boolean constants, one in each bit.
    pub booleans: u32,
    /// Fetch resources by number.
    pub fetch_resources: Vec<(u8, FetchResource)>,
    /// More of them, which those override.
    pub windows: Vec<(u8, Window)>,
    /// The formats of fetch resources by number, with their selects, for `USE_CONST_FIELDS`.
    pub fetch_formats: Vec<(u8, Texels, [u8; 4])>,
    /// What `GET_BUFFER_RESINFO` gives for fetch resources by number, in place of their size in strides.
    pub element_counts: Vec<(u8, u32)>,
    /// The fetch resources beside 160 that hold what RAT instructions return.
    pub return_resources: Vec<u8>,
    /// The base vertex and the first instance, which a fetch of that type adds to its index.
    pub index_offsets: [u32; 2],
    /// Random-access targets by number.
    pub targets: Vec<(u8, RandomAccessTarget)>,
    /// Textures by number, as the words of their descriptors.
    pub images: Vec<(u8, [u32; 8])>,
    /// Samplers likewise.
    pub samplers: Vec<(u8, [u32; 4])>,
    /// Whether border colours are floats even for images of integers, with 1.0 for a channel's greatest value.
    pub has_normalized_borders: bool,
    /// Whether no sampler filters across a cube's edges. Before Evergreen, a sampler cannot say so itself.
    pub cubes_have_seams: bool,
    /// The address of the code that `CALL_FS` runs.
    pub fetch_shader: Option<u64>,
    /// What that code's fetches add to the numbers of their resources.
    pub fetch_shader_resources: u8,
    /// LDS bytes for each group.
    pub lds_bytes: u32,
    /// Scratch bytes for each work-item.
    pub scratch_bytes: u32,
    /// What `TIME_LO` and `TIME_HI` count from.
    pub clock: u64,
}

impl Default for ShaderState {
    /// Every register but the clause temporaries, and the largest stack.
    fn default() -> Self {
        Self::new(Resources {
            gprs: super::wave::CLAUSE_TEMPORARIES.start,
            stack_size: u8::MAX,
            ..Resources::default()
        })
    }
}

impl ShaderState {
    /// Only the ids. Each loop constant counts from 0 in steps of 1, for as long as it can.
    pub fn new(resources: Resources) -> Self {
        Self {
            resources,
            registers: Vec::new(),
            outputs: Vec::new(),
            constant_buffers: Vec::new(),
            constant_file: Vec::new(),
            loop_constants: [0x0100_0fff; 32],
            booleans: 0,
            fetch_resources: Vec::new(),
            windows: Vec::new(),
            fetch_formats: Vec::new(),
            element_counts: Vec::new(),
            return_resources: Vec::new(),
            index_offsets: [0; 2],
            targets: Vec::new(),
            images: Vec::new(),
            samplers: Vec::new(),
            has_normalized_borders: false,
            cubes_have_seams: false,
            fetch_shader: None,
            fetch_shader_resources: 0,
            lds_bytes: 0,
            scratch_bytes: 0,
            clock: 0,
        }
    }
}
