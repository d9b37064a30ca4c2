//! Intrinsics on vectors, narrow numbers and pointers.

use smallvec::smallvec;
use wavestep_ir::{
    Abi, AddressSpace, BinaryOp, Flags, FloatPredicate, Inst, IntPredicate, Intrinsic, Scalar, Type,
};

use super::fields::{self, Field, Fields};
use super::memory::Pointee;
use super::{Scalarize, nth, numbers};
use crate::builder::{Expr, Exprs, words_type};
use crate::error::Result;

/// The words that come before the arguments where there is no dispatch packet.
const PREFIX: [Intrinsic; 9] = {
    use Intrinsic as I;
    [
        I::GroupCountX,
        I::GroupCountY,
        I::GroupCountZ,
        I::GlobalSizeX,
        I::GlobalSizeY,
        I::GlobalSizeZ,
        I::LocalSizeX,
        I::LocalSizeY,
        I::LocalSizeZ,
    ]
};

/// `llvm.amdgcn.icmp` numbers its predicates as LLVM does, from here.
const FIRST_INT_PREDICATE: usize = 32;

impl<'b> Scalarize<'_, 'b> {
    pub(super) fn intrinsic(
        &self,
        intrinsic: Intrinsic,
        inst: &Inst,
        args: &[Exprs<'b>],
    ) -> Result<Exprs<'b>> {
        use Intrinsic as I;
        let builder = self.builder;
        let operands: Fields = inst
            .args
            .iter()
            .map(|&arg| self.element(self.source[arg].ty))
            .collect();
        let (results, half) = (self.fields(inst.ty)?, self.element(Type::F16));
        let ballot = |condition| {
            builder
                .intrinsic(I::Ballot, &[condition], Type::I64)
                .resize(results[0].register, false)
        };
        let unpack =
            |words: &[Expr<'b>]| results.iter().map(|field| field.unpack(words, 0)).collect();
        let refusal = || self.unsupported(format_args!("this form of `{}`", intrinsic.name()));
        if let Some(index) = PREFIX.iter().position(|&known| known == intrinsic) {
            return Ok(unpack(&[self.grid_word(index as u64)]));
        }
        if let Some(combine) = reduction(intrinsic, results.first().copied()) {
            return Ok(args
                .iter()
                .flatten()
                .copied()
                .reduce(combine)
                .into_iter()
                .collect());
        }
        Ok(smallvec![match intrinsic {
            I::Memcpy | I::Memmove | I::Memset =>
                return self.transfer(intrinsic, inst, args).map(|()| Exprs::new()),
            I::DispatchPtr | I::QueuePtr | I::KernargSegmentPtr =>
                builder.launch_address(intrinsic),
            I::ImplicitArgPtr => self.argument_bytes(self.arguments.hidden_offset).address,
            I::IsShared => args[0][0]
                .word(1)
                .equals(self.aperture(AddressSpace::LOCAL)),
            I::IsPrivate => args[0][0]
                .word(1)
                .equals(self.aperture(AddressSpace::PRIVATE)),
            I::ConvertFromFp16 => results[0].round(half.to_float(args[0][0])),
            I::ConvertToFp16 => half.round(args[0][0]),
            I::Ballot => ballot(args[0][0]),
            I::ICmpMask => {
                let index = args[2][0]
                    .bits()
                    .and_then(|number| (number as usize).checked_sub(FIRST_INT_PREDICATE));
                let &predicate = index
                    .and_then(|index| IntPredicate::ALL.get(index))
                    .ok_or_else(refusal)?;
                ballot(numbers::compare(
                    predicate,
                    operands[0],
                    args[0][0],
                    args[1][0],
                ))
            }
            I::FCmpMask => {
                let &predicate = args[2][0]
                    .bits()
                    .and_then(|index| FloatPredicate::ALL.get(index as usize))
                    .ok_or_else(refusal)?;
                ballot(
                    operands[0]
                        .to_float(args[0][0])
                        .fcmp(predicate, operands[0].to_float(args[1][0])),
                )
            }
            I::ReadFirstLane | I::ReadLane | I::WriteLane => {
                // The second operand is the lane, and the others have the result's type.
                let words = |(index, leaves): (usize, &Exprs<'b>)| {
                    if index == 1 {
                        leaves.clone()
                    } else {
                        fields::pack(builder, &results, leaves).into()
                    }
                };
                let args: Vec<Exprs> = args.iter().enumerate().map(words).collect();
                let words: Exprs = (0..args[0].len())
                    .map(|index| builder.intrinsic(intrinsic, &nth(&args, index), Type::I32))
                    .collect();
                return Ok(unpack(&words));
            }
            I::PackHalves | I::PackSNorm | I::PackUNorm | I::PackI16 | I::PackU16 =>
                return Ok(unpack(&[builder
                    .intrinsic(intrinsic, &nth(args, 0), inst.ty)
                    .word(0)])),
            I::MakeBufferResource => {
                let [base, stride, records, flags] = nth(args, 0)[..] else {
                    return Err(refusal());
                };
                let words = [
                    base.word(0),
                    base.word(1) & 0xffff | stride << 16,
                    records.word(0),
                    flags,
                ];
                return Ok(unpack(&words));
            }
            I::MulU24 | I::MulI24 if inst.ty == Type::I64 => {
                let factor = |index: usize| {
                    args[index][0]
                        .extend_from(24, intrinsic == I::MulI24)
                        .resize(Type::I64, true)
                };
                factor(0) * factor(1)
            }
            _ if intrinsic.loads_format() && (results[0].bits != 32 || results.len() > 4) =>
                return Err(refusal()),
            _ if intrinsic.stores_format() && (operands[0].bits != 32 || args[0].len() > 4) =>
                return Err(refusal()),
            I::Ubfe | I::Sbfe if inst.ty != Type::I32 => return Err(refusal()),
            _ if intrinsic.is_of_buffer() => return self.buffer_intrinsic(intrinsic, inst, args),
            _ if intrinsic.is_graphics() => return self.graphics(intrinsic, inst, args),
            _ if operands.is_empty() => {
                let result = builder.intrinsic(intrinsic, &[], inst.ty);
                return Ok(results.iter().map(|_| result).collect());
            }
            _ => return Ok(self.each_element(intrinsic, inst, &operands, &results, args)),
        }])
    }

    /// One word of [`PREFIX`], which a dispatch packet holds in another form.
    fn grid_word(&self, index: u64) -> Expr<'b> {
        if matches!(self.module.abi, Abi::Bare | Abi::R600) {
            return self.argument_bytes(index * 4).load(4)[0];
        }
        let packet = self.builder.launch_address(Intrinsic::DispatchPtr);
        let (packet, axis) = (
            Pointee::aligned(packet, AddressSpace::CONSTANT, 4),
            index % 3,
        );
        let group = packet.at(4 + 2 * axis).load(2)[0];
        let grid = packet.at(12 + 4 * axis).load(4)[0];
        match index / 3 {
            0 => (grid - 1) / group + 1,
            1 => grid,
            _ => group,
        }
    }

    fn each_element(
        &self,
        intrinsic: Intrinsic,
        inst: &Inst,
        operands: &[Field],
        results: &[Field],
        args: &[Exprs<'b>],
    ) -> Exprs<'b> {
        // Where the result is a pair, its first member has the operand's type.
        let last = results.last().copied().unwrap_or(operands[0]);
        let lower = |index| {
            let args = nth(args, index);
            if operands[0].scalar.is_float() {
                return numbers::float_intrinsic(intrinsic, operands, last, inst.flags, &args);
            }
            let unchanged = || smallvec![self.builder.intrinsic(intrinsic, &args, inst.ty)];
            numbers::integer_intrinsic(intrinsic, operands[0], last, &args)
                .unwrap_or_else(unchanged)
        };
        let rows: Vec<Exprs> = (0..args[0].len()).map(lower).collect();
        (0..results.len() / rows.len())
            .flat_map(|member| rows.iter().map(move |row| row[member]))
            .collect()
    }

    /// The descriptor and the data become runs of words, or a byte or short.
    fn buffer_intrinsic(
        &self,
        intrinsic: Intrinsic,
        inst: &Inst,
        args: &[Exprs<'b>],
    ) -> Result<Exprs<'b>> {
        let builder = self.builder;
        let carrier = |ty: Type| match self.module.types.store_size(ty) {
            0 => Ok(Type::Void),
            bytes @ (1 | 2 | 8) => Ok(Type::int(bytes as u8 * 8)),
            bytes if bytes % 4 == 0 && bytes <= 64 => Ok(words_type(bytes as usize / 4)),
            bytes => Err(self.unsupported(format_args!("`{}` of {bytes} bytes", intrinsic.name()))),
        };
        let mut operands = Exprs::new();
        for (&arg, leaves) in inst.args.iter().zip(args) {
            let ty = self.source[arg].ty;
            let words = fields::pack(builder, &self.fields(ty)?, leaves);
            operands.push(match carrier(ty)? {
                narrow @ Type::Scalar(Scalar::Int(..32)) => {
                    words[0].cast(wavestep_ir::CastOp::Trunc, narrow)
                }
                wide => builder.join(&words, wide),
            });
        }
        let result = builder.intrinsic(intrinsic, &operands, carrier(inst.ty)?);
        let words = if (1..32).contains(&result.width()) {
            smallvec![result.cast(wavestep_ir::CastOp::ZExt, Type::I32)]
        } else {
            result.words()
        };
        Ok(self
            .fields(inst.ty)?
            .iter()
            .map(|field| field.unpack(&words, 0))
            .collect())
    }
}

