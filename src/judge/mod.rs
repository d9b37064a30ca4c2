//! Gives a verdict on a launch file. Each launch, and each batch of a draw, takes one path: it is
//! loaded ([`load`]), bound by the driver, run ([`trial`]), compared ([`compare`]) and explained ([`explain`]).

mod compare;
mod draw;
mod emulator;
mod explain;
mod interpreter;
mod launch;
pub(crate) mod load;
mod shading;
mod submit;
mod trial;
mod undefined;

pub(crate) use compare::no_evidence;
#[cfg(target_os = "linux")]
pub(crate) use shading::{Shading, lacking};

use std::collections::BTreeMap;
use std::ops::Range;

use wavestep_compiler::Dump;

use crate::driver::program_area;
use crate::launch::{Task, Work};
use crate::{Chip, Engine, Error, LaunchFile, LaunchReport, Options, Report};
use load::{Kernels, Loader, Stages};
use trial::{Bench, Context};

/// Runs every launch on one engine, and checks the values that the file expects.
pub fn run(file: &LaunchFile, options: &Options) -> Result<Report, Error> {
    let launches = Session::run(file, options)?.collect();
    Ok(Report { launches })
}

/// Runs every launch on the interpreter and the emulator, and compares every buffer.
pub fn diff(file: &LaunchFile, options: &Options) -> Result<Report, Error> {
    let launches = Session::diff(file, options)?.collect();
    Ok(Report { launches })
}

/// Which engines run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Engines {
    Interpreter,
    Emulator,
    Both,
}

impl Engines {
    fn interprets(self) -> bool {
        self != Self::Emulator
    }

    fn emulates(self) -> bool {
        self != Self::Interpreter
    }
}

/// The parts of Wavestep that a command puts to work. A flag for any other cannot take effect.
#[derive(Clone, Copy, Default)]
pub(crate) struct Parts {
    pub interpreter: bool,
    pub emulator: bool,
    pub backend: bool,
    pub kernels: bool,
    pub clang: bool,
    /// Where it is known to be the only one.
    pub chip: Option<Chip>,
}

/// What one file's launches leave for another's, which names the same programs and has the same options.
#[derive(Default)]
pub(crate) struct Loaded {
    /// The program, once for each set of constants that a launch gives it.
    kernels: BTreeMap<String, Kernels>,
    /// The shaders of the last draw, for the next one that would load the same.
    stages: Option<Stages>,
    bench: Bench,
}

/// [`run`] or [`diff`], one launch at a time, so that only one launch's buffers need exist.
pub(crate) struct Session<'a> {
    file: &'a LaunchFile,
    /// With the file's own options for the backend.
    options: Options,
    engines: Engines,
    /// Where programs lie.
    area: Range<u64>,
    /// The numbers of the launches and draws that are still to run.
    pending: std::vec::IntoIter<usize>,
    loaded: Loaded,
}

impl<'a> Session<'a> {
    /// Loads the program, and compiles it if need be, for [`run`].
    pub fn run(file: &'a LaunchFile, options: &'a Options) -> Result<Self, Error> {
        match options.engine {
            Engine::Interpreter => Self::new(file, options, Engines::Interpreter),
            Engine::Emulator => Self::new(file, options, Engines::Emulator),
        }
    }

    /// Loads the program, and compiles it if need be, for [`diff`].
    pub fn diff(file: &'a LaunchFile, options: &'a Options) -> Result<Self, Error> {
        Self::new(file, options, Engines::Both)
    }

    fn new(file: &'a LaunchFile, options: &'a Options, engines: Engines) -> Result<Self, Error> {
        Self::resume(file, options, engines, Loaded::default())
    }

    /// Loads only what is not `loaded` yet.
    pub fn resume(
        file: &'a LaunchFile,
        options: &Options,
        engines: Engines,
        loaded: Loaded,
    ) -> Result<Self, Error> {
        let mut session = Self {
            file,
            options: Options {
                backend: options.backend.or(&file.backend),
                ..options.clone()
            },
            engines,
            area: program_area(file),
            pending: file.select(&options.launches)?.into_iter(),
            loaded,
        };
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for task in session.pending_tasks().filter(|it| it.launch().is_some()) {
            alike.entry(Kernels::key(task)).or_default().push(task);
        }
        if options.object.is_some() && engines == Engines::Both {
            check_object(options, !alike.is_empty())?;
        }
        alike.retain(|key, _| !session.loaded.kernels.contains_key(key));
        for (key, tasks) in alike {
            let kernels = session.loader().kernels(&tasks)?;
            session.loaded.kernels.insert(key, kernels);
        }
        Ok(session)
    }

