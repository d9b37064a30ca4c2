//! Tells the search for races what a step accessed.

use super::Wave;
use crate::group::Group;
use crate::memory::atomics::Update;
use crate::memory::races::{Accessor, Races, Use};
use crate::memory::resolve;
use crate::program::{Action, Step};
use crate::register::{LANES, lanes};
use crate::report::{FaultKind, Stop};
use wavestep_ir::AddressSpace;

impl Wave<'_> {
    /// Notes the accesses of a step that has run, but whose result is not yet in its slot.
    pub(super) fn note_accesses(
        &self,
        group: &Group,
        step: &Step,
        races: &mut Races,
    ) -> Result<(), Stop> {
        let args = self.registers.first_three(&step.args);
        for lane in lanes(self.frame.active) {
            let now = Accessor {
                group: Some(group.number as u32),
                item: Some((self.index as usize * LANES + lane) as u16),
                phase: self.barriers,
            };
            let [pointer, operand, length] = args.map(|arg| arg.get(lane).bits);
            let mut note = |space, pointer: u128, bytes, kind: &dyn Fn(u64) -> Use| {
                let (space, start) = resolve(space, pointer as u64);
                let (offset, length): (u64, u64) = bytes;
                if space == AddressSpace::PRIVATE || self.memory(group).is_constant((space, start))
                {
                    return Ok(());
                }
                for index in 0..length {
                    let address = (space, start.wrapping_add(offset + index));
                    if let Some(earlier) = races.note(address, now, kind(index)) {
                        let place = self.memory(group).describe(address);
                        let message = format!(
                            "this access {place} races with {earlier} by another work-item"
                        );
                        return Err(Stop::new(FaultKind::Race, message).in_lane(lane));
                    }
                    if races.is_exhausted() {
                        return Err(Stop::new(
                            FaultKind::Budget,
                            "the search for races reached its limit",
                        ));
                    }
                }
                Ok(())
            };
            let (transfer, kind): (_, &dyn Fn(u64) -> Use) = match &step.action {
                Action::Load(from) => (from, &|_| Use::Load),
                Action::Store(to) => (to, &|index| {
                    Use::Store(Some((operand >> (8 * index)) as u8))
                }),
                Action::Atomic(to, update, ..) if *update != Update::Load => (to, &|_| Use::Atomic),
                Action::FillBytes(to) => {
                    note(to.space, pointer, (0, length as u64), &|_| {
                        Use::Store(Some(operand as u8))
                    })?;
                    continue;
                }
                &Action::CopyBytes { to, from } => {
                    note(from, operand, (0, length as u64), &|_| Use::Load)?;
                    note(to.space, pointer, (0, length as u64), &|_| Use::Store(None))?;
                    continue;
                }
                _ => break,
            };
            note(
                transfer.space,
                pointer,
                (transfer.offset, transfer.width.div_ceil(8).into()),
                kind,
            )?;
        }
        Ok(())
    }
}
