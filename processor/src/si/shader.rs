//! The code and the first SGPRs of each stage.

use std::sync::atomic::Ordering::Relaxed;

use wavestep_emulator::{InitialRegisters, State};
use wavestep_isa::si::Resources;
use wavestep_job::{Job, LANES};

use super::*;
use crate::host::{Done, Stage, invalid, unsupported};
use crate::packet::bits;
use crate::processor::Run;
use crate::registers::Field;
use crate::work::Bound;

const S_ENDPGM: u32 = 0xbf81_0000;
const USER_DATA_REGISTERS: u32 = 16;
const BORDER_COLORS: usize = 4096;

/// The shader of a stage, from the first of its two registers of each kind.
pub(super) fn bind<'a>(run: &Run<'a>, stage: Stage) -> Done<Bound<'a>> {
    let [program, resources, user_data, ring, borders] = match stage {
        Stage::Vertex => [
            SPI_SHADER_PGM_LO_VS,
            SPI_SHADER_PGM_RSRC1_VS,
            SPI_SHADER_USER_DATA_VS_0,
            WAVESIZE,
            TA_BC_BASE_ADDR,
        ],
        Stage::Pixel => [
            SPI_SHADER_PGM_LO_PS,
            SPI_SHADER_PGM_RSRC1_PS,
            SPI_SHADER_USER_DATA_PS_0,
            WAVESIZE,
            TA_BC_BASE_ADDR,
        ],
        Stage::Compute => [
            COMPUTE_PGM_LO,
            COMPUTE_PGM_RSRC1,
            COMPUTE_USER_DATA_0,
            COMPUTE_WAVESIZE,
            TA_CS_BC_BASE_ADDR,
        ],
    };
    let registers = run.registers();
    let get = |field: Field| registers.get(field);
    // Beyond scratch memory and the user SGPRs, each stage has fields of its own.
    let rsrc2 = get(resources.at(1))
        & if stage == Stage::Compute {
            u32::MAX
        } else {
            0x3f
        };
    let mut given = InitialRegisters::new(Resources::from_registers(
        run.processor.chip,
        get(resources),
        rsrc2,
    ));
    let user_sgprs = given.resources.user_sgpr_count;
    if user_sgprs > USER_DATA_REGISTERS {
        return invalid(format!("a shader has {user_sgprs} user SGPRs"));
    }
    given.sgprs = (0..user_sgprs)
        .map(|number| (number, get(user_data.at(number))))
        .collect();
    given.scratch_bytes =
        get(ring) * (1024 / LANES as u32) * u32::from(given.resources.scratch_enabled);
    given.may_use_ring = true;
    given.export_formats =
        u64::from(get(Z_EXPORT_FORMAT)) << 32 | u64::from(get(SPI_SHADER_COL_FORMAT));
    let entry = u64::from(bits(get(program.at(1)), 0, 8)) << 40 | registers.base(program);
    let code = run.memory.rest(entry);
    let length = code
        .iter()
        .position(|it| it.load(Relaxed) == S_ENDPGM)
        .unwrap_or(code.len());
    let mut bound = run.bind(stage, entry, length, State::Si(given));
    let colors = run
        .memory
        .rest(registers.base(borders))
        .as_chunks::<4>()
        .0
        .iter()
        .take(BORDER_COLORS);
    bound.dispatch.border_colors = colors
        .map(|color| color.each_ref().map(|it| it.load(Relaxed)))
        .collect();
    Ok(bound)
}

fn given<'b>(bound: &'b mut Bound<'_>) -> &'b mut InitialRegisters {
    match &mut bound.dispatch.state {
        State::Si(given) => given,
        State::R600(_) => unreachable!("this module has made it"),
    }
}

/// The shader and the grid of a dispatch whose work-groups end before these ids.
pub(crate) fn compute<'a>(run: &Run<'a>, ends: [u32; 3], initiator: u32) -> Done<(Bound<'a>, Job)> {
    const PARTIAL_TG_EN: u32 = 1 << 1;
    const FORCE_START_AT_000: u32 = 1 << 2;
    const ORDERED_APPEND_OR_THREAD_DIMENSIONS: u32 = 1 << 3 | 1 << 5;
    if initiator & ORDERED_APPEND_OR_THREAD_DIMENSIONS != 0 {
        return unsupported(format!(
            "a dispatch with COMPUTE_DISPATCH_INITIATOR = {initiator:#x}"
        ));
    }
    let mut bound = bind(run, Stage::Compute)?;
    let each = |field: Field, is_used: bool| {
        [0, 1, 2].map(|axis| run.registers().get(field.at(axis)) * u32::from(is_used))
    };
    let first = each(COMPUTE_START_X, initiator & FORCE_START_AT_000 == 0);
    let group = each(NUM_THREAD_FULL, true);
    let partial = each(NUM_THREAD_PARTIAL, initiator & PARTIAL_TG_EN != 0);
    let mut grid = [0; 3];
    for axis in 0..3 {
        let Some(items) = ends[axis]
            .saturating_sub(first[axis])
            .checked_mul(group[axis])
        else {
            return unsupported("a dispatch with 2^32 work-items or more on one axis");
        };
        let missing = if partial[axis] == 0 {
            0
        } else {
            group[axis].saturating_sub(partial[axis])
        };
        grid[axis] = items.saturating_sub(missing);
    }
    given(&mut bound).first_group = first;
    Ok((bound, Job::new(grid, group)))
}

/// Tells the next wavefront how many of its vertices to stream out, and where. Those SGPRs follow
/// the user's.
pub(crate) fn aim_streamout(run: &Run<'_>, vertex: &mut Bound<'_>, count: u32) {
    let registers = run.registers();
    let given = given(vertex);
    let user_sgprs = bits(registers.get(SPI_SHADER_PGM_RSRC2_VS), 1, 5);
    let control = registers.is_set(SO_EN).then_some([count << 16, 0]);
    let offsets = (0..)
        .zip(run.processor.streamout.0)
        .filter(|it| registers.is_set(SO_BASE_EN.nth(it.0)));
    given.sgprs.truncate(user_sgprs as usize);
    given
        .sgprs
        .extend((user_sgprs..).zip(control.into_iter().flatten().chain(offsets.map(|it| it.1))));
    given.resources.user_sgpr_count = given.sgprs.len() as u32;
}
