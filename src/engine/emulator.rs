//! Launches on the emulator.

use std::sync::Arc;

use wavestep_emulator::timing::Timer;
use wavestep_emulator::{
    self as emulator, Dispatch, Entry, FindingKind, KernelEntry, Observers, Region,
    UndefinedResults, WaveOutputs,
};
use wavestep_isa::Chip;
use wavestep_isa::object::{Abi, CodeObject, KernelInfo};
use wavestep_isa::r600::Stage;
use wavestep_isa::si::Shader;

use super::{BUDGET_HELP, Execution, KernelIndex, refuse_registers, user_sgprs};
use crate::launch::{Launch, Registers};
use crate::layout::{self, Layout, RuntimeMemory, Signature, addresses};
use crate::program::{Binary, Lines, check_runs_kernels};
use crate::timing::{Stopwatch, Timing};
use crate::{Buffer, Diagnostic, Error, Finding, Options, Status, Trace};

/// The emulator, with a binary loaded.
pub(crate) struct Emulator {
    program: emulator::Program,
    object: Option<CodeObject>,
    /// Each one's position in the object.
    kernels: KernelIndex<usize>,
    lines: Lines,
}

/// What a launch runs, by how it gets its arguments.
pub(crate) enum Callee {
    Kernel(Signature),
    /// An `amdgpu_cs`.
    Shader(KernelInfo),
    /// Code with no header.
    Words,
}

impl Callee {
    pub fn signature(&self) -> Option<&Signature> {
        match self {
            Self::Kernel(signature) => Some(signature),
            _ => None,
        }
    }
}

impl Emulator {
    pub fn load(binary: Binary, chip: Chip) -> Result<Self, Error> {
        let (program, object, lines) = match binary {
            Binary::Object(object, lines) => {
                (emulator::Program::load(&object, chip), Some(object), lines)
            }
            Binary::Words(words) => (
                emulator::Program::from_words(&words, chip),
                None,
                Lines::Unknown,
            ),
        };
        let program =
            program.map_err(|error| Error::invalid(format!("cannot load the program: {error}")))?;
        let kernels = object.iter().flat_map(CodeObject::kernels);
        Ok(Self {
            program,
            kernels: KernelIndex::new(kernels.map(|it| it.info.name.clone()).zip(0..)),
            object,
            lines,
        })
    }

    pub fn lines(&self) -> &Lines {
        &self.lines
    }

    pub fn abi(&self) -> Option<Abi> {
        self.object.as_ref().map(CodeObject::abi)
    }

    /// What `launch` runs. `source` is that kernel's signature in the IR, where there is IR.
    pub fn callee(&self, launch: &Launch, source: Option<&Signature>) -> Result<Callee, Error> {
        let object = self
            .object
            .as_ref()
            .filter(|object| !object.kernels().is_empty());
        let Some(object) = object else {
            return match (source, &launch.kernel) {
                (None, None) => Ok(Callee::Words),
                (Some(_), _) => Err(Error::invalid(
                    "the binary has no kernel to compare with the IR",
                )),
                (None, Some((name, place))) => {
                    let error = Error::invalid(format!("the program has no kernel `{name}`"));
                    let help =
                        "without `kernel`, it starts at its first instruction with `registers`";
                    Err(error.at(place.clone()).help(help))
                }
            };
        };
        let position = match source {
            Some(source) => self.kernels.named(&source.name, "object"),
            None => self.kernels.choose(launch),
        };
        let info = &object.kernels()[position?].info;
        let name = &info.name;
        let is_graphics = info
            .resources
            .r600()
            .is_some_and(|it| it.stage != Stage::Compute);
        // `amdgcn--` does not tell a compute shader from a kernel.
        let is_given_registers = object.abi() == Abi::Bare && launch.registers.is_some();
        if info.shader == Some(Shader::Compute) || is_given_registers {
            return Ok(Callee::Shader(info.clone()));
        } else if info.shader.is_some() || is_graphics {
            return Err(
                Error::invalid(format!("`{name}` is not a kernel")).help("run it in a `[[draw]]`")
            );
        }
        refuse_registers(launch, name)?;
        check_runs_kernels(self.program.chip())?;
        let mut signature = Signature::of_object(object.abi(), info);
        source
            .into_iter()
            .for_each(|source| signature.complete_from(source));
        Ok(Callee::Kernel(signature))
    }

