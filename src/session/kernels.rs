//! A launch file's program on the engines that run it, and one launch of it.

use std::sync::Arc;

use wavestep_ir::interpreter::Certainty;

use super::{Carried, Engines};
use crate::compare::{check_expectation, compare_engines, excuse_wrong_values};
use crate::engine::{Callee, Emulator, Execution, Interpretation, Interpreter};
use crate::explain::Rerun;
use crate::launch::{ArgumentValue, Launch, ProgramSpec};
use crate::layout::Layout;
use crate::program::{Binary, ClangOptions, Ir, Lines, Program, Purpose, check_runs_kernels};
use crate::{
    Buffer, Chip, Compiled, Dump, Error, Finding, LaunchFile, LaunchReport, Options, Status,
};

pub(super) struct Kernels {
    options: Options,
    pub chip: Chip,
    ir: Option<Ir>,
    /// Whether the interpreter runs `ir`. Otherwise it is only the source of the binary.
    interprets: bool,
    emulator: Option<Emulator>,
    /// The kernels that our backend could not compile.
    failures: Vec<(Option<String>, Error)>,
    pub dumps: Vec<Dump>,
}

impl Kernels {
    /// Loads the program, and compiles what `launches` need of it.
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
                match Program::read(path, target, Purpose::Launch, &ClangOptions::default())? {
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
        let (mut failures, mut dumps) = Default::default();
        if let (true, None, Some(ir), Some(llc)) = (emulates, &binary, &ir, &options.llc) {
            binary = Some(llc.compile(ir, chip, options.backend.optimize)?);
        } else if let (true, None, Some(ir)) = (emulates, &binary, &ir) {
            let kernels = launches.iter().map(|launch| launch.kernel.as_ref());
            let only = kernels.map(|it| Some(it?.0.clone())).collect();
            let compiled = Compiled::new(ir, chip, only, options)?;
            let lines = Lines::of_ir(&ir.source, compiled.compilation.kernels);
            binary = Some(Binary::Object(compiled.compilation.object, lines));
            (failures, dumps) = (compiled.failures, compiled.compilation.dumps);
        }
        Ok(Self {
            options: options.clone(),
            chip,
            ir,
            interprets,
            emulator: binary
                .map(|binary| Emulator::load(binary, chip))
                .transpose()?,
            failures,
            dumps,
        })
    }

    pub fn launch(
        &self,
        launch: &Launch,
        carried: &mut Carried,
        report: &mut LaunchReport,
    ) -> Result<(), Error> {
        let options = &self.options;
        let interpreter = self
            .ir
            .as_ref()
            .map(|ir| Interpreter::new(ir, launch))
            .transpose()?;
        let source = interpreter.as_ref().map(|it| &it.signature);
        let is_ours = |kernel: &Option<String>| kernel.as_ref() == source.map(|it| &it.name);
        if let Some((_, error)) = self.failures.iter().find(|(kernel, _)| is_ours(kernel)) {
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
        let mut buffers = carried.fresh(&launch.buffers)?;
        let mut reference = None;
        match (interpreter.filter(|_| self.interprets), &self.emulator) {
            (Some(interpreter), Some(emulator)) => {
                let mut emulated = carried.fresh(&launch.buffers)?;
                let (execution, marks) = interpreter.run(&layout, &mut buffers, options)?;
                // Where the source has no meaning, no binary can be wrong.
                if record(execution, report) {
                    let (mut execution, timing) =
                        emulator.run(&callee, &layout, &mut emulated, options)?;
                    report.timing = timing;
                    // The poison may have had other bits in the binary, and led it astray.
                    if !execution.completed && marks.report.poison_use.is_some() {
                        for finding in &mut execution.findings {
                            finding.status = Status::Inconclusive;
                        }
                    }
                    let (was_stopped, mut wrong_byte) = (!record(execution, report), None);
                    if !was_stopped {
                        for (at, spec) in launch.buffers.iter().enumerate() {
                            let pair = [&buffers[at], &emulated[at]];
                            let offset = compare_engines(
                                (at, spec),
                                pair,
                                &marks,
                                options.tolerance,
                                report,
                            );
                            wrong_byte =
                                wrong_byte.or(offset.map(|it| layout.address(at) + it as u64));
                        }
                        if self.finds_race(&interpreter, &layout, carried, report)? {
                            excuse_wrong_values(report);
                        }
                    }
                    let rerun = Rerun {
                        interpreter: &interpreter,
                        emulator,
                        callee: &callee,
                        layout: &layout,
                        carried,
                        options,
                    };
                    let cause = rerun.explain(report, was_stopped, wrong_byte)?;
                    report.findings.extend(cause);
                    reference = Some(std::mem::replace(&mut buffers, emulated));
                }
            }
            (Some(interpreter), None) => {
                let (execution, marks) = interpreter.run(&layout, &mut buffers, options)?;
                if record(execution, report) {
                    check_expectations(&layout, &buffers, Some(&marks), report)?;
                    self.finds_race(&interpreter, &layout, carried, report)?;
                }
            }
            (None, Some(emulator)) => {
                let (execution, timing) = emulator.run(&callee, &layout, &mut buffers, options)?;
                report.timing = timing;
                if record(execution, report) {
                    check_expectations(&layout, &buffers, None, report)?;
                }
            }
            (None, None) => unreachable!("a session has an engine"),
        }
        *carried = Self::keep(&layout, buffers, reference, report);
        Ok(())
    }

    /// Where a value is wrong, looks for a data race in the source that could explain it.
    fn finds_race(
        &self,
        interpreter: &Interpreter<'_>,
        layout: &Layout<'_>,
        carried: &Carried,
        report: &mut LaunchReport,
    ) -> Result<bool, Error> {
        let is_wrong = |it: &Finding| it.mismatch.is_some() && it.status == Status::Failed;
        if !report.findings.iter().any(is_wrong) {
            return Ok(false);
        }
        let mut buffers = carried.fresh(&layout.launch.buffers)?;
        let race = interpreter.race(layout, &mut buffers, &self.options)?;
        Ok(race.map(|race| report.findings.push(race)).is_some())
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
    ) -> Carried {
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
        Carried(named.map(|(spec, buffer)| (spec.id, buffer)).collect())
    }
}

pub(crate) fn read_program(
    file: &LaunchFile,
    options: &Options,
    target: Option<Chip>,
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
    let mut clang = ClangOptions::default();
    if let Some((text, place)) = &file.clang_options {
        clang
            .add(text, file.source.folder())
            .map_err(|error| error.at(place.clone()))?;
    }
    clang.add(options.clang_options.as_deref().unwrap_or(""), "".as_ref())?;
    Program::read(path, target, Purpose::Launch, &clang).map_err(|error| match place {
        Some(place) => error.at(place.clone()),
        None => error,
    })
}

/// Adds an engine's findings to the report, and says whether the launch ran to its end.
fn record(execution: Execution, report: &mut LaunchReport) -> bool {
    report.instructions = execution.instructions;
    report.findings.extend(execution.findings);
    execution.completed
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
