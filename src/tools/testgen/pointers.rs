//! Follows the pointers that a function is given, and those that it loads through them, to learn
//! what lies where. It is a guess: the interpreter has the last word on sizes.

use std::collections::HashMap;

use wavestep_ir::{
    AddressSpace, BinaryOp, CastOp, Constant, Function, FunctionId, GlobalId, Intrinsic, Module,
    Op, Promise, Promised, Scalar, Type, Value,
};

use super::inputs::{Content, Field, Inputs, Object, Role, Storage, scalars};
use super::roles::Roles;

/// How many buffers the pointers in memory may add.
const MAX_POINTEES: usize = 24;
/// How often the pointers are passed on, which is as far as a chain through a loop is followed.
const ROUNDS: usize = 3;

/// `offset`, plus any multiple of `stride`, bytes into an object.
#[derive(Clone, Copy, PartialEq)]
struct Pointer {
    object: usize,
    offset: i64,
    stride: u64,
}

impl Pointer {
    fn to(object: usize) -> Self {
        Self {
            object,
            offset: 0,
            stride: 0,
        }
    }
}

pub(super) fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn merge(known: &mut Vec<Pointer>, more: &[Pointer]) {
    for new in more {
        match known.iter_mut().find(|it| it.object == new.object) {
            Some(old) => {
                old.stride = gcd(gcd(old.stride, new.stride), old.offset.abs_diff(new.offset))
            }
            None => known.push(*new),
        }
    }
}

/// A number that `index` is a multiple of.
fn factor(function: &Function, mut index: Value) -> u64 {
    while let Op::Cast(CastOp::ZExt | CastOp::SExt) = function[index].op {
        index = function[index].args[0];
    }
    let constant = function[index]
        .args
        .get(1)
        .and_then(|&it| function.bits(it));
    match (&function[index].op, constant) {
        (Op::Binary(BinaryOp::Shl), Some(count @ 0..12)) => 1 << count,
        (Op::Binary(BinaryOp::Mul), Some(factor @ 1..4096)) => factor as u64,
        _ => 1,
    }
}

struct Tracer<'m> {
    module: &'m Module,
    roles: Roles,
    objects: Vec<Object>,
    pointers: HashMap<(FunctionId, Value), Vec<Pointer>>,
    /// The pointers at each offset of each object.
    held: HashMap<(usize, i64), Vec<Pointer>>,
    pointees: usize,
    variables: Vec<(GlobalId, usize)>,
}

/// The inputs of a function. Each parameter that is a pointer stands for what it points at.
/// If it `is_wrapped`, the module's variables are among them.
pub(super) fn inputs_of(module: &Module, id: FunctionId, is_wrapped: bool) -> Inputs {
    let mut tracer = Tracer {
        module,
        roles: Roles::of(module),
        objects: Vec::new(),
        pointers: HashMap::new(),
        held: HashMap::new(),
        pointees: 0,
        variables: Vec::new(),
    };
    tracer.add_parameters(id);
    if is_wrapped {
        tracer.add_variables();
    }
    for round in 1..=ROUNDS {
        for (id, function) in &module.functions {
            for value in function.insts() {
                tracer.follow(id, value, round == ROUNDS);
            }
        }
    }
    let mut constants = Vec::new();
    for function in module.functions.values() {
        for inst in function.values.values() {
            let (Op::Constant(constant), Some(scalar)) = (&inst.op, inst.ty.scalar()) else {
                continue;
            };
            let parts = match constant {
                Constant::Elements(parts) => &parts[..],
                one => std::slice::from_ref(one),
            };
            constants.extend(parts.iter().filter_map(|it| match *it {
                Constant::Bits(bits) => Some((scalar, bits)),
                _ => None,
            }));
        }
        for block in function.blocks.values() {
            if let wavestep_ir::Terminator::Switch {
                selector, cases, ..
            } = &block.terminator
            {
                let scalar = function[*selector].ty.scalar();
                constants.extend(cases.iter().filter_map(|&it| Some((scalar?, it))));
            }
        }
    }
    constants.sort_by_key(|it| it.1);
    constants.dedup();
    Inputs {
        objects: tracer.objects,
        variables: tracer.variables,
        constants,
        has_whole_buffers: false,
    }
}

