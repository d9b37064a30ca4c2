//! The register file, and the registers that both families have.

use wavestep_isa::{Chip, Generation};

use crate::host::{Done, invalid, unsupported};
use crate::packet::bits;

/// No register lies at or above this address.
const END: u32 = 0x4_0000;

/// A register, or some of its bits.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub name: &'static str,
    pub address: fn(Generation) -> u32,
    /// The dwords from there, in an array of registers.
    pub index: u32,
    pub low: u32,
    pub width: u32,
}

impl Field {
    /// The same in the register so many dwords on.
    pub fn at(self, dwords: u32) -> Self {
        Self {
            index: self.index + dwords,
            ..self
        }
    }

    /// The `index`th of several alike that lie side by side.
    pub fn nth(self, index: u32) -> Self {
        Self {
            low: self.low + index * self.width,
            ..self
        }
    }
}

/// Declares registers by address, with the generations where that differs, and their fields by
/// lowest bit and width.
macro_rules! registers {
    ($($name:ident = $address:literal $(, $generations:pat => $other:literal)*
        { $($field:ident: $low:literal + $width:literal),* $(,)? })*) => {$(
        #[allow(dead_code, reason = "some are used only through their fields")]
        pub(crate) const $name: $crate::registers::Field = $crate::registers::Field {
            name: stringify!($name),
            address: |generation| {
                #[allow(unused_imports, reason = "most have one address")]
                use wavestep_isa::Generation::*;
                match generation { $($generations => $other,)* _ => $address }
            },
            index: 0,
            low: 0,
            width: 32,
        };
        $(pub(crate) const $field: $crate::registers::Field = $crate::registers::Field {
            name: concat!(stringify!($name), ".", stringify!($field)),
            low: $low,
            width: $width,
            ..$name
        };)*
    )*};
}
pub(crate) use registers;

