//! Checks a dispatch, binds its resources, and gives each wavefront its first registers.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use wavestep_isa::Chip;
use wavestep_isa::r600::Channel;
use wavestep_isa::texture::Texels;
use wavestep_job::{Group, Queue, WaveInputs, whole_quads};

use super::timing;
use super::wave::{RETURNED_DWORDS, Wave, rows};
use super::worker::Worker;
use crate::device::code_cache::CodeCache;
use crate::device::launch::{self, Launch};
use crate::exec::ids::ItemIds;
use crate::exec::lanes::{LANES, each_lane};
use crate::exec::problem::Problem;
use crate::exec::rows::{JUNK, Row};
use crate::exec::scheduler::{Run, Scheduler};
use crate::memory::Word;
use crate::native::Host;
use crate::{
    Approximations, Dispatch, Error, FetchResource, FindingKind, GprChannel, RandomAccessTarget,
    ShaderState, Window,
};

/// The fetch resources that are always bound.
pub(super) const GLOBAL_RESOURCE: usize = 1;
const RETURN_RESOURCE: usize = 160;

/// An item of the scratch ring is counted in dwords, in a field of 15 bits.
const MAX_SCRATCH: u32 = 4 * 0x7fff;

/// What a vertex fetch reads.
#[derive(Clone, Copy, Debug)]
pub(super) enum Resource {
    Unbound,
    Window(Window),
    Buffer(FetchResource),
    /// The values that atomics on RATs return.
    Returned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ConstantSpace {
    File,
    Buffer(u32),
}

/// The constants that ALU instructions read. They cannot change during a launch.
#[derive(Debug)]
pub(super) struct AluConstants(BTreeMap<ConstantSpace, Vec<u32>>);

impl AluConstants {
    pub fn read(
        &self,
        space: ConstantSpace,
        number: u32,
        channel: Channel,
    ) -> Result<u32, Box<Problem>> {
        let dwords = self.0.get(&space).map_or(&[][..], Vec::as_slice);
        let value = dwords.get(4 * u64::from(number) as usize + channel.index());
        value.copied().ok_or_else(|| {
            let name = match space {
                ConstantSpace::File => "the constant file".into(),
                ConstantSpace::Buffer(bank) => format!("constant buffer {bank}"),
            };
            let (number, given) = (number as i32, dwords.len());
            let predicate = format!(
                "reads channel {channel} of constant {number} in {name}, to which the launch gives {given} dwords"
            );
            Problem::new(FindingKind::OutOfBounds, predicate)
        })
    }
}

/// What steps look up as they run.
#[derive(Debug)]
pub(super) struct Bound {
    pub chip: Chip,
    pub constants: AluConstants,
    /// By number.
    pub resources: Vec<Resource>,
    pub fetch_formats: Vec<(u8, Texels, [u8; 4])>,
    pub element_counts: Vec<(u8, u32)>,
    pub index_offsets: [u32; 2],
    pub clock: u64,
    pub has_normalized_borders: bool,
    pub cubes_have_seams: bool,
    pub targets: Vec<(u8, RandomAccessTarget)>,
    pub images: Vec<(u8, [u32; 8])>,
    pub samplers: Vec<(u8, [u32; 4])>,
    pub wavefronts: Arc<[WaveInputs]>,
}

/// All that a node's translation may depend on, beside its words and the constants that it reads.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub(super) chip: Chip,
    pub(super) gprs: u8,
    pub(super) float_mode: u8,
    pub(super) approximations: Approximations,
    pub(super) portable: bool,
    pub(super) host: Option<Host>,
    /// Whether the launch leaves [`GLOBAL_RESOURCE`] as it is.
    pub(super) has_global_resource: bool,
    /// A bit for each RAT whose elements are texels.
    pub(super) typed_targets: u32,
    pub(super) is_stepped: bool,
    pub(super) is_draw: bool,
    /// The addresses from which slots count.
    pub(super) entry: u64,
    pub(super) fetch_shader: Option<u64>,
    pub(super) fetch_shader_resources: u8,
}

/// All that is fixed for one launch.
pub(crate) struct Setup<'a> {
    pub(super) launch: Launch<'a>,
    pub(super) variant: Variant,
    pub(super) lds_bytes: u32,
    pub(super) state: ShaderState,
    pub(super) bound: Arc<Bound>,
}

impl launch::Setup for Setup<'_> {
    fn launch(&self) -> &Launch<'_> {
        &self.launch
    }

    fn ring_groups(&self) -> Option<usize> {
        None
    }

    fn share<'a>(
        &'a self,
        queue: &'a Queue,
        code: &'a RefCell<CodeCache>,
        most: usize,
    ) -> Box<dyn Run + 'a> {
        let most = most.min(timing::needs(self).resident_groups(self.launch.chip));
        Box::new(Scheduler::new(&self.launch, queue, most, || {
            Worker::new(self, code)
        }))
    }
}

