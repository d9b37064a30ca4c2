//! Shrinks a program on which `diff` fails.
//!
//! Method: each kind of edit is tried on halves of the program, then quarters, and so on. An edit
//! stays if the launch fails in the same way and the interpreter finds the program wholly defined.

mod edits;

use std::num::NonZeroUsize;

use toml_edit::{DocumentMut, Value};
use wavestep_ir::Module;

use crate::launch::{ProgramSpec, backend_key};
use crate::options::Causes;
use crate::program::{Ir, Program, Purpose};
use crate::session::read_program;
use crate::{Error, Finding, Input, LaunchFile, Options, Status};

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
    /// The launch file's text, with `program` for the first program's name, and with the chip and
    /// the backend's options that it failed with.
    pub fn launch_file(&self, program: &str) -> Result<String, Error> {
        let mut file = self.launch.clone();
        let (mut text, name) = (file.source.text.clone(), Value::from(program).to_string());
        let mut spans: Vec<_> = file.programs().map(|it| it.1.span()).collect();
        spans.sort_by_key(|it| std::cmp::Reverse(it.start));
        for span in &spans {
            text.replace_range(span.clone(), &name);
        }
        let rest: Result<DocumentMut, _> = text.parse();
        let mut rest = rest.map_err(|why| Error::unreadable(&file.source.path, why))?;
        rest.retain(|key, _| key != "target" && key != "backend");
        let program = spans.is_empty().then(|| format!("program = {name}\n"));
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
    fn run(&self, module: &Module) -> Result<Option<(String, u64)>, Error> {
        let program = Input::memory("reduced.ll", text(module));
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

/// The module's text, without the globals that nothing names.
fn text(module: &Module) -> String {
    let text = wavestep_ir::print(module);
    let is_unused = |line: &&str| {
        let name = line
            .split_once(" = ")
            .map(|it| it.0)
            .filter(|it| it.starts_with('@'));
        name.is_some_and(|name| text.matches(name).count() == 1)
    };
    text.lines()
        .filter(|it| !is_unused(it))
        .flat_map(|it| [it, "\n"])
        .collect()
}

fn read_source(file: &LaunchFile, options: &Options) -> Result<Ir, Error> {
    let (target, mut copy) = (options.target.or(file.target), file.clone());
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
        Some(path) => Program::read(path, target, Purpose::Draw, &Default::default())?,
        None => read_program(file, options, target)?,
    };
    match program {
        Program::Ir(ir) if options.object.is_none() => Ok(ir),
        _ => Err(Error::invalid("machine code cannot be reduced")
            .help("name its source, and its compiler with `--llc`")),
    }
}

/// Shrinks the program of `file`, on which [`crate::diff`] must fail. `progress` is told each new size.
pub(crate) fn reduce(
    file: &LaunchFile,
    options: &Options,
    mut progress: impl FnMut(usize),
) -> Result<Reduced, Error> {
    let mut module = read_source(file, options)?.module;
    let mut trial = Trial {
        file: file.clone(),
        options: Options {
            threads: Some(NonZeroUsize::MIN),
            seeks_causes: Causes::Never,
            ..options.clone()
        },
    };
    let Some((symptom, instructions)) = trial.run(&module)? else {
        let error = Error::invalid(
            "`diff` does not fail on this launch file, so there is nothing to reduce",
        );
        return Err(error.note("a failure counts only if the program has no undefined behaviour"));
    };
    // An edit can make a loop endless.
    trial.options.budget = options.budget.or(Some(10 * instructions + 20_000));
    let fails = |it: &Module| {
        wavestep_ir::verify(it).is_ok()
            && trial
                .run(it)
                .is_ok_and(|it| it.is_some_and(|it| it.0 == symptom))
    };
    let (first_size, mut has_shrunk) = (size(&module), true);
    while std::mem::take(&mut has_shrunk) {
        let ids: Vec<_> = module
            .functions
            .keys()
            .filter(|&id| !module.functions[id].is_declaration())
            .collect();
        for (id, pass) in ids
            .into_iter()
            .flat_map(|id| edits::PASSES.map(|pass| (id, pass)))
        {
            let mut edits = pass(&module.functions[id]);
            let (mut length, mut end) = (edits.len(), edits.len());
            while length > 0 {
                let start = end.saturating_sub(length);
                let mut candidate = module.clone();
                candidate.functions[id] = edits::apply(&module.functions[id], &edits[start..end]);
                if size(&candidate) < size(&module) && fails(&candidate) {
                    (module, has_shrunk) = (candidate, true);
                    edits = pass(&module.functions[id]);
                    progress(size(&module));
                }
                end = start.min(edits.len());
                if end == 0 {
                    (length, end) = ((length / 2).min(edits.len()), edits.len());
                }
            }
        }
    }
    let mut launch = file.clone();
    (launch.target, launch.backend) = (
        options.target.or(file.target),
        options.backend.or(&file.backend),
    );
    Ok(Reduced {
        program: text(&module),
        sizes: [first_size, size(&module)],
        launch,
    })
}