registers! {
    VGT_PRIMITIVE_TYPE = 0x8958, Gfx7 => 0x30908 { PRIM_TYPE: 0 + 6 }
    CP_STRMOUT_CNTL = 0x84fc, Gfx7 => 0x300fc, R600 | R700 => 0x8490 {}
    DB_COUNT_CONTROL = 0x28004 { ZPASS_INCREMENT_DISABLE: 0 + 1, ZPASS_ENABLE: 8 + 4 }
    DB_RENDER_CONTROL_OF_R600 = 0x28d0c { EARLY_ZPASS_INCREMENT_DISABLE: 11 + 1 }
    PA_SC_SCREEN_SCISSOR_TL = 0x28030 {}
    PA_SC_WINDOW_OFFSET = 0x28200 {}
    PA_SC_WINDOW_SCISSOR_TL = 0x28204 {}
    PA_SC_CLIPRECT_RULE = 0x2820c { CLIP_RULE: 0 + 16 }
    PA_SC_CLIPRECT_0_TL = 0x28210 { CLIPRECT_EDGE: 0 + 16 }
    CB_TARGET_MASK = 0x28238 { TARGET_ENABLE: 0 + 4 }
    CB_SHADER_MASK = 0x2823c { OUTPUT_ENABLE: 0 + 4 }
    PA_SC_GENERIC_SCISSOR_TL = 0x28240 {}
    PA_SC_VPORT_SCISSOR_0_TL = 0x28250 {}
    PA_SC_VPORT_ZMIN_0 = 0x282d0 {}
    VGT_INDX_OFFSET = 0x28408 {}
    VGT_MULTI_PRIM_IB_RESET_INDX = 0x2840c {}
    CB_BLEND_RED = 0x28414 {}
    DB_STENCILREFMASK = 0x28430 { STENCILTESTVAL: 0 + 8, STENCILMASK: 8 + 8, STENCILWRITEMASK: 16 + 8 }
    SX_MISC = 0x28350 { MULTIPASS: 0 + 1 }
    PA_CL_VPORT_XSCALE = 0x2843c {}
    PA_CL_UCP_0_X = 0x285bc, R600 | R700 => 0x28e20 {}
    SPI_PS_INPUT_CNTL_0 = 0x28644 { DEFAULT_VAL: 8 + 2, FLAT_SHADE: 10 + 1, PT_SPRITE_TEX: 17 + 1 }
    SPI_INTERP_CONTROL_0 = 0x286d4 { FLAT_SHADE_ENA: 0 + 1, PNT_SPRITE_ENA: 1 + 1, PNT_SPRITE_TOP_1: 14 + 1 }
    CB_BLEND0_CONTROL = 0x28780 { DISABLE_ROP3: 31 + 1 }
    DB_DEPTH_CONTROL = 0x28800 {
        STENCIL_ENABLE: 0 + 1, Z_ENABLE: 1 + 1, Z_WRITE_ENABLE: 2 + 1, ZFUNC: 4 + 3, BACKFACE_ENABLE: 7 + 1,
        STENCILFUNC: 8 + 3, STENCILFUNC_BF: 20 + 3,
    }
    CB_COLOR_CONTROL = 0x28808 { MODE: 4 + 3, ROP3: 16 + 8 }
    DB_SHADER_CONTROL = 0x2880c { Z_EXPORT_ENABLE: 0 + 1, STENCIL_EXPORT_ENABLE: 1 + 1, MASK_EXPORT_ENABLE: 8 + 1 }
    PA_CL_CLIP_CNTL = 0x28810 {
        UCP_ENA: 0 + 6, CLIP_DISABLE: 16 + 1, DX_CLIP_SPACE_DEF: 19 + 1, DX_RASTERIZATION_KILL: 22 + 1,
        ZCLIP_DISABLE: 26 + 1,
    }
    PA_SU_SC_MODE_CNTL = 0x28814 {
        CULL_FRONT: 0 + 1, CULL_BACK: 1 + 1, FACE: 2 + 1, POLY_MODE: 3 + 2, POLYMODE_PTYPE: 5 + 3,
        POLY_OFFSET_ENABLE: 11 + 1, PROVOKING_VTX_LAST: 19 + 1,
    }
    PA_CL_VTE_CNTL = 0x28818 { VPORT_ENA: 0 + 1, VTX_XY_FMT: 8 + 1, VTX_Z_FMT: 9 + 1, VTX_W0_FMT: 10 + 1 }
    PA_CL_VS_OUT_CNTL = 0x2881c {
        CLIP_DIST_ENA: 0 + 8, CULL_DIST_ENA: 8 + 8, USE_VTX_POINT_SIZE: 16 + 1, USE_VTX_EDGE_FLAG: 17 + 1,
        USE_VTX_RENDER_TARGET_INDX: 18 + 1, USE_VTX_VIEWPORT_INDX: 19 + 1, USE_VTX_KILL_FLAG: 20 + 1, VS_OUT_VEC_ENA: 21 + 1,
    }
    PA_SU_POINT_SIZE = 0x28a00 { POINT_WIDTH: 16 + 16 }
    PA_SU_POINT_MINMAX = 0x28a04 { POINT_LIMIT: 0 + 16 }
    PA_SU_LINE_CNTL = 0x28a08 { LINE_WIDTH: 0 + 16 }
    PA_SC_LINE_STIPPLE = 0x28a0c {
        LINE_PATTERN: 0 + 16, REPEAT_COUNT: 16 + 8, PATTERN_BIT_ORDER: 28 + 1, AUTO_RESET_CNTL: 29 + 2,
    }
    VGT_GS_MODE = 0x28a40 { GS_MODE: 0 + 2 }
    PA_SC_MODE_CNTL_OF_R600 = 0x28a4c { CLIPRECT_ENABLE: 1 + 1 }
    VGT_PRIMITIVEID_EN = 0x28a84 { PRIMITIVEID_EN: 0 + 1 }
    VGT_MULTI_PRIM_IB_RESET_EN = 0x28a94 { RESET_EN: 0 + 1 }
    VGT_INSTANCE_STEP_RATE_0 = 0x28aa0 {}
    VGT_STRMOUT_BUFFER_SIZE_0 = 0x28ad0 {}
    VGT_STRMOUT_VTX_STRIDE_0 = 0x28ad4 { VTX_STRIDE: 0 + 10 }
    VGT_STRMOUT_DRAW_OPAQUE_OFFSET = 0x28b28 {}
    VGT_STRMOUT_DRAW_OPAQUE_BUFFER_FILLED_SIZE = 0x28b2c {}
    VGT_STRMOUT_DRAW_OPAQUE_VERTEX_STRIDE = 0x28b30 {}
    PA_SU_POLY_OFFSET_DB_FMT_CNTL = 0x28b78, R600 | R700 => 0x28df8 { NEG_NUM_DB_BITS: 0 + 8 }
    PA_SU_POLY_OFFSET_CLAMP = 0x28b7c, R600 | R700 => 0x28dfc {}
    PA_SU_POLY_OFFSET_FRONT_SCALE = 0x28b80, R600 | R700 => 0x28e00 {}
    VGT_STRMOUT_CONFIG = 0x28b94, R600 | R700 => 0x28ab0 { STREAMOUT_0_EN: 0 + 1 }
    VGT_STRMOUT_BUFFER_CONFIG = 0x28b98, R600 | R700 => 0x28b20 { BUFFER_EN: 0 + 1 }
    DB_ALPHA_TO_MASK = 0x28b70, R600 | R700 => 0x28d44 { ALPHA_TO_MASK_ENABLE: 0 + 1 }
    PA_SC_LINE_CNTL = 0x28bdc, R600 | R700 | Evergreen => 0x28c00 { LAST_PIXEL: 10 + 1 }
    PA_SC_AA_CONFIG = 0x28be0, R600 | R700 | Evergreen => 0x28c04 { MSAA_NUM_SAMPLES: 0 + 3 }
    PA_SC_AA_SAMPLE_LOCS = 0x28bf8, R600 | R700 | Evergreen => 0x28c1c {}
    PA_SC_AA_SAMPLE_LOCS_2S = 0x8b40 {}
    PA_SC_AA_MASK = 0x28c38, Evergreen => 0x28c3c, R600 | R700 => 0x28c48 {}
    PA_SU_VTX_CNTL = 0x28be4, R600 | R700 | Evergreen => 0x28c08 { PIX_CENTER: 0 + 1 }
    PA_CL_GB_VERT_DISC_ADJ = 0x28bec, R600 | R700 | Evergreen => 0x28c10 {}
    PA_CL_GB_HORZ_DISC_ADJ = 0x28bf4, R600 | R700 | Evergreen => 0x28c18 {}
}

