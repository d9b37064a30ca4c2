//! Scalar loads.

use wavestep_isa::si::{BufferDescriptor, Opcode, Operand, Trait};

use super::{Scalar, Translation, Translator};
use crate::exec::lanes::Lanes;
use crate::exec::problem::Verdict;
use crate::memory::Word;
use crate::memory::access::Context;
use crate::memory::access::find;
use crate::memory::access::{Space, Touch};
use crate::memory::transfer::{Action, Element};
use crate::si::access::BUFFER_ADDRESS;

impl Translator<'_> {
    pub(super) fn scalar_memory(&mut self) -> Translation {
        let (opcode, def) = (self.site.opcode(), self.scalar_def(0));
        if opcode == Opcode::SMemtime {
            // Four cycles for each instruction that the wavefront has issued.
            let position = (self.block.len() - self.later.len()) as u64;
            self.simple(move |wave| {
                wave.scalars
                    .set(def, wave.clock.wrapping_add(4 * (wave.issued + position)))
            });
        }
        // The others invalidate a cache, and memory is coherent here.
        if !opcode.has(Trait::Load) {
            return Ok(());
        }
        let base = self.use_register(0);
        let count = usize::from(self.instruction().defs[0].count);
        let offset = match self.instruction().uses[1].operand {
            Operand::Immediate(dwords) | Operand::Literal(dwords) => {
                Scalar::of_constant(4 * u64::from(dwords))
            }
            _ => self.scalar_use(1),
        };
        let offset = move |wave: &_| offset.constant | u64::from(offset.get::<u32>(wave));
        let slot = self.slot(base);
        if base.count == 2 {
            self.plain(move |wave, context| {
                let address = wave.scalars.get::<u64>(slot).wrapping_add(offset(wave));
                load(context, address, wave.scalars.tuple_mut(def, count))
            });
            return Ok(());
        }
        self.plain(move |wave, context| {
            let buffer = BufferDescriptor::from_words(wave.scalars.quad(slot));
            let size = u64::from(buffer.num_records) * u64::from(buffer.stride.max(1));
            let offset = offset(wave);
            let inside = size
                .saturating_sub(offset & !3)
                .div_ceil(4)
                .min(count as u64);
            let (inside, outside) = wave
                .scalars
                .tuple_mut(def, count)
                .split_at_mut(inside as usize);
            outside.fill(0);
            match inside {
                [] => Ok(()),
                _ => load(context, (buffer.base + offset) & BUFFER_ADDRESS, inside),
            }
        });
        Ok(())
    }
}

/// The address's low two bits are ignored, and compilers rely on that.
#[inline(always)]
fn load(context: &mut Context<'_>, address: u64, to: &mut [u32]) -> Verdict {
    let (action, bytes) = (Action::Load { signed: false }, 4 * to.len() as u32);
    let (region, offset) = find(context.memory, address & !3, bytes, action)?;
    for (register, word) in to.iter_mut().zip(&region.words[offset as usize / 4..]) {
        *register = Word::load(word);
    }
    if let Some(touches) = &mut context.touches {
        touches.push(Touch {
            space: Space::Device(region.address),
            action,
            element: Element::whole(bytes),
            lanes: 1,
            offsets: Lanes::splat(offset),
            converted: None,
        });
    }
    Ok(())
}
