//! A launch file's program on the engines that run it, and one launch of it.

use std::collections::HashMap;
use std::sync::Arc;

use wavestep_interpreter::Certainty;
use wavestep_ir::FunctionId;
use wavestep_shaders::Constants;

use super::{Carried, Diff, Engines, Named};
use crate::engine::{Callee, Emulator, Interpretation, Interpreter, KernelIndex, kernels_of};
use crate::judge::{Reference, Undefined, check_expectation, has_never_written};
use crate::launch::{ArgumentValue, Launch, ProgramSpec};
use crate::layout::{Layout, with_uniforms};
use crate::program::{Binary, Ir, Lines, Program, Purpose, Reading, check_runs_kernels};
use crate::{Buffer, Chip, Compiled, Dump, Error, LaunchFile, LaunchReport, Options};

pub(super) struct Kernels {
    options: Options,
    pub chip: Chip,
    ir: Option<(Ir, KernelIndex<FunctionId>)>,
    /// Whether the interpreter runs `ir`. Otherwise it is only the source of the binary.
    interprets: bool,
    emulator: Option<Emulator>,
    are_ours: bool,
    /// The kernels that our backend could not compile.
    failures: HashMap<Option<String>, Error>,
    pub dumps: Vec<Dump>,
}

impl Kernels {
    /// Loads the program, and compiles what `launches` need of it. They have the same constants.
    pub fn new(
        file: &LaunchFile,
        launches: &[&Launch],
        options: &Options,
        Engines {
            interprets,
            emulates,
        }: Engines,
    ) -> Result<Self, Error> {
        let target = options.target.or(file.target);
        let mut binary = match options.object.as_ref().filter(|_| interprets && emulates) {
            Some(path) => {
                match Program::read(path, target, Purpose::Launch, &Reading::default())? {
                    Program::Binary(binary) => Some(binary),
                    Program::Ir(_) => {
                        return Err(Error::invalid(format!(
                            "{} is not machine code",
                            path.path().display()
                        )));
                    }
                }
            }
            None => None,
        };
        let ir = match read_program(
            file,
            options,
            target.or(binary.as_ref().and_then(Binary::chip)),
            &launches[0].named.constants(),
        )? {
            Program::Ir(ir) => Some(ir),
            Program::Binary(_) if interprets => {
                return Err(Error::invalid(
                    "the interpreter needs IR, but the program is machine code",
                )
                .help(
                    "name its source with `--program`; `diff` then takes the binary as `--object`",
                ));
            }
            Program::Binary(_) if options.llc.is_some() => {
                return Err(Error::invalid(
                    "`--llc` needs IR, but the program is machine code",
                ));
            }
            Program::Binary(program) => {
                binary = Some(program);
                None
            }
        };
        let chip = target.or(binary.as_ref().and_then(Binary::chip));
        let chip = chip
            .or(ir.as_ref().map(Ir::default_chip))
            .unwrap_or_default();
        if ir.is_some() {
            check_runs_kernels(chip)?;
        }
        if let Some(settings) = &options.timing {
            settings.parameters(chip)?;
        }
        let are_ours = emulates && binary.is_none() && options.llc.is_none();
        let (mut failures, mut dumps) = Default::default();
        if let (true, None, Some(ir), Some(llc)) = (emulates, &binary, &ir, &options.llc) {
            binary = Some(llc.compile(ir, chip, options.backend.optimize)?);
        } else if let (true, None, Some(ir)) = (emulates, &binary, &ir) {
            let kernels = launches.iter().map(|launch| launch.kernel.as_ref());
            let only = kernels.map(|it| Some(it?.0.clone())).collect();
            let compiled = Compiled::new(ir, chip, only, options)?;
            let lines = Lines::of_ir(&ir.source, compiled.compilation.kernels);
            binary = Some(Binary::Object(compiled.compilation.object, lines));
            failures = compiled.failures.into_iter().rev().collect();
            dumps = compiled.compilation.dumps;
        }
        Ok(Self {
            options: options.clone(),
            chip,
            ir: ir.map(|ir| {
                let kernels = kernels_of(&ir);
                (ir, kernels)
            }),
            interprets,
            emulator: binary
                .map(|binary| Emulator::load(binary, chip))
                .transpose()?,
            are_ours,
            failures,
            dumps,
        })
    }

