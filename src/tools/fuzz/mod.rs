//! One case of a fuzzing campaign: a seed's program, and what comes of comparing the engines on it.

mod generator;

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::program::TOO_FEW_REGISTERS;
use wavestep_compiler::Reached;

use crate::diagnostic::Source;
use crate::launch::backend_key;
use crate::program::{Ir, ProgramSpec, check_runs_kernels};
use crate::{BackendOptions, Chip, Error, Finding, Input, LaunchFile, Options, Report, Status};

/// The longest of 240,000 seeds issues about half of this, with `-O0` and six registers.
const BUDGET: u64 = 1_000_000;

/// A generated program, with a launch file that runs it.
///
/// ```
/// use wavestep::{Case, Options};
///
/// let options = Options::default();
/// assert!(Case::generate(7, &options).judge(&options)?.failure.is_none());
/// # Ok::<(), wavestep::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Case {
    /// The stem of its two files, such as `tahiti-7`.
    pub name: String,
    /// The text of `NAME.ll`.
    pub program: String,
    /// The text of `NAME.toml`.
    pub launch: String,
    chip: Chip,
}

/// What came of a [`Case`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// The IR instructions in its program.
    pub(crate) size: usize,
    /// The hard cases that our backend met.
    pub(crate) reached: Reached,
    /// There is no verdict: the engines differ only where the IR leaves a choice, such as in
    /// flushing a denormal, or the program cannot fit the case's limit on registers.
    pub is_inconclusive: bool,
    /// What went wrong, if anything did.
    pub failure: Option<Failure>,
}

/// A case that did not pass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// What failures with one cause are likely to share.
    pub signature: String,
    /// What `diff` says.
    pub report: String,
    /// Whether that names an instruction where [`BackendOptions::inject`] planted its fault.
    pub points_at_planted: bool,
}

/// Most seeds take the defaults, and the others are short of registers or not optimized.
fn varied_backend(seed: u64, chip: Chip, is_draw: bool) -> BackendOptions {
    let mut rng = fastrand::Rng::with_seed(!seed);
    let mut backend = BackendOptions {
        optimize: rng.u32(..8) > 0,
        verify: rng.u32(..4) == 0,
        ..BackendOptions::default()
    };
    let pressure = if is_draw { usize::MAX } else { rng.usize(..6) };
    if chip.is_r600_family() {
        backend.max_gprs = [16, 6].get(pressure).copied();
        backend.stack_width = [1, 2, 4].get(rng.usize(..8)).copied();
    } else {
        (backend.max_sgprs, backend.max_vgprs) =
            [(32, 24), (24, 24)].get(pressure).copied().unzip();
    }
    backend
}

impl Case {
    /// Changes whenever a seed would stand for another program.
    pub(crate) const GENERATOR: u32 = 2;

    /// The case for `seed` on the options' target, with their llc or their options for the backend.
    pub fn generate(seed: u64, options: &Options) -> Self {
        let chip = options.target.unwrap_or_default();
        let name = format!("{chip}-{seed}");
        let generated =
            generator::generate(seed, chip, options.llc.is_some(), &format!("{name}.ll"));
        let backend = match options.llc {
            Some(_) => options.backend.clone(),
            None => options
                .backend
                .or(&varied_backend(seed, chip, generated.is_draw)),
        };
        Self {
            launch: format!(
                "target = \"{chip}\"\n{}{}",
                backend_key(&backend),
                generated.launch
            ),
            program: generated.program,
            name,
            chip,
        }
    }

    /// Its launch file, which holds its program in memory.
    pub fn launch_file(&self) -> Result<LaunchFile, Error> {
        let program = Input::memory(format!("{}.ll", self.name), &self.program);
        let mut file = LaunchFile::parse(format!("{}.toml", self.name), &self.launch)?;
        for ((spec, _), _) in file.programs(&file.select(&[])?) {
            *spec = ProgramSpec::File(program.clone());
        }
        Ok(file)
    }

