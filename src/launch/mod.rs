//! Launch files: which program to run, on what grid and data, and what to expect.

pub(crate) mod addresses;
mod argument;
mod attachment;
mod attribute;
mod backend;
mod binding;
mod buffer;
mod draw;
mod expect;
mod files;
mod grid;
mod named;
mod pipeline;
mod pixels;
mod r600_registers;
mod registers;
mod sampler;
mod submit;
pub(crate) mod texture;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use wavestep_isa::Chip;

pub(crate) use argument::{Argument, ArgumentValue, Bytes};
pub(crate) use attachment::Attachment;
pub(crate) use attribute::Attribute;
pub(crate) use backend::write as backend_key;
pub(crate) use binding::{Bindings, Site};
pub(crate) use buffer::BufferSpec;
pub(crate) use draw::{Draw, StageSpec};
pub(crate) use expect::{Expectation, Expected};
pub(crate) use grid::Grid;
pub(crate) use named::Named;
pub(crate) use pipeline::Pipeline;
pub(crate) use pixels::{ExpectedColors, ExpectedPixels};
pub(crate) use registers::Registers;
pub(crate) use sampler::SamplerSpec;
pub(crate) use submit::Submit;

use crate::data::toml_node::{Node, Table};
use crate::diagnostic::{Source, quoted_list};
use crate::program::{ClangOptions, ProgramSpec};
use crate::{BackendOptions, Error, Input, Options, Place};
use buffer::Buffers;
use files::Files;

/// The most arguments of one launch.
const MAX_ARGUMENTS: usize = 4096;

/// A parsed launch file. `docs/launch-files.md` describes the format.
#[derive(Clone, Debug)]
pub struct LaunchFile {
    pub(crate) source: Arc<Source>,
    pub(crate) program: Option<(ProgramSpec, Place)>,
    pub(crate) clang_options: Option<(String, Place)>,
    pub(crate) target: Option<Chip>,
    pub(crate) backend: BackendOptions,
    /// In the order of the file.
    pub(crate) tasks: Vec<Task>,
    /// Every file that it names.
    pub(crate) files: Vec<(PathBuf, Place)>,
}

/// A `[[launch]]`, a `[[draw]]` or a `[[submit]]`.
#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub name: Option<String>,
    pub place: Place,
    pub push: Vec<u8>,
    pub named: Named,
    /// Its own buffers and every named one so far, which a pointer in memory may reach. By id.
    pub buffers: Vec<Arc<BufferSpec>>,
    pub work: Work,
}

#[derive(Clone, Debug)]
pub(crate) enum Work {
    Launch(Box<Launch>),
    Draw(Box<Draw>),
    Submit(Box<Submit>),
}

#[derive(Clone, Debug)]
pub(crate) struct Launch {
    pub kernel: Option<(String, Place)>,
    pub grid: Grid,
    pub arguments: Vec<Argument>,
    /// Its textures and samplers, and those of its `args` that say where they are bound.
    pub bindings: Bindings,
    /// The initial state, for code with no header.
    pub registers: Registers,
}

impl Task {
    fn read(kind: &str, table: &Table<'_>, buffers: &mut Buffers<'_>) -> Result<Self, Error> {
        let keys = [
            &["name", "push", "uniforms", "constants"][..],
            &Bindings::KEYS,
        ]
        .concat();
        let work = if kind == "launch" {
            table.allow(
                "a launch",
                &[&keys[..], &Launch::KEYS, &Registers::KEYS].concat(),
            )?;
            Work::Launch(Launch::read(table, buffers)?.into())
        } else if kind == "submit" {
            table.allow("a submission", &Submit::KEYS)?;
            Work::Submit(Submit::read(table, buffers.files)?.into())
        } else {
            table.allow(
                "a draw",
                &[&keys[..], &Draw::KEYS, &Pipeline::KEYS].concat(),
            )?;
            Work::Draw(Draw::read(table, buffers)?.into())
        };
        Ok(Self {
            name: table.optional("name", Node::string)?.map(str::to_owned),
            place: table.place(),
            push: Bytes::read_push(table, buffers)?,
            named: Named::read(table)?,
            buffers: buffers.end_launch(),
            work,
        })
    }