    pub fn run(
        &self,
        callee: &Callee,
        layout: &Layout<'_>,
        buffers: &mut [Buffer],
        options: &Options,
        undefined: Option<Arc<dyn UndefinedResults>>,
    ) -> Result<(Execution, Option<Timing>), Error> {
        let (dispatch, mut runtime) = self.prepare(callee, layout)?;
        let stopwatch = Stopwatch::start(options, layout.chip, &["kernel"])?;
        let observers = (
            options.trace.as_ref(),
            stopwatch.as_ref().map(|it| it.timer(0)),
        );
        let regions = layout.regions(buffers, &mut runtime);
        let (execution, _) = self.dispatch(&dispatch, regions, options, observers, undefined)?;
        let timing = stopwatch
            .filter(|_| execution.completed)
            .map(Stopwatch::stop);
        Ok((execution, timing.transpose()?))
    }

    /// Whether the binary stores to any buffer. It runs with none writable, to its first fault.
    pub fn stores(
        &self,
        callee: &Callee,
        layout: &Layout<'_>,
        buffers: &mut [Buffer],
        options: &Options,
    ) -> Result<bool, Error> {
        let (dispatch, mut runtime) = self.prepare(callee, layout)?;
        let regions = layout.regions(buffers, &mut runtime);
        let regions = regions.map(|it| layout::Region {
            writable: false,
            ..it
        });
        let (execution, _) = self.dispatch(&dispatch, regions, options, (None, None), None)?;
        Ok(!execution.completed)
    }

    fn prepare(
        &self,
        callee: &Callee,
        layout: &Layout<'_>,
    ) -> Result<(Dispatch, RuntimeMemory), Error> {
        let (launch, chip, none) = (
            layout.launch,
            layout.chip,
            Registers::empty(layout.launch.place.clone()),
        );
        let (registers, mut runtime, mut function) = (
            launch.registers.as_ref().unwrap_or(&none),
            RuntimeMemory::default(),
            None,
        );
        let entry = match callee {
            Callee::Kernel(signature) => {
                runtime = layout.runtime_memory(signature)?;
                kernel_entry(signature, chip)
            }
            Callee::Shader(info) => {
                function = Some(info.name.clone());
                registers.shader_entry(
                    chip,
                    Some(info),
                    None,
                    (
                        &user_sgprs(launch, self.abi() == Some(Abi::Mesa3d)),
                        launch.grid.dimensions,
                    ),
                )?
            }
            Callee::Words => registers.entry(chip, launch.grid.dimensions)?,
        };
        let mut dispatch = Dispatch::new(entry, layout.grid, layout.group);
        (dispatch.lds_bytes, dispatch.function) = (layout.lds_bytes, function);
        Ok((dispatch, runtime))
    }

    pub fn dispatch<'m>(
        &self,
        dispatch: &Dispatch,
        regions: impl Iterator<Item = layout::Region<'m>>,
        options: &Options,
        (trace, timer): (Option<&Trace>, Option<&Timer>),
        undefined: Option<Arc<dyn UndefinedResults>>,
    ) -> Result<(Execution, Vec<WaveOutputs>), Error> {
        let mut settings = emulator::Options::default();
        settings.threads = options.threads;
        settings.budget = options.budget.unwrap_or(settings.budget);
        settings.checks = options.checks;
        settings.approximations = options.approximations;
        settings.undefined = undefined;
        settings.portable = options.portable;
        settings.progress = options.progress.as_ref().map(|it| it.started.clone());

        let regions = regions.map(|region| Region {
            name: region.name,
            address: region.address,
            bytes: region.bytes,
            writable: region.writable,
        });
        let mut regions: Vec<_> = regions.collect();
        let outcome = match trace {
            Some(trace) => trace.run(
                (&self.program, &self.lines),
                dispatch,
                &mut regions,
                (&settings, timer),
            ),
            None => self.program.observe(
                dispatch,
                &mut regions,
                &settings,
                Observers {
                    tracer: None,
                    timer,
                },
            ),
        };
        let outcome = outcome.map_err(|error| Error::invalid(error.to_string()))?;
        let execution = Execution {
            completed: outcome.status == emulator::Status::Completed,
            instructions: outcome.instructions,
            findings: outcome
                .findings
                .into_iter()
                .map(|it| finding(it, &self.lines))
                .collect(),
        };
        Ok((execution, outcome.outputs))
    }
}

fn kernel_entry(signature: &Signature, chip: Chip) -> Entry {
    Entry::Kernel(KernelEntry {
        name: signature.name.clone(),
        kernarg: addresses::of_arguments(chip),
        dispatch_packet: addresses::DISPATCH_PACKET,
        queue: addresses::QUEUE,
    })
}

fn finding(found: emulator::Finding, lines: &Lines) -> Finding {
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
        ..Finding::new(found.kind.name(), status, diagnostic)
    }
}
