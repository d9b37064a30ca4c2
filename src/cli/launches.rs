//! `run` and `diff`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::judge::Session;
use crate::launch::{ArgumentValue, Task, Work};
use crate::tools::blame::Blame;
use crate::{Engine, Error, Finding, LaunchFile, LaunchReport, Options, Status};
use serde_json::{Value, json};

use crate::cli::arguments::Launches;
use crate::cli::idle::refuse_idle_flags;
use crate::cli::protect::{ReadFiles, keep_apart};
use crate::cli::timing::Timeline;
use crate::cli::{json, output, programs, ticker};

/// `diff` if it `compares`, and else `run`.
pub fn command(
    arguments: &Launches,
    options: Result<Options, Error>,
    compares: bool,
) -> Result<Status, Error> {
    let mut kinds = BTreeSet::new();
    let follows_one =
        arguments.out.is_some() || arguments.trace.path().is_some() || arguments.timing.is_on();
    let result = if programs::are_programs(&arguments.inputs) && !follows_one {
        programs::command(arguments, options, compares, &mut kinds)
    } else {
        judge_file(arguments, options, compares, &mut kinds)
    };
    let Some(kind) = arguments.expect.as_deref() else {
        return result;
    };
    match result {
        Err(error) if error.kind == kind || kinds.contains(kind) => {
            output::diagnostic(error.render(output::color()));
            Ok(Status::Passed)
        }
        Ok(_) if kinds.contains(kind) => Ok(Status::Passed),
        other => other.map(|status| {
            if status == Status::Passed {
                Status::Failed
            } else {
                status
            }
        }),
    }
}

/// Runs the launches, and reports each as it ends. The kind of each finding is added to `kinds`.
fn judge_file(
    arguments: &Launches,
    options: Result<Options, Error>,
    compares: bool,
    kinds: &mut BTreeSet<&'static str>,
) -> Result<Status, Error> {
    let mut results = Results::default();
    let result = options.and_then(|options| {
        if arguments.save.is_some() {
            return Err(Error::invalid("`--save` cannot take effect: it is for programs with no launch file, and with no `--out`, `--trace` or `--timing`"));
        }
        let (file, mut options) = programs::launch_file(&arguments.inputs, options, compares)?;
        check_outputs(arguments, &file, &options)?;
        options.timing = arguments.timing.settings(options.engine)?;
        // A trace on standard output shows progress enough.
        options.progress = arguments
            .trace
            .path()
            .is_none_or(|it| !output::is_stdout(it))
            .then(Default::default);
        arguments.trace.around(|trace| {
            options.trace = trace;
            results.gather(arguments, (&file, &options), compares)
        })
    });
    let Results {
        tally,
        documents,
        kinds: found,
        ..
    } = results;
    *kinds = found;
    let error = result.as_ref().err();
    let status = tally.keys().copied().chain(error.map(Error::status)).max();
    let status = status.unwrap_or(Status::Passed);
    let total: usize = tally.values().sum();
    if arguments.json {
        json::print(json!({ "launches": documents }), status, error)?;
    } else if total > 1 {
        let counts: Vec<_> = tally
            .iter()
            .map(|(status, count)| format!("{count} {status}"))
            .collect();
        output::print(format!("{total} launches: {}\n", counts.join(", ")))?;
    }
    result.map(|()| status)
}

/// The files that `--out` may write for the launch or draw with this number.
fn out_files(folder: &Path, index: usize, task: &Task) -> Vec<PathBuf> {
    let names: Vec<_> = match task.launch() {
        Some(launch) => (launch.arguments.iter().enumerate())
            .filter(|it| matches!(it.1.value, ArgumentValue::Buffer(..)))
            .map(|(at, _)| format!("arg{at}.npy"))
            .collect(),
        None => (0..8)
            .map(|at| format!("color{at}"))
            .chain(["expected", "differences"].map(String::from))
            .flat_map(|it| [format!("{it}.npy"), format!("{it}.png")])
            .collect(),
    };
    // The shaders decide which bound buffers and images are written, and so their numbers.
    let sites = task.bindings().sites();
    let bound = Vec::from_iter(sites.map(|it| it.binding.number as usize));
    let arguments = task.launch().map_or(0, |it| it.arguments.len());
    let end = match &task.work {
        Work::Submit(submit) => submit.memory.len(),
        _ => (bound.iter().max()).map_or(0, |last| last + arguments + bound.len() + 1),
    };
    let names = names
        .into_iter()
        .chain((0..end).map(|at| format!("arg{at}.npy")));
    let folder = folder.join(index.to_string());
    names.map(|it| folder.join(it)).collect()
}

fn check_outputs(arguments: &Launches, file: &LaunchFile, options: &Options) -> Result<(), Error> {
    let (trace, timeline) = (arguments.trace.path(), arguments.timing.timeline.as_ref());
    let mut outputs: Vec<_> = trace.into_iter().chain(timeline).cloned().collect();
    if let [first, second] = &outputs[..] {
        keep_apart(first, second)?;
    }
    if let Some(folder) = &arguments.out {
        let chosen = file.select(&options.launches)?.into_iter();
        outputs.extend(chosen.flat_map(|at| out_files(folder, at, &file.tasks[at])));
    }
    let mut inputs = ReadFiles::default();
    inputs.add(&arguments.inputs.files[0]);
    inputs.add_launch_file(file, options)?;
    arguments.timing.add_inputs(&mut inputs, file, options)?;
    inputs.protect(outputs)?;
    Err(Error::invalid(
        if trace.is_some() && options.engine == Engine::Interpreter {
            "`--trace` follows the emulator, not the interpreter"
        } else if arguments.json && trace.is_some_and(|it| output::is_stdout(it)) {
            "`--json` takes standard output, so `--trace` must name a file"
        } else if timeline.is_some_and(|it| output::is_stdout(it)) {
            "the report takes standard output, so `--timeline` must name a file"
        } else {
            return Ok(());
        },
    ))
}

