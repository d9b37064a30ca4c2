//! The resources that a shader declares, those that it uses, and their slots in the table.
//!
//! An array that a variable indexes is spelled out element by element, so descriptors are uniform.

use std::collections::{BTreeMap, BTreeSet};

use wavestep_ir::shader::table;
use wavestep_ir::{Access, AddressSpace, IntPredicate, Op, Scalar, Type, Value};

use super::{Result, Shader, each};
use crate::{Binding, Resource, ResourceKind as Kind, Stage};

/// The most pointers that a kernel takes.
const MAX_ARGUMENTS: u32 = 128;
/// A variable index reaches all of an array up to this length, and what is bound of a longer one.
const MAX_WHOLE_ARRAY: u32 = 64;
/// How many elements count as bound where the linkage does not say.
const DEFAULT_LENGTH: u32 = 8;
/// The length of an array that declares none.
pub const UNBOUNDED: u32 = u32::MAX;

pub struct Declaration {
    pub name: String,
    pub binding: Binding,
    pub kind: Kind,
    /// Its elements, if it is an array. An array of arrays is flattened.
    pub length: Option<u32>,
    /// Whether its coordinates count texels.
    pub is_rectangle: bool,
}

/// A resource, or an array of them.
#[derive(Clone, Copy, PartialEq)]
pub struct Handle {
    declaration: usize,
    element: u32,
    /// More elements, where an index is not constant.
    variable: Option<Value>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Usage {
    Read,
    Compare,
    Write,
}

/// What is known only once the whole entry point has been seen.
#[derive(Default, PartialEq)]
pub(super) struct Plan {
    slots: BTreeMap<Binding, u32>,
    /// Whether some resource is left with no slot.
    is_full: bool,
    /// The buffers in the table that are stored to.
    pub written: BTreeSet<Binding>,
    pub is_per_sample: bool,
}

#[derive(Default)]
pub(super) struct Declarations {
    all: Vec<Declaration>,
    /// The bindings whose number is a draw's slot, or a kernel's argument.
    direct: BTreeSet<Binding>,
}

/// What a binding is that two variables name.
fn merge(first: Kind, second: Kind) -> Option<Kind> {
    Some(match (first, second) {
        (Kind::Buffer(x), Kind::Buffer(y)) => Kind::Buffer(x.max(y)),
        (Kind::Sampler(x), Kind::Sampler(y)) => Kind::Sampler(x || y),
        (texture @ Kind::Texture(_), Kind::Sampler(_))
        | (Kind::Sampler(_), texture @ Kind::Texture(_)) => texture,
        (Kind::Texture(mut x), Kind::Texture(y))
            if x.is_storage == y.is_storage && x.dim.is_some() == y.dim.is_some() =>
        {
            x.is_depth |= y.is_depth;
            Kind::Texture(x)
        }
        _ => return None,
    })
}

impl Shader<'_> {
    /// Resources are declared before the parameters. Loose uniforms have no name.
    pub fn declare(&mut self, declaration: Declaration) -> Handle {
        let Declaration { name, binding, .. } = &declaration;
        let interface = &mut self.interface;
        if !name.is_empty() {
            interface.named_bindings.insert(name.clone(), *binding);
        }
        if !name.is_empty() && binding.set == 0 {
            let end = binding.number.saturating_add(1).min(MAX_ARGUMENTS);
            interface.bindings = interface.bindings.max(end);
        }
        let end = match self.stage {
            Stage::Compute => MAX_ARGUMENTS,
            _ => table::PUSH_CONSTANTS,
        };
        if declaration.length.is_none()
            && *binding == Binding::new(binding.number)
            && binding.number < end
        {
            self.declarations.direct.insert(*binding);
        }
        self.declarations.all.push(declaration);
        Handle {
            declaration: self.declarations.all.len() - 1,
            element: 0,
            variable: None,
        }
    }

    pub(super) fn declaration(&self, handle: Handle) -> &Declaration {
        &self.declarations.all[handle.declaration]
    }

    /// The one at `index` of an array's `count` members.
    pub fn element(&self, array: Handle, count: u32, index: Value) -> Handle {
        let code = &self.code;
        let known = code.bits_of(index);
        let outer = array.variable.map(|it| code.mul(it, code.word(count)));
        let variables = outer.into_iter().chain(known.is_none().then_some(index));
        Handle {
            element: (array.element.wrapping_mul(count)).wrapping_add(known.unwrap_or(0)),
            variable: variables.reduce(|x, y| code.add(x, y)),
            ..array
        }
    }

    fn is_argument(&self, binding: Binding, kind: Kind) -> bool {
        self.stage == Stage::Compute
            && matches!(kind, Kind::Buffer(_))
            && self.declarations.direct.contains(&binding)
    }

    /// Enters an element in the interface.
    fn bind(&mut self, handle: Handle, element: u32, usage: Usage) -> Result<Binding> {
        let declaration = &self.declarations.all[handle.declaration];
        let (name, mut binding) = (&declaration.name, declaration.binding);
        binding.element = binding.element.wrapping_add(element);
        let mut kind = declaration.kind;
        match &mut kind {
            Kind::Texture(ty) => ty.is_depth |= usage == Usage::Compare,
            Kind::Sampler(compares) => *compares |= usage == Usage::Compare,
            Kind::Buffer(_) => {}
        }
        let mut slot = self.plan.slots.get(&binding).copied();
        if self.stage != Stage::Compute && self.declarations.direct.contains(&binding) {
            slot = Some(binding.number);
        } else if slot.is_none() && self.plan.is_full && !self.is_argument(binding, kind) {
            return Err(format!(
                "more resources than the table's {} slots hold",
                table::SLOTS
            ));
        }
        let resources = &mut self.interface.resources;
        let resource = resources.entry(binding).or_insert_with(|| Resource {
            name: name.clone(),
            kind,
            slot,
            is_written: false,
            is_optional: true,
        });
        if resource.name.is_empty() != name.is_empty() {
            return Err(format!("a resource at {binding}, beside loose uniforms"));
        }
        resource.kind = merge(resource.kind, kind).ok_or_else(|| {
            let other = &resource.name;
            format!("resources of two kinds, `{other}` and `{name}`, at {binding}")
        })?;
        resource.is_written |= usage == Usage::Write;
        resource.is_optional &= handle.variable.is_some() && element > 0;
        Ok(binding)
    }

