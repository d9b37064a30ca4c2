//! What a driver tells a device about one job.

use wavestep_isa::Chip;
use wavestep_isa::si::Resources;
use wavestep_isa::texture::tiling::Tiles;
use wavestep_job::{Job, Region};

use crate::timing::Timer;
use crate::trace::Tracer;
use crate::{Gds, ShaderState};

/// A job, with the code that it runs and the state that its wavefronts start in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dispatch {
    /// Its work-items.
    pub job: Job,
    /// The address of its first instruction.
    pub entry: u64,
    /// Its first registers.
    pub state: State,
    /// The colours of samplers whose border is a register, as floats' bits or integers. On gfx6 and
    /// gfx7 a sampler names its entry, and on the R600 family that is the sampler's number.
    pub border_colors: Vec<[u32; 4]>,
    /// Whether images may be tiled.
    pub tiles: Tiles,
}

impl Dispatch {
    /// With the parts given.
    pub fn new(job: Job, entry: u64, state: State) -> Self {
        Self {
            job,
            entry,
            state,
            border_colors: Vec::new(),
            tiles: Tiles::default(),
        }
    }

    /// One whole wavefront that may use every register. `v0`, or `T0.X`, holds the lane's number.
    pub fn of_wavefront(chip: Chip, entry: u64) -> Self {
        let size = [chip.info().wave_size, 1, 1];
        let state = if chip.is_r600_family() {
            State::R600(Box::default())
        } else {
            State::Si(InitialRegisters::all(chip))
        };
        Self::new(Job::new(size, size), entry, state)
    }
}

/// What a driver programs for wavefronts of each family.
#[derive(Clone, Debug)]
pub enum State {
    /// For gfx6 and gfx7. In a pixel shader the mask of primitives follows the user SGPRs.
    Si(InitialRegisters),
    /// For the R600 family.
    R600(Box<ShaderState>),
}

/// What wavefronts start with on gfx6 and gfx7.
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
    /// Whether the code may keep its scratch memory in a mapped buffer, as in a driver's ring.
    pub may_use_ring: bool,
    /// What is added to each work-group's ids.
    pub first_group: [u32; 3],
    /// What `s_memtime` counts from.
    pub clock: u64,
    /// Four bits for each colour target and then depth, as in `SPI_SHADER_COL_FORMAT`. They say what
    /// the halves of a compressed export are, by default floats.
    pub export_formats: u64,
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
            may_use_ring: false,
            first_group: [0; 3],
            clock: 0,
            export_formats: 0,
        }
    }

    /// How many SGPRs and VGPRs the hardware gives it that can be named by number.
    pub fn allocated(&self) -> (u32, u32) {
        let declared = crate::si::Declared::new(&self.resources);
        (declared.numbered_sgprs().into(), declared.vgprs.into())
    }

    /// Every register of `chip` is declared.
    pub fn all(chip: Chip) -> Self {
        Self::new(Resources {
            vgprs: chip.si().vgprs.into(),
            sgprs: u32::from(chip.si().sgprs) + 4,
            workitem_ids: 1,
            ..Resources::default()
        })
    }
}

/// What is lent to a device for one dispatch. With a tracer or a timer it takes one thread.
#[derive(Clone, Copy, Default)]
pub struct Attachments<'a> {
    /// More memory, beside what is mapped.
    pub regions: &'a [Region<'a>],
    /// Is told what each instruction does.
    pub tracer: Option<&'a Tracer<'a>>,
    /// The global data share. Without it, a dispatch has its own.
    pub gds: Option<&'a Gds>,
    /// Counts the cycles.
    pub timer: Option<&'a Timer>,
    /// Which results may hold never-written bits. Without it, only the padding of a vec3 may.
    pub undefined: Option<&'a dyn UndefinedResults>,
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
