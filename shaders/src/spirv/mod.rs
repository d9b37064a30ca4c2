//! SPIR-V 1.0 to 1.6, straight into the IR.
//!
//! Signedness comes from the opcode, and layout from the decorations. Blocks map to blocks, so no
//! structure is needed. A malformed module is refused where its mistake is met.

mod arithmetic;
mod binary;
mod composite;
mod control;
mod extended;
mod image;
mod inputs;
mod memory;
mod outputs;
mod resources;
mod shape;
mod specialize;
mod subgroup;
mod uniforms;
mod varyings;

use std::collections::HashMap;
use std::rc::Rc;

use spirv::{Decoration, ExecutionMode, Op};
use wavestep_ir::{Constant, Module, Type, Value};

use crate::emit::{self, BuiltIn, Handle, MAX_SCALARS, Pointer, Shader};
use crate::nesting::MAX_DEPTH;
use crate::{Interface, Linkage, ReadError, Stage};
#[cfg(feature = "glsl")]
pub use binary::Provenance;
pub use binary::{Binary, disassemble};
use binary::{Id, Instruction};
use memory::Reference;
use shape::{Rule, Shape, Shapes};

enum Problem {
    Malformed(String),
    /// Names what is not supported.
    Unsupported(String),
}

impl From<String> for Problem {
    fn from(what: String) -> Self {
        Self::Unsupported(what)
    }
}

type Result<T> = std::result::Result<T, Problem>;

fn malformed<T>(why: impl Into<String>) -> Result<T> {
    Err(Problem::Malformed(why.into()))
}

fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(Problem::Unsupported(what.into()))
}

/// What an id stands for.
#[derive(Clone)]
enum Item {
    Scalars(Vec<Value>),
    Pointer(Reference),
    /// A texture, a sampler, or both. A pointer to one is the same.
    Handle {
        texture: Option<Handle>,
        sampler: Option<Handle>,
    },
    /// A pointer to an array or a struct that holds resources.
    Resources(resources::Group),
    /// A pointer to the texel at these coordinates.
    Texel(Handle, Vec<Value>),
}

struct Lowering<'b, 'm> {
    binary: &'b Binary,
    shader: Shader<'m>,
    shapes: Shapes<'b>,
    /// The module's constants and variables, each once it is first used.
    globals: HashMap<Id, Item>,
    /// The values of the call that is being inlined.
    locals: HashMap<Id, Item>,
    /// The functions that are being inlined.
    callers: Vec<Id>,
    /// How many loops are open, in all of them.
    loops: usize,
    turns_since_discard: Option<Pointer>,
    /// How many constants are being evaluated.
    depth: usize,
    resources: resources::Places,
    varyings: varyings::Places,
}

pub fn entry_point(
    binary: &Binary,
    index: usize,
    stage: Stage,
    linkage: &Linkage,
    module: &mut Module,
) -> std::result::Result<Interface, ReadError> {
    let entry = &binary.entries[index];
    emit::build(&entry.name, stage, linkage, module, |mut shader| {
        shader.code.location.set(entry.location);
        shader
            .interface
            .constants
            .clone_from(&binary.constant_names);
        shader.interface.tests_early = binary.has_mode(entry, ExecutionMode::EarlyFragmentTests);
        let mut lowering = Lowering {
            binary,
            shader,
            shapes: Shapes::new(binary),
            globals: HashMap::new(),
            locals: HashMap::new(),
            callers: Vec::new(),
            loops: 0,
            turns_since_discard: None,
            depth: 0,
            resources: Default::default(),
            varyings: Default::default(),
        };
        let outcome = match lowering.entry(entry) {
            Ok(()) => Ok(()),
            Err(Problem::Unsupported(what)) => Err(what),
            Err(Problem::Malformed(why)) => {
                return Err(ReadError::new(why, lowering.shader.code.location.get()));
            }
        };
        Ok((lowering.shader, outcome))
    })
}

