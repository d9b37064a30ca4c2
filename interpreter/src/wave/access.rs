//! Loads, stores, atomics and block copies, one work-item at a time.

use std::sync::PoisonError;

use super::Wave;
use crate::group::{Group, Launch};
use crate::lane::{Environment, Kind, is_placed_by_compiler};
use crate::memory::atomics::{Contention, Update};
use crate::memory::cells::Byte;
use crate::memory::{Direction, Memory, Pointee, resolve};
use crate::program::{Bounds, Root, Step, Transfer};
use crate::register::{Datum, LANES, Mask, Register, lanes};
use crate::report::{FaultKind, Stop};
use wavestep_ir::{AddressSpace, AtomicOp};

/// A lane's place in memory, with its true space and address.
type Target<'a> = (Pointee<'a>, (AddressSpace, u64));

/// What a lane accesses, or `None` where a range check turns it away.
fn target<'a>(
    memory: Memory<'a>,
    transfer: &Transfer,
    pointer: &Register,
    lane: usize,
    direction: Direction,
) -> Result<Option<Target<'a>>, Stop> {
    let pointer = pointer.bits.at(lane);
    if transfer.range_checked && pointer == 0 {
        return Ok(None);
    }
    let (space, address) = resolve(transfer.space, pointer);
    let address = (space, address.wrapping_add(transfer.offset));
    let place = memory.place(address, transfer.width.div_ceil(8).into(), lane, direction)?;
    if !pointer.is_multiple_of(transfer.align.into()) {
        let message = format!(
            "the address {pointer:#x} is said to be a multiple of {}",
            transfer.align
        );
        return Err(Stop::new(FaultKind::Misaligned, message).in_lane(lane));
    }
    Ok(Some((place, address)))
}

/// Whether `value`, as `transfer` moves it, is an exact address that a compiler chose.
fn is_address(launch: &Launch, transfer: &Transfer, value: Datum) -> bool {
    let area = &launch.dispatch.program_area;
    let is_placed = |into| is_placed_by_compiler(into, value.bits, [area.start, area.end]);
    transfer.points_into.is_some_and(is_placed) && value == Datum::exact(value.bits)
}

fn read(place: Pointee, transfer: &Transfer) -> Datum {
    match transfer.points_into {
        Some(_) => place.read_address(transfer.width),
        None => place.read(transfer.width),
    }
}

fn write(launch: &Launch, place: Pointee, transfer: &Transfer, value: Datum) {
    if is_address(launch, transfer, value) {
        place.write_address(transfer.width, value.bits);
    } else {
        place.write(transfer.width, value);
    }
}

