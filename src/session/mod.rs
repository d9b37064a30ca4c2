//! Runs a launch file: loads its program once, then takes the launches and draws in turn.

mod kernels;

use std::collections::HashMap;
use std::sync::Arc;

use crate::error::quoted_list;
use crate::launch::{BufferSpec, Job};
use crate::{Buffer, Chip, Dump, Engine, Error, LaunchFile, LaunchReport, Options, Report, draw};
use kernels::Kernels;
pub(crate) use kernels::read_program;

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
#[derive(Clone, Copy)]
pub(crate) struct Engines {
    pub interprets: bool,
    pub emulates: bool,
}

/// What the named buffers hold, by id.
#[derive(Default)]
pub(crate) struct Carried(HashMap<usize, Arc<Buffer>>);

impl Carried {
    /// What these buffers hold now, in memory of their own.
    pub fn fresh(&self, specs: &[Arc<BufferSpec>]) -> Result<Vec<Buffer>, Error> {
        let one = |spec: &Arc<BufferSpec>| {
            self.0
                .get(&spec.id)
                .map_or_else(|| spec.create(), |it| it.try_clone())
        };
        specs.iter().map(one).collect()
    }
}

/// [`run`] or [`diff`], one launch at a time, so that only one launch's buffers need exist.
pub(crate) struct Session<'a> {
    file: &'a LaunchFile,
    /// With the file's own options for the backend.
    options: Options,
    engines: Engines,
    /// `None` where there are only draws.
    kernels: Option<Kernels>,
    /// The numbers of the launches and draws that are still to run.
    pending: std::vec::IntoIter<usize>,
    carried: Carried,
}

impl<'a> Session<'a> {
    /// Loads the program, and compiles it if need be, for [`run`].
    pub fn run(file: &'a LaunchFile, options: &'a Options) -> Result<Self, Error> {
        let interprets = options.engine == Engine::Interpreter;
        Self::new(file, options, interprets, !interprets)
    }

    /// Loads the program, and compiles it if need be, for [`diff`].
    pub fn diff(file: &'a LaunchFile, options: &'a Options) -> Result<Self, Error> {
        Self::new(file, options, true, true)
    }

    fn new(
        file: &'a LaunchFile,
        options: &'a Options,
        interprets: bool,
        emulates: bool,
    ) -> Result<Self, Error> {
        let options = Options {
            backend: options.backend.or(&file.backend),
            ..options.clone()
        };
        let (pending, engines) = (
            select(file, &options.launches)?,
            Engines {
                interprets,
                emulates,
            },
        );
        let launches: Vec<_> = pending
            .iter()
            .filter_map(|&index| file.jobs[index].launch())
            .collect();
        let kernels =
            (!launches.is_empty()).then(|| Kernels::new(file, &launches, &options, engines));
        Ok(Self {
            file,
            options,
            engines,
            kernels: kernels.transpose()?,
            pending: pending.into_iter(),
            carried: Carried::default(),
        })
    }

    /// The chip that the launches run on.
    pub fn chip(&self) -> Chip {
        let chosen = self.options.target.or(self.file.target);
        self.kernels
            .as_ref()
            .map(|it| it.chip)
            .or(chosen)
            .unwrap_or_default()
    }

    /// The listings that [`crate::BackendOptions::print_after`] asked for. A draw's are in its report.
    pub fn dumps(&self) -> &[Dump] {
        self.kernels.as_ref().map_or(&[], |it| &it.dumps)
    }
}

impl Iterator for Session<'_> {
    type Item = LaunchReport;

    fn next(&mut self) -> Option<LaunchReport> {
        let index = self.pending.next()?;
        let job = &self.file.jobs[index];
        let kernel = job
            .launch()
            .and_then(|launch| Some(&launch.kernel.as_ref()?.0));
        let kind = job.launch().map_or("draw", |_| "launch");
        let mut report = LaunchReport {
            index,
            name: job
                .name()
                .or(kernel)
                .cloned()
                .unwrap_or_else(|| format!("{kind} {index}")),
            ..LaunchReport::default()
        };
        self.options
            .trace
            .iter()
            .for_each(|it| it.start_launch(index));
        let (outcome, place) = match job {
            Job::Launch(launch) => (
                self.kernels
                    .as_ref()?
                    .launch(launch, &mut self.carried, &mut report),
                &launch.place,
            ),
            Job::Draw(it) => {
                let setting = (
                    &self.options,
                    self.engines,
                    self.options.target.or(self.file.target),
                );
                (
                    draw::draw(it, setting, &self.carried, &mut report),
                    &it.place,
                )
            }
        };
        if let Err(error) = outcome {
            report.findings.push(error.at(place.clone()).into());
        }
        Some(report)
    }
}

fn select(file: &LaunchFile, wanted: &[String]) -> Result<Vec<usize>, Error> {
    let all = 0..file.jobs.len();
    let is = |index: usize, word: &String| {
        file.jobs[index].name() == Some(word) || word.parse() == Ok(index)
    };
    if let Some(word) = wanted
        .iter()
        .find(|word| !all.clone().any(|index| is(index, word)))
    {
        let names = file.jobs.iter().enumerate();
        let names = names.map(|(index, it)| it.name().cloned().unwrap_or(index.to_string()));
        let error = Error::invalid(format!("the file has no launch `{word}`"));
        return Err(error.note(format!("its launches: {}", quoted_list(names))));
    }
    Ok(all
        .filter(|&index| wanted.is_empty() || wanted.iter().any(|word| is(index, word)))
        .collect())
}
