//! The launch file of a reduction: the programs that it names, and its text once they are IR.

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};

use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike, Value, value};

use wavestep_shaders::{Binding, Interface, Resource, ResourceKind};

use crate::driver::link;
use crate::driver::texture::dimension_of;
use crate::judge::load::{Kernels, Loader, Stages};
use crate::launch::{Task, Work, backend_key};
use crate::program::{Code, Ir};
use crate::{Chip, Error, LaunchFile};

/// Smaller programs that fail as the first did.
pub(crate) struct Reduced {
    /// As LLVM IR: one program, or a vertex and a fragment shader.
    pub programs: Vec<String>,
    /// How many instructions the first had, and how many they have.
    pub sizes: [usize; 2],
    pub(super) file: LaunchFile,
    /// The numbers of the launches and draws that run them.
    pub(super) tasks: Vec<usize>,
}

fn document(text: &str, file: &LaunchFile) -> Result<DocumentMut, Error> {
    text.parse()
        .map_err(|why| Error::unreadable(&file.source.path, why))
}

impl Reduced {
    /// The text of a launch file that names `programs` and lies beside them, with the chip and the
    /// backend's options that they failed with.
    pub fn launch_file(&self, programs: &[PathBuf]) -> Result<String, Error> {
        let quoted = |path: &Path| Value::from(&*path.to_string_lossy()).to_string();
        let name = |at: usize| quoted(programs[at].file_name().unwrap_or_default().as_ref());
        let mut file = self.file.clone();
        let mut changes = BTreeMap::new();
        for ((_, place), is_fragment) in file.programs(&self.tasks) {
            let at = usize::from(is_fragment) * (programs.len() - 1);
            changes.insert((place.span().start, place.span().end), name(at));
        }
        let absolute =
            |path: &Path| path::absolute(path).map_err(|why| Error::unreadable(path, why));
        if absolute(&programs[0])?.parent() != absolute(&file.source.path)?.parent() {
            for (path, place) in &file.files {
                let span = (place.span().start, place.span().end);
                changes.entry(span).or_insert(quoted(&absolute(path)?));
            }
        }
        let mut text = file.source.text.clone();
        for (&(start, end), new) in changes.iter().rev() {
            text.replace_range(start..end, new);
        }
        let mut rest = document(&text, &file)?;
        rest.retain(|key, _| key != "target" && key != "backend");
        let lacks_program = file.program.is_none()
            && self
                .tasks
                .iter()
                .any(|&at| file.tasks[at].launch().is_some());
        let program = lacks_program.then(|| format!("program = {}\n", name(0)));
        let target = file.target.map(|chip| format!("target = \"{chip}\"\n"));
        let keys: String = program.into_iter().chain(target).collect();
        Ok(format!("{keys}{}{rest}", backend_key(&file.backend)))
    }
}

/// The programs that these `tasks` share, their chip, and the launch file without the names that IR lacks.
pub(super) fn load(
    loader: &Loader<'_>,
    tasks: &[usize],
) -> Result<(Vec<Code>, Chip, LaunchFile), Error> {
    let file = loader.file;
    let first = &file.tasks[tasks[0]];
    let mut stages = tasks
        .iter()
        .filter_map(|&at| file.tasks[at].draw())
        .flat_map(|it| &it.stages);
    let has_packets = file
        .tasks
        .iter()
        .any(|it| matches!(it.work, Work::Submit(_)));
    if has_packets || loader.options.object.is_some() || stages.any(|it| it.object.is_some()) {
        return Err(Error::invalid("machine code cannot be reduced")
            .help("name its source, and its compiler with `--llc`"));
    }
    let has_one_file = {
        let mut copy = file.clone();
        let programs = copy.programs(tasks);
        programs.iter().all(|it| it.0.0 == programs[0].0.0)
    };
    let (mut codes, target): (Vec<_>, _) = match first.draw() {
        Some(draw) => loader
            .stages(first, draw)
            .map(|it| (it.codes.into(), it.target))?,
        None => loader
            .kernels(&[first])
            .map(|it| (vec![it.code], it.target))?,
    };
    if has_one_file && !codes[0].source().is_some_and(Ir::is_in_shading_language) {
        codes.truncate(1);
        return Ok((codes, target.chip, file.clone()));
    }
    let key = |task: &Task| {
        (
            Kernels::key(task),
            task.draw().map(|it| Stages::key(task, it)),
        )
    };
    let mut plain = document(&file.source.text, file)?;
    for &at in tasks {
        let task = &file.tasks[at];
        if key(task) != key(first) {
            let error = Error::unsupported(
                "`reduce` takes one program, or one vertex and one fragment shader",
            );
            return Err(error
                .at(task.place.clone())
                .help("choose those that share them with `--launch`"));
        }
        let kind = if task.draw().is_some() {
            "draw"
        } else {
            "launch"
        };
        let earlier = file.tasks[..at]
            .iter()
            .filter(|it| it.draw().is_some() == task.draw().is_some());
        let table = tables(plain.get_mut(kind)).swap_remove(earlier.count());
        let entries = match &task.work {
            Work::Launch(launch) => vec![launch.kernel.as_ref()],
            Work::Draw(draw) => Vec::from_iter(draw.stages.iter().map(|it| it.entry.as_ref())),
            Work::Submit(_) => Vec::new(),
        };
        let functions = codes
            .iter()
            .zip(entries)
            .map(|(code, entry)| code.source_function(entry));
        let functions = functions.collect::<Result<Vec<_>, _>>()?;
        let interfaces = Vec::from_iter(functions.iter().filter_map(|it| it.interface()));
        spell_out(table, task, &interfaces).map_err(|it| it.at(task.place.clone()))?;
    }
    codes.truncate(if has_one_file { 1 } else { 2 });
    Ok((
        codes,
        target.chip,
        LaunchFile::parse(&file.source.path, &plain.to_string())?,
    ))
}

