//! Fast clears of colour, which Evergreen and Cayman use for all multisampled targets.
//!
//! A driver zeroes the target's colour mask (CMASK) and keeps the colour in registers. Here the
//! next draw that binds a layer writes that colour to all of it, and marks its mask as not cleared.

use super::targets::{self, of_target};
use super::*;
use crate::host::Done;
use crate::processor::Run;
use crate::registers::{Field, TARGET_ENABLE};

/// The mask has four bits for each 8 × 8 pixels. Its size counts 128 × 128 of them.
const TILE_BYTES: u64 = 128;
const LAYER_ALIGNMENT: u64 = 256;
const NOT_CLEARED: u32 = 0xcccc_cccc;

pub(super) fn eliminate(run: &Run<'_>, number: u32) -> Done {
    let registers = run.registers();
    let own = |field: Field| of_target(registers, field, number);
    if !registers.is_set(TARGET_ENABLE.nth(number)) || !registers.is_set(own(late::FAST_CLEAR)) {
        return Ok(());
    }
    let Some(surface) = targets::drawn(registers, number)? else {
        return Ok(());
    };
    let bytes = TILE_BYTES * u64::from(registers.get(own(late::CMASK_TILE_MAX)) + 1);
    let color = [0, 1, 2, 3].map(|at| registers.get(own(late::CB_COLOR0_CLEAR_WORD0.at(at))));
    let [first, last] = surface.layers;
    for layer in first..=last {
        let mask = registers.base(own(late::CB_COLOR0_CMASK))
            + u64::from(layer) * bytes.next_multiple_of(LAYER_ALIGNMENT);
        if run.memory.read(mask)? == [0] {
            let texels = surface.layer(run.memory, layer - first, surface.size[1])?;
            texels.fill(color.map(u32::to_le_bytes).as_flattened());
            (run.memory).write(mask, &vec![NOT_CLEARED; bytes as usize / 4])?;
        }
    }
    Ok(())
}
