//! Checks a dispatch, and gives each wavefront its first registers.

use std::sync::Arc;

use wavestep_isa::Chip;
use wavestep_isa::object::KernelInfo;
use wavestep_isa::si::{BufferDescriptor, Register, Resources, UserSgpr, UserSgprs};

use super::mode::Mode;
use super::parameters;
use super::wave::{Declared, JUNK, Row, Scalars, Slot, Wave};
use crate::grid::{Grid, Group, ItemIds};
use crate::lanes::{LANES, Lanes};
use crate::loader::Image;
use crate::memory::{Allocation, Memory};
use crate::program::check_limit;
use crate::stage::Collector;
use crate::{
    Dispatch, Entry, Error, InitialRegisters, KernelEntry, Observers, Options, Program,
    SCRATCH_ADDRESS, WaveInputs,
};

/// Bytes added for each work-item of a kernel whose stack has no known bound.
const DYNAMIC_STACK: u32 = 16 << 10;

/// A wavefront's scratch memory is counted in KiB, in a field of 13 bits.
const SCRATCH_GRANULE: u32 = 1024 / LANES as u32;
const MAX_SCRATCH: u32 = 0x1fff * SCRATCH_GRANULE;

/// All that is fixed for one launch.
pub(crate) struct Setup<'a> {
    pub options: &'a Options,
    pub observers: Observers<'a>,
    pub(super) chip: Chip,
    pub(super) image: &'a Image,
    pub(super) declared: Declared,
    /// Rounded up as the hardware allocates it.
    pub(super) lds_bytes: u32,
    entry: u64,
    resources: Resources,
    /// The registers that are not ids. They override the ids.
    given: InitialRegisters,
    pub grid: Grid,
    pub(super) scratch_bytes: u32,
    pub(super) wavefronts: Option<Arc<[WaveInputs]>>,
    pub collector: Collector,
    /// For a pixel shader, where its parameters lie in LDS.
    parameter_offset: Option<u32>,
    may_use_ring: bool,
}

impl<'a> Setup<'a> {
    pub fn new(
        program: &'a Program,
        dispatch: &Dispatch,
        options: &'a Options,
    ) -> Result<Self, Error> {
        let chip = program.chip();
        let grid = Grid::new(chip, dispatch)?;
        let (entry, mut given) = match &dispatch.entry {
            Entry::Kernel(entry) => {
                let kernel = program.kernel(&entry.name)?;
                let other = || Error(format!("`{}` is not for {chip}'s family", entry.name));
                let declared = kernel.info.resources.si().ok_or_else(other)?;
                check_fit(&kernel.info, &declared.0, dispatch, chip)?;
                let registers = kernel_registers(&kernel.info, declared, entry, &grid);
                (program.image.address_of(kernel.entry), registers)
            }
            Entry::Shader(_) => {
                return Err(Error(format!(
                    "{chip} has no registers with channels to set"
                )));
            }
            Entry::Words(registers) => (program.start_of(dispatch)?, registers.clone()),
        };
        if let Some(first) = given.scratch_descriptor {
            let words = BufferDescriptor::scratch(SCRATCH_ADDRESS).to_words();
            let numbers = (0..4).map(|dword| first.saturating_add(dword));
            given.sgprs.extend(numbers.zip(words));
        }
        let own_scratch = BufferDescriptor::scratch(SCRATCH_ADDRESS).to_words();
        let is_own = |[low, high]: &[(u32, u32); 2]| [low.1, high.1] == own_scratch[..2];
        let may_use_ring =
            matches!(dispatch.entry, Entry::Words(_)) && !given.sgprs.array_windows().any(is_own);
        let info = chip.info();
        let mut lds = dispatch.lds_bytes.max(given.resources.lds_bytes);
        let wavefronts = dispatch.wavefronts.as_deref().unwrap_or_default();
        let has_pixels = wavefronts.iter().any(|inputs| !inputs.quads.is_empty());
        let parameter_offset = has_pixels.then(|| parameters::offset(lds));
        lds = parameter_offset.map_or(lds, |offset| offset + parameters::bytes(wavefronts));
        check_limit("LDS for each group", lds, info.lds_bytes, chip)?;
        let scratch = given.scratch_bytes;
        check_limit("scratch for each work-item", scratch, MAX_SCRATCH, chip)?;
        let setup = Self {
            options,
            observers: Observers::default(),
            chip,
            image: &program.image,
            declared: Declared::new(&given.resources),
            lds_bytes: lds.next_multiple_of(info.lds_granule),
            entry,
            resources: given.resources,
            grid,
            scratch_bytes: scratch.next_multiple_of(SCRATCH_GRANULE),
            given,
            wavefronts: dispatch.wavefronts.clone(),
            collector: Collector::default(),
            parameter_offset,
            may_use_ring,
        };
        setup.check_given()?;
        Ok(setup)
    }

