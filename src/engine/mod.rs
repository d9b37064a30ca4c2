//! The two engines, each given a laid-out launch and answering with findings.

mod emulator;
mod interpreter;

use std::collections::HashMap;

pub(crate) use emulator::{Callee, Emulator};
pub(crate) use interpreter::{Interpretation, Interpreter, interpret, kernels_of};

use crate::error::quoted_list;
use crate::launch::Launch;
use crate::{Error, Finding, LaunchReport};

const BUDGET_HELP: &str = "if the kernel does end, raise the limit with `--budget`";

/// How a launch went on one engine.
pub(crate) struct Execution {
    /// Whether every wavefront ran to its end, so that the buffers mean something.
    pub completed: bool,
    pub instructions: u64,
    pub findings: Vec<Finding>,
}

impl Execution {
    /// Adds it to a report, and says whether the launch ran to its end.
    pub fn record(self, report: &mut LaunchReport) -> bool {
        report.instructions = self.instructions;
        report.findings.extend(self.findings);
        self.completed
    }
}

/// The kernels of a program, by name.
pub(crate) struct KernelIndex<T> {
    names: Vec<String>,
    kernels: HashMap<String, T>,
}

impl<T: Copy> KernelIndex<T> {
    pub fn new(kernels: impl Iterator<Item = (String, T)>) -> Self {
        let kernels: Vec<_> = kernels.collect();
        Self {
            names: kernels.iter().map(|it| it.0.clone()).collect(),
            kernels: kernels.into_iter().rev().collect(),
        }
    }

    /// The kernel that `launch` means.
    pub fn choose(&self, launch: &Launch) -> Result<T, Error> {
        match (&launch.kernel, &self.names[..]) {
            (Some((name, place)), _) => {
                (self.named(name, "program")).map_err(|it| it.at(place.clone()))
            }
            (None, [only]) => Ok(self.kernels[only]),
            (None, []) => Err(Error::invalid("the program has no kernel")),
            (None, _) => {
                Err(self
                    .error("the program has several kernels, so the launch needs `kernel`".into()))
            }
        }
    }

    fn named(&self, name: &str, owner: &str) -> Result<T, Error> {
        let missing = || self.error(format!("the {owner} has no kernel `{name}`"));
        self.kernels.get(name).copied().ok_or_else(missing)
    }

    fn error(&self, message: String) -> Error {
        Error::invalid(message).note(format!("its kernels: {}", quoted_list(&self.names)))
    }
}

/// Refuses the keys for bare code in a launch of a kernel that has a header or IR.
fn refuse_registers(launch: &Launch, kernel: &str) -> Result<(), Error> {
    let Some(registers) = &launch.registers else {
        return Ok(());
    };
    let message = format!("`{kernel}` sets up its own registers; this is for code with no header");
    Err(Error::invalid(message).at(registers.place.clone()))
}

/// What a launch gives an `amdgpu_cs`. Under Mesa the first two start the descriptor of scratch memory.
fn user_sgprs(launch: &Launch, is_mesa: bool) -> Vec<u32> {
    let scratch = wavestep_isa::si::BufferDescriptor::scratch(wavestep_emulator::SCRATCH_ADDRESS);
    let mut sgprs = scratch.to_words()[..2 * usize::from(is_mesa)].to_vec();
    launch
        .registers
        .iter()
        .for_each(|it| it.set_user_sgprs(&mut sgprs, &[]));
    sgprs
}