    pub fn bindings(&self) -> &Bindings {
        match &self.work {
            Work::Launch(launch) => &launch.bindings,
            Work::Draw(draw) => &draw.bindings,
            Work::Submit(submit) => &submit.bindings,
        }
    }

    pub fn launch(&self) -> Option<&Launch> {
        match &self.work {
            Work::Launch(launch) => Some(launch),
            _ => None,
        }
    }

    pub fn draw(&self) -> Option<&Draw> {
        match &self.work {
            Work::Draw(draw) => Some(draw),
            _ => None,
        }
    }
}

impl LaunchFile {
    /// Reads and checks a launch file, and the headers of the `.npy` files that it names.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_source(Input::from(path).text()?)
    }

    /// Parses `text` as if it were the file at `path`, which need not exist.
    pub fn parse(path: impl AsRef<Path>, text: &str) -> Result<Self, Error> {
        Self::from_source(Source::new(path.as_ref(), text))
    }

    /// Its options for clang, followed by those of the caller.
    pub(crate) fn clang(&self, options: &Options) -> Result<ClangOptions, Error> {
        let mut clang = ClangOptions::default();
        if let Some((text, place)) = &self.clang_options {
            let added = clang.add(text, self.source.folder());
            added.map_err(|error| error.at(place.clone()))?;
        }
        clang.add(options.clang_options.as_deref().unwrap_or(""), "".as_ref())?;
        Ok(clang)
    }

    /// The file that holds its kernels, unless `options` name another.
    pub(crate) fn program_file<'a>(&'a self, options: &'a Options) -> Option<&'a Input> {
        options.program.as_ref().or(match &self.program {
            Some((ProgramSpec::File(input), _)) => Some(input),
            _ => None,
        })
    }

    /// The files of its draws' shaders.
    pub(crate) fn stage_programs(&self) -> impl Iterator<Item = &Input> {
        let stages = self
            .tasks
            .iter()
            .filter_map(Task::draw)
            .flat_map(|it| &it.stages);
        stages.filter_map(|stage| match &stage.program.0 {
            ProgramSpec::File(input) => Some(input),
            ProgramSpec::Words(_) => None,
        })
    }

    /// Each place where it names a program for the tasks with these numbers, and whether that is a fragment shader.
    pub(crate) fn programs(&mut self, tasks: &[usize]) -> Vec<(&mut (ProgramSpec, Place), bool)> {
        let has_launch = tasks.iter().any(|&at| self.tasks[at].launch().is_some());
        let mut programs =
            Vec::from_iter(self.program.iter_mut().filter(|_| has_launch).zip([false]));
        for (at, task) in self.tasks.iter_mut().enumerate() {
            if let (Work::Draw(draw), Ok(_)) = (&mut task.work, tasks.binary_search(&at)) {
                programs.extend(
                    draw.stages
                        .iter_mut()
                        .map(|it| &mut it.program)
                        .zip([false, true]),
                );
            }
        }
        programs
    }

    /// The numbers of the launches and draws that `wanted` names, or of all if it names none.
    pub(crate) fn select(&self, wanted: &[String]) -> Result<Vec<usize>, Error> {
        let all = 0..self.tasks.len();
        let is = |index: usize, word: &String| {
            self.tasks[index].name.as_ref() == Some(word) || word.parse() == Ok(index)
        };
        if let Some(word) = (wanted.iter()).find(|word| !all.clone().any(|index| is(index, word))) {
            let names = self.tasks.iter().enumerate();
            let names = names.map(|(index, it)| it.name.clone().unwrap_or(index.to_string()));
            let error = Error::invalid(format!("the file has no launch `{word}`"));
            return Err(error.note(format!("its launches: {}", quoted_list(names))));
        }
        let is_wanted =
            |&index: &usize| wanted.is_empty() || wanted.iter().any(|word| is(index, word));
        Ok(all.filter(is_wanted).collect())
    }

    fn from_source(source: Arc<Source>) -> Result<Self, Error> {
        let is_toml = source
            .path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("toml"));
        let mut has_parsed = false;
        let read = Table::read(&source, |root| {
            has_parsed = true;
            Self::from_table(&source, &root)
        });
        read.map_err(|error| {
            if is_toml || has_parsed {
                error
            } else {
                error.help("this must be a launch file, in TOML; `--program` names a program")
            }
        })
    }

    fn from_table(source: &Arc<Source>, root: &Table<'_>) -> Result<Self, Error> {
        let keys = [
            "program", "words", "options", "target", "backend", "buffers", "launch", "draw",
            "submit",
        ];
        root.allow("a launch file", &keys)?;

        let files = Files::new(source.folder());
        let program = read_program(root, &files)?;
        let mut buffers = Buffers::new(&files);
        for node in root.optional("buffers", Node::list)?.unwrap_or_default() {
            buffers.define_shared(&node.table()?)?;
        }
        let mut nodes = Vec::new();
        for (key, node) in ["launch", "draw", "submit"]
            .into_iter()
            .filter_map(|key| Some((key, root.get(key)?)))
        {
            if node.is_table() {
                return Err(node.error(format!("write `[[{key}]]`, with two pairs of brackets")));
            }
            nodes.extend(node.items()?.into_iter().map(|node| (key, node)));
        }
        if nodes.is_empty() {
            return Err(root.error("the file has no `[[launch]]` or `[[draw]]`"));
        }
        nodes.sort_by_key(|(_, node)| node.start());
        let tasks =
            (nodes.into_iter()).map(|(kind, node)| Task::read(kind, &node.table()?, &mut buffers));
        Ok(Self {
            program,
            clang_options: root.optional("options", placed_string)?,
            target: root.optional("target", |node| {
                crate::options::parse_target(node.string()?).map_err(|error| error.at(node.place()))
            })?,
            backend: root.optional("backend", backend::read)?.unwrap_or_default(),
            tasks: tasks.collect::<Result<_, Error>>()?,
            files: files.named(),
            source: Arc::clone(source),
        })
    }
}