    /// The element that a handle stands for where it is no other, and the others with their conditions.
    fn candidates(
        &mut self,
        handle: Handle,
        usage: Usage,
    ) -> Result<(Binding, Vec<(Value, Binding)>)> {
        let declaration = self.declaration(handle);
        let mut length = declaration.length.unwrap_or(1);
        let Some(variable) = handle.variable else {
            let element = Some(handle.element).filter(|&it| it < length);
            return Ok((self.bind(handle, element.unwrap_or(0), usage)?, Vec::new()));
        };
        if length > MAX_WHOLE_ARRAY {
            let bound = self.linkage.lengths.get(&declaration.binding);
            length = length.min(*bound.unwrap_or(&DEFAULT_LENGTH));
        }
        let index = self.code.add(variable, self.code.word(handle.element));
        let first = self.bind(handle, 0, usage)?;
        // One more than can fit is enough to have the array refused.
        let others = (1..length.min(table::SLOTS + 1)).map(|element| {
            let is_it = (self.code).icmp(IntPredicate::Eq, index, self.code.word(element));
            Ok((is_it, self.bind(handle, element, usage)?))
        });
        Ok((first, others.collect::<Result<_>>()?))
    }

    /// Has `access` happen to the element that a handle stands for, and gives its results.
    ///
    /// A read happens to every candidate, which keeps derivatives valid. A write is branched to.
    pub(super) fn access(
        &mut self,
        handle: Handle,
        usage: Usage,
        mut access: impl FnMut(&mut Self, Binding) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let (first, others) = self.candidates(handle, usage)?;
        self.spend(others.len())?;
        if usage != Usage::Write || others.is_empty() {
            let mut results = access(self, first)?;
            for (is_it, binding) in others {
                let own = access(self, binding)?;
                results = each([&own, &results], |[x, y]| self.code.select(is_it, x, y));
            }
            return Ok(results);
        }
        let mut arms = Vec::new();
        for (is_it, binding) in others {
            let next = self.code.enter_if(is_it);
            let results = access(self, binding)?;
            arms.push((self.code.block.replace(Some(next)), results));
        }
        let results = access(self, first)?;
        arms.push((self.code.block.get(), results));
        Ok(self.code.join(&arms))
    }

    /// Writes get the lowest slots, and then samplers and textures: the R600 family has few of each.
    pub(super) fn make_plan(&self) -> Plan {
        let is_draw = self.stage != Stage::Compute;
        let is_direct = |binding| is_draw && self.declarations.direct.contains(&binding);
        let first = if is_draw { 0 } else { table::FIRST_OF_KERNEL };
        let mut free = (first..table::SLOTS).filter(|&slot| {
            ![table::PUSH_CONSTANTS, table::DRAW_PARAMETERS].contains(&slot)
                && !is_direct(Binding::new(slot))
        });
        let mut resources = Vec::from_iter(&self.interface.resources);
        resources.retain(|&(&binding, it)| !self.is_argument(binding, it.kind));
        resources.sort_by_key(|(_, it)| match it.kind {
            _ if it.is_written => 0,
            Kind::Sampler(_) => 1,
            Kind::Texture(_) => 2,
            Kind::Buffer(_) => 3,
        });
        let mut plan = Plan {
            is_per_sample: self.interface.is_per_sample,
            ..Plan::default()
        };
        for (&binding, resource) in resources {
            if resource.is_written && matches!(resource.kind, Kind::Buffer(_)) {
                plan.written.insert(binding);
            }
            if !is_direct(binding) {
                let slot = free.next();
                plan.is_full |= slot.is_none();
                plan.slots.extend(slot.map(|it| (binding, it)));
            }
        }
        plan
    }

    /// The slot of a binding that is in use. Any will do until there is a plan.
    pub(super) fn slot(&self, binding: Binding) -> u32 {
        self.interface.resources[&binding].slot.unwrap_or(0)
    }

    /// The pointer that a kernel is given for a binding that is in use, if it is given one.
    pub(super) fn argument(&self, binding: Binding) -> Option<Value> {
        self.is_argument(binding, self.interface.resources[&binding].kind)
            .then(|| self.parameter(binding.number))
    }

    /// The words at `offset` in the table.
    pub(super) fn descriptor(&mut self, offset: u32, words: u16) -> Value {
        let (code, ty) = (&self.code, Type::Vector(Scalar::Int(32), words));
        let pointer = Type::pointer(AddressSpace::CONSTANT_32BIT);
        let table = match self.stage {
            Stage::Compute => code.bits(pointer, table::ADDRESS.into()),
            _ => self.parameter(0),
        };
        *self.loaded.entry((table, offset, ty)).or_insert_with(|| {
            code.at_start(|| {
                let place = [table, code.word(offset)];
                let address = code.emit(Op::Offset { stride: 1 }, &place, pointer);
                code.emit(Op::Load(Access::aligned(16)), &[address], ty)
            })
        })
    }
}
