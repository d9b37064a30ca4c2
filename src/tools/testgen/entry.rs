//! The entries of a program, and the harness that launches one.

use std::sync::Arc;

use wavestep_ir::{
    Abi, AddressSpace, CallingConvention, Definition, Definitions, Effect, Function, FunctionId,
    Inst, Intrinsic, Module, Op, Type, Value,
};
use wavestep_shaders::Stage;

use super::amend::{Amended, amend, without_memory_claims};
use super::draw::{self, State};
use super::grids::Grids;
use super::inputs::{Inputs, Object};
use super::pointers::inputs_of;
use super::shader;
use super::text::{Bindings, Template, Work, quoted};
use super::wrapper::{self, Arguments, Wrapper};
use crate::diagnostic::Source;
use crate::launch::backend_key;
use crate::program::{Ir, Program, Purpose, Reading, is_in_shading_language, llvm_source};
use crate::{Chip, Error, Input, Options, Place};

/// What a launch file calls the program under test, and the other stage of its draw.
const PROGRAM: &str = "program.ll";
const PARTNER: &str = "partner.wgsl";

#[derive(Clone)]
enum Origin {
    /// A function of a module's text, with the way to call it unless it can be launched.
    Text(Arc<(Arc<Source>, Definitions)>, usize, Option<Arguments>),
    Shading(Arc<Ir>, FunctionId),
}

/// A kernel, a shader or a way to call a plain function.
#[derive(Clone)]
pub(crate) struct Entry {
    file: Input,
    pub function: String,
    origin: Origin,
}

/// A program that a launch file names.
#[derive(Clone)]
pub(crate) struct Named {
    /// As the launch file has it.
    pub name: String,
    pub input: Input,
    /// Its text, unless it is the user's own file.
    pub text: Option<Arc<str>>,
}

impl Named {
    fn made(name: &str, shown_as: impl AsRef<std::path::Path>, text: &str) -> Self {
        Self {
            name: name.into(),
            input: Input::memory(shown_as, text),
            text: Some(text.into()),
        }
    }
}

/// All that is needed to make up launches of an entry.
pub(super) struct Harness {
    pub chip: Chip,
    pub inputs: Inputs,
    pub grids: Grids,
    pub template: Template,
    /// The first is the one under test.
    pub programs: Vec<Named>,
    /// Where the entry is defined.
    pub place: Option<Place>,
    /// Whether it is a kernel or a function whose whole meaning is to end.
    pub cannot_write: bool,
    /// Whether it is a shader in IR that leaves its last export to a compiler's good will.
    pub lacks_last_export: bool,
    pub is_in_shading_language: bool,
    /// The few operations that it is about, if it has only a few.
    pub operations: Option<String>,
}

/// Every kernel and shader of `file`, and each other function that is not only its helper.
pub(crate) fn entries(file: &Input, options: &Options) -> Result<Vec<Entry>, Error> {
    let entry = |function: &str, origin| Entry {
        file: file.clone(),
        function: function.into(),
        origin,
    };
    let mut entries = Vec::new();
    let reading = Reading::from(options.clang()?);
    if is_in_shading_language(file) {
        for ir in Program::read_each_stage(file, options.target)?
            .into_iter()
            .map(Arc::new)
        {
            entries.extend(
                ir.module
                    .kernels()
                    .map(|(id, it)| entry(&it.name, Origin::Shading(ir.clone(), id))),
            );
        }
        return Ok(entries);
    }
    let Some(source) = llvm_source(file, options.target, &reading)? else {
        Program::read(file, options.target, Purpose::Any, &reading)?;
        let error = Error::invalid(format!(
            "{} is machine code, which does not say what it takes",
            file.path().display()
        ));
        return Err(error.help("name its source and give it as `--object`, or write a launch file"));
    };
    let definitions = Definitions::of(&source.text)
        .map_err(|it| Error::invalid(it.message).at(source.span(it.span)))?;
    let text = Arc::new((source, definitions));
    for (index, definition) in text.1.functions.iter().enumerate() {
        let ways: &[_] = match definition.convention.as_deref() {
            // A binary that is given has no wrappers.
            None | Some("amdgpu_gfx") if definition.is_helper || options.object.is_some() => &[],
            None | Some("amdgpu_gfx") => &[Some(Arguments::Uniform), Some(Arguments::Divergent)],
            Some(_) => &[None],
        };
        entries.extend(
            ways.iter()
                .map(|&it| entry(&definition.name, Origin::Text(text.clone(), index, it))),
        );
    }
    Ok(entries)
}