    /// Whether our backend made the binary.
    pub fn are_ours(&self) -> bool {
        self.are_ours
    }

    /// Gives what the named buffers hold afterwards.
    pub fn launch(
        &self,
        launch: &Launch,
        carried: &Carried,
        report: &mut LaunchReport,
    ) -> Result<Named, Error> {
        let options = &self.options;
        let interface = match &self.ir {
            Some((ir, kernels)) => ir.interface(kernels.choose(launch)?),
            None => None,
        };
        let launch = &*with_uniforms(launch, interface)?;
        let interpreter = self
            .ir
            .as_ref()
            .map(|(ir, kernels)| Interpreter::new(ir, kernels, launch))
            .transpose()?;
        let source = interpreter.as_ref().map(|it| &it.signature);
        if let Some(error) = self.failures.get(&source.map(|it| it.name.clone())) {
            return Err(error.clone());
        }
        let callee = match &self.emulator {
            Some(emulator) => emulator.callee(launch, source)?,
            None => Callee::Words,
        };
        if let (None, Some(signature)) = (&launch.name, source.or(callee.signature())) {
            report.name.clone_from(&signature.name);
        }
        let lines = self.emulator.as_ref().map(Emulator::lines);
        report.compiled = lines
            .zip(source)
            .and_then(|(lines, it)| lines.kernel(&it.name))
            .cloned();
        let has_arguments =
            self.interprets && interpreter.as_ref().is_some_and(|it| !it.is_shader());
        let signatures = [source.filter(|_| has_arguments), callee.signature()];
        let signatures: Vec<_> = signatures.into_iter().flatten().collect();
        let layout = Layout::new(launch, self.chip, &signatures)?;

        if let Some(progress) = &options.progress {
            let engines = u64::from(self.interprets) + u64::from(self.emulator.is_some());
            let groups =
                (0..3).map(|axis| u64::from(layout.grid[axis].div_ceil(layout.group[axis])));
            progress.restart(Some(engines * groups.product::<u64>()));
        }
        let (buffers, reference) = match (&interpreter, &self.emulator) {
            (Some(interpreter), Some(emulator)) => {
                let both = Diff {
                    interpreter,
                    emulator,
                    callee: &callee,
                    layout: &layout,
                    carried,
                    options,
                };
                match self.interprets.then(|| both.run(report)).transpose()? {
                    Some((expected, Some(actual))) => (actual, Some(expected)),
                    Some((expected, None)) => (expected, None),
                    None => (
                        self.emulate(
                            emulator,
                            &callee,
                            Some(interpreter),
                            &layout,
                            carried,
                            report,
                        )?,
                        None,
                    ),
                }
            }
            (Some(interpreter), None) => {
                (self.interpret(interpreter, &layout, carried, report)?, None)
            }
            (None, Some(emulator)) => (
                self.emulate(emulator, &callee, None, &layout, carried, report)?,
                None,
            ),
            (None, None) => unreachable!("a session has an engine"),
        };
        Ok(Self::keep(&layout, buffers, reference, report))
    }

    fn interpret(
        &self,
        interpreter: &Interpreter<'_>,
        layout: &Layout<'_>,
        carried: &Carried,
        report: &mut LaunchReport,
    ) -> Result<Vec<Buffer>, Error> {
        let options = &self.options;
        let mut buffers = carried.fresh(&layout.launch.buffers)?;
        let (execution, marks) =
            interpreter.run(layout, &mut buffers, options, Reference::first(options))?;
        if execution.record(report) {
            check_expectations(layout, &buffers, Some(&marks), report)?;
            interpreter.finds_race(layout, carried, options, report)?;
        }
        Ok(buffers)
    }