impl<'a> Setup<'a> {
    pub fn new(
        launch: Launch<'a>,
        dispatch: &Dispatch,
        state: &ShaderState,
    ) -> Result<Self, Error> {
        let chip = launch.chip;
        let mut resources = vec![Resource::Unbound; 1 << u8::BITS];
        resources[GLOBAL_RESOURCE] = Resource::Window(Window::GLOBAL);
        resources[RETURN_RESOURCE] = Resource::Returned;
        for &(number, window) in &state.windows {
            resources[usize::from(number)] = Resource::Window(window);
        }
        for &(number, buffer) in &state.fetch_resources {
            resources[usize::from(number)] = Resource::Buffer(buffer);
        }
        for &number in &state.return_resources {
            resources[usize::from(number)] = Resource::Returned;
        }
        let lds_bytes = dispatch.job.lds_bytes.max(state.lds_bytes);
        launch.check_limit("LDS for each group", lds_bytes, chip.info().lds_bytes)?;
        launch.check_limit(
            "scratch for each work-item",
            state.scratch_bytes,
            MAX_SCRATCH,
        )?;
        let float_mode = state.resources.float_mode * u8::from(chip.can_keep_denormals());
        if float_mode & 0xf != 0 {
            return Err(Error(format!(
                "on {chip} the emulator rounds only to nearest"
            )));
        }
        let buffers = state.constant_buffers.iter();
        let buffers =
            buffers.map(|(bank, dwords)| (ConstantSpace::Buffer((*bank).into()), dwords.clone()));
        let file = (ConstantSpace::File, state.constant_file.clone());
        let setup = Self {
            variant: Variant {
                chip,
                gprs: state.resources.gprs.min(chip.r600().gprs),
                float_mode,
                approximations: launch.options.approximations,
                portable: launch.options.portable,
                host: Host::new(launch.options).filter(|_| !launch.is_stepped),
                has_global_resource: matches!(resources[GLOBAL_RESOURCE], Resource::Window(it) if (it.start, it.end) == (Window::GLOBAL.start, Window::GLOBAL.end)),
                typed_targets: typed_targets(state)?,
                is_stepped: launch.is_stepped,
                is_draw: launch.wavefronts.is_some(),
                entry: dispatch.entry,
                fetch_shader: state.fetch_shader,
                fetch_shader_resources: state.fetch_shader_resources,
            },
            lds_bytes: lds_bytes.next_multiple_of(chip.info().lds_granule),
            bound: Arc::new(Bound {
                chip,
                constants: AluConstants(buffers.chain([file]).collect()),
                resources,
                fetch_formats: state.fetch_formats.clone(),
                element_counts: state.element_counts.clone(),
                index_offsets: state.index_offsets,
                clock: state.clock,
                has_normalized_borders: state.has_normalized_borders,
                cubes_have_seams: state.cubes_have_seams,
                targets: state.targets.clone(),
                images: state.images.clone(),
                samplers: state.samplers.clone(),
                wavefronts: launch.wavefronts.clone().unwrap_or_default(),
            }),
            launch,
            state: state.clone(),
        };
        setup.check_given()?;
        state
            .fetch_formats
            .iter()
            .try_for_each(|it| check_buffer_format(it.1))?;
        Ok(setup)
    }

    fn check_given(&self) -> Result<(), Error> {
        let given = self.state.registers.iter().map(|&(register, _)| register);
        let mut named = given.chain(self.state.outputs.iter().map(|&(register, _)| register));
        if let Some(register) = named.find(|register| register.gpr >= self.variant.gprs) {
            let declared = self.variant.gprs;
            return Err(Error(format!(
                "the launch names {register}, but only {declared} registers are declared"
            )));
        }
        let items: u128 = self
            .launch
            .grid
            .size
            .iter()
            .map(|&size| u128::from(size))
            .product();
        for &(register, address) in &self.state.outputs {
            let fits = self.launch.memory.below(address).is_some_and(|region| {
                let end = u128::from(address) + 4 * items;
                region.writable && address.is_multiple_of(4) && end <= region.end().into()
            });
            if !fits {
                return Err(Error(format!(
                    "the output of {register} needs a writable buffer with a dword for each of the {items} work-items"
                )));
            }
        }
        Ok(())
    }

    /// Whether a check follows every access to memory.
    pub fn is_checked(&self) -> bool {
        self.launch.options.checks.races || self.launch.options.checks.unconfirmed
    }

    /// The declared rows that a draw can give a value.
    fn input_rows(&self) -> impl Iterator<Item = Row> {
        (rows::gpr(0, Channel::X).0..rows::gpr(self.variant.gprs, Channel::X).0).map(Row)
    }

