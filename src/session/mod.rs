//! Runs a launch file: loads its program once, then takes the launches and draws in turn.

mod diff;
mod kernels;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::error::quoted_list;
use crate::launch::{BufferSpec, Job};
use crate::{
    Buffer, Chip, Dump, Engine, Error, Finding, LaunchFile, LaunchReport, Options, Report, draw,
};
pub(crate) use diff::Diff;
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

/// What named buffers hold, by id.
type Named = HashMap<usize, Arc<Buffer>>;

/// What earlier launches have left.
#[derive(Default)]
pub(crate) struct Carried {
    named: Named,
    /// The buffers that the launch at hand is taken not to reach, so that it need not pay for them.
    withheld: Vec<usize>,
    pub shaders: draw::ShaderCache,
}

impl Carried {
    /// What these buffers hold now, in memory of their own. A withheld one is empty.
    pub fn fresh(&self, specs: &[Arc<BufferSpec>]) -> Result<Vec<Buffer>, Error> {
        let one = |spec: &Arc<BufferSpec>| match self.named.get(&spec.id) {
            _ if self.withheld.contains(&spec.id) => Buffer::zeroed(spec.ty, 0),
            Some(buffer) => buffer.try_clone(),
            None => spec.create(),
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
    /// The program, once for each set of constants that a launch gives it.
    kernels: BTreeMap<String, Kernels>,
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
        if options.object.is_some() && interprets && emulates {
            check_object(&options, !launches.is_empty())?;
        }
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for launch in launches {
            alike
                .entry(launch.named.constants_key())
                .or_default()
                .push(launch);
        }
        let load = |(key, launches): (_, Vec<_>)| {
            Ok((key, Kernels::new(file, &launches, &options, engines)?))
        };
        let kernels = alike.into_iter().map(load).collect::<Result<_, Error>>()?;
        Ok(Self {
            file,
            options,
            engines,
            kernels,
            pending: pending.into_iter(),
            carried: Carried::default(),
        })
    }

    /// The chip that the launches run on.
    pub fn chip(&self) -> Chip {
        let chosen = self.options.target.or(self.file.target);
        (self.kernels.values().next())
            .map(|it| it.chip)
            .or(chosen)
            .unwrap_or_default()
    }

    /// The listings that [`crate::BackendOptions::print_after`] asked for. A draw's are in its report.
    pub fn dumps(&self) -> impl Iterator<Item = &Dump> {
        self.kernels.values().flat_map(|it| &it.dumps)
    }

    /// What takes part in the launches that are still to run.
    pub fn parts(&self) -> Parts {
        let jobs = self
            .pending
            .as_slice()
            .iter()
            .map(|&at| &self.file.jobs[at]);
        let has_draws = jobs.clone().any(|it| it.launch().is_none());
        let kernels = self.kernels.values().next();
        let program = self.file.program_file(&self.options);
        Parts {
            interpreter: self.engines.interprets,
            emulator: self.engines.emulates,
            backend: self.engines.emulates && has_draws || kernels.is_some_and(Kernels::are_ours),
            kernels: kernels.is_some(),
            clang: kernels.is_some() && program.is_some_and(|it| it.extension() == "cl"),
            chip: (kernels.filter(|_| !has_draws).map(|it| it.chip))
                .or(self.options.target)
                .or(self.file.target),
        }
    }

    fn attempt(&self, index: usize) -> (LaunchReport, Named) {
        let job = &self.file.jobs[index];
        let kernel = job.launch().and_then(|it| Some(&it.kernel.as_ref()?.0));
        let kind = job.launch().map_or("draw", |_| "launch");
        let name = job.name().or(kernel).cloned();
        let mut report = LaunchReport {
            index,
            name: name.unwrap_or_else(|| format!("{kind} {index}")),
            ..LaunchReport::default()
        };
        if let Some(trace) = &self.options.trace {
            trace.start_launch(index);
        }
        let (outcome, place) = match job {
            Job::Launch(launch) => (
                self.kernels[&launch.named.constants_key()].launch(
                    launch,
                    &self.carried,
                    &mut report,
                ),
                &launch.place,
            ),
            Job::Draw(it) => {
                let target = self.options.target.or(self.file.target);
                let outcome = draw::draw(
                    it,
                    &self.options,
                    self.engines,
                    target,
                    &self.carried,
                    &mut report,
                );
                (outcome.map(|()| Named::new()), &it.place)
            }
        };
        let named = outcome.unwrap_or_else(|error| {
            report.findings.push(error.at(place.clone()).into());
            Named::new()
        });
        (report, named)
    }
}

impl Iterator for Session<'_> {
    type Item = LaunchReport;

    /// A launch can reach a buffer that it does not name, through a pointer in memory. If it faults
    /// without such buffers, it runs again with them. A trace shows one run, so it has them at once.
    fn next(&mut self) -> Option<LaunchReport> {
        let index = self.pending.next()?;
        if self.options.trace.is_none() {
            self.carried.withheld = self.file.jobs[index].unnamed_buffers().to_vec();
        }
        let (mut report, mut named) = self.attempt(index);
        let is_access = |it: &Finding| ["out-of-bounds", "undefined-behaviour"].contains(&it.kind);
        if !self.carried.withheld.is_empty() && report.findings.iter().any(is_access) {
            self.carried.withheld.clear();
            (report, named) = self.attempt(index);
        }
        named.retain(|id, _| !self.carried.withheld.contains(id));
        let in_scope = self.file.jobs[index].buffers();
        (self.carried.named).retain(|id, _| in_scope.iter().any(|it| it.id == *id));
        self.carried.named.extend(named);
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

/// The numbers of the launches and draws that `wanted` names, or of all if it names none.
pub(crate) fn select(file: &LaunchFile, wanted: &[String]) -> Result<Vec<usize>, Error> {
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