impl Tracer<'_> {
    fn storage(&self, space: AddressSpace) -> Storage {
        match space {
            AddressSpace::LOCAL => Storage::Local,
            _ => Storage::Buffer {
                is_low: self.module.types.bits(Scalar::Pointer(space)) == 32,
            },
        }
    }

    fn add_parameters(&mut self, id: FunctionId) {
        let (function, types) = (&self.module.functions[id], &self.module.types);
        for param in &function.params {
            let inst = &function[param.value];
            let by_value = param
                .by_ref
                .filter(|_| function.convention == wavestep_ir::CallingConvention::Kernel);
            let storage = match (by_value, inst.ty) {
                (None, Type::Scalar(Scalar::Pointer(space))) if types.size(inst.ty) <= 8 => {
                    self.storage(space)
                }
                (_, ty) => {
                    Storage::Value(by_value.unwrap_or(ty), types.size(by_value.unwrap_or(ty)))
                }
            };
            if by_value.is_some() || !matches!(storage, Storage::Value(..)) {
                self.pointers
                    .insert((id, param.value), vec![Pointer::to(self.objects.len())]);
            }
            self.objects.push(Object {
                least_bytes: param
                    .by_value
                    .or(param.by_ref)
                    .map_or(0, |it| types.size(it)),
                ..Object::new(format!("%{}", inst.name.as_deref().unwrap_or("")), storage)
            });
        }
        for (object, param) in function.params.iter().enumerate() {
            if let Storage::Value(ty, _) = self.objects[object].storage {
                self.note_access(Pointer::to(object), (id, param.value), ty, true);
            }
        }
    }

    fn add_variables(&mut self) {
        const MAX_VARIABLES: usize = 64;
        let module = self.module;
        let variables = module.globals.iter().filter(|(_, it)| {
            let is_writable =
                !it.constant && matches!(it.space, AddressSpace::LOCAL | AddressSpace::GLOBAL);
            is_writable
                && it.initializer.is_some()
                && (1..=64 << 10).contains(&module.types.size(it.ty))
        });
        for (id, global) in variables.take(MAX_VARIABLES) {
            self.variables.push((id, self.objects.len()));
            self.objects.push(Object {
                least_bytes: module.types.size(global.ty),
                ..Object::new(
                    format!("@{}", global.name),
                    self.storage(AddressSpace::GLOBAL),
                )
            });
        }
    }

    fn get(&self, id: FunctionId, value: Value) -> Vec<Pointer> {
        if let Op::Constant(Constant::Address(global, offset)) = self.module.functions[id][value].op
        {
            let variables = self.variables.iter().filter(|it| it.0 == global);
            return variables
                .map(|it| Pointer {
                    offset,
                    ..Pointer::to(it.1)
                })
                .collect();
        }
        self.pointers.get(&(id, value)).cloned().unwrap_or_default()
    }

    /// The object behind the pointer into `space` that lies at `place`, made if need be.
    fn pointee(&mut self, place: (usize, i64), space: AddressSpace) -> Option<usize> {
        let is_input = self.objects[place.0].storage != Storage::Variable;
        let is_global = !matches!(space, AddressSpace::LOCAL | AddressSpace::PRIVATE);
        if is_input && is_global && !self.held.contains_key(&place) && self.pointees < MAX_POINTEES
        {
            self.pointees += 1;
            self.held
                .insert(place, vec![Pointer::to(self.objects.len())]);
            let label = format!("what {} points at", self.objects[place.0].label);
            self.objects.push(Object::new(label, self.storage(space)));
        }
        Some(self.held.get(&place)?.first()?.object)
    }

    /// Notes the fields of a `ty` at `at`, which becomes or comes from `value`.
    fn note_access(
        &mut self,
        at: Pointer,
        (id, value): (FunctionId, Value),
        ty: Type,
        is_read: bool,
    ) {
        let (types, role) = (&self.module.types, self.roles.get(id, value));
        let promises = self.module.functions[id].promises_of(Promised::Value(value));
        let range = promises.iter().find_map(|it| match it {
            Promise::Within(ranges) => Some(ranges[0]),
            _ => None,
        });
        let stride = if at.stride == 0 {
            0
        } else {
            at.stride.max(types.store_size(ty))
        };
        let field = |offset, bits, content| Field {
            offset,
            stride,
            bits,
            content,
            is_read,
        };
        let mut fields = Vec::new();
        if role == Role::BufferDescriptor && is_read && types.size(ty) == 16 {
            let target = self.pointee((at.object, at.offset), AddressSpace::GLOBAL);
            fields.extend(target.map(|it| field(at.offset, 128, Content::Descriptor(it))));
        } else {
            for (offset, scalar, bits) in scalars(types, ty) {
                let offset = at.offset.wrapping_add(offset);
                fields.push(field(
                    offset,
                    bits,
                    match scalar {
                        Scalar::Pointer(space) if is_read => {
                            Content::Pointer(self.pointee((at.object, offset), space))
                        }
                        _ => Content::Number {
                            scalar,
                            role,
                            range,
                        },
                    },
                ));
            }
        }
        let known = &mut self.objects[at.object].fields;
        const MAX_FIELDS: usize = 2048;
        for field in fields {
            if known.len() < MAX_FIELDS && !known.contains(&field) {
                known.push(field);
            }
        }
    }

    fn follow(&mut self, id: FunctionId, value: Value, notes_accesses: bool) {
        let function = &self.module.functions[id];
        let inst = &function[value];
        let mut first = inst.args.first().map_or(Vec::new(), |&it| self.get(id, it));
        let mut result = Vec::new();
        match inst.op {
            Op::Alloca { .. } if !self.pointers.contains_key(&(id, value)) => {
                result.push(Pointer::to(self.objects.len()));
                self.objects.push(Object::new("", Storage::Variable));
            }
            Op::Offset { stride } => {
                let index = inst.args[1];
                let spare = 128
                    - function[index]
                        .ty
                        .scalar()
                        .map_or(64, |it| self.module.types.bits(it));
                for pointer in &mut first {
                    match function
                        .bits(index)
                        .map(|it| ((it << spare).cast_signed() >> spare) as i64)
                    {
                        Some(index) => {
                            pointer.offset = pointer
                                .offset
                                .wrapping_add(index.wrapping_mul(stride.cast_signed()))
                        }
                        None => {
                            pointer.stride = gcd(
                                pointer.stride,
                                stride.saturating_mul(factor(function, index)),
                            )
                        }
                    }
                }
                result = first;
            }
            Op::Cast(_)
            | Op::Phi(_)
            | Op::Select
            | Op::Freeze
            | Op::Intrinsic(Intrinsic::PtrMask | Intrinsic::ReadFirstLane) => {
                inst.args
                    .iter()
                    .for_each(|&it| merge(&mut result, &self.get(id, it)));
            }
            Op::Call(callee) => {
                for (param, &arg) in self.module.functions[callee].params.iter().zip(&inst.args) {
                    let passed = self.get(id, arg);
                    merge(
                        self.pointers.entry((callee, param.value)).or_default(),
                        &passed,
                    );
                }
            }
            Op::Load(_) => {
                for at in first {
                    if let Type::Scalar(Scalar::Pointer(space)) = inst.ty {
                        self.pointee((at.object, at.offset), space);
                        merge(
                            &mut result,
                            self.held
                                .get(&(at.object, at.offset))
                                .map_or(&[], Vec::as_slice),
                        );
                    }
                    if notes_accesses {
                        self.note_access(at, (id, value), inst.ty, true);
                    }
                }
            }
            Op::Store(_) | Op::Atomic(..) | Op::CompareExchange(_) => {
                let stored = inst.args[1];
                for at in first {
                    if self.objects[at.object].storage == Storage::Variable {
                        let pointers = self.get(id, stored);
                        merge(
                            self.held.entry((at.object, at.offset)).or_default(),
                            &pointers,
                        );
                    } else if notes_accesses {
                        self.note_access(
                            at,
                            (id, stored),
                            function[stored].ty,
                            inst.ty != Type::Void,
                        );
                    }
                }
            }
            _ => {}
        }
        if !result.is_empty() {
            merge(self.pointers.entry((id, value)).or_default(), &result);
        }
    }
}
