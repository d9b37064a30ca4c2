//! Checks a dispatch, and gives each wavefront its first registers.

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;

use wavestep_isa::Chip;
use wavestep_isa::si::{BufferDescriptor, Register};
use wavestep_job::addresses::SCRATCH;
use wavestep_job::{Group, Queue, Region};

use super::mode::Mode;
use super::wave::{Declared, JUNK, Row, Scalars, Slot, Wave};
use super::worker::Worker;
use super::{parameters, timing};
use crate::check::excuses::Excuses;
use crate::device::code_cache::CodeCache;
use crate::device::launch::{self, Launch};
use crate::exec::ids::ItemIds;
use crate::exec::lanes::{LANES, Lanes};
use crate::exec::scheduler::{Run, Scheduler};
use crate::native::Host;
use crate::{Approximations, Dispatch, Error, InitialRegisters};

/// A wavefront's scratch memory is counted in KiB, in a field of 13 bits.
const SCRATCH_GRANULE: u32 = 1024 / LANES as u32;
const MAX_SCRATCH: u32 = 0x1fff * SCRATCH_GRANULE;

/// All that a block's translation may depend on, beside its words and MODE.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub(super) chip: Chip,
    pub(super) declared: Declared,
    pub(super) approximations: Approximations,
    pub(super) portable: bool,
    pub(super) host: Option<Host>,
    pub(super) checks_unconfirmed: bool,
    /// Whether anything watches each instruction.
    pub(super) is_observed: bool,
    pub(super) is_stepped: bool,
    pub(super) is_draw: bool,
    /// Whether the source may leave any export undefined.
    pub(super) may_export_anything: bool,
    /// Whether a work-group has several wavefronts.
    pub(super) has_peers: bool,
}

/// All that is fixed for one launch.
pub(crate) struct Setup<'a> {
    pub(super) launch: Launch<'a>,
    pub(super) variant: Variant,
    /// Rounded up as the hardware allocates it.
    pub(super) lds_bytes: u32,
    entry: u64,
    /// The registers that are not ids. They override the ids.
    given: InitialRegisters,
    pub(super) scratch_bytes: u32,
    /// For a pixel shader, where its parameters lie in LDS.
    parameter_offset: Option<u32>,
}

impl launch::Setup for Setup<'_> {
    fn launch(&self) -> &Launch<'_> {
        &self.launch
    }

    /// Nothing says which buffer is the ring, so the smallest that is large enough counts.
    fn ring_groups(&self) -> Option<usize> {
        if !self.given.may_use_ring || !self.given.resources.scratch_enabled {
            return None;
        }
        let wave_bytes = self.scratch_bytes * LANES as u32;
        let groups = |it: &Region<'_>| {
            let waves = it.bytes.checked_div(wave_bytes)?.checked_sub(1)?;
            Some(waves as usize / self.launch.grid.waves_per_group as usize).filter(|&it| it > 0)
        };
        let regions = self.launch.memory.regions().iter();
        regions.filter(|it| it.writable).filter_map(groups).min()
    }

    fn share<'a>(
        &'a self,
        queue: &'a Queue,
        code: &'a RefCell<CodeCache>,
        most: usize,
    ) -> Box<dyn Run + 'a> {
        let most = most.min(timing::needs(self).resident_groups(self.launch.chip));
        let has_ring = self.ring_groups().is_some();
        let worker = move || {
            Worker::new(
                self,
                code,
                self.launch.residents.fetch_add(has_ring.into(), Relaxed),
            )
        };
        Box::new(Scheduler::new(&self.launch, queue, most, worker))
    }
}

impl<'a> Setup<'a> {
    pub fn new(
        launch: Launch<'a>,
        dispatch: &Dispatch,
        given: &InitialRegisters,
    ) -> Result<Self, Error> {
        let mut given = given.clone();
        let own_scratch = BufferDescriptor::scratch(SCRATCH).to_words();
        if let Some(first) = given.scratch_descriptor {
            let numbers = (0..4).map(|dword| first.saturating_add(dword));
            given.sgprs.extend(numbers.zip(own_scratch));
        }
        let is_own = |[low, high]: &[(u32, u32); 2]| [low.1, high.1] == own_scratch[..2];
        given.may_use_ring &= !given.sgprs.array_windows().any(is_own);
        let (info, options) = (launch.chip.info(), launch.options);
        let mut lds = dispatch.job.lds_bytes.max(given.resources.lds_bytes);
        launch.check_limit("LDS for each group", lds, info.lds_bytes)?;
        let wavefronts = launch.wavefronts.as_deref().unwrap_or_default();
        let has_pixels = wavefronts.iter().any(|inputs| !inputs.quads.is_empty());
        let parameter_offset = has_pixels.then(|| parameters::offset(lds));
        lds = parameter_offset.map_or(lds, |offset| offset + parameters::bytes(wavefronts));
        launch.check_limit("LDS for each group", lds, info.lds_bytes)?;
        launch.check_limit(
            "scratch for each work-item",
            given.scratch_bytes,
            MAX_SCRATCH,
        )?;
        let setup = Self {
            variant: Variant {
                chip: launch.chip,
                declared: Declared::new(&given.resources),
                approximations: options.approximations,
                portable: options.portable,
                host: Host::new(options).filter(|_| !launch.is_stepped),
                checks_unconfirmed: options.checks.unconfirmed,
                is_observed: options.checks.races || launch.tracer.is_some(),
                is_stepped: launch.is_stepped,
                is_draw: launch.wavefronts.is_some(),
                may_export_anything: Excuses::new(&launch).cover_everything(),
                has_peers: launch.grid.waves_per_group > 1,
            },
            launch,
            lds_bytes: lds.next_multiple_of(info.lds_granule),
            entry: dispatch.entry,
            scratch_bytes: given.scratch_bytes.next_multiple_of(SCRATCH_GRANULE),
            given,
            parameter_offset,
        };
        setup.check_given()?;
        Ok(setup)
    }