    /// The registers for ids that are declared, each with its id's position: x, y and z of the
    /// work-item, then of its group.
    fn id_registers(&self) -> impl Iterator<Item = (usize, Row)> {
        let ids = (0..3
            * usize::from(self.variant.gprs.min(2))
            * usize::from(self.launch.wavefronts.is_none()))
            .map(|id| (id, id / 3, Channel::from_index(id % 3)));
        ids.map(|(id, gpr, channel)| (id, rows::gpr(gpr as u8, channel)))
    }

    /// The rows that a wavefront starts with a value in.
    pub(super) fn initialized(&self) -> impl Iterator<Item = Row> {
        let given = self
            .state
            .registers
            .iter()
            .map(|&(register, _)| row_of(register));
        let first = self.launch.wavefronts.as_ref().and_then(|all| all.first());
        let inputs = self.input_rows().take(first.map_or(0, |it| it.rows.len()));
        self.id_registers()
            .map(|(_, row)| row)
            .chain(given)
            .chain(inputs)
    }

    /// Makes `wave` the wavefront `index` of `group`, about to start.
    pub(super) fn start(&self, wave: &mut Wave, group: &Group, index: u32, ids: &mut ItemIds) {
        (wave.number, wave.index, wave.group_waves) =
            (group.first_wave + u64::from(index), index, group.waves());
        (wave.pc, wave.piece, wave.issued, wave.cf_index) = (0, 0, 0, [0; 2]);
        let inputs = self
            .launch
            .wavefronts
            .as_ref()
            .map(|all| &all[wave.number as usize]);
        // The uncovered pixels of a quad run too, but are not valid.
        wave.lanes = match inputs {
            Some(pixels) if !pixels.quads.is_empty() => whole_quads(pixels.live),
            Some(vertices) => vertices.live,
            None => group.lanes(index),
        };
        wave.stack.reset(wave.lanes);
        wave.stack.valid = inputs.map_or(wave.lanes, |it| it.live);
        wave.outputs = Default::default();
        wave.writes.reset();
        wave.scratch
            .reset(self.state.scratch_bytes.div_ceil(4) as usize * LANES);
        wave.returned
            .reset(RETURNED_DWORDS * self.variant.chip.info().wave_size as usize);
        wave.ticket = None;
        wave.lds_limit = u32::MAX;

        let mut given = inputs.iter().flat_map(|it| &it.rows);
        for row in self.input_rows() {
            **wave.rows.get_mut(row) = *given.next().unwrap_or(&[JUNK; LANES]);
        }
        if !self.state.images.is_empty() {
            rows::all_kept().for_each(|row| wave.rows.get_mut(row).fill(JUNK));
        }
        let item = ids.of(group, index);
        for (id, row) in self.id_registers() {
            match item.get(id) {
                Some(ids) => wave.rows.get_mut(row).clone_from(ids),
                None => wave.rows.get_mut(row).fill(group.id[id - 3]),
            }
        }
        for (register, values) in &self.state.registers {
            let lanes = wave.rows.get_mut(row_of(*register)).iter_mut();
            for (lane, value) in lanes.zip(values.iter().cycle()) {
                *lane = *value;
            }
        }
    }

    /// Stores the registers that the launch wants to see, now that `wave` has ended.
    pub(super) fn write_outputs(&self, wave: &Wave) {
        for &(register, address) in &self.state.outputs {
            let Some(region) = self.launch.memory.below(address) else {
                continue;
            };
            for lane in each_lane(wave.lanes) {
                let item = self.launch.grid.item_number(wave.number, lane);
                let index = ((address - region.address) / 4 + item) as usize;
                region.before_store(index);
                Word::store(&region.words[index], wave.rows[row_of(register)][lane]);
            }
        }
    }
}

fn check_buffer_format(texels: Texels) -> Result<(), Error> {
    if texels.is_valid() && texels.block() == 1 && !matches!(texels.bytes(), 3 | 6) {
        return Ok(());
    }
    Err(Error(format!("a buffer cannot have the format {texels:?}")))
}

/// Checks the RATs, and gives [`Variant::typed_targets`].
fn typed_targets(state: &ShaderState) -> Result<u32, Error> {
    let mut typed = 0;
    for &(number, target) in &state.targets {
        if let RandomAccessTarget::Buffer {
            address, format, ..
        } = target
        {
            let alignment = format.map_or(4, |it| it.0.bytes().min(4));
            format.iter().try_for_each(|it| check_buffer_format(it.0))?;
            if !address.is_multiple_of(alignment.into()) {
                return Err(Error(format!(
                    "RAT {number} is at {address:#x}, but must be at a multiple of {alignment}"
                )));
            } else if format.is_none() {
                continue;
            }
        }
        // Only an index reaches beyond the first sixteen.
        typed |= 1 << number.min(31);
    }
    Ok(typed)
}

fn row_of(register: GprChannel) -> Row {
    rows::gpr(register.gpr, register.channel)
}
