//! A dispatch that runs an instruction at a time.

use std::cell::RefCell;

use wavestep_job::{LANES, Queue, each_lane};

use super::code_cache::CodeCache;
use super::launch::{Launch, Setup};
use super::words_at;
use crate::exec::lanes::Lanes;
use crate::exec::scheduler::{Pause, Run, Wavefront};
use crate::memory::Word;
use crate::trace::{Access, Event, Record, Space, Write};
use crate::{Error, Finding, Outcome, Register};

struct Parts<'d> {
    setup: Box<dyn Setup + 'd>,
    queue: Queue,
    code: &'d RefCell<CodeCache>,
}

type Share<'a> = Box<dyn Run + 'a>;

self_cell::self_cell!(
    struct Running<'d> {
        owner: Parts<'d>,
        #[not_covariant]
        dependent: Share,
    }
);

/// A dispatch that is stopped in one of its wavefronts, whose state can be read and changed.
///
/// The other wavefronts take their turns as they would in a run on one thread.
pub struct Stepper<'d> {
    running: Running<'d>,
    wave: u64,
    /// Whether `wave` has another instruction to run.
    is_live: bool,
}

impl<'d> Stepper<'d> {
    pub(super) fn new(setup: Box<dyn Setup + 'd>, code: &'d RefCell<CodeCache>) -> Self {
        let queue = setup.launch().queue(1);
        let running = Running::new(Parts { setup, queue, code }, |it| {
            let most = it.setup.ring_groups().unwrap_or(usize::MAX);
            it.setup.share(&it.queue, it.code, most)
        });
        let mut stepper = Self {
            running,
            wave: 0,
            is_live: false,
        };
        stepper.run_to(0, 0);
        stepper
    }

    fn launch(&self) -> &Launch<'_> {
        self.running.borrow_owner().setup.launch()
    }

    fn with_wave<T>(&mut self, act: impl FnOnce(&mut dyn Wavefront) -> Option<T>) -> Option<T> {
        let wave = self.wave;
        (self.running).with_dependent_mut(|_, share| act(&mut *share.wavefront(wave)?))
    }

    /// Runs one instruction, or one ALU group, and says whether the wavefront has another to run.
    pub fn step(&mut self) -> bool {
        let issued = self.with_wave(|wave| Some(wave.issued()));
        self.is_live && self.run_to(self.wave, issued.unwrap_or(0) + 1)
    }

    /// Chooses a wavefront, and runs until it has issued so many instructions. Says whether it has
    /// another to run. Wavefronts are counted through the grid with x fastest.
    pub fn run_to(&mut self, wave: u64, issued: u64) -> bool {
        self.wave = wave;
        self.resume(Some(Pause { wave, issued }))
    }

    fn resume(&mut self, pause: Option<Pause>) -> bool {
        self.is_live = self.running.with_dependent_mut(|_, share| share.run(pause));
        self.is_live
    }

    /// Runs every wavefront to its end. Registers can still be read, until another wavefront takes them over.
    pub fn finish(&mut self) -> Outcome {
        self.resume(None);
        Outcome {
            outputs: self.launch().collector.take(),
            ..self.outcome()
        }
    }

    fn outcome(&self) -> Outcome {
        let report = self.running.with_dependent(|_, share| share.report());
        self.launch().merge(vec![report])
    }

    /// What has gone wrong so far.
    pub fn findings(&self) -> Vec<Finding> {
        self.outcome().findings
    }

    /// The lanes that are active.
    pub fn exec(&mut self) -> u64 {
        self.with_wave(|wave| Some(wave.exec())).unwrap_or(0)
    }

    /// What each lane holds. A scalar register has the same in all.
    pub fn get(&mut self, register: Register) -> Result<[u32; LANES], Error> {
        let wave = self.wave;
        let values = self.with_wave(|it| it.get(register));
        (values.map(|it| *it))
            .ok_or_else(|| Error(format!("wavefront {wave} has no {register} to read or set")))
    }

    /// Gives a register `values`, which repeat to fill the lanes. A scalar register takes the first.
    pub fn set(&mut self, register: Register, values: &[u32]) -> Result<(), Error> {
        self.set_lanes(register, u64::MAX, values)
    }

    /// The same for only the lanes of a mask.
    pub fn set_lanes(
        &mut self,
        register: Register,
        lanes: u64,
        values: &[u32],
    ) -> Result<(), Error> {
        let old = self.get(register)?;
        let first = *values
            .first()
            .ok_or_else(|| Error(format!("{register} needs a value")))?;
        let lanes = if register.is_vector() {
            lanes
        } else {
            u64::MAX
        };
        let mut new = Lanes::from_fn(|lane| {
            if register.is_vector() {
                old[lane]
            } else {
                first
            }
        });
        for lane in each_lane(lanes).filter(|_| register.is_vector()) {
            new[lane] = values[lane % values.len()];
        }
        let held = self.with_wave(|wave| {
            wave.set(register, lanes, &new);
            wave.get(register)
        });
        self.tell(|event| {
            event
                .writes
                .extend(held.map(|it| Write::vector(register, lanes, &it)))
        });
        Ok(())
    }

    /// The dword at an address of global memory, or at an offset in LDS or scratch memory.
    pub fn read(&mut self, space: Space, address: u64) -> Result<u32, Error> {
        self.exchange(space, address, None)
    }

    /// Changes that dword. If it is code, the change counts at once.
    pub fn write(&mut self, space: Space, address: u64, word: u32) -> Result<(), Error> {
        self.exchange(space, address, Some(word))?;
        self.running.with_dependent_mut(|_, share| share.refetch());
        self.tell(|event| {
            event.accesses.push(Access {
                space,
                address,
                bytes: 4,
                lane: 0,
                is_write: true,
                word,
            });
        });
        Ok(())
    }

    fn exchange(&mut self, space: Space, address: u64, new: Option<u32>) -> Result<u32, Error> {
        let index = usize::try_from(address / 4)
            .ok()
            .filter(|_| address.is_multiple_of(4));
        let launch = self.launch();
        let old = match space {
            Space::Global => words_at(&launch.memory, address, 1).ok().map(|words| {
                if let Some((region, _)) = new.and(launch.memory.words_at(address)) {
                    region.before_store((address - region.address) as usize / 4);
                }
                Word::update(&words[0], |old| new.unwrap_or(old))
            }),
            Space::Gds => (index.and_then(|it| launch.gds.words().get(it)))
                .map(|word| Word::update(word, |old| new.unwrap_or(old))),
            _ => self.with_wave(|wave| wave.exchange(space, index?, new)),
        };
        old.ok_or_else(|| {
            Error(format!(
                "there is no dword of {space} memory at {address:#x}"
            ))
        })
    }

    /// Tells the tracer of a change.
    fn tell(&self, fill: impl FnOnce(&mut Event)) {
        if let Some(tracer) = self
            .launch()
            .tracer
            .filter(|it| it.waves.contains(&self.wave))
        {
            let mut event = Event::new(self.wave, 0, 0, Event::CHANGE.into(), 0);
            fill(&mut event);
            (tracer.sink)(Record::Event(event));
        }
    }
}
