//! Which VGPRs hold each part of an image instruction's address.
//!
//! The encoding names only the first. The rest follows from the opcode, from `da`, and from the shape
//! in the descriptor, so a block that starts with such an instruction is translated for one shape.

use std::ops::Range;

use wavestep_isa::si::{Encoding, Instruction, Register, Trait};
use wavestep_isa::texture::Shape;

/// Each part's registers, counted from the first. A part that the instruction lacks is empty.
#[derive(Clone, Debug)]
pub(super) struct ImageAddress {
    pub offset: Range<usize>,
    pub bias: Range<usize>,
    pub reference: Range<usize>,
    /// Across, and down.
    pub gradients: [Range<usize>; 2],
    pub axes: Range<usize>,
    pub layer: Range<usize>,
    /// The level, the level of detail or the sample.
    pub level: Range<usize>,
    pub clamp: Range<usize>,
}

impl ImageAddress {
    /// With no shape, it is as short as it can be.
    pub fn new(instruction: &Instruction, shape: Option<Shape>) -> Self {
        let has = |fact| instruction.opcode.has(fact);
        let is_size = has(Trait::Size);
        let shape = shape.unwrap_or(Shape::D1);
        let has_layer = match shape {
            _ if is_size => false,
            Shape::Cube => true,
            Shape::D3 => false,
            _ => instruction.modifiers.da && !has(Trait::QueryLod),
        };
        let mut end = 0;
        let mut take = |is_there: bool, count: usize| {
            let start = end;
            end += count * usize::from(is_there);
            start..end
        };
        Self {
            offset: take(has(Trait::Offset), 1),
            bias: take(has(Trait::Bias), 1),
            reference: take(has(Trait::Compare), 1),
            gradients: [(); 2].map(|()| take(has(Trait::Gradients), shape.axes())),
            axes: take(!is_size, shape.axes()),
            layer: take(has_layer, 1),
            level: take(has(Trait::Level) || shape.is_multisampled(), 1),
            clamp: take(has(Trait::Clamp), 1),
        }
    }
}

/// Where the address is among an image instruction's sources. The descriptors follow it.
pub(super) fn address_position(instruction: &Instruction) -> usize {
    instruction.store_data().is_some().into()
}

/// The registers of its image's descriptor, if it is an image instruction.
pub(super) fn descriptor(instruction: &Instruction) -> Option<Register> {
    let source = instruction.uses.get(address_position(instruction) + 1);
    let source = source.filter(|_| instruction.encoding() == Encoding::Mimg)?;
    source.operand.register()
}

/// Corrects the `reads` of an image instruction to those that it really makes.
pub(super) fn correct_reads(
    instruction: &Instruction,
    shape: Option<Shape>,
    reads: &mut [Register],
) {
    if descriptor(instruction).is_some()
        && let [address, image, ..] = &mut reads[address_position(instruction)..]
    {
        address.count = ImageAddress::new(instruction, shape).clamp.end as u8;
        if instruction.modifiers.r128 {
            image.count = 4;
        }
    }
}
