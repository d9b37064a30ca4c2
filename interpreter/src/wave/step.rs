//! Runs one step for the active lanes.

use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;

use cranelift_entity::EntityRef;

use super::cross_lane::Presence;
use super::{Wave, buffer, cross_lane};
use crate::bounds::Bounding;
use crate::group::Group;
use crate::lane::quick::{self, Computation};
use crate::lane::{Operation, repack};
use crate::program::{Action, Id, Step};
use crate::register::{Datum, LANES, Mask, Register, lanes};
use crate::report::{FaultKind, Stop};
use wavestep_ir::{AddressSpace, Op};

impl Wave<'_> {
    /// Lanes that are not live write nothing but their own variables, and their atomics give anything.
    pub(super) fn step_with_helpers(&mut self, group: &Group, step: &Step) -> Result<(), Stop> {
        let (all, written) = (self.frame.active, step.action.writes());
        if written.is_some_and(|to| to.space != AddressSpace::PRIVATE) {
            self.frame.active &= self.outputs.live;
        }
        let done = (self.frame.active != 0).then(|| self.step(group, step));
        let skipped = all & !self.frame.active;
        if let Some(slot) = step.result {
            let unknown = Datum::exact(0).open_if(true);
            lanes(skipped).for_each(|lane| self.registers.slots[slot.index()].set(lane, unknown));
        }
        self.frame.active = all;
        done.unwrap_or(Ok(()))
    }

    #[inline(always)]
    pub(super) fn step(&mut self, group: &Group, step: &Step) -> Result<(), Stop> {
        if let Action::Compute(computation) = &step.action {
            self.compute(computation, step)?;
        } else {
            self.act(group, step)?;
        }
        if let Some(slot) = step.result {
            let (old, active) = (&mut self.registers.slots[slot.index()], self.frame.active);
            // Lanes that are elsewhere may still need the value from an earlier visit.
            if step.escapes && active != self.frame.lanes {
                old.copy(&self.result, active);
            } else {
                std::mem::swap(old, &mut self.result);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn compute(&mut self, computation: &Computation, step: &Step) -> Result<(), Stop> {
        let redo = computation.run(self.registers.first_three(&step.args), &mut self.result);
        if redo & self.frame.active | self.result.marks.bounded == 0 {
            return Ok(());
        }
        self.evaluate(&computation.operation, step, redo)
    }

    /// Takes the lanes of `redo`, and those whose bounds are to be narrowed, by the definition.
    #[inline(never)]
    fn evaluate(&mut self, operation: &Operation, step: &Step, redo: Mask) -> Result<(), Stop> {
        let ([a, b, c], out) = (self.registers.first_three(&step.args), &mut *self.result);
        let is_affine = operation.environment.bounding == Bounding::Affine;
        let narrowed = if is_affine { self.focus } else { 0 };
        for lane in lanes((redo | narrowed & out.marks.bounded) & self.frame.active) {
            let args = [a.get(lane), b.get(lane), c.get(lane)];
            let mut result = operation.evaluate(args).map_err(|it| it.in_lane(lane))?;
            if narrowed >> lane & 1 != 0 {
                result = self.forms.narrow(operation, args, result);
            }
            if operation.op == Op::Freeze && args[0].is_undefined() {
                self.launch.froze_undefined.store(true, Relaxed);
            }
            out.set(lane, result);
        }
        self.forms.name(out);
        Ok(())
    }

    #[inline(never)]
    fn act(&mut self, group: &Group, step: &Step) -> Result<(), Stop> {
        let (active, registers, out) = (self.frame.active, &self.registers, &mut *self.result);
        let args = registers.first_three(&step.args);
        match &step.action {
            &Action::Repack { from, start, to } => {
                let pieces = step.args.iter().map(|&arg| registers.get(arg));
                for lane in lanes(quick::repack(pieces, (from, start, to), out) & active) {
                    let piece =
                        |index: usize| Some(registers.get(*step.args.get(index)?).get(lane));
                    out.set(lane, repack(piece, from, start, to));
                }
            }
            &Action::Id(Id::WorkItem(axis)) => {
                let ids = &group.work_items[self.index as usize * LANES..][..LANES];
                out.fill(|lane| ids[lane][axis].into());
            }
            &Action::Id(Id::Group(axis)) => out.fill(|_| group.id[axis].into()),
            Action::Id(Id::Lane) => out.fill(|lane| lane as u64),
            &Action::Id(Id::Row(number)) => {
                match self
                    .inputs(group)
                    .and_then(|inputs| inputs.rows.get(number))
                {
                    Some(row) => self.result.fill(|lane| row[lane].into()),
                    None => *self.result = Register::splat(Datum::POISON),
                }
            }
            &Action::Graphics(action) => self.graphics(group, action, &step.args)?,
            &Action::Alloca { size, align } => {
                let most = lanes(active)
                    .map(|lane| args[0].bits.at(lane))
                    .max()
                    .unwrap_or(0);
                let address = self.private.push(size.saturating_mul(most), align)?;
                out.fill(|_| address);
            }
            &Action::BufferAddress(access) => {
                for lane in lanes(active) {
                    let args =
                        std::array::from_fn(|index| registers.get(step.args[index]).get(lane));
                    out.set(lane, buffer::address(access, args, lane));
                }
            }
            &Action::Lanes(operation) => {
                let mut frames = self.callers.iter().chain([&self.frame]);
                let is_undecided = frames.any(|it| !it.undecided.is_empty());
                let presence = Presence {
                    active,
                    helpers: active & !self.outputs.live,
                    is_open: is_undecided || self.marks.uncertain != 0,
                };
                cross_lane::run(operation, args, presence, out);
            }
            &Action::Image(call) => self.image(group, call, &step.args)?,
            &Action::StoreImage(call, ref to) => self.store_image(group, call, to, &step.args)?,
            &Action::TexelAddress(call, width) => {
                self.atomic_address(group, call, width, &step.args)?
            }
            Action::StoreFormat(to) => self.store_format(group, to, &step.args)?,
            &Action::CheckBounds(bounds) => self.check_bounds(group, bounds, step)?,
            Action::Load(transfer) => self.load(group, transfer, step)?,
            Action::Store(transfer) => self.store(group, transfer, step)?,
            &Action::Atomic(ref transfer, update, kind, environment) => {
                self.atomic(group, transfer, (update, kind, environment), step)?;
            }
            Action::CopyBytes { to, from } => self.write_bytes(group, to, Some(*from), step)?,
            Action::FillBytes(to) => self.write_bytes(group, to, None, step)?,
            Action::Trap => return Err(Stop::new(FaultKind::Trap, "`llvm.trap` is reached")),
            Action::Assume => {
                if let Some(lane) = lanes(active & !args[0].bits.truth()).next() {
                    let message = "the condition of `llvm.assume` is false";
                    return Err(Stop::new(FaultKind::Unreachable, message).in_lane(lane));
                }
            }
            &Action::Promise(ref promise, kind) => {
                self.try_promise(group, promise, kind, step.args[0])
            }
            &Action::Sample(subject, width) => {
                let wave = group.first_wave + u64::from(self.index);
                if self.launch.options.sampled.contains(&wave) {
                    (self.launch.samples).add(wave, (subject, width), active, args[0]);
                }
            }
            Action::Unsupported(feature) => return Err(Stop::unsupported(feature)),
            Action::Compute(_) | Action::Call(_) | Action::Barrier | Action::EndWave => {
                unreachable!("the callers take these")
            }
        }
        if let Some(races) = &self.launch.races {
            let mut races = races.lock().unwrap_or_else(PoisonError::into_inner);
            self.note_accesses(group, step, &mut races)?;
        }
        Ok(())
    }
}
