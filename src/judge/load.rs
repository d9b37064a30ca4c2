//! Reads the program of a launch file or the shaders of a draw, and compiles what the engines need.

use std::collections::BTreeMap;
use std::ops::Range;

use wavestep_shaders::Stage;

use super::Engines;
use crate::driver::{Target, append_end, append_epilog, link};
use crate::launch::{Draw, StageSpec, Task};
use crate::program::{
    Binary, Code, Ir, Program, ProgramSpec, Purpose, Reading, check_runs_kernels, noun,
};
use crate::{Chip, Error, LaunchFile, Options, Place};

pub(crate) struct Kernels {
    pub code: Code,
    pub target: Target,
}

impl Kernels {
    /// The same for launches that can share their compiled program.
    pub fn key(task: &Task) -> String {
        format!("{:?}", (task.named.constants(), link::wishes(task)))
    }
}

pub(crate) struct Stages {
    /// Vertex, then fragment.
    pub codes: [Code; 2],
    pub target: Target,
    /// All that they were loaded from.
    key: String,
}

impl Stages {
    pub fn key(task: &Task, draw: &Draw) -> String {
        let programs = draw.stages.each_ref().map(|it| {
            let object = it.object.as_ref().map(|it| &it.0);
            (
                &it.program.0,
                object,
                it.entry.as_ref().map(|it| &it.0),
                it.returns,
            )
        });
        format!(
            "{:?}",
            (programs, task.named.constants(), link::wishes(task))
        )
    }

    /// Whether this draw would load the same.
    pub fn suit(&self, task: &Task, draw: &Draw) -> bool {
        self.key == Self::key(task, draw)
    }
}

/// A program, with the place that names it if a launch file does.
type Named<'a> = (&'a ProgramSpec, Option<&'a Place>);

pub(crate) struct Loader<'a> {
    pub file: &'a LaunchFile,
    pub options: &'a Options,
    pub engines: Engines,
    pub area: Range<u64>,
}

