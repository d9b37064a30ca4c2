//! Work-groups, and the threads that run them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, PoisonError};

use super::launch::{Dispatch, Options};
use super::memory::races::Races;
use super::memory::{Global, Local};
use super::program::Program;
use super::register::LANES;
use super::report::{Earliest, Fault, FaultKind, Stop};
use super::samples::Samples;
use super::stage::WaveOutputs;
use super::wave::{State, Wave};
use wavestep_ir::Module;

/// No chip holds more wavefronts at once, so a right program waits for none beyond these.
const MOST_RESIDENT_WAVES: usize = 2048;

/// What all the work-groups of one run share.
pub(crate) struct Launch<'a> {
    pub module: &'a Module,
    pub program: &'a Program,
    pub dispatch: &'a Dispatch,
    pub options: &'a Options,
    pub global: &'a Global,
    pub lds_bytes: u32,
    /// Whether every old value of an atomic is open, since an earlier run misjudged one.
    pub distrusts_atomics: bool,
    pub misjudged: AtomicBool,
    pub froze_undefined: AtomicBool,
    pub has_fault: AtomicBool,
    pub open_control: Earliest,
    pub poison_use: Earliest,
    /// In a draw, what each group's wavefront has left.
    pub outputs: Mutex<BTreeMap<u64, WaveOutputs>>,
    pub samples: Samples,
    /// What the search for races has seen, if it is on.
    pub races: Option<Mutex<Races>>,
    pub next_group: AtomicU64,
    /// Groups from this one on need not run, as they are past the grid or past a fault.
    pub end_group: AtomicU64,
}

#[derive(Default)]
pub(crate) struct Group {
    /// Its place in the launch, with x fastest.
    pub number: u64,
    pub id: [u32; 3],
    size: [u32; 3],
    /// The id of each work-item, padded to whole wavefronts.
    pub work_items: Vec<[u32; 3]>,
    pub first_wave: u64,
    pub local: Local,
}

impl Group {
    pub fn work_item(&self, index: u32) -> [u32; 3] {
        self.work_items[index as usize]
    }
}

/// A work-group that has started.
#[derive(Default)]
struct Resident<'a> {
    group: Group,
    waves: Vec<Wave<'a>>,
    /// How many of `waves` it uses.
    count: usize,
}

/// Why a group's turn ended.
enum Pause {
    Finished,
    /// It polls memory, and so may wait for a group that has not started.
    Waiting,
}

impl<'a> Launch<'a> {
    /// Runs every group, and gives the instruction count and the fault of the first group that has one.
    pub fn run(&'a self) -> (u64, Option<Box<Fault>>) {
        let threads = self
            .options
            .threads
            .or(std::thread::available_parallelism().ok());
        let threads = threads
            .filter(|_| self.races.is_none())
            .map_or(1, usize::from)
            .min(self.end_group.load(Relaxed) as usize);
        let scoped = crossbeam::scope(|scope| {
            let helpers = Vec::from_iter((1..threads).map(|_| scope.spawn(|_| self.work())));
            let own = Ok(self.work());
            helpers
                .into_iter()
                .map(|helper| helper.join())
                .chain([own])
                .collect()
        });
        let shares: Vec<_> = scoped
            .flatten()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let instructions = shares.iter().map(|share| share.0).sum();
        (
            instructions,
            shares
                .into_iter()
                .filter_map(|share| share.1)
                .min_by_key(|fault| fault.wave),
        )
    }

    /// Whether `group` no longer matters: an earlier one has a fault, or the run will be repeated.
    pub fn is_abandoned(&self, group: &Group) -> bool {
        group.number >= self.end_group.load(Relaxed) || self.must_repeat()
    }

    pub fn must_repeat(&self) -> bool {
        !self.distrusts_atomics && self.misjudged.load(Relaxed)
    }

