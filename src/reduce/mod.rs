//! Shrinks a program on which `diff` fails.
//!
//! Method: each kind of edit is tried on halves of the program, then quarters, and so on. An edit
//! stays if the launch fails in the same way and the interpreter finds the program wholly defined.

mod cleanup;
mod edits;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{self, Path};

use toml_edit::{DocumentMut, Value};
use wavestep_ir::Module;
use wavestep_ir::outline::Outline;

use wavestep_shaders::Stage;

use crate::launch::{ProgramSpec, backend_key};
use crate::options::Causes;
use crate::program::{Ir, Program, Purpose};
use crate::session::{Parts, read_program};
use crate::source::Source;
use crate::{Chip, Error, Finding, Input, LaunchFile, Options, Status};

/// What findings call a candidate.
const NAME: &str = "reduced.ll";

/// A smaller program that fails as the first did.
#[derive(Clone, Debug)]
pub(crate) struct Reduced {
    /// Its LLVM IR.
    pub program: String,
    /// How many instructions the first had, and how many it has.
    pub sizes: [usize; 2],
    launch: LaunchFile,
}

pub(crate) fn size(module: &Module) -> usize {
    let blocks = module.functions.values().flat_map(|it| it.blocks.values());
    blocks.map(|it| it.insts.len() + 1).sum()
}

impl Reduced {
    /// The text of a launch file that names `program` and lies beside it, with the chip and the
    /// backend's options that it failed with.
    pub fn launch_file(&self, program: &Path) -> Result<String, Error> {
        let quoted = |path: &Path| Value::from(&*path.to_string_lossy()).to_string();
        let mut file = self.launch.clone();
        let name = quoted(program.file_name().unwrap_or_default().as_ref());
        let programs = file
            .programs()
            .map(|it| (it.1.span().start, it.1.span().end));
        let mut changes: BTreeMap<_, _> = programs.map(|it| (it, name.clone())).collect();
        let names_program = !changes.is_empty();
        let absolute =
            |path: &Path| path::absolute(path).map_err(|why| Error::unreadable(path, why));
        if absolute(program)?.parent() != absolute(&file.source.path)?.parent() {
            for (path, place) in &file.files {
                let span = (place.span().start, place.span().end);
                changes.entry(span).or_insert(quoted(&absolute(path)?));
            }
        }
        let mut text = file.source.text.clone();
        for (&(start, end), new) in changes.iter().rev() {
            text.replace_range(start..end, new);
        }
        let rest: Result<DocumentMut, _> = text.parse();
        let mut rest = rest.map_err(|why| Error::unreadable(&file.source.path, why))?;
        rest.retain(|key, _| key != "target" && key != "backend");
        let program = (!names_program).then(|| format!("program = {name}\n"));
        let target = file.target.map(|chip| format!("target = \"{chip}\"\n"));
        let keys: String = program.into_iter().chain(target).collect();
        Ok(format!("{keys}{}{rest}", backend_key(&file.backend)))
    }
}

/// Decides whether a program still fails.
struct Trial {
    file: LaunchFile,
    options: Options,
}

impl Trial {
    /// How it fails, if it is wholly defined, and how many instructions it then issues.
    fn run(&self, text: &str) -> Result<Option<(String, u64)>, Error> {
        let program = Input::memory(NAME, text);
        let file = self.file.clone().with_program(&program);
        let options = Options {
            program: Some(program),
            ..self.options.clone()
        };
        let launches = match crate::diff(&file, &options) {
            Err(error) if error.status() == Status::Failed => {
                return Ok(Some((crate::fuzz::signature(&error.into()), 0)));
            }
            report => report?.launches,
        };
        let findings = || launches.iter().flat_map(|it| &it.findings);
        // The interpreter's own findings name a wavefront, but no instruction.
        let is_undefined = |it: &Finding| it.wave.is_some() && it.pc.is_none();
        if findings().any(is_undefined) || launches.iter().any(|it| it.undefined > 0) {
            return Ok(None);
        }
        let symptom = findings().find(|it| matches!(it.status, Status::Failed | Status::Invalid));
        let symptom = symptom.map(|it| match it.status {
            Status::Failed => it.kind.to_owned(),
            _ => crate::fuzz::signature(it),
        });
        Ok(symptom.zip(launches.iter().map(|it| it.instructions).max()))
    }
}