fn head(chip: Chip, options: &Options) -> String {
    format!("target = \"{chip}\"\n{}", backend_key(&options.backend))
}

impl Entry {
    /// What reports call it.
    pub fn name(&self) -> String {
        match self.origin {
            Origin::Text(_, _, Some(arguments)) => {
                format!("{} ({})", self.function, arguments.name())
            }
            _ => self.function.clone(),
        }
    }

    /// Whether `word` is that, or its function's name.
    pub fn is_named(&self, word: &str) -> bool {
        word == self.function || word == self.name()
    }

    /// The harness for an amended entry, and the changes in words, if any can help.
    pub(super) fn amended(&self, options: &Options) -> Option<(Harness, Vec<&'static str>)> {
        let Origin::Text(text, index, arguments) = self.origin.clone() else {
            return None;
        };
        let (source, definitions) = &*text;
        let name = definitions.functions[index].name.as_str();
        let own = definitions.extract(&source.text, [name]);
        let ir = Ir::parse(Source::new(&source.path, &own), options.target).ok()?;
        let (chip, module) = (options.target.unwrap_or(ir.default_chip()), ir.module);
        if options.object.is_some()
            || operations(&module)
                .any(|it| matches!(it, Op::Intrinsic(it) if it.is_graphics() && !it.loads_format()))
        {
            return None;
        }
        let Amended { text, changes } = amend(&own, name, module.abi, chip)?;
        let definition = Definitions::of(&text)
            .ok()?
            .functions
            .into_iter()
            .find(|it| it.name == name)?;
        let is_shader = module
            .kernels()
            .any(|it| it.1.name == name && it.1.convention.is_shader());
        let arguments = arguments.unwrap_or(if is_shader {
            Arguments::OfShader
        } else {
            Arguments::Uniform
        });
        let harness = of_text(
            Source::new(PROGRAM, &text),
            &definition,
            Some(arguments),
            options,
        );
        Some((harness.ok()?, changes))
    }

    pub(super) fn harness(&self, options: &Options) -> Result<Harness, Error> {
        match &self.origin {
            Origin::Text(text, index, arguments) => {
                let (source, definitions) = &**text;
                let definition = &definitions.functions[*index];
                let own = definitions.extract(&source.text, [definition.name.as_str()]);
                let harness = of_text(
                    Source::new(&source.path, &own),
                    definition,
                    *arguments,
                    options,
                );
                harness.map_err(|it| it.at(source.span(definition.span.clone())))
            }
            Origin::Shading(ir, id) => {
                let path =
                    std::path::absolute(self.file.path()).map_err(|it| self.file.unreadable(it))?;
                let program = Named {
                    name: path.to_string_lossy().into(),
                    input: self.file.clone(),
                    text: None,
                };
                let interface = ir
                    .interface(*id)
                    .expect("a shading language gives interfaces");
                let mut inputs = inputs_of(&ir.module, *id, false);
                let is_compute = !ir.module.functions[*id].convention.is_graphics();
                let bindings = shader::bind_interface(interface, is_compute, &mut inputs);
                let locations = interface.inputs.iter().max().map_or(0, |last| last + 1);
                Ok(assemble(
                    ir,
                    *id,
                    program,
                    (inputs, bindings),
                    locations,
                    options,
                ))
            }
        }
    }
}

fn operations(module: &Module) -> impl Iterator<Item = &Op> {
    module
        .functions
        .values()
        .flat_map(|function| function.insts().map(move |it| &function[it].op))
}

