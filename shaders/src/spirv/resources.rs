//! Buffers, textures, push constants and loose uniforms: their bindings, and arrays and structs of them.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use spirv::{Decoration, Op, StorageClass};
use wavestep_ir::Value;
use wavestep_ir::shader::table;

use super::binary::{Id, Instruction};
use super::memory::Reference;
use super::shape::{Rule, Shape, VEC4};
use super::{Item, Lowering, Result, malformed, unsupported};
use crate::emit::{BuiltIn, Declaration, Handle, Pointer, UNBOUNDED};
use crate::{Binding, ResourceKind, Stage};

/// What the R600 family's constant cache can reach.
const MAX_LOOSE_BYTES: u32 = 64 << 10;
/// Where the vertex shader and the fragment shader have their loose uniforms.
const LOOSE_BINDINGS: [Binding; 2] = [
    Binding::new(table::PUSH_CONSTANTS - 2),
    Binding::new(table::PUSH_CONSTANTS - 1),
];
/// OpenGL has it as a loose uniform, but the draw knows its value.
const SAMPLE_COUNT: &str = "gl_NumSamples";

/// The resources in a type. A member of an array of structs is itself an array of resources.
enum Tree {
    Buffer(Handle, Rc<Shape>),
    Texture(Handle),
    Sampler(Handle),
    Combined(Handle),
    Array(u32, Rc<Self>),
    /// A member that holds no resource has no tree.
    Struct(Vec<Option<Rc<Self>>>),
}

/// An array or a struct that holds resources.
#[derive(Clone)]
pub struct Group {
    tree: Rc<Tree>,
    /// The length of each array on the way to it, and the index into that.
    indices: Vec<(u32, Value)>,
    /// The loose uniforms that it holds besides.
    numbers: Option<Reference>,
}

#[derive(Default)]
pub struct Places {
    trees: HashMap<Id, Rc<Tree>>,
    /// Where each loose uniform lies among them all.
    loose: HashMap<Id, u32>,
    loose_buffer: Option<Handle>,
    taken: BTreeSet<Binding>,
    /// No binding of set 0 below this is free.
    free: u32,
}

impl Lowering<'_, '_> {
    /// Where the loose uniforms are. A kernel has them in place of push constants.
    pub(super) fn loose_binding(&self) -> Option<Binding> {
        match self.shader.stage {
            Stage::Vertex => Some(LOOSE_BINDINGS[0]),
            Stage::Fragment => Some(LOOSE_BINDINGS[1]),
            Stage::Compute => None,
        }
    }

    /// Gives each resource its binding. One that declares none takes the first that is free.
    pub(super) fn place_resources(&mut self) -> Result<()> {
        use StorageClass::{PushConstant, StorageBuffer, Uniform, UniformConstant};
        let binary = self.binary;
        let mut variables = binary.variables(&[Uniform, UniformConstant, StorageBuffer]);
        variables.retain(|it| binary.name(it.id, None) != SAMPLE_COUNT);
        variables.sort_by_key(|it| !binary.mentioned.contains(&it.id));
        let stated = |it: &Instruction| {
            Some(Binding {
                set: binary
                    .decoration(it.id, None, Decoration::DescriptorSet)
                    .unwrap_or(0),
                ..Binding::new(binary.decoration(it.id, None, Decoration::Binding)?)
            })
        };
        let named = self.shader.linkage.bindings.values().copied();
        self.resources.taken = variables
            .iter()
            .filter_map(|it| stated(it))
            .chain(named)
            .collect();
        self.place_loose_uniforms(&variables)?;
        for variable in variables {
            let mut name = binary.interface_name(variable)?.to_owned();
            if name.is_empty() {
                name = format!("%{}", variable.id);
            }
            let is_buffer = variable.word(0)? != UniformConstant as u32;
            let ty = binary.pointee(variable)?;
            let tree = self.declare(ty, &name, is_buffer, stated(variable), None)?;
            self.resources
                .trees
                .extend(tree.map(|it| (variable.id, it)));
            if is_buffer {
                let binding = self.shader.interface.named_bindings.get(&name).copied();
                self.name_members(variable, binding)?;
            }
        }
        for variable in binary.variables(&[PushConstant]) {
            self.name_members(variable, None)?;
        }
        Ok(())
    }

    fn place_loose_uniforms(&mut self, variables: &[&Instruction]) -> Result<()> {
        let mut bytes = 0u32;
        for variable in variables {
            let shape = self
                .shapes
                .of(self.binary.pointee(variable)?, Rule::Buffer)?;
            if variable.word(0)? != StorageClass::UniformConstant as u32 || shape.scalars == 0 {
                continue;
            }
            let offset = bytes.next_multiple_of(shape.align.max(VEC4));
            bytes = offset.saturating_add(shape.bytes);
            if bytes > MAX_LOOSE_BYTES {
                let limit = MAX_LOOSE_BYTES >> 10;
                return unsupported(format!("more than {limit} KiB of loose uniforms"));
            }
            self.resources.loose.insert(variable.id, offset);
            self.name_loose_uniform(variable, &shape, offset)?;
        }
        if let Some(binding) = self.loose_binding().filter(|_| bytes > 0) {
            self.resources.taken.extend(LOOSE_BINDINGS);
            self.resources.loose_buffer = Some(self.shader.declare(Declaration {
                name: String::new(),
                binding,
                kind: ResourceKind::Buffer(bytes),
                length: None,
                is_rectangle: false,
            }));
        }
        Ok(())
    }