/// Those of a list, in either of TOML's forms.
fn tables(list: Option<&mut Item>) -> Vec<&mut dyn TableLike> {
    match list {
        Some(Item::ArrayOfTables(list)) => list.iter_mut().map(|it| it as _).collect(),
        Some(Item::Value(Value::Array(list))) => (list.iter_mut())
            .filter_map(|it| Some(it.as_inline_table_mut()? as _))
            .collect(),
        Some(Item::Value(Value::InlineTable(only))) => vec![only],
        Some(Item::Table(only)) => vec![only],
        _ => Vec::new(),
    }
}

/// Writes in the launch file what its shaders' sources have said, since IR does not.
fn spell_out(
    table: &mut dyn TableLike,
    task: &Task,
    interfaces: &[&Interface],
) -> Result<(), Error> {
    if let Some(what) = interfaces.iter().find_map(|it| lost_in_ir(it, task)) {
        return Err(Error::unsupported(format!(
            "a shader with {what} cannot be reduced"
        )));
    }
    for attribute in tables(table.get_mut("attributes")) {
        attribute.remove("input");
    }
    let bindings = link::resolve(task.bindings(), interfaces)?;
    let mut sites = bindings.sites();
    let keys = ["args", "textures", "samplers"]
        .into_iter()
        .filter(|_| task.draw().is_some() && !interfaces.is_empty());
    for key in keys {
        for (entry, site) in tables(table.get_mut(key)).into_iter().zip(&mut sites) {
            entry.remove("uniform");
            entry.insert("binding", value(i64::from(site.binding.number)));
            for resource in interfaces
                .iter()
                .filter_map(|it| it.resources.get(&site.binding))
            {
                if let ResourceKind::Texture(ty) = resource.kind {
                    entry.insert("dimension", value(dimension_of(ty).name()));
                }
                if resource.is_written {
                    entry.insert("writable", value(true));
                }
            }
        }
    }
    unname(table, task, interfaces)
}

/// What a launch file cannot say of a shader in IR.
fn lost_in_ir(interface: &Interface, task: &Task) -> Option<&'static str> {
    let is_moved = |(binding, it): (&Binding, &Resource)| {
        it.slot
            .is_some_and(|slot| task.launch().is_some() || Binding::new(slot) != *binding)
    };
    let has_inputs = interface
        .point_coordinate
        .or(interface.primitive_number)
        .is_some()
        || interface.is_per_sample;
    [
        (
            interface.resources.iter().any(is_moved),
            "resources that are not in the slots of their numbers",
        ),
        (interface.distances != [0; 2], "clip or cull distances"),
        (has_inputs, "inputs of a sample or of a primitive"),
        (
            interface.tests_early || interface.has_second_source,
            "early tests or a second source",
        ),
    ]
    .into_iter()
    .find_map(|(is_there, what)| is_there.then_some(what))
}

/// Puts the bytes that `uniforms` come to in `push` and `args`, and leaves out `constants`.
fn unname(table: &mut dyn TableLike, task: &Task, interfaces: &[&Interface]) -> Result<(), Error> {
    let listed = |bytes: &[u8]| {
        let data = Array::from_iter(bytes.iter().map(|&it| i64::from(it)));
        InlineTable::from_iter([("type", Value::from("u8")), ("data", data.into())])
    };
    let blocks = task.named.lay_out(interfaces, &task.push)?;
    table.remove("constants");
    table.remove("uniforms");
    if blocks.push != task.push {
        table.insert("push", value(listed(&blocks.push)));
    }
    for (binding, bytes) in blocks.buffers {
        let mut block = listed(&bytes);
        let args = table.entry("args").or_insert(value(Array::new()));
        args.make_value();
        let args = args.as_array_mut().expect("`args` has been read as a list");
        if task.draw().is_some() {
            block.insert("binding", i64::from(binding.number).into());
            args.push(block);
        } else {
            args.insert(args.len().min(binding.number as usize), block);
        }
    }
    Ok(())
}