impl Launch {
    const KEYS: [&str; 5] = ["kernel", "global", "local", "offset", "args"];

    fn read(table: &Table<'_>, buffers: &mut Buffers<'_>) -> Result<Self, Error> {
        let nodes = table.optional("args", Node::list)?.unwrap_or_default();
        if let Some(extra) = nodes.get(MAX_ARGUMENTS) {
            return Err(extra.error(format!("a launch has at most {MAX_ARGUMENTS} arguments")));
        }
        let entries = nodes
            .into_iter()
            .map(Node::table)
            .collect::<Result<Vec<_>, _>>()?;
        let (placed, in_order): (Vec<_>, Vec<_>) = entries.into_iter().partition(Site::is_in);
        let kernel = table.optional("kernel", placed_string)?;
        let grid = Grid::read(table)?;
        let (arguments, images) = Argument::read_all(&in_order, buffers)?;
        let mut bindings = Bindings::read(table, &placed, in_order.len() as u32, buffers)?;
        if let Some(image) = images.first().filter(|_| !bindings.is_empty()) {
            let error = Error::invalid("a launch with images among its `args` binds nothing else");
            return Err(error
                .at(image.place.clone())
                .help("a shader's images go in `textures`"));
        }
        bindings.textures.extend(images);
        Ok(Self {
            kernel,
            grid,
            arguments,
            bindings,
            registers: Registers::read(table, buffers)?,
        })
    }
}

fn read_program(
    table: &Table<'_>,
    files: &Files<'_>,
) -> Result<Option<(ProgramSpec, Place)>, Error> {
    let read = |(key, node): (&str, Node<'_>)| match key {
        "program" => Ok((ProgramSpec::File(files.path(node)?.into()), node.place())),
        _ => Ok((ProgramSpec::Words(read_words(node)?), node.place())),
    };
    table.one_of(&["program", "words"])?.map(read).transpose()
}

fn placed_string(node: Node<'_>) -> Result<(String, Place), Error> {
    Ok((node.string()?.to_owned(), node.place()))
}

fn read_words(node: Node<'_>) -> Result<Vec<u32>, Error> {
    match node.as_str() {
        Some(text) => crate::program::parse_hex_words(text).map_err(|(_, why)| node.error(why)),
        None => node
            .items()?
            .into_iter()
            .map(|word| word.integer(0..=u32::MAX))
            .collect(),
    }
}
