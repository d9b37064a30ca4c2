//! One thread's share of a launch: it runs work-groups, and their wavefronts in turn.
//!
//! A thread runs one group at a time. But a group may wait for a later one that would be resident
//! with it, so once one has run for long, later ones start beside it.

use std::collections::VecDeque;

use crate::grid::{Grid, Group};
use crate::workers::{Queue, Report};
use crate::{Finding, Status};

/// Instructions that a wavefront issues before the others get a turn, in case it waits for one.
const TURN: u64 = 1 << 16;
/// The same while several groups are resident.
const SHARED_TURN: u64 = 1 << 10;
/// Instructions after which a wavefront that can see another group's stores may be waiting for them.
const PATIENCE: u64 = 1 << 18;

/// What a wavefront does after a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Exit {
    #[default]
    Continue,
    Barrier,
    End,
}

/// What executes one family's wavefronts, for one work-group at a time.
pub(crate) trait Machine {
    type Wave;

    fn start_group(&mut self);

    /// The wavefront `index` of `group`, made from an `old` one's memory if there is any.
    fn start_wave(&mut self, group: &Group, index: u32, old: Option<Self::Wave>) -> Self::Wave;

    /// Runs `waves[index]` until it ends, meets a barrier or has issued more than `limit` in all.
    fn take_turn(
        &mut self,
        waves: &mut [Self::Wave],
        index: usize,
        limit: u64,
    ) -> Result<Exit, Status>;

    /// Every wavefront of the group has reached a barrier, or ended.
    fn barrier(&mut self);

    /// Every wavefront of the group has ended.
    fn end_group(&mut self);

    /// Whether it has met an atomic or a coherent load, with which code polls memory.
    fn may_poll(&self) -> bool;

    fn issued(wave: &Self::Wave) -> u64;

    fn into_findings(self) -> Vec<Finding>;
}

/// What bounds a thread's work.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// The instructions of one wavefront.
    pub budget: u64,
    /// The groups that are resident at once.
    pub groups: usize,
}

/// Runs groups from `queue` until none is left. `machine` makes room for one more to be resident.
pub(crate) fn run<M: Machine>(
    grid: &Grid,
    queue: &Queue,
    limits: Limits,
    machine: impl Fn() -> M,
) -> Report {
    let mut groups = std::iter::from_fn(|| queue.take()).flatten().fuse();
    let mut residents = VecDeque::<Box<Resident<M>>>::new();
    let mut vacant = Vec::new();
    let mut report = Report::default();
    for turn in 0usize.. {
        let has_room = residents.len() < limits.groups
            && residents
                .front()
                .is_none_or(|it| it.may_be_waiting(limits.budget));
        let next = has_room.then(|| groups.next()).flatten();
        let length = if residents.len() > 1 {
            SHARED_TURN
        } else {
            TURN
        };
        let (at, outcome) = match next.filter(|&number| queue.wants(number)) {
            Some(number) => {
                let new = || Box::new(Resident::new(machine(), limits.budget));
                let resident = residents.push_back_mut(vacant.pop().unwrap_or_else(new));
                let outcome = resident.start(number, &grid.group(number), length);
                (residents.len() - 1, outcome)
            }
            None if residents.is_empty() => break,
            None => {
                // The oldest gets every other round, so that an endless loop soon meets the budget.
                let at = turn % 2 * (turn / 2 % residents.len());
                (at, residents[at].run_round(length))
            }
        };
        let resident = &mut residents[at];
        if let Err(status) = outcome {
            queue.stop_after(resident.group);
            if report.stop.is_none_or(|(group, _)| resident.group < group) {
                report.stop = Some((resident.group, status));
            }
        } else if resident.running.is_empty() || !queue.wants(resident.group) {
            resident.machine.end_group();
        } else {
            continue;
        }
        resident.retire_all();
        vacant.extend(residents.remove(at));
    }
    for resident in vacant {
        report.instructions += resident.instructions;
        report.findings.extend(resident.machine.into_findings());
    }
    report
}

/// A work-group that has started, with the machine that holds its LDS.
struct Resident<M: Machine> {
    machine: M,
    budget: u64,
    group: u64,
    /// The wavefronts that have started and not ended, and how the last turn of each ended.
    running: Vec<M::Wave>,
    exits: Vec<Exit>,
    /// Wavefronts that have ended, kept for their memory.
    idle: Vec<M::Wave>,
    instructions: u64,
}

impl<M: Machine> Resident<M> {
    fn new(machine: M, budget: u64) -> Self {
        Self {
            machine,
            budget,
            group: 0,
            running: Vec::new(),
            exits: Vec::new(),
            idle: Vec::new(),
            instructions: 0,
        }
    }

    fn may_be_waiting(&self, budget: u64) -> bool {
        let patience = if self.machine.may_poll() {
            PATIENCE
        } else {
            u64::MAX
        };
        (self.running.iter()).any(|wave| M::issued(wave) > patience.min(budget / 4))
    }

    fn start(&mut self, number: u64, group: &Group, length: u64) -> Result<(), Status> {
        self.group = number;
        self.machine.start_group();
        // A wavefront that ends in its first turn hands its registers on, still in the cache.
        for index in 0..group.waves() {
            let wave = self.machine.start_wave(group, index, self.idle.pop());
            self.running.push(wave);
            self.exits.push(Exit::Continue);
            self.take_turn(self.running.len() - 1, length)?;
        }
        Ok(())
    }

    /// Gives each wavefront a turn.
    fn run_round(&mut self, length: u64) -> Result<(), Status> {
        if self.exits.iter().all(|&exit| exit == Exit::Barrier) {
            self.machine.barrier();
            self.exits.fill(Exit::Continue);
        }
        let mut index = 0;
        while let Some(&exit) = self.exits.get(index) {
            if exit == Exit::Barrier || self.take_turn(index, length)? != Exit::End {
                index += 1;
            }
        }
        Ok(())
    }

    fn take_turn(&mut self, index: usize, length: u64) -> Result<Exit, Status> {
        let length = length.min(self.budget.div_ceil(4));
        let limit = self
            .budget
            .min((M::issued(&self.running[index]) + length).saturating_sub(1));
        let exit = self.machine.take_turn(&mut self.running, index, limit)?;
        self.exits[index] = exit;
        if exit == Exit::End {
            self.exits.remove(index);
            let wave = self.running.remove(index);
            self.instructions += M::issued(&wave);
            self.idle.push(wave);
        }
        Ok(exit)
    }

    fn retire_all(&mut self) {
        self.instructions += self.running.iter().map(M::issued).sum::<u64>();
        self.idle.append(&mut self.running);
        self.exits.clear();
    }
}
