//! `.AMDGPU.config` for the R600 family: pairs of a register's address and its value, a run of them
//! for each function.

use super::{KernelInfo, Resources};
use crate::r600::{self, Stage};
use crate::{Chip, Generation};

const DB_SHADER_CONTROL: u32 = 0x2880c;
const KILL_ENABLE: u32 = 1 << 6;
/// In dwords. Only kernels have it.
const SQ_LDS_ALLOC: u32 = 0x288e8;

/// Before Evergreen. The first has the count of parameters and the position's register.
const SPI_PS_IN_CONTROL: [u32; 2] = [0x286cc, 0x286d0];
const SPI_PS_INPUT_CNTL_0: u32 = 0x28644;
const FLAT_SHADE: u32 = 10;
const SEL_LINEAR: u32 = 12;

/// The addresses of one stage's registers.
struct Registers {
    stage: Stage,
    /// `SQ_PGM_RESOURCES`, which starts a run. Since Evergreen `SQ_PGM_RESOURCES_2` is the next.
    resources: u32,
    /// `SQ_*TMP_RING_ITEMSIZE`: the dwords of scratch for each work-item.
    scratch: u32,
}

const fn row(stage: Stage, resources: u32, scratch: u32) -> Registers {
    Registers {
        stage,
        resources,
        scratch,
    }
}

/// llc gives the vertex stage whatever is not a pixel shader.
const EARLY: &[Registers] = &[
    row(Stage::Vertex, 0x28868, 0x288b8),
    row(Stage::Pixel, 0x28850, 0x288bc),
];
const LATE: &[Registers] = &[
    row(Stage::Compute, 0x288d4, 0x28830),
    row(Stage::Vertex, 0x28860, 0x28910),
    row(Stage::Geometry, 0x28878, 0x2890c),
    row(Stage::Pixel, 0x28844, 0x28914),
];

fn stages(chip: Chip) -> &'static [Registers] {
    if chip.generation() >= Generation::Evergreen {
        LATE
    } else {
        EARLY
    }
}

/// What each function needs, in order.
pub(super) fn read(pairs: &[[u32; 2]], chip: Chip) -> Vec<Option<KernelInfo>> {
    let started_by = |key: u32| stages(chip).iter().find(|it| it.resources == key);
    let runs = pairs.chunk_by(|_, next| started_by(next[0]).is_none());
    let read_run = |run: &[[u32; 2]]| {
        let value = |key: u32| run.iter().find(|pair| pair[0] == key).map(|pair| pair[1]);
        let (registers, lds) = (started_by(run[0][0])?, value(SQ_LDS_ALLOC));
        let [gprs, stack_size, ..] = run[0][1].to_le_bytes();
        let control = value(SPI_PS_IN_CONTROL[0]);
        let flags = |bit: u32| {
            let of = |input: u32| value(SPI_PS_INPUT_CNTL_0 + 4 * input).unwrap_or(0) >> bit & 1;
            (0..32).fold(0, |all, input| all | of(input) << input)
        };
        let resources = r600::Resources {
            inputs: r600::PixelInputs {
                recorded: control.is_some(),
                count: control.map_or(0, |bits| (bits >> 10 & 0x1f) as u8),
                flat: flags(FLAT_SHADE),
                linear: flags(SEL_LINEAR),
            },
            stage: lds.map_or(registers.stage, |_| Stage::Compute),
            gprs,
            stack_size,
            float_mode: value(registers.resources + 4).unwrap_or(0) as u8,
            kills: value(DB_SHADER_CONTROL).unwrap_or(0) & KILL_ENABLE != 0,
        };
        let mut info = KernelInfo::new("", Resources::R600(resources));
        info.lds_bytes = lds.unwrap_or(0).saturating_mul(4);
        info.scratch_bytes = value(registers.scratch).unwrap_or(0).saturating_mul(4);
        Some(info)
    };
    runs.map(read_run).collect()
}

/// The run that llc would write, then the registers that it never sets, where they are not zero.
pub(crate) fn write(info: &KernelInfo, resources: r600::Resources, chip: Chip) -> Vec<u8> {
    let own = stages(chip).iter().find(|it| it.stage == resources.stage);
    let registers = own.unwrap_or(&stages(chip)[0]);
    let counts = u32::from_le_bytes([resources.gprs, resources.stack_size, 0, 0]);
    let has_mode = resources.float_mode != 0 && chip.can_keep_denormals();
    let pairs = [
        (true, [registers.resources, counts]),
        (
            true,
            [DB_SHADER_CONTROL, u32::from(resources.kills) * KILL_ENABLE],
        ),
        (
            resources.stage == Stage::Compute,
            [SQ_LDS_ALLOC, info.lds_bytes.div_ceil(4)],
        ),
        (
            has_mode,
            [registers.resources + 4, resources.float_mode.into()],
        ),
        (
            info.scratch_bytes != 0,
            [registers.scratch, info.scratch_bytes.div_ceil(4)],
        ),
    ];
    let pairs = pairs.into_iter().filter(|it| it.0).map(|it| it.1);
    let inputs = resources
        .inputs
        .recorded
        .then(|| interpolator(resources.inputs));
    let words = pairs.chain(inputs.into_iter().flatten()).flatten();
    words.flat_map(u32::to_le_bytes).collect()
}

fn interpolator(inputs: r600::PixelInputs) -> impl Iterator<Item = [u32; 2]> {
    // The position counts among the values that are interpolated.
    let count = u32::from(inputs.count);
    let controls = [
        (count + 1) | 1 << 8 | count << 10,
        1 << 8 | (count + 1) << 12,
    ];
    let each = (0..count.min(32)).map(move |input| {
        let [flat, linear] = [inputs.flat, inputs.linear].map(|bits| bits >> input & 1);
        let value = input | flat << FLAT_SHADE | linear << SEL_LINEAR;
        [SPI_PS_INPUT_CNTL_0 + 4 * input, value]
    });
    let controls = SPI_PS_IN_CONTROL.into_iter().zip(controls);
    controls.map(<[u32; 2]>::from).chain(each)
}
