//! The registers of the R600 family, and what they say of a dispatch or a draw.
//!
//! Where the generations differ, the first address is Evergreen's.

mod draw;
mod exports;
mod fast_clear;
mod packets;
mod resources;
mod shader;
mod targets;

pub(crate) use draw::draw;
pub(crate) use exports::{stream_out, test_alpha};
pub(crate) use packets::{Borders, context_offset, gds_packets};
pub(crate) use shader::compute;

use crate::registers::{Registers, registers};

/// Whether the chip is older than Evergreen.
fn is_early(registers: &Registers) -> bool {
    registers.chip().predates_evergreen()
}

// Those that every generation has.
registers! {
    DB_RENDER_CONTROL = 0x28000, R600 | R700 => 0x28d0c { DEPTH_AND_STENCIL_COPY: 2 + 2, COPY_SAMPLE: 8 + 3 }
    DB_DEPTH_VIEW = 0x28008, R600 | R700 => 0x28004 { DEPTH_SLICE_START: 0 + 11, DEPTH_SLICE_MAX: 13 + 11 }
    DB_RENDER_OVERRIDE = 0x2800c, R600 | R700 => 0x28d10 { DISABLE_VIEWPORT_CLAMP: 16 + 1 }
    SQ_ALU_CONST_BUFFER_SIZE_PS_0 = 0x28140 {}
    SQ_ALU_CONST_BUFFER_SIZE_VS_0 = 0x28180 {}
    SX_ALPHA_TEST_CONTROL = 0x28410 { ALPHA_FUNC: 0 + 3, ALPHA_TEST_ENABLE: 3 + 1, ALPHA_TEST_BYPASS: 8 + 1 }
    SX_ALPHA_REF = 0x28438 {}
    SPI_VS_OUT_ID_0 = 0x2861c, R600 | R700 => 0x28614 { OUT_SEMANTIC: 0 + 8 }
    SPI_PS_INPUT_CNTL_0 = 0x28644 {
        SEMANTIC: 0 + 8, SEL_CENTROID: 11 + 1, SEL_LINEAR: 12 + 1, CYL_WRAP: 13 + 4, SEL_SAMPLE: 18 + 1,
    }
    SPI_VS_OUT_CONFIG = 0x286c4 { VS_PER_COMPONENT: 0 + 1, VS_EXPORT_COUNT: 1 + 5 }
    SPI_PS_IN_CONTROL_0 = 0x286cc {
        NUM_INTERP: 0 + 6, POSITION_ENA: 8 + 1, POSITION_CENTROID: 9 + 1, POSITION_ADDR: 10 + 5, PARAM_GEN: 15 + 4,
        POSITION_SAMPLE: 30 + 1,
    }
    SPI_PS_IN_CONTROL_1 = 0x286d0 {
        GEN_INDEX_PIX: 0 + 1, FRONT_FACE_ENA: 8 + 1, FRONT_FACE_CHAN: 9 + 2, FRONT_FACE_ALL_BITS: 11 + 1,
        FRONT_FACE_ADDR: 12 + 5, FIXED_PT_POSITION_ENA: 24 + 1, FIXED_PT_POSITION_ADDR: 25 + 5, POSITION_ULC: 30 + 1,
    }
    DB_DEPTH_CONTROL = 0x28800 { STENCIL_OPS: 11 + 9, STENCIL_OPS_BF: 23 + 9 }
    DB_SHADER_CONTROL = 0x2880c { KILL_ENABLE: 6 + 1, DEPTH_BEFORE_SHADER: 15 + 1 }
    SQ_PGM_START_PS = 0x28840 {}
    SQ_PGM_RESOURCES_PS = 0x28844, R600 | R700 => 0x28850 {}
    SQ_PGM_START_VS = 0x2885c, R600 | R700 => 0x28858 {}
    SQ_PGM_RESOURCES_VS = 0x28860, R600 | R700 => 0x28868 {}
    SQ_PGM_START_FS = 0x288a4, R600 | R700 => 0x28894 {}
    SQ_VSTMP_RING_ITEMSIZE = 0x28910, R600 | R700 => 0x288b8 {}
    SQ_PSTMP_RING_ITEMSIZE = 0x28914, R600 | R700 => 0x288bc {}
    SQ_ALU_CONST_CACHE_PS_0 = 0x28940 {}
    SQ_ALU_CONST_CACHE_VS_0 = 0x28980 {}
    PA_SC_MODE_CNTL = 0x28a48, R600 | R700 => 0x28a4c {
        MSAA_ENABLE: 0 + 1, VPORT_SCISSOR_ENABLE: 1 + 1, LINE_STIPPLE_ENABLE: 2 + 1, R700_VPORT_SCISSOR_ENABLE: 22 + 1,
    }
    VGT_STRMOUT_BUFFER_BASE_0 = 0x28ad8 {}
    CB_COLOR0_BASE = 0x28c60, R600 | R700 => 0x28040 {}
    CB_COLOR0_VIEW = 0x28c6c, R600 | R700 => 0x28080 { SLICE_START: 0 + 11, SLICE_MAX: 13 + 11 }
    CB_COLOR0_INFO = 0x28c70, R600 | R700 => 0x280a0 { ENDIAN: 0 + 2, FORMAT: 2 + 6, NUMBER_TYPE: 12 + 3 }
    SQ_RESOURCE_0 = 0x30000, R600 | R700 => 0x38000 {}
    SQ_LOOP_CONST_0 = 0x3a200, R600 | R700 => 0x3e200 {}
    SQ_BOOL_CONST_0 = 0x3a500, R600 | R700 => 0x3e380 {}
    SQ_TEX_SAMPLER_0 = 0x3c000 {}
    SQ_VTX_BASE_VTX_LOC = 0x3cff0 {}
    SQ_VTX_START_INST_LOC = 0x3cff4 {}
}