    /// Compares the engines on it. An error is no fault of the case: llc cannot be started, say.
    pub fn judge(&self, options: &Options) -> Result<Verdict, Error> {
        if options.llc.is_some() {
            check_runs_kernels(self.chip).map_err(|it| it.help("fuzz llc on cypress or cayman"))?;
        }
        let file = self.launch_file()?;
        let options = Options {
            threads: Some(NonZeroUsize::MIN),
            budget: options.budget.or(Some(BUDGET)),
            ..options.clone()
        };
        let ir = Ir::parse(Source::new(&self.name, &self.program), Some(self.chip))?;
        let mut verdict = Verdict {
            size: ir.size(),
            reached: Reached::default(),
            is_inconclusive: false,
            failure: None,
        };
        let plain = |signature, report| Failure {
            signature,
            report,
            points_at_planted: false,
        };
        verdict.failure = match catch_unwind(AssertUnwindSafe(|| crate::diff(&file, &options))) {
            Ok(Ok(report)) => {
                let compiled = report.launches.iter().find_map(|it| it.compiled.as_ref());
                verdict.reached = compiled.map(|it| it.reached).unwrap_or_default();
                verdict.is_inconclusive = report.findings().all(has_no_verdict) && !report.passed();
                failure(&report).filter(|_| !verdict.is_inconclusive)
            }
            Ok(Err(error)) if error.status() == Status::Invalid => return Err(error),
            Ok(Err(error)) => Some(plain(signature(&error.clone().into()), error.to_string())),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("");
                Some(plain(
                    format!("panic: {}", without_numbers(text)),
                    text.into(),
                ))
            }
        };
        Ok(verdict)
    }
}

/// The backend may refuse a limit on registers that the program cannot meet, as it says it does.
fn has_no_verdict(finding: &Finding) -> bool {
    finding.status == Status::Inconclusive || finding.kind == TOO_FEW_REGISTERS
}

fn failure(report: &Report) -> Option<Failure> {
    let launch = report.launches.first()?;
    // The interpreter's warnings count, since the program should be wholly defined.
    let cause = launch
        .findings
        .iter()
        .rfind(|it| it.pc.is_some())
        .or(launch.findings.last());
    let signature = match cause {
        Some(cause) => signature(cause),
        None => (launch.undefined > 0).then(|| "undefined values".to_owned())?,
    };
    let named = launch
        .findings
        .iter()
        .flat_map(|it| [it.pc, it.earlier_pc])
        .flatten();
    let mut origins = named.filter_map(|pc| launch.compiled.as_ref()?.origin_at(pc));
    Some(Failure {
        signature,
        report: report.to_string(),
        points_at_planted: origins.any(|it| it.marks.is_planted),
    })
}

/// A finding's kind, with its opcode or its message where those tell causes apart.
pub(crate) fn signature(finding: &Finding) -> String {
    let kind = finding.kind;
    match (
        kind,
        finding
            .instruction
            .as_deref()
            .and_then(|it| it.split_whitespace().next()),
    ) {
        ("first-divergence" | "illegal-instruction", Some(mnemonic)) => {
            format!(
                "{kind}: {}",
                mnemonic.trim_end_matches("_e32").trim_end_matches("_e64")
            )
        }
        ("compiler-failure" | "invalid-input" | "unsupported" | "undefined-behaviour", _) => {
            format!("{kind}: {}", without_numbers(&finding.diagnostic.message))
        }
        _ => kind.into(),
    }
}

/// The start of `text`, without the words that differ between cases with one cause.
fn without_numbers(text: &str) -> String {
    let words = text
        .split_whitespace()
        .filter(|it| !it.contains(|it: char| it.is_ascii_digit()));
    words.take(10).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::Case;
    use crate::{Chip, Options};

    #[test]
    fn right_code_has_no_first_divergence() {
        let mut alarms = Vec::new();
        for (seed, chip) in (0..120).zip([Chip::Tahiti, Chip::Cypress].into_iter().cycle()) {
            let options = Options {
                target: Some(chip),
                seeks_causes: crate::options::Causes::Always,
                ..Options::default()
            };
            let case = Case::generate(seed, &options);
            let file = case.launch_file().unwrap();
            let report = crate::diff(&file, &options).unwrap();
            alarms.extend((!report.passed()).then(|| format!("{}: {report}", case.name)));
        }
        assert!(alarms.is_empty(), "{}", alarms.join("\n"));
    }
}
