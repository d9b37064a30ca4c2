//! Programs in WGSL, GLSL and SPIR-V.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wavestep_ir::Abi;
use wavestep_shaders::{self as shaders, Constants, Included, ReadError, Stage};

use super::{Form, Ir, Purpose, Reading, read_words};
use crate::diagnostic::Source;
use crate::{Chip, Error, Input};

const SPIRV_MAGIC: u32 = 0x0723_0203;

/// The extensions that tell the stage of GLSL, also before a last `.glsl`.
const STAGES: [(Stage, &[&str]); 3] = [
    (Stage::Vertex, &["vert", "vs", "vsh"]),
    (Stage::Fragment, &["frag", "fs", "fsh"]),
    (Stage::Compute, &["comp"]),
];

fn stage_of(extension: &str) -> Option<Stage> {
    STAGES
        .iter()
        .find(|it| it.1.contains(&extension))
        .map(|it| it.0)
}

pub(super) fn is_glsl(input: &Input) -> bool {
    input.extension() == "glsl" || stage_of(&input.extension()).is_some()
}

pub(crate) fn is_shader(input: &Input) -> bool {
    is_glsl(input) || ["wgsl", "spv"].contains(&input.extension().as_str())
}

pub(super) fn read(
    input: &Input,
    target: Option<Chip>,
    purpose: Purpose,
    reading: &Reading,
) -> Result<Ir, Error> {
    stacker::grow(shaders::STACK_BYTES, || {
        lower(input, target, purpose, reading)
    })
}

fn lower(
    input: &Input,
    target: Option<Chip>,
    purpose: Purpose,
    reading: &Reading,
) -> Result<Ir, Error> {
    let constants = &reading.constants;
    let (source, parsed) = match input.extension().as_str() {
        "spv" => read_spirv(input, constants)?,
        "wgsl" => {
            let source = input.text()?;
            let parsed = shaders::Source::wgsl(&source.text, constants);
            (source, parsed)
        }
        _ => {
            let mut includes = Includes::new(input.text()?);
            let parsed = includes.read(glsl_stage(input, purpose)?, constants);
            includes.main.include(includes.files);
            (includes.main, parsed)
        }
    };
    let parsed = parsed.map_err(|error| refusal(input, &source, error))?;
    let is_compute =
        purpose == Purpose::Launch || purpose == Purpose::Any && parsed.has(Stage::Compute);
    // amdhsa's metadata records the size of a work-group.
    let (stages, abi) = match (is_compute, target.is_some_and(Chip::is_r600_family)) {
        (true, true) => (&[Stage::Compute][..], Abi::R600),
        (true, false) => (&[Stage::Compute][..], Abi::Hsa { version: 5 }),
        (false, _) => (&[Stage::Vertex, Stage::Fragment][..], Abi::Mesa),
    };
    let lowered = parsed.lower(stages, abi, &reading.linkage);
    let (module, interfaces) = lowered.map_err(|error| refusal(input, &source, error))?;
    Ok(Ir {
        module,
        source,
        form: Form::Shading(interfaces),
        handles: Default::default(),
    })
}

type Parsed = Result<shaders::Source, ReadError>;

/// Diagnostics quote its disassembly.
fn read_spirv(input: &Input, constants: &Constants) -> Result<(Arc<Source>, Parsed), Error> {
    let mut words = read_words(input)?;
    if words.first() == Some(&SPIRV_MAGIC.swap_bytes()) {
        words.iter_mut().for_each(|word| *word = word.swap_bytes());
    }
    let name = format!("{} (disassembled)", input.path().display());
    let source = Source::new(name, &shaders::disassemble(&words));
    Ok((source, shaders::Source::spirv(&words, constants)))
}

fn glsl_stage(input: &Input, purpose: Purpose) -> Result<Stage, Error> {
    let inner = Input::from(input.path().file_stem().unwrap_or_default()).extension();
    match (stage_of(&input.extension()).or(stage_of(&inner)), purpose) {
        (Some(stage), _) | (None, Purpose::Draw(stage)) => Ok(stage),
        (None, Purpose::Launch) => Ok(Stage::Compute),
        (None, Purpose::Any) => {
            let error = Error::invalid(format!(
                "cannot tell the stage of {}",
                input.path().display()
            ));
            Err(error.help("end its name in .vert.glsl, .frag.glsl or .comp.glsl"))
        }
    }
}

/// The files that a GLSL source includes. Each is relative to the one that names it, or to the first.
struct Includes {
    main: Arc<Source>,
    /// Each with the number that is added to its lines.
    files: Vec<(usize, Arc<Source>)>,
    positions: HashMap<PathBuf, usize>,
}

impl Includes {
    fn new(main: Arc<Source>) -> Self {
        Self {
            main,
            files: Vec::new(),
            positions: HashMap::new(),
        }
    }

    fn read(&mut self, stage: Stage, constants: &Constants) -> Parsed {
        let main = Arc::clone(&self.main);
        shaders::Source::glsl(&main.text, stage, constants, &mut |name, from| {
            self.open(name, from)
        })
    }

    fn open(&mut self, name: &str, from: Option<&str>) -> Result<Included, String> {
        let beside = from.and_then(|it| Some(Path::new(it).parent()?.join(name)));
        let path = beside
            .filter(|it| it.exists())
            .unwrap_or_else(|| self.main.folder().join(name));
        if !self.positions.contains_key(&path) {
            let source = Input::from(&path)
                .text()
                .map_err(|it| it.diagnostic().message.clone())?;
            let (base, last) = self
                .files
                .last()
                .map_or((0, &self.main), |it| (it.0, &it.1));
            self.files.push((base + last.line_count(), source));
            self.positions.insert(path.clone(), self.files.len() - 1);
        }
        let (base, source) = &self.files[self.positions[&path]];
        Ok(Included {
            path: path.display().to_string(),
            text: source.text.clone(),
            line_base: *base as u32,
        })
    }
}

/// What any stage of it would include, if it is GLSL.
pub(super) fn included_files(input: &Input) -> Vec<PathBuf> {
    let Some(Ok(main)) = is_glsl(input).then(|| input.text()) else {
        return Vec::new();
    };
    let mut includes = Includes::new(main);
    for (stage, _) in STAGES {
        // What cannot be read stops the command with a better message.
        stacker::grow(shaders::STACK_BYTES, || {
            drop(includes.read(stage, &Constants::new()))
        });
    }
    includes.positions.into_keys().collect()
}

fn refusal(input: &Input, source: &Arc<Source>, error: ReadError) -> Error {
    let new = if error.is_unsupported {
        Error::unsupported
    } else {
        Error::invalid
    };
    match error.location {
        Some(at) => {
            new(error.message).at(source.statement_at(at.line as usize, at.column as usize))
        }
        None => new(format!("cannot read {}: {error}", input.path().display())),
    }
}