/// A register that nothing has written is zero.
#[derive(Clone)]
pub(crate) struct Registers {
    chip: Chip,
    dwords: Vec<u32>,
}

impl Registers {
    pub fn new(chip: Chip) -> Self {
        Self {
            chip,
            dwords: vec![0; END as usize / 4],
        }
    }

    pub fn chip(&self) -> Chip {
        self.chip
    }

    pub fn address(&self, field: Field) -> u32 {
        (field.address)(self.chip.generation()) + 4 * field.index
    }

    pub fn get(&self, field: Field) -> u32 {
        bits(
            self.dwords[self.address(field) as usize / 4],
            field.low,
            field.width,
        )
    }

    pub fn is_set(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    pub fn float(&self, register: Field) -> f32 {
        f32::from_bits(self.get(register))
    }

    /// For a register that counts in units of 256 bytes.
    pub fn base(&self, register: Field) -> u64 {
        u64::from(self.get(register)) << 8
    }

    pub fn set(&mut self, register: Field, value: u32) {
        let at = self.address(register) as usize / 4;
        self.dwords[at] = value;
    }

    /// So many from the one with this number, which counts dwords.
    pub fn run(&mut self, first: u32, count: usize) -> Done<&mut [u32]> {
        match self
            .dwords
            .get_mut(first as usize..)
            .and_then(|it| it.get_mut(..count))
        {
            Some(run) => Ok(run),
            None => invalid(format!("no register has the number {first:#x}")),
        }
    }

    /// Those at these addresses.
    pub fn within(&self, addresses: std::ops::Range<u32>) -> &[u32] {
        &self.dwords[addresses.start as usize / 4..addresses.end as usize / 4]
    }

    /// Stops at the first field that is not zero. Each comes with what it turns on.
    pub fn refuse(&self, fields: &[(Field, &str)]) -> Done {
        match fields.iter().find(|it| self.is_set(it.0)) {
            Some(&(field, what)) => self.unsupported(field, what),
            None => Ok(()),
        }
    }

    pub fn unsupported<T>(&self, field: Field, what: &str) -> Done<T> {
        unsupported(format!("{what} ({} = {:#x})", field.name, self.get(field)))
    }
}