fn read_source(file: &LaunchFile, options: &Options) -> Result<Ir, Error> {
    let (target, mut copy) = (options.target.or(file.target), file.clone());
    if let Some(place) = file.jobs.iter().find_map(|it| it.named().first_place()) {
        let error =
            Error::unsupported("`reduce` works on IR, which has no `uniforms` or `constants`");
        return Err(error.at(place.clone()));
    }
    let mut paths: Vec<&Input> = Vec::new();
    for (spec, place) in copy.programs().map(|it| &*it) {
        match spec {
            ProgramSpec::File(path) if paths.iter().all(|&it| it == path) => paths.push(path),
            _ => {
                return Err(
                    Error::unsupported("`reduce` takes a launch file with one program")
                        .at(place.clone()),
                );
            }
        }
    }
    let program = match paths
        .first()
        .filter(|_| file.program.is_none() && options.program.is_none())
    {
        Some(path) => Program::read(
            path,
            target,
            Purpose::Draw(Stage::Vertex),
            &Default::default(),
        )?,
        None => read_program(file, options, target, &Default::default())?,
    };
    match program {
        Program::Ir(ir) if options.object.is_none() => Ok(ir),
        _ => Err(Error::invalid("machine code cannot be reduced")
            .help("name its source, and its compiler with `--llc`")),
    }
}

/// The program of a launch file, about to be shrunk.
pub(crate) struct Reducer {
    ir: Ir,
    trial: Trial,
    pub parts: Parts,
}

impl Reducer {
    pub fn new(file: &LaunchFile, options: &Options) -> Result<Self, Error> {
        let trial = Trial {
            file: file.clone(),
            options: Options {
                threads: Some(NonZeroUsize::MIN),
                seeks_causes: Causes::Never,
                // A candidate is IR, whatever the first program was.
                clang_options: None,
                ..options.clone()
            },
        };
        let ir = read_source(file, options)?;
        let parts = Parts {
            interpreter: true,
            emulator: true,
            backend: options.llc.is_none(),
            kernels: true,
            clang: file
                .program_file(options)
                .is_some_and(|it| it.extension() == "cl"),
            chip: Some(options.target.or(file.target).unwrap_or(ir.default_chip())),
        };
        Ok(Self { ir, trial, parts })
    }

    fn target(&self) -> Option<Chip> {
        self.trial.options.target.or(self.trial.file.target)
    }

    /// [`crate::diff`] must fail on the program. `progress` is told each new size.
    pub fn reduce(mut self, progress: impl FnMut(usize)) -> Result<Reduced, Error> {
        let text = self.ir.llvm_text();
        let Some((symptom, instructions)) = self.trial.run(&text)? else {
            let error = Error::invalid(
                "`diff` does not fail on this launch file, so there is nothing to reduce",
            );
            return Err(
                error.note("a failure counts only if the program has no undefined behaviour")
            );
        };
        // An edit can make a loop endless.
        self.trial
            .options
            .budget
            .get_or_insert(10 * instructions + 20_000);
        let fails = |candidate: &Outline| {
            let outcome = self.trial.run(&candidate.to_string());
            outcome.is_ok_and(|it| it.is_some_and(|it| it.0 == symptom))
        };
        let outline = wavestep_ir::read_outline(&text, self.ir.module.abi)
            .map_err(|why| Error::unreadable(&self.ir.source.path, why))?;
        let program = shrink(outline, fails, progress).to_string();
        let smallest = Ir::parse(Source::new(NAME, &program), self.target())?;
        let mut launch = self.trial.file.clone();
        launch.target = self.target();
        launch.backend = self.trial.options.backend.or(&launch.backend);
        Ok(Reduced {
            program,
            sizes: [size(&self.ir.module), size(&smallest.module)],
            launch,
        })
    }
}

fn shrink(
    mut outline: Outline,
    fails: impl Fn(&Outline) -> bool,
    mut progress: impl FnMut(usize),
) -> Outline {
    loop {
        let before = outline.size();
        for entity in 0..outline.entities.len() {
            for pass in edits::PASSES {
                run_pass(&mut outline, entity, pass, &fails, &mut progress);
            }
        }
        let mut pruned = outline.clone();
        pruned.remove_unused();
        if pruned.entities.len() < outline.entities.len() && fails(&pruned) {
            outline = pruned;
        }
        if outline.size() == before {
            return outline;
        }
    }
}

/// Makes as many of a pass's edits to one function as keep the failure.
fn run_pass(
    outline: &mut Outline,
    entity: usize,
    pass: edits::Pass,
    fails: &impl Fn(&Outline) -> bool,
    progress: &mut impl FnMut(usize),
) {
    let Some(mut body) = outline.entities[entity].body.clone() else {
        return;
    };
    let mut edits = pass(&body);
    let mut length = edits.len();
    let mut end = edits.len();
    while length > 0 {
        let start = end.saturating_sub(length);
        let candidate = edits::apply(outline, &body, &edits[start..end]);
        if candidate.statements().count() < body.statements().count() {
            outline.entities[entity].body = Some(candidate.clone());
            if fails(outline) {
                body = candidate;
                edits = pass(&body);
                progress(outline.size());
            }
        }
        end = start.min(edits.len());
        if end == 0 {
            length = (length / 2).min(edits.len());
            end = edits.len();
        }
    }
    outline.entities[entity].body = Some(body);
}