impl Wave<'_> {
    pub(super) fn check_bounds(
        &self,
        group: &Group,
        bounds: Bounds,
        step: &Step,
    ) -> Result<(), Stop> {
        let [pointer, start, length] = self.registers.first_three(&step.args);
        let start = start.bits.at(self.frame.active.trailing_zeros() as usize) + bounds.aperture;
        let strays = pointer
            .bits
            .lanes_where_both(&length.bits, |pointer, length| {
                let offset = pointer.wrapping_sub(start);
                (length > 0)
                    & ((offset > bounds.size) | (length > bounds.size.wrapping_sub(offset)))
            });
        let Some(lane) = lanes(strays & self.frame.active).next() else {
            return Ok(());
        };
        self.steer_by(group, pointer, "an address")?;
        self.steer_by(group, length, "a length")?;
        let module = self.launch.module;
        let name = match bounds.variable {
            Root::Global(id) => format!("@{}", module.globals[id].name),
            Root::Value(value) => match &module.functions[self.frame.function][value].name {
                Some(name) => format!("%{name}"),
                None => "a private variable".into(),
            },
        };
        let offset = pointer.bits.at(lane).wrapping_sub(start);
        let offset = match pointer.bits.at(lane) >> 32 {
            0 => i64::from(offset as i32),
            _ => offset.cast_signed(),
        };
        let place = format!(
            "at offset {offset} of {name}, which has {} bytes",
            bounds.size
        );
        let fault = bounds
            .direction
            .fault(FaultKind::OutOfBounds, length.bits.at(lane), &place);
        Err(fault.in_lane(lane))
    }

    pub(super) fn load(
        &mut self,
        group: &Group,
        transfer: &Transfer,
        step: &Step,
    ) -> Result<(), Stop> {
        self.steer_by(group, self.registers.get(step.args[0]), "an address")?;
        let memory = Memory {
            global: self.launch.global,
            local: &group.local,
            private: &self.private,
        };
        let (pointer, out) = (self.registers.get(step.args[0]), &mut *self.result);
        for lane in lanes(memory.quick_load(transfer, pointer, self.frame.active, out)) {
            let target = target(memory, transfer, pointer, lane, Direction::Load)?;
            let value = target.map_or(Datum::exact(0), |(place, _)| read(place, transfer));
            out.set(lane, value.open_if(pointer.get(lane).has_open_bits()));
        }
        if transfer.is_volatile {
            self.note_poll(transfer, step);
        }
        Ok(())
    }

    /// Notes the lanes where any of `deciding` is open, which could have written elsewhere.
    fn note_open_address(&self, group: &Group, transfer: &Transfer, deciding: &[&Register]) {
        let open = deciding
            .iter()
            .fold(0, |open, it| open | it.marks.open_bits());
        self.open_destination(group, transfer, open, "an address");
    }

    /// Notes that because of `cause` the active lanes of `open` could have written elsewhere.
    pub(super) fn open_destination(&self, group: &Group, to: &Transfer, open: Mask, cause: &str) {
        if open & self.frame.active != 0 {
            for extent in to.extents(self.launch.program) {
                self.open_memory(group, extent, open & self.frame.active, cause);
            }
        }
    }

    pub(super) fn store(
        &self,
        group: &Group,
        transfer: &Transfer,
        step: &Step,
    ) -> Result<(), Stop> {
        let (memory, active) = (self.memory(group), self.frame.active);
        let [pointer, value, _] = self.registers.first_three(&step.args);
        self.steer_by(group, pointer, "an address")?;
        let leaks = |lane| is_address(self.launch, transfer, value.get(lane));
        let rest = if transfer.points_into.is_some() && lanes(active).any(leaks) {
            active
        } else {
            memory.quick_store(transfer, pointer, active, value)
        };
        for lane in lanes(rest) {
            if let Some((place, _)) = target(memory, transfer, pointer, lane, Direction::Store)? {
                write(self.launch, place, transfer, value.get(lane));
            }
        }
        self.note_open_address(group, transfer, &[pointer]);
        Ok(())
    }

    pub(super) fn atomic(
        &mut self,
        group: &Group,
        transfer: &Transfer,
        (update, kind, environment): (Update, Kind, Environment),
        step: &Step,
    ) -> Result<(), Stop> {
        let launch = self.launch;
        let memory = Memory {
            global: launch.global,
            local: &group.local,
            private: &self.private,
        };
        let args = self.registers.first_three(&step.args);
        self.steer_by(group, args[0], "an address")?;
        let direction = if update == Update::Load {
            Direction::Load
        } else {
            Direction::Store
        };
        let mut local = group
            .local
            .history
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let mut global = (transfer.space != AddressSpace::LOCAL).then(|| {
            launch
                .global
                .history
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        });
        let mut rest = self.frame.active;
        if update == Update::Modify(AtomicOp::Add) && !launch.program.order_may_show {
            rest = memory.quick_add(transfer, args[0], rest, args[1]);
        }
        let first_item = self.number(group) * LANES as u64;
        let mut misjudged = false;
        for lane in lanes(rest) {
            let [pointer, operand, new] = args.map(|arg| arg.get(lane));
            let Some((place, (space, address))) =
                target(memory, transfer, args[0], lane, direction)?
            else {
                self.result
                    .set(lane, Datum::exact(0).open_if(pointer.has_open_bits()));
                continue;
            };
            let history = match space {
                AddressSpace::LOCAL => Some(&mut *local),
                AddressSpace::GLOBAL => global.as_deref_mut(),
                _ => None,
            };
            let history = history.filter(|_| launch.program.order_may_show);
            let distrusted = launch.distrusts_atomics && history.is_some();
            let contention = history.map_or(Contention::default(), |history| {
                history.note(
                    address,
                    first_item + lane as u64,
                    update,
                    operand.bits,
                    step.result.is_some(),
                )
            });
            misjudged |= contention.misjudged;
            let old = read(place, transfer);
            if update != Update::Load {
                let stored = update.apply(kind, environment, [old, operand, new])?;
                write(
                    launch,
                    place,
                    transfer,
                    stored.open_if(contention.new_value),
                );
            }
            self.result.set(
                lane,
                old.open_if(pointer.has_open_bits() || contention.old_value || distrusted),
            );
        }
        if misjudged {
            self.note_misjudgment();
        }
        if update != Update::Load {
            self.note_open_address(group, transfer, &args[..1]);
        }
        if step.result.is_some() {
            self.note_poll(transfer, step);
        }
        Ok(())
    }

    /// Notes a read that can see another group's store. One that learns nothing new is a poll.
    fn note_poll(&mut self, transfer: &Transfer, step: &Step) {
        if matches!(transfer.space, AddressSpace::LOCAL | AddressSpace::PRIVATE) {
            return;
        }
        let lane = self.frame.active.trailing_zeros() as usize;
        let address = self.registers.get(step.args[0]).bits.at(lane);
        let read = (
            address.wrapping_add(transfer.offset),
            self.result.bits.at(lane),
        );
        if self.last_reads.contains(&read) {
            self.polls += 1;
        } else {
            self.last_reads.rotate_right(1);
            self.last_reads[0] = read;
        }
    }

    /// Copies bytes from the space `from`, or else repeats one byte.
    pub(super) fn write_bytes(
        &self,
        group: &Group,
        to: &Transfer,
        from: Option<AddressSpace>,
        step: &Step,
    ) -> Result<(), Stop> {
        let memory = self.memory(group);
        let [destination, source, length] = self.registers.first_three(&step.args);
        self.steer_by(group, length, "a length")?;
        let mut bytes = Vec::new();
        for lane in lanes(self.frame.active) {
            let length = length.bits.at(lane);
            if length == 0 {
                continue;
            }
            let place = |space, pointer: &Register, direction| {
                self.steer_lanes_by(group, pointer, 1 << lane, "an address")?;
                memory.place(
                    resolve(space, pointer.bits.at(lane)),
                    length,
                    lane,
                    direction,
                )
            };
            let target = place(to.space, destination, Direction::Store)?;
            bytes.clear();
            match from {
                Some(space) => {
                    let open = source.get(lane).has_open_bits();
                    let source = place(space, source, Direction::Load)?;
                    bytes.extend(source.bytes_for(target, length).map(|it| it.open_if(open)));
                }
                None => bytes.resize(length as usize, Byte::of(source.get(lane), 0, 1)),
            }
            (0..)
                .zip(&bytes)
                .for_each(|(index, &byte)| target.set_byte(index, byte));
        }
        self.note_open_address(group, to, &[destination, length]);
        Ok(())
    }
}
