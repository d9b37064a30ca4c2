//! Keeps vectors in registers. The one that is needed last gives way, and goes to the pad unless it
//! can be read again from where it came.

use std::mem::offset_of;

use iced_x86::Register;

use super::assembler::{Address, Operand, put};
use super::codes::{BROADCAST, MOVE, STORE};
use super::{Emitter, STRIP, in_pad};
use crate::native::ir::{Span, Value, VectorOp};
use crate::native::pad::{Pad, Strip};
use crate::native::schedule::Schedule;

/// Three hold nothing from one operation to the next, and with AVX2 one has the inactive lanes.
const RESERVED: usize = 4;

#[derive(Default)]
pub(super) struct Registers {
    held: Vec<Option<Value>>,
    /// For each vector, the positions of the tasks that read it.
    readers: Vec<Vec<usize>>,
    is_spilled: Vec<bool>,
    /// The position of the current task.
    now: usize,
}

impl Registers {
    pub fn new(span: &Span, schedule: &Schedule, count: usize) -> Self {
        let mut readers = vec![Vec::new(); span.vectors.len()];
        for (position, (_, operands)) in schedule.tasks.iter().enumerate() {
            operands
                .iter()
                .for_each(|it| readers[it.0 as usize].push(position));
        }
        Self {
            held: vec![None; count - RESERVED],
            is_spilled: vec![false; readers.len()],
            readers,
            now: 0,
        }
    }

    pub fn begin(&mut self, position: usize) {
        self.now = position;
    }

    /// The first task from `position` on that reads it.
    fn next_reader(&self, value: Value, position: usize) -> Option<usize> {
        let readers = &self.readers[value.0 as usize];
        readers
            .get(readers.partition_point(|&it| it < position))
            .copied()
    }

    fn find(&self, value: Value) -> Option<usize> {
        Some(RESERVED + self.held.iter().position(|&it| it == Some(value))?)
    }
}

impl Emitter<'_> {
    /// One of the reserved registers, or with a higher number any other.
    pub(super) fn temporary(&self, number: usize) -> Register {
        let first = if self.is_wide {
            Register::ZMM0
        } else {
            Register::YMM0
        };
        first + number as u32
    }

    /// The low quarter or half, whichever is 128 bits.
    pub(super) fn low_lanes(&self, register: Register) -> Register {
        Register::XMM0 + (register as u32 - self.temporary(0) as u32)
    }

    pub(super) fn low_half(&self, register: Register) -> Register {
        let first = if self.is_wide {
            Register::YMM0
        } else {
            Register::XMM0
        };
        first + (register as u32 - self.temporary(0) as u32)
    }

    fn spill_slot(value: Value) -> Address {
        in_pad(offset_of!(Pad, spills) + size_of::<Strip>() * value.0 as usize)
    }

    /// Gives `value` a register, whose last value no task from `position` on needs there.
    fn allocate(&mut self, value: Value, position: usize) -> Register {
        let registers = &self.registers;
        let reader = |index: usize| registers.next_reader(registers.held[index]?, position);
        let all = (0..registers.held.len()).rev();
        let index = all
            .max_by_key(|&it| reader(it).unwrap_or(usize::MAX))
            .expect("there are registers");
        let (is_needed, register) = (reader(index).is_some(), self.temporary(RESERVED + index));
        if let Some(old) = self.registers.held[index].replace(value)
            && is_needed
            && !self.span.vectors[old.0 as usize].is_leaf()
            && !std::mem::replace(&mut self.registers.is_spilled[old.0 as usize], true)
        {
            put!(self.code, self.of(STORE), Self::spill_slot(old), register);
        }
        register
    }

    /// The register for the current task's result. An operand may be there, so it is written last.
    pub(super) fn define(&mut self, value: Value) -> Register {
        self.allocate(value, self.registers.now + 1)
    }

    /// Where a vector is, if it is in no register and is whole in memory. It may use RAX.
    fn in_memory(&mut self, value: Value) -> Option<Address> {
        Some(match self.span.vectors[value.0 as usize] {
            VectorOp::Row(row) => {
                let pointer = self.row_pointer(row);
                self.strip_of(pointer)
            }
            VectorOp::Constant(bits) => self.constant(bits),
            VectorOp::LaneId => in_pad(offset_of!(Pad, lane_ids)).plus(STRIP, 1),
            VectorOp::Broadcast(_) => return None,
            _ => Self::spill_slot(value),
        })
    }

    pub(super) fn register(&mut self, value: Value) -> Register {
        if let Some(number) = self.registers.find(value) {
            return self.temporary(number);
        }
        let register = self.allocate(value, self.registers.now);
        match self.span.vectors[value.0 as usize] {
            VectorOp::Broadcast(scalar) => {
                put!(self.code, self.of(BROADCAST), register, self.home(scalar))
            }
            _ => {
                let from = self
                    .in_memory(value)
                    .expect("only a broadcast is not in memory");
                put!(self.code, self.of(MOVE), register, from);
            }
        }
        register
    }

    /// Ask for it after the task's other operands, since its address may be in RAX.
    pub(super) fn operand(&mut self, value: Value) -> Operand {
        let is_constant = matches!(self.span.vectors[value.0 as usize], VectorOp::Constant(_));
        let is_last = self
            .registers
            .next_reader(value, self.registers.now + 1)
            .is_none();
        if self.registers.find(value).is_none()
            && (is_constant || is_last)
            && let Some(address) = self.in_memory(value)
        {
            return address.into();
        }
        self.register(value).into()
    }
}
