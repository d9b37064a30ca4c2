//! One batch on both engines.
//!
//! Both get the same inputs, which for pixels come from the emulator's vertices. So each shader is
//! judged alone, and a vertex that differs as its source allows excuses no pixel.

use wavestep_emulator::trace::Detail;
use wavestep_interpreter::Bounding;
use wavestep_interpreter::stage::{WaveInputs, WaveOutputs};

use super::batch::Batch;
use super::runner::Runner;
use super::verdicts::Verdicts;
use crate::explain::Subject;
use crate::judge::{Reference, Undefined, Verdict, WaveJudgement};
use crate::options::Causes;
use crate::trace::Recording;
use crate::{Engine, Error};

/// Every lane of each quad that has a lane in `lanes`.
fn whole_quads(lanes: u64) -> u64 {
    let any = (lanes | lanes >> 1 | lanes >> 2 | lanes >> 3) & 0x1111_1111_1111_1111;
    any * 0xf
}

impl Runner<'_, '_> {
    /// Gives what the emulator exports, unless an engine is stopped.
    pub(super) fn diff(
        &mut self,
        batch: &Batch<'_>,
        verdicts: &mut Verdicts<'_>,
    ) -> Result<Option<Vec<WaveOutputs>>, Error> {
        let waves = self.waves(batch, Engine::Interpreter);
        let live: Vec<_> = waves.iter().map(|it| it.live).collect();
        let (mut execution, expected) =
            self.interpret(batch, waves, Reference::first(self.options), 0..0)?;
        let per_wave = std::mem::take(&mut execution.instructions) / live.len() as u64;
        // Where the source has no meaning, no binary can be wrong.
        if !self.record(batch, execution) {
            return Ok(None);
        }
        let (execution, actual) = self.emulate_observed(batch, Some(Undefined::of(&expected)))?;
        let stopped_wave = execution.findings.last().and_then(|it| it.wave);
        if !self.record(batch, execution) {
            stopped_wave.map_or(Ok(()), |wave| self.explain(batch, wave))?;
            return Ok(None);
        }
        let judge = |wave: usize| {
            let pair = [&expected.outputs[wave], &actual[wave]];
            WaveJudgement::new(pair, live[wave], self.options.tolerance)
        };
        let mut judgements: Vec<_> = (0..live.len()).map(judge).collect();
        self.settle(batch, &actual, &mut judgements, per_wave, verdicts)?;

        let wrong = judgements
            .iter()
            .position(|it| it.tally.worst() == Verdict::Wrong);
        if let Some(wave) = wrong.filter(|_| verdicts.worst() != Verdict::Wrong) {
            self.explain(batch, wave as u64)?;
        }
        for (wave, judgement) in judgements.into_iter().enumerate() {
            verdicts.tallies[batch.stage()] += judgement.tally;
            verdicts.shaded[batch.stage()] += live[wave].count_ones() as usize;
            for disagreement in judgement.disagreements {
                if let Some(item) = batch.item(wave, disagreement.lane) {
                    verdicts.add(item, disagreement);
                }
            }
        }
        Ok(Some(actual))
    }

    /// Interprets wavefronts again, with closer bounds, as long as that may settle a value.
    /// Each takes about `per_wave` instructions.
    fn settle(
        &mut self,
        batch: &Batch<'_>,
        actual: &[WaveOutputs],
        judgements: &mut [WaveJudgement],
        per_wave: u64,
        verdicts: &mut Verdicts<'_>,
    ) -> Result<(), Error> {
        let is_ours = self.shaders[batch.stage()].is_ours();
        let mut reference = Reference::first(self.options);
        let mut doubtful: Vec<_> = (0..judgements.len()).collect();
        loop {
            let next_of = |wave: &usize| reference.next(&judgements[*wave].tally, is_ours);
            doubtful.retain(|wave| next_of(wave).is_some());
            let Some(next) = doubtful.first().and_then(next_of) else {
                return Ok(());
            };
            let focus =
                |wave: usize| whole_quads(judgements[wave].lanes_with(Verdict::Inconclusive));
            if next.bounding == Bounding::Affine {
                let has_wrong = judgements
                    .iter()
                    .any(|it| it.tally.worst() == Verdict::Wrong);
                if has_wrong || verdicts.worst() == Verdict::Wrong {
                    return Ok(());
                }
                doubtful.retain(|&wave| {
                    let cost = per_wave * u64::from(focus(wave).count_ones());
                    let left = verdicts.affine_budget.checked_sub(cost);
                    left.map(|left| verdicts.affine_budget = left).is_some()
                });
            }
            let all = self.waves(batch, Engine::Interpreter);
            let focused = |&wave: &usize| WaveInputs {
                focus: focus(wave),
                ..all[wave].clone()
            };
            let waves: Vec<_> = doubtful.iter().map(focused).collect();
            if waves.is_empty() {
                return Ok(());
            }
            let (execution, report) = self.interpret(batch, waves, next, 0..0)?;
            if !execution.completed {
                return Ok(());
            }
            for (&wave, expected) in doubtful.iter().zip(&report.outputs) {
                let pair = [expected, &actual[wave]];
                judgements[wave] = WaveJudgement::new(pair, all[wave].live, self.options.tolerance);
            }
            reference = next;
        }
    }

    /// Looks for the first wrong step of a wavefront, if our backend made the binary.
    fn explain(&mut self, batch: &Batch<'_>, wave: u64) -> Result<(), Error> {
        let shader = &self.shaders[batch.stage()];
        let (Some((ir, _)), Some((machine, _))) =
            (shader.source.as_deref(), shader.machine.as_deref())
        else {
            return Ok(());
        };
        let lines = machine.lines();
        let ([kernel], false) = (lines.kernels(), self.options.seeks_causes == Causes::Never)
        else {
            return Ok(());
        };
        let (recording, outcome) = Recording::of(wave, Detail::Instructions, |mut trace| {
            trace.follows_vertices = !shader.is_pixel;
            self.emulate(batch, (Some(&trace), None), None)
        });
        outcome?;
        let waves = self.waves(batch, Engine::Interpreter);
        let (_, report) =
            self.interpret(batch, waves, Reference::first(self.options), wave..wave + 1)?;
        let subject = Subject {
            recording: &recording,
            kernel,
            lines,
            ir,
        };
        self.cause =
            subject.first_wrong_step(&report.samples.unwrap_or_default(), self.bindings.chip);
        Ok(())
    }
}
