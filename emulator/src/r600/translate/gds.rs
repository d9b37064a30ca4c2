//! Operations on the global data share. They are those of LDS, but return to a register.

use smallvec::SmallVec;
use wavestep_isa::r600::{Channel, Gds, GdsOp, GdsRelative, Gpr, Select};

use super::lds::{Part, parts};
use super::{GRAPHICS, SHARED, Translation, Translator, Unsupported};
use crate::FindingKind;
use crate::exec::lanes::{Lanes, each_lane, first_lane};
use crate::exec::rows::{Input, Row};
use crate::memory::access::{Port, Space};
use crate::memory::gds::GDS_BYTES;
use crate::memory::transfer::{Element, Transfer};
use crate::r600::effect::Effect;
use crate::r600::wave::{Mask, Target};

fn register(index: u8, relative: GdsRelative) -> Translation<Gpr> {
    if relative == GdsRelative::Global {
        return Err(SHARED.into());
    }
    let relative = relative == GdsRelative::Loop;
    Ok(Gpr { index, relative })
}

impl Translator<'_> {
    pub(super) fn gds(&mut self, it: &Gds) -> Translation {
        let op = match it.op {
            GdsOp::Share(op) => op,
            GdsOp::OrderedAlloc => {
                return Err(Unsupported("it needs a driver's ordered counter").into());
            }
            GdsOp::TessellationFactor => return Err(GRAPHICS.into()),
        };
        let mut results = Vec::new();
        for part in parts(op, it.second_src.into()) {
            let address = self.gds_source(it, part.address)?;
            let data = part.data.iter().map(|&source| self.gds_source(it, source));
            let data = data.collect::<Translation<_>>()?;
            results.push(self.gds_access(it, part, address, data));
        }
        if op.results() == 0 {
            return Ok(());
        }
        let dst = register(it.dst, it.dst_relative)?;
        for (&channel, select) in Channel::ALL.iter().zip(it.dst_swizzle) {
            let value = match select.channel().and_then(|it| results.get(it.index())) {
                _ if select == Select::Mask => continue,
                Some(&row) => Input::Row(row),
                None => self.constants.input((select == Select::One).into()),
            };
            let row = self.temporary();
            self.copy(value, Target::whole(row));
            self.write_gpr(row, dst, channel)?;
        }
        Ok(())
    }

    fn gds_source(&mut self, it: &Gds, source: usize) -> Translation<Row> {
        let select = it.src_swizzle[source];
        if let Some(channel) = select.channel() {
            return self.read_gpr(register(it.src, it.src_relative)?, channel);
        }
        let constant = self.constants.input((select == Select::One).into());
        Ok(self.in_row(constant))
    }

    /// Gives the row that has the old values.
    fn gds_access(&mut self, it: &Gds, part: Part, address: Row, data: SmallVec<[Row; 4]>) -> Row {
        let (transfer, element) = (
            Transfer::new(part.action, &data),
            Element::whole(part.bytes),
        );
        let (it, result) = (*it, self.temporary());
        self.declare_address(&Input::Row(address), Mask::Active);
        self.add(Box::new(move |wave, context| {
            let active = wave.masks[Mask::Active];
            let first = first_lane(active);
            // Mesa keeps append counters in the first dwords.
            let counter = u32::from(it.alloc_consume) * wave.indexed(it.uav, it.uav_index);
            let words = context.gds.words();
            let mut port = Port::new(&transfer, &wave.rows, &mut wave.results, context);
            for lane in each_lane(if it.broadcast { 1 << first } else { active }) {
                let at = wave.rows[address][lane].wrapping_add(part.offset + 4 * counter);
                let at = port.align(at.into(), part.bytes, lane) as u32;
                if at < GDS_BYTES {
                    port.mover.lane(words, at, lane, element);
                    port.note(Space::Gds, &Lanes::splat(at), 1 << lane, element);
                } else {
                    let verb = port.action().verb();
                    port.warn(FindingKind::LdsOutOfBounds, lane, || {
                        format!("{verb} GDS at {at:#x}, but that has {GDS_BYTES} bytes")
                    });
                    port.mover.drop_lanes(1 << lane, element);
                }
            }
            let warning = port.finish();
            if it.broadcast {
                *wave.results[0] = Lanes::splat(wave.results[0][first]);
            }
            wave.rows.replace(result, &mut wave.results[0]);
            warning
        }));
        let results = [result].into_iter().collect();
        self.declare(Effect::Memory { data, results });
        result
    }
}
