//! Stores and atomics on the buffers and images that a launch binds as random-access targets.

use wavestep_isa::r600::{BufferIndex, RatOp};

use super::texture::place;
use crate::RandomAccessTarget;
use crate::exec::lanes::{Lanes, each_lane, mask_of};
use crate::exec::problem::{Problem, Verdict};
use crate::exec::rows::Row;
use crate::memory::access::{Context, Port, find};
use crate::memory::transfer::{Action, Element, Transfer};
use crate::r600::wave::{Mask, Wave};
use crate::texture::{Located, Writer};

/// One access of a RAT instruction, with its registers found.
pub(super) struct RatAccess {
    pub op: RatOp,
    pub target: (u8, BufferIndex),
    pub transfer: Transfer,
    /// X, Y and Z.
    pub index: [Row; 3],
    /// The logarithm of the bytes that an index counts, where the target has no format.
    pub shift: u32,
    /// Bytes that are added there, and what is moved.
    pub offset: u32,
    pub element: Element,
    /// For `STORE_TYPED`: the channels that `transfer` has, and rows in which to convert them.
    pub mask: u8,
    pub staged: [Row; 4],
}

impl RatAccess {
    /// What lies outside the target is dropped, and returns zero.
    #[inline(never)]
    pub fn run(
        &self,
        target: RandomAccessTarget,
        wave: &mut Wave,
        context: &mut Context<'_>,
    ) -> Verdict {
        let lanes = wave.masks[Mask::Active];
        let index = self.index.map(|row| &wave.rows[row]);
        let to = match target {
            _ if lanes == 0 => return Ok(()),
            RandomAccessTarget::Image(words) => {
                let texture = context.texture(&words, wave.bound.chip)?;
                texture.locate(place(texture.image.shape, index, Lanes::ZERO), lanes)
            }
            RandomAccessTarget::Buffer {
                address,
                bytes,
                format,
            } => {
                let Some((texels, select)) = format else {
                    return self.raw(address, bytes, wave, context);
                };
                let lanes = lanes & mask_of(|lane| index[0][lane] < bytes / texels.bytes());
                if lanes == 0 {
                    wave.results.iter_mut().for_each(|it| it.fill(0));
                    return Ok(());
                }
                let (region, start) = find(context.memory, address, bytes, self.transfer.action)?;
                let offset = |lane: usize| index[0][lane].wrapping_mul(texels.bytes());
                Located {
                    region,
                    offsets: Lanes::from_fn(|lane| start.wrapping_add(offset(lane))),
                    lanes,
                    texels,
                    select,
                }
            }
        };
        let Wave { rows, results, .. } = wave;
        let writer = Writer {
            rows,
            results,
            context,
        };
        let data = &self.transfer.data;
        match self.transfer.action {
            _ if self.offset != 0 || self.op.stores() && self.op != RatOp::StoreTyped => Err(
                Problem::unsupported("it is a burst or a raw store, and its RAT has a format"),
            ),
            Action::Store => writer.store(&to, (data, self.mask), false, self.staged),
            Action::Atomic(op) => writer.atomic(&to, Some(op), data, 4),
            Action::Load { .. } => writer.atomic(&to, None, data, to.texels.bytes()),
        }
    }

    /// Each dword is in range or not by itself.
    fn raw(&self, address: u64, bytes: u32, wave: &mut Wave, context: &mut Context<'_>) -> Verdict {
        let (index, active) = (&wave.rows[self.index[0]], wave.masks[Mask::Active]);
        for dword in 0..self.element.dwords() {
            let offset = self.offset + 4 * dword as u32;
            let last = bytes.checked_sub(offset + 4).map(|it| it >> self.shift);
            let lanes = last.map_or(0, |last| active & mask_of(|lane| index[lane] <= last));
            if lanes != 0 {
                let (region, start) = find(context.memory, address, bytes, self.transfer.action)?;
                let offsets =
                    Lanes::from_fn(|lane| (index[lane] << self.shift).wrapping_add(start + offset));
                let mut port = Port::new(&self.transfer, &wave.rows, &mut wave.results, context);
                port.device_wave(region, &offsets, lanes, self.element.dword(dword));
            }
            each_lane(active & !lanes).for_each(|lane| wave.results[0][lane] = 0);
        }
        Ok(())
    }
}