impl<'b> Lowering<'b, '_> {
    fn entry(&mut self, entry: &'b binary::Entry) -> Result<()> {
        let bound = self.place_resources();
        let size = self.binary.group_size(entry);
        // Even a function that only refuses has the parameters of its launch.
        self.shader
            .declare_parameters(*size.as_ref().unwrap_or(&[1; 3]));
        bound.and(size)?;
        self.place_varyings(entry)?;
        self.clear_shared_variables()?;
        self.call(entry.function, Vec::new())?;
        self.export_outputs()
    }

    fn item(&mut self, id: Id) -> Result<Item> {
        if let Some(item) = self.locals.get(&id).or(self.globals.get(&id)) {
            return Ok(item.clone());
        }
        let instruction = self.binary.definition(id)?;
        if !instruction.is_global {
            return malformed(format!("%{id} is used before it is defined"));
        } else if self.depth == MAX_DEPTH {
            return malformed(format!(
                "%{id} depends on itself, or on over {MAX_DEPTH} constants in a row"
            ));
        }
        let resume = self.shader.code.go_to_start();
        self.depth += 1;
        let item = self.evaluate(instruction);
        self.depth -= 1;
        self.shader.code.block.set(resume);
        Ok(self.globals.entry(id).insert_entry(item?).get().clone())
    }

    fn operand(&mut self, instruction: &Instruction, at: usize) -> Result<Item> {
        self.item(instruction.word(at)?)
    }

    fn scalars_of(&mut self, id: Id) -> Result<Vec<Value>> {
        match self.item(id)? {
            Item::Scalars(values) if !values.is_empty() => {
                self.shader.spend(values.len())?;
                Ok(values)
            }
            Item::Scalars(_) => unsupported("a value with nothing in it"),
            _ => unsupported("a pointer or a texture as a value"),
        }
    }

    fn scalars(&mut self, instruction: &Instruction, at: usize) -> Result<Vec<Value>> {
        self.scalars_of(instruction.word(at)?)
    }

    fn scalar(&mut self, instruction: &Instruction, at: usize) -> Result<Value> {
        match self.scalars(instruction, at)?[..] {
            [only] => Ok(only),
            _ => malformed(format!("operand {} must be a scalar", at + 1)),
        }
    }

    /// How a value of this type is taken apart.
    fn shape(&mut self, ty: Id) -> Result<Rc<Shape>> {
        let shape = self.shapes.of(ty, Rule::Packed)?;
        if shape.scalars as usize > MAX_SCALARS {
            return unsupported(format!("a value of more than {MAX_SCALARS} scalars"));
        }
        Ok(shape)
    }

    fn shape_of_operand(&mut self, instruction: &Instruction, at: usize) -> Result<Rc<Shape>> {
        self.shape(self.binary.definition(instruction.word(at)?)?.ty)
    }

    /// The type of each scalar of an instruction's result, of which there is at least one.
    fn result_types(&mut self, instruction: &Instruction) -> Result<Vec<Type>> {
        let leaves = self.shape(instruction.ty)?.leaves();
        if leaves.is_empty() {
            return unsupported("a value with nothing in it");
        }
        Ok(leaves.into_iter().map(|it| it.1).collect())
    }

    fn is_helper_flag(&self, variable: Id) -> bool {
        let built_in = self.binary.decoration(variable, None, Decoration::BuiltIn);
        built_in == Some(spirv::BuiltIn::HelperInvocation as u32)
    }

    /// The result of an instruction that has one.
    fn evaluate(&mut self, instruction: &'b Instruction) -> Result<Item> {
        let is_precise = self
            .binary
            .decoration(instruction.id, None, Decoration::NoContraction)
            .is_some();
        (self.shader.code).relax_floats(!is_precise && !self.binary.keeps_signed_zeros);
        let values = match instruction.op {
            Op::Variable => return self.variable(instruction),
            Op::AccessChain | Op::InBoundsAccessChain => return self.access_chain(instruction),
            Op::CopyObject => return self.operand(instruction, 0),
            Op::SampledImage | Op::Image => return self.handle(instruction),
            Op::ImageTexelPointer => return self.texel_pointer(instruction),
            Op::IsHelperInvocationEXT => self.shader.built_in(BuiltIn::IsHelper)?,
            // It changes when the pixel is demoted.
            Op::Load if self.is_helper_flag(instruction.word(0)?) => {
                self.shader.built_in(BuiltIn::IsHelper)?
            }
            Op::Load => match self.operand(instruction, 0)? {
                Item::Pointer(reference) => self.load(&reference)?,
                opaque @ (Item::Handle { .. } | Item::Resources(_)) => return Ok(opaque),
                _ => return malformed("a load needs a pointer"),
            },
            Op::FunctionCall => {
                let arguments =
                    (1..instruction.operands.len()).map(|at| self.operand(instruction, at));
                let arguments = arguments.collect::<Result<_>>()?;
                self.call(instruction.word(0)?, arguments)?
            }
            Op::ExtInst => self.extended(instruction)?,
            _ if let Some(values) = self.constant(instruction)? => values,
            _ if let Some(values) = self.composite(instruction)? => values,
            // What may branch has no place among the constants.
            _ if self.depth > 0 => self.arithmetic(instruction)?,
            _ if let Some(values) = self.memory_operation(instruction)? => values,
            _ if let Some(values) = self.image(instruction)? => values,
            _ if let Some(values) = self.subgroup(instruction)? => values,
            _ => self.arithmetic(instruction)?,
        };
        let types = self
            .shape(instruction.ty)?
            .leaves()
            .into_iter()
            .map(|it| it.1);
        if !values.iter().map(|&it| self.shader.code.ty(it)).eq(types) {
            return malformed("its operands do not give a result of its type");
        }
        Ok(Item::Scalars(values))
    }

    fn constant(&mut self, instruction: &Instruction) -> Result<Option<Vec<Value>>> {
        let constant = match instruction.op {
            Op::Undef => Constant::Undef,
            Op::ConstantNull => Constant::Bits(0),
            _ if let Some(bits) = self.binary.scalar_constants.get(&instruction.id) => {
                Constant::Bits((*bits).into())
            }
            _ => return Ok(None),
        };
        let types = self.result_types(instruction)?.into_iter();
        let mut function = self.shader.code.function.borrow_mut();
        Ok(Some(
            types
                .map(|ty| function.constant(ty, constant.clone()))
                .collect(),
        ))
    }
}