    /// Where a never-written value reaches a result, the `source` says whether it defines that one.
    fn emulate(
        &self,
        emulator: &Emulator,
        callee: &Callee,
        source: Option<&Interpreter<'_>>,
        layout: &Layout<'_>,
        carried: &Carried,
        report: &mut LaunchReport,
    ) -> Result<Vec<Buffer>, Error> {
        let fresh = || carried.fresh(&layout.launch.buffers);
        let mut buffers = fresh()?;
        let (mut execution, timing) =
            emulator.run(callee, layout, &mut buffers, &self.options, None)?;
        report.timing = timing;
        if let Some(source) = source.filter(|_| has_never_written(&execution.findings)) {
            let options = &self.options.unobserved();
            let (meaning, marks) =
                source.run(layout, &mut fresh()?, options, Reference::first(options))?;
            if meaning.completed {
                let undefined = Some(Undefined::of(&marks.report));
                let (again, _) = emulator.run(callee, layout, &mut fresh()?, options, undefined)?;
                execution.findings = again.findings;
            }
        }
        if execution.record(report) {
            check_expectations(layout, &buffers, None, report)?;
        }
        Ok(buffers)
    }

    /// Hands the buffers to the report, and the named ones to later launches.
    ///
    /// After a diff both engines go on from the interpreter's `reference`, so that each launch is
    /// judged on its own.
    fn keep(
        layout: &Layout<'_>,
        buffers: Vec<Buffer>,
        reference: Option<Vec<Buffer>>,
        report: &mut LaunchReport,
    ) -> Named {
        let share = |buffers: Vec<Buffer>| buffers.into_iter().map(Arc::new).collect::<Vec<_>>();
        let buffers = share(buffers);
        for (index, argument) in layout.launch.arguments.iter().enumerate() {
            if let ArgumentValue::Buffer(spec, _) = &argument.value {
                report
                    .buffers
                    .push((index, Arc::clone(&buffers[layout.position(spec)])));
            }
        }
        let all = layout
            .launch
            .buffers
            .iter()
            .zip(reference.map_or(buffers, share));
        let named = all.filter(|(spec, _)| spec.name.is_some());
        named.map(|(spec, buffer)| (spec.id, buffer)).collect()
    }
}

pub(crate) fn read_program(
    file: &LaunchFile,
    options: &Options,
    target: Option<Chip>,
    constants: &Constants,
) -> Result<Program, Error> {
    let (path, place) = match (&options.program, &file.program) {
        (Some(path), _) => (path, None),
        (None, Some((ProgramSpec::File(path), place))) => (path, Some(place)),
        (None, Some((ProgramSpec::Words(words), _))) => {
            return Ok(Program::Binary(Binary::Words(words.clone())));
        }
        (None, None) => {
            let message = format!("{} names no program", file.source.path.display());
            return Err(
                Error::invalid(message).help("add `program = \"FILE\"`, or pass `--program`")
            );
        }
    };
    let reading = Reading {
        constants: constants.clone(),
        ..file.clang(options)?.into()
    };
    Program::read(path, target, Purpose::Launch, &reading).map_err(|error| match place {
        Some(place) => error.at(place.clone()),
        None => error,
    })
}

fn check_expectations(
    layout: &Layout<'_>,
    buffers: &[Buffer],
    marks: Option<&Interpretation>,
    report: &mut LaunchReport,
) -> Result<(), Error> {
    for argument in &layout.launch.arguments {
        let ArgumentValue::Buffer(spec, Some(expectation)) = &argument.value else {
            continue;
        };
        let position = layout.position(spec);
        let (compared, finding) = check_expectation(spec, expectation, &buffers[position])?;
        report.compared += compared;
        let Some(mut finding) = finding else { continue };
        if let (Some(marks), Some(mismatch)) = (marks, &finding.mismatch) {
            let start = mismatch.index * spec.ty.size();
            let note = match marks
                .report
                .certainty_of(position, start..start + spec.ty.size())
            {
                Certainty::Exact => None,
                Certainty::AnyNan => Some("this value is a NaN whose sign and payload are open"),
                Certainty::Open => Some("this value depends on a choice that the IR leaves open"),
                Certainty::Undefined => Some("the program stored undef or poison here"),
            };
            finding.diagnostic.notes.extend(note.map(String::from));
        }
        report.findings.push(finding);
    }
    Ok(())
}
