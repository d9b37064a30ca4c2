//! Launches on the reference interpreter.

use wavestep_interpreter::{self as interpreter, Dispatch, Fault, FaultKind, Outcome, Region};
use wavestep_ir::{Abi, FunctionId};

use super::{BUDGET_HELP, Execution, KernelIndex, refuse_registers, user_sgprs};
use crate::judge::Reference;
use crate::launch::Launch;
use crate::layout::{self, Layout, RuntimeMemory, Signature, addresses};
use crate::program::Ir;
use crate::session::Carried;
use crate::{Buffer, Diagnostic, Error, Finding, LaunchReport, Options, Status};

/// The interpreter, ready to run one kernel.
pub(crate) struct Interpreter<'a> {
    pub ir: &'a Ir,
    kernel: FunctionId,
    pub signature: Signature,
}

/// How far the source fixes what the interpreter left in the buffers.
pub(crate) struct Interpretation {
    pub report: interpreter::Report,
    /// A note on a branch or address that depended on an open choice.
    pub open_control: Option<String>,
}

/// The functions of `ir` that a launch can run.
pub(crate) fn kernels_of(ir: &Ir) -> KernelIndex<FunctionId> {
    let kernels = (ir.module.kernels()).filter(|(_, kernel)| !kernel.convention.is_graphics());
    KernelIndex::new(kernels.map(|(id, kernel)| (kernel.name.clone(), id)))
}

impl<'a> Interpreter<'a> {
    pub fn new(
        ir: &'a Ir,
        kernels: &KernelIndex<FunctionId>,
        launch: &Launch,
    ) -> Result<Self, Error> {
        let kernel = kernels.choose(launch)?;
        let name = &ir.module.functions[kernel].name;
        if !ir.module.functions[kernel].convention.is_shader() {
            refuse_registers(launch, name)?;
        }
        ir.interface(kernel)
            .into_iter()
            .try_for_each(|it| layout::check_bindings(it, launch))?;
        let signature = Signature::of_ir(&ir.module, kernel);
        Ok(Self {
            ir,
            kernel,
            signature,
        })
    }

    fn dispatch(&self, layout: &Layout<'_>) -> Result<(Dispatch, RuntimeMemory), Error> {
        let mut dispatch = Dispatch::new(self.kernel, layout.grid, layout.group);
        dispatch.lds_bytes = layout.lds_bytes;
        dispatch.kernarg = addresses::of_arguments(layout.chip);
        dispatch.dispatch_packet = addresses::DISPATCH_PACKET;
        dispatch.queue = addresses::QUEUE;
        if self.is_shader() {
            dispatch.sgprs = user_sgprs(layout.launch, self.ir.module.abi == Abi::Mesa);
            return Ok((dispatch, RuntimeMemory::default()));
        }
        Ok((dispatch, layout.runtime_memory(&self.signature)?))
    }

    /// Whether it is an `amdgpu_cs`, whose arguments arrive in registers.
    pub fn is_shader(&self) -> bool {
        self.ir.module.functions[self.kernel].convention.is_shader()
    }

    pub fn run(
        &self,
        layout: &Layout<'_>,
        buffers: &mut [Buffer],
        options: &Options,
        reference: Reference,
    ) -> Result<(Execution, Interpretation), Error> {
        let (dispatch, mut runtime) = self.dispatch(layout)?;
        interpret(
            self.ir,
            &dispatch,
            layout.regions(buffers, &mut runtime),
            options,
            reference,
            0..0,
        )
    }

    /// Runs the launch again from fresh `buffers`, and gives all that `waves` compute, unless that is too much.
    pub fn sample(
        &self,
        layout: &Layout<'_>,
        buffers: &mut [Buffer],
        options: &Options,
        waves: std::ops::Range<u64>,
    ) -> Result<Option<Vec<interpreter::Sample>>, Error> {
        let (dispatch, mut runtime) = self.dispatch(layout)?;
        let regions = layout.regions(buffers, &mut runtime);
        Ok(execute(self.ir, &dispatch, regions, options, |it| {
            it.sampled = waves
        })
        .samples)
    }

