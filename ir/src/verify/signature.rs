//! The types that each intrinsic takes and gives.

use super::typing::{fields, is_flagged, is_float, is_int, is_one_int, is_one_pointer, same_shape};
use crate::image::{ImageCall, ImageOp};
use crate::{AddressSpace, AtomicOp, Intrinsic as I, Scalar, Type, Types};

const I32: Type = Type::I32;
const F32: Type = Type::F32;
const BOOL: Type = Type::BOOL;
const SHORTS: Type = Type::Vector(Scalar::Int(16), 2);
const DESCRIPTOR: Type = Type::Vector(Scalar::Int(32), 4);

pub(crate) fn accepts(types: &Types, intrinsic: I, args: &[Type], ty: Type) -> bool {
    let first = args.first().copied().unwrap_or(Type::Void);
    let second = args.get(1).copied().unwrap_or(Type::Void);
    let third = args.get(2).copied().unwrap_or(Type::Void);
    let is = |result: Type, wanted: &[Type]| ty == result && args == wanted;
    // Takes this many operands of the result's type.
    let closed = |count: usize| args.len() == count && args.iter().all(|&arg| arg == ty);
    let one_float = |ty| is_float(ty) && matches!(ty, Type::Scalar(_));
    let element = first.scalar().map(Type::Scalar);
    let reduces = matches!(first, Type::Vector(..)) && args.len() == 1 && element == Some(ty);
    let data = |ty: Type| ty.scalar().is_some();
    let lane_mask = matches!(ty, Type::I32 | Type::I64);
    match intrinsic {
        I::Abs | I::Ctlz | I::Cttz => is_int(ty) && args == [ty, Type::BOOL],
        I::BitReverse | I::Ctpop => is_int(ty) && closed(1),
        I::Bswap => matches!(ty.scalar(), Some(Scalar::Int(n)) if n % 16 == 0) && closed(1),
        I::SMax
        | I::SMin
        | I::UMax
        | I::UMin
        | I::SAddSat
        | I::UAddSat
        | I::SSubSat
        | I::USubSat
        | I::SShlSat
        | I::UShlSat => is_int(ty) && closed(2),
        I::Fshl | I::Fshr => is_int(ty) && closed(3),
        I::SCmp | I::UCmp => {
            is_int(ty) && is_int(first) && args == [first; 2] && same_shape(first, ty)
        }
        I::SAddOverflow
        | I::UAddOverflow
        | I::SSubOverflow
        | I::USubOverflow
        | I::SMulOverflow
        | I::UMulOverflow => is_int(first) && args == [first; 2] && is_flagged(types, ty, first),
        I::PtrMask => {
            ty.address_space().is_some()
                && args == [ty, second]
                && is_int(second)
                && same_shape(ty, second)
        }

        I::Fabs
        | I::Canonicalize
        | I::Sqrt
        | I::Floor
        | I::Ceil
        | I::Trunc
        | I::Rint
        | I::NearbyInt
        | I::Round
        | I::RoundEven
        | I::Exp
        | I::Exp2
        | I::Exp10
        | I::Log
        | I::Log2
        | I::Log10
        | I::Sin
        | I::Cos => is_float(ty) && closed(1),
        I::CopySign
        | I::MinNum
        | I::MaxNum
        | I::Minimum
        | I::Maximum
        | I::MinimumNum
        | I::MaximumNum
        | I::Pow => is_float(ty) && closed(2),
        I::Fma | I::FMulAdd => is_float(ty) && closed(3),
        I::LRound | I::LLRound | I::LRint | I::LLRint | I::FpToSiSat | I::FpToUiSat => {
            is_int(ty) && is_float(first) && args.len() == 1 && same_shape(first, ty)
        }
        I::Ldexp => {
            is_float(ty) && args == [ty, second] && is_int(second) && same_shape(ty, second)
        }
        I::Powi => is_float(ty) && args == [ty, second] && is_one_int(second),
        I::Frexp => match *fields(types, ty) {
            [fraction, exponent] => {
                is_float(first)
                    && args == [fraction]
                    && is_int(exponent)
                    && same_shape(first, exponent)
            }
            _ => false,
        },
        I::IsFpClass => is_float(first) && is(first.with_scalar(Scalar::Int(1)), &[first, I32]),
        I::ConvertFromFp16 => one_float(ty) && args == [Type::int(16)],
        I::ConvertToFp16 => one_float(first) && is(Type::int(16), &[first]),

        I::ReduceAdd
        | I::ReduceMul
        | I::ReduceAnd
        | I::ReduceOr
        | I::ReduceXor
        | I::ReduceSMax
        | I::ReduceSMin
        | I::ReduceUMax
        | I::ReduceUMin => is_int(ty) && reduces,
        I::ReduceFMax | I::ReduceFMin | I::ReduceFMaximum | I::ReduceFMinimum => {
            is_float(ty) && reduces
        }
        I::ReduceFAdd | I::ReduceFMul => {
            let folds = matches!(second, Type::Vector(scalar, _) if Type::Scalar(scalar) == ty);
            is_float(ty) && folds && args == [ty, second]
        }

        I::Memcpy | I::Memmove | I::Memset => {
            let source_fits = match intrinsic {
                I::Memset => second == Type::int(8),
                _ => is_one_pointer(second),
            };
            is_one_pointer(first)
                && source_fits
                && is_one_int(third)
                && is(Type::Void, &[first, second, third, Type::BOOL])
        }
        I::Trap
        | I::Barrier
        | I::WaveBarrier
        | I::InvalidateL1
        | I::InvalidateScalarCache
        | I::EndProgram => is(Type::Void, &[]),
        I::Assume => is(Type::Void, &[Type::BOOL]),
        I::Waitcnt | I::Sleep => is(Type::Void, &[I32]),
        I::SendMsg => is(Type::Void, &[I32; 2]),

        I::WorkItemIdX
        | I::WorkItemIdY
        | I::WorkItemIdZ
        | I::WorkGroupIdX
        | I::WorkGroupIdY
        | I::WorkGroupIdZ
        | I::WavefrontSize
        | I::GroupCountX
        | I::GroupCountY
        | I::GroupCountZ
        | I::GlobalSizeX
        | I::GlobalSizeY
        | I::GlobalSizeZ
        | I::LocalSizeX
        | I::LocalSizeY
        | I::LocalSizeZ => is(I32, &[]),
        I::DispatchPtr | I::QueuePtr | I::KernargSegmentPtr | I::ImplicitArgPtr => {
            is_one_pointer(ty) && args.is_empty()
        }
        I::IsShared | I::IsPrivate => is(Type::BOOL, &[Type::pointer(AddressSpace::FLAT)]),

        I::Ballot => lane_mask && args == [Type::BOOL],
        I::ICmpMask => lane_mask && is_one_int(first) && args == [first, first, I32],
        I::FCmpMask => lane_mask && one_float(first) && args == [first, first, I32],
        I::ReadFirstLane => data(ty) && closed(1),
        I::ReadLane => data(ty) && args == [ty, I32],
        I::WriteLane => data(ty) && args == [ty, I32, ty],
        I::Swizzle | I::MbcntLo | I::MbcntHi => is(I32, &[I32; 2]),

        I::Rcp
        | I::Rsq
        | I::RsqClamp
        | I::HardwareSqrt
        | I::HardwareExp2
        | I::HardwareLog2
        | I::HardwareSin
        | I::HardwareCos
        | I::Fract
        | I::FrexpMant => one_float(ty) && closed(1),
        I::FrexpExp => is_one_int(ty) && one_float(first) && args.len() == 1,
        I::FMed3 | I::FMadFtz => one_float(ty) && closed(3),
        I::FMulLegacy => is(Type::F32, &[Type::F32; 2]),
        I::PackHalves => is(Type::Vector(Scalar::Half, 2), &[Type::F32; 2]),
        I::PackSNorm | I::PackUNorm => is(SHORTS, &[Type::F32; 2]),
        I::PackI16 | I::PackU16 => is(SHORTS, &[I32; 2]),
        I::CubeFace | I::CubeS | I::CubeT | I::CubeMajorAxis => is(Type::F32, &[Type::F32; 3]),
        I::Ubfe | I::Sbfe => lane_mask && args == [ty, I32, I32],
        I::Sffbh => is(I32, &[I32]),
        I::MulU24 | I::MulI24 => lane_mask && args == [I32; 2],
        I::MulHiU24 | I::MulHiI24 => is(I32, &[I32; 2]),
        I::AlignByte | I::Lerp | I::SadU8 | I::SadHiU8 | I::MaskedSadU8 | I::SadU16 => {
            is(I32, &[I32; 3])
        }

        I::ScalarBufferLoad => data(ty) && args == [DESCRIPTOR, I32, I32],
        I::RawBufferLoad => data(ty) && args == [DESCRIPTOR, I32, I32, I32],
        I::StructBufferLoad => data(ty) && args == [DESCRIPTOR, I32, I32, I32, I32],
        I::RawBufferStore | I::RawBufferStoreFormat => {
            data(first) && is(Type::Void, &[first, DESCRIPTOR, I32, I32, I32])
        }
        I::StructBufferStore | I::StructBufferStoreFormat => {
            data(first) && is(Type::Void, &[first, DESCRIPTOR, I32, I32, I32, I32])
        }
        I::MakeBufferResource => {
            let resource = Type::pointer(AddressSpace::BUFFER_RESOURCE);
            is_one_pointer(first)
                && is_one_int(third)
                && is(resource, &[first, Type::int(16), third, I32])
        }

        I::RawBufferLoadFormat => data(ty) && args == [DESCRIPTOR, I32, I32, I32],
        I::StructBufferLoadFormat => data(ty) && args == [DESCRIPTOR, I32, I32, I32, I32],
        I::InterpP1 => is(F32, &[F32, I32, I32, I32]),
        I::InterpP2 => is(F32, &[F32, F32, I32, I32, I32]),
        I::InterpMov => is(F32, &[I32; 4]),
        I::Export => {
            let wanted = [I32, I32, third, third, third, third, BOOL, BOOL];
            matches!(third, I32 | F32) && is(Type::Void, &wanted)
        }
        I::ExportPacked => {
            matches!(third, Type::Vector(Scalar::Half | Scalar::Int(16), 2))
                && is(Type::Void, &[I32, I32, third, third, BOOL, BOOL])
        }
        I::Kill | I::Demote => is(Type::Void, &[BOOL]),
        I::Wqm => data(ty) && closed(1),
        I::IsLive => is(BOOL, &[]),
        I::ScalarInput | I::VectorInput => is(I32, &[I32]),
        I::Derivative => is(F32, &[F32, BOOL, BOOL]),
        I::Return => ty == Type::Void,
        I::Image(call) => suits_image(call, args, ty),
        _ => intrinsic.buffer_atomic().is_some_and(|atomic| {
            let mut wanted = vec![ty; atomic.data_operands()];
            wanted.push(DESCRIPTOR);
            wanted.extend(vec![I32; if atomic.indexed { 4 } else { 3 }]);
            args == wanted && (lane_mask || ty == Type::F32 && atomic.op == Some(AtomicOp::Xchg))
        }),
    }
}

fn suits_image(call: ImageCall, args: &[Type], ty: Type) -> bool {
    let Some(it) = call.operands(args) else {
        return false;
    };
    let is_texel = |ty: Type| ty.scalar().is_some() && ty.elements() <= 4;
    let data_fits = match call.op {
        ImageOp::Store | ImageOp::StoreMip => is_texel(it.data[0]) && ty == Type::Void,
        ImageOp::Atomic(_) => {
            matches!(ty, I32 | F32 | Type::I64 | Type::F64) && it.data.iter().all(|&it| it == ty)
        }
        _ => is_texel(ty),
    };
    let number = if call.is_sampled() { F32 } else { I32 };
    let mut words = (it.mask.iter().chain(it.offset)).chain([it.fault_control, it.cache_policy]);
    data_fits
        && words.all(|&it| it == I32)
        && it.address[it.offset.len()..].iter().all(|&it| it == number)
        && *it.image == Type::Vector(Scalar::Int(32), 8)
        && matches!(it.sampler, [] | [DESCRIPTOR, BOOL])
}
