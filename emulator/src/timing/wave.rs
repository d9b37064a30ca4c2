//! A wavefront on the chip: where it is in its log, and what it waits for.

use std::collections::VecDeque;
use std::ops::Range;

use super::log::{Access, Log};
use super::patterns::Line;
use super::{Cause, Counter, Op, Unit};

/// A time, and the cause of waiting until then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Arrival {
    pub time: u64,
    pub cause: Cause,
}

impl Cause {
    pub(super) fn at(self, time: u64) -> Arrival {
        Arrival { time, cause: self }
    }
}

impl Arrival {
    pub fn after(self, cycles: u32) -> Self {
        self.cause.at(self.time + u64::from(cycles))
    }
}

pub(super) struct Wave {
    pub log: Log,
    /// What is left of the current piece. It is empty once the wavefront has issued everything.
    piece: Range<u32>,
    /// How much of each part of the log has been used.
    pieces: usize,
    accesses: usize,
    lines: usize,
    issued: u64,
    outstanding: [VecDeque<Arrival>; Counter::ALL.len()],
    /// When it may next use the scalar ALU.
    pub scalar_free: u64,
    /// When its last instruction stopped occupying it.
    pub free: u64,
    /// When its next instruction may issue, if `unit` is free.
    pub ready: Arrival,
    pub unit: Unit,
    pub is_at_barrier: bool,
    pub group: usize,
    /// Its place in its SIMD.
    pub slot: u32,
    pub start: u64,
}

impl Wave {
    pub fn new(log: Log, group: usize, slot: u32, start: u64) -> Self {
        Self {
            piece: log.pieces.first().cloned().unwrap_or_default(),
            log,
            pieces: 1,
            accesses: 0,
            lines: 0,
            issued: 0,
            outstanding: Default::default(),
            scalar_free: 0,
            free: start,
            ready: Cause::Idle.at(start),
            unit: Unit::None,
            is_at_barrier: false,
            group,
            slot,
            start,
        }
    }

    /// The index of its next op.
    pub fn next(&self) -> Option<usize> {
        (!self.piece.is_empty()).then_some(self.piece.start as usize)
    }

    /// Moves past the next op, and gives the memory that it touched.
    pub fn advance(&mut self) -> (Access, &[Line]) {
        (self.issued, self.piece.start) = (self.issued + 1, self.piece.start + 1);
        if self.piece.is_empty() {
            self.piece = self
                .log
                .pieces
                .get(self.pieces)
                .cloned()
                .unwrap_or_default();
            self.pieces += 1;
        }
        let (mut all, first) = (Access::default(), self.lines);
        while let Some(part) = self.log.accesses.get(self.accesses)
            && part.issue <= self.issued
        {
            all.lds_cycles += part.lds_cycles;
            all.address_cycles = all.address_cycles.max(part.address_cycles);
            (self.accesses, self.lines) = (self.accesses + 1, self.lines + part.lines as usize);
        }
        (all, &self.log.lines[first..self.lines])
    }

    pub fn count(&mut self, counter: Counter, arrival: Arrival) {
        self.outstanding[counter as usize].push_back(arrival);
    }

    pub fn hold_until(&mut self, arrival: Arrival) {
        if arrival.time > self.ready.time {
            self.ready = arrival;
        }
    }

    /// Works out when the next op may issue. After the last, that is when the wavefront may leave.
    pub fn look_ahead(&mut self, ops: &[Op]) {
        let next = self.next().map(|index| &ops[index]);
        self.unit = next.map_or(Unit::None, |op| op.unit);
        if let Some(op) = next.filter(|op| op.delay > 0) {
            self.hold_until(Cause::IssueDelay.at(self.free).after(op.delay));
        }
        if next.is_some_and(|op| op.unit == Unit::Scalar && op.request.is_none()) {
            self.hold_until(Cause::IssueDelay.at(self.scalar_free));
        }
        for (counter, most) in next.map_or([0; _], |op| op.waits).into_iter().enumerate() {
            while self.outstanding[counter].len() > most.into()
                && let Some(arrival) = self.outstanding[counter].pop_front()
            {
                self.hold_until(arrival);
            }
        }
    }
}