    /// Declares the resources in a type. `length` counts the elements of the arrays around it.
    fn declare(
        &mut self,
        id: Id,
        name: &str,
        is_buffer: bool,
        stated: Option<Binding>,
        length: Option<u32>,
    ) -> Result<Option<Rc<Tree>>> {
        self.shader.spend(64 + name.len())?;
        let (binary, shape) = (self.binary, self.shapes.of(id, Rule::Buffer)?);
        let ty = binary.definition(id)?;
        let mut leaf = |kind, is_rectangle| {
            let named = self.shader.linkage.bindings.get(name).copied();
            let binding = stated
                .or(named)
                .unwrap_or_else(|| self.resources.take_free());
            self.shader.declare(Declaration {
                name: name.into(),
                binding,
                kind,
                length,
                is_rectangle,
            })
        };
        Ok(Some(Rc::new(match ty.op {
            Op::TypeArray | Op::TypeRuntimeArray => {
                let count = if ty.op == Op::TypeArray {
                    shape.count()
                } else {
                    UNBOUNDED
                };
                let length = Some(count.saturating_mul(length.unwrap_or(1)));
                let element = self.declare(ty.word(0)?, name, is_buffer, stated, length)?;
                return Ok(element.map(|it| Tree::Array(count, it).into()));
            }
            Op::TypeStruct if is_buffer => {
                Tree::Buffer(leaf(ResourceKind::Buffer(shape.bytes), false), shape)
            }
            _ if is_buffer => return malformed("a buffer must be a struct"),
            Op::TypeStruct => {
                let member = |(index, &ty)| {
                    let name = format!("{name}.{}", binary.name(id, Some(index)));
                    self.declare(ty, &name, false, None, length)
                };
                let members = (0..)
                    .zip(&ty.operands)
                    .map(member)
                    .collect::<Result<Vec<_>>>()?;
                if members.iter().all(Option::is_none) {
                    return Ok(None);
                }
                Tree::Struct(members)
            }
            Op::TypeSampler => Tree::Sampler(leaf(ResourceKind::Sampler(false), false)),
            Op::TypeImage | Op::TypeSampledImage => {
                let (texture, is_rectangle) = binary.texture_type(id)?;
                let handle = leaf(ResourceKind::Texture(texture), is_rectangle);
                if ty.op == Op::TypeImage {
                    Tree::Texture(handle)
                } else {
                    Tree::Combined(handle)
                }
            }
            _ => return Ok(None),
        })))
    }

    pub(super) fn resource(&mut self, variable: &Instruction) -> Result<Item> {
        let ty = self.binary.pointee(variable)?;
        let shape = self.shapes.of(ty, Rule::Buffer)?;
        if variable.word(0)? == StorageClass::PushConstant as u32 {
            self.shader.interface.push_bytes = shape.bytes;
            let pointer = self.shader.push_constants();
            return Ok(Item::Pointer(Reference { pointer, shape }));
        } else if self.binary.name(variable.id, None) == SAMPLE_COUNT {
            let copy = self.private_variable(ty)?;
            let count = self.shader.built_in(BuiltIn::SampleCount)?;
            self.store(&copy, &count)?;
            return Ok(Item::Pointer(copy));
        }
        let numbers = self.resources.loose.get(&variable.id).map(|&offset| {
            let buffer = self.resources.loose_buffer.map(Pointer::to_buffer);
            let all = buffer.unwrap_or_else(|| self.shader.push_constants());
            Reference {
                pointer: all.plus(offset),
                shape,
            }
        });
        self.part_of_resources(self.resources.trees.get(&variable.id), Vec::new(), numbers)
    }

    pub(super) fn member_of_resources(&self, whole: &Group, index: Value) -> Result<Item> {
        let numbers = whole.numbers.as_ref().map(|it| self.member(it, index));
        let mut indices = whole.indices.clone();
        let tree = match (&*whole.tree, self.shader.code.bits_of(index)) {
            (Tree::Array(count, element), _) => {
                indices.push((*count, index));
                Some(element)
            }
            (Tree::Struct(members), Some(at)) if let Some(it) = members.get(at as usize) => {
                it.as_ref()
            }
            _ => return malformed("the struct has no such member"),
        };
        self.part_of_resources(tree, indices, numbers.transpose()?)
    }

    fn part_of_resources(
        &self,
        tree: Option<&Rc<Tree>>,
        indices: Vec<(u32, Value)>,
        numbers: Option<Reference>,
    ) -> Result<Item> {
        let Some(tree) = tree else {
            return numbers
                .map_or_else(|| malformed("it holds nothing"), |it| Ok(Item::Pointer(it)));
        };
        let element = |array: &Handle| {
            let step = |array, &(count, index): &_| self.shader.element(array, count, index);
            indices.iter().fold(*array, step)
        };
        let (texture, sampler) = match &**tree {
            Tree::Texture(it) => (Some(element(it)), None),
            Tree::Sampler(it) => (None, Some(element(it))),
            Tree::Combined(it) => [Some(element(it)); 2].into(),
            Tree::Buffer(it, shape) => {
                return Ok(Item::Pointer(Reference {
                    pointer: Pointer::to_buffer(element(it)),
                    shape: Rc::clone(shape),
                }));
            }
            Tree::Array(..) | Tree::Struct(_) => {
                let tree = Rc::clone(tree);
                return Ok(Item::Resources(Group {
                    tree,
                    indices,
                    numbers,
                }));
            }
        };
        Ok(Item::Handle { texture, sampler })
    }
}

impl Places {
    fn take_free(&mut self) -> Binding {
        while !self.taken.insert(Binding::new(self.free)) {
            self.free += 1;
        }
        Binding::new(self.free)
    }
}
