//! Image instructions. An opcode's traits say what it does.

use std::ops::Range;

use smallvec::SmallVec;
use wavestep_isa::Chip;
use wavestep_isa::si::{AtomicOp, Modifiers, Opcode, Trait};
use wavestep_isa::texture::{Image, Sampler};

use super::buffer::STAGED;
use super::{Translation, Translator, Unsupported};
use crate::exec::lanes::{LANES, Lanes};
use crate::exec::problem::Verdict;
use crate::exec::rows::{Rows, Spare};
use crate::memory::access::Context;
use crate::memory::transfer::extend;
use crate::si::image::{ImageAddress, address_position};
use crate::si::wave::{Row, Slot, Wave};
use crate::texture::{self, Answer, Lod, Place, Sample, Writer, other_kind};

/// The signed bits of an offset, which has a byte for each axis.
const OFFSET_BITS: u32 = 6;

#[derive(Clone, Copy)]
enum Operation {
    Size,
    Load,
    LoadPacked { is_signed: bool },
    Store { is_packed: bool },
    Atomic { op: AtomicOp, bytes: u32 },
    Sample { answer: Answer, sampler: Slot },
}

/// An image instruction, with its registers found.
struct ImageStep {
    chip: Chip,
    opcode: Opcode,
    modifiers: Modifiers,
    operation: Operation,
    descriptor: Slot,
    first: Row,
    address: ImageAddress,
    data: SmallVec<[Row; 4]>,
}

impl Translator<'_> {
    pub(super) fn image(&mut self) -> Translation {
        let instruction = self.instruction();
        let (opcode, modifiers) = (instruction.opcode, instruction.modifiers);
        let position = address_position(instruction);
        let operation = self.image_operation(position)?;
        let channels = (0..4).filter(|channel| modifiers.dmask >> channel & 1 != 0);
        let data = (0..channels.clone().count() * position).map(|it| self.vector_use(0).plus(it));
        // The register that `tfe` or `lwe` adds is written only where memory is not resident, and all is.
        let (def, results): (_, SmallVec<[usize; 4]>) = match operation {
            Operation::Store { .. } => (self.vector_def(), SmallVec::new()),
            Operation::Atomic { bytes, .. } => {
                let dwords = bytes as usize / 4 * usize::from(modifiers.glc);
                (self.vector_use(0), (0..dwords).collect())
            }
            _ if opcode.has(Trait::Gather) => (self.vector_def(), (0..4).collect()),
            _ if modifiers.dmask == 0 => (self.vector_def(), (0..1).collect()),
            _ => (self.vector_def(), channels.collect()),
        };
        let step = ImageStep {
            chip: self.variant.chip,
            opcode,
            modifiers,
            operation,
            descriptor: self.slot(self.use_register(position + 1)),
            first: self.vector_use(position),
            address: ImageAddress::new(instruction, self.site.shape),
            data: data.collect(),
        };
        self.join_queue();
        self.plain(move |wave, context| {
            let lanes = wave.exec();
            if lanes == 0 {
                return Ok(());
            }
            step.run(wave, context)?;
            for (dword, &channel) in results.iter().enumerate() {
                let result = &mut wave.results[channel];
                if modifiers.dmask == 0 {
                    result.fill(0);
                }
                wave.rows.commit(def.plus(dword), result, lanes);
            }
            Ok(())
        });
        Ok(())
    }

    fn image_operation(&self, position: usize) -> Result<Operation, Unsupported> {
        let (opcode, dmask) = (self.site.opcode(), self.instruction().modifiers.dmask);
        let is_packed = opcode.has(Trait::Packed);
        let sample = |answer| Operation::Sample {
            answer,
            sampler: self.slot(self.use_register(position + 2)),
        };
        Ok(if let Some(op) = opcode.atomic() {
            let bytes = match (dmask, matches!(op, AtomicOp::CmpSwap | AtomicOp::FcmpSwap)) {
                (0x1, false) | (0x3, true) => 4,
                (0x3, false) | (0xf, true) => 8,
                _ => return Err(Unsupported("its `dmask` is not one that this atomic has")),
            };
            Operation::Atomic { op, bytes }
        } else if opcode.has(Trait::Store) {
            Operation::Store { is_packed }
        } else if is_packed {
            let is_signed = opcode.has(Trait::Signed);
            Operation::LoadPacked { is_signed }
        } else if opcode.has(Trait::Load) {
            Operation::Load
        } else if opcode.has(Trait::Size) {
            Operation::Size
        } else if opcode.has(Trait::QueryLod) {
            sample(Answer::Lod)
        } else if opcode.has(Trait::Gather) {
            sample(Answer::Gather(dmask.trailing_zeros() as usize % 4))
        } else {
            sample(Answer::Color)
        })
    }
}

