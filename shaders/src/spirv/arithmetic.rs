//! The core instructions that work on each scalar alone.

use spirv::{Decoration, FPRoundingMode, Op};
use wavestep_ir::{
    BinaryOp as B, CastOp, FloatPredicate as F, IntPredicate as P, Intrinsic as I, Type, Value,
};

use super::binary::Instruction;
use super::{Lowering, Result, malformed, unsupported};
use crate::Stage;
use crate::emit::{MathFunction as M, each, width};

fn binary_op(op: Op) -> Option<B> {
    Some(match op {
        Op::IAdd => B::Add,
        Op::ISub => B::Sub,
        Op::IMul => B::Mul,
        Op::FAdd => B::FAdd,
        Op::FSub => B::FSub,
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => B::FMul,
        Op::BitwiseAnd | Op::LogicalAnd => B::And,
        Op::BitwiseOr | Op::LogicalOr => B::Or,
        Op::BitwiseXor => B::Xor,
        _ => return None,
    })
}

fn integer_predicate(op: Op) -> Option<P> {
    Some(match op {
        Op::IEqual | Op::LogicalEqual => P::Eq,
        Op::INotEqual | Op::LogicalNotEqual => P::Ne,
        Op::ULessThan => P::Ult,
        Op::ULessThanEqual => P::Ule,
        Op::UGreaterThan => P::Ugt,
        Op::UGreaterThanEqual => P::Uge,
        Op::SLessThan => P::Slt,
        Op::SLessThanEqual => P::Sle,
        Op::SGreaterThan => P::Sgt,
        Op::SGreaterThanEqual => P::Sge,
        _ => return None,
    })
}

fn float_predicate(op: Op) -> Option<F> {
    Some(match op {
        Op::FOrdEqual => F::Oeq,
        Op::FOrdNotEqual => F::One,
        Op::FOrdLessThan => F::Olt,
        Op::FOrdLessThanEqual => F::Ole,
        Op::FOrdGreaterThan => F::Ogt,
        Op::FOrdGreaterThanEqual => F::Oge,
        Op::FUnordEqual => F::Ueq,
        Op::FUnordNotEqual => F::Une,
        Op::FUnordLessThan => F::Ult,
        Op::FUnordLessThanEqual => F::Ule,
        Op::FUnordGreaterThan => F::Ugt,
        Op::FUnordGreaterThanEqual => F::Uge,
        _ => return None,
    })
}

impl Lowering<'_, '_> {
    pub(super) fn arithmetic(&mut self, instruction: &Instruction) -> Result<Vec<Value>> {
        let op = instruction.op;
        // Only then are its operands known to be values.
        let is_known = [
            Op::ConvertFToU as u32..=Op::QuantizeToF16 as u32,
            Op::SNegate as u32..=Op::FwidthCoarse as u32,
        ];
        if !is_known.iter().any(|it| it.contains(&(op as u32))) {
            return unsupported(format!("`Op{op:?}`"));
        }
        let rounding = self
            .binary
            .decoration(instruction.id, None, Decoration::FPRoundingMode);
        if rounding.is_some_and(|it| it != FPRoundingMode::RTE as u32) {
            return unsupported("a conversion that does not round to nearest");
        } else if (Op::DPdx as u32..=Op::FwidthCoarse as u32).contains(&(op as u32))
            && self.shader.stage != Stage::Fragment
        {
            return unsupported("derivatives outside a fragment shader");
        }
        let ty = self.result_types(instruction)?[0];
        let operands = instruction.operands.iter().map(|&it| self.scalars_of(it));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let Some(count) = operands.first().map(Vec::len) else {
            return malformed("it has no operand");
        };
        if let (Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended, [x, y]) =
            (op, &operands[..])
        {
            let halves =
                [0, 1].map(|half| each([x, y], |[x, y]| self.extended_result(op, x, y, half)));
            return Ok(halves.concat());
        }
        let one = |at: usize| {
            let args: Vec<_> = operands.iter().map(|it| it[at % it.len()]).collect();
            let value = self.of_scalars(op, &args, ty);
            value.map_or_else(|| unsupported(format!("`Op{op:?}`")), Ok)
        };
        (0..count).map(one).collect()
    }

    /// The low half of a result of twice the width, or its high half.
    fn extended_result(&self, op: Op, x: Value, y: Value, half: u32) -> Value {
        let (code, ty) = (&self.shader.code, self.shader.code.ty(x));
        let carry = |a, b| code.cast(CastOp::ZExt, code.icmp(P::Ult, a, b), ty);
        match (op, half) {
            (Op::IAddCarry, 0) => code.add(x, y),
            (Op::IAddCarry, _) => carry(code.add(x, y), x),
            (Op::ISubBorrow, 0) => code.sub(x, y),
            (Op::ISubBorrow, _) => carry(x, y),
            (_, 0) => code.mul(x, y),
            _ => {
                let wide = Type::int(2 * width(ty) as u8);
                let [x, y] = [x, y].map(|it| code.resize(it, wide, op == Op::SMulExtended));
                let high = code.binary(B::LShr, code.mul(x, y), code.bits(wide, width(ty).into()));
                code.resize(high, ty, false)
            }
        }
    }