#[derive(Default)]
struct Results {
    tally: BTreeMap<Status, usize>,
    documents: Vec<Value>,
    kinds: BTreeSet<&'static str>,
    timeline: Timeline,
}

impl Results {
    fn gather(
        &mut self,
        arguments: &Launches,
        (file, options): (&LaunchFile, &Options),
        compares: bool,
    ) -> Result<(), Error> {
        // Only the first failure is traced to its pass, since that takes many runs of llc.
        let mut seeks_blame =
            compares && arguments.expect.as_deref().is_none_or(|it| it == "blame");
        let mut blame = |failure: &LaunchReport| {
            let is_first = failure.status() == Status::Failed && std::mem::take(&mut seeks_blame);
            let blame = is_first
                .then(|| Blame::find(file, options, failure))
                .transpose()?
                .flatten();
            let program = file
                .program_file(options)
                .filter(|it| ["ll", "bc"].contains(&it.extension().as_str()));
            Ok::<_, Error>(blame.map(|it| {
                it.finding(&program.map_or("PROGRAM.ll".into(), |it| it.path().to_string_lossy()))
            }))
        };
        let session = if compares {
            Session::diff(file, options)
        } else {
            Session::run(file, options)
        };
        let mut session = match session {
            Err(error) if error.status() == Status::Failed => {
                let index = file
                    .select(&options.launches)?
                    .into_iter()
                    .find(|&it| file.tasks[it].launch().is_some());
                let failure = LaunchReport {
                    index: index.unwrap_or(0),
                    findings: vec![error.clone().into()],
                    ..LaunchReport::default()
                };
                let Some(Finding {
                    kind, diagnostic, ..
                }) = blame(&failure)?
                else {
                    return Err(error);
                };
                self.kinds.insert(kind);
                return Err(diagnostic
                    .help
                    .into_iter()
                    .fold(error.note(diagnostic.message), Error::help));
            }
            session => session?,
        };
        let mut parts = session.parts();
        parts.backend |= arguments.timing.may_compile_rival();
        refuse_idle_flags(options, parts)?;
        output::dumps(&Vec::from_iter(session.dumps().cloned()));
        let rival = arguments.timing.rival(file, options, session.chip())?;
        let mut rival = match &rival {
            Some(it) => Some((it.name.as_str(), Session::run(&it.file, &it.options)?)),
            None => None,
        };
        let next = |session: &mut Session<'_>| {
            ticker::showing(options.progress.as_deref(), || session.next())
        };
        while let Some(mut report) = next(&mut session) {
            report.findings.extend(blame(&report)?);
            arguments.timing.check_rival(&report)?;
            let other = rival.as_mut().map(|(name, session)| {
                let missing = || Error::invalid(format!("{name} has no launch {}", report.index));
                Ok::<_, Error>((*name, next(session).ok_or_else(missing)?))
            });
            let other = other.transpose()?;
            self.add(
                arguments,
                &report,
                other.as_ref().map(|(name, it)| (*name, it)),
            )?;
        }
        match &arguments.timing.timeline {
            Some(path) => output::write_whole(path, |file| self.timeline.write(file)),
            None => Ok(()),
        }
    }

    /// A `rival` that fails is no fair match, so its verdict counts too.
    fn add(
        &mut self,
        arguments: &Launches,
        report: &LaunchReport,
        rival: Option<(&str, &LaunchReport)>,
    ) -> Result<(), Error> {
        let other = rival.map(|(_, it)| it);
        let status = other.map_or(report.status(), |it| it.status().max(report.status()));
        *self.tally.entry(status).or_default() += 1;
        output::dumps(&report.dumps);
        for finding in std::iter::once(report)
            .chain(other)
            .flat_map(|it| &it.findings)
        {
            self.kinds.insert(finding.kind);
            output::diagnostic(finding.render(output::color()));
        }
        if arguments.json {
            let mut document = json::launch(report);
            if let Some(other) = other {
                document["against"] = json::launch(other);
            }
            self.documents.push(document);
        } else {
            let second = rival.map_or(String::new(), |(name, it)| format!("{name}: {it}\n"));
            output::print(format!(
                "{report}\n{second}{}",
                arguments.timing.describe(report, rival)
            ))?;
        }
        self.timeline.add(report);
        arguments
            .out
            .iter()
            .try_for_each(|folder| write_buffers(folder, report))
    }
}

fn write_buffers(folder: &Path, report: &LaunchReport) -> Result<(), Error> {
    let folder = folder.join(report.index.to_string());
    if report.buffers().next().is_some() || report.picture().is_some() {
        output::create_folder(&folder)?;
    }
    for (name, picture) in report.pictures() {
        output::write_whole(&folder.join(format!("{name}.npy")), |file| {
            picture.write_npy(file)
        })?;
        output::write_whole(&folder.join(format!("{name}.png")), |file| {
            picture.write_png(file)
        })?;
    }
    for (argument, buffer) in report.buffers() {
        let path = folder.join(format!("arg{argument}.npy"));
        output::write_whole(&path, |file| buffer.write_npy(file))?;
    }
    Ok(())
}