    /// Where a value is wrong, runs the launch again and warns of a data race in the source.
    pub fn finds_race(
        &self,
        layout: &Layout<'_>,
        carried: &Carried,
        options: &Options,
        report: &mut LaunchReport,
    ) -> Result<bool, Error> {
        let is_wrong = |it: &Finding| it.mismatch.is_some() && it.status == Status::Failed;
        if !report.findings.iter().any(is_wrong) {
            return Ok(false);
        }
        let mut buffers = carried.fresh(&layout.launch.buffers)?;
        let (dispatch, mut runtime) = self.dispatch(layout)?;
        let regions = layout.regions(&mut buffers, &mut runtime);
        let again = execute(self.ir, &dispatch, regions, options, |it| {
            it.find_races = true
        });
        match again.outcome {
            Outcome::UndefinedBehavior(fault) if fault.kind == FaultKind::Race => {
                let note = "no barrier lies between the two, so the results may depend on timing";
                report.findings.push(warning(self.ir, &fault, note));
                Ok(true)
            }
            _ => Ok(false),
        }
    }
}

fn execute<'m>(
    ir: &Ir,
    dispatch: &Dispatch,
    regions: impl Iterator<Item = layout::Region<'m>>,
    options: &Options,
    adjust: impl FnOnce(&mut interpreter::Options),
) -> interpreter::Report {
    let mut settings = interpreter::Options::default();
    settings.threads = options.threads;
    settings.budget = options.budget.unwrap_or(settings.budget);
    settings.strict_fp = options.strict_fp;
    settings.progress = options.progress.as_ref().map(|it| it.started.clone());
    adjust(&mut settings);
    let regions = regions.map(|region| Region {
        name: region.name,
        address: region.address,
        bytes: region.bytes,
        writable: region.writable,
    });
    interpreter::run(
        &ir.module,
        dispatch,
        &mut regions.collect::<Vec<_>>(),
        &settings,
    )
}

pub(crate) fn interpret<'m>(
    ir: &Ir,
    dispatch: &Dispatch,
    regions: impl Iterator<Item = layout::Region<'m>>,
    options: &Options,
    reference: Reference,
    sampled: std::ops::Range<u64>,
) -> Result<(Execution, Interpretation), Error> {
    let report = execute(ir, dispatch, regions, options, |it| {
        it.strict_fp = reference.strict_fp;
        it.bounding = reference.bounding;
        it.sampled = sampled;
    });
    let note =
        "the run went on with the likely bits, but no binary can be proved wrong on this launch";
    let warning = report
        .poison_use
        .as_ref()
        .map(|fault| warning(ir, fault, note));
    let finding = finding(ir, &report.outcome)?;
    let execution = Execution {
        completed: finding.is_none(),
        instructions: report.instructions,
        findings: warning.into_iter().chain(finding).collect(),
    };
    let open_control = report.open_control.as_ref().map(|fault| {
        let place = ir.place(fault.location);
        place.map_or(fault.to_string(), |place| format!("{place}: {fault}"))
    });
    Ok((
        execution,
        Interpretation {
            report,
            open_control,
        },
    ))
}

/// Reports undefined behaviour that does not by itself fail the launch.
fn warning(ir: &Ir, fault: &Fault, note: &str) -> Finding {
    let diagnostic = Diagnostic::new(fault.to_string())
        .at(ir.place(fault.location), "")
        .note(note);
    Finding {
        wave: Some(fault.wave),
        lane: Some(fault.lane),
        ..Finding::new("undefined-behaviour", Status::Passed, diagnostic)
    }
}

fn finding(ir: &Ir, outcome: &Outcome) -> Result<Option<Finding>, Error> {
    let about = |fault: &Fault| Diagnostic::new(fault.to_string()).at(ir.place(fault.location), "");
    let (kind, status, fault, diagnostic) = match outcome {
        Outcome::Finished => return Ok(None),
        Outcome::Invalid(why) => return Err(Error::invalid(why)),
        Outcome::UndefinedBehavior(fault) => {
            let diagnostic =
                about(fault).note("the program or its launch is at fault here, not a compiler");
            ("undefined-behaviour", Status::Failed, fault, diagnostic)
        }
        Outcome::Unsupported(fault) => ("unsupported", Status::Unsupported, fault, about(fault)),
        Outcome::BudgetExhausted(fault) => (
            "budget-exceeded",
            Status::Failed,
            fault,
            about(fault).help(BUDGET_HELP),
        ),
    };
    Ok(Some(Finding {
        wave: Some(fault.wave),
        lane: Some(fault.lane),
        ..Finding::new(kind, status, diagnostic)
    }))
}
