//! A verdict on a program that has no launch file.
//!
//! Each [`entry`] is cut out of its module, and a plain function gets a [`wrapper`]. [`pointers`]
//! and [`roles`] guess its [`inputs`]. [`search`] then makes up one [`plan`] after another from
//! [`values`], writes it as a launch file ([`text`]), and judges that as any other. Where that gives
//! no verdict, it tries to [`amend`] the entry.

mod amend;
mod cause;
mod draw;
mod entry;
mod grids;
mod inputs;
mod plan;
mod pointers;
mod roles;
mod search;
mod shader;
mod text;
mod texture;
mod values;
mod wrapper;

use std::fmt;

use entry::Harness;
pub(crate) use entry::{Entry, Named, entries};
use search::{Search, verdict};
pub(crate) use text::compact;

use crate::diagnostic::counted;
use crate::judge::Engines;
use crate::program::ProgramSpec;
use crate::tools::blame::Blame;
use crate::{Error, Finding, Input, LaunchFile, LaunchReport, Options, Report, Status};

/// What a made-up launch file is called.
pub(crate) const LAUNCH_FILE: &str = "launch.toml";

/// One made-up launch.
#[derive(Clone)]
pub(crate) struct Sample {
    /// The text of its launch file.
    pub launch: String,
    /// What that names. The first is under test.
    pub programs: Vec<Named>,
}

impl Sample {
    /// With its programs in memory.
    pub fn launch_file(&self) -> Result<LaunchFile, Error> {
        let mut file = LaunchFile::parse(LAUNCH_FILE, &self.launch)?;
        for ((spec, _), _) in file.programs(&[0]) {
            let is_named = |it: &&Named| *spec == ProgramSpec::File(Input::from(&it.name));
            if let Some(named) = self.programs.iter().find(is_named) {
                *spec = ProgramSpec::File(named.input.clone());
            }
        }
        Ok(file)
    }
}

/// What came of an entry. It displays as one line.
#[derive(Default)]
pub(crate) struct Outcome {
    /// Of the launch that fails. Otherwise its counts are those of all that passed.
    pub report: LaunchReport,
    /// How many passed, and how many more left a difference in doubt.
    pub passed: usize,
    pub in_doubt: usize,
    /// The launch that fails, or else a typical one.
    pub sample: Option<Sample>,
    pub blame: Option<Blame>,
    /// How the entry was changed so that it could be judged.
    pub amendments: Vec<&'static str>,
    /// Why it did not pass, in words that entries with one cause share.
    pub cause: Option<String>,
}

/// How far to go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    /// One run of a launch on which the program is defined.
    Launch,
    Verdict,
    /// That, and the pass of llc's that is to blame.
    Blame,
}

/// Compares the engines on every kernel, shader and function of `program`, with inputs that are
/// made up for them. The report has one launch for each.
///
/// ```
/// use wavestep::{Input, Options};
///
/// let text = "define i32 @third(i32 %x) {\n %q = udiv i32 %x, 3\n ret i32 %q\n}";
/// let report = wavestep::diff_program(Input::memory("third.ll", text), &Options::default())?;
/// assert!(report.passed(), "{report}");
/// # Ok::<(), wavestep::Error>(())
/// ```
pub fn diff_program(program: impl Into<Input>, options: &Options) -> Result<Report, Error> {
    let entries = entries(&program.into(), options)?;
    if entries.is_empty() {
        return Err(Error::invalid("the program defines no function"));
    }
    let judged = |(index, entry): (usize, &Entry)| LaunchReport {
        index,
        ..entry.judge(options, Goal::Verdict).report
    };
    Ok(Report {
        launches: entries.iter().enumerate().map(judged).collect(),
    })
}

impl Entry {
    /// The options for its samples, which hold the program as IR and name any object of a stage.
    pub fn sample_options(options: &Options, sample: &Sample) -> Options {
        let mut options = options.clone();
        options.launches.clear();
        options.clang_options = None;
        options.object.take_if(|_| sample.programs.len() > 1);
        options
    }

    pub fn judge(&self, options: &Options, goal: Goal) -> Outcome {
        let written = self.judge_in(self.harness(options), options, goal);
        let status = written.report.status();
        let is_settled = status == Status::Failed
            || status == Status::Passed && (written.report.compared > 0 || goal == Goal::Launch);
        let Some((harness, amendments)) = (!is_settled).then(|| self.amended(options)).flatten()
        else {
            return written;
        };
        let amended = Outcome {
            amendments,
            ..self.judge_in(Ok(harness), options, goal)
        };
        match amended.report.status() {
            Status::Failed => amended,
            Status::Passed if amended.report.compared > 0 || status != Status::Passed => amended,
            _ => written,
        }
    }