impl ImageStep {
    /// Leaves what it reads in the wavefront's results.
    fn run(&self, wave: &mut Wave, context: &mut Context<'_>) -> Verdict {
        let lanes = wave.exec();
        let words = if self.modifiers.r128 {
            Image::lengthen(wave.scalars.quad(self.descriptor), self.chip)
        } else {
            std::array::from_fn(|word| wave.scalars.tuple_mut(self.descriptor, 8)[word])
        };
        let Wave { rows, results, .. } = wave;
        if let Some(select) = Image::unbound(&words, self.chip) {
            self.read_unbound(select, results);
            return Ok(());
        }
        let place = Place {
            axes: self.parts(rows, &self.address.axes),
            layer: self.parts(rows, &self.address.layer)[0],
            level: self.parts(rows, &self.address.level)[0],
        };
        let mut texture = || context.texture(&words, self.chip);
        match self.operation {
            Operation::Size => {
                let image =
                    Image::from_words(&words, self.chip, context.tiles).map_err(other_kind)?;
                texture::size(&image, place.level, results);
            }
            Operation::Load => texture()?.load(place, lanes, context, results),
            Operation::LoadPacked { is_signed } => {
                texture()?.load_packed(place, is_signed, lanes, context, results);
            }
            Operation::Store { is_packed } => {
                let to = texture()?.locate(place, lanes);
                let data = (&self.data[..], self.modifiers.dmask);
                Writer {
                    rows,
                    results,
                    context,
                }
                .store(&to, data, is_packed, STAGED)?;
            }
            Operation::Atomic { op, bytes } => {
                let to = texture()?.locate(place, lanes);
                Writer {
                    rows,
                    results,
                    context,
                }
                .atomic(&to, Some(op), &self.data, bytes)?;
            }
            Operation::Sample { answer, sampler } => {
                let texture = texture()?;
                let sampler = Sampler::from_words(&wave.scalars.quad(sampler), self.chip);
                let sampler = sampler.map_err(other_kind)?;
                let sample = self.sample(answer, sampler, place, rows, context.border_colors);
                texture.sample(&sample, lanes, context, results)?;
            }
        }
        Ok(())
    }

    /// An unbound image has texels of zeros and no size, and takes no store.
    fn read_unbound(&self, select: [u8; 4], results: &mut [Spare; 4]) {
        let reads_texel = matches!(
            self.operation,
            Operation::Load
                | Operation::Sample {
                    answer: Answer::Color,
                    ..
                }
        );
        let one = if reads_texel { 1f32.to_bits() } else { 0 };
        for (result, value) in results
            .iter_mut()
            .zip(crate::texel::select([0; 4], select, one))
        {
            result.fill(value);
        }
    }

    /// The rows of a part of the address, and then zeros.
    fn parts<'a>(&self, rows: &'a Rows, part: &Range<usize>) -> [&'a Lanes; 3] {
        let mut all = part.clone().map(|at| &rows[self.first.plus(at)]);
        [(); 3].map(|()| all.next().unwrap_or(Lanes::ZERO))
    }

    fn sample<'a>(
        &self,
        answer: Answer,
        sampler: Sampler,
        place: Place<'a>,
        rows: &'a Rows,
        borders: &'a [[u32; 4]],
    ) -> Sample<'a> {
        let has = |fact| self.opcode.has(fact);
        let one = |part| self.parts(rows, part)[0];
        let address = &self.address;
        let gradients = address.gradients.each_ref().map(|it| self.parts(rows, it));
        let mut offsets = [[0.0; LANES]; 3];
        if has(Trait::Offset) {
            for (axis, offsets) in offsets.iter_mut().enumerate() {
                let field = |packed: u32| extend(packed >> (8 * axis), OFFSET_BITS, true) as i32;
                *offsets = one(&address.offset).map(|packed| field(packed) as f32);
            }
        }
        Sample {
            answer,
            sampler,
            borders,
            has_normalized_borders: false,
            place,
            normalized: [!self.modifiers.unorm && !sampler.unnormalized; 3],
            offsets,
            lod: if has(Trait::Coarse) {
                Lod::CoarseGradients(gradients)
            } else if has(Trait::Gradients) {
                Lod::Gradients(gradients)
            } else if has(Trait::Level) || has(Trait::LevelZero) {
                Lod::Given
            } else {
                Lod::Quad
            },
            bias: one(&address.bias),
            clamp: one(&address.clamp),
            reference: has(Trait::Compare).then(|| one(&address.reference)),
        }
    }
}