impl Loader<'_> {
    pub fn chosen_chip(&self) -> Option<Chip> {
        self.options.target.or(self.file.target)
    }

    /// An `object` is the binary, in place of one that would be compiled from `program`.
    fn read(
        &self,
        stage: Stage,
        program: Named<'_>,
        object: Option<Named<'_>>,
        reading: &Reading,
    ) -> Result<Code, Error> {
        let is_launch = stage == Stage::Compute;
        let purpose = if is_launch {
            Purpose::Launch
        } else {
            Purpose::Draw(stage)
        };
        let at =
            |place: Option<&Place>, error: Error| place.cloned().into_iter().fold(error, Error::at);
        let read = |(spec, place): Named<'_>, chip| match spec {
            ProgramSpec::Words(words) => Ok(Program::Binary(Binary::Words(words.clone()))),
            ProgramSpec::File(input) => {
                Program::read(input, chip, purpose, reading).map_err(|it| at(place, it))
            }
        };
        let object = object.filter(|_| self.engines.emulates()).map(|object| {
            match read(object, self.chosen_chip())? {
                Program::Binary(binary) => Ok(binary),
                Program::Ir(ir) => Err(at(
                    object.1,
                    Error::invalid(format!("{} is not machine code", ir.source.path.display())),
                )),
            }
        });
        let object = object.transpose()?;
        let own = object.as_ref().and_then(|it| Some(it.object()?.chip()));
        match read(program, self.chosen_chip().or(own))? {
            Program::Ir(ir) => Ok(Code::new(stage, Some(ir), object)),
            Program::Binary(_) if self.engines.interprets() => {
                let error = Error::invalid(format!(
                    "the interpreter needs IR, but the {} is machine code",
                    noun(stage)
                ));
                Err(at(program.1, error).help(if is_launch {
                    "name its source with `--program`; `diff` then takes the binary as `--object`"
                } else {
                    "write `{ program = SOURCE, object = BINARY }`"
                }))
            }
            Program::Binary(binary) => Ok(Code::new(stage, None, object.or(Some(binary)))),
        }
    }

    /// The chip for `codes`, which run together.
    fn target(&self, codes: &[Code]) -> Result<Target, Error> {
        if self.options.llc.is_some() && codes.iter().all(|it| it.binary().is_some()) {
            return Err(Error::invalid(
                "`--llc` needs IR, but the program is machine code",
            ));
        }
        let own = codes
            .iter()
            .find_map(|it| Some(it.binary()?.object()?.chip()));
        let r600 = (codes.iter().filter_map(Code::source).map(Ir::default_chip))
            .find(|it| it.is_r600_family());
        let chip = self.chosen_chip().or(own).or(r600).unwrap_or_default();
        if let Some(settings) = &self.options.timing {
            settings.parameters(chip)?;
        }
        let area = self.area.clone();
        Ok(Target { chip, area })
    }

    fn compile(&self, code: &mut Code, chip: Chip, only: Option<Vec<String>>) -> Result<(), Error> {
        let Options {
            llc,
            backend,
            strict_fp,
            ..
        } = self.options;
        code.compile(chip, only, llc.as_ref(), backend, *strict_fp)
    }

    /// Compiles what these launches need, which have the same constants.
    pub fn kernels(&self, tasks: &[&Task]) -> Result<Kernels, Error> {
        let (file, options) = (self.file, self.options);
        let given = options.program.clone().map(ProgramSpec::File);
        let named = file
            .program
            .as_ref()
            .map(|(spec, place)| (spec, Some(place)));
        let Some(program) = given.as_ref().map(|it| (it, None)).or(named) else {
            let error = Error::invalid(format!("{} names no program", file.source.path.display()));
            return Err(error.help("add `program = \"FILE\"`, or pass `--program`"));
        };
        let object = options
            .object
            .clone()
            .filter(|_| self.engines == Engines::Both)
            .map(ProgramSpec::File);
        let reading = Reading {
            constants: tasks[0].named.constants(),
            linkage: link::wishes(tasks[0]),
            ..file.clang(options)?.into()
        };
        let mut code = self.read(
            Stage::Compute,
            program,
            object.as_ref().map(|it| (it, None)),
            &reading,
        )?;
        let target = self.target(std::slice::from_ref(&code))?;
        if code.source().is_some() {
            check_runs_kernels(target.chip)?;
        }
        if self.engines.emulates() {
            let only = tasks
                .iter()
                .map(|it| Some(it.launch()?.kernel.as_ref()?.0.clone()));
            self.compile(&mut code, target.chip, only.collect())?;
            let entries = BTreeMap::from_iter(
                tasks
                    .iter()
                    .filter_map(|it| it.launch())
                    .map(|it| (it.kernel.as_ref().map(|it| &it.0), it.kernel.as_ref())),
            );
            for entry in entries.into_values() {
                append_end(&mut code, entry, target.chip)?;
            }
            code.place(target.chip, &target.area)?;
        }
        Ok(Kernels { code, target })
    }

    pub fn stages(&self, task: &Task, draw: &Draw) -> Result<Stages, Error> {
        let mut codes = self.read_linked(task, draw)?;
        let target = self.target(&codes)?;
        for (code, spec) in codes
            .iter_mut()
            .zip(&draw.stages)
            .filter(|_| self.engines.emulates())
        {
            let place = &spec.object.as_ref().unwrap_or(&spec.program).1;
            (self.prepare(code, spec, &target)).map_err(|error| error.at(place.clone()))?;
        }
        let key = Stages::key(task, draw);
        Ok(Stages { codes, target, key })
    }

    fn prepare(&self, code: &mut Code, spec: &StageSpec, target: &Target) -> Result<(), Error> {
        let function = code.source_function(spec.entry.as_ref())?;
        self.compile(
            code,
            target.chip,
            function.ir().map(|it| vec![it.name.clone()]),
        )?;
        append_epilog(code, spec, target.chip)?;
        code.place(target.chip, &target.area)
    }

    /// Reads both shaders so that what they leave open, such as the place of a varying, is the same in each.
    fn read_linked(&self, task: &Task, draw: &Draw) -> Result<[Code; 2], Error> {
        let mut reading = Reading {
            constants: task.named.constants(),
            linkage: link::wishes(task),
            ..Reading::default()
        };
        let read = |at: usize, reading: &Reading| {
            let StageSpec {
                program,
                object,
                entry,
                ..
            } = &draw.stages[at];
            let object = object.as_ref().map(|(spec, place)| (spec, Some(place)));
            let stage = [Stage::Vertex, Stage::Fragment][at];
            let code = self.read(stage, (&program.0, Some(&program.1)), object, reading)?;
            let function = code
                .source_function(entry.as_ref())
                .map_err(|it| it.at(program.1.clone()))?;
            let interface = function.interface().cloned();
            Ok::<_, Error>((code, interface))
        };
        // The fragment shader places the varyings, so that those which it does not read cost nothing.
        let (mut fragment, of_fragment) = read(1, &reading)?;
        if let Some(theirs) = &of_fragment {
            reading.linkage.varyings.clone_from(&theirs.varyings);
            (reading.linkage.bindings).extend(theirs.named_bindings.clone());
        }
        let (vertex, of_vertex) = read(0, &reading)?;
        if let Some((own, theirs)) = of_vertex.zip(of_fragment)
            && link::share_a_binding(&own, &theirs)
        {
            reading.linkage = link::wishes(task);
            reading.linkage.bindings.extend(own.named_bindings);
            fragment = read(1, &reading)?.0;
        }
        Ok([vertex, fragment])
    }
}
