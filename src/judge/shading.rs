//! Runs the shaders of a driver's packets, and reports on each dispatch and draw.

use wavestep_emulator::timing::Timer;
use wavestep_emulator::{
    self as emulator, Attachments, Device, Dispatch, Outcome, UndefinedResults,
};
use wavestep_processor::{Host, Shader, Stage, Stop, Work};

use super::emulator::{configure, finding};
use crate::program::Lines;
use crate::timing::{self, Parameters, Timing};
use crate::trace::Trace;
use crate::{Chip, Diagnostic, Error, Finding, LaunchReport, Options, Status};

/// What has come of some dispatches and draws.
#[derive(Default)]
pub(crate) struct Shaded {
    pub instructions: u64,
    /// Each with its shader, unless it is about a packet or a register.
    pub findings: Vec<(Option<Shader>, Finding)>,
    pub stages: Vec<(Shader, timing::Stage)>,
}

pub(crate) struct Shading {
    device: Device,
    trace: Option<Trace>,
    /// There is none where the user wants every never-written value found.
    undefined: Option<&'static dyn UndefinedResults>,
    /// What to time with, and whether to keep a timeline.
    timing: Option<(Parameters, bool)>,
    timers: Vec<(Shader, Timer)>,
    /// How many wavefronts each stage of this draw has had.
    waves: [u64; 3],
    pub shaded: Shaded,
}

/// A driver's shader may well store or export what its source leaves undefined.
#[derive(Debug)]
struct UnknownSource;

impl UndefinedResults for UnknownSource {
    fn is_everywhere(&self) -> bool {
        true
    }

    fn bits_at(&self, _: u64) -> u8 {
        u8::MAX
    }

    fn export_lanes(&self, _: u64, _: u32, _: usize) -> u64 {
        u64::MAX
    }
}

impl Shading {
    pub fn new(chip: Chip, options: &Options, trace: Option<Trace>) -> Result<Self, Error> {
        let mut device = Device::new(chip);
        configure(&mut device, options);
        let timing = options
            .timing
            .as_ref()
            .map(|it| it.parameters(chip).map(|all| (all, it.timeline)));
        Ok(Self {
            device,
            trace,
            undefined: (!options.checks.uninitialized).then_some(&UnknownSource),
            timing: timing.transpose()?,
            timers: Vec::new(),
            waves: [0; 3],
            shaded: Shaded::default(),
        })
    }

    /// Moves all that has happened so far into a report.
    pub fn report(&mut self, report: &mut LaunchReport) {
        let Shaded {
            instructions,
            findings,
            stages,
        } = std::mem::take(&mut self.shaded);
        report.instructions += instructions;
        report.findings.extend(findings.into_iter().map(|it| it.1));
        report.timing = self.timing.as_ref().map(|(parameters, _)| Timing {
            chip: self.device.chip(),
            clock_mhz: parameters.clock_mhz(),
            stages: stages.into_iter().map(|it| it.1).collect(),
        });
    }
}

/// The finding for what a driver uses and we lack.
pub(crate) fn lacking(what: &str) -> Finding {
    Error::unsupported(format!("the virtual GPU does not support {what}")).into()
}

impl Host for Shading {
    fn begin(&mut self, _: &Work<'_>) {
        self.waves = [0; 3];
    }

    fn run(
        &mut self,
        shader: Shader,
        dispatch: &Dispatch,
        lent: Attachments<'_>,
    ) -> Result<Outcome, emulator::Error> {
        let is_new = !self.timers.iter().any(|it| it.0 == shader);
        if let Some((parameters, keeps_timeline)) = self.timing.as_ref().filter(|_| is_new) {
            self.timers
                .push((shader, Timer::new(parameters.clone(), *keeps_timeline)));
        }
        let timer = self.timers.iter().find(|it| it.0 == shader).map(|it| &it.1);
        let lent = Attachments {
            timer,
            undefined: self.undefined,
            ..lent
        };
        let waves = &mut self.waves[shader.stage as usize];
        let first_wave = *waves;
        *waves += dispatch
            .job
            .wavefronts
            .as_ref()
            .map_or(0, |it| it.len() as u64);
        let is_followed = |it: &&Trace| {
            shader.stage == Stage::Compute || it.follows_vertices == (shader.stage == Stage::Vertex)
        };
        let lines = Lines::default();
        let mut outcome = match self.trace.as_ref().filter(is_followed) {
            Some(trace) => trace.run(&mut self.device, dispatch, lent, &lines, first_wave)?,
            None => self.device.run_with(dispatch, lent)?,
        };
        self.shaded.instructions += outcome.instructions;
        for found in outcome.findings.drain(..) {
            let mut found = finding(found, &lines, first_wave);
            found.diagnostic = found.diagnostic.note(format!("in {shader}"));
            let identity = (Some(shader), found.kind, found.pc);
            // An earlier batch may have found it.
            if !self
                .shaded
                .findings
                .iter()
                .any(|(of, it)| (*of, it.kind, it.pc) == identity)
            {
                self.shaded.findings.push((Some(shader), found));
            }
        }
        Ok(outcome)
    }

    fn end(&mut self) {
        for (shader, timer) in self.timers.drain(..) {
            let name = ["vertex", "pixel", "kernel"][shader.stage as usize];
            match timer.finish() {
                Ok(profile) => self
                    .shaded
                    .stages
                    .push((shader, timing::Stage { name, profile })),
                Err(error) => self
                    .shaded
                    .findings
                    .push((Some(shader), Error::unsupported(error.to_string()).into())),
            }
        }
    }

    fn stop(&mut self, why: Stop) {
        let found = match why {
            Stop::Unsupported(what) => lacking(&what),
            Stop::Invalid(why) => Finding::new("bad-packet", Status::Failed, Diagnostic::new(why)),
            Stop::Shader => return,
        };
        self.shaded.findings.push((None, found));
    }
}