    fn judge_in(&self, harness: Result<Harness, Error>, options: &Options, goal: Goal) -> Outcome {
        let judged = harness
            .as_ref()
            .map_err(Error::clone)
            .and_then(|it| judge(it, options, goal));
        let mut outcome = judged.unwrap_or_else(Outcome::of_error);
        outcome.report.name = self.name();
        let harness = harness.ok();
        for finding in &mut outcome.report.findings {
            let place = &mut finding.diagnostic.place;
            if place.as_ref().is_none_or(|it| it.path() == LAUNCH_FILE) && finding.pc.is_none() {
                *place = harness.as_ref().and_then(|it| it.place.clone());
            }
            // Neither says anything of the binary, and the user has written no launch.
            if finding.is_about_source && finding.status == Status::Failed {
                finding.status = Status::Inconclusive;
                finding.diagnostic.notes = vec!["no inputs were found that avoid this".into()];
            }
            // The program is valid, and it is we who cannot launch it.
            if finding.status == Status::Invalid && harness.is_some() && options.object.is_none() {
                (finding.status, finding.kind) = (Status::Unsupported, "unsupported");
            }
            if finding.kind == "no-evidence" {
                finding.diagnostic.help = None;
            }
        }
        let status = outcome.report.status();
        let finding = outcome
            .report
            .findings
            .iter()
            .find(|it| it.status == status && status != Status::Passed);
        let operations = harness.as_ref().and_then(|it| it.operations.as_deref());
        outcome.cause = finding
            .map(|it| cause::cause(it, operations, outcome.blame.as_ref().map(Blame::culprit)));
        outcome
    }
}

fn judge(harness: &Harness, options: &Options, goal: Goal) -> Result<Outcome, Error> {
    let sample = Sample {
        launch: String::new(),
        programs: harness.programs.clone(),
    };
    let mut options = Entry::sample_options(options, &sample);
    options.llc.iter_mut().for_each(|it| it.may_refuse = true);
    let engines = if goal == Goal::Launch {
        Engines::Interpreter
    } else {
        Engines::Both
    };
    let mut search = Search::new(harness, &options, engines);
    let (mut plan, mut report) = match search.search() {
        Err(error) if error.status() == Status::Failed => {
            (search.plan(0, 0), Outcome::of_error(error).report)
        }
        found => found?,
    };
    let has_failed = verdict(&report) == Status::Failed;
    if has_failed
        && report
            .findings
            .iter()
            .all(|it| it.kind != "compiler-failure")
    {
        plan = search.shrink(plan, &report)?;
        report = search.explain(&plan)?;
        let first = report
            .findings
            .iter_mut()
            .find(|it| it.status == Status::Failed);
        if let Some((finding, inputs)) = first.zip(plan.describe()) {
            finding
                .diagnostic
                .notes
                .insert(0, format!("the inputs are {inputs}"));
        }
    } else if verdict(&report) == Status::Passed {
        report = LaunchReport {
            findings: report.findings,
            ..std::mem::take(&mut search.tally.sum)
        };
    }
    let sample = search.sample(&plan);
    if goal == Goal::Launch && verdict(&report) == Status::Passed {
        report = crate::run(&sample.launch_file()?, &options)?
            .launches
            .remove(0);
    }
    let blame = (has_failed && goal == Goal::Blame)
        .then(|| Blame::find(&sample.launch_file()?, search.options(), &report));
    Ok(Outcome {
        report,
        passed: search.tally.passed,
        in_doubt: search.tally.in_doubt,
        sample: Some(sample),
        blame: blame.transpose()?.flatten(),
        ..Outcome::default()
    })
}

impl Outcome {
    pub fn of_error(error: Error) -> Self {
        let finding = Finding::from(error);
        let cause = Some(cause::cause(&finding, None, None));
        let report = LaunchReport {
            findings: vec![finding],
            ..LaunchReport::default()
        };
        Self {
            report,
            cause,
            ..Self::default()
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report = &self.report;
        if self.cause.is_none() && report.left_out.is_none() && report.compared == 0 {
            return report.fmt(f);
        }
        let name = report.name.replace(char::is_control, "\u{fffd}");
        let separator = if name.is_empty() { "" } else { ": " };
        let branches = &report.branches;
        let amendments = if self.amendments.is_empty() {
            String::new()
        } else {
            format!("; {}", self.amendments.join(", "))
        };
        let counts = [
            Some(format!(
                "{} launch{}",
                self.passed,
                if self.passed == 1 { "" } else { "es" }
            )),
            (self.in_doubt > 0).then(|| format!("{} more in doubt", self.in_doubt)),
            Some(match report.compared {
                0 => "nothing to write".into(),
                compared => counted(compared, "value") + " compared",
            }),
            (!branches.is_empty()).then(|| {
                format!(
                    "{} of {} branches",
                    branches.iter().filter(|&&it| it).count(),
                    branches.len()
                )
            }),
            report.copies_proved(),
        ];
        let detail = self
            .cause
            .clone()
            .unwrap_or_else(|| Vec::from_iter(counts.into_iter().flatten()).join(", "));
        write!(
            f,
            "{name}{separator}{} ({}{amendments})",
            report.status(),
            detail.replace(char::is_control, "\u{fffd}")
        )
    }
}
