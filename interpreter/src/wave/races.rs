//! Tells the search for races what a step accessed.

use std::sync::PoisonError;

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
    /// Tries a load, a store or an atomic operation against the function's `noalias` parameters.
    fn note_aliases(&self, group: &Group, step: &Step, races: &mut Races) -> Result<(), Stop> {
        let (Action::Load(transfer) | Action::Store(transfer) | Action::Atomic(transfer, ..)) =
            &step.action
        else {
            return Ok(());
        };
        let Some(basis) = transfer.basis else {
            return Ok(());
        };
        let (pointer, stores) = (
            self.registers.get(step.args[0]),
            step.action.writes().is_some(),
        );
        for lane in lanes(self.frame.active) {
            let call = (
                self.number(group) * LANES as u64 + lane as u64,
                self.frame.serial,
            );
            let (space, start) = resolve(
                transfer.space,
                pointer.bits.at(lane).wrapping_add(transfer.offset),
            );
            let mut bytes = start..start + u64::from(transfer.width.div_ceil(8));
            if bytes.any(|it| races.aliases.note(call, (space, it), basis, stores)) {
                let message = "memory that is stored to is reached through a `noalias` parameter and through another pointer";
                return Err(Stop::new(FaultKind::Aliasing, message).in_lane(lane));
            }
        }
        Ok(())
    }

    /// Notes a lane's access to `length` bytes. `kind` says what it does to each.
    fn note_bytes(
        &self,
        group: &Group,
        races: &mut Races,
        lane: usize,
        ((space, start), length): ((AddressSpace, u64), u64),
        kind: &dyn Fn(u64) -> Use,
    ) -> Result<(), Stop> {
        if space == AddressSpace::PRIVATE || self.memory(group).is_constant((space, start)) {
            return Ok(());
        }
        let now = Accessor {
            group: Some(group.number as u32),
            item: Some((self.index as usize * LANES + lane) as u16),
            phase: self.barriers,
        };
        for index in 0..length {
            let address = (space, start.wrapping_add(index));
            if let Some(earlier) = races.note(address, now, kind(index)) {
                let place = self.memory(group).describe(address);
                let message =
                    format!("this access {place} races with {earlier} by another work-item");
                return Err(Stop::new(FaultKind::Race, message).in_lane(lane));
            }
            if races.is_exhausted() {
                let message = "the search for races reached its limit";
                return Err(Stop::new(FaultKind::Budget, message));
            }
        }
        Ok(())
    }

    /// [`Self::note_bytes`] if the search is on, for a step whose operands do not show its accesses.
    #[inline]
    pub(super) fn search_races(
        &self,
        group: &Group,
        lane: usize,
        start: (AddressSpace, u64),
        length: u64,
        kind: &dyn Fn(u64) -> Use,
    ) -> Result<(), Stop> {
        let Some(races) = &self.launch.races else {
            return Ok(());
        };
        let mut races = races.lock().unwrap_or_else(PoisonError::into_inner);
        self.note_bytes(group, &mut races, lane, (start, length), kind)
    }

    /// Notes the accesses of a step that has run, but whose result is not yet in its slot.
    pub(super) fn note_accesses(
        &self,
        group: &Group,
        step: &Step,
        races: &mut Races,
    ) -> Result<(), Stop> {
        self.note_aliases(group, step, races)?;
        let args = self.registers.first_three(&step.args);
        for lane in lanes(self.frame.active) {
            let [pointer, operand, length] = args.map(|arg| arg.get(lane).bits);
            let mut note = |space, pointer: u128, (offset, length), kind: &dyn Fn(u64) -> Use| {
                let (space, start) = resolve(space, pointer as u64);
                let start = (space, start.wrapping_add(offset));
                self.note_bytes(group, races, lane, (start, length), kind)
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
