//! What each wavefront of a work-group did, as far as the model needs to know.

use std::ops::Range;

use super::patterns::{self, Line};
use super::replay::News;
use super::{Needs, Occupancy, Op, Parameters, State, Timer};
use crate::memory::access::{Space, Touch};
use wavestep_job::addresses::SCRATCH;

/// The most that the logs of the wavefronts on the chip may take together, and those of one work-group.
pub(super) const MAX_BYTES: usize = 1 << 30;

/// The memory that one instruction touched.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Access {
    /// Which of its wavefront's instructions, from 1.
    pub issue: u64,
    pub lds_cycles: u32,
    pub address_cycles: u32,
    /// How many of the log's lines are its.
    pub lines: u32,
}

#[derive(Default)]
pub(super) struct Log {
    /// The wavefront's number in the grid.
    pub number: u64,
    /// Indices of ops.
    pub pieces: Vec<Range<u32>>,
    pub accesses: Vec<Access>,
    pub lines: Vec<Line>,
}

impl Log {
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.pieces) + size_of_val(&*self.accesses) + size_of_val(&*self.lines)
    }
}

/// Logs one work-group at a time, and hands it to the model.
pub(crate) struct Logger<'a> {
    timer: &'a Timer,
    needs: Needs,
    /// How many wavefronts fit on the chip.
    capacity: u64,
    logs: Vec<Log>,
}

impl<'a> Logger<'a> {
    pub fn new(timer: &'a Timer, needs: Needs) -> Self {
        let mut state = timer.state();
        state.replay.tell(News::Needs(needs));
        let each = Occupancy::of(&needs, &state.parameters).wavefronts;
        Self {
            timer,
            needs,
            capacity: u64::from(each * state.parameters.compute_units),
            logs: Vec::new(),
        }
    }

    fn index_of(&mut self, wave: u64) -> usize {
        let index = (wave % u64::from(self.needs.waves)) as usize;
        if index >= self.logs.len() {
            self.logs.resize_with(index + 1, Log::default);
        }
        self.logs[index].number = wave;
        index
    }

    /// Notes that `wave` runs the straight-line code that `key` stands for. `describe` is asked
    /// only the first time.
    pub fn run(
        &mut self,
        wave: u64,
        key: (u64, usize),
        describe: impl FnOnce(&Parameters) -> Vec<Op>,
    ) {
        let index = self.index_of(wave);
        let State {
            parameters,
            replay,
            pieces,
            ops,
            has_overflowed,
        } = &mut *self.timer.state();
        let piece = pieces.entry(key).or_insert_with(|| {
            let (first, new) = (*ops, describe(parameters));
            *ops += new.len() as u32;
            replay.tell(News::Ops(new));
            first..*ops
        });
        self.logs[index].pieces.push(piece.clone());
        *has_overflowed |= self.logs.iter().map(Log::bytes).sum::<usize>() > MAX_BYTES;
        if *has_overflowed {
            self.logs.clear();
        }
    }

    /// Notes the memory that an instruction of a wavefront has touched, and empties `texels`.
    #[inline]
    pub fn touch(
        &mut self,
        instruction: (u64, u64),
        touches: &[Touch],
        texels: &mut Option<Vec<u64>>,
    ) {
        if let Some(texels) = texels.as_mut().filter(|it| it.len() + touches.len() > 0) {
            self.access(instruction, touches, texels);
            texels.clear();
        }
    }

    fn access(&mut self, (wave, issue): (u64, u64), touches: &[Touch], texels: &[u64]) {
        let index = self.index_of(wave);
        let state = self.timer.state();
        let log = &mut self.logs[index];
        let first = log.lines.len();
        let parameters = &state.parameters;
        let mut access = Access {
            issue,
            ..Access::default()
        };
        let whole = (touches.len() > 1).then(|| joined(touches));
        for touch in whole.as_deref().unwrap_or(touches) {
            let base = match touch.space {
                Space::Lds | Space::Gds => {
                    access.lds_cycles += patterns::lds_cycles(touch, parameters);
                    continue;
                }
                Space::Device(address) => address,
                // A wavefront takes over the scratch memory of one that has ended.
                Space::Scratch => SCRATCH + wave % self.capacity * self.needs.scratch_bytes,
            };
            access.address_cycles += patterns::address_cycles(touch, parameters);
            patterns::add_lines(&mut log.lines, first, touch, base);
        }
        for &address in texels {
            patterns::add_line(&mut log.lines, first, address);
            access.address_cycles = parameters.scattered_cycles;
        }
        access.address_cycles = access.address_cycles.min(parameters.scattered_cycles);
        access.lines = (log.lines.len() - first) as u32;
        log.accesses.push(access);
    }

    pub fn end_group(&mut self) {
        let mut state = self.timer.state();
        if !state.has_overflowed {
            state
                .replay
                .tell(News::Group(std::mem::take(&mut self.logs)));
        }
    }
}

/// The emulator takes awkward accesses a lane at a time. The hardware does not.
fn joined(touches: &[Touch]) -> smallvec::SmallVec<[Touch; 2]> {
    let mut all = smallvec::SmallVec::<[Touch; 2]>::new();
    for touch in touches {
        let is_part_of = |it: &&mut Touch| {
            (it.space, it.element.first, it.lanes & touch.lanes)
                == (touch.space, touch.element.first, 0)
        };
        let Some(whole) = all.iter_mut().find(is_part_of) else {
            all.push(touch.clone());
            continue;
        };
        whole.lanes |= touch.lanes;
        for lane in crate::exec::lanes::each_lane(touch.lanes) {
            whole.offsets[lane] = touch.offsets[lane];
        }
    }
    all
}