    fn check_given(&self) -> Result<(), Error> {
        let user = self.resources.user_sgpr_count;
        if user > 31 {
            return Err(Error(format!("{user} user SGPRs are too many")));
        }
        let sgprs = self.given.sgprs.iter().map(|(number, _)| number);
        let sgprs = sgprs.map(|&number| ('s', number, self.declared.numbered_sgprs()));
        let vgprs = self.given.vgprs.iter().map(|(number, _)| number);
        let vgprs = vgprs.map(|&number| ('v', number, self.declared.vgprs));
        let mut all = sgprs.chain(vgprs);
        match all.find(|&(_, number, count)| number >= count.into()) {
            Some((file, number, count)) => Err(Error(format!(
                "{file}{number} is given a value, but only {count} are declared"
            ))),
            None => Ok(()),
        }
    }

    /// Where code that is set up by hand may keep its scratch memory in a buffer, how many groups
    /// that holds. Nothing says which buffer it is, so the smallest that is large enough counts.
    pub(super) fn ring_groups(&self, memory: &Memory<'_>) -> Option<usize> {
        if !self.may_use_ring || !self.resources.scratch_enabled {
            return None;
        }
        let wave_bytes = self.scratch_bytes * LANES as u32;
        let groups = |it: &Allocation<'_>| {
            let waves = it.bytes.checked_div(wave_bytes)?.checked_sub(1)?;
            Some(waves as usize / self.grid.waves_per_group() as usize).filter(|&it| it > 0)
        };
        memory
            .allocations()
            .filter(|it| it.writable)
            .filter_map(groups)
            .min()
    }

    /// Whether anything watches each instruction.
    pub(super) fn is_observed(&self) -> bool {
        self.options.checks.races || self.observers.tracer.is_some()
    }

    /// The registers that a wavefront starts with a value in.
    pub(super) fn initialized(&self) -> impl Iterator<Item = Register> {
        let (given, resources) = (&self.given, &self.resources);
        let system = (resources.user_sgpr_count..).zip(self.system_values([0; 5]));
        let sgprs = system.chain(given.sgprs.iter().copied());
        let vgprs = given.vgprs.iter().map(|&(number, _)| number);
        let first = self.wavefronts.as_ref().and_then(|all| all.first());
        let rows = first.map_or(resources.workitem_ids.min(3), |it| it.rows.len() as u32);
        let vgprs = vgprs.chain(0..rows.min(self.declared.vgprs.into()));
        (sgprs.map(|(number, _)| Register::sgpr(number as u16)))
            .chain(vgprs.map(|number| Register::vgpr(number as u16)))
            .chain(given.m0.map(|_| Register::M0))
            .chain([Register::EXEC])
    }

    fn system_values(&self, values: [u32; 5]) -> impl Iterator<Item = u32> {
        let resources = &self.resources;
        let [x, y, z] = resources.group_id;
        let enabled = match self.wavefronts {
            // A pixel shader's mask of primitives takes the place of the group's information.
            Some(_) => [
                false,
                false,
                false,
                self.parameter_offset.is_some(),
                resources.scratch_enabled,
            ],
            None => [x, y, z, resources.group_info, resources.scratch_enabled],
        };
        (values.into_iter().zip(enabled)).filter_map(|(value, on)| on.then_some(value))
    }

    /// Makes `wave` the wavefront `index` of `group`, about to start. Its group has this part of the scratch ring.
    pub(super) fn start(
        &self,
        wave: &mut Wave,
        group: &Group,
        index: u32,
        ring_part: u32,
        ids: &mut ItemIds,
        lds: &mut [u32],
    ) {
        wave.number = group.wave_number(index);
        wave.pc = self.entry;
        wave.mode = Mode::initial(&self.resources);
        wave.issued = 0;

        // No wavefront has the offset zero, so code that forgets to add it is found out.
        let wave_bytes = self.scratch_bytes * LANES as u32;
        let scratch_offset = wave_bytes
            * (ring_part * self.grid.waves_per_group() as u32 + index + 1)
            * u32::from(self.resources.scratch_enabled);
        wave.scratch.address = SCRATCH_ADDRESS + u64::from(scratch_offset);
        wave.scratch.words.clear();
        wave.scratch.words.resize(wave_bytes as usize / 4, JUNK);

        wave.scalars = Scalars::new();
        let inputs = self
            .wavefronts
            .as_ref()
            .map(|all| &all[wave.number as usize]);
        wave.scalars
            .set(Slot::EXEC, inputs.map_or(group.lanes(index), |it| it.live));
        wave.outputs.valid = wave.exec();
        wave.scalars.set(Slot::M0, self.given.m0.unwrap_or(0));
        let [x, y, z] = group.id;
        let mut info = u32::from(index == 0) << 31 | index << 6 | group.waves();
        if let Some((offset, inputs)) = self.parameter_offset.zip(inputs) {
            info = parameters::write(lds, offset, inputs);
            wave.primitive_mask = info;
        }
        let system = self.system_values([x, y, z, info, scratch_offset]);
        let system = (self.resources.user_sgpr_count..).zip(system);
        for (number, value) in system.chain(self.given.sgprs.iter().copied()) {
            wave.scalars.set(Slot(number as u8), value);
        }

        let ids = ids.of(group, index).iter();
        let mut ids = ids.take(self.resources.workitem_ids as usize);
        for vgpr in 0..self.declared.vgprs {
            let junk = const { &Lanes::splat(JUNK) };
            (wave.rows.get_mut(Row::vgpr(vgpr))).clone_from(ids.next().unwrap_or(junk));
        }
        for (vgpr, row) in (0..self.declared.vgprs).zip(inputs.iter().flat_map(|it| &it.rows)) {
            **wave.rows.get_mut(Row::vgpr(vgpr)) = *row;
        }
        for (vgpr, values) in &self.given.vgprs {
            let lanes = wave.rows.get_mut(Row::vgpr(*vgpr as u16)).iter_mut();
            for (lane, value) in lanes.zip(values.iter().cycle()) {
                *lane = *value;
            }
        }
    }
}

