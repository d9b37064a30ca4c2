//! Loads a draw's two shaders, and compiles them if need be.

use std::cell::RefCell;
use std::sync::Arc;

use wavestep_ir::shader::target;
use wavestep_ir::{CallingConvention, Function, FunctionId, Scalar, Type, Types};
use wavestep_isa::object::{KernelInfo, Resources};
use wavestep_isa::{asm, r600, si};
use wavestep_shaders::{Interface, Stage};

use super::link;
use crate::engine::Emulator;
use crate::error::quoted_list;
use crate::launch::{Draw, ProgramSpec, StageSpec};
use crate::program::{Binary, Ir, Lines, Program, Purpose, Reading};
use crate::session::Engines;
use crate::{Chip, Compiled, Dump, Error, Options, Place};

pub(super) struct Shader<'d> {
    pub spec: &'d StageSpec,
    pub is_pixel: bool,
    pub source: Option<Arc<(Ir, FunctionId)>>,
    /// With the function's description, unless the code has no header.
    pub machine: Option<Arc<(Emulator, Option<KernelInfo>)>>,
}

/// The shaders of the last draw, for the next one that would load the same.
#[derive(Default)]
pub(crate) struct ShaderCache(RefCell<Option<(String, [Loaded; 2], Chip)>>);

type Loaded = (
    Option<Arc<(Ir, FunctionId)>>,
    Option<Arc<(Emulator, Option<KernelInfo>)>>,
);

impl ShaderCache {
    /// The vertex and the fragment shader, and the chip that they run on.
    pub(super) fn load<'d>(
        &self,
        draw: &'d Draw,
        target: Option<Chip>,
        options: &Options,
        engines: Engines,
        dumps: &mut Vec<Dump>,
    ) -> Result<([Shader<'d>; 2], Chip), Error> {
        let programs = draw.stages.each_ref().map(|it| {
            (
                &it.program.0,
                it.object.as_ref().map(|it| &it.0),
                it.entry.as_ref().map(|it| &it.0),
                it.returns,
            )
        });
        let key = format!(
            "{:?}",
            (programs, draw.named.constants(), link::wishes(draw))
        );
        if let Some((_, loaded, chip)) = self.0.borrow().as_ref().filter(|it| it.0 == key) {
            let shader = |at: usize| Shader {
                spec: &draw.stages[at],
                is_pixel: at == 1,
                source: loaded[at].0.clone(),
                machine: loaded[at].1.clone(),
            };
            return Ok(([0, 1].map(shader), *chip));
        }
        let (shaders, chip) = load(draw, target, options, engines, dumps)?;
        let loaded = shaders
            .each_ref()
            .map(|it| (it.source.clone(), it.machine.clone()));
        self.0.replace(Some((key, loaded, chip)));
        Ok((shaders, chip))
    }
}