/// One that LLVM defines only in a kernel, or only for another triple.
fn misplaced_intrinsic(module: &Module) -> Option<Intrinsic> {
    module.functions.values().find_map(|function| {
        function.insts().find_map(|value| match function[value].op {
            Op::Intrinsic(it @ Intrinsic::KernargSegmentPtr) => {
                (function.convention != CallingConvention::Kernel).then_some(it)
            }
            Op::Intrinsic(it) if it.name().starts_with("llvm.r600.") => {
                (!matches!(module.abi, Abi::Bare | Abi::R600)).then_some(it)
            }
            _ => None,
        })
    })
}

/// Whether nothing in `module` can change memory that outlives a work-item, or give a result.
fn cannot_write(module: &Module) -> bool {
    let writes = |function: &Function, inst: &Inst| {
        let is_private = |it: &Value| function[*it].ty == Type::pointer(AddressSpace::PRIVATE);
        match inst.op {
            Op::Store(_)
            | Op::Atomic(..)
            | Op::CompareExchange(_)
            | Op::Intrinsic(Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset) => {
                !inst.args.first().is_some_and(is_private)
            }
            Op::Intrinsic(it) => it.is_of_buffer() && it.effect() == Effect::Writes,
            _ => false,
        }
    };
    let mut functions = module.functions.values();
    !functions.any(|it| it.result != Type::Void || it.insts().any(|value| writes(it, &it[value])))
}

fn of_text(
    source: Arc<Source>,
    definition: &Definition,
    arguments: Option<Arguments>,
    options: &Options,
) -> Result<Harness, Error> {
    let mut ir = Ir::parse(source, options.target)?;
    if options.object.is_none() && shader::lacks_mask(&ir.module, &definition.name)? {
        let mut text = ir.source.text.clone();
        let own = Definitions::of(&text).ok().and_then(|it| {
            it.functions
                .into_iter()
                .find(|it| it.name == definition.name)
        });
        let list = own.expect("a function that was read is defined").parameters;
        let comma = if text[list.clone()].trim().is_empty() {
            ""
        } else {
            ", "
        };
        text.insert_str(list.end, &format!("{comma}i32 inreg %wavestep.mask"));
        ir = Ir::parse(Source::new(&ir.source.path, &text), options.target)?;
    }
    let (module, mut text) = (&ir.module, ir.source.text.clone());
    let (id, function) = (module
        .functions
        .iter()
        .find(|it| it.1.name == definition.name))
    .ok_or_else(|| {
        Error::invalid(format!(
            "`{}` is a name that LLVM keeps for itself",
            definition.name
        ))
    })?;
    if let Some(refusal) = function
        .insts()
        .next()
        .and_then(|it| match &function[it].op {
            Op::Unsupported(feature) => Some(feature),
            _ => None,
        })
    {
        return Err(Error::unsupported(format!("{refusal} is not supported")));
    }
    if let Some(intrinsic) = misplaced_intrinsic(module) {
        return Err(Error::unsupported(format!(
            "`{}` has no meaning there",
            intrinsic.name()
        )));
    }
    let mut inputs = inputs_of(module, id, arguments.is_some());
    let mut bindings = Bindings::default();
    let mut locations = shader::interpolated(module);
    match (arguments, function.convention) {
        (Some(arguments), _) => {
            let outline = wavestep_ir::read_outline(&text, module.abi)
                .map_err(|it| Error::invalid(it.message))?;
            let body = outline
                .body(&function.name)
                .expect("a function that was read has an outline");
            let wrapper = Wrapper {
                module,
                callee: function,
                definition,
                signature: &body.signature,
                arguments,
            };
            let (kernel, objects) = wrapper.write(&text, &mut inputs);
            text = without_memory_claims(&text) + &kernel;
            bindings.args = objects.into_iter().map(|it| (it, None)).collect();
        }
        (None, CallingConvention::Callable) => {
            let keyword = definition.convention.as_deref().unwrap_or_default();
            return Err(Error::unsupported(format!(
                "the calling convention `{keyword}` is not supported"
            )));
        }
        (None, CallingConvention::Kernel) => {
            bindings.args = (0..function.params.len()).map(|it| (it, None)).collect()
        }
        (None, convention) => {
            bindings = shader::bind_registers(module, function, &mut inputs)?;
            if module.abi == Abi::R600 {
                locations = function.params.len() as u32
                    - u32::from(
                        convention == CallingConvention::Vertex && !function.params.is_empty(),
                    );
            }
        }
    }
    let path = &ir.source.path;
    let shown_as = if Input::from(path).extension() == "ll" {
        path.clone()
    } else {
        path.with_added_extension("ll")
    };
    let mut harness = assemble(
        &ir,
        id,
        Named::made(PROGRAM, shown_as, &text),
        (inputs, bindings),
        locations,
        options,
    );
    if let Some(arguments) = arguments {
        // The wrapper copies these out.
        harness.cannot_write &= harness
            .inputs
            .objects
            .iter()
            .all(|it| it.fields.iter().all(|it| it.is_read));
        harness.grids = harness
            .grids
            .wrapped(arguments != Arguments::Uniform, wrapper::MAX_ITEMS);
        harness.template.work = Work::Launch {
            kernel: wrapper::KERNEL.into(),
        };
    }
    Ok(harness)
}

