//! Names the pass of llc's that makes its code wrong, or in which it hangs or crashes.
//!
//! Method: the IR after each pass runs on the interpreter in the binary's place, for as long as it
//! can. If all of that is right, `-opt-bisect-limit` finds the first pass that the failure needs.

use std::sync::Arc;

use crate::diagnostic::{Source, shell_line};
use crate::driver::program_area;
use crate::judge::load::Loader;
use crate::judge::{Engines, Loaded, Session};
use crate::launch::Work;
use crate::options::Causes;
use crate::program::Ir;
use crate::{Chip, Diagnostic, Error, Finding, LaunchFile, LaunchReport, Llc, Options, Status};

const DUMP_HEADER: &str = "*** IR Dump ";

/// What llc prints before or after one pass.
struct Dump<'l> {
    /// Such as `Early CSE`.
    title: &'l str,
    /// As `-print-after` takes it.
    pass: &'l str,
    text: &'l str,
}

fn dumps(log: &str) -> impl Iterator<Item = Dump<'_>> {
    log.split(DUMP_HEADER).skip(1).filter_map(|dump| {
        let (header, text) = dump.split_once('\n')?;
        let (title, pass) = header
            .split_once(' ')?
            .1
            .split_once(") ***")?
            .0
            .rsplit_once(" (")?;
        let text = text
            .split("BISECT: ")
            .next()?
            .trim_end_matches(['#', ';', ' ', '\n']);
        Some(Dump { title, pass, text })
    })
}

/// How far a failure was narrowed.
pub(crate) struct Blame {
    /// A pass, or else a stretch of them.
    culprit: String,
    message: String,
    notes: Vec<String>,
    /// llc and its arguments, but for the program.
    llc: Vec<String>,
    /// The further flags of each command that shows it, with what it shows.
    commands: Vec<(String, &'static str)>,
}

/// A launch that fails with llc's code.
struct Suspect<'a> {
    file: &'a LaunchFile,
    options: Options,
    llc: &'a Llc,
    ir: Ir,
    chip: Chip,
    failure: &'a LaunchReport,
}

fn symptom(report: &LaunchReport) -> Option<&'static str> {
    let mut findings = report.findings.iter();
    findings
        .find(|it| it.status == Status::Failed && !it.is_about_source)
        .map(|it| it.kind)
}

impl Blame {
    /// Unless the `failure` of one of the file's launches is no fault of llc's.
    pub fn find(
        file: &LaunchFile,
        options: &Options,
        failure: &LaunchReport,
    ) -> Result<Option<Self>, Error> {
        let Some((llc, kind)) = options.llc.as_ref().zip(symptom(failure)) else {
            return Ok(None);
        };
        let plain = Options {
            llc: None,
            backend: options.backend.or(&file.backend),
            ..options.clone()
        };
        let loader = Loader {
            file,
            options: &plain,
            engines: Engines::Interpreter,
            area: program_area(file),
        };
        let task = &file.tasks[failure.index];
        let (mut codes, chip) = match &task.work {
            Work::Launch(_) => loader
                .kernels(&[task])
                .map(|it| (vec![it.code], it.target.chip))?,
            Work::Draw(draw) => loader
                .stages(task, draw)
                .map(|it| (Vec::from(it.codes), it.target.chip))?,
            Work::Submit(_) => return Ok(None),
        };
        if !failure.has_wrong_vertices {
            codes.reverse();
        }
        for ir in codes.into_iter().filter_map(|it| it.into_source()) {
            let options = Options {
                seeks_causes: Causes::Never,
                trace: None,
                timing: None,
                progress: None,
                ..plain.clone()
            };
            let suspect = Suspect {
                file,
                options,
                llc,
                ir,
                chip,
                failure,
            };
            let blame = if kind == "compiler-failure" {
                suspect.of_crash()?
            } else {
                suspect.of_wrong_code()?
            };
            if blame.is_some() {
                return Ok(blame);
            }
        }
        Ok(None)
    }

    pub fn culprit(&self) -> &str {
        &self.culprit
    }

    /// With commands for the IR in `program`.
    pub fn finding(&self, program: &str) -> Finding {
        let words = self
            .llc
            .iter()
            .map(String::as_str)
            .chain([program, "-o", "-"]);
        let llc = shell_line(words);
        let commands = self
            .commands
            .iter()
            .map(|(flags, what)| format!("\n{}  # {what}", format!("{llc} {flags}").trim_end()));
        let mut diagnostic = Diagnostic::new(&self.message)
            .help(format!("to see it:{}", commands.collect::<String>()));
        diagnostic.notes.clone_from(&self.notes);
        Finding::new("blame", Status::Failed, diagnostic)
    }
}

