//! What selection must know of a value before it has seen all of its operands or users.

use cranelift_entity::{EntitySet, SecondaryMap};
use wavestep_ir::{
    AddressSpace, BinaryOp, Block, CastOp, Effect, Function, Intrinsic, Op, Scalar, Type, Value,
};

use super::Setting;
use crate::analysis::divergence::{
    Users, divergent_values, is_always_uniform, is_invariant, is_partly_undefined, spread, users,
};
use crate::builder::Known;
use crate::passes::structurize::{Construct, Structured};

pub struct Analysis<'a> {
    function: &'a Function,
    known: &'a SecondaryMap<Value, Known>,
    pub users: Users,
    pub homes: SecondaryMap<Value, Block>,
    pub divergent: EntitySet<Value>,
    /// What is expected to be in VGPRs. Only a phi is bound by it.
    pub in_vgprs: EntitySet<Value>,
    /// The loads that may go through the scalar cache, given an address in SGPRs.
    pub scalar_loads: EntitySet<Value>,
    /// Whether M0 must bound local memory.
    pub needs_m0: bool,
    pub has_flat: bool,
}

impl<'a> Analysis<'a> {
    pub fn new(setting: Setting, structured: &'a Structured) -> Self {
        let function = &structured.function;
        let users = users(function);
        let divergent = divergent_values(function, &structured.region, users.clone());
        let scalar_loads = scalar_loads(setting, structured);
        let needs_vgprs = |&value: &Value| {
            function[value].ty != Type::BOOL
                && (divergent.contains(value)
                    || !has_scalar_form(function, value) && !scalar_loads.contains(value))
        };
        // A VGPR would hold such a phi only in the lanes that defined it, and any lane may be read.
        let is_shared =
            |value: Value| is_partly_undefined(function, value) && !divergent.contains(value);
        let passes = |user: Value| {
            function[user].ty != Type::BOOL
                && !is_always_uniform(&function[user].op)
                && !is_shared(user)
        };
        let in_vgprs = spread(function.insts().filter(needs_vgprs), &users, passes);
        let mut homes = SecondaryMap::with_default(function.entry());
        for (block, data) in &function.blocks {
            data.insts.iter().for_each(|&value| homes[value] = block);
        }
        let accesses = |space| {
            function
                .insts()
                .any(|value| accessed_space(function, value) == Some(space))
        };
        let has_flat = accesses(AddressSpace::FLAT);
        let needs_m0 = has_flat || accesses(AddressSpace::LOCAL);
        Self {
            function,
            known: &structured.known,
            users,
            homes,
            divergent,
            in_vgprs,
            scalar_loads,
            needs_m0,
            has_flat,
        }
    }

    /// Whether any active lane can give `value` for all of them.
    pub fn is_uniform(&self, value: Value) -> bool {
        !self.divergent.contains(value) || is_invariant(self.function, value)
    }

    pub fn known(&self, value: Value) -> Known {
        self.function
            .bits(value)
            .map_or(self.known[value], |bits| Known::constant(bits, 32))
    }

    /// The bits that may be set in a word.
    pub fn possible(&self, value: Value) -> u32 {
        self.known(value).possible(32) as u32
    }
}

pub fn accessed_space(function: &Function, value: Value) -> Option<AddressSpace> {
    function[value]
        .op
        .access()
        .and_then(|_| function[function[value].args[0]].ty.address_space())
}

/// The scalar cache does not see vector stores, so global memory is read through it only before the first.
fn scalar_loads(setting: Setting, structured: &Structured) -> EntitySet<Value> {
    let function = &structured.function;
    let may_write = |value: Value| {
        let is_elsewhere = matches!(
            accessed_space(function, value),
            Some(AddressSpace::LOCAL | AddressSpace::PRIVATE)
        );
        function[value].op.effect() == Effect::Writes && !is_elsewhere
    };
    let mut writer = function
        .blocks
        .iter()
        .find(|(_, data)| data.insts.iter().any(|&value| may_write(value)))
        .map(|(block, _)| block);
    // A write in a loop also comes before the loads of the next turn.
    let (mut region, mut loop_start) = (&structured.region, None);
    while let Some(block) = writer
        && let Some((_, construct, _)) = region
            .constructs()
            .find(|&(before, _, after)| before < block && block < after)
    {
        match construct {
            Construct::If(arms) => region = &arms[usize::from(block >= arms[1].first)],
            Construct::Loop(body) => (loop_start, writer) = (Some(body.first), None),
        }
    }
    let (mut loads, mut is_unwritten) = (EntitySet::new(), setting.optimize);
    for (block, data) in &function.blocks {
        is_unwritten &= loop_start != Some(block);
        for &value in &data.insts {
            is_unwritten &= !may_write(value);
            let inst = &function[value];
            let is_words = matches!(inst.op, Op::Load(access) if access.is_plain())
                && setting.types.store_size(inst.ty) >= 4;
            match accessed_space(function, value) {
                Some(AddressSpace::CONSTANT) if is_words => drop(loads.insert(value)),
                Some(AddressSpace::GLOBAL) if is_words && is_unwritten => drop(loads.insert(value)),
                _ => {}
            }
        }
    }
    loads
}

fn has_scalar_form(function: &Function, value: Value) -> bool {
    use Intrinsic as I;
    let inst = &function[value];
    match inst.op {
        Op::Binary(BinaryOp::Mul) => inst.ty == Type::I32,
        Op::Binary(_) => !inst.ty.scalar().is_some_and(Scalar::is_float),
        Op::Cast(op) => matches!(
            op,
            CastOp::Bitcast | CastOp::IntToPtr | CastOp::PtrToInt | CastOp::Trunc | CastOp::ZExt
        ),
        Op::Phi(_) | Op::Join | Op::Word(_) | Op::Select | Op::FNeg => true,
        Op::Intrinsic(intrinsic) => {
            inst.args.is_empty()
                || is_always_uniform(&inst.op)
                || matches!(
                    intrinsic,
                    I::Fabs
                        | I::Abs
                        | I::Fshr
                        | I::Ctlz
                        | I::Cttz
                        | I::Ctpop
                        | I::ScalarBufferLoad
                        | I::ScalarInput
                )
                || super::intrinsics::scalar_opcode(intrinsic).is_some()
        }
        _ => false,
    }
}
