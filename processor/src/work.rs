//! What dispatches and draws have in common: telling the host of them, and running their shaders.

use std::hash::Hasher;
use std::sync::atomic::Ordering::Relaxed;

use wavestep_emulator::{Attachments, Dispatch, State, Status};
use wavestep_isa::texture::tiling::Tiles;
use wavestep_job::{Job, Region, WaveOutputs};

use crate::host::{Done, Shader, Stage, Stop, Work};
use crate::memory::address;
use crate::packet::{Opcode, Packet};
use crate::processor::Run;
use crate::{r600, si};

/// A shader, with the state that its registers give it.
#[derive(Clone)]
pub(crate) struct Bound<'a> {
    pub shader: Shader,
    /// It has no job yet.
    pub dispatch: Dispatch,
    regions: Vec<Region<'a>>,
}

impl<'a> Run<'a> {
    /// The shader at `entry`, whose code is its first so many `dwords`.
    pub fn bind(&self, stage: Stage, entry: u64, dwords: usize, state: State) -> Bound<'a> {
        let mut hasher = rustc_hash::FxHasher::default();
        for word in self.memory.rest(entry).iter().take(dwords) {
            hasher.write_u32(word.load(Relaxed));
        }
        let mut dispatch = Dispatch::new(Job::new([1; 3], [1; 3]), entry, state);
        dispatch.tiles = Tiles::Flat;
        Bound {
            shader: Shader {
                stage,
                hash: hasher.finish(),
            },
            dispatch,
            regions: self.memory.regions_from(entry),
        }
    }

    pub fn shade(&mut self, bound: &mut Bound<'_>, job: Job) -> Done<Vec<WaveOutputs>> {
        let counters = &mut self.processor.counters;
        counters.statistics.invocations[bound.shader.stage as usize] += match &job.wavefronts {
            Some(waves) => waves.iter().map(|it| u64::from(it.live.count_ones())).sum(),
            None => job
                .grid
                .iter()
                .fold(1u64, |items, &side| items.wrapping_mul(side.into())),
        };
        bound.dispatch.job = job;
        let clock = match &mut bound.dispatch.state {
            State::Si(registers) => &mut registers.clock,
            State::R600(state) => &mut state.clock,
        };
        *clock = 4 * counters.instructions;
        let gds = Some(&self.processor.gds);
        let lent = Attachments {
            regions: &bound.regions,
            gds,
            ..Attachments::default()
        };
        let outcome = self.host.run(bound.shader, &bound.dispatch, lent);
        let outcome =
            outcome.map_err(|error| Stop::Invalid(format!("{}: {error}", bound.shader)))?;
        counters.instructions += outcome.instructions;
        if outcome.status == Status::Completed {
            Ok(outcome.outputs)
        } else {
            Err(Stop::Shader)
        }
    }

    /// Does a dispatch or a draw, which `packets` would repeat once the registers are set.
    pub fn work(
        &mut self,
        is_draw: bool,
        packets: &[u32],
        work: impl FnOnce(&mut Self) -> Done,
    ) -> Done {
        let packets = || [&self.processor.packets(), packets].concat();
        self.host.begin(&Work {
            is_draw,
            regions: self.memory.regions(),
            packets: &packets,
        });
        let before = self.processor.counters;
        let done = work(self).map_err(|why| self.host.stop(why));
        if before.are_stopped {
            self.processor.counters.statistics = before.statistics;
        }
        self.host.end();
        done.map_err(|()| Stop::Shader)
    }

    pub fn dispatch(&mut self, packet: Packet<'_>) -> Done {
        let [x, y, z, initiator] = match (packet.opcode, packet.body) {
            (Opcode::DISPATCH_DIRECT, _) => packet.fields()?,
            // A ring for compute gives the whole address.
            (_, &[low, high, initiator]) => self.group_counts(address(low, high), initiator)?,
            _ => {
                let [offset, initiator] = packet.fields()?;
                self.group_counts(self.processor.indirect_base + u64::from(offset), initiator)?
            }
        };
        let packets = Vec::from_iter(Opcode::DISPATCH_DIRECT.with(&[x, y, z, initiator]));
        self.work(false, &packets, |run| {
            let (mut bound, job) = if run.processor.chip.is_r600_family() {
                r600::compute(run, [x, y, z])?
            } else {
                si::compute(run, [x, y, z], initiator)?
            };
            if job.grid.contains(&0) {
                Ok(())
            } else {
                run.shade(&mut bound, job).map(drop)
            }
        })
    }

    fn group_counts(&self, address: u64, initiator: u32) -> Done<[u32; 4]> {
        self.memory
            .read(address)
            .map(|[x, y, z]| [x, y, z, initiator])
    }
}
