//! How many samples the rasterizer tests in a pixel, and where.

use wavestep_graphics::{MAX_SAMPLES, State};
use wavestep_isa::{Chip, Generation};

use super::Setup;
use crate::host::Done;
use crate::packet::bits;
use crate::registers::*;

pub(crate) fn count(registers: &Registers) -> Done<u32> {
    let count = 1 << registers.get(MSAA_NUM_SAMPLES);
    if count > MAX_SAMPLES as u32 {
        return registers.unsupported(MSAA_NUM_SAMPLES, "more than eight samples in a pixel");
    }
    Ok(count)
}

/// With multisampling off, all the samples of a target lie at their pixel's centre.
pub(super) fn set(state: &mut State, registers: &Registers, setup: &Setup<'_>) -> Done {
    let tested = count(registers)?;
    let stored = setup.surfaces().map(|it| it.samples).max().unwrap_or(1);
    let is_multisampled = setup.is_multisampled && tested > 1;
    if stored > tested && is_multisampled {
        return registers.unsupported(MSAA_NUM_SAMPLES, "fewer samples than a target has");
    }
    state.samples = if is_multisampled { tested } else { stored };
    state.sample_offsets = Some(if is_multisampled {
        offsets(registers, tested)?
    } else {
        [[0; 2]; _]
    });
    let mask = mask(registers, tested)?;
    state.sample_mask = if tested > 1 {
        mask
    } else {
        mask.wrapping_neg()
    };
    state.needs.is_per_sample = setup.is_per_sample && is_multisampled;
    state.needs.keeps_centres = true;
    state.needs.position = setup.position;
    Ok(())
}

/// A bit for each of so many samples that may be written. Each pixel of a quad has its own.
fn mask(registers: &Registers, count: u32) -> Done<u32> {
    let width = match registers.chip().generation() {
        Generation::R600 | Generation::R700 | Generation::Evergreen => 8,
        _ => 16,
    };
    let of_pixel = |pixel: u32| {
        let dword = registers.get(PA_SC_AA_MASK.at(pixel * width / 32));
        bits(dword, pixel * width % 32, count)
    };
    if (1..4).any(|pixel| of_pixel(pixel) != of_pixel(0)) {
        return registers.unsupported(PA_SC_AA_MASK, "masks of samples that differ within a quad");
    }
    Ok(of_pixel(0))
}

/// Each sample has a byte, with a signed x and y. Since Evergreen each pixel of a quad has its own.
fn offsets(registers: &Registers, count: u32) -> Done<[[i8; 2]; MAX_SAMPLES]> {
    let (first, dwords_per_pixel) = match registers.chip().generation() {
        _ if registers.chip() == Chip::R600 => (PA_SC_AA_SAMPLE_LOCS_2S.at(count / 4), 0),
        Generation::R600 | Generation::R700 => (PA_SC_AA_SAMPLE_LOCS, 0),
        Generation::Evergreen => (PA_SC_AA_SAMPLE_LOCS, count.div_ceil(4)),
        _ => (PA_SC_AA_SAMPLE_LOCS, 4),
    };
    let of_pixel = |pixel: u32| {
        let mut offsets = [[0; 2]; MAX_SAMPLES];
        for (sample, offset) in (0..count).zip(&mut offsets) {
            let dword = registers.get(first.at(pixel * dwords_per_pixel + sample / 4));
            let byte = bits(dword, sample % 4 * 8, 8) as i8;
            *offset = [byte << 4 >> 4, byte >> 4];
        }
        offsets
    };
    if (1..4).any(|pixel| of_pixel(pixel) != of_pixel(0)) {
        return registers.unsupported(first, "samples whose places differ within a quad");
    }
    Ok(of_pixel(0))
}
