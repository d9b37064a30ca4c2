//! Stores and atomics on texels.

use wavestep_isa::si::AtomicOp;
use wavestep_isa::texture::Texels;
use wavestep_job::Region;

use crate::exec::lanes::{Lanes, each_lane, first_lane};
use crate::exec::problem::{Problem, Verdict};
use crate::exec::rows::{Row, Rows, Spare};
use crate::memory::access::{Context, Port, find};
use crate::memory::transfer::{Action, Element, Transfer};
use crate::texel;

/// A texel for each of the lanes that are in range. The others' accesses are dropped.
pub(crate) struct Located<'m> {
    pub region: &'m Region<'m>,
    pub offsets: Lanes,
    pub lanes: u64,
    pub texels: Texels,
    pub select: [u8; 4],
}

/// What a wavefront lends to an instruction that writes texels.
pub(crate) struct Writer<'a, 'm> {
    pub rows: &'a mut Rows,
    pub results: &'a mut [Spare; 4],
    pub context: &'a mut Context<'m>,
}

impl Writer<'_, '_> {
    /// Stores `data`, which has a row for each channel in `mask`. The other channels are zeros. Unless
    /// they are packed already, they are converted in the rows of `staged`.
    pub fn store(
        mut self,
        to: &Located<'_>,
        (data, mask): (&[Row], u8),
        is_packed: bool,
        staged: [Row; 4],
    ) -> Verdict {
        if to.texels.block() > 1 && !is_packed {
            return Err(Problem::unsupported("it stores to a compressed image"));
        }
        let position = |channel: usize| {
            let earlier = mask & ((1 << channel) - 1);
            (mask >> channel & 1 != 0).then_some(earlier.count_ones() as usize)
        };
        // A store undoes the selects, so that a load gives its registers back.
        let select = if is_packed { [0, 1, 2, 3] } else { to.select };
        let sources = texel::unselect(select).map(|it| it.and_then(position));
        for lane in each_lane(to.lanes) {
            let channels = sources.map(|it| it.map_or(0, |at| self.rows[data[at]][lane]));
            let dwords = if is_packed {
                channels
            } else {
                texel::pack(to.texels, channels)
            };
            for (row, dword) in staged.into_iter().zip(dwords) {
                self.rows.get_mut(row)[lane] = dword;
            }
        }
        let earlier = self.context.touch_count();
        self.access(to, &Transfer::new(Action::Store, &staged))?;
        let bits = sources.map(|it| it.map_or(0, |at| 1 << at));
        let converted = if is_packed {
            bits
        } else if let Some(format) = texel::element_format(to.texels) {
            format.by_dword(bits)
        } else {
            [bits[0] | bits[1] | bits[2], 0, 0, 0]
        };
        self.context.note_conversion(earlier, converted);
        Ok(())
    }

    /// Updates texels of `bytes` each, or with no `op` only reads them, and leaves their old values
    /// in the results. Those out of range are zeros.
    pub fn atomic(
        mut self,
        to: &Located<'_>,
        op: Option<AtomicOp>,
        data: &[Row],
        bytes: u32,
    ) -> Verdict {
        let size = to.texels.bytes();
        if size != bytes || to.texels.block() > 1 {
            return Err(Problem::unsupported(&format!(
                "it is an atomic of {bytes} bytes, and its image has elements of {size}"
            )));
        }
        let action = op.map_or(Action::Load { signed: false }, Action::Atomic);
        self.access(to, &Transfer::new(action, data))?;
        for result in &mut self.results[..bytes.div_ceil(4) as usize] {
            each_lane(!to.lanes).for_each(|lane| result[lane] = 0);
        }
        Ok(())
    }

    fn access(&mut self, to: &Located<'_>, transfer: &Transfer) -> Verdict {
        if to.lanes == 0 {
            return Ok(());
        }
        let (bytes, lane) = (to.texels.bytes(), first_lane(to.lanes));
        // This finds a region that is read-only.
        let address = to.region.address + u64::from(to.offsets[lane]);
        find(self.context.memory, address, bytes, transfer.action).map_err(|it| it.lane(lane))?;
        let mut port = Port::new(transfer, self.rows, self.results, self.context);
        port.device_wave(to.region, &to.offsets, to.lanes, Element::whole(bytes));
        port.finish()
    }
}
