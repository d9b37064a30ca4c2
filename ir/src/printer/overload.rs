//! The full name of an intrinsic, which spells some of its types.

use crate::{Abi, Intrinsic as I, Module, Scalar, Type};

fn mangle(ty: Type) -> String {
    match ty {
        Type::Scalar(Scalar::Int(bits)) => format!("i{bits}"),
        Type::Scalar(Scalar::Half) => "f16".into(),
        Type::Scalar(Scalar::Float) => "f32".into(),
        Type::Scalar(Scalar::Double) => "f64".into(),
        Type::Scalar(Scalar::Pointer(space)) => format!("p{}", space.0),
        Type::Vector(scalar, count) => format!("v{count}{}", mangle(Type::Scalar(scalar))),
        Type::Void | Type::Aggregate(_) => "void".into(),
    }
}

/// The name that R600 has for one of the `amdgcn` intrinsics.
fn r600_name(intrinsic: I) -> Option<&'static str> {
    Some(match intrinsic {
        I::WorkItemIdX => "llvm.r600.read.tidig.x",
        I::WorkItemIdY => "llvm.r600.read.tidig.y",
        I::WorkItemIdZ => "llvm.r600.read.tidig.z",
        I::WorkGroupIdX => "llvm.r600.read.tgid.x",
        I::WorkGroupIdY => "llvm.r600.read.tgid.y",
        I::WorkGroupIdZ => "llvm.r600.read.tgid.z",
        I::Barrier => "llvm.r600.group.barrier",
        I::ImplicitArgPtr => "llvm.r600.implicitarg.ptr",
        I::Rsq => "llvm.r600.recipsqrt.ieee",
        I::RsqClamp => "llvm.r600.recipsqrt.clamped",
        _ => return None,
    })
}

pub(super) fn full_name(module: &Module, intrinsic: I, args: &[Type], ty: Type) -> String {
    let arg = |index: usize| args.get(index).copied().unwrap_or(Type::Void);
    let spelled = match intrinsic {
        I::SCmp
        | I::UCmp
        | I::LRound
        | I::LLRound
        | I::LRint
        | I::LLRint
        | I::FpToSiSat
        | I::FpToUiSat
        | I::ICmpMask
        | I::FCmpMask
        | I::FrexpExp => vec![ty, arg(0)],
        I::PtrMask | I::Ldexp | I::Powi => vec![ty, arg(1)],
        I::Frexp => vec![arg(0), module.types.member_at(ty, &[1]).unwrap_or(ty)],
        I::Memcpy | I::Memmove => vec![arg(0), arg(1), arg(2)],
        I::Memset => vec![arg(0), arg(2)],
        I::ReduceFAdd | I::ReduceFMul => vec![arg(1)],
        I::Export | I::ExportPacked => vec![arg(2)],
        I::Image(call) if let Some(it) = call.operands(args) => {
            let texel = it.data.first().unwrap_or(&ty);
            let numbers = [it.bias.first(), it.gradients.first(), it.address.last()];
            [texel]
                .into_iter()
                .chain(numbers.into_iter().flatten())
                .copied()
                .collect()
        }
        I::SAddOverflow
        | I::UAddOverflow
        | I::SSubOverflow
        | I::USubOverflow
        | I::SMulOverflow
        | I::UMulOverflow
        | I::IsFpClass
        | I::ConvertToFp16
        | I::RawBufferStore
        | I::StructBufferStore
        | I::RawBufferStoreFormat
        | I::StructBufferStoreFormat
        | I::MakeBufferResource => vec![arg(0)],
        _ if intrinsic.name().starts_with("llvm.vector.reduce") => vec![arg(0)],
        I::InterpP1
        | I::InterpP2
        | I::InterpMov
        | I::IsShared
        | I::IsPrivate
        | I::Swizzle
        | I::MbcntLo
        | I::MbcntHi
        | I::FMulLegacy
        | I::PackHalves
        | I::PackSNorm
        | I::PackUNorm
        | I::PackI16
        | I::PackU16
        | I::CubeFace
        | I::CubeS
        | I::CubeT
        | I::CubeMajorAxis
        | I::AlignByte
        | I::MulHiU24
        | I::MulHiI24
        | I::Lerp
        | I::SadU8
        | I::SadHiU8
        | I::MaskedSadU8
        | I::SadU16 => vec![],
        _ if args.is_empty() || ty == Type::Void => vec![],
        _ => vec![ty],
    };
    let name = r600_name(intrinsic).filter(|_| module.abi == Abi::R600);
    let name = name.unwrap_or(intrinsic.name()).to_owned();
    spelled
        .into_iter()
        .fold(name, |name, ty| format!("{name}.{}", mangle(ty)))
}
