//! The first registers of code whose header, if it has any, leaves them to the driver.

use std::ops::Range;

use wavestep_emulator::{Dispatch, InitialRegisters, State, Window};
use wavestep_isa::object::Resources as Family;
use wavestep_isa::si::Resources;
use wavestep_job::Job;

use super::Target;
use crate::launch::Registers;
use crate::program::Function;
use crate::{Chip, Error};

/// On the R600 family, the fetch resource through which code reads its tables.
const CODE_RESOURCE: u8 = 2;

/// Starts `function` in `state`.
pub(super) fn dispatch(
    function: &Function<'_>,
    job: Job,
    mut state: State,
    target: &Target,
) -> Result<Dispatch, Error> {
    let program = function
        .placed
        .expect("a binary is placed before it is bound");
    let start = (program.first_instruction()).map_err(|why| Error::invalid(why.to_string()))?;
    if let State::R600(state) = &mut state {
        let (name, end) = ("the code object", target.area.end);
        state
            .windows
            .push((CODE_RESOURCE, Window { name, start, end }));
    }
    let entry = function
        .header
        .map_or(start, |it| program.address_of(it.entry));
    Ok(Dispatch::new(job, entry, state))
}

/// The SGPRs that are `given` words of the `table`, with those.
fn described(given: &Registers, table: &[u32]) -> impl Iterator<Item = (u32, u32)> {
    let words = |(first, words): &(u32, Range<u32>)| (*first..).zip(words.clone());
    let described = given.descriptors.iter().flat_map(words);
    described.map(|(number, at)| (number, table.get(at as usize).copied().unwrap_or(0)))
}

/// Writes the SGPRs that are `given` over `sgprs`, which grows to hold them.
pub(super) fn user_sgprs(given: &Registers, mut sgprs: Vec<u32>, table: &[u32]) -> Vec<u32> {
    for (number, value) in given.sgprs.iter().copied().chain(described(given, table)) {
        sgprs.resize(sgprs.len().max(number as usize + 1), 0);
        sgprs[number as usize] = value;
    }
    sgprs
}

/// The state for a shader with these user `sgprs`. Its header takes the place of the defaults.
pub(super) fn of_shader(
    given: &Registers,
    function: &Function<'_>,
    sgprs: &[u32],
    chip: Chip,
    dimensions: u16,
) -> Result<State, Error> {
    let mut state = state(given, chip, dimensions)?;
    match (&mut state, function.info().map(|it| (it, it.resources))) {
        (State::R600(state), Some((info, Family::R600(resources)))) => {
            state.resources = resources;
            state.scratch_bytes = info.scratch_bytes;
        }
        (State::Si(initial), Some((info, Family::Si(own, _)))) => {
            let (resources, user) = (&mut initial.resources, sgprs.len() as u32);
            // llc does not count the ids among the declared SGPRs.
            let ids = (own.user_sgpr_count.checked_sub(user)).unwrap_or(dimensions.into());
            *resources = Resources {
                sgprs: own.sgprs.max(user + 6),
                scratch_enabled: info.scratch_bytes > 0,
                // The offset into scratch memory follows the last id that is declared.
                group_id: [0, 1, 2].map(|axis| info.scratch_bytes == 0 || axis < ids),
                workitem_ids: 3,
                lds_bytes: info.lds_bytes,
                ..own
            };
            // llc leaves a vertex or pixel shader's mode to the driver.
            if !own.dx10_clamp && own.float_mode == 0 {
                let keeps_denormals = function
                    .ir()
                    .is_some_and(|it| !it.denormals_f32.flush_inputs);
                resources.dx10_clamp = true;
                resources.float_mode = if keeps_denormals { 0xf0 } else { 0xc0 };
            }
            initial.scratch_bytes = info.scratch_bytes;
        }
        _ => {}
    }
    if let State::Si(initial) = &mut state {
        initial.sgprs = (0..).zip(sgprs.iter().copied()).collect();
        initial.resources.user_sgpr_count = sgprs.len() as u32;
    }
    Ok(state)
}

/// The state for a launch of code with no header, on a grid of `dimensions`. `table` is empty unless
/// it binds something.
pub(super) fn of_words(
    given: &Registers,
    table: &[u32],
    chip: Chip,
    dimensions: u16,
) -> Result<State, Error> {
    if let Some(place) = given
        .place
        .as_ref()
        .filter(|_| !given.descriptors.is_empty() && table.is_empty())
    {
        return Err(Error::invalid(
            "only a draw, or a launch with `textures`, has a table of descriptors",
        )
        .at(place.clone()));
    }
    let mut given = given.clone();
    given
        .sgprs
        .extend(described(&given, table).collect::<Vec<_>>());
    state(&given, chip, dimensions)
}

fn state(given: &Registers, chip: Chip, dimensions: u16) -> Result<State, Error> {
    let (foreign, family) = if chip.is_r600_family() {
        (&given.si_name, "gfx6 and gfx7")
    } else {
        (&given.r600_name, "the R600 family")
    };
    if let Some(place) = foreign {
        let message = format!("this is for {family}, but the target is {chip}");
        return Err(Error::invalid(message).at(place.clone()));
    }
    if !chip.is_r600_family() {
        return Ok(State::Si(si_state(given, chip, dimensions)));
    }
    let mut state = given.r600.clone();
    if let Some(rsrc1) = given.rsrc1 {
        [state.resources.gprs, state.resources.stack_size, ..] = rsrc1.to_le_bytes();
    }
    state.resources.float_mode = given.rsrc2.unwrap_or(0) as u8;
    state.lds_bytes = given.lds_bytes.unwrap_or(0);
    state.scratch_bytes = given.scratch_bytes;
    Ok(State::R600(state.into()))
}

fn si_state(given: &Registers, chip: Chip, dimensions: u16) -> InitialRegisters {
    // Left to us: every register, and each dimension's group id after the last SGPR given.
    let mut initial = InitialRegisters::all(chip);
    let ends = given.sgprs.iter().map(|&(number, _)| number + 1);
    let ends = ends.chain(given.scratch_descriptor.map(|first| first + 4));
    let default = Resources {
        user_sgpr_count: ends.max().unwrap_or(0).min(16),
        group_id: [0, 1, 2].map(|axis| axis < dimensions),
        workitem_ids: dimensions.into(),
        scratch_enabled: given.scratch_bytes > 0,
        ..initial.resources
    };
    let rsrc1 = given.rsrc1.unwrap_or(default.rsrc1());
    let rsrc2 = given.rsrc2.unwrap_or(default.rsrc2(chip));
    initial.resources = Resources::from_registers(chip, rsrc1, rsrc2);
    initial.resources.lds_bytes = given.lds_bytes.unwrap_or(initial.resources.lds_bytes);
    initial.sgprs.clone_from(&given.sgprs);
    initial.vgprs.clone_from(&given.vgprs);
    initial.m0 = given.m0;
    initial.scratch_bytes = given.scratch_bytes;
    initial.scratch_descriptor = given.scratch_descriptor;
    initial.may_use_ring = true;
    initial
}