/// A vertex or pixel shader reads so many `locations`.
fn assemble(
    ir: &Ir,
    id: FunctionId,
    program: Named,
    (mut inputs, mut bindings): (Inputs, Bindings),
    locations: u32,
    options: &Options,
) -> Harness {
    let function = &ir.module.functions[id];
    let interface = ir.interface(id);
    let chip = options.target.unwrap_or(ir.default_chip());
    let (mut head, name) = (head(chip, options), quoted(&program.name));
    let mut programs = vec![program];
    let stage = match function.convention {
        CallingConvention::Vertex => Stage::Vertex,
        CallingConvention::Pixel => Stage::Fragment,
        _ => Stage::Compute,
    };
    let work = if stage == Stage::Compute {
        head = format!("program = {name}\n{head}");
        Work::Launch {
            kernel: function.name.clone(),
        }
    } else {
        let is_integer = |at| interface.is_some_and(|it| it.integer_inputs.contains_key(&at));
        let (partner, attributes) = match stage {
            Stage::Vertex => (draw::FRAGMENT_PARTNER.into(), locations),
            _ => draw::vertex_partner(locations, is_integer),
        };
        shader::add_attributes(attributes, &mut inputs, &mut bindings);
        for (location, &object) in (0..).zip(&bindings.attributes) {
            if stage == Stage::Vertex && is_integer(location) {
                inputs.objects[object] = Object::of_indices(&inputs.objects[object].label);
            }
        }
        programs.push(Named::made(PARTNER, PARTNER, &partner));
        let mut own = format!("program = {name}, entry = {}", quoted(&function.name));
        if let Some(path) = options
            .object
            .as_ref()
            .and_then(|it| std::path::absolute(it.path()).ok())
        {
            own += &format!(", object = {}", quoted(&path.to_string_lossy()));
        }
        let under_test = usize::from(stage == Stage::Fragment);
        let mut stages = [own, format!("program = {}", quoted(PARTNER))];
        stages.rotate_left(under_test);
        Work::Draw {
            stages,
            under_test,
            state: interface.map_or_else(State::default, |it| State::of(function, it)),
        }
    };
    Harness {
        chip,
        inputs,
        grids: Grids::of(&ir.module, function),
        template: Template {
            head,
            work,
            bindings,
        },
        programs,
        place: ir.place(function.location),
        cannot_write: stage == Stage::Compute && cannot_write(&ir.module),
        lacks_last_export: interface.is_none() && !shader::always_exports(function),
        is_in_shading_language: interface.is_some(),
        operations: super::cause::operations(&ir.module),
    }
}
