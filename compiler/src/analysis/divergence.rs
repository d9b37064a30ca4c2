//! Divergence (uniformity) analysis: finds the values that may differ among a wavefront's active lanes.
//!
//! Needs: structured form, in which a value leaves a loop only through a phi.
//! Method: divergence spreads from its sources to their users, and from a condition to the phis
//! after its construct. So a value that is uniform inside a loop is divergent after a divergent exit.

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;
use wavestep_ir::{AddressSpace, Constant, Effect, Function, Intrinsic, Op, Value};

use crate::passes::structurize::{Construct, Region};

/// The instructions that each value affects.
pub type Users = SecondaryMap<Value, SmallVec<[Value; 4]>>;

pub fn users(function: &Function) -> Users {
    let mut users = Users::with_capacity(function.values.len());
    for value in function.insts() {
        function[value]
            .args
            .iter()
            .for_each(|&arg| users[arg].push(value));
    }
    users
}

/// The `seeds`, and all that they reach through users that `passes` accepts.
pub fn spread(
    seeds: impl Iterator<Item = Value>,
    users: &Users,
    passes: impl Fn(Value) -> bool,
) -> EntitySet<Value> {
    let (mut reached, mut work) = (EntitySet::new(), seeds.collect::<Vec<_>>());
    while let Some(value) = work.pop() {
        if reached.insert(value) {
            work.extend(users[value].iter().copied().filter(|&user| passes(user)));
        }
    }
    reached
}

pub fn divergent_values(
    function: &Function,
    region: &Region,
    mut users: Users,
) -> EntitySet<Value> {
    add_control(function, region, &mut users);
    spread(
        function.insts().filter(|&value| is_source(function, value)),
        &users,
        |user| !is_always_uniform(&function[user].op),
    )
}

fn add_control(function: &Function, region: &Region, users: &mut Users) {
    for (before, construct, after) in region.constructs() {
        let (test, inner) = match construct {
            Construct::If(arms) => (before, &arms[..]),
            Construct::Loop(body) => (body.last(), std::slice::from_ref(body)),
        };
        // Lanes for which a phi is undefined may as well see the others' value.
        let mixed = function
            .phis(after)
            .iter()
            .filter(|&&phi| !is_partly_undefined(function, phi));
        if let Some(condition) = function[test].terminator.operand() {
            users[condition].extend(mixed.copied());
        }
        inner
            .iter()
            .for_each(|inner| add_control(function, inner, users));
    }
}

/// Whether `value` is a phi that is undefined on some edge.
pub fn is_partly_undefined(function: &Function, value: Value) -> bool {
    let is_undef = |&arg: &Value| function[arg].op == Op::Constant(Constant::Undef);
    matches!(function[value].op, Op::Phi(_)) && function[value].args.iter().any(is_undef)
}

/// Whether `value` is the same in every lane and at every time, so that it stays uniform even where
/// lanes leave a loop at different turns.
pub fn is_invariant(function: &Function, value: Value) -> bool {
    let (mut seen, mut work) = (EntitySet::new(), vec![value]);
    while let Some(value) = work.pop() {
        let inst = &function[value];
        let is_fixed = match inst.op {
            Op::Constant(_) => true,
            Op::Phi(_) => {
                let is_defined = |&&arg: &&Value| function[arg].op != Op::Constant(Constant::Undef);
                let mut args = inst.args.iter().filter(is_defined);
                args.next().is_none_or(|first| args.all(|arg| arg == first))
            }
            Op::Load(_) => {
                function[inst.args[0]].ty.address_space() == Some(AddressSpace::CONSTANT)
            }
            ref op => op.effect() == Effect::Pure && !is_source(function, value),
        };
        if !is_fixed {
            return false;
        } else if seen.insert(value) {
            work.extend(&inst.args);
        }
    }
    true
}

fn is_source(function: &Function, value: Value) -> bool {
    use Intrinsic as I;
    let inst = &function[value];
    match inst.op {
        Op::Load(_) => matches!(
            function[inst.args[0]].ty.address_space(),
            Some(AddressSpace::PRIVATE | AddressSpace::FLAT)
        ),
        Op::Atomic(..) | Op::CompareExchange(_) => true,
        Op::Intrinsic(
            I::WorkItemIdX | I::WorkItemIdY | I::WorkItemIdZ | I::MbcntLo | I::MbcntHi | I::Swizzle,
        ) => true,
        Op::Intrinsic(intrinsic) if intrinsic.is_graphics() => intrinsic != I::ScalarInput,
        // A descriptor may add the lane's number to the index.
        Op::Intrinsic(intrinsic) => intrinsic != I::ScalarBufferLoad && intrinsic.is_of_buffer(),
        _ => false,
    }
}

pub fn is_always_uniform(op: &Op) -> bool {
    matches!(
        op,
        Op::Intrinsic(Intrinsic::Ballot | Intrinsic::ReadFirstLane | Intrinsic::ReadLane)
    )
}
