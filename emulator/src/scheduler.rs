//! One thread's share of a launch: it runs work-groups, and their wavefronts in turn.

use crate::grid::{Grid, Group};
use crate::launch::{Queue, Report};
use crate::{Finding, Status};

/// Instructions that a wavefront issues before the others get a turn, in case it waits for one.
const TURN: u64 = 1 << 16;

/// The count of issued instructions beyond which a turn that starts at `issued` ends.
pub(crate) fn end_of_turn(issued: u64, budget: u64) -> u64 {
    budget.min(issued + TURN - 1)
}

/// What a wavefront does after a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Exit {
    #[default]
    Continue,
    Barrier,
    End,
}

/// What executes one family's wavefronts on one thread.
pub(crate) trait Machine {
    type Wave;

    fn start_group(&mut self);

    /// The wavefront `index` of `group`, made from an `old` one's memory if there is any.
    fn start_wave(&mut self, group: &Group, index: u32, old: Option<Self::Wave>) -> Self::Wave;

    /// Runs `waves[index]` until it ends, meets a barrier or has had its turn.
    fn take_turn(&mut self, waves: &mut [Self::Wave], index: usize) -> Result<Exit, Status>;

    /// Every wavefront of the group has reached a barrier, or ended.
    fn barrier(&mut self);

    /// Every wavefront of the group has ended.
    fn end_group(&mut self);

    fn issued(wave: &Self::Wave) -> u64;

    fn into_findings(self) -> Vec<Finding>;
}

pub(crate) struct Scheduler<M: Machine> {
    machine: M,
    /// The wavefronts that have started and not ended, and how the last turn of each ended.
    running: Vec<M::Wave>,
    exits: Vec<Exit>,
    /// Wavefronts that have ended, kept for their memory.
    idle: Vec<M::Wave>,
    instructions: u64,
}

impl<M: Machine> Scheduler<M> {
    pub fn new(machine: M) -> Self {
        Self {
            machine,
            running: Vec::new(),
            exits: Vec::new(),
            idle: Vec::new(),
            instructions: 0,
        }
    }

    pub fn run(mut self, grid: &Grid, queue: &Queue) -> Report {
        let mut stop = None;
        let groups = std::iter::from_fn(|| queue.take()).flatten();
        for number in groups.take_while(|&number| queue.wants(number)) {
            if let Err(status) = self.run_group(&grid.group(number), || queue.wants(number)) {
                queue.stop_after(number);
                stop = Some((number, status));
            }
        }
        Report {
            instructions: self.instructions + self.running.iter().map(M::issued).sum::<u64>(),
            findings: self.machine.into_findings(),
            stop,
        }
    }

    fn run_group(&mut self, group: &Group, is_wanted: impl Fn() -> bool) -> Result<(), Status> {
        self.machine.start_group();
        // A wavefront that ends in its first turn hands its registers on, still in the cache.
        for index in 0..group.waves() {
            let wave = self.machine.start_wave(group, index, self.idle.pop());
            self.running.push(wave);
            self.exits.push(Exit::Continue);
            self.take_turn(self.running.len() - 1)?;
        }
        while !self.running.is_empty() && is_wanted() {
            if self.exits.iter().all(|&exit| exit == Exit::Barrier) {
                self.machine.barrier();
                self.exits.fill(Exit::Continue);
            }
            let mut index = 0;
            while let Some(&exit) = self.exits.get(index) {
                if exit == Exit::Barrier || self.take_turn(index)? != Exit::End {
                    index += 1;
                }
            }
        }
        self.machine.end_group();
        Ok(())
    }

    fn take_turn(&mut self, index: usize) -> Result<Exit, Status> {
        let exit = self.machine.take_turn(&mut self.running, index)?;
        self.exits[index] = exit;
        if exit == Exit::End {
            self.exits.remove(index);
            let wave = self.running.remove(index);
            self.instructions += M::issued(&wave);
            self.idle.push(wave);
        }
        Ok(exit)
    }
}
