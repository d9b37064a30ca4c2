//! Tells a [`Tracer`] what each instruction reads and writes, from the effects that steps declare.
//!
//! The steps of a group's slots are interleaved, so its events are gathered, and sent when it ends.

use super::Setup;
use super::effect::Effect;
use super::indexed::{Index, IndexedGpr};
use super::node::Site;
use super::wave::{Mask, Wave, rows};
use crate::Register;
use crate::exec::lanes::each_lane;
use crate::exec::rows::{Input, Row};
use crate::memory::access::{Context, Touch};
use crate::trace::{Event, Outlet, Read, Tracer, Write};

/// An event, before its results are known.
struct Draft {
    event: Event,
    written: Vec<(Row, u64)>,
    is_wanted: bool,
}

pub(super) struct Recorder<'a> {
    pub outlet: Outlet<'a>,
    /// The instructions of the current group.
    drafts: Vec<Draft>,
}

impl<'a> Recorder<'a> {
    pub fn new(tracer: &'a Tracer<'a>) -> Self {
        Self {
            outlet: Outlet::new(tracer),
            drafts: Vec::new(),
        }
    }

    pub fn start_wave(&self, setup: &Setup<'_>, wave: &Wave, context: &Context<'_>) {
        let write = |row| Some(Write::vector(rows::dword(row)?, u64::MAX, &wave.rows[row]));
        let writes = setup.initialized().filter_map(write).collect();
        self.outlet.start(wave.number, wave.lanes, writes, context);
    }

    /// Notes that `site` runs, as part of what the current piece issues `count`th.
    pub fn issue(&mut self, site: &Site, count: u32, wave: &Wave) {
        let issue = wave.issued + u64::from(count);
        if self
            .drafts
            .first()
            .is_some_and(|it| it.event.issue != issue)
        {
            self.finish(wave);
        }
        if self.drafts.iter().all(|it| it.event.pc != site.offset) {
            let text = self.outlet.text(site.offset, &site.instruction);
            self.drafts.push(Draft {
                event: Event::new(
                    wave.number,
                    issue,
                    site.offset,
                    text,
                    wave.masks[Mask::Active],
                ),
                written: Vec::new(),
                is_wanted: self.outlet.wants(&[]),
            });
        }
    }

    /// Follows one effect of `site`. `touches` are those of the step before it.
    pub fn follow(
        &mut self,
        (site, effect): (&Site, &Effect),
        wave: &Wave,
        touches: &[Touch],
        context: &Context<'_>,
    ) {
        let (active, mut reads, mut written) = (wave.masks[Mask::Active], Vec::new(), Vec::new());
        let row_of = |input: &Input| match *input {
            Input::Row(row) => Some((row, active)),
            Input::Constant(_) => None,
        };
        match effect {
            Effect::Issue(_) => {}
            Effect::Compute {
                sources, target, ..
            } => {
                reads.extend(sources.iter().filter_map(row_of));
                written.push((target.row, wave.masks[target.lanes] & active));
            }
            Effect::Gather(from, _) => {
                reads.extend(reached(from, wave).into_iter().chain(index_of(from, wave)));
            }
            Effect::Scatter(_, to) => {
                reads.extend(index_of(to, wave));
                written = reached(to, wave);
            }
            Effect::Steer(_, input, _) | Effect::Export { input, .. } => {
                reads.extend(row_of(input))
            }
            Effect::Sample(..) | Effect::Locate(..) => {
                reads.extend(effect.place(Some(wave)).iter().map(|&row| (row, active)));
            }
            Effect::Memory { data, results } => {
                reads.extend(data.iter().map(|&row| (row, active)));
                written.extend(results.iter().map(|&row| (row, active)));
            }
        }
        // A result on its way to its register is no operand.
        let written_so_far = self.drafts.iter().flat_map(|draft| &draft.written);
        reads.retain(|&(row, _)| {
            rows::register(row).is_some() || written_so_far.clone().all(|it| it.0 != row)
        });
        let Some(draft) = self.drafts.iter_mut().find(|it| it.event.pc == site.offset) else {
            return;
        };
        for (row, lanes) in reads {
            let read = rows::dword(row).map(|register| Read {
                register,
                lanes,
                from_lane: None,
            });
            let new = read.filter(|read| !draft.event.reads.contains(read));
            draft.event.reads.extend(new);
        }
        if let Effect::Export { target, .. } = effect {
            draft.event.targets |= 1 << target;
        }
        draft.written.extend(written);
        draft.is_wanted |= self.outlet.wants(touches);
        draft.event.touch(touches, context, &wave.scratch.words);
    }

    /// Sends the events of the current group.
    pub fn finish(&mut self, wave: &Wave) {
        for Draft {
            mut event, written, ..
        } in self.drafts.drain(..).filter(|draft| draft.is_wanted)
        {
            // Once a result has gone to a register, PV and PS are only names for that.
            let has_register = written
                .iter()
                .any(|&(row, _)| rows::register(row).is_some());
            for (row, lanes) in written {
                match rows::dword(row) {
                    Some(Register::Previous(_)) if has_register => {}
                    Some(register) if event.writes.iter().all(|it| it.register != register) => {
                        let write = Write::vector(register, lanes, &wave.rows[row]);
                        event.writes.push(write);
                    }
                    _ => {}
                }
            }
            self.outlet.send(event);
        }
    }
}

/// Each register that a relative operand names, with the lanes that name it.
fn reached(operand: &IndexedGpr, wave: &Wave) -> Vec<(Row, u64)> {
    let Ok((numbers, lanes)) = operand.numbers(wave) else {
        return Vec::new();
    };
    let mut rows = Vec::<(Row, u64)>::new();
    for lane in each_lane(lanes) {
        let row = operand.row(numbers[lane]);
        match rows.iter_mut().find(|known| known.0 == row) {
            Some((_, lanes)) => *lanes |= 1 << lane,
            None => rows.push((row, 1 << lane)),
        }
    }
    rows
}

fn index_of(operand: &IndexedGpr, wave: &Wave) -> Option<(Row, u64)> {
    match operand.index {
        Index::Address(channel) => Some((rows::address(channel), wave.masks[operand.lanes])),
        Index::None | Index::Loop => None,
    }
}
