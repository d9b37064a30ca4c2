//! Which steps of a block or a clause have host code in their place.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Host;
use super::builder::Builder;
use super::ir::{Branch, Screen, Work};
use super::runtime::{Native, RoutineId};
use crate::exec::rows::Row;

/// Translating steps costs about as much as running them so many times.
const HOT: u32 = 256;

/// What the caller does where a routine returns.
pub(crate) enum Part {
    /// It screens the segment with this index.
    Screen(usize),
    Steps(Range<usize>),
}

pub(crate) struct Routine {
    /// `None` if no host code could be made.
    pub(super) id: Option<RoutineId>,
    pub parts: Box<[Part]>,
}

#[derive(Default)]
pub(crate) struct Plan {
    runs: AtomicU32,
    routine: OnceLock<Routine>,
}

impl Plan {
    /// Counts a run of the steps, and has them translated once they are hot.
    #[inline(always)]
    pub fn count(
        &self,
        host: Option<Host>,
        translate: impl FnOnce(Host) -> Routine,
    ) -> Option<&Routine> {
        self.routine().or_else(|| self.warm(host?, translate))
    }

    #[inline(always)]
    pub fn routine(&self) -> Option<&Routine> {
        self.routine.get()
    }

    #[inline(never)]
    fn warm(&self, host: Host, translate: impl FnOnce(Host) -> Routine) -> Option<&Routine> {
        // Only one thread has the plan at a time.
        let runs = self.runs.load(Relaxed);
        self.runs.store(runs + 1, Relaxed);
        (runs >= HOT || host.is_forced).then(|| self.routine.get_or_init(|| translate(host)))
    }
}

/// Takes the parts of a routine, in their order.
pub(crate) struct Planner<'a> {
    /// The first of the two words that have the active lanes.
    active: u16,
    parts: Vec<(Part, Work<'a>)>,
}

impl<'a> Planner<'a> {
    pub fn new(active: u16) -> Self {
        Self {
            active,
            parts: Vec::new(),
        }
    }

    /// With no `screen`, the caller always does it.
    pub fn screen(&mut self, segment: usize, screen: Option<Screen<'a>>) {
        self.parts.push((
            Part::Screen(segment),
            screen.map_or(Work::Steps, Work::Screen),
        ));
    }

    /// Takes items that run in the same lanes: instructions, or single steps. `steps` gives those
    /// of some items, and `is_kept` whether a row is read after some.
    pub fn add(
        &mut self,
        mut items: Range<usize>,
        lower: impl Fn(&mut Builder, usize) -> Option<()>,
        steps: impl Fn(Range<usize>) -> Range<usize>,
        is_kept: impl Fn(Range<usize>, Row) -> bool,
    ) {
        let active = self.active;
        let build = |items: Range<usize>| {
            let mut builder = Builder::new(active);
            let takes = |&item: &usize| lower(&mut builder, item).is_some() && builder.is_sound();
            (items.take_while(takes).count(), builder)
        };
        while !items.is_empty() {
            let (count, mut builder) = build(items.clone());
            let taken = items.start..items.start + count.max(1);
            let work = if count == 0 {
                Work::Steps
            } else {
                if taken != items {
                    // The item that was refused may have left a part of itself.
                    builder = build(taken.clone()).1;
                }
                Work::Span(builder.finish(|row| is_kept(taken.clone(), row)))
            };
            items.start = taken.end;
            self.push(steps(taken), work);
        }
    }

    fn push(&mut self, steps: Range<usize>, work: Work<'a>) {
        match (self.parts.last_mut(), &work) {
            _ if steps.is_empty() => {}
            (Some((Part::Steps(earlier), Work::Steps)), Work::Steps) => earlier.end = steps.end,
            _ => self.parts.push((Part::Steps(steps), work)),
        }
    }

    pub fn branch(&mut self, step: usize, branch: Branch) {
        self.push(step..step + 1, Work::Branch(branch));
    }

    pub fn finish(self, native: &mut Native, host: Host) -> Routine {
        let (parts, works): (Vec<_>, Vec<_>) = self.parts.into_iter().unzip();
        Routine {
            id: native.compile(&works, self.active, host),
            parts: parts.into(),
        }
    }
}