fn load<'d>(
    draw: &'d Draw,
    target: Option<Chip>,
    options: &Options,
    engines: Engines,
    dumps: &mut Vec<Dump>,
) -> Result<([Shader<'d>; 2], Chip), Error> {
    let mut reading = Reading {
        constants: draw.named.constants(),
        linkage: link::wishes(draw),
        ..Reading::default()
    };
    let read = |at: usize, reading: &Reading| {
        Shader::read(&draw.stages[at], at == 1, target, engines, reading)
    };
    // The fragment shader places the varyings, so that those which it does not read cost nothing.
    let mut fragment = read(1, &reading)?;
    if let Some(theirs) = fragment.0.interface() {
        reading.linkage.varyings.clone_from(&theirs.varyings);
        reading
            .linkage
            .bindings
            .extend(theirs.named_bindings.clone());
    }
    let vertex = read(0, &reading)?;
    if let Some((vertex, theirs)) = vertex.0.interface().zip(fragment.0.interface())
        && link::share_a_binding(vertex, theirs)
    {
        reading.linkage = link::wishes(draw);
        reading
            .linkage
            .bindings
            .extend(vertex.named_bindings.clone());
        fragment = read(1, &reading)?;
    }
    let mut both = [vertex, fragment];
    let own = both.iter().find_map(|it| it.1.as_ref()?.chip());
    let r600 = both.iter().find_map(|it| {
        Some(it.0.source.as_deref()?.0.default_chip()).filter(|it| it.is_r600_family())
    });
    let chip = target.or(own).or(r600).unwrap_or_default();
    for (shader, binary) in both.iter_mut().filter(|_| engines.emulates) {
        let place = shader
            .spec
            .object
            .as_ref()
            .unwrap_or(&shader.spec.program)
            .1
            .clone();
        shader
            .prepare(binary.take(), chip, options, dumps)
            .map_err(|error| error.at(place))?;
    }
    Ok((both.map(|it| it.0), chip))
}

fn floats(types: &Types, ty: Type) -> u32 {
    match ty {
        Type::Aggregate(id) => (0..types.member_count(id))
            .filter_map(|at| types.member(id, at))
            .map(|it| floats(types, it.0))
            .sum(),
        _ => u32::from(ty.scalar() == Some(Scalar::Float)) * ty.elements() as u32,
    }
}

impl<'d> Shader<'d> {
    fn read(
        spec: &'d StageSpec,
        is_pixel: bool,
        target: Option<Chip>,
        engines: Engines,
        reading: &Reading,
    ) -> Result<(Self, Option<Binary>), Error> {
        let purpose = Purpose::Draw(if is_pixel {
            Stage::Fragment
        } else {
            Stage::Vertex
        });
        let read = |(spec, place): &(ProgramSpec, Place)| match spec {
            ProgramSpec::Words(words) => Ok(Program::Binary(Binary::Words(words.clone()))),
            ProgramSpec::File(path) => {
                Program::read(path, target, purpose, reading).map_err(|it| it.at(place.clone()))
            }
        };
        let mut shader = Self {
            spec,
            is_pixel,
            source: None,
            machine: None,
        };
        let convention = if is_pixel {
            CallingConvention::Pixel
        } else {
            CallingConvention::Vertex
        };
        let mut binary = match read(&spec.program)? {
            Program::Ir(ir) => {
                let own = ir
                    .module
                    .kernels()
                    .filter(|it| it.1.convention == convention);
                let id = shader.choose(own.map(|(id, it)| (it.name.as_str(), id)).collect())?;
                shader.source = Some(Arc::new((ir, id)));
                None
            }
            Program::Binary(_) if engines.interprets => {
                let error = Error::invalid(format!(
                    "the interpreter needs the source of the {}",
                    shader.name()
                ));
                return Err(error
                    .at(spec.program.1.clone())
                    .help("write `{ program = SOURCE, object = BINARY }`"));
            }
            Program::Binary(binary) => Some(binary),
        };
        if let Some(object) = spec.object.as_ref().filter(|_| engines.emulates) {
            match read(object)? {
                Program::Binary(theirs) => binary = Some(theirs),
                Program::Ir(_) => {
                    return Err(Error::invalid("this is not machine code").at(object.1.clone()));
                }
            }
        }
        Ok((shader, binary))
    }

    pub fn name(&self) -> &'static str {
        if self.is_pixel {
            "fragment shader"
        } else {
            "vertex shader"
        }
    }

    /// Whether our backend made its binary.
    pub fn is_ours(&self) -> bool {
        (self.machine.as_deref()).is_some_and(|it| !it.0.lines().kernels().is_empty())
    }

    pub fn function(&self) -> Option<&Function> {
        self.source
            .as_deref()
            .map(|(ir, id)| &ir.module.functions[*id])
    }

    /// What it asks of the draw, if its source is in a shading language.
    pub fn interface(&self) -> Option<&Interface> {
        self.source
            .as_deref()
            .and_then(|(ir, id)| ir.interface(*id))
    }

    /// The one of this stage's functions that the draw means.
    fn choose<T: Copy>(&self, functions: Vec<(&str, T)>) -> Result<T, Error> {
        let (stage, names) = (self.name(), quoted_list(functions.iter().map(|it| it.0)));
        let error = match (&self.spec.entry, &functions[..]) {
            (Some((name, _)), _) if let Some(found) = functions.iter().find(|it| it.0 == name) => {
                return Ok(found.1);
            }
            (None, [only]) => return Ok(only.1),
            (Some((name, place)), _) => {
                Error::invalid(format!("the program has no {stage} `{name}`")).at(place.clone())
            }
            (None, []) => Error::invalid(format!("the program has no {stage}")),
            (None, _) => Error::invalid(format!(
                "the program has several {stage}s, so the stage needs `entry`"
            )),
        };
        Err(error
            .note(format!("its {stage}s: {names}"))
            .at(self.spec.program.1.clone()))
    }

    fn prepare(
        &mut self,
        binary: Option<Binary>,
        chip: Chip,
        options: &Options,
        dumps: &mut Vec<Dump>,
    ) -> Result<(), Error> {
        let (mut binary, mut returns) = (binary, self.spec.returns);
        if let Some((ir, id)) = self.source.as_deref() {
            let function = &ir.module.functions[*id];
            returns = returns
                .or((function.result != Type::Void)
                    .then(|| floats(&ir.module.types, function.result)));
            if binary.is_none() {
                let Compiled {
                    compilation,
                    failures,
                    ..
                } = Compiled::new(ir, chip, Some(vec![function.name.clone()]), options)?;
                failures.into_iter().try_for_each(|(_, error)| Err(error))?;
                dumps.extend(compilation.dumps);
                binary = Some(Binary::Object(
                    compilation.object,
                    Lines::of_ir(&ir.source, compilation.kernels),
                ));
            }
        }
        let Some(mut binary) = binary else {
            return Ok(());
        };
        let mut info = None;
        if let Binary::Object(object, _) = &binary
            && !object.kernels().is_empty()
        {
            let own = object
                .kernels()
                .iter()
                .map(|it| &it.info)
                .filter(|it| is_pixel_shader(it) == Some(self.is_pixel));
            let own: Vec<_> = own.map(|it| (it.name.as_str(), it)).collect();
            let named = own
                .iter()
                .find(|it| self.function().is_some_and(|source| source.name == it.0));
            info = Some(
                named
                    .map(|it| it.1)
                    .map_or_else(|| self.choose(own.clone()), Ok)?
                    .clone(),
            );
        }
        if let Some(count) = returns {
            let epilog = asm::assemble_words(&self.epilog(count), chip);
            let epilog = epilog.map_err(|_| {
                Error::unsupported(format!(
                    "{chip} cannot export the {count} floats that it returns"
                ))
            })?;
            match &mut binary {
                Binary::Words(words) => words.extend(epilog),
                Binary::Object(object, _) => {
                    let name = info.as_ref().map(|it| it.name.as_str());
                    object
                        .append_epilog(name, &epilog)
                        .map_err(|error| Error::unsupported(error.to_string()))?;
                }
            }
        }
        self.machine = Some(Arc::new((Emulator::load(binary, chip)?, info)));
        Ok(())
    }

    /// Exports the floats that a shader returns, four at a time: a colour, or a position and parameters.
    fn epilog(&self, count: u32) -> String {
        let export = |first: u32| {
            let data = (first..first + 4).map(|at| {
                if at < count {
                    format!("v{at}")
                } else {
                    "off".into()
                }
            });
            let (to, flags) = match first / 4 {
                0 if self.is_pixel => ("mrt0".into(), "done vm"),
                0 => ("pos0".into(), "done"),
                later => (format!("param{}", later - 1), ""),
            };
            format!("exp {to} {} {flags}\n", data.collect::<Vec<_>>().join(", "))
        };
        let end = if self.is_pixel {
            1
        } else {
            count.clamp(1, 4 * (1 + target::PARAMETERS))
        };
        (0..end).step_by(4).map(export).collect::<String>() + "s_endpgm\n"
    }
}

/// `None` for what no draw can run.
fn is_pixel_shader(info: &KernelInfo) -> Option<bool> {
    match (info.shader, info.resources) {
        (Some(si::Shader::Vertex), _)
        | (
            _,
            Resources::R600(r600::Resources {
                stage: r600::Stage::Vertex,
                ..
            }),
        ) => Some(false),
        (Some(si::Shader::Pixel { .. }), _)
        | (
            _,
            Resources::R600(r600::Resources {
                stage: r600::Stage::Pixel,
                ..
            }),
        ) => Some(true),
        _ => None,
    }
}
