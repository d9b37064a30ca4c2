//! The whole chip: it places work-groups, keeps their barriers, and gives the SIMDs their turns.

use std::ops::Range;

use super::log::Log;
use super::memory::Memory;
use super::simd::{Event, Simd, Surroundings};
use super::tally::Tally;
use super::turns::Turns;
use super::wave::Wave;
use super::{Cause, Needs, Occupancy, Op, Parameters, Profile};

/// Counts a work-group's wavefronts.
#[derive(Default)]
struct Group {
    unit: usize,
    on_chip: usize,
    running: usize,
    at_barrier: usize,
}

pub(super) struct Model {
    parameters: Parameters,
    occupancy: Occupancy,
    simds: Vec<Simd>,
    /// When each SIMD with work has its next turn. An entry that it no longer agrees with is stale.
    turns: Turns,
    memory: Memory,
    groups: Vec<Group>,
    unused_groups: Vec<usize>,
    /// How many work-groups each compute unit has.
    loads: Vec<u32>,
    next_unit: usize,
    dispatcher_free: u64,
    now: u64,
    events: Vec<Event>,
    tally: Tally,
    pub log_bytes: usize,
}

impl Model {
    pub fn new(parameters: Parameters, keeps_timeline: bool) -> Self {
        let (units, each) = (parameters.compute_units, parameters.simds);
        let simd = |index| Simd::new([index / each, index % each], &parameters);
        Self {
            occupancy: Occupancy::default(),
            simds: (0..units * each).map(simd).collect(),
            turns: Turns::default(),
            memory: Memory::new(&parameters),
            groups: Vec::new(),
            unused_groups: Vec::new(),
            loads: vec![0; units as usize],
            next_unit: 0,
            dispatcher_free: 0,
            now: 0,
            events: Vec::new(),
            tally: Tally::new(keeps_timeline, parameters.issue_cycles),
            log_bytes: 0,
            parameters,
        }
    }

    /// Prepares for work-groups with these `needs`.
    pub fn expect(&mut self, needs: &Needs) {
        self.occupancy = Occupancy::of(needs, &self.parameters);
    }

    fn simds_of(&self, unit: usize) -> Range<usize> {
        let each = self.parameters.simds as usize;
        unit * each..(unit + 1) * each
    }

    /// Runs until a compute unit has room for a work-group, and starts it there.
    pub fn admit(&mut self, logs: Vec<Log>, ops: &[Op]) {
        let count = self.loads.len();
        let unit = loop {
            let mut units = (self.next_unit..count).chain(0..self.next_unit);
            match units.find(|&unit| self.loads[unit] < self.occupancy.work_groups) {
                Some(unit) => break unit,
                None => self.run_until_a_group_leaves(ops),
            }
        };
        (self.loads[unit], self.next_unit) = (self.loads[unit] + 1, (unit + 1) % count);
        let group = self.unused_groups.pop().unwrap_or(self.groups.len());
        self.groups
            .resize_with(self.groups.len().max(group + 1), Group::default);
        self.groups[group] = Group {
            unit,
            on_chip: logs.len(),
            running: logs.len(),
            at_barrier: 0,
        };
        for log in logs {
            let start = self.dispatcher_free.max(self.now + 1);
            self.dispatcher_free = start + u64::from(self.parameters.dispatch_cycles);
            let emptiest = self
                .simds_of(unit)
                .min_by_key(|&it| self.simds[it].waves.len());
            let index = emptiest.expect("a compute unit has a SIMD");
            self.log_bytes += log.bytes();
            let mut wave = Wave::new(log, group, self.simds[index].free_slot(), start);
            wave.look_ahead(ops);
            self.simds[index].waves.push(wave);
            self.wake(index, start);
        }
    }

    fn wake(&mut self, index: usize, time: u64) {
        let turn = self.simds[index].turn_from(time);
        if self.simds[index]
            .next_turn
            .is_none_or(|planned| turn < planned)
        {
            self.simds[index].next_turn = Some(turn);
            self.turns.push((turn, index), false);
        }
    }

    fn run_until_a_group_leaves(&mut self, ops: &[Op]) {
        let before = self.unused_groups.len();
        while self.unused_groups.len() == before {
            let Some((now, index)) = self.turns.pop() else {
                unreachable!("a barrier opens when the last wavefront arrives or ends");
            };
            let simd = &mut self.simds[index];
            let mut next = None;
            if simd.next_turn == Some(now) {
                let mut around = Surroundings {
                    parameters: &self.parameters,
                    ops,
                    memory: &mut self.memory,
                    tally: &mut self.tally,
                    events: &mut self.events,
                };
                next = simd.take_turn(now, &mut around);
                (simd.next_turn, self.now) = (next, now);
            }
            if let Some(next) = next {
                let is_soon = next - now == self.parameters.issue_cycles.into();
                self.turns.push((next, index), is_soon);
            }
            while let Some(event) = self.events.pop() {
                self.handle(event);
            }
        }
    }

    fn handle(&mut self, event: Event) {
        let (Event::Arrives(index) | Event::Ends(index) | Event::Leaves(index, _)) = event;
        let group = &mut self.groups[index];
        match event {
            Event::Arrives(_) => group.at_barrier += 1,
            Event::Ends(_) => group.running -= 1,
            Event::Leaves(_, bytes) => {
                (group.on_chip, self.log_bytes) = (group.on_chip - 1, self.log_bytes - bytes);
                if group.on_chip == 0 {
                    self.loads[group.unit] -= 1;
                    self.unused_groups.push(index);
                }
            }
        }
        if group.at_barrier > 0 && group.at_barrier == group.running {
            group.at_barrier = 0;
            self.open_barrier(index);
        }
    }

    fn open_barrier(&mut self, group: usize) {
        let opening = Cause::Barrier
            .at(self.now)
            .after(self.parameters.issue_cycles);
        for index in self.simds_of(self.groups[group].unit) {
            for wave in &mut self.simds[index].waves {
                if wave.group == group && std::mem::take(&mut wave.is_at_barrier) {
                    wave.hold_until(opening);
                }
            }
            if !self.simds[index].waves.is_empty() {
                self.wake(index, opening.time);
            }
        }
    }

    pub fn finish(mut self, ops: &[Op]) -> Profile {
        while self.unused_groups.len() < self.groups.len() {
            self.run_until_a_group_leaves(ops);
        }
        let used = || self.simds.iter().filter(|simd| simd.has_had_work);
        let mut units: Vec<_> = used().map(|simd| simd.place[0]).collect();
        units.dedup();
        let accounts: Vec<_> = used().map(|simd| simd.account.clone()).collect();
        let [scalar_cache, l1, l2] = self.memory.caches();
        let profile = Profile {
            cycles: self.now,
            compute_units: units.len() as u32,
            occupancy: self.occupancy,
            scalar_cache,
            l1,
            l2,
            dram_bytes: self.memory.dram_bytes(),
            ..Profile::default()
        };
        self.tally
            .complete(profile, &accounts, ops, self.parameters.chip)
    }
}