    /// `ty` is the result's.
    fn of_scalars(&self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        let (shader, code) = (&self.shader, &self.shader.code);
        let (x, y) = (args[0], args[args.len().min(2) - 1]);
        // What is undefined gives the hardware's result, but a binary may give any other.
        let shift = |op| {
            let count = code.resize(y, ty, false);
            let risky = code.binary(op, x, count);
            if code.bits_of(count).is_some_and(|it| it < width(ty)) {
                return risky;
            }
            let wrapped = code.binary(B::And, count, code.bits(ty, u64::from(width(ty)) - 1));
            code.poison_like(risky, code.binary(op, x, wrapped))
        };
        let truncate = |op, saturating| match (code.ty(x), ty) {
            (Type::F32, Type::I32) => {
                code.poison_like(code.cast(op, x, ty), code.call(saturating, &[x], ty))
            }
            _ => code.cast(op, x, ty),
        };
        let divide = |is_signed, wants_remainder| {
            let (result, is_undefined) = shader.divide_integers(x, y, is_signed, wants_remainder);
            is_undefined.map_or(result, |it| code.poison_if(it, result))
        };
        let bit_function = |function, is_signed| {
            let args: Vec<_> = args
                .iter()
                .map(|&it| code.resize(it, code.ty(x), false))
                .collect();
            Some(code.resize(
                shader.integer_function(function, &args, is_signed)?,
                ty,
                false,
            ))
        };
        let derivative = |is_vertical, is_fine| shader.derivative(x, is_vertical, is_fine);
        Some(match op {
            _ if let Some(op) = binary_op(op) => code.binary(op, x, y),
            _ if let Some(predicate) = integer_predicate(op) => code.icmp(predicate, x, y),
            _ if let Some(predicate) = float_predicate(op) => code.fcmp(predicate, x, y),
            Op::SNegate | Op::FNegate => code.negate(x),
            Op::Not | Op::LogicalNot => code.not(x),
            Op::FDiv => shader.divide(x, y),
            Op::FRem => shader.remainder(x, y, I::Trunc),
            Op::FMod => shader.remainder(x, y, I::Floor),
            Op::UDiv | Op::SDiv => divide(op == Op::SDiv, false),
            Op::UMod | Op::SRem => divide(op == Op::SRem, true),
            // Its sign is the divisor's.
            Op::SMod => {
                let (rest, zero) = (divide(true, true), code.integer_like(x, 0));
                let is_opposed = code.icmp(P::Slt, code.binary(B::Xor, rest, y), zero);
                let is_short = code.binary(B::And, is_opposed, code.icmp(P::Ne, rest, zero));
                code.select(is_short, code.add(rest, y), rest)
            }
            Op::ShiftLeftLogical => shift(B::Shl),
            Op::ShiftRightLogical => shift(B::LShr),
            Op::ShiftRightArithmetic => shift(B::AShr),
            Op::BitFieldInsert if args.len() == 4 => bit_function(M::InsertBits, false)?,
            Op::BitFieldSExtract | Op::BitFieldUExtract if args.len() == 3 => {
                bit_function(M::ExtractBits, op == Op::BitFieldSExtract)?
            }
            Op::BitReverse => bit_function(M::ReverseBits, false)?,
            Op::BitCount => bit_function(M::CountOneBits, false)?,
            Op::IsNan => code.fcmp(F::Uno, x, x),
            Op::IsInf => code.fcmp(
                F::Oeq,
                code.apply(I::Fabs, &[x]),
                code.float_like(x, f64::INFINITY),
            ),
            Op::ConvertFToS => truncate(CastOp::FpToSi, I::FpToSiSat),
            Op::ConvertFToU => truncate(CastOp::FpToUi, I::FpToUiSat),
            Op::ConvertSToF => code.cast(CastOp::SiToFp, x, ty),
            Op::ConvertUToF => code.cast(CastOp::UiToFp, x, ty),
            Op::UConvert | Op::SConvert => code.resize(x, ty, op == Op::SConvert),
            Op::FConvert => code.resize(x, ty, false),
            Op::QuantizeToF16 => shader.float_function(M::QuantizeToF16, &[x])?,
            Op::DPdx | Op::DPdxCoarse | Op::DPdxFine => derivative(false, op == Op::DPdxFine),
            Op::DPdy | Op::DPdyCoarse | Op::DPdyFine => derivative(true, op == Op::DPdyFine),
            Op::Fwidth | Op::FwidthCoarse | Op::FwidthFine => {
                shader.width_of(x, op == Op::FwidthFine)
            }
            _ => return None,
        })
    }
}
