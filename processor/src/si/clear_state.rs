//! What `CLEAR_STATE` leaves in the context registers. A driver skips any write of the same value.

use super::SPI_PS_IN_CONTROL;
use crate::host::Done;
use crate::registers::*;

const LARGEST_CORNER: u32 = 0x4000_4000;

/// The values are those that Mesa assumes. All others that a draw reads are zero.
pub(crate) fn clear_state(registers: &mut Registers) -> Done {
    registers.run(0x2_8000 / 4, 0x400)?.fill(0);
    // Each first register, how many there are, the dwords between them, and their value.
    for (first, count, step, value) in [
        (PA_SC_SCREEN_SCISSOR_TL.at(1), 1, 0, LARGEST_CORNER),
        (PA_SC_WINDOW_SCISSOR_TL.at(1), 1, 0, LARGEST_CORNER),
        (PA_SC_GENERIC_SCISSOR_TL.at(1), 1, 0, LARGEST_CORNER),
        (PA_SC_VPORT_SCISSOR_0_TL.at(1), 16, 2, LARGEST_CORNER),
        (PA_SC_VPORT_ZMIN_0.at(1), 16, 2, 1f32.to_bits()),
        (PA_SC_CLIPRECT_0_TL.at(1), 4, 2, LARGEST_CORNER),
        (PA_SC_CLIPRECT_RULE, 1, 0, 0xffff),
        (CB_TARGET_MASK, 1, 0, u32::MAX),
        (CB_SHADER_MASK, 1, 0, u32::MAX),
        (PA_SC_AA_MASK, 2, 1, u32::MAX),
        (DB_STENCILREFMASK, 2, 1, 1 << 24),
        (SPI_PS_IN_CONTROL, 1, 0, 2),
        (PA_CL_CLIP_CNTL, 1, 0, 0x9_0000),
        (PA_SU_SC_MODE_CNTL, 1, 0, 4),
        (PA_SC_LINE_CNTL, 1, 0, 0x1000),
        (PA_SU_VTX_CNTL, 1, 0, 5),
        (PA_CL_GB_VERT_DISC_ADJ, 2, 2, 1f32.to_bits()),
    ] {
        for at in 0..count {
            registers.set(first.at(at * step), value);
        }
    }
    Ok(())
}
