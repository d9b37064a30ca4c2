//! Runs a job on the emulator, and words its findings.

use wavestep_emulator::timing::Timer;
use wavestep_emulator::{self as emulator, Attachments, Device, FindingKind, UndefinedResults};

use super::trial::{BUDGET_HELP, Execution, Subject};
use crate::driver::Buffers;
use crate::program::Lines;
use crate::trace::Trace;
use crate::{Diagnostic, Error, Finding, Options, Status};

/// What follows one run.
#[derive(Clone, Copy, Default)]
pub(super) struct Watch<'a> {
    pub trace: Option<&'a Trace>,
    pub timer: Option<&'a Timer>,
    pub undefined: Option<&'a dyn UndefinedResults>,
    /// Leaves out the checks that were asked for, where only the trace matters.
    pub is_unchecked: bool,
}

impl Subject<'_> {
    pub fn emulate(
        &self,
        device: &mut Option<Device>,
        buffers: &mut Buffers,
        watch: Watch<'_>,
    ) -> Result<Execution, Error> {
        let stand_in = self.options.stand_in.as_ref();
        if let Some(execution) = stand_in.and_then(|it| self.interpret_stand_in(it, buffers)) {
            return execution;
        }
        let (call, program) = (self.bound.binary.as_ref().zip(self.function.placed))
            .expect("a job that is emulated has a binary");
        device.take_if(|it| it.chip() != self.chip);
        let device = device.get_or_insert_with(|| Device::new(self.chip));
        configure(device, self.options);
        if watch.is_unchecked {
            device.options.checks = Default::default();
        }
        device.load(program);

        let mut regions = buffers.regions(self.bound)?;
        regions.extend(call.blocks.iter().map(|it| it.region()));
        let lent = Attachments {
            regions: &regions,
            tracer: None,
            gds: None,
            timer: watch.timer,
            undefined: watch.undefined,
        };
        let lines = self.function.lines();
        let outcome = match watch.trace {
            Some(trace) => trace.run(device, &call.dispatch, lent, lines, self.first_wave),
            None => device.run_with(&call.dispatch, lent),
        };
        let outcome = outcome.map_err(|error| Error::invalid(error.to_string()))?;
        Ok(Execution {
            completed: outcome.status == emulator::Status::Completed,
            instructions: outcome.instructions,
            findings: (outcome.findings.into_iter())
                .map(|it| finding(it, lines, self.first_wave))
                .collect(),
            outputs: outcome.outputs,
        })
    }
}

pub(super) fn configure(device: &mut Device, options: &Options) {
    let own = &mut device.options;
    own.threads = options.threads;
    own.budget = options.budget.unwrap_or(emulator::Options::DEFAULT_BUDGET);
    own.checks = options.checks;
    own.approximations = options.approximations;
    own.portable = options.portable;
    own.translation = options.translation;
    own.progress = options.progress.as_ref().map(|it| it.started.clone());
}

pub(super) fn finding(mut found: emulator::Finding, lines: &Lines, first_wave: u64) -> Finding {
    found.wave += first_wave;
    let mut diagnostic = Diagnostic::new(found.message).at(lines.place(found.pc), "");
    diagnostic = diagnostic.note(match found.lane {
        Some(lane) => format!("in lane {lane} of wavefront {}", found.wave),
        None => format!("in wavefront {}", found.wave),
    });
    if let Some(earlier) = found.earlier_pc.and_then(|pc| lines.place(pc)) {
        diagnostic = diagnostic.note(format!("the earlier instruction comes from {earlier}"));
    }
    let (status, diagnostic) = match found.kind {
        FindingKind::Unsupported => (Status::Unsupported, diagnostic),
        FindingKind::BudgetExceeded => (Status::Failed, diagnostic.help(BUDGET_HELP)),
        _ => (Status::Failed, diagnostic),
    };
    Finding {
        pc: Some(found.pc),
        earlier_pc: found.earlier_pc,
        wave: Some(found.wave),
        lane: found.lane,
        register: found.register,
        instruction: found.instruction,
        ..Finding::new(found.kind.name(), status, diagnostic)
    }
}