/// Those of R600 and R700 alone.
mod early {
    /// The mode of the colour block that resolves target 0 into target 1.
    pub const RESOLVE: u32 = 7;

    crate::registers::registers! {
        SQ_CONFIG = 0x8c00 { DX9_CONSTS: 2 + 1 }
        TA_CNTL_AUX = 0x9508 { DISABLE_CUBE_WRAP: 0 + 1 }
        TD_PS_SAMPLER0_BORDER_RED = 0xa400 {}
        DB_DEPTH_SIZE = 0x28000 { DEPTH_PITCH_TILE_MAX: 0 + 10, DEPTH_SLICE_TILE_MAX: 10 + 20 }
        DB_DEPTH_BASE = 0x2800c {}
        DB_DEPTH_INFO = 0x28010 { DEPTH_FORMAT: 0 + 3, TILE_SURFACE_ENABLE: 25 + 1 }
        CB_COLOR0_SIZE = 0x28060 { PITCH_TILE_MAX: 0 + 10, SLICE_TILE_MAX: 10 + 20 }
        CB_COLOR0_INFO = 0x280a0 { COMP_SWAP: 16 + 2, TILE_MODE: 18 + 2, BLEND_BYPASS: 22 + 1 }
        CB_BLEND_CONTROL = 0x28804 {}
        CB_COLOR_CONTROL = 0x28808 {
            FOG_ENABLE: 0 + 1, MULTIWRITE_ENABLE: 1 + 1, PER_MRT_BLEND: 7 + 1, TARGET_BLEND_ENABLE: 8 + 1,
        }
        PA_SC_MODE_CNTL = 0x28a4c { PS_ITER_SAMPLE: 17 + 1 }
    }
}

/// Those of Evergreen and Cayman alone.
mod late {
    /// The mode of the colour block that resolves target 0 into target 1.
    pub const RESOLVE: u32 = 3;

    crate::registers::registers! {
        VGT_COMPUTE_START_X = 0x899c {}
        TD_PS_BORDER_COLOR_INDEX = 0xa400 {}
        DB_Z_INFO = 0x28040 { Z_FORMAT: 0 + 2, TILE_SURFACE_ENABLE: 29 + 1 }
        DB_STENCIL_INFO = 0x28044 { STENCIL_FORMAT: 0 + 1 }
        DB_DEPTH_VIEW = 0x28008 { READ_ONLY: 24 + 1 }
        DB_Z_READ_BASE = 0x28048 {}
        DB_STENCIL_READ_BASE = 0x2804c {}
        DB_DEPTH_SIZE = 0x28058 { DEPTH_PITCH_TILE_MAX: 0 + 11 }
        DB_DEPTH_SLICE = 0x2805c { DEPTH_SLICE_TILE_MAX: 0 + 22 }
        SPI_BARYC_CNTL = 0x286e0 {
            PERSP_CENTER_ENA: 0 + 2, PERSP_CENTROID_ENA: 4 + 2, PERSP_SAMPLE_ENA: 8 + 2, PERSP_PULL_MODEL_ENA: 12 + 2,
            LINEAR_CENTER_ENA: 16 + 2, LINEAR_CENTROID_ENA: 20 + 2, LINEAR_SAMPLE_ENA: 24 + 2,
        }
        SPI_COMPUTE_NUM_THREAD_X = 0x286ec {}
        GDS_APPEND_COUNT_0 = 0x2872c {}
        CB_BLEND0_CONTROL = 0x28780 { BLEND_ENABLE: 30 + 1 }
        SQ_LSTMP_RING_ITEMSIZE = 0x28830 {}
        SQ_PGM_START_LS = 0x288d0 {}
        SQ_PGM_RESOURCES_LS = 0x288d4 {}
        SQ_LDS_ALLOC = 0x288e8 { LDS_SIZE: 0 + 14 }
        PA_SC_MODE_CNTL_1 = 0x28a4c { PS_ITER_SAMPLE: 16 + 1 }
        VGT_SHADER_STAGES_EN = 0x28b54 { LS_EN: 0 + 2 }
        CB_IMMED0_BASE = 0x28b9c {}
        CB_COLOR0_PITCH = 0x28c64 { PITCH_TILE_MAX: 0 + 11 }
        CB_COLOR0_SLICE = 0x28c68 { SLICE_TILE_MAX: 0 + 22 }
        CB_COLOR0_INFO = 0x28c70 {
            COMP_SWAP: 15 + 2, FAST_CLEAR: 17 + 1, BLEND_BYPASS: 20 + 1, SOURCE_FORMAT: 24 + 2, RAT: 26 + 1, RESOURCE_TYPE: 27 + 3,
        }
        CB_COLOR0_ATTRIB = 0x28c74 { FORCE_DST_ALPHA_1: 31 + 1 }
        CB_COLOR0_DIM = 0x28c78 { SIDE_MAX: 0 + 16 }
        CB_COLOR0_CMASK = 0x28c7c {}
        CB_COLOR0_CMASK_SLICE = 0x28c80 { CMASK_TILE_MAX: 0 + 14 }
        CB_COLOR0_CLEAR_WORD0 = 0x28c8c {}
        SQ_ALU_CONST_CACHE_LS_0 = 0x28f40 {}
        SQ_ALU_CONST_BUFFER_SIZE_LS_0 = 0x28fc0 {}
    }
}