/// A work-group's wavefronts must all be resident in one compute unit.
fn check_fit(
    kernel: &KernelInfo,
    resources: &Resources,
    dispatch: &Dispatch,
    chip: Chip,
) -> Result<(), Error> {
    let items: u32 = dispatch.group.iter().product();
    let waves = items.div_ceil(LANES as u32);
    let (vgprs, most) = (Declared::new(resources).vgprs, chip.si().vgpr_share(waves));
    if u32::from(vgprs) > most {
        return Err(Error(format!(
            "`{}` declares {vgprs} VGPRs, but a work-group of {items} fits a compute unit only \
             with {most} or fewer; use smaller groups, or compile it for this size",
            kernel.name
        )));
    }
    Ok(())
}

/// What a driver would program for this kernel.
fn kernel_registers(
    info: &KernelInfo,
    (resources, user_sgprs): (Resources, UserSgprs),
    entry: &KernelEntry,
    grid: &Grid,
) -> InitialRegisters {
    let mut registers = InitialRegisters::new(resources);
    registers.resources.lds_bytes = info.lds_bytes.max(resources.lds_bytes);
    let stack = if info.dynamic_stack { DYNAMIC_STACK } else { 0 };
    let scratch = info.scratch_bytes.saturating_add(stack);
    registers.scratch_bytes = scratch;
    let counts = grid.group_counts();
    let pair = |value: u64| [value as u32, (value >> 32) as u32, 0, 0];
    let values = user_sgprs.iter().flat_map(|sgpr| {
        let words = match sgpr {
            UserSgpr::PrivateSegmentBuffer => BufferDescriptor::scratch(SCRATCH_ADDRESS).to_words(),
            UserSgpr::DispatchPtr => pair(entry.dispatch_packet),
            UserSgpr::QueuePtr => pair(entry.queue),
            UserSgpr::KernargSegmentPtr => pair(entry.kernarg),
            UserSgpr::DispatchId => pair(0),
            UserSgpr::FlatScratchInit => [0, scratch, 0, 0],
            UserSgpr::PrivateSegmentSize => [scratch; 4],
            UserSgpr::GroupCountX => [counts[0]; 4],
            UserSgpr::GroupCountY => [counts[1]; 4],
            UserSgpr::GroupCountZ => [counts[2]; 4],
        };
        words.into_iter().take(sgpr.dwords() as usize)
    });
    // llc enables values that it neither reads nor counts among its SGPRs.
    let declared = Declared::new(&resources).numbered_sgprs();
    let count = resources.user_sgpr_count.min(declared.into());
    registers.sgprs = (0..count).zip(values).collect();
    registers
}