    /// Takes groups until none is left. While they wait, it takes more, and they run in turns.
    fn work(&'a self) -> (u64, Option<Box<Fault>>) {
        let (mut residents, mut spare) = (VecDeque::<Resident>::new(), Vec::new());
        let (mut instructions, mut turn) = (0, 0);
        loop {
            if residents.len() * residents.front().map_or(0, |it| it.count) < MOST_RESIDENT_WAVES {
                residents.extend(self.admit(spare.pop().unwrap_or_default()));
            }
            if residents.is_empty() {
                return (instructions, None);
            }
            // The oldest gets every other turn, so that an endless wait soon uses up its budget.
            turn += 1;
            let at = if turn % 2 == 0 {
                0
            } else {
                turn / 2 % residents.len()
            };
            let Resident {
                group,
                waves,
                count,
            } = &mut residents[at];
            let waves = &mut waves[..*count];
            let result = self.run_group(group, waves);
            if matches!(result, Ok(Pause::Waiting)) {
                continue;
            }
            instructions += waves.iter().map(|wave| wave.instructions).sum::<u64>();
            if let Err(fault) = result {
                self.end_group.fetch_min(group.number, Relaxed);
                self.has_fault.store(true, Relaxed);
                return (instructions, Some(fault));
            }
            if self.dispatch.stage.is_some() {
                let mut outputs = self.outputs.lock().unwrap_or_else(PoisonError::into_inner);
                outputs.insert(group.number, std::mem::take(&mut waves[0].outputs));
            }
            spare.extend(residents.remove(at));
        }
    }

    /// Starts the next group, if there is one, in the room of one that has finished.
    fn admit(&'a self, mut resident: Resident<'a>) -> Option<Resident<'a>> {
        let Resident {
            group,
            waves,
            count,
        } = &mut resident;
        group.number = self.next_group.fetch_add(1, Relaxed);
        if self.is_abandoned(group) {
            return None;
        }
        if let Some(progress) = &self.options.progress {
            progress.fetch_add(1, Relaxed);
        }
        let items = self.prepare(group);
        *count = items.div_ceil(LANES as u32) as usize;
        waves.resize_with(waves.len().max(*count), || Wave::new(self));
        for (index, wave) in (0..).zip(&mut waves[..*count]) {
            wave.start(group, index, items);
        }
        Some(resident)
    }

    /// Fills in the group with this number, and gives how many work-items it has.
    fn prepare(&self, group: &mut Group) -> u32 {
        let (grid, full) = (self.dispatch.grid, self.dispatch.group);
        let [across, down, _] = self.dispatch.group_counts();
        let number = group.number;
        group.id = [
            number % across,
            number / across % down,
            number / across / down,
        ]
        .map(|id| id as u32);
        group.first_wave = number * u64::from(full.iter().product::<u32>().div_ceil(LANES as u32));
        let size = [0, 1, 2].map(|axis| full[axis].min(grid[axis] - group.id[axis] * full[axis]));
        let [width, height, depth] = size;
        let items = width * height * depth;
        if std::mem::replace(&mut group.size, size) != size {
            let id = |item: u32| [item % width, item / width % height, item / width / height];
            group.work_items = (0..items.next_multiple_of(LANES as u32)).map(id).collect();
        }
        group.local.reset(self.lds_bytes);
        items
    }

    fn run_group(&self, group: &Group, waves: &mut [Wave]) -> Result<Pause, Box<Fault>> {
        while !self.is_abandoned(group) {
            waves.iter_mut().try_for_each(|wave| wave.run(group))?;
            let first = |state| waves.iter().position(|wave| wave.state == state);
            match (
                first(State::Ready),
                first(State::AtBarrier),
                first(State::Finished),
            ) {
                (Some(_), ..) => {}
                (_, None, _) => break,
                (_, Some(waiting), Some(finished)) => {
                    let message = format!(
                        "wavefront {finished} of the group returned without reaching this barrier"
                    );
                    return Err(waves[waiting]
                        .fault(group, Stop::new(FaultKind::DivergentBarrier, message)));
                }
                _ => waves.iter_mut().for_each(|wave| wave.state = State::Ready),
            }
            if waves
                .iter_mut()
                .fold(false, |any, it| any | it.take_waiting())
            {
                // The group that it waits for may be the one with the fault.
                if self.has_fault.load(Relaxed) {
                    break;
                }
                return Ok(Pause::Waiting);
            }
        }
        Ok(Pause::Finished)
    }
}
