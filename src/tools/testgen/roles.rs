//! Finds what each value is used for, by following operands back from where they decide something.

use std::collections::HashMap;

use wavestep_ir::image::ImageOp;
use wavestep_ir::{BinaryOp, Effect, FunctionId, Inst, Intrinsic, Module, Op, Scalar, Type, Value};

use super::inputs::Role;

pub(super) struct Roles(HashMap<(FunctionId, Value), Role>);

/// The role of an instruction's operand, of type `ty` and with this index.
fn demand(inst: &Inst, index: usize, ty: Type) -> Role {
    let is_words = |count| ty == Type::Vector(Scalar::Int(32), count);
    match (&inst.op, index) {
        (Op::Offset { .. } | Op::ExtractElement, 1)
        | (Op::InsertElement, 2)
        | (Op::Alloca { .. }, 0)
        | (Op::Intrinsic(Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset), 2)
        | (Op::Intrinsic(Intrinsic::ReadLane | Intrinsic::WriteLane), 1) => Role::Index,
        (Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr), 1)
        | (Op::Intrinsic(Intrinsic::Ubfe | Intrinsic::Sbfe), 1 | 2) => Role::ShiftCount,
        (&Op::Intrinsic(it), _) if let Some(call) = it.image() => match ty {
            _ if index == 0 && (inst.ty == Type::Void || matches!(call.op, ImageOp::Atomic(_))) => {
                Role::Data
            }
            _ if is_words(8) => Role::Image,
            _ if is_words(4) => Role::Sampler,
            Type::I32 => Role::Index,
            _ => Role::Data,
        },
        (&Op::Intrinsic(it), _) if it.is_of_buffer() && it != Intrinsic::MakeBufferResource => {
            let stores = usize::from(inst.ty == Type::Void);
            match index.checked_sub(it.buffer_atomic().map_or(stores, |it| it.data_operands())) {
                Some(0) => Role::BufferDescriptor,
                Some(_) => Role::ByteOffset,
                None => Role::Data,
            }
        }
        _ => Role::Data,
    }
}

impl Roles {
    pub fn of(module: &Module) -> Self {
        let (mut pending, mut calls) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (id, function) in &module.functions {
            for inst in function.insts().map(|it| &function[it]) {
                for (index, &arg) in inst.args.iter().enumerate() {
                    pending.push((id, arg, demand(inst, index, function[arg].ty)));
                }
                if let Op::Call(callee) = inst.op {
                    calls.entry(callee).or_default().push((id, &inst.args));
                }
            }
        }
        let mut roles = Self(HashMap::new());
        while let Some((id, value, role)) = pending.pop() {
            if role <= roles.get(id, value) {
                continue;
            }
            roles.0.insert((id, value), role);
            let inst = &module.functions[id][value];
            let is_number = role < Role::BufferDescriptor;
            let sources = match inst.op {
                Op::Param(index) => {
                    let callers = calls.get(&id).into_iter().flatten();
                    pending.extend(
                        callers.map(|&(caller, args)| (caller, args[index as usize], role)),
                    );
                    continue;
                }
                Op::Select => &inst.args[1..],
                Op::Phi(_) | Op::Cast(_) | Op::Freeze => &inst.args[..],
                // These give a small number, whatever they take.
                Op::ICmp(_) | Op::FCmp(_) | Op::Binary(BinaryOp::URem) => continue,
                _ if is_number && matches!(inst.op.effect(), Effect::Pure | Effect::CrossLane) => {
                    &inst.args[..]
                }
                _ => continue,
            };
            pending.extend(sources.iter().map(|&it| (id, it, role)));
        }
        roles
    }

    pub fn get(&self, function: FunctionId, value: Value) -> Role {
        self.0.get(&(function, value)).copied().unwrap_or_default()
    }
}
