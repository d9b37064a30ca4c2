//! Turns a product and the one sum that uses it into `llvm.fmuladd`, where both say `contract`.
//!
//! This runs before any expansion, whose exact steps must not be fused.

use cranelift_entity::SecondaryMap;
use wavestep_ir::{BinaryOp, Function, Inst, Intrinsic, Op, Value};

pub fn contract(function: &mut Function) {
    let mut uses = SecondaryMap::<Value, u32>::new();
    for value in function.insts() {
        function[value].args.iter().for_each(|&arg| uses[arg] += 1);
    }
    // A product in another block may run less often than the sum.
    let mut homes = SecondaryMap::new();
    for block in function.blocks.keys() {
        for value in std::mem::take(&mut function[block].insts) {
            homes[value] = Some(block);
            let is_product = |&arg: &Value| {
                let inst = &function[arg];
                inst.op == Op::Binary(BinaryOp::FMul)
                    && inst.flags.contract
                    && uses[arg] == 1
                    && homes[arg] == Some(block)
            };
            let sum = &function[value];
            if let Op::Binary(op @ (BinaryOp::FAdd | BinaryOp::FSub)) = sum.op
                && sum.flags.contract
                && let Some(side) = sum.args.iter().position(is_product)
            {
                let (product, ty) = (&function[sum.args[side]], sum.ty);
                let mut args = [product.args[0], product.args[1], sum.args[1 - side]];
                if op == BinaryOp::FSub {
                    let negated = &mut args[if side == 0 { 2 } else { 0 }];
                    *negated = function.append(block, Inst::new(Op::FNeg, &[*negated], ty));
                }
                function[value].op = Op::Intrinsic(Intrinsic::FMulAdd);
                function[value].args = args.into_iter().collect();
            }
            function[block].insts.push(value);
        }
    }
}
