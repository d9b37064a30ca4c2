//! The code, the constants and the samplers of each stage.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use wavestep_emulator::{ShaderState, State};
use wavestep_isa::Chip;
use wavestep_isa::r600::{self, Cf, Resources};
use wavestep_job::Job;

use super::*;
use crate::host::{Done, Stage, unsupported};
use crate::packet::bits;
use crate::processor::Run;
use crate::registers::Field;
use crate::work::Bound;

const CONSTANT_BUFFERS: u8 = 16;
/// A constant buffer's size counts in lines of sixteen constants.
const LINE_DWORDS: usize = 64;
const LOOP_CONSTANTS: u32 = 32;
pub(super) const SAMPLERS: u32 = 18;

/// The registers of one stage.
struct StageRegisters {
    stage: r600::Stage,
    /// Its place in the arrays of samplers, border colours, loop constants and booleans.
    unit: u32,
    start: Field,
    resources: Field,
    scratch: Field,
    constant_base: Field,
    constant_size: Field,
}

impl StageRegisters {
    fn of(stage: Stage) -> Self {
        match stage {
            Stage::Pixel => Self {
                stage: r600::Stage::Pixel,
                unit: 0,
                start: SQ_PGM_START_PS,
                resources: SQ_PGM_RESOURCES_PS,
                scratch: SQ_PSTMP_RING_ITEMSIZE,
                constant_base: SQ_ALU_CONST_CACHE_PS_0,
                constant_size: SQ_ALU_CONST_BUFFER_SIZE_PS_0,
            },
            Stage::Vertex => Self {
                stage: r600::Stage::Vertex,
                unit: 1,
                start: SQ_PGM_START_VS,
                resources: SQ_PGM_RESOURCES_VS,
                scratch: SQ_VSTMP_RING_ITEMSIZE,
                constant_base: SQ_ALU_CONST_CACHE_VS_0,
                constant_size: SQ_ALU_CONST_BUFFER_SIZE_VS_0,
            },
            Stage::Compute => Self {
                stage: r600::Stage::Compute,
                unit: 5,
                start: late::SQ_PGM_START_LS,
                resources: late::SQ_PGM_RESOURCES_LS,
                scratch: late::SQ_LSTMP_RING_ITEMSIZE,
                constant_base: late::SQ_ALU_CONST_CACHE_LS_0,
                constant_size: late::SQ_ALU_CONST_BUFFER_SIZE_LS_0,
            },
        }
    }
}

pub(super) fn bind<'a>(run: &Run<'a>, stage: Stage) -> Done<Bound<'a>> {
    let registers = run.registers();
    let own = StageRegisters::of(stage);
    let get = |field: Field| registers.get(field);
    let mut state = ShaderState::new(Resources {
        stage: own.stage,
        gprs: get(own.resources) as u8,
        stack_size: bits(get(own.resources), 8, 8) as u8,
        float_mode: if is_early(registers) {
            0
        } else {
            get(own.resources.at(1)) as u8
        },
        kills: stage == Stage::Pixel && registers.is_set(KILL_ENABLE),
        ..Resources::default()
    });
    state.scratch_bytes = 4 * bits(get(own.scratch), 0, 15);
    state.booleans = get(SQ_BOOL_CONST_0.at(own.unit));
    state.loop_constants =
        std::array::from_fn(|at| get(SQ_LOOP_CONST_0.at(LOOP_CONSTANTS * own.unit + at as u32)));
    for bank in 0..CONSTANT_BUFFERS {
        let dwords = LINE_DWORDS * bits(get(own.constant_size.at(bank.into())), 0, 9) as usize;
        let words = run
            .memory
            .rest(registers.base(own.constant_base.at(bank.into())));
        state.constant_buffers.push((
            bank,
            words
                .iter()
                .take(dwords)
                .map(|it| it.load(Relaxed))
                .collect(),
        ));
    }
    let sampler = |number: u32| {
        let [first, second, third] =
            [0, 1, 2].map(|at| get(SQ_TEX_SAMPLER_0.at(3 * (SAMPLERS * own.unit + number) + at)));
        (number as u8, [first, second, third, 0])
    };
    state.has_normalized_borders = true;
    state.cubes_have_seams = is_early(registers) && registers.is_set(early::DISABLE_CUBE_WRAP);
    state.samplers = (0..SAMPLERS).map(sampler).collect();
    if stage == Stage::Vertex {
        state.fetch_shader = Some(registers.base(SQ_PGM_START_FS));
        state.index_offsets = [SQ_VTX_BASE_VTX_LOC, SQ_VTX_START_INST_LOC].map(get);
    } else if stage == Stage::Compute {
        state.lds_bytes = 4 * get(late::LDS_SIZE);
    }
    resources::bind(run, stage, &mut state)?;
    let entry = registers.base(own.start);
    let mut bound = run.bind(
        stage,
        entry,
        length(run.memory.rest(entry), registers.chip()),
        State::R600(state.into()),
    );
    bound.dispatch.border_colors = run.processor.borders.of_unit(registers, own.unit);
    Ok(bound)
}

/// The dwords of the program that `code` starts with, to the end of its last clause.
fn length(code: &[AtomicU32], chip: Chip) -> usize {
    /// Zeros are NOPs, so a program with no end would be followed through all its buffer.
    const MAX_SLOTS: usize = 1 << 16;
    let mut slot = 0;
    let mut end = 0;
    while slot < MAX_SLOTS {
        let words = Vec::from_iter(
            code.iter()
                .skip(2 * slot)
                .take(4)
                .map(|it| it.load(Relaxed)),
        );
        let Ok(cf) = Cf::decode(&words, chip) else {
            break;
        };
        slot += cf.size();
        end = end.max(match cf {
            Cf::Alu(clause) => clause.address as usize + usize::from(clause.count),
            Cf::Fetch(clause) => clause.address as usize + 2 * usize::from(clause.count),
            _ => 0,
        });
        if cf.ends_program() {
            break;
        }
    }
    2 * end.max(slot)
}

/// The shader and the grid of a dispatch with so many work-groups.
pub(crate) fn compute<'a>(run: &mut Run<'a>, counts: [u32; 3]) -> Done<(Bound<'a>, Job)> {
    packets::swap_contexts(&mut run.processor.registers)?;
    let dispatch = in_own_context(run, counts);
    packets::swap_contexts(&mut run.processor.registers)?;
    dispatch
}

fn in_own_context<'a>(run: &Run<'a>, counts: [u32; 3]) -> Done<(Bound<'a>, Job)> {
    let registers = run.registers();
    registers.refuse(&[0, 1, 2].map(|axis| {
        (
            late::VGT_COMPUTE_START_X.at(axis),
            "work-groups that do not start at zero",
        )
    }))?;
    let group = [0, 1, 2].map(|axis| registers.get(late::SPI_COMPUTE_NUM_THREAD_X.at(axis)));
    let [Some(x), Some(y), Some(z)] = [0, 1, 2].map(|axis| counts[axis].checked_mul(group[axis]))
    else {
        return unsupported("a dispatch with 2^32 work-items or more on one axis");
    };
    Ok((bind(run, Stage::Compute)?, Job::new([x, y, z], group)))
}
