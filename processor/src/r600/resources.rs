//! The textures, buffers and random-access targets (RATs) that a stage can name.
//!
//! Those of earlier work stay in the registers, so a bad one is an error only when a shader uses it.

use std::ops::Range;

use wavestep_emulator::{FetchResource, RandomAccessTarget, ShaderState};
use wavestep_isa::texture::{Image, Number, Shape, Texels};

use super::targets::{self, of_target, texels};
use super::*;
use crate::host::{Done, Stage};
use crate::packet::bits;
use crate::processor::Run;
use crate::registers::{Field, TARGET_ENABLE};

/// The most that a stage has.
const RESOURCES: u32 = 176;
/// Since Evergreen the fetch shader has its own. Before, they are the vertex shader's last.
const FETCH_SHADER_RESOURCES: Range<u32> = 992..1024;
const RATS: u32 = 12;

pub(super) fn bind(run: &Run<'_>, stage: Stage, state: &mut ShaderState) -> Done {
    let registers = run.registers();
    let is_early = is_early(registers);
    let slots = match stage {
        Stage::Pixel if is_early => 0..160,
        Stage::Vertex if is_early => 160..336,
        Stage::Pixel => 0..176,
        Stage::Vertex => 176..336,
        Stage::Compute => 816..992,
    };
    let mut return_buffers = Vec::new();
    if stage == Stage::Vertex && !is_early {
        state.fetch_shader_resources = RESOURCES as u8;
        for (number, slot) in (RESOURCES as u8..).zip(FETCH_SHADER_RESOURCES) {
            add(run, slot, number, state);
        }
    } else if !is_early {
        // The mask has only the first eight.
        let is_enabled = |number: u32| number >= 8 || registers.is_set(TARGET_ENABLE.nth(number));
        for number in (0..RATS)
            .filter(|&it| is_enabled(it) && registers.is_set(of_target(registers, late::RAT, it)))
        {
            state
                .targets
                .extend(random_access_target(run, number)?.map(|it| (number as u8, it)));
            return_buffers.push(registers.base(late::CB_IMMED0_BASE.at(number)));
        }
    }
    for (number, slot) in (0..).zip(slots) {
        add(run, slot, number, state);
    }
    let returned = state
        .fetch_resources
        .iter()
        .filter(|it| return_buffers.contains(&it.1.address));
    state.return_resources = returned.map(|it| it.0).collect();
    Ok(())
}

/// No more than its buffer has from `address` on, which the kernel also sees to.
fn within_buffer(run: &Run<'_>, address: u64, bytes: u64) -> u32 {
    let room = size_of_val(run.memory.rest(address & !3)) as u64;
    let bytes = if room == 0 {
        bytes
    } else {
        bytes.min(room - address % 4)
    };
    bytes.try_into().unwrap_or(u32::MAX)
}

fn add(run: &Run<'_>, slot: u32, number: u8, state: &mut ShaderState) {
    const TEXTURE: u32 = 2;
    const BUFFER: u32 = 3;
    let registers = run.registers();
    let is_early = is_early(registers);
    let size = if is_early { 7 } else { 8 };
    let word = |at: u32| registers.get(SQ_RESOURCE_0.at(size * slot + at));
    match word(size - 1) >> 30 {
        TEXTURE => state.images.push((
            number,
            std::array::from_fn(|at| {
                if at < size as usize {
                    word(at as u32)
                } else {
                    0
                }
            }),
        )),
        BUFFER => {
            let address = u64::from(bits(word(2), 0, 8)) << 32 | u64::from(word(0));
            let bytes = within_buffer(run, address, u64::from(word(1)) + 1);
            state.fetch_resources.push((
                number,
                FetchResource {
                    address,
                    bytes,
                    stride: bits(word(2), 8, 11),
                },
            ));
            let select = [0, 1, 2, 3].map(|at| if is_early { at } else { bits(word(3), 3 + 3 * at, 3) } as u8);
            state
                .fetch_formats
                .extend(buffer_format(word(2)).map(|texels| (number, texels, select)));
            if !is_early {
                state.element_counts.push((number, word(4)));
            }
        }
        _ => {}
    }
}

/// From a buffer's third word. There is none where bytes are swapped.
fn buffer_format(word: u32) -> Option<Texels> {
    use Number::*;
    let numbers =
        [[Unorm, Snorm], [Uint, Sint], [Uscaled, Sscaled]].get(bits(word, 26, 2) as usize)?;
    let texels = texels(bits(word, 20, 6), numbers[bits(word, 28, 1) as usize])?;
    (bits(word, 30, 2) == 0 && !matches!(texels.bytes(), 3 | 6)).then_some(texels)
}

fn random_access_target(run: &Run<'_>, number: u32) -> Done<Option<RandomAccessTarget>> {
    let registers = run.registers();
    let own = |field: Field| of_target(registers, field, number);
    let Some(surface) = targets::color(registers, number, 1)? else {
        return Ok(None);
    };
    let (texels, select) = (surface.texels, surface.channels);
    let shape = match registers.get(own(late::RESOURCE_TYPE)) {
        0 => {
            let elements = u64::from(registers.get(own(late::CB_COLOR0_DIM))) + 1;
            let is_raw =
                texels.channels() == 1 && texels.bytes() == 4 && texels.number == Number::Uint;
            return Ok(Some(RandomAccessTarget::Buffer {
                address: surface.address,
                bytes: within_buffer(run, surface.address, elements * u64::from(texels.bytes())),
                format: (!is_raw).then_some((texels, select)),
            }));
        }
        1 => Shape::D1,
        2 => Shape::D1Array,
        3 => Shape::D2,
        4 | 5 => Shape::D2Array,
        _ => return registers.unsupported(own(late::RESOURCE_TYPE), "this kind of RAT"),
    };
    let [width, height] = [0, 1].map(|axis| registers.get(own(late::SIDE_MAX.nth(axis))) + 1);
    let [pitch, rows] = surface.size;
    let [first, last] = surface.layers;
    // A descriptor has no pitch for slices, so there its height must take in their padding.
    let size = if shape.is_layered() && last > first {
        [width, rows, last - first + 1]
    } else {
        [width, height, 1]
    };
    let address = surface.address
        + u64::from(first) * u64::from(pitch) * u64::from(rows) * u64::from(texels.bytes());
    let image = Image {
        pitch,
        select,
        ..Image::new(address, shape, size, texels, 1, 1)
    };
    if let Err(what) = image.check(registers.chip()) {
        return crate::host::unsupported(format!("as RAT {number}, {what}"));
    }
    Ok(Some(RandomAccessTarget::Image(
        image.to_words(registers.chip()),
    )))
}