/// How a vector reduction combines two elements.
fn reduction<'b>(
    intrinsic: Intrinsic,
    field: Option<Field>,
) -> Option<impl Fn(Expr<'b>, Expr<'b>) -> Expr<'b>> {
    use Intrinsic as I;
    enum Step {
        Binary(BinaryOp),
        Pick(IntPredicate),
        Float(Intrinsic),
    }
    let step = match intrinsic {
        I::ReduceAdd => Step::Binary(BinaryOp::Add),
        I::ReduceMul => Step::Binary(BinaryOp::Mul),
        I::ReduceAnd => Step::Binary(BinaryOp::And),
        I::ReduceOr => Step::Binary(BinaryOp::Or),
        I::ReduceXor => Step::Binary(BinaryOp::Xor),
        I::ReduceFAdd => Step::Binary(BinaryOp::FAdd),
        I::ReduceFMul => Step::Binary(BinaryOp::FMul),
        I::ReduceSMax => Step::Pick(IntPredicate::Sgt),
        I::ReduceSMin => Step::Pick(IntPredicate::Slt),
        I::ReduceUMax => Step::Pick(IntPredicate::Ugt),
        I::ReduceUMin => Step::Pick(IntPredicate::Ult),
        I::ReduceFMax => Step::Float(I::MaxNum),
        I::ReduceFMin => Step::Float(I::MinNum),
        I::ReduceFMaximum => Step::Float(I::Maximum),
        I::ReduceFMinimum => Step::Float(I::Minimum),
        _ => return None,
    };
    let field = field?;
    Some(move |x, y| match step {
        Step::Binary(op) => numbers::binary(op, field, Flags::default(), x, y),
        Step::Pick(predicate) => numbers::compare(predicate, field, x, y).select(x, y),
        Step::Float(intrinsic) => field.round(field.to_float(x).with(intrinsic, field.to_float(y))),
    })
}
