//! Checks a dispatch, binds its resources, and gives each wavefront its first registers.

use std::collections::BTreeMap;
use std::sync::Arc;

use wavestep_isa::r600::{Channel, Stage};
use wavestep_isa::{Chip, R600Info};

use super::wave::{Wave, rows};
use crate::grid::{Grid, Group, ItemIds};
use crate::lanes::{LANES, each_lane};
use crate::loader::Image;
use crate::math::Flush;
use crate::math::integer::whole_quads;
use crate::memory::{Memory, Word};
use crate::problem::Problem;
use crate::program::check_limit;
use crate::rows::{JUNK, Row};
use crate::stage::Collector;
use crate::{
    Dispatch, Entry, Error, FetchResource, FindingKind, GprChannel, KernelEntry, Observers,
    Options, Program, REGION_ADDRESSES, ShaderState, WaveInputs,
};

/// The fetch resources that a driver binds for a kernel.
const GLOBAL_RESOURCE: usize = 1;
const CODE_RESOURCE: usize = 2;
const ARGUMENT_RESOURCE: usize = 3;
const RETURN_RESOURCE: usize = 160;

/// An item of the scratch ring is counted in dwords, in a field of 15 bits.
const MAX_SCRATCH: u32 = 4 * 0x7fff;

/// Device memory that 32-bit byte offsets reach.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    pub name: &'static str,
    pub start: u64,
    pub end: u64,
}

impl Window {
    pub const GLOBAL: Self = Self {
        name: "global memory",
        start: 0,
        end: 1 << 32,
    };
}

/// What a vertex fetch reads.
#[derive(Clone, Copy, Debug)]
pub(super) enum Resource {
    Unbound,
    Window(Window),
    Buffer(FetchResource),
    /// The values that atomics on RAT 0 return.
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

/// All that is fixed for one launch.
pub(super) struct Setup<'a> {
    pub options: &'a Options,
    pub observers: Observers<'a>,
    pub chip: Chip,
    pub facts: &'static R600Info,
    pub grid: Grid,
    pub gprs: u8,
    pub stack_size: u32,
    /// For singles, and for doubles.
    pub flush: [Flush; 2],
    pub lds_bytes: u32,
    pub state: ShaderState,
    pub constants: Arc<AluConstants>,
    /// By number.
    pub resources: Arc<[Resource]>,
    pub wavefronts: Option<Arc<[WaveInputs]>>,
    pub collector: Collector,
    image: &'a Image,
    entry: u64,
}

impl<'a> Setup<'a> {
    pub fn new(
        program: &'a Program,
        dispatch: &Dispatch,
        memory: &Memory<'_>,
        options: &'a Options,
    ) -> Result<Self, Error> {
        let chip = program.chip();
        let grid = Grid::new(chip, dispatch)?;
        let mut resources = vec![Resource::Unbound; 1 << u8::BITS];
        resources[GLOBAL_RESOURCE] = Resource::Window(Window::GLOBAL);
        resources[CODE_RESOURCE] = Resource::Window(Window {
            name: "the code object",
            start: program.first_instruction()?,
            end: REGION_ADDRESSES.start,
        });
        resources[RETURN_RESOURCE] = Resource::Returned;
        let (entry, state) = match &dispatch.entry {
            Entry::Kernel(entry) => {
                let (state, arguments) = kernel_state(program, entry, memory)?;
                resources[ARGUMENT_RESOURCE] =
                    arguments.map_or(Resource::Unbound, Resource::Window);
                (
                    program.image.address_of(program.kernel(&entry.name)?.entry),
                    state,
                )
            }
            Entry::Shader(state) => (program.start_of(dispatch)?, ShaderState::clone(state)),
            Entry::Words(_) => return Err(Error(format!("{chip} has no SGPRs or VGPRs to set"))),
        };
        for &(number, buffer) in &state.fetch_resources {
            resources[usize::from(number)] = Resource::Buffer(buffer);
        }
        let lds_bytes = dispatch.lds_bytes.max(state.lds_bytes);
        check_limit("LDS for each group", lds_bytes, chip.info().lds_bytes, chip)?;
        check_limit(
            "scratch for each work-item",
            state.scratch_bytes,
            MAX_SCRATCH,
            chip,
        )?;
        let mode = state.resources.float_mode * u8::from(chip.can_keep_denormals());
        if mode & 0xf != 0 {
            return Err(Error(format!(
                "on {chip} the emulator rounds only to nearest"
            )));
        }
        let buffers = state.constant_buffers.iter();
        let buffers =
            buffers.map(|(bank, dwords)| (ConstantSpace::Buffer((*bank).into()), dwords.clone()));
        let file = (ConstantSpace::File, state.constant_file.clone());
        let setup = Self {
            options,
            observers: Observers::default(),
            chip,
            facts: chip.r600(),
            grid,
            gprs: state.resources.gprs.min(chip.r600().gprs),
            stack_size: state.resources.stack_size.into(),
            flush: [4, 6].map(|low| Flush::unless_allowed((mode >> low).into())),
            lds_bytes: lds_bytes.next_multiple_of(chip.info().lds_granule),
            constants: Arc::new(AluConstants(buffers.chain([file]).collect())),
            resources: resources.into(),
            wavefronts: dispatch.wavefronts.clone(),
            collector: Collector::default(),
            image: &program.image,
            entry,
            state,
        };
        setup.check_given(memory)?;
        Ok(setup)
    }