    fn check_given(&self) -> Result<(), Error> {
        let user = self.given.resources.user_sgpr_count;
        if user > 31 {
            return Err(Error(format!("{user} user SGPRs are too many")));
        }
        let sgprs = self.given.sgprs.iter().map(|(number, _)| number);
        let sgprs = sgprs.map(|&number| ('s', number, self.variant.declared.numbered_sgprs()));
        let vgprs = self.given.vgprs.iter().map(|(number, _)| number);
        let vgprs = vgprs.map(|&number| ('v', number, self.variant.declared.vgprs));
        let mut all = sgprs.chain(vgprs);
        match all.find(|&(_, number, count)| number >= count.into()) {
            Some((file, number, count)) => Err(Error(format!(
                "{file}{number} is given a value, but only {count} are declared"
            ))),
            None => Ok(()),
        }
    }

    /// The registers that a wavefront starts with a value in.
    pub(super) fn initialized(&self) -> impl Iterator<Item = Register> {
        let (given, resources) = (&self.given, &self.given.resources);
        let system = (resources.user_sgpr_count..).zip(self.system_values([0; 5]));
        let sgprs = system.chain(given.sgprs.iter().copied());
        let vgprs = given.vgprs.iter().map(|&(number, _)| number);
        let first = self.launch.wavefronts.as_ref().and_then(|all| all.first());
        let rows = first.map_or(resources.workitem_ids.min(3), |it| it.rows.len() as u32);
        let vgprs = vgprs.chain(0..rows.min(self.variant.declared.vgprs.into()));
        (sgprs.map(|(number, _)| Register::sgpr(number as u16)))
            .chain(vgprs.map(|number| Register::vgpr(number as u16)))
            .chain(given.m0.map(|_| Register::M0))
            .chain([Register::EXEC])
    }

    fn system_values(&self, values: [u32; 5]) -> impl Iterator<Item = u32> {
        let resources = &self.given.resources;
        let [x, y, z] = resources.group_id;
        let enabled = match self.launch.wavefronts {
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
        wave.number = group.first_wave + u64::from(index);
        wave.pc = self.entry;
        wave.mode = Mode::initial(&self.given.resources);
        wave.issued = 0;
        wave.clock = self.given.clock;
        wave.export_formats = self.given.export_formats;
        wave.trap_status = 0;
        wave.ticket = None;
        wave.outputs = Default::default();

        // No wavefront has the offset zero, so code that forgets to add it is found out.
        let wave_bytes = self.scratch_bytes * LANES as u32;
        let scratch_offset = wave_bytes
            * (ring_part * self.launch.grid.waves_per_group as u32 + index + 1)
            * u32::from(self.given.resources.scratch_enabled);
        wave.scratch.address = SCRATCH + u64::from(scratch_offset);
        wave.scratch.words.clear();
        wave.scratch.words.resize(wave_bytes as usize / 4, JUNK);

        wave.scalars = Scalars::new();
        wave.scalars
            .set(Slot::SCRATCH_ADDRESS, wave.scratch.address);
        let inputs = self
            .launch
            .wavefronts
            .as_ref()
            .map(|all| &all[wave.number as usize]);
        wave.scalars
            .set(Slot::EXEC, inputs.map_or(group.lanes(index), |it| it.live));
        wave.outputs.valid = wave.exec();
        wave.scalars.set(Slot::M0, self.given.m0.unwrap_or(0));
        let [x, y, z] = [0, 1, 2].map(|it| group.id[it].wrapping_add(self.given.first_group[it]));
        let mut info = u32::from(index == 0) << 31 | index << 6 | group.waves();
        if let Some((offset, inputs)) = self.parameter_offset.zip(inputs) {
            info = parameters::write(lds, offset, inputs);
            wave.primitive_mask = info;
        }
        let system = self.system_values([x, y, z, info, scratch_offset]);
        let system = (self.given.resources.user_sgpr_count..).zip(system);
        for (number, value) in system.chain(self.given.sgprs.iter().copied()) {
            wave.scalars.set(Slot(number as u8), value);
        }

        let ids = ids.of(group, index).iter();
        let mut ids = ids.take(self.given.resources.workitem_ids as usize);
        for vgpr in 0..self.variant.declared.vgprs {
            let junk = const { &Lanes::splat(JUNK) };
            (wave.rows.get_mut(Row::vgpr(vgpr))).clone_from(ids.next().unwrap_or(junk));
        }
        for (vgpr, row) in
            (0..self.variant.declared.vgprs).zip(inputs.iter().flat_map(|it| &it.rows))
        {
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