impl Suspect<'_> {
    fn blame(
        &self,
        culprit: &str,
        message: String,
        commands: Vec<(String, &'static str)>,
    ) -> Blame {
        let mut llc = self
            .llc
            .arguments(&self.ir, self.chip, self.options.backend.optimize);
        llc.insert(0, self.llc.path.to_string_lossy().into());
        Blame {
            culprit: culprit.into(),
            message,
            notes: Vec::new(),
            llc,
            commands,
        }
    }

    fn run_llc(&self, flags: &[&str]) -> Result<crate::program::LlcRun, Error> {
        self.llc
            .run_on(&self.ir, self.chip, self.options.backend.optimize, flags)
    }

    fn of_crash(&self) -> Result<Option<Blame>, Error> {
        let run = self.run_llc(&["-print-before-all"])?;
        let last = dumps(&run.log).last().filter(|_| run.binary.is_err());
        Ok(last.map(|Dump { title, pass, .. }| {
            let commands = vec![(
                format!("-print-before={pass}"),
                "what the pass is given, and then the failure",
            )];
            self.blame(
                pass,
                format!("llc does not get past its pass `{pass}` ({title})"),
                commands,
            )
        }))
    }

    /// What comes of the launch with these `options`.
    fn rerun(&self, options: &Options, loaded: &mut Loaded) -> Option<LaunchReport> {
        let mut session =
            Session::resume(self.file, options, Engines::Both, std::mem::take(loaded)).ok()?;
        let report = session.find(|it| it.index == self.failure.index);
        *loaded = session.into_loaded();
        report
    }

    /// Whether the launch still fails where llc has one more flag, if that can be told.
    fn fails_with(&self, flag: &str) -> Option<bool> {
        let mut llc = self.llc.clone();
        llc.flags.retain(|it| {
            !it.trim_start_matches('-')
                .starts_with(flag[1..].split('=').next().unwrap_or(flag))
        });
        llc.flags.push(flag.into());
        let options = Options {
            llc: Some(llc),
            ..self.options.clone()
        };
        let report = self.rerun(&options, &mut Loaded::default())?;
        match symptom(&report) {
            Some("compiler-failure") => None,
            Some(_) => Some(true),
            None => (report.status() == Status::Passed).then_some(false),
        }
    }

    /// The first dump whose IR is wrong, or else the last one that is known to be right.
    fn try_ir<'d>(&self, dumps: &'d [Dump<'d>]) -> Result<Option<&'d Dump<'d>>, &'d Dump<'d>> {
        let (mut options, mut loaded) = (
            Options {
                llc: Some(self.llc.clone()),
                ..self.options.clone()
            },
            Loaded::default(),
        );
        let (mut last_right, mut previous) = (None, ("", false));
        for dump in dumps
            .iter()
            .filter(|it| !it.text.starts_with("# Machine code"))
        {
            if dump.text != previous.0 {
                let ir = Ir::parse(Source::new("dump.ll", dump.text), Some(self.chip));
                options.stand_in = ir.ok().map(|it| Arc::new(it.module));
                let report = options
                    .stand_in
                    .as_ref()
                    .and_then(|_| self.rerun(&options, &mut loaded));
                if matches!(
                    report.as_ref().and_then(symptom),
                    Some("wrong-value" | "budget-exceeded")
                ) {
                    return Err(dump);
                }
                previous = (
                    dump.text,
                    report.is_some_and(|it| it.status() == Status::Passed),
                );
            }
            last_right = if previous.1 { Some(dump) } else { last_right };
        }
        Ok(last_right)
    }

    fn of_wrong_code(&self) -> Result<Option<Blame>, Error> {
        let log = self
            .run_llc(&[
                "-print-after-all",
                "-print-module-scope",
                "-opt-bisect-limit=-1",
            ])?
            .log;
        let dumps: Vec<_> = dumps(&log).collect();
        if dumps.is_empty() {
            return Ok(None);
        }
        let last_right = match self.try_ir(&dumps) {
            Ok(last) => last,
            Err(Dump { title, pass, .. }) => {
                let commands = vec![(
                    format!("-print-before={pass} -print-after={pass}"),
                    "the IR on both sides of it",
                )];
                let mut blame = self.blame(
                    pass,
                    format!("llc's pass `{pass}` ({title}) makes the IR wrong"),
                    commands,
                );
                blame.notes.push(
                    "on the interpreter the IR after it goes wrong, and none before does".into(),
                );
                return Ok(Some(blame));
            }
        };
        let skippable = log.lines().filter_map(|it| {
            it.strip_prefix("BISECT: running pass (")?
                .split_once(") ")?
                .1
                .rsplit_once(" on ")
        });
        let skippable: Vec<_> = skippable.map(|it| it.0).collect();
        let limit = |count: usize| format!("-opt-bisect-limit={count}");
        let mut blame = if !skippable.is_empty() && self.fails_with(&limit(0)) == Some(false) {
            let counts = Vec::from_iter(1..skippable.len());
            let spared = counts.partition_point(|&it| self.fails_with(&limit(it)) != Some(true));
            let dump = dumps
                .iter()
                .find(|it| [it.pass, it.title].contains(&skippable[spared]));
            let (pass, title) =
                dump.map_or((skippable[spared], "no title"), |it| (it.pass, it.title));
            let commands = vec![
                (limit(spared), "code that does not fail"),
                (limit(spared + 1), "wrong code"),
            ];
            let mut blame = self.blame(
                pass,
                format!("llc's code is wrong once its pass `{pass}` ({title}) runs"),
                commands,
            );
            blame
                .notes
                .push("that pass is at fault, or gives a later one what it gets wrong".into());
            blame
        } else {
            self.of_required_pass(&dumps)
        };
        blame.notes.extend(last_right.map(|it| {
            format!(
                "on the interpreter, the IR is still right after `{}`",
                it.pass
            )
        }));
        Ok(Some(blame))
    }

    fn of_required_pass(&self, dumps: &[Dump<'_>]) -> Blame {
        let is_global = dumps.iter().any(|it| it.pass == "irtranslator");
        let (selector, other) = if is_global {
            ("GlobalISel", "-global-isel=0")
        } else {
            ("SelectionDAG", "-global-isel")
        };
        let mut commands = vec![("-opt-bisect-limit=0".into(), "wrong code")];
        let is_selector = !self.chip.is_r600_family() && self.fails_with(other) == Some(false);
        commands.extend(is_selector.then(|| (other.into(), "right code")));
        let (culprit, end) = if is_selector {
            (
                selector,
                format!(
                    ", and most likely in {selector}: the other instruction selector's code is right"
                ),
            )
        } else {
            ("a required pass", String::new())
        };
        self.blame(
            culprit,
            format!("llc goes wrong in a pass that cannot be skipped{end}"),
            commands,
        )
    }
}