    fn check_given(&self, memory: &Memory<'_>) -> Result<(), Error> {
        let given = self.state.registers.iter().map(|&(register, _)| register);
        let mut named = given.chain(self.state.outputs.iter().map(|&(register, _)| register));
        if let Some(register) = named.find(|register| register.gpr >= self.gprs) {
            let declared = self.gprs;
            return Err(Error(format!(
                "the launch names {register}, but only {declared} registers are declared"
            )));
        }
        let items: u128 = self
            .grid
            .size
            .iter()
            .map(|&size| u128::from(size))
            .product();
        for &(register, address) in &self.state.outputs {
            let fits = memory.below(address).is_some_and(|allocation| {
                let end = u128::from(address) + 4 * items;
                allocation.writable && address.is_multiple_of(4) && end <= allocation.end().into()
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
        self.options.checks.races || self.options.checks.unconfirmed
    }

    /// The offset of the slot at `address`, and the words of up to `slots` slots from there.
    pub fn code(&self, address: u32, slots: usize) -> Option<(u64, Vec<u32>)> {
        let (offset, words) = self.image.code_at(self.entry + 8 * u64::from(address))?;
        Some((offset, words.take(2 * slots).collect()))
    }

    /// The same within the fetch shader.
    pub fn fetch_shader_code(&self, address: u32, slots: usize) -> Option<(u64, Vec<u32>)> {
        let words = self.state.fetch_shader.get(2 * address as usize..)?.iter();
        Some((
            8 * u64::from(address),
            words.take(2 * slots).copied().collect(),
        ))
    }

    /// The declared rows that a draw can give a value.
    fn input_rows(&self) -> impl Iterator<Item = Row> {
        (rows::gpr(0, Channel::X).0..rows::gpr(self.gprs, Channel::X).0).map(Row)
    }

    /// The registers for ids that are declared, each with its id's position: x, y and z of the
    /// work-item, then of its group.
    fn id_registers(&self) -> impl Iterator<Item = (usize, Row)> {
        let ids = (0..3 * usize::from(self.gprs.min(2)) * usize::from(self.wavefronts.is_none()))
            .map(|id| (id, id / 3, Channel::from_index(id % 3)));
        ids.map(|(id, gpr, channel)| (id, rows::gpr(gpr as u8, channel)))
    }

    /// The rows that a wavefront starts with a value in.
    pub fn initialized(&self) -> impl Iterator<Item = Row> {
        let given = self
            .state
            .registers
            .iter()
            .map(|&(register, _)| row_of(register));
        let first = self.wavefronts.as_ref().and_then(|all| all.first());
        let inputs = self.input_rows().take(first.map_or(0, |it| it.rows.len()));
        self.id_registers()
            .map(|(_, row)| row)
            .chain(given)
            .chain(inputs)
    }

    /// Makes `wave` the wavefront `index` of `group`, about to start.
    pub fn start(&self, wave: &mut Wave, group: &Group, index: u32, ids: &mut ItemIds) {
        (wave.number, wave.index, wave.group_waves) =
            (group.wave_number(index), index, group.waves());
        (wave.pc, wave.piece, wave.issued, wave.cf_index) = (0, 0, 0, [0; 2]);
        let inputs = self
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
        wave.writes.reset();
        wave.scratch
            .reset(self.state.scratch_bytes.div_ceil(4) as usize * LANES);
        wave.returned.reset(LANES);

        let mut given = inputs.iter().flat_map(|it| &it.rows);
        for row in self.input_rows() {
            **wave.rows.get_mut(row) = *given.next().unwrap_or(&[JUNK; LANES]);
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
    pub fn write_outputs(&self, wave: &Wave, memory: &Memory<'_>) {
        for &(register, address) in &self.state.outputs {
            let Some(allocation) = memory.below(address) else {
                continue;
            };
            let words = &allocation.words[(address - allocation.address) as usize / 4..];
            for lane in each_lane(wave.lanes) {
                let item = self.grid.item_number(wave.number, lane);
                Word::store(&words[item as usize], wave.rows[row_of(register)][lane]);
            }
        }
    }
}

fn row_of(register: GprChannel) -> Row {
    rows::gpr(register.gpr, register.channel)
}

/// What a driver would program for this kernel, and where its arguments are.
fn kernel_state(
    program: &Program,
    entry: &KernelEntry,
    memory: &Memory<'_>,
) -> Result<(ShaderState, Option<Window>), Error> {
    let (chip, info) = (program.chip(), &program.kernel(&entry.name)?.info);
    let name = &info.name;
    let resources = info
        .resources
        .r600()
        .filter(|it| it.stage == Stage::Compute);
    let resources =
        resources.ok_or_else(|| Error(format!("`{name}` is a shader, not a kernel")))?;
    if !chip.r600().runs_kernels {
        return Err(Error(format!("{chip} cannot run kernels")));
    }
    let mut state = ShaderState::new(resources);
    (state.lds_bytes, state.scratch_bytes) = (info.lds_bytes, info.scratch_bytes);
    let holder = memory
        .below(entry.kernarg)
        .filter(|it| entry.kernarg < it.end());
    let window = holder.map(|holder| {
        let words = &holder.words[(entry.kernarg - holder.address) as usize / 4..];
        state
            .constant_buffers
            .push((0, words.iter().map(Word::load).collect()));
        Window {
            name: "the kernel's arguments",
            start: entry.kernarg,
            end: holder.end(),
        }
    });
    Ok((state, window))
}