    pub fn into_loaded(mut self) -> Loaded {
        let bench = &mut self.loaded.bench;
        (bench.actual, bench.expected) = Default::default();
        self.loaded
    }

    fn pending_tasks(&self) -> impl Iterator<Item = &'a Task> {
        self.pending
            .as_slice()
            .iter()
            .map(|&at| &self.file.tasks[at])
    }

    fn loader(&self) -> Loader<'_> {
        Loader {
            file: self.file,
            options: &self.options,
            engines: self.engines,
            area: self.area.clone(),
        }
    }

    /// The chip of the last draw, or that the launches run on.
    pub fn chip(&self) -> Chip {
        let of_stages = self.loaded.stages.as_ref().map(|it| it.target.chip);
        let of_kernels = self.loaded.kernels.values().next().map(|it| it.target.chip);
        (of_stages.or(of_kernels).or(self.loader().chosen_chip())).unwrap_or_default()
    }

    /// The listings that [`crate::BackendOptions::print_after`] asked for. A draw's are in its report.
    pub fn dumps(&self) -> impl Iterator<Item = &Dump> {
        self.loaded.kernels.values().flat_map(|it| &it.code.dumps)
    }

    /// What takes part in the launches that are still to run.
    pub fn parts(&self) -> Parts {
        let has_draws = self.pending_tasks().any(|it| it.draw().is_some());
        let compiles_draws = has_draws && self.engines.emulates() && self.options.llc.is_none();
        let kernels = self.loaded.kernels.values().next();
        let program = self.file.program_file(&self.options);
        Parts {
            interpreter: self.engines.interprets(),
            emulator: self.engines.emulates(),
            backend: compiles_draws || kernels.is_some_and(|it| it.code.is_ours()),
            kernels: kernels.is_some(),
            clang: kernels.is_some() && program.is_some_and(|it| it.extension() == "cl"),
            chip: (kernels.filter(|_| !has_draws).map(|it| it.target.chip))
                .or(self.loader().chosen_chip()),
        }
    }

    fn judge(&mut self, task: &Task, report: &mut LaunchReport) -> Result<(), Error> {
        let trace = self
            .options
            .trace
            .as_ref()
            .map(|it| it.start_launch(report.index));
        if let Some(draw) = task.draw()
            && self
                .loaded
                .stages
                .as_ref()
                .is_none_or(|it| !it.suit(task, draw))
        {
            let mut stages = self.loader().stages(task, draw)?;
            report
                .dumps
                .extend(stages.codes.iter_mut().flat_map(|it| it.dumps.drain(..)));
            self.loaded.stages = Some(stages);
        }
        let chip = self.loader().chosen_chip().unwrap_or_default();
        let mut context = Context {
            options: &self.options,
            engines: self.engines,
            bench: &mut self.loaded.bench,
            trace,
        };
        match (&task.work, &self.loaded.stages) {
            (Work::Launch(it), _) => launch::judge(
                task,
                it,
                &self.loaded.kernels[&Kernels::key(task)],
                &mut context,
                report,
            ),
            (Work::Draw(it), Some(stages)) => draw::judge(task, it, stages, &mut context, report),
            (Work::Submit(it), _) => submit::judge(it, chip, context, report),
            (Work::Draw(_), None) => unreachable!("its shaders have been loaded"),
        }
    }
}

impl Iterator for Session<'_> {
    type Item = LaunchReport;

    fn next(&mut self) -> Option<LaunchReport> {
        let index = self.pending.next()?;
        let task = &self.file.tasks[index];
        let kernel = task.launch().and_then(|it| Some(&it.kernel.as_ref()?.0));
        let kind = task.draw().map_or("launch", |_| "draw");
        let name = task.name.as_ref().or(kernel).cloned();
        let mut report = LaunchReport {
            index,
            name: name.unwrap_or_else(|| format!("{kind} {index}")),
            ..LaunchReport::default()
        };
        if let Err(error) = self.judge(task, &mut report) {
            report.findings.push(error.at(task.place.clone()).into());
        }
        Some(report)
    }
}

/// Refuses an `object` that would not be the binary under test.
fn check_object(options: &Options, has_kernels: bool) -> Result<(), Error> {
    if options.llc.is_some() {
        Err(Error::invalid(
            "`--object` and `--llc` both give the binary, so only one can be used",
        ))
    } else if !has_kernels {
        let error =
            Error::invalid("`--object` gives the binary of kernels, but only draws would run");
        Err(error.help("in the stage of a draw, write `{ program = SOURCE, object = BINARY }`"))
    } else {
        Ok(())
    }
}
