//! Says which operations the R600 family has, and how each of the others is spelled out.

use wavestep_ir::{
    AddressSpace, BinaryOp, CastOp, Denormals, Function, Intrinsic, Op, Type, Value,
};
use wavestep_isa::r600::AluOp;
use wavestep_isa::{Chip, Generation};

use crate::builder::{Builder, Expr, Legalizer, Request};
use crate::error::{CompileError, Result};
use crate::expand::{self, bits, cube, integer, soft_float, wide};
use crate::predicate::is_clamp;

pub struct R600Legalizer {
    pub chip: Chip,
    pub strict_fp: bool,
}

impl Legalizer for R600Legalizer {
    fn expand<'b>(&self, builder: &'b Builder<'b>, request: &Request<'_, 'b>) -> Option<Expr<'b>> {
        use BinaryOp::{FDiv, Mul};
        use Intrinsic as I;
        use wavestep_ir::FloatPredicate::Uno;
        let (args, x) = (request.args, *request.args.first()?);
        Some(match *request.op {
            _ if let Some(expanded) = expand::common(builder, request, self.strict_fp) => expanded,
            _ if self.chip.generation() < Generation::Evergreen
                && let Some(expanded) = before_evergreen(request, x) =>
            {
                expanded
            }
            Op::Binary(FDiv) => soft_float::divide(x, args[1]),
            Op::Binary(Mul) if x.width() == 64 && wide::is_widening(x, args[1]) => return None,
            Op::Binary(op) if x.width() == 64 => wide::binary(op, x, args[1]),
            Op::ICmp(predicate) if x.width() == 64 => wide::compare(predicate, x, args[1]),
            Op::ExtractElement => integer::pick(&x.words(), args[1]),
            Op::InsertElement => integer::replace(x, args[1], args[2]),
            Op::Intrinsic(I::Abs) => x.with(I::SMax, -x),
            Op::Intrinsic(I::FMulAdd) => {
                let mode = builder.denormals(x.ty());
                if mode.flush_inputs && mode.flush_outputs && !self.strict_fp {
                    builder.intrinsic(I::FMadFtz, args, x.ty())
                } else if self.strict_fp || AluOp::Fma.unit(self.chip).is_some() {
                    x.fma(args[1], args[2])
                } else {
                    x * args[1] + args[2]
                }
            }
            Op::Intrinsic(I::Fma) if AluOp::Fma.unit(self.chip).is_none() => {
                soft_float::fma(x, args[1], args[2])
            }
            Op::Intrinsic(I::FMed3)
                if !is_clamp(&builder.function(), &[x.id, args[1].id, args[2].id]) =>
            {
                let [low, high] = [I::MinNum, I::MaxNum].map(|it| x.with(it, args[1]));
                let has_nan = x.fcmp(Uno, args[1]) | args[2].fcmp(Uno, args[2]);
                has_nan.select(
                    low.with(I::MinNum, args[2]),
                    low.with(I::MaxNum, high.with(I::MinNum, args[2])),
                )
            }
            Op::Intrinsic(part @ (I::CubeFace | I::CubeS | I::CubeT | I::CubeMajorAxis)) => {
                cube::project(part, [x, args[1], args[2]])
            }
            Op::Intrinsic(I::Ldexp) => soft_float::ldexp(x, args[1]),
            Op::Intrinsic(I::FrexpMant) => soft_float::frexp(x).0,
            Op::Intrinsic(I::FrexpExp) => soft_float::frexp(x).1,
            Op::Intrinsic(I::IsFpClass) => soft_float::is_class(x, args[1].bits()? as u32),
            _ => return None,
        })
    }
}

/// R600 and R700 have no opcodes for fields of bits, or for halves.
fn before_evergreen<'b>(request: &Request<'_, 'b>, x: Expr<'b>) -> Option<Expr<'b>> {
    use Intrinsic as I;
    let args = request.args;
    Some(match (request.op, x.ty()) {
        (Op::Intrinsic(I::BitReverse), Type::I32) => bits::reverse(x),
        (Op::Intrinsic(I::Ctpop), Type::I32) => bits::count_ones(x),
        (Op::Intrinsic(I::Ctlz), Type::I32) => bits::leading_zeros(x),
        (Op::Intrinsic(I::Cttz), Type::I32) => bits::trailing_zeros(x),
        (Op::Intrinsic(I::Fshr), Type::I32) => {
            integer::funnel_shift(false, x, args[1], args[2], 32)
        }
        (Op::Cast(CastOp::FpExt), Type::F16) => {
            soft_float::from_half(x.to_bits().cast(CastOp::ZExt, Type::I32))
        }
        (Op::Cast(CastOp::FpTrunc), Type::F32) => soft_float::to_half(x)
            .cast(CastOp::Trunc, Type::int(16))
            .bitcast(Type::F16),
        _ => return None,
    })
}

/// Refuses arithmetic on floats in a mode that keeps denormals, where the chip would flush them.
pub fn refuse_denormals(function: &Function, chip: Chip) -> Result<()> {
    if chip.can_keep_denormals() || function.denormals_f32 == Denormals::FLUSHED {
        return Ok(());
    }
    let mut insts = function.insts().map(|value| &function[value]);
    let arithmetic = insts.find(|inst| {
        let computes = match inst.op {
            Op::Intrinsic(intrinsic) => !matches!(intrinsic, Intrinsic::Export | Intrinsic::Fabs),
            Op::Binary(_) | Op::FCmp(_) => true,
            _ => false,
        };
        computes && inst.args.iter().any(|&arg| function[arg].ty == Type::F32)
    });
    arithmetic.map_or(Ok(()), |inst| {
        let what = format_args!("a float mode that keeps denormals on {chip}, which flushes them");
        Err(CompileError::unsupported(what, inst.location))
    })
}

/// Refuses what the family has no means for. A double may be moved, as its two words.
pub fn refuse_missing(function: &Function) -> Result<()> {
    let missing = |value: Value| {
        let inst = &function[value];
        let mut types = inst.args.iter().map(|&arg| function[arg].ty);
        let has_double = inst.ty == Type::F64 || types.clone().any(|ty| ty == Type::F64);
        let is_flat = |ty: Type| ty.address_space() == Some(AddressSpace::FLAT);
        match inst.op {
            Op::Join | Op::Word(_) | Op::Select => None,
            _ if has_double => Some("arithmetic on `double`"),
            _ if inst.op.access()?.atomic.is_some()
                && (inst.ty == Type::I64 || types.clone().any(|ty| ty == Type::I64)) =>
            {
                Some("64-bit atomics")
            }
            _ => types.next().is_some_and(is_flat).then_some("flat pointers"),
        }
    };
    refuse_first(function, missing)
}

/// Refuses the first instruction of which `missing` names something.
pub fn refuse_first(
    function: &Function,
    missing: impl Fn(Value) -> Option<&'static str>,
) -> Result<()> {
    match (function.insts()).find_map(|value| Some((missing(value)?, function[value].location))) {
        Some((what, location)) => Err(CompileError::unsupported(
            format_args!("{what} on the R600 family"),
            location,
        )),
        None => Ok(()),
    }
}
