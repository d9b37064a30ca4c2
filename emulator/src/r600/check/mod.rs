//! The checks that depend on data. `docs/checks.md` gives their rules.

mod acknowledgements;
mod uninitialized;

use super::effect::Effect;
use super::node::Site;
use super::wave::Wave;
use crate::check::races::{Accesses, Cures, Role};
use crate::device::launch::Launch;
use crate::exec::lanes::{Lanes, mask_of};
use crate::exec::problem::Problems;
use crate::memory::access::Touch;
use crate::memory::transfer::{Action, Element};
use acknowledgements::Acknowledgements;
pub(super) use uninitialized::{Summary, Uninitialized};
use wavestep_isa::si::AtomicOp;

/// The opt-in checks that this launch asks for, for one work-group at a time.
pub(super) struct Watchers<'a> {
    races: Option<Accesses<'a, Site>>,
    acknowledgements: Option<Acknowledgements<'a>>,
}

impl<'a> Watchers<'a> {
    pub fn new(launch: &'a Launch<'a>) -> Self {
        let Launch {
            memory, options, ..
        } = launch;
        let checks = options.checks;
        let cure = "put a `GROUP_BARRIER` between them";
        let cures = Cures {
            no_barrier: cure,
            early_barrier: cure,
        };
        Self {
            races: (checks.races)
                .then(|| Accesses::new(memory, launch.grid.waves_per_group, cures)),
            acknowledgements: checks.unconfirmed.then(|| Acknowledgements::new(memory)),
        }
    }

    pub fn start_group(&mut self) {
        if let Some(races) = &mut self.races {
            races.start_group();
        }
        if let Some(acknowledgements) = &mut self.acknowledgements {
            acknowledgements.start_group();
        }
    }

    pub fn barrier(&mut self) {
        if let Some(races) = &mut self.races {
            races.barrier(|_| None);
        }
    }

    /// Follows one effect of `site`. `touches` are those of the step before it.
    pub fn follow(
        &mut self,
        site: &Site,
        effect: &Effect,
        wave: &Wave,
        touches: &[Touch],
    ) -> Problems {
        let mut problems = Vec::new();
        let Effect::Memory { data, results } = effect else {
            return problems;
        };
        self.races.iter_mut().for_each(|races| _ = races.tick());
        for touch in touches {
            let role = match touch.action {
                Action::Atomic(_) if !results.is_empty() => Role::ReturningAtomic,
                _ => Role::Plain,
            };
            let parts = match touch.action {
                Action::Atomic(AtomicOp::MaskOr) if role == Role::Plain => {
                    byte_stores(touch, &wave.rows[data[0]])
                }
                _ => vec![touch.clone()],
            };
            for part in &parts {
                if let Some(races) = self
                    .races
                    .as_mut()
                    .filter(|races| races.can_race(part.space))
                {
                    problems.extend(races.touch((site, site.offset), wave.number, part, role));
                }
                if let Some(acknowledgements) = &mut self.acknowledgements {
                    problems.extend(acknowledgements.touch(site, wave, part));
                }
            }
        }
        problems
    }
}

/// `MSKOR` is how bytes and halves are stored, so it counts as stores of the bytes that it masks.
fn byte_stores(touch: &Touch, masks: &Lanes) -> Vec<Touch> {
    let byte = |byte: u32| Touch {
        space: touch.space,
        action: Action::Store,
        element: Element::whole(1),
        lanes: touch.lanes & mask_of(|lane| masks[lane] >> (8 * byte) & 0xff != 0),
        offsets: Lanes::from_fn(|lane| touch.offsets[lane].wrapping_add(byte)),
        converted: None,
    };
    (0..4).map(byte).collect()
}
